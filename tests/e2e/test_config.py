"""The config, init and check."""

import json
import re

import jsonschema
import pytest

from tests.support.harness import ROOT
from tests.support.model import Status, bash

EXAMPLES = sorted(
    path
    for path in (ROOT / "config/examples").rglob("*.json*")
    if path.name != "script.json" and "project" not in path.parts
)


def refused(reins, config):
    path = reins.folder / "c.json"
    path.write_text(config if isinstance(config, str) else json.dumps(config))
    done = reins(*reins.job_arguments("--config", path), code=2)
    assert str(path) in done.err and reins.model.requests == []
    assert done.json["error"]["code"] == "usage"
    return done.err


MODEL = {"api": "chat", "url": "http://127.0.0.1:1/v1", "model": "m"}


@pytest.mark.parametrize(
    "config, words",
    [
        ({"modles": {}}, ["modles", '"models"']),
        ({"models": {"a": {**MODEL, "contxt": 1}}}, ["models.a.contxt", '"context"']),
        ({"models": {"a": {**MODEL, "context": "big"}}}, ["models.a.context", "integer"]),
        ({"models": {"a": {**MODEL, "api": "chatt"}}}, ["models.a.api", '"chat"']),
        ({"models": {"a": {**MODEL, "key": "sk-plain"}}}, ["models.a.key", '{"env"']),
        ({"models": {"a": {"api": "chat", "model": "m"}}}, ["models.a", '"url" is missing']),
        ({"models": {"a": {**MODEL, "headers": {"X": "a\nb"}}}}, ["models.a.headers"]),
        (
            {"models": {"main": MODEL}, "agents": {"x": {"model": "mian"}}},
            ["agents.x.model", '"main"'],
        ),
        ({"tools": {"x": {"kind": "bsah"}}}, ["tools.x.kind", '"bash"']),
        ({"agents": {"x": {"tools": ["bsah"]}}}, ["agents.x.tools", '"bash"']),
        ({"agents": {"x": {"limits": {"turns": 0}}}}, ["agents.x.limits.turns", "at least 1"]),
        ({"vms": {"v": {"driver": "ssh"}}}, ["vms.v", '"hosts" is missing']),
        ({"vms": {"v": {"hosts": ["h"]}}}, ["vms.v.hosts", "driver"]),
        ({"vms": {"v": {"env": {"A B": "1"}}}}, ["vms.v.env"]),
        ('{\n"models": {}\n"vms": {}\n}', ["line 3"]),
        ('{"vms": {}, "vms": {}}', ["twice"]),
        ("", ["no JSON", "{}"]),
        ("// later\n", ["no JSON", "{}"]),
    ],
)
def test_a_wrong_config_is_refused_with_its_place_and_a_remedy(reins, config, words):
    message = refused(reins, config)
    assert all(word in message for word in words), message
    assert "sk-plain" not in message


@pytest.mark.smoke
def test_a_config_as_windows_and_people_write_it(reins):
    text = json.dumps(reins.config, indent=1).replace('"m",', '"m", // why\n /* and */')
    text = text.replace("\n }", ",\n }").replace("\n", "\r\n")
    for number, encoding in enumerate(["utf-8-sig", "utf-16"]):
        (reins.folder / "c.json").write_bytes(text.encode(encoding))
        reins.run("Done.", flags=["--config", "c.json"], id=f"j{number}")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_key_file_as_windows_writes_it(reins, encoding):
    (reins.folder / "key").write_bytes("sk-from-windows\r\n".encode(encoding))
    reins.entry["key"] = {"file": str(reins.folder / "key")}
    reins.run("Done.")
    assert reins.model.requests[-1].headers["authorization"] == "Bearer sk-from-windows"


def test_relative_paths_start_at_the_file(reins):
    script = [{"calls": [{"name": "write", "arguments": {"file_path": "a", "content": "1"}}]}, {}]
    (reins.home / "script.json").write_text(json.dumps(script))
    reins.config["models"]["main"] = {"api": "replay", "file": "../../script.json"}
    reins.run()
    assert reins.result["changed"] == ["a"] and "replayed" in reins.done.err


