"""The image under Podman, and each option that docs/image.md asks for."""

import json
import re

import pytest

from tests.support.harness import ROOT, wait_for

UNMASK = "--security-opt=unmask=/proc/*"
HARDENING = ["--security-opt=no-new-privileges", "--read-only"]
PROBE = "id -un; getent hosts $(uname -n); ls /run/secrets /etc/reins /var/lib/reins; ps -eo comm"


@pytest.fixture
def start(podman):
    """Returns the arguments of `podman run` before the options."""
    folder = podman.folder / "config"
    folder.mkdir(exist_ok=True)
    call = {"name": "bash", "arguments": {"command": f"({PROBE}) >seen 2>/dev/null; cat seen"}}
    (folder / "script.json").write_text(json.dumps([{"calls": [call]}, {"text": "Done."}]))
    config = {"models": {"m": {"api": "replay", "file": "script.json"}}}
    (folder / "config.json").write_text(json.dumps(config))
    return ["run", "--rm", "--network=none", f"--volume={folder}:/etc/reins:ro"]


def check_vm(podman, start, *options):
    said = podman(*start, *options, "localhost/reins", "check", check=False)
    (line,) = re.findall(r"(?m)^\w+ +vm local: .*", said)
    return line


def test_one_option_is_enough_for_a_sandboxed_job(podman, start):
    job = "mkdir /tmp/app; reins run Task. -C /tmp/app --apply >/dev/null; cat /tmp/app/seen"
    seen = podman(*start, UNMASK, *HARDENING, "--entrypoint=sh", "localhost/reins", "-ec", job)
    user, own_name, *rest = seen.splitlines()
    assert user == "agent" and own_name.startswith("127.0.0.1 ")
    assert rest[0] == "COMMAND" and "reins" not in rest
    assert "copy-on-write view" in check_vm(podman, start, UNMASK, *HARDENING)


def test_a_masked_proc_names_the_option(podman, start):
    assert re.match(r"FAIL .*unmask=/proc/\* \(Podman\)", check_vm(podman, start))


@pytest.mark.parametrize("mistake", ["--image-volume=ignore", "--cap-drop=ALL"])
def test_a_mistake_that_makes_workspaces_copies_is_reported(podman, start, mistake):
    assert re.match("ok .* is a copy,.*docs/image.md", check_vm(podman, start, UNMASK, mistake))


def calls_in_the_manual():
    text = " ".join((ROOT / "docs/image.md").read_text().split())
    sentence = re.search(r"A profile of your own must allow (.*?)\. ", text)[1]
    return re.findall(r"`(\w+)`", sentence)


def profile_without(podman, calls):
    rules = [{"names": calls, "action": "SCMP_ACT_ERRNO"}]
    if calls == ["clone"]:
        with_new_user = {"index": 0, "value": 0x10000000, "valueTwo": 0x10000000}
        rules[0]["args"] = [with_new_user | {"op": "SCMP_CMP_MASKED_EQ"}]
    path = podman.folder / "profile.json"
    path.write_text(json.dumps({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": rules}))
    return f"--security-opt=seccomp={path}"


@pytest.mark.parametrize("call", calls_in_the_manual())
def test_a_profile_that_lacks_a_call_names_the_option(podman, start, call):
    line = check_vm(podman, start, UNMASK, profile_without(podman, [call]))
    assert re.match("FAIL .*seccomp=unconfined", line)


def test_the_image_has_no_privilege_and_no_key(podman, start):
    script = "id -u; find / -xdev -type f '(' -perm /6000 -o -name 'ssh_host_*' ')' 2>/dev/null; :"
    assert podman(*start, "--entrypoint=sh", "localhost/reins", "-c", script) == "10001\n"


def test_plain_http_must_be_asked_for(podman, start):
    script = "reins serve --listen 0.0.0.0:7347 2>&1; :"
    assert "--plain-http" in podman(*start, "--entrypoint=sh", "localhost/reins", "-c", script)


def test_the_init_and_the_health_check(podman, start):
    def health():
        podman("healthcheck", "run", "server", check=False)
        state = json.loads(podman("inspect", "server"))[0]["State"]
        return (state.get("Health") or state["Healthcheck"])["Log"][-1]["ExitCode"]

    start.remove("--rm")
    serve = ["serve", "--listen", "0.0.0.0:7347", "--plain-http"]
    podman(*start, UNMASK, *HARDENING, "--detach", "--name=server", "localhost/reins", *serve)
    wait_for(lambda: health() == 0)

    orphan = podman("exec", "server", "sh", "-c", "sh -c 'true & echo $!; exec true'").strip()
    wait_for(lambda: orphan not in podman("exec", "server", "ls", "/proc").split())

    server = int(podman("exec", "server", "pgrep", "--oldest", "--parent", "1"))
    assert server > 1
    podman("exec", "server", "kill", "-STOP", str(server))
    assert health() == 1
    podman("exec", "server", "kill", "-CONT", str(server))
    podman("stop", "--time=60", "server")
    assert podman("inspect", "--format={{.State.ExitCode}}", "server") == "0\n"
