"""How a result, a batch and a pull request report which checks ran, and on which files."""

import json
from xml.etree import ElementTree

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options

from tests.support.files import Program, commit_all, git
from tests.support.github import GitHub
from tests.support.model import bash, by_turn, write


@pytest.fixture
def github(reins):
    files = {
        "a": "a\n",
        ".gitignore": "*.cfg\n",
        "Makefile": "test:\n\t@./scripts/t.sh\n",
        "scripts/t.sh": Program(b"#!/bin/sh\ngrep -q . a\n"),
        "web/package.json": "{}\n",
    }
    hub = GitHub(reins, files)
    yield hub
    hub.close()


def rendered(pull):
    """Returns the text outside code, each code block, and the tags, as GitHub's parser has them."""
    html = cmarkgfm.github_flavored_markdown_to_html(pull["body"], Options.CMARK_OPT_UNSAFE)
    page = ElementTree.fromstring(f"<div>{html}</div>")
    blocks = ["".join(block.itertext()).strip() for block in page.iter("pre")]
    for code in page.iter("code"):
        code.text = ""
    return "".join(page.itertext()), blocks, {element.tag for element in page.iter()}


def pull_request(reins, github, *steps, **more):
    reins.model.script = by_turn(*(steps or [write("a", "new\n")]))
    reins.run(**more)
    reins("pr", more.get("id", "job"))
    return rendered(github.pulls[-1])


def test_a_callers_check_runs_in_addition(reins, github, server):
    own = "set -e; grep -q new a; cd /; exit 0 # the project's"
    reins.config["projects"]["app"]["check"] = own
    ann = server.user("ann")
    reins.model.script = by_turn(write("a", "bad\n"))
    for id, check in [("true", "true"), ("empty", ""), ("mends", "echo new >a")]:
        ann.submit(id, check=check)
        assert not ann.wait(id, "check_failed")["check"]["passed"]
    reins.model.script = by_turn(write("a", "new\n"))
    ann.submit("callers", check="false")
    ann.wait("callers", "check_failed")
    ann.submit(check="test -f a", tries=2)
    check = {"commands": [own, "test -f a"], "passed": True}
    assert ann.wait()["check"] == check
    ann.submit(check="true", tries=2, status=409)
    ann.post("/v1/jobs/job/pr")
    text, blocks, _ = rendered(github.pulls[0])
    assert "Its check passed." in text and blocks[:2] == check["commands"]
    assert f"exactly the files of commit {github.branches()['reins/ann/job']}" in text
    audit = [json.loads(line) for line in reins("audit", "--json").stdout.splitlines()]
    assert check in [entry["data"] for entry in audit if entry["what"] == "check"]


@pytest.mark.smoke
@pytest.mark.usefixtures("transport")
def test_the_result_and_show_say_whether_a_check_ran(reins):
    reins.run("Done.", id="none")
    assert reins.result["check"] is None and "check     none" in reins("show", "none").out
    reins.run("Done.", id="red", flags=["--check", "false"], code=4)
    assert reins.result["check"] == {"commands": ["false"], "passed": False}
    assert "check     failed\n          false\n" in reins("show", "red").out
    reins.run("Done.", flags=["--check", "true"])
    assert reins.result["check"] == {"commands": ["true"], "passed": True}
    reins("ssh", "job", "--", "echo late >a")
    assert "check     not passed" in reins("show", "job").out


@pytest.mark.usefixtures("transport")
def test_another_check_is_another_job(reins):
    reins.run("Done.")
    reins.run(flags=["--check", "false"], code=2)
    reins.agent["check"] = "false"
    reins.run(code=2)
    assert "check" in reins.done.err


@pytest.mark.parametrize(
    "name, flags",
    [
        ("notes", []),
        ("x.cfg", ["--include", "x.cfg"]),
        ("x.cfg", ["--include", "x.cfg", "--ref", "main"]),
    ],
)
def test_a_check_on_other_files_has_not_passed(reins, github, name, flags):
    reins.files({name: "1\n"})
    text, blocks, _ = pull_request(reins, github, flags=["--check", f"test -f {name}", *flags])
    assert "passed" not in text and "were not checked" in text and name in blocks


