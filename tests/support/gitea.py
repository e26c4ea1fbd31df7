"""The real Gitea, on loopback and SQLite. REINS_GITEA names its binary."""

import base64
import json
import os
import socket
import subprocess
import tempfile
import urllib.error
import urllib.request
import uuid
from pathlib import Path

from tests.support.files import commit_all, git, put_files
from tests.support.forge import (
    BOT,
    HOOK_SECRET,
    READER,
    WRITERS,
    Comment,
    Forge,
    Item,
    Pull,
    Repository,
    ReviewComment,
)
from tests.support.harness import ROOT, wait_for

BINARY = os.environ.get("REINS_GITEA", ROOT / "build/gitea/bin/gitea")
ADMIN, PASSWORD = "root", "a-password-91c4"
BOT_SCOPES = ["write:repository", "write:issue", "read:user"]
EVENTS = ["push", "issues", "pull_request", "status", "workflow_run"]
REVIEW_EVENTS = {"approved": "APPROVED", "changes_requested": "REQUEST_CHANGES"}
# Pages are short, so that ordinary tests need several.
SETTINGS = """
WORK_PATH = {folder}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
DOMAIN = 127.0.0.1
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$32
[api]
MAX_RESPONSE_ITEMS = 5
[webhook]
ALLOWED_HOST_LIST = loopback
DELIVER_TIMEOUT = 60
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


class GiteaServer:
    def __init__(self):
        self.temporary = tempfile.TemporaryDirectory(prefix="reins-gitea-")
        self.folder = Path(self.temporary.name)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        (self.folder / "app.ini").write_text(SETTINGS.format(folder=self.folder, port=self.port))
        self.command = [BINARY, "--config", self.folder / "app.ini"]
        self.env = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(self.folder), "USER": "git"}
        self.start()
        account = ["--username", ADMIN, "--password", PASSWORD, "--email", "root@example.com"]
        create = [*self.command, "admin", "user", "create", "--admin", *account]
        subprocess.run(create, env=self.env, check=True, capture_output=True)
        for login in (*WRITERS, READER, BOT):
            user = {"username": login, "password": PASSWORD, "email": f"{login}@example.com"}
            more = {"full_name": login.title(), "must_change_password": False}
            self.call("POST", "admin/users", user | more)
        self.token = self.make_token(BOT, BOT_SCOPES)

    def start(self):
        log = self.folder / "output"
        with log.open("a") as output:
            self.process = subprocess.Popen(
                [*self.command, "web"], env=self.env, stdout=output, stderr=output
            )
        wait_for(lambda: self.process.poll() is not None or self.is_up(), 120, 0.05)
        assert self.process.poll() is None, log.read_text()

    def is_up(self):
        try:
            return bool(self.opener.open(f"{self.url}/api/v1/version").read())
        except OSError:
            return False

    def stop(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        self.stop()
        self.temporary.cleanup()

    def send(self, method, path, body, headers):
        """Returns the status and the reply."""
        data = None if body is None else json.dumps(body).encode()
        headers = headers | {"Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.url}/{path}", data, headers, method=method)
        try:
            response = self.opener.open(request)
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            return response.status, json.loads(response.read() or "null")

    def ask(self, method, path, body=None, by=ADMIN):
        login = base64.b64encode(f"{by}:{PASSWORD}".encode()).decode()
        return self.send(method, f"api/v1/{path}", body, {"Authorization": f"Basic {login}"})

    def call(self, method, path, body=None, by=ADMIN):
        status, reply = self.ask(method, path, body, by)
        assert status < 300, (method, path, status, reply)
        return reply

    def make_token(self, login, scopes):
        fields = {"name": uuid.uuid4().hex, "scopes": scopes}
        return self.call("POST", f"users/{login}/tokens", fields, by=login)["sha1"]


class Gitea(Forge):
    """One test's organisation on the server."""

    kind = "gitea"

    def __init__(self, server, folder):
        self.server, self.folder, self.repositories = server, folder, []
        self.api, self.token = f"{server.url}/api/v1", server.token
        self.owner = f"acme-{uuid.uuid4().hex[:8]}"
        server.call("POST", "orgs", {"username": self.owner})

    def repository(self, files, name="app"):
        self.repositories.append(GiteaRepository(self, name, files))
        return self.repositories[-1]

    def close(self):
        """A later test may get the port that a hook points to."""
        for repository in self.repositories:
            for hook in repository.list("hooks"):
                repository.call("DELETE", f"hooks/{hook['id']}")


