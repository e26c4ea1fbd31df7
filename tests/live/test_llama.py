"""Jobs against llama.cpp's server. The model need not solve anything."""

import json

import pytest

from tests.live.llama import Recorder, Server, find_model, find_server

PATHS = {"chat": "/v1/chat/completions", "anthropic": "/v1/messages", "responses": "/v1/responses"}
TASK = 'Call the bash tool with the command "make test".'

pytestmark = pytest.mark.parametrize("api", PATHS)


@pytest.fixture(scope="module")
def start_server(tmp_path_factory):
    program, model = find_server(), find_model()
    print(f"\n{program} with {model[1]}")
    return lambda context: Server(program, model, context, tmp_path_factory.mktemp("llama") / "log")


@pytest.fixture(scope="module")
def server(start_server):
    with start_server(context=8192) as started:
        yield started


@pytest.fixture(scope="module")
def small_server(start_server):
    with start_server(context=1024) as started:
        yield started


def run_job(reins, server, api, turns):
    """Returns the HTTP exchanges between the job and the server."""
    if api != "chat" and not server.serves(PATHS[api]):
        pytest.skip(f"this llama-server has no {PATHS[api]}")
    must_call = {"type": "any"} if api == "anthropic" else "required"
    with Recorder(server) as recorder:
        reins.config["models"]["main"] = {
            "api": api,
            "url": recorder.url,
            "model": "live",
            "context": 8192,
            "max_output": 48,
            "max_output_field": "max_tokens",
            "stall_s": 600,
            "retry_s": 0,
            "body": {
                "tool_choice": must_call,
                "temperature": 0,
                "chat_template_kwargs": {"enable_thinking": False},
            },
        }
        reins.agent["limits"] = {"turns": turns, "seconds": 900}
        done = reins.start_job(task=TASK).finish(seconds=1000)
    result = reins.result
    statuses = [exchange.status for exchange in recorder.exchanges]
    print(
        f"\n{api}: {result['status']}, {result['turns']} turns, "
        f"{len(logged(reins, 'result'))} calls, HTTP {statuses}, "
        f"{result['usage']}, {result['seconds']:.0f} s"
    )
    assert result["status"] in ("done", "limit"), done.err
    return recorder.exchanges


def logged(reins, kind):
    return [event["data"] for event in reins.events() if event["type"] == kind]


def counted_by_server(exchange):
    """Returns the input and output tokens that the server reported."""
    usage = {}
    for event in exchange.events:
        usage |= event.get("message", event.get("response", event)).get("usage") or {}
    if "prompt_tokens" in usage:
        return usage["prompt_tokens"], usage["completion_tokens"]
    return usage["input_tokens"] + usage.get("cache_read_input_tokens", 0), usage["output_tokens"]


def assert_usage_is_the_servers(reins, exchanges):
    counts = [counted_by_server(exchange) for exchange in exchanges if exchange.accepted]
    usage = reins.result["usage"]
    assert not usage.get("estimated")
    assert usage["input"] == sum(read for read, _ in counts) > 0
    assert usage["output"] == sum(written for _, written in counts) > 0


def test_requests_are_accepted_calls_run_and_usage_is_counted(reins, server, api):
    exchanges = run_job(reins, server, api, turns=2)

    for exchange in exchanges:
        assert exchange.accepted, str(exchange)
    replies = logged(reins, "reply")
    assert len(exchanges) == len(replies) == 2

    # Only the demo's test, compiled and run, prints this.
    ran = [result for result in logged(reins, "result") if "FAIL even count" in result["text"]]
    assert ran, json.dumps(replies, indent=1)
    assert ran[0]["call"].encode() in exchanges[-1].request
    assert b"FAIL even count" in exchanges[-1].request

    assert_usage_is_the_servers(reins, exchanges)
    assert replies[1]["usage"]["cached"] > 0


def test_a_real_overflow_is_met_by_compaction(reins, small_server, api):
    reins.files({"Makefile": "test:\n\t@seq 1000\n"})
    reins.agent["tools"] = ["bash"]

    exchanges = run_job(reins, small_server, api, turns=2)

    refused = [exchange for exchange in exchanges if not exchange.accepted]
    assert len(logged(reins, "overflow")) == len(refused) > 0
    assert logged(reins, "compact")
    assert exchanges[-1].accepted or reins.result["status"] == "limit", str(exchanges[-1])
    assert_usage_is_the_servers(reins, exchanges)
