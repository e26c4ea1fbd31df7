"""/metrics and /healthz. tests/monitoring/ tests them against Prometheus."""

import os
import re
import shutil
import signal
import sqlite3
import subprocess
import threading
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.cluster import Servers
from tests.support.github import sign
from tests.support.harness import KEY, ROOT, once, wait_for
from tests.support.model import SILENCE, Reply, Status, Stream, bash, by_turn, closed_port
from tests.support.mounts import mounted

UNHEALTHY = "this server cannot run jobs. Its log has the cause."


def scrape(user):
    lines = user.ask("GET", "/metrics", status=200).body.decode().splitlines()
    samples = [line.rsplit(" ", 1) for line in lines if not line.startswith("#")]
    return {name: float(value) for name, value in samples}


def above_zero(user, name):
    """Returns the values of a metric's series by the last label, leaving out those at zero."""
    found = {key: value for key, value in scrape(user).items() if key.startswith(name + "{")}
    return {key.split('"')[-2]: value for key, value in found.items() if value}


@pytest.fixture
def admin(server):
    return server.user("root", admin=True)


@pytest.fixture
def webhooks(reins, service):
    secret = {"env": "MODEL_KEY"}
    reins.config["hooks"] = {
        "ci": {"user": "root", "project": "app", "task": "x", "secret": secret}
    }
    reins.config["webhooks"] = {"out": {"url": service.url, "secret": secret}}


def test_a_job_is_counted_in_series_that_began_at_zero(reins, server, admin, webhooks):
    reins.entry["price"] = {"input": 1e4, "cached": 1e3, "output": 1e5}
    before = scrape(admin)
    admin.run(Status(529), Reply(calls=[bash("true")], usage=(100, 40, 10)), "Done.")
    wait_for(lambda: above_zero(admin, "reins_job_stops_total") == {"done": 1})
    after = scrape(admin)
    assert after.keys() == before.keys()
    assert above_zero(admin, "reins_model_errors_total") == {"overloaded": 1}
    tokens = {"input": 160, "cache_read": 40, "output": 20}
    assert above_zero(admin, "reins_model_tokens_total") == tokens
    usd = admin.get("/v1/jobs/job")["usage"]["usd"]
    assert after['reins_model_usd_total{model="main"}'] == pytest.approx(usd) and usd
    assert after['reins_model_reply_seconds_count{model="main"}'] == 2
    assert after['reins_model_first_token_seconds_count{model="main"}'] == 2
    assert after['reins_queue_wait_seconds_count{kind="single"}'] == 1
    assert after['reins_vm_start_seconds_count{driver="local"}'] >= 1
    assert not above_zero(admin, "reins_vm_start_failures_total")
    assert (after["reins_slots"], after["reins_slots_used"]) == (64, 0)

    scraper = server.user("prometheus")
    server.settings["users"] = {"prometheus": {"all_metrics": True}}
    server.reload()
    assert scrape(scraper).keys() == after.keys() and scraper.get("/v1/users", 403)
    public = scrape(server.user("ann"))
    assert public['reins_model_errors_total{kind="overloaded"}'] == 1
    assert not re.search(r"model=|hook=|tokens_total|usd_total", " ".join(public))

    text = admin.ask("GET", "/metrics").body.decode()
    documented = re.findall(r"`((?:reins|process)_\w+)", (ROOT / "docs/monitoring.md").read_text())
    assert set(re.findall(r"# TYPE (\w+)", text)) == set(documented)


@pytest.mark.long
def test_each_kind_of_model_error_has_its_label(reins, admin):
    reins.entry.update(stall_s=3, retry_s=0)
    steps = {
        "auth": Status(401),
        "quota": Status(402),
        "config": Status(404),
        "rate_limit": Status(429, headers={"retry-after": "0.01"}),
        "server": Status(500),
        "timeout": Stream([SILENCE]),
        "connection": Stream([b": hello\n\n"], cut=True),
        "blocked": Status(400, {"error": {"code": "content_filter"}}),
    }
    for kind, step in steps.items():
        reins.model.script = [step]
        admin.submit(kind)
        wait_for(lambda: admin.status(kind) not in {"queued", "running"})  # noqa: B023
    assert above_zero(admin, "reins_model_errors_total") == dict.fromkeys(steps, 1)
    assert above_zero(admin, "reins_model_failures_total")["main"] >= 3


