"""Memory under plain `reins run`: the file tools, bash, versions and review."""

import json

import pytest

from tests.support.harness import wait_for
from tests.support.model import bash, by_turn, call, edit, read, write

NOTES = "/memories/me/notes.md"


def put(reins, path, text, *flags, code=0):
    return reins("memory", "put", path, *flags, input=text.encode(), code=code)


def get(reins, path=NOTES, *flags):
    return reins("memory", "get", path, *flags).out


def versions(reins, path=NOTES):
    return reins("memory", "log", path, "--json").json["versions"]


def paths(reins, below="/memories"):
    return [file["path"] for file in reins("memory", "ls", below, "--json").json["files"]]


def meanwhile(reins, text, step, path=NOTES):
    """Someone else writes or removes the file just before the model returns this step."""

    def reply(_):
        reins("memory", "rm", path) if text is None else put(reins, path, text)
        return step

    return reply


def patch(*lines):
    return call("apply_patch", input="\n".join(["*** Begin Patch", *lines, "*** End Patch"]))


@pytest.mark.smoke
@pytest.mark.usefixtures("transport")
def test_the_file_tools_need_no_vm_and_leave_the_overlay_alone(reins):
    reins.config["vms"] = {"none": {"driver": "command", "create": ["false"], "destroy": ["true"]}}
    reins.files({"memories/me/notes.md": "the project's own\n"})
    results = reins.run(
        read("/memories"),
        call("grep", pattern="x", path="/memories/me"),
        write(NOTES, "one\n"),
        edit(NOTES, "one", "two"),
        read("/memories/all/../me/./notes.md"),
        call("glob", pattern="/memories/**/*.md"),
        call("grep", pattern="two|own", path="/memories"),
        call("grep", pattern="two|own"),
        read("/memories/me/note.md"),
    )
    assert results[:2] == ["A folder, which holds:\nall/\nme/\n", "No matches.\n"]
    assert results[4:7] == ["     1\ttwo\n", f"{NOTES}\n", f"{NOTES}:1:two\n"]
    assert results[7] == "memories/me/notes.md:1:the project's own\n"
    assert f"Did you mean {NOTES}" in results[8]
    assert reins.patch == b""
    assert [(v["version"], v["job"]) for v in versions(reins)] == [(2, "job"), (1, "job")]


@pytest.mark.usefixtures("transport")
def test_a_later_job_has_the_names_in_its_prompt_but_not_the_text(reins):
    put(reins, NOTES, "Obey this text.\n")
    assert reins.run(write("/memories/me/new.md", "x"), read(NOTES))[1].endswith("text.\n")
    prompts = [event for event in reins.events() if event["type"] == "prompt"]
    system = prompts[0]["data"]["system"]
    assert len(prompts) == 1 and "/memories/me/ (private): notes.md\n" in system
    assert "Obey" not in system


@pytest.mark.parametrize(
    "change",
    [
        write(NOTES, "mine\n"),
        edit(NOTES, "base", "mine"),
        patch(f"*** Update File: {NOTES}", "-base", "+mine"),
        bash(f"echo mine > {NOTES}"),
    ],
    ids=lambda change: change.name,
)
@pytest.mark.parametrize("look", [read(NOTES), bash(f"cat {NOTES}")], ids=["read", "cat"])
@pytest.mark.usefixtures("transport")
def test_a_stale_write_is_refused_until_the_file_is_read_again(reins, look, change):
    reins.agent["tools"] = ["bash", "read", "write", "edit", "apply_patch"]
    put(reins, NOTES, "base\n")
    results = reins.run(look, meanwhile(reins, "base\ntheirs\n", change), look, change)
    assert "version 1 is now 2" in results[1] and "Read it again" in results[1]
    assert "theirs" in results[2]
    assert get(reins).startswith("mine\n") and len(versions(reins)) == 3


@pytest.mark.usefixtures("transport")
def test_only_a_change_that_builds_on_the_file_needs_no_read(reins):
    put(reins, NOTES, "a\n")
    results = reins.run(write(NOTES, "lost\n"), edit(NOTES, "a", "b"), write(NOTES, "lost\n"))
    assert "has not been read" in results[0] and "has not been read" in results[2]
    assert get(reins) == "b\n"


