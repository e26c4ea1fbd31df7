"""The flows, while the server is killed at seeded moments. A flow's own checks show that no command
ran twice, and `Managed.close` that a client which reconnects has missed no event."""

import math
import os
import random
import threading

import pytest

from tests.managed.client import Managed
from tests.managed.flows import all_flows
from tests.support.harness import Reins
from tests.support.server import Server

FLOWS = all_flows()
KILLS = math.ceil(int(os.environ.get("REINS_KILLS", "50")) / len(FLOWS))  # for each flow
SEED = os.environ.get("REINS_SEED", "1")
APIS = ["anthropic", "chat", "responses"]


class Killer(threading.Thread):
    """Kills the server soon after a request of the client, so that a slow machine does not move the
    kills out of the work."""

    def __init__(self, managed, choose, count):
        super().__init__()
        self.server, self.choose, self.count = managed.server, choose, count
        self.kills, self.is_over, self.failure = 0, False, None
        self.requests = threading.Semaphore(0)
        managed.on_request = lambda _: self.requests.release()

    def run(self):
        try:
            while self.kills < self.count and self.wait_for_moment():
                self.server.kill()
                self.kills += 1
                self.server.start()
        except BaseException as error:
            self.failure = error

    def wait_for_moment(self):
        while self.requests.acquire(blocking=False):
            pass
        for _ in range(self.choose.randint(1, 6)):
            while not self.is_over and not self.requests.acquire(timeout=0.05):
                pass
        threading.Event().wait(self.choose.expovariate(1 / self.choose.choice([0.003, 0.1])))
        return not self.is_over

    def finish(self):
        self.is_over = True
        self.join()
        assert self.failure is None


def run_once(flow, choose, max_kills):
    reins = Reins(choose.choice(APIS))
    server = Server(reins)
    managed = Managed(server)
    managed.restarts = True
    killer = Killer(managed, choose, max_kills)
    killer.start()
    try:
        try:
            flow(managed)
        finally:
            killer.finish()
        managed.close()
        assert reins.model.violations == []
    finally:
        server.stop()
        reins.close()
    return killer.kills


@pytest.mark.parametrize("name", FLOWS)
def test_flow_survives_kills(name):
    choose, left = random.Random(f"{SEED} {name}"), KILLS
    while left:
        left -= run_once(FLOWS[name], choose, left)
