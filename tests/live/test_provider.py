"""A real bug fix by a provider's default model. It costs money."""

import os

import pytest

NETWORK = ["https_proxy", "HTTPS_PROXY", "http_proxy", "no_proxy", "NO_PROXY"]
NETWORK += ["SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE"]


@pytest.mark.parametrize("vendor", ["ANTHROPIC", "OPENAI"])
def test_the_demo_is_fixed(reins, vendor):
    key = f"{vendor}_API_KEY"
    if not os.environ.get(key):
        pytest.skip(f"{key} is not set")
    passed_on = [key, f"{vendor}_BASE_URL", *NETWORK]
    reins.env.update({name: os.environ[name] for name in passed_on if name in os.environ})
    del reins.config["models"]
    reins.agent["limits"] = {"usd": 1, "turns": 20, "seconds": 600}
    reins.agent["protect"] = ["Makefile", "test.c"]

    task = "Make the failing test pass. Change neither test.c nor the Makefile."
    reins.start_job("--check", "make test", task=task).finish(0, seconds=700)

    result, usage = reins.result, reins.result["usage"]
    print(f"\n{result['model']}: {result['turns']} turns, {usage}, {result['seconds']:.0f} s")
    assert result["status"] == "done"
    assert "median.c" in result["changed"]
    assert [event for event in reins.events() if event["type"] == "check"][-1]["data"]["passed"]
    assert usage["input"] > 0 and usage["output"] > 0 and usage["usd"] > 0
    assert not usage.get("estimated")
