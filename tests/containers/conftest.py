from tests.e2e.conftest import reins, sites  # noqa: F401
