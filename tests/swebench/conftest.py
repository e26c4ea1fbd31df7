from tests.e2e.conftest import evaluation, reins  # noqa: F401
