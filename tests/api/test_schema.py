"""Sends valid and invalid requests, generated from openapi.json by schemathesis, to a server."""

import json
import os
import re
import subprocess

import pytest

from tests.support.model import by_turn, write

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


ADMINISTRATION = "^/v1/(users|groups|tokens|audit|vms)"


@pytest.mark.parametrize("is_admin", [False, True])
def test_no_request_gets_a_5xx(reins, server, is_admin):
    reins.files({"a": "1\n"})
    reins.model.script = by_turn(write("b", "2\n"))
    ann, ids = server.user("ann", "dev", admin=is_admin), [f"j{number}" for number in range(8)]
    for id in ids:
        ann.submit(id)
    for id in ids:
        ann.wait(id)
    (reins.folder / "schemathesis.toml").write_text(SETTINGS % json.dumps(ids))
    command = [os.environ["SCHEMATHESIS"], "run", f"{server.url}/openapi.json", "--url", server.url]
    command += ["--header", f"Authorization: Bearer {ann.token}", "--checks", "not_a_server_error"]
    command += ["--phases", "coverage,fuzzing", "--max-examples", "40", "--seed", "1"]
    if is_admin:
        command += ["--include-path-regex", ADMINISTRATION]
    # Removal comes last, or the other routes would find no job.
    for methods in ["--exclude-method", "--include-method"]:
        done = subprocess.run(
            [*command, methods, "DELETE"], cwd=reins.folder, capture_output=True, text=True
        )
        print(done.stdout, done.stderr)
        assert done.returncode == 0
        if methods == "--exclude-method" and not is_admin:
            assert len(ann.get("/v1/jobs")["jobs"]) > len(ids)
    metrics = ann.ask("GET", "/metrics").body.decode()
    replies = dict(re.findall(r'replies_total\{class="(\w+)"\} (\d+)', metrics))
    assert replies["5xx"] == "0" and int(replies["4xx"]) > 200
