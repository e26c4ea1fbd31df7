"""A git host on loopback: `git http-backend`, and the Git LFS batch API over the repositories' own
stores."""

import base64
import json

from tests.support.files import commit_all, git, put_files
from tests.support.listener import Listener, run_http_backend

LFS_ATTRIBUTES = {".gitattributes": "*.dat filter=lfs diff=lfs merge=lfs -text\n"}


def init(folder, *options):
    """A repository whose `git add` and `git checkout` run Git LFS."""
    put_files(folder, {})
    git(folder, "init", "-q", "-b", "main", *options)
    git(folder, "lfs", "install", "--local", "--skip-repo")
    return folder


def link_submodule(folder, path, url, commit, **settings):
    """Stages a submodule without cloning it."""
    for key, value in {"path": path, "url": url, **settings}.items():
        git(folder, "config", "-f", ".gitmodules", f"submodule.{path}.{key}", value)
    (folder / path).mkdir(parents=True, exist_ok=True)
    git(folder, "update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")


class GitHost:
    """With a `token`, every request needs it. `passwords` has all that were sent."""

    def __init__(self, folder, name="127.0.0.1", token=None, tls=None):
        self.folder, self.name, self.token = put_files(folder, {}), name, token
        self.passwords, self.paths, self.downloads, self.moved = set(), [], [], {}
        self.forbidden = set()
        self.listener = Listener(self.answer, tls)
        self.base = f"{'https' if tls else 'http'}://{name}:{self.listener.server_address[1]}"

    def close(self):
        self.listener.close()

    def url(self, name):
        return f"{self.base}/{name}"

    def create(self, name, files, *options, submodules=()):
        """Returns the commit. The repository is served from its work tree, `folder / name`."""
        folder = put_files(init(self.folder / name, *options), files)
        for submodule in submodules:
            link_submodule(folder, *submodule)
        return commit_all(folder)

    def answer(self, request):
        given = base64.b64decode(request.headers.get("Authorization", " ").split(" ")[1])
        password = given.decode().partition(":")[2]
        self.passwords |= {password} - {""}
        self.paths.append(request.address.path)
        _, name, rest = request.path.split("/", 2)
        if name in self.moved:
            return 301, b"", {"Location": f"{self.moved[name]}/{rest}"}
        if self.token and password != self.token:
            return 401, b"", {"WWW-Authenticate": 'Basic realm="git"'}
        if name in self.forbidden:
            return 403, b""
        if rest.startswith("info/lfs/"):
            return self.serve_lfs(request, name.removesuffix(".git"), rest.rpartition("/")[2])
        return run_http_backend(request, self.folder, request.address.path)

    def lfs_object(self, name, id):
        return self.folder / name / ".git/lfs/objects" / id[:2] / id[2:4] / id

    def describe_object(self, name, id):
        if not self.lfs_object(name, id).exists():
            return {"error": {"code": 404, "message": "Object does not exist"}}
        return {"actions": {"download": {"href": self.url(f"{name}/info/lfs/{id}")}}}

    def serve_lfs(self, request, name, last):
        if last != "batch":
            self.downloads.append(self.lfs_object(name, last).read_bytes())
            return 200, self.downloads[-1]
        asked = json.loads(request.body)["objects"]
        objects = [item | self.describe_object(name, item["oid"]) for item in asked]
        return 200, {"objects": objects}, {"Content-Type": "application/vnd.git-lfs+json"}
