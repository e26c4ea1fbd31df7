"""mini-swe-agent as a library: `DefaultAgent` in `LocalEnvironment`, with no trajectory file.

Its model class is `OpenRouterModel`, aimed at the scripted server. That needs only `requests`,
where the default class imports litellm, which is slow to load and downloads a price table. Nothing
else in it calls out. Its one tool is a shell, so it reads with `cat` and edits with `sed`. That
shell is `/bin/sh`, which on Debian starts faster than the bash that the others run.
"""

import shlex

from tests.peers import replies
from tests.peers.harness import PROGRAMS, TASK, Harness
from tests.peers.install import from_pypi
from tests.peers.steps import Edit, Read, Shell
from tests.support.model import bash


class MiniSweAgent(Harness):
    name, version = "mini-swe-agent", "2.4.6"
    encode = staticmethod(replies.chat_whole)
    crowds = [(2, 1), (4, 1), (2, 4)]
    edited = ran = r"<returncode>0<"

    def install(self):
        self.python = from_pypi(self.name, self.version)

    def set_up(self, url):
        super().set_up(url)
        self.env.update(MSWEA_SILENT_STARTUP="1", LITELLM_LOCAL_MODEL_COST_MAP="True")

    def command(self, jobs):
        return [self.python, PROGRAMS / "mini_swe_agent_jobs.py", self.url, TASK, str(jobs)]

    def translate(self, step):
        match step:
            case Read(path):
                return bash(f"cat {path}")
            case Edit(path, old, new):
                return bash(shlex.join(["sed", "-i", f"s|{old}|{new}|".replace("*", r"\*"), path]))
            case Shell(command):
                return bash(command)
        return bash("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")
