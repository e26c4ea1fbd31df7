"""Work that matches an ignore rule stays in the job across VMs and rounds."""

import pytest

from tests.e2e.test_apply import run_job
from tests.e2e.test_rounds import send
from tests.support.files import commit_all, files_of, git
from tests.support.model import bash, write
from tests.support.variants import long_only


def track_ignored_log(reins, rules):
    reins.files({rules: "*.log\n", "p/a [1].log": "data\n", "p/b": "b\n"})
    commit_all(reins.project)
    git(reins.project, "add", "-f", "p")
    commit_all(reins.project)


def logs_in(folder):
    return {path: data for path, data in files_of(folder).items() if path.endswith(".log")}


@pytest.mark.parametrize("rules", [*long_only(".gitignore"), "p/.gitignore"])
@pytest.mark.parametrize(("command", "folder"), [("true", "q"), ("git mv q r", "r")])
@pytest.mark.parametrize("flags", [[], ["--apply"]])
def test_a_moved_file_is_still_tracked_in_the_next_round(reins, rules, command, folder, flags):
    track_ignored_log(reins, rules)
    run_job(reins, "git mv p q", "--apply")
    send(reins, command, *flags)
    reins("apply", "job", cwd=reins.project)
    assert logs_in(reins.project) == {f"{folder}/a [1].log": b"data\n"}


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_applied_files_that_git_ignores_are_in_each_later_base(reins):
    track_ignored_log(reins, ".gitignore")
    run_job(reins, "git mv p q", "--apply")
    for _ in range(2):
        send(reins, "echo more | tee -a q/*.log", "--apply")
    assert logs_in(reins.project) == {"q/a [1].log": b"data\nmore\nmore\n"}


@pytest.mark.smoke
def test_a_new_rule_in_the_next_round_takes_out_only_what_it_newly_names(reins):
    track_ignored_log(reins, "p/.gitignore")
    run_job(reins, "git mv p q; echo x > out.o")
    steps = iter([write(".gitignore", "*.o\n")])
    reins.model.script = lambda _: next(steps, "Done.")
    reins("send", "job", "More.", "--out", reins.out)
    assert "q/a [1].log" in reins.result["changed"] and "out.o" not in reins.result["changed"]


def test_the_order_of_a_rule_and_a_written_file_decides(reins):
    reins.files({"a": "a\n"})
    commit_all(reins.project)
    reins.run(
        write(".env", "KEY=1\n"),
        write(".gitignore", ".env*\n"),
        write(".env.example", "KEY=\n"),
        bash("git add -A; git diff --cached --name-only"),
    )
    assert reins.result["changed"] == [".env.example", ".gitignore"]
    assert ".env.example\n.gitignore\n" in reins.model.requests[-1].results[3]


def test_the_excludes_file_of_a_repository_does_not_hold_in_a_nested_one(reins):
    reins.files({"a": "a\n", "m/b": "b\n"})
    commit_all(reins.project / "m")
    commit_all(reins.project)
    (reins.folder / "rules").write_text("*.bin\n")
    git(reins.project, "config", "core.excludesFile", reins.folder / "rules")
    reins.run(bash("echo x | tee n.bin > m/n.bin; git -C m status --short"))
    assert "?? n.bin" in reins.model.requests[-1].results[0]
    assert reins.result["changed"] == ["m/n.bin"]