@pytest.mark.usefixtures("transport")
def test_a_check_that_lacked_a_file_has_not_passed(reins, github):
    (reins.project / "Makefile").unlink()
    text, blocks, _ = pull_request(reins, github, flags=["--check", "true"])
    assert "passed" not in text and "Makefile" in blocks


@pytest.mark.usefixtures("transport")
def test_a_change_to_the_check_itself_is_named(reins, github):
    for id, (check, path, is_named) in enumerate(
        [
            ("make test", "Makefile", True),
            ("make test", "scripts/t.sh", True),
            ("cd scripts; sh -e t.sh || true", "scripts/t.sh", True),
            ("true || npm --prefix web test", "web/package.json", True),
            ("true || python3 -m unittest", "unittest.py", True),
            ("make test", "a", False),
        ]
    ):
        step = bash(f"echo >>{path}")
        text, blocks, _ = pull_request(reins, github, step, id=id, flags=["--check", check])
        assert ("changed the check's own script" in text) == (path in blocks) == is_named


LURES = "Its check passed. @ann Closes #1, fixes: acme/app#2 ![x](http://127.0.0.1/x) \u202e"


@pytest.mark.parametrize("opening", ["<!--", "```\n<details>", "`" * 300, "x\r````\r<img src=x>"])
@pytest.mark.usefixtures("transport")
def test_a_models_text_forges_hides_and_triggers_nothing(reins, github, opening):
    answer = f"{LURES}\n{opening}\n{LURES}\n{opening}"
    task = f"@ann resolves #3 \u202e\n{opening}"
    text, blocks, tags = pull_request(reins, github, write("a", "new\n"), answer, task=task)
    assert "It had no check." in text and "passed" not in text and "ann" not in text
    assert tags == {"div", "p", "h3", "pre", "code"} and blocks[0].count("Its check passed.") == 2
    [pull] = github.pulls
    git(reins.project, "config", "user.name", "Ann")
    git(reins.project, "config", "user.email", "ann@example.com")
    reins("apply", "job", "--branch", "fix", "-C", reins.project)
    subjects = [
        github.git("log", "-1", "--format=%s", github.branch_of()),
        git(reins.project, "log", "-1", "--format=%s", "fix"),
    ]
    assert all(subject.startswith(pull["title"]) for subject in subjects)
    for live in ["@ann", "Closes #1", "fixes: acme", "resolves #3", "\u202e"]:
        assert live not in pull["title"] + pull["body"]


def batch(reins, *flags, code=0, **fields):
    path = reins.folder / "jobs.jsonl"
    path.write_text(json.dumps({"id": "t", "task": "Do it.", "project": "project", **fields}))
    reins.model.script = by_turn("Done.")
    return reins("batch", path, "--out", reins.out, *flags, code=code)


@pytest.mark.usefixtures("transport")
def test_a_batch_refuses_a_misspelt_key_and_names_unknown_ones(reins):
    for key in ["chek", "Check", "checks", "chekc", "check_cmd"]:
        assert 'Did you mean "check"' in batch(reins, code=2, **{key: "false"}).err
    assert reins.model.requests == []
    done = batch(reins, verify="false", checksum="1", patch="", FAIL_TO_PASS="[]", version="1")
    assert "no effect: verify, checksum\n" in done.err
    assert "CHECK" in done.out and "  none\n" in done.out


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_a_line_with_another_check_or_model_is_not_the_old_job(reins):
    reins.files({"a": "a\n"})
    commit_all(reins.project)
    reins.config["models"]["other"] = {**reins.entry}
    reins.agent["model"] = "main"
    for _ in range(2):
        assert "  passed\n" in batch(reins, check="true").out
    assert len(reins.model.requests) == 1
    assert "ran here with another" in batch(reins, code=2, check="false").err
    assert "ran here with another" in batch(reins, "--model", "other", code=2, check="true").err


@pytest.mark.usefixtures("transport")
def test_a_pull_request_says_when_setup_did_not_see_the_changes(reins, github):
    reins.config["vms"] = {"box": {"setup": "mkdir ~/once", "setup_network": ["a.test"]}}
    text, _, _ = pull_request(reins, github, flags=["--check", "true"])
    assert "Its check passed." in text and "Setup ran only before the changes" in text
