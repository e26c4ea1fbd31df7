"""The rows of the comparison. Each takes the server and the harnesses, and prints its part."""

from functools import partial
from statistics import median
from time import perf_counter, process_time

from tests.peers import floor, processes, report
from tests.peers.play import Play

STARTS, ROUNDS, REPEATS, TURNS = 7, 5, 3, 30
WARM_UP = ["read", "edit"]
FEW, MANY, SEPARATE = 50, 250, 4
SYNCS, REQUEST, BASH, SSH = "two syncs", "a bare request", "bash -c true", "ssh with ControlMaster"


def in_rounds(rounds, measures):
    """Interleaves the measurements, so that a load spike does not affect only one of them."""
    rows = [[measure() for measure in measures.values()] for _ in range(rounds)]
    columns = zip(measures, zip(*rows, strict=True), strict=True)
    return {name: report.figure(name, values, "ms") for name, values in columns}


def each_of(harnesses, measure, *arguments):
    return {harness.name: partial(measure, harness, *arguments) for harness in harnesses}


def against_peers(figures, harnesses, times, text, more_is_better=False):
    peers = [harness.name for harness in harnesses if harness.name != "reins"]
    if peers and "reins" in figures:
        pick_best = max if more_is_better else min
        best = pick_best(peers, key=figures.get)
        ratio = figures["reins"] / figures[best]
        report.at_least(f"{text} {best}", ratio if more_is_better else 1 / ratio, "x", times)


def start_time(harness, server):
    with Play(server, harness, ["read"]) as play:
        play.until(1)
    return (play.jobs[0].asked[0] - play.began) * 1000


def start(server, harnesses):
    report.heading("Process start to the first model request")
    figures = in_rounds(STARTS, each_of(harnesses, start_time, server))
    against_peers(figures, harnesses, 10, "10 times faster than")


def turn_time(harness, server, kind):
    """The first steps are not timed, since they start a box or load code lazily."""
    first = ["proof", "bash"] if kind == "bash" else [kind] * 2
    with Play(server, harness, first + [kind] * TURNS) as play:
        play.until(len(first))
        play.settle()
    return median(play.jobs[0].turn_times()[len(first) :]) * 1000


def file_turn(kind, server, harnesses):
    report.heading(f"Time added to a turn: {kind}")
    floors = {SYNCS: floor.two_syncs, REQUEST: partial(floor.bare_request, server)}
    figures = in_rounds(ROUNDS, each_of(harnesses, turn_time, server, kind) | floors)
    times = {"read": 4, "edit": 10}[kind]
    against_peers(figures, harnesses, times, f"{times} times faster than")
    if "reins" in figures:
        over = figures["reins"] - figures[SYNCS] - figures[REQUEST]
        report.at_most("within 1 ms of the syncs and the request", over, "ms", 1)


def bash_turn(server, harnesses):
    report.heading("Time added to a turn: bash true")
    floors = {SSH: floor.ssh_with_master, BASH: floor.bare_bash, SYNCS: floor.two_syncs}
    figures = in_rounds(ROUNDS, each_of(harnesses, turn_time, server, "bash") | floors)
    against_peers(figures, harnesses, 2, "twice as fast as")
    if "reins" in figures:
        report.at_least("3 times faster than ssh", figures[SSH] / figures["reins"], "x", 3)
        over = figures["reins"] - figures[BASH] - figures[SYNCS]
        report.at_most("within 3 ms of bash and the syncs", over, "ms", 3)


def waiting(server, harness, count, each):
    """Each process's memory while all its jobs wait for their third reply."""
    with Play(server, harness, WARM_UP, count, each) as play:
        play.until(len(WARM_UP))
        play.settle()
        return [processes.memory(process.pid) for process in play.processes]


def further_job(server, harness):
    [few], [many] = waiting(server, harness, 1, FEW), waiting(server, harness, 1, MANY)
    return [(b - a) / (MANY - FEW) for a, b in zip(few, many, strict=True)]


def memory(server, harnesses):
    report.heading("Memory for each further job that waits on the model")
    resident, private = {}, {}

    def show(name, pairs):
        columns = zip(("RSS", "private"), zip(*pairs, strict=True), strict=True)
        return [report.figure(f"{name}: {kind}", values, "MB") for kind, values in columns]

    for harness in harnesses:
        name = harness.name
        if harness.shares_process:
            pairs = [further_job(server, harness) for _ in range(REPEATS)]
            resident[name], private[name] = show(f"{name}, all in one process", pairs)
        if name != "reins":  # a peer's whole process is what the goal compares with
            pairs = waiting(server, harness, SEPARATE, 1)
            resident[name], private[name] = show(f"{name}, a process each", pairs)
    against_peers(resident, harnesses, 100, "RSS, a hundredth of")
    against_peers(private, harnesses, 100, "private, a hundredth of")


def turn_rate(server, harness, crowd):
    """Turns a second, and the share of one core that the server took meanwhile."""
    with Play(server, harness, WARM_UP + ["read", "edit"] * (TURNS // 2), *crowd) as play:
        play.until(len(WARM_UP))
        play.settle()
        began, used = perf_counter(), process_time()
        play.until(play.last)
        seconds, used = perf_counter() - began, process_time() - used
    return len(play.jobs) * TURNS / seconds, used / seconds


def throughput(server, harnesses):
    report.heading("Turns a second with file tools, as processes x jobs in each")
    figures = {}
    for harness in harnesses:
        # The runs that pick the best concurrency are not counted, since the best is partly luck.
        crowd = max(harness.crowds, key=partial(turn_rate, server, harness))
        runs = [turn_rate(server, harness, crowd) for _ in range(REPEATS)]
        name = f"{harness.name}, {crowd[0]} x {crowd[1]}"
        figures[harness.name] = report.figure(name, [rate for rate, _ in runs], "/s")
        report.figure("  the server's use of one core", [share * 100 for _, share in runs], "%")
    against_peers(figures, harnesses, 15, "15 times", more_is_better=True)
    if "reins" in figures:
        report.at_least("2,000", figures["reins"], "/s", 2000)


ROWS = {
    "start": start,
    "read": partial(file_turn, "read"),
    "edit": partial(file_turn, "edit"),
    "bash": bash_turn,
    "memory": memory,
    "throughput": throughput,
}
