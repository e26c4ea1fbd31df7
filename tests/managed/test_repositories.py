"""Repositories as resources: what is checked out, what a token reaches, and how a clone fails."""

import ssl
from contextlib import closing

import anthropic
import pytest

from tests.managed.client import message, of_type
from tests.managed.flows.basics import outputs
from tests.managed.flows.repositories import FIRST, SECOND, branch, open_host, repository
from tests.managed.flows.threads import by_first_word, coordinator, task
from tests.support.files import files_of, git, put_files
from tests.support.git_host import LFS_ATTRIBUTES, GitHost
from tests.support.model import bash, by_turn
from tests.support.sites import make_certificate


@pytest.fixture
def host(managed):
    with closing(open_host(managed.reins)) as serving:
        yield serving


@pytest.fixture
def other_host(managed):
    with closing(GitHost(managed.reins.folder / "other-host")) as serving:
        yield serving


def run(managed, script, *resources, **settings):
    """Returns a new session, its command's output, and its errors."""
    managed.model.script = by_turn(bash(script))
    session = managed.session(resources=list(resources), **settings)
    events = session.say()
    return session, outputs(events)[0], [e.error for e in of_type(events, "session.error")]


def commit(sha):
    return {"type": "commit", "sha": sha}


def test_a_commit_as_the_whole_workspace(managed, host):
    sha = git(host.folder / "web", "rev-parse", "develop")
    whole = repository(host.url("web"), FIRST, mount_path="/workspace/", checkout=commit(sha))
    script = "git status -sb; git rev-parse HEAD; git fetch -q; git branch -r --format='%(refname)'"
    session, output, errors = run(managed, script, whole)
    remote = [f"refs/remotes/origin/{name}" for name in ("HEAD", "develop", "main")]
    assert (output.split("\n"), errors) == (["## HEAD (no branch)", sha, *remote], [])
    resources = managed.beta.sessions.resources
    (listed,) = resources.list(session.id)
    assert resources.retrieve(listed.id, session_id=session.id) == listed
    assert (listed.mount_path, listed.checkout.sha) == ("/workspace", sha)
    with pytest.raises(anthropic.BadRequestError, match="not supported"):
        resources.delete(listed.id, session_id=session.id)
    with pytest.raises(anthropic.NotFoundError):
        managed.other(admin=True).beta.sessions.resources.update(
            listed.id, session_id=session.id, authorization_token=SECOND
        )


def test_a_token_is_kept_nowhere_and_serves_one_repository(managed, host):
    managed.reins.env["REINS_LOG"] = "trace"
    git(host.folder, "clone", "-q", "api", "api-private")
    script = f"""cat api/.git/config; env; git -C api fetch -q && echo fetched
        for path in api-private web api/../web; do
            curl -s --path-as-is -u x:$REINS_REPOSITORY_1 {host.base}/$path/info/refs
        done"""
    session, output, _ = run(managed, script, repository(host.url("api"), FIRST))
    assert "fetched" in output and output.count("is not for this path") >= 3
    assert all(path.startswith("/api/") and ".." not in path for path in host.paths)
    kept = [output.encode(), managed.server.written(managed.server.running.stderr).encode()]
    kept += files_of(managed.reins.state, with_git=True).values()
    assert not any(FIRST.encode() in text for text in kept if isinstance(text, bytes))
    sealed = "SELECT id FROM objects WHERE data LIKE '%_sealed%'"
    assert managed.reins.query(sealed) == [(session.id,)]
    managed.beta.sessions.archive(session.id)
    assert managed.reins.query(sealed) == []


def test_push_over_tls(managed, host):
    certificate = make_certificate(managed.reins.folder, "git")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*certificate)
    with closing(GitHost(host.folder, name="api.test", token=FIRST, tls=context)) as secure:
        managed.reins.env["GIT_SSL_CAINFO"] = str(certificate[0])
        managed.reins.config["vms"]["box"] = {
            "network": [secure.base.split("//")[1], secure.listener.host],
            "resolve": {"api.test": "127.0.0.1"},
            "ca": str(certificate[0]),
        }
        script = "cd api; git commit -qm New --allow-empty; git push -q origin HEAD:new"
        _, _, errors = run(managed, script, repository(secure.url("api"), FIRST))
    assert errors == [] and git(host.folder / "api", "log", "-1", "--format=%s", "new") == "New"


