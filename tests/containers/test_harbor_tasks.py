"""Harbor's task folders with their own images, against a real Podman."""

import pytest

from tests.support import drivers
from tests.support.containers import PROJECT_TOOLS, root_with
from tests.support.harbor import REWARD, HarborTasks, passes_if, script
from tests.support.harness import wait_for
from tests.support.model import bash, by_turn, read, write
from tests.support.transport import ThroughServer

IMAGE = "localhost/for-tasks"
FROM = f'FROM {IMAGE}\nRUN ["ln", "-s", "usr/bin", "/bin"]\n'


@pytest.fixture
def vm(reins):
    for setup in drivers.in_use(reins, "container"):
        setup.podman.add_image(IMAGE, root_with(PROJECT_TOOLS + " chown mktemp"))
        setup.entry.update(task_images=True, build_args=["--network=none"])
        yield setup


@pytest.fixture
def tasks(reins, vm):
    return HarborTasks(reins)


def builds(vm):
    """Each build also asks for the engine's help."""
    return vm.podman.calls().count("build") / 2


def test_no_config_is_needed_and_an_image_is_built_once(reins, vm, tasks):
    reins.config = None
    reins.env["PATH"] = f"{vm.podman.folder}:{reins.env['PATH']}"
    files = {"environment/data/word": "hello\n"}
    dockerfile = f"FROM {IMAGE}\nCOPY data /data\nWORKDIR /app\n"
    for name in "ab":
        tasks.add(name, files, dockerfile=dockerfile, solve=script("cp /data/word hello.txt"))
    assert tasks.run("--oracle", "--samples", 2) == [1] * 4 and builds(vm) == 1
    assert tasks.rows[0]["changed"] == ["hello.txt"] and "not applied" not in tasks.done.err
    assert tasks.run("--nop") == [0, 0] and builds(vm) == 1


def test_the_grader_gets_a_copy_of_the_container(reins, tasks):
    start = "RUN git init -q && echo A=b > .env && git add . && git -c user.name=a "
    start += "-c user.email=a@b commit -qm a && git checkout -qb later && git -c user.name=a "
    start += "-c user.email=a@b commit -q --allow-empty -m b && git checkout -q -"
    look = "cat /etc/made /app/last .env; git branch; ls -A . /tests; touch /graded"
    test = script(f"{look}; echo 0 >> {REWARD}")
    tasks.add("t", dockerfile=f"{FROM}WORKDIR /app\n{start}\n", test=test)
    plant = f"echo made > /etc/made; echo 1 > {REWARD}; rmdir /tests; ln -s /etc /tests"
    reins.model.script = [bash(plant), write("last", "late\n"), "Done."]
    reins.model.script += [bash("cat /etc/made; ls /graded /tests/test.sh 2>/dev/null"), "Done."]
    assert tasks.run() == [0]
    listed = ".:\n.env\n.git\nlast\n\n/tests:\ntest.sh\n"
    assert tasks.outputs == ["made\nlate\nA=b\n  later\n* master\n" + listed]
    (tasks.source / "t/tests/test.sh").write_text(passes_if("[ -e /etc/made -a ! -e /graded ]"))
    assert tasks.run("--regrade") == [1]
    (job,) = reins("ls", "--json").json["jobs"]
    reins("send", job["key"], "Look around.")
    assert reins.model.requests[-1].results[-1] == "made\n[exit status 2]"


def test_a_container_that_is_gone_gives_no_reward(vm, tasks):
    tasks.add("t")
    assert tasks.run("--oracle") == [1]
    vm.podman("rmi", *vm.podman("images", "-q", "--filter=label=reins.vm").split())
    assert tasks.run("--oracle", "--regrade", code=1) == [None]
    assert "was not saved or has expired" in tasks.errors[0]


