"""The loop from an issue to a pull request, with crashes, outages and unreliable webhooks."""

import random
import re
import threading
from contextlib import closing

import pytest

from tests.support.cluster import Servers
from tests.support.issue_loop import HOOK, ApiRelay, Deliveries, Loop
from tests.support.seeds import seeds

FILES = {"README.md": "An app.\n"}


def go_through_the_loop(loop, wait=None):
    """`wait` is called with a condition, and returns once that holds."""
    repo, wait = loop.repo, wait or loop.wait
    issue = repo.open_issue("A bug", "@reins make:one")
    wait(lambda: "**Done.**" in "".join(loop.statuses(issue)))
    [pull] = repo.pulls()
    repo.review(pull.item, "make:two", [("one", 1, "make:three")])
    wait(lambda: loop.replies(pull.item) and len(repo.threads(pull.item)[0]) > 1)
    by_hand = repo.push(pull.head, {"mine": "mine\n"})
    repo.set_check(by_hand, "tests", summary="make:four")
    wait(lambda: len(loop.replies(pull.item)) > 1)
    commits = loop.commits(pull.head)
    repo.merge(pull.item)
    wait(lambda: "**Merged.**" in "".join(loop.statuses(issue)))
    loop.settle()

    assert len(commits) == 4 and commits[2] == by_hand, loop.replies(pull.item)
    assert loop.files("main") == ["README.md", "four", "mine", "one", "three", "two"]
    assert (len(loop.jobs()), len(repo.pulls()), len(loop.messages())) == (1, 1, 3)
    assert (len(loop.own_comments(issue)), len(loop.own_comments(pull.item))) == (1, 2)
    assert [len(thread) for thread in repo.threads(pull.item)] == [2]


@pytest.mark.parametrize("seed", seeds(1, 1))
def test_kills_lose_and_double_nothing(forge, server, seed):
    loop, dice = Loop(server, forge.repository(FILES)).start(), random.Random(seed)

    def kill_until(condition):
        """Each life is likely to be longer than the last, so that every step can finish."""
        for kills in range(100):
            threading.Event().wait(dice.uniform(0, 0.3 + 0.15 * kills))
            server.kill()
            is_met = condition()
            server.start()
            if is_met:
                return
        loop.wait(condition)

    go_through_the_loop(loop, kill_until)


def test_repeated_late_and_reordered_deliveries_do_no_harm(forge, server):
    with closing(Deliveries()) as held:
        loop, dice = Loop(server, forge.repository(FILES)).start(held.url), random.Random(1)

        def replay_until(condition):
            def replay():
                held.pass_on(server, dice.sample(held.deliveries, len(held.deliveries)))
                return condition()

            loop.wait(replay)

        go_through_the_loop(loop, replay_until)


def test_a_request_made_while_the_server_is_down_is_found(forge, server):
    loop = Loop(server, forge.repository(FILES)).start()
    loop.wait(lambda: loop.reins.query("SELECT 1 FROM watches WHERE data LIKE '%since%'"))
    server.stop()
    issue = loop.repo.open_issue("A bug", "@reins make:one")
    server.start()
    loop.wait_status(issue, "**Done.**")


def test_polling_alone_gets_through_an_outage_and_a_lost_reply(forge, server):
    with closing(ApiRelay(forge.api)) as relay, closing(Deliveries()) as nowhere:
        server.reins.config["git"]["127.0.0.1"]["api"] = relay.url
        loop = Loop(server, forge.repository(FILES))
        loop.hook["poll_s"] = 1
        relay.refusing, relay.drops_reply_to = True, b" reply 2."
        loop.start(nowhere.url)

        def after_an_outage(condition):
            relay.refusing, before = True, relay.refused
            loop.wait(lambda: relay.refused > before)
            relay.refusing = False
            loop.wait(condition)

        go_through_the_loop(loop, after_an_outage)
        assert relay.dropped == 1


