"""What the stand-ins for GitHub and GitLab share: real git repositories, the state that people
change, paging, and the delivery of webhooks. A subclass adds the vendor's API and payloads.

With REINS_FORGE_TRAFFIC set to a file, every exchange and webhook is added to it, for
tests/forge/check_descriptions.py."""

import base64
import fcntl
import http.client
import itertools
import json
import os
import queue
import re
import tempfile
import threading
import time
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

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
from tests.support.listener import Listener, run_http_backend

CLOSING_WORDS = r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d+)"


class Refusal(Exception):
    """Raised with the status and the body of an API's error."""


def route(method, pattern):
    """Marks a method as the handler of an API path. It gets the request and the groups."""

    def mark(function):
        function.route = method, pattern
        return function

    return mark


def find(records, **fields):
    return next((one for one in records if fields.items() <= one.items()), None)


class StandIn(Forge):
    """The hooks `before` and `after` get each request's name, such as "POST pulls", and may return
    a response to send instead. `remaining` and `reset` are the rate limit."""

    api_path: str
    owner: str
    page_size = 3  # the most that a page holds, whatever is asked for

    def __init__(self, folder):
        self.folder, self.lock, self.ids = folder, threading.RLock(), itertools.count(1001)
        self.repositories, self.seen, self.deliveries = {}, [], []
        self.users = {login: next(self.ids) for login in (*WRITERS, READER, BOT, "stranger")}
        self.tokens = {f"password-of-{login}": login for login in self.users} | {self.token: BOT}
        self.before = self.after = lambda name: None
        self.remaining, self.reset = 5000, int(time.time()) + 3600
        self.listener, self.storage = Listener(self.answer), Listener(self.serve_log)
        self.root = f"http://{self.listener.host}"
        self.api, self.logs = self.root + self.api_path, {}
        self.outbox = queue.Queue()
        self.sender = threading.Thread(target=self.send_all, daemon=True)
        self.sender.start()

    def repository(self, files, name="app"):
        first = put_files(tempfile.mkdtemp(dir=self.folder), files)
        commit_all(first)
        return self.import_repository(first, name)

    def import_repository(self, source, name):
        made = StandInRepository(self, f"{self.owner}/{name}", source)
        self.repositories[made.name] = made
        return made

    def close(self):
        self.outbox.put(None)
        self.listener.close()
        self.storage.close()

    def record(self, **entry):
        if path := os.environ.get("REINS_FORGE_TRAFFIC"):
            with open(path, "a") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                print(json.dumps({"forge": self.kind} | entry), file=file)

    @classmethod
    def routes(cls):
        handlers = [getattr(cls, name) for name in dir(cls)]
        return [(*one.route, one) for one in handlers if hasattr(one, "route")]

    def answer(self, request):
        name = f"{request.command} {request.address.path.rpartition('/')[2]}"
        self.seen.append(name)
        if answer := self.before(name):
            return answer
        with self.lock:
            is_api = request.path.startswith("/api/")
            answer = self.serve_api(request) if is_api else self.serve_git(request)
        return self.after(name) or answer

    def serve_api(self, request):
        request.query = dict(parse_qsl(request.address.query, keep_blank_values=True))
        request.json = json.loads(request.body or "null")
        path = request.address.path.removeprefix(self.api_path)
        if time.time() >= self.reset:
            self.remaining, self.reset = 5000, int(time.time()) + 3600
        try:
            self.admit(request)
            self.remaining -= 1
            status, body, *headers = self.dispatch(request, path)
        except Refusal as refusal:
            status, body, *headers = refusal.args
        exchange = {"method": request.command, "path": path, "query": request.query}
        reply = None if isinstance(body, bytes) else body
        self.record(**exchange, body=request.json, status=status, reply=reply)
        return status, body, {"Content-Type": "application/json"} | self.limits() | dict(*headers)

    def dispatch(self, request, path):
        for method, pattern, handler in self.routes():
            if method == request.command and (found := re.fullmatch(pattern, path)):
                return handler(self, request, *found.groups())
        raise self.not_found()

    def page(self, request, items, wrap=lambda items: items):
        size = min(int(request.query.get("per_page", 20)), self.page_size)
        number, last = int(request.query.get("page", 1)), max(1, -(-len(items) // size))
        pages = {"prev": number - 1, "next": number + 1, "first": 1, "last": last}
        url = self.root + request.address.path
        links = [
            f'<{url}?{urlencode(request.query | {"page": page})}>; rel="{name}"'
            for name, page in pages.items()
            if 1 <= page <= last
        ]
        return 200, wrap(items[(number - 1) * size : number * size]), {"Link": ", ".join(links)}

    def serve_git(self, request):
        given = base64.b64decode(request.headers.get("Authorization", " ").split(" ")[1]).decode()
        token = given.partition(":")[2]
        if not self.login_of(token):
            return 401, b"", {"WWW-Authenticate": f'Basic realm="{self.kind}"'}
        found = re.fullmatch(r"/(.+?)(?:\.git)?/(info/.*|git-.*|HEAD)", request.address.path)
        repository = found and self.visible(found[1], token)
        if not repository:
            return 404, b"Repository not found."
        if "receive-pack" in request.path and not self.may_push(repository, token):
            return 403, b"Write access to repository not granted."
        path = f"/{repository.bare.name}/{found[2]}"
        answer = run_http_backend(request, repository.bare.parent, path)
        if found[2] == "git-receive-pack":
            repository.follow_branches(self.login_of(token))
        return answer

    def login_of(self, token):
        return self.tokens.get(token)

    def visible(self, name, token):
        repository = self.repositories.get(name)
        return repository if repository and self.login_of(token) in repository.access else None

    def may_push(self, repository, token):
        return repository.access[self.login_of(token)] != "read"

    def serve_log(self, request):
        if request.headers["Authorization"]:
            return 403, b"The token must not come here."
        return 200, self.logs[int(request.address.path[1:])], {"Content-Type": "text/plain"}

    def redirect_to_log(self, id):
        if int(id) not in self.logs:
            raise self.not_found()
        return 302, b"", {"Location": f"http://{self.storage.host}/{id}?sig=signed"}

    def prepare(self, hooks, event, payload):
        body = json.dumps(payload).encode()
        self.record(event=event, payload=payload)
        return [(hook, self.hook_headers(hook, event, body), body) for hook in hooks]

    def send(self, hooks, event, payload):
        for delivery in self.prepare(hooks, event, payload):
            self.outbox.put(delivery)

    def send_all(self):
        """Neither vendor sends a delivery again if it fails."""
        while delivery := self.outbox.get():
            self.deliver(delivery)

    def deliver(self, delivery):
        hook, headers, body = delivery
        address = urlsplit(hook["url"])
        connection = http.client.HTTPConnection(address.netloc, timeout=10)
        try:
            headers = headers | {"Content-Type": "application/json"}
            connection.request("POST", address.path or "/", body, headers)
            status = connection.getresponse().status
        except (OSError, http.client.HTTPException):
            status = 0
        connection.close()
        self.deliveries.append((delivery, status))
        return status


def locked(method):
    def call(self, *arguments, **named):
        with self.forge.lock:
            return method(self, *arguments, **named)

    return call


class StandInRepository(Repository):
    """Issues, pull requests and what belongs to them are dicts, in the lists below. Each change is
    told to the forge, as in `forge.on_comment(...)`, which sends its webhook."""

    def __init__(self, forge, name, source):
        self.forge, self.name, self.id = forge, name, next(forge.ids)
        self.url, self.created = f"{forge.root}/{name}.git", time.time()
        self.folder = Path(tempfile.mkdtemp(dir=forge.folder))
        self.bare = self.folder / f"{name}.git"
        git(self.folder, "clone", "-q", "--bare", source, self.bare)
        self.first = self.git("rev-parse", "HEAD")
        self.access = dict.fromkeys((*WRITERS, BOT), "write") | {READER: "read"}
        self.issues, self.pull_records, self.hooks, self.runs, self.statuses = [], [], [], [], []

    def git(self, *arguments):
        return git(self.bare, *arguments)

    def branches(self):
        lines = self.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        return dict(line.split() for line in lines.splitlines())

    def git_url(self, by):
        return self.url.replace("//", f"//{by}:password-of-{by}@")

    def allow(self, login, permission):
        self.access[login] = permission

    def new(self, by, **fields):
        now = time.time()
        return {"id": next(self.forge.ids), "author": by, "created": now, "updated": now} | fields

    def record_of(self, item):
        return find(self.pull_records if item.is_pull else self.issues, number=item.number)

    def new_item(self, records, by, **fields):
        number = self.forge.next_number(self, records)
        lists = {"labels": [], "labelings": [], "notes": [], "reviews": []}
        record = self.new(by, number=number, state="open", **lists, **fields)
        record["html_url"] = self.forge.url_of(self, record)
        records.append(record)
        self.forge.on_item(self, record, "opened", by)
        return record

    def change(self, record, action, by, **fields):
        record.update(fields, updated=time.time())
        self.forge.on_item(self, record, action, by)

    def add_pull(self, by, head, **fields):
        sha = self.branches()[head]
        return self.new_item(self.pull_records, by, is_pull=True, head=head, sha=sha, **fields)

    def follow_branches(self, by):
        branches = self.branches()
        for pull in self.pull_records:
            if pull["state"] == "open" and pull["head"] not in branches:
                self.change(pull, "closed", by, state="closed")
            elif pull["state"] == "open" and pull["sha"] != branches[pull["head"]]:
                self.change(pull, "synchronize", by, sha=branches[pull["head"]])

    def add_note(self, record, body, by, **fields):
        """A note on the diff has `path`, `line` and `thread`, which is its thread's first id."""
        note = self.new(by, body=body, **fields)
        if "path" in note:
            note = {"thread": note["id"], "commit": record["sha"], "is_resolved": False} | note
        record["notes"].append(note)
        record["updated"] = note["created"]
        self.forge.on_note(self, record, note, "created")
        return note

    def edit_note(self, record, note, body):
        note.update(body=body, updated=time.time())
        self.forge.on_note(self, record, note, "edited")

    def add_reply(self, pull, first, body, by):
        place = {key: first[key] for key in ("path", "line", "thread", "commit")}
        review = self.add_review(pull, "", "commented", by)
        note = self.add_note(pull, body, by, review=review["id"], **place)
        self.forge.on_review(self, pull, review)
        return note

    def add_review(self, pull, body, state, by):
        pull["reviews"].append(self.new(by, body=body, state=state, commit=pull["sha"]))
        pull["updated"] = time.time()
        return pull["reviews"][-1]

    @locked
    def add_hook(self, url, secret=HOOK_SECRET, events=None):
        hook = self.new("ann", url=url, secret=secret, events=events or self.forge.hook_events)
        self.hooks.append(hook)
        return hook["id"]

    @locked
    def open_issue(self, title, body="", by="ann"):
        return Item(self.new_item(self.issues, by, is_pull=False, title=title, body=body)["number"])

    @locked
    def open_pull(self, head, title, body="", by="ann"):
        made = self.add_pull(by, head, base="main", title=title, body=body, draft=False)
        return Item(made["number"], is_pull=True)

    @locked
    def comment(self, item, body, by="ann"):
        return Comment(self.add_note(self.record_of(item), body, by)["id"], by, body)

    @locked
    def label(self, item, name, by="ann"):
        record = self.record_of(item)
        if name not in record["labels"]:
            record["labelings"].append(self.new(by, name=name, is_added=True))
            self.change(record, "labeled", by, labels=[*record["labels"], name])

    @locked
    def unlabel(self, item, name, by="ann"):
        record = self.record_of(item)
        record["labelings"].append(self.new(by, name=name, is_added=False))
        record["labels"].remove(name)
        self.change(record, "unlabeled", by)

    @locked
    def close(self, item, by="ann"):
        self.change(self.record_of(item), "closed", by, state="closed")

    @locked
    def reopen(self, item, by="ann"):
        self.change(self.record_of(item), "reopened", by, state="open")

    def is_open(self, item):
        return self.record_of(item)["state"] == "open"

    @locked
    def edit_comment(self, item, comment, body, by="ann"):
        record = self.record_of(item)
        self.edit_note(record, find(record["notes"], id=comment.id), body)

    @locked
    def review(self, item, body="", comments=(), state="changes_requested", by="ann"):
        """A negative line is one on the old side, and 0 is the whole file."""
        pull = self.record_of(item)
        changed = self.git("diff", "--name-only", "-z", f"{pull['base']}...{pull['sha']}")
        review = self.add_review(pull, body, state, by)
        for path, line, text in comments:
            assert path in changed.split("\0"), f"{path} is not part of the diff"
            self.add_note(pull, text, by, path=path, line=line, review=review["id"])
        self.forge.on_review(self, pull, review)
        return review["id"]

    @locked
    def reply(self, item, comment, body, by="ann"):
        pull = self.record_of(item)
        self.add_reply(pull, find(pull["notes"], id=comment.id), body, by)

    @locked
    def resolve(self, item, comment, by="ann"):
        notes = self.record_of(item)["notes"]
        for note in notes:
            if note.get("thread") == find(notes, id=comment.id)["thread"]:
                note["is_resolved"] = True

    @locked
    def merge(self, item, by="ann"):
        pull = self.record_of(item)
        assert pull["state"] == "open" and not pull["draft"]
        tree = self.git("merge-tree", "--write-tree", pull["base"], pull["sha"])
        made = self.git("commit-tree", tree, "-p", pull["base"], "-p", pull["sha"], "-m", "Merge")
        self.git("update-ref", f"refs/heads/{pull['base']}", made)
        self.change(pull, "closed", by, state="merged")
        for number in re.findall(CLOSING_WORDS, pull["body"]):
            if pull["base"] == "main" and find(self.issues, number=int(number), state="open"):
                self.close(Item(int(number)), by)

    def branch_at(self, commit):
        return next((name for name, at in self.branches().items() if at == commit), "main")

    @locked
    def set_check(self, commit, name, state="failure", summary=""):
        place = {"commit": commit, "branch": self.branch_at(commit)}
        self.statuses = [one for one in self.statuses if not find([one], name=name, commit=commit)]
        self.statuses.append(self.new("ann", name=name, state=state, summary=summary, **place))
        self.forge.on_status(self, self.statuses[-1])

    @locked
    def run_ci(self, commit, jobs, **fields):
        """Finishes a run of the forge's own CI. `jobs` maps a name to a state and a log."""
        run = self.new("ann", commit=commit, branch=self.branch_at(commit), jobs=[]) | fields
        for name, (state, log) in jobs.items():
            run["jobs"].append(self.new("ann", name=name, state=state))
            self.forge.logs[run["jobs"][-1]["id"]] = log
        run["state"] = "failure" if find(run["jobs"], state="failure") else "success"
        self.runs.append(run)
        self.forge.on_run(self, run)
        return run

    @locked
    def comments(self, item):
        notes = self.record_of(item)["notes"]
        notes = [note for note in notes if "path" not in note and not note.get("is_system")]
        return [Comment(note["id"], note["author"], note["body"]) for note in notes]

    @locked
    def threads(self, item):
        threads = {}
        for note in self.record_of(item)["notes"]:
            if "path" in note:
                fields = (note[key] for key in ("id", "author", "body", "path", "line"))
                threads.setdefault(note["thread"], []).append(ReviewComment(*fields))
        return list(threads.values())

    @locked
    def pulls(self):
        keys = "html_url", "title", "body", "author", "state", "draft", "head", "base"
        return [
            Pull(Item(pull["number"], is_pull=True), *(pull[key] for key in keys))
            for pull in self.pull_records
        ]
