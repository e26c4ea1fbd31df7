"""A Podman with a store of its own, images made from this machine's files, and a registry."""

import functools
import hashlib
import io
import json
import re
import resource
import shutil
import socket
import subprocess
import tarfile
import tempfile
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from tests.support.handler import LoopbackServer

IMAGE = "localhost/tools"
TOOLS = "bash cat chmod cp env head id ln ls mkdir mv rm seq setsid sleep tee touch tr uname"
PROJECT_TOOLS = f"{TOOLS} find git grep md5sum rmdir sed sh sort stat wc"


def libraries_of(*programs):
    listed = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    return set(re.findall(r"(/\S+) \(0x", listed))


@functools.cache
def root_with(programs=TOOLS, folders=()):
    """A tar of these programs, their libraries and whole folders, at their usual paths."""
    paths = [shutil.which(name, path="/usr/bin:/bin") for name in programs.split()]
    files = [path for folder in folders for path in Path(folder).rglob("*") if path.is_file()]
    modules = [path for path in files if path.suffix == ".so"]
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", dereference=True) as tar:
        for path in sorted({*paths, *libraries_of(*paths, *modules), *map(str, files)}):
            tar.add(path)
        for name in ["/root", "/tmp"]:
            tar.add(name, recursive=False)
    return with_files(archive.getvalue(), {"etc/passwd": "root:x:0:0::/root:/usr/bin/bash\n"})


def with_files(root, files):
    archive = io.BytesIO(root)
    with tarfile.open(fileobj=archive, mode="a") as tar:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text.encode())
            tar.addfile(entry, io.BytesIO(text.encode()))
    return archive.getvalue()


class Podman:
    """`program` is a wrapper script that logs its calls. It also works as the engine on an ssh
    host. With a `user`, it is that user's rootless Podman."""

    def __init__(self, user=None):
        self.user = {"user": user, "group": user, "extra_groups": []} if user else {}
        # Podman refuses a long path for its state.
        self.folder = Path(tempfile.mkdtemp(prefix="podman-"))
        self.program, self.log = self.folder / "podman", self.folder / "log"
        # Podman's default ulimits may exceed this machine's, and crun refuses hybrid cgroups.
        files = min(resource.getrlimit(resource.RLIMIT_NOFILE)[1], 4096)
        (self.folder / "containers.conf").write_text(
            f'[containers]\ndefault_ulimits = ["nofile={files}:{files}", "nproc=4096:4096"]\n'
            '[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\n'
            f'lock_type = "file"\n[network]\nnetwork_config_dir = "{self.folder}/networks"\n'
        )
        (self.folder / "registries.conf").write_text("")
        self.program.write_text(
            f'#!/bin/sh\ncd {self.folder}; echo "$1" >> log\n'
            '[ -e "no-$1" ] && { echo "Error: no $1 today" >&2; exit 125; }\n'
            "export HOME=$PWD XDG_RUNTIME_DIR=$PWD TMPDIR=$PWD STORAGE_DRIVER=overlay\n"
            "export CONTAINERS_CONF=$PWD/containers.conf\n"
            "export CONTAINERS_REGISTRIES_CONF=$PWD/registries.conf\n"
            'podman="/usr/bin/podman --root $PWD/store --runroot $PWD/run --tmpdir $PWD/tmp"\n'
            '[ -e keep-folder ] && cd "$OLDPWD" && exec $podman "$@"\n'
            '[ -e "no-return-$1" ] && [ -e "no-return-$1-$(/bin/grep -cx "$1" log)" ] ||\n'
            '    exec $podman "$@"\n'
            '$podman "$@"; : > holding; while [ -e "no-return-$1" ]; do /bin/sleep 0.02; done\n'
        )
        self.program.chmod(0o755)
        shutil.chown(self.folder, user or 0, user or 0)
        self.add_image(IMAGE, root_with())

    def __call__(self, *arguments, input=None, check=True):
        command = [self.program, *arguments]
        done = subprocess.run(command, input=input, capture_output=True, **self.user)
        assert not check or done.returncode == 0, done.stderr.decode()
        return done.stdout.decode()

    def keep_working_folder(self):
        """For callers that name files by relative paths."""
        (self.folder / "keep-folder").touch()

    def refuse(self, verb):
        (self.folder / f"no-{verb}").touch()

    def hold_after(self, verb, count):
        """The `count`th such call does its work, but does not return until stop_refusing."""
        self.refuse(f"return-{verb}")
        self.refuse(f"return-{verb}-{count}")

    def is_holding(self):
        return (self.folder / "holding").exists()

    def stop_refusing(self):
        for refusal in self.folder.glob("no-*"):
            refusal.unlink()

    def calls(self):
        return self.log.read_text().split()

    def add_image(self, name, root):
        self("import", "--quiet", "-", name, input=root)

    def images(self):
        return sorted(self("images", "--format", "{{.Repository}}").split())

    def snapshots(self):
        """Returns the images that reins has made, including those that have lost their names."""
        listed = self("images", "--all", "--filter=label=reins.vm", "--format", "{{.Repository}}")
        return sorted(listed.split())

    def list(self, *filters):
        """Yields each container's name, and whether it is a job's saved state."""
        for one in json.loads(self("ps", "--all", "--format", "json", *filters)):
            (name,) = one["Names"]
            first_name = (one["Labels"] or {}).get("reins.vm", name)
            yield name, one["State"] == "exited" and name != first_name

    def containers(self, *filters):
        return [name for name, is_saved in self.list(*filters) if not is_saved]

    def saved(self):
        return [name for name, is_saved in self.list() if is_saved]

    def trust(self, registry):
        settings = f'[[registry]]\nlocation = "{registry.address}"\ninsecure = true\n'
        (self.folder / "registries.conf").write_text(settings)

    def close(self):
        self.stop_refusing()
        self("rm", "--all", "--force", "--time", "0", check=False)
        if self.user:
            self("system", "migrate", check=False)  # ends the process that holds its namespace
        subprocess.run(["umount", "--lazy", self.folder / "store/overlay"], capture_output=True)
        shutil.rmtree(self.folder, ignore_errors=True)


