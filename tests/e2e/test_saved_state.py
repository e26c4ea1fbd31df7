"""What a job leaves in its sandbox is there for a follow-up, a fork, a subagent and a resume."""

import shutil
import signal

import pytest

from tests.support import drivers
from tests.support.files import commit_all, put_files
from tests.support.harness import wait_for
from tests.support.model import Status, bash, call, edit, write
from tests.support.variants import long_only

WORK = (
    "mkdir build; echo object > build/a.o; echo tool > ~/tool; echo scratch > /tmp/scratch; "
    "echo two >> src/a; git mv docs manual; git commit -qam mine; echo three >> src/a"
)
LOOK = "cat build/a.o ~/tool /tmp/scratch src/a; git log --format=%s; git status -s; ls"
SEEN = "object\ntool\nscratch\none\ntwo\nthree\nmine\nfirst\n M src/a\nbuild\nmanual\nsrc\n"
KEPT, GONE = "all files as you left them", "runs on a new machine"
LOCAL_BOXES = ["view", "copy", "view as a user", "copy as a user", "disk"]
BOXES = [*LOCAL_BOXES, "ssh view as a user", "ssh copy"]
QUICK_BOXES = ["view", "copy as a user"]
ALSO_ON_SSH = pytest.mark.parametrize("view", ["local", *long_only("ssh")], indirect=True)
SAVING = [name for name in drivers.CHOSEN if name not in ("ssh", "command", "command-piped")]


def make_project(reins):
    reins.files({".gitignore": "build/\n", "src/a": "one\n", "docs/deep/b": "b\n"})
    commit_all(reins.project, "first")


@pytest.fixture(params=[*QUICK_BOXES, *long_only(*(x for x in BOXES if x not in QUICK_BOXES))])
def box(request, reins):
    """The entry of a sandbox, in each way that it can get its files."""
    make_project(reins)
    entry = drivers.add_box(request, reins, request.param)
    entry["copy_on_write"] = "copy" not in request.param
    if request.param == "disk":
        entry["disk_mb"] = 64
    return entry


@pytest.fixture
def view(request, reins):
    make_project(reins)
    return drivers.add_box(request, reins, getattr(request, "param", "local"))


@pytest.fixture(params=SAVING)
def vm(request, reins):
    make_project(reins)
    yield from drivers.in_use(reins, request.param)


def answer(reins, *arguments, steps, **options):
    """Runs a command through these replies, and returns the results of its calls."""
    reins.model.script = [*steps, "Done."]
    reins(*arguments, **options)
    return reins.model.requests[-1].results[-len(steps) :]


def send(reins, *steps, job="job", flags=()):
    return answer(reins, "send", job, "More.", *flags, steps=steps)


def fork(reins, name, turn, *steps):
    return answer(reins, "fork", "job", "Other.", "--turn", turn, "--id", name, steps=steps)


def told_before_last_call(reins):
    return str(reins.model.requests[-2].body)


def layers(reins):
    return list(drivers.snapshots_of(reins).glob("*/ref"))


@pytest.mark.smoke
def test_a_follow_up_and_a_fork_have_everything(reins, vm):
    reins.run(bash(WORK))
    assert fork(reins, "other", 2, bash(LOOK)) == [SEEN]
    assert send(reins, bash(LOOK)) == [SEEN]
    assert KEPT in told_before_last_call(reins) and GONE not in told_before_last_call(reins)
    assert reins.final_files() == {
        ".gitignore": b"build/\n",
        "src/a": b"one\ntwo\nthree\n",
        "manual/deep/b": b"b\n",
    }


@pytest.mark.parametrize("box", BOXES, indirect=True)
def test_rounds_build_on_each_other(reins, box):
    reins.run(bash(WORK))
    assert send(reins, bash(LOOK + "; git diff-files --name-only")) == [SEEN + "src/a\n"]
    send(reins, bash("rm -r build ~/tool manual; mkdir -p build/x docs; echo new > docs/new"))
    send(reins, bash("mv src lib; rmdir build/x; echo again > ~/tool"))
    (seen,) = send(reins, bash("find . -path ./.git -prune -o -print | sort; ls ~; cat lib/a"))
    assert seen.split() == [
        *[".", "./.gitignore", "./build", "./docs", "./docs/new", "./lib", "./lib/a"],
        *["tool", "one", "two", "three"],
    ]
    assert set(reins.final_files()) == {".gitignore", "docs/new", "lib/a"}
    assert len(layers(reins)) == 2