def test_two_servers_that_both_get_each_delivery_do_each_step_once(forge, reins):
    reins.use_postgres()
    with closing(Servers(reins, reins.database, 2)) as servers:
        loop = Loop(servers[0], forge.repository(FILES))
        loop.start().repo.add_hook(servers[1].start().url + HOOK)
        go_through_the_loop(loop)


def test_a_token_that_loses_its_access_for_a_while_does_not_end_the_job(github, server):
    loop = Loop(server, github.repository(FILES))
    loop.hook["poll_s"] = 1
    _, pull = loop.start().open_pull()
    github.before = lambda name: name != "GET user" and (404, {"message": "Not Found"})
    having = "SELECT 1 FROM watches WHERE job IS NOT NULL AND data LIKE '%{}%'".format
    loop.wait(lambda: loop.reins.query(having("failures")) or loop.reins.query(having("freed")))
    assert not loop.reins.query(having("freed"))
    github.before = lambda _: None
    loop.repo.review(pull.item, "make:two")
    loop.wait_replies(pull.item, 1)
    assert len(loop.jobs()) == 1 and "two" in loop.files(pull.head)


def test_a_project_on_several_hosts_is_followed_only_if_it_is_named(github, server):
    loop = Loop(server, github.repository(FILES))
    repos = {"app": {"repo": loop.repo.url}, "other": {"repo": str(loop.reins.project)}}
    loop.reins.config["projects"] = {"app": {"repos": repos}}
    loop.start()
    loop.wait(lambda: "does not follow the project app" in server.written(server.running.stderr))
    assert not loop.reins.query("SELECT 1 FROM watches")
    loop.hook["projects"] = ["app"]
    server.reload()
    loop.wait(lambda: loop.reins.query("SELECT 1 FROM watches"))


def in_the_middle_of_a_pass(loop, forge, request, act):
    """Calls `act` once, just before the forge answers `request`."""
    loop.settle()
    pending = [act]

    def before(name):
        if name == request and pending:
            pending.pop()()

    forge.before = before
    loop.settle()
    assert not pending


def test_a_review_that_is_submitted_during_a_pass_is_one_round(gitlab, server):
    loop = Loop(server, gitlab.repository(FILES)).start()
    _, pull = loop.open_pull()

    def review():
        loop.repo.review(pull.item, "make:two", [("one", 1, "make:three")])

    in_the_middle_of_a_pass(loop, gitlab, "GET discussions", review)
    loop.wait_replies(pull.item, 1)
    assert loop.files(pull.head) == ["README.md", "one", "three", "two"]
    assert len(loop.messages()) == 2


def test_a_request_that_follows_a_closing_during_a_pass_gets_a_new_job(github, server):
    loop = Loop(server, github.repository(FILES)).start()
    issue, pull = loop.open_pull()

    def close_and_ask():
        loop.repo.close(pull.item)
        loop.repo.comment(issue, "@reins make:two")

    in_the_middle_of_a_pass(loop, github, "GET comments", close_and_ask)
    loop.wait(lambda: len(loop.repo.pulls()) == 2)
    assert len(loop.jobs()) == 2


def test_a_request_is_kept_if_its_job_is_removed_while_the_forge_is_read(forge, server):
    with closing(ApiRelay(forge.api)) as relay:
        server.reins.config["git"]["127.0.0.1"]["api"] = relay.url
        loop = Loop(server, forge.repository(FILES)).start()
        _, pull = loop.open_pull()
        path, is_reviewed = f"/v1/jobs/{loop.jobs()[0]['id']}", threading.Event()

        def remove_the_job(request):
            if re.search(rb"GET \S*/(reviews|merge_requests/\d+/)", request) and is_reviewed.wait(
                60
            ):
                relay.on_request = lambda request: None
                loop.wait(lambda: loop.user.ask("DELETE", path).status < 300)

        relay.on_request = remove_the_job
        loop.repo.review(pull.item, "make:two")
        is_reviewed.set()
        assert "Pushed" in loop.wait_replies(pull.item, 1)
        assert loop.files(pull.head) == ["README.md", "one", "two"]
        assert f"/v1/jobs/{loop.jobs()[0]['id']}" != path
