"""Sends valid and invalid requests, generated from openapi.json by schemathesis, to a server."""

import json
import os
import re
import subprocess
from contextlib import closing

from tests.support.model import by_turn, write
from tests.support.oidc import Provider

# It can end the access of the token that asks.
REVOCATION = "/v1/tokens/{token}"
# Most requests use names that exist, so that they get past the lookups.
SETTINGS = """
[dictionaries.ids]
values = %s
[dictionaries.projects]
values = ["app"]
[dictionaries.groups]
values = ["dev"]
[dictionaries.paths]
values = ["/memories", "/memories/me/a.md", "/memories/dev/b.md", "/skills/s/SKILL.md"]
[parameters]
"path.id" = { dictionary = "ids", probability = 0.9 }
"query.path" = { dictionary = "paths", probability = 0.7 }
"body.project" = { dictionary = "projects", probability = 0.9 }
"body.group" = { dictionary = "groups", probability = 0.5 }
"""


def fuzz(reins, user, ids, *filters):
    url = user.server.url
    (reins.folder / "schemathesis.toml").write_text(SETTINGS % json.dumps(ids))
    command = [os.environ["SCHEMATHESIS"], "run", f"{url}/openapi.json", "--url", url]
    command += ["--header", f"Authorization: Bearer {user.token}", "--checks", "not_a_server_error"]
    command += ["--phases", "coverage,fuzzing", "--max-examples", "40", "--seed", "1", *filters]
    done = subprocess.run(command, cwd=reins.folder, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    assert done.returncode == 0


def check_replies(server):
    metrics = server.user("watcher").ask("GET", "/metrics").body.decode()
    replies = dict(re.findall(r'replies_total\{class="(\w+)"\} (\d+)', metrics))
    assert replies["5xx"] == "0" and int(replies["4xx"]) > 200


def test_no_request_gets_a_5xx(reins, server):
    reins.files({"a": "1\n"})
    reins.model.script = by_turn(write("b", "2\n"))
    ann, ids = server.user("ann", "dev"), [f"j{number}" for number in range(8)]
    for id in ids:
        ann.submit(id)
    for id in ids:
        ann.wait(id)
    # Removal comes last, or the other routes would find no job.
    fuzz(reins, ann, ids, "--exclude-method", "DELETE")
    assert len(ann.get("/v1/jobs")["jobs"]) > len(ids)
    fuzz(reins, ann, ids, "--include-method", "DELETE", "--exclude-path", REVOCATION)
    check_replies(server)


def test_no_request_of_an_admin_gets_a_5xx(reins, server):
    admin, routes = server.user("ann", admin=True), "^/v1/(users|groups|tokens|audit|vms)"
    fuzz(reins, admin, ["job"], "--include-path-regex", routes, "--exclude-path", REVOCATION)
    assert admin.get("/v1/audit/verify")["entries"] > 20
    fuzz(reins, admin, ["job"], "--include-path", REVOCATION)
    check_replies(server)


def test_no_request_to_sign_on_gets_a_5xx(reins, server):
    with closing(Provider()) as provider:
        provider.configure(server)
        provider.sign_in("bob")
        admin = server.user("ann", admin=True)
        fuzz(reins, admin, ["job"], "--include-path-regex", "^/v1/(sign-on|logins|.*/identity)")
        check_replies(server)
