"""`reins rewind` takes a job's files and conversation back together."""

import json
import random
import shutil
import subprocess

import pytest

from tests.e2e.test_apply import identify
from tests.e2e.test_rounds import lines
from tests.support.files import commit_all, files_of, git, put_files
from tests.support.harness import KEY, wait_for
from tests.support.model import Reply, Status, bash, call, thought, write
from tests.support.seeds import seeds


def send(reins, text, *steps, flags=(), id="job", code=0):
    reins.model.script = [*steps, f"Did {text}"]
    return reins("send", id, text, *flags, code=code)


def rewind(reins, *flags, id="job"):
    return reins("rewind", id, "--json", *flags).json


def points(reins, id="job"):
    listed = reins("rewind", id, "--list", "--json").json["messages"]
    return {message["text"]: message["seq"] for message in listed}


def last_request(reins):
    return json.dumps(reins.model.requests[-1].body)


def start(reins, *steps, **options):
    reins.files({"a": lines(), "b": "b\n"})
    commit_all(reins.project)
    reins.run(*steps, "Did the task.", **options)


@pytest.mark.smoke
@pytest.mark.quick_server
def test_the_last_message_is_undone(reins, transport):
    start(reins, bash("echo 1 > first"))
    before = (reins.out / "changes.patch").read_bytes()
    send(reins, "second", bash("echo 2 > first; echo x > wrong; rm b"))
    spent, logged = reins.result["usage"], reins.events()
    job = rewind(reins)
    assert (job["id"], job["status"], job["answer"]) == ("job", "done", "Did the task.")
    assert job["rewound"]["text"] == "second"
    assert job["rewound"]["files"] == ["b", "first", "wrong"]
    assert reins.patch == before and reins.result["usage"] == spent
    assert "rewound" not in reins.result and reins.events()[: len(logged)] == logged
    send(reins, "third", bash("ls; cat first"))
    assert reins.model.requests[-1].last == ["a\nb\nfirst\n1\n"]
    assert "second" not in last_request(reins) and "has undone" in last_request(reins)
    assert reins.patch == before
    assert "rewound to before the message: second" in reins("logs", "job").out
    steps = json.loads((reins.out / "trajectory.json").read_text())["steps"]
    said = {step["message"]: "extra" in step for step in steps if step["source"] == "user"}
    assert said == {"Do the task.": False, "second": True, "third": False}


def test_the_task_itself_is_undone_and_the_next_message_replaces_it(reins, transport):
    start(reins, bash("echo x > wrong; rm b; touch ~/trace"), flags=["--apply"])
    assert rewind(reins)["rewound"]["text"] == "Do the task."
    assert "no message to undo" in reins("rewind", "job", code=2).err
    reins("apply", "job")
    assert git(reins.project, "status", "--porcelain") == ""
    for task in ("A better task.", "The best task."):
        send(reins, task, bash("ls; ls ~ | grep trace"))
        assert reins.model.requests[-1].last[0].startswith("a\nb\n[exit")
        assert "Do the task." not in last_request(reins)
        assert [text for text in reins.model.requests[-1].texts if text.endswith(" task.")] == [
            task
        ]
        assert reins("ls", "--json").json["jobs"][0]["task"] == task
        rewind(reins)
    reins("fork", "job", "A forked task.", "--id", "copy")
    assert "best task" not in last_request(reins)


def test_the_command_reads_well(reins):
    start(reins, write("one", "1"))
    send(reins, "second", write("two", "2"))
    send(reins, "third", write("three", "3"))
    listed = reins("rewind", "--list", cwd=reins.project).out.splitlines()
    assert [line.split()[-1] for line in listed] == ["MESSAGE", "task.", "second", "third"]
    said = reins("rewind", "--to", listed[2].split()[0], cwd=reins.project).out
    assert 'back to before "second" and 1 later message.\nPut back:\n  three\n  two\n' in said
    assert points(reins) == {"Do the task.": 1} and reins.result["changed"] == ["one"]


def test_the_provider_gets_the_same_start_with_its_reasoning(reins, api):
    reins.run(Reply("One.", reasoning=[thought(api, "seal1")]))
    send(reins, "second", Reply("Two.", reasoning=[thought(api, "seal2")]))
    asked = reins.model.requests[-1].body
    rewind(reins)
    send(reins, "second")
    assert reins.model.requests[-1].body == asked and "seal1" in last_request(reins)


