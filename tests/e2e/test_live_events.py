"""What `GET /v1/jobs/ID/events?live=1` streams while a job runs."""

import threading
import time

import pytest

from tests.support import wire
from tests.support.cluster import Servers
from tests.support.harness import KEY, once, wait_for
from tests.support.live import LiveStream, gate
from tests.support.model import Call, Stream, bash, by_turn, call
from tests.support.server import read_events

STARS = "*" * len(KEY)


@pytest.fixture
def ann(server):
    return server.user("ann")


def watch(reins, user, *steps, type="output"):
    """Submits a job whose first reply waits until the stream is open."""
    opened = threading.Event()
    reins.model.script = [once(opened.is_set, steps[0]), *steps[1:]]
    user.submit()
    stream = LiveStream(user, type)
    opened.set()
    return stream


def begin(reins, user, command):
    """Submits a job, and returns when its command has reached the gate "a"."""
    reins.model.script = by_turn(bash(command))
    user.submit()
    wait_for(lambda: reins.box_has("a.waits"))


@pytest.mark.smoke
def test_output_arrives_while_the_command_runs(reins, ann):
    command = f"printf 'Name? '; {gate('a')}; echo two >&2"
    stream = watch(reins, ann, Call("bash", {"command": command}, id="c1")).until("Name? ")
    plain = ann.open("GET", "/v1/jobs/job/events")
    reins.touch_in_box("a")
    assert stream.finish().text == "Name? two\n" and stream.has_no_gaps()
    assert {piece["call"] for piece in stream.pieces} == {"c1"}
    assert [event["data"] for event in read_events(plain)] == reins.events()


def test_characters_sequences_and_secrets_may_be_cut_anywhere(reins, ann):
    halves = [r"1\346\227", r"\245 2\033[3", f"1m 3 {KEY[:9]}", rf"{KEY[9:]}\033]0;x\a\a\r4"]
    command = "".join(f"printf -- '{half}'; {gate(n)}; " for n, half in enumerate(halves))
    stream = watch(reins, ann, bash(command))
    for number, end in enumerate(["1", " 2", " 3 ", "4"]):
        assert stream.until(end).text.endswith(end)
        reins.touch_in_box(str(number))
    assert stream.finish().text == f"1日 2 3 {STARS}\\x07\n4" and stream.has_no_gaps()


@pytest.mark.parametrize("type, field", [("text", "content"), ("thinking", "reasoning_content")])
def test_a_secret_in_a_reply_is_redacted_across_its_pieces(reins, ann, type, field):
    seen = threading.Event()

    def pieces():
        yield wire.chunk({field: f"It is {KEY[:7]}"})
        seen.wait(60)
        yield wire.chunk({field: f"{KEY[7:]}, or sk"}) + wire.chunk(stop="stop") + wire.DONE

    stream = watch(reins, ann, Stream(pieces()), type=type).until("It is ")
    seen.set()
    assert stream.finish().text.startswith(f"It is {STARS}, or sk")


def test_each_late_viewer_gets_the_output_so_far(reins, ann):
    begin(reins, ann, f"echo one; {gate('a')}; echo two")
    streams = [LiveStream(ann).until("one\n") for _ in range(2)]
    reins.touch_in_box("a")
    assert [stream.finish().text for stream in streams] == ["one\ntwo\n"] * 2


def test_the_backlog_is_bounded(reins, ann):
    begin(reins, ann, f"seq 200000; {gate('a')}")
    for stream in [LiveStream(ann).until("\n200000\n") for _ in range(2)]:
        assert 30_000 < len(stream.text) <= 32 * 1024 and not stream.has_no_gaps()
    reins.touch_in_box("a")


def test_a_flood_is_thinned_out_and_a_stalled_viewer_holds_nothing_up(reins, ann):
    began = time.monotonic()
    stream = watch(reins, ann, bash("yes 'some output' | head -c 60M; echo; echo last"))
    ann.wait()
    allowed = 40_000 + 66_000 * (time.monotonic() - began)
    assert stream.finish().text.endswith("\nlast\n") and len(stream.text) < allowed


def test_waiting_for_a_background_command_streams_too(reins, ann):
    start = bash(f"echo one; {gate('a')}; echo two", background=True)
    stream = watch(reins, ann, start, call("process", id="bg1", action="wait")).until("one\n")
    reins.touch_in_box("a")
    assert stream.finish().text == "one\ntwo\n"


def test_the_check_streams(reins, ann):
    reins.agent["check"] = f"echo checking; {gate('a')}"
    stream = watch(reins, ann, "Done.").until("checking\n")
    reins.touch_in_box("a")
    assert all(piece["check"] and "call" not in piece for piece in stream.finish().pieces)
    assert stream.pieces[0]["text"] == ""


def test_output_continues_after_a_lost_connection(reins, relay, ann):
    here = reins.folder
    command = f"echo one; {gate('a', here)}; echo two; {gate('b', here)}"
    stream = watch(reins, ann, bash(command)).until("one\n")
    relay.cut()
    (here / "a").touch()
    stream.until("two\n")
    (here / "b").touch()
    assert stream.finish().text == "one\ntwo\n" and stream.has_no_gaps()


@pytest.mark.long
def test_output_streams_through_a_server_that_does_not_run_the_job(reins, postgres):
    servers = Servers(reins, postgres)
    try:
        ann, home = servers.user("ann"), servers[0].reins
        begin(home, ann, f"seq 1000; {gate('a')}; echo two; {gate('b')}")
        streams = [LiveStream(servers[1].acting(ann)).until("\n1000\n") for _ in range(2)]
        home.touch_in_box("a")
        for stream in streams:
            stream.until("two\n")
        home.touch_in_box("b")
        lines = [*map(str, range(1, 1001)), "two"]
        assert [stream.finish().text.split() for stream in streams] == [lines] * 2
    finally:
        servers.close()
