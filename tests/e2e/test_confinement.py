"""The privileges that reins drops after it starts, and what must keep working without them."""

import stat
from pathlib import Path

import pytest

from tests.support.files import git, put_files
from tests.support.harness import KEY, once, wait_for
from tests.support.model import Status, bash, write


def findings(reins):
    reins.model.script = lambda _: "ok"
    checks = reins("check", "--json").json["checks"]
    return {(check["what"], check["name"]): check for check in checks}


@pytest.fixture
def landlock(reins):
    if "the kernel has none" in findings(reins)["confinement", "files"]["detail"]:
        pytest.skip("this kernel has no Landlock")


@pytest.mark.smoke
def test_every_thread_is_confined(reins):
    gate = []
    reins.model.script = [write("a", "x"), once(lambda: gate, "Done.")]
    running = reins.start_job()
    wait_for(lambda: len(reins.model.requests) == 2)
    process = Path(f"/proc/{running.process.pid}")
    threads = [(thread / "status").read_text() for thread in (process / "task").iterdir()]
    (core,) = [line for line in (process / "limits").read_text().splitlines() if "core" in line]
    gate.append(True)
    running.finish(0)
    assert len(threads) > 1 and core.split()[4:6] == ["0", "0"]
    assert all("NoNewPrivs:\t1" in text and "Seccomp:\t2" in text for text in threads)


def test_check_says_what_is_in_force(reins, landlock):
    found = findings(reins)
    assert not any(check.get("warning") for check in found.values() if check["what"] != "model")
    assert str(reins.state) in found["confinement", "files"]["detail"]
    key = put_files(reins.folder / "keys", {"model": KEY}) / "model"
    key.chmod(0o644)
    reins.entry["key"] = {"file": str(key)}
    reins.config["confine"] = {"files": False}
    found = findings(reins)
    assert found["key", str(key)]["warning"] and found["confinement", "files"]["warning"]
    key.chmod(0o600)
    assert ("key", str(key)) not in findings(reins)


def test_the_state_is_closed_to_others(on_sqlite, reins):
    def mode(name):
        return stat.S_IMODE((reins.state / name).stat().st_mode)

    reins.state.mkdir(0o755)
    reins("ls")
    assert mode(".") == 0o700
    reins.state.chmod(0o755)
    (reins.state / "store.db").chmod(0o644)
    reins.model.script = ["Done."]
    reins("run", "Go.", "-C", reins.project)
    assert (mode("store.db"), mode("out")) == (0o600, 0o700)
    assert findings(reins)["state", str(reins.state)]["warning"]


def test_a_file_that_nothing_names_cannot_be_read(reins, landlock, sshd):
    """reins reads a refused key to say what is wrong with it. This one moves after the start."""
    elsewhere = put_files(reins.folder / "elsewhere", {"key": "no key"})

    def move_the_key(_):
        sshd.key.unlink()
        sshd.key.symlink_to(elsewhere / "key")
        return bash("true")

    (elsewhere / "key").chmod(0o600)
    sshd.key.with_suffix(".pub").unlink()
    reins.run(move_the_key, code=1)
    assert f"{sshd.key}: Permission denied" in reins.result["reason"]
    sshd.key.unlink()
    sshd.key.touch()
    reins.config["confine"] = {"read": [str(elsewhere)]}
    reins.run(move_the_key, code=1, id="allowed")
    assert "not a private key" in reins.result["reason"]


@pytest.mark.parametrize("parks", [True, False])
def test_what_is_on_a_host_that_has_left_the_config_still_expires(reins, landlock, sshd, parks):
    reins.entry["retry_s"] = 0
    reins.config["vms"]["host"]["box"] = not parks
    reins.run(bash("true"), Status(503) if parks else "Done.", code=5 if parks else 0)
    del reins.config["vms"]
    reins.query("UPDATE vms SET state = 'asleep', since = 1")
    reins.run("Done.", id="later")
    assert not sshd.workspaces() and not list(sshd.root.glob("snapshots/*/ref"))


def test_ignore_rules_outside_the_project_still_hold(reins):
    main = put_files(reins.folder / "main", {"app/kept": "x", ".gitignore": "*.a\n"})
    git(main, "init", "-q")
    git(main, "add", ".")
    git(main, "commit", "-qm", "First")
    git(main, "worktree", "add", "-q", reins.folder / "tree")
    put_files(main, {".git/info/exclude": "*.b\n"})
    put_files(reins.home, {".gitconfig": "[include]\n path = more/git\n", "my rules": "*.c\n"})
    put_files(reins.home, {"more/git": '[core]\n\texcludesFile = "~/my rules" # mine\n'})
    reins.project = put_files(reins.folder / "tree/app", {f"x.{end}": "x" for end in "abcd"})
    (listed,) = reins.run(bash("ls"), "Done.")
    assert listed.split() == ["kept", "x.d"]
    assert ["no git history" in warning for warning in reins.result["warnings"]] == [True]


def test_a_reload_brings_a_new_program(reins, server):
    ann = server.user("ann")
    ann.run("Done.")
    reins.entry["key"] = {"command": ["echo", KEY]}
    assert "is reloaded" in server.reload()
    ann.run("Done.", id="second")


def test_a_reload_that_needs_other_files_is_refused(reins, landlock, server):
    ann = server.user("ann")
    ann.get("/v1/me")
    first, second = (put_files(reins.folder / "all" / name, {"a": "x"}) for name in "12")
    reins.config["projects"]["first"] = {"path": str(first)}
    said = server.reload()
    assert f"it needs {first}" in said and "Restart the server" in said
    ann.run("Done.")
    server.stop()
    reins.config["confine"] = {"read": [str(first.parent)]}
    server.start()
    reins.config["projects"]["second"] = {"path": str(second)}
    assert "is reloaded" in server.reload()
    assert ann.run(bash("cat a"), "Done.", id="other", project="second")[0].strip() == "x"


def test_a_transport_that_the_config_does_not_name_is_not_run(reins):
    mark = reins.folder / "mark"
    vm = {"driver": "command", "create": ["echo", f"touch {mark}"], "destroy": ["true"]}
    reins.config["vms"] = {"cloud": {**vm, "transports": ["kubectl"], "boot_s": 1, "retry_s": 0}}
    reins.model.script = lambda _: "ok"
    assert "cannot run touch: reins starts only what" in reins("check", code=1).out
    assert not mark.exists()
    reins.config["vms"]["cloud"]["transports"] = ["touch"]
    reins("check", code=1)
    assert mark.exists()
    del reins.config["vms"]["cloud"]["transports"]
    assert "warn  confinement programs: any" in reins("check", code=1).out
