"""Runs the same tasks in Harbor and in reins, on one Podman. `make test-harbor` runs this.

Nothing is downloaded. The image that stands in for ubuntu:24.04 has this machine's Python and
pytest, and its apt-get, curl and uvx only lead there."""

import json
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from tests.support import drivers
from tests.support.containers import PROJECT_TOOLS, root_with
from tests.support.files import put_files
from tests.support.harbor import REWARD, HarborTasks, passes_if, script

UBUNTU = "docker.io/library/ubuntu:24.04"
FROM = "FROM ubuntu:24.04\n"
PYTEST = "pytest _pytest pluggy iniconfig packaging attr py.py"
STAND_INS = {
    "apt-get": "exit 0",
    "curl": "echo 'mkdir -p ~/.local/bin; touch ~/.local/bin/env'",
    "uvx": 'while [ "$1" != --ctrf ]; do shift; done; exec python3 -m pytest "${@:3}"',
}
STAND_IN_IMAGE = """FROM localhost/bare
RUN ["ln", "-s", "usr/bin", "/bin"]
COPY bin /usr/local/bin
COPY packages /usr/lib/python3/dist-packages
RUN chmod +x /usr/local/bin/* && echo ann:x:1000:1000::/tmp:/bin/sh >> /etc/passwd
"""


def add_ubuntu(podman, folder):
    programs = f"{PROJECT_TOOLS} chown mktemp python3"
    podman.add_image("localhost/bare", root_with(programs, (sysconfig.get_path("stdlib"),)))
    put_files(folder, {f"bin/{name}": script(text) for name, text in STAND_INS.items()})
    put_files(folder, {"Dockerfile": STAND_IN_IMAGE, "packages/.keep": ""})
    for name in PYTEST.split():
        source = Path(pytest.__file__).parents[1] / name
        subprocess.run(["cp", "-rL", source, folder / "packages"], check=True)
    podman("build", "--network=none", "--tag", UBUNTU, folder)


def add_own_tasks(tasks):
    """Each depends on one of Harbor's rules."""
    app = FROM + "WORKDIR /app\n"
    tasks.add(
        "outside", dockerfile=app, solve=script("touch /etc/x"), test=passes_if("[ -e /etc/x ]")
    )
    tasks.add("no-workdir", dockerfile=FROM, test=passes_if("[ -e /hello.txt -a $PWD = / ]"))
    toml = '[environment]\nworkdir = "/app/b"\nenv = {A = "${UNSET:-a}"}\n[verifier.env]\nB = "b"\n'
    toml += '[solution.env]\nB = "c"'
    solve, test = script("echo $A$B > seen"), passes_if('[ "$(cat /app/b/seen)$A$B" = acab ]')
    tasks.add("settings", dockerfile=app + "RUN mkdir b\n", toml=toml, solve=solve, test=test)
    solve, test = script("id -u > /app/id"), passes_if('[ "$(cat id)$(id -u)" = 10000 ]')
    owned = app + "RUN chown 1000 /app\n"
    tasks.add("users", dockerfile=owned, toml='[agent]\nuser = "ann"', solve=solve, test=test)
    test = passes_if('[ "$(cat id)$(id -u)" = 10001000 ]')
    tasks.add("image-user", dockerfile=owned + "USER ann\n", solve=solve, test=test)
    toml = f'[environment]\ndocker_image = "{UBUNTU}"\nworkdir = "/root"'
    solve = script("cp given copy")
    files = {"environment/given": "", "environment/Dockerfile": None}
    tasks.add("prebuilt", files, toml=toml, solve=solve, test=passes_if("[ -e /root/copy ]"))
    both = f"echo 1 > {REWARD}; echo '{{\"reward\": 0.25}}' > /logs/verifier/reward.json; exit 1"
    tasks.add("both-files", dockerfile=app, test=script(both))
    tasks.add("stale-reward", dockerfile=app, solve=script(f"echo 1 > {REWARD}"), test=script(""))
    files = {"tests/.harborignore": "*.log\n", "tests/a.log": ""}
    tasks.add("ignored", files, dockerfile=app, test=passes_if("[ ! -e /tests/a.log ]"))


def add_cookbook(tasks):
    """The other recipes need features that reins refuses."""
    recipes = Path(os.environ["HARBOR_COOKBOOK"], "harbor_cookbook/recipes")
    for name in ("simple-task", "multi-reward"):
        shutil.copytree(recipes / name, tasks.source / name)


@pytest.fixture
def vm(reins):
    for setup in drivers.in_use(reins, "container"):
        setup.entry.update(task_images=True, build_args=["--network=none"])
        yield setup


def rewards_in_harbor(tasks, podman, agent):
    env = {"HARBOR_TELEMETRY": "0", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    env.update(PATH=os.defpath, HOME=tasks.reins.home, PYTHONDONTWRITEBYTECODE="1")
    env.update(PODMAN=podman.program, PYTHONPATH=Path(__file__).parent)
    jobs = tasks.folder / f"jobs-{agent}"
    command = [os.environ["HARBOR"], "run", "-p", tasks.source, "--agent", agent, "-o", jobs]
    command += ["--env", "podman_plugin:Podman", "--n-concurrent", "2", "--quiet", "--yes"]
    subprocess.run(command, env=env, cwd=tasks.folder, check=True)
    results = [json.loads(path.read_text()) for path in jobs.glob("*/*/result.json")]
    return {one["task_name"]: (one["verifier_result"] or {}).get("rewards") for one in results}


def rewards_in_reins(tasks, agent):
    tasks.start(f"--{agent}", "-j", 2).finish(seconds=900)
    found = {}
    for row in tasks.rows:
        single = None if row["reward"] is None else {"reward": row["reward"]}
        found[row["task_id"]] = row["grade"].get("rewards", single)
    return found


@pytest.mark.parametrize("agent", ["oracle", "nop"])
def test_the_rewards_are_harbors(reins, vm, agent):
    tasks = HarborTasks(reins)
    add_ubuntu(vm.podman, reins.folder / "ubuntu")
    add_own_tasks(tasks)
    if os.environ.get("HARBOR_COOKBOOK"):
        add_cookbook(tasks)
    theirs = rewards_in_harbor(tasks, vm.podman, agent)
    print(agent, json.dumps(theirs, sort_keys=True))
    assert rewards_in_reins(tasks, agent) == theirs
    odd = {"both-files": {"reward": 0.25}, "stale-reward": None, "ignored": {"reward": 1}}
    for name, rewards in theirs.items():
        usual = dict.fromkeys(rewards or ["reward"], int(agent == "oracle"))
        assert rewards == odd.get(name, usual), name
