"""Debian's Chromium, driven as a person would drive it."""

import json
from contextlib import suppress

from selenium import webdriver
from selenium.common.exceptions import (
    ElementClickInterceptedException,
    StaleElementReferenceException,
)
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from tests.support.harness import wait_for

FLAGS = [
    "--headless=new",
    # Chromium's sandbox does not start under root. It only ever opens the page under test.
    "--no-sandbox",
    "--disable-gpu",
    # No name or address resolves but loopback, and Chromium's own services are off.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-extensions",
    "--disable-sync",
    "--disable-features=AutofillServerCommunication,OptimizationHints,MediaRouter,Translate",
]
VISIBLE = """
const [selector, text] = arguments;
return [...document.querySelectorAll(selector)]
    .filter((each) => each.checkVisibility() && each.textContent.includes(text));
"""


class Browser:
    def __init__(self, folder):
        self.downloads = folder / "downloads"
        options = webdriver.ChromeOptions()
        options.binary_location = "/usr/bin/chromium"
        options.ignore_local_proxy_environment_variables()
        for flag in [*FLAGS, f"--user-data-dir={folder}/profile"]:
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
        self.js, self.devtools = self.driver.execute_script, self.driver.execute_cdp_cmd
        allow = {"behavior": "allow", "downloadPath": str(self.downloads)}
        self.devtools("Browser.setDownloadBehavior", allow)
        self.url = None

    def reset(self):
        self.driver.get("about:blank")
        if self.url:
            origin = "/".join(self.url.split("/")[:3])
            self.devtools("Storage.clearDataForOrigin", {"origin": origin, "storageTypes": "all"})
        self.resize(1200, 800)
        self.prefer("light")

    def resize(self, width, height, mobile=False):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": mobile}
        self.devtools("Emulation.setDeviceMetricsOverride", size)

    def prefer(self, scheme):
        feature = {"name": "prefers-color-scheme", "value": scheme}
        self.devtools("Emulation.setEmulatedMedia", {"features": [feature]})

    def open(self, url):
        self.url = url
        self.driver.get(url)

    def sign_in(self, token):
        self.type("[name=token]", token + "\n")
        self.find("header.top")

    def go(self, address):
        """Navigates to a page, and returns once the previous one is gone."""
        self.driver.execute_async_script(
            """addEventListener("hashchange", () => arguments[1](), {once: true});
            if (location.hash === arguments[0]) dispatchEvent(new Event("hashchange"));
            else location.hash = arguments[0];""",
            f"#/{address}",
        )

    def all(self, selector, text=""):
        return self.js(VISIBLE, selector, text)

    def texts(self, selector):
        return self.js(VISIBLE.rstrip(";\n") + ".map((each) => each.textContent)", selector, "")

    def until(self, condition, what="a condition"):
        try:
            return wait_for(condition, every=0.03)
        except AssertionError:
            shown = self.driver.find_element(By.TAG_NAME, "body").text[:1500].replace("\n", " | ")
            raise AssertionError(
                f"timed out waiting for {what}; the page shows:\n{shown}"
            ) from None

    def find(self, selector, text=""):
        return self.until(lambda: self.all(selector, text), f"{selector} with {text!r}")[0]

    def gone(self, selector, text=""):
        self.until(lambda: not self.all(selector, text), f"the end of {selector} with {text!r}")

    def click(self, text, selector="button, a, summary"):
        def attempt():
            element = self.find(selector, text)
            # A live page may be redrawn between finding the element and clicking it.
            with suppress(StaleElementReferenceException):
                try:
                    element.click()
                    return True
                except ElementClickInterceptedException:
                    self.js("arguments[0].scrollIntoView({block: 'center'})", element)
            return False

        self.until(attempt, f"a click on {text!r}")

    def drag(self, start, end):
        chain = webdriver.ActionChains(self.driver, duration=0)
        chain.click_and_hold(start).move_to_element(end).release().perform()

    def hold(self, modifier, key):
        chain = webdriver.ActionChains(self.driver, duration=0)
        chain.key_down(modifier).send_keys(key).key_up(modifier).perform()

    def type(self, selector, text):
        self.find(selector).send_keys(text)

    def choose(self, name, value):
        Select(self.find(f"select[name={name}]")).select_by_value(value)

    @property
    def focused(self):
        return self.driver.switch_to.active_element

    def press(self, *keys):
        webdriver.ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def downloaded(self, name):
        path = self.downloads / name
        self.until(lambda: path.exists() and path.stat().st_size, f"the download {name}")
        return path.read_bytes()

    def requested(self):
        """The URLs that pages have asked for since the last call."""
        notes = [
            json.loads(each["message"])["message"] for each in self.driver.get_log("performance")
        ]
        sent = [note for note in notes if note["method"] == "Network.requestWillBeSent"]
        return [note["params"]["request"]["url"] for note in sent]

    def console_errors(self):
        """Returns the exceptions and CSP violations since the last call, but not failed
        requests."""
        log = self.driver.get_log("browser")
        return [each for each in log if each["level"] == "SEVERE" and each["source"] != "network"]
