"""Pull requests from jobs on one or several repositories, as each forge shows them."""

import json
import os
import random

import pytest

from tests.support.files import files_of, git
from tests.support.forge import BOT
from tests.support.harness import wait_for
from tests.support.listener import Listener
from tests.support.model import bash, by_turn, write
from tests.support.seeds import seeds

BOTH = bash("echo new | tee api/a web/w")


def use_repos(reins, **repositories):
    repos = {folder: {"repo": repository.url} for folder, repository in repositories.items()}
    reins.config["projects"] = {"shop": {"repos": repos, "check": "cmp api/a web/w"}}
    reins.server_project = "shop"


def make_shop(reins, forge):
    api, web = forge.repository({"a": "old\n"}, "api"), forge.repository({"w": "old\n"}, "web")
    use_repos(reins, api=api, web=web)
    return api, web


def send(reins, *steps, code=0):
    reins.model.script = list(steps)
    reins("send", "job", "Go on.", code=code)


def shown(reins):
    return reins("show", "job", "--json").json


def branch_files(repository):
    return files_of(repository.checkout(repository.pulls()[0].head))


def subjects(repository):
    folder = repository.checkout(repository.pulls()[0].head)
    return git(folder, "log", "--format=%s", "--reverse", "origin/main..").splitlines()


def assert_linked(*repositories):
    pulls = [pull for repository in repositories for pull in repository.pulls()]
    assert len(pulls) == len(repositories)
    for pull in pulls:
        links = pull.body.split("\n\n")[0].splitlines()[1:]
        assert [line.split()[-1] for line in links] == [p.url for p in pulls if p != pull]
    return pulls


def test_the_repositories_that_changed_get_linked_pull_requests(reins, forge):
    api, web = make_shop(reins, forge)
    docs = forge.repository({"d": "old\n"}, "docs")
    use_repos(reins, api=api, docs=docs, web=web)
    reins.run(BOTH, write("notes", "x\n"), "Done.")
    done = reins("pr", "job")
    assert done.out.split() == [pull.url for pull in assert_linked(api, web)]
    assert "none of the repositories: notes" in done.err and "not checked" in api.pulls()[0].body
    assert (branch_files(api), branch_files(web)) == ({"a": b"new\n"}, {"w": b"new\n"})
    assert list(docs.branches()) == ["main"]

    send(reins, bash("rm notes; echo new >docs/d"), "Done.")
    reins("pr", "job")
    pulls = assert_linked(api, docs, web)
    assert all("Its check passed" in pull.body for pull in pulls)


def test_pull_requests_on_different_forges(reins, gitea, gitlab):
    api, web = gitea.repository({"a": "old\n"}, "api"), gitlab.repository({"w": "old\n"}, "web")
    use_repos(reins, api=api, web=web)
    gitea.configure(reins)
    reins.config["git"]["localhost"] = {"forge": "gitlab", "token": {"env": "LAB_TOKEN"}}
    reins.env["LAB_TOKEN"] = gitlab.token
    reins.config["projects"]["shop"]["repos"]["web"]["repo"] = web.url.replace(
        "127.0.0.1", "localhost"
    )
    reins.agent["publish"] = {}
    reins.run(BOTH, "Done.")
    assert_linked(api, web)
    assert [pull["host"] for pull in reins.result["pull_requests"]] == ["127.0.0.1", "localhost"]


@pytest.mark.parametrize("fault", ["secret", "workflow", "branch"])
def test_nothing_is_pushed_unless_every_repository_passes(reins, gitea, fault):
    api, web = make_shop(reins, gitea)
    reins.agent["publish"] = {}
    scripts = {
        "secret": f"printf %s%s {gitea.token[:6]} {gitea.token[6:]} >web/leak",
        "workflow": "echo 'a: b' >web/.gitlab-ci.yml",
        "branch": "true",
    }
    if fault == "branch":
        web.push("reins/job", {"theirs": "x\n"}, start="main")
    reins.run(BOTH, bash(scripts[fault]), "Done.")
    assert "web" in reins.result["warnings"][0] and "not published" in reins.result["warnings"][0]
    assert list(api.branches()) == ["main"] and web.pulls() == []