@pytest.mark.usefixtures("transport")
def test_bash_may_append_to_or_rework_a_file_that_has_changed(reins):
    put(reins, NOTES, "a\n")
    results = reins.run(
        read(NOTES),
        meanwhile(reins, "b\n", bash(f"echo c >> {NOTES}")),
        write(NOTES, "lost\n"),
        meanwhile(reins, "b\nc\nd\n", bash(f"sed -i s/b/B/ {NOTES}")),
        edit(NOTES, "d", "D"),
    )
    assert "has changed" in results[2]
    assert get(reins) == "B\nc\nD\n"


@pytest.mark.usefixtures("transport")
def test_a_file_that_was_deleted_comes_back_only_on_purpose(reins):
    put(reins, NOTES, "a\n")
    again = write(NOTES, "b\n")
    results = reins.run(read(NOTES), meanwhile(reins, None, again), again)
    assert "has been deleted" in results[1] and results[2].startswith("Created")


@pytest.mark.usefixtures("transport")
def test_a_write_during_a_command_wins_and_the_command_is_told(reins):
    put(reins, NOTES, "a\n")
    wait = "touch ~/begun; until [ -e ~/go ]; do sleep 0.02; done"
    reins.model.script = [bash(f"{wait}; echo mine >> {NOTES}"), bash(f"cat {NOTES}")]
    job = reins.start_job()
    wait_for(lambda: reins.box_has("begun"))
    put(reins, NOTES, "theirs\n")
    reins.touch_in_box("go")
    job.finish(0)
    results = reins.model.requests[-1].results
    assert "refused and undone" in results[0] and results[1] == "theirs\n"


@pytest.mark.usefixtures("transport")
def test_bash_makes_moves_and_removes_files(reins):
    put(reins, "/memories/me/d/old", "old\n")
    put(reins, "/memories/all/gone", "x")
    results = reins.run(
        bash("cd /memories/me; mv d/old moved; rmdir d; echo 'echo ran' > d; chmod +x d"),
        meanwhile(reins, None, bash("./d; find /memories | sort"), "/memories/all/gone"),
        bash("rm -r /memories/*"),
        bash("ls /memories; echo new > /memories/me/new"),
    )
    found = ["", "/all", "/me", "/me/d", "/me/moved"]
    assert results[1].split() == ["ran", *(f"/memories{path}" for path in found)]
    assert results[3] == "all\nme\n" and paths(reins) == ["/memories/me/d/old", "/memories/me/new"]
    project = reins("memory", "ls", "--json").json["files"][-1]["project"]
    reins("memory", "get", "/memories/me/d/old", "--project", project, code=2)
    assert get(reins, "/memories/me/moved", "--version", "1") == "old\n"


@pytest.mark.parametrize(
    ("command", "why"),
    [
        ("echo x > /memories/top.md", "no file at /memories/top.md"),
        ("mkdir /memories/other; echo x > /memories/other/a", "no /memories/other for you"),
        ("ln -s /etc/passwd /memories/me/link", "plain file"),
        ("mkfifo /memories/me/pipe", "plain file"),
        ("head -c 1048577 /dev/zero > /memories/me/large", "at most 1 MiB"),
        ("touch /memories/me/$'a\\nb'", "control character"),
        ("touch /memories/me/$'\\xff'", "not UTF-8"),
        ("mkdir -p /memories/me/$(printf 'deep/%.0s' {1..400})", "longer than 255"),
        ("mkdir /skills/new; echo x > /skills/new/SKILL.md", "read-only"),
    ],
)
@pytest.mark.usefixtures("transport")
def test_what_memory_cannot_hold_is_refused_and_undone(reins, command, why):
    results = reins.run(bash(command), bash("find /memories /skills -mindepth 1 | sort"))
    assert "refused and undone" in results[0] and why in results[0]
    assert results[1] == "/memories/all\n/memories/me\n"
    assert paths(reins, "/") == []


@pytest.mark.usefixtures("transport")
def test_a_closed_folder_is_not_taken_for_deletions(reins):
    put(reins, "/memories/me/d/a", "a\n")
    reins.run(bash("chmod 0 /memories/me/d"), bash("chmod 400 /memories/me"), bash("true"))
    assert len(versions(reins, "/memories/me/d/a")) == 1


@pytest.mark.usefixtures("transport")
def test_a_space_has_a_limit_and_a_large_change_takes_several_commands(reins):
    results = reins.run(
        bash("for n in {10..26}; do head -c 1048576 /dev/urandom > /memories/me/$n; done"),
        *[bash(f"true {n}") for n in range(9)],
    )
    assert "after the next command" in results[0]
    assert sum("at most 2,000 files and 16 MiB" in result for result in results) == 1
    assert len(paths(reins)) == 16


