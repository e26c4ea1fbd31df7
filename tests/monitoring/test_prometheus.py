"""The metrics and the example rules, against Debian's Prometheus and promtool."""

import json
import os
import re
import shutil
import subprocess
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

import pytest

from tests.support.harness import ROOT, wait_for
from tests.support.model import Status, bash, closed_port

PROGRAMS = Path(os.environ.get("PROMETHEUS_BIN", "/usr/bin"))
EXAMPLES = ROOT / "config/examples/deploy"
RULES = (EXAMPLES / "alerts.yml").read_text()
ODD_NAME = 'a "b" \\ ü'
FAILED_JOBS = 'reins_job_stops_total{status="failed"}'
DONE_JOBS = 'reins_job_stops_total{status="done"}'
ERRORS = 'reins_model_errors_total{model="m",kind="server"}'
REPLIES = 'reins_model_reply_seconds_count{model="m"}'
FIRST_TOKEN = 'reins_model_first_token_seconds_bucket{model="m",le="%s"}'
AUTH = 'reins_model_errors_total{model="m",kind="auth"}'
GIVEN_UP = 'reins_model_failures_total{model="m"}'
CALLS = 'reins_webhook_calls_total{webhook="w",outcome="%s"}'
FORGE = 'reins_forge_requests_total{outcome="%s"}'
LOOP = 'reins_loop_delay_seconds_bucket{le="%s"}'


def constant(value):
    return f"{value}+0x30"


def rising(step):
    return f"0+{step}x30"


# For each alert: series that must fire it within 30 minutes, and changes to them that must not.
CASES = {
    "ReinsDown": ({'up{job="reins"}': constant(0)}, {'up{job="reins"}': constant(1)}),
    "ReinsCannotRunJobs": (
        {"reins_health_failing": constant(1)},
        {"reins_health_failing": constant(0)},
    ),
    "ReinsModelRefusesAccount": (
        {AUTH: "0x25 1x5", GIVEN_UP: "0x25 1x5"},
        {GIVEN_UP: constant(0)},
    ),
    "ReinsModelErrors": ({ERRORS: rising(5), REPLIES: rising(5)}, {REPLIES: rising(50)}),
    "ReinsModelSlow": (
        {FIRST_TOKEN % 30: rising(1), FIRST_TOKEN % 60: rising(9), FIRST_TOKEN % "+Inf": rising(9)},
        {FIRST_TOKEN % 30: rising(9)},
    ),
    "ReinsSpendingHigh": (
        {"reins_model_usd_total": rising(5)},
        {"reins_model_usd_total": rising(1)},
    ),
    "ReinsQueueSlow": (
        {
            'reins_queue_oldest_seconds{kind="single"}': rising(60),
            'reins_queue_oldest_seconds{kind="batch"}': rising(60),
        },
        {'reins_queue_oldest_seconds{kind="single"}': constant(5)},
    ),
    "ReinsJobsFailing": ({FAILED_JOBS: rising(2), DONE_JOBS: rising(1)}, {DONE_JOBS: rising(9)}),
    "ReinsVmStartsFailing": (
        {"reins_vm_start_failures_total": rising(2), "reins_vm_start_seconds_count": rising(1)},
        {"reins_vm_start_seconds_count": rising(9)},
    ),
    "ReinsHookDeliveriesRefused": (
        {
            'reins_hook_deliveries_total{hook="ci",outcome="bad_signature"}': rising(1),
            'reins_hook_deliveries_total{hook="(unknown)",outcome="bad_signature"}': rising(1),
        },
        {'reins_hook_deliveries_total{hook="ci",outcome="bad_signature"}': constant(0)},
    ),
    "ReinsWebhookFailing": (
        {CALLS % "failed": rising(1), CALLS % "delivered": constant(0)},
        {CALLS % "delivered": rising(1)},
    ),
    "ReinsForgeRequestsFailing": (
        {FORGE % "refused": rising(2), FORGE % "answered": rising(1)},
        {FORGE % "answered": rising(9)},
    ),
    "ReinsScheduleFailed": (
        {'reins_schedule_runs_total{outcome="failed"}': "0x20 1x10"},
        {'reins_schedule_runs_total{outcome="failed"}': constant(1)},
    ),
    "ReinsConfigRefused": (
        {"reins_config_refused": constant(1)},
        {"reins_config_refused": "1x20 0x10"},
    ),
    "ReinsDiskLow": (
        {"reins_disk_free_bytes": constant(10**9)},
        {"reins_disk_free_bytes": constant(10**10)},
    ),
    "ReinsCertificateExpiring": (
        {"reins_tls_expiry_timestamp_seconds": constant(86400)},
        {"reins_tls_expiry_timestamp_seconds": constant(0)},
    ),
    "ReinsOverloaded": (
        {LOOP % 0.1: rising(50), LOOP % 1: rising(99), LOOP % "+Inf": rising(99)},
        {LOOP % 0.1: rising(99)},
    ),
}


