"""A live transcript: streaming, a restart of the server, markup, and great length."""

import threading

from tests.support import wire
from tests.support.harness import once, wait_for
from tests.support.model import Reply, Stream, bash, call, read, write

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script><blink>&amp;"


def test_a_reply_shows_while_it_is_written_and_then_once(site, page):
    watched, seen = threading.Event(), threading.Event()

    def pieces():
        wait_for(watched.is_set)
        yield wire.chunk({"content": "The first half"})
        wait_for(seen.is_set)
        yield from wire.stream_chat(Reply(", and the second."), [])

    site.script(Stream(pieces()))
    site.ann.submit()
    page.go("jobs/job")
    page.find(".message", "Do the task.")
    watched.set()
    page.find(".draft", "The first half")
    seen.set()
    page.find(".ending", "done")
    assert page.texts(".said") == ["The first half, and the second."]


def test_it_resumes_without_gap_or_repeat_through_a_kill_of_the_server(site, page):
    held = "touch ~/began; until [ -e ~/go ]; do sleep 0.02; done; echo outlived"
    steps = [Reply(f"Step {n}.", [bash(held if n == 3 else f"echo {n}")]) for n in range(1, 7)]
    site.script(*steps)
    site.ann.submit()
    page.go("jobs/job")
    page.click("until", ".call summary")
    page.find(".result", "No result yet")
    wait_for(lambda: site.reins.box_has("began"))

    site.kill()
    page.find(".connection", "cannot be reached")
    site.reins.touch_in_box("go")
    site.start()

    page.find(".ending", "done")
    page.find(".job-head .badge", "done")
    assert not page.all(".connection .notice")
    assert page.texts(".said") == [*(step.text for step in steps), "Finished."]
    assert page.texts(".turn .number") == list("1234567")
    assert len(page.all(".message")) == 1 and len(page.all(".outcome.good")) == 6
    # The call that was expanded before the kill is still expanded, and shows its real output.
    assert [text.strip() for text in page.texts(".call[open] .result")] == ["outlived"]


def test_markup_stays_text(site, page):
    name = '<img src=x onerror="alert(3)">.txt'
    reply = f"{MARKUP}\n\n[a](javascript:alert(4)) ![b](http://127.0.0.1/b.png) **`<blink>`**"
    steps = write(name, MARKUP), bash(f"cat '{name}'"), call("read", **{MARKUP: MARKUP}), reply
    site.run(*steps, task=MARKUP)
    site.put("/memories/me/<blink>.md", MARKUP)

    def shows(selector, text):
        page.find(selector, text)
        assert page.js("return document.querySelector('main :is(img, script, blink)')") is None

    page.go("jobs")
    shows(".task", MARKUP)
    page.type("[name=q]", "onerror\n")
    shows(".snippet", "<img src=x onerror")
    page.go("jobs/job")
    shows(".said", MARKUP)
    for summary in page.all(".call summary"):
        summary.click()
    for selector in ("h1", ".message .text", ".line.add", "pre.output", ".arguments dt"):
        shows(selector, MARKUP)
    assert page.texts(".said strong code") == ["<blink>"] and not page.all(".said a")
    page.click("Changes")
    shows(".file .gist", name)
    shows(".file .line", MARKUP)
    page.go("memory")
    page.click("<blink>.md")
    shows(".said", MARKUP)
    page.click("History")
    shows(".line", MARKUP)


def test_calls_in_the_forms_of_other_harnesses_are_drawn_as_they_ran(site, page):
    site.reins.files({"sub/f": "one\ntwo\n"})
    edits = [{"old_str": "one", "new_str": "first"}, {"old_str": "two", "new_str": "second"}]
    shell = call("shell", command=["bash", "-lc", "ls"], workdir="sub")
    site.run([shell, call("MultiEdit", path="sub/f", edits=edits)])
    page.go("jobs/job")
    page.find(".ending")
    assert page.texts(".gist") == ["(in sub) ls", "sub/f"]
    page.click("sub/f", ".call summary")
    assert "first" in page.find(".call .diff", "Edit 2").text


