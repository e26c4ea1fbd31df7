import re

import pytest

from tests.web.conftest import chromium, site  # noqa: F401


@pytest.fixture
def browser(chromium, site):  # noqa: F811
    """Fails the test if our page threw or violated its CSP, or if a token was in a URL."""
    chromium.requested(), chromium.console_errors()
    yield chromium
    requested, errors = chromium.requested(), chromium.console_errors()
    chromium.reset()
    chromium.devtools("Network.clearBrowserCookies", {})
    assert [error for error in errors if site.url in error["message"]] == []
    assert [url for url in requested if re.match("http.*(reins_|eyJ)", url)] == []
