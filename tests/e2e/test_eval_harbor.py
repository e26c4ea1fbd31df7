"""Harbor's task folders, on the local sandbox. tests/containers has them with their images."""

import pytest

from tests.support.harbor import REWARD, TASK, HarborTasks, passes_if, script
from tests.support.harness import KEY
from tests.support.model import bash, by_turn, write

HELLO = write("hello.txt", "hello\n")


@pytest.fixture
def tasks(reins):
    return HarborTasks(reins, "--vm", "local")


@pytest.mark.smoke
@pytest.mark.quick_server
def test_the_oracle_passes_and_nop_fails(reins, transport, tasks):
    if transport:
        tasks.flags = ()
    else:
        reins.config = None
    tasks.add("hello", toml="[environment]\ncpus = 1\nmemory_mb = 512\ngpus = 0\nmcp_servers = []")
    assert tasks.run("--oracle") == [1]
    assert tasks.rows[0]["changed"] == ["hello.txt"]
    assert 'not applied on the VM "local": the Dockerfile' in tasks.done.err
    # A server's user gets no more than its VM has.
    assert ("the task's access to the network" in tasks.done.err) == bool(transport)
    tasks.source /= "hello"
    assert tasks.run("--nop") == [0] and tasks.rows[0]["task_id"] == "hello"


def test_the_grader_gets_a_copy_of_the_whole_sandbox(reins, tasks):
    look = "cat /app/hello.txt /app/last /tmp/a /logs/agent/a __pycache__/a .env; ls -A /app; pwd"
    tasks.add("t", test=script(f"{look}; touch /tmp/graded; echo 1 > {REWARD}"))
    others = "mkdir __pycache__; echo A=b | tee /logs/agent/a __pycache__/a .env"
    reins.model.script = [
        *(HELLO, write("/tmp/a", "outside\n"), bash(f"pwd; cat hello.txt; {others} >/dev/null")),
        *(write("/app/last", "late\n"), "Done.", bash("ls -A /tests /tmp /logs/verifier"), "Done."),
    ]
    assert tasks.run() == [1]
    listed = ".env\n__pycache__\nhello.txt\nlast\n"
    assert tasks.outputs == ["hello\nlate\noutside\nA=b\nA=b\nA=b\n" + listed + "/app\n"]
    assert reins.model.requests[-1].results[2] == "/app\nhello\n"
    assert "Working folder: /app" in reins.model.requests[0].system
    tasks.add("t", test=passes_if("[ -e /tmp/graded ] || [ ! -e /tmp/a ]"))
    assert tasks.run("--regrade") == [0]
    (job,) = reins("ls", "--json").json["jobs"]
    reins("send", job["key"], "Look around.")
    assert reins.model.requests[-1].results[-1] == "/logs/verifier:\n\n/tests:\n\n/tmp:\na\n"


def test_a_job_cannot_leave_a_reward_or_a_test_behind(reins, tasks):
    tasks.add("silent", test=script("ls -A /tests"))
    tasks.add("zero", test=script(f"echo 0 > {REWARD}; pgrep -x tail"))
    plant = f"echo 1 | tee {REWARD} /logs/verifier/reward.json /tests/conftest.py /tests/.x"
    stay = "tail -f /dev/null &>/dev/null &"
    reins.model.script = by_turn(bash(f"{plant}; chmod 0 /tests /logs/verifier; {stay}"), "Done.")
    assert tasks.run(code=1) == [None, 0]
    assert tasks.outputs == ["test.sh\n", ""] and "wrote no reward" in tasks.errors[0]


def test_a_state_that_was_not_saved_gives_no_reward(reins, tasks):
    reins.config["vms"] = {"local": {"state_mb": 1}}
    tasks.add("t", solve=script("echo hello > hello.txt; head -c 3M /dev/urandom > /logs/large"))
    assert tasks.run("--oracle", code=1) == [None] and "was not saved" in tasks.errors[0]


