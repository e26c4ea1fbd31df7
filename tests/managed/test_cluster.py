from tests.managed.client import Managed, message, of_type
from tests.managed.flows.basics import WEATHER, tool_result
from tests.support.cluster import Servers
from tests.support.model import by_turn, call


def test_any_server_streams_and_steers_a_session(reins, postgres):
    servers = Servers(reins, postgres, 2)
    first, second = Managed(servers[0]), Managed(servers[1])
    reins.model.script = by_turn(call("weather", city="Oslo"))
    try:
        second.user = first.user
        session = first.session(first.agent(tools=[WEATHER]))
        there = second.follow(session.created)
        there.send(message("Go."))
        (use,) = of_type(session.idle("requires_action"), "agent.custom_tool_use")
        assert there.idle("requires_action") == session.events
        servers[0].kill()
        there.send(tool_result(use, "sun"))
        there.idle()
        assert reins.model.requests[-1].results == ["sun"]
        first.close()
        second.close()
    finally:
        servers.close()
