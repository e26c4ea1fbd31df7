import pytest

from tests.support.harness import Reins
from tests.web.browser import Browser
from tests.web.network import keep_to_loopback
from tests.web.site import Site


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    keep_to_loopback()
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    browser.reset()
    yield browser
    browser.driver.quit()


@pytest.fixture
def site(chromium):
    """Depends on `chromium` so that the server starts in the same network namespace."""
    reins = Reins()
    server = Site(reins)
    yield server
    server.stop()
    reins.close()
    assert reins.model.violations == []


@pytest.fixture
def browser(chromium, site):
    """Fails the test if the page threw, violated its CSP, or requested anything from another
    origin."""
    chromium.requested(), chromium.console_errors()
    yield chromium
    own = (chromium.url.partition("#")[0], "blob:", "data:")
    requested, console_errors = chromium.requested(), chromium.console_errors()
    chromium.reset()
    assert console_errors == []
    assert requested and [url for url in requested if not url.startswith(own)] == []


@pytest.fixture
def page(browser, site):
    """The list of jobs, with Ann signed in."""
    browser.open(site.address)
    browser.sign_in(site.ann.token)
    return browser
