"""What the model, VM, broker and MCP actors write to the diagnostic log."""

import json
import re

import pytest

from tests.support.model import Status, bash, closed_port


@pytest.fixture
def logged(reins):
    """Runs a job, and returns its log lines as "level message"."""
    reins.env.update(REINS_LOG="debug", REINS_LOG_FORMAT="json")
    reins.config["vms"] = {"box": {"driver": "local"}}

    def run(*script, code=0):
        reins.model.script = list(script)
        stderr = reins("run", "task", "-C", reins.project, "--id", "job", code=code).err
        lines = [json.loads(line) for line in re.findall(r'\{"time".*', stderr)]
        return [f"{line['level']} {line['message']}" for line in lines]

    return run


def has(lines, pattern):
    return any(re.match(pattern, line) for line in lines)


def test_a_models_retry_and_pause(logged):
    lines = logged(Status(429, "slow down", {"retry-after-ms": "10"}), "Done.")
    assert has(lines, r"info model \w+: pausing all requests")
    assert has(lines, r"info model \w+: attempt 1 failed, retrying in .*HTTP 429")


def test_a_providers_quote_of_the_prompt_is_not_logged(logged):
    body = {"error": {"code": "content_filter", "message": "blocked: QUOTED"}}
    lines = logged(Status(400, body), code=1)
    assert has(lines, "warn a request failed") and not has(lines, ".*a request failed.*QUOTED")


def test_a_vms_life_and_a_refused_connection(logged):
    with closed_port() as holder:
        address = f"127.0.0.1:{holder.getsockname()[1]}"
        lines = logged(bash(f"curl -s http://{address}/ --noproxy ''"), "Done.")
    assert has(lines, "info created the VM reins-")
    assert has(lines, r"debug the VM reins-\S+ is ready")
    assert has(lines, f"debug the broker refused a request: no rule allows {address}")
    assert has(lines, "info destroyed the VM reins-")


def test_an_mcp_server_that_does_not_start(reins, logged):
    reins.config["tools"] = {"s": {"kind": "mcp", "command": ["false"]}}
    reins.agent["tools"] = ["s"]
    assert has(logged(code=1), 'warn the session with the MCP server "s" failed')