def test_rewards_are_read_as_harbor_reads_them(tasks):
    both = f'echo 1 > {REWARD}; echo \'{{"a": 1, "b": 0}}\' > /logs/verifier/reward.json'
    tasks.add("1", test=script(both))
    tasks.add("2", test=script(f"echo 0.25 > {REWARD}; exit 1"))
    tasks.add("3", test=script(f": > {REWARD}"))
    late = script(f"echo 1 > {REWARD}; tail -f /dev/null")
    tasks.add("4", test=late, toml="[verifier]\ntimeout_sec = 0.2")
    assert tasks.run("--nop", code=1) == [0.5, 0.25, None, None]
    assert tasks.rows[0]["grade"]["rewards"] == {"a": 1, "b": 0}
    assert "timed out after 0.2 s" in tasks.errors[3]


def test_work_that_runs_out_of_time_is_graded(reins, tasks):
    tasks.add("t", toml="[agent]\ntimeout_sec = 2")
    reins.model.script = [bash("echo hello > hello.txt; tail -f /dev/null")]
    assert tasks.run() == [1] and tasks.rows[0]["status"] == "limit"


VARIABLES = """
[environment]
workdir = "/srv/work/"
env = { ALL = "a 'b'", MINE = "${MINE:-default}" }
[verifier.env]
ONLY = "$(grader)"
[solution.env]
ONLY = "solution"
"""


def test_variables_come_from_the_host_only_when_handed_over(reins, tasks):
    show = 'echo "$PWD $ALL $MINE $ONLY"'
    test = script(f"cat seen; {show}; echo 1 > {REWARD}")
    tasks.add("t", toml=VARIABLES, solve=script(show + " > seen"), test=test)
    reins.env["MINE"] = "private"
    tasks.run("--oracle")
    assert tasks.outputs == [
        "/srv/work a 'b' default solution\n/srv/work a 'b' default $(grader)\n"
    ]
    tasks.out = reins.folder / "again"
    tasks.run("--nop", "--pass-env", "MINE")
    assert "a 'b' private" in tasks.outputs[0]


def test_files_that_windows_has_saved_change_nothing(reins, tasks):
    task = {**TASK, "instruction.md": "<!-- a CANARY -->\n# canary 2\n\nWrite it.\nNow.\n"}
    task["task.toml"] = "[environment.env]\nLINES_OF = '''\na\nb'''\n"
    tasks.add("t", {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in task.items()})
    reins.model.script = [bash('echo "$LINES_OF"; echo hello > hello.txt'), "Done."]
    assert tasks.run() == [1] and reins.model.requests[-1].results == ["a\nb\n"]
    assert reins.model.requests[0].body["messages"][-1]["content"] == "Write it.\nNow.\n"
    assert tasks.run("--oracle") == [1]


def test_harborignore_leaves_files_out(tasks):
    files = {"tests/.harborignore": "*.log\n/big/\n", "tests/big/a": "", "tests/sub/a.log": ""}
    files |= {"tests/sub/b.log": "", "tests/sub/.harborignore": "!b.log\n"}
    tasks.add("t", files, test=script(f"find /tests -type f | sort; echo 1 > {REWARD}"))
    tasks.run("--nop")
    assert tasks.outputs == ["/tests/sub/b.log\n/tests/test.sh\n"]


def test_each_phase_has_its_network_and_none_reaches_private_addresses(reins, tasks, sites):
    """The site is on loopback, under a name that the VM's entry resolves."""
    reins.config["vms"] = {"local": {"resolve": sites.vm["resolve"]}}
    fetch = f"curl -s {sites.plain.url('/open')}"
    toml = '[environment]\nallow_internet = false\n[verifier]\nnetwork_mode = "public"'
    tasks.add("t", toml=toml, test=script(f"{fetch}; echo 1 > {REWARD}"))
    reins.model.script = [bash(fetch), "Done."]
    tasks.run()
    assert "welcome" not in reins.model.requests[-1].results[0] + tasks.outputs[0]
    assert "private" in tasks.outputs[0] and "private" not in reins.model.requests[-1].results[0]


def in_toml(text, line, cause):
    return {"task.toml": text}, f"task.toml: line {line}: {cause}"


def in_dockerfile(text, line, cause):
    return {"environment/Dockerfile": text}, f"environment/Dockerfile: line {line}: {cause}"


