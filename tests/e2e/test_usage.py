"""What jobs have cost: `reins usage`, /v1/usage and its CSV."""

import csv
import io
import threading
from datetime import UTC, date, datetime, timedelta

import pytest

from tests.e2e.test_rubrics import is_grader, verdict
from tests.support.harness import wait_for
from tests.support.model import SILENCE, Reply, Status, Stream, by_turn, call, write

DIMENSIONS = ["user", "group", "project", "model", "agent"]


@pytest.fixture(autouse=True)
def prices(reins):
    """A reply costs $1 from "main" and $10 from "big"."""
    reins.entry.update(price={"input": 10_000, "output": 0}, max_output=1)
    big = {**reins.entry, "model": "b", "price": {"input": 100_000, "output": 0}}
    reins.config["models"]["big"] = big
    reins.agent["model"] = "main"
    reins.model.script = by_turn()


def sums(report):
    return {row["key"]: (row["usd"], row["jobs"]) for row in report["rows"]}


def usage(reins, by, *flags):
    return reins("usage", "--by", by, "--json", *flags).json


def days_ago(count):
    return str(datetime.now(UTC).date() - timedelta(days=count))


def move_back_a_day(reins):
    """In two steps, so that no row meets another on its way."""
    for table in ["daily_spending", "job_counts", "job_charges"]:
        reins.query(f"UPDATE {table} SET day = 1 - day")
        reins.query(f"UPDATE {table} SET day = -day")
    reins.query("UPDATE job_counts SET earlier = earlier - 1 WHERE earlier > 0")


def test_every_request_counts_once_for_the_model_and_agent_that_made_it(reins, transport):
    reins.agent["tools"] = ["write", "ask"]
    reins.config["tools"] = {"ask": {"kind": "task", "agents": ["expert"]}}
    reins.config["agents"]["expert"] = {"model": "big", "tools": ["write"]}
    rubric = reins.folder / "rubric.md"
    rubric.write_text("- It is done.")

    def step(request):
        if is_grader(request):
            return verdict("satisfied")
        is_first = len(reins.model.requests) == 1
        return call("ask", prompt="Think.") if is_first else "Done."

    reins.model.script = step
    reins.run(flags=["--rubric", rubric])
    reins("fork", "job", "Again.", "--id", "copy")
    reins("compact", "job")
    reins("send", "job", "More.", "--model", "big", "--usd", "100")
    asked = [request.body["model"] for request in reins.model.requests]
    main, big = asked.count("m"), 10 * asked.count("b")
    assert main >= 5 and big >= 20
    assert sums(usage(reins, "model")) == {"main": (main, 2), "big": (big, 1)}
    assert sums(usage(reins, "agent")) == {"default": (main + big - 10, 2), "expert": (10, 1)}
    reins("rm", "job")
    for by in DIMENSIONS:
        report = usage(reins, by)
        total = {"usd": main + big, "input": 100 * len(asked), "output": 10 * len(asked)}
        assert report["total"] == {**total, "jobs": 2, "unpriced": 0}
        assert report["days"] == [{"day": report["to"], **total}]
        assert {key: sum(row[key] for row in report["rows"]) for key in total} == total
        assert list(report["rows"][0]) == ["key", "usd", "input", "output", "jobs"]
    assert list(sums(usage(reins, "user"))) == ["ann" if transport else "(operator)"]
    table = reins("usage", "--by", "model").out.splitlines()
    assert table[2].split()[:2] == ["big", f"{big}.00"] and "more than one model" in table[-1]


@pytest.mark.long
def test_a_reply_counts_for_the_model_that_was_asked(reins, server):
    ann, may_answer = server.user("ann"), threading.Event()
    reins.model.script = lambda request: may_answer.wait(60) and "Done."
    ann.submit()
    wait_for(lambda: reins.model.requests)
    ann.post("/v1/jobs/job/messages", {"text": "More.", "model": "big"})
    wait_for(lambda: reins.query("SELECT seq FROM events WHERE type = 'model'"))
    may_answer.set()
    ann.wait()
    assert sums(ann.get("/v1/usage?by=model")) == {"main": (1, 1), "big": (10, 1)}


@pytest.mark.long
def test_a_fallback_a_next_agent_and_a_batch(reins, transport):
    reins.entry.update(fallback="big", retry_s=0)
    reins.agent["then"] = "review"
    reins.config["agents"]["review"] = {"model": "main"}
    reins.run(write("a", "a"), Status(503), "Done.", "Reviewed.")
    assert sums(usage(reins, "model")) == {"main": (2, 1), "big": (10, 1)}
    assert sums(usage(reins, "agent")) == {"default": (11, 1), "review": (1, 1)}
    reins.model.script = by_turn()
    lines = reins.folder / "lines.jsonl"
    line = '{"id": "%s", "task": "Go.", "project": "project", "agent": "review"}\n'
    lines.write_text(line % "a" + line % "b")
    reins("batch", lines, "--out", reins.folder / "batch")
    assert sums(usage(reins, "agent"))["review"] == (3, 3)


