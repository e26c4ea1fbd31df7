"""What every driver must do. The set-ups are in tests/support/drivers.py."""

import pytest

from tests.support import drivers
from tests.support.files import Link, Program
from tests.support.harness import KEY, once, wait_for
from tests.support.model import bash, call, edit, read, write

AWAIT = "until [ -e ~/{} ]; do sleep 0.02; done"


@pytest.fixture(params=drivers.CHOSEN)
def vm(request, reins):
    yield from drivers.in_use(reins, request.param)


def test_a_command_gives_its_output_and_status(reins, vm):
    results = reins.run(bash("echo out; echo err >&2; exit 3"), bash("cat"), bash("seq 300000"))
    assert results[:2] == ["out\nerr\n[exit status 3]", "(no output)"]
    assert results[2].startswith("1\n2\n") and "\n300000\n" in results[2]


def test_changes_cross_both_ways(reins, vm):
    large = bytes(range(256)) * 8000
    reins.files({"old": "0\n", "large": large, "run": Program(b"echo ran\n")})
    results = reins.run(
        bash("./run"),
        write("d/a b", "1\n"),
        bash("cat 'd/a b'; echo 2 > b; rm old; mv large moved; ln -s b link; chmod -x run"),
        read("b"),
    )
    assert (results[0], *results[2:]) == ("ran\n", "1\n", "     1\t2\n")
    assert reins.final_files() == {
        "b": b"2\n",
        "d/a b": b"1\n",
        "link": Link("b"),
        "moved": large,
        "run": b"echo ran\n",
    }


def test_the_folder_and_variables_carry_over(reins, vm):
    vm.entry["env"] = {"GIVEN": "it's $here"}
    results = reins.run(
        bash("mkdir sub; cd sub; export MODE=$'a b\\nc'"),
        bash('printf "[%s]" "${PWD#"$WORKSPACE"}" "$MODE" "$GIVEN"'),
    )
    assert results[1] == "[/sub][a b\nc][it's $here]"


def test_a_timeout_kills_the_command_and_its_children(reins, vm):
    stubborn = "(trap '' TERM HUP; exec sleep 1000) & echo $! > ~/child; echo begun; wait"
    results = reins.run(
        bash(stubborn, timeout_ms=2000),
        bash("while [ -e /proc/$(<~/child) ]; do sleep 0.02; done; echo gone", timeout_ms=30000),
    )
    assert results[0].startswith("begun\n") and "timed out after 2 s" in results[0]
    assert results[1] == "gone\n"


def test_the_file_tools_reach_what_only_the_vm_has(reins, vm):
    reins.files({".gitignore": "out/\n"})
    results = reins.run(
        bash("mkdir out; echo 1 > out/a"),
        call("edit", file_path="out/a", old_string="1", new_string="2"),
        call("grep", pattern="2", path="out"),
    )
    assert results[2] == "out/a:1:2\n" and reins.result["changed"] == []


def test_a_background_command_runs_beside_the_others(reins, vm):
    reins.agent["tools"] = ["bash", "process"]
    results = reins.run(
        bash(f"{AWAIT.format('go')}; echo late | tee made; exit 3", background=True),
        bash("touch ~/go"),
        call("process", id=1, action="wait"),
    )
    assert results[2] == "late\n[exit status 3]"
    assert reins.final_files() == {"made": b"late\n"}


def test_setup_runs_once_and_shell_init_comes_before_it(reins, vm):
    vm.entry.update(shell_init="export FROM_INIT=yes", setup="echo $FROM_INIT >> built")
    results = reins.run(bash("cat built"), bash("cat built; echo $FROM_INIT"))
    assert results == ["yes\n", "yes\nyes\n"] and reins.result["changed"] == []


def test_the_check_runs_in_a_fresh_vm(reins, vm):
    reins.files({".gitignore": "ignored\n"})
    reins.agent["check"] = 'echo "saw" * "[${LEFT-}]"; test -e more'
    reins.run(bash("touch work ignored; export LEFT=1"), "Done.", write("more", ""))
    assert "saw work []" in reins.model.requests[-1].texts[-1]
    wait_for(lambda: not vm.left())


def test_a_command_is_picked_up_again_after_reins_is_killed(reins, vm):
    held = f"echo x >> n; echo before; touch ~/begun; {AWAIT.format('go')}; echo after; exit 3"
    reins.model.script = [bash(held)]
    job = reins.start_job()
    wait_for(lambda: vm.has("begun"), 120)
    job.kill()
    vm.touch("go")
    assert reins.run() == ["before\nafter\n[exit status 3]"]
    assert reins.final_files() == {"n": b"x\n"}
    wait_for(lambda: not vm.left())


