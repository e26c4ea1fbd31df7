"""The generated pages in docs/reference match the schema, the help and openapi.json."""

import subprocess
import sys

from tests.support.harness import BINARY, ROOT


def pages(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_the_reference_is_up_to_date(tmp_path):
    generator = ROOT / "packaging/manual/reference.py"
    subprocess.run([sys.executable, generator, BINARY, tmp_path], check=True)
    fresh, committed = pages(tmp_path), pages(ROOT / "docs/reference")
    stale = sorted(name for name in fresh | committed if fresh.get(name) != committed.get(name))
    assert not stale, "docs/reference is out of date. Run `make docs` and commit the result."