@pytest.mark.smoke
def test_people_and_groups_keep_their_history(reins, server):
    ann, bob = server.user("ann", "dev", "ops"), server.user("bob")
    admin = server.user("root", admin=True)
    ann.run("Done.")
    bob.run("Done.", model="big")
    reins("user", "set", "ann", "--group", "ops")
    ann.run("Done.", id="later")
    groups = admin.get("/v1/usage?by=group")
    assert sums(groups) == {"(none)": (10, 1), "ops": (2, 2), "dev": (1, 1)}
    assert groups["total"]["usd"] == 12 and "several groups" in groups["notes"][0]
    assert sums(ann.get("/v1/usage?by=user&all=true")) == {"ann": (2, 2)}
    assert sums(bob.get("/v1/usage?by=project")) == {"app": (10, 1)}
    assert b"ann" not in bob.ask("GET", "/v1/usage.csv?by=user&all=true", status=200).body
    bob.get("/v1/usage?user=ann", 403)
    admin.get("/v1/usage?user=anne", 404)
    assert sums(admin.get("/v1/usage?by=model&user=bob")) == {"big": (10, 1)}
    assert admin.get("/v1/usage?by=user&all=false")["rows"] == admin.get("/v1/usage")["days"] == []
    reins("user", "rm", "bob")
    new_bob = server.user("bob")
    new_bob.run("Done.")
    assert sums(new_bob.get("/v1/usage?by=user")) == {"bob": (1, 1)}
    assert sums(usage(reins, "user")) == {"bob:1": (10, 1), "ann": (2, 2), "bob": (1, 1)}


@pytest.mark.long
def test_the_cut_off_request_of_a_disabled_user_counts_for_their_group(reins, server):
    reins.model.script = [Stream([SILENCE])]
    server.user("ann", "dev").submit()
    wait_for(lambda: reins.model.requests)
    server.kill()
    reins("user", "disable", "ann")
    server.start()
    assert list(wait_for(lambda: sums(usage(reins, "group")))) == ["dev"]


def test_a_job_counts_once_in_any_range_of_days(reins, server):
    ann = server.user("ann")
    ann.run("Done.")
    for model in ["big", "main"]:
        move_back_a_day(reins)
        reins.model.script = ["Done."]
        ann.post("/v1/jobs/job/messages", {"text": "More.", "model": model})
        ann.wait()
    for first, last, main, big in [(2, 0, 2, 10), (1, 0, 1, 10), (2, 1, 1, 10), (0, 0, 1, 0)]:
        report = ann.get(f"/v1/usage?by=model&from={days_ago(first)}&to={days_ago(last)}")
        assert sums(report) == {"main": (main, 1), **({"big": (big, 1)} if big else {})}
        assert report["total"]["jobs"] == 1 and len(report["days"]) == first - last + 1
    assert ann.get(f"/v1/usage?days=1&to={days_ago(1)}")["total"]["usd"] == 10
    for query, words in [
        ("by=team", "Give user, group"),
        ("from=2026-02-30", "not a date"),
        ("to=yesterday", "not a date"),
        (f"from={days_ago(0)}&to={days_ago(1)}", "must have 1 to 3660 days"),
        (f"from={date(1999, 1, 1)}", "must have 1 to 3660 days"),
        (f"from={days_ago(1)}&days=3", "Leave one out"),
    ]:
        assert words in ann.get(f"/v1/usage?{query}", 400)["error"]["message"]


def test_tokens_with_no_price_are_named(reins):
    del reins.entry["price"]
    reins.run(Reply("Done.", usage=(70, 0, 7)))
    assert "leaves out 77 tokens" in reins("usage").out
    assert usage(reins, "project")["rows"][0]["key"] == str(reins.project)


RISKY = ["=1+1", "+1", "-1", "@SUM(A1)", "007", "1e5", "2026-01", "TRUE", "mar-1", "(5)", " =1"]
PLAIN = ['say "hi", twice', "two\nlines", "gpt-5", "mark2", "équipe"]


@pytest.mark.long
def test_cells_of_the_csv_stay_text(reins, transport):
    for name in RISKY + PLAIN:
        reins.config["models"][name] = reins.entry
    for number, name in enumerate(RISKY + PLAIN):
        reins.run(flags=[f"--model={name}"], id=f"job{number}")
    text = reins("usage", "--by", "model", "--csv").out
    heading, *rows = csv.reader(io.StringIO(text.removeprefix("\ufeff"), newline=""))
    assert text.startswith("\ufeff") and heading == ["key", "usd", "input", "output", "jobs"]
    assert sorted(row[0] for row in rows) == sorted([f"'{name}" for name in RISKY] + PLAIN)
    assert rows[0][1:] == ["1.000000", "100", "10", "1"]
    days = reins("usage", "--csv").out.splitlines()
    assert days == ["day,usd,input,output", f"{days_ago(0)},16.000000,1600,160"]