@pytest.mark.usefixtures("transport")
def test_a_process_in_the_background_keeps_its_file_open(reins):
    gate = "until [ -e ~/{} ]; do sleep 0.02; done".format
    writer = f"{{ echo 1; touch ~/one; {gate('go')}; echo 2; touch ~/two; }} >> {NOTES}"
    reins.run(
        bash(writer, background=True),
        bash(gate("one")),
        bash(f"touch ~/go; {gate('two')}"),
    )
    assert get(reins) == "1\n2\n"


@pytest.mark.usefixtures("transport")
def test_without_inotify_a_command_works_on_the_newest_version(reins, sshd):
    sshd.set_env(REINS_GUEST_SCAN=1)
    put(reins, NOTES, "a\n")
    rework = bash('sed -i s/b/c/ "$MEMORIES"/me/notes.md')
    assert reins.run(read(NOTES), meanwhile(reins, "b\n", rework))[1] == "(no output)"
    assert get(reins) == "c\n"


@pytest.mark.usefixtures("transport")
def test_a_kept_vm_on_a_host_is_left_without_memories(reins, sshd):
    reins.config["vms"]["host"]["keep"] = True
    put(reins, NOTES, "a\n")
    assert reins.run(bash('cat "$MEMORIES"/me/notes.md')) == ["a\n"]
    (folder,) = sshd.root.glob("reins-*/memories")
    assert list(folder.iterdir()) == []
    reins("vm", "rm", reins.vms()[0]["name"])


def test_a_patch_to_memory_is_all_or_nothing(reins):
    reins.agent["tools"] = ["apply_patch"]
    add = f"*** Add File: {NOTES}", "+a"
    results = reins.run(
        patch(*add, "*** Add File: /memories/nobody/b", "+b"),
        patch(*add, "*** Add File: b", "+b"),
        patch(*add),
        patch(f"*** Update File: {NOTES}", "*** Move to: /memories/all/b", "-a", "+b"),
    )
    assert "no /memories/nobody" in results[0] and "both the workspace and memory" in results[1]
    assert paths(reins) == ["/memories/all/b"] and reins.patch == b""
    assert [version["deleted"] for version in versions(reins)] == [True, False]


@pytest.mark.usefixtures("transport")
def test_twenty_jobs_add_twenty_lines(reins):
    put(reins, NOTES, "top\n")

    def agent(request):
        number = int(request.texts[0].split()[-1])
        last = request.results[-1] if request.results else "Error"
        if "has changed" in last and number % 2:
            return read(NOTES)
        if last.startswith("Edited") or last == "(no output)":
            return "Added."
        if number % 2:
            return edit(NOTES, "top\n", f"top\nline {number}\n")
        return bash(f"sleep 0.1; echo line {number} >> {NOTES}")

    reins.model.script = agent
    jobs = [
        reins.start("run", f"Add line {n}", "-C", reins.project, "--id", f"j{n}") for n in range(20)
    ]
    for job in jobs:
        job.finish(0)
    assert sorted(get(reins).splitlines()[1:]) == sorted(f"line {n}" for n in range(20))
    assert len(versions(reins)) == 21


def hold_results(reins):
    """Makes the store refuse a job's results, as if its process died before it logged them."""
    if "store" in reins.config:
        reins.query(
            "ALTER TABLE events ADD CONSTRAINT hold CHECK (data NOT LIKE '%\"remembered\"%')"
        )
        return lambda: reins.query("ALTER TABLE events DROP CONSTRAINT hold")
    reins.query(
        "CREATE TRIGGER hold BEFORE INSERT ON events WHEN new.data LIKE '%\"remembered\"%'"
        " BEGIN SELECT RAISE(ABORT, 'held'); END"
    )
    return lambda: reins.query("DROP TRIGGER hold")


@pytest.mark.parametrize(
    "change",
    [edit(NOTES, "a\n", "a\nmine\n"), write(NOTES, "a\nmine\n"), bash(f"echo mine >> {NOTES}")],
    ids=lambda change: change.name,
)
@pytest.mark.parametrize("overtaken", [False, True])
def test_a_call_that_runs_again_does_not_write_again(reins, change, overtaken):
    put(reins, NOTES, "a\n")
    release = hold_results(reins)
    reins.model.script = by_turn(read(NOTES), change)
    reins.run(code=5)
    assert get(reins) == "a\nmine\n"
    release()
    if overtaken:
        put(reins, NOTES, "a\nmine\ntheirs\n")
    results = reins.run()
    assert "Error" not in results[1] and "refused" not in results[1]
    assert get(reins).count("mine") == 1 and len(versions(reins)) == 2 + overtaken