class Registry(LoopbackServer):
    """Serves an image under every name but "absent". Manifests are delayed until `open` is set."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), RegistryHandler)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.blobs, self.asked, self.open = {}, [], threading.Event()
        self.open.set()
        self.start()

    def handle_error(self, *_):
        """Ignores errors, since clients try TLS first and disconnect when they time out."""

    def add_blob(self, kind, content):
        digest = "sha256:" + hashlib.sha256(content).hexdigest()
        self.blobs[digest] = content
        kind = f"application/vnd.oci.image.{kind}"
        return {"mediaType": kind, "digest": digest, "size": len(content)}

    def manifest(self, name):
        layer = self.add_blob("layer.v1.tar", with_files(root_with(), {"name": name}))
        system = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
        config = {"os": "linux", "architecture": system, "config": {}}
        config["rootfs"] = {"type": "layers", "diff_ids": [layer["digest"]]}
        config = self.add_blob("config.v1+json", json.dumps(config).encode())
        return json.dumps({"schemaVersion": 2, "config": config, "layers": [layer]}).encode()

    def close(self):
        self.open.set()
        super().close()


class RegistryHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def handle(self):
        if self.connection.recv(1, socket.MSG_PEEK).isalpha():
            super().handle()

    def do_GET(self):
        name, kind, reference = (self.path.split("/") + ["", ""])[2:5]
        body = b"{}" if self.path == "/v2/" else self.server.blobs.get(reference)
        if kind == "manifests" and name != "absent":
            self.server.asked.append(name)
            self.server.open.wait()
            body = self.server.manifest(name)
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", "application/vnd.oci.image.manifest.v1+json")
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        self.wfile.write(body or b"")
