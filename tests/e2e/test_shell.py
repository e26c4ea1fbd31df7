"""The bash tool."""

import re
import time
import uuid

import pytest

from tests.support.files import commit_all, git
from tests.support.harness import processes_with, wait_for
from tests.support.model import bash, call, read, write

AWAIT = "until [ -e {} ]; do sleep 0.02; done"


@pytest.mark.smoke
def test_a_background_child_neither_holds_the_call_nor_outlives_the_job(reins):
    marker = f"sleep 1000.{uuid.uuid4().int % 10**9}"
    alive = []
    results = reins.run(
        bash(f"setsid {marker} & echo up", timeout_ms=60000),
        lambda _: alive.append(wait_for(lambda: processes_with(marker))) or "Finished.",
    )
    assert results == ["up\n"] and alive
    assert not processes_with(marker)


def test_a_background_writer_survives_and_its_lines_do_not_leak(reins):
    writer = f"({AWAIT.format('~/go')}; seq 100000; touch ~/w.done) & echo up"
    results = reins.run(bash(writer), bash(f"touch ~/go; {AWAIT.format('~/w.done')}; echo there"))
    assert results == ["up\n", "there\n"]


def test_stdin_is_empty_and_no_pipe(reins):
    reins.files({"a.txt": "needle\n"})
    assert reins.run(bash("cat; echo after"), bash("rg needle")) == ["after\n", "a.txt:needle\n"]


def test_nothing_can_take_a_terminal(reins):
    git(reins.project, "init", "-q", "-b", "main")
    stream = "".join(
        f"commit refs/heads/main\ncommitter t <t@example.invalid> {i} +0000\ndata 4\n{i:04}\n"
        for i in range(1, 201)
    )
    git(reins.project, "fast-import", input=stream.encode())
    log, commit, tty, after = reins.run(
        bash("git log --format=Author:%an"),
        bash("git commit --allow-empty"),
        bash("read -r x </dev/tty; echo rc=$?"),
        bash("echo next"),
    )
    assert log.count("Author:") == 200
    assert "empty commit message" in commit and "[exit status 1]" in commit
    assert "rc=1" in tty
    assert after == "next\n"


def test_heredocs_comments_and_syntax_errors(reins):
    results = reins.run(
        bash("true && cat > n.txt <<'EOF'\nit's $HOME!\n\tx\nEOF"),
        bash("# nothing"),
        bash('echo "open'),
        bash("echo fine"),
    )
    assert results[:2] == ["(no output)"] * 2
    assert "unexpected EOF" in results[2] and "[exit status 2]" in results[2]
    assert results[3] == "fine\n"
    assert reins.final_files() == {"n.txt": b"it's $HOME!\n\tx\n"}


def test_set_e_and_exit_end_only_their_own_call(reins):
    commands = ["set -euo pipefail", "false; echo still", "exit 7", "echo alive", "exit 255"]
    assert reins.run(*map(bash, commands)) == [
        "(no output)",
        "still\n",
        "[exit status 7]",
        "alive\n",
        "[exit status 255]",
    ]


def test_the_folder_and_exported_variables_carry_over(reins):
    results = reins.run(
        bash("mkdir -p sub; cd sub; export MODE=$'a b\\nc'; plain=1; unset TERM"),
        bash('pwd; printf "[%s]" "$MODE" "$plain" "$(printenv TERM)"'),
        bash("cd ..; rmdir sub; mkdir gone; cd gone; rmdir ../gone"),
        bash("pwd"),
    )
    assert results[1] == "/workspace/sub\n[a b\nc][][]"
    assert "is gone" in results[3] and results[3].endswith("/workspace\n")


def test_a_bash_that_was_prestarted_is_like_any_other(reins):
    """The longer script does not fit the prestarted bash, and so gets a new one."""
    look = "grep -hx bash /proc/[0-9]*/comm; ls /proc/$$/fd; env | sort; pwd; "
    look += "echo é | wc -m; echo ${#W} $- $((SECONDS < 60)); trap; nothing_of_this_name"
    change = "mkdir d; cd d; export TMOUT=0.001 W=é; read() { :; }; export -f read"
    results = reins.run(bash(change), bash(look), bash(look + " #" + "x" * 3000), bash(look))
    assert results[1] == results[2] == results[3]
    assert "line 1: nothing_of_this_name" in results[1] and "/workspace/d\n2\n1 " in results[1]


