"""Runs one 30-turn job many times, with a kill -9 or a cut connection at a seeded random moment."""

import argparse
import collections
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from tests.support.harness import Reins, wait_for
from tests.support.model import bash, by_turn, edit, read, write
from tests.support.sshd import Relay, Sshd

TURNS = 30
FAULTS = ["kill on a local box", "kill over ssh", "cut ssh", "cut the model's connection"]
LOCAL_FORMS = ["view", "copy", "view as an ordinary user", "copy as an ordinary user"]


def step(turn):
    # The record of runs is outside the workspace, so that a sync cannot hide a repeated command.
    count = f'echo {turn} >> "$WORKSPACE/../${{RUNS:-tmp/runs}}"'
    return [
        bash(f"{count}; sleep 0.01; echo {turn} >> log; mkdir -p d{turn}; seq 9000 > d{turn}/n"),
        write(f"f{turn}", f"{turn}\n" * 3000),
        [edit("log", f"\n{turn - 2}\n", f"\n[{turn - 2}]\n"), read("log")],
        [bash(f"{count}; cat f{turn - 2} >> all; rm -r d{turn - 3}"), write("last", str(turn))],
    ][turn % 4]


STEPS = [*map(step, range(TURNS - 2)), bash('cp "$WORKSPACE/../${RUNS:-tmp/runs}" runs')]
COMMANDS = "".join(f"{turn}\n" for turn in range(TURNS - 2) if turn % 4 in (0, 3)).encode()


class Trial:
    def __init__(self, fault):
        self.reins = reins = Reins("anthropic")
        self.parts = []
        reins.files({"log": "start\n"})
        reins.model.script = by_turn(*STEPS)
        if "ssh" in fault:
            sshd = Sshd(reins.folder / "sshd")
            self.relay = Relay(sshd.port)
            self.parts = [self.relay, sshd]
            reins.config["vms"] = {"host": sshd.vm(self.relay.port, env={"RUNS": "runs"})}
        else:
            reins.config["vms"] = {"box": {"copy_on_write": "copy" not in fault}}
        if "ordinary user" in fault:
            reins.become_ordinary_user()
        if "connection" in fault:
            self.relay = Relay(reins.model.port)
            self.parts = [self.relay]
            reins.entry["url"] = f"http://127.0.0.1:{self.relay.port}/v1"

    def run(self, fault, turn, delay):
        """Injects the fault `delay` after the request for `turn`, or after the start if `turn`
        is -1."""
        job = self.reins.start_job()
        if turn is not None:
            wait_for(
                lambda: len(self.reins.model.requests) > turn or job.process.poll(), every=0.0005
            )
            time.sleep(delay)
        if turn is not None and "kill" in fault:
            job.kill()
            job = self.reins.start_job()
        elif turn is not None:
            self.relay.cut()
        job.finish(0)
        return (self.reins.out / "overlay.zip").read_bytes()

    def check(self):
        requests = self.reins.model.requests
        again = collections.Counter(request.turn for request in requests) - collections.Counter(
            range(TURNS)
        )
        assert again.total() <= 1, f"asked again for the turns {dict(again)}"
        assert self.reins.final_files()["runs"] == COMMANDS, "a command did not run exactly once"
        assert not any(text.startswith("Error") for text in requests[-1].results)
        assert self.reins.model.violations == [] and self.reins.boxes() == []
        return again.total()

    def close(self):
        self.reins.close()
        for part in self.parts:
            part.close()


def attempt(seed, expected):
    rng = random.Random(seed)
    fault, turn = rng.choice(FAULTS), rng.randrange(-1, TURNS)
    if "ssh" not in fault:
        fault += f", with a {rng.choice(LOCAL_FORMS)}"
    # The start, the first command and the end take longer than the turns between them.
    delay = rng.uniform(0, 0.25 if turn in (-1, 0, TURNS - 1) else rng.choice([0.003, 0.03]))
    trial = Trial(fault)
    try:
        assert trial.run(fault, turn, delay) == expected, "the zip differs"
        return fault, trial.check(), None
    except AssertionError as error:
        return fault, 0, f"seed {seed}: {fault}, {delay * 1000:.1f} ms into turn {turn}: {error}"
    finally:
        trial.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1, help="of the first run")
    arguments = parser.parse_args()
    calm = Trial(FAULTS[0])
    expected = calm.run(FAULTS[0], None, 0)
    assert calm.check() == 0
    calm.close()
    seeds = range(arguments.seed, arguments.seed + arguments.runs)
    with ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(lambda seed: attempt(seed, expected), seeds))
    failures = [failure for _, _, failure in outcomes if failure]
    for fault, count in sorted(collections.Counter(fault for fault, _, _ in outcomes).items()):
        print(f"{count:4} times: {fault}")
    print(f"{sum(again for _, again, _ in outcomes)} replies in flight were asked for again")
    print(*failures, f"{len(outcomes) - len(failures)} of {len(outcomes)} runs passed", sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
