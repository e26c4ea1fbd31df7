"""A stand-in for GitHub Enterprise on loopback: real git remotes, the part of the API that reins
uses, with GitHub's errors and rate limits, a GitHub App, and signed webhooks."""

import base64
import hashlib
import hmac
import json
import subprocess
import time
import uuid
from urllib.parse import unquote

from tests.support import github_shapes as shapes
from tests.support.files import commit_all, git, put_files
from tests.support.listener import Listener  # noqa: F401
from tests.support.stand_in import Refusal, StandIn, find, route

TOKEN = "ghp_standIn7c41d09be2"
HOOK_SECRET = "It's a Secret to Everybody"
NAME = "acme/app"
REPO = r"/repos/([^/]+/[^/]+)"
MAX_BODY = 65536


def sign(body, secret=HOOK_SECRET):
    return "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()


def deliver(server, payload, event="workflow_run", id=None, status=None, hook="ci"):
    body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    headers = {
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": id or str(uuid.uuid4()),
        "X-Hub-Signature-256": sign(body),
    }
    return server.nobody.ask("POST", f"/v1/hooks/{hook}", body, status, headers).json


def workflow_run(id=1, **fields):
    run = {
        "id": id,
        "name": "CI",
        "conclusion": "failure",
        "head_branch": "main",
        "head_repository": {"full_name": NAME},
        "html_url": f"https://github.example/{NAME}/actions/runs/{id}",
    }
    repository = {"name": "app", "full_name": NAME}
    return {"action": "completed", "workflow_run": run | fields, "repository": repository}


def refusal(status, message, **more):
    where = "https://docs.github.com/rest"
    return Refusal(status, {"message": message, "documentation_url": where} | more)


def invalid(resource="PullRequest", **error):
    return refusal(422, "Validation Failed", errors=[{"resource": resource, **error}])


def checked_body(fields, resource, is_required=True):
    body = fields.get("body", "")
    if is_required and not body.strip():
        raise invalid(resource, field="body", code="missing_field")
    if len(body) > MAX_BODY:
        message = f"body is too long (maximum is {MAX_BODY} characters)"
        raise invalid(resource, code="custom", message=message)
    return body


def from_base64url(text):
    assert not set(text) & set("+/=")
    return base64.urlsafe_b64decode(text + "==")


class App:
    """A GitHub App with one installation. `grants` maps a token to its repositories and expiry."""

    id, client_id, slug, installation = 4711, "Iv23standIn", "reins-app", 99
    login = f"{slug}[bot]"

    def __init__(self, folder):
        self.key, self.grants, self.lifetime = folder / "app.pem", {}, 3600
        self.hook, self.left_out = None, set()
        self.permissions = shapes.each("contents issues pull_requests", "write")
        self.permissions |= shapes.each("metadata checks statuses actions", "read")
        make = ["openssl", "genrsa", "-traditional", "-out", self.key, "2048"]
        subprocess.run(make, check=True, capture_output=True)

    def check_jwt(self, token):
        signed, _, signature = token.rpartition(".")
        if signed.count(".") != 1:
            raise refusal(401, "A JSON web token could not be decoded")
        file = self.key.with_suffix(".signature")
        file.write_bytes(from_base64url(signature))
        verify = ["openssl", "dgst", "-sha256", "-prverify", self.key, "-signature", file]
        header, claims = (json.loads(from_base64url(part)) for part in signed.split("."))
        if subprocess.run(verify, input=signed.encode(), capture_output=True).returncode:
            raise refusal(401, "A JSON web token could not be decoded")
        if header["alg"] != "RS256" or claims["iss"] not in (self.id, str(self.id), self.client_id):
            raise refusal(401, "'Issuer' claim ('iss') must be an Integer")
        if {type(claims["iat"]), type(claims["exp"])} != {int}:
            raise refusal(401, "'Expiration time' claim ('exp') must be a numeric value")
        if not claims["iat"] <= time.time() < claims["exp"] <= time.time() + 600:
            raise refusal(401, "'Expiration time' claim ('exp') is too far in the future")


