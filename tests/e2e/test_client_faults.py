"""Tests the client of --server against a fake server that misbehaves."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.model import closed_port

TOKEN = "token-71c0ffee5a"
ESCAPE = "\x1b]0;title\x07\x1b[2J"
JOB = {"id": "job", "owner": "ann", "status": "done", "seq": 0}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.seen.append((self.path, self.headers))
        answer = self.server.answers.get(self.path.split("?")[0], (404, b"no such page", {}))
        answer = answer(self) if callable(answer) else answer
        code, body, headers = answer if isinstance(answer, tuple) else (200, answer, {})
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(code)
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)


@pytest.fixture
def stand_in(reins):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.answers, server.seen = {}, []
    server.url = f"http://127.0.0.1:{server.server_address[1]}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    reins.env.update(REINS_SERVER=server.url, REINS_TOKEN=TOKEN)
    yield server
    server.shutdown()
    server.server_close()


def event(seq, type, **data):
    text = json.dumps({"seq": seq, "time": 1, "type": type, "data": data})
    return f"id: {seq}\ndata: {text}\n\n".encode()


def test_a_redirect_is_not_followed(reins, stand_in):
    stand_in.answers["/v1/vms"] = (307, b"", {"Location": f"{stand_in.url}/elsewhere"})
    assert "redirect is never followed" in reins("vm", "ls", code=2).err
    assert [path for path, _ in stand_in.seen] == ["/v1/vms"]


@pytest.mark.smoke
def test_the_token_is_in_no_message(reins, stand_in):
    stand_in.answers["/v1/vms"] = (401, {"error": {"message": f"{TOKEN} is unknown"}}, {})
    done = reins("vm", "ls", "--json", code=2)
    assert "is unknown" in done.err and TOKEN not in done.err + done.out


def test_a_token_for_this_machine_goes_to_no_proxy(reins, stand_in):
    stand_in.answers["/v1/vms"] = {"vms": []}
    with closed_port() as proxy:
        reins.env["http_proxy"] = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        assert reins("vm", "ls").err == ""


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"REINS_TOKEN": ""}, "REINS_TOKEN is not set"),
        ({"REINS_TOKEN": "one\r\nX-Two: 2"}, "a character that no token has"),
        ({"REINS_SERVER": "127.0.0.1"}, "not the address of a server"),
        ({"REINS_SERVER": "http://ann:hunter2@127.0.0.1"}, "with no user"),
    ],
)
def test_a_bad_address_or_token_is_refused_before_any_request(reins, stand_in, variables, words):
    reins.env.update(variables)
    said = reins("ls", code=2).err
    assert words in said and "hunter2" not in said and not stand_in.seen


def test_a_server_that_is_unreachable_is_exit_5(reins):
    with closed_port() as holder:
        reins.env["REINS_TOKEN"] = TOKEN
        url = f"http://127.0.0.1:{holder.getsockname()[1]}"
        done = reins("ls", "--server", url, "--json", code=5)
    assert "cannot reach the server" in done.err and done.json["error"]["code"] == "unavailable"


@pytest.mark.parametrize(
    "answer", [b"<html>", [], {}, {**JOB, "id": "../up"}, {**JOB, "owner": "a/../../.."}]
)
def test_a_reply_that_is_no_job_writes_nothing(reins, stand_in, answer):
    stand_in.answers["/v1/jobs/job"] = answer
    assert "address of a reins server" in reins("wait", "job", code=1).err
    assert not reins.state.exists()


def test_no_control_character_reaches_the_terminal(reins, stand_in):
    texts = dict.fromkeys(["reason", "answer", "task", "project", "model", "shared"], ESCAPE)
    job = {**JOB, **texts, "changed": [ESCAPE, 1], "warnings": [ESCAPE, 1], "seq": 2}
    reply = event(2, "reply", parts=[{"type": "text", "text": ESCAPE}])
    statuses = ["running"]
    stand_in.answers = {
        "/v1/me": {"user": "bob", "projects": [ESCAPE]},
        "/v1/jobs": {"jobs": [{**job, "id": ESCAPE, "status": ESCAPE}]},
        "/v1/jobs/job": lambda _: {**job, "status": statuses.pop() if statuses else "failed"},
        "/v1/jobs/job/events": event(1, "base", warnings=[ESCAPE, 1]) + reply,
        "/v1/jobs/gone": (404, {"error": {"message": ESCAPE}}, {}),
        "/v1/vms": {"vms": [{"name": ESCAPE}]},
    }
    commands = ["wait job", "ls", "show job", "logs job", "show gone", "vm ls", "run x --project p"]
    for command in commands:
        done = reins(*command.split(), code=None)
        said = done.out + done.err
        assert done.code >= 0 and "title" in said, command
        assert "\x1b" not in said and "\x07" not in said, command


def test_a_stream_that_is_cut_in_an_event_resumes_without_a_gap_or_a_repeat(reins, stand_in):
    first, second, third = (event(seq, "warning", text=f"w{seq}") for seq in (1, 2, 3))
    streams = [first + second[:-9], (503, b"", {}), first + second + third]
    stand_in.answers["/v1/jobs/job/events"] = lambda _: streams.pop(0)
    stand_in.answers["/v1/jobs/job"] = {**JOB, "seq": 3}
    lines = reins("logs", "-f", "job", "--json").out.splitlines()
    assert [json.loads(line)["seq"] for line in lines] == [1, 2, 3]
    asked = [headers["Last-Event-ID"] for path, headers in stand_in.seen if "events" in path]
    assert asked == ["0", "1", "1"]


def test_text_that_comes_early_late_or_in_part_is_shown_in_order_and_once(reins, stand_in):
    def text(after, offset, words):
        data = json.dumps({"text": words, "after": after, "offset": offset})
        return f"event: text\ndata: {data}\n\n".encode()

    def reply(seq, words):
        return event(seq, "reply", parts=[{"type": "text", "text": words}])

    first = text(0, 4, "two") + text(1, 0, "three ") + reply(1, "one two") + text(0, 0, "one ")
    stand_in.answers["/v1/jobs/job/events"] = first + reply(2, "three four")
    statuses = ["done", "running"]
    stand_in.answers["/v1/jobs/job"] = lambda _: {**JOB, "seq": 2, "status": statuses.pop()}
    lines = reins("wait", "job", code=None).err.splitlines()
    assert [lines[1], lines[3]] == ["one two", "three four"]


def test_a_download_that_is_cut_leaves_no_file(reins, stand_in):
    stand_in.answers["/v1/jobs/job"] = JOB
    stand_in.answers["/v1/jobs/job/overlay.zip"] = (200, b"PK", {"Content-Length": 100})
    reins("export", "job", "--out", reins.out, code=5)
    assert list(reins.out.iterdir()) == []


def test_ls_reads_every_page(reins, stand_in):
    def page(request):
        if "cursor=a%2Fb" in request.path:
            return {"jobs": [{**JOB, "owner": "bob"}], "next": None}
        return {"jobs": [JOB], "next": "a/b"}

    stand_in.answers = {"/v1/me": {"user": "ann"}, "/v1/jobs": page}
    assert [job["key"] for job in reins("ls", "--json").json["jobs"]] == ["job", "bob/job"]


def test_commands_of_this_machine_ignore_the_server_or_refuse_it(reins, stand_in):
    reins("gc")
    assert "works on the state folder" in reins("gc", "--server", stand_in.url, code=2).err
    pack = ["overlay", "pack", reins.project, reins.project, "-o", "a.zip"]
    reins(*pack, "--server", stand_in.url)
    assert not stand_in.seen
