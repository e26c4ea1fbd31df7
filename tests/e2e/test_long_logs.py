"""Getting a job whose log is long: the reply is that of a replay, but the log is not read again."""

import json
from concurrent.futures import ThreadPoolExecutor
from queue import Queue

from tests.support.harness import wait_for
from tests.support.model import bash, write

# The event that lists these files is long enough for the result to be cached.
FILES = 900
MANY = bash(f"for n in $(seq {FILES}); do : > {'n' * 200}$n; done")
WORKFLOW = ".GitHub/workflows/ci.yml"


def damage_first_reply(reins):
    """Makes any replay of the log fail."""
    reins.query(
        "UPDATE events SET type = 'teleport'"
        " WHERE seq = (SELECT min(seq) FROM events WHERE type = 'reply')"
    )


def repair_first_reply(reins):
    reins.query("UPDATE events SET type = 'reply' WHERE type = 'teleport'")


def held_replies(reins):
    """Makes the model wait for each reply until the test puts it in the returned queue."""
    replies = Queue()
    reins.model.script = lambda _: replies.get(timeout=60)
    return replies


def test_show_uses_the_saved_result_until_the_log_grows(reins):
    reins.run(MANY, write(WORKFLOW, "on: push\n"), "Done.")
    damage_first_reply(reins)
    saved = reins("show", "job", "--json").out
    assert len(json.loads(saved)["changed"]) == FILES + 1
    assert json.loads(saved)["workflows"] == [WORKFLOW]

    reins.query("UPDATE results SET version = 'another'")
    assert "teleport" in reins("show", "job", code=1).err
    repair_first_reply(reins)
    assert reins("show", "job", "--json").out == saved

    reins.model.script = [write("later", "x"), "Done again."]
    reins("send", "job", "One more.")
    reins.query("UPDATE results SET seq = seq - 1, data = replace(data, 'again', 'wrong')")
    assert reins("show", "job", "--json").json["answer"] == "Done again."

    reins("rm", "job")
    assert reins.query("SELECT job FROM results") == []


def test_a_short_log_is_not_cached(reins):
    reins.run(write("a", "x"), "Done.")
    assert reins("show", "job", "--json").json["changed"] == ["a"]
    assert reins.query("SELECT job FROM results") == []


def wait_for_file(user, path):
    wait_for(lambda: path in user.get("/v1/jobs/job")["changed"])


def test_a_server_reads_only_the_new_events_of_a_running_job(reins, server):
    replies, ann = held_replies(reins), server.user("ann")
    ann.submit()
    replies.put([MANY, write("first", "x")])
    wait_for_file(ann, "first")
    damage_first_reply(reins)
    replies.put(write(WORKFLOW, "on: push\n"))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(wait_for_file, [ann] * 4, [WORKFLOW] * 4))
    job = ann.get("/v1/jobs/job")
    assert (len(job["changed"]), job["workflows"]) == (FILES + 2, [WORKFLOW])

    repair_first_reply(reins)
    reins.query("DELETE FROM results")
    replayed = reins("show", "@ann/job", "--json").json
    assert {name: job[name] for name in replayed} == replayed
    replies.put("Done.")
    assert ann.wait()["answer"] == "Done."


def test_a_new_job_does_not_get_the_cached_state_of_a_removed_one(reins, server):
    replies, ann = held_replies(reins), server.user("ann")
    ann.submit()
    replies.put([MANY, write("old", "x")])
    wait_for_file(ann, "old")
    replies.put("Done.")
    # The server must not be asked for this job again, or it would free the state.
    wait_for(lambda: reins.query("SELECT status FROM jobs") == [("done",)])
    wait_for(lambda: ann.ask("DELETE", "/v1/jobs/job").status == 200)
    for reply in [*[write(f"new{n}", "x") for n in range(6)], "Done anew."]:
        replies.put(reply)
    ann.submit(task="Another task.")
    job = ann.wait()
    assert (job["task"], job["changed"]) == ("Another task.", [f"new{n}" for n in range(6)])