class GitHubForge(StandIn):
    """`denied` holds the permissions that the token lacks, such as "checks"."""

    kind, api_path, owner, token = "github", "/api/v3", "acme", TOKEN
    hook_events = "issues issue_comment pull_request pull_request_review status workflow_run \
pull_request_review_comment".split()

    def __init__(self, folder):
        self.app, self.denied = None, set()
        super().__init__(folder)

    def use_app(self, reins):
        """From now on, reins acts as a GitHub App, which is installed on every repository."""
        self.app = App(self.folder)
        self.users[self.app.login] = next(self.ids)
        app = {"id": self.app.id, "private_key": {"file": str(self.app.key)}}
        reins.config["git"] = {"127.0.0.1": {"forge": "github", "app": app}}
        return self.app

    def grant_of(self, token):
        names, expires = self.app.grants.get(token, ((), 0)) if self.app else ((), 0)
        return names if time.time() < expires else ()

    def login_of(self, token):
        return self.app.login if self.grant_of(token) else super().login_of(token)

    def visible(self, name, token):
        if self.grant_of(token):
            return self.repositories[name] if name in self.grant_of(token) else None
        return super().visible(name, token)

    def may_push(self, repository, token):
        if self.grant_of(token):
            return self.app.permissions["contents"] == "write"
        return super().may_push(repository, token)

    def limits(self):
        return {"x-ratelimit-remaining": self.remaining, "x-ratelimit-reset": self.reset}

    def not_found(self):
        return refusal(404, "Not Found")

    def admit(self, request):
        if not request.headers["User-Agent"]:
            raise Refusal(403, b"Request forbidden by administrative rules.")
        scheme, _, request.token = request.headers.get("Authorization", "").partition(" ")
        request.login, path = self.login_of(request.token), request.address.path
        if self.app and (path.startswith("/api/v3/app/") or path.endswith("/installation")):
            self.app.check_jwt(request.token if scheme == "Bearer" else "")
        elif scheme not in ("Bearer", "token") or not request.login:
            raise refusal(401, "Bad credentials")
        if request.headers.get("X-GitHub-Api-Version", "2022-11-28") != "2022-11-28":
            raise refusal(400, "Bad Request")
        if not self.remaining:
            raise refusal(403, "API rate limit exceeded for user ID 1.")

    def open(self, request, name, permission=None):
        if not (repo := self.visible(name, request.token)):
            raise self.not_found()
        if self.grant_of(request.token) and permission not in (None, *self.app.permissions):
            raise refusal(403, "Resource not accessible by integration")
        if permission in self.denied:
            raise refusal(403, "Resource not accessible by personal access token")
        return repo

    def one_of(self, records, **fields):
        if not (found := find(records, **fields)):
            raise self.not_found()
        return found

    def open_item(self, request, name, number):
        repo = self.open(request, name, "issues")
        return repo, self.one_of(repo.issues + repo.pull_records, number=int(number))

    def open_pull(self, request, name, number):
        repo = self.open(request, name, "pull_requests")
        repo.follow_branches("ann")
        return repo, self.one_of(repo.pull_records, number=int(number))

    def counted_page(self, request, member, items):
        return self.page(request, items, lambda some: {"total_count": len(items), member: some})

    def next_number(self, repo, records):
        return len(repo.issues) + len(repo.pull_records) + 1

    def url_of(self, repo, record):
        collection = "pull" if record["is_pull"] else "issues"
        return f"{self.root}/{repo.name}/{collection}/{record['number']}"

    @route("GET", REPO + "/installation")
    def get_installation(self, request, name):
        if name not in self.repositories or name in self.app.left_out:
            raise self.not_found()
        return 200, shapes.installation(self, self.app)

    @route("POST", rf"/app/installations/{App.installation}/access_tokens")
    def create_token(self, request):
        names = [f"{self.owner}/{name}" for name in request.json["repositories"]]
        if not set(names) <= self.repositories.keys() - self.app.left_out:
            raise refusal(422, "There is at least one repository that does not exist.")
        token, expires = f"ghs_{uuid.uuid4().hex}", time.time() + self.app.lifetime
        self.app.grants[token] = names, expires
        grant = {"token": token, "expires_at": shapes.stamp(expires)}
        return 201, grant | {"permissions": self.app.permissions}

    @route("GET", "/app/hook/config")
    def get_app_hook(self, request):
        if not self.app.hook:
            raise self.not_found()
        return 200, shapes.hook_config(self.app.hook)

    @route("GET", "/user")
    def get_self(self, request):
        if self.grant_of(request.token):
            raise refusal(403, "Resource not accessible by integration")
        return 200, shapes.profile(self, request.login)

    @route("GET", "/users/([^/]+)")
    def get_user(self, request, login):
        if unquote(login) not in self.users:
            raise self.not_found()
        return 200, shapes.profile(self, unquote(login))

    @route("GET", REPO)
    def get_repository(self, request, name):
        repo = self.open(request, name)
        access = repo.access.get(request.login)
        rights = {"admin": access == "admin", "push": access in ("write", "admin")}
        shown = shapes.repository(repo) | shapes.each("subscribers_count network_count", 0)
        return 200, shown | {"permissions": rights | {"pull": bool(access)}}

    @route("GET", REPO + "/collaborators/([^/]+)/permission")
    def get_permission(self, request, name, login):
        repo, login = self.open(request, name), unquote(login)
        if login not in self.users:
            raise refusal(404, f"{login} is not a user")
        role = repo.access.get(login, "none")
        user = shapes.user(self, login) | {"role_name": role}
        return 200, {"permission": role, "role_name": role, "user": user}

    @route("GET", REPO + "/issues")
    def list_issues(self, request, name):
        repo = self.open(request, name, "issues")
        found = [
            shapes.api_issue(repo, record)
            for record in reversed(repo.issues + repo.pull_records)
            if request.query.get("state", "open") in ("all", record["state"])
            and shapes.stamp(record["updated"]) >= request.query.get("since", "")[:19]
        ]
        return self.page(request, found)

    @route("GET", REPO + r"/issues/(\d+)")
    def get_issue(self, request, name, number):
        return 200, shapes.api_issue(*self.open_item(request, name, number))

    @route("GET", REPO + r"/issues/(\d+)/events")
    def list_events(self, request, name, number):
        repo, record = self.open_item(request, name, number)
        return self.page(request, [shapes.labeling(repo, one) for one in record["labelings"]])

    @route("GET", REPO + r"/issues/(\d+)/comments")
    def list_comments(self, request, name, number):
        repo, record = self.open_item(request, name, number)
        notes = [note for note in record["notes"] if "path" not in note]
        return self.page(request, [shapes.comment(repo, record, note) for note in notes])

    @route("POST", REPO + r"/issues/(\d+)/comments")
    def create_comment(self, request, name, number):
        repo, record = self.open_item(request, name, number)
        note = repo.add_note(record, checked_body(request.json, "IssueComment"), request.login)
        return 201, shapes.comment(repo, record, note)

    @route("PATCH", REPO + r"/issues/comments/(\d+)")
    def update_comment(self, request, name, id):
        repo = self.open(request, name, "issues")
        for record in repo.issues + repo.pull_records:
            if (note := find(record["notes"], id=int(id))) and "path" not in note:
                repo.edit_note(record, note, checked_body(request.json, "IssueComment"))
                return 200, shapes.comment(repo, record, note)
        raise self.not_found()

    @route("GET", REPO + "/pulls")
    def list_pulls(self, request, name):
        """As on GitHub, a `head` filter without an owner is ignored."""
        repo = self.open(request, name, "pull_requests")
        repo.follow_branches("ann")
        owner, colon, head = request.query.get("head", "").partition(":")
        found = [
            pull
            for pull in reversed([shapes.pull(repo, record) for record in repo.pull_records])
            if request.query.get("state", "open") in ("all", pull["state"])
            and (not colon or (owner, head) == (self.owner, pull["head"]["ref"]))
        ]
        return self.page(request, found)

    @route("POST", REPO + "/pulls")
    def create_pull(self, request, name):
        repo, fields = self.open(request, name, "pull_requests"), request.json
        for field in ("head", "base"):
            if fields.get(field) not in repo.branches():
                raise invalid(field=field, code="invalid")
        head, base = fields["head"], fields["base"]
        if not fields.get("title"):
            raise invalid(field="title", code="missing_field")
        body = checked_body(fields, "PullRequest", is_required=False)
        if find(repo.pull_records, head=head, base=base, state="open"):
            raise invalid(code="custom", message=f"A pull request already exists for acme:{head}.")
        if not repo.git("rev-list", f"{base}..{head}"):
            raise invalid(code="custom", message=f"No commits between {base} and {head}")
        made = repo.add_pull(request.login, **{"draft": False} | fields | {"body": body})
        return 201, shapes.whole_pull(repo, made)

    @route("GET", REPO + r"/pulls/(\d+)")
    def get_pull(self, request, name, number):
        return 200, shapes.whole_pull(*self.open_pull(request, name, number))

    @route("PATCH", REPO + r"/pulls/(\d+)")
    def update_pull(self, request, name, number):
        repo, pull = self.open_pull(request, name, number)
        checked_body(request.json, "PullRequest", is_required=False)
        repo.change(pull, "edited", request.login, **request.json)
        return 200, shapes.whole_pull(repo, pull)

    @route("GET", REPO + r"/pulls/(\d+)/reviews")
    def list_reviews(self, request, name, number):
        repo, pull = self.open_pull(request, name, number)
        return self.page(request, [shapes.review(repo, pull, one) for one in pull["reviews"]])

    @route("GET", REPO + r"/pulls/(\d+)/comments")
    def list_review_comments(self, request, name, number):
        repo, pull = self.open_pull(request, name, number)
        notes = [note for note in pull["notes"] if "path" in note]
        return self.page(request, [shapes.review_comment(repo, pull, note) for note in notes])

    @route("POST", REPO + r"/pulls/(\d+)/comments/(\d+)/replies")
    def create_reply(self, request, name, number, id):
        repo, pull = self.open_pull(request, name, number)
        first = self.one_of(pull["notes"], id=int(id), thread=int(id))
        body = checked_body(request.json, "PullRequestReviewComment")
        note = repo.add_reply(pull, first, body, request.login)
        return 201, shapes.review_comment(repo, pull, note)

    @route("POST", "/api/graphql")
    def list_threads(self, request):
        given = request.json["variables"]
        _, pull = self.open_pull(request, f"{given['owner']}/{given['name']}", given["number"])
        nodes = [
            {"isResolved": note["is_resolved"], "comments": {"nodes": [{"id": f"N_{note['id']}"}]}}
            for note in pull["notes"]
            if note.get("thread") == note["id"]
        ]
        start = int(given["after"] or 0)
        end = start + self.page_size
        more = {"hasNextPage": end < len(nodes), "endCursor": str(end)}
        threads = {"pageInfo": more, "nodes": nodes[start:end]}
        return 200, {"data": {"repository": {"pullRequest": {"reviewThreads": threads}}}}

    @route("GET", REPO + "/commits/([^/]+)/check-runs")
    def list_check_runs(self, request, name, commit):
        repo = self.open(request, name, "checks")
        runs = [run for run in repo.runs if run["commit"] == commit]
        found = [shapes.check_run(repo, run, job) for run in runs for job in run["jobs"]]
        return self.counted_page(request, "check_runs", found[::-1])

    @route("GET", REPO + "/commits/([^/]+)/status")
    def get_status(self, request, name, commit):
        repo = self.open(request, name, "statuses")
        found = [shapes.status(repo, one) for one in repo.statuses if one["commit"] == commit]
        states = {one["state"] for one in found} or {"pending"}
        whole = {"state": min(states), "sha": commit, "total_count": len(found)}
        whole |= shapes.each("url commit_url", f"{shapes.api_of(repo)}/commits/{commit}")
        whole["repository"] = shapes.repository(repo)
        return self.page(request, found, lambda some: whole | {"statuses": some})

    @route("GET", REPO + "/actions/runs")
    def list_runs(self, request, name):
        repo, commit = self.open(request, name, "actions"), request.query.get("head_sha")
        runs = [shapes.workflow_run(repo, one) for one in repo.runs if one["commit"] == commit]
        return self.counted_page(request, "workflow_runs", runs[::-1])

    @route("GET", REPO + r"/actions/runs/(\d+)/jobs")
    def list_jobs(self, request, name, id):
        repo = self.open(request, name, "actions")
        run = self.one_of(repo.runs, id=int(id))
        jobs = [shapes.job(repo, run, one) for one in run["jobs"]]
        return self.counted_page(request, "jobs", jobs)

    @route("GET", REPO + r"/actions/jobs/(\d+)/logs")
    def get_log(self, request, name, id):
        self.open(request, name, "actions")
        return self.redirect_to_log(id)

    def open_as_admin(self, request, name):
        repo = self.open(request, name, "repository_hooks")
        if repo.access.get(request.login) != "admin":
            raise self.not_found()
        return repo

    @route("GET", REPO + "/hooks")
    def list_hooks(self, request, name):
        repo = self.open_as_admin(request, name)
        return self.page(request, [shapes.hook(repo, one) for one in repo.hooks])

    @route("POST", REPO + r"/hooks/(\d+)/pings")
    def ping(self, request, name, id):
        repo = self.open_as_admin(request, name)
        hook = self.one_of(repo.hooks, id=int(id))
        payload = {"zen": "Keep it logically awesome.", "hook_id": hook["id"]}
        self.send([hook], "ping", payload | {"repository": shapes.repository(repo)})
        return 204, b""

    def hook_headers(self, hook, event, body):
        headers = {"X-GitHub-Event": event, "X-GitHub-Delivery": str(uuid.uuid4())}
        return headers | {"X-Hub-Signature-256": sign(body, hook["secret"])}

    def tell(self, repo, event, by, **payload):
        hooks = [hook for hook in repo.hooks if event in hook["events"]]
        hooks += [self.app.hook] if self.app and self.app.hook else []
        if hooks:
            source = {"repository": shapes.repository(repo), "sender": shapes.user(self, by)}
            self.send(hooks, event, payload | source)

    def on_item(self, repo, record, action, by):
        payload = {"action": action}
        if action == "edited":
            payload["changes"] = {}
        elif action.endswith("labeled"):
            payload["label"] = shapes.label(repo, record["labelings"][-1]["name"])
        elif action == "synchronize":
            payload |= {"before": repo.first, "after": record["sha"]}
        if record["is_pull"]:
            payload |= {"number": record["number"], "pull_request": shapes.whole_pull(repo, record)}
            self.tell(repo, "pull_request", by, **payload)
        else:
            self.tell(repo, "issues", by, issue=shapes.issue(repo, record), **payload)

    def on_note(self, repo, record, note, action):
        payload = {"action": action} | ({"changes": {}} if action == "edited" else {})
        if "path" in note:
            payload["comment"] = shapes.review_comment(repo, record, note)
            payload["pull_request"] = shapes.pull(repo, record)
            self.tell(repo, "pull_request_review_comment", note["author"], **payload)
        else:
            payload["comment"] = shapes.comment(repo, record, note)
            payload["issue"] = shapes.issue(repo, record)
            self.tell(repo, "issue_comment", note["author"], **payload)

    def on_review(self, repo, pull, review):
        if review["state"] != "pending":
            shown = shapes.review(repo, pull, review) | {"state": review["state"]}
            payload = {"review": shown, "pull_request": shapes.pull(repo, pull)}
            self.tell(repo, "pull_request_review", review["author"], action="submitted", **payload)

    def on_status(self, repo, status):
        commit, shown = shapes.commit(repo, status["commit"]), shapes.status(repo, status)
        tip = {"sha": commit["sha"], "url": commit["url"]}
        branches = [{"name": status["branch"], "commit": tip, "protected": False}]
        payload = {key: value for key, value in shown.items() if key not in ("node_id", "url")}
        payload |= {"sha": commit["sha"], "name": repo.name, "commit": commit, "branches": branches}
        self.tell(repo, "status", status["author"], **payload)

    def on_run(self, repo, run):
        payload = {"workflow_run": shapes.workflow_run(repo, run), "workflow": None}
        self.tell(repo, "workflow_run", run["author"], action="completed", **payload)


