"""Cached bases and saved states in containers. The tests of sandboxes that apply run here too."""

import json
import random
import shutil

import pytest

from tests.e2e import test_base_cache as bases
from tests.e2e import test_saved_state as states
from tests.e2e.test_base_cache import FILES, INODE, LISTING
from tests.e2e.test_saved_state import GONE, LOOK, SEEN, WORK, fork, send, told_before_last_call
from tests.support import drivers
from tests.support.containers import IMAGE, PROJECT_TOOLS, root_with, with_files
from tests.support.files import commit_all
from tests.support.harness import once, wait_for
from tests.support.model import bash, by_turn, call

# With this, a base is large enough to get a layer with a refreshed index.
BULK = {"bulk": random.Random(0).randbytes(300_000)}
NO_INSPECTING = {
    "defaultAction": "SCMP_ACT_ALLOW",
    "syscalls": [{"names": ["process_vm_readv"], "action": "SCMP_ACT_ERRNO"}],
}


def on(*kinds):
    return pytest.mark.parametrize("engine", kinds, indirect=True)


everywhere = on("container", "container-rootless", "container-on-host")
in_each_way = on("container", "container-rootless", "copy")


@pytest.fixture
def engine(request, reins):
    """The set-up, with an image that has git. With "copy", renames cannot be intercepted."""
    kind = getattr(request, "param", "container")
    for setup in drivers.in_use(reins, "container" if kind == "copy" else kind):
        setup.podman.add_image(IMAGE, root_with(PROJECT_TOOLS))
        if kind == "copy":
            (reins.folder / "seccomp.json").write_text(json.dumps(NO_INSPECTING))
            setup.entry["engine_args"] = [f"--security-opt=seccomp={reins.folder}/seccomp.json"]
        yield setup


@pytest.fixture
def vm(reins, engine):
    states.make_project(reins)
    return engine


@pytest.fixture
def large(reins, engine):
    reins.files({**FILES, **BULK})
    return engine


def share(test, mark=lambda test: test):
    """Runs a test of sandboxes on containers. Its second argument is the VM's entry."""

    def on_containers(reins, vm):
        test(reins, vm.entry)

    globals()[test.__name__] = mark(on_containers)


share(states.test_a_follow_up_and_a_fork_have_everything, everywhere)
share(states.test_a_fork_of_a_parked_job_copies_its_sandbox, everywhere)
share(states.test_a_subagent_starts_from_a_copy, in_each_way)
share(states.test_a_fork_of_an_earlier_turn_has_nothing_from_later_and_is_told)
share(states.test_what_file_tools_changed_after_the_last_command_arrives)
share(states.test_tries_share_one_setup_and_the_winner_is_kept)
share(states.test_a_follow_up_on_the_users_folder_keeps_build_output)
share(states.test_the_check_has_none_of_it)


@pytest.mark.parametrize("cache_setup", [True, False])
def test_setup_is_not_repeated_or_delivered(reins, vm, cache_setup):
    states.test_setup_is_not_repeated_or_delivered(reins, vm.entry, cache_setup)


@in_each_way
def test_changes_anywhere_in_a_cached_base_are_found(reins, engine):
    # The history has the bulk, so that the base is large and has only the files that it expects.
    reins.files(BULK)
    commit_all(reins.project)
    (reins.project / "bulk").unlink()
    reins.files(FILES)
    bases.test_changes_anywhere_in_a_cached_base_are_found(reins)


@in_each_way
def test_folders_can_be_renamed_and_take_each_others_place(reins, large):
    reins.files({"v1/deep/a": "1\n", "v2/deep/a": "2\n"})
    commit_all(reins.project)
    swap = "git mv v1 old && git mv v2 v1 && git mv old v2 && git diff-files --name-only"
    assert reins.run(bash("true"), bash(swap))[1] == "(no output)"
    assert reins.result["changed"] == ["v1/deep/a", "v2/deep/a"]
    assert send(reins, bash("echo 3 >> src/d7/f70; git mv src/d8 src/e; cat v?/deep/a")) == [
        "2\n1\n"
    ]
    files = reins.final_files()
    assert files["src/d7/f70"] == b"file 070\n3\n" and "src/e/f80" in files


@on("container", "container-rootless")
def test_a_warm_start_neither_watches_nor_indexes_the_base(reins, large):
    look = "grep -h ^inotify /proc/$PPID/fdinfo/* | wc -l; find .git -cnewer /.reins/reins-*/limits"
    reins.run(bash("true"), id="cold")
    watches, stale = reins.run(bash(look), bash("git diff-files"))
    assert int(watches) < 10 and stale == "(no output)"


