from tests.e2e.conftest import reins, server, sites  # noqa: F401
