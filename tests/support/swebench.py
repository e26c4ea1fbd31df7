"""Rows in SWE-bench's format, for a small project."""

import json

from tests.support.harness import ROOT

PACKAGE = ROOT / "build/swebench"  # `make test` installs it
BROKEN = "def add(a, b):\n    return a - b\n"
FIXED = "def add(a, b):\n    return a + b\n"
OLD_TESTS = "from calc import add\ndef test_zero(): assert add(1, 0) == 1\n"
FILES = {"calc.py": BROKEN, "test_calc.py": OLD_TESTS}
PATCH = """\
diff --git a/calc.py b/calc.py
--- a/calc.py
+++ b/calc.py
@@ -1,2 +1,2 @@
 def add(a, b):
-    return a - b
+    return a + b  # gold
"""
TEST_PATCH = """\
diff --git a/test_calc.py b/test_calc.py
--- a/test_calc.py
+++ b/test_calc.py
@@ -1,2 +1,3 @@
 from calc import add
 def test_zero(): assert add(1, 0) == 1
+def test_unseen(): assert add(1, 2) == 3 and "/testbed" == "/test" + "bed"
diff --git a/test_new.py b/test_new.py
new file mode 100644
--- /dev/null
+++ b/test_new.py
@@ -0,0 +1 @@
+def test_unlisted(): assert False
"""
# Prints what pytest would, and starts much sooner.
QUICK = """python3 -S -c 'import test_calc as t
for name in "test_zero", "test_unseen":
    try: getattr(t, name)(); print("PASSED test_calc.py::" + name)
    except Exception: print("FAILED test_calc.py::" + name)'"""
OLDER_ROW = {
    "repo": "pallets/flask",
    "base_commit": "12" * 20,
    "version": "1.0",
    "problem_statement": "add() subtracts.",
    "hints_text": "A maintainer's hint.",
    "patch": PATCH,
    "test_patch": TEST_PATCH,
    "FAIL_TO_PASS": '["test_calc.py::test_unseen"]',
    "PASS_TO_PASS": '["test_calc.py::test_zero"]',
}


def current(command=QUICK, **more):
    """Returns the fields that a current row adds."""
    script = f"""#!/bin/bash
set -uxo pipefail
source /opt/miniconda3/bin/activate
cd /testbed || exit
git checkout {OLDER_ROW["base_commit"]} test_calc.py
rm -f test_new.py
git apply -v - <<'EOF_1'
{TEST_PATCH}
EOF_1
: '>>>>> Start Test Output'
{command}
: '>>>>> End Test Output'
"""
    fields = {"image": "localhost/row", "eval_script": script, "log_parser": "parse_log_pytest"}
    return {**fields, "eval_type": "pass_and_fail", **more}


def install(reins):
    (reins.env["PYTHONPATH"],) = map(str, PACKAGE.glob("lib/*/site-packages"))


def write_rows(evaluation, *changes):
    rows = [{"instance_id": f"calc-{n}", **OLDER_ROW, **each} for n, each in enumerate(changes, 1)]
    evaluation.source.write_text("".join(json.dumps(row) + "\n" for row in rows))