@pytest.mark.usefixtures("transport")
def test_what_cannot_be_rewound_is_refused(reins):
    start(reins)
    send(reins, "second")
    seq = points(reins)["second"]
    assert "--list" in reins("rewind", "job", "--to", seq + 1, code=2).err
    rewind(reins)
    assert "--list" in reins("rewind", "job", "--to", seq, code=2).err
    reins.model.script = [bash("touch ~/began; sleep 100")]
    running = reins.start("send", "job", "third")
    wait_for(lambda: reins.box_has("began"))
    assert "this one is running" in reins("rewind", "job", code=2).err
    reins("cancel", "job")
    running.finish(130)
    assert rewind(reins)["status"] == "done"


@pytest.mark.usefixtures("transport")
@pytest.mark.parametrize("then", ["apply", pytest.param("send", marks=pytest.mark.long)])
def test_applied_work_is_undone_and_the_users_edits_stay(reins, then):
    start(reins, bash("sed -i s/^2$/one/ a"), flags=["--apply"])
    send(reins, "second", bash("sed -i s/^8$/two/ a; echo x > new; rm b"), flags=["--apply"])
    reins.files({"a": lines(n2="one", n8="two", n15="mine"), "own": "own\n"})
    send(reins, "third", bash("sed -i s/^20$/three/ a"), flags=["--apply"])
    rewound = rewind(reins, "--to", points(reins)["second"])["rewound"]
    assert (rewound["files"], rewound["conflicts"]) == (["a", "b", "new"], [])
    if then == "apply":
        reins("apply", "job", cwd=reins.project)
    else:
        send(reins, "fourth", flags=["--apply"])
        assert "The user has changed these files since you saw them: a, own" in last_request(reins)
    wanted = {"a": lines(n2="one", n15="mine"), "b": b"b\n", "own": b"own\n"}
    assert files_of(reins.project) == wanted


def test_a_branch_has_none_of_the_undone_work(reins):
    start(reins, write("one", "1"), flags=["--apply"])
    identify(reins)
    send(reins, "second", write("two", "2"), flags=["--apply"])
    send(reins, "third", write("three", "3"), flags=["--apply"])
    rewind(reins, "--to", points(reins)["second"])
    reins("apply", "job", "--branch", "work", cwd=reins.project)
    assert git(reins.project, "diff", "--name-only", "main", "work") == "one"


def test_an_edit_of_the_undone_lines_stays_and_is_named(reins):
    start(reins)
    send(reins, "second", bash("sed -i s/^8$/two/ a; echo x > new"), flags=["--apply"])
    reins.files({"a": lines(n8="mine")})
    send(reins, "third", flags=["--apply"])
    rewound = rewind(reins, "--to", points(reins)["second"])["rewound"]
    assert (rewound["files"], rewound["conflicts"]) == (["new"], ["a"])
    reins("gc")
    reins("apply", "job", cwd=reins.project)
    assert files_of(reins.project) == {"a": lines(n8="mine"), "b": b"b\n"}


def test_the_same_work_can_be_done_and_undone_again(reins):
    start(reins)
    reins.files({"own": "own\n"})
    for _ in range(2):
        send(reins, "second", write("new", "x"), flags=["-C", reins.project])
        send(reins, "third", flags=["--apply"])
        assert (reins.project / "new").exists()
        send(reins, "fourth", flags=["--apply"])
        rewind(reins, "--to", points(reins)["second"])
        reins("apply", "job", cwd=reins.project)
        assert not (reins.project / "new").exists()


def test_what_a_person_changed_in_a_terminal_stays(reins):
    start(reins)
    send(reins, "second", bash("sed -i s/^2$/job/ a"))
    reins("ssh", "job", "--", "sed -i s/^15$/mine/ a")
    rewind(reins)
    reins("gc")
    assert reins.final_files()["a"] == lines(n15="mine")


def test_a_rewind_brings_back_what_a_compaction_removed(reins):
    start(reins, bash("echo the first output"))
    reins.model.script = [Status(400, "prompt is too long"), "A summary.", "Done."]
    reins("send", "job", "second")
    assert "the first output" not in last_request(reins)
    rewind(reins)
    send(reins, "third")
    assert reins.model.requests[-1].results == ["the first output\n"]


