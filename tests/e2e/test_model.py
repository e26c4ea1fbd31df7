"""Requests to the model: streams, retries, outages, keys and proxies."""

import itertools
import json
import select
import socket
import ssl
import subprocess
import threading

import pytest

from tests.support.harness import KEY
from tests.support.model import (
    SILENCE,
    Call,
    Model,
    Reply,
    Status,
    Stream,
    bash,
    closed_port,
    read,
    write,
)
from tests.support.sshd import Listener
from tests.support.wire import DONE, chunk, event

PRICE = {"input": 3, "cached": 0.3, "output": 15}


def call_chunk(id, name, arguments, **index):
    function = {"name": name, "arguments": arguments}
    return chunk({"tool_calls": [{"id": id, "function": function, **index}]})


@pytest.mark.smoke
def test_a_job_from_task_to_applied_overlay(reins, api):
    reins.entry["price"] = PRICE
    reins.files({"a.txt": "old\n", "AGENTS.md": "Use tabs."})
    reins.run(
        Reply("Looking.", [bash("sed -i s/old/new/ a.txt")], usage=(1000, 0, 100)),
        Reply("Changed it.", usage=(2000, 1000, 100)),
    )
    first = reins.model.requests[0]
    assert first.tools == ["bash", "process", "read", "write", "edit", "glob", "grep"]
    assert "Use tabs." in first.system
    assert first.texts == ["Do the task."]
    assert KEY in first.headers["x-api-key" if api == "anthropic" else "authorization"]
    assert reins.model.connections == 1
    assert reins.done.json == reins.result
    assert reins.done.json | {"seconds": 0} == {
        "id": "job",
        "status": "done",
        "reason": None,
        "answer": "Changed it.",
        "turns": 2,
        "usage": {"input": 3000, "cached": 1000, "output": 200, "usd": 0.0093},
        "changed": ["a.txt"],
        "left_out": [],
        "withheld": [],
        "model": "m",
        "seconds": 0,
        "attempt": 1,
        "base_commit": None,
        "pr_url": None,
        "secrets": [],
        "check": None,
        "warnings": [],
    }
    reins("overlay", "apply", reins.out / "overlay.zip", "-C", reins.project)
    assert (reins.project / "a.txt").read_text() == "new\n"


@pytest.mark.parametrize(
    "vendor, base, api, model",
    [
        ("ANTHROPIC", "", "anthropic", "claude-opus-5-6"),
        ("OPENAI", "/v1", "responses", "gpt-6.3-astra"),
    ],
)
def test_a_vendors_key_is_enough(reins, vendor, base, api, model):
    reins.config = None
    reins.env[f"{vendor}_API_KEY"] = KEY
    reins.env[f"{vendor}_BASE_URL"] = f"http://127.0.0.1:{reins.model.port}{base}"
    reins.run("Done.")
    assert reins.result["usage"]["usd"] > 0
    reins.run("Done.", flags=["--model", "other"], id="second")
    assert reins.result["usage"]["usd"] is None and "cost unknown" in reins.done.err
    reins("send", "second", "More.")
    assert [(r.api, r.body["model"]) for r in reins.model.requests] == [
        (api, model),
        *[(api.replace("responses", "chat"), "other")] * 2,
    ]


@pytest.mark.parametrize("index", [{"index": 0}, {}])
def test_parallel_calls_that_share_an_index_or_have_none(reins, index):
    reins.files({"a": "A", "b": "B"})
    calls = [call_chunk(f"c{n}", "read", json.dumps({"file_path": n}), **index) for n in "ab"]
    assert reins.run(Stream([*calls, chunk(stop="tool_calls"), DONE])) == [
        "     1\tA\n",
        "     1\tB\n",
    ]


def test_the_content_counts_and_not_the_finish_reason(reins):
    whole = call_chunk("c1", "write", '{"file_path":"a","content":"1"}', index=0)
    results = reins.run(
        Stream([whole, chunk(stop="stop"), DONE]),
        Stream([whole, DONE]),
        Stream([chunk({"content": "half"})]),
        Stream([chunk({"content": "End.", "tool_calls": []}, stop="stop"), DONE]),
    )
    assert len(results) == 2 and len(reins.model.requests) == 4
    assert reins.model.requests[2].raw == reins.model.requests[3].raw
    assert reins.result["answer"] == "End."


