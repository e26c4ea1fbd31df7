import pytest

from tests.e2e.conftest import (  # noqa: F401
    api,
    chats,
    evaluation,
    postgres,
    pytest_generate_tests,
    reins,
    server,
    sshd,
    transport,
)
from tests.traces.receiver import Receiver


@pytest.fixture(autouse=True)
def receiver(reins):  # noqa: F811
    collector = Receiver()
    reins.env.update(OTEL_EXPORTER_OTLP_ENDPOINT=collector.url, OTEL_BSP_SCHEDULE_DELAY="20")
    reins.entry["price"] = {"input": 3, "cached": 0.3, "output": 15}
    yield collector
    collector.close()
