from tests.e2e.conftest import api, reins, server  # noqa: F401
