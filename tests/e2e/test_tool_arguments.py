"""The names and shapes of Claude Code and Codex work, and no argument is dropped silently."""

import json

import pytest

from tests.support.harness import once
from tests.support.model import bash, call, edit, read

ALL_TOOLS = "bash process read write edit glob grep apply_patch plan recall task".split()
PATCH = "*** Begin Patch\n*** Add File: p\n+x\n*** End Patch"


def grep(pattern, more=(), **named):
    return call("grep", pattern=pattern, **dict(more), **named)


@pytest.mark.smoke
def test_workdir_is_for_one_command(reins):
    reins.files({"c": "top", "sub/c": "below", "other/x": ""})
    results = reins.run(
        bash("cd other"),
        bash("rm c", workdir="sub"),
        bash("basename $PWD"),
        bash("cd ..; rm c", workdir="missing"),
        bash("export WORKSPACE=/tmp; ls", cwd=f"{reins.project}/other"),
        bash("ls", workdir="other"),
        bash("pwd", workdir="/tmp"),
    )
    assert results[2] == "other\n"
    assert "missing: No such file" in results[3] and "[exit status 1]" in results[3]
    assert results[4:] == ["x\n", "x\n", "/tmp\n"]
    assert reins.final_files() == {"c": b"top", "other/x": b""}


def test_commands_in_the_forms_of_other_harnesses(reins):
    results = reins.run(
        call("shell", command=["bash", "-lc", "echo $((1+1))"], timeout_ms=9000),
        call("shell", command=["printf", "%s|", "a b", "$HOME", "", "it's"]),
        call("exec_command", cmd="echo c", login=True, tty=False, justification="why"),
        call("Bash", command="sleep 60", timeout=200, description="Waits"),
        call("exec_command", cmd="seq 1000", max_output_tokens=25),
        bash("echo same", cmd="echo same", workdir=None),
    )
    assert results[:3] == ["2\n", "a b|$HOME||it's|", "c\n"]
    assert "timed out after 0.2 s" in results[3]
    assert "omitted" in results[4] and len(results[4]) < 200
    assert results[5] == "same\n"


def test_what_cannot_be_honoured_is_refused_by_name(reins):
    reins.agent["tools"] = ALL_TOOLS
    reins.files({"f": "a\n"})
    cases = [
        (bash("touch ran", cmd="true"), '"cmd" and "command" disagree'),
        (bash("touch ran", timeout=5, timeout_ms=5000), '"timeout" and "timeout_ms" disagree'),
        (bash("touch ran", tty=True), '"tty": true is not supported'),
        (bash("touch ran", shell="zsh"), '"shell"'),
        (bash("touch ran", sandbox_permissions="require_escalated"), '"sandbox_permissions"'),
        (bash(["touch", 1]), "expected string"),
        (call("read", file_path="f", path="g"), '"path" and "file_path" disagree'),
        (grep("a", type="nonesuch"), 'unknown type "nonesuch"'),
        (edit("f", "a", "b", edits=[{"old_string": "a", "new_string": "c"}]), "both given"),
        (call("edit", path="f", edits=[{"old_string": "a", "new_string": "c", "n": 2}]), '"n"'),
        (call("plan", items=[{"text": "t", "owner": "me"}]), '"owner"'),
        (call("write_stdin", session_id=1, chars="y\n"), '"chars"'),
    ]
    cases += [(call(name, surprise=1), "") for name in ALL_TOOLS]
    results = reins.run([step for step, _ in cases])
    for (step, wanted), result in zip(cases, results, strict=True):
        assert result.startswith("Error: ") and (wanted or '"surprise"') in result, step
    assert reins.result["changed"] == []


def test_file_tools_and_plans_by_their_other_names(reins):
    reins.agent["tools"] = ALL_TOOLS
    results = reins.run(
        call("Write", path="f", content="a\nb\n"),
        call("MultiEdit", file_path="f", edits=json.dumps([{"old_str": "a", "new_str": "A"}])),
        call("Read", path="f", offset="2"),
        call("apply_patch", patch=PATCH),
        call("grep_files", pattern="A", include="f", limit=5),
        call("list_dir", dir_path=".", offset=2, limit=1),
        call("TodoWrite", todos=[{"content": "one", "status": "completed", "activeForm": "x"}]),
        call("update_plan", explanation="e", plan=[{"step": "two", "status": "in_progress"}]),
    )
    assert results[2] == "     2\tb\n" and results[4] == "f\n" and results[5].endswith(":\np\n")
    assert reins.final_files() == {"f": b"A\nb\n", "p": b"x\n"}
    plans = [event["data"]["plan"] for event in reins.events() if "plan" in event["data"]]
    assert plans == ["- [done] one\n", "- [in_progress] two\n"]


