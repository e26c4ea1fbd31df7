"""The audit: what it holds, who sees it, and what `audit verify` finds."""

import hashlib
import json

import pytest

from tests.support.harness import KEY, once
from tests.support.model import bash, write


def entries(reins, *words):
    return [json.loads(line) for line in reins("audit", *words, "--json").stdout.splitlines()]


def actions(listed):
    return [(entry["who"], entry["what"]) for entry in listed]


def sql(reins, script):
    for statement in script.split(";"):
        reins.query(statement)


@pytest.mark.smoke
def test_it_outlives_a_job_and_keeps_no_text_of_a_person(reins, transport):
    reins.run(write("a", "private content"), bash("echo hi"), "Done.", task="A private task.")
    reins.model.script = lambda _: "Done."
    reins("send", "job", "A private message.")
    reins("fork", "job", "A private fork.", "--turn", 2, "--id", "twig")
    reins("ssh", "job", "--", "true")
    reins("rm", "job")
    listed, person = entries(reins, "job"), "ann" if transport else None
    assert [action for action in actions(listed) if action != ("(reins)", "end")] == [
        (person, "start"),
        ("(model)", "call"),
        ("(model)", "call"),
        (person, "message"),
        (person, "terminal"),
        (person, "remove"),
    ]
    assert listed[0]["data"]["sha256"] == hashlib.sha256(b"A private task.").hexdigest()
    assert (listed[1]["data"]["file_path"], listed[2]["data"]["command"]) == ("a", "echo hi")
    assert actions(entries(reins, "twig")) == [(person, "fork"), ("(reins)", "end")]
    shown = reins("audit").out
    assert "echo hi" in shown and "private" not in shown and KEY not in shown


@pytest.mark.usefixtures("transport")
def test_a_command_cannot_write_to_the_terminal_through_it(reins):
    reins.run(bash(": \x1b[2J\n: second"), "Done.")
    shown = reins("audit", "job").out
    assert "\x1b" not in shown and len(shown.splitlines()) == 3


@pytest.mark.parametrize(
    "change, finding",
    [
        ("UPDATE audit SET who = 'bob' WHERE n = 2", "entry 2 of the audit was changed"),
        ("UPDATE audit SET time = time + 1 WHERE n = 4", "entry 4 of the audit was changed"),
        ("UPDATE audit SET data = data || char(0) WHERE n = 1", "entry 1 of the audit was changed"),
        ("DELETE FROM audit WHERE n = 1", "entry 1 of the audit was removed"),
        ("DELETE FROM audit WHERE n = 3", "entry 3 of the audit was removed"),
        (
            "UPDATE audit SET n = -n WHERE n IN (2, 3); UPDATE audit SET n = 5 + n WHERE n < 0",
            "entry 2 of the audit was changed or moved",
        ),
    ],
)
def test_verify_finds_a_change(reins, change, finding):
    if "char(0)" in change:  # which PostgreSQL's text cannot hold
        reins.config.pop("store", None)
    for name in ["ann", "bob"]:
        reins("user", "add", name)
    assert reins("audit", "verify", "--json").json["entries"] == 4
    sql(reins, change)
    assert finding in reins("audit", "verify", code=1).err


def test_an_earlier_head_finds_a_cut_or_rewritten_chain(reins):
    reins("user", "add", "ann")
    head = reins("audit", "verify", "--json").json["head"]
    reins("user", "add", "bob")
    reins("audit", "verify", "--head", head)
    sql(reins, "DELETE FROM audit WHERE n > 1")
    for _ in ["cut", "grown again"]:
        reins("audit", "verify")
        assert "cut short or rewritten" in reins("audit", "verify", "--head", head, code=1).err
        reins("user", "token", "bob")
    reins("audit", "verify", "--head", "abc", code=2)


def test_processes_that_write_at_once_make_one_chain(reins, transport):
    reins.model.script = lambda r: "Done." if r.turn == 20 else write(f"f{r.turn}", "x")
    jobs = [reins.start("run", "Go.", "-C", reins.project, "--id", f"j{n}") for n in range(4)]
    for job in jobs:
        job.finish(0)
    for_the_user = 2 if transport else 0
    verdict = reins("audit", "verify", "--state", reins.state, "--json").json
    assert verdict["entries"] == 4 * 22 + for_the_user


def test_a_killed_job_has_each_call_once(reins):
    gate = []
    reins.model.script = [write("a", "x"), once(lambda: gate, "Done.")]
    running = reins.start_job()
    once(lambda: len(reins.model.requests) == 2, True)(None)
    running.kill()
    gate.append(True)
    reins("resume", "job")
    assert [entry["what"] for entry in entries(reins)] == ["start", "call", "end"]


def test_a_long_audit_is_read_in_pages(reins, server):
    admin = server.user("admin", admin=True)
    sql(
        reins,
        "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < 2500)"
        " INSERT INTO audit_unsealed (time, what, data) SELECT i, 'test', '{}' FROM c",
    )
    listed = entries(reins)
    assert [entry["n"] for entry in listed] == list(range(1, 2503))
    reins.env["REINS_TOKEN"] = admin.token
    assert entries(reins, "--server", server.url) == listed


def test_each_user_sees_the_entries_of_the_jobs_that_they_see(reins, server):
    ann, bob = server.user("ann", "dev"), server.user("bob", "dev")
    admin = server.user("admin", admin=True)
    ann.run("Done.")

    def seen(person, query=""):
        return actions(person.get(f"/v1/audit{query}")["entries"])

    assert seen(ann) == [("ann", "start"), ("(reins)", "end")] and seen(bob) == []
    admin.post("/v1/jobs/job/share", {"group": "dev"})
    assert seen(bob) == seen(ann) == seen(admin, "?job=ann/job")
    assert seen(bob)[-1] == ("admin", "share") and (None, "token_add") in seen(admin)
    once(lambda: ann.ask("DELETE", "/v1/jobs/job").status == 200, True)(None)
    ann.run("Done.", share="dev")
    assert seen(bob) == [("ann", "start"), ("ann", "share"), ("(reins)", "end")]
    assert ("ann", "remove") in seen(admin, "?job=job")
    assert ann.token not in reins("audit").out


@pytest.mark.usefixtures("transport")
def test_it_has_each_decision_answer_and_memory_write(reins):
    reins.agent["policy"] = [{"match": "rm *", "then": "deny"}, {"tool": "bash", "then": "ask"}]
    reins.run(
        write("/memories/me/a", "note"), bash("rm a"), bash("echo b > /memories/me/b"), code=5
    )
    reins("approve", "job")
    reins("resume", "job")
    listed = entries(reins, "job")

    def values(what, key):
        return [entry["data"][key] for entry in listed if entry["what"] == what]

    assert values("decision", "then") == ["allow", "deny", "ask"]
    assert values("answer", "approved") == [True]
    assert values("memory", "path") == ["/memories/me/a", "/memories/me/b"]
    assert values("memory", "sha256")[0] == hashlib.sha256(b"note").hexdigest()


def test_verify_does_not_pass_for_the_server_that_the_environment_names(reins):
    reins("user", "add", "ann")
    reins.env["REINS_SERVER"] = reins.model.url
    assert "REINS_TOKEN is not set" in reins("audit", "verify", code=2).err
    assert "is whole" in reins("audit", "verify", "--state", reins.state).out
