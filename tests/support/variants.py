"""For a test with many variants, of which `make test` runs only the most telling."""

import pytest


def long_only(*values):
    return [pytest.param(value, marks=pytest.mark.long) for value in values]
