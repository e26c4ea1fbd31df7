"""The stand-in's records as GitHub sends them, with every member that GitHub's description
requires."""

from datetime import UTC, datetime
from urllib.parse import quote

USER_LINKS = "avatar followers following gists starred subscriptions organizations repos events \
received_events"
REPOSITORY_LINKS = "archive assignees blobs branches collaborators comments commits compare \
contents contributors deployments downloads events forks git_commits git_refs git_tags git \
issue_comment issue_events issues keys labels languages merges milestones notifications pulls \
releases ssh stargazers statuses subscribers subscription tags teams trees hooks svn"
REPOSITORY_COUNTS = "forks forks_count stargazers_count watchers watchers_count size open_issues \
open_issues_count"
REACTIONS = "total_count +1 -1 laugh confused heart hooray eyes rocket"


def stamp(time):
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def links(url, names):
    return {f"{name}_url": f"{url}/{name}" for name in names.split()}


def hrefs(url, names):
    return {"_links": {name: {"href": f"{url}/{name}"} for name in names.split()}}


def each(names, value):
    return dict.fromkeys(names.split(), value)


def identity(id, url):
    return {"id": id, "node_id": f"N_{id}", "url": url}


def times(record):
    return {"created_at": stamp(record["created"]), "updated_at": stamp(record["updated"])}


def api_of(repo):
    return f"{repo.forge.api}/repos/{repo.name}"


def user(forge, login):
    url = f"{forge.api}/users/{quote(login)}"
    return {
        **identity(forge.users.get(login, 1), url),
        **links(url, USER_LINKS),
        "login": login,
        "html_url": f"{forge.root}/{quote(login)}",
        "type": "Bot" if login.endswith("[bot]") else "User",
        "gravatar_id": "",
        "site_admin": False,
    }


def profile(forge, login):
    return {
        **user(forge, login),
        **each("company blog location email hireable bio", None),
        **each("public_repos public_gists followers following", 0),
        **each("created_at updated_at", stamp(0)),
        "name": None if login.endswith("[bot]") else login.title(),
    }


def repository(repo):
    return {
        **identity(repo.id, api_of(repo)),
        **links(api_of(repo), REPOSITORY_LINKS),
        **each(REPOSITORY_COUNTS, 0),
        **each("description mirror_url homepage language license", None),
        **each("fork has_pages has_wiki has_discussions archived disabled", False),
        **each("private has_issues has_projects has_downloads", True),
        **each("created_at updated_at pushed_at", stamp(repo.created)),
        "name": repo.name.partition("/")[2],
        "full_name": repo.name,
        "owner": user(repo.forge, repo.forge.owner) | {"type": "Organization"},
        "html_url": f"{repo.forge.root}/{repo.name}",
        "clone_url": repo.url,
        "default_branch": "main",
        "topics": [],
        "visibility": "private",
    }


def authored(repo, record, url):
    return {
        **identity(record["id"], url),
        **times(record),
        "user": user(repo.forge, record["author"]),
        "author_association": "COLLABORATOR" if record["author"] in repo.access else "NONE",
        "body": record["body"] or None,
        "reactions": each(REACTIONS, 0) | {"url": f"{url}/reactions"},
    }


def label(repo, name):
    return {
        **identity(1, f"{api_of(repo)}/labels/{quote(name)}"),
        **each("description archived_at archived_by", None),
        "name": name,
        "color": "336699",
        "default": False,
    }


def item(repo, record, collection):
    url, is_open = f"{api_of(repo)}/{collection}/{record['number']}", record["state"] == "open"
    return {
        **authored(repo, record, url),
        **{key: record[key] for key in ("number", "title", "html_url")},
        **each("assignee milestone active_lock_reason", None),
        "state": "open" if is_open else "closed",
        "closed_at": None if is_open else stamp(record["updated"]),
        "labels": [label(repo, name) for name in record["labels"]],
        "comments": sum("path" not in note for note in record["notes"]),
        "comments_url": f"{url}/comments",
        "assignees": [],
        "locked": False,
    }


def issue(repo, record):
    shown = item(repo, record, "issues")
    if record["is_pull"]:
        shown["pull_request"] = each("url html_url diff_url patch_url", record["html_url"])
    return shown | links(shown["url"], "repository labels events")


def api_issue(repo, record):
    shown = issue(repo, record)
    for one in shown["labels"]:
        del one["archived_at"]
    return shown


