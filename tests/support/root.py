"""A system in a folder, whose commands see none of this machine's files. It needs root."""

import shutil
import subprocess
from pathlib import Path

from tests.support.harness import ROOT

PATH = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def make_debian(archive):
    subprocess.run([ROOT / "packaging/debian-root", archive], check=True)
    return archive


class Root:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir()

    def __truediv__(self, path):
        return self.folder / str(path).lstrip("/")

    def put(self, source, path):
        (self / path).parent.mkdir(parents=True, exist_ok=True)
        if Path(source).is_dir():
            shutil.copytree(source, self / path)
        else:
            shutil.copy(source, self / path)

    def write(self, path, text, mode=0o644):
        (self / path).parent.mkdir(parents=True, exist_ok=True)
        (self / path).write_text(text)
        (self / path).chmod(mode)

    def unpack(self, archive):
        subprocess.run(["tar", "-xf", archive, "-C", self.folder], check=True)
        self.put("/etc/hosts", "/etc/hosts")
        # No package may start its daemon, since the network is this machine's.
        self.write("/usr/sbin/policy-rc.d", "#!/bin/sh\nexit 101\n", 0o755)

    @property
    def command_prefix(self):
        """The command prefix that enters the root. A chroot would forbid the box's user
        namespace."""
        words = ["bwrap", "--bind", self.folder, "/", "--dev", "/dev", "--bind", "/proc", "/proc"]
        outer = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
        return [*outer, *words, "--chdir", "/"]

    def run(self, script, user="root"):
        """Runs a bash script and returns its output. Processes that it leaves running are
        killed."""
        home = "/root" if user == "root" else f"/home/{user}"
        env = {"PATH": PATH, "HOME": home, "DEBIAN_FRONTEND": "noninteractive"}
        become = ["setpriv", f"--reuid={user}", f"--regid={user}", "--init-groups"]
        command = [*self.command_prefix, *become, "bash", "-ec", f"cd; exec 2>&1; {script}"]
        done = subprocess.run(command, env=env, capture_output=True, text=True, input="")
        assert done.returncode == 0, done.stdout[-5000:] + done.stderr
        return done.stdout

    def install(self, *packages):
        flags = "-y -qq --no-install-recommends"
        return self.run(f"apt-get update -qq; apt-get install {flags} {' '.join(packages)}")
