"""The store's second engine. `make test-postgres` runs other files on it too."""

import os
import signal
import socket
import subprocess
import threading

import pytest

from tests.support.cluster import DatabaseRelay
from tests.support.harness import BUILT, wait_for
from tests.support.model import bash, by_turn, call, edit, read, write
from tests.support.sshd import Listener


@pytest.fixture(autouse=True)
def on_postgres(reins):
    reins.use_postgres()


def test_the_stores_own_suite_passes(reins):
    env = {**os.environ, "REINS_TEST_URL": reins.config["store"]}
    done = subprocess.run([BUILT / "tests/unit/test_store"], env=env, capture_output=True)
    assert done.returncode == 0 and b"[  SKIPPED ] 1 " in done.stderr, done.stderr.decode()


def test_processes_that_start_together_migrate_once(reins):
    for running in [reins.start("user", "add", f"u{n}") for n in range(6)]:
        running.finish(0)
    assert reins.query("SELECT count(*) FROM identity") == [(1,)]
    assert reins("audit", "verify", "--json").json["entries"] == 12
    assert not (reins.state / "store.db").exists()
    reins.query("INSERT INTO schema_version VALUES (1000)")
    assert "newer reins" in reins("serve", "--listen", "127.0.0.1:0", code=2).err


def test_a_wrong_address_or_password_is_explained_and_not_shown(reins):
    reins.database.role("guarded", "SUPERUSER PASSWORD 'right-one' IN ROLE with_password")
    right = reins.database.url("guarded:right-one")
    for url, cause in [
        (right.replace("right-one", "hush-hush"), "password authentication failed"),
        (right.replace("right-one", "hush-hush").replace("5432", "1"), "No such file"),
        (right.replace("right-one", "hush@hush"), "not a URL"),
        (right.replace("right-one", "hush%zz"), "not a URL"),
        ("mysql://guarded:hush@/db", "does not begin with postgresql://"),
    ]:
        reins.config["store"] = url
        done = reins("ls", code=None)
        assert done.code and cause in done.err and "hush" not in done.err, done.err
    reins.config["store"] = reins.database.url("guarded")
    (reins.home / "passwords").write_text("*:*:*:guarded:right-one\n")
    (reins.home / "passwords").chmod(0o600)
    reins.env["PGPASSFILE"] = str(reins.home / "passwords")
    assert "right-one" not in reins.run(bash("env"))[0]


def test_any_text_comes_back_as_it_was(reins):
    reins.project = reins.project.rename(reins.folder / "caf\U0010ffe9")
    reins.files({"a": "text\n"})
    reins.run(write("b", "\U0010ffe9 \0"), task="Keep \U0010ffff.")
    assert reins.final_files()["b"] == "\U0010ffe9 \0".encode()
    assert reins.events()[0]["data"]["task"] == "Keep \U0010ffff."
    reins.model.script = [read("a")]
    reins("send", "job", "And \U0010ff80.")
    assert "And \U0010ff80." in reins.model.requests[-1].texts


def test_what_another_machine_has_freed_is_stored_again(reins):
    reins.files({"a": "text\n"})
    os.utime(reins.project / "a", (1, 1))
    for _ in range(2):
        assert "text" in reins.run(read("a"))[0]
        reins("rm", "job")
        assert reins("gc", "--json", "--state", reins.folder / "elsewhere").json["blobs"]


def before_locking(reins, prefix, statement):
    reins("ls")
    reins.query(
        f"CREATE FUNCTION meddle() RETURNS trigger AS $$ BEGIN {statement}; RETURN NEW; END $$"
        " LANGUAGE plpgsql; CREATE TRIGGER meddling BEFORE INSERT ON locks FOR EACH ROW"
        f" WHEN (NEW.key LIKE '{prefix}%') EXECUTE FUNCTION meddle()"
    )


@pytest.mark.parametrize("prefix", ["/warm-", "/server-"])
def test_a_server_does_not_start_without_its_locks(reins, prefix):
    before_locking(reins, prefix, "RAISE 'no'")
    done = reins("serve", "--listen", "127.0.0.1:0", code=5)
    assert "cannot take a lock" in done.err and not done.out


