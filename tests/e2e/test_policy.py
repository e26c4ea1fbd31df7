"""allow, deny and ask."""

import json
import os
import sqlite3
import sys

import pytest

from tests.support.files import Link
from tests.support.harness import KEY, wait_for
from tests.support.model import bash, call, read, write
from tests.support.screen import Screen
from tests.support.service import TEXT, add_tool

DENIED = "Error: this call was denied by the policy, and was not run"


def denied(results):
    return [result.startswith(DENIED) for result in results]


@pytest.mark.smoke
def test_the_first_rule_that_matches_holds(reins):
    reins.config["policy"] = [{"tool": "ba*", "match": "*rm -rf*", "then": "deny", "reason": "No."}]
    reins.agent["policy"] = [
        {"match": "echo *", "then": "allow"},
        {"tool": "bash", "arguments": {"timeout_ms": "5???"}, "then": "allow"},
        {"tool": "bash", "then": "deny"},
    ]
    results = reins.run(
        bash("echo a/b\necho 2"),
        bash("echo; rm -rf x"),
        bash("touch a", note="echo "),
        bash("touch b", timeout_ms=5000),
        write("c", ""),
    )
    assert denied(results) == [False, True, True, False, False] and "not run: No." in results[1]
    assert reins.result["changed"] == ["b", "c"]
    decisions = [event["data"] for event in reins.events() if event["type"] == "decision"]
    assert [one["rule"] for one in decisions] == [2, 1, 4, 3, None]


def test_a_path_is_judged_as_it_resolves(reins):
    reins.files({"keys/a": "1", "open": "2", "link": Link("keys")})
    reins.agent["tools"] = ["read", "write", "grep", "glob", "apply_patch"]
    reins.agent["policy"] = [
        {"path": "open", "then": "allow"},
        {"path": "keys", "then": "deny"},
        {"tool": "write", "path": "/memories/me/**", "then": "deny"},
    ]
    patch = (
        "*** Begin Patch\n*** Update File: open\n*** Move to:  keys/b\n@@\n-2\n+3\n*** End Patch"
    )
    ways = ["keys/a", "/workspace/keys/a", "x/../keys/a", "link/a", "\\x6beys/a"]
    results = reins.run(
        [read("open"), *map(read, ways), read("open")],
        call("grep", pattern="1", path="link"),
        call("glob", pattern="keys/*"),
        call("apply_patch", input=patch),
        write("/memories/me/../me/note", "x"),
    )
    assert denied(results) == [False, *[True] * 5, False, *[True] * 4]


def patch(*lines):
    return call("apply_patch", input="\n".join(["*** Begin Patch", *lines, "*** End Patch"]))


@pytest.mark.parametrize("tail", ["/", "/*", "/**"])
def test_a_rule_for_all_in_a_folder_covers_a_search_of_it(reins, tail):
    reins.files({"keys/a": "1", "open/a": "2"})
    reins.agent["tools"] = ["read", "grep", "glob", "apply_patch"]
    reins.agent["policy"] = [
        {"path": folder + tail, "then": "deny"} for folder in ["keys", "/memories/me"]
    ]
    results = reins.run(
        call("grep", pattern="2", path="open"),
        call("grep", pattern="1", path="keys"),
        call("glob", pattern="keys/*"),
        read("keys"),
        call("grep", pattern="1", path="/memories/me"),
        call("glob", pattern="$MEMORIES/me/*"),
        patch("*** Add File: $MEMORIES/me/note", "+x"),
    )
    assert denied(results) == [False, *[True] * 6]


def test_a_patch_is_judged_by_the_links_that_it_removes(reins):
    reins.files({"open": "1\n", "keys/link": Link("../open"), "a/b/c": "", "deep": Link("a/b")})
    reins.agent["tools"] = ["apply_patch"]
    reins.agent["policy"] = [{"path": "/keys/**", "then": "deny"}]
    results = reins.run(
        patch("*** Delete File: keys/link"),
        patch("*** Update File: keys/link", "*** Move to: moved", "@@", "-1", "+2"),
        patch("*** Delete File: deep", "*** Add File: deep/../keys/new", "+x"),
        patch("*** Delete File: deep"),
    )
    assert denied(results) == [True, True, True, False] and reins.result["changed"] == ["deep"]


def test_rules_hold_for_the_tools_of_the_config(reins, service):
    sqlite3.connect(reins.folder / "db").close()
    add_tool(reins, "say", "command", run="echo $text", parameters={"text": TEXT})
    add_tool(reins, "get", "http", url=service.url + "/{{text}}", parameters={"text": TEXT})
    add_tool(reins, "query", "sql", sqlite=str(reins.folder / "db"))
    reins.agent["tools"].append("task")
    reins.agent["policy"] = [{"match": "SELECT 1*", "then": "deny"}]
    tools = {"say": "text", "get": "text", "query": "query", "task": "prompt"}
    calls = [call(tool, **{key: f"SELECT {n}"}) for tool, key in tools.items() for n in (2, 1)]
    reins.model.script = lambda r: calls if r.texts[0] != "SELECT 2" and not r.turn else "Done."
    assert denied(reins.run()) == [False, True] * 4 and len(service.seen) == 1


def test_a_rule_sees_the_agent_that_a_task_gets_by_default(reins):
    reins.config["agents"]["deployer"] = {}
    add_tool(reins, "hand", "task", agents=["deployer"])
    reins.agent["policy"] = [{"arguments": {"agent": "deployer"}, "then": "deny"}]
    assert denied(reins.run(call("hand", prompt="Go."), "Done.", "Done.")) == [True]


