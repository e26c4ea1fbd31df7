"""The stand-in's records as GitLab sends them. Its webhooks have other shapes than its API."""

import hashlib
from datetime import UTC, datetime

STATUSES = {"failure": "failed", "pending": "running", "cancelled": "canceled"}


def stamp(time):
    return datetime.fromtimestamp(time, UTC).isoformat("T", "milliseconds")[:-6] + "Z"


def times(record):
    return {"created_at": stamp(record["created"]), "updated_at": stamp(record["updated"])}


def web_url(repo):
    return f"{repo.forge.root}/{repo.name}"


def state_of(record):
    return "opened" if record["state"] == "open" else record["state"]


def status_of(record):
    return STATUSES.get(record["state"], record["state"])


def thread_id(note):
    return hashlib.sha1(str(note.get("thread", note["id"])).encode()).hexdigest()


def hook_user(forge, login):
    return {"id": forge.users[login], "username": login, "name": login.title(), "avatar_url": None}


def user(forge, login):
    state = "blocked" if login in forge.blocked else "active"
    return hook_user(forge, login) | {"state": state, "web_url": f"{forge.root}/{login}"}


def any_project(repo):
    return {
        "id": repo.id,
        "name": repo.name.rpartition("/")[2],
        "path_with_namespace": repo.name,
        "default_branch": "main",
        "web_url": web_url(repo),
    }


def project(repo):
    """The people have their access from a group that the project is shared with."""
    return any_project(repo) | {
        "http_url_to_repo": repo.url,
        "visibility": "private",
        "builds_access_level": "enabled" if repo.forge.has_ci else "disabled",
        "permissions": {"project_access": None, "group_access": None},
    }


def hook_project(repo):
    urls = {"git_http_url": repo.url, "git_ssh_url": f"git@127.0.0.1:{repo.name}.git"}
    return any_project(repo) | urls | {"namespace": "Tools", "visibility_level": 0}


def any_item(repo, record):
    shown = {"id": record["id"], "iid": record["number"], "state": state_of(record)}
    shown |= times(record) | {"title": record["title"], "description": record["body"] or None}
    if not record["is_pull"]:
        return shown | {"project_id": repo.id, "confidential": record.get("confidential", False)}
    return shown | {
        "title": ("Draft: " if record["draft"] else "") + record["title"],
        "draft": record["draft"],
        "source_branch": record["head"],
        "target_branch": record["base"],
        "source_project_id": record.get("source_project", repo.id),
        "target_project_id": repo.id,
        "merge_status": "unchecked",
        "detailed_merge_status": "unchecked",
    }


def item(repo, record):
    return {
        **any_item(repo, record),
        **({"sha": record["sha"]} if record["is_pull"] else {}),
        "author": user(repo.forge, record["author"]),
        "labels": record["labels"],
        "web_url": record["html_url"],
    }


def hook_commit(repo, sha):
    author = {"name": "test", "email": "test@example.com"}
    return {"id": sha, "timestamp": stamp(0), "url": f"{web_url(repo)}/-/commit/{sha}"} | {
        "message": "a commit",
        "author": author,
    }


def hook_label(repo, record, name):
    plain = {"id": 1, "title": name, "color": "#336699", "template": False, "group_id": None}
    return plain | times(record) | {"project_id": repo.id, "type": "ProjectLabel"}


def hook_item(repo, record):
    shown = any_item(repo, record) | {
        "author_id": repo.forge.users[record["author"]],
        "assignee_id": None,
        "assignee_ids": [],
        "milestone_id": None,
        "labels": [hook_label(repo, record, name) for name in record["labels"]],
        "url": record["html_url"],
    }
    if record["is_pull"]:
        shown |= dict.fromkeys(("source", "target"), hook_project(repo))
        shown["last_commit"] = hook_commit(repo, record["sha"])
    return shown


def labeling(repo, issue, event):
    return {
        "id": event["id"],
        "user": user(repo.forge, event["author"]),
        "created_at": stamp(event["created"]),
        "resource_type": "Issue",
        "resource_id": issue["id"],
        "label": {"id": 1, "name": event["name"], "color": "#336699"},
        "action": "add" if event["is_added"] else "remove",
    }


