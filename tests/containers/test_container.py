"""The container driver, against a real Podman. `make test-containers` runs this, as root."""

import sysconfig
from pathlib import Path

import pytest

from tests.support import drivers
from tests.support.containers import IMAGE, TOOLS, Registry, root_with, with_files
from tests.support.harness import wait_for
from tests.support.limits import half_of_memory
from tests.support.model import SILENCE, Stream, bash, by_turn, closed_port, edit, read
from tests.support.sites import SECRET

HOLD = "touch ~/begun; until [ -e ~/go ]; do sleep 0.02; done"
both_places = pytest.mark.parametrize("vm", ["container", "container-on-host"], indirect=True)


@pytest.fixture
def vm(request, reins):
    yield from drivers.in_use(reins, getattr(request, "param", "container"))


@pytest.fixture
def registry(vm):
    server = Registry()
    vm.podman.trust(server)
    yield server
    server.close()


def start_held(reins, vm, *more):
    reins.model.script = [bash(HOLD), *more]
    job = reins.start_job()
    wait_for(lambda: vm.has("begun"))
    return job


def has_stopped(vm):
    return vm.left() == vm.podman.containers("--filter", "status=exited")


@both_places
def test_an_image_needs_only_bash(reins, vm):
    vm.podman.add_image("localhost/bare", root_with("bash"))
    vm.entry["image"] = "localhost/bare"
    reins.files({"a": "1\n"})
    results = reins.run(bash("echo $(<a) $PWD /usr/bin/*; echo 2 > b"), read("b"))
    assert results == ["1 /workspace /usr/bin/bash\n", "     1\t2\n"]


def test_an_image_without_bash_is_refused(reins, vm):
    vm.podman.add_image("localhost/empty", root_with("cat"))
    vm.entry["image"] = "localhost/empty"
    reins.run(bash("true"), code=1)
    assert "needs bash" in reins.result["reason"] and vm.podman.containers() == []


@both_places
def test_the_broker_is_its_only_way_out_and_swaps_secrets(reins, vm, request):
    config = dict(reins.config["vms"])
    sites = request.getfixturevalue("sites")
    reins.config["vms"] = config
    vm.entry.update(sites.vm, image="localhost/curl")
    vm.podman.add_image("localhost/curl", root_with(TOOLS + " curl"))
    curl = 'curl -s -H "Authorization: Bearer $TOKEN" '
    secure, plain, refused, direct, token = reins.run(
        bash(curl + sites.secure.url()),
        bash(curl + sites.plain.url()),
        bash(curl + sites.secure.url("/", "unnamed.test")),
        bash(f"curl -s --noproxy '*' {sites.plain.url('/open', '127.0.0.1')}"),
        bash("echo $TOKEN"),
    )
    assert secure == plain == "welcome\n" and token.startswith("reins_placeholder_")
    assert "no rule allows unnamed.test" in refused and "[exit status 7]" in direct
    assert sites.secure.credentials == sites.plain.credentials == [SECRET]


def test_it_has_no_network_few_capabilities_and_read_only_mounts(reins, vm):
    (reins.folder / "data").mkdir()
    (reins.folder / "data/a").write_text("shown\n")
    vm.entry["mounts"] = [str(reins.folder / "data")]
    vm.entry["engine_args"] = ["--env", "FROM_ARGS=a b"]
    reins.env["ftp_proxy"] = reins.env["https_proxy"] = "http://user:secret@127.0.0.1:1"
    devices, status, mounted, guest, env = reins.run(
        bash("ls /sys/class/net"),
        bash("cat /proc/self/status"),
        bash(f"cat {reins.folder}/data/a; touch {reins.folder}/data/b"),
        bash("touch /.reins/bin/new"),
        bash("env"),
    )
    assert devices == "lo\n"
    assert "CapBnd:\t00000000000000eb\n" in status and "NoNewPrivs:\t1\n" in status
    assert mounted.startswith("shown\n") and "Read-only" in mounted and "Read-only" in guest
    assert "FROM_ARGS=a b\n" in env and "secret" not in env


