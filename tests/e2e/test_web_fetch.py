"""web_fetch reads pages from the server, under the rules of the agent's VM."""

import pytest

from tests.support.model import call
from tests.support.service import FLOOD, HANG, Service, add_tool
from tests.support.sites import SECRET

PAGE = """<!doctype html><html><head><title>Caf&#233; &amp; tea</title>
<style>p > a {color: red}</style><script>if (a < b) document.write("<p>no</p>")</script></head>
<body><!-- <p>hidden</p> --><h2 class="a>b">Menu</h2><p>One
   two <a title='x' HREF="/more?a=1&amp;b=2">more</a>, 1 < 2 &#x1F600;</p>
<ul><li>first<li><b>second</b></ul><pre>a
  b</pre><table><tr><td>x</td><td>y</td></tr></table><a href="never closed"""
AS_TEXT = """Café & tea

## Menu

One two [more](/more?a=1&b=2), 1 < 2 😀

- first
- second

```
a
  b
```

| x | y

["""


def fetch(url):
    return call("web_fetch", url=url)


@pytest.fixture
def site(reins, service):
    reins.agent["tools"] = ["web_fetch"]
    reins.config["vms"] = {"box": {"network": [service.host]}}
    return service


@pytest.mark.smoke
def test_a_page_becomes_text(reins, site):
    answers = {
        "/page": (200, PAGE, {"Content-Type": "text/html"}),
        "/moved": (302, "", {"Location": "/plain"}),
        "/plain": "<b>as it is</b>",
        "/gone": (404, "no such page"),
        "/binary": "\0\1",
        "/old": b"HTTP/1.0 200 OK\r\nContent-Type: text/plain; charset=ISO-8859-1\r\n\r\ncaf\xe9",
    }
    site.answer = lambda seen: answers[seen.path]
    paths = ["/page", "/moved", "/gone", "/binary", "/old"]
    page, moved, gone, binary, old = reins.run(*[fetch(site.url + path) for path in paths])
    assert page == AS_TEXT
    assert (moved, gone, old) == ("<b>as it is</b>", "[HTTP 404]\nno such page", "café")
    assert "neither text nor an image" in binary


def test_only_what_the_vm_may_reach_is_fetched(reins, site):
    other = Service()
    vm = reins.config["vms"]["box"]
    vm["network"].append(f"inside.test:{other.server_port}")
    vm["resolve"] = {"inside.test": "127.0.0.1"}
    site.answer = lambda seen: (302, "", {"Location": other.url if seen.path == "/out" else "/"})
    unlisted, private, redirected, looping, login, file = reins.run(
        fetch(other.url),
        fetch(f"http://inside.test:{other.server_port}/"),
        fetch(site.url + "/out"),
        fetch(site.url),
        fetch(f"http://me:word@{site.host}/"),
        fetch(f"file://{reins.project}"),
    )
    other.close()
    assert f"no rule allows {other.host}" in unlisted and f"allows {other.host}" in redirected
    assert "private, loopback or link-local" in private and other.seen == []
    assert "too many" in looping and "no user name" in login and "not the URL" in file


def test_the_vms_names_and_authority_apply_but_its_secrets_are_not_sent(reins, sites):
    reins.agent["tools"] = ["web_fetch"]
    (sites.folder / "files").mkdir()
    (sites.folder / "files/leak").write_text(SECRET)
    results = reins.run(fetch(sites.secure.url("/files/leak")), fetch(sites.secure.url()))
    assert results == ["*" * len(SECRET), "[HTTP 401]\nwho?\n"]


@pytest.mark.long
def test_a_site_that_hangs_or_floods_does_not_end_the_job(reins, site):
    reins.config["tools"] = {"web_fetch": {"timeout_s": 2, "max_bytes": 1000}}
    site.answer = lambda seen: HANG if seen.path == "/hang" else FLOOD
    hung, flooded = reins.run(fetch(site.url + "/hang"), fetch(site.url + "/flood"))
    assert "Timeout" in hung and "flood" in flooded and len(flooded) < 1200


def test_a_configs_own_tool_may_have_the_name(reins, service):
    add_tool(reins, "web_fetch", "http", url=service.url)
    assert reins.run(call("web_fetch")) == ["fine"]