def pull(repo, record):
    def side(ref, sha):
        source = repository(repo)
        name = f"{repo.forge.owner}:{ref}"
        return {"label": name, "ref": ref, "sha": sha, "repo": source, "user": source["owner"]}

    shown, is_merged = item(repo, record, "pulls"), record["state"] == "merged"
    del shown["reactions"], shown["comments"]
    related = "commits review_comments review_comment statuses issue"
    return {
        **shown,
        **links(shown["url"], f"diff patch {related}"),
        **hrefs(shown["url"], f"self html comments {related}"),
        **each("merge_commit_sha auto_merge", None),
        **each("requested_reviewers requested_teams", []),
        "merged_at": shown["closed_at"] if is_merged else None,
        "draft": record["draft"],
        "head": side(record["head"], record["sha"]),
        "base": side(record["base"], repo.first),
    }


def whole_pull(repo, record):
    """A list has only the members of `pull`."""
    return {
        **pull(repo, record),
        **each("comments review_comments commits additions deletions changed_files", 0),
        **each("mergeable merged_by", None),
        "merged": record["state"] == "merged",
        "mergeable_state": "unknown",
        "maintainer_can_modify": False,
    }


def labeling(repo, event):
    return {
        **identity(event["id"], f"{api_of(repo)}/issues/events/{event['id']}"),
        **each("commit_id commit_url performed_via_github_app", None),
        "actor": user(repo.forge, event["author"]),
        "event": "labeled" if event["is_added"] else "unlabeled",
        "created_at": stamp(event["created"]),
        "label": {"name": event["name"], "color": "336699"},
    }


def comment(repo, record, note):
    return {
        **authored(repo, note, f"{api_of(repo)}/issues/comments/{note['id']}"),
        "html_url": f"{record['html_url']}#issuecomment-{note['id']}",
        "issue_url": f"{api_of(repo)}/issues/{record['number']}",
        "performed_via_github_app": None,
    }


def review_comment(repo, record, note):
    """After a push, a comment is outdated and has only its original line."""
    url, line = f"{api_of(repo)}/pulls/comments/{note['id']}", abs(note["line"]) or 1
    parent = {} if note["thread"] == note["id"] else {"in_reply_to_id": note["thread"]}
    return {
        **authored(repo, note, url),
        **hrefs(url, "self html pull_request"),
        **each("commit_id original_commit_id", note["commit"]),
        **each("position original_position original_line", line),
        **each("start_line original_start_line start_side", None),
        **parent,
        "html_url": f"{record['html_url']}#discussion_r{note['id']}",
        "pull_request_url": f"{api_of(repo)}/pulls/{record['number']}",
        "pull_request_review_id": note["review"],
        "diff_hunk": f"@@ -{line} +{line} @@",
        "path": note["path"],
        "line": line if note["commit"] == record["sha"] else None,
        "side": "LEFT" if note["line"] < 0 else "RIGHT",
        "subject_type": "line" if note["line"] else "file",
    }


def review(repo, record, one):
    url = f"{record['html_url']}#pullrequestreview-{one['id']}"
    shown = authored(repo, one, url)
    return {
        **{key: shown[key] for key in ("id", "node_id", "user", "author_association")},
        **hrefs(record["html_url"], "html pull_request"),
        **({} if one["state"] == "pending" else {"submitted_at": shown["created_at"]}),
        "body": one["body"],
        "state": one["state"].upper(),
        "html_url": url,
        "pull_request_url": f"{api_of(repo)}/pulls/{record['number']}",
        "commit_id": one["commit"],
    }


def status(repo, one):
    return {
        **identity(one["id"], f"{api_of(repo)}/statuses/{one['commit']}"),
        **times(one),
        "context": one["name"],
        "state": one["state"],
        "description": one["summary"] or None,
        "target_url": "https://ci.example/1",
        "avatar_url": None,
    }


def commit(repo, sha):
    url = f"{api_of(repo)}/commits/{sha}"
    person = {"name": "test", "email": "test@example.com", "date": stamp(0)}
    unsigned = each("signature payload verified_at", None) | {"reason": "unsigned"}
    details = {"message": "a commit", "tree": {"sha": sha, "url": url}, "comment_count": 0}
    details |= {"url": url, "verification": unsigned | {"verified": False}}
    return {
        **each("url html_url comments_url", url),
        **each("author committer", None),
        "sha": sha,
        "node_id": f"C_{sha}",
        "commit": details | each("author committer", person),
        "parents": [],
    }