@pytest.mark.parametrize("stop", ["length", "stop", "tool_calls"])
def test_cut_arguments_are_never_run_and_repeats_are_bounded(reins, stop):
    reins.files({"a": "keep\n"})
    reins.model.script = lambda _: Reply(
        calls=[Call("write", '{"file_path":"a","content":"par')], stop=stop
    )
    results = reins.run(code=3)
    assert "cut off" in results[0] and "send less" in results[0]
    assert len(reins.model.requests) == 4 and reins.result["changed"] == []


def test_text_that_was_cut_is_continued(reins):
    reins.run(Reply("It is", stop="length"), "whole now.")
    assert "cut off" in reins.model.requests[1].texts[-1]


def test_a_refusal_is_no_success(reins):
    reins.entry["api"] = "anthropic"
    reins.run(Reply("I cannot.", stop="refusal"), code=1)
    assert "declined" in reins.result["reason"]


OVERLOADED = [
    event({"type": "message_start", "message": {"usage": {"input_tokens": 50}}}),
    event(
        {
            "type": "content_block_start",
            "index": 0,
            "content_block": {
                "type": "tool_use",
                "id": "t",
                "name": "write",
                "input": {"file_path": "bad", "content": ""},
            },
        }
    ),
    event({"type": "error", "error": {"type": "overloaded_error", "message": "busy"}}),
]


def test_overload_inside_a_stream_is_retried_and_a_long_one_parks(reins):
    reins.entry.update(api="anthropic", retry_s=1)
    reins.model.script = [Stream(OVERLOADED), write("good", "1"), *[Stream(OVERLOADED)] * 20]
    reins.run(code=5)
    assert reins.model.requests[0].raw == reins.model.requests[1].raw
    assert reins.result["status"] == "parked" and "busy" in reins.result["reason"]
    assert reins.result["changed"] == ["good"] and reins.result["usage"]["input"] >= 200
    reins.model.script = ["Back."]
    assert reins("resume", "job", "--json").json["answer"] == reins.result["answer"] == "Back."


PINGS = itertools.cycle([b": ping\n\n", 0.05])


@pytest.mark.parametrize(
    "stalled",
    [Stream([SILENCE], headers=False), Stream([chunk({"content": "a"}), SILENCE]), Stream(PINGS)],
)
def test_a_stalled_stream_is_dropped_and_retried(reins, stalled):
    reins.entry["stall_s"] = 0.5
    # On a busy machine a good reply may also be late, and is then requested again.
    reins.run(stalled, *["Whole."] * 20)
    assert reins.result["answer"] == "Whole." and "stalled" in reins.done.err


def test_a_slow_stream_that_progresses_is_not(reins):
    reins.entry["stall_s"] = 2
    reins.run(Stream([*[chunk({"content": "a"}), 0.1] * 30, chunk(stop="stop"), DONE]))
    assert reins.result["answer"] == "a" * 30 and len(reins.model.requests) == 1


def test_a_stream_left_open_after_its_end_counts(reins):
    reins.run(Stream([chunk({"content": "a"}, stop="stop"), DONE, SILENCE]))
    assert reins.result["answer"] == "a"


def test_a_refused_key_fails_and_is_never_quoted(reins, api):
    reins.run(Status(401, f"Incorrect API key provided: {KEY}"), code=1)
    assert reins.result["status"] == "failed" and reins.result["answer"] is None
    assert "401" in reins.result["reason"] and "key was refused" in reins.done.err
    assert len(reins.model.requests) == 1
    assert "reply" not in [event["type"] for event in reins.events()]
    stored = b"".join(p.read_bytes() for p in [*reins.state.glob("store*"), *reins.out.iterdir()])
    assert KEY.encode() not in stored and KEY not in reins.done.err


def test_what_is_retried_and_what_is_not(reins):
    soon = {"retry-after-ms": 1}
    steps = [Status(code, headers=soon) for code in (408, 409, 429, 500, 503, 529)]
    reins.run(*steps, Status(400, headers={**soon, "x-should-retry": "true"}), "Through.")
    reins.run(Status(500, headers={"x-should-retry": "false"}), code=1, id="told")
    reins.run(Status(404, b"<html>no</html>"), code=1, id="missing")
    assert "url" in reins.result["reason"] and len(reins.model.requests) == 10