def test_a_config_in_the_project_is_never_read(reins):
    reins.files({name: "broken" for name in ["config.json", "reins.json", ".reins/config.json"]})
    reins("run", "Task.", cwd=reins.project)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_each_example_is_loaded_and_fits_the_schema(reins, path):
    done = reins("run", "Task.", "--config", path, "--agent", "absent", code=2)
    assert 'unknown agent "absent"' in done.err
    plain = re.sub(r",(\s*[}\]])", r"\1", re.sub(r"(?m)(^|\s)//.*", "", path.read_text()))
    jsonschema.validate(json.loads(plain), reins("init", "--schema").json)


def test_init_writes_a_config_that_works_and_overwrites_none(reins):
    reins.config = None
    reins.env.update(OPENAI_API_KEY="k", OPENAI_BASE_URL=reins.model.url)
    path = reins("init", "--json").json["config"]
    assert path == str(reins.home / ".config/reins/config.json")
    reins.run("Done.")
    assert "exists already" in reins("init", code=2).err


def test_check_tests_each_model_and_each_vm(reins, sshd):
    reins.config["vms"]["box"] = {}
    checks = reins("check", "--json").json["checks"]
    assert [check["what"] for check in checks[:-3]] == ["config", "store", "model", "vm", "vm"]
    reins.model.script = [Status(401, "bad key")]
    sshd.known_hosts.write_text("")
    lines = reins("check", code=1).out
    assert re.search(r"FAIL +model main: .*key was refused", lines)
    assert re.search(r"FAIL +vm host .*ssh-keyscan", lines, re.DOTALL) and "ok    vm box" in lines
    assert reins.boxes() == [] and sshd.workspaces() == []


def test_presets_and_their_overrides(reins):
    reins.config.update(
        vms={
            "a": {"env": {"WHO": "a", "BOTH": "vm"}, "shell_init": "export INIT=yes"},
            "b": {"env": {"WHO": "b"}},
        },
        tools={"other": {"kind": "bash", "vm": "b", "description": "The other one."}},
        projects={"app": {"path": str(reins.project), "env": {"BOTH": "project"}}},
    )
    reins.config["agents"]["two"] = {"vm": "a", "tools": ["bash", "other"], "prompt": "Be brief."}
    other = bash("cat f; echo $WHO")
    other.name = "other"
    reins.model.script = [bash("echo $WHO $BOTH $INIT > f"), other]
    reins("run", "Task.", "--project", "app", "--agent", "two")
    last = reins.model.requests[-1]
    assert last.results[1] == "a project yes\nb\n" and "Be brief." in last.system
    assert "several VMs" in reins("run", "Task.", "--project", "app", code=2).err


def test_check_notes_a_container_that_has_no_image_of_its_own(reins):
    reins.config["vms"] = {"tasks": {"driver": "container"}}
    assert "ok    vm tasks: not tried" in reins("check").out


def test_check_names_every_program_that_is_missing(reins):
    reins.config["vms"] = {"box": {}, "again": {}, "tasks": {"driver": "container"}}
    reins.env["PATH"] = str(reins.home)
    checks = reins("check", "--json", code=None).json["checks"]
    missing = [check for check in checks if check["what"] == "program"]
    assert [check["name"] for check in missing] == ["git", "bwrap", "podman"]
    assert missing[1]["warning"] and "apt-get install bubblewrap" in missing[1]["detail"]


@pytest.fixture(params=["ANTHROPIC", "OPENAI"])
def only_a_key(request, reins, server):
    reins.config = None
    reins.env[f"{request.param}_API_KEY"] = reins.env.pop("MODEL_KEY")
    reins.env[f"{request.param}_BASE_URL"] = reins.model.url


def test_check_works_with_only_a_vendors_key(reins, only_a_key):
    checks = reins("check", "--json").json["checks"]
    assert {"model", "vm"} <= {check["what"] for check in checks} and reins.model.requests


def test_serve_works_with_only_a_vendors_key(reins, server, only_a_key):
    reins.env.update(REINS_TOKEN=server.user("ann").token, REINS_SERVER=server.url)
    assert reins.run(bash("echo ran")) == ["ran\n"]
