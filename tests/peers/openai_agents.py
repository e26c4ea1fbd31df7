"""openai-agents: `Runner.run` with three plain function tools, no session and no streaming.

Tracing, the one thing in it that calls out, is off. The tools are coroutines, which spares each
call a trip to a thread. It uses the chat protocol; the responses protocol was no quicker.
"""

from tests.peers import replies
from tests.peers.harness import PROGRAMS, TASK, Harness
from tests.peers.install import from_pypi
from tests.peers.steps import Edit, Read, Shell
from tests.support.model import call


class OpenaiAgents(Harness):
    name, version = "openai-agents", "0.28.0"
    encode = staticmethod(replies.chat_whole)
    crowds = [(2, 1), (4, 1), (2, 4)]
    edited, ran = r"^edited", r"^exit 0"

    def install(self):
        self.python = from_pypi(self.name, self.version, "openai==3.76.1")

    def set_up(self, url):
        super().set_up(url)
        self.env["OPENAI_AGENTS_DISABLE_TRACING"] = "1"

    def command(self, jobs):
        return [self.python, PROGRAMS / "openai_agents_jobs.py", self.url, TASK, str(jobs)]

    def translate(self, step):
        match step:
            case Read(path):
                return call("read", path=path)
            case Edit(path, old, new):
                return call("edit", path=path, old=old, new=new)
            case Shell(command):
                return call("shell", command=command)