def test_what_a_failing_program_says_is_redacted(reins):
    reins.agent["policy"] = [{"program": ["sh", "-c", f"echo 'bad key {KEY}' >&2; exit 1"]}]
    assert denied(reins.run(write("a", ""))) == [True]
    (decision,) = [event["data"] for event in reins.events() if event["type"] == "decision"]
    assert "bad key " + "*" * len(KEY) in decision["trouble"]


@pytest.mark.parametrize(
    ("script", "outcome"),
    [
        ("print('allow')", "ran"),
        ("print('deny: not', len(case['arguments']['command']))", "not run: not 200008"),
        ("print('allow'); sys.exit(1)", "has failed"),
        ("print('allowed')", "has failed"),
        ("print('allow', flush=True); time.sleep(999)", "has failed"),
    ],
)
def test_a_program_decides_and_its_failure_is_a_no(reins, script, outcome):
    start = "import json, sys, time; case = json.load(sys.stdin); assert case['tool'] == 'bash'; "
    timeout_s = 1 if "sleep" in script else 60
    reins.agent["policy"] = [
        {"program": [sys.executable, "-c", start + script], "timeout_s": timeout_s}
    ]
    assert outcome in reins.run(bash("echo ran" + " " * 200_000))[0]


def test_a_missing_program_is_a_no_and_a_rule_needs_an_outcome(reins):
    reins.agent["policy"] = [{"program": ["./missing"]}]
    assert denied(reins.run(write("a", ""))) == [True]
    for rule in [
        {"tool": "bash"},
        {"then": "ask", "program": ["x"]},
        {"tool": "bsah", "then": "deny"},
    ]:
        reins.agent["policy"] = [rule]
        assert "policy[0]" in reins("check", code=2).err


@pytest.fixture
def asks(reins):
    reins.agent["policy"] = [
        {"tool": "bash", "match": "*push*", "then": "ask", "reason": "Careful."}
    ]


@pytest.mark.usefixtures("transport")
def test_ask_parks_the_job_and_an_answer_covers_one_call(reins, asks):
    push = bash("echo push >> log # \x1b[2K\u202e")
    reins.run(bash("touch ~/kept"), push, push, bash("ls ~; cat log"), code=5)
    first = reins.result["approval"]
    assert json.loads(first["arguments"]) == push.arguments and reins.vm_states() == ["asleep"]
    assert "  | echo push >> log # \\x1b[2K\\xe2\\x80\\xae\n" in reins("show", "job").out
    reins("resume", "job", code=5)
    reins("approve", "job", "--call", "another", code=2)
    reins("approve", "job")
    reins("deny", "job", "--call", first["id"], code=2)
    reins("resume", "job", code=5)
    reins("approve", "job", "--call", first["id"], code=2)
    reins("deny", "job", "Once is enough.")
    results = reins.run()
    assert "denied by a person, and was not run: Once is enough." in results[2]
    assert results[3] == "kept\npush\n" and "approval" not in reins.result
    reins("approve", "job", code=2)


@pytest.mark.usefixtures("transport")
def test_a_waiting_job_can_be_entered_and_cancelled(reins, asks):
    reins.run(bash("true"), bash("touch push"), code=5)
    reins("ssh", "job", "--", "touch seen")
    reins("cancel", "job")
    assert reins.result["changed"] == ["seen"] and "approval" not in reins.result


@pytest.mark.usefixtures("transport")
def test_a_fork_is_asked_for_itself(reins, asks):
    reins.run(write("a", ""), bash("echo push"), code=5)
    reins("approve", "job")
    reins("resume", "job")
    reins.model.script = [bash("echo push")]
    reins("fork", "job", "--turn", "1", "Again.", code=5)


@pytest.mark.quick_server
def test_a_person_answers_at_the_terminal(reins, asks, transport):
    reins.model.script = [bash(f"echo push {n}") for n in range(4)]
    screen = Screen(reins, *reins.job_arguments(), streams=["stdin", "stderr"])

    def answer(number, keys):
        wait_for(lambda: screen.shows(f"| echo push {number}\r\nWhy it asks: Careful.\r\nRun it?"))
        os.write(screen.near, keys.encode())

    answer(0, "y\n")
    answer(1, "n Too soon.\n")
    answer(2, "")
    reins("approve", "job")
    answer(3, "\n")
    screen.running.finish(5)
    results = reins.model.requests[-1].results
    assert results[::2] == ["push 0\n", "push 2\n"] and "Too soon." in results[1]


def test_only_the_named_group_answers_and_sees_the_job_meanwhile(reins, server):
    reins.agent["policy"] = [
        {"groups": ["trusted"], "then": "allow"},
        {"tool": "write", "then": "ask", "approvers": "release"},
    ]
    server.settings["wake_s"] = 0.01
    ann, rel = server.user("ann"), server.user("rel", "release")
    server.user("tim", "trusted").run(write("a", ""))
    reins.model.script = [write("a", "")]
    ann.submit()
    assert ann.wait(status="parked")["approval"]["approvers"] == "release"
    server.kill()
    server.start()
    assert [job["owner"] for job in rel.get("/v1/jobs")["jobs"]] == ["ann"]
    for refused in [ann, server.user("root", admin=True)]:
        refused.post("/v1/jobs/job/approve?owner=ann", status=403)
    rel.post("/v1/jobs/job/cancel", status=403)
    rel.post("/v1/jobs/job/approve")
    assert ann.wait()["changed"] == ["a"]
    rel.get("/v1/jobs/job", 404)
    events = reins.events("@ann/job")
    assert [event["data"]["by"] for event in events if event["type"] == "answer"] == ["rel"]
    assert sum(event["type"] == "resume" for event in events) == 1