@pytest.mark.parametrize(
    "engine, how", [("container", "a copy-on-write view"), ("copy", "a copy,")], indirect=["engine"]
)
def test_reins_check_says_how_a_container_gets_its_files(reins, engine, how):
    assert f"the workspace is {how}" in reins("check").out
    wait_for(lambda: not engine.left())


@everywhere
def test_later_jobs_get_the_same_base_until_the_image_changes(reins, large):
    spoil = "echo x >> src/d0/f1; mv src/d2 moved; rm -rf .git src/d3 /.reins-base; touch /left"
    look = bash(f"{INODE}; {LISTING}; ls /")
    before = reins.run(look, bash(spoil))[0]
    assert reins.run(look, id="later") == [before]
    large.podman.add_image(IMAGE, with_files(root_with(PROJECT_TOOLS), {"newer": "yes"}))
    assert reins.run(bash("cat /newer"), id="newer") == ["yes"]


def test_jobs_that_start_together_build_the_base_and_run_setup_once(reins, large):
    large.entry.update(setup="echo $SRANDOM > /installed", state_s=0)
    reins.model.script = by_turn(bash(f"{INODE}; cat /installed; echo job > /installed"))
    lines = [json.dumps({"id": n, "task": "t", "project": "project"}) + "\n" for n in range(4)]
    (reins.folder / "jobs").write_text("".join(lines))
    reins("batch", "jobs", "--out", "out", "-j", "4")
    seen = [request.last[0] for request in reins.model.requests if request.turn == 1]
    assert len(seen) == 4 and len(set(seen)) == 1
    reins("gc")
    assert not large.podman.snapshots() and large.podman.images().count(IMAGE) == 1


def test_a_base_that_reuses_another_is_as_one_built_from_nothing(reins, large):
    large.entry["state_s"] = 0
    commit_all(reins.project)
    (inode,) = reins.run(bash(INODE))
    shutil.rmtree(reins.project / "src/d3")
    reins.files({"src/d4/f40": "file new\n", "src/new/a": "a\n"})
    commit_all(reins.project)
    reused = reins.run(bash(INODE), bash(LISTING), bash("echo x >> src/d4/f41"), id="reused")
    assert reused[0] == inode and reins.result["changed"] == ["src/d4/f41"]
    reins("gc")
    assert not large.podman.snapshots() and reins.run(bash(LISTING), id="fresh") == reused[1:2]


@pytest.mark.parametrize("damage", ["deleted", "broken"])
def test_a_damaged_base_is_built_again(reins, large, damage):
    large.entry["state_s"] = 0
    before = reins.run(bash(LISTING))
    (base,) = [name for name in large.podman.snapshots() if name != "<none>"]
    large.podman("rmi", base)
    if damage == "broken":
        large.podman.add_image(base, root_with("cat"))
    assert reins.run(bash(LISTING), id="second") == before
    commits = large.podman.calls().count("commit")
    assert reins.run(bash(LISTING), id="third") == before
    assert base in large.podman.snapshots() and large.podman.calls().count("commit") == commits


def test_a_shared_image_has_nothing_of_the_job_that_made_it(reins, vm):
    vm.entry["setup"] = "seq 100000"
    reins("memory", "put", "/memories/me/notes", input=b"private\n")
    reins.run(bash("cat /memories/me/notes > ~/copy"))
    look = "shopt -s nullglob; echo /.reins/reins-* /memories/* /root/*"
    images = vm.podman.snapshots()
    seen = [vm.podman("run", "--rm", "--network=none", one, "-c", look) for one in images]
    assert seen == ["\n", "\n"]


def test_follow_ups_copy_nothing_and_add_no_layer(reins, vm):
    reins.run(bash(WORK))
    commits = vm.podman.calls().count("commit")
    for number in range(3):
        send(reins, bash(f"echo {number} >> /installed"))
    assert send(reins, bash(f"{LOOK}; cat /installed; ls /.reins | wc -l")) == [
        SEEN + "0\n1\n2\n2\n"
    ]
    assert vm.podman.calls().count("commit") == commits and len(vm.podman.saved()) == 1


def test_a_follow_up_gets_the_settings_of_its_own_time(reins, vm):
    (reins.folder / "data").mkdir()
    (reins.folder / "data/a").touch()
    reins.run(bash(WORK))
    vm.entry["mounts"] = [str(reins.folder / "data")]
    assert send(reins, bash(f"{LOOK}; ls {reins.folder}/data")) == [SEEN + "a\n"]
    reins("rm", "job")
    assert len(vm.podman.snapshots()) == 1 and not vm.podman.saved()


