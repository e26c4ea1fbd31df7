"""What an MCP call adds to a turn."""

import json
import socket
import subprocess
import time
from statistics import median

from tests.bench.bench import Bench, report
from tests.bench.tools import CALLS
from tests.support.mcp_server import HttpServer, command
from tests.support.model import call

SCHEMA = {"type": "object", "properties": {"say": {"type": "string"}}, "required": ["say"]}
TOOLS = [{"name": "do", "inputSchema": SCHEMA}]
PARAMS = {"name": "do", "arguments": {"say": "a"}}
MESSAGE = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": PARAMS}).encode()


def bare(send, receive):
    """Measures the MCP server's own time, using a minimal client."""
    times = []
    for _ in range(CALLS):
        began = time.perf_counter()
        send()
        receive()
        times.append(time.perf_counter() - began)
    return median(times) * 1000


def bare_stdio():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command(), **pipes) as child:
        return bare(lambda: child.stdin.write(MESSAGE + b"\n"), lambda: child.stdout.read(4096))


def bare_http(server):
    """Replays reins's last request, so that parsing the same headers counts as the server's
    time."""
    headers, message = server.seen[-1]
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    request = (
        f"POST /mcp HTTP/1.1\r\n{head}\r\n{json.dumps(message, separators=(',', ':'))}".encode()
    )
    with socket.create_connection(server.server_address) as link:
        return bare(lambda: link.sendall(request), lambda: link.recv(4096))


def mcp(_):
    bench, server = Bench(files=1), HttpServer(tools=TOOLS)
    bench.reins.agent.update(tools=["s"], limits={"repeats": 0, "turns": 2 * CALLS + 1})
    ways = [
        ("stdio", {"command": command(tools=TOOLS)}, bare_stdio),
        ("HTTP", {"url": server.url}, lambda: bare_http(server)),
    ]
    try:
        for name, entry, own_time in ways:
            bench.reins.config["tools"] = {"s": {"kind": "mcp", **entry}}
            # A call with wrong arguments is logged like any other but does nothing, so it is the
            # baseline. The two kinds of call alternate, so that both see the same load.
            bench.start([*[call("s__do"), call("s__do", say="a")] * CALLS, "Done."]).finish(0)
            times = bench.model.turn_times()
            logged, whole = median(times[0::2]) * 1000, median(times[1::2]) * 1000
            events = bench.reins.events(f"job{bench.jobs}")
            results = [e["data"]["text"] for e in events if e["type"] == "result"]
            assert results[1::2] == ["a"] * CALLS
            added = whole - logged - own_time()
            report(f"an mcp call by {name}, beyond itself and its log entry", added, "ms", 1)
    finally:
        server.close()
        bench.reins.close()
