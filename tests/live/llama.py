"""Gets llama.cpp's server and a model for it, and runs it on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support.harness import wait_for

HERE = Path(__file__).parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "reins-live"
HUB_NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"


def run_or_fail(command, remedy):
    command = list(map(str, command))
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        pytest.fail(f"{' '.join(command)} failed:\n{done.stdout[-2000:]}\n{remedy}", pytrace=False)


def find_server():
    if found := shutil.which("llama-server"):
        return Path(found)
    prefix = CACHE / "llama.cpp"
    program = prefix / "bin/llama-server"
    if program.exists():
        return program
    remedy = "Put llama.cpp's llama-server on PATH"
    if not shutil.which("micromamba"):
        pytest.fail(f"{remedy}, or micromamba, which can install it.", pytrace=False)
    print(f"\nInstalling conda-forge's llama.cpp in {prefix}")
    source = ["--override-channels", "-c", "conda-forge", "llama.cpp=*=cpu*"]
    run_or_fail(["micromamba", "create", "-y", "-p", prefix, *source], f"{remedy}.")
    return program


def find_model():
    """Returns the server's arguments that name the model."""
    if given := os.environ.get("REINS_LIVE_MODEL"):
        if not Path(given).is_file():
            pytest.fail(f"REINS_LIVE_MODEL must name a GGUF file: {given}", pytrace=False)
        return ["--model", Path(given)]
    model = CACHE / f"{HUB_NAME.split('/')[1]}.gguf"
    if not model.exists():
        print(f"\nFetching {HUB_NAME} into {CACHE}")
        remedy = "Set REINS_LIVE_MODEL to a GGUF file of an instruct model."
        python = CACHE / "venv/bin/python"
        packages = ["huggingface_hub", "gguf", "numpy", "safetensors"]
        run_or_fail([sys.executable, "-m", "venv", CACHE / "venv"], remedy)
        run_or_fail([python, "-m", "pip", "install", *packages], remedy)
        run_or_fail([python, HERE / "fetch_model.py", HUB_NAME, model], remedy)
    return ["--model", model, "--chat-template-file", HERE / "template.jinja"]


class Server:
    def __init__(self, program, model, context, log):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.log = log
        command = [program, *model, "--host", "127.0.0.1", "--port", self.port, "--jinja"]
        command += ["--ctx-size", context, "--parallel", 1]
        command += ["--threads", os.environ.get("REINS_LIVE_THREADS", 1)]
        # On a CPU, flash attention halves the generation speed.
        command += ["--flash-attn", "off"]
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                list(map(str, command)), stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )

    def open(self, method, path, body=None, headers=()):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=600)
        connection.request(method, path, body, {**dict(headers), "Connection": "close"})
        return connection.getresponse()

    def is_ready(self):
        assert self.process.poll() is None, self.log.read_text(errors="replace")[-4000:]
        try:
            with self.open("GET", "/health") as response:
                return response.status == 200
        except ConnectionError:
            return False

    def serves(self, path):
        with self.open("POST", path, b"{}") as response:
            return response.status != 404

    def __enter__(self):
        try:
            wait_for(self.is_ready, 300)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


@dataclass
class Exchange:
    request: bytes
    status: int = 0
    response: bytes = b""

    @property
    def events(self):
        lines = self.response.splitlines()
        return [json.loads(line[6:]) for line in lines if line.startswith(b"data: {")]

    @property
    def accepted(self):
        return self.status == 200 and not any("error" in event for event in self.events)

    def __str__(self):
        return f"{self.request.decode()}\nHTTP {self.status}\n{self.response.decode()[-2000:]}"


class Forward(BaseHTTPRequestHandler):
    def do_POST(self):
        exchange = Exchange(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.exchanges.append(exchange)
        with self.server.behind.open("POST", self.path, exchange.request, self.headers) as response:
            exchange.status = response.status
            self.send_response(response.status)
            self.send_header("Content-Type", response.headers["Content-Type"])
            self.end_headers()
            while piece := response.read1():
                exchange.response += piece
                self.wfile.write(piece)

    def log_message(self, *_):
        pass


class Recorder(ThreadingHTTPServer):
    """A proxy that records every exchange. A job's log omits errors that a retry fixed."""

    def __init__(self, behind):
        super().__init__(("127.0.0.1", 0), Forward)
        self.behind, self.exchanges = behind, []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