def test_another_name_reaches_only_tools_that_the_agent_has(reins):
    reins.config["tools"] = {"here": {"kind": "bash"}, "there": {"kind": "bash"}}
    reins.agent["tools"] = ["here", "there", "edit"]
    results = reins.run([call("Bash", command="true"), call("apply_patch"), call("Write")])
    assert "this job has: here, there." in results[0] and "this job has: edit." in results[1]
    assert 'unknown tool "Write"' in results[2]


def test_no_other_form_bypasses_the_policy(reins):
    reins.files({"keys/k": "secret\n", "f": "a\nb\n"})
    reins.agent["policy"] = [
        {"tool": "bash", "match": "*git push*", "then": "deny"},
        {"tool": "bash", "arguments": {"background": "true"}, "then": "deny"},
        {"path": "keys/**", "then": "deny"},
        {"tool": "edit", "arguments": {"new_string": "*eval*"}, "then": "deny"},
    ]
    both = [{"old_string": "a", "new_string": "x"}, {"oldText": "b", "newText": "eval"}]
    steps = [
        call("Bash", command="git push"),
        call("exec_command", cmd="git push"),
        call("shell", command=["git", "push"]),
        call("shell", command=["bash", "-lc", "git push"]),
        bash("true", run_in_background="true"),
        bash("true", yield_time_ms=1),
        call("Read", path="keys/k"),
        grep("s", file_path="keys"),
        call("edit", file_path="f", edits=both),
    ]
    results = reins.run(steps)
    assert ["denied by the policy" in result for result in results] == [True] * len(steps)


def test_people_and_the_audit_see_a_call_as_it_runs(reins):
    reins.files({"sub/f": ""})
    reins.run(call("shell", command=["bash", "-lc", "echo hi"], workdir="sub"))
    assert '> bash {"command":"echo hi","workdir":"sub"}' in reins("logs", "job").out
    lines = reins("audit", "--json").stdout.splitlines()
    [entry] = [row["data"] for row in map(json.loads, lines) if row["what"] == "call"]
    assert (entry["tool"], entry["command"], entry["workdir"]) == ("bash", "echo hi", "sub")
    assert b"normalized" not in reins.model.requests[-1].raw


def test_a_tool_of_the_config_refuses_unknown_keys_at_any_depth(reins):
    place = {"type": "object", "properties": {"city": {"type": "string"}}}
    parameters = {"to": {"type": "array", "items": place}, "free": {"type": "object"}}
    reins.config["tools"] = {
        "go": {"kind": "command", "description": "d", "run": "echo $to $free"}
        | {"parameters": parameters}
    }
    reins.agent["tools"] = ["go"]
    results = reins.run(
        call("go", to=[{"city": "a"}], free={"any": 1}, description="Goes"),
        call("go", to=[{"town": "a"}], free={}),
        call("go", to=[], free={}, speed=1),
    )
    assert results[0] == '[{"city":"a"}] {"any":1}\n'
    assert '"town"' in results[1] and '"speed"' in results[2]


def test_the_options_of_grep(reins):
    reins.files({"a.py": "1\n2\nHit é\n4\n5\nhit hit\n", "b.c": "hit(\r\n x)\r\n", "t/c.py": "hit"})
    cases = [
        (grep("HIT É", {"-i": True}), "a.py:3:Hit é\n"),
        (grep("hit", output_mode="files_with_matches"), "a.py\nb.c\nt/c.py\n"),
        (grep("hit", {"-i": True}, output_mode="count", type="py"), "a.py:2\nt/c.py:1\n"),
        (grep("Hit", {"-B": 1, "-A": 2}), "a.py-2-2\na.py:3:Hit é\na.py-4-4\na.py-5-5\n"),
        (grep("^[15]", {"-C": 1, "-B": 0}), "a.py:1:1\na.py-2-2\n--\na.py:5:5\na.py-6-hit hit\n"),
        (grep("Hit", {"-n": False}), "a.py:Hit é\n"),
        (grep("h.t", {"-o": True}, path="a.py"), "a.py:6:hit\na.py:6:hit\n"),
        (grep(r"hit\(\n.*\)", multiline=True), "b.c:1:hit(\nb.c:2: x)\n"),
        (grep("hit", include="*.c,c.py", output_mode="count"), "b.c:1\nt/c.py:1\n"),
        (grep("hit", glob="*.py !t/", output_mode="count"), "a.py:1\n"),
        (grep("hit", head_limit=1, offset=2), "t/c.py:1:hit\n"),
        (
            grep("hit", head_limit=1, offset=1),
            "b.c:1:hit(\n[There are more. Narrow the search, or continue with offset 2.]\n",
        ),
    ]
    assert reins.run([step for step, _ in cases]) == [wanted for _, wanted in cases]