def test_limits_hold_and_the_vm_outlives_reaching_them(reins, vm):
    vm.entry.update(memory_mb=64, processes=20, cpus=1)
    cpu, memory, processes = reins.run(
        bash("cd /sys/fs/cgroup; cat cpu.max cpu/cpu.cfs_quota_us 2>/dev/null; true"),
        bash("x=$(head -c 200000000 /dev/zero | tr '\\0' x); echo survived"),
        bash("for i in {1..40}; do sleep 100 & done; echo all", timeout_ms=2000),
    )
    assert cpu.split()[0] == "100000" and "survived" not in memory
    assert "memory limit of 64 MB" in memory and "limit of 20 processes" in processes
    assert "fork: retry" in processes and "new machine" not in memory + processes


@both_places
def test_it_ends_by_itself_if_nobody_comes_back(reins, vm):
    vm.entry["orphan_s"] = 1
    reins.model.script = [bash("true"), bash(HOLD)]
    job = reins.start_job()
    wait_for(lambda: vm.has("begun"))
    assert vm.podman.containers("--filter", "label=reins.vm")
    job.kill()
    wait_for(lambda: has_stopped(vm), every=0.2)
    unknown, seen = reins.run(bash("ls ~"))[1:]
    assert "unknown whether the command ran" in unknown and seen.startswith("begun\n")
    wait_for(lambda: not vm.left())


def test_one_that_was_left_paused_is_woken(reins, vm):
    start_held(reins, vm).kill()
    vm.podman("pause", *vm.podman.containers())
    vm.touch("go")
    assert reins.run() == ["(no output)"]


def test_the_engine_is_looked_for_on_the_path(reins, vm):
    del vm.entry["engine"]
    reins.env["PATH"] = f"{vm.podman.folder}:{reins.env['PATH']}"
    assert reins.run(bash("echo ran")) == ["ran\n"]
    (reins.folder / "bin").mkdir()
    (reins.folder / "bin/bash").symlink_to("/bin/bash")
    reins.env["PATH"] = str(reins.folder / "bin")
    reins.run(bash("true"), code=5, id="none")
    assert "neither podman nor docker" in reins.result["reason"]


@both_places
def test_an_engine_that_is_down_parks_the_job_and_leaks_no_container(reins, vm):
    vm.entry["retry_s"] = 0
    start_held(reins, vm, bash("echo ran")).kill()
    for verb in ["exec", "container", "ps", "image", "rm"]:
        vm.podman.refuse(verb)
    reins.run(code=5)
    assert "no ps today" in reins.result["reason"]
    vm.podman.stop_refusing()
    vm.touch("go")
    assert reins.run()[-1].startswith("ran\n")
    reins("gc")
    wait_for(lambda: not vm.left())


@pytest.mark.parametrize("vm", ["container-on-host"], indirect=True)
def test_a_dead_host_is_skipped(reins, vm):
    with closed_port() as holder:
        vm.entry["hosts"].insert(0, f"127.0.0.1:{holder.getsockname()[1]}")
        assert reins.run(bash("echo ran")) == ["ran\n"]


@pytest.mark.parametrize("image", ["--privileged", "a b", "oci-archive:/tmp/a.tar", None])
def test_a_bad_name_never_reaches_the_engine(reins, vm, image):
    vm.entry["image"] = image
    if not image:
        del vm.entry["image"]
    reins.run(bash("true"), code=1)
    assert ("not the name of an image" if image else "no image") in reins.result["reason"]
    assert not {"image", "pull", "run"} & set(vm.podman.calls())


