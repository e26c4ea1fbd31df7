from tests.support.model import bash

CHROMIUM = "chromium --headless --disable-gpu"


def test_chromium_runs_a_page_and_takes_a_screenshot(user):
    user.reins.files({"page.html": "<body><script>document.write(6 * 7, '!')</script>"})
    page, picture = user.job(
        f"{CHROMIUM} --dump-dom page.html 2>/dev/null",
        f"{CHROMIUM} --screenshot=/tmp/page.png page.html &>/dev/null; head -c4 /tmp/page.png",
    )
    assert "42!" in page and picture.endswith("PNG")


def test_chromium_reaches_an_allowed_host(reins, sites):
    url = sites.plain.url("/open", "other.test")
    (page,) = reins.run(bash(f"{CHROMIUM} --no-proxy-server --dump-dom {url} 2>/dev/null"), "Done.")
    assert "public" in page
