"""A scripted MCP server, with faults. As a program it speaks stdio; its argument is its plan.

The plan may have "older", "discovery" (silent or fatal), "version", "tools", "page" and "log",
and over HTTP "status" and "token".
It needs only the standard library, so that it runs in a box.
"""

import json
import os
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

CURRENT = "2026-07-28"
ANY = {"type": "object"}
TOOLS = [
    {"name": "do", "inputSchema": ANY},
    {"name": "look", "inputSchema": ANY, "annotations": {"readOnlyHint": True}},
]


def text(words):
    return {"content": [{"type": "text", "text": words}]}


def page(plan, cursor):
    tools, size, start = plan.get("tools", TOOLS), plan.get("page", 1000), int(cursor or 0)
    more = {"nextCursor": str(start + size)} if start + size < len(tools) else {}
    return {"tools": tools[start : start + size], **more}


def act(params):
    """Does what a call's arguments say. Bytes are sent unchanged, and None sends no reply."""
    match params["arguments"]:
        case {"say": words, **rest}:
            return text(words * rest.get("times", 1))
        case {"result": result}:
            return result
        case {"result_file": path}:
            return json.loads(Path(path).read_text())
        case {"raw": raw}:
            return raw.encode()
        case {"state": state} if params.get("requestState") != state:
            return {"resultType": "input_required", "requestState": state}
        case {"variable": name}:
            return text(os.environ.get(name, "unset"))
        case {"copy": source, "to": target}:
            Path(target).write_text(Path(source).read_text())
        case {"die": words}:
            sys.exit(words)
        case {"silent": _}:
            return None
    return text(f"{os.getpid()} in {os.getcwd()}")


def answer(plan, message):
    method, params = message.get("method"), message.get("params", {})
    if "log" in plan:
        with open(plan["log"], "a") as log:
            print(json.dumps(message), file=log)
    if "id" not in message or not method:
        return None
    reply = {"jsonrpc": "2.0", "id": message["id"]}
    if method == "server/discover" and plan.get("discovery"):
        return None if plan["discovery"] == "silent" else sys.exit("unknown method")
    if method == "server/discover" and not plan.get("older"):
        result = {"supportedVersions": [CURRENT], "capabilities": {"tools": {}}}
    elif method == "initialize":
        result = {"protocolVersion": plan.get("version", "2025-06-18"), "capabilities": {}}
    elif method == "tools/list":
        result = page(plan, params.get("cursor"))
    elif method == "tools/call" and "error" not in params["arguments"]:
        result = act(params)
    else:
        return json.dumps({**reply, "error": {"code": -32601, "message": "not here"}}).encode()
    return json.dumps({**reply, "result": result}).encode() if isinstance(result, dict) else result


def serve_stdio(plan):
    out, held = sys.stdout.buffer, []
    out.write(b"A banner, where none belongs.\n")
    for line in sys.stdin.buffer:
        message = json.loads(line)
        arguments = message.get("params", {}).get("arguments", {})
        while "flood" in arguments:
            out.write(arguments["flood"].encode() * 10000)
        while "stuck" in arguments:
            time.sleep(1)
        for method in arguments.get("ask", []):
            out.write(
                json.dumps({"jsonrpc": "2.0", "id": method, "method": method}).encode() + b"\n"
            )
        held.append(answer(plan, message))
        while held and "hold" not in arguments:
            out.write((held.pop() or b"") + b"\n")
        out.flush()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        try:
            super().handle()
        except OSError:
            pass

    def send(self, status, body=b"", **headers):
        lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
        head = f"HTTP/1.1 {status} -\r\n{lines}Content-Length: {len(body)}\r\n\r\n"
        self.wfile.write(head.encode() + body)

    def do_DELETE(self):
        self.server.seen.append((self.headers, {"method": "DELETE"}))
        self.send(200)

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        arguments = message.get("params", {}).get("arguments", {})
        self.server.seen.append((self.headers, message))
        status = arguments.get("status", self.server.plan.get("status"))
        token = self.server.plan.get("token")
        if token and self.headers["Authorization"] != f"Bearer {token}":
            status = 401
        self.close_connection = any(key in arguments for key in ("cut", "silent", "flood"))
        if status:
            self.send(status, f"you sent {self.headers['Authorization']}".encode(), Location="/x")
        elif "flood" in arguments:
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
            while True:
                self.wfile.write(arguments["flood"].encode() * 10000)
        elif "silent" in arguments:
            self.rfile.read(1)
        elif "cut" not in arguments:
            body = answer(self.server.plan, message)
            session = {"Mcp_Session_Id": "one"} if message.get("method") == "initialize" else {}
            self.send(200 if body else 202, body or b"", Content_Type="application/json", **session)


class HttpServer(ThreadingHTTPServer):
    def __init__(self, **plan):
        super().__init__(("127.0.0.1", 0), Handler)
        self.plan, self.seen = plan, []
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}/mcp"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def methods(self):
        return [message.get("method") for _, message in self.seen]

    def close(self):
        self.shutdown()
        self.server_close()


def command(path=__file__, **plan):
    return ["/usr/bin/python3", "-I", str(path), json.dumps(plan)]


if __name__ == "__main__":
    serve_stdio(json.loads(sys.argv[1]))
