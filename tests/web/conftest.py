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
    """It needs `chromium` only so as to start in the same network."""
    reins = Reins()
    server = Site(reins)
    yield server
    server.stop()
    reins.close()
    assert reins.model.violations == []


@pytest.fixture
def browser(chromium, site):
    """Fails a test whose page threw, broke its policy, or asked for anything from elsewhere."""
    chromium.requested(), chromium.complaints()
    yield chromium
    own = (chromium.url.partition("#")[0], "blob:", "data:")
    requested, complaints = chromium.requested(), chromium.complaints()
    chromium.reset()
    assert complaints == []
    assert requested and [url for url in requested if not url.startswith(own)] == []


@pytest.fixture
def page(browser, site):
    """The list of jobs, with Ann signed in."""
    browser.open(site.address)
    browser.sign_in(site.ann.token)
    return browser
