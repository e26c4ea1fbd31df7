import re

import anthropic
import pytest

from tests.managed.client import TOOLSET
from tests.managed.flows.basics import WEATHER
from tests.support.model import bash, write


def test_each_change_is_a_version_and_a_session_keeps_its_own(managed):
    agents = managed.beta.agents
    first = managed.agent(system="Speak Latin.", metadata={"a": "1", "b": "2"})
    second = agents.update(first.id, system="Speak Greek.", metadata={"a": None}, version=1)
    assert (second.version, second.metadata, second.tools) == (2, {"b": "2"}, first.tools)
    assert agents.update(first.id, system="Speak Greek.") == second
    with pytest.raises(anthropic.ConflictError, match="at version 2"):
        agents.update(first.id, name="Late", version=1)
    assert [(v.id, v.version) for v in agents.versions.list(first.id)] == [
        (first.id, 2),
        (first.id, 1),
    ]
    assert agents.retrieve(first.id, version=1).system == "Speak Latin."
    pinned = managed.session({"type": "agent", "id": first.id, "version": 1})
    pinned.say()
    assert "Speak Latin." in managed.model.requests[-1].system
    managed.session({"type": "agent_with_overrides", "id": first.id, "system": None}).say()
    assert "Speak" not in managed.model.requests[-1].system

    assert agents.archive(first.id).archived_at
    assert list(agents.list()) == []
    assert len(list(agents.list(include_archived=True))) == 1
    with pytest.raises(anthropic.BadRequestError, match="archived"):
        managed.session(first)
    pinned.say("A session outlives its agent.")


def test_a_model_is_named_by_its_entry_or_its_id(managed):
    managed.reins.config["models"]["big"] = {**managed.reins.entry, "model": "vendor-big-2"}
    managed.session(managed.agent(model={"id": "vendor-big-2", "effort": "high"})).say()
    body = managed.model.requests[-1].body
    assert (body["model"], body["reasoning_effort"]) == ("vendor-big-2", "high")
    with pytest.raises(anthropic.BadRequestError, match='unknown model "vendor-big-3"'):
        managed.agent(model="vendor-big-3")


def test_the_configs_agent_is_the_ceiling(managed):
    managed.reins.agent.update(tools=["read", "write"], prompt="Obey the operator.")
    managed.reins.agent["policy"] = [{"path": "secret/**", "then": "deny"}]
    managed.model.script = [bash("true"), write("secret/a", "x"), "Done."]
    agent = managed.agent()
    off = {config.name for config in agent.tools[0].configs if not config.enabled}
    assert off >= {"bash", "edit", "glob", "grep"}
    events = managed.session(agent).say()
    uses = [(e.name, e.evaluated_permission) for e in events if e.type == "agent.tool_use"]
    assert uses == [("bash", None), ("write", "deny")]
    assert all(e.is_error for e in events if e.type == "agent.tool_result")
    assert "Obey the operator." in managed.model.requests[-1].system
    with pytest.raises(anthropic.PermissionDeniedError, match="bash is not available"):
        managed.agent(tools=[{**TOOLSET, "configs": [{"name": "bash", "enabled": True}]}])


def test_a_user_needs_the_right_to_their_base_agent(managed):
    managed.reins.agent["groups"] = ["staff"]
    managed.reins.config["agents"]["guest"] = {"prompt": "You serve a guest."}
    managed.server.settings["users"] = {"bob": {"base_agent": "guest"}}
    with pytest.raises(anthropic.PermissionDeniedError, match="not open to ann"):
        managed.agent()
    managed.other("bob").session().say()
    assert "You serve a guest." in managed.model.requests[-1].system


@pytest.mark.parametrize(
    "tools, cause",
    [
        ([WEATHER, WEATHER], 'two tools are named "weather"'),
        ([TOOLSET, {**WEATHER, "name": "bash"}], 'two tools are named "bash"'),
        ([{**WEATHER, "name": "no spaces"}], "cannot be a tool's name"),
        ([{**WEATHER, "permission_policy": {"type": "auto"}}], "auto is not supported"),
        ([{"type": "computer"}], r'tools\[0\]: unknown type "computer"'),
    ],
)
def test_wrong_tools_are_refused_by_name(managed, tools, cause):
    with pytest.raises(anthropic.BadRequestError) as refusal:
        managed.agent(tools=tools)
    assert re.search(cause, refusal.value.body["error"]["message"])


def test_environments_are_stored(managed):
    environments = managed.beta.environments
    made = environments.create(name="First", metadata={"team": "a"})
    renamed = environments.update(made.id, name="Second")
    assert (renamed.name, renamed.metadata) == ("Second", {"team": "a"})
    assert list(environments.list()) == [environments.retrieve(made.id)] == [renamed]
    session = managed.session(environment=made)
    assert environments.archive(made.id).archived_at
    with pytest.raises(anthropic.BadRequestError, match="archived"):
        managed.session(environment=made)
    assert environments.delete(made.id).id == made.id
    with pytest.raises(anthropic.NotFoundError):
        environments.retrieve(made.id)
    session.say("A session outlives its environment.")
