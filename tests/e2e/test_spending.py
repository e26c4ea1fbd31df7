"""The limit on what a job may cost."""

import itertools

import pytest

from tests.support.harness import wait_for
from tests.support.model import SILENCE, Reply, Stream, bash, call

SIX_DOLLARS = (1_500_000, 0, 0)  # at $4 a million, which is also the assumed price


@pytest.fixture
def spender(reins):
    reins.entry.update(context=10_000_000, price={"input": 4, "output": 20})
    count = itertools.count()
    reins.model.script = lambda _: Reply(
        calls=[call("glob", pattern=str(next(count)))], usage=SIX_DOLLARS
    )
    return reins


@pytest.mark.parametrize("priced, word", [(True, "cost limit of $20"), (False, "limit on tokens")])
@pytest.mark.usefixtures("transport")
def test_a_job_stops_at_twenty_dollars_and_send_raises_the_total(spender, priced, word):
    if not priced:
        del spender.entry["price"]
    spender.run(code=3)
    assert word in spender.result["reason"] and "--usd 44" in spender.result["reason"]
    assert spender.result["usage"]["usd"] == (24 if priced else None)
    spender("send", "job", "Go on.", code=3)
    assert len(spender.model.requests) == 4
    spender("send", "job", "Go on.", "--usd", "35", code=3)
    spender("send", "job", "And again.", code=3)
    assert len(spender.model.requests) == 6


@pytest.mark.parametrize(
    "limits, flags, turns",
    [({}, ["--usd", "7"], 2), ({"usd": 7}, ["--usd", "13"], 3), ({"usd": None, "turns": 9}, [], 9)],
)
def test_the_flag_and_the_config_set_it(spender, limits, flags, turns, transport):
    spender.agent["limits"] = limits
    spender.run(flags=flags, code=3)
    may_not_raise_it = transport and flags and "usd" in limits
    assert spender.result["turns"] == (2 if may_not_raise_it else turns)


@pytest.mark.parametrize("usd", ["0", "-1", "nan", "ten"])
@pytest.mark.usefixtures("transport")
def test_a_limit_that_is_no_amount_is_refused(spender, usd):
    spender.run(flags=["--usd", usd], code=2)
    assert "--usd" in spender.done.err and spender.model.requests == []


@pytest.mark.smoke
@pytest.mark.parametrize("priced", [True, False])
@pytest.mark.usefixtures("transport")
def test_subagents_spend_their_parents_money(spender, priced):
    if not priced:
        del spender.entry["price"]
    spender.agent["tools"] = ["glob", "task"]
    spend = spender.model.script
    spender.model.script = lambda r: spend(r) if r.texts[0] == "Go." else call("task", prompt="Go.")
    spender.run(code=3)
    assert len(spender.model.requests) == 5


def test_a_user_of_a_server_cannot_pass_the_agents_limit(spender, server):
    spender.config["agents"]["capped"] = {"limits": {"usd": 13}}
    spender.env.update(REINS_TOKEN=server.user("ann").token, REINS_SERVER=server.url)
    flags = ["--project", "app", "--json"]
    assert spender("run", "Go.", "--id", "job", "--usd", "7", *flags, code=3).json["turns"] == 2
    assert spender("send", "job", "More.", "--usd", "25", "--json", code=3).json["turns"] == 5
    capped = spender("run", "Go.", "--agent", "capped", "--usd", "99", *flags, code=3).json
    assert capped["turns"] == 3 and "--usd" not in capped["reason"]


def answer_once_then_hang(reins):
    first = Reply(calls=[call("glob", pattern="*")], usage=SIX_DOLLARS)
    reins.model.script = [first, Stream([SILENCE])]


def kill_during_second_request(reins, *flags):
    answer_once_then_hang(reins)
    job = reins.start_job(*flags)
    wait_for(lambda: len(reins.model.requests) == 2)
    job.kill()


def test_a_request_that_kill_9_interrupts_is_counted_once_as_an_estimate(spender):
    kill_during_second_request(spender)
    usage = spender("resume", "job", "--json").json["usage"]
    assert usage["estimated"] and 12 < usage["usd"] < 13
    assert spender("resume", "job", "--json").json["usage"] == usage
    fork = spender("fork", "job", "Again.", "--turn", "1", "--json").json["usage"]
    assert fork["input"] == 100 and "estimated" not in fork


def test_an_interrupted_request_counts_against_the_limit(spender):
    kill_during_second_request(spender, "--usd", "10")
    assert "cost limit of $10" in spender("resume", "job", "--json", code=3).json["reason"]
    assert len(spender.model.requests) == 2


def test_an_interrupted_request_counts_when_the_job_is_cancelled(spender):
    kill_during_second_request(spender)
    spender("cancel", "job")
    assert spender.result["usage"]["usd"] > 12


def test_the_owner_pays_for_an_interrupted_request(spender, server):
    answer_once_then_hang(spender)
    ann = server.user("ann")
    ann.submit()
    wait_for(lambda: len(spender.model.requests) == 2)
    server.kill()
    server.start()
    ann.wait()
    assert 12 < sum(day["usd"] for day in ann.get("/v1/usage")["days"]) < 13


def test_a_kill_during_a_command_costs_nothing_more(spender):
    spender.model.script = [bash("touch ~/begun; until [ -e ~/go ]; do sleep 0.02; done")]
    job = spender.start_job()
    wait_for(lambda: spender.box_has("begun"))
    job.kill()
    spender.touch_in_box("go")
    usage = spender("resume", "job", "--json").json["usage"]
    assert usage["input"] == 200 and "estimated" not in usage
