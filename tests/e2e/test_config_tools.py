"""What all tools from the config share, the kind `command`, and jobs with no project."""

import json

import pytest

from tests.support.model import bash, call
from tests.support.service import TEXT, add_tool, use_example

ODD_TEXTS = [
    'it\'s "quoted"',
    "$(touch made) `touch made`; touch made",
    "'; touch made; '",
    "../up/*",
    "two\nlines \\ $HOME é",
    "x'); DROP TABLE t; --",
]
URL = "http://127.0.0.1:1/"


@pytest.mark.smoke
def test_the_command_example(reins):
    use_example(reins, "command.json")
    body = "def test_good(s): pass\n def test_bad(s): s.fail()"
    reins.files({"test_it.py": f"import unittest\nclass T(unittest.TestCase):\n {body}\n"})
    good, bad = reins.run(call("test", name="good"), call("test", name="bad"), "Done.")
    assert "Ran 1 test" in good and "OK" in good
    assert "FAILED" in bad and "[exit status 1]" in bad


def test_a_commands_arguments_stay_text(reins):
    run = 'printf "<%s>" "$text"; printenv text >/dev/null'
    add_tool(reins, "say", "command", run=run, parameters={"text": TEXT})
    results = reins.run([call("say", text=text) for text in ODD_TEXTS], "Done.")
    assert results == [f"<{text}>" for text in ODD_TEXTS]
    assert reins.result["changed"] == []


def test_a_command_has_a_shell_of_its_own_and_its_changes_are_kept(reins):
    reins.agent["tools"] = ["bash"]
    parameters = {
        "count": {"type": "integer", "default": 3},
        "flag": {"type": "boolean", "optional": True},
        "names": {"type": "array", "items": TEXT},
    }
    run = 'echo "$count ${flag-unset} $names" | tee out'
    add_tool(reins, "note", "command", run=run, parameters=parameters)
    steps = [bash("cd /tmp; export flag=old"), call("note", names=["a"]), bash("echo $PWD $count")]
    assert reins.run(*steps, "Done.")[1:] == ['3 unset ["a"]\n', "/tmp\n"]
    assert reins.result["changed"] == ["out"]
    assert reins.model.requests[0].body["tools"][1]["function"]["parameters"] == {
        "type": "object",
        "properties": {**parameters, "flag": {"type": "boolean"}},
        "required": ["names"],
        "additionalProperties": False,
    }


def test_wrong_arguments_start_nothing(reins):
    add_tool(reins, "say", "command", run="touch made", parameters={"text": TEXT})
    wrong = [{}, {"text": 1}, {"text": "a", "PATH": "."}, {"text": "a\0"}, {"text": "a" * 130_000}]
    results = reins.run([call("say", **arguments) for arguments in wrong], "Done.")
    assert all(result.startswith("Error: wrong arguments") for result in results)
    assert len(results) == len(wrong) and reins.result["changed"] == []


def test_a_command_that_hangs_or_floods_is_cut_off(reins):
    add_tool(reins, "hang", "command", run="sleep 600", timeout_s=0.2)
    add_tool(reins, "flood", "command", run="seq 500000", max_bytes=2000)
    hung, flooded = reins.run(call("hang"), call("flood"), "Done.")
    assert "timed out" in hung
    assert len(flooded) < 3000 and "500000" in flooded


def test_the_policy_sees_a_default(reins):
    parameters = {"to": {**TEXT, "default": "production"}}
    add_tool(reins, "deploy", "command", run="echo $to", parameters=parameters)
    reins.agent["policy"] = [{"tool": "deploy", "arguments": {"to": "prod*"}, "then": "deny"}]
    denied, allowed = reins.run(call("deploy"), call("deploy", to="test"), "Done.")
    assert "denied" in denied and allowed == "test\n"


def command(**parameters):
    return {"kind": "command", "run": "true", "parameters": parameters}


def http(**settings):
    return {"kind": "http", "url": URL, "parameters": {"a": TEXT}, **settings}


def sql(**settings):
    return {"kind": "sql", "sqlite": "a.db", **settings}