def test_a_copy_lacks_what_was_deleted_in_a_view(reins, view):
    reins.run(bash("mkdir -p build/x; touch build/a build/x/{b,c}"))
    send(reins, bash("rm build/a build/x/b"))
    view["copy_on_write"] = False
    assert send(reins, bash("find build")) == ["build\nbuild/x\nbuild/x/c\n"]


def test_forks_change_neither_each_other_nor_their_origin(reins, box):
    reins.run(bash(WORK))
    spoil = "echo x >> build/a.o; rm ~/tool; git reset -q --hard HEAD~; chmod 0 /tmp/scratch"
    fork(reins, "first", 2, bash(spoil))
    assert send(reins, bash(LOOK), bash(spoil))[0] == SEEN
    assert fork(reins, "second", 2, bash(LOOK)) == [SEEN]
    assert reins.run(bash("ls . ~; git log --format=%s"), id="new") == [
        ".:\ndocs\nsrc\n\n/home/agent:\nfirst\n"
    ]


def test_a_fork_of_an_earlier_turn_has_nothing_from_later_and_is_told(reins, view):
    reins.run(bash("echo two >> src/a; git commit -qam two"), bash("mkdir build; touch build/late"))
    (seen,) = fork(reins, "early", 1, bash("ls; cat src/a"))
    assert seen.startswith("docs\nsrc\none\ntwo\n")
    assert GONE in told_before_last_call(reins) and "not your commits" in told_before_last_call(
        reins
    )


def test_a_fork_of_a_parked_job_copies_its_sandbox(reins, vm):
    reins.entry["retry_s"] = 0
    reins.run(bash(WORK), Status(503), code=5)
    assert fork(reins, "other", 1, bash(LOOK), bash("rm -r build"))[0] == SEEN
    assert answer(reins, "resume", "job", steps=[bash(LOOK)]) == [SEEN]


def test_what_file_tools_changed_after_the_last_command_arrives(reins, box):
    reins.run(bash(WORK), edit("src/a", "three", "3"), write("new", "new\n"))
    assert send(reins, bash("cat src/a new build/a.o")) == ["one\ntwo\n3\nnew\nobject\n"]


def test_a_write_after_the_last_scan_does_not_hide_in_the_sandbox(reins, view):
    reins.entry["retry_s"] = 0
    late = "(until [ -e ~/go ]; do sleep 0.02; done; echo late | tee src/a extra; touch ~/wrote) &"
    reins.model.script = [bash(late), bash("touch ~/go; sleep 999")]
    job = reins.start_job()
    wait_for(lambda: reins.box_has("wrote"))
    job.kill()
    drivers.kill_box(*reins.boxes())
    (seen,) = answer(reins, "resume", "job", steps=[bash("cat src/a; ls . ~")])
    assert seen.startswith("one\n.:\ndocs\nsrc\n\n/home/agent:\ngo\nwrote\n")
    assert "has all the files" in seen and reins.result["changed"] == []


def test_an_interrupted_job_keeps_its_sandbox(reins, view):
    reins.model.script = [bash(WORK), bash("touch ~/begun; sleep 999")]
    job = reins.start_job()
    wait_for(lambda: reins.box_has("begun"))
    job.signal(signal.SIGINT).finish()
    reins("cancel", "job", code=None)
    assert not reins.boxes() and send(reins, bash(LOOK)) == [SEEN]


def test_a_subagent_starts_from_a_copy(reins, vm):
    reins.agent["tools"] = ["bash", "task"]
    results = reins.run(
        bash(WORK + "; git stash -q; git stash apply -q; sleep 999 &"),
        call("task", prompt="Look."),
        bash(LOOK + "; rm -r build ~/tool; echo four >> src/a"),
        "Seen.",
        bash("cat build/a.o ~/tool src/a"),
    )
    assert reins.model.requests[3].results == [SEEN]
    assert results[-1] == "object\ntool\none\ntwo\nthree\nfour\n"
    assert not any("subagent" in warning for warning in reins.result["warnings"])


