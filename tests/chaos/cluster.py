"""Runs many jobs on three servers, while the servers are killed, stopped or frozen, and
PostgreSQL drops connections or restarts. The seed fixes the order of faults, not their timing."""

import argparse
import collections
import random
import sys
import time

from tests.support.cluster import Servers
from tests.support.harness import Reins, wait_for
from tests.support.model import bash, by_turn, edit, write
from tests.support.postgres import Database
from tests.support.server import read_events
from tests.support.sshd import Sshd

TURNS = 9
# The record of runs is outside the workspace, so that a sync cannot hide a repeated command.
RUNS = '"$WORKSPACE/../runs"'


def step(turn):
    return [
        bash(f"echo {turn} >> {RUNS}; sleep 0.1; echo {turn} >> log"),
        write(f"f{turn}", f"{turn}\n" * 3000),
        edit("log", f"\n{turn - 2}\n", f"\n[{turn - 2}]\n"),
    ][turn % 3]


STEPS = [*map(step, range(TURNS)), bash(f"cp {RUNS} runs; cat runs")]
COMMANDS = "".join(f"{turn}\n" for turn in range(0, TURNS, 3))


class Trial:
    def __init__(self, slots):
        self.reins = reins = Reins()
        self.database, self.sshd = Database(), Sshd(reins.folder / "sshd")
        self.servers = Servers(reins, self.database)
        self.servers.settings["slots"] = slots
        reins.files({"log": "start\n"})
        reins.config["vms"] = {"host": self.sshd.vm(orphan_s=600)}
        reins.model.script = by_turn(*STEPS)
        self.ann = self.servers.user("ann")
        self.servers.start()

    def number(self, sql):
        return int(self.database.sql(f"SELECT count(*) FROM {sql}")[0])

    def unfinished(self):
        return self.number("jobs WHERE status IN ('running', 'parked') OR holder IS NOT NULL")

    def await_progress(self, replies):
        goal = len(self.reins.model.requests) + replies
        wait_for(lambda: len(self.reins.model.requests) >= goal or not self.unfinished(), 300, 0.1)

    def kill(self, member):
        member.kill()
        self.await_progress(1)
        member.start()

    def stop(self, member):
        member.stop()
        member.start()

    def freeze_briefly(self, member):
        member.freeze()
        time.sleep(1)
        member.thaw()

    def freeze_past_its_lease(self, member):
        member.freeze()
        time.sleep(13)
        member.thaw()

    def cut_connections(self, _):
        others = "datname = current_database() AND pid <> pg_backend_pid()"
        self.database.sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")

    def restart_postgres(self, _):
        self.database.cluster.crash()
        time.sleep(1)
        self.database.cluster.start()

    def check(self, id, expected):
        job = self.ann.get(f"/v1/jobs/{id}")
        assert job["status"] == "done", f"it is {job['status']}: {job['reason']}"
        with self.ann.open("GET", f"/v1/jobs/{id}/events?follow=false") as stream:
            events = [event["data"] for event in read_events(stream)]
        ends = [event["data"]["status"] for event in events if event["type"] == "end"]
        assert [end for end in ends if end != "parked"] == ["done"], f"it ended as {ends}"
        results = [event["data"]["text"] for event in events if event["type"] == "result"]
        assert results[-1] == COMMANDS, f"a command did not run exactly once: {results}"
        overlay = self.ann.ask("GET", f"/v1/jobs/{id}/overlay.zip", status=200).body
        assert expected in (None, overlay), f"the zip differs: {results}"
        return overlay

    def close(self):
        self.servers.close()
        self.reins.close()
        self.sshd.close()


FAULTS = [
    Trial.kill,
    Trial.stop,
    Trial.freeze_briefly,
    Trial.freeze_past_its_lease,
    Trial.cut_connections,
    Trial.restart_postgres,
]


def disturb(trial, rng, rounds, pace):
    """Each round has every fault once. The long freeze is last, since jobs end meanwhile."""
    faults = collections.Counter()
    for _ in range(rounds):
        order = rng.sample(FAULTS, len(FAULTS))
        for fault in sorted(order, key=lambda fault: fault is Trial.freeze_past_its_lease):
            trial.await_progress(rng.randint(1, pace))
            if trial.unfinished():
                faults[fault.__name__.replace("_", " ")] += 1
                fault(trial, rng.choice(trial.servers.members))
    return faults


def run(trial, jobs, seed):
    trial.ann.submit("calm")
    trial.ann.wait("calm")
    expected, ids = trial.check("calm", None), [f"j{number}" for number in range(jobs)]
    for id in ids:
        trial.ann.submit(id)
    faults = disturb(trial, random.Random(seed), max(jobs // 25, 1), 8)
    wait_for(lambda: not trial.unfinished(), 600, 0.2)
    wait_for(lambda: trial.ann.ask("GET", "/v1/me").status == 200)
    failures = []
    for id in ids:
        try:
            trial.check(id, expected)
        except AssertionError as error:
            failures.append(f"seed {seed}, job {id}: {error}")
    for fault, count in sorted(faults.items()):
        print(f"{count:4} times: {fault}")
    print(f"{trial.number('jobs WHERE epoch > 1')} jobs were resumed")
    print(*failures, f"{jobs - len(failures)} of {jobs} jobs passed", sep="\n")
    for member in trial.servers:
        member.stop()
    return 1 if failures or trial.reins.model.violations else 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    trial = Trial(slots=2)
    try:
        return run(trial, arguments.jobs, arguments.seed)
    finally:
        trial.close()


if __name__ == "__main__":
    sys.exit(main())
