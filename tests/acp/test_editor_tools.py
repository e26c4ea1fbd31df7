"""The MCP servers that the editor gives a session."""

import json

import pytest
from acp import schema

from tests.support import mcp_server
from tests.support.harness import wait_for
from tests.support.model import call

TOKEN = "tok-7c1e5a90b2d4f6"


def stdio(name="my tools", env=(), **plan):
    command, *args = mcp_server.command(**plan)
    env = [schema.EnvVariable(name=name, value=value) for name, value in dict(env).items()]
    return schema.McpServerStdio(name=name, command=command, args=args, env=env)


def logged(log, method):
    lines = log.read_text().splitlines() if log.exists() else []
    return [line for line in lines if json.loads(line).get("method") == method]


@pytest.fixture
def http():
    serving = mcp_server.HttpServer()
    yield serving
    serving.close()


def test_the_job_calls_them_and_never_gets_their_secrets(reins, connect, http):
    header = schema.HttpHeader(name="Authorization", value=f"Bearer web-{TOKEN[::-1]}")
    web = schema.HttpMcpServer(type="http", name="web", url=http.url, headers=[header])
    reins.model.script = [
        [call("my_tools__look"), call("my_tools__do", variable="PLACE")],
        [call("my_tools__do", variable="API_TOKEN"), call("my_tools__do", variable="MODEL_KEY")],
        [call("web__do", say="hello"), call("web__do", status=403), call("web__do", error=1)],
        "Done.",
    ]
    thread = connect().new(servers=[stdio(env={"API_TOKEN": TOKEN, "PLACE": "/some/place"}), web])
    assert thread.prompt("Use them.") == "end_turn"
    folder, place, token, key, hello, refused, failed = reins.model.requests[-1].results
    assert folder.endswith(f" in {reins.project}") and place == "/some/place"
    assert (set(token), key, hello) == ({"*"}, "unset", "hello")
    assert "403" in refused and "not here" in failed
    assert [each["status"] for each in thread.calls] == ["completed"] * 5 + ["failed"] * 2
    assert http.seen[-1][0]["Authorization"] == header.value
    stored = b"".join(path.read_bytes() for path in reins.state.glob("store.db*"))
    stored += json.dumps(reins.events(thread.id)).encode()
    assert b"hello" in stored and TOKEN.encode() not in stored
    assert TOKEN[::-1].encode() not in stored


def test_what_cannot_be_used_is_left_out_with_a_warning(reins, connect):
    odd = [{"name": "odd", "inputSchema": {"type": "string"}}, *mcp_server.TOOLS]
    many = [{"name": f"t{number}", "inputSchema": mcp_server.ANY} for number in range(120)]
    servers = [
        schema.McpServerStdio(name="absent", command="/absent", args=[], env=[]),
        schema.SseMcpServer(type="sse", name="old", url="http://127.0.0.1/", headers=[]),
        stdio("some", tools=odd),
        stdio("some"),
        stdio("many", tools=many),
    ]
    thread = connect().new(servers=servers)
    thread.prompt("Hello.")
    for words in ['"absent"', 'not "sse"', 'the tool "odd"', "has that name", "from many__t98 on"]:
        assert thread.has_said(words)
    tools = set(reins.model.requests[0].tools)
    assert {"some__do", "many__t97"} <= tools and not {"some__odd", "many__t98"} & tools


def test_cancel_reaches_the_server(reins, connect):
    log = reins.folder / "mcp.log"
    reins.model.script = [call("s__do", silent=True), call("s__do", say="again"), "Done."]
    thread = connect().new(servers=[stdio("s", log=str(log))])
    turn = thread.start("Use it.")
    wait_for(lambda: logged(log, "tools/call"))
    thread.call("cancel")
    assert turn.result(120).stop_reason == "cancelled"
    thread.prompt("Try again.")
    interrupted, again = reins.model.requests[-1].results
    assert "outcome" in interrupted and again == "again"


@pytest.mark.parametrize("is_killed", [True, False], ids=["killed", "hanging"])
def test_a_call_of_an_earlier_client_is_never_run_again(reins, connect, is_killed):
    log = reins.folder / "mcp.log"
    reins.model.script = [call("s__do", silent=True), "Done."]
    editor = connect()
    first = editor.new(servers=[stdio("s", log=str(log))])
    first.start("Use it.")
    wait_for(lambda: logged(log, "tools/call"))
    if is_killed:
        editor.kill()
    thread = connect().load(first.id, servers=[stdio("s", log=str(log))])
    wait_for(lambda: thread.has_said("Done."))
    assert "outcome" in reins.model.requests[-1].results[0]
    assert len(logged(log, "tools/call")) == 1
    reins.model.script = [call("s__do", say="new"), "Done."]
    thread.prompt("Again.")
    assert reins.model.requests[-1].results[-1] == "new"
