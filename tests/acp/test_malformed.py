"""Input that the SDK would not send."""

import json
import subprocess

import pytest
from acp import schema

from tests.acp.editor import validate
from tests.support.model import write


class Peer:
    def __init__(self, reins):
        self.running = reins.start("acp", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.input, self.output = self.running.process.stdin, self.running.process.stdout

    def send(self, line):
        self.input.write((line if isinstance(line, bytes) else json.dumps(line).encode()) + b"\n")
        self.input.flush()

    def exchange(self, line):
        self.send(line)
        while "method" in (answer := json.loads(self.output.readline())):
            pass
        if "error" in answer:
            validate(schema.Error, answer["error"])
        return answer

    def ask(self, method, **params):
        return self.exchange({"jsonrpc": "2.0", "id": "x", "method": method, "params": params})

    def code(self, method, **params):
        return self.ask(method, **params)["error"]["code"]


@pytest.fixture
def peer(reins, transport):
    peer = Peer(reins)
    yield peer
    peer.input.close()
    assert peer.running.finish(0).err == ""
    peer.output.close()


def test_a_bad_message_gets_json_rpcs_error(peer):
    request = {"jsonrpc": "2.0", "id": 7, "method": "initialize"}
    cases = [
        (b"{nonsense", None, -32700),
        (b"\xff\x00", None, -32700),
        (b"[" * 100000, None, -32700),
        (b'"' + b"x" * (65 << 20) + b'"', None, -32600),
        ([request], None, -32600),
        (5, None, -32600),
        ({**request, "jsonrpc": "1.0"}, 7, -32600),
        ({**request, "method": 1}, 7, -32600),
        ({**request, "id": {}}, None, -32600),
        ({**request, "params": [1]}, 7, -32602),
        (request, 7, -32602),
        ({**request, "method": "session/new"}, 7, -32600),
        ({**request, "method": "absent", "id": 2**63 - 1}, 2**63 - 1, -32601),
    ]
    for line, id, code in cases:
        answer = peer.exchange(line)
        assert (answer["id"], answer["error"]["code"]) == (id, code)
    for method in ["absent", "session/cancel", "$/cancel_request", "session/new"]:
        peer.send({"jsonrpc": "2.0", "method": method})
    peer.send({"jsonrpc": "2.0", "id": 99, "result": {}})
    peer.send(b" \r")
    assert peer.ask("initialize", protocolVersion=9)["result"]["protocolVersion"] == 1


def test_bad_params_are_refused_and_the_session_goes_on(reins, peer):
    cwd = str(reins.project)
    reins.files({"file": ""})
    peer.ask("initialize", protocolVersion=1)
    for bad in [{}, {"cwd": "project"}, {"cwd": f"{cwd}/absent"}, {"cwd": f"{cwd}/file"}]:
        assert peer.code("session/new", mcpServers=[], **bad) == -32602
    for servers in [5, [5], [{}]]:
        assert peer.code("session/new", cwd=cwd, mcpServers=servers) == -32602
    assert peer.code("session/load", cwd=cwd) == -32602
    assert peer.code("session/load", cwd=cwd, sessionId="--help") == -32002
    assert peer.code("session/list", cwd=5) == -32602
    assert peer.code("session/prompt") == -32602
    assert peer.code("session/prompt", sessionId="absent", prompt=[]) == -32002

    id = peer.ask("session/new", cwd=cwd, mcpServers=[])["result"]["sessionId"]
    blocks = [
        5,
        {"type": "text", "text": " "},
        {"type": "text", "text": 5},
        {"type": "text", "text": "a\0"},
        {"type": "audio", "data": "", "mimeType": "audio/wav"},
        {"type": "image"},
        {"type": "image", "data": "!", "mimeType": "image/png"},
        {"type": "resource_link"},
        {"type": "resource", "resource": {"uri": "file:///a", "blob": "AA=="}},
    ]
    for prompt in ["text", [], *([block] for block in blocks)]:
        assert peer.code("session/prompt", sessionId=id, prompt=prompt) == -32602
    answer = peer.ask("session/prompt", sessionId=id, prompt=[{"type": "text", "text": "a\ud800"}])
    assert answer["result"] == {"stopReason": "end_turn"}


def test_a_bad_answer_to_a_request_counts_as_no(reins, peer):
    reins.model.script = [write("a", "a"), "Done."]
    peer.ask("initialize", protocolVersion=1)
    id = peer.ask("session/new", cwd=str(reins.project), mcpServers=[])["result"]["sessionId"]
    params = {"sessionId": id, "prompt": [{"type": "text", "text": "Go."}]}
    unknown = {"outcome": {"outcome": "selected", "optionId": "absent"}}
    for bad in [
        {"result": None},
        {"result": unknown},
        {"error": {"code": -32601, "message": "no"}},
    ]:
        peer.send({"jsonrpc": "2.0", "id": 1, "method": "session/prompt", "params": params})
        while "id" not in (asked := json.loads(peer.output.readline())):
            pass
        answer = peer.exchange({"jsonrpc": "2.0", "id": asked["id"], **bad})
        assert answer["result"] == {"stopReason": "end_turn"} and not (reins.project / "a").exists()


def test_wrong_flags_stop_the_command(reins):
    assert "--effort" in reins("acp", "--effort", "some", code=2).err