def test_results_are_small_unless_more_is_asked_for(reins):
    lines = "".join(f"{n:050}\n" for n in range(700))
    reins.files({"f": lines} | {f"d/{n}": "" for n in range(250)})
    page, whole, found, all_found, names, rest, output = reins.run(
        [read("f"), read("f", limit=700), grep("0"), grep("0", head_limit=0)],
        [call("glob", pattern="d/*"), call("glob", pattern="d/*", offset=200), bash("cat f")],
    )
    assert len(page) < 16200 and f"Continue with offset {page.count(chr(9)) + 1}." in page
    assert whole.count("\n") == all_found.count("\n") == 700
    assert found.count("f:") == 250 and "offset 250" in found
    assert "offset 200" in names and rest.count("\n") == 50
    assert len(output) < 16300 and "output-7.log" in output


def test_the_default_tools_are_described_briefly(reins):
    reins.run("Finished.")
    tools = json.loads(reins.model.requests[0].raw)["tools"]
    assert len(json.dumps(tools, separators=(",", ":"))) < 4200


def test_several_edits_apply_in_order_and_show_the_changed_lines(reins):
    reins.files({"f": "".join(f"line {n}\n" for n in range(1, 10))})

    def edits(*pairs):
        return call(
            "edit", file_path="f", edits=[{"old_string": a, "new_string": b} for a, b in pairs]
        )

    failed, done = reins.run(
        edits(("line 1", "one"), ("line 1", "again")),
        edits(("line 2", "two"), ("two", "2\n2b"), ("line 8\n", "")),
    )
    assert "nothing was changed: edit 2 of 2" in failed
    assert done == (
        "Edited f (3 replacements).\n     1\tline 1\n     2\t2\n     3\t2b\n     4\tline 3\n"
        "   ...\n     8\tline 7\n     9\tline 9\n"
    )


def wait_for_go(then):
    return f"until [ -e ~/go ]; do sleep 0.01; done; {then}"


def test_the_next_result_of_any_tool_says_once_that_a_command_has_exited(reins):
    reins.files({"f": "old\n"})

    def let_it_end(_):
        reins.touch_in_box("go")
        return once(lambda: any(e["type"] == "changes" for e in reins.events()), read("f"))(_)

    started, told, log, waited = reins.run(
        bash(wait_for_go("echo new | tee f; exit 3"), run_in_background=True),
        let_it_end,
        lambda request: bash(f"cat {request.results[0].split()[-1]}"),
        call("BashOutput", bash_id="bg1"),
    )
    assert "id bg1;" in started
    assert told == "     1\tnew\n[Background command bg1 has exited with status 3.]"
    assert log == "new\n" and waited == "new\n[exit status 3]"


def test_a_command_that_yields_continues_in_the_background(reins):
    reins.files({"sub/f": ""})
    results = reins.run(
        call("exec_command", cmd="cd sub; echo quick", yield_time_ms=60000),
        call("exec_command", cmd=wait_for_go("ls"), yield_time_ms=50),
        lambda _: reins.touch_in_box("go") or call("write_stdin", session_id="bg2", chars=""),
        bash("sleep 600", background=True),
        call("TaskOutput", task_id="bg4", block=False),
        call("KillShell", shell_id="bg4"),
        bash("ls"),
    )
    assert results[0] == "quick\n" and "continues in the background with id bg2;" in results[1]
    assert results[2] == "f\n[exit status 0]"
    assert results[4:] == ["[still running]", "[killed]", "f\n"]


def test_the_default_tools_take_the_calls_that_models_make_out_of_habit(reins):
    patch = call("apply_patch", input="*** Begin Patch\n*** Add File: new\n+line\n*** End Patch")
    todo = call("TodoWrite", todos=[{"content": "Add it", "status": "pending", "activeForm": "A"}])
    results = reins.run([patch, todo])
    assert reins.result["changed"] == ["new"] and "Error" not in results[1]
    assert "apply_patch" not in reins.model.requests[0].tools
    reins.agent["policy"] = [{"tool": "write", "then": "deny"}]
    assert "unknown tool" in reins.run(patch, id="ruled")[0]
