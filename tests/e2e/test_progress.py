"""What `run`, `wait` and `logs` show of a job, on a terminal and in a file."""

import os
import re
import signal
import threading
from contextlib import closing

import pyte
import pytest

from tests.support import wire
from tests.support.chat import Chats
from tests.support.harness import KEY, once, wait_for
from tests.support.live import gate
from tests.support.model import Reply, Stream, bash, by_turn, call, edit, read, write
from tests.support.screen import Screen


class Terminal(Screen):
    """Emulates the terminal that a command's stdout and stderr are on."""

    def __init__(self, reins, *arguments, columns=100):
        self.emulator = pyte.Screen(columns, 200)
        self.parser, self.parsed = pyte.ByteStream(self.emulator), 0
        super().__init__(reins, *arguments, streams=("stdout", "stderr"))
        self.resize(200, columns)

    @property
    def text(self):
        self.shows("")
        self.parser.feed(self.seen[self.parsed :])
        self.parsed = len(self.seen)
        return "\n".join(line.rstrip() for line in self.emulator.display).strip()

    def until(self, pattern):
        wait_for(lambda: re.search(pattern, self.text))
        return self

    def colour_of(self, text):
        row = next(n for n, line in enumerate(self.emulator.display) if text in line)
        return self.emulator.buffer[row][self.emulator.display[row].index(text)].fg

    def finish(self):
        wait_for(lambda: self.shows("") and self.running.process.poll() is not None)
        text = self.text
        os.close(self.near)
        os.close(self.far)
        self.running.finish(0)
        return text


def run_on_terminal(reins, *steps, **options):
    reins.model.script = list(steps)
    return Terminal(reins, "run", "Do it.", "-C", reins.project, "--id", "job", **options)


def written(file):
    return os.pread(file.fileno(), 1 << 24, 0).decode(errors="replace")


def lines(first, last):
    return "".join(f"  | {number}\n" for number in range(first, last + 1))


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_a_terminal_shows_the_start_the_latest_line_with_a_clock_and_the_end(reins):
    command = f"seq 30; printf 'Name? '; {gate('a')}; echo; seq 32 100; exit 3"
    terminal = run_on_terminal(reins, bash(command))
    terminal.until(re.escape(lines(1, 5)) + r"\[[1-9]\d*s\] Name\?$")
    reins.touch_in_box("a")
    shown = terminal.finish()
    assert f"{lines(1, 5)}  ... 90 more lines\n{lines(96, 100)}  [exit status 3]\n" in shown
    assert "s] " not in shown


def test_a_long_line_does_not_break_the_status_line_of_a_narrow_terminal(reins):
    command = f"seq 5; echo {'日本語' * 40}; {gate('a')}; echo {'x' * 90}; {gate('b')}; seq 9"
    terminal = run_on_terminal(reins, bash(command), columns=40).until(r"s\] 日")
    reins.touch_in_box("a")
    terminal.until(re.escape(lines(1, 5)) + r"\[\d+s\] x+$")
    reins.touch_in_box("b")
    assert "s] " not in terminal.finish()


def test_output_cannot_act_on_the_terminal(reins):
    noise = r"\033[2J\033[H\033]0;title\a\033[31mred\033c\302\233A\342\200\256\n"
    terminal = run_on_terminal(reins, Reply("Before.", [bash(f"printf '{noise}'; {gate('a')}")]))
    terminal.until(re.escape(r"  | red\x1bc\xc2\x9bA\xe2\x80\xae"))
    assert terminal.colour_of("| red") == "default" and not terminal.emulator.title
    reins.touch_in_box("a")
    assert "Before." in terminal.finish()


def test_the_check_has_a_clock(reins):
    reins.agent["check"] = f"echo checking; {gate('a')}"
    terminal = run_on_terminal(reins, "Done.").until(r"> check\n  \| checking\n\[check \d+s\]")
    reins.touch_in_box("a")
    assert terminal.finish().count("| checking") == 1


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_setup_has_its_own_output_and_clock(reins):
    reins.config["vms"] = {"box": {"driver": "local", "setup": f"echo {KEY}; seq 2 9; {gate('a')}"}}
    reins.agent["vm"] = "box"
    terminal = run_on_terminal(reins, bash("echo one; echo two"))
    terminal.until(
        r"running setup first\n  \| \*+\n" + re.escape(lines(2, 5)) + r"\[setup \d+s\] 9"
    )
    reins.touch_in_box("a")
    assert re.search(r"\| 5\n  setup ended after \d+s\n  \| one\n  \| two\n", terminal.finish())


