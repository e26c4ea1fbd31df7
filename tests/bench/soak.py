"""Runs mixed work on one server, and fails if its memory or descriptor count grows. The argument
is the duration in minutes."""

import itertools
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from statistics import mean

from tests.bench.bench import edits, reads, source_files
from tests.support.files import commit_all
from tests.support.harness import Reins, wait_for
from tests.support.model import SILENCE, Status, Stream, bash, call, write
from tests.support.server import Server, read_events
from tests.support.sites import Sites

USERS, SAMPLES = 3, 30
MEMORY_SLACK, DESCRIPTOR_SLACK = 1.05, 4


class Soak:
    def __init__(self, reins, sites):
        self.reins, self.numbers, self.requests = reins, itertools.count(), itertools.count()
        self.ended = []
        reins.files(source_files(100))
        commit_all(reins.project)
        reins.entry["context"] = 16_000
        reins.agent.update(check="true", tools="bash read write edit glob grep task".split())
        self.steps = [
            *edits(2),
            call("grep", pattern="version 2"),
            bash(f'curl -sf -H "Authorization: Bearer $TOKEN" {sites.secure.url()} > fetched'),
            bash("sleep 100 & yes | head -c 3000000"),
            call("task", prompt="Look round."),
            write("/memories/me/note", "A note."),
        ]
        reins.model.script = self.reply
        self.server = Server(reins)
        self.users = [self.server.user(f"user{n}") for n in range(USERS)]
        self.server.start()

    def reply(self, request):
        said = " ".join(request.texts)
        if next(self.requests) % 100 == 99:
            return Status(500, headers={"retry-after-ms": 10})
        if "Wait for ever." in said:
            return Stream([SILENCE])
        if "Read much." in said:
            return reads(10) if request.turn < 5 else "Done."
        steps = self.steps if "Work." in said else reads(1)
        return steps[request.turn] if request.turn < len(steps) else "Done."

    def follow(self, user, id):
        with user.open("GET", f"/v1/jobs/{id}/events") as stream:
            next(event for event in read_events(stream) if is_end(event))
        user.wait(id)

    def round(self, user):
        work, fork, long, idle = (f"j{next(self.numbers)}" for _ in range(4))
        user.submit(idle, "Wait for ever.")
        user.submit(long, "Read much.")
        user.submit(work, "Work.")
        self.follow(user, work)
        assert b"+++ b/fetched" in user.ask("GET", f"/v1/jobs/{work}/changes.patch").body
        for path in ["overlay.zip", "trajectory.json"]:
            user.ask("GET", f"/v1/jobs/{work}/{path}", status=200)
        user.ask("POST", f"/v1/jobs/{work}/fork", {"id": fork, "turn": 7, "text": "On."}, 201)
        user.ask("POST", f"/v1/jobs/{idle}/cancel", {})
        for path in ["search?q=version", "jobs", "audit", "memories", "usage", "vms"]:
            user.get(f"/v1/{path}")
        for id, status in [(fork, "done"), (long, "done"), (idle, "cancelled")]:
            user.wait(id, status)
        assert b'"compact"' in user.ask("GET", f"/v1/jobs/{long}/events").body
        self.ended += [work, fork, long, idle]
        for id in [fork, long, idle]:
            wait_for(lambda id=id: user.ask("DELETE", f"/v1/jobs/{id}").status < 300)

    def work(self, seconds):
        deadline = time.monotonic() + seconds

        def keep_going(user):
            while time.monotonic() < deadline:
                self.round(user)

        with ThreadPoolExecutor(USERS) as pool:
            list(pool.map(keep_going, self.users))
        self.server.reload()
        self.reins.model.requests.clear()

    def sample(self):
        """Returns the megabytes, descriptors and threads in use while no job runs."""
        metrics = self.users[0].ask("GET", "/metrics").body.decode()
        status = Path(f"/proc/{self.server.running.process.pid}/status").read_text()
        return (
            int(re.search(r"VmRSS:\s+(\d+)", status)[1]) / 1000,
            int(re.search(r"^process_open_fds (\d+)", metrics, re.M)[1]),
            int(re.search(r"Threads:\s+(\d+)", status)[1]),
        )


def is_end(event):
    return event["data"].get("type") == "end"


def check_growth(samples):
    """The first third of the samples is ignored, since caches and thread pools grow during it."""
    third = len(samples) // 3
    middle, last = (
        list(zip(*part, strict=True)) for part in (samples[third:-third], samples[-third:])
    )
    print(f"memory: {mean(middle[0]):.1f} MB in the middle third, {mean(last[0]):.1f} in the last")
    print(f"descriptors: at most {max(middle[1])}, and {max(last[1])}")
    assert mean(last[0]) <= mean(middle[0]) * MEMORY_SLACK, "memory grows"
    assert max(last[1]) <= max(middle[1]) + DESCRIPTOR_SLACK, "descriptors leak"


def main():
    minutes, samples, began = float(sys.argv[1]), [], time.monotonic()
    with closing(Reins()) as reins, closing(Sites(reins)) as sites:
        soak = Soak(reins, sites)
        print("minute    jobs      MB     fds threads")
        for number in range(1, SAMPLES + 1):
            soak.work(max(began + minutes * 60 * number / SAMPLES - time.monotonic(), 1))
            samples.append(soak.sample())
            row = [(time.monotonic() - began) / 60, len(soak.ended), *samples[-1]]
            print("{:6.1f}{:8}{:8.1f}{:8}{:8}".format(*row), flush=True)
        soak.server.stop()
        assert not reins.model.violations and not reins.boxes()
    check_growth(samples)


if __name__ == "__main__":
    main()