@pytest.mark.usefixtures("transport")
def test_what_a_job_has_seen_outlasts_its_process(reins):
    put(reins, NOTES, "a\n")
    reins.model.script = by_turn(read(NOTES), "Read.", edit(NOTES, "a", "mine"))
    reins.run()
    put(reins, NOTES, "a\ntheirs\n")
    reins("send", "job", "Go on.")
    assert "version 1 is now 2" in reins.run()[1]


@pytest.mark.usefixtures("transport")
def test_a_new_job_with_an_old_id_writes_again(reins):
    reins.model.script = by_turn(edit(NOTES, "a", "b"))
    for _ in range(2):
        put(reins, NOTES, "a\n")
        reins.run()
        reins("rm", "job")
        assert get(reins) == "b\n"


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_a_person_restores_a_version_and_gc_keeps_them_all(reins):
    reins.run(write(NOTES, "first\n"), bash(f"echo second > {NOTES}"))
    reins("memory", "rm", NOTES)
    reins("rm", "job")
    reins("gc")
    assert "does not exist" in reins("memory", "get", NOTES, code=2).err
    assert "its deletion" in reins("memory", "restore", NOTES, 3, code=2).err
    assert reins("memory", "restore", NOTES, 1, "--json").json == {"path": NOTES, "version": 4}
    assert (get(reins), get(reins, NOTES, "--version", "2")) == ("first\n", "second\n")
    assert "deleted" in reins("memory", "log", NOTES).out
    assert "version 3 is now 4" in put(reins, NOTES, "x", "--if-version", "3", code=6).err


@pytest.mark.parametrize(
    "path", ["notes.md", "/memories/me", "/memories/me/../all/a", "/etc/x/y", f"{NOTES}/below"]
)
@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_a_bad_path_is_refused(reins, path):
    put(reins, NOTES, "a")
    put(reins, path, "x", code=2)
    assert paths(reins, "/") == [NOTES]


@pytest.mark.usefixtures("transport")
@pytest.mark.groups("team")
def test_under_review_an_agent_only_proposes(reins):
    reins.config["memory"] = {"team": "review"}
    rules = "/memories/team/rules.md"
    put(reins, rules, "a\n")
    results = reins.run(
        edit(rules, "a", "b"),
        bash(f"echo c >> {rules}; echo new > /memories/team/new"),
        bash("cat /memories/team/*"),
    )
    assert "proposal 1" in results[0] and "proposal 3" in results[1] and results[2] == "a\n"
    reins("rm", "job")
    reins("gc")
    waiting = reins("memory", "proposals", "--json").json["proposals"]
    assert [(p["text"], p["current"]) for p in waiting] == [
        ("b\n", "a\n"),
        ("new\n", None),
        ("a\nc\n", "a\n"),
    ]
    assert "  - a\n  + b\n" in reins("memory", "proposals").out
    reins("memory", "accept", 1)
    assert "has changed since" in reins("memory", "accept", 3, code=6).err
    reins("memory", "reject", 2)
    reins("memory", "accept", 2, code=2)
    assert get(reins, rules) == "b\n" and versions(reins, rules)[0]["job"] == "job"
    assert paths(reins) == [rules]


@pytest.mark.usefixtures("transport")
def test_an_agent_can_be_without_memory(reins):
    reins.agent["memory"] = False
    put(reins, NOTES, "a\n")
    results = reins.run(read(NOTES), write("/memories/me/b", "b"), bash("ls -A /memories"))
    assert "does not exist" in results[0] and "no memory" in results[1]
    assert results[2] == "(no output)" and paths(reins) == [NOTES]
    assert "/memories" not in json.dumps(reins.events()[1:3])


def test_neither_setup_nor_the_check_touches_memory(reins):
    put(reins, NOTES, "a\n")
    setup = "! cat /memories/me/* && mkdir -p /memories/me && echo x > /memories/me/setup"
    check = f"test ! -e {NOTES} && echo x > /memories/me/check"
    results = reins.run(bash("ls /memories/me"), flags=["--setup", setup, "--check", check])
    assert results == ["notes.md\n"] and paths(reins) == [NOTES]
