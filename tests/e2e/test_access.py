"""Every route as the owner, a member of the group, a stranger, an admin and nobody. The server has
no route that openapi.json lacks, and each one there needs a row here."""

import json
import re

import pytest

from tests.support.harness import ROOT
from tests.support.model import bash, call, edit, read, write

DESCRIBED = json.loads((ROOT / "actors/server/openapi.json").read_text())["paths"]
PRIVATE = "the owner's private words"

# The statuses for the owner, the member, the stranger, the admin and nobody.
OPEN = (200, 200, 200, 200, 200)
USERS = (200, 200, 200, 200, 401)
SEES = (200, 200, 404, 200, 401)
CONTROLS = (200, 403, 404, 200, 401)

MEMBERS = (200, 200, 404, 404, 401)
ADMINS = (403, 403, 403, 200, 401)

NOTES = "/memories/dev/notes.md"
SKILL = {"files": [{"path": "SKILL.md", "hex": b"---\nname: s\ndescription: d\n---\n".hex()}]}

# A route's statuses, then its body and its query.
ROUTES = {
    "GET /": [OPEN],
    "GET /assets/{name}": [OPEN],
    "GET /healthz": [OPEN],
    "GET /openapi.json": [OPEN],
    "GET /metrics": [USERS],
    "POST /mcp": [USERS, {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}],
    "GET /v1/me": [USERS],
    # This server has no provider, and no terminal waits. test_sign_on.py has the rest.
    "GET /v1/sign-on": [OPEN],
    "POST /v1/sign-on/start": [(404,) * 5, {"page": "http://127.0.0.1/"}],
    "POST /v1/sign-on/finish": [(404,) * 5, {"state": "s", "secret": "s"}],
    "POST /v1/logins": [OPEN, {}],
    "POST /v1/logins/collect": [(404,) * 5, {"secret": "s"}],
    "POST /v1/logins/find": [(404, 404, 404, 404, 401), {"code": "c"}],
    "POST /v1/logins/decide": [(404, 404, 404, 404, 401), {"code": "c", "confirm": True}],
    "PUT /v1/users/{name}/identity": [(403, 403, 403, 400, 401), {"subject": "s"}],
    "DELETE /v1/users/{name}/identity": [(403, 403, 403, 404, 401)],
    "GET /v1/models": [USERS],
    "GET /v1/usage": [USERS, None, "?all=true"],
    "GET /v1/usage.csv": [USERS, None, "?all=true&by=user"],
    "GET /v1/storage": [USERS, None, "?all=true"],
    "GET /v1/users": [ADMINS],
    "POST /v1/users": [(403, 403, 403, 201, 401), {"name": "night"}],
    "PATCH /v1/users/{name}": [ADMINS, {"admin": True}],
    "GET /v1/groups": [ADMINS],
    "PATCH /v1/groups/{name}": [ADMINS, {"add": ["night"]}],
    "GET /v1/tokens": [(200, 403, 403, 200, 401), None, "?user=owner"],
    "POST /v1/tokens": [(403, 403, 403, 201, 401), {"user": "night"}],
    "DELETE /v1/tokens/{token}": [ADMINS, None, "?user=night"],
    "DELETE /v1/users/{name}": [ADMINS],
    "GET /v1/audit": [USERS],
    "GET /v1/schedules": [USERS],
    "GET /v1/audit/verify": [ADMINS],
    "GET /v1/vms": [USERS],
    "DELETE /v1/vms/{name}": [(403, 403, 403, 404, 401)],
    "GET /v1/jobs": [USERS],
    "POST /v1/jobs": [(201, 201, 403, 201, 401), {"task": "t", "project": "app"}],
    "GET /v1/jobs/{id}": [SEES],
    "DELETE /v1/jobs/{id}": [CONTROLS],
    "GET /v1/jobs/{id}/events": [SEES],
    "GET /v1/jobs/{id}/overlay.zip": [SEES],
    "GET /v1/jobs/{id}/changes.patch": [SEES],
    "GET /v1/jobs/{id}/trajectory.json": [SEES],
    "GET /v1/jobs/{id}/outputs.zip": [SEES],
    "GET /v1/jobs/{id}/saved": [(400, 400, 404, 400, 401)],
    "POST /v1/jobs/{id}/messages": [CONTROLS, {"text": "More."}],
    "POST /v1/jobs/{id}/rewind": [CONTROLS],
    "POST /v1/jobs/{id}/compact": [CONTROLS, {}],
    "POST /v1/jobs/{id}/settings": [CONTROLS, {"mode": "plan"}],
    "POST /v1/jobs/{id}/cancel": [CONTROLS],
    "POST /v1/jobs/{id}/resume": [CONTROLS],
    "POST /v1/jobs/{id}/approve": [(409, 403, 404, 409, 401)],
    "POST /v1/jobs/{id}/deny": [(409, 403, 404, 409, 401), {"reason": "No."}],
    "POST /v1/jobs/{id}/share": [CONTROLS, {"group": "dev"}],
    "POST /v1/jobs/{id}/fork": [(201, 201, 404, 201, 401), {"turn": 1, "text": "Again."}],
    "GET /v1/jobs/{id}/terminal": [(426, 403, 404, 426, 401)],
    "POST /v1/jobs/{id}/pr": [(409, 403, 404, 409, 401)],
    "POST /v1/hooks/{name}": [(401, 401, 401, 401, 401), {}],
    # A batch's name is looked up among the caller's own.
    "PUT /v1/batches/{name}": [
        (200, 200, 403, 200, 401),
        {"lines": [{"id": "a", "task": "t", "project": "app"}]},
    ],
    "GET /v1/batches/{name}": [(200, 200, 404, 200, 401)],
    "POST /v1/uploads/missing": [USERS, {"blobs": []}],
    "POST /v1/uploads/blobs": [USERS, bytes(8)],
    "GET /v1/memories": [MEMBERS, None, "?path=/memories/dev"],
    "GET /v1/memories/file": [MEMBERS, None, f"?path={NOTES}"],
    "PUT /v1/memories/file": [MEMBERS, b"new", f"?path={NOTES}"],
    "DELETE /v1/memories/file": [MEMBERS, None, f"?path={NOTES}"],
    "GET /v1/memories/log": [MEMBERS, None, f"?path={NOTES}"],
    "POST /v1/memories/restore": [MEMBERS, {"path": NOTES, "version": 1}],
    "POST /v1/memories/erase": [MEMBERS, {"path": NOTES}],
    "GET /v1/proposals": [USERS],
    "POST /v1/proposals/{number}/accept": [MEMBERS],
    "POST /v1/proposals/{number}/reject": [MEMBERS],
    "GET /v1/skills": [USERS],
    "PUT /v1/skills": [ADMINS, SKILL, "?path=/skills/s"],
    "DELETE /v1/skills": [ADMINS, None, "?path=/skills/s"],
    "GET /v1/search": [USERS, None, "?q=private"],
}