WRONG_ENTRIES = [
    *[
        ("t", command(**{name: TEXT}), "must not set a variable")
        for name in ["PATH", "BASH_ENV", "LD_PRELOAD", "IFS", "https_proxy", "a-b"]
    ],
    ("bash", command(), "a built-in tool has this name"),
    ("http", {}, '"kind" is missing'),
    ("t", {"kind": "command"}, '"run" is missing'),
    ("t", {**command(), "url": URL}, "not for a tool of the kind command"),
    ("t", command(a={}), '"type" is missing'),
    ("t", command(a={"type": "text"}), "unknown value"),
    ("t", command(a={"type": "array"}), "does not say what it holds"),
    ("t", command(a={"type": "object", "required": ["b"]}), "not among"),
    ("t", command(a={"type": "integer", "default": "x"}), "a: default: expected integer"),
    ("t", command(**{"a b": TEXT}), "providers refuse the name"),
    ("t", http(url="http://127.0.0.1{{a}}/"), "cannot choose the host"),
    ("t", http(url=URL + "{a}"), "write a placeholder as {{name}}"),
    ("t", http(url=URL + "{{b}}"), 'unknown parameter "b"'),
    ("t", http(url=URL + "{{$secret}}"), "is not allowed here"),
    ("t", http(url=URL + "{{a}}", parameters={"a": {**TEXT, "optional": True}}), "is optional"),
    ("t", http(headers={"X-A": "{{a}}"}), "is not allowed here"),
    ("t", http(body={}), "GET and HEAD have none"),
    ("t", http(secret="absent"), 'unknown secret "absent"'),
    ("t", http(secret="token"), '"token" is not for 127.0.0.1:1'),
    ("t", http(secret="token", url="http://plain.invalid/"), "not for plain.invalid:80"),
    ("t", http(redirect_hosts=["a/b"]), "is not a host"),
    ("t", {"kind": "sql"}, '"sqlite" or "postgresql"'),
    ("t", sql(read_only=False), "free queries only read"),
    ("t", sql(statement="SELECT $b"), 'unknown parameter "b"'),
    ("t", sql(statement="SELECT '$a'", parameters={"a": TEXT}), '"a" is not used'),
    ("t", sql(statement="SELECT $user", parameters={"user": TEXT}), "always the job's owner"),
    ("t", {"kind": "sql", "postgresql": "postgresql://a:b@/c"}, "would not be kept secret"),
]


def test_a_wrong_entry_is_a_config_error(reins):
    reins.config["secrets"] = {"token": {"env": "TOKEN", "hosts": ["127.0.0.1:2", "plain.invalid"]}}
    for name, entry, message in WRONG_ENTRIES:
        reins.config["tools"] = {name: {"description": "A tool.", **entry}}
        error = reins(*reins.job_arguments(), code=2).err
        assert f"tools.{name}" in error and message in error, entry


def test_two_tools_with_one_name_are_a_config_error(reins):
    path = reins.folder / "twice.json"
    path.write_text('{"tools": {"t": {"kind": "read"}, "t": {"kind": "bash"}}}')
    assert "given twice" in reins(*reins.job_arguments("--config", path), code=2).err


@pytest.fixture
def asker(reins, service):
    add_tool(reins, "ask", "http", url=service.url)
    reins.config["agents"]["coder"] = {}
    reins.model.script = lambda request: request.results[0] if request.turn else call("ask")


def test_such_an_agent_takes_no_folder_and_its_prompt_has_no_workspace(reins, asker):
    reins.files({"AGENTS.md": "Of the project.", "a.txt": "a"})
    reins.config["vms"] = {"never": {"driver": "command", "create": ["false"], "destroy": ["true"]}}
    reins.config["vms"]["never"].update(workdir="/testbed")
    done = reins("run", "Ask.", "--id", "job", "--out", reins.out, "--json", cwd=reins.project)
    assert (done.json["answer"], done.json["changed"], reins.patch) == ("fine", [], b"")
    assert [event["data"]["files"] for event in reins.events() if event["type"] == "base"] == [0]
    system = reins.model.requests[0].system
    assert not [word for word in ["workspace", "project", "machine", "bash"] if word in system]
    assert reins.vms() == []
    reins("send", "job", "Again.")
    reins("fork", "job", "--turn", "1", "Otherwise.")
    reins("show", "job")
    reins("rm", "job")


def write_batch(reins, **more):
    (reins.folder / "jobs").write_text(json.dumps({"id": "a", "task": "Ask.", **more}))
    return ["batch", "jobs", "--out", reins.out]


def test_a_batch_line_needs_no_project_for_it(reins, asker):
    assert "names no project" in reins(*write_batch(reins, agent="coder"), code=2).err
    assert "names no project" in reins(*write_batch(reins, check="true"), code=2).err
    reins(*write_batch(reins))
    assert json.loads((reins.out / "results.jsonl").read_text())["answer"] == "fine"


def test_a_server_needs_no_project_for_it(reins, asker, server):
    ann = server.user("ann")
    assert ann.get("/v1/me")["agents_without_project"] == ["default"]
    refusal = ann.post("/v1/jobs", {"task": "Ask.", "agent": "coder"}, 400)
    assert "needs a project" in refusal["error"]["message"]
    ann.post("/v1/jobs", {"task": "Ask.", "id": "job"}, 201)
    assert (ann.wait()["answer"], ann.wait()["project"]) == ("fine", None)
    reins.env.update(REINS_SERVER=server.url, REINS_TOKEN=ann.token)
    assert reins("run", "Ask.", "--json").json["answer"] == "fine"
    reins(*write_batch(reins))
    assert [job["project"] for job in ann.get("/v1/jobs")["jobs"]] == [None] * 3
