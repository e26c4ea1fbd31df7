"""Credentials in a project, its history and an upload are kept from the job."""

import subprocess

import pytest

from tests.support.files import Link, commit_all, git, put_files
from tests.support.git_host import init, link_submodule
from tests.support.harness import KEY
from tests.support.model import bash, by_turn, call, read, write

MARKER = "canary7Q"
BODY = f"{MARKER}MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7"
PEM = f"-----BEGIN PRIVATE KEY-----\n{BODY}\n-----END PRIVATE KEY-----\n"
BY_NAME = """.env .ENV.Local prod.env .envrc .env.bak sub/.env~ id_rsa deploy/id_ed25519.old
server.key app.p12 .netrc .npmrc .yarnrc.yml .pypirc pip.conf .git-credentials .pgpass .my.cnf
.aws/config .ssh/config .kube/config .docker/config.json .cargo/credentials.toml .m2/settings.xml
prod.tfvars terraform.tfstate.backup my-service-account.json config/master.key auth.json""".split()
CREDENTIALS = {
    **dict.fromkeys(BY_NAME, MARKER),
    "notes [1].txt": f"the key:\r\n{PEM}",
    "gcp.json": f'{{"type": "service_account", "private_key": "{MARKER}"}}',
    "putty": f"PuTTY-User-Key-File-3: ssh-ed25519\n{MARKER}\n",
    "settings.ini": f"{MARKER}\nkey = {KEY}\n",
}
HARMLESS = {
    **dict.fromkeys([".env.example", "sample.env", "env.py", "id_rsa.pub", "en/auth.json"], "1\n"),
    "cacert.pem": "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----\n",
    "parse.py": 'START = "-----BEGIN PRIVATE KEY-----"\nEND = "-----END PRIVATE KEY-----"\n',
}
OBJECTS = "git --no-replace-objects cat-file --batch-all-objects --batch 2>/dev/null"
SEARCH = f"{{ find . -name .git -prune -o -type f -print0 | xargs -0 cat; {OBJECTS}; }} | grep -ac"
COUNT = f"{SEARCH} 'canar[y]7Q'; true"


def use_server(reins, server):
    token = server.user("ann").token
    reins.env.update(REINS_SERVER=server.url, REINS_TOKEN=token)


def run(reins, *steps, flags=()):
    reins.model.script = by_turn(*steps)
    return reins.run(flags=flags, id=f"job-{len(reins.started)}")


def stored(reins):
    """Whether the marker is in the store, the sandboxes or the job's files."""
    command = ["grep", "-rlsa", MARKER, reins.state, reins.out]
    return subprocess.run(command, capture_output=True, text=True).stdout


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_untracked_credentials_stay_behind(reins):
    commit_all(put_files(reins.project, {"a": "1\n"}))
    reins.files({**CREDENTIALS, **HARMLESS, "CLAUDE.md": "@.env\n@settings.ini", "l": Link(".env")})
    git(reins.project, "add", "-f", "server.key")
    count, listed, linked = run(reins, bash(COUNT), call("glob", pattern="**"), read("l"))
    assert count == "0\n" and MARKER not in linked and not stored(reins)
    assert set(listed.splitlines()) == {*HARMLESS, "a", "CLAUDE.md", "l"}
    assert reins.result["withheld"] == sorted(CREDENTIALS)
    assert "Withheld as credentials" in reins.done.err and ".aws/config" in reins.done.err
    assert "Do not create them" in reins.model.requests[0].system


@pytest.mark.smoke
def test_outside_git_and_ignored(reins):
    reins.files({".gitignore": ".env\n.ssh/\n", ".env": MARKER, ".ssh/a": MARKER, "k": PEM})
    assert run(reins, bash(COUNT)) == ["0\n"]
    assert reins.result["withheld"] == [".env", ".ssh/", "k"]