@ALSO_ON_SSH
def test_tries_share_one_setup_and_the_winner_is_kept(reins, view):
    view["setup"] = "echo $RANDOM$RANDOM > ~/setup"
    reins.agent["check"] = "true"
    waiting = []

    def script(request):
        if request.turn == 0:
            return bash("cat ~/setup; echo built > ~/tool; echo two >> src/a")
        waiting.append(request.results[0])
        wait_for(lambda: len(waiting) == 3)
        return "Done."

    reins.model.script = script
    reins.run(flags=["--tries", 3])
    assert len(waiting) == 3 and len(set(waiting)) == 1
    assert send(reins, bash("cat ~/setup ~/tool")) == [waiting[0] + "built\n"]


@pytest.mark.parametrize("cache_setup", [True, False])
def test_setup_is_not_repeated_or_delivered(reins, box, cache_setup):
    box["cache_setup"] = cache_setup
    reins.files({"list": "1\n2\n3\n4\n5\n"})
    box["setup"] = "echo $RANDOM$RANDOM > made; sed -i s/1/setup/ list; rm docs/deep/b"
    (first,) = reins.run(bash("cat made; sed -i s/3/job/ list"))
    (again,) = send(reins, bash("cat made; sed -i s/5/more/ list; cat list; ls docs/deep"))
    assert again == first + "setup\n2\njob\n4\nmore\n"
    assert reins.result["changed"] == ["list"]
    assert reins.final_files()["list"] == b"1\n2\njob\n4\nmore\n"


def test_a_follow_up_on_the_users_folder_keeps_build_output(reins, box):
    reins.agent["hide"] = ["*.dump"]
    reins.files({".env": "KEY=withheld\n"})
    reins.run(bash("mkdir build; echo object > build/a.o; echo two >> src/a"))
    reins.files({"docs/deep/b": "B\n", ".env.local": "KEY=withheld too\n"})
    look = "cat build/a.o src/a docs/deep/b; git status -s; find docs -type f -newer build/a.o"
    seen = send(reins, bash(look), flags=["-C", reins.project])
    assert seen == ["object\none\ntwo\nB\n M src/a\ndocs/deep/b\n"]
    assert send(reins, bash(look)) == seen


@pytest.mark.parametrize("change", ["hide", "include", "mounts"])
def test_a_state_is_not_used_once_a_file_is_taken_from_the_job(reins, view, change):
    reins.files({".gitignore": "build/\n.env\n", ".env": "KEY=canary\n"})
    if change == "mounts":
        view["mounts"] = [str(reins.project / ".env")]
    else:
        reins.agent["include"] = [".env"]
    assert reins.run(bash("mkdir build; cp .env build; cat build/.env"))[0].startswith("KEY=canary")
    if change == "hide":
        reins.agent["hide"] = [".env"]
    else:
        (view if change == "mounts" else reins.agent).pop(change)
    look = bash("grep -rl canary /workspace /run/reins/changes; echo searched")
    answer(reins, "send", "job", "Think.", "-C", reins.project, steps=[])
    assert send(reins, look)[0].startswith("searched\n")
    assert GONE in told_before_last_call(reins) and KEPT not in told_before_last_call(reins)


def test_a_follow_up_on_the_users_folder_is_told_that_the_state_is_gone(reins, view):
    view["state_s"] = 0
    reins.run(bash(WORK))
    send(reins, bash("true"), flags=["-C", reins.project])
    assert GONE in told_before_last_call(reins)


@pytest.mark.parametrize("box", ["view as a user", "copy as a user", "disk"], indirect=True)
def test_a_link_in_the_place_of_a_cache_is_not_mounted(reins, box):
    put_files(reins.home, {".cache/pip/wheel": ""})
    reins.run(bash("cd; mv .cache old; mkdir .cache; ln -s /run/reins/layers .cache/pip"))
    look = f"find ~/.cache/pip/ {reins.home}/.cache/pip -mindepth 1 2>&-; echo searched"
    assert send(reins, bash(look)) == ["searched\n"]