def position(repo, one):
    shas = {"base_sha": repo.first, "start_sha": repo.first, "head_sha": one["commit"]}
    return shas | {
        "old_path": one["path"],
        "new_path": one["path"],
        "position_type": "text" if one["line"] else "file",
        "old_line": -one["line"] if one["line"] < 0 else None,
        "new_line": one["line"] if one["line"] > 0 else None,
    }


def any_note(repo, record, one):
    return {
        **times(one),
        **({"position": position(repo, one)} if "path" in one else {}),
        "id": one["id"],
        "type": "DiffNote" if "path" in one else None,
        "system": one.get("is_system", False),
        "internal": one.get("is_internal", False),
        "noteable_id": record["id"],
        "noteable_type": "MergeRequest" if record["is_pull"] else "Issue",
        "project_id": repo.id,
    }


def note(repo, record, one):
    return {
        **any_note(repo, record, one),
        **({"resolved": one["is_resolved"]} if "path" in one else {}),
        "body": one["body"],
        "author": user(repo.forge, one["author"]),
        "resolvable": "path" in one,
        "noteable_iid": record["number"],
    }


def hook_note(repo, record, one):
    return any_note(repo, record, one) | {
        "note": one["body"],
        "author_id": repo.forge.users[one["author"]],
        "line_code": None,
        "discussion_id": thread_id(one),
        "url": f"{record['html_url']}#note_{one['id']}",
    }


def run_or_job(run, one):
    place = {"id": one["id"], "ref": run["branch"], "created_at": stamp(one["created"])}
    return place | {"status": status_of(one)}


def any_pipeline(run):
    source = "parent_pipeline" if "parent" in run else run.get("source", "push")
    return run_or_job(run, run) | {"iid": 1, "sha": run["commit"], "source": source}


def pipeline(repo, run):
    url = f"{web_url(repo)}/-/pipelines/{run['id']}"
    return any_pipeline(run) | {"project_id": repo.id, "web_url": url}


def hook_pipeline(repo, run):
    more = {"tag": False, "before_sha": "0" * 40, "stages": ["test"], "variables": []}
    return any_pipeline(run) | more | {"url": pipeline(repo, run)["web_url"]}


def any_job(run, one):
    allow_failure = one["name"] in run.get("may_fail", ())
    return run_or_job(run, one) | {"name": one["name"], "allow_failure": allow_failure}


def job(repo, run, one):
    reason = {"failure_reason": "script_failure"} if one["state"] == "failure" else {}
    where = {"pipeline": pipeline(repo, run), "web_url": f"{web_url(repo)}/-/jobs/{one['id']}"}
    return any_job(run, one) | reason | where


def bridge(repo, child):
    """Without `strategy: depend`, a trigger job succeeds whatever its child does."""
    trigger = child | {"id": child["id"] + 10**9, "name": "trigger", "state": "success"}
    return job(repo, child, trigger) | {"downstream_pipeline": pipeline(repo, child)}


def status(run, one):
    return any_job(run, one) | {
        "sha": run["commit"],
        "pipeline_id": run["id"],
        "description": one.get("summary") or None,
        "target_url": "https://ci.example/1" if "summary" in one else None,
    }


def hook(repo, one):
    events = {name: name in one["events"] for name in (*repo.forge.hook_events, "push_events")}
    return events | {"id": one["id"], "url": one["url"], "alert_status": "executable"}


def push_event(repo):
    return {
        **dict.fromkeys(("object_kind", "event_name"), "push"),
        **dict.fromkeys(("before", "after", "checkout_sha"), repo.first),
        "ref": "refs/heads/main",
        "ref_protected": True,
        "user_id": repo.forge.users["ann"],
        "project_id": repo.id,
        "project": hook_project(repo),
        "commits": [hook_commit(repo, repo.first)],
        "total_commits_count": 1,
    }