def test_a_timeout_kills_the_whole_group(reins):
    marker = f"sleep 1000.{uuid.uuid4().int % 10**9}"
    command = f"echo begun; (trap '' TERM HUP; {marker}; touch ~/late) & wait"

    def once_it_is_gone(_):
        wait_for(lambda: not processes_with(marker), 10)
        return bash("ls ~/late")

    results = reins.run(bash(command, timeout_ms=1000), once_it_is_gone)
    assert results[0].startswith("begun\n") and "timed out after 1 s" in results[0]
    assert "No such file" in results[1]


def test_huge_output_keeps_its_ends_and_little_memory(reins):
    peaks = []

    def note_peak(step):
        def answer(_):
            status = open(f"/proc/{reins.started[-1].process.pid}/status").read()
            peaks.append(int(re.search(r"VmHWM:\s+(\d+)", status)[1]))
            return step

        return answer

    huge = "echo FIRST; head -c 200000000 /dev/zero | tr '\\0' x; echo; echo LAST"
    results = reins.run(
        bash("true"),
        note_peak(bash(huge)),
        bash("yes", timeout_ms=2000),
        note_peak(bash("du -sm /run/reins/job | cut -f1")),
    )
    assert results[1].startswith("FIRST\n") and "\nLAST\n" in results[1]
    assert int(re.search(r"(\d+) bytes omitted", results[1])[1]) > 199_000_000
    assert "timed out" in results[2] and max(map(len, results)) < 31000
    assert int(results[3]) <= 130
    assert peaks[1] - peaks[0] < 20_000
    assert reins.result["changed"] == []


def test_cut_output_can_be_searched_in_full(reins):
    def search(request):
        path = re.search(r"is in (\S+)", request.last[0])[1]
        return bash(f"grep -c '' {path}; grep -x 54321 {path}")

    results = reins.run(bash("seq 100000"), search)
    assert "\n54321\n" not in results[0]
    assert results[1] == "100000\n54321\n"


def test_bad_bytes_are_marked_and_a_split_character_is_whole(reins, api):
    results = reins.run(
        bash(r"printf 'a\xff\x00b\n'"), bash(r"printf '\xe2\x82'; sleep 0.3; printf '\xac\n'")
    )
    assert results == ["a\\xff\\x00b\n", "€\n"]


def test_progress_bars_are_folded(reins):
    bar = r"for i in $(seq 5000); do printf '\r\033[32m%d/5000\033[0m' $i; done; printf '\nok\r\n'"
    assert reins.run(bash(bar)) == ["5000/5000\nok\n"]


def test_payloads_beyond_the_limit_on_an_argument(reins):
    reins.entry["context"] = 1_000_000
    content = ("x" * 99 + "\n") * 3000
    results = reins.run(
        bash(f"cat > big.txt <<'EOF'\n{content}EOF"),
        bash("wc -c big.txt; rm big.txt"),
        write("big.txt", content),
        bash("wc -c big.txt"),
    )
    assert results[1] == results[3] == "300000 big.txt\n"


def test_file_tools_and_the_shell_see_one_tree(reins):
    reins.files({"old.txt": "0\n"})
    results = reins.run(
        write("a.txt", "1\n"),
        bash("cat a.txt; echo 2 > b.txt; rm old.txt"),
        read("b.txt"),
        call("glob", pattern="*.txt"),
    )
    assert results[1:] == ["1\n", "     1\t2\n", "a.txt\nb.txt\n"]
    assert reins.final_files() == {"a.txt": b"1\n", "b.txt": b"2\n"}


def test_a_command_that_changes_nothing_moves_no_content(reins, relay):
    reins.files({"big": bytes(range(256)) * 4000})
    moved = []

    def note(step):
        return lambda _: moved.append(relay.bytes_up + relay.bytes_down) or step

    reins.run(write("a", "a" * 50000), bash("cp big b"), note(bash("true")), note("Finished."))
    assert moved[0] > 2_000_000 and moved[1] - moved[0] < 1000


