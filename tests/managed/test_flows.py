import pytest

from tests.managed.flows import all_flows

FLOWS = all_flows()


@pytest.mark.parametrize("name", FLOWS)
def test_flow(managed, api, name):
    FLOWS[name](managed)
