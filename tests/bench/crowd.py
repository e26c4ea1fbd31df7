"""One server with very many jobs at once."""

import re
import resource
import time
from contextlib import closing
from dataclasses import dataclass

from tests.bench.bench import Bench, peak_megabytes, report
from tests.bench.crowd_model import CrowdModel
from tests.support.harness import ROOT, wait_for
from tests.support.model import read
from tests.support.server import Server

# Waiting requests are compressed, so the files must be real code, which repeats itself little.
SOURCE = "".join(file.read_text() for file in sorted((ROOT / "store").glob("*.c")))
NOTES = {f"notes{n}": SOURCE[n * 8150 : (n + 1) * 8150] for n in range(5)}
REQUEST_BYTES = 55_000  # with the prompt and the tools, which take 5 KB


@dataclass
class Crowd:
    seconds: float
    megabytes: float
    delay_ms: float


def delay_p99(metrics):
    """Returns the upper bound of the histogram bucket that holds the 99th percentile."""
    buckets = re.findall(r'reins_loop_delay_seconds_bucket\{le="(.+)"\} (\d+)', metrics)
    return next(float(le) for le, count in buckets if int(count) >= 0.99 * int(buckets[-1][1]))


def run_jobs(count):
    """Submits jobs as fast as one client can. Each reads five files and then waits for the
    model."""
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    bench = Bench()
    bench.reins.files(NOTES)
    with closing(bench.reins), closing(CrowdModel([*map(read, NOTES), None])) as model:
        bench.reins.entry["url"] = model.url
        server = Server(bench.reins)
        server.settings.update(slots=count, each_user={"slots": count})
        ann = server.user("ann")
        server.start()
        began = time.perf_counter()
        for number in range(count):
            ann.submit(f"j{number}")
        wait_for(lambda: len(model.held) == count, 900, every=0.05)
        seconds = time.perf_counter() - began
        assert min(model.held) > REQUEST_BYTES
        metrics = ann.ask("GET", "/metrics").body.decode()
        assert f'reins_jobs{{status="running"}} {count}\n' in metrics
        return Crowd(seconds, peak_megabytes(server.running), delay_p99(metrics) * 1000)


def crowd(_):
    few, many = run_jobs(1000), run_jobs(10_000)
    report("10,000 jobs of 50 KB: until all wait", many.seconds, "s")
    report("  peak memory", many.megabytes, "MB", 700)
    report("  their requests, uncompressed", 10_000 * REQUEST_BYTES / 1e6, "MB")
    report("  the loop's delay, p99, at most", many.delay_ms, "ms", 20)
    report("  against 1,000 jobs: time", many.seconds / few.seconds, "x", 10)
    report("  against 1,000 jobs: memory", many.megabytes / few.megabytes, "x", 10)
