"""What a person does in reins's own page, whatever the provider."""

from tests.support.server import User


def configure(site, issuer, client_id, secret):
    site.reins.env["OIDC_SECRET"] = secret
    site.settings["oidc"] = {
        "issuer": issuer,
        "client_id": client_id,
        "client_secret": {"env": "OIDC_SECRET"},
    }


def leave_for_provider(browser, url):
    browser.open(url)
    browser.click("Sign in with 127.0.0.1")


def signed_in(browser, site):
    browser.find("header.top")
    return User(site, token=browser.js("return localStorage.getItem('reins.token:/')"))


def status(user):
    return user.ask("GET", "/v1/me").status


def finding(site, code):
    findings = site.reins("check", "--json", code=code).json["checks"]
    return [each for each in findings if each["what"] == "sign-on"]