def test_a_message_that_steered_the_job_leaves_it_unfinished(reins):
    wait = bash("echo 1 > one; touch ~/began; until [ -e ~/go ]; do sleep 0.02; done")
    reins.model.script = [wait, write("two", "2"), "Done."]
    running = reins.start_job()
    wait_for(lambda: reins.box_has("began"))
    reins("send", "job", "steer")
    reins.touch_in_box("go")
    running.finish(0)
    job = rewind(reins)
    assert (job["status"], job["changed"], job["answer"]) == ("cancelled", ["one"], None)
    send(reins, "on")


def test_the_sandbox_keeps_earlier_state_and_the_model_is_told(reins):
    start(reins, bash("echo build > .gitignore; mkdir build; touch build/early"))
    send(reins, "second", bash("touch build/late; echo x > new; git add -A; git commit -qm new"))
    rewind(reins)
    send(reins, "third", bash("ls . build | xargs"))
    assert reins.model.requests[-1].last == [".: a b build build: early late\n"]
    assert "may still have its ignored files" in last_request(reins)
    assert reins.result["changed"] == [".gitignore"] and reins.result["warnings"] == []


@pytest.mark.parametrize("first", [bash("true"), write("b", "b\n")])
def test_files_that_only_the_undone_work_ignored_do_not_become_changes(reins, first):
    start(reins, first)
    send(reins, "second", bash("echo build > .gitignore; mkdir build; touch build/out ~/note"))
    rewind(reins)
    send(reins, "third", bash("ls -A . | xargs; ls ~/note"))
    assert reins.model.requests[-1].last[0].startswith(".git a b\nls: cannot access")
    assert reins.result["changed"] == []


def test_the_check_and_the_secrets_are_as_they_were(reins):
    reins.files({"key": KEY[:8], "rest": KEY[8:]})
    reins.run(bash("cat key rest > leak"), "Done.", flags=["--check", "test ! -e bad"])
    assert reins.result["secrets"] == ["leak"]
    send(reins, "second", bash("rm leak; cat key rest > bad"), *["No."] * 3, code=4)
    job = rewind(reins)
    assert (job["status"], job["check"]["passed"], job["secrets"]) == ("done", True, ["leak"])


@pytest.mark.usefixtures("transport")
def test_a_fork_follows_a_rewind_or_goes_back_to_the_undone_turn(reins):
    start(reins, write("one", "1"))
    send(reins, "second", write("two", "2"))
    send(reins, "third", write("three", "3"))
    rewind(reins)
    assert reins("fork", "job", "On.", "--id", "f", "--json").json["changed"] == ["one", "two"]
    assert "third" not in last_request(reins) and list(points(reins, "f")) == [
        "Do the task.",
        "second",
        "On.",
    ]
    assert rewind(reins, "--to", points(reins, "f")["second"], id="f")["changed"] == ["one"]
    redone = reins("fork", "job", "On.", "--turn", 6, "--json").json
    assert redone["changed"] == ["one", "three", "two"] and "third" in last_request(reins)


def test_what_recall_found_stays_private_in_a_rewind(reins, server):
    reins.agent["tools"] = ["read", "recall"]
    ann, bob = server.user("ann", "dev"), server.user("bob", "dev")
    ann.run("The zebra has stripes.", id="old")
    ann.run(call("recall", query="zebra"), "Done.")
    ann.post("/v1/jobs/job/share", {"group": "dev"})
    reins.model.script = [Status(400, "prompt is too long"), "A summary.", "Done."]
    ann.post("/v1/jobs/job/messages", {"text": "second"})
    ann.wait()
    ann.post("/v1/jobs/job/rewind", {})
    path = "/v1/jobs/job/events?owner=ann"
    assert ann.ask("GET", path).body.count(b"stripes") == 2
    assert b"stripes" not in bob.ask("GET", path).body


class Plain:
    """The reference: the commands that still count, run in a plain copy of the project."""

    def __init__(self, reins):
        self.base, self.folder = files_of(reins.project), reins.folder / "plain"
        self.rounds = []  # the job's (message, command) that have not been undone
        self.edits, self.edits_seen = [], 0

    def files(self, edits):
        shutil.rmtree(self.folder, ignore_errors=True)
        put_files(self.folder, self.base)
        shell(self.folder, "\n".join([command for _, command in self.rounds] + edits))
        return files_of(self.folder)


