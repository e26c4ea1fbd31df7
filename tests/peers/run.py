"""Runs reins and its peers side by side. Arguments choose rows and harnesses; see README.md."""

import os
import resource
import sys
import tempfile

from tests.bench.scale import scale
from tests.peers import report, trials
from tests.peers.codex import Codex
from tests.peers.measures import ROWS
from tests.peers.mini_swe_agent import MiniSweAgent
from tests.peers.openai_agents import OpenaiAgents
from tests.peers.play import Play
from tests.peers.reins import Reins
from tests.peers.server import Server
from tests.web.network import keep_to_loopback

HARNESSES = {kind.name: kind for kind in (Reins, Codex, MiniSweAgent, OpenaiAgents)}


NAMES = [*ROWS, "scale", "trials", *HARNESSES]


def chosen(names):
    return [name for name in names if name in sys.argv[1:]] or list(names)


def compare(harnesses, rows):
    server = Server()
    for harness in harnesses:
        harness.set_up(server.url)
        # This warm-up checks the tools, fills the page cache and does any first-run work.
        with Play(server, harness, ["read", "edit", "proof"]):
            pass
    report.machine(harnesses)
    for row in rows:
        if row == "scale":
            report.heading("reins alone, at scale")
            scale(None)
        else:
            ROWS[row](server, harnesses)


def main():
    if unknown := set(sys.argv[1:]) - set(NAMES):
        sys.exit(f"Unknown: {' '.join(unknown)}. Choose from: {' '.join(NAMES)}")
    rows = chosen([*ROWS, "scale", "trials"])
    evaluators = trials.install_evaluators() if "trials" in rows else None
    rows = [row for row in rows if row != "trials"]
    names = ["reins"] if rows in ([], ["scale"]) else chosen(HARNESSES)
    if "reins" not in names and "scale" in rows:
        rows.remove("scale")
    harnesses = [HARNESSES[name]() for name in names]
    for harness in harnesses:
        harness.install()
    keep_to_loopback()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    # /tmp is often in memory, where a sync costs nothing.
    disk = os.environ.get("TMPDIR", "/var/tmp")
    with tempfile.TemporaryDirectory(prefix="reins-peers-", dir=disk) as tempfile.tempdir:
        os.chmod(tempfile.tempdir, 0o755)
        compare(harnesses, rows)
        if evaluators:
            trials.compare(evaluators)


if __name__ == "__main__":
    main()
