"""reins batch."""

import json
import os
import re
import resource
import signal
import threading
import time
from pathlib import Path

import pytest

from tests.support.files import commit_all, files_of, git
from tests.support.harness import once, processes_with, wait_for
from tests.support.model import (
    SILENCE,
    Model,
    Reply,
    Status,
    Stream,
    bash,
    by_turn,
    call,
    edit,
    write,
)


def lines_for(*ids, **more):
    return [{"id": id, "task": id, "project": "project", **more} for id in ids]


def save(reins, lines):
    text = (
        lines if isinstance(lines, bytes) else "".join(json.dumps(x) + "\n" for x in lines).encode()
    )
    (reins.folder / "jobs.jsonl").write_bytes(text)
    return ["batch", "jobs.jsonl", "--out", reins.out]


def read_lines(reins, name="results.jsonl"):
    return [json.loads(line) for line in (reins.out / name).read_text().splitlines()]


def statuses(reins):
    return {line["id"]: line["status"] for line in read_lines(reins)}


def batch_name(reins):
    return (reins.out / ".batch").read_text()


def job_name(reins, transport, id):
    return f"{batch_name(reins)}-{id}" if transport else id


def tasks_asked(reins):
    return sorted(request.texts[0] for request in reins.model.requests if request.turn == 0)


def writes_its_task(request):
    if request.texts[0] == "bad":
        return Status(400)
    return by_turn(write("who", request.texts[0]), bash("cat who ~/*; touch ~/mark"))(request)


@pytest.mark.smoke
def test_a_batch_gives_each_job_its_files_and_a_line(reins, transport):
    reins.model.script = writes_its_task
    done = reins(*save(reins, lines_for("a", "bad", "c")), "-j", "2", code=1)
    assert statuses(reins) == {"a": "done", "bad": "failed", "c": "done"}
    assert re.search(r"bad +failed .*HTTP 400", done.out) and "2 of 3 done, 1 failed" in done.out
    for result, prediction in zip(
        read_lines(reins), read_lines(reins, "predictions.jsonl"), strict=True
    ):
        folder = reins.out / result["id"]
        assert result == json.loads((folder / "result.json").read_text())
        patch = (folder / "changes.patch").read_text()
        assert prediction == {
            "instance_id": result["id"],
            "model_name_or_path": "m",
            "model_patch": patch,
        }
    seen = [r.results[1] for r in reins.model.requests if r.turn == 2]
    assert all("No such file" in text for text in seen) and len(seen) == 2
    assert reins("show", job_name(reins, transport, "c"), "--json").json["changed"] == ["who"]


@pytest.mark.quick_server
def test_no_more_than_j_jobs_run_at_once(reins, transport):
    together, inside, counts = threading.Barrier(3, timeout=60), set(), []

    def meet(request):
        inside.add(request.texts[0])
        counts.append(len(inside))
        together.wait()
        inside.remove(request.texts[0])
        return "Done."

    reins.model.script = meet
    reins(*save(reins, lines_for(*"abcdef")), "-j3")
    assert max(counts) == 3


def test_again_retry_only_and_a_new_folder(reins, transport):
    reins.model.script = lambda request: Status(400) if request.texts[0] == "b" else "Done."
    command = save(reins, lines_for("a1", "a2", "b"))
    reins(*command, "--only", "a*")
    assert statuses(reins) == {"a1": "done", "a2": "done"}
    reins(*command, code=1)
    reins(*command, code=1)
    assert tasks_asked(reins) == ["a1", "a2", "b"]
    reins.model.script = []
    reins(*command, "--retry")
    assert [line["attempt"] for line in read_lines(reins)] == [1, 1, 2]
    reins(*command, "--retry=done", "--only", "a1")
    assert [line["attempt"] for line in read_lines(reins)] == [2, 1, 2]
    reins(*command[:-1], "fresh")
    assert len(reins.model.requests) == 8
    if not transport:  # a server's ids differ from batch to batch
        assert "several batches" in reins("show", "b", code=2).err
    save(reins, [*lines_for("a1"), {"id": "a2", "task": "other", "project": "project"}])
    assert "line 2" in reins(*command, code=2).err


