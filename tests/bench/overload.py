"""A provider that fails at random, and one that has a real limit."""

import json
import random
import threading
import time
from contextlib import closing

from tests.bench.bench import report
from tests.support.harness import Reins
from tests.support.model import Status, call

SLOTS, TURNS, REPLY_S = 32, 30, 0.5


def run_batch(fails):
    """Returns the mean number of requests in flight while all slots are busy, and the refusal
    rate."""
    spans, refusals, lock = [], [], threading.Lock()
    active = set()

    def script(request):
        with lock:
            refusal = fails(len(active))
            if refusal:
                refusals.append(refusal)
                return refusal
            active.add(id(request))
        began = time.perf_counter()
        time.sleep(REPLY_S * random.uniform(0.5, 1.5))
        with lock:
            active.remove(id(request))
            spans.append((began, time.perf_counter(), request.turn))
        return call("glob", pattern=f"{request.turn}") if request.turn < TURNS else "Done."

    with closing(Reins()) as reins:
        reins.model.script = script
        lines = [{"id": n, "task": "Look.", "project": str(reins.project)} for n in range(SLOTS)]
        (reins.folder / "jobs").write_text("".join(json.dumps(line) + "\n" for line in lines))
        reins("batch", "jobs", "--out", "out", "-j", SLOTS)
    start = min(began for began, _, _ in spans)
    end = min(ended for _, ended, turn in spans if turn == TURNS)
    busy = sum(max(min(ended, end) - began, 0) for began, ended, _ in spans)
    return busy / (end - start), len(refusals) / len(spans)


def overload(_):
    rng = random.Random(1)
    for share in (0, 0.05):
        mean, _ = run_batch(lambda _, s=share: rng.random() < s and Status(rng.choice([502, 529])))
        name = f"requests in flight, -j {SLOTS}, {share:.0%} overloads"
        report(name, mean, "", 26, at_least=True)
    mean, refused = run_batch(lambda active: active >= 16 and Status(429))
    report("  with a limit of 16 at once", mean, "")
    report("  429s for each 100 replies", refused * 100, "")