def test_waiting_jobs_are_the_queues_depth(reins, server, admin):
    server.settings["slots"] = 1
    go = threading.Event()
    reins.model.script = [once(go.is_set, "Done.")]
    for id in "abc":
        admin.submit(id)
    wait_for(lambda: reins.model.requests)
    assert above_zero(admin, "reins_queue_depth") == {"single": 2}
    assert list(above_zero(admin, "reins_queue_oldest_seconds")) == ["single"]
    assert scrape(admin)["reins_slots_used"] == 1
    go.set()
    admin.wait("c")
    assert not above_zero(admin, "reins_queue_depth")


def test_webhooks_are_counted_and_a_stranger_adds_no_series(
    reins, server, admin, service, webhooks
):
    reins.agent["notify"] = ["out"]
    service.answer = lambda _: (500, "no")
    before = scrape(admin)
    server.nobody.ask("POST", "/v1/hooks/made-up", {}, 401)
    server.nobody.ask("POST", "/v1/hooks/ci", {}, 401)
    for body, status in (b"[]", 400), (b"{}", 201):
        headers = {"X-Hub-Signature-256": sign(body, KEY)}
        server.nobody.ask("POST", "/v1/hooks/ci", body, status, headers)
    wait_for(lambda: "failed" in above_zero(admin, "reins_webhook_calls_total"))
    after = scrape(admin)
    assert after.keys() == before.keys()
    assert {value for name, value in after.items() if name.startswith("reins_hook_")} == {1}
    assert after["reins_http_unauthorized_total"] == 2


def test_a_refused_reload_shows_until_one_is_accepted(reins, server, admin):
    server.start()
    for slots, refused in ("many", 1), (3, 0):
        server.settings["slots"] = slots
        server.reload()
        assert scrape(admin)["reins_config_refused"] == refused


def await_health(server, status):
    wait_for(lambda: server.nobody.ask("GET", "/healthz").status == status, every=0.05)


def failures(server):
    return re.findall(r"the health check of the (.*fails.*)", server.written(server.running.stderr))


@pytest.fixture
def bwrap(reins):
    """A bubblewrap that notes each start, and is refused while the returned file exists."""
    wrapper, refusal = reins.folder / "bin/bwrap", reins.folder / "refuse"
    wrapper.parent.mkdir()
    wrapper.write_text(
        f"#!/bin/bash\necho >>{reins.folder}/starts\n"
        f"[ -e {refusal} ] && echo 'bwrap: No permissions to create new namespace' && exit 1\n"
        f'exec {shutil.which("bwrap")} "$@"\n'
    )
    wrapper.chmod(0o755)
    reins.env["PATH"] = f"{wrapper.parent}:{reins.env['PATH']}"
    refusal.touch()
    return refusal


def test_a_refused_sandbox_shows_before_any_job_and_clears_by_itself(reins, server, admin, bwrap):
    assert server.nobody.get("/healthz", 503)["error"]["message"] == UNHEALTHY
    assert above_zero(admin, "reins_health_failing") == {"sandbox": 1}
    reins.model.script = [bash("true")]
    admin.submit()
    admin.wait(status="failed")
    assert "local" in above_zero(admin, "reins_vm_start_failures_total")
    bwrap.unlink()
    await_health(server, 200)
    starts = (reins.folder / "starts").read_text()
    for _ in range(50):
        assert server.nobody.get("/healthz") == {"status": "ok"}
    assert (reins.folder / "starts").read_text() == starts
    (failure,) = failures(server)
    assert "No permissions to create new namespace" in failure
    assert not list(reins.state.glob("probe/boxes/*")) and not list(reins.state.glob(".probe*"))


