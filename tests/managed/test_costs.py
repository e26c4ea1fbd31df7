"""Spending, allowed models and the storage quota, for what users make through this API."""

import os
import time
from contextlib import closing

import anthropic
import pytest

from tests.managed.client import message
from tests.managed.flows.repositories import FIRST, open_host, repository
from tests.support.files import git, put_files
from tests.support.harness import wait_for
from tests.support.model import by_turn

KB = 1000


def use(managed):
    return managed.user.get("/v1/storage")["users"][0]


def test_a_groups_models_bound_its_agents_and_sessions(managed):
    reins = managed.reins
    reins.config["models"]["big"] = {**reins.entry, "model": "b"}
    reins.agent["model"] = "main"
    reins.model.script = by_turn()
    bob = managed.other("bob", "dev")
    agent = bob.agent(model="big")
    session = bob.session(agent)
    session.say()
    assert bob.user.get("/v1/usage?by=agent")["rows"][0]["key"] == "Helper (managed)"
    managed.server.settings["groups"] = {"dev": {"models": ["main"]}}
    managed.server.reload()
    for attempt in [
        lambda: bob.agent(model="b"),
        lambda: bob.session(agent),
        lambda: session.send(message("More.")),
    ]:
        with pytest.raises(anthropic.PermissionDeniedError, match="may not use the model"):
            attempt()
    bob.session().say()
    assert [request.body["model"] for request in reins.model.requests] == ["b", "m"]


def test_files_and_memory_stores_count_against_the_quota(managed):
    managed.server.settings["each_user"] = {"storage_mb": 1}
    beta = managed.beta
    store = beta.memory_stores.create(name="Notes")
    beta.memory_stores.memories.create(store.id, path="/a.md", content="a" * 100 * KB)
    file = beta.files.upload(file=("a.bin", os.urandom(600 * KB)))
    assert use(managed)["memories"] == 100 * KB and use(managed)["managed"] > 600 * KB
    with pytest.raises(anthropic.RateLimitError, match="storage quota of 1 MiB") as refusal:
        beta.files.upload(file=("b.bin", os.urandom(600 * KB)))
    assert refusal.value.request.headers["x-stainless-retry-count"] == "0"
    beta.files.delete(file.id)
    beta.memory_stores.delete(store.id)
    assert use(managed)["bytes"] == 0
    beta.files.upload(file=("b.bin", os.urandom(600 * KB)))


def test_a_clone_counts_while_a_session_has_it_and_is_deleted_afterwards(managed):
    reins = managed.reins
    managed.server.settings["each_user"] = {"storage_mb": 1}
    reins.model.script = by_turn()

    def clones_after_two_days():
        managed.server.stop()
        for clone in reins.state.glob("clones/users/*/*"):
            os.utime(clone, (time.time() - 2 * 86400,) * 2)
        managed.server.start()
        return lambda: list(reins.state.glob("clones/users/*/*"))

    with closing(open_host(reins)) as host:
        put_files(host.folder / "api", {"data": os.urandom(600 * KB)})
        git(host.folder / "api", "add", "data")
        git(host.folder / "api", "commit", "-m", "Add data")
        kept, dropped = (
            managed.session(resources=[repository(host.url(name), FIRST)])
            for name in ["web", "api"]
        )
        kept.say()
        dropped.say()
    assert 1200 * KB < use(managed)["projects"] < 1400 * KB
    with pytest.raises(anthropic.RateLimitError, match="is full"):
        managed.session()
    managed.beta.sessions.delete(dropped.id)
    managed.sessions.remove(dropped)
    assert 0 < use(managed)["projects"] < 100 * KB
    clones = clones_after_two_days()
    wait_for(lambda: len(clones()) == 1)
    managed.session()