class GiteaRepository(Repository):
    def __init__(self, forge, name, files):
        self.server, self.name = forge.server, f"{forge.owner}/{name}"
        self.url = f"{self.server.url}/{self.name}.git"
        self.folder = Path(tempfile.mkdtemp(dir=forge.folder))
        self.server.call("POST", f"orgs/{forge.owner}/repos", {"name": name, "private": True})
        for login in (*WRITERS, BOT):
            self.allow(login, "write")
        self.allow(READER, "read")
        first = put_files(self.folder / "first", files)
        self.first = commit_all(first)
        git(first, "push", "-q", self.git_url("ann"), "main")
        wait_for(lambda: not self.call("GET", "")["empty"])

    def call(self, method, path, body=None, by=ADMIN):
        return self.server.call(method, f"repos/{self.name}/{path}".rstrip("/"), body, by)

    def list(self, path, query=""):
        found, page = [], 1
        while items := self.call("GET", f"{path}?page={page}&{query}"):
            found, page = found + items, page + 1
        return found

    def allow(self, login, permission):
        self.call("PUT", f"collaborators/{login}", {"permission": permission})

    def git_url(self, by):
        return self.url.replace("//", f"//{by}:{PASSWORD}@")

    def add_hook(self, url, secret=HOOK_SECRET, events=EVENTS):
        config = {"url": url, "content_type": "json", "secret": secret}
        hook = {"type": "gitea", "active": True, "events": events, "config": config}
        return self.call("POST", "hooks", hook)["id"]

    def open_issue(self, title, body="", by="ann"):
        return Item(self.call("POST", "issues", {"title": title, "body": body}, by)["number"])

    def comment(self, item, body, by="ann"):
        made = self.call("POST", f"issues/{item.number}/comments", {"body": body}, by)
        return Comment(made["id"], by, body)

    def label(self, item, name, by="ann"):
        if name not in [label["name"] for label in self.list("labels")]:
            self.call("POST", "labels", {"name": name, "color": "#336699"})
        self.call("POST", f"issues/{item.number}/labels", {"labels": [name]}, by)

    def close(self, item, by="ann"):
        kind = "pulls" if item.is_pull else "issues"
        self.call("PATCH", f"{kind}/{item.number}", {"state": "closed"}, by)

    def reopen(self, item, by="ann"):
        kind = "pulls" if item.is_pull else "issues"
        self.call("PATCH", f"{kind}/{item.number}", {"state": "open"}, by)

    def is_open(self, item):
        return self.call("GET", f"issues/{item.number}")["state"] == "open"

    def edit_comment(self, item, comment, body, by="ann"):
        self.call("PATCH", f"issues/comments/{comment.id}", {"body": body}, by)

    def open_pull(self, head, title, body="", by="ann"):
        fields = {"head": head, "base": "main", "title": title, "body": body}
        return Item(self.call("POST", "pulls", fields, by)["number"], is_pull=True)

    def review(self, item, body="", comments=(), state="changes_requested", by="ann"):
        lines = [{"path": path, "new_position": at, "body": text} for path, at, text in comments]
        # The API, unlike the web page, wants a body with a request for changes.
        if state == "changes_requested":
            body = body or "Please see my comments."
        fields = {"event": REVIEW_EVENTS.get(state, "COMMENT"), "body": body, "comments": lines}
        return self.call("POST", f"pulls/{item.number}/reviews", fields, by)["id"]

    def reply(self, item, comment, body, by="ann"):
        self.review(item, "", [(comment.path, comment.line, body)], "commented", by)

    def merge(self, item, by="ann"):
        """Gitea refuses until it has tried the latest push for conflicts."""
        path = f"repos/{self.name}/pulls/{item.number}/merge"
        wait_for(lambda: self.server.ask("POST", path, {"Do": "merge"}, by)[0] == 200, every=0.2)

    def set_check(self, commit, name, state="failure", summary=""):
        fields = {"context": name, "state": state, "description": summary}
        self.call("POST", f"statuses/{commit}", fields | {"target_url": "https://ci.example/1"})

    def comments(self, item):
        found = self.call("GET", f"issues/{item.number}/comments")
        return [Comment(one["id"], one["user"]["login"], one["body"]) for one in found]

    def threads(self, item):
        path, threads = f"pulls/{item.number}/reviews", {}
        reviews = [review for review in self.list(path) if review["state"] != "PENDING"]
        found = [c for one in reviews for c in self.call("GET", f"{path}/{one['id']}/comments")]
        for one in sorted(found, key=lambda one: one["id"]):
            place = one["path"], one["position"]
            comment = ReviewComment(one["id"], one["user"]["login"], one["body"], *place)
            threads.setdefault(place, []).append(comment)
        return list(threads.values())

    def pulls(self):
        return [
            Pull(
                item=Item(pull["number"], is_pull=True),
                url=pull["html_url"],
                title=pull["title"].removeprefix("WIP: "),
                body=pull["body"],
                author=pull["user"]["login"],
                state="merged" if pull["merged"] else pull["state"],
                draft=pull["draft"],
                head=pull["head"]["label"],
                base=pull["base"]["ref"],
            )
            for pull in sorted(self.list("pulls", "state=all"), key=lambda pull: pull["number"])
        ]


class Runner:
    """Speaks the runner's side of Gitea Actions for one repository, and runs nothing."""

    def __init__(self, repository):
        self.server, self.headers = repository.server, {}
        token = repository.call("POST", "actions/runners/registration-token")["token"]
        runner = self.call("Register", name="runner", token=token, labels=["any"])["runner"]
        self.headers = {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}

    def call(self, method, **fields):
        path = f"api/actions/runner.v1.RunnerService/{method}"
        status, reply = self.server.send("POST", path, fields, self.headers)
        assert status == 200, reply
        return reply

    def take(self, count):
        """Starts that many jobs, and maps their names to their tasks."""
        tasks = [wait_for(lambda: self.call("FetchTask").get("task")) for _ in range(count)]
        return {task["context"]["job"]: task["id"] for task in tasks}

    def finish(self, task, result, log=""):
        rows = [{"time": "2026-01-01T00:00:00Z", "content": line} for line in log.splitlines()]
        self.call("UpdateLog", taskId=task, rows=rows, noMore=bool(rows))
        self.call("UpdateTask", state={"id": task, "result": f"RESULT_{result.upper()}"})


def workflow(*jobs):
    steps = {"runs-on": "any", "steps": [{"run": "make test"}]}
    return json.dumps({"on": "push", "jobs": dict.fromkeys(jobs, steps)})
