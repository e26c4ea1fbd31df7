"""A stand-in for GitLab on loopback: real git remotes in a subgroup, the part of the API that reins
uses, with GitLab's errors, quick actions and rate limits, and webhooks."""

import base64
import hmac
import re
import time
import uuid
from datetime import datetime
from urllib.parse import unquote

from tests.support import gitlab_shapes as shapes
from tests.support.stand_in import Refusal, StandIn, find, route

PROJECT = "/projects/([^/]+)"
ITEM = PROJECT + r"/(issues|merge_requests)/(\d+)"
PULL = PROJECT + r"/(merge_requests)/(\d+)"
QUICK_ACTION = r"(?im)^/(close|merge|approve|label|assign)\b.*\n?"
VERDICTS = {"approved": "approved this merge request", "changes_requested": "requested changes"}
ACTIONS = {"opened": "open", "closed": "close", "reopened": "reopen"}


def sign(secret, id, timestamp, body):
    key = base64.b64decode(secret.removeprefix("whsec_"))
    digest = hmac.digest(key, f"{id}.{timestamp}.".encode() + body, "sha256")
    return "v1," + base64.b64encode(digest).decode()


def is_updated(request, record):
    since = datetime.fromisoformat(request.query.get("updated_after", "1970-01-01T00:00:00Z"))
    return record["updated"] >= since.timestamp()


