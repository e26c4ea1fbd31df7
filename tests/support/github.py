"""A stand-in for GitHub Enterprise on loopback: a real git remote behind `git http-backend`, and
the part of the REST API that reins uses, with GitHub's errors and rate limits."""

import base64
import hashlib
import hmac
import json
import re
import subprocess
import threading
import time
import uuid
from urllib.parse import parse_qsl, urlsplit

from tests.support.files import GIT_ENV, commit_all, git, put_files
from tests.support.handler import LoopbackServer, QuietHandler

TOKEN = "ghp_standIn7c41d09be2"
HOOK_SECRET = "It's a Secret to Everybody"
NAME = "acme/app"
API = f"/api/v3/repos/{NAME}"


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


def invalid(**error):
    return 422, {"message": "Validation Failed", "errors": [{"resource": "PullRequest", **error}]}


def run_http_backend(request, root, path):
    env = GIT_ENV | {
        "GIT_PROJECT_ROOT": str(root),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        "REMOTE_USER": "token",
        "REQUEST_METHOD": request.command,
        "PATH_INFO": path,
        "QUERY_STRING": request.address.query,
        "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
    }
    done = subprocess.run(["git", "http-backend"], env=env, input=request.body, capture_output=True)
    head, _, body = done.stdout.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return int(headers.pop("Status", "200")[:3]), body, headers


class Handler(QuietHandler):
    def serve(self):
        self.body, self.address = self.read_body(), urlsplit(self.path)
        status, body, *headers = self.server.answer(self)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        try:
            self.send_response(status)
            for name, value in {**dict(*headers), "Content-Length": len(body)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)
        except OSError:
            pass

    do_GET = do_POST = do_PATCH = serve


