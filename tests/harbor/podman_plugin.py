"""An environment for Harbor that needs only Podman. Harbor's own needs Compose and a network."""

import asyncio
import os
import uuid

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities

LOGS = "/logs/agent /logs/verifier /logs/artifacts"


async def podman(*arguments, check=True):
    options = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.STDOUT}
    child = await asyncio.create_subprocess_exec(os.environ["PODMAN"], *arguments, **options)
    output, _ = await child.communicate()
    assert not check or child.returncode == 0, output
    return ExecResult(stdout=output.decode(), return_code=child.returncode)


class Podman(BaseEnvironment):
    @staticmethod
    def type():
        return "plain-podman"

    @property
    def capabilities(self):
        return EnvironmentCapabilities(disable_internet=True)

    def _validate_definition(self):
        pass

    async def start(self, force_build):
        self.name = f"harbor-{uuid.uuid4().hex}"
        image = self.task_env_config.docker_image
        if not image:
            image = self.name
            await podman("build", "--network=none", "--tag", image, self.environment_dir)
        options = ["--detach", "--network=none", "--pull=never", "--name", self.name]
        await podman("run", *options, image, "sh", "-c", "sleep infinity")
        await self.exec(f"mkdir -p {LOGS} && chmod 777 {LOGS}", cwd="/", user="root")
        await self._upload_environment_dir_after_start()

    async def stop(self, delete):
        await podman("rm", "--force", "--time=0", self.name)

    async def upload_file(self, source_path, target_path):
        await podman("cp", source_path, f"{self.name}:{target_path}")

    async def upload_dir(self, source_dir, target_dir):
        await podman("cp", f"{source_dir}/.", f"{self.name}:{target_dir}")

    async def download_file(self, source_path, target_path):
        await podman("cp", f"{self.name}:{source_path}", target_path)

    async def download_dir(self, source_dir, target_dir):
        await podman("cp", f"{self.name}:{source_dir}/.", target_dir)

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
        options = [f"--env={name}={value}" for name, value in (self._merge_env(env) or {}).items()]
        if folder := cwd or self.task_env_config.workdir:
            options.append(f"--workdir={folder}")
        if (user := self._resolve_user(user)) is not None:
            options.append(f"--user={user}")
        return await podman("exec", *options, self.name, "bash", "-c", command, check=False)