def test_each_failure_is_an_error_and_the_session_continues(managed, host, other_host):
    with closing(GitHost(managed.reins.folder / "down")) as down:
        managed.reins.config["vms"]["box"]["network"].append(down.listener.host)
    other_host.create("elsewhere", {"a": ""})
    host.moved["moved"] = other_host.url("elsewhere")
    host.forbidden.add("closed")
    git(host.folder / "api", "tag", "only-a-tag")
    api = host.url("api")
    cases = [
        ("authentication", repository(api)),
        ("authentication", repository(api, SECOND)),
        ("forbidden", repository(host.url("closed"), FIRST)),
        ("not_found", repository(host.url("missing"), FIRST)),
        ("checkout", repository(api, FIRST, checkout=branch("only-a-tag"))),
        ("checkout", repository(api, FIRST, checkout=commit("1" * 40))),
        ("clone", repository(host.url("moved"), FIRST)),
        ("clone", repository(down.url("api"))),
    ]
    failing = [{**given, "mount_path": f"/workspace/{n}"} for n, (_, given) in enumerate(cases)]
    session, output, errors = run(managed, "ls", repository(host.url("web"), FIRST), *failing)
    assert output == "web" and other_host.paths == []
    assert [(e.type, e.repository_url, e.retry_status.type) for e in errors] == [
        (f"repository_{cause}_error", given["url"], "retrying") for cause, given in cases
    ]
    assert "Redirects are not followed" in errors[6].message
    assert "missing is not in the workspace" in repr(managed.model.requests[0].body)
    assert of_type(session.say("Again."), "session.error") == []


def test_nobody_elses_credentials_or_clones_are_used(managed, host):
    reins, api = managed.reins, host.url("api")
    reins.config["git"] = {"127.0.0.1": {"token": {"env": "GIT_TOKEN"}}}
    reins.config["projects"]["app"] = {"repo": api}
    reins.env["GIT_TOKEN"] = FIRST
    login = {
        ".gitconfig": "[credential]\nhelper = store\n",
        ".git-credentials": f"http://u:{FIRST}@{host.listener.host}\n",
        ".netrc": f"machine 127.0.0.1 login u password {FIRST}\n",
    }
    put_files(reins.home, login)
    sha = git(host.folder / "api", "rev-parse", "HEAD")
    assert managed.user.run(bash("cat schema")) == ["price\n"]
    assert run(managed, "cat api/schema", repository(api, FIRST))[1] == "price"
    host.passwords.clear()
    for user in managed, managed.other():
        _, output, (error,) = run(user, "echo *", repository(api, checkout=commit(sha)))
        assert (output, error.type) == ("*", "repository_authentication_error")
    assert host.passwords == set()


def test_a_fork_by_another_user_gets_no_token(managed, host):
    session, _, _ = run(managed, "true", repository(host.url("api"), FIRST))
    bob = managed.other(admin=True).user
    host.passwords.clear()
    managed.model.script = [bash("git -C api fetch || echo refused"), "Done."]
    bob.post(f"/v1/jobs/{session.id}/fork?owner=ann", {"id": "copy", "turn": 1, "text": "Go."}, 201)
    bob.wait("copy")
    assert "refused" in managed.model.requests[-1].results[-1] and host.passwords == set()


def test_the_configs_token_never_publishes_a_sessions_repository(managed, host):
    session, _, _ = run(managed, "echo new >api/new", repository(host.url("api"), FIRST))
    host.passwords.clear()
    for params in ({}, {"append": True}):
        refusal = managed.user.post(f"/v1/jobs/{session.id}/pr", params, 409)
        assert "a session's repositories" in str(refusal)
    assert host.passwords == set()


