"""What people do on a forge, as one interface. gitea.py does it on the real Gitea, and the
stand-ins for other forges do it in memory, so that one test runs against each.

Every repository has the same people: ann and bob may write, eve may only read, and reins acts as
BOT, who may write. An issue or a pull request is named by an Item, and `by` is a login."""

import tempfile
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from tests.support.files import commit_all, git, put_files

BOT = "reins-bot"
WRITERS, READER = ("ann", "bob"), "eve"
HOOK_SECRET = "a hook's secret 5f1c"


@dataclass(frozen=True)
class Item:
    number: int
    is_pull: bool = False


@dataclass(frozen=True)
class Comment:
    id: int
    author: str
    body: str


@dataclass(frozen=True)
class ReviewComment(Comment):
    path: str
    line: int


@dataclass(frozen=True)
class Pull:
    item: Item
    url: str
    title: str  # without a prefix that marks a draft
    body: str
    author: str
    state: str  # open, closed or merged
    draft: bool
    head: str
    base: str


class Forge(ABC):
    kind: str  # as in the config
    api: str
    token: str  # BOT's

    def configure(self, reins):
        host = {"forge": self.kind, "token": {"env": "FORGE_TOKEN"}}
        reins.config["git"] = {"127.0.0.1": host}
        reins.env |= {"FORGE_TOKEN": self.token, "HOOK_SECRET": HOOK_SECRET}

    @abstractmethod
    def repository(self, files, name="app") -> "Repository":
        """Makes a private repository with these files on main."""

    @abstractmethod
    def close(self):
        """Removes what the test made."""


class Repository(ABC):
    name: str  # OWNER/NAME
    url: str  # for git, with no credentials
    folder: Path  # for checkouts

    @abstractmethod
    def git_url(self, by) -> str:
        """Where git can fetch and push as this person."""

    @abstractmethod
    def add_hook(self, url, secret=HOOK_SECRET):
        """From now on, the forge sends every event there."""

    @abstractmethod
    def open_issue(self, title, body="", by="ann") -> Item: ...

    @abstractmethod
    def comment(self, item, body, by="ann") -> Comment: ...

    @abstractmethod
    def label(self, item, name, by="ann"): ...

    @abstractmethod
    def close(self, item, by="ann"): ...

    @abstractmethod
    def reopen(self, item, by="ann"): ...

    @abstractmethod
    def is_open(self, item) -> bool: ...

    @abstractmethod
    def edit_comment(self, item, comment: Comment, body, by="ann"): ...

    @abstractmethod
    def open_pull(self, head, title, body="", by="ann") -> Item:
        """Into main."""

    @abstractmethod
    def review(self, item, body="", comments=(), state="changes_requested", by="ann"):
        """`comments` are (path, line, body). `state` may also be approved or commented."""

    @abstractmethod
    def reply(self, item, comment: ReviewComment, body, by="ann"): ...

    @abstractmethod
    def merge(self, item, by="ann"): ...

    @abstractmethod
    def set_check(self, commit, name, state="failure", summary=""):
        """Sets a status, as a CI service does. `state` may also be success or pending."""

    @abstractmethod
    def comments(self, item) -> list[Comment]: ...

    @abstractmethod
    def threads(self, item) -> list[list[ReviewComment]]: ...

    @abstractmethod
    def pulls(self) -> list[Pull]:
        """All of them, oldest first."""

    def branches(self):
        """Maps each branch to its commit."""
        lines = git(self.folder, "ls-remote", "--heads", self.git_url("ann")).splitlines()
        return {ref.removeprefix("refs/heads/"): commit for commit, ref in map(str.split, lines)}

    def checkout(self, branch="main", by="ann"):
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        git(folder, "clone", "-q", "-b", branch, self.git_url(by), ".")
        return folder

    def push(self, branch, files, start=None, message="a commit", by="ann"):
        """Adds a commit to the branch, or to a new one from `start`, and returns it."""
        folder = put_files(self.checkout(start or branch, by), files)
        made = commit_all(folder, message)
        git(folder, "push", "-q", "origin", f"HEAD:refs/heads/{branch}")
        return made
