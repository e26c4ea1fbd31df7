from contextlib import closing

from tests.managed.flows.basics import outputs
from tests.support.files import commit_all, git, put_files
from tests.support.git_host import GitHost
from tests.support.model import bash, by_turn

FIRST, SECOND = "ghp_first7d20c9e41b", "ghp_second5a83f06c2e"


def repository(url, token=None, **more):
    secret = {"authorization_token": token} if token else {}
    return {"type": "github_repository", "url": url, **secret, **more}


def branch(name):
    return {"type": "branch", "name": name}


def open_host(reins, token=FIRST):
    """A host that the VM may reach. It has "api", and "web" with the branch "develop"."""
    host = GitHost(reins.folder / "host", token=token)
    host.create("api", {"schema": "price\n"})
    host.create("web", {"page": "old\n"})
    web = host.folder / "web"
    git(web, "switch", "-qc", "develop")
    commit_all(put_files(web, {"page": "price\n"}))
    git(web, "switch", "-q", "main")
    reins.config["vms"] = {"box": {"network": [host.listener.host]}}
    return host


def retried(command):
    """A restart of the server cuts the connections of a command that is running."""
    return f"for try in $(seq 60); do {command} 2>/dev/null && break; sleep 1; done"


def flow_two_repositories(managed):
    with closing(open_host(managed.reins)) as host:
        rename = "sed -i s/price/amount/ api/schema site/page"
        push = f"git commit -qam Rename; {retried('git push -q origin HEAD:rename')}"
        managed.model.script = by_turn(
            bash(f"git -C site branch --show-current; {rename}; cd api; {push}"),
            "The API is pushed.",
            bash(f"cd /workspace/site; {push}"),
            "So is the site.",
        )
        web = repository(
            host.url("web"), FIRST, mount_path="/workspace/site", checkout=branch("develop")
        )
        session = managed.session(resources=[repository(host.url("api"), FIRST), web])
        api, web = session.created.resources
        assert (api.mount_path, web.checkout.name) == ("/workspace/api", "develop")
        assert outputs(session.say("Rename the field."))[0].startswith("develop")
        assert git(host.folder / "api", "show", "rename:schema") == "amount"
        host.token = SECOND
        managed.beta.sessions.resources.update(
            web.id, session_id=session.id, authorization_token=SECOND
        )
        session.say("Push the site too.")
        assert git(host.folder / "web", "show", "rename:page") == "amount"
        assert git(host.folder / "web", "log", "--format=%s", "develop..rename") == "Rename"
        shown = repr([session.get(), session.list(), [vars(r) for r in managed.model.requests]])
        assert FIRST not in shown and SECOND not in shown
