"""Calls the operations of actors/forge/forge.h, through call.c."""

import json
import subprocess
from pathlib import Path

from tests.support.harness import BINARY


class ForgeError(Exception):
    def __init__(self, kind, cause, remedy):
        super().__init__(f"{kind}: {cause}. {remedy}")
        self.kind = kind


class Client:
    def __init__(self, reins, url):
        self.reins, self.url = reins, url

    def __call__(self, operation, **arguments):
        reins = self.reins
        reins.save_config()
        reins.state.mkdir(mode=0o700, exist_ok=True)
        program, config = Path(BINARY).parent / "tests/forge/call", ".config/reins/config.json"
        words = [reins.home / config, reins.state, self.url, operation, json.dumps(arguments)]
        output = json.loads(subprocess.check_output([program, *words], env=reins.env))
        if "error" in output:
            raise ForgeError(**output["error"])
        return output["result"]