def test_the_setup_of_the_check_is_shown_too(reins):
    reins.config["vms"] = {"box": {"driver": "local", "setup": "echo installing"}}
    reins.agent.update(vm="box", check="echo checking")
    reins.run("Done.")
    setup = r"  running setup first\n  \| installing\n  setup ended after \d+s\n"
    assert re.search(rf"> check\n{setup}  \| checking\n", reins.done.err)


def test_edits_are_short_coloured_diffs(reins):
    reins.agent["tools"] = ["edit", "write", "apply_patch"]
    reins.files({"a": "1\n2\n3\nold\n5\n6\n"})
    patch = "*** Begin Patch\n*** Update File: a\n@@\n 5\n-6\n+six\n*** End Patch"
    terminal = run_on_terminal(
        reins,
        edit("a", "1\n2\n3\nold\n5\n6", "1\n2\n3\nnew\n5\n6"),
        [edit("a", "absent", "unmade"), write("b", "line\n" * 50)],
        call("apply_patch", input=patch),
    )
    shown = terminal.finish()
    assert "> edit a\n    3\n  - old\n  + new\n    5\n> edit a\n  Error" in shown
    assert "> write b\n" + "  + line\n" * 12 + "  ... 38 more lines\n" in shown
    assert "> apply_patch a\n  Update File: a\n    5\n  - 6\n  + six\n" in shown
    assert [terminal.colour_of(text) for text in ("- old", "+ new")] == ["red", "green"]
    assert "unmade" not in shown


@pytest.mark.usefixtures("transport")
def test_a_file_gets_plain_and_bounded_output_under_each_call(reins):
    first = bash(f"printf 'Name? '; {gate('a')}; echo; seq 2 50; {gate('b')}; seq 51 100")
    reins.model.script = [[first, bash("echo quick >a; cat a")]]
    job = reins.start_job()
    wait_for(lambda: written(job.stderr).endswith("  | Name? "))
    assert "echo quick" not in written(job.stderr)
    reins.touch_in_box("a")
    wait_for(lambda: re.search(r"  \.\.\. \[\d+s\] 50\n", written(job.stderr)))
    reins.touch_in_box("b")
    shown = re.sub(r"  (\.\.\. \[|took ).*\n", "", job.finish(0).err)
    assert f"  | Name? \n{lines(2, 20)}  ... 75 more lines\n{lines(96, 100)}> bash echo" in shown
    assert "  | quick\n  changed a\n" in shown and "\033" not in shown


@pytest.mark.usefixtures("transport")
def test_logs_reads_as_a_transcript(reins):
    reins.files({"a": "old\n", "b": "other\n"})
    calls = [read("a"), read("b"), edit("a", "old", "new"), bash("seq 100")]
    reins.run(Reply("Looking.", calls, reasoning=["Hm."]))
    shown = reins("logs", "job").out
    assert shown.startswith("task: Do the task.\n--- turn 1\nthinking: Hm.\nLooking.\n> read ")
    assert "> read a\n  |      1\told\n" in shown and "> read b\n  |      1\tother\n" in shown
    assert "> edit a\n  - old\n  + new\n  | Edited a" in shown
    assert f"> bash seq 100\n{lines(1, 100)}" in shown
    assert shown.endswith("--- turn 2\nFinished.\n--- done\n") and shown.count("> read") == 2


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_other_processes_get_the_output_so_far_and_then_the_rest(reins):
    reins.model.script = [bash(f"echo 1; {gate('a')}; echo 2 {KEY}; {gate('b')}; echo 3")]
    job = reins.start_job()
    wait_for(lambda: reins.box_has("a.waits"))
    logs, waiter = reins.start("logs", "-f", "job"), reins.start("wait", "job")
    as_json = reins.start("logs", "-f", "--json", "job")
    for text, name in [("  | 1\n", "a"), ("  | 2 ***", "b")]:
        wait_for(lambda text=text: text in written(logs.stdout) and text in written(waiter.stderr))
        reins.touch_in_box(name)
    job.finish(0)
    assert logs.finish(0).out == reins("logs", "job").out
    assert as_json.finish(0).out == reins("logs", "--json", "job").out
    assert f"  | 1\n  | 2 {'*' * len(KEY)}\n  | 3\n" in waiter.finish(0).err


