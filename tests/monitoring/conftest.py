from tests.e2e.conftest import reins, server  # noqa: F401
