"""The file tools on files that only the VM has: outside the workspace, or ignored by git."""

import pytest

from tests.support.files import Link, commit_all
from tests.support.harness import wait_for
from tests.support.model import bash, by_turn, call, edit, read, write

TOOLS = ["bash", "read", "write", "edit", "glob", "grep", "apply_patch"]
NOT_DELIVERED = "Only on the machine, and not delivered"


def grep(pattern, **more):
    return call("grep", pattern=pattern, **more)


def glob(pattern, **more):
    return call("glob", pattern=pattern, **more)


def patch(*lines):
    return call("apply_patch", input="\n".join(["*** Begin Patch", *lines, "*** End Patch"]))


@pytest.mark.parametrize("folder", ["/tmp/s", "~/s", ".venv/lib", "node_modules/p", "out"])
def test_every_file_tool_works_there(reins, folder):
    reins.agent["tools"] = TOOLS
    reins.files({".gitignore": "out/\nnode_modules/\n.venv/\n", "node_modules/q/i.js": ""})
    reins.files({".venv/pyvenv.cfg": "home = /usr/bin\n"})
    commit_all(reins.project)
    a, b = f"{folder}/a.sh", f"{folder}/d/b"
    results = reins.run(
        bash(f"mkdir -p {folder}/empty; printf 'one\\r\\ntwo\\r\\n' > {a}; chmod 750 {a}"),
        write(b, "Scratch text\n"),
        edit(a, "two", "2\n3"),
        [read(a), read(folder), grep("scratch", path=folder, ignore_case=True)],
        [glob(f"{folder}/*/*"), read(f"{folder}/a.sj"), read(f"{folder}/empty")],
        patch(f"*** Update File: {a}", f"*** Move to: {folder}/c", "-one", "+1"),
        edit(f"{folder}/c", "3", "4"),
        bash(f"cd {folder}; ls -A; od -An -c c; test -x c"),
    )
    assert NOT_DELIVERED in results[1] and NOT_DELIVERED in results[2]
    assert results[3].startswith("     1\tone\n     2\t2\n     3\t3\n") and "CRLF" in results[3]
    assert results[4] == "A folder, which holds:\na.sh\nd/\nempty/\n"
    assert results[5:7] == [f"{b}:1:Scratch text\n", f"{b}\n"]
    assert "does not exist" in results[7] and "(nothing)" in results[8]
    assert results[-1].split() == r"c d empty 1 \r \n 2 \r \n 4 \r \n".split()
    assert reins.result["changed"] == []
    assert not (reins.project / folder / "c").exists()


@pytest.mark.smoke
def test_the_users_packages_are_read_before_any_command(reins):
    reins.files({".gitignore": "node_modules/\n", "node_modules/p/i.js": "needle\n", "a": "x\n"})
    commit_all(reins.project)
    shown, missed, found = reins.run(
        [read("node_modules/p/i.js"), grep("needle"), grep("needle", path="node_modules")]
    )
    assert shown == "     1\tneedle\n" and found == "node_modules/p/i.js:1:needle\n"
    assert missed.startswith("No matches.") and "only if given as path: node_modules" in missed


def test_an_ignored_folder_with_a_tracked_file_is_seen_whole(reins):
    reins.files({"dist/kept": "1\n"})
    commit_all(reins.project)
    reins.files({".gitignore": "dist/\n"})
    results = reins.run(bash("echo 1 > dist/built"), [glob("dist/*"), grep("1", path="dist")])
    assert results[1:] == ["dist/built\ndist/kept\n", "dist/built:1:1\ndist/kept:1:1\n"]


def test_what_setup_made_and_a_commands_log_can_be_read(reins):
    reins.config["vms"] = {"local": {"setup": "echo made > generated"}}
    results = reins.run(
        read("generated"),
        bash("seq 100000"),
        lambda request: read(request.results[1].split()[-7], offset=50000, limit=1),
    )
    assert results[0] == "     1\tmade\n" and results[2].startswith(" 50000\t50000\n")


def test_an_ignored_file_of_the_user_is_said_to_be_absent(reins):
    reins.files({".gitignore": ".env\n*.gen\n", ".env": "KEY=1\n"})
    commit_all(reins.project)
    before, made, _, after = reins.run(
        read(".env"), write("made.gen", "x"), bash(":"), read(".env")
    )
    assert before == after and "it was not copied here" in before and "bash" not in before
    assert "Git ignores it, but it is delivered" in made and reins.result["changed"] == ["made.gen"]


def test_the_guest_leaves_out_no_file_that_matches(reins):
    files = {"a": "foo(Bar) 12", "b": "color", "c": "x|y]z", "d": "é.aaa", "e": "nothing"}
    patterns = [
        r"foo\(bar\) \d+",
        "colou?r",
        "zzz|color",
        r"x\|y",
        "[|\\]]z",
        "(zzz|foo).b",
        "É\\.",
    ]
    patterns += [r"\x63olor", "a{3}", "colorq{0,2}", "q*col", "(?:q)?col", "[[:digit:]]2", "zzz|."]
    reins.files({f"d/{name}": text for name, text in files.items()})
    reins.files({"d/wide": "color".encode("utf-16")})
    options = {"ignore_case": True, "output_mode": "count"}
    results = reins.run(
        bash("cp -r d /tmp"),
        [grep(pattern, path=path, **options) for pattern in patterns for path in ("d", "/tmp/d")],
    )
    assert [result.replace("/tmp/", "") for result in results[2::2]] == results[1::2]
    assert not any("No matches" in result for result in results)