def test_markdown_a_plan_a_failure_and_an_image(site, page):
    gif = b"GIF89a\1\0\1\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\1\0\1\0\0\2\2D\1\0;"
    site.reins.files({"dot.gif": gif})
    plan = call("plan", items=[{"text": "Look", "status": "done"}])
    reply = "## Found\n1. one\n   - inner\n2. two\n\n```c\n**x**\n```\n| h |\n|---|\n| `c` |"
    site.run([plan, bash("exit 3"), read("dot.gif")], reply)
    page.go("jobs/job")
    page.find(".ending")
    assert page.texts(".said :is(h3, ol ul li, pre, td code)") == ["Found", "inner", "**x**", "c"]
    assert page.texts(".outcome.bad")[0].endswith("exit 3")
    page.click("1 step")
    page.find(".plan", "✓Look")
    page.click("dot.gif")
    page.until(lambda: page.find(".result img").get_property("naturalWidth") == 1)


def test_a_long_job_and_a_large_diff_are_drawn_in_batches(site, page):
    proceed = threading.Event()
    steps = [call("plan", items=[{"text": f"{n}", "status": "done"}]) for n in range(180)]
    large = bash("seq 100000 > big.txt; for n in $(seq 300); do seq 20 > f$n; done")
    site.script(*steps, once(proceed.is_set, large))
    site.ann.submit()
    page.go("jobs/job")
    page.find("[aria-label='Turn 180'] .outcome.good")
    assert len(page.all(".entries > *")) == 150
    at_end = "return document.documentElement.scrollHeight - scrollY - innerHeight < 2"
    page.until(lambda: page.js(at_end))

    page.js("scrollTo(0, 0)")
    page.click("Show earlier")
    assert page.texts(".turn .number") == [str(n) for n in range(1, 181)]
    place = page.js("return scrollY")
    proceed.set()
    page.find(".ending", "done")
    assert page.js("return scrollY") == place
    page.click("Latest")
    assert page.js(at_end)

    page.click("Changes")
    page.find(".changes", "301 files changed+106,000")
    assert (len(page.all(".file")), len(page.texts(".line"))) == (100, 500 + 47 * 21)
    page.type(".changes input", "big")
    page.click("lines left")
    assert page.texts(".line")[-1] == "999"


def test_a_hidden_tab_holds_no_stream_and_still_learns_the_end(site, page):
    def streams(count):
        return f"reins_event_streams {count}\n".encode() in site.ann.ask("GET", "/metrics").body

    proceed = threading.Event()
    site.script(once(proceed.is_set, "Unwatched."))
    site.ann.submit()
    page.go("jobs/job")
    wait_for(lambda: streams(1))
    page.driver.minimize_window()
    try:
        wait_for(lambda: page.js("return document.hidden") and streams(0))
        proceed.set()
        page.until(lambda: page.driver.title.startswith("done"))
    finally:
        page.driver.maximize_window()
    page.find(".said", "Unwatched.")


def test_a_rewind_dims_what_it_undid_and_updates_the_diff(site, page):
    site.run(write("a", "1"), "First.", write("b", "2"), "Second.")
    page.go("jobs/job")
    page.type("[name=message]", "Add b.")
    page.click("Send")
    page.click("Changes")
    page.until(lambda: site.ann.wait()["changed"] == ["a", "b"])
    site.ann.post("/v1/jobs/job/rewind")
    page.click("Transcript")
    page.find(".note", "Rewound by ann to before “Add b.”. Put back: b.")
    assert page.texts(".undone :is(.text, .said)") == ["Add b.", "Second."]
    page.click("Changes")
    page.find(".changes", "1 file changed")


def test_a_rubric_and_its_verdict_are_shown(site, page):
    met = call("verdict", result="satisfied", explanation=MARKUP)
    site.reins.model.script = ["Done.", met]
    site.ann.submit(rubric={"text": "- It is done."})
    page.go("jobs/job")
    page.find(".message", "Rubric")
    page.find(".verdict", "Verdict 1: The rubric is met.")
    assert page.texts(".verdict .text") == [MARKUP]
    page.click("See the grader's work", ".verdict a")
    page.find(".message", "Grade an agent's work.")