@pytest.mark.usefixtures("transport")
def test_thinking_and_text_stream_to_another_process(reins):
    following, seen = threading.Event(), threading.Event()

    def pieces():
        yield wire.chunk({"reasoning_content": "Hm."}) + wire.chunk({"content": "First half, "})
        seen.wait(60)
        yield wire.chunk({"content": "second half."}) + wire.chunk(stop="stop") + wire.DONE

    reins.model.script = [bash(f"echo 1; {gate('a')}"), once(following.is_set, Stream(pieces()))]
    job = reins.start_job()
    wait_for(lambda: reins.box_has("a.waits"))
    logs = reins.start("logs", "-f", "job")
    wait_for(lambda: "  | 1\n" in written(logs.stdout))
    following.set()
    reins.touch_in_box("a")
    wait_for(lambda: written(logs.stdout).endswith("--- turn 2\nthinking: Hm.\nFirst half, "))
    seen.set()
    job.finish(0)
    assert logs.finish(0).out == reins("logs", "job").out


def test_a_suspended_viewer_holds_nothing_up(reins):
    flood = bash("seq 100000")
    reins.agent["limits"] = {"repeats": 0}
    reins.entry["context"] = 10**7
    reins.model.script = [bash(f"echo 1; {gate('a')}"), *[flood] * 20]
    job = reins.start_job()
    wait_for(lambda: reins.box_has("a.waits"))
    logs = reins.start("logs", "-f", "job")
    wait_for(lambda: "  | 1\n" in written(logs.stdout))
    logs.signal(signal.SIGSTOP)
    reins.touch_in_box("a")
    job.finish(0)
    shown = logs.signal(signal.SIGCONT).finish(0).out
    assert shown.count("  | 100000\n") == 20 and shown.endswith("--- done\n")


def test_output_continues_when_another_process_attaches_to_the_command(reins):
    reins.model.script = by_turn(bash(f"echo 1; {gate('a')}; echo 2; {gate('b')}"))
    killed = reins.start_job()
    wait_for(lambda: "  | 1\n" in written(killed.stderr))
    killed.kill()
    for socket in (reins.state / "feeds").iterdir():
        os.utime(socket, (0, 0))
    reins.touch_in_box("a")
    resumed = reins.start("resume", "job")
    wait_for(lambda: re.search(r"> bash .*\n  \| 1\n  \| 2\n", written(resumed.stderr)))
    reins.touch_in_box("b")
    assert resumed.finish(0).err.count("  | 1\n") == 1
    assert not list((reins.state / "feeds").iterdir())


@pytest.mark.long
def test_a_client_shows_output_once_across_a_restart_of_the_server(reins, server):
    reins.model.script = by_turn(bash(f"echo 1; {gate('a')}; echo 2; {gate('b')}"))
    ann = server.user("ann")
    ann.submit()
    reins.env["REINS_TOKEN"] = ann.token
    logs = reins.start("logs", "-f", "job", "--server", server.url)
    wait_for(lambda: "  | 1\n" in written(logs.stdout))
    server.kill()
    reins.touch_in_box("a")
    server.start()
    wait_for(lambda: "  | 2\n" in written(logs.stdout))
    reins.touch_in_box("b")
    assert re.findall(r"  \| (.*)", logs.finish(0).out) == ["1", "2"]


@pytest.mark.usefixtures("transport")
def test_chat_shows_output_when_it_attaches_during_a_command(reins):
    reins.model.script = [bash(f"seq 30; {gate('a')}")]
    job = reins.start_job()
    wait_for(lambda: reins.box_has("a.waits"))
    with closing(Chats(reins)) as chats:
        chat = chats.open("job")
        chat.wait(lambda: re.search(r"\| 4 \| 5 .*\[\d+s\] 30", chat.text))
        reins.touch_in_box("a")
        chat.sees("| 5 ... 20 more lines | 26")
        job.finish(0)
