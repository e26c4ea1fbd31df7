"""What a turn and a look at the job cost once the job has changed many files."""

import json
import time
from statistics import median

from tests.bench.bench import edits, report
from tests.bench.server import serving
from tests.support.harness import wait_for
from tests.support.model import bash, write

FEW, TENTH, MANY = 10, 4_000, 40_000
TURNS = 40


def make_files(count):
    return bash(
        f'seq 0 {count - 1} | awk \'{{ d = "new/" int($1 / 200);'
        ' if ($1 % 200 == 0) system("mkdir -p " d);'
        ' f = d "/f" $1 ".txt"; print $1 > f; close(f) }\''
    )


def milliseconds(action):
    began = time.perf_counter()
    action()
    return (time.perf_counter() - began) * 1000


def measure(count):
    """Returns times in milliseconds, by name, for a job that has made `count` files."""
    writes = [write(f"new/0/small{n}.txt", "x\n") for n in range(TURNS)]
    mixed = [s for n in range(TURNS) for s in (write("new/0/f0.txt", f"v{n}\n"), bash("true"))]
    steps = [make_files(count), *[bash("true")] * TURNS, *writes, *edits(TURNS), *mixed, None]
    with serving(steps) as (bench, server):
        ann = server.user("ann")
        ann.submit("job")
        wait_for(lambda: len(bench.model.exchanges) == len(steps), 300)
        turns = [seconds * 1000 for seconds in bench.model.turn_times()[1:]]
        gets = [milliseconds(lambda: ann.get("/v1/jobs/job")) for _ in range(8)]
        job = ann.get("/v1/jobs/job")
        assert len(job["changed"]) == count + TURNS + 1
        return {
            "write": median(turns[TURNS : 2 * TURNS]),
            "edit": median(turns[2 * TURNS : 3 * TURNS]),
            "bash true": median(turns[:TURNS]),
            "bash after a write": median(turns[3 * TURNS + 1 :: 2]),
            "replay": gets[0],
            "get": median(gets[1:]),
            "floor": milliseconds(lambda: json.loads(json.dumps(job))),
        }


def many_changes(_):
    few, tenth, many = measure(FEW), measure(TENTH), measure(MANY)
    for name in ("write", "edit", "bash true", "bash after a write"):
        report(f"{name}, 10 changed files", few[name], "ms")
        report("the same with 40,000, against 10", many[name] / few[name], "x", 2)
    report("replaying a log with 40,000 changed files", many["replay"], "ms")
    report("the same, against 4,000", many["replay"] / tenth["replay"], "x", 10)
    report("getting that job again", many["get"], "ms")
    report("printing and parsing its reply in Python", many["floor"], "ms")