def test_a_dead_vm_is_replaced_and_the_model_is_told(reins, vm):
    reins.files({"a": "old\n"})

    def kill(_):
        vm.kill()
        return bash("true")

    results = reins.run(
        edit("a", "old", "new"),
        bash("echo made > b; export LOST=1; echo $PPID > ~/guest.pid"),
        kill,
        bash("cat a b; echo [$LOST]"),
    )
    assert results[3].startswith("new\nmade\n[]\n")
    assert "new machine" in results[2] + results[3]
    wait_for(lambda: not vm.left())


@pytest.mark.parametrize("ending", ["done", "cancelled"])
def test_nothing_is_left_at_the_end(reins, vm, ending):
    reins.model.script = [bash(f"setsid sleep 1000 & touch ~/begun; {AWAIT.format('go')}")]
    job = reins.start_job()
    wait_for(lambda: vm.has("begun"), 120)
    assert vm.left()
    if ending == "done":
        vm.touch("go")
    else:
        reins("cancel", "job")
    assert job.finish().json["status"] == ending
    wait_for(lambda: not vm.left())


def test_no_key_reaches_the_vm(reins, vm):
    (seen,) = reins.run(bash("env; tr '\\0' '\\n' < /proc/$PPID/environ"))
    assert "WORKSPACE=" in seen and KEY not in seen and "MODEL_KEY" not in seen


def test_reins_check_tries_the_vm(reins, vm):
    (finding,) = [one for one in reins("check", "--json").json["checks"] if one["what"] == "vm"]
    assert finding["ok"] and "runs on Linux" in finding["detail"]
    wait_for(lambda: not vm.left())


def test_an_idle_vm_sleeps_and_the_next_command_wakes_it(reins, vm):
    vm.entry["idle_s"] = 0.2
    results = reins.run(
        bash(f"export KEPT=1; ({AWAIT.format('go')}; touch ~/went) &"),
        once(lambda: reins.vm_states() == ["asleep"], bash(f"touch ~/go; {AWAIT.format('went')}")),
        bash("echo $KEPT"),
    )
    assert results[1:] == ["(no output)", "1\n"]


def test_a_vm_that_is_idle_for_long_is_destroyed_and_the_job_continues(reins, vm):
    vm.entry.update(idle_s=0.1, destroy_s=1)
    results = reins.run(
        bash("echo made > a"), once(lambda: not vm.left() and not reins.vm_states(), bash("cat a"))
    )
    assert results[1].startswith("made\n[This ran on a new machine")


def test_a_kept_vm_has_its_home_and_nothing_else_in_the_next_job(reins, vm):
    vm.entry["keep"] = True
    reins.files({"a": "base\n"})
    reins.run(bash("echo note > ~/note; echo changed > a; touch b; export V=1; sleep 1000 &"))
    (kept,) = reins.vms()
    assert (kept["state"], kept["job"], kept["kept"]) == ("asleep", None, True)
    reins("gc")
    results = reins.run(bash("cat ~/note *; echo [$V]; cat /proc/$PPID/task/*/children"), id="two")
    assert results[0].startswith("note\nbase\n[]\n") and len(results[0].split()) == 4
    reins("vm", "rm", kept["name"])
    assert reins.vm_states() == []
    wait_for(lambda: not vm.left())


def test_a_warm_vm_is_taken_and_replaced_and_none_is_left(reins, vm):
    vm.entry["warm"] = 1
    seen = []

    def one_is_warm():
        seen[:] = reins.vms()
        return [one["name"] for one in seen if one["state"] == "warm"]

    first = []
    reins.run(
        lambda _: first.extend(wait_for(one_is_warm, 120)) or bash("true"),
        once(one_is_warm, "Done."),
    )
    assert [one["name"] for one in seen if one["job"] == "job"] == first
    assert reins.vm_states() == []
    wait_for(lambda: not vm.left())


def test_a_person_opens_a_terminal_in_a_job_that_has_ended(reins, vm):
    reins.run(write("a", "model\n"))
    done = reins("ssh", "job", "-t", "--", "test -t 0 && echo person >> a; cat a; exit 7", code=7)
    assert done.out == "model\r\nperson\r\n"
    assert reins.final_files() == {"a": b"model\nperson\n"} and reins.result["status"] == "done"
    wait_for(lambda: not vm.left())


def test_bash_has_the_memories_and_the_skills(reins, vm):
    reins.files({".agents/skills/a/SKILL.md": "", ".agents/skills/a/run": Program(b"echo ran\n")})
    reins("memory", "put", "/memories/me/notes", input=b"one\n")
    results = reins.run(
        bash('cat "$MEMORIES"/me/*; "$SKILLS"/a/run; echo two >> "$MEMORIES"/me/notes'),
        bash('printf %s "$MEMORIES"'),
        lambda request: edit(f"{request.results[1]}/me/notes", "two", "three"),
        bash('cat "$MEMORIES"/me/notes; echo "$WORKSPACE"'),
    )
    assert results[0] == "one\nran\n" and results[3].startswith("one\nthree\n")
    assert results[1] == results[3].split()[-1].replace("/workspace", "/memories")
    assert reins.patch == b""