@pytest.fixture
def people(reins, server):
    reins.config["projects"]["app"]["groups"] = ["dev"]
    reins.model.script = lambda request: "Done." if request.turn else write("a", PRIVATE)
    return [
        server.user("owner", "dev"),
        server.user("member", "dev"),
        server.user("stranger", "sales"),
        server.user("admin", admin=True),
        server.nobody,
    ]


def test_every_route_has_a_row():
    assert {f"{verb.upper()} {path}" for path in DESCRIBED for verb in DESCRIBED[path]} == {*ROUTES}


def propose(owner, id):
    owner.submit(id, f"/memories/dev/{id}")
    owner.wait(id)
    return owner.get("/v1/proposals")["proposals"][-1]["id"]


def test_each_route_answers_each_person_as_it_should(reins, people):
    owner, seen = people[0], {}
    reins.config["memory"] = {"dev": "review"}
    reins.model.script = lambda request: (
        "Done." if request.turn else write(request.texts[0], PRIVATE)
    )
    for number, (route, (_, body, query)) in enumerate(
        (route, [*row, None, None][:3]) for route, row in ROUTES.items()
    ):
        method, pattern = route.split()
        seen[route] = ()
        for person in people:
            id = f"{number}-{person.name}"
            if "{id}" in pattern:
                owner.submit(id, PRIVATE, share="dev")
                assert owner.ask("GET", f"/v1/jobs/{id}/events").status == 200
            if "memories" in pattern:
                owner.ask("PUT", f"/v1/memories/file?path={NOTES}", PRIVATE.encode(), 200)
            proposal = propose(owner, id) if "proposals" in pattern else None
            name = "index.html" if "assets" in pattern else "night"
            path = pattern.format(id=id, name=name, number=proposal, token="all") + (query or "")
            answer = person.ask(method, path, body)
            while answer.status == 409 and method == "DELETE":  # its process is still exiting
                answer = person.ask(method, path, body)
            seen[route] += (answer.status,)
            assert person.name not in ("stranger", None) or PRIVATE.encode() not in answer.body
    assert seen == {route: row[0] for route, row in ROUTES.items()}