@pytest.mark.parametrize("prefix", ["/warm-", "/server-"])
def test_a_server_that_waits_for_a_lock_can_be_stopped(reins, prefix):
    before_locking(reins, prefix, "PERFORM pg_sleep(600)")
    serving = reins.start("serve", "--listen", "127.0.0.1:0")
    asleep = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = "
    wait_for(lambda: reins.query(asleep + "current_database()"), every=0.1)
    serving.signal(signal.SIGTERM).finish(0, seconds=20)


def test_a_check_and_a_build_have_vms_with_no_job(reins):
    assert "runs on Linux" in reins("check").out
    reins.run(write("a", "made\n"))
    build = ["overlay", "build", reins.out / "overlay.zip", "-C", reins.project, "--", "cat a"]
    assert reins(*build).out == "made\n"


class AnswerLoser(Listener):
    """A relay to PostgreSQL that cuts the connection instead of passing on one commit's
    response."""

    def __init__(self, reins, mark):
        self.target, self.mark = str(reins.database.cluster.folder / ".s.PGSQL.5432"), mark
        bound = socket.socket(socket.AF_UNIX)
        bound.bind(str(reins.folder / ".s.PGSQL.5432"))
        super().__init__(bound)

    def serve(self, near):
        far, doomed = socket.socket(socket.AF_UNIX), []
        far.connect(self.target)
        for pair in [(near, far, True), (far, near, False)]:
            threading.Thread(target=self.carry, args=(*pair, doomed), daemon=True).start()

    def carry(self, source, sink, is_upward, doomed):
        try:
            while data := source.recv(1 << 20):
                if is_upward and self.mark and self.mark in data:
                    self.mark = None
                    doomed.append(True)
                if doomed and not is_upward and b"COMMIT" in data:
                    break
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)
        except OSError:
            pass


@pytest.mark.parametrize("mark", [b'"stop":"tool_calls"', b'"text":"ran'])
def test_a_commit_whose_answer_is_lost_counts_once(reins, mark):
    loser = AnswerLoser(reins, mark)
    reins.config["store"] = reins.config["store"].replace(
        str(reins.database.cluster.folder), str(reins.folder)
    )
    reins.model.script = by_turn(bash("echo ran | tee -a log"))
    reins.run(code=None)
    reins.run()
    assert not loser.mark and reins.final_files() == {"log": b"ran\n"}
    assert len(reins.model.requests) == 2
    assert [e["type"] for e in reins.events()].count("result") == 1
    assert reins("audit").out.count("tee -a") == 1
    loser.close()


@pytest.mark.parametrize("engine", ["postgres", "sqlite"])
def test_grep_keeps_the_order_across_its_batches(reins, engine):
    if engine == "sqlite":
        del reins.config["store"]
    names = [f"f{n:03}" for n in range(600)]
    reins.files({name: f"{name}\n" * (n % 3) for n, name in enumerate(names)} | {"g": "f001\n"})
    [found] = reins.run(call("grep", pattern=r"^f\d\d[15]$"))
    lines = [
        (name, i + 1) for n, name in enumerate(names) for i in range(n % 3) if n % 10 in (1, 5)
    ]
    assert found.splitlines() == [f"{name}:{i}:{name}" for name, i in lines] + ["g:1:f001"]


def test_an_edits_content_is_committed_with_its_result_and_not_read_back(reins):
    reins.files({"a": "v0\n"})
    relay, counts = DatabaseRelay(reins.database), []
    reins.config["store"] = relay.url()
    steps = [edit("a", f"v{n}\n", f"v{n + 1}\n") for n in range(60)]
    reins.model.script = lambda request: (
        counts.append(relay.counts["trips"]) or by_turn(*steps)(request)
    )
    reins.run()
    # Take the minimum, since the process's polling adds to some counts.
    assert min(b - a for a, b in zip(counts, counts[1:-1], strict=False)) == 2
    assert reins.final_files() == {"a": b"v60\n"}
    relay.close()
