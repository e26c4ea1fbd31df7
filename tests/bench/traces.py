"""What tracing costs a turn and an exit, with a collector that works and with ones that do not."""

import time
from statistics import median

from tests.bench.bench import Bench, peak_or_zero, reads, report
from tests.support.collector import HANG, Collector
from tests.support.harness import wait_for
from tests.support.model import closed_port

TURNS, ROUNDS = 400, 5
ENDPOINT = "OTEL_EXPORTER_OTLP_ENDPOINT"


def measure(bench):
    """Returns a turn's time and the time from the last request to the exit, in ms, and the MB."""
    job, peak = bench.start([*reads(TURNS), "Done."]), 0
    wait_for(lambda: len(bench.model.exchanges) > TURNS, every=0.02)
    while job.process.poll() is None:
        peak = max(peak, peak_or_zero(job))
        time.sleep(0.002)
    ended = time.perf_counter() - bench.model.exchanges[-1].arrived
    job.finish(0)
    return median(bench.model.turn_times()[1:]) * 1000, ended * 1000, peak


def traces(_):
    working, hanging, holder = Collector(), Collector(), closed_port()
    hanging.answer = HANG
    urls = {
        "off": "",
        "on": working.url,
        "on, dead collector": f"http://127.0.0.1:{holder.getsockname()[1]}",
        "on, hanging collector": hanging.url,
    }
    benches = {name: Bench() for name in urls}
    for name, bench in benches.items():
        # The short delay makes the exporter work during the job, as it does during a real one.
        bench.reins.env |= {ENDPOINT: urls[name], "OTEL_BSP_SCHEDULE_DELAY": "100"}
    rounds = [{name: measure(bench) for name, bench in benches.items()} for _ in range(ROUNDS)]
    for name, bench in benches.items():
        turn, ending, peak = map(median, zip(*(one[name] for one in rounds), strict=True))
        report(f"`read` turn, traces {name}", turn, "ms", 2)
        report("  last request to exit", ending, "ms", 1200 if "hanging" in name else 200)
        report("  peak memory", peak, "MB")
        bench.reins.close()
    for closable in (working, hanging, holder):
        closable.close()