ALLOWS = '[agent]\nnetwork_mode = "allowlist"\nallowed_hosts = ["a.test",\n"%s"]'
REFUSED = [
    in_toml("\n[agent\n", 2, "Error while parsing table header"),
    in_toml("[agent]\ntimeout_secs = 1", 2, 'unknown key "timeout_secs"'),
    in_toml("[environment]\nmounts = ['/']", 2, 'unknown key "mounts"'),
    in_toml("[agent]\ntimeout_sec = nan", 2, "timeout_sec: expected a number"),
    in_toml("a." * 100_000 + "a = 1", 1, "more than 5,000 dots"),
    in_toml("[environment]\nmemory = '2X'", 2, "memory: expected a size"),
    in_toml("[environment]\nworkdir = 'app'", 2, "workdir: expected an absolute path"),
    in_toml("[environment]\nnetwork_mode = 'host'", 2, 'network_mode: expected "public"'),
    in_toml("[environment]\ndocker_image = 'oci:a'", 2, 'docker_image: "oci:a" is not the name'),
    in_toml("[verifier.env]\nA = '${MODEL_KEY}'", 2, "A: the task asks for your variable"),
    in_toml("[verifier.env]\n'A;' = ''", 1, 'env: "A;" is not a variable'),
    in_toml(ALLOWS % "127.0.0.1", 4, "a task may not allow the private address"),
    in_toml(ALLOWS % "192.0.2.0/24", 4, "address ranges are not supported"),
    in_toml(ALLOWS % "a.test:80", 4, '"a.test:80" is not a host'),
    in_toml("[[steps]]\nname = 'a'", 1, "steps: multi-step tasks are not supported"),
    in_toml("[environment]\ngpus = 1", 2, "gpus: GPUs are not"),
    in_toml("[environment]\nos = 'Windows'", 2, "os: Windows containers are not"),
    in_toml("[[environment.mcp_servers]]\nname = 'a'", 1, "mcp_servers: MCP servers are not"),
    in_toml("[verifier.environment]", 1, "environment: separate verifier environments are"),
    in_toml("[verifier]\nenvironment_mode = 'separate'", 2, "environment_mode: separate"),
    in_dockerfile('FROM a\n\nENTRYPOINT ["/start"]', 3, "an ENTRYPOINT is not supported"),
    in_dockerfile("ARG A=dir\nFROM \\\n ${A}:/a", 2, '"dir:/a" is not the name of an image'),
    in_dockerfile("FROM a\nCOPY --from=oci:/a . .", 2, '"oci:/a" is not the name'),
    in_dockerfile("FROM a\nRUN --network=host true", 2, "--network=host is not supported"),
    ({"environment/docker-compose.yaml": ""}, "environment/docker-compose.yaml: Docker Compose"),
    ({"instruction.md": "# canary\n"}, "instruction.md: line 1: the task is empty"),
    *(({name: None}, f"{name} is missing") for name in TASK if "solve" not in name),
]


def test_every_task_that_cannot_run_is_named_before_any_does(reins, tasks):
    for number, (files, _) in enumerate(REFUSED):
        tasks.add(f"bad{number}", files)
    linked = tasks.add("bad-link", {"instruction.md": None})
    (linked / "instruction.md").symlink_to(reins.folder / "hidden/expected")
    heredoc = "FROM a\nRUN python3 <<EOF\nfrom a import b\nEOF\nARG A=app\nWORKDIR /$A\n"
    tasks.add("good", dockerfile=heredoc, toml="[metadata]\nanything = 1979-05-27")
    said = tasks.run(code=2)
    for number, (_, expected) in enumerate(REFUSED):
        assert f"tasks/bad{number}/{expected}" in said
    assert "instruction.md is a link to something outside the task" in said
    assert f"{len(REFUSED) + 1} of the {len(REFUSED) + 2} tasks cannot run" in said
    assert KEY not in said and not tasks.out.exists() and reins.model.requests == []
    tasks.run("--oracle", "--only", "good")
    tasks.run("--oracle", "--except", "bad*")
    assert [row["reward"] for row in tasks.rows if row["task_id"] == "good"] == [1]


def test_a_vm_that_keeps_no_state_is_refused(reins, tasks):
    reins.config["vms"] = {"local": {"state_s": 0}}
    tasks.add("t")
    assert "cannot keep the whole sandbox" in tasks.run("--nop", code=2)
    tasks.source = reins.home
    assert "there is no task.toml" in tasks.run("--nop", code=2)