class GitHub(GitHubForge):
    """GitHub with one repository, of which `reins.project` becomes a checkout."""

    page_size = 100

    def __init__(self, reins, files):
        super().__init__(reins.folder)
        reins.files(files)
        self.reins, self.first = reins, commit_all(reins.project)
        self.repo = self.import_repository(reins.project, "app")
        self.bare, self.url, self.pulls = self.repo.bare, self.repo.url, self.repo.pull_records
        self.git, self.branches = self.repo.git, self.repo.branches
        git(reins.project, "remote", "add", "origin", self.url)
        reins.config["git"] = {"127.0.0.1": {"token": {"env": "GITHUB_TOKEN"}, "api": self.api}}
        reins.env["GITHUB_TOKEN"] = TOKEN

    def branch_of(self, id="job"):
        """Returns a job's default branch, which on a server has its owner's name."""
        return f"reins/ann/{id}" if "REINS_SERVER" in self.reins.env else f"reins/{id}"

    def checkout(self, branch):
        folder = self.reins.folder / f"checkout-{uuid.uuid4()}"
        git(self.reins.folder, "clone", "-q", "-b", branch, self.bare, folder)
        return folder

    def commit(self, branch, files, start=None):
        """Pushes a commit to the branch, as a person would."""
        folder = put_files(self.checkout(start or branch), files)
        made = commit_all(folder)
        git(folder, "push", "-q", "origin", f"HEAD:refs/heads/{branch}")
        return made
