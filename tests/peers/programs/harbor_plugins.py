"""For Harbor: an environment that runs each command in bubblewrap, and the smallest agent."""

import asyncio
import json
import os
import shutil
import tempfile
from pathlib import Path

import httpx
from harbor.agents.base import BaseAgent
from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities

FOLDERS = ("app", "logs", "tests", "tmp")
BWRAP = "bwrap --unshare-all --die-with-parent --proc /proc --dev /dev --ro-bind /usr /usr".split()
BWRAP += [word for name in ("bin", "lib", "lib64") for word in ("--symlink", f"usr/{name}", name)]
CLIENT = httpx.AsyncClient(base_url=os.environ["MODEL_URL"], timeout=120)
SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "bash", "parameters": SCHEMA}}]


class Bubblewrap(BaseEnvironment):
    @staticmethod
    def type():
        return "bubblewrap"

    @property
    def capabilities(self):
        return EnvironmentCapabilities()

    def _validate_definition(self):
        pass

    def host(self, path):
        return self.root / str(path).lstrip("/")

    async def start(self, force_build):
        self.root = Path(tempfile.mkdtemp())
        for name in (*FOLDERS, "logs/agent", "logs/verifier", "logs/artifacts"):
            self.host(name).mkdir()
        shutil.copy(self.environment_dir / "answer", self.host("app"))

    async def stop(self, delete):
        shutil.rmtree(self.root)

    async def upload_file(self, source_path, target_path):
        shutil.copy(source_path, self.host(target_path))

    async def upload_dir(self, source_dir, target_dir):
        shutil.copytree(source_dir, self.host(target_dir), dirs_exist_ok=True)

    async def download_file(self, source_path, target_path):
        shutil.copy(self.host(source_path), target_path)

    async def download_dir(self, source_dir, target_dir):
        shutil.copytree(self.host(source_dir), target_dir, dirs_exist_ok=True)

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
        binds = [word for name in FOLDERS for word in ("--bind", self.host(name), f"/{name}")]
        argv = [*BWRAP, *binds, "--chdir", cwd or "/app", "bash", "-c", command]
        options = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.STDOUT}
        env = {"PATH": "/usr/bin:/bin", **(env or {})}
        child = await asyncio.create_subprocess_exec(*argv, env=env, **options)
        output, _ = await child.communicate()
        return ExecResult(stdout=output.decode(), return_code=child.returncode)


class Agent(BaseAgent):
    """It keeps no transcript and skips LiteLLM, so it costs less than any of Harbor's own."""

    @staticmethod
    def name():
        return "smallest"

    def version(self):
        return "1"

    async def setup(self, environment):
        pass

    async def run(self, instruction, environment, context):
        body = {"model": "m", "tools": TOOLS}
        messages = [{"role": "user", "content": instruction}]
        while True:
            reply = await CLIENT.post("/chat/completions", json={**body, "messages": messages})
            messages.append(reply.json()["choices"][0]["message"])
            if not messages[-1].get("tool_calls"):
                return
            (call,) = messages[-1]["tool_calls"]
            result = await environment.exec(json.loads(call["function"]["arguments"])["command"])
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result.stdout})
