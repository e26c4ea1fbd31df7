"""`reins serve --replace`, and what a stopping server does with the requests that it has."""

import json
import os
import random
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.harness import wait_for
from tests.support.model import bash, by_turn

WAIT = "echo once >>n; touch ~/begun; until [ -e ~/go ]; do sleep 0.01; done; cat n"


def try_replace(reins, server, *flags, **options):
    address = f"127.0.0.1:{server.port}"
    return reins("serve", "--replace", "--listen", address, *flags, code=2, **options).err


@pytest.mark.smoke
def test_a_command_and_its_client_outlive_the_server(reins, server):
    reins.env.update(REINS_TOKEN=server.user("ann").token)
    reins.model.script = by_turn(bash(WAIT))
    job = reins.start("run", "Go.", "--project", "app", "--server", server.url, "--out", reins.out)
    wait_for(lambda: reins.box_has("begun"))
    server.replace()
    server.replace()
    reins.touch_in_box("go")
    assert "cannot reach" not in job.finish(0).err
    assert reins.model.requests[-1].results == ["once\n"] and reins.result["warnings"] == []


def test_the_old_server_stays_if_the_new_one_could_not_start(reins, server):
    ann = server.user("ann")
    ann.get("/v1/jobs")
    key = reins.env.pop("MODEL_KEY")
    assert "MODEL_KEY" in try_replace(reins, server)
    reins.env["MODEL_KEY"] = key
    (reins.folder / "bad.pem").write_text("no")
    server.settings["tls"] = dict.fromkeys(["certificate", "key"], str(reins.folder / "bad.pem"))
    assert "the old server keeps running: server.tls" in try_replace(reins, server)
    del server.settings["tls"]
    if reins.database:
        reins.query("INSERT INTO schema_version VALUES (1000)")
    else:
        reins.query("PRAGMA user_version = 1000")
    assert "written by a newer reins: it has schema 1000" in try_replace(reins, server)
    assert ann.get("/v1/jobs")["jobs"] == []


@pytest.mark.long
def test_the_old_server_stays_if_the_config_has_lost_its_store(reins, server):
    reins.use_postgres()
    ann = server.user("ann")
    ann.get("/v1/jobs")
    url = reins.config.pop("store")
    assert "has its store on PostgreSQL" in try_replace(reins, server)
    reins.config["store"] = "typo"
    assert "does not begin with postgresql://" in try_replace(reins, server)
    reins.config["store"] = url
    assert ann.get("/v1/jobs")["jobs"] == []


@pytest.mark.long
def test_the_old_server_stays_if_the_config_names_an_empty_database(
    reins, server, on_sqlite, postgres
):
    server.start()
    reins.config["store"] = postgres.url()
    assert "reins store copy" in try_replace(reins, server)
    del reins.config["store"]
    assert server.nobody.get("/openapi.json")


def test_only_a_running_server_of_this_state_folder_is_replaced(reins, server):
    server.start()
    typo = reins.folder / "typo"
    assert "no server on" in try_replace(reins, server, "--state", typo) and not typo.exists()
    assert "--replace" in reins("serve", "--listen", f"127.0.0.1:{server.port}", code=2).err
    server.kill()
    assert "no server on" in try_replace(reins, server)
    server.start().replace()


def test_a_server_that_systemd_runs_is_left_to_it(reins, server):
    server.start(before=["sh", "-c", 'SYSTEMD_EXEC_PID=$$ exec "$@"', "sh"])
    assert "systemctl restart" in try_replace(reins, server)
    assert server.nobody.get("/openapi.json")


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_takes_over_as_the_servers_user(reins, server):
    reins.become_ordinary_user()
    server.start()
    user, reins.user = reins.user, None
    server.replace()
    assert os.stat(f"/proc/{server.running.process.pid}").st_uid == user
    reins.user = user
    assert server.nobody.get("/openapi.json")


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_a_server_hands_over_only_to_its_own_user(reins, server):
    reins.become_ordinary_user()
    server.start()
    (reins.state / "server.json").unlink()  # so root stays root
    user, reins.user = reins.user, None
    assert "it runs as another user" in try_replace(reins, server)
    reins.user = user
    assert server.nobody.get("/openapi.json")


def test_a_stopping_server_answers_the_request_that_it_has(reins, server):
    ann, connection = server.user("ann"), server.connect()
    body = json.dumps({"id": "late", "task": "Go.", "project": "app"}).encode()
    connection.putrequest("POST", "/v1/jobs")
    connection.putheader("Authorization", f"Bearer {ann.token}")
    connection.putheader("Content-Length", len(body))
    connection.putheader("Expect", "100-continue")
    connection.endheaders()
    assert connection.sock.recv(100).startswith(b"HTTP/1.1 100")
    server.running.signal(signal.SIGSTOP).signal(signal.SIGTERM)
    connection.send(body)
    server.running.signal(signal.SIGCONT)
    assert connection.getresponse().status == 201
    server.running.finish(0)
    server.start()
    ann.wait("late")


@pytest.mark.long
@pytest.mark.parametrize("engine", ["sqlite", "postgres"])
def test_no_job_fails_and_no_command_runs_twice(reins, server, engine):
    """The setup, each call and the check append to a file in their VM while servers come and go."""
    if engine == "postgres":
        reins.use_postgres()
    seed = int(os.environ.get("REINS_SEED", 1))
    print("REINS_SEED =", seed)
    pauses, steps = random.Random(seed), ["setup", "a", "b", "c", "d"]

    def append(word):
        return f"echo {word} >>~/ran; sleep 0.{pauses.randrange(1, 4)}"

    reins.config["vms"] = {"box": {"driver": "local", "setup": append("setup")}}
    reins.agent["vm"] = "box"
    reins.agent["check"] = append("check") + '; [ "$(xargs <~/ran)" = "setup check" ]'
    calls = [bash(f"touch {word}; {append(word)}; xargs <~/ran") for word in steps[1:]]
    reins.model.script = by_turn(*calls, lambda request: request.results[-1])
    ann, is_done = server.user("ann"), threading.Event()
    server.start()

    def run_jobs(prefix):
        count = 0
        while not is_done.is_set():
            count += 1
            job = ann.wait(ann.submit(f"{prefix}{count}")["id"])
            assert job["warnings"] == [] and job["check"]["passed"] and job["turns"] == 5, job
            assert job["answer"].split() == steps
        return count

    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(run_jobs, prefix) for prefix in "xyz"]
        try:
            for _ in range(25):
                seen = len(reins.model.requests) + pauses.randrange(3)
                wait_for(
                    lambda n=seen: len(reins.model.requests) >= n or any(c.done() for c in clients)
                )
                server.replace()
        finally:
            is_done.set()
    assert all(client.result() for client in clients)