def progress(record):
    if record["state"] == "pending":
        return {"status": "in_progress", "conclusion": None, "completed_at": None}
    ended = stamp(record["updated"])
    return {"status": "completed", "conclusion": record["state"], "completed_at": ended}


def job_or_check_run(repo, run, job, collection):
    return {
        **identity(job["id"], f"{api_of(repo)}/{collection}/{job['id']}"),
        **progress(job),
        "name": job["name"],
        "head_sha": run["commit"],
        "html_url": f"{repo.forge.root}/{repo.name}/actions/runs/{run['id']}/job/{job['id']}",
        "started_at": stamp(job["created"]),
    }


def job(repo, run, one):
    return {
        **job_or_check_run(repo, run, one, "actions/jobs"),
        **each("runner_id runner_name runner_group_id runner_group_name", None),
        **links(api_of(repo), "run check_run"),
        "run_id": run["id"],
        "created_at": stamp(one["created"]),
        "workflow_name": "CI",
        "head_branch": run["branch"],
        "labels": [],
    }


def check_run(repo, run, one):
    shown = job_or_check_run(repo, run, one, "check-runs")
    app = each("name slug", "github-actions") | each("created_at updated_at", stamp(0))
    app |= each("external_url html_url", repo.forge.root) | {"id": 15368, "node_id": "A_1"}
    app |= {"owner": user(repo.forge, "github"), "description": "", "permissions": {}, "events": []}
    annotations = {"annotations_count": 0, "annotations_url": f"{shown['url']}/annotations"}
    return shown | {
        "external_id": None,
        "details_url": shown["html_url"],
        "output": each("title summary text", None) | annotations,
        "check_suite": {"id": run["id"]},
        "app": app,
        "pull_requests": [],
    }


def workflow_run(repo, run):
    def side(ref, sha):
        source = {"id": repo.id, "name": repository(repo)["name"], "url": api_of(repo)}
        return {"ref": ref, "sha": sha, "repo": source}

    url, sha = f"{api_of(repo)}/actions/runs/{run['id']}", run["commit"]
    head = {"id": sha, "tree_id": sha, "message": "a commit", "timestamp": stamp(0)}
    pulls = [
        {"id": one["id"], "number": one["number"], "url": f"{api_of(repo)}/pulls/{one['number']}"}
        | {"head": side(one["head"], sha), "base": side(one["base"], repo.first)}
        for one in repo.pull_records
        if (one["sha"], one["state"]) == (sha, "open")
    ]
    return {
        **identity(run["id"], url),
        **times(run),
        **links(url, "jobs logs check_suite artifacts cancel rerun workflow"),
        **each("repository head_repository", repository(repo)),
        **each("actor triggering_actor", user(repo.forge, run["author"])),
        **each("run_number run_attempt workflow_id", 1),
        **each("name display_title", "CI"),
        "status": "completed",
        "conclusion": run["state"],
        "event": "push",
        "path": ".github/workflows/ci.yml",
        "head_branch": run["branch"],
        "head_sha": sha,
        "head_commit": head | each("author committer", {"name": "test", "email": "t@example.com"}),
        "html_url": f"{repo.forge.root}/{repo.name}/actions/runs/{run['id']}",
        "check_suite_id": run["id"],
        "check_suite_node_id": f"CS_{run['id']}",
        "previous_attempt_url": None,
        "run_started_at": stamp(run["created"]),
        "pull_requests": pulls,
    }


def hook_config(hook):
    return {"url": hook["url"], "content_type": "json", "insecure_ssl": "0", "secret": "********"}


def hook(repo, one):
    url = f"{api_of(repo)}/hooks/{one['id']}"
    return {
        **times(one),
        **links(url, "test ping"),
        "id": one["id"],
        "url": url,
        "type": "Repository",
        "name": "web",
        "active": True,
        "events": one["events"],
        "config": hook_config(one),
        "last_response": {"code": None, "status": "unused", "message": None},
    }


def installation(forge, app):
    return {
        **links(f"{forge.api}/app/installations/{app.installation}", "access_tokens repositories"),
        **each("single_file_name suspended_by suspended_at", None),
        **each("created_at updated_at", stamp(0)),
        "id": app.installation,
        "account": user(forge, forge.owner),
        "repository_selection": "selected",
        "html_url": f"{forge.root}/settings/installations/{app.installation}",
        "app_id": app.id,
        "app_slug": app.slug,
        "target_id": 1,
        "target_type": "Organization",
        "permissions": app.permissions,
        "events": forge.hook_events,
    }