def promtool(*arguments, input=None):
    command = [PROGRAMS / "promtool", *arguments]
    done = subprocess.run(command, input=input, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def rule_test(alert, series, fires):
    samples = [{"labels": "{}", "value": 1}] if fires else []
    query = f'count(ALERTS{{alertname="{alert}",alertstate="firing"}})'
    return {
        "name": alert,
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [{"expr": query, "eval_time": "30m", "exp_samples": samples}],
    }


def test_each_rule_fires_when_it_should_and_not_otherwise(tmp_path):
    promtool("check", "rules", "--lint=all", "--lint-fatal", EXAMPLES / "alerts.yml")
    assert list(CASES) == re.findall(r"alert: (\w+)", RULES)
    tests = [rule_test(alert, bad, True) for alert, (bad, _) in CASES.items()]
    tests += [rule_test(alert, bad | good, False) for alert, (bad, good) in CASES.items()]
    file = tmp_path / "tests.yml"
    file.write_text(json.dumps({"rule_files": [str(EXAMPLES / "alerts.yml")], "tests": tests}))
    promtool("test", "rules", file)


@pytest.fixture
def admin(reins, server):
    secret = {"env": "MODEL_KEY"}
    reins.config["models"] = {ODD_NAME: reins.entry}
    reins.config["hooks"] = {
        "ci": {"user": "root", "project": "app", "task": "x", "secret": secret}
    }
    reins.config["webhooks"] = {"out": {"url": reins.model.url, "secret": secret}}
    return server.user("root", admin=True)


def test_promtool_accepts_what_admins_and_users_get(server, admin):
    admin.run(Status(500), bash("true"))
    for user in admin, server.user("ann"):
        promtool("check", "metrics", input=user.ask("GET", "/metrics", status=200).body.decode())


@pytest.fixture
def prometheus(server, admin, tmp_path):
    """Runs the example config. Returns a function that evaluates a query."""
    with closed_port() as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    config = (EXAMPLES / "prometheus.yml").read_text().replace("15s", "1s")
    config = config.replace("127.0.0.1:7347", server.url.removeprefix("http://"))
    (tmp_path / "prometheus.yml").write_text(config)
    (tmp_path / "reins-token").write_text(admin.token + "\n")
    shutil.copy(EXAMPLES / "alerts.yml", tmp_path)
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    command = [PROGRAMS / "prometheus", *flags, f"--web.listen-address={address}"]
    process = subprocess.Popen(command, cwd=tmp_path)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(query):
        assert process.poll() is None
        url = f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': query})}"
        try:
            with opener.open(url) as response:
                return json.load(response)["data"]["result"]
        except urllib.error.URLError:
            return []

    yield ask
    process.terminate()
    process.wait()


def test_prometheus_finds_each_series_of_the_rules_and_sees_a_first_error(admin, prometheus):
    wait_for(lambda: prometheus('up{job="reins"} == 1'), every=0.1)
    expressions = "".join(re.findall(r"(?s)expr:(.*?)\n +(?:for|labels):", RULES))
    selectors = set(re.findall(r"\b(?:reins|process)_\w+(?:\{.*?\})?", expressions))
    assert len(selectors) > 20
    assert [selector for selector in selectors if not prometheus(selector)] == []
    admin.run(Status(500), "Done.")
    (found,) = wait_for(lambda: prometheus("increase(reins_model_errors_total[5m]) > 0"), every=0.1)
    assert (found["metric"]["model"], found["metric"]["kind"]) == (ODD_NAME, "server")