@both_places
def test_jobs_that_start_together_pull_once(reins, vm, registry):
    vm.entry["image"] = f"{registry.address}/one"
    reins.model.script = by_turn(bash("cat /name"))
    registry.open.clear()
    jobs = [reins.start_job("--out", f"out{n}", id=f"job{n}") for n in range(3)]
    # Each looks for the image once, and the one that pulls looks again.
    wait_for(lambda: registry.asked and vm.podman.calls().count("image") >= 4)
    registry.open.set()
    for job in jobs:
        job.finish(0)
    assert vm.podman.calls().count("pull") == 1
    assert [request.results for request in reins.model.requests if request.turn] == [["one"]] * 3


@both_places
def test_a_pull_that_hangs_or_fails_is_reported(reins, vm, registry):
    vm.entry.update(image=f"{registry.address}/absent", retry_s=0)
    reins.run(bash("true"), code=1, id="absent")
    assert f"cannot pull {registry.address}/absent" in reins.result["reason"]
    vm.entry.update(image=f"{registry.address}/slow", pull_s=1)
    registry.open.clear()
    reins.run(bash("true"), code=5)
    assert "not pulled within 1 s" in reins.result["reason"]
    wait_for(lambda: not vm.left())


def test_keep_images_removes_the_least_recently_used_of_those_it_pulled(reins, vm, registry):
    def pulled():
        return [name for name in vm.podman.images() if not name.startswith("localhost/reins-")]

    vm.podman("pull", f"{registry.address}/users")
    vm.entry["keep_images"] = 2
    for number, name in enumerate(["users", "a", "b", "a", "c"]):
        vm.entry["image"] = f"{registry.address}/{name}"
        assert reins.run(bash("cat /name"), id=f"job{number}") == [name]
    kept = [f"{registry.address}/{name}" for name in ["a", "c", "users"]]
    assert pulled() == [*kept, IMAGE]
    assert len(vm.podman.snapshots()) == 3 and len(vm.podman.saved()) == 4
    vm.entry["keep_images"] = 0
    assert reins.run(bash("cat /name")) == ["c"]
    assert pulled() == [kept[2], IMAGE]
    assert len(vm.podman.snapshots()) == len(vm.podman.saved()) == 1


def paused(vm):
    return vm.podman.containers("--filter", "status=paused")


@both_places
def test_an_idle_container_is_paused_and_woken(reins, vm):
    vm.entry["idle_s"] = 0.1

    def once_paused(_):
        wait_for(lambda: paused(vm), every=0.1)
        return bash("echo $KEPT")

    assert reins.run(bash("export KEPT=1"), once_paused)[1] == "1\n"
    wait_for(lambda: not vm.left())


def test_it_sleeps_and_wakes_if_the_engine_cannot_pause(reins, vm):
    vm.entry["idle_s"] = 0.1
    vm.podman.refuse("pause")

    def once_asleep(_):
        wait_for(lambda: "pause" in vm.podman.calls())
        return bash("echo $KEPT")

    assert reins.run(bash("export KEPT=1"), once_asleep)[1] == "1\n"


@both_places
def test_a_paused_container_ends_by_itself_too(reins, vm):
    vm.entry.update(idle_s=0.1, orphan_s=3)
    reins.model.script = [bash("true"), Stream([SILENCE])]
    job = reins.start_job()
    wait_for(lambda: reins.model.requests[1:] and reins.vm_states() == ["asleep"], every=0.1)
    job.kill()
    wait_for(lambda: has_stopped(vm), every=0.2)


def test_a_kept_container_is_stopped_between_jobs(reins, vm):
    vm.entry["keep"] = True
    reins.run(bash("echo 1 > /installed"), id="first")
    assert len(vm.podman.containers("--filter", "status=exited")) == 1
    assert reins.run(bash("cat /installed")) == ["1\n"]


@both_places
def test_gc_removes_our_unrecorded_containers_and_no_others(reins, vm):
    names = []
    vm.entry["state_s"] = 0
    reins.run(bash("true"), lambda _: names.extend(vm.podman.containers()) or "Finished.")
    for name in [names[0], "reins-another-store"]:
        vm.podman("create", "--name", name, "--label", f"reins.vm={name}", IMAGE, "bash")
    assert reins("gc", "--json").json["vms"] == 1
    assert vm.podman.containers() == ["reins-another-store"]


