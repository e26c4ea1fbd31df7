"""Measures a VM's time to wake, and a command's time over a slow link."""

import queue
import socket
import threading
import time
from statistics import median

from tests.bench.bench import report
from tests.support.model import bash
from tests.support.sshd import Listener, Sshd

ROUND_TRIP_S = 0.05


class SlowLink(Listener):
    def __init__(self, port):
        self.target = port
        super().__init__()

    def serve(self, near):
        far = socket.create_connection(("127.0.0.1", self.target))
        far.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for source, sink in [(near, far), (far, near)]:
            line = queue.SimpleQueue()
            threading.Thread(target=self.receive, args=(source, line), daemon=True).start()
            threading.Thread(target=self.deliver, args=(line, sink), daemon=True).start()

    def receive(self, source, line):
        data = b"x"
        while data:
            try:
                data = source.recv(1 << 20)
            except OSError:
                data = b""
            line.put((time.perf_counter() + ROUND_TRIP_S / 2, data))

    def deliver(self, line, sink):
        try:
            while (item := line.get())[1]:
                time.sleep(max(0, item[0] - time.perf_counter()))
                sink.sendall(item[1])
            sink.shutdown(socket.SHUT_WR)
        except OSError:
            pass


def turn_ms(bench, steps, pause=0):
    """Returns the median turn time, leaving out the first turn, which creates the VM."""
    job = bench.start([*steps, "Done."])
    bench.model.pause = pause
    job.finish(0, 600)
    return median(bench.model.turn_times()[2:]) * 1000


def wake(bench):
    steps = [bash("sleep 1000 &"), *[bash("true")] * 40]
    awake = turn_ms(bench, steps, 0.1)
    bench.reins.config["vms"] = {"box": {"idle_s": 0.02}}
    asleep = turn_ms(bench, steps, 0.1)
    del bench.reins.config["vms"]
    report("a command on a sleeping box", asleep, "ms")
    report("of which for waking", asleep - awake, "ms", 5)


def slow_link(bench):
    sshd = Sshd(bench.reins.folder / "sshd")
    link = SlowLink(sshd.port)
    bench.reins.config["vms"] = {"far": sshd.vm(link.port)}
    trips = turn_ms(bench, [bash(f"echo {n} > file") for n in range(30)]) / 1000 / ROUND_TRIP_S
    report("round trips per command, with 50 ms of delay", trips, "", 1.5)
    del bench.reins.config["vms"]
    link.close()
    sshd.close()


def vms(bench):
    wake(bench)
    slow_link(bench)