def test_a_failed_sync_is_an_error_for_the_model(reins):
    reins.become_ordinary_user()
    results = reins.run(bash("chmod 555 /workspace"), write("a", "1"), bash("cat a"), bash("cat a"))
    assert results[2].startswith("Error:") and "cannot write a" in results[2]
    assert results[3].startswith("1\n[This ran on a new machine")


def test_what_a_background_process_writes_last_is_kept(reins):
    def after_it_wrote(_):
        reins.touch_in_box("go")
        wait_for(lambda: reins.box_has("wrote"))
        return "Finished."

    reins.run(bash(f"({AWAIT.format('~/go')}; echo late > f; touch ~/wrote) &"), after_it_wrote)
    assert reins.final_files() == {"f": b"late\n"}


def test_background_commands_and_the_process_tool(reins):
    reins.agent["tools"] = ["bash", "process"]

    def let_it_end(_):
        reins.touch_in_box("go")
        return call("process", id=1, action="wait")

    script = f"echo one; touch ~/begun; {AWAIT.format('~/go')}; echo two | tee made; exit 3"
    results = reins.run(
        bash(script, background=True),
        bash(AWAIT.format("~/begun")),
        call("process", id="1", action="output"),
        let_it_end,
        bash("sleep 1000", background=True),
        call("process", id=5, action="wait", timeout_ms=50),
        call("process", id=5, action="kill"),
        call("process", id=77, action="output"),
    )
    assert "id bg1" in results[0]
    assert results[2:4] == ["one\n[still running]", "two\n[exit status 3]"]
    assert results[5:7] == ["[still running]", "[killed]"]
    assert "no background process" in results[7]
    assert reins.final_files() == {"made": b"two\n"}


def test_a_configured_timeout_is_stated_and_holds(reins):
    reins.config["tools"] = {"bash": {"timeout_s": 0.2, "max_timeout_s": 0.3}}
    results = reins.run(bash("sleep 1000"), bash("sleep 1000", timeout_ms=10**9))
    assert "after 0.2 s" in reins.model.requests[0].body["tools"][0]["function"]["description"]
    assert "timed out after 0.2 s" in results[0] and "timed out after 0.3 s" in results[1]


def test_make_sees_an_edit_as_newer_than_what_it_built(reins):
    reins.files({"Makefile": "o: i\n\tcp i o\n", "i": "1\n", ".gitignore": "o\n"})
    commit_all(reins.project)

    def edit_in_a_later_tick(_):
        built = (reins.boxes()[0] / "workspace/o").stat().st_mtime
        wait_for(lambda: time.time() > built + 0.02)
        return write("i", "2\n")

    results = reins.run(bash("make -s"), edit_in_a_later_tick, bash("make -s; cat o"))
    assert results[2] == "2\n"


def test_an_exported_function_with_extended_patterns_carries_over(reins):
    define = (
        "mkdir d; cd d; shopt -s extglob\nf() { case $1 in @(a|b)) echo one;; esac; }; export -f f"
    )
    use = bash("shopt -q extglob || echo off; shopt -s extglob; f a; pwd")
    assert reins.run(bash(define), use, use)[1:] == ["off\none\n/workspace/d\n"] * 2


def test_a_state_that_cannot_be_read_back_costs_no_command(reins):
    """A turn's later calls may arrive while the prestarted bash is still reading the state."""
    spoil = "__save() { printf '(\\n#end\\n' >$state; }"
    find = 'state=$(declare -f __save | grep -o "/[^\']*shell-state"); '
    results = reins.run([bash(find + spoil), bash("pwd"), bash("pwd")])
    assert results[1:] == ["/workspace\n"] * 2


def test_a_read_only_timeout_costs_no_command(reins):
    define = "declare -rx TMOUT=0.001 LC_ALL=C.UTF-8"
    results = reins.run([bash(define)] + [bash(f"echo {i}") for i in range(20)])
    assert results[1:] == [f"{i}\n" for i in range(20)]