def test_reins_check_says_which_limits_hold(reins, vm):
    vm.entry.update(memory_mb=100, processes=50, engine_args=["--pids-limit=-1"])
    said = reins("check").out
    assert "memory_mb 100 holds (cgroup); processes 50 holds (watchdog)" in said


@both_places
def test_the_default_limits(reins, vm):
    vm.entry["mounts"] = ["/usr/bin/unshare"]
    said = reins("check").out
    assert f"memory_mb {half_of_memory()} holds (cgroup); processes 4096 holds (cgroup)" in said
    score, namespace = reins.run(bash("cat /proc/self/oom_score_adj"), bash("unshare -U true"))
    assert score == "1000\n" and "Operation not permitted" in namespace


TESTBED = {
    "testbed/setup.py": "from setuptools import *\nsetup(name='calc', package_dir={'': 'src'})\n",
    "testbed/src/calc.py": "def add(a, b):\n    return a - b\n",
    "testbed/.gitignore": "*.egg-info\n__pycache__\n",
}
INSTALL = """
python3 -m venv --without-pip --system-site-packages /opt/env; source /opt/env/bin/activate
cd /testbed; python -m pip install --quiet --no-index --no-build-isolation --editable .
git init -q; git add -A; git -c user.name=t -c user.email=t@example.invalid commit -qm built
"""


def add_testbed_image(podman):
    """As SWE-bench's: the project is at /testbed, and installed from there in an environment."""
    packages = Path("/usr/lib/python3/dist-packages")
    wanted = ["pip*", "setuptools*", "wheel*", "pkg_resources", "_distutils_hack"]
    folders = [sysconfig.get_path("stdlib"), *(p for name in wanted for p in packages.glob(name))]
    root = root_with(f"{TOOLS} git python3", tuple(folders))
    podman.add_image("localhost/python", with_files(root, TESTBED))
    podman("run", "--name=build", "--network=none", "localhost/python", "bash", "-ec", INSTALL)
    podman("commit", "build", "localhost/testbed")
    podman("rm", "build")
    return "localhost/testbed"


def test_a_follow_up_in_a_workdir_has_the_saved_state(reins, vm):
    vm.entry.update(workdir="/testbed", image=add_testbed_image(vm.podman))
    reins.run(bash("echo kept > /note; echo new > added"), "Done.")
    reins.model.script = [bash("cat /note added"), "Done."]
    assert reins("send", "job", "More.", "--json").json["changed"] == ["added"]
    assert reins.model.requests[-1].last == ["kept\nnew\n"]


def test_a_container_can_have_the_engines_network_and_the_broker(reins, vm):
    vm.entry.update(engine_args=["--network=host"], network=["example.com"])
    assert reins.run(bash("echo ${https_proxy:+proxied}")) == ["proxied\n"]


def test_an_editable_install_in_the_workdir_sees_the_models_edit(reins, vm):
    add = "cd /; python -B -c 'import calc; print(calc.add(3, 2), calc.__file__)'"
    vm.entry.update(workdir="/testbed", shell_init="source /opt/env/bin/activate")
    vm.entry["image"] = add_testbed_image(vm.podman)
    reins.agent["check"] = f"[[ $({add}) = 5* ]]"
    before, _, after, tree = reins.run(
        bash(add),
        edit("/testbed/src/calc.py", "a - b", "a + b  # fixed"),
        bash(add),
        bash("cd /testbed; git status --short; ls src"),
    )
    assert (before, after) == ("1 /testbed/src/calc.py\n", "5 /testbed/src/calc.py\n")
    assert tree == " M src/calc.py\ncalc.egg-info\ncalc.py\n"
    assert reins.result["changed"] == ["src/calc.py"] and b"\n-    return a - b\n" in reins.patch
    assert vm.podman.calls().count("run") == 3, "the build, the job and the check"
