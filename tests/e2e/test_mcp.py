"""MCP, against a scripted server. tests/mcp has the published ones."""

import json
import signal
from pathlib import Path

import pytest

from tests.support import mcp_server
from tests.support.harness import processes_with, wait_for
from tests.support.mcp_server import ANY, HttpServer, command
from tests.support.model import SILENCE, Call, Stream, bash, call, read, write

TOKEN = "token-5c1e77a09b"


def use_server(reins, **entry):
    reins.config.setdefault("tools", {})["s"] = {"kind": "mcp", **entry}
    reins.agent["tools"] = ["s"]
    reins.agent["limits"] = {"repeats": 0}
    return reins.config["tools"]["s"]


def use_stdio_server(reins, **plan):
    return use_server(reins, command=command(log=str(reins.folder / "log"), **plan))


def use_vm_server(reins):
    reins.files({"server.py": Path(mcp_server.__file__).read_text()})
    entry = use_server(reins, vm="local", command=command("server.py", mark=str(reins.folder)))
    reins.agent["tools"] += ["bash", "read", "write"]
    return entry


def received(reins):
    log = reins.folder / "log"
    return [json.loads(line) for line in log.read_text().split("\n")[:-1]] if log.exists() else []


def calls_received(reins):
    return [message for message in received(reins) if message.get("method") == "tools/call"]


def offered(request):
    return [tool["function"]["name"] for tool in request.body["tools"]]


def do(**arguments):
    return call("s__do", **arguments)


def named(*names):
    return [{"name": name, "inputSchema": ANY} for name in names]


@pytest.fixture
def remote(reins):
    server = HttpServer()
    reins.env["TOKEN"] = TOKEN
    reins.config["secrets"] = {"token": {"env": "TOKEN", "hosts": [server.host]}}
    server.entry = use_server(reins, url=server.url, secret="token")
    yield server
    server.close()


@pytest.mark.parametrize(
    "plan", [{}, {"older": True}, {"discovery": "silent"}, {"discovery": "fatal"}], ids=str
)
def test_each_generation_is_told_apart(reins, plan):
    use_stdio_server(reins, **plan)
    assert reins.run(do(say="'\"$(id)\n\u00e9")) == ["'\"$(id)\n\u00e9"]
    methods = [message["method"] for message in received(reins)]
    assert methods[0] == "server/discover" and methods[-2:] == ["tools/list", "tools/call"]
    assert ("notifications/initialized" in methods) == bool(plan)
    assert ("_meta" in received(reins)[-1]["params"]) != bool(plan)
    wait_for(lambda: not processes_with(str(reins.folder / "log")))


@pytest.mark.smoke
def test_pages_are_joined_sorted_and_allowed(reins, api):
    tools = named("z", "get.b", "get/a", "secret", "bad name")
    use_stdio_server(reins, tools=tools, page=2)["allow"] = ["get*", "z"]
    results = reins.run(call("s__get_b", say="b"), call("s__secret"))
    assert results[0] == "b" and 'unknown tool "s__secret"' in results[1]
    assert "The choices are: s__get_b, s__get_a, s__z." in results[1]
    assert [message["params"]["name"] for message in calls_received(reins)] == ["get.b"]


