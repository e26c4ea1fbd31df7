"""The variables, and collectors that fail."""

import ssl

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from tests.e2e.test_server import metric
from tests.support.collector import HANG
from tests.support.harness import once, wait_for
from tests.support.model import bash, closed_port, read, write
from tests.support.sites import make_certificate
from tests.traces.receiver import Receiver, await_sent

OTLP = "OTEL_EXPORTER_OTLP_"
TOKEN = "c0llect0r-t0ken-93af"


def test_the_variables(reins, receiver):
    reins.env |= {
        f"{OTLP}ENDPOINT": f"{receiver.url}/base/",
        f"{OTLP}HEADERS": "ignored=1",
        f"{OTLP}TRACES_HEADERS": "Authorization=Basic%20YW5uOnB3%3D, x-tenant = a=b,",
        f"{OTLP}COMPRESSION": "gzip",
        f"{OTLP}PROTOCOL": "grpc",
        f"{OTLP}TRACES_PROTOCOL": "http/protobuf",
        f"{OTLP}TIMEOUT": "",
        "OTEL_SERVICE_NAME": "agents",
        "OTEL_RESOURCE_ATTRIBUTES": "service.name=other,team=a%2Cb%20é%ff",
        "OTEL_BSP_MAX_EXPORT_BATCH_SIZE": "1",
    }
    reins.run("Done.")
    first, _ = receiver.exports
    assert first.path == "/base/v1/traces" and first.headers["Content-Encoding"] == "gzip"
    headers = [first.headers[name] for name in ("Authorization", "x-tenant", "ignored")]
    assert headers == ["Basic YW5uOnB3=", "a=b", None]
    resource = receiver.trace().root.resource
    assert (resource["service.name"], resource["team"]) == ("agents", "a,b é\ufffd")
    reins.env[f"{OTLP}TRACES_ENDPOINT"] = f"{receiver.url}/as-it-is"
    reins.run("Done.", id="next")
    assert receiver.exports[-1].path == "/as-it-is"


@pytest.mark.parametrize(
    "name, value, warning",
    [
        ("OTEL_SDK_DISABLED", "TRUE", None),
        ("OTEL_TRACES_EXPORTER", "none", None),
        ("OTEL_TRACES_SAMPLER", "parentbased_always_off", None),
        (f"{OTLP}ENDPOINT", "", None),
        (f"{OTLP}PROTOCOL", "grpc", "sends only http/protobuf"),
        (f"{OTLP}ENDPOINT", f"{TOKEN}@localhost:4318", "is not an http:// or https:// URL"),
        (f"{OTLP}HEADERS", f"Authorization: Bearer {TOKEN}", "item 1 of"),
        (f"{OTLP}HEADERS", f"a={TOKEN}%0d%0aHost: b", "on one line"),
        (f"{OTLP}HEADERS", f"Authorization: Basic {TOKEN}==", "Write NAME=VALUE"),
        (f"{OTLP}TIMEOUT", "10s", "milliseconds"),
        (f"{OTLP}COMPRESSION", "zstd", "Use gzip or none"),
        (f"{OTLP}CERTIFICATE", "missing.pem", "cannot read missing.pem"),
        ("OTEL_TRACES_EXPORTER", "zipkin", "Use otlp or none"),
    ],
)
def test_a_job_runs_without_traces_if_they_are_off_or_wrong(reins, receiver, name, value, warning):
    reins.env[name] = value
    reins.run("Done.")
    assert not receiver.exports and not reins.query("SELECT id FROM spans")
    assert ("traces are off" in reins.done.err) == bool(warning)
    assert (warning or "") in reins.done.err and TOKEN not in reins.done.err


def test_credentials_do_not_cross_the_network_unencrypted(reins):
    reins.env |= {f"{OTLP}ENDPOINT": "http://collector.invalid", f"{OTLP}HEADERS": "api-key=1"}
    reins.run("Done.")
    assert "traces are off: the collector's credentials would cross" in reins.done.err


def test_a_ratio_keeps_whole_traces(reins, receiver):
    reins.env |= {"OTEL_TRACES_SAMPLER": "traceidratio", "OTEL_TRACES_SAMPLER_ARG": "0.5"}
    line = '{"id": %d, "task": "Go.", "project": "./project"}\n'
    (reins.folder / "jobs").write_text("".join(line % n for n in range(40)))
    reins("batch", "jobs", "--out", "out")
    assert 0 < len(receiver.traces()) < 40 and len(receiver.spans) == 2 * len(receiver.traces())


def test_headers_are_secrets_and_no_variable_reaches_the_sandbox(reins, receiver):
    reins.env[f"{OTLP}HEADERS"] = f"Authorization=Bearer%20{TOKEN},x-dataset=production"
    reins.env["REINS_LOG"] = "debug"
    reins.files({"leak": TOKEN, "word": "production"})
    receiver.answers = [(503, {}, TOKEN.encode())]
    look = "cat /proc/[0-9]*/environ 2>/dev/null | grep -ac OTEL_"
    steps = [bash(look), bash(f"echo {TOKEN[:5]}''{TOKEN[5:]}"), read("word"), read("leak")]
    variables, echoed, word, leak = reins.run(*steps)
    assert variables.startswith("0\n") and echoed == "*" * len(TOKEN) + "\n"
    assert "production" in word and TOKEN not in leak and TOKEN not in reins.done.err
    stored = [file.read_bytes() for file in reins.state.glob("store.db*")]
    assert not any(TOKEN.encode() in data for data in stored)