class Listener(LoopbackServer):
    """Passes each request to `answer`, which returns a status, a body and optionally headers."""

    def __init__(self, answer, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        self.answer, self.host = answer, f"127.0.0.1:{self.server_address[1]}"
        self.start()


class GitHub:
    """`reins.project` becomes a checkout of the repository. The hooks `before` and `after` get
    each request's name, such as "POST pulls", and may return a response to send instead."""

    def __init__(self, reins, files):
        self.reins, self.bare = reins, reins.folder / f"github/{NAME}.git"
        self.pulls, self.seen, self.logs, self.lock = [], [], {}, threading.Lock()
        self.before = self.after = lambda name: None
        self.remaining, self.reset = 5000, int(time.time()) + 3600
        self.listener, self.storage = Listener(self.answer), Listener(self.serve_log)
        self.url = f"http://{self.listener.host}/{NAME}.git"
        self.api = f"http://{self.listener.host}/api/v3"
        reins.files(files)
        self.first = commit_all(reins.project)
        git(reins.folder, "clone", "-q", "--bare", reins.project, self.bare)
        git(reins.project, "remote", "add", "origin", self.url)
        reins.config["git"] = {"127.0.0.1": {"token": {"env": "GITHUB_TOKEN"}, "api": self.api}}
        reins.env["GITHUB_TOKEN"] = TOKEN

    def close(self):
        self.listener.close()
        self.storage.close()

    def git(self, *arguments):
        return git(self.bare, *arguments)

    def branches(self):
        lines = self.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        return dict(line.split() for line in lines.splitlines())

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

    def answer(self, request):
        name = f"{request.command} {request.address.path.rpartition('/')[2]}"
        self.seen.append(name)
        if answer := self.before(name):
            return answer
        with self.lock:
            is_api = request.path.startswith("/api/v3/")
            answer = self.serve_api(request) if is_api else self.serve_git(request)
        return self.after(name) or answer

    def serve_git(self, request):
        given = base64.b64decode(request.headers.get("Authorization", " ").split(" ")[1])
        if not given.endswith(f":{TOKEN}".encode()):
            return 401, b"", {"WWW-Authenticate": 'Basic realm="GitHub"'}
        path = re.sub(f"^/{NAME}/", f"/{NAME}.git/", request.address.path)
        return run_http_backend(request, self.bare.parents[1], path)

    def serve_api(self, request):
        if not request.headers["User-Agent"]:
            return 403, b"Request forbidden by administrative rules."
        if request.headers["Authorization"] not in (f"Bearer {TOKEN}", f"token {TOKEN}"):
            return 401, {"message": "Bad credentials"}
        if request.headers.get("X-GitHub-Api-Version", "2022-11-28") != "2022-11-28":
            return 400, {"message": "Bad Request"}
        if time.time() >= self.reset:
            self.remaining, self.reset = 5000, int(time.time()) + 3600
        is_spent, self.remaining = not self.remaining, max(self.remaining - 1, 0)
        limits = {"x-ratelimit-remaining": self.remaining, "x-ratelimit-reset": self.reset}
        if is_spent:
            return 403, {"message": "API rate limit exceeded for user ID 1."}, limits
        status, body, *headers = self.route(request)
        return status, body, dict(*headers) | limits | {"Content-Type": "application/json"}

    def route(self, request):
        line = f"{request.command} {request.address.path.removeprefix(API)}"
        if line == "GET /pulls":
            return self.list_pulls(dict(parse_qsl(request.address.query)))
        if line == "POST /pulls":
            return self.create_pull(json.loads(request.body))
        if found := re.fullmatch(r"PATCH /pulls/(\d+)", line):
            pull = self.pulls[int(found[1]) - 1]
            pull.update(json.loads(request.body))
            return 200, self.shown(pull)
        if found := re.fullmatch(r"GET /actions/runs/(\d+)/jobs", line):
            jobs = [{"id": int(found[1]) * 100, "name": "test", "conclusion": "failure"}]
            return 200, {"total_count": 1, "jobs": jobs}
        if found := re.fullmatch(r"GET /actions/jobs/(\d+)/logs", line):
            return 302, b"", {"Location": f"http://{self.storage.host}/{found[1]}?sig=signed"}
        return 404, {"message": "Not Found"}

    def serve_log(self, request):
        if request.headers["Authorization"]:
            return 403, b"The token must not come here."
        return 200, self.logs[int(request.address.path[1:])], {"Content-Type": "text/plain"}

    def shown(self, pull):
        if pull["state"] == "open":
            pull["sha"] = self.branches().get(pull["head"])
        refs = {"head": {"ref": pull["head"], "sha": pull["sha"]}, "base": {"ref": pull["base"]}}
        return pull | refs

    def list_pulls(self, query):
        """As on GitHub, a `head` filter without an owner is ignored."""
        owner, colon, head = query.get("head", "").partition(":")
        return 200, [
            self.shown(pull)
            for pull in reversed(self.pulls)
            if query.get("state", "open") in ("all", pull["state"])
            and (not colon or (owner, head) == ("acme", pull["head"]))
        ][: min(int(query.get("per_page", 30)), 100)]

    def create_pull(self, fields):
        for field in ("head", "base"):
            if fields.get(field) not in self.branches():
                return invalid(field=field, code="invalid")
        head, base = fields["head"], fields["base"]
        if not fields.get("title"):
            return invalid(field="title", code="missing_field")
        if len(fields.get("body", "")) > 65536:
            return invalid(code="custom", message="body is too long (maximum is 65536 characters)")
        if any((p["head"], p["base"], p["state"]) == (head, base, "open") for p in self.pulls):
            return invalid(code="custom", message=f"A pull request already exists for acme:{head}.")
        if not self.git("rev-list", f"{base}..{head}"):
            return invalid(code="custom", message=f"No commits between {base} and {head}")
        number = len(self.pulls) + 1
        url = f"http://{self.listener.host}/{NAME}/pull/{number}"
        self.pulls.append(fields | {"number": number, "state": "open", "html_url": url})
        return 201, self.shown(self.pulls[-1])