@pytest.mark.parametrize("box", ["view", *long_only(*LOCAL_BOXES[1:])], indirect=True)
def test_installed_packages_and_their_removal_are_kept(reins, box):
    reins.files(
        {".gitignore": "node_modules/\n", "node_modules/a/i.js": "", "node_modules/b/i.js": ""}
    )
    reins.run(bash("rm -r node_modules/a; mkdir node_modules/c"))
    assert send(reins, bash("ls node_modules; mv node_modules/b node_modules/d")) == ["b\nc\n"]
    assert send(reins, bash("ls node_modules; rm -r node_modules")) == ["c\nd\n"]
    assert send(reins, bash("ls")) == ["docs\nsrc\n"]


@ALSO_ON_SSH
def test_an_expired_state_is_deleted_and_the_model_is_told_first(reins, view):
    view["state_s"] = 1000
    reins.run(bash(WORK))
    reins("gc")
    assert len(layers(reins)) == 2
    reins.query("UPDATE vms SET since = since - 1001")
    reins("gc")
    assert not layers(reins)
    (seen,) = send(reins, bash("ls build 2>&-; cat src/a"))
    assert seen.startswith("one\ntwo\nthree\n") and GONE in told_before_last_call(reins)


def test_a_state_over_the_limit_is_not_kept(reins, box):
    box["state_mb"] = 1
    reins.run(bash("head -c 3000000 /dev/zero > ~/large"))
    assert any("state_mb" in warning for warning in reins.result["warnings"])
    assert len(layers(reins)) == 1
    send(reins, bash("true"))
    assert GONE in told_before_last_call(reins)


@ALSO_ON_SSH
def test_a_command_is_not_run_if_the_state_turns_out_to_be_damaged(reins, view):
    reins.run(bash(WORK))
    shutil.rmtree(*drivers.snapshots_of(reins).glob("*/files/workspace/build"))
    refused, seen = send(reins, bash("git checkout -- ."), bash("cat src/a"))
    assert "not run" in refused and seen.startswith("one\ntwo\nthree\n")


def test_a_new_sandbox_is_not_saved_in_the_place_of_a_damaged_one(reins, view):
    reins.run(bash(WORK))
    shutil.rmtree(*drivers.snapshots_of(reins).glob("*/files/workspace/build"))
    assert "not run" in send(reins, bash("true"))[0]
    fork(reins, "other", 2, bash("true"))
    assert GONE in told_before_last_call(reins)


def test_the_model_is_told_of_a_loss_that_only_a_person_has_seen(reins, view):
    reins.run(bash(WORK))
    reins.query("UPDATE vms SET since = 1")
    for name in "ab":
        reins("ssh", "job", "--", f"touch {name} ~/{name}")
    (seen,) = send(reins, bash("ls ~"))
    assert seen.startswith("a\nb\n") and GONE in told_before_last_call(reins)


def test_removing_a_job_through_another_server_removes_its_state(reins, view):
    reins.use_postgres()
    reins.run(bash(WORK))
    reins.env["REINS_STATE"] = str(reins.folder / "other")
    reins("rm", "job")
    reins.env["REINS_STATE"] = str(reins.state)
    reins("gc")
    assert not layers(reins)


@ALSO_ON_SSH
def test_removing_a_job_removes_its_state_but_not_its_forks(reins, view):
    reins.run(bash(WORK))
    fork(reins, "other", 2, bash("true"))
    reins("rm", "job")
    assert send(reins, bash(LOOK), job="other") == [SEEN]
    reins("rm", "other")
    assert len(layers(reins)) == 1


def test_the_check_has_none_of_it(reins, view):
    reins.agent["check"] = "test ! -e build -a ! -e ~/tool -a ! -e docs"
    reins.run(bash(WORK))
    send(reins, bash("echo four >> src/a"))
    assert reins.result["check"]["passed"]


@pytest.mark.long
def test_a_line_of_forks_can_be_longer_than_the_chain_of_layers(reins, view):
    reins.run(bash(WORK + "; touch build/0"))
    for number in range(1, 70):
        step = bash(f"rm build/{number - 1} && touch build/{number} ~/{number}")
        origin = str(number - 1) if number > 1 else "job"
        answer(reins, "fork", origin, "More.", "--id", number, steps=[step])
    for number in (66, 69):
        seen = send(reins, bash(f"{LOOK}; ls build; ls ~ | wc -l"), job=number)
        assert seen == [f"{SEEN}{number}\na.o\n{number + 1}\n"]
