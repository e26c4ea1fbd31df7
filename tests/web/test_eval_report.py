"""report.html, opened from its file as a user opens it."""

import base64
import json
import random

import pytest
from selenium.webdriver import Keys

from tests.support.eval_results import (
    command_step,
    new_file_patch,
    trial,
    trials_of,
    write_results,
    write_trial,
)
from tests.support.evaluation import Evaluation
from tests.support.harness import Reins
from tests.support.model import bash, by_turn, write

MARKUP = "</script><!--<script><img src=x onerror=alert(1)><b id=made>\u202e"
SHOWN = MARKUP.replace("\u202e", "\\u{202e}")


class Report:
    def __init__(self, browser, reins):
        self.browser, self.reins = browser, reins
        self.out = reins.folder / "out"
        self.out.mkdir()
        self.file = self.out / "report.html"

    def open(self, lines=None):
        if lines is not None:
            write_results(self.out, lines)
            self.reins("eval", "report", self.out)
        self.browser.open(self.file.as_uri())
        self.browser.find(".plot svg")
        return self.browser

    def rows(self, section):
        return self.browser.js(
            """return [...document.querySelectorAll(`[aria-label="${arguments[0]}"] tbody tr`)]
                .map((row) => [...row.cells].map((cell) => cell.textContent));""",
            section,
        )


@pytest.fixture
def report(chromium):
    """Fails the test if the page threw, violated its CSP, or requested anything."""
    reins = Reins()
    chromium.requested(), chromium.console_errors()
    made = Report(chromium, reins)
    yield made
    requested, console_errors = chromium.requested(), chromium.console_errors()
    chromium.url = None
    chromium.reset()
    reins.close()
    assert console_errors == []
    assert {url for url in requested if not url.startswith("blob:")} == {made.file.as_uri()}


def two_runs():
    dear = {"input": 9000, "cached": 0, "output": 1000, "usd": 0.2}
    small = trials_of("small", [[1, 1], [1, 0], [0, 0], [None, 0.5]])
    small[4] |= {"status": "limit", "reason": "the turn limit was reached"}
    return small + trials_of("large", [[1, 1], [1, 1], [0, 0], [1, 1]], usage=dear)


def test_the_report_of_a_real_evaluation(report):
    evaluation = Evaluation(report.reins)
    evaluation.out = report.out
    report.reins.model.script = by_turn(bash("cat answer"), write("answer", "forty-one\n"))
    evaluation.tasks({})
    assert evaluation.run() == [0]
    assert evaluation.done.out.endswith(f"Report: {report.file}\n")
    page = report.open()
    page.click("✗", ".grid a")
    page.find("dialog .message", "Answer.")
    page.click("cat answer", "dialog summary")
    page.find("dialog pre.output", "?")
    page.click("Changes")
    page.find("dialog ins", "forty-one")
    page.click("Grader")
    page.find("dialog pre", "answer expected differ")


def test_the_figures_the_plot_and_the_grid(report):
    page = report.open(two_runs())
    summary = json.loads((report.out / "summary.json").read_text())
    interval = "{:.3f} to {:.3f}".format(*summary["runs"][0]["interval"])
    passes, graded = ["37.5%", "66.7%3 of 4 tasks"], "7 of 81 with no reward"
    assert report.rows("Runs")[0] == [
        *["1small", "0.500", interval, *passes, graded, "$0.08", "8.8K", "24 s"]
    ]
    (pair,) = report.rows("Comparisons")
    assert pair[:3] + pair[4:] == ["2large against 1small", "unclear", "+0.250", "4", "2", "0", "2"]

    assert page.texts(".plot svg > text")[-1] == "Cost per graded trial"
    small, large = (each.rect for each in page.all(".point circle"))
    assert small["x"] < large["x"] and small["y"] > large["y"]
    page.choose("unit", "task")
    assert len(page.all(".plot .dot")) == 8

    assert [row[1:] for row in report.rows("Tasks")] == [
        ["✓✓", "✓✓"],
        ["✓✗", "✓✓"],
        ["✗✗", "✗✗"],
        ["?0.5", "✓✓"],
    ]
    for name, tasks in {"never": ["t2"], "differ": ["t1", "t3"], "null": ["t3"]}.items():
        page.choose("filter", name)
        assert [row[0] for row in report.rows("Tasks")] == tasks
    page.type("[type=search]", "t0")
    page.find("p", "No task matches.")

    assert page.texts(".cause > summary") == [
        "4the grader exited with status 1",
        "1the job stopped: the turn limit was reached",
        "1the grader could not startno reward",
        "1the grader gave a partial reward",
    ]
    page.click("could not start")
    page.click("t3 #1")
    page.find("dialog", "No reward: the grader could not start")
    page.find("dialog", "This trial has no trajectory.json.")


def test_a_trial_opens_with_one_click_and_has_an_address(report):
    lines = two_runs()
    lines[3]["grade"] |= {"output": "1 failed, 2 passed", "rewards": {"style": 1}}
    patch = new_file_patch("a.py", ["def answer():", "    return 41"])
    write_trial(report.out, "t1.small.2", [command_step("make", "No rule.", "Let me try.")], patch)
    write_trial(report.out, "t1.large.1", [], new_file_patch("b.py", ["x = 42"]))
    page = report.open(lines)
    page.click("✗", ".grid a")
    page.find("dialog .message", "Fix it.")
    page.click("make", "dialog summary")
    page.find("dialog pre", "No rule.")
    page.click("Grader")
    page.find("dialog pre", "1 failed, 2 passed")
    page.find("dialog code", '{"style":1}')
    page.click("Changes")
    page.find("dialog .diff .code-keyword", "def")
    page.click("", "dialog a[title^='t1.large.1']")
    page.find("dialog .diff", "x = 42")
    page.driver.refresh()
    page.find("dialog .diff", "x = 42")
    page.driver.back()
    page.find("dialog .diff", "return 41")
    page.press(Keys.ESCAPE)
    page.gone("dialog")
    page.until(lambda: page.js("return location.hash") == "#/")
    page.click("✗", ".grid a")
    page.find("dialog .message", "Fix it.")


