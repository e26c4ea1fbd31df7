"""Memory, skills and search on a server."""

import pytest

from tests.support.files import Program, put_files
from tests.support.model import bash, by_turn, edit, read, write

MINE = "/memories/me/notes.md"


@pytest.fixture
def ann(server):
    return server.user("ann", "dev")


@pytest.fixture
def bob(server):
    return server.user("bob", "dev")


def put(user, path, text, status=200):
    return user.ask("PUT", f"/v1/memories/file?path={path}", text.encode(), status)


def get(user, path, status=200):
    return user.ask("GET", f"/v1/memories/file?path={path}", status=status).body.decode()


def command(user, *words, **options):
    reins, url = user.server.reins, user.server.url
    reins.env["REINS_TOKEN"] = user.token
    return reins(*words, "--server", url, **options)


def test_twenty_jobs_of_two_users_add_twenty_lines(reins, server, ann, bob):
    server.settings.update(slots=20, each_user={"slots": 10})
    notes = "/memories/dev/notes.md"
    put(ann, notes, "top\n")

    def agent(request):
        number = int(request.texts[0])
        last = request.results[-1] if request.results else ""
        if last.startswith("Edited") or last == "(no output)":
            return "Added."
        if number % 2 == 0:
            return bash(f"echo line {number} >> {notes}")
        return edit(notes, "top\n", f"top\nline {number}\n") if "\ttop" in last else read(notes)

    reins.model.script = agent
    jobs = [([ann, bob][number < 10], str(number)) for number in range(20)]
    for user, id in jobs:
        user.submit(id, id)
    for user, id in jobs:
        user.wait(id)
    assert sorted(get(bob, notes).splitlines()[1:]) == sorted(f"line {n}" for n in range(20))


def test_an_agent_reaches_everybody_only_through_a_person(reins, server, ann, bob):
    path = "/memories/all/tip.md"
    assert "proposal 1" in ann.run(write(path, "tip\n"))[0]
    get(bob, path, 404)
    assert "1: /memories/all/tip.md" in command(bob, "memory", "proposals").out
    command(bob, "memory", "accept", 1)
    (version,) = bob.get(f"/v1/memories/log?path={path}")["versions"]
    assert (version["author"], version["job"], get(bob, path)) == ("ann", "job", "tip\n")
    reins.config["memory"] = {"all": "open"}
    server.reload()
    ann.run(edit(path, "tip", "top"), id="second")
    assert get(bob, path) == "top\n"


def test_a_fork_has_its_makers_memory(reins, ann, bob):
    put(ann, MINE, "ann's\n")
    put(bob, MINE, "bob's\n")
    reins.model.script = by_turn(read(MINE), write(MINE, "lost"), bash(f"cat {MINE}"))
    ann.submit(share="dev")
    ann.wait()
    bob.post("/v1/jobs/job/fork", {"turn": 1, "text": "Go on.", "id": "fork"}, 201)
    bob.wait("fork")
    results = reins.model.requests[-1].results
    assert "has not been read" in results[1] and results[2] == "bob's\n"


@pytest.mark.smoke
def test_leaving_a_group_takes_its_files_from_a_running_job(reins, ann):
    put(ann, "/memories/dev/a", "x")

    def leave(_):
        reins("user", "set", "ann")
        return bash("find /memories | sort")

    results = ann.run(bash("cat /memories/dev/a"), leave)
    assert results == ["x", "/memories\n/memories/all\n/memories/me\n"]


@pytest.mark.parametrize("settings", [{"keep": True}, {"setup": "true"}, {"warm": 1}])
def test_a_vm_carries_no_memory_to_another_job(reins, ann, bob, settings):
    reins.config["vms"] = {"box": {"driver": "local", **settings}}
    reins.config["agents"]["blank"] = {"memory": False}
    put(ann, MINE, "ann's\n")
    look = bash("grep -r . /memories")
    assert "ann's" in ann.run(look)[0]
    assert bob.run(look) == ann.run(look, id="blank", agent="blank") == ["[exit status 1]"]


def test_the_commands_work_through_a_server(reins, ann, bob):
    path = "/memories/dev/a b&c"
    command(ann, "memory", "put", path, input=b"\0\xff")
    command(bob, "memory", "put", path, "--if-version", 0, code=6)
    command(bob, "memory", "put", path, "--if-version", 1)
    assert command(ann, "memory", "get", path).stdout == b""
    command(bob, "memory", "rm", path)
    command(bob, "memory", "get", path, code=2)
    command(bob, "memory", "restore", path, 1)
    assert command(bob, "memory", "get", path).stdout == b"\0\xff"
    assert path in command(ann, "memory", "ls").out
    log = command(ann, "memory", "log", path, "--json").json["versions"]
    assert [version["author"] for version in log] == ["bob", "bob", "bob", "ann"]
    assert ann.ask("GET", "/v1/memories/file?path=/memories/dev/a%20b%26c").headers["ETag"] == '"4"'
    put(ann, MINE, "x" * (2**20 + 1), 413)

    ann.run("Done.", task="Count the otters.")
    assert "otters" in command(ann, "search", "otter").out
    assert command(bob, "search", "otter", "--json").json == {"results": []}


def test_a_users_skill_is_for_that_users_jobs(reins, ann, bob):
    (reins.folder / "s").mkdir()
    files = {"SKILL.md": "---\nname: s\ndescription: d\n---\n", "run": Program(b"echo ran\n")}
    folder = put_files(reins.folder / "s", files)
    assert "only an admin" in command(ann, "skill", "add", folder, code=2).err
    command(ann, "skill", "add", folder, "--mine")
    assert ann.run(bash("/skills/s/run")) == ["ran\n"]
    assert bob.run(bash("ls /skills")) == ["(no output)"]
    assert command(ann, "skill", "ls", "--json").json["skills"][0]["path"] == "/my-skills/s"
    command(bob, "skill", "rm", "s", "--mine", code=2)
    command(ann, "skill", "rm", "s", "--mine")
