"""Every kind of apply refuses what `pr` refuses, and does so before it writes anything."""

import json

import pytest

from tests.support.files import commit_all, files_of, git
from tests.support.github import TOKEN, GitHub
from tests.support.harness import KEY
from tests.support.model import bash, by_turn, write

FILES = {"a": "a\n", ".gitignore": ".env\n*.log\n", ".github/workflows/old.yml": "on: push\n"}


@pytest.fixture
def github(reins):
    hub = GitHub(reins, FILES)
    git(reins.project, "config", "user.name", "Ann")
    git(reins.project, "config", "user.email", "ann@example.com")
    yield hub
    hub.close()


def job(reins, *steps, **more):
    reins.model.script = by_turn(*steps)
    reins.run(**more)


def push(reins, github, files):
    reins.files(files)
    commit_all(reins.project)
    git(reins.project, "push", "-q", github.bare, "main")


def assert_refused_everywhere(reins, github, words):
    before = files_of(reins.project)
    is_upload = "Uploaded" in reins.done.err
    assert ("has no remote" if is_upload else words) in reins("pr", "job", code=2).err
    for code, *command in [
        (2, "apply", "job"),
        (2, "apply", "job", "--check"),
        (2, "apply", "job", "--markers"),
        (2, "apply", "job", "--branch", "fix"),
        (2, "overlay", "apply", reins.out / "overlay.zip"),
        (1, "wait", "job", "--apply"),
    ]:
        assert words in reins(*command, code=code, cwd=reins.project).err, command
    assert files_of(reins.project) == before and not git(reins.project, "branch", "--list", "fix")
    assert github.seen == []


@pytest.mark.parametrize("secret", [TOKEN, KEY, "from-a-command-51c7"])
@pytest.mark.usefixtures("transport")
def test_a_secret_is_delivered_nowhere(reins, github, secret):
    reins.config["secrets"] = {"s": {"command": ["echo", "from-a-command-51c7"]}}
    leak = bash(f"echo new >a; printf %s%s {secret[:6]} {secret[6:]} >leak")
    job(reins, leak, flags=["--apply"], code=1)
    assert "leak holds a secret" in reins.done.err and secret not in reins.done.err
    assert (reins.project / "a").read_text() == "a\n"
    assert_refused_everywhere(reins, github, "leak holds a secret")
    assert "leak holds a secret" in reins("send", "job", "More.", "--apply", code=1).err
    reins("apply", "job", ":!leak", cwd=reins.project)
    assert (reins.project / "a").read_text() == "new\n" and not (reins.project / "leak").exists()


@pytest.mark.smoke
def test_a_zip_and_a_servers_job_remember_a_secret_that_the_client_lacks(reins, server):
    reins.files({"a": "a\n"})
    ann = server.user("ann")
    ann.run(bash(f"printf %s%s {KEY[:6]} {KEY[6:]} >leak"))
    del reins.env["MODEL_KEY"]
    reins.env |= {"REINS_SERVER": server.url, "REINS_TOKEN": ann.token}
    reins("export", "job", "--out", reins.out)
    for command in [["apply", "job"], ["overlay", "apply", reins.out / "overlay.zip"]]:
        assert "holds a secret" in reins(*command, "-C", reins.project, code=2).err
    assert files_of(reins.project) == {"a": b"a\n"}


@pytest.mark.usefixtures("transport")
def test_an_included_file_keeps_its_own_secret_but_is_not_committed(reins, github):
    reins.files({"settings.ini": f"key={KEY}\n"})
    job(reins, bash("echo debug=1 >>settings.ini"), flags=["--include", "settings.ini"])
    reins("apply", "job", "--branch", "fix", code=2)
    reins("apply", "job")
    assert (reins.project / "settings.ini").read_text() == f"key={KEY}\ndebug=1\n"


@pytest.mark.parametrize(
    "step",
    [
        write(".env", "A=1\n"),
        bash("mkdir sub; echo A=1 >sub/.env; git add -f sub/.env"),
        bash(": >.gitignore; echo A=1 >.env"),
    ],
)
@pytest.mark.usefixtures("transport")
def test_a_new_ignored_credential_is_delivered_nowhere(reins, github, step):
    job(reins, step)
    assert_refused_everywhere(reins, github, ".env is a new credential file that git ignores")