def patch(path):
    lines = ["*** Begin Patch", f"*** Update File: {path}", "@@", "+more", "*** End Patch"]
    return call("apply_patch", input="\n".join(lines))


# For each kind of tool, calls that try to reach a file that contains PRIVATE and has "private" in
# its name.
TOOLS = {
    "read": lambda path: [read(path)],
    "glob": lambda path: [call("glob", pattern="*", path=path.rpartition("/")[0])],
    "grep": lambda path: [call("grep", pattern="words", path=path)],
    "write": lambda path: [read(path), write(path, "new")],
    "edit": lambda path: [edit(path, "words", "new")],
    "apply_patch": lambda path: [patch(path)],
    "bash": lambda path: [bash(f"cat {path}; mkdir -p $(dirname {path}); echo new >> {path}")],
    "process": lambda path: [
        bash(f"cat {path}", background=True),
        call("process", id=1, action="wait"),
    ],
    "recall": lambda path: [call("recall", query=path.split("/")[2] + " words")],
    "web_fetch": None,  # it sends no credential, so even this server tells it nothing
    "ci": None,  # it reaches only the forge of its job's project
    "plan": None,  # it can reach only its own job
}


def test_every_tool_has_a_row():
    kinds = re.findall(r"^ +X\((\w+),", (ROOT / "config/tool_kinds.h").read_text(), re.MULTILINE)
    assert {*kinds} - {"task", "command", "http", "sql", "mcp"} == {*TOOLS}, (
        "Add the new tool to TOOLS in this file, with calls that try to reach the given path, "
        "or with None if it cannot reach other users' data."
    )


@pytest.mark.parametrize("tool", [name for name in TOOLS if TOOLS[name]])
def test_each_tool_reaches_what_its_owner_may(reins, people, tool):
    del reins.config["projects"]["app"]["groups"]
    reins.agent["tools"] = [name for name in TOOLS if TOOLS[name]]
    owner, reached = people[0], {}
    for space, sharing in [("me", {}), ("dev", {"share": "dev"})]:
        path = f"/memories/{space}/private"
        owner.run("Done.", id=space, task=f"{space} {PRIVATE}", **sharing)
        for person in people[:3]:
            before = owner.ask("PUT", f"/v1/memories/file?path={path}", PRIVATE.encode(), 200).json
            results = person.run(*TOOLS[tool](path), id=f"{space}-{tool}")
            after = owner.get(f"/v1/memories/log?path={path}")["versions"][0]
            saw = re.search(f"{PRIVATE}|^{path}$", "\n".join(results), re.MULTILINE)
            if saw or after["version"] != before["version"]:
                reached.setdefault(space, []).append(person.name)
    assert reached == {"me": ["owner"], "dev": ["owner", "member"]}