def test_a_follow_up_that_fails_to_start_leaves_the_state(reins, vm):
    vm.entry["retry_s"] = 0
    reins.run(bash(WORK))
    (saved,) = vm.podman.saved()
    vm.podman.refuse("exec")
    reins.model.script = [bash("true"), "Done."]
    reins("send", "job", "More.", code=None)
    assert "start" in vm.podman.calls() and vm.podman.saved() == [saved]


def test_forks_change_neither_each_other_nor_their_origin(reins, vm):
    spoil = "echo x >> build/a.o; rm ~/tool; git reset -q --hard HEAD~"
    reins.run(bash(WORK))
    fork(reins, "first", 2, bash(spoil))
    assert send(reins, bash(LOOK), bash(spoil))[0] == SEEN
    assert fork(reins, "second", 2, bash(LOOK)) == [SEEN]


@on("container", "container-on-host")
def test_removing_a_job_removes_its_state_but_not_its_forks(reins, vm):
    reins.run(bash(WORK))
    fork(reins, "other", 2, bash("true"))
    reins("rm", "job")
    assert send(reins, bash(LOOK), job="other") == [SEEN]
    reins("rm", "other")
    assert len(vm.podman.snapshots()) == 1 and not vm.podman.saved()
    reins("gc")
    assert not vm.podman.snapshots()


def test_a_paused_container_is_saved(reins, vm):
    vm.entry["idle_s"] = 0.1
    reins.agent["tools"] = ["bash", "task"]

    def once_paused(step):
        return once(lambda: vm.podman.containers("--filter", "status=paused"), step)

    reins.run(
        bash(WORK),
        once_paused(call("task", prompt="Look.")),
        bash(LOOK),
        "Seen.",
        once_paused("Done."),
    )
    assert reins.model.requests[3].results == [SEEN] and not vm.tokens()
    assert send(reins, bash(LOOK)) == [SEEN]


def test_a_state_that_is_gone_or_too_large_is_not_used(reins, vm):
    vm.entry["state_mb"] = 1
    reins.run(bash(WORK))
    vm.podman("rm", *vm.podman.saved())
    refused, _ = send(reins, bash("true"), bash("head -c 3000000 /dev/zero > ~/large"))
    assert "not run" in refused and not vm.podman.saved()
    assert any("state_mb" in warning for warning in reins.result["warnings"])
    send(reins, bash("true"))
    assert GONE in told_before_last_call(reins)


def test_the_least_recently_used_go_when_the_cache_is_full(reins, engine):
    engine.entry["cache_mb"] = 5
    for number in range(4):
        reins.run(bash("head -c 2000000 /dev/zero > ~/large"), id=f"job{number}")
    assert len(engine.podman.saved()) == 2
    assert send(reins, bash("ls ~"), job="job3") == ["large\n"]


def test_a_workspace_on_a_mount_is_not_cached(reins, vm):
    vm.entry["engine_args"] = ["--tmpfs=/workspace"]
    for name in ["first", "second"]:
        assert reins.run(bash("git log --format=%s"), id=name) == ["first\n"]
    assert not vm.podman.snapshots() and not vm.podman.saved()


def test_an_image_that_has_only_an_id_outlives_its_snapshots(reins, vm):
    vm.entry.update(image=vm.podman("import", "--quiet", "-", input=root_with("bash ls")).strip())
    reins.run(bash("ls"))
    reins("rm", "job")
    reins("gc")
    assert not vm.podman.snapshots()
    vm.podman("image", "inspect", vm.entry["image"])


@pytest.mark.parametrize("commits", [1, 2])
def test_nothing_is_left_of_a_base_if_reins_is_killed_while_saving_it(reins, large, commits):
    large.podman.hold_after("commit", commits)
    reins.model.script = [bash("true")]
    job = reins.start_job()
    wait_for(large.podman.is_holding)
    job.kill()
    large.podman.stop_refusing()
    assert large.podman.snapshots()
    reins("gc")
    assert not large.podman.snapshots()
    wait_for(lambda: not large.left())


@on("container", "container-on-host")
def test_gc_removes_our_unrecorded_images_and_no_others(reins, vm):
    vm.entry["state_s"] = 0
    reins.run(bash("true"))
    (base,) = vm.podman.snapshots()
    vm.podman("tag", base, "localhost/reins-another-store")
    reins("gc")
    vm.podman("tag", "localhost/reins-another-store", base)
    reins("gc")
    assert vm.podman.snapshots() == ["localhost/reins-another-store"]