class GitLab(StandIn):
    """`quick_actions` has those that were run. A run of CI may have `parent`, another run's id."""

    kind, api_path, owner, token = "gitlab", "/api/v4", "acme/tools", "glpat-standIn7c41d09be2"
    hook_events = ["issues_events", "note_events", "merge_requests_events", "pipeline_events"]

    def __init__(self, folder):
        self.quick_actions, self.blocked, self.has_ci = [], set(), True
        super().__init__(folder)

    def limits(self):
        return {"RateLimit-Remaining": self.remaining, "RateLimit-Reset": self.reset}

    def not_found(self, what="Not found"):
        return Refusal(404, {"message": f"404 {what}"})

    def admit(self, request):
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        request.token = request.headers.get("PRIVATE-TOKEN", bearer)
        request.login = self.login_of(request.token)
        if not request.login:
            raise Refusal(401, {"message": "401 Unauthorized"})
        if not self.remaining:
            wait = {"Retry-After": self.reset - int(time.time()), "Content-Type": "text/plain"}
            raise Refusal(429, b"Retry later\n", wait)

    def open(self, request, name, is_allowed=lambda repo: True):
        if not (repo := self.visible(unquote(name), request.token)):
            raise self.not_found("Project Not Found")
        if not is_allowed(repo):
            raise Refusal(403, {"message": "403 Forbidden"})
        return repo

    def open_ci(self, request, name):
        return self.open(request, name, lambda repo: self.has_ci)

    def open_as_maintainer(self, request, name):
        return self.open(request, name, lambda repo: repo.access[request.login] == "admin")

    def one_of(self, records, **fields):
        if not (found := find(records, **fields)):
            raise self.not_found()
        return found

    def open_item(self, request, name, collection, number):
        repo = self.open(request, name)
        records = repo.issues if collection == "issues" else repo.pull_records
        return repo, self.one_of(records, number=int(number))

    def next_number(self, repo, records):
        return len(records) + 1

    def url_of(self, repo, record):
        collection = "merge_requests" if record["is_pull"] else "issues"
        return f"{self.root}/{repo.name}/-/{collection}/{record['number']}"

    def run_quick_actions(self, text):
        """Returns the text as GitLab stores it."""
        text = text.replace("\r", "")
        self.quick_actions += re.findall(QUICK_ACTION, text)
        return re.sub(QUICK_ACTION, "", text).rstrip()

    def note_text(self, request):
        if not (text := self.run_quick_actions(request.json.get("body", ""))):
            raise Refusal(400, {"message": '400 Bad request - Note {:note=>["can\'t be blank"]}'})
        return text

    def pull_fields(self, fields):
        title = fields["title"].strip()
        if not 0 < len(title) <= 255:
            raise Refusal(400, {"message": {"title": ["is too long (maximum is 255 characters)"]}})
        plain = re.sub(r"(?i)^(draft:|\[draft]|\(draft\))\s*", "", title)
        body = self.run_quick_actions(fields.get("description", ""))
        base = fields["target_branch"]
        return {"title": plain, "draft": plain != title, "body": body, "base": base}

    @route("GET", "/user")
    def get_self(self, request):
        private = {"email": "private@example.com", "bot": True}
        return 200, shapes.user(self, request.login) | private

    @route("GET", "/users")
    def list_users(self, request):
        name = request.query.get("username", "").lower()
        return self.page(
            request, [shapes.user(self, one) for one in self.users if name in ("", one)]
        )

    @route("GET", PROJECT)
    def get_project(self, request, name):
        return 200, shapes.project(self.open(request, name))

    @route("GET", PROJECT + r"/members/all/(\d+)")
    def get_member(self, request, name, id):
        for login, access in self.open(request, name).access.items():
            if self.users[login] == int(id):
                level = {"read": 20, "write": 30, "admin": 40}[access]
                return 200, shapes.user(self, login) | {"access_level": level}
        raise self.not_found()

    @route("GET", PROJECT + "/(issues|merge_requests)")
    def list_items(self, request, name, collection):
        repo, query = self.open(request, name), request.query
        found = [
            shapes.item(repo, record)
            for record in reversed(repo.issues if collection == "issues" else repo.pull_records)
            if query.get("state", "all") in ("all", shapes.state_of(record))
            and query.get("source_branch") in (None, record.get("head"))
            and is_updated(request, record)
        ]
        return self.page(request, found)

    @route("GET", ITEM)
    def get_item(self, request, *which):
        repo, record = self.open_item(request, *which)
        run = find(repo.runs[::-1], branch=f"refs/merge-requests/{record['number']}/merge")
        more = {"head_pipeline": run and shapes.pipeline(repo, run)} if record["is_pull"] else {}
        return 200, shapes.item(repo, record) | more

    @route("GET", PROJECT + r"/(issues)/(\d+)/resource_label_events")
    def list_label_events(self, request, *which):
        repo, issue = self.open_item(request, *which)
        return self.page(request, [shapes.labeling(repo, issue, one) for one in issue["labelings"]])

    @route("GET", ITEM + "/notes")
    def list_notes(self, request, *which):
        repo, record = self.open_item(request, *which)
        notes = [shapes.note(repo, record, one) for one in record["notes"]]
        return self.page(request, notes if request.query.get("sort") == "asc" else notes[::-1])

    @route("POST", ITEM + "/notes")
    def create_note(self, request, *which):
        repo, record = self.open_item(request, *which)
        note = repo.add_note(record, self.note_text(request), request.login)
        return 201, shapes.note(repo, record, note)

    @route("PUT", ITEM + r"/notes/(\d+)")
    def update_note(self, request, name, collection, number, id):
        repo, record = self.open_item(request, name, collection, number)
        note = self.one_of(record["notes"], id=int(id))
        if note["author"] != request.login:
            raise Refusal(403, {"message": "403 Forbidden"})
        repo.edit_note(record, note, self.note_text(request))
        return 200, shapes.note(repo, record, note)

    @route("POST", PROJECT + "/merge_requests")
    def create_pull(self, request, name):
        repo = self.open(request, name, lambda repo: self.may_push(repo, request.token))
        fields, head = self.pull_fields(request.json), request.json["source_branch"]
        for key, branch in {"source_branch": head, "target_branch": fields["base"]}.items():
            if branch not in repo.branches():
                raise Refusal(400, {"message": {key: ["does not exist"]}})
        if other := find(repo.pull_records, head=head, base=fields["base"], state="open"):
            text = "Another open merge request already exists for this source branch"
            raise Refusal(409, {"message": [f"{text}: !{other['number']}"]})
        return 201, shapes.item(repo, repo.add_pull(request.login, head, **fields))

    @route("PUT", PULL)
    def update_pull(self, request, *which):
        repo, pull = self.open_item(request, *which)
        repo.change(pull, "edited", request.login, **self.pull_fields(request.json))
        return 200, shapes.item(repo, pull)

    @route("GET", PULL + "/discussions")
    def list_discussions(self, request, *which):
        (repo, pull), threads = self.open_item(request, *which), {}
        for note in pull["notes"]:
            threads.setdefault(shapes.thread_id(note), []).append(shapes.note(repo, pull, note))
        found = [
            {"id": id, "individual_note": not notes[0]["type"], "notes": notes}
            for id, notes in threads.items()
        ]
        return self.page(request, found)

    @route("POST", PULL + "/discussions/([0-9a-f]{40})/notes")
    def create_reply(self, request, name, collection, number, id):
        repo, pull = self.open_item(request, name, collection, number)
        first = self.one_of([note for note in pull["notes"] if shapes.thread_id(note) == id])
        note = repo.add_reply(pull, first, self.note_text(request), request.login)
        return 201, shapes.note(repo, pull, note)

    def pipelines(self, repo, commit):
        """Leaves out child pipelines. Statuses from outside make a pipeline of their own."""
        runs = [run for run in repo.runs if run["commit"] == commit and "parent" not in run]
        if statuses := [one for one in repo.statuses if one["commit"] == commit]:
            state = min(one["state"] for one in statuses)
            outside = {"id": int(commit[:7], 16), "state": state, "source": "external"}
            runs.append(statuses[0] | outside | {"jobs": [], "statuses": statuses})
        return runs

    @route("GET", PROJECT + "/pipelines")
    def list_pipelines(self, request, name):
        repo = self.open_ci(request, name)
        runs = self.pipelines(repo, request.query["sha"])
        return self.page(request, [shapes.pipeline(repo, run) for run in runs[::-1]])

    @route("GET", PROJECT + r"/pipelines/(\d+)/jobs")
    def list_jobs(self, request, name, id):
        repo = self.open_ci(request, name)
        runs = [run for run in repo.runs if run["id"] == int(id)]
        jobs = [shapes.job(repo, run, one) for run in runs for one in run["jobs"]]
        return self.page(request, jobs[::-1])

    @route("GET", PROJECT + r"/pipelines/(\d+)/bridges")
    def list_bridges(self, request, name, id):
        repo = self.open_ci(request, name)
        children = [run for run in repo.runs if run.get("parent") == int(id)]
        return self.page(request, [shapes.bridge(repo, run) for run in children])

    @route("GET", PROJECT + "/repository/commits/([0-9a-f]+)")
    def get_commit(self, request, name, commit):
        parents = self.open(request, name).git("rev-parse", f"{commit}^@").split()
        return 200, {"id": commit, "parent_ids": parents}

    @route("GET", PROJECT + "/repository/commits/([^/]+)/merge_requests")
    def list_pulls_of_commit(self, request, name, commit):
        repo = self.open(request, name)
        found = [
            shapes.item(repo, pull)
            for pull in repo.pull_records
            if commit in repo.git("rev-list", f"{repo.first}..{pull['sha']}")
        ]
        return self.page(request, found)

    @route("GET", PROJECT + "/repository/commits/([^/]+)/statuses")
    def list_statuses(self, request, name, commit):
        runs = self.pipelines(self.open_ci(request, name), commit)
        found = [
            shapes.status(run, one) for run in runs for one in run.get("statuses", run["jobs"])
        ]
        return self.page(request, found)

    @route("GET", PROJECT + r"/jobs/(\d+)/trace")
    def get_trace(self, request, name, id):
        self.open_ci(request, name)
        if int(id) not in self.logs:
            raise self.not_found()
        return 200, self.logs[int(id)], {"Content-Type": "text/plain"}

    @route("GET", PROJECT + "/hooks")
    def list_hooks(self, request, name):
        repo = self.open_as_maintainer(request, name)
        return self.page(request, [shapes.hook(repo, one) for one in repo.hooks])

    @route("POST", PROJECT + r"/hooks/(\d+)/test/push_events")
    def test_hook(self, request, name, id):
        repo = self.open_as_maintainer(request, name)
        hook = self.one_of(repo.hooks, id=int(id))
        if self.deliver(*self.prepare([hook], "Push Hook", shapes.push_event(repo))) // 100 != 2:
            raise Refusal(422, {"message": "The receiver refused it."})
        return 201, {"message": "201 Created"}

    def hook_headers(self, hook, event, body):
        id, now, secret = str(uuid.uuid4()), int(time.time()), hook["secret"]
        headers = {"X-Gitlab-Event": event, "X-Gitlab-Event-UUID": str(uuid.uuid4())}
        headers |= {"Idempotency-Key": id, "webhook-id": id, "webhook-timestamp": str(now)}
        if secret.startswith("whsec_"):
            return headers | {"webhook-signature": sign(secret, id, now, body)}
        return headers | {"X-Gitlab-Token": secret}

    def tell(self, repo, kind, by, attributes, **payload):
        setting = {"issue": "issues", "merge_request": "merge_requests"}.get(kind, kind) + "_events"
        if hooks := [hook for hook in repo.hooks if setting in hook["events"]]:
            payload |= {"object_kind": kind, "event_type": kind, "object_attributes": attributes}
            payload |= {"user": shapes.hook_user(self, by), "project": shapes.hook_project(repo)}
            self.send(hooks, f"{kind.replace('_', ' ').title()} Hook", payload)

    def tell_item(self, repo, record, action, by):
        attributes = shapes.hook_item(repo, record) | {"action": action}
        self.tell(repo, "merge_request" if record["is_pull"] else "issue", by, attributes)

    def on_item(self, repo, record, action, by):
        if action == "synchronize":
            repo.add_note(record, "added 1 commit", by, is_system=True)
        action = "merge" if record["state"] == "merged" else ACTIONS.get(action, "update")
        self.tell_item(repo, record, action, by)

    def on_note(self, repo, record, note, action):
        if not note.get("is_system"):
            target = {
                "merge_request" if record["is_pull"] else "issue": shapes.hook_item(repo, record)
            }
            attributes = shapes.hook_note(repo, record, note)
            attributes["action"] = "create" if action == "created" else "update"
            self.tell(repo, "note", note["author"], attributes, project_id=repo.id, **target)

    def on_review(self, repo, pull, review):
        """A review's summary is a comment, and its verdict is a system note."""
        by, state = review["author"], review["state"]
        if review["body"] and state != "pending":
            repo.add_note(pull, review["body"], by)
        if review["body"] and state == "commented":
            repo.add_note(pull, "left review comments", by, is_system=True)
        elif state in VERDICTS:
            repo.add_note(pull, VERDICTS[state], by, is_system=True)
            self.tell_item(repo, pull, "approved" if state == "approved" else "update", by)

    def on_status(self, repo, status):
        self.on_run(repo, self.pipelines(repo, status["commit"])[-1])

    def on_run(self, repo, run):
        payload = {"commit": shapes.hook_commit(repo, run["commit"]), "builds": []}
        attributes = shapes.hook_pipeline(repo, run)
        self.tell(repo, "pipeline", run["author"], attributes, merge_request=None, **payload)