@pytest.mark.smoke
def test_a_list_has_what_each_may_see(people):
    owner, member, stranger, admin, _ = people
    owner.submit("own")
    owner.submit("lent", share="dev")

    def listed(person):
        return [job["id"] for job in person.get("/v1/jobs")["jobs"]]

    assert list(map(listed, people[:4])) == [["lent", "own"], ["lent"], [], ["lent", "own"]]
    assert stranger.get("/v1/jobs?owner=owner")["jobs"] == []
    assert member.get("/v1/jobs/own", 404) == owner.get("/v1/jobs/own?owner=member", 404)
    owner.post("/v1/jobs/own/share", {"group": "sales"}, 403)
    owner.post("/v1/jobs/lent/share", {"group": None})
    assert listed(member) == [] and admin.get("/v1/jobs/own")["owner"] == "owner"


def test_an_id_belongs_to_its_owner(people):
    owner, member, _, admin, _ = people
    owner.submit(task="One.", share="dev")
    member.submit(task="Two.")
    assert member.get("/v1/jobs/job")["task"] == "Two."
    assert member.get("/v1/jobs/job?owner=owner")["task"] == "One."
    admin.get("/v1/jobs/job", 409)


def test_an_agent_is_open_to_its_groups(reins, people):
    reins.config["agents"]["deploy"] = {"groups": ["ops"]}
    owner, _, stranger, admin, _ = people
    owner.submit(agent="deploy", status=403)
    admin.submit(agent="deploy", share="dev")
    admin.wait()
    owner.post("/v1/jobs/job/fork", {"turn": 1, "text": "Mine now."}, 403)
    assert owner.get("/v1/me")["agents"] == ["default"]
    assert stranger.get("/v1/me")["projects"] == []


def test_a_fork_is_its_makers_own(people):
    owner, member, *_ = people
    owner.submit(share="dev")
    owner.wait()
    fork = member.post("/v1/jobs/job/fork", {"turn": 1, "text": "Again.", "id": "mine"}, 201)
    assert (fork["owner"], fork["shared"]) == ("member", None)
    assert member.wait("mine")["changed"] == ["a"]
    owner.get("/v1/jobs/mine", 404)


def test_rights_are_checked_again_when_a_job_continues(reins, people):
    owner = people[0]
    owner.submit()
    owner.wait()
    reins("user", "set", "owner")
    owner.post("/v1/jobs/job/messages", {"text": "More."}, 403)


def test_tokens_are_hashed_and_expire_and_can_be_revoked(reins, server):
    ann = server.user("ann")
    ann.get("/v1/me")
    assert not any(ann.token.encode() in file.read_bytes() for file in reins.state.glob("store*"))
    first = ann.token
    ann.token = reins("user", "token", "ann", "--days", "1e-9").out.strip()
    assert ann.get("/v1/me", 401)["error"]["code"] == "unauthorized"
    second = reins("user", "token", "ann", "--days", "1").out.strip()
    (listed,) = reins("user", "ls", "--json").json["users"]
    reins("user", "token", "ann", "--revoke", listed["tokens"][0]["id"])
    for ann.token, status in [(first, 401), (second, 200)]:
        ann.get("/v1/me", status)
    reins("user", "rm", "ann")
    ann.get("/v1/me", 401)
    for wrong in [["add", "a/b"], ["add", "b", "--group", "all"], ["rm", "ann"], ["token", "x"]]:
        reins("user", *wrong, code=2)


def test_a_host_without_boxes_is_refused_to_several_users(reins, sshd, server):
    ann = server.user("ann")
    ann.submit("alone")
    server.user("bob")
    assert "can read each other" in ann.submit(status=403)["error"]["message"]
    for allowed in ["shared", "box"]:
        reins.config["vms"] = {"host": sshd.vm(**{allowed: True})}
        server.reload()
        ann.submit(allowed)