def test_an_endpoint_that_nobody_listens_on_parks_the_job(reins):
    with closed_port() as holder:
        reins.entry.update(url=f"http://127.0.0.1:{holder.getsockname()[1]}/v1", retry_s=0.2)
        reins.run(code=5)
    assert "cannot reach" in reins.result["reason"] and '"url"' in reins.result["reason"]
    assert (reins.out / "overlay.zip").exists()


def test_an_outage_moves_the_job_to_the_fallback(reins):
    spare = {**reins.entry, "api": "anthropic", "model": "spare-model"}
    reins.entry.update(retry_s=0, fallback="spare")
    reins.config["models"]["spare"] = spare
    reins.agent["model"] = "main"
    thought = Reply(calls=[Call("glob", {"pattern": "*"}, id="functions.glob:0")], reasoning=["hm"])
    reins.run(thought, Status(503), "From the spare.")
    last = reins.model.requests[-1]
    assert last.api == "anthropic" and len(last.results) == 1 and last.reasoning == []
    assert reins.result["model"] == "spare-model"


def test_call_ids_are_unique_on_the_wire(reins, api):
    again = Call("glob", {"pattern": "*"}, id="c1")
    reins.run([again, again], again)
    assert len({call[0] for call in reins.model.requests[-1].calls}) == 3


def test_missing_usage_is_estimated(reins, api):
    reins.entry["price"] = PRICE
    reins.run(Reply("Some words.", usage=None))
    usage = reins.result["usage"]
    assert usage["estimated"] and min(usage["input"], usage["output"], usage["usd"]) > 0


def test_own_headers_and_fields(reins):
    (reins.folder / "token").write_text("from-a-file\n")
    reins.entry.update(
        url=reins.model.url + "/?v=1",
        key={"command": ["echo", "from-a-command"]},
        headers={"X-Team": "a", "X-Token": {"file": str(reins.folder / "token")}},
        body={"temperature": 0, "stream_options": None},
        max_output=99,
        max_output_field="max_tokens",
    )
    reins.run("Done.")
    headers, body = reins.model.requests[0].headers, reins.model.requests[0].body
    assert headers["path"] == "/v1/chat/completions?v=1"
    assert headers["authorization"] == "Bearer from-a-command"
    assert (headers["x-team"], headers["x-token"]) == ("a", "from-a-file")
    assert (body["temperature"], body["max_tokens"]) == (0, 99) and "stream_options" not in body


def test_reasoning_content_is_echoed_unless_the_model_is_set_not_to(reins):
    thought = Reply(calls=[read("a")], reasoning=["plan"])
    reins.run(thought)
    reins.entry["echo_reasoning"] = False
    reins.run(thought, id="second")
    assert [reins.model.requests[i].reasoning for i in (1, 3)] == [["plan"], []]


class Proxy(Listener):
    """Tunnels to one port on loopback, whatever host is asked for."""

    def __init__(self, port):
        self.target, self.asked = port, []
        super().__init__()

    def serve(self, near):
        threading.Thread(target=self.tunnel, args=(near,), daemon=True).start()

    def tunnel(self, near):
        self.asked.append(near.recv(4096).split()[1].decode())
        with near, socket.create_connection(("127.0.0.1", self.target)) as far:
            near.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            while data := (source := select.select([near, far], [], [])[0][0]).recv(65536):
                (far if source is near else near).sendall(data)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_private_ca_and_a_proxy(reins):
    cert, key = reins.folder / "ca.pem", reins.folder / "ca.key"
    make = (
        "openssl req -x509 -newkey ed25519 -nodes -subj /CN=t -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([*make.split(), "-out", cert, "-keyout", key], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(cert, key)
    reins.model.close()
    reins.model = Model(tls)
    proxy = Proxy(reins.model.port)
    reins.entry["url"] = reins.model.url
    reins.run(code=1, id="distrusted")
    assert '"ca"' in reins.result["reason"]
    reins.entry["ca"] = str(cert)
    reins.env["HTTPS_PROXY"] = f"http://127.0.0.1:{proxy.port}"
    reins.run(id="proxied")
    reins.env["NO_PROXY"] = "127.0.0.1"
    reins.run(id="direct")
    proxy.close()
    assert proxy.asked == [f"127.0.0.1:{reins.model.port}"] and len(reins.model.requests) == 2