@pytest.mark.parametrize("flags", [[], ["--ref", "HEAD"]])
def test_tracked_test_keys_stay_and_known_secrets_do_not(reins, flags):
    reins.env["SPARE"] = "sk-spare-9f8e7d6c5b4a"
    reins.config["models"]["spare"] = {**reins.entry, "key": {"env": "SPARE"}}
    reins.agent["model"] = "main"
    test_key = PEM.replace(MARKER, "")
    files = {"tests/id_rsa": test_key, "a.ini": f"{MARKER} {KEY}", "AGENTS.md": f"{MARKER} {KEY}"}
    commit_all(put_files(reins.project, {**files, "b.ini": f"{MARKER} {reins.env['SPARE']}"}))
    script = f"cat tests/id_rsa; git status -s; git log --format=%H; {COUNT}"
    head = git(reins.project, "rev-parse", "HEAD")
    assert run(reins, bash(script), flags=flags) == [f"{test_key}{head}\n0\n"]
    assert reins.result["withheld"] == ["AGENTS.md", "a.ini", "b.ini"] and not stored(reins)


def test_a_committed_placeholder_that_was_filled_in_is_withheld(reins):
    commit_all(put_files(reins.project, {".env": "KEY=\n", "test.env": "A=1\n"}))
    reins.files({".env": f"KEY={MARKER}\n", "test.env": "A=1\r\n"})
    assert run(reins, bash(f"ls -A; {COUNT}"), flags=["--apply"]) == [".git\ntest.env\n0\n"]
    assert reins.result["withheld"] == [".env"] and not stored(reins)
    assert MARKER in (reins.project / ".env").read_text()


def test_an_earlier_scan_is_not_trusted(reins):
    secret = "tok-5a6b7c8d9e0f1a2b"
    commit_all(put_files(reins.project, {"k": PEM, "conf": f"{MARKER} {secret}"}))
    commit_all(put_files(reins.project, {"a": "1"}))
    assert run(reins, bash("ls")) == ["a\nconf\nk\n"]
    git(reins.project, "rm", "-q", "--cached", "k")
    assert run(reins, bash("ls")) == ["a\nconf\n"]
    reins.env["OPENAI_API_KEY"] = secret
    assert run(reins, bash(f"ls; {COUNT}")) == ["a\n0\n"]


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_include_hands_over_what_it_names(reins):
    names = [".env", "a.key", "conf/.npmrc", "conf/plain", "credentials.json", ".ssh/x"]
    reins.files({**dict.fromkeys(names, "1"), ".gitignore": "conf/\n", "s.ini": KEY})
    patterns = [".env", "*.key", "conf/", "*.json", ".ssh", "s.ini"]
    flags = [word for pattern in patterns for word in ("--include", pattern)]
    [listed] = run(reins, call("glob", pattern="**"), flags=flags)
    assert listed.split() == [".env", ".gitignore", ".ssh/x", "a.key", "conf/plain", "s.ini"]
    assert reins.result["withheld"] == ["conf/.npmrc", "credentials.json"]


def test_apply_leaves_a_withheld_file_alone(reins):
    commit_all(put_files(reins.project, {"conf/a": "1\n", "b": "1\n"}))
    reins.files({".env": MARKER, "conf/id_rsa": MARKER})
    script = "mv conf moved; echo 2 > b; echo new > .env; echo new > .netrc"
    run(reins, write(".env", "x"), bash(script), flags=["--apply"])
    assert reins.result["changed"] == [".netrc", "b", "conf/a", "moved/a"]
    assert {(reins.project / name).read_text() for name in [".env", "conf/id_rsa"]} == {MARKER}
    other = put_files(reins.folder / "other", {"conf/a": "1\n", "b": "1\n", ".netrc": "mine\n"})
    reins.start("overlay", "apply", reins.out / "overlay.zip", "-C", other, "--markers").finish(0)
    assert (other / ".netrc").read_text() == "mine\n" and (other / "b").read_text() == "2\n"


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_a_follow_up_withholds_what_the_user_has_filled_in(reins):
    commit_all(put_files(reins.project, {"a": ""}))
    reins.run(write(".env", "KEY=\n"), write("test.key", "made\n"), flags=["--apply"])
    reins.files({".env": f"KEY={MARKER}\n", ".gitignore": ".env\n"})
    reins.model.script = [bash(f"cat test.key; {COUNT}")]
    done = reins("send", "job", "Go on.", "--apply", "--json")
    assert reins.model.requests[-1].results[-1] == "made\n0\n" and not stored(reins)
    assert done.json["withheld"] == [".env"]
    assert (reins.project / ".env").read_text() == f"KEY={MARKER}\n"


