"""Seeds for tests that make up their input at random."""

import os

import pytest


def seeds(quick, total):
    """The seeds after the first `quick` are marked long. REINS_SEEDS replaces `total`."""
    count = int(os.environ.get("REINS_SEEDS", total))
    return [pytest.param(n, marks=[pytest.mark.long] if n >= quick else []) for n in range(count)]
