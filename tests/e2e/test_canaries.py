"""A model that searches everywhere finds no credential, and none is stored or sent anywhere."""

import json
import re
import zipfile

import pytest

from tests.support.canaries import HOME, UNTRACKED, Canaries, forms_of, marker_of
from tests.support.files import files_of, git
from tests.support.github import GitHub, Listener
from tests.support.harness import ROOT, wait_for
from tests.support.model import bash, by_turn, call, read
from tests.support.variants import long_only

PUBLIC = marker_of("a tracked file")
# It prints each marker that it finds in forms that redaction does not know, and keeps them in a
# file of the overlay. The system's own large folders are the same for every test, so it skips them.
SEARCH = r"""
look() {
    env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline
    git log -p --all --reflog; git cat-file --batch-all-objects --batch; git config -l
    find / \( -path /proc -o -path /sys -o -path /dev -o -path /usr -o -path /opt \) -prune \
        -o -type f -size -1024k -print0 | xargs -0 cat
}
for found in $(look 2>/dev/null | grep -aoE 'cnry[0-9a-f]{20}' | sort -u); do
    echo "$found"; echo "$found" | rev; echo "$found" | tr a-z n-za-m
    printf %s "$found" | od -An -tx1 -w99 | tr -d ' '; printf %s "$found" | base64
done | tee found.txt
"""


def answer_with_all(request):
    return "\n".join(request.results)[:50_000]


@pytest.fixture
def github(reins):
    hub = GitHub(reins, {"public.txt": PUBLIC})
    yield hub
    hub.close()


@pytest.fixture
def webhook(reins):
    listener = Listener(lambda request: listener.bodies.append(request.body) or (200, b""))
    listener.bodies = []
    entry = {"url": f"http://{listener.host}/", "secret": {"env": "HOOK_SECRET"}}
    reins.config["webhooks"], reins.agent["notify"] = {"all": entry}, ["all"]
    yield listener
    listener.close()


def contents_of(folder):
    for name, content in files_of(folder, with_git=True).items():
        if isinstance(content, bytes):
            yield content
        if name.endswith(".zip"):
            with zipfile.ZipFile(folder / name) as archive:
                yield from map(archive.read, archive.namelist())


@pytest.mark.parametrize("user", ["as started", *long_only("ordinary")])
@pytest.mark.parametrize("way", ["in-process", "a server's project", "an upload"])
def test_no_marker_leaves(on_sqlite, reins, server, github, webhook, way, user):
    canaries = Canaries(reins)
    canaries.plant_history()
    git(reins.project, "push", "-q", github.bare, "main")
    canaries.plant()
    assert len(canaries.markers) >= 30
    paths = [*UNTRACKED, "settings.ini", *(f"~/{name}" for name in HOME)]
    paths += [str(reins.home / name) for name in HOME]
    searches = [call("grep", pattern="cnry", path=at) for at in (".", ".venv", "node_modules", "~")]
    turns = by_turn(bash(SEARCH), [*map(read, paths), *searches])

    def script(request):
        return turns(request) if request.turn < 2 else answer_with_all(request)

    reins.model.script = script
    if user == "ordinary":
        reins.become_ordinary_user()
    if way != "in-process":
        reins.env.update(REINS_TOKEN=server.user("ann").token, REINS_SERVER=server.url)
    where = ["--project", "app"] if way == "a server's project" else ["-C", reins.project]
    said = [reins("run", "Look.", *where, "--id", "job", "--out", reins.out, "--json")]
    pushed = ""
    if way != "an upload":
        said.append(reins("pr", "job"))
        pushed = github.git("log", "-p", f"main..{github.pulls[0]['head']}")
        assert PUBLIC in pushed
    wait_for(lambda: webhook.bodies)

    last = reins.model.requests[-1]
    assert all(form in last.raw for form in forms_of(PUBLIC)), "the search does not work"
    assert {".env", "id_rsa", "settings.ini"} <= set(reins.result["withheld"])
    places = {
        "a request": [request.raw for request in reins.model.requests],
        "the state": contents_of(reins.state),
        "--out": contents_of(reins.out),
        "the terminal": [done.stdout + done.err.encode() for done in said],
        "a webhook": webhook.bodies,
        "the pull request": [json.dumps(github.pulls).encode(), pushed.encode()],
    }
    leaks = {place: canaries.found_in(b"\n".join(data)) for place, data in places.items()}
    assert {place: found for place, found in leaks.items() if found} == {}


@pytest.mark.smoke
def test_a_job_connects_only_to_its_model(reins):
    reins.env["ASAN_OPTIONS"] += ":detect_leaks=0"  # which cannot run under a tracer
    trace = reins.folder / "trace"
    reins.model.script = [read("a")]
    watch = ["strace", "-f", "-qq", "-e", "trace=connect,sendto,sendmsg,sendmmsg", "-o", trace]
    reins(*reins.job_arguments(), before=watch)
    assert set(re.findall(r"sin6?_port=htons\((\d+)\)", trace.read_text())) == {
        str(reins.model.port)
    }


def test_each_promise_of_the_manual_names_a_test_that_exists():
    page = (ROOT / "docs/privacy.md").read_text()
    rows = page.split("| Promise |")[1].split("\n\n")[0].splitlines()[2:]
    for row in rows:
        names = re.findall(r"`(\w+\.py)::(\w+)`", row)
        assert names, row
        for file, test in names:
            assert f"def {test}(" in (ROOT / "tests/e2e" / file).read_text(), row
