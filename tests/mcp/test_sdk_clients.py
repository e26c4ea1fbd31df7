"""`reins mcp` and /mcp, with both generations of the official Python SDK as the client."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.support.files import files_of, git
from tests.support.harness import BINARY, wait_for
from tests.support.model import bash, by_turn, write

CLIENT = Path(__file__).with_name("sdk_client.py")
VERSIONS = {"current": "2026-07-28", "older": "2025-11-25"}
HELD = bash("touch ~/begun; until [ -e ~/go ]; do sleep 0.02; done; echo real | tee a")


class Client:
    def __init__(self, generation, settings):
        command = [BINARY.parent / f"mcp-{generation}/bin/python", CLIENT, json.dumps(settings)]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.read() == {"result": VERSIONS[generation]}

    def read(self):
        return json.loads(self.process.stdout.readline())

    def send(self, method, **params):
        self.process.stdin.write(json.dumps({"method": method, "params": params}).encode() + b"\n")
        self.process.stdin.flush()

    def answer(self):
        while not {"result", "error"} & set(line := self.read()):
            pass
        return line

    def ask(self, method, **params):
        self.send(method, **params)
        return self.answer()

    def begin(self, tool, **arguments):
        self.send("tools/call", name=tool, arguments=arguments)

    def finish(self):
        result = self.answer()["result"]
        assert not result["isError"], result
        assert json.loads(result["content"][0]["text"]) == result["structuredContent"]
        return result["structuredContent"]

    def call(self, tool, **arguments):
        self.begin(tool, **arguments)
        return self.finish()

    def diff(self, id):
        self.begin("get_diff", id=id)
        return self.answer()["result"]["content"][0]["text"]

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def close(self):
        if self.process.returncode is None:
            self.process.communicate(timeout=60)
            assert self.process.returncode == 0


@pytest.fixture(params=["stdio", "stdio through a server", "http"])
def connect(request, reins):
    """Returns a function that makes a new client. Set up the config before its first call."""
    clients = []
    server = None if request.param == "stdio" else request.getfixturevalue("server")
    token = server and server.user("ann").token

    def make(generation, **more):
        reins.save_config()
        if server:
            reins.env.update(REINS_SERVER=server.url, REINS_TOKEN=token)
        settings = {"command": [str(BINARY), "mcp"], "env": reins.env, "cwd": str(reins.project)}
        if request.param == "http":
            settings = {"url": f"{server.url}/mcp", "token": token}
        clients.append(Client(generation, {**settings, **more}))
        return clients[-1]

    yield make
    for client in clients:
        client.close()


@pytest.fixture(params=VERSIONS)
def generation(request):
    return request.param


def test_a_job_is_started_continued_and_collected(reins, connect, generation):
    reins.files({"a": "1\n"})
    reins.model.script = [bash("echo 2 >> a"), "Added.", write("b", "é\n"), "And b."]
    client = connect(generation)
    tools = client.ask("tools/list")["result"]["tools"]
    assert {tool["name"]: tool["inputSchema"].get("required") for tool in tools} == {
        "start_job": ["task"],
        "wait_job": ["id"],
        "send_message": ["id", "text"],
        "get_diff": ["id"],
        "list_jobs": None,
        "cancel_job": ["id"],
    }
    id = client.call("start_job", task="Add a line.")["id"]
    job = client.call("wait_job", id=id)
    assert (job["status"], job["answer"], job["changed"]) == ("done", "Added.", ["a"])
    client.call("send_message", id=id, text="Now b.")
    assert client.call("wait_job", id=id)["answer"] == "And b."
    assert "Now b." in reins.model.requests[-1].texts
    [listed] = client.call("list_jobs")["jobs"]
    assert (listed["id"], listed["status"], listed["task"]) == (id, "done", "Add a line.")

    assert files_of(reins.project) == {"a": b"1\n"}
    (reins.folder / "patch").write_text(client.diff(id))
    git(reins.project, "apply", reins.folder / "patch")
    assert files_of(reins.project) == {"a": b"1\n2\n", "b": "é\n".encode()}


def test_a_client_is_killed_and_a_new_one_gets_the_real_result(reins, connect, generation):
    reins.model.script = [HELD, "Finished."]
    first = connect(generation)
    first.begin("wait_job", id=first.call("start_job", task="Work.")["id"])
    wait_for(lambda: reins.box_has("begun"))
    first.kill()

    second = connect(generation)
    [job] = second.call("list_jobs")["jobs"]
    assert second.call("wait_job", id=job["id"], timeout_s=0.1)["status"] == "running"
    second.begin("wait_job", id=job["id"])
    (earlier, message), (later, _) = second.read()["progress"], second.read()["progress"]
    assert message == f"job {job['id']}: running, after 1 turn" and earlier < later
    reins.touch_in_box("go")
    assert second.finish()["answer"] == "Finished."
    assert reins.model.requests[-1].last == ["real\n"] and len(reins.model.requests) == 2
    assert "+real\n" in second.diff(job["id"])


def test_a_running_job_is_steered_and_cancelled(reins, connect, generation):
    reins.model.script = [HELD, bash("touch ~/again; sleep 999")]
    client = connect(generation)
    id = client.call("start_job", task="Work.")["id"]
    wait_for(lambda: reins.box_has("begun"))
    assert client.call("send_message", id=id, text="Be brief.")["status"] == "running"
    wait_for(lambda: any(event["type"] == "steer" for event in reins.events(id)))
    reins.touch_in_box("go")
    wait_for(lambda: reins.box_has("again"))
    assert "Be brief." in reins.model.requests[-1].texts
    for _ in range(2):
        job = client.call("cancel_job", id=id)
        assert (job["status"], job["changed"]) == ("cancelled", ["a"])


def test_mistakes_are_explained_and_the_connection_stays_usable(connect, generation):
    client = connect(generation)
    assert client.ask("tools/call", name="approve", arguments={})["error"]["code"] == -32602
    for tool, arguments, text in [
        ("start_job", {}, "task"),
        ("start_job", {"task": "t", "agent": "nobody"}, "nobody"),
        ("start_job", {"task": "t", "project": "/"}, '"/"'),
        ("wait_job", {"id": "missing"}, "missing"),
    ]:
        result = client.ask("tools/call", name=tool, arguments=arguments)["result"]
        assert result["isError"] and text in result["content"][0]["text"]
    assert client.call("list_jobs") == {"jobs": []}


def test_a_task_is_polled_to_its_result_also_on_a_new_connection(reins, connect):
    reins.model.script = [HELD, "Finished.", "Again."]
    first = connect("current", tasks=True)
    first.begin("start_job", task="Work.")
    task = first.read()["task"]
    wait_for(lambda: reins.box_has("begun"))
    first.kill()

    second = connect("current", tasks=True)
    assert second.ask("tasks/get", taskId=task["taskId"])["result"]["status"] == "working"
    assert second.ask("tasks/get", taskId="missing")["error"]["code"] == -32602
    second.begin("wait_job", id=task["taskId"])
    assert second.read()["task"]["status"] == "working"
    reins.touch_in_box("go")
    job = second.finish()
    assert job["answer"] == "Finished." and reins.model.requests[-1].last == ["real\n"]
    ended = second.ask("tasks/get", taskId=task["taskId"])["result"]
    assert ended["status"] == "completed" and ended["result"]["structuredContent"] == job
    assert ended["createdAt"] == task["createdAt"]
    assert second.call("send_message", id=job["id"], text="More.")["answer"] == "Again."


def test_cancelling_a_task_cancels_its_job_unless_it_only_waits(reins, connect):
    reins.model.script = by_turn(HELD)
    id = connect("current").call("start_job", task="Work.")["id"]
    wait_for(lambda: reins.box_has("begun"))
    waiting, other = connect("current", tasks=True), connect("current", tasks=True)
    waiting.begin("wait_job", id=id)
    assert "result" in other.ask("tasks/cancel", taskId=waiting.read()["task"]["taskId"])
    assert reins.query("SELECT * FROM mail") == []
    assert other.ask("tasks/get", taskId=id)["result"]["status"] == "working"
    assert "result" in other.ask("tasks/cancel", taskId=id)
    assert waiting.finish()["status"] == "cancelled"
    assert other.ask("tasks/get", taskId=id)["result"]["status"] == "cancelled"
