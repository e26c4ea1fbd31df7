"""What a tool from the config adds to a turn."""

import socket
import time
from statistics import median

from tests.bench.bench import Bench, report
from tests.support.model import call
from tests.support.service import Service, add_tool

CALLS = 300


def bare_call(service):
    """Measures the service's own time, using a minimal client on a keep-alive connection."""
    times = []
    with socket.create_connection(service.server_address) as link:
        for _ in range(CALLS):
            began = time.perf_counter()
            link.sendall(b"GET /1 HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer a\r\n\r\n")
            link.recv(4096)
            times.append(time.perf_counter() - began)
    return median(times) * 1000


def turn(bench, step):
    bench.start([*[step] * CALLS, "Done."]).finish(0)
    return median(bench.model.turn_times()[1:]) * 1000


def tools(_):
    bench, service = Bench(files=1), Service()
    reins = bench.reins
    reins.env["TOKEN"] = "token-of-the-bench"
    reins.config["secrets"] = {"token": {"env": "TOKEN", "hosts": [service.host]}}
    reins.agent["limits"]["turns"] = CALLS + 1
    url, parameters = service.url + "/{{n}}", {"n": {"type": "integer"}}
    add_tool(reins, "get", "http", url=url, parameters=parameters, secret="token")
    (reins.folder / "empty.db").touch()
    add_tool(reins, "query", "sql", sqlite=str(reins.folder / "empty.db"))
    try:
        # A call with wrong arguments is logged like any other but does nothing: the baseline.
        logged, whole = turn(bench, call("get")), turn(bench, call("get", n=1))
        assert len(service.seen) == CALLS
        added = whole - logged - bare_call(service)
        report("time added per turn: http, with the service's own", whole, "ms")
        report("an http call, beyond itself and its log entry", added, "ms", 1)
        report(
            "time added per turn: sql on SQLite", turn(bench, call("query", query="SELECT 1")), "ms"
        )
    finally:
        service.close()
        reins.close()
