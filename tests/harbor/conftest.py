from tests.e2e.conftest import reins  # noqa: F401