def test_a_failed_push_is_reported_and_finished_later(reins, gitea, transport):
    api, web = make_shop(reins, gitea)
    heard = []
    listener = Listener(lambda request: (heard.append(json.loads(request.body)), (200, b""))[1])
    hook = {"url": f"http://{listener.host}/", "secret": {"env": "HOOK_SECRET"}}
    reins.config["webhooks"] = {"chat": hook}
    reins.agent |= {"publish": {"append": bool(transport)}, "notify": ["chat"]}
    api.allow(BOT, "read")
    reins.run(BOTH, "Done.")
    failed, published = reins.result["pull_requests"]
    assert (failed["commit"], failed["url"]) == (None, None) and "cannot push" in failed["error"]
    assert published["url"] == web.pulls()[0].url == reins.result["pr_url"]
    assert wait_for(lambda: heard)[0]["job"]["pull_requests"] == [failed, published]
    listener.close()
    said = reins("pr", "job", code=2).err
    assert f"web is published as {published['url']}; api failed: cannot push" in said
    assert "api: none (failed: cannot push" in reins("show", "job").out

    api.allow(BOT, "write")
    web.push(published["branch"], {"theirs": "x\n"})
    before = web.branches()
    result = reins("pr", "job", "--json").json
    assert_linked(api, web)
    assert not any("error" in pull for pull in result["pull_requests"])
    assert web.branches() == before and result["warnings"] == []
    assert reins.result["pull_requests"] == result["pull_requests"]


def test_rounds_and_pushes_in_several_repositories(reins, forge):
    api, web = make_shop(reins, forge)
    reins.agent["publish"] = {"append": True}
    reins.config["projects"]["shop"]["check"] = "test -e api/a"
    reins.run(write("api/a", "first\n"), "Done.")
    api.push("reins/job", {"theirs": "x\n"}, message="Theirs")
    web.push("main", {"later": "x\n"})

    def push_meanwhile(_):
        api.push("reins/job", {"meanwhile": "x\n"}, message="Meanwhile")
        return "Change both repositories"

    look = "git -C api status -sb; git -C web status -sb; ls api web"
    send(reins, bash(look), BOTH, push_meanwhile)
    seen = reins.model.requests[-1].results[-2]
    assert "## reins/job" in seen and "## main" in seen and "theirs" in seen and "later" not in seen
    assert_linked(api, web)
    assert subjects(api) == ["Do the task.", "Theirs", "Meanwhile", "Change both repositories"]
    assert subjects(web) == ["Do the task."]
    job = shown(reins)
    assert job["changed"] == ["api/a", "api/meanwhile", "api/theirs", "web/w"]
    assert [repo["commit"] for repo in job["repos"].values()] == [api.first, web.first]


def test_only_the_setting_closes_an_issue(reins, gitea):
    api, web = make_shop(reins, gitea)
    issues = [web.open_issue(f"Issue {number}") for number in range(3)]
    reins.agent["publish"] = {"append": True, "closes": f"{web.name}#1"}
    reins.run(BOTH, "Fixes #3", task="Closes #2")
    send(reins, bash("echo newer | tee api/a web/w"), "Fixes #3, and closes #2")
    assert "Closes #1" not in api.pulls()[0].body
    web.merge(web.pulls()[0].item)

    def states():
        return [web.call("GET", f"issues/{issue.number}")["state"] for issue in issues]

    wait_for(lambda: states()[0] == "closed")
    assert states() == ["closed", "open", "open"]
    send(reins, bash("echo late | tee api/a web/w"), "Done.")
    assert "has been merged" in shown(reins)["warnings"][0] and len(web.pulls()) == 1


def test_an_outage_parks_the_job(reins, gitea, gitea_server):
    api, web = make_shop(reins, gitea)
    reins.agent["publish"] = {"append": True}
    try:
        reins.run(BOTH, lambda _: (gitea_server.stop(), "Done.")[1], code=5)
    finally:
        gitea_server.start()
    reins("resume", "job")
    assert_linked(api, web)


@pytest.mark.parametrize("seed", seeds(1, 1))
def test_kills_double_nothing(reins, gitea, seed):
    """Each kill comes as a push begins, or just after a pull request has been opened."""
    api, web = make_shop(reins, gitea)
    reins.agent["publish"] = {"append": True}
    reins.env["REINS_LOG"] = "debug"
    again = bash("echo newer | tee api/a web/w")
    reins.model.script = by_turn(BOTH, "Done.", again, "Make both newer")
    chance = random.Random(seed)

    def finish_despite_kills(running, turns):
        wait_for(lambda: any(request.turn == turns for request in reins.model.requests))
        for _ in range(4):
            pushes = chance.randint(0, 1) + count_pushes(running)
            wait_for(lambda: running.process.poll() is not None or count_pushes(running) > pushes)  # noqa: B023
            running.kill()
            running = reins.start("resume", "job")
        running.finish()
        assert shown(reins)["status"] == "done"

    finish_despite_kills(reins.start_job(), 1)
    api.push("reins/job", {"theirs": "x\n"}, message="Theirs")
    finish_despite_kills(reins.start("send", "job", "Go on."), 3)
    assert_linked(api, web)
    assert subjects(api) == ["Do the task.", "Theirs", "Make both newer"]
    assert subjects(web) == ["Do the task.", "Make both newer"]


def count_pushes(running):
    log = os.pread(running.stderr.fileno(), 1 << 24, 0)
    return log.count(b"pushing ") + log.count(b"published the job")
