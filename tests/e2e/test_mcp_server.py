"""`reins mcp` and /mcp on the wire. tests/mcp/ runs them with the official clients."""

import contextlib
import json
import os
import subprocess

import pytest

from tests.support.files import commit_all, files_of, git, put_files
from tests.support.github import GitHub
from tests.support.harness import KEY, wait_for
from tests.support.model import bash, by_turn, write
from tests.support.server import read_events

CURRENT = "2026-07-28"
META = {
    "io.modelcontextprotocol/protocolVersion": CURRENT,
    "io.modelcontextprotocol/clientCapabilities": {},
}
HELD = bash("touch ~/begun; until [ -e ~/go ]; do sleep 0.02; done; echo real | tee a")


def request(method, id=1, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def tool_call(tool, id=1, /, **arguments):
    return request("tools/call", id, name=tool, arguments=arguments)


def encode(message):
    return message if isinstance(message, bytes) else json.dumps(message).encode()


class Client:
    def result(self, tool, **arguments):
        return self.ask(tool_call(tool, **arguments))["result"]

    def call(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert not result["isError"], result
        return result["structuredContent"]

    def refusal(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert result["isError"], result
        return result["content"][0]["text"]

    def run(self, **arguments):
        return self.call("wait_job", id=self.call("start_job", task="Work.", **arguments)["id"])


class OverStdio(Client):
    def __init__(self, reins, *flags, cwd=None):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.running = reins.start("mcp", *flags, cwd=cwd or reins.project, **pipes)

    def send(self, message):
        self.running.process.stdin.write(encode(message) + b"\n")
        self.running.process.stdin.flush()

    def read(self):
        return json.loads(self.running.process.stdout.readline())

    def ask(self, message):
        self.send(message)
        return self.read()

    def close(self):
        """Returns the messages that were still to come."""
        lines = self.running.process.communicate(timeout=60)[0].splitlines()
        assert KEY not in self.running.finish(0).err
        return list(map(json.loads, lines))


class OverHttp(Client):
    def __init__(self, user):
        self.user = user

    def ask(self, message):
        params = message.get("params") if isinstance(message, dict) else None
        meta = params.get("_meta", {}) if isinstance(params, dict) else {}
        headers = {}
        if version := meta.get("io.modelcontextprotocol/protocolVersion"):
            headers = {"MCP-Protocol-Version": version, "Mcp-Method": message["method"]}
        with self.user.open("POST", "/mcp", encode(message), headers) as response:
            if response.headers["Content-Type"] == "text/event-stream":
                return list(read_events(response))[-1]["data"]
            return json.loads(response.read())


@pytest.fixture
def stdio(reins):
    clients = []

    def make(*flags, **options):
        clients.append(OverStdio(reins, *flags, **options))
        return clients[-1]

    yield make
    for client in clients:
        if client.running.process.returncode is None:
            client.close()
        client.running.process.stdin.close()
        client.running.process.stdout.close()


@pytest.fixture(params=["stdio", "http"])
def connect(request, stdio):
    if request.param == "stdio":
        return stdio
    server = request.getfixturevalue("server")
    return lambda: OverHttp(server.user("ann"))


@pytest.mark.smoke
def test_a_job_outlives_the_process_that_started_it(reins, stdio):
    reins.model.script = [HELD, "Finished."]
    first = stdio()
    id = first.call("start_job", task="Work.")["id"]
    wait_for(lambda: reins.box_has("begun"))
    first.running.kill()
    reins.touch_in_box("go")
    job = stdio().call("wait_job", id=id)
    assert (job["status"], job["changed"]) == ("done", ["a"]) and "get_diff" in job["next"]
    assert reins.model.requests[-1].last == ["real\n"] and files_of(reins.project) == {}
    reins("apply", id, cwd=reins.project)
    assert files_of(reins.project) == {"a": b"real\n"}


def test_a_message_continues_a_job_whose_own_process_was_killed(reins, stdio):
    reins.model.script = [HELD, "Finished."]
    job = reins.start_job()
    wait_for(lambda: reins.box_has("begun"))
    job.kill()
    reins.touch_in_box("go")
    client = stdio()
    assert "send_message continues it" in client.call("wait_job", id="job")["next"]
    client.call("send_message", id="job", text="Go on.")
    assert client.call("wait_job", id="job")["status"] == "done"
    assert reins.model.requests[-1].results == ["real\n"]


def test_malformed_input_gets_the_protocols_own_errors(connect):
    client = connect()
    future = {**META, "io.modelcontextprotocol/protocolVersion": "2099-01-01"}
    for message, code in [
        (b"{", -32700),
        (b"\xff\xfe", -32700),
        ([request("ping")], -32600),
        ({"id": 1, "method": "ping"}, -32600),
        ({**request("ping"), "id": None}, -32600),
        ({**request("ping"), "params": 3}, -32602),
        (request("resources/list"), -32601),
        (request("initialize"), -32602),
        (request("server/discover"), -32602),
        (request("tools/call"), -32602),
        (request("tools/call", name="list_jobs", arguments=[]), -32602),
        (request("tools/list", _meta={"io.modelcontextprotocol/protocolVersion": CURRENT}), -32602),
        (request("tasks/get", taskId="job", _meta=META), -32021),
        (request("tools/list", _meta=future), -32022),
    ]:
        assert client.ask(message)["error"]["code"] == code, message
    assert "task" in client.refusal("start_job", task=7)
    assert "NUL" in client.refusal("start_job", task="a\0b")
    assert "folder" in client.refusal("start_job", task="t", folder="/")
    assert "timeout_s" in client.refusal("wait_job", id="job", timeout_s=-1)
    for wanted, agreed in [("2025-06-18", "2025-06-18"), ("2099-01-01", "2025-11-25")]:
        answer = client.ask(request("initialize", "é", protocolVersion=wanted))
        assert (answer["id"], answer["result"]["protocolVersion"]) == ("é", agreed)


def test_long_results_are_cut_and_say_so(reins, connect):
    many = "for i in $(seq 400); do echo é$i > a-file-with-a-rather-long-name-$i; done"
    line = "python3 -c \"print('é' * 60000)\" > line"
    reins.model.script = [bash(f"{many}; {line}"), "word " * 10000]
    client = connect()
    job = client.run()
    assert len(json.dumps(job)) < 30000 and "omitted" in job["answer"]
    assert len(job["changed"]) + job["changed_omitted"] == 401
    patch, more = "", {"next_offset": 0}
    while more:
        page, *note = client.result("get_diff", id=job["id"], offset=more["next_offset"])["content"]
        assert len(page["text"].encode()) <= 48 * 1024
        patch += page["text"]
        more = note and json.loads(note[0]["text"])
    (reins.folder / "patch").write_text(patch)
    git(reins.project, "apply", reins.folder / "patch")
    files = files_of(reins.project)
    assert len(files) == 401 and files["line"].decode() == "é" * 60000 + "\n"
    assert "has only" in client.refusal("get_diff", id=job["id"], offset=10**9)


def test_a_patch_that_is_empty_or_not_text_is_explained(reins, connect):
    reins.model.script = ["Nothing.", bash(r"printf 'caf\xe9\n' > a")]
    client = connect()
    id = client.run()["id"]
    assert "changed no files" in client.result("get_diff", id=id)["content"][0]["text"]
    client.call("send_message", id=id, text="More.")
    client.call("wait_job", id=id)
    page, note = client.result("get_diff", id=id)["content"]
    assert "+caf\\xe9" in page["text"].lower() and f"reins apply {id}" in note["text"]


def test_only_a_person_can_approve_a_call(reins, connect):
    reins.agent["policy"] = [{"tool": "write", "then": "ask"}]
    reins.model.script = by_turn(write("a", "1\n"))
    client = connect()
    job = client.run()
    assert (job["status"], job["approval"]["tool"]) == ("parked", "write")
    assert "reins approve" in job["next"]
    client.call("send_message", id=job["id"], text="I approve.")
    job = client.call("wait_job", id=job["id"])
    assert (job["status"], job["changed"]) == ("parked", [])
    if isinstance(client, OverHttp):
        client.user.post(f"/v1/jobs/{job['id']}/approve")
    else:
        reins("approve", job["id"])
    assert client.call("wait_job", id=job["id"])["changed"] == ["a"]


def test_a_wait_can_be_cancelled_and_holds_up_nothing(reins, stdio):
    reins.model.script = by_turn(HELD)
    client = stdio("-j", "1")
    id = client.call("start_job", task="Work.")["id"]
    client.send(tool_call("wait_job", "dropped", id=id))
    client.send(tool_call("wait_job", "open", id=id, timeout_s=3600))
    client.send(
        {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "dropped"}}
    )
    assert "-j" in client.refusal("start_job", task="Another.")
    assert "has not ended" in client.result("get_diff", id=id)["content"][-1]["text"]
    [last] = client.close()
    assert (last["id"], last["result"]["structuredContent"]["status"]) == ("open", "running")
    assert stdio().call("cancel_job", id=id)["status"] == "cancelled"


@pytest.mark.usefixtures("transport")
def test_a_project_must_lie_in_the_folder_that_it_was_started_in(reins, stdio):
    outside = put_files(reins.folder / "outside", {"private": "1\n"})
    reins.files({"src/a": "1\n", ".gitignore": "ignored\n", "ignored/private": "1\n"})
    commit_all(reins.project)
    os.symlink(outside, reins.project / "ignored/link")
    reins.model.script = by_turn(bash("find . -name private -o -name a"))
    client = stdio(cwd=reins.project / "src")
    for project in [str(outside), "../outside", "ignored/link", "~/", "./.git", "./gone", "src/a"]:
        assert "not a project that you may use" in client.refusal(
            "start_job", task="t", project=project
        )
    assert client.run(project="./ignored")["status"] == "done"
    assert reins.model.requests[-1].last == ["./src/a\n"]


def test_folders_and_the_agent_are_the_users_to_choose(reins, stdio):
    one, two, named = (put_files(reins.folder / name, {"f": ""}) for name in ["a/1", "b", "c"])
    reins.config["projects"] = {"app": {"path": str(named)}}
    reins.config["agents"]["other"] = {}
    reins.run("Done.")
    assert "adds -C DIR" in stdio(cwd=reins.home).refusal("start_job", task="t")
    assert "cannot open" in reins("mcp", "-C", "missing", code=2).err

    client = stdio("-C", one.parent, "-C", two, "--agent", "default", "--check", "true")
    jobs = [client.run(), *(client.run(project=name) for name in ["1", str(two), "app"])]
    assert [job["project"] for job in jobs] == list(map(str, [one.parent, one, two, named]))
    assert all(job["check_passed"] for job in jobs)
    assert "only the agent" in client.refusal("start_job", task="t", agent="other")
    assert {job["id"] for job in client.call("list_jobs")["jobs"]} == {job["id"] for job in jobs}
    for tool, more in [("wait_job", {}), ("get_diff", {}), ("send_message", {"text": "Leak."})]:
        assert "another project" in client.refusal(tool, id="job", **more)


def test_a_job_that_cannot_start_is_an_error_with_its_remedy(reins, stdio):
    del reins.env["MODEL_KEY"]
    client = stdio()
    assert "MODEL_KEY" in client.refusal("start_job", task="Work.")
    assert client.call("list_jobs") == {"jobs": []}


def test_the_route_checks_the_token_the_origin_and_the_headers(server):
    ann, ping = server.user("ann"), request("ping")
    assert server.nobody.ask("POST", "/mcp", ping, 401).headers["WWW-Authenticate"] == "Bearer"
    for method in ["GET", "DELETE"]:
        ann.ask(method, "/mcp", status=405)
    ann.ask("POST", "/mcp", ping, 200, {"Origin": server.url})
    for origin in ["https://other.example", "null", "http://127.0.0.1:1"]:
        ann.ask("POST", "/mcp", ping, 403, {"Origin": origin})
    ann.ask("POST", "/mcp", ping, 403, {"Origin": "http://other.example", "Host": "other.example"})
    notification = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    assert ann.ask("POST", "/mcp", notification, 202).body == b""

    call = request("tools/call", name="list_jobs", _meta=META)
    good = {"MCP-Protocol-Version": CURRENT, "Mcp-Method": "tools/call", "Mcp-Name": "list_jobs"}
    ann.ask("POST", "/mcp", call, 200, good)
    ann.ask("POST", "/mcp", call, 200, {**good, "Mcp-Name": "=?base64?bGlzdF9qb2Jz?="})
    for name in good:
        for headers in [{**good, name: "=?base64?="}, {k: good[k] for k in good if k != name}]:
            assert ann.ask("POST", "/mcp", call, 400, headers).json["error"]["code"] == -32020
    ann.ask("POST", "/mcp", ping, 400, {"MCP-Protocol-Version": "1999-01-01"})
    ann.ask("POST", "/mcp", request("x", _meta=META), 404, {**good, "Mcp-Method": "x"})
    assert ann.ask("POST", "/mcp", b"[" * 100, 400).json["error"]["code"] == -32600


def test_the_route_has_the_callers_rights(reins, server):
    reins.config["projects"]["app"]["groups"] = ["dev"]
    owner, member, stranger = (
        OverHttp(server.user(*who)) for who in [("ann", "dev"), ("bob", "dev"), ("eve", "sales")]
    )
    reins.model.script = by_turn(write("a", "private\n"))
    id = owner.run()["id"]
    owner.user.post(f"/v1/jobs/{id}/share", {"group": "dev"})
    assert [job["id"] for job in member.call("list_jobs")["jobs"]] == [f"ann/{id}"]
    assert "+private" in member.result("get_diff", id=f"ann/{id}")["content"][0]["text"]
    assert "only to read" in member.refusal("send_message", id=f"ann/{id}", text="More.")
    assert stranger.call("list_jobs") == {"jobs": []}
    assert "offers you none" in json.dumps(stranger.ask(request("tools/list")))
    stranger.refusal("start_job", task="t", project="app")
    for tool in ["wait_job", "get_diff", "cancel_job"]:
        assert "there is no job" in stranger.refusal(tool, id=f"ann/{id}")
    assert "unknown" in owner.refusal("start_job", task="t", project=str(reins.project))


@pytest.mark.long
def test_waits_hold_no_worker_and_end_with_the_token(reins, server):
    reins.model.script = by_turn(HELD)
    client = OverHttp(server.user("ann"))
    id = client.call("start_job", task="Work.")["id"]
    wait = tool_call("wait_job", id=id, timeout_s=3600)
    streams = [client.user.open("POST", "/mcp", wait) for _ in range(20)]
    assert client.call("wait_job", id=id, timeout_s=0)["status"] in {"queued", "running"}
    reins("user", "rm", "ann")
    for stream in streams:
        with stream:
            assert list(read_events(stream)) == []


@pytest.mark.long
def test_a_result_names_each_linked_pull_request(reins, stdio):
    with contextlib.closing(GitHub(reins, {"a": b"a\n"})) as github:
        other = github.import_repository(reins.project, "lib")
        repos = {"app": {"repo": github.url}, "lib": {"repo": other.url}}
        reins.config["projects"] = {"both": {"repos": repos}}
        reins.agent["publish"] = {}
        reins.model.script = [bash("echo 1 | tee app/a lib/a")]
        job = stdio().run(project="both")
    pulls = reins("show", job["id"], "--json").json["pull_requests"]
    assert len({pull["url"] for pull in pulls}) == 2
    keys = "folder", "repo", "url"
    assert job["pull_requests"] == [{key: pull[key] for key in keys} for pull in pulls]
