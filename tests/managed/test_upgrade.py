"""Sessions on a store of the first release."""

from tests.e2e.first_release.make import TOKEN_FILE
from tests.e2e.test_store_upgrade import old_store  # noqa: F401
from tests.managed.flows.basics import flow_custom_tool
from tests.support.server import User


def test_a_store_of_the_first_release_takes_sessions(managed):
    managed.user = User(managed.server, "ann", managed.reins("memory", "get", TOKEN_FILE).out)
    flow_custom_tool(managed)
    assert managed.user.get("/v1/jobs/a")["status"] == "done"