def test_a_killed_batch_continues_and_repeats_nothing(reins):
    def first_life(request):
        task = request.texts[0]
        if task == "running":
            return Stream([SILENCE]) if request.turn else write("a", "1")
        return Status(400) if task == "bad" else by_turn(write("a", "1"))(request)

    reins.model.script = first_life
    command = [*save(reins, lines_for("done", "bad", "running", "queued")), "-j", "1"]
    running = reins.start(*command)
    wait_for(lambda: len(reins.model.requests) == 5)
    assert "another batch" in reins(*command, code=2).err
    running.kill()
    zip = reins.out / "done/overlay.zip"
    before = zip.stat().st_ino, zip.read_bytes()
    reins.model.close()
    reins.model = Model()
    reins.entry["url"] = reins.model.url
    reins.model.script = by_turn(write("a", "1"))
    reins(*command, code=1)
    reins(*command, "--retry")
    asked = [(request.texts[0], request.turn) for request in reins.model.requests]
    assert asked == [("running", 1), ("queued", 0), ("queued", 1), ("bad", 0), ("bad", 1)]
    assert (zip.stat().st_ino, zip.read_bytes()) == before
    assert set(statuses(reins).values()) == {"done"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_parks_the_batch(reins, number):
    reins.model.script = lambda _: Stream([SILENCE])
    command = [*save(reins, lines_for(*"abcz")), "-j", "1"]
    running = reins.start(*command)
    wait_for(lambda: reins.model.requests)
    running.signal(number).finish(5)
    assert list(statuses(reins).values()) == ["parked", "queued", "queued", "queued"]
    assert "reins resume" in reins("wait", "z", code=5).out
    reins.model.script = []
    reins(*command)


def test_wait_stays_for_a_line_until_its_turn_has_come(reins, transport):
    go = threading.Event()
    reins.model.script = once(go.is_set, "Done.")
    running = reins.start(*save(reins, lines_for(*"ab")), "-j", "1")
    wait_for(lambda: reins.model.requests)
    waiting = reins.start("wait", job_name(reins, transport, "b"), "--json")
    assert reins("show", job_name(reins, transport, "b"), "--json").json["status"] == "queued"
    go.set()
    assert waiting.finish(0).json["status"] == "done"
    running.finish(0)


@pytest.mark.quick_server
def test_a_line_that_has_not_started_can_be_shown_cancelled_and_edited(reins, transport):
    go = threading.Event()
    reins.model.script = once(go.is_set, "Done.")
    command = [*save(reins, lines_for(*"abcd")), "-j", "1"]
    running = reins.start(*command)
    wait_for(lambda: reins.model.requests)
    listed = [job["status"] for job in reins("ls", "--json").json["jobs"]]
    assert listed == ["queued", "queued", "queued", "running"]
    assert reins("show", job_name(reins, transport, "c"), "--json").json["status"] == "queued"
    reins("cancel", job_name(reins, transport, "c"))
    running.signal(signal.SIGINT).finish(5)
    save(reins, [*lines_for(*"abc"), *lines_for("d", task="edited")])
    running = reins.start(*command)
    wait_for(lambda: "edited" in reins("ls").out)
    go.set()
    running.finish(1)
    assert statuses(reins) == {"a": "done", "b": "done", "c": "cancelled", "d": "done"}
    assert set(tasks_asked(reins)) == {"a", "b", "edited"}


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
@pytest.mark.parametrize("is_attended", [True, False])
def test_cancel_ends_every_unfinished_line_of_a_batch(reins, is_attended):
    hangs = by_turn(write("a", "1"), Stream([SILENCE]))
    reins.model.script = lambda request: "Done." if request.texts[0] == "a" else hangs(request)
    command = [*save(reins, lines_for(*"abcde")), "-j", "1"]
    running = reins.start(*command)
    wait_for(lambda: len(reins.model.requests) == 3)
    if not is_attended:
        running.signal(signal.SIGINT).finish(5)
    name = batch_name(reins)
    done = reins("cancel", name, "--json")
    assert done.json["batch"] == name and done.err == ""
    assert sorted(job[len(name) + 1 :] for job in done.json["cancelled"]) == list("bcde")
    listed = sorted(job["status"] for job in reins("ls", "--json").json["jobs"])
    assert listed == ["cancelled"] * 4 + ["done"]
    assert "had ended already" in reins("cancel", name).out
    if is_attended:
        running.finish(1)
    else:
        reins(*command, code=1)
    assert statuses(reins) == {"a": "done", **dict.fromkeys("bcde", "cancelled")}
    assert read_lines(reins)[1]["changed"] == ["a"] and len(reins.model.requests) == 3
    reins.model.script = lambda _: "Done."
    reins(*command, "--retry=cancelled")


def test_cancel_writes_the_files_of_a_batch_that_nobody_runs(reins):
    reins.model.script = lambda _: Stream([SILENCE])
    running = reins.start(*save(reins, lines_for(*"abc")), "-j", "1")
    wait_for(lambda: reins.model.requests)
    running.kill()
    assert "Cancelled 3 jobs" in reins("cancel", batch_name(reins)).out
    for id in "abc":
        assert json.loads((reins.out / id / "result.json").read_text())["status"] == "cancelled"


@pytest.mark.usefixtures("transport")
def test_cancel_prefers_a_job_to_a_batch_of_the_same_name(reins):
    reins.model.script = lambda _: Stream([SILENCE])
    batch = reins.start(*save(reins, lines_for("a")))
    wait_for(lambda: reins.model.requests)
    job = reins.start("run", "Task.", "-C", reins.project, "--id", batch_name(reins))
    wait_for(lambda: len(reins.model.requests) == 2)
    assert "The job" in reins("cancel", batch_name(reins)).out
    job.finish(130)
    listed = [job["status"] for job in reins("ls", "--json").json["jobs"]]
    assert listed == ["cancelled", "running"] and batch.process.poll() is None


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_a_project_that_cannot_be_fetched_fails_only_its_line(reins):
    lines = [{"id": "bad", "task": "x", "repo": "./absent"}, *lines_for("good")]
    reins(*save(reins, lines), code=1)
    assert statuses(reins) == {"bad": "failed", "good": "done"}


def test_a_swe_bench_line(reins):
    reins.files({"l.c": b"caf\xe9 1\n"})
    commit = commit_all(reins.project)
    reins.files({"l.c": "ANSWER"})
    commit_all(reins.project, "ANSWER")
    answers = dict.fromkeys(
        ["patch", "test_patch", "FAIL_TO_PASS", "PASS_TO_PASS", "hints_text"], "ANSWER"
    )
    line = {
        "instance_id": "o__r-1",
        "problem_statement": "Fix.",
        "repo": "./project",
        "base_commit": commit,
    }
    reins.model.script = [edit("l.c", "1", "2"), bash("env; git log --all -p")]
    reins(*save(reins, [{**line, **answers, "image": "some/image"}]))
    assert b"ANSWER" not in reins.model.requests[-1].raw
    git(reins.project, "checkout", "-q", commit)
    git(
        reins.project,
        "apply",
        input=read_lines(reins, "predictions.jsonl")[0]["model_patch"].encode(),
    )
    assert files_of(reins.project) == {"l.c": b"caf\xe9 2\n"}


def test_a_line_sets_its_own_setup_check_env_and_agent(reins):
    reins.config["agents"]["reader"] = {"tools": ["read"]}
    reins.config["projects"] = {"app": {"path": str(reins.project), "check": "false"}}
    own = {"setup": "echo $WHO > ~/who", "env": {"WHO": "line"}, "check": "grep line ~/who"}
    lines = [
        {"id": "a", "task": "a", "project": "app", **own},
        {"id": "b", "task": "b", "project": "app", "agent": "reader"},
    ]
    reins(*save(reins, lines), "-j1", code=1)
    assert statuses(reins) == {"a": "done", "b": "check_failed"}
    assert reins.model.requests[-1].tools == ["read"]


GOOD = b'{"id": "a", "task": "t", "project": "project"}\n'


@pytest.mark.parametrize(
    "second, cause",
    [
        (b'{"id": "b", "task"', "JSON"),
        (b"7", "expected object"),
        (GOOD, "also on line 1"),
        (GOOD.replace(b'"a"', b'"../b"'), "not a safe name"),
        (GOOD.replace(b'"a"', b'"results.jsonl"'), "not a safe name"),
        (b'{"id": "b", "project": "project"}', '"task" is missing'),
        (b'{"id": "b", "task": "t"}', "no project"),
        (b'{"id": "b", "task": "t", "project": "absent"}', "absent"),
        (b'{"id": "b", "task": "t", "project": "project", "agent": "x"}', "unknown agent"),
    ],
)
@pytest.mark.usefixtures("transport")
def test_a_bad_line_stops_all_before_anything_runs(reins, second, cause):
    message = reins(*save(reins, GOOD + b"\n" + second), code=2).err
    assert "line 3" in message and cause in message
    assert reins.model.requests == [] and not reins.out.exists()


@pytest.mark.usefixtures("transport")
def test_a_mistyped_project_is_not_only_taken_for_a_path(reins):
    reins.config["projects"] = {name: {"path": str(reins.project)} for name in ["site", "app"]}
    assert 'such as "app"' in reins(*save(reins, lines_for("a", project="APP")), code=2).err


@pytest.mark.usefixtures("transport")
def test_a_bad_item_of_an_array_has_its_line_too(reins):
    text = json.dumps([*lines_for('a,"]'), {"id": "b"}], indent=1).encode()
    assert "line 7" in reins(*save(reins, text), code=2).err


@pytest.mark.parametrize(
    "text",
    [
        b'\xef\xbb\xbf{"id":1,"task":"t","project":"project","x":[]}\r\n\r\n'
        b' {"id":"2","task":"t","project":"project"}',
        b'// tonight\n{"id":1,"task":"t","project":"project"} // first\n  // {"id":3}\n'
        b'{"id":2,"task":"t","project":"project",}\n',
        b'[{"id":1,"task":"t","project":"project"},\n{"id":2,"task":"t","project":"project"}]\n',
    ],
)
@pytest.mark.usefixtures("transport")
def test_files_as_people_and_programs_write_them(reins, text):
    reins(*save(reins, text))
    assert statuses(reins) == {"1": "done", "2": "done"}


@pytest.mark.usefixtures("transport")
def test_a_batch_with_no_price_is_not_shown_as_free(reins):
    command = save(reins, lines_for("a"))
    done = reins(*command)
    assert "$" not in done.out + done.err and reins(*command, "--json").json["usd"] is None
    reins.entry["price"] = {"input": 1000, "output": 0}
    assert "$0.10" in reins(*command, "--retry=done").out


@pytest.mark.usefixtures("transport")
def test_a_batchs_limit_on_dollars_holds_across_runs(reins):
    reins.entry["price"] = {"input": 400, "output": 0}
    reins.model.script = lambda _: Reply("Done.", usage=(1000, 0, 1))
    command = [*save(reins, lines_for(*map(str, range(20)))), "-j", "20"]
    for _ in range(2):
        reins(*command, "--usd", "1", code=1)
        assert len(reins.model.requests) == 3
    assert sorted(statuses(reins).values()) == ["done"] * 3 + ["limit"] * 17
    reins(*command, "--usd", "100")
    assert len(reins.model.requests) == 20
    del reins.entry["price"]
    assert "no price" in reins(*command, "--usd", "1", code=2).err


def test_a_rate_limit_is_one_pause_and_no_storm(reins):
    lock, state = threading.Lock(), {"inside": 0, "opens": None, "refused": 0}

    def limited(_):
        with lock:
            state["opens"] = state["opens"] or time.monotonic() + 1
            closed = time.monotonic() < state["opens"]
            if closed or state["inside"] == 5:
                state["refused"] += 1
                return Status(429, headers={"Retry-After": 1 if closed else 0.1})
            state["inside"] += 1
        time.sleep(0.05)
        with lock:
            state["inside"] -= 1
        return "Done."

    reins.model.script = limited
    reins(*save(reins, lines_for(*map(str, range(30)))), "-j", "30")
    assert 1 <= state["refused"] <= 45


def test_an_empty_account_parks_the_batch(reins):
    reins.model.script = lambda _: Status(429, {"error": {"code": "insufficient_quota"}})
    command = [*save(reins, lines_for(*map(str, range(12)))), "-j", "2"]
    reins(*command, code=5)
    assert len(reins.model.requests) <= 2 and set(statuses(reins).values()) == {"parked", "queued"}
    reins.model.script = []
    reins(*command)


def footprint(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    family = [p for p in Path("/proc").glob("[0-9]*/stat") if parent_of(p) == pid]
    zombies = [p for p in Path("/proc").glob("[0-9]*/stat") if parent_of(p) in map(id_of, family)]
    files = f"/proc/{pid}/fd"  # only root may list it; since Linux 6.2 its size is the count
    return (
        len(os.listdir(files)) if os.geteuid() == 0 else os.stat(files).st_size,
        len(zombies),
        int(re.search(r"RssAnon:\s+(\d+)", status)[1]),
    )


def id_of(stat):
    return int(stat.parent.name)


def parent_of(stat):
    try:
        return int(stat.read_text().rsplit(")", 1)[1].split()[1])
    except (OSError, IndexError):
        return None


@pytest.mark.long
def test_a_long_batch_leaks_nothing(reins):
    reins.files({"big": os.urandom(2_000_000)})
    reins.config["agents"]["hasty"] = {"limits": {"seconds": 0.15}}
    reins.env["ASAN_OPTIONS"] += ":quarantine_size_mb=1"
    lines = lines_for(*map(str, range(500)))
    for line in lines[4::5]:
        line["agent"] = "hasty"
    seen = {}

    def script(request):
        number = int(request.texts[0])
        if number in (50, 495):
            seen[number] = footprint(reins.started[-1].process.pid)
        if number % 5 == 4:
            return bash("sleep 1000") if number % 10 == 4 else Stream([SILENCE])
        return by_turn(bash("true") if number % 10 == 0 else call("glob", pattern="*"))(request)

    reins.model.script = script
    command = [*save(reins, lines), "-j", "4"]
    few_files = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))}
    first = reins.start(*command, **few_files)
    wait_for(lambda: list(reins.state.glob("boxes/*/workspace/big")))
    first.kill()
    reins.start(*command, **few_files).finish(1, seconds=400)
    assert sorted(statuses(reins).values()) == ["done"] * 400 + ["limit"] * 100
    (files, children, memory), (files_later, children_later, memory_later) = seen[50], seen[495]
    assert files_later <= files + 25 and max(children, children_later) <= 8
    assert memory_later <= memory + 30_000
    assert reins.boxes() == [] and not processes_with(str(reins.state))
    assert not list(reins.folder.rglob("*.part"))


