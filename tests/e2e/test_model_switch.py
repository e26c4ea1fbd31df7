"""`send --model` continues a job with another model."""

import pytest

from tests.e2e.test_compact_command import WAIT, types
from tests.e2e.test_rewind import last_request, send
from tests.support.harness import wait_for
from tests.support.model import Reply, bash, thought

APIS = ["anthropic", "chat", "responses"]


def add_models(reins, **more):
    reins.agent["model"] = "main"
    for api in APIS:
        reins.config["models"][api] = {**reins.entry, "api": api, "model": f"m-{api}", **more}


def asked(reins):
    return [request.body["model"] for request in reins.model.requests]


@pytest.mark.quick_server
def test_a_job_moves_through_every_dialect_and_back(reins, transport):
    add_models(reins)
    reins.run("Ready.")
    for number, api in enumerate(APIS * 2):
        turn = Reply(calls=[bash(f"echo {number}")], reasoning=[thought(api, f"seal{number}")])
        send(reins, "More.", turn, flags=["--model", api])
        assert asked(reins)[-2:] == [f"m-{api}"] * 2 and f"seal{number}" in last_request(reins)
        assert reins.model.requests[-1].results == [f"{n}\n" for n in range(number + 1)]
    assert "recovery" not in types(reins) and reins.result["model"] == "m-responses"
    send(reins, "Once more.")
    reins("fork", "job", "From the start.", "--turn", 1)
    assert asked(reins)[-2:] == ["m-responses"] * 2
    assert "continues with the model chat" in reins("logs", "job").out


@pytest.mark.usefixtures("transport")
def test_an_unknown_model_is_refused_and_nothing_is_sent(reins):
    add_models(reins)
    reins.run("Ready.")
    before = reins.events()
    assert '"chat"' in reins("send", "job", "More.", "--model", "chet", code=2).err
    assert reins.events() == before and reins.query("SELECT id FROM mail") == []


def test_the_earlier_models_key_is_not_needed(reins):
    add_models(reins, key={"env": "OTHER_KEY"})
    reins.run("Ready.")
    assert "OTHER_KEY" in reins("send", "job", "More.", "--model", "chat", code=2).err
    reins.env["OTHER_KEY"] = reins.env.pop("MODEL_KEY")
    send(reins, "More.", flags=["--model", "chat"])
    assert asked(reins) == ["m", "m-chat"]


def test_a_running_job_switches_as_soon_as_it_can(reins, transport):
    add_models(reins)
    reins.model.script = [WAIT, "Done."]
    running = reins.start_job()
    wait_for(lambda: reins.box_has("began"))
    reins("send", "job", "Steer.", "--model", "anthropic")
    reins.touch_in_box("go")
    running.finish(0)
    send(reins, "More.")
    assert asked(reins) == ["m", "m-anthropic" if transport else "m", "m-anthropic"]


def test_a_user_lists_the_models_and_cannot_escape_a_budget(reins, server):
    add_models(reins)
    reins.entry["price"] = {"input": 1, "output": 1}
    reins.agent["limits"] = {"usd": 5}
    ann = server.user("ann")
    listed = ann.get("/v1/models")
    assert listed["default"] == "main"
    assert [model["name"] for model in listed["models"]] == ["main", *APIS]
    ann.run("Ready.")
    refusal = ann.post("/v1/jobs/job/messages", {"text": "More.", "model": "chat"}, 400)
    assert "has no price" in refusal["error"]["message"]