def test_text_stays_text_and_nothing_loads(report):
    line = trial(MARKUP, MARKUP, 1, None, id="t", reason=MARKUP)
    line["grade"] |= {"error": MARKUP, "output": MARKUP}
    said = f"{MARKUP} ![picture](http://127.0.0.1:9/a.png) [link](javascript:alert(1))"
    patch = new_file_patch("a.html", [MARKUP, "nul\0 and \udcff end"])
    write_trial(report.out, "t", [command_step(MARKUP, MARKUP, said)], patch, task=MARKUP)
    page = report.open([line])
    assert report.rows("Tasks")[0][0] == SHOWN
    page.click("?", ".grid a")
    page.click("bash", "dialog summary")
    for tab, places in {
        "Transcript": [".message", ".said", ".command", "pre.output", ".ending"],
        "Changes": [".line"],
        "Grader": [".note", "pre"],
    }.items():
        if tab != "Transcript":
            page.click(tab)
        for place in places:
            page.find(f"dialog {place}", SHOWN)
        assert page.js("return document.querySelector('img, #made, a:not([href^=\"#\"])')") is None
    page.click("Changes")
    page.find(".line", "nul\\u{0} and \ufffd end")

    violated = page.driver.execute_async_script(
        """addEventListener("securitypolicyviolation", (e) => arguments[0](e.effectiveDirective));
        fetch("data:,x").catch(() => {});"""
    )
    assert violated == "connect-src"
    page.console_errors()


def test_a_large_trial_is_cut_and_says_so(report):
    steps = [command_step(f"step {n}", f"start {'x' * 900} end") for n in range(9000)]
    patch = new_file_patch("a.lock", ["locked " * 10] * 40_000) + new_file_patch("z.c", ["int z;"])
    write_trial(report.out, "t0.a.1", steps, patch)
    write_trial(report.out, "t1.a.1", [], "".join(new_file_patch(n, "ab") for n in range(30_000)))
    write_trial(report.out, "t2.a.1", [], new_file_patch("key", ["hunter2"]))
    (report.out / "t2.a.1/trajectory.json").write_text("{")
    lines = trials_of("a", [[0], [0], [1]])
    lines[2]["secrets"] = ["key"]
    page = report.open(lines)
    page.find("footer", "The text of 2 trials is cut to about 2.0 MiB.")
    page.go("trial/t0.a.1")
    page.find("dialog .notice", "Parts of this trial are cut")
    page.click("step 0", "dialog summary")
    page.find("dialog pre", "bytes omitted")
    page.js(
        "const more = document.querySelector('dialog .more'); while (!more.hidden) more.click()"
    )
    page.find("dialog .note", "steps omitted.")
    page.find("dialog summary", "step 8999")
    page.click("Changes")
    page.find("dialog .diff", "int z;")
    assert page.texts("dialog .file > summary") == ["a.locknewcut", "z.cnew+1 −0"]
    page.go("trial/t1.a.1?tab=changes")
    page.find("dialog .note", "more files omitted.")
    page.go("trial/t2.a.1?tab=changes")
    page.find("dialog .note", "contains a known secret")
    page.click("Transcript")
    page.find("dialog .note", "trajectory.json is damaged.")
    assert not page.all("dialog .notice")


@pytest.mark.long
def test_a_full_page_leaves_out_trials_that_passed(report):
    noise = base64.b64encode(random.Random(1).randbytes(1_400_000)).decode()
    lines = trials_of("a", [[1]] * 40 + [[0]] * 10)
    for line in lines:
        write_trial(report.out, line["id"], [command_step("cat noise", noise)])
    page = report.open(lines)
    assert report.file.stat().st_size < 67 * 2**20
    page.find("footer", "trials is left out.")
    page.go("trial/t49.a.1")
    page.find("dialog summary", "cat noise")
    page.go("trial/t39.a.1")
    page.find("dialog .notice", "This trial’s text is left out")


def test_5000_trials_are_drawn_in_batches_and_fit_a_phone(report):
    rewards = [[task % 2] * 5 for task in range(500)]
    report.browser.resize(390, 800, mobile=True)
    page = report.open(trials_of("a-model-with-a-long-name" * 3, rewards) + trials_of("b", rewards))
    assert page.js("return document.documentElement.scrollWidth") == 390
    assert len(report.rows("Tasks")) == 150
    page.click("350 tasks left")
    assert len(report.rows("Tasks")) == 300
    page.type("[type=search]", "t499")
    page.click("✓", ".grid a")
    page.find("dialog h2", "t499")


@pytest.mark.parametrize("rewards", [[], [[None]], [[-5], [1200.5]], [[1e308], [-1e308]]])
def test_unusual_rewards_and_no_price(report, rewards):
    page = report.open(trials_of("a", rewards, usage={"input": 5, "output": 5, "usd": None}))
    text = page.js("return document.querySelector('main').outerHTML")
    assert not any(word in text for word in ("NaN", "undefined", "Infinity"))
    assert [row[5] for row in report.rows("Runs")] == ["unknown"] * bool(rewards)
