"""The container driver, against a real Podman. `make test-containers` runs this, as root."""

import pytest

from tests.support import drivers
from tests.support.containers import IMAGE, Registry, root_with
from tests.support.harness import wait_for
from tests.support.model import bash, by_turn, closed_port, read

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
    assert "fork: retry" in processes and "new machine" not in memory + processes


@both_places
def test_it_ends_by_itself_if_nobody_comes_back(reins, vm):
    vm.entry["orphan_s"] = 1
    job = start_held(reins, vm)
    assert vm.podman.containers("--filter", "label=reins.vm")
    job.kill()
    wait_for(lambda: not vm.left(), every=0.2)
    assert "unknown whether the command ran" in reins.run()[0]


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
def test_an_engine_that_is_down_parks_the_job_and_loses_no_vm(reins, vm):
    vm.entry["retry_s"] = 0
    start_held(reins, vm).kill()
    for verb in ["exec", "container", "ps"]:
        vm.podman.refuse(verb)
    reins.run(code=5)
    assert "no ps today" in reins.result["reason"]
    vm.podman.relent()
    vm.touch("go")
    assert reins.run() == ["(no output)"]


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


def test_keep_images_removes_the_least_lately_used_of_those_it_pulled(reins, vm, registry):
    vm.podman("pull", f"{registry.address}/users")
    vm.entry["keep_images"] = 2
    for number, name in enumerate(["users", "a", "b", "a", "c"]):
        vm.entry["image"] = f"{registry.address}/{name}"
        assert reins.run(bash("cat /name"), id=f"job{number}") == [name]
    kept = [f"{registry.address}/{name}" for name in ["a", "c", "users"]]
    assert vm.podman.images() == [*kept, IMAGE]
    vm.entry["keep_images"] = 0
    assert reins.run(bash("cat /name")) == ["c"]
    assert vm.podman.images() == [kept[2], IMAGE]
