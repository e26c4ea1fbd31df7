import json
from contextlib import closing

from tests.managed.client import TOOLSET, message, of_type, text_of
from tests.managed.flows.basics import confirmation, outputs
from tests.support.mcp_server import HttpServer
from tests.support.model import bash, by_turn, call
from tests.support.sites import Sites

FIRST, SECOND = "first-9b1d44c07e", "second-52aa7f3c18"


def variable(value=FIRST, name="API_KEY", hosts=("api.test",), **more):
    networking = {"type": "limited", "allowed_hosts": list(hosts)}
    return {
        "type": "environment_variable",
        "secret_name": name,
        "secret_value": value,
        "networking": networking if hosts else {"type": "unrestricted"},
        **more,
    }


def bearer(url, token=FIRST):
    return {"type": "static_bearer", "mcp_server_url": url, "token": token}


def store(managed, auth, vault=None):
    """Returns a credential, in a new vault unless one is given."""
    vault = vault or managed.beta.vaults.create(display_name="An end user").id
    return managed.beta.vaults.credentials.create(vault, auth=auth)


def limited(managed, packages=None, **networking):
    config = {"type": "cloud", "networking": {"type": "limited", **networking}}
    return managed.beta.environments.create(name="Limited", config={**config, "packages": packages})


def mcp_agent(managed, url, name="docs", **toolset):
    return managed.agent(
        mcp_servers=[{"type": "url", "name": name, "url": url}],
        tools=[TOOLSET, {"type": "mcp_toolset", "mcp_server_name": name, **toolset}],
    )


def curl(url, name="API_KEY"):
    return f'curl -s -H "Authorization: Bearer ${name}" {url}'


def flow_vault(managed):
    with closing(Sites(managed.reins)) as sites:
        # A restart of the server cuts the connections of a command that is running.
        request = curl(sites.secure.url("/echo")).replace("-s", "-s --retry 60 --retry-delay 1")
        request += " --retry-all-errors"
        managed.model.script = by_turn(
            bash(f"echo $API_KEY; {request}"), "It works.", bash(request), "It still works."
        )
        credential = store(managed, variable())
        assert credential.auth.secret_name == "API_KEY"
        environment = limited(managed, allowed_hosts=["api.test"])
        session = managed.session(environment=environment, vault_ids=[credential.vault_id])
        (output,) = outputs(session.say("Call the API."))
        assert output.startswith("reins_placeholder_") and f'"Bearer {"*" * len(FIRST)}"' in output
        assert sites.secure.credentials[-1] == FIRST
        rotated = {"type": "environment_variable", "secret_value": SECOND}
        managed.beta.vaults.credentials.update(
            credential.id, vault_id=credential.vault_id, auth=rotated
        )
        session.say("Call it again.")
        assert sites.secure.credentials[-1] == SECOND
        everything = json.dumps([event.to_json() for event in session.list()])
        everything += repr([vars(request) for request in managed.model.requests])
        assert FIRST not in everything and SECOND not in everything


def flow_mcp(managed):
    with closing(HttpServer()) as server:
        managed.reins.config["vms"] = {"box": {"network": [server.host]}}
        managed.model.script = by_turn(call("mcp__docs__look", say="page 7"), "It is on page 7.")
        credential = store(managed, bearer(server.url))
        agent = mcp_agent(managed, server.url, configs=[{"name": "do", "enabled": False}])
        assert agent.tools[1].default_config.permission_policy.type == "always_ask"
        session = managed.session(agent, vault_ids=[credential.vault_id])
        session.send(message("Look it up."))
        (use,) = of_type(session.idle("requires_action"), "agent.mcp_tool_use")
        assert (use.mcp_server_name, use.name, use.input) == ("docs", "look", {"say": "page 7"})
        assert "tools/call" not in server.methods()
        session.send(confirmation(use))
        (result,) = of_type(session.idle(), "agent.mcp_tool_result")
        assert (result.mcp_tool_use_id, text_of(result)) == (use.id, "page 7")
        assert {headers["Authorization"] for headers, _ in server.seen} == {f"Bearer {FIRST}"}
        offered = json.dumps(managed.model.requests[-1].body["tools"])
        assert "mcp__docs__look" in offered and "mcp__docs__do" not in offered