@pytest.mark.long
def test_three_hundred_jobs_wait_on_the_model_at_once(reins):
    """This needs more than one of libcurl's multi handles."""
    reins.files({"a": "text\n"})
    together = threading.Barrier(300, timeout=120)
    reins.model.script = lambda request: (
        [together.wait(), "Done."][1] if request.turn else write("b", request.texts[-1])
    )
    reins(*save(reins, lines_for(*map(str, range(300)))), "-j", "300")
    for id in ["0", "150", "299"]:
        assert f"+{id}\n" in (reins.out / id / "changes.patch").read_text()


def test_the_lines_of_a_large_batch_are_all_stored_though_it_stops_at_once(reins):
    ids = [str(number) for number in range(1500)]
    reins.model.script = lambda _: Stream([SILENCE])
    running = reins.start(*save(reins, lines_for(*ids)), "-j", "1")
    wait_for(lambda: reins.model.requests)
    running.process.send_signal(signal.SIGINT)
    running.finish(5)
    assert reins.query("SELECT id FROM jobs ORDER BY created") == [(id,) for id in ids]
    assert [(line["status"], line["model"]) for line in read_lines(reins)[1:]] == [
        ("queued", "m")
    ] * 1499


def test_a_large_batch_that_was_killed_gets_each_missing_line_once(reins):
    ids = [str(number) for number in range(1500)]
    reins.model.script = lambda _: Stream([SILENCE])
    for runs, number in enumerate([signal.SIGKILL, signal.SIGINT]):
        running = reins.start(*save(reins, lines_for(*ids)), "-j", "1")
        wait_for(lambda runs=runs: len(reins.model.requests) > runs)
        running.signal(number).finish()
    assert reins.query("SELECT id FROM jobs ORDER BY created") == [(id,) for id in ids]
    assert [line["id"] for line in read_lines(reins)] == ids


@pytest.mark.long
def test_a_large_batch_reaches_the_lines_that_it_stores_last(reins):
    reins.agent["tools"] = []
    ids = [str(number) for number in range(620)]
    reins(*save(reins, [{"id": id, "task": id} for id in ids]), "-j", "400")
    assert statuses(reins) == dict.fromkeys(ids, "done")
    assert tasks_asked(reins) == sorted(ids)
