import json
import signal
import threading
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from tests.support.harness import wait_for
from tests.support.model import by_turn, call
from tests.support.service import FLOOD, HANG, HANG_UP, TEXT, Service, add_tool, use_example
from tests.support.sites import make_certificate

TOKEN = "token-5c1e9b7d20aa"
ODD = "a/b?c=d&e#f @g 'h' \"i\" $(j) %2e%2e\r\nX-Added: 1 {{text}} é"


@pytest.fixture
def elsewhere():
    other = Service()
    yield other
    other.close()


@pytest.fixture
def secret(reins, service):
    reins.env["TOKEN"] = TOKEN
    reins.config["secrets"] = {"token": {"env": "TOKEN", "hosts": [service.host]}}
    return "token"


@pytest.mark.smoke
def test_the_example(reins, server, service, elsewhere):
    places = {"https://api.github.com": service.url, "api.github.com": service.host}
    use_example(reins, "http.json", {**places, "*.blob.core.windows.net": elsewhere.host})
    reins.env["GITHUB_TOKEN"] = TOKEN
    moved = (302, "", {"Location": f"{elsewhere.url}/log?signed=1"})
    service.answer = lambda seen: moved if seen.method == "GET" else (201, "{}")
    elsewhere.answer = lambda _: "\x1b[31mtest failed\x1b[0m\r\n"
    steps = [call("job_log", job=29679449371), call("comment", number=7, text='It "fails".')]
    results = server.user("ann").run(*steps, "Done.", project=None)
    assert results == ["test failed\n", "[HTTP 201]\n{}"]
    assert [(seen.path, seen.headers["Authorization"]) for seen in service.seen] == [
        ("/repos/acme/app/actions/jobs/29679449371/logs", f"Bearer {TOKEN}"),
        ("/repos/acme/app/issues/7/comments", f"Bearer {TOKEN}"),
    ]
    assert json.loads(service.seen[1].body) == {"body": 'For ann: It "fails".'}
    assert elsewhere.seen[0].path == "/log?signed=1"
    assert TOKEN not in str(elsewhere.seen[0].headers)


def test_arguments_stay_in_their_places(reins, service):
    parameters = dict.fromkeys(["name", "q", "text", "rest"], TEXT)
    parameters["absent"] = {**TEXT, "optional": True}
    body = {"all": ["{{text}}", "<{{text}}>"], "absent": "{{absent}}", "fixed": 1}
    url = service.url + "/items/{{name}}/x?q={{q}}"
    add_tool(reins, "put", "http", method="PUT", url=url, body=body, parameters=parameters)
    reins.run(call("put", name=ODD, q="../" + ODD, text=ODD + "\0", rest=ODD), "Done.")
    (seen,) = service.seen
    parts = urlsplit(seen.path)
    assert [unquote(part) for part in parts.path.split("/")] == ["", "items", ODD, "x"]
    assert parse_qs(parts.query) == {"q": ["../" + ODD], "rest": [ODD]}
    assert json.loads(seen.body) == {"all": [ODD + "\0", f"<{ODD}\0>"], "fixed": 1}
    assert "X-Added" not in seen.headers and seen.headers["Content-Type"] == "application/json"


def test_other_arguments_go_in_the_query_or_the_body(reins, service):
    parameters = {"n": {"type": "integer"}, "tag": {"type": "array", "items": TEXT}}
    add_tool(reins, "get", "http", url=service.url + "/a", parameters=parameters)
    add_tool(reins, "post", "http", method="POST", url=service.url + "/a", parameters=parameters)
    reins.run([call(name, n=2, tag=["x", "y"]) for name in ["get", "post"]], "Done.")
    assert [(seen.path, seen.body) for seen in service.seen] == [
        ("/a?n=2&tag=x&tag=y", b""),
        ("/a", b'{"n":2,"tag":["x","y"]}'),
    ]
    assert len({seen.port for seen in service.seen}) == 1


@pytest.mark.parametrize("placeholder", ["{{path}}", "{{path...}}"])
def test_no_argument_climbs_the_path(reins, service, placeholder):
    add_tool(
        reins, "get", "http", url=f"{service.url}/files/{placeholder}", parameters={"path": TEXT}
    )
    climbing = ["..", ".", "", "../x", "a/../../x", "a\\..", "/x", "..;/x"]
    results = reins.run([call("get", path=path) for path in [*climbing, "a/..b"]], "Done.")
    assert ["wrong arguments" in result for result in results] == [True] * len(climbing) + [False]
    expected = "/files/a/..b" if "..." in placeholder else "/files/a%2F..b"
    assert [seen.path for seen in service.seen] == [expected]


def test_a_secret_is_audited_by_name_and_kept_nowhere(reins, service, secret):
    add_tool(reins, "get", "http", url=service.url, secret=secret, headers={"Key": "{{$secret}}"})
    service.answer = lambda seen: (401, f"bad key {seen.headers['Key']}")
    assert reins.run(call("get"), "Done.") == ["[HTTP 401]\nbad key " + "*" * len(TOKEN)]
    assert service.seen[0].headers["Key"] == TOKEN
    assert "Authorization" not in service.seen[0].headers
    entries = map(json.loads, reins("audit", "--json").out.splitlines())
    assert [entry["data"] for entry in entries if entry["what"] == "secret"] == [
        {"name": "token", "tool": "get", "method": "GET", "host": service.host}
    ]
    files = [path for path in reins.state.rglob("*") if path.is_file()]
    assert not [path for path in files if TOKEN.encode() in path.read_bytes()]


def test_a_missing_secret_is_an_error_result(reins, service, secret):
    add_tool(reins, "get", "http", url=service.url, secret=secret)
    del reins.env["TOKEN"]
    assert "TOKEN is not set" in reins.run(call("get"), "Done.")[0]
    assert service.seen == []


