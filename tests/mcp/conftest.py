from tests.e2e.conftest import api, reins  # noqa: F401