@pytest.mark.long
def test_a_failing_server_leaves_jobs_to_a_healthy_one(reins, postgres, bwrap):
    with closing(Servers(reins, postgres, count=2)) as servers:
        broken, healthy = servers.members
        healthy.reins.env["PATH"] = os.environ["PATH"]
        reins.model.script = by_turn(bash("true"))
        ann = servers.user("ann")
        broken.nobody.get("/healthz", 503)
        ann.submit("alone")
        ann.wait("alone", status="failed")
        healthy.start()
        for id in "abcd":
            ann.submit(id)
        for id in "abcd":
            ann.wait(id)
        bwrap.unlink()
        wait_for(lambda: "passes again" in broken.written(broken.running.stderr))
        healthy.freeze()
        ann.submit("repaired")
        ann.wait("repaired")


def test_a_dead_provider_or_host_is_no_reason_to_fail(reins, server, admin, bwrap):
    with closed_port() as closed:
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        reins.entry.update(url=f"http://{address}/v1", retry_s=0)
        reins.config["vms"] = {"far": {"driver": "ssh", "hosts": [address]}}
        admin.submit()
        admin.wait(status="parked")
    assert above_zero(admin, "reins_model_errors_total") == {"connection": 1}
    server.nobody.get("/healthz")


@pytest.mark.long
def test_a_missing_container_engine_fails_unless_no_agent_needs_a_vm(reins, server):
    reins.config["vms"] = {"box": {"driver": "container", "image": "x", "engine": "no-such-engine"}}
    server.nobody.get("/healthz", 503)
    assert "no-such-engine" in failures(server)[0]
    reins.agent["tools"] = ["plan"]
    server.reload()
    await_health(server, 200)


@pytest.mark.long
def test_a_dead_spawner_fails(server):
    server.nobody.get("/healthz")
    pid = server.running.process.pid
    (spawner,) = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    os.kill(int(spawner), signal.SIGKILL)
    await_health(server, 503)
    assert "the spawner has died" in failures(server)[0]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
@pytest.mark.long
def test_a_full_disk_fails_until_there_is_room(reins, server):
    with mounted(reins.state, "tmpfs", "size=48m"):
        server.nobody.get("/healthz")
        subprocess.run(["fallocate", "-l", "36M", reins.state / "filler"], check=True)
        await_health(server, 503)
        assert "is full" in failures(server)[0]
        (reins.state / "filler").unlink()
        await_health(server, 200)
        server.stop()


@pytest.mark.long
def test_a_database_that_only_reads_fails(reins, server, postgres):
    def set_read_only(value):
        postgres.sql(
            "SET default_transaction_read_only = off;"
            f"ALTER DATABASE {postgres.name} SET default_transaction_read_only = {value};"
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
            " WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )

    reins.config["store"] = postgres.url()
    server.nobody.get("/healthz")
    set_read_only("on")
    await_health(server, 503)
    assert "read-only" in failures(server)[0]
    set_read_only("off")
    await_health(server, 200)
    server.stop()


@pytest.mark.long
def test_a_store_that_hangs_fails(reins, server, on_sqlite):
    server.nobody.get("/healthz")
    with closing(sqlite3.connect(reins.state / "store.db", timeout=60)) as store:
        store.execute("BEGIN IMMEDIATE")
        await_health(server, 503)
    assert "store fails: it has not answered" in failures(server)[0]
    await_health(server, 200)


@pytest.mark.long
def test_a_scheduler_that_cannot_take_jobs_fails(reins, server):
    server.nobody.get("/healthz")
    reins.query("ALTER TABLE batches RENAME TO hidden")
    await_health(server, 503)
    assert failures(server)[0].startswith("scheduler")
    reins.query("ALTER TABLE hidden RENAME TO batches")
    await_health(server, 200)