def test_redirects_that_are_not_followed(reins, service, elsewhere, secret):
    settings = {"secret": secret, "redirect_hosts": [service.host], "parameters": {"to": TEXT}}
    add_tool(reins, "get", "http", url=service.url + "/{{to}}", **settings)
    add_tool(reins, "post", "http", method="POST", url=service.url + "/{{to}}", **settings)
    places = {"/away": elsewhere.url, "/loop": "/loop", "/leak": f"/?key={TOKEN}"}
    service.answer = lambda seen: (307, "", {"Location": places[seen.path]})
    steps = [*[call("get", to=to) for to in ["away", "loop", "leak"]], call("post", to="loop")]
    reasons = ["redirect_hosts", "too many", "holds a secret", "sent again"]
    for result, reason in zip(reins.run(*steps, "Done."), reasons, strict=True):
        assert "was not followed" in result and reason in result
    assert elsewhere.seen == []
    assert sum("Authorization" in seen.headers for seen in service.seen) == len(steps)


def test_https_is_verified_and_never_downgraded(reins, service):
    certificate = make_certificate(reins.folder, "own")
    secure = Service(certificate)
    secure.answer = lambda _: (302, "", {"Location": service.url})
    add_tool(reins, "wary", "http", url=secure.url)
    ca = str(certificate[0])
    add_tool(reins, "get", "http", url=secure.url, ca=ca, redirect_hosts=[service.host])
    trusted, unverified = reins.run(call("get"), call("wary"), "Done.")
    secure.close()
    assert "it is not https" in trusted and "certificate" in unverified
    assert len(secure.seen) == 1 and service.seen == []


def test_a_service_that_misbehaves_gives_error_results(reins, service):
    url = service.url + "/{{how}}"
    add_tool(reins, "get", "http", url=url, parameters={"how": TEXT}, max_bytes=2000)
    add_tool(reins, "hang", "http", url=service.url + "/hang", timeout_s=0.3)
    answers = {
        "hang": HANG,
        "flood": FLOOD,
        "nonsense": b"what\r\n\r\n",
        "short": b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nab",
        "binary": "PK\0\0",
        "long": "first\n" + "middle\n" * 100_000 + "last\n",
    }
    service.answer = lambda seen: answers[seen.path[1:]]
    steps = [call("hang"), *[call("get", how=how) for how in list(answers)[1:]]]
    hung, flooded, nonsense, short, binary, long = reins.run(steps, "Done.")
    assert "timed out after 0.3 s" in hung and "larger than 64 MiB" in flooded
    assert "the request failed" in nonsense and "the request failed" in short
    assert "4 bytes that are not text" in binary
    assert long.startswith("first\n") and long.endswith("last\n") and len(long) < 2200


def test_reads_run_side_by_side(reins, service):
    add_tool(reins, "get", "http", url=service.url)
    together = threading.Barrier(3, timeout=60)
    service.answer = lambda _: str(together.wait())
    assert sorted(reins.run([call("get")] * 3, "Done.")) == ["0", "1", "2"]


def test_a_write_is_not_repeated_when_a_kept_connection_closes(reins, service):
    add_tool(reins, "post", "http", method="POST", url=service.url)
    service.answer = lambda _: HANG_UP if len(service.seen) == 2 else "fine"
    assert "outcome is unknown" in reins.run(call("post"), call("post"), "Done.")[1]
    assert len(service.seen) == 2 and service.seen[0].port == service.seen[1].port


@pytest.mark.parametrize(
    "settings, sent_again",
    [({}, True), ({"method": "POST"}, False), ({"method": "POST", "read_only": True}, True)],
)
def test_after_a_crash_only_a_read_is_sent_again(reins, service, settings, sent_again):
    add_tool(reins, "send", "http", url=service.url, **settings)
    service.answer = lambda _: HANG if len(service.seen) == 1 else "fine"
    reins.model.script = by_turn([call("send"), call("send")] if not sent_again else call("send"))
    job = reins.start_job()
    wait_for(lambda: service.seen)
    job.kill()
    results = reins.run()
    assert len(service.seen) == 2 and results[-1] == "fine"
    assert ("outcome is unknown" in results[0]) != sent_again


def test_a_cancel_ends_a_call_that_hangs(reins, service):
    add_tool(reins, "post", "http", method="POST", url=service.url, timeout_s=3600)
    service.answer = lambda _: HANG
    reins.model.script = [call("post")]
    job = reins.start_job()
    wait_for(lambda: service.seen)
    job.signal(signal.SIGINT).finish(130)
    (result,) = [event["data"] for event in reins.events() if event["type"] == "result"]
    assert "outcome is unknown" in result["text"]


@pytest.mark.parametrize("id", [912345678901234567, -9007199254740993, 2**64 + 1])
def test_an_integer_keeps_all_its_digits(reins, service, api, id):
    parameters = dict.fromkeys(["id", "quoted", "rest"], {"type": "integer"})
    url, body = service.url + "/items/{{id}}", {"ids": ["{{id}}", "{{quoted}}"], "fixed": id}
    add_tool(reins, "put", "http", method="PUT", url=url, body=body, parameters=parameters)
    reins.run(call("put", id=id, quoted=str(id), rest=id), "Done.")
    assert service.seen, reins.model.requests[-1].results
    (seen,) = service.seen
    assert seen.path == f"/items/{id}?rest={id}"
    assert json.loads(seen.body) == {"ids": [id, id], "fixed": id}
    assert reins.model.requests[-1].calls[0][2]["id"] == id
    assert f'"id": {id}' in (reins.out / "trajectory.json").read_text()
