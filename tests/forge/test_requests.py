"""What requests to every forge share, against a server that answers as each test says."""

import pytest

from tests.forge.client import Client, ForgeError
from tests.support.github import Listener

TOKEN = "a-token-90b1e4"


@pytest.fixture
def serve(reins):
    """Returns a client for a server that gives these answers in turn, and the requests to it."""
    listeners = []

    def start(*answers):
        seen, left = [], list(answers)

        def answer(request):
            seen.append((request.path, request.headers["Authorization"]))
            return left.pop(0)

        listeners.append(Listener(answer))
        return Client(reins, f"http://{listeners[-1].host}/acme/app"), seen

    reins.config["git"] = {"127.0.0.1": {"forge": "gitea", "token": {"env": "TOKEN"}}}
    reins.env["TOKEN"] = TOKEN
    yield start
    for listener in listeners:
        listener.close()


@pytest.mark.parametrize(
    ("url", "settings", "expected"),
    [
        ("git@github.com:a/b.git", {}, "github https://api.github.com a/b"),
        ("https://codeberg.org/a/b", {}, "gitea https://codeberg.org/api/v1 a/b"),
        ("https://u:p@x.test:3/a/b", {"forge": "gitea"}, "gitea https://x.test:3/api/v1 a/b"),
        ("ssh://git@x.test:22/a/b", {"forge": "github"}, "github https://x.test/api/v3 a/b"),
        ("https://x.test/a/b", {"api": "https://y.test/"}, "github https://y.test a/b"),
        (
            "https://x.test/git/a/b",
            {"forge": "gitea", "api": "https://x.test/git/api/v1"},
            "gitea https://x.test/git/api/v1 a/b",
        ),
    ],
)
def test_a_forge_and_its_api_follow_from_the_url(reins, url, settings, expected):
    host = next(name for name in ("github.com", "codeberg.org", "x.test") if name in url)
    reins.config["git"] = {host: settings | {"token": {"env": "MODEL_KEY"}}}
    found = Client(reins, url)("locate")  # which sends nothing
    assert " ".join([found["kind"], found["api"], found["repo"]]) == expected


def test_a_read_is_tried_again_and_a_write_is_not(serve):
    call, seen = serve((502, b"<html>"), (200, {"login": "bot"}), *[(503, b"")] * 4)
    assert call("get_self")["login"] == "bot"
    with pytest.raises(ForgeError, match="unavailable"):
        call("create_comment", number=1, body="Once")
    assert len(seen) == 3
    with pytest.raises(ForgeError, match="unavailable"):
        call("get_self")
    assert len(seen) == 6


def test_a_rate_limit_pauses_other_processes(serve):
    call, seen = serve((429, b"", {"Retry-After": 600}))
    for _ in range(2):
        with pytest.raises(ForgeError, match="unavailable.*rate limit"):
            call("get_self")
    assert len(seen) == 1


def test_neither_a_link_nor_a_redirect_takes_the_token_elsewhere(serve):
    other, elsewhere = serve((200, b"start\n" + b"noise\n" * 4_000_000 + b"the error\n"))
    link = {"Link": f'<{other.url}?page=9>; rel="last", <{other.url}?page=2>; rel="next"'}
    moved = (302, b"", {"Location": other.url})
    call, seen = serve((200, [{"id": 1}], link), (200, [{"id": 2}]), moved)
    assert [one["id"] for one in call("list_comments", number=1)] == [1, 2]
    assert seen[1][0].endswith("/issues/1/comments?page=2")
    with pytest.raises(ForgeError, match="302"):
        call("get_self")
    assert elsewhere == []

    total, job = {"X-Total-Count": 1}, "/acme/app/actions/runs/1/jobs/0"
    call, _ = serve(
        (200, {"statuses": [{"status": "failure", "target_url": job}]}, total),
        (200, {"workflow_runs": [{"id": 1}]}, total),
        (200, {"jobs": [{"id": 1, "html_url": job}]}, total),
        moved,
    )
    assert call("describe_failures", commit="c").endswith("the error\n")
    assert elsewhere == [("/acme/app", None)]


def test_an_error_hides_the_token(serve):
    call, _ = serve((403, {"message": f"{TOKEN} is not enough"}))
    with pytest.raises(ForgeError, match=r"denied: .* \*+ is not enough"):
        call("get_self")
