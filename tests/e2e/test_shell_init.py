"""What shell_init defines exists in every command."""

import pytest

from tests.support.model import bash

INIT = """
echo ran >> /tmp/init-runs
shopt -s extglob
declare -A versions=([old]=18 [new]=20)
greeting='hello there'
use() {
    case $1 in @(old|new)) export VERSION=${versions[$1]} ;; esac
}
alias greet='echo $greeting'
export DROPPED=1
"""


@pytest.mark.smoke
def test_functions_aliases_and_variables_outlast_the_first_command(reins):
    reins.config["vms"] = {"box": {"shell_init": INIT}}
    results = reins.run(
        bash("use old; greet; unset DROPPED; own() { :; }"),
        bash("echo $VERSION; use new; greet"),
        bash("echo $VERSION ${DROPPED-gone}; type -t use own; cat /tmp/init-runs"),
    )
    assert results == ["hello there\n", "18\nhello there\n", "20 gone\nfunction\nran\n"]


def test_they_outlast_a_first_command_that_fails_under_strict_options(reins):
    reins.config["vms"] = {"box": {"shell_init": "set -euo pipefail; twice() { echo $1$1; }"}}
    assert reins.run(bash("false"), bash("twice a"))[1] == "aa\n"