@pytest.mark.long
def test_a_large_file_takes_a_small_edit_and_stays_out_of_the_store(reins, on_sqlite):
    results = reins.run(
        bash("seq 1500000 > /tmp/big; truncate -s 65M /tmp/huge; mkfifo /tmp/pipe"),
        edit("/tmp/big", "\n750000\n", "\nmiddle\n"),
        bash("sed -n '750000p;$p' /tmp/big"),
        [read("/tmp/huge"), read("/tmp/pipe"), grep("middle", path="/tmp")],
    )
    assert results[2] == "middle\n1500000\n"
    assert "larger than 64 MiB" in results[3] and "a pipe" in results[4]
    assert results[5].startswith("/tmp/big:750000:middle\n") and "/tmp/huge" in results[5]
    assert sum(file.stat().st_size for file in reins.state.glob("store.db*")) < 2_000_000


def test_a_patch_there_is_all_or_nothing_and_may_include_the_workspace(reins):
    reins.agent["tools"] = TOOLS
    reins.files({"a": "1\n"})
    update = ["*** Update File: a", "-1", "+2", "*** Add File: /tmp/s/n", "+new"]
    refused, nothing, done = reins.run(
        patch(*update, "*** Add File: /usr/no", "+x"), bash("cat a; ls -A /tmp/s"), patch(*update)
    )
    assert refused.startswith("Error: nothing was changed") and "/usr/no" in refused
    assert nothing == "1\n" and done.endswith(f"[{NOT_DELIVERED}: /tmp/s/n]")
    assert reins.final_files() == {"a": b"2\n"}


def test_the_machine_is_the_sandbox_and_not_the_host(reins):
    secret = reins.home / "secret"
    secret.write_text("the secret")
    reins.files({"out": Link(str(secret)), "up": Link("../home")})
    paths = [str(secret), "../home/secret", "out", "up/secret"]
    results = reins.run([read(path) for path in paths], [write(path, "x") for path in paths])
    assert all("does not exist on the machine" in result for result in results[:4])
    assert secret.read_text() == "the secret" and reins.result["changed"] == []


def test_a_link_there_bypasses_no_rule(reins):
    reins.files({"keys/k": "secret\n", "fixed": "1\n", "free": "1\n"})
    reins.agent |= {"protect": ["fixed"], "policy": [{"path": "keys/**", "then": "deny"}]}
    link = bash("ln -s $PWD /tmp/w")
    steps = [read("/tmp/w/keys/k"), read("/tmp/../workspace/keys/k"), grep("s", path="/tmp/w/keys")]
    results = reins.run(link, steps)
    assert "leads to keys/k" in results[1] and "denied" in results[2] and "leads to" in results[3]
    del reins.agent["policy"]
    results = reins.run(
        link, edit("/tmp/w/fixed", "1", "2"), edit("/tmp/w/free", "1", "2"), id="again"
    )
    assert "is protected" in results[1] and NOT_DELIVERED not in results[2]
    assert reins.result["changed"] == ["free"]


def test_an_edit_there_is_not_made_twice_after_a_crash(reins, on_sqlite):
    """The store refuses the result, so the edit is on the VM and not in the log."""
    steps = by_turn(bash("echo a > ~/f"), edit("~/f", "a", "aa"), bash("cat ~/f"))

    def script(request):
        if request.turn == 1:
            reins.query(
                "CREATE TRIGGER no BEFORE INSERT ON events WHEN new.type = 'result' "
                "BEGIN SELECT RAISE(FAIL, 'no'); END"
            )
        return steps(request)

    reins.model.script = script
    running = reins.start_job()
    wait_for(lambda: reins.box_has("f") and (reins.boxes()[0] / "home/f").read_text() == "aa\n")
    running.kill()
    reins.query("DROP TRIGGER no")
    reins("resume", "job")
    results = reins.model.requests[-1].results
    assert "The change was made" in results[1] and results[2] == "aa\n"


def test_a_fetch_that_is_cut_off_is_made_again(reins, relay):
    reins.files({".gitignore": "big\n"})
    reins.model.script = [bash("seq 4000000 > big"), read("big", offset=4000000), "Finished."]
    running = reins.start_job()
    wait_for(lambda: relay.bytes_up > 3_000_000, every=0.001)
    relay.cut()
    running.finish(0)
    assert reins.model.requests[-1].results[1] == "4000000\t4000000\n"


def test_hidden_files_in_a_package_folder_stay_hidden(reins):
    reins.files({".gitignore": "node_modules/\n", "node_modules/.npmrc": "token\n"})
    commit_all(reins.project)
    reins.agent["hide"] = [".npmrc"]
    shown, found = reins.run([read("node_modules/.npmrc"), grep("tok", path="node_modules")])
    assert "does not exist" in shown and found == "No matches.\n"


def test_a_failed_check_says_which_packages_its_copy_has(reins):
    reins.files({".gitignore": "node_modules/\n", "node_modules/p/i.js": ""})
    commit_all(reins.project)
    check = "test -e node_modules/p/i.js && test ! -e node_modules/mine && test -e fixed"
    steps = [bash("touch node_modules/mine"), "Done.", write("fixed", ""), "Done."]
    reins.run(*steps, flags=["--check", check])
    told = reins.model.requests[-1].texts
    assert any("It has these as the user has them: node_modules" in text for text in told)