def test_overlay_build(reins):
    reins.files({"a": "1\n"})
    run(reins, write("b", "2\n"))
    reins.files({".env": MARKER, "s.ini": f"{MARKER} {KEY}"})
    build = ["overlay", "build", reins.out / "overlay.zip", "-C", reins.project]
    done = reins(*build, "--", "ls")
    assert done.out == "a\nb\n" and ".env, s.ini" in done.err and not stored(reins)
    reins(*build, "--keep", ".env", "--out", reins.project, "--", "touch", ".env", code=6)
    assert (reins.project / ".env").read_text() == MARKER


def commit_leaks(folder):
    commit_all(put_files(folder, {"app": "1\n", "conf.py": "KEY = None\n"}), "one")
    leaks = {".env": MARKER, "d/old": PEM, "conf.py": f"KEY = '{KEY}' # {MARKER}\n", "app": "2\n"}
    commit_all(put_files(folder, leaks), "two")
    commit_all(put_files(folder, {".env": f"{MARKER} again", "app": "3\n"}), "three")
    git(folder, "rm", "-q", "--cached", ".env")
    git(folder, "rm", "-q", "d/old")
    return commit_all(put_files(folder, {".gitignore": ".env\n", "conf.py": "KEY = 0\n"}), "four")


@pytest.mark.parametrize(
    ("object_format", "flags"), [("sha1", []), ("sha256", []), ("sha1", ["--ref", "HEAD"])]
)
def test_history_works_without_its_credentials(reins, object_format, flags):
    head = commit_leaks(init(reins.project, f"--object-format={object_format}"))
    script = f"""set -e; git rev-parse HEAD; git status -s; git log -p --all | grep '^+[0-9c]'
git blame -s app conf.py >/dev/null 2>&1 || git blame conf.py | wc -l
git bisect start HEAD HEAD~3 >/dev/null; git bisect run grep -q '[12]' app | grep '^    '
git bisect reset &>/dev/null; git fsck --no-progress --no-dangling; git gc -q; git status -s
echo 4 > app; git stash -q; git stash pop -q; git commit -qam five; set +e; {COUNT}"""
    [seen] = run(reins, bash(f"({script})"), flags=flags)
    assert seen == f"{head}\n+3\n+2\n+1\n1\n    three\n0\n"
    assert reins.result["changed"] == ["app"]
    [warning] = reins.result["warnings"]
    assert warning.endswith("credentials: .env, conf.py, d/old")


def test_history_of_a_submodule_and_of_newer_commits(reins):
    library = commit_leaks(reins.project / "lib")
    link_submodule(init(reins.project), "lib", "../lib", library)
    commit_all(reins.project, "top")
    assert run(reins, bash(f"cd lib; git rev-list --count HEAD; {COUNT}")) == ["4\n0\n"]
    assert reins.result["withheld"] == ["lib/.env"]
    commit_all(put_files(reins.project, {"x": f"{MARKER} {KEY}"}))
    commit_all(put_files(reins.project, {"x": "clean\n"}))
    for text in "12":
        commit_all(put_files(reins.project, {"y": text}))
        assert run(reins, bash(f"git status -s; {COUNT}")) == ["0\n"]


def test_history_keeps_what_is_handed_over_for_that_job_only(reins):
    commit_all(put_files(reins.project, {"a": "1\n", "s.ini": f"{MARKER} {KEY}"}))
    script = "git reset -q --hard; git status -s; ls"
    assert run(reins, bash(script), flags=["--include", "s.ini"]) == ["a\ns.ini\n"]
    assert run(reins, bash(f"{script}; {COUNT}")) == ["a\n0\n"]


def test_a_secret_in_a_commit_message_drops_the_history(reins):
    commit_all(put_files(reins.project, {"a": "1\n"}), f"{MARKER} {KEY}")
    assert run(reins, bash(COUNT)) == ["0\n"]
    assert "message of a commit" in reins.result["warnings"][0]