def test_tls_with_a_private_ca_and_a_client_certificate(reins, tmp_path):
    theirs, ours = make_certificate(tmp_path, "collector"), make_certificate(tmp_path, "reins")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=ours[0])
    context.load_cert_chain(*theirs)
    context.verify_mode = ssl.CERT_REQUIRED
    secure = Receiver(context)
    reins.env[f"{OTLP}ENDPOINT"] = secure.url
    reins.run("Done.")
    assert f"{OTLP}CERTIFICATE" in reins.done.err and not secure.exports
    files = {"CERTIFICATE": theirs[0], "CLIENT_CERTIFICATE": ours[0], "CLIENT_KEY": ours[1]}
    reins.env |= {OTLP + name: str(path) for name, path in files.items()}
    reins.run("Done.", id="next")
    secure.close()
    assert len(secure.traces()) == 2


@pytest.mark.parametrize("state", ["dead", "hanging"])
def test_a_command_ends_without_its_collector_and_a_later_one_catches_up(reins, receiver, state):
    with closed_port() as holder:
        if state == "dead":
            reins.env[f"{OTLP}ENDPOINT"] = f"http://127.0.0.1:{holder.getsockname()[1]}"
        reins.env[f"{OTLP}TIMEOUT"] = "0"
        receiver.answer = HANG
        reins.run(write("a", ""), write("b", ""))
    first = reins.result
    assert "warning: spans wait in the store for a later run" in reins.done.err
    reins.env[f"{OTLP}ENDPOINT"], receiver.answer = receiver.url, receiver.ACCEPT
    reins.run("Done.", id="next")
    assert receiver.traces()[0].agrees_with(first) and "warning" not in reins.done.err


def test_a_process_leaves_the_spans_of_a_live_one_alone(reins, receiver):
    reins.env["OTEL_BSP_SCHEDULE_DELAY"] = "600000"
    other = Receiver()
    reins.model.script = [write("a", ""), once(lambda: other.exports, "Done.")]
    running = reins.start_job()
    wait_for(lambda: len(reins.model.requests) == 2)
    reins.env[f"{OTLP}ENDPOINT"] = other.url
    reins.run(id="other")
    running.finish(0)
    other.close()
    assert [one.trace().root["reins.job.id"] for one in (receiver, other)] == ["job", "other"]


def test_a_busy_or_slow_collector_gets_everything_once(reins, receiver, server):
    reins.env[f"{OTLP}TIMEOUT"] = "1000"
    receiver.answers = [(429, {"Retry-After": "1"}, b""), HANG, (503, {}, b"")]
    ann = server.user("ann", admin=True)
    ann.run(write("a", ""))
    await_sent(reins)
    assert receiver.trace(may_repeat=True).agrees_with(ann.wait())
    assert metric(ann, "reins_span_export_failures_total") >= 3
    assert metric(ann, "reins_spans_sent_total") == 4


def test_refused_spans_are_dropped_and_counted(reins, receiver, server):
    partial = ExportTraceServiceResponse()
    partial.partial_success.rejected_spans = 1
    partial.partial_success.error_message = "too old"
    reins.env["OTEL_BSP_MAX_EXPORT_BATCH_SIZE"] = "1"
    receiver.answers = [
        (401, {}, b""),
        (200, {}, partial.SerializeToString()),
        (200, {"Content-Type": "text/html"}, b"<p>Sign in"),
        (200, {}, b"\x0a\xff\xff\xff"),
    ]
    ann = server.user("ann", admin=True)
    ann.run(write("a", ""))
    await_sent(reins)
    assert metric(ann, 'reins_spans_dropped_total{cause="refused"}') == 3
    assert metric(ann, "reins_spans_sent_total") == 1 and len(receiver.exports) == 4
    log = server.written(server.running.stderr)
    assert all(words in log for words in [f"401. Check {OTLP}HEADERS", "too old", "a web page"])


def test_a_command_says_what_was_dropped(reins, receiver):
    receiver.answer = (404, {}, b"")
    reins.run("Done.")
    assert "warning: spans were dropped (2): the collector at 127.0.0.1" in reins.done.err


def test_the_oldest_spans_are_dropped_when_too_many_wait(reins, receiver, server):
    reins.env["OTEL_BSP_MAX_QUEUE_SIZE"] = "3"
    receiver.answer = (503, {}, b"")
    ann = server.user("ann", admin=True)
    ann.run(write("a", ""), write("b", ""))
    wait_for(lambda: metric(ann, 'reins_spans_dropped_total{cause="overflow"}') == 3)
    receiver.answer = receiver.ACCEPT
    await_sent(reins)
    assert receiver.trace().outline() == ["execute_tool write", "chat m"]
    assert "more than 3 were waiting" in server.written(server.running.stderr)


def test_check_tries_the_collector(reins, receiver):
    def finding(code):
        (found,) = [
            c for c in reins("check", "--json", code=code).json["checks"] if c["what"] == "traces"
        ]
        return found

    assert finding(None)["ok"] and len(receiver.exports) == 1 and not receiver.spans
    receiver.answer = (401, {}, b"")
    assert "status 401" in finding(1)["detail"]
    reins.env[f"{OTLP}PROTOCOL"] = "grpc"
    assert "http/protobuf" in finding(2)["detail"]
