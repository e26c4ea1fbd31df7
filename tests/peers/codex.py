"""`codex exec`, one process a job, with no sandbox, no approvals and no session file.

A model catalog of its own gives it a one-line prompt and its quickest tools: `read_file`, which
runs in the process, `apply_patch`, and `shell`, which takes arguments and so needs no login shell.
Analytics, feedback, OpenTelemetry, the update check and web search are off, and with a catalog it
fetches no list of models.

Before each request it runs `lsb_release` and `getconf`, and parses the trusted certificates. So its
PATH holds only what the steps need, and git, and like the others it is given one certificate.
"""

import json
import shutil

from tests.peers import replies
from tests.peers.harness import TASK, Harness
from tests.peers.install import from_conda_forge
from tests.peers.steps import Edit, Read, Shell
from tests.support.files import Link, put_files
from tests.support.model import Call, call

CONFIG = """
model = "scripted"
model_provider = "scripted"
model_catalog_json = "{home}/.codex/catalog.json"
approval_policy = "never"
sandbox_mode = "danger-full-access"
allow_login_shell = false
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
history.persistence = "none"
otel = {{ exporter = "none", trace_exporter = "none", metrics_exporter = "none" }}

[features]
enable_request_compression = false
shell_snapshot = false
skill_mcp_dependency_install = false
sqlite = false
unified_exec = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}"
wire_api = "responses"
"""
MODEL = {
    "slug": "scripted",
    "display_name": "scripted",
    "base_instructions": "You are a coding agent.",
    "shell_type": "default",
    "apply_patch_tool_type": "freeform",
    "experimental_supported_tools": ["read_file"],
    "context_window": 1_000_000,
    "truncation_policy": {"mode": "tokens", "limit": 10_000},
    "priority": 0,
    "visibility": "list",
    "supported_in_api": True,
    "supported_reasoning_levels": [],
    "support_verbosity": False,
    "supports_parallel_tool_calls": False,
    "supports_reasoning_summaries": False,
}


class Codex(Harness):
    name, version = "codex", "0.106.0"
    encode = staticmethod(replies.responses_stream)
    shares_process = False
    crowds = [(2, 1), (4, 1), (8, 1)]
    edited, ran = r"Success\. Updated", r'Exit code: 0|"exit_code":0'

    def install(self):
        self.program = from_conda_forge(self.name, self.version)

    def set_up(self, url):
        super().set_up(url)
        config, catalog = CONFIG.format(home=self.home, url=url), json.dumps({"models": [MODEL]})
        put_files(self.home / ".codex", {"config.toml": config, "catalog.json": catalog})
        programs = {name: Link(shutil.which(name)) for name in ("bash", "git", "head")}
        self.env["PATH"] = str(put_files(self.folder / "bin", programs))

    def command(self, jobs):
        return [self.program, "exec", "--ephemeral", TASK]

    def translate(self, step):
        match step:
            case Read(path):
                return call("read_file", file_path=str(self.project / path))
            case Edit(path, old, new):
                change = f"*** Update File: {path}\n@@\n-{old}\n+{new}\n"
                return Call("apply_patch", f"*** Begin Patch\n{change}*** End Patch\n")
            case Shell(command):
                return call("shell", command=["bash", "-c", command])