def test_an_upload_leaves_out_what_the_server_hides_or_knows(reins, server):
    reins.agent["hide"] = ["private/", "CLAUDE.local.md"]
    reins.config["agents"]["other"] = {}
    use_server(reins, server)
    del reins.env["MODEL_KEY"]
    reins.files({"private/a": MARKER, "s.ini": f"{MARKER} {KEY}", "a": "1"})
    reins.files({".gitignore": "CLAUDE.local.md\n", "CLAUDE.local.md": MARKER})
    for flags in [[], ["--agent", "other"]]:
        assert run(reins, bash("ls"), flags=flags) == ["a\n"]
        assert reins.result["withheld"] == ["s.ini"] and not stored(reins)
    assert run(reins, bash("ls"), flags=["--include", "s.ini"]) == ["a\ns.ini\n"]
    assert run(reins, bash("ls")) == ["a\n"]


def test_no_agent_escapes_the_hide_of_a_servers_project(reins, server):
    reins.files(dict.fromkeys("abcd", "1"))
    reins.config["projects"] = {"app": {"path": str(reins.project), "hide": ["a"]}}
    reins.agent["hide"] = ["b"]
    agents = {"careful": {"hide": ["c"]}, "plain": {}, "trusted": {"hide": ["!a", "!c"]}}
    reins.config["agents"].update(agents)
    use_server(reins, server)
    for agent, files in [("plain", "d\n"), ("trusted", "c\nd\n")]:
        reins.model.script = by_turn(bash("ls"))
        reins("run", "List.", "--project", "app", "--agent", agent)
        assert reins.model.requests[-1].results == [files]


@pytest.mark.parametrize(
    "policy",
    [
        [{"path": "keys/**", "then": "deny"}],
        [{"tool": "read", "path": "keys/", "then": "ask"}],
        [{"tool": "read", "match": "keys/*", "then": "deny"}],
        [{"path": "*.md", "then": "allow"}, {"tool": "read", "then": "deny"}],
    ],
)
def test_a_policy_against_reading_holds_for_searches_and_imports(reins, policy):
    reins.agent["policy"] = policy
    reins.files({"keys/a.txt": MARKER, "CLAUDE.md": "@keys/a.txt\n", "b.md": "canary\n"})
    found, listed = run(reins, call("grep", pattern="canary"), call("glob", pattern="**"))
    assert "b.md" in found and "keys" not in found + listed and "b.md" in listed
    assert MARKER not in reins.model.requests[0].system
    assert "the policy" in reins.result["warnings"][0]


def test_history_lacks_what_was_scrubbed_from_a_committed_file(reins):
    commit_all(put_files(reins.project, {".env": f"PASSWORD={MARKER}\n"}))
    commit_all(put_files(reins.project, {".env": "PASSWORD=\n"}))
    assert run(reins, bash(f"cat .env; git status -s; {COUNT}")) == ["PASSWORD=\n0\n"]


def test_more_forms_of_credentials_and_files_that_only_look_like_them(reins):
    names = [".bundle/config", "token.json", "env.local", "secrets.prod.yaml", ".netrc.work"]
    names += ["ann_accessKeys.csv", ".env.example.local"]
    harmless = {
        "pem.py": 'H="-----BEGIN RSA PRIVATE KEY-----"\nF="-----END RSA PRIVATE KEY-----"\n',
        ".env.d.ts": "export {};\n",
        ".github/workflows/secrets.yml": "on: push\n",
    }
    wide = {"key.txt": f"k={KEY}".encode("utf-16"), "pem.txt": PEM.encode("utf-16")}
    reins.files({**dict.fromkeys(names, MARKER), **harmless, **wide})
    reins.run()
    assert sorted(reins.result["withheld"]) == sorted([*names, *wide])


def test_a_project_that_is_a_folder_of_credentials(reins):
    reins.project = put_files(reins.home / ".aws", {"credentials": MARKER})
    assert run(reins, bash(COUNT)) == ["0\n"] and reins.result["withheld"] == ["credentials"]
