"""What happens to a batch and its budget when single lines are run, removed or edited."""

import signal
import threading

import pytest

from tests.e2e.test_batch import lines_for, save, statuses, tasks_asked
from tests.support.harness import once, wait_for
from tests.support.model import Reply, by_turn, write

PAID = Reply("Done.", usage=(1000, 0, 1))


@pytest.fixture
def go(reins):
    """Each reply costs $0.40, and waits for the event that this returns."""
    event = threading.Event()
    reins.entry["price"] = {"input": 400, "output": 0}
    reins.model.script = once(event.is_set, PAID)
    yield event
    event.set()


def job(reins, id):
    name = (reins.out / ".batch").read_text()
    return f"{name}-{id}" if "REINS_SERVER" in reins.env else f"{name}/{id}"


def start(reins, ids, *flags):
    """Returns the command, and its process once the first line waits for the model."""
    command = [*save(reins, lines_for(*ids)), "-j", 1]
    running = reins.start(*command, *flags)
    wait_for(lambda: reins.model.requests)
    return command, running


def test_the_limit_outlasts_send_rm_and_a_run_that_names_none(reins, transport, go):
    go.set()
    command = [*save(reins, lines_for(*"abc")), "-j", 1]
    reins(*command, "--usd", 0.5, code=1)
    assert "batch's cost limit" in reins("send", job(reins, "a"), "More.", "--json", code=3).out
    reins("rm", job(reins, "b"))
    assert "$0.80" in reins(*command, "--only", "c", code=1).out
    for id in "ac":
        reins("rm", job(reins, id))
    assert "0 of 3 done, 3 failed, $0.80" in reins(*command, code=1).out
    assert len(reins.model.requests) == 2
    assert "3 of 3 done, 0 failed, $2.00" in reins(*command, "--usd", 9).out


def test_a_running_batch_counts_what_another_process_spends(reins, go):
    waits = reins.model.script
    reins.model.script = lambda request: waits(request) if request.texts[0] == "b" else PAID
    _, running = start(reins, "abc", "--usd", 1)
    wait_for(lambda: len(reins.model.requests) == 2)
    reins("send", job(reins, "a"), "More.")
    go.set()
    assert "$1.20" in running.finish(1).out
    assert statuses(reins) == {"a": "done", "b": "done", "c": "limit"}


def test_resume_holds_a_line_of_a_stopped_batch_to_its_limit(reins, go):
    _, running = start(reins, "abc", "--usd", 0.1)
    running.signal(signal.SIGINT).finish(5)
    go.set()
    assert "run the batch again" in reins("apply", "c", "-C", reins.project, code=2).err
    reins("resume", "b")
    reins("resume", "c", code=3)
    assert tasks_asked(reins) == ["a", "b"]


def test_resume_and_send_leave_a_queued_line_to_its_running_batch(reins, transport, go):
    _, running = start(reins, "abcd")
    resuming = reins.start("resume", job(reins, "c"))
    sending = reins.start("send", job(reins, "d"), "More.")
    wait_for(lambda: reins.query("SELECT 1 FROM mail WHERE type = 'send'"))
    assert reins("show", job(reins, "d"), "--json").json["status"] == "queued"
    assert tasks_asked(reins) == ["a"]
    go.set()
    for process in resuming, sending, running:
        process.finish(0)
    assert [request.texts[0][0] for request in reins.model.requests][:4] == [*"abcd"]


def test_a_line_that_is_removed_while_its_batch_runs_does_not_run(reins, transport, go):
    _, running = start(reins, "abc")
    reins("rm", job(reins, "b"))
    go.set()
    running.finish(1)
    assert tasks_asked(reins) == ["a", "c"] and len(reins("ls", "--json").json["jobs"]) == 2


def test_unstarted_lines_can_be_deleted_or_edited_and_keep_their_rows(reins, transport, go):
    command, running = start(reins, "abcde")
    for id in "bc":
        reins("cancel", job(reins, id))
    running.signal(signal.SIGINT).finish(5)
    save(reins, [*lines_for("a", "b"), *lines_for("c", task="edited"), *lines_for("d")])
    reins(*command, "--only", "b", code=1)
    rows = statuses(reins)
    assert list(rows) == [*"abcd"] and rows["d"] == "queued"
    reins("show", job(reins, "e"))
    running = reins.start(*command)
    wait_for(lambda: len(reins("ls", "--json").json["jobs"]) == 4)
    go.set()
    assert "e: removed" in running.finish(1).err
    assert statuses(reins) == {"a": "done", "b": "cancelled", "c": "done", "d": "done"}
    assert set(tasks_asked(reins)) == {"a", "edited", "d"}


def test_diff_picks_the_newest_job_that_ran(reins, go):
    waits, writes = reins.model.script, by_turn(write("made", "by a"))
    reins.model.script = lambda r: waits(r) if r.turn else writes(r)
    _, running = start(reins, "abc")
    wait_for(lambda: len(reins.model.requests) == 2)
    reins("cancel", "c")
    running.signal(signal.SIGINT).finish(5)
    assert "+by a" in reins("diff", "-C", reins.project).out


def test_a_job_that_a_stopping_server_interrupts_resumes_first(reins, server, go):
    ann = server.user("ann")
    ann.ask("PUT", "/v1/batches/n", {"lines": lines_for(*"abc", project="app"), "slots": 1}, 200)
    wait_for(lambda: reins.model.requests)
    server.stop()
    go.set()
    server.start()
    ann.wait("n-c")
    assert [request.texts[0] for request in reins.model.requests] == [*"aabc"]


def test_a_batch_has_only_its_own_jobs(reins, server, go):
    go.set()
    ann = server.user("ann")
    ann.ask("PUT", "/v1/batches/n", {"lines": [], "usd": 1}, 200)
    ann.ask("GET", "/v1/batches/n", None, 404)
    ann.submit("n-x")
    ann.wait("n-x")
    ann.ask("PUT", "/v1/batches/n", {"lines": lines_for("a", project="app"), "usd": 0.1}, 200)
    ann.wait("n-a")
    batch = ann.get("/v1/batches/n")
    assert [job["id"] for job in batch["jobs"]] == ["a"] and batch["spent"] == pytest.approx(0.4)


def test_what_a_batch_cost_before_batches_were_stored_still_counts(reins, go):
    go.set()
    command = save(reins, lines_for("a", "b"))
    reins(*command, "--only", "a")
    for sql in "DELETE FROM batches", "DELETE FROM batch_spending", "UPDATE jobs SET batch = ''":
        reins.query(sql)
    assert "$0.40" in reins(*command, "--only", "b", "--usd", 0.1, code=1).out
