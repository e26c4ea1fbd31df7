"""Writing and opening the report of a large evaluation."""

import random
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

from tests.bench.bench import peak_or_zero, report
from tests.support.eval_results import (
    command_step,
    new_file_patch,
    trials_of,
    write_results,
    write_trial,
)
from tests.support.harness import Reins
from tests.web.browser import Browser
from tests.web.network import keep_to_loopback

TIME_TO_FRAME = """
const [selector, done] = arguments;
const poll = () => requestAnimationFrame(() =>
    document.querySelector(selector) ? setTimeout(() => done(performance.now())) : poll());
poll();
"""


def fill(out, count):
    """Each trial has about 50 KB of text. It is this project's code, to compress as code does."""
    rng, root = random.Random(1), Path(__file__).parents[2]
    code = "".join(path.read_text() for path in sorted(root.glob("actors/**/*.c")))

    def some(size):
        start = rng.randrange(len(code) - size)
        return code[start : start + size]

    lines = []
    for run in ("small", "large"):
        lines += trials_of(run, [rng.choices([0, 1], k=5) for _ in range(count // 10)])
    write_results(out, lines)
    for line in lines:
        steps = [command_step(some(60), some(2500), some(200)) for _ in range(15)]
        write_trial(out, line["id"], steps, new_file_patch("a.c", some(3000).splitlines()))


def write(reins, count):
    """Returns the report, and the CPU time and the peak memory of writing it."""
    out = reins.folder / f"out{count}"
    fill(out, count)
    before, peak = resource.getrusage(resource.RUSAGE_CHILDREN), 0
    running = reins.start("eval", "report", out)
    while running.process.poll() is None:
        peak = max(peak, peak_or_zero(running))
        time.sleep(0.01)
    running.finish(0)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return out / "report.html", sum(after[:2]) - sum(before[:2]), peak


def open_in_chromium(folder, page):
    keep_to_loopback()
    browser, opens, clicks, busy = Browser(folder), [], [], []
    try:
        for _ in range(5):
            browser.reset()
            browser.devtools("Performance.disable", {})
            browser.devtools("Performance.enable", {"timeDomain": "threadTicks"})
            browser.driver.get(page.as_uri())
            opens.append(browser.driver.execute_async_script(TIME_TO_FRAME, ".plot svg"))
            metrics = browser.devtools("Performance.getMetrics", {})["metrics"]
            busy += [each["value"] * 1000 for each in metrics if each["name"] == "TaskDuration"]
            began = browser.js("document.querySelector('a.chip').click(); return performance.now()")
            clicks.append(browser.driver.execute_async_script(TIME_TO_FRAME, ".turn") - began)
    finally:
        browser.driver.quit()
    report("opening that report in Chromium", median(opens), "ms", 2000)
    report("CPU time of the page's thread for that", median(busy), "ms")
    report("opening one of its trials", median(clicks), "ms", 200)


def eval_report(_):
    reins = Reins()
    try:
        _, few, _ = write(reins, 500)
        page, many, peak = write(reins, 5000)
        report("CPU to write the report of 5,000 trials", many, "s")
        report("the same, against 500 trials", many / few, "x", 10)
        report("peak memory of that", peak, "MB", 25)
        report("its size", page.stat().st_size / 1e6, "MB")
        # A process of its own keeps the browser's network namespace from the other benchmarks.
        with ProcessPoolExecutor(1) as process:
            process.submit(open_in_chromium, reins.folder, page).result()
    finally:
        reins.close()
