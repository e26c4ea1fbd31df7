"""How long one job's turns take while another user's job does heavy work on the same server."""

import time

from tests.bench.bench import report, source_files
from tests.bench.large_file import MAKE
from tests.support.files import put_files
from tests.support.harness import Reins, wait_for
from tests.support.model import Reply, bash, call, read
from tests.support.server import Server

FILES = 20_000
PAUSE_S = 0.02


class Scene:
    """The model's side of both jobs. The light one reads a file every turn until it is stopped."""

    def __init__(self, heavy_step):
        self.heavy_step, self.is_over = heavy_step, False
        self.answered, self.turns = None, []

    def __call__(self, request):
        if "Heavy." in request.texts[0]:
            return "Done." if request.turn else self.heavy_step
        if self.answered:
            self.turns.append(request.time - self.answered)
        time.sleep(PAUSE_S)
        self.answered = time.monotonic()
        return "Done." if self.is_over else read("note.txt")


def slowest_turn(light, heavy, name, project, step):
    scene = light.server.reins.model.script = Scene(step)
    light.submit(name, "Light.", project="small")
    wait_for(lambda: len(scene.turns) >= 3)
    if step:
        heavy.submit(name, "Heavy.", project=project)
        wait_for(lambda: heavy.status(name) not in ("queued", "running"), 300, every=0.2)
        heavy.wait(name)
        heavy.ask("GET", f"/v1/jobs/{name}/overlay.zip", status=200)
    else:
        wait_for(lambda: len(scene.turns) >= 100)
    scene.is_over = True
    light.wait(name)
    return max(scene.turns[2:])


def fairness(_):
    reins = Reins()
    reins.files(source_files(FILES))
    reins.entry["context"] = 10**7
    reins.agent["limits"] = {"repeats": 0, "turns": 100_000}
    server = Server(reins)
    small = put_files(reins.folder / "small", {"note.txt": "A note.\n"})
    reins.config["projects"]["small"] = {"path": str(small)}
    greps = Reply(calls=[call("grep", pattern=rf"\w+_{n}\s+missing") for n in range(10)])
    try:
        users = server.user("light"), server.user("heavy")
        report(
            "a job's slowest turn, alone (the floor)", slowest_turn(*users, "a", None, None), "s"
        )
        seconds = slowest_turn(*users, "b", "app", greps)
        report(f"  during a scan and ten greps of {FILES:,} files", seconds, "s", 0.1)
        seconds = slowest_turn(*users, "c", "small", bash(MAKE))
        report("  while a 200 MB file is stored and downloaded", seconds, "s", 0.1)
    finally:
        server.stop()
        reins.close()
