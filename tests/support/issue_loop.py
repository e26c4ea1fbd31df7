"""A server with a hook of the kind "issues", and a model that does what it is asked on a forge."""

import re
import select
import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit

from tests.support.files import files_of, git
from tests.support.forge import BOT
from tests.support.handler import LoopbackServer, QuietHandler
from tests.support.harness import wait_for
from tests.support.model import bash
from tests.support.sshd import Listener

HOOK = "/v1/hooks/forge"
MARKER = "<!-- reins "


def obedient(request):
    """Makes each file that a message names as "make:PATH", and answers each numbered thread. It
    keeps no state, so it survives restarts."""
    made = [arguments["command"] for _, _, arguments in request.calls]
    for path in re.findall(r"make:([\w/]+)", "\n".join(request.texts)):
        if (command := f"echo {path} > {path}") not in made:
            return bash(command)
    numbers = dict.fromkeys(re.findall(r"(?m)^\[(\d+)\] Request", last_message(request)))
    return "\n".join(f"[{number}] Answer {number}." for number in numbers) or "All done."


def messages(request):
    """What the loop has sent, without the notes that the job adds."""
    starts = ("Work on ", "There is more to do", "A check has failed")
    parts = [
        part for text in request.texts for part in re.split(f"(?m)^(?={'|'.join(starts)})", text)
    ]
    return [part for part in parts if part.startswith(starts)]


def last_message(request):
    return messages(request)[-1]


class Loop:
    """Change `hook` and the config before `start`. The first repository has the issues."""

    def __init__(self, server, *repositories):
        self.server, self.reins, self.repositories = server, server.reins, repositories
        self.repo, self.model = repositories[0], server.reins.model
        self.hook = {"kind": "issues", "secret": {"env": "HOOK_SECRET"}, "user": "bot"}
        repos = {each.name.rsplit("/", 1)[1]: {"repo": each.url} for each in repositories}
        project = {"repos": repos} if len(repos) > 1 else {"repo": self.repo.url}
        self.reins.config |= {"projects": {"app": project}, "hooks": {"forge": self.hook}}
        self.model.script = obedient

    def start(self, hook_url=None):
        self.user = self.server.user("bot", "dev")
        self.server.start()
        for repository in self.repositories:
            repository.add_hook(hook_url or self.server.url + HOOK)
        return self

    def own_comments(self, item, repo=None):
        comments = (repo or self.repo).comments(item)
        return [
            each.body for each in comments if each.author == BOT and each.body.startswith(MARKER)
        ]

    def statuses(self, item):
        return [body for body in self.own_comments(item) if " status -->" in body.split("\n")[0]]

    def replies(self, item, repo=None):
        return [body for body in self.own_comments(item, repo) if " status -->" not in body]

    def wait_status(self, item, text):
        def status():
            return next((body for body in self.statuses(item)[-1:] if text in body), None)

        return self.wait(status, lambda: self.statuses(item))

    def wait_replies(self, item, count, repo=None):
        self.wait(lambda: len(self.replies(item, repo)) >= count, lambda: self.replies(item, repo))
        return self.replies(item, repo)[-1]

    def wait(self, condition, describe=list):
        try:
            return wait_for(condition, every=0.1)
        except AssertionError as error:
            log = self.server.running and self.server.written(self.server.running.stderr)
            raise AssertionError(f"timed out with {describe()}; the log:\n{log}") from error

    def settle(self):
        """Makes every watch due, and waits until all have had a pass and no job has work."""
        self.reins.query("UPDATE watches SET due = 1, hints = hints + 1")
        last_due = "SELECT 1 FROM watches WHERE due < (SELECT MAX(time) FROM events) OR due = 1"
        self.wait(
            lambda: (
                not self.reins.query(last_due)
                and all(job["status"] not in ("queued", "running") for job in self.jobs())
            )
        )

    def jobs(self):
        return self.user.get("/v1/jobs")["jobs"]

    def messages(self):
        return messages(self.model.requests[-1])

    def open_pull(self, text="make:one"):
        """Asks for a change in a new issue. Returns the issue and its pull request."""
        issue = self.repo.open_issue("A bug", f"@reins {text}")
        self.wait_status(issue, "**Done.**")
        return issue, self.repo.pulls()[-1]

    def files(self, branch, repo=None):
        return sorted(files_of((repo or self.repo).checkout(branch)))

    def commits(self, branch):
        """The commits that the branch adds to main, oldest first."""
        return git(self.repo.checkout(branch), "rev-list", "--reverse", "origin/main..").split()


class Recorder(QuietHandler):
    def do_POST(self):
        skipped = ("host", "content-length", "transfer-encoding", "connection")
        headers = {name: text for name, text in self.headers.items() if name.lower() not in skipped}
        self.server.deliveries.append((self.read_body(), headers))
        self.send_response(204)
        self.end_headers()


class Deliveries(LoopbackServer):
    """Takes a forge's webhooks, so that a test can pass them on as it likes."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Recorder)
        self.deliveries, self.url = [], f"http://127.0.0.1:{self.server_address[1]}/"
        self.start()

    def pass_on(self, server, deliveries):
        for body, headers in deliveries:
            server.nobody.ask("POST", HOOK, body, 200, headers)


class ApiRelay(Listener):
    """A way to a forge's API that can be down, or drop the replies to requests with some text."""

    def __init__(self, api):
        self.target, self.drops_reply_to, self.dropped = urlsplit(api), None, 0
        self.on_request = lambda request: None
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}{self.target.path}"

    def serve(self, near):
        threading.Thread(target=self.carry, args=(near,), daemon=True).start()

    def carry(self, near):
        sent = b""
        with near, socket.socket() as far, suppress(OSError):
            far.connect(("127.0.0.1", self.target.port))
            while data := (source := select.select([near, far], [], [])[0][0]).recv(65536):
                if self.refusing:
                    return
                if source is far and self.drops_reply_to and self.drops_reply_to in sent:
                    self.drops_reply_to, self.dropped = None, self.dropped + 1
                    return
                sent = sent + data if source is near else b""
                self.on_request(sent)
                (far if source is near else near).sendall(data)