@pytest.mark.usefixtures("transport")
def test_an_ignored_file_is_committed_only_if_git_had_it(reins, github):
    (reins.project / ".git/info").mkdir(exist_ok=True)
    (reins.project / ".git/info/exclude").write_text("/local/\n")
    push(reins, github, {"keep/.gitignore": "!*.log\n"})
    for id, path in [("log", "d/x.log"), ("local", "local/notes")]:
        job(reins, write(path, "1\n"), id=id)
        for command in [["pr", id], ["apply", id, "--branch", "fix", "-C", reins.project]]:
            assert f"{path} is a new file that git ignores" in reins(*command, code=2).err
    job(reins, write("keep/y.log", "1\n"), bash("echo 2 >z.log; git add -f z.log"))
    reins("pr", "job")
    assert github.git("diff", "--name-only", "main", github.branch_of()) == "keep/y.log\nz.log"


RULE = "filter=git-crypt diff=git-crypt"


@pytest.mark.parametrize(
    "files, script",
    [
        ({".gitattributes": f"\ufeffs/** {RULE}\r\n"}, ""),
        ({"s/.gitattributes": f'[attr]x text\n"n\\145w" {RULE}\n'}, ""),
        ({".gitattributes": f"[attr]hush {RULE}\nnew hush\n"}, ""),
        ({".gitattributes": f"s/* {RULE}\n", "s/new": "ciphertext"}, ""),
        ({".gitattributes": f"s/* {RULE}\n"}, "rm .gitattributes"),
        ({"b": ""}, f"echo 's/* {RULE}' >.gitattributes"),
    ],
)
@pytest.mark.usefixtures("transport")
def test_nothing_is_committed_in_the_clear(reins, github, files, script):
    push(reins, github, files)
    job(reins, bash(f"mkdir -p s; echo plain >s/new; {script}"))
    assert_refused_everywhere(reins, github, "git filter git-crypt")


@pytest.mark.usefixtures("transport")
def test_a_checkout_that_has_the_filter_encrypts(reins, github):
    push(reins, github, {".gitattributes": f"*.key {RULE}\nopen.key !filter\n"})
    job(reins, write("open.key", "plain\n"), id="open")
    reins("pr", "open")
    job(reins, write("d/new.key", "plain\n"))
    git(reins.project, "config", "filter.git-crypt.clean", "tr a-z n-za-m")
    assert "git filter git-crypt" in reins("pr", "job", code=2).err
    reins("apply", "job", "--branch", "fix", "-C", reins.project)
    assert git(reins.project, "cat-file", "blob", "fix:d/new.key") == "cynva"


@pytest.mark.usefixtures("transport")
def test_a_change_to_ci_needs_a_person(reins, github):
    reins.agent["publish"] = {}
    push(reins, github, {".gitlab-ci.yml": "include:\n - local: /ci/*.yml\n", "ci/t.yml": ""})
    paths = [
        ".GitHub/Workflows/x.yml",
        ".circleci/config.yml",
        ".forgejo/workflows/x.yaml",
        ".gitea/workflows/x.yml",
        ".github/actions/a/index.js",
        "Jenkinsfile",
        "ci/t.yml",
        "tools/action.yaml",
    ]
    harmless = [".github/CODEOWNERS", "config.yml"]
    moved = bash("git mv .github/workflows/old.yml old")
    job(reins, [write(path, "x\n") for path in paths + harmless], moved)
    paths = sorted([*paths, ".github/workflows/old.yml"])
    assert (reins.result["pr_url"], reins.result["workflows"], github.seen) == (None, paths, [])
    assert "needs a person" in reins.done.err and "reins pr" in reins.done.err
    said = reins("pr", "job").err
    assert all(path in said and path in github.pulls[0]["body"] for path in paths)
    audit = [json.loads(line) for line in reins("audit", "--json").stdout.splitlines()]
    assert audit[-1]["data"]["workflows"] == paths


def test_a_project_inside_the_workflows_folder_needs_a_person_too(reins, github):
    reins.agent["publish"] = {}
    reins.model.script = by_turn(write("x.yml", "on: push\n"))
    done = reins("run", "Add one.", "-C", reins.project / ".github/workflows")
    assert "needs a person: x.yml" in done.err and github.seen == []