def with_schema(**schema):
    return {"tools": [{"name": "t", "inputSchema": {**ANY, **schema}}]}


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        ({"tools": named("a b")}, 'refuse "s__a b"'),
        ({"tools": named("x" * 62)}, "up to 64 letters"),
        ({"tools": named("a.b", "a_b")}, 'would be called s__a_b, as "a.b"'),
        ({"tools": named("a", "a")}, "would be called s__a"),
        ({"tools": named(*map(str, range(129)))}, "it has 129 tools"),
        ({"tools": [7]}, "a tool with no name"),
        ({"tools": []}, "no tool to offer"),
        ({"page": 0}, "longer than 1000 pages"),
        ({"older": True, "version": "1999-01-01"}, "version 1999-01-01"),
        (with_schema(type="array"), "not that of an object"),
        (with_schema(anyOf=[ANY]), 'refuse "anyOf" at the top'),
        (with_schema(required=[1]), "not a list of names"),
        (with_schema(properties={"a[]": {}}), 'parameter of the name "a[]"'),
        (with_schema(properties={"a": {"type": "text"}}), "not a JSON Schema"),
        (with_schema(properties={"a": {"$ref": "other.json"}}), "another document"),
        (with_schema(properties={"a": {"x-mcp-header": "a\r\nb"}}), "not a header's name"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_a_provider_would_refuse_fails_the_job_first(reins, plan, words):
    use_stdio_server(reins, **plan)
    reins.run(code=1)
    assert words in reins.result["reason"] and 'MCP server "s"' in reins.result["reason"]
    assert reins.model.requests == []


def test_a_server_that_does_not_start(reins):
    entry = use_server(reins, command=["no-such-server"])
    reins.run(code=1)
    assert "did not start" in reins.result["reason"] and "no-such-server" in reins.result["reason"]
    entry.update(command=["sleep", "600"], start_s=0.2)
    reins.run(code=5, id="silent")
    assert "no answer within 0.2 s" in reins.result["reason"]
    use_stdio_server(reins)["allow"] = ["lok"]
    reins.run(code=1, id="misspelt")
    assert 'Did you mean "look"' in reins.result["reason"]


def test_arguments_are_checked_where_the_schema_is_clear(reins):
    properties = {"n": {"type": "integer"}, "say": {"$ref": "#"}, "list": {"type": "array"}}
    use_stdio_server(reins, **with_schema(properties=properties, required=["n"]))
    results = reins.run(call("s__t", n="x"), call("s__t"), call("s__t", n=1, say="12"))
    assert "expected integer" in results[0] and '"n" is missing' in results[1]
    assert results[2] == "12" and len(calls_received(reins)) == 1
    assert b'"list":{"type":"array","items":{}}' in reins.model.requests[0].raw


PARTS = [
    {"type": "resource", "resource": {"uri": "a:b", "text": "inside"}},
    {"type": "resource_link", "uri": "c:d"},
    {"type": "image", "data": "not an image"},
    {"type": "audio", "data": ""},
]
ANSWERS = [
    (do(error=1), "error -32601: not here"),
    (do(result={"content": 7}), "not a tool's result"),
    (do(result={"structuredContent": {"a": 1}}), '{"a":1}'),
    (
        do(result={"content": PARTS}),
        "a:b]\ninside\n[resource_link c:d]\n[Image 1]\n[Content of the type audio",
    ),
    (do(result={"resultType": "input_required", "inputRequests": {"a": {}}}), "asks for input"),
    (do(state="go on"), " in /"),
    (do(raw='{"jsonrpc": '), "not JSON"),
    (do(say="x", times=100_000), "omitted"),
    (do(say="x", times=9 << 20), "more than 8 MiB"),
    (do(flood="x"), "more than 8 MiB"),
    (do(flood=": " + "chatter " * 20 + "\n"), "more than 64 MiB"),
    (do(say="well again"), "well again"),
]


@pytest.mark.parametrize("where", ["stdio", "vm", "http"])
def test_odd_answers_and_floods(reins, request, where):
    if where == "http":
        request.getfixturevalue("remote")
    else:
        if where == "vm":
            use_vm_server(reins)
        else:
            use_stdio_server(reins)
    results = reins.run(*[step for step, _ in ANSWERS])
    for (_, words), result in zip(ANSWERS, results, strict=True):
        assert words in result and len(result) < 31000


def test_a_dead_or_stuck_server_is_restarted(reins):
    use_stdio_server(reins)["timeout_s"] = 3
    first, kept, died, second, stuck, third = reins.run(
        do(), do(), do(die="my last words"), do(), do(stuck=1), do()
    )
    assert first == kept and len({first, second, third}) == 3
    assert "my last words" in died and "outcome is unknown" in died
    assert "timed out after 3 s" in stuck and "outcome is unknown" in stuck
    wait_for(lambda: not processes_with(str(reins.folder / "log")))


def test_reads_run_side_by_side_and_the_servers_requests_are_answered(reins):
    use_stdio_server(reins)
    both = [call("s__look", say="first", hold=1), call("s__look", say="second")]
    assert reins.run(both, do(ask=["ping", "roots/list"]), do())[:2] == ["first", "second"]
    answers = {message["id"]: message for message in received(reins) if "method" not in message}
    assert answers["ping"]["result"] == {} and answers["roots/list"]["error"]["code"] == -32601


@pytest.mark.parametrize(("tool", "times"), [("s__do", 1), ("s__look", 2)])
def test_only_a_read_is_sent_again_after_a_crash(reins, tool, times):
    entry = use_stdio_server(reins)
    reins.model.script = [call(tool, silent=1)]
    job = reins.start_job()
    wait_for(lambda: calls_received(reins))
    job.kill()
    entry["timeout_s"] = 1
    [result] = reins.run()
    wait_for(lambda: len(calls_received(reins)) == times)
    assert ("outcome is unknown" in result) == (times == 1)


def test_a_cancelled_job_does_not_wait_for_its_server(reins):
    use_stdio_server(reins)["timeout_s"] = 3600
    reins.model.script = [do(silent=1)]
    job = reins.start_job()
    wait_for(lambda: calls_received(reins))
    job.signal(signal.SIGINT).finish(130)
    wait_for(lambda: not processes_with(str(reins.folder / "log")))


def test_a_stuck_server_holds_up_no_other_job(reins):
    use_stdio_server(reins)["timeout_s"] = 3600

    def script(request):
        if "hang" in request.texts[0]:
            return do(silent=1)
        wait_for(lambda: calls_received(reins))
        return request.last[0] if request.turn else do(say="got through")

    reins.model.script = script
    lines = [json.dumps({"id": task, "task": task}) for task in ("hang", "pass")]
    (reins.folder / "jobs").write_text("\n".join(lines))
    reins.start("batch", "jobs", "--out", reins.out, "-j", "2")
    result = reins.out / "pass/result.json"
    wait_for(result.exists)
    assert json.loads(result.read_text())["answer"] == "got through"


def test_a_resumed_job_offers_the_same_bytes(reins):
    use_stdio_server(reins)
    reins.model.script = [do(say="a"), Stream([SILENCE])]
    job = reins.start_job()
    wait_for(lambda: len(reins.model.requests) == 2)
    job.kill()
    use_stdio_server(reins, tools=named("new", "do"))["allow"] = ["do", "new"]
    results = reins.run(do(say="b"), call("s__look"))
    assert reins.model.requests[1].raw == reins.model.requests[2].raw
    assert offered(reins.model.requests[-1]) == ["s__do", "s__look"]
    assert results[1] == "b" and "unknown tool" in results[2]


def test_the_policy_judges_each_tool(reins):
    use_stdio_server(reins)
    reins.agent["policy"] = [{"tool": "s__do", "match": "*rm*", "then": "deny"}]
    results = reins.run(do(say="rm"), do(say="ls"))
    assert "denied" in results[0] and results[1] == "ls" and len(calls_received(reins)) == 1


def test_a_further_or_repeated_argument_does_not_bypass_a_rule(reins):
    schema = {**ANY, "properties": {"say": {"type": "string"}}}
    use_stdio_server(reins, tools=[{"name": "do", "inputSchema": schema}])
    reins.agent["policy"] = [{"match": "rm*", "then": "deny"}]
    further, repeated = reins.run(do(say="rm", more=1), Call("s__do", '{"say": "ls", "say": "rm"}'))
    assert "denied" in further and "given twice" in repeated and calls_received(reins) == []


def test_a_child_gets_only_its_own_secrets_and_the_configs_folder(reins):
    reins.env["TOKEN"] = TOKEN
    use_stdio_server(reins)["env"] = {"A": "plain", "B": {"env": "TOKEN"}}
    results = reins.run(*[do(variable=name) for name in ("A", "B", "TOKEN", "MODEL_KEY")], do())
    assert results[:4] == ["plain", "*" * len(TOKEN), "unset", "unset"]
    assert results[4].endswith(f" in {reins.home}/.config/reins")
    assert TOKEN not in json.dumps(reins.events())


def test_http_headers_faults_and_secret(reins, remote):
    remote.entry.update(timeout_s=3, headers={"X-Team": "a"})
    results = reins.run(do(status=500), do(status=307), do(), do(cut=1), do(silent=1), do(say="ok"))
    assert "HTTP 500: you sent Bearer ***" in results[0] and "HTTP 307" in results[1]
    assert "outcome is unknown" in results[3] and "timed out" in results[4] and results[5] == "ok"
    assert remote.methods() == ["server/discover", "tools/list", *["tools/call"] * 6]
    headers = remote.seen[-1][0]
    assert (headers["Authorization"], headers["X-Team"]) == (f"Bearer {TOKEN}", "a")
    assert (headers["Mcp-Method"], headers["Mcp-Name"]) == ("tools/call", "do")
    assert headers["MCP-Protocol-Version"] == "2026-07-28"
    assert TOKEN not in json.dumps(reins.events())


def test_an_older_http_session_is_echoed_renewed_once_and_ended(reins, remote):
    remote.plan["older"] = True
    assert "HTTP 404" in reins.run(do(status=404))[0]
    greeting = ["initialize", "notifications/initialized"]
    assert remote.methods() == [
        *["server/discover", *greeting, "tools/list", "tools/call"],
        *[*greeting, "tools/call", "DELETE"],
    ]
    for headers, message in remote.seen[1:]:
        opens = message["method"] == "initialize"
        assert headers["Mcp-Session-Id"] == (None if opens else "one")
        assert headers["MCP-Protocol-Version"] == (None if opens else "2025-06-18")


def test_an_outage_at_the_start_parks_and_a_refusal_fails(reins, remote):
    remote.plan["status"] = 401
    reins.run(code=1, id="refused")
    assert "HTTP 401" in reins.result["reason"] and TOKEN not in reins.result["reason"]
    remote.plan["status"] = 503
    reins.run(code=5)
    del remote.plan["status"]
    assert reins.run(do(say="back")) == ["back"]


@pytest.mark.parametrize("driver", ["local", "sshd"])
def test_a_server_on_the_vm_shares_the_workspace(reins, request, driver):
    entry = use_vm_server(reins)
    entry["env"] = {"A": "it's $(plain)"}
    if driver == "sshd":
        request.getfixturevalue("sshd")
        entry["vm"] = "host"
    results = reins.run(
        write("a", "text\n"),
        do(copy="a", to="b"),
        read("b"),
        bash("cat b"),
        do(variable="A"),
        do(),
        do(die="my last words"),
        do(),
    )
    assert results[1].endswith("/workspace") and "text" in results[2]
    assert results[3:6] == ["text\n", "it's $(plain)", results[1]]
    assert "my last words" in results[6] and results[7] != results[1]
    assert results[7].endswith("/workspace")
    assert reins.final_files()["b"] == b"text\n" and reins.boxes() == []


def test_a_parked_job_lets_its_servers_vm_sleep(reins):
    use_vm_server(reins)
    reins.agent["policy"] = [{"tool": "s__look", "then": "ask"}]
    reins.run(do(), call("s__look", say="approved"), code=5)
    wait_for(lambda: reins.vm_states() == ["asleep"])
    reins("approve", "job")
    assert reins.run()[1] == "approved"


def test_check_lists_a_servers_tools(reins, remote):
    reins.config["tools"]["bad"] = {"kind": "mcp", "command": command(tools=named("a b"))}
    good, bad = [c for c in reins("check", "--json", code=1).json["checks"] if c["what"] == "mcp"]
    assert good["ok"] and good["detail"] == "tools offered: 2"
    assert not bad["ok"] and 'refuse "bad__a b"' in bad["detail"]


def test_a_failed_setup_fails_the_job(reins):
    use_vm_server(reins)
    reins.run(flags=["--setup", "echo no luck; false"], code=1)
    assert "no luck" in reins.result["reason"]


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({}, 'a "command" or a "url"'),
        ({"url": "http://127.0.0.1/", "vm": "local"}, "tools.s.vm: this is not for"),
        ({"url": "ftp://127.0.0.1/"}, "tools.s.url"),
        ({"command": ["x"], "secret": "a"}, "tools.s.secret: this is not for"),
        ({"command": ["x"], "vm": "local", "env": {"A": {"env": "B"}}}, "never put into a VM"),
        ({"command": ["x"], "env": {"A-B": "c"}}, "not a variable's name"),
    ],
)
def test_a_wrong_entry(reins, entry, words):
    use_server(reins, **entry)
    reins.run(code=2)
    assert words in reins.done.err