@pytest.mark.parametrize("is_listed", [False, True])
def test_submodules_and_lfs_stay_on_allowed_hosts(managed, host, other_host, is_listed):
    if is_listed:
        managed.reins.config.update(vms={"box": {}}, git={"127.0.0.1": {"api": host.base}})
    away = other_host.create("away", {"a": "away\n"})
    submodules = [
        ("near", "../api", git(host.folder / "api", "rev-parse", "HEAD")),
        ("far", other_host.url("away"), away),
        ("local", other_host.folder / "away", away),
    ]
    host.create("outer", {"big.dat": "content\n", **LFS_ATTRIBUTES}, submodules=submodules)
    script = "cd outer; cat near/schema; head -c 7 big.dat; find far local -type f"
    session, output, errors = run(managed, script, repository(host.url("outer"), FIRST))
    assert (output, errors) == ("price\ncontent" if is_listed else "price\nversion", [])
    assert other_host.paths == []
    warnings = "\n".join(managed.user.get(f"/v1/jobs/{session.id}")["warnings"])
    assert "outer/far is not in" in warnings and "outer/local is not in" in warnings


def test_a_name_may_not_lead_to_an_unlisted_private_address(managed, host):
    name = f"git.test:{host.listener.server_address[1]}"
    managed.reins.config["vms"]["box"] = {"network": [name], "resolve": {"git.test": "127.0.0.1"}}
    _, _, (error,) = run(managed, "true", repository(f"http://{name}/api"))
    assert "private, loopback or link-local" in error.message and host.paths == []


def test_a_deployment_passes_its_token_on(managed, host):
    managed.model.script = by_turn(bash("cat api/schema"))
    deployment = managed.beta.deployments.create(
        name="Nightly",
        agent=managed.agent().id,
        environment_id=managed.environment.id,
        initial_events=[message("Look.")],
        resources=[repository(host.url("api"), FIRST)],
    )
    assert FIRST not in deployment.to_json()
    started = managed.beta.deployments.run(deployment.id)
    session = managed.follow(managed.beta.sessions.retrieve(started.session_id))
    assert outputs(session.idle()) == ["price"]


def test_a_thread_pushes_and_files_stay_out_of_git(managed, host):
    upload = managed.beta.files.upload(file=("field", b"amount\n"))
    push = "cp /mnt/session/uploads/field schema; git commit -qam New; git push -q origin HEAD:new"
    managed.model.script = by_first_word(
        Lead=[
            task("Push it.", agent="Pusher"),
            bash("touch /mnt/user/x; git add -A; git status -s"),
        ],
        Push=[bash(push)],
    )
    agent = managed.agent(multiagent=coordinator(managed.agent(name="Pusher").id))
    file = {"type": "file", "file_id": upload.id, "mount_path": "field"}
    whole = repository(host.url("api"), FIRST, mount_path="/workspace")
    session = managed.session(agent, resources=[file, whole])
    assert outputs(session.say("Lead."))[-1] == "M  schema"
    assert git(host.folder / "api", "show", "new:schema") == "amount"


def test_bad_resources_are_refused(managed, host, other_host):
    api, agent = host.url("api"), managed.agent()
    local = host.folder / "api"
    urls = [str(local), f"file://{local}", api.replace("http", "ssh"), f"{api}?a", f"{api}/../web"]
    urls += [api.replace("//", f"//u:{FIRST}@"), host.base, f"{host.base}/*"]
    cases = [([repository(url)], "not a plain http") for url in urls]
    cases += [
        ([repository(other_host.url("api"))], "does not clone from"),
        ([repository(api, f"{FIRST}\n")], "visible ASCII"),
        ([repository(api, mount_path="/etc/api")], "outside /workspace"),
        ([repository(api, mount_path="/workspace/../api")], "outside /workspace"),
        ([repository(api, mount_path="/workspace/.git")], "lies in .git"),
        ([repository(api), repository(api)], "overlap"),
        ([repository(api), repository(api, mount_path="/workspace/api/in")], "overlap"),
        ([repository(api), repository(api, mount_path="/workspace")], "the only one"),
        ([repository(api, checkout=branch("main~1"))], "cannot name a branch"),
        ([repository(api, checkout=commit("abc123"))], "full id"),
        ([repository(api, mount_path=f"/workspace/{n}") for n in range(51)], "at most 50"),
    ]
    for resources, problem in cases:
        with pytest.raises(anthropic.BadRequestError, match=problem) as refusal:
            managed.session(agent, resources=resources)
        assert FIRST not in str(refusal.value)
    assert list(managed.beta.sessions.list()) == [] and host.paths == other_host.paths == []