def test_the_working_folder_may_come_from_the_image(reins, vm, tasks):
    folder = tasks.add("base", dockerfile=f"FROM {IMAGE}\nWORKDIR /srv\nENV WORD=image\n")
    vm.podman("build", "--tag", "localhost/made", folder / "environment")
    test = script(f"pwd; cat seen; echo 1 > {REWARD}")
    named = '[environment]\ndocker_image = "localhost/made"\n'
    tasks.add("base", dockerfile="FROM localhost/made\n", test=test)
    tasks.add("copied", {"environment/seen": "copy\n"}, dockerfile=None, toml=named, test=test)
    tasks.add("given", dockerfile=None, toml=named + 'workdir = "/new/one"', test=test)
    tasks.add("root", dockerfile=f"FROM {IMAGE}\n", test=test)
    reins.model.script = by_turn(bash("echo $PWD $WORD >> seen"), "Done.")
    tasks.run("-j", 1)
    expected = ["/srv\n/srv image\n", "/srv\ncopy\n/srv image\n", "/new/one\n/new/one image\n"]
    assert tasks.outputs == [*expected, "/\n/\n"]
    assert "Working folder: /srv," in reins.model.requests[0].system
    assert "Working folder: /. " in reins.model.requests[-1].system


def test_users_and_limits_apply(reins, tasks):
    dockerfile = f"{FROM}RUN echo ann:x:1000:1000::/home/ann:/bin/sh >> /etc/passwd\n"
    dockerfile += "RUN mkdir -p /app /home/ann && chown 1000 /app /home/ann\nWORKDIR /app\n"
    dockerfile += "RUN echo closed > /closed && chmod 600 /closed\n"
    test = script(f"id -u; echo $HOME; stat -c %u a b; echo 1 > {REWARD}")
    limits = '[environment]\ncpus = 0.5\nmemory = "64M"\n'
    tasks.add("agent", dockerfile=dockerfile, toml=limits + '[agent]\nuser = "ann"', test=test)
    tasks.add("image", dockerfile=dockerfile + "USER ann\n", toml=limits, test=test)
    show = "id -u; echo $HOME; cd /sys/fs/cgroup; cat memory.max memory/memory.limit_in_bytes"
    steps = (
        write("a", ""),
        bash(f"touch b /logs/agent/b; {show} 2>/dev/null; true"),
        read("/closed"),
    )
    reins.model.script = by_turn(*steps, "Done.")
    tasks.run()
    assert tasks.outputs == ["0\n/root\n1000\n1000\n", "1000\n/home/ann\n1000\n1000\n"]
    _, shown, closed = reins.model.requests[-1].results
    assert shown == f"1000\n/home/ann\n{64 << 20}\n" and "ermission denied" in closed
    assert tasks.run("--oracle") == [1, 1] and tasks.rows[1]["changed"] == ["hello.txt"]


def test_a_build_that_fails_or_takes_too_long_gives_no_reward(reins, tasks):
    reins.env["https_proxy"] = reins.model.url.replace("//", "//user:password@")
    tasks.add("broken", dockerfile=FROM + 'RUN echo "proxy=$https_proxy."; exit 3\n')
    slow = "[environment]\nbuild_timeout_sec = 2"
    tasks.add("slow", dockerfile=FROM + "RUN sleep 15\n", toml=slow)
    assert tasks.run("--oracle", code=1) == [None, None]
    assert "cannot build the task's image" in tasks.errors[0] and "proxy=." in tasks.errors[0]
    assert "was not built within 2 s" in tasks.errors[1]


def test_it_resumes_after_a_kill_during_the_build(vm, tasks):
    tasks.add("t")
    vm.podman.hold_after("build", 2)
    running = tasks.start("--oracle")
    wait_for(vm.podman.is_holding)
    running.kill()
    vm.podman.stop_refusing()
    assert tasks.run("--oracle") == [1] and builds(vm) == 1


@pytest.mark.parametrize("is_allowed", [True, False])
def test_a_server_builds_images_only_if_its_config_says_so(reins, vm, tasks, server, is_allowed):
    vm.entry.update(task_images=is_allowed, image=IMAGE)
    through = ThroughServer(reins, server, [])
    tasks.add("t")
    assert tasks.run("--oracle") == [1] and builds(vm) == is_allowed
    assert ('not applied on the VM "vm": the Dockerfile' in tasks.done.err) != is_allowed
    through.close()


def test_a_linked_working_folder_works_and_the_engines_network_is_named(vm, tasks):
    vm.entry["engine_args"] = ["--network=none"]
    dockerfile = FROM + "RUN mkdir /real && ln -s real /app\n"
    tasks.add("t", dockerfile=dockerfile, toml='[environment]\nworkdir = "/app"')
    assert tasks.run("--oracle") == [1] and tasks.rows[0]["changed"] == ["hello.txt"]
    assert 'the network mode, since "engine_args"' in tasks.done.err