def shell(folder, script):
    subprocess.run(["bash", "-ec", script], cwd=folder, check=True)


def job_command(rng):
    """The job and the user edit the same files, but not the same lines."""
    name, value = rng.choice("xyz"), rng.randrange(2)
    return rng.choice(
        [
            f"sed -i '{rng.choice([1, 9, 17])}s/.*/job {value}/' {rng.choice('ab')}",
            f"sed -i '{rng.choice([1, 9, 17])}s/.*/job {value}/' a",
            f"rm -rf {name}; echo {value} > {name}",
            f"rm -rf {name}; mkdir {name}; printf '\\0{value}' > {name}/binary",
            f"rm -rf {name}; ln -s a {name}",
            f"rm -rf {name}",
            f"chmod {rng.choice('+-')}x b",
        ]
    )


def user_command(rng, number):
    line = f"sed -i '{rng.choice([5, 13])}s/.*/user {number}/' {rng.choice('ab')}"
    return rng.choice([line, line, f"echo {number} > own", "rm -f own"])


def random_round(reins, plain, rng, text):
    command = "; ".join(job_command(rng) for _ in range(rng.randint(1, 2)))
    flags = rng.choice([[], ["-C", reins.project], ["-C", reins.project]])
    if flags:
        plain.edits_seen = len(plain.edits)
    listing = "find . -name .git -prune -o ! -type d -print | sort | xargs; cat a b"
    send(reins, text, bash(f"{command}; {listing}"), flags=flags)
    plain.rounds.append((text, command))
    wanted = plain.files(plain.edits[: plain.edits_seen])
    names = " ".join(f"./{name}" for name in sorted(wanted))
    texts = "".join((plain.folder / name).read_text() for name in "ab")
    request = reins.model.requests[-1]
    assert request.last == [f"{names}\n{texts}"]
    assert [text for text in request.texts if text.startswith("round")] == [*dict(plain.rounds)]


@pytest.mark.usefixtures("transport")
@pytest.mark.parametrize("seed", seeds(1, 12))
def test_random_rounds_edits_applies_and_rewinds(reins, seed):
    rng = random.Random(seed)
    reins.files({"a": lines(), "b": lines(), "x": "x\n", "own": "own\n"})
    commit_all(reins.project)
    reins.run("Ready.")
    plain = Plain(reins)
    actions = rng.choices(["round", "edit", "apply", "rewind", "compact"], [5, 2, 3, 3, 1], k=22)
    for number, action in enumerate([*actions, "round", "rewind", "apply"]):
        print(number, action, plain.rounds, plain.edits)
        if action == "round":
            random_round(reins, plain, rng, f"round {number}")
        elif action == "edit":
            plain.edits.append(user_command(rng, number))
            shell(reins.project, plain.edits[-1])
        elif action == "apply":
            reins("apply", "job", cwd=reins.project)
            assert files_of(reins.project) == plain.files(plain.edits)
        elif action == "compact" and plain.rounds:
            reins.model.script = [f"Summary {number}."]
            reins("compact", "job", code=None)
        elif plain.rounds:
            keep = rng.randrange(len(plain.rounds))
            rewound = rewind(reins, "--to", points(reins)[plain.rounds[keep][0]])["rewound"]
            assert (rewound["messages"], rewound["conflicts"]) == (len(plain.rounds) - keep, [])
            del plain.rounds[keep:]


@pytest.mark.quick_server
def test_a_fork_without_text_has_ended_and_waits_for_a_message(reins, transport):
    start(reins, bash("echo 1 > one; touch ~/kept"), flags=["--check", "true"])
    copy = reins("fork", "job", "--id", "copy", "--json").json
    assert (copy["status"], copy["answer"], copy["changed"]) == ("done", "Did the task.", ["one"])
    assert copy["check"]["passed"] and copy["usage"]["input"] == 0
    early = reins("fork", "job", "--turn", 1).out.strip()
    statuses = {job["id"]: job["status"] for job in reins("ls", "--json").json["jobs"]}
    assert statuses == {"job": "done", "copy": "done", early: "cancelled"}
    assert len(reins.model.requests) == 2
    send(reins, "second", bash("ls ~/kept one | wc -l"), id="copy")
    assert reins.model.requests[-1].last == ["2\n"]
    assert rewind(reins, id="copy")["status"] == "done"
    assert "is empty" in reins("fork", "job", " ", code=2).err
