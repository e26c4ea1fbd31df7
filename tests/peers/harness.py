"""What every harness under test has: a project, a scratch home and a way to start jobs."""

import ssl
import subprocess
import tempfile
from pathlib import Path

from tests.bench.bench import source_files
from tests.peers.steps import FILES
from tests.support.files import commit_all, git, put_files

PROGRAMS = Path(__file__).parent / "programs"
TASK = "Do the task."


def one_certificate():
    bundle = Path(ssl.get_default_verify_paths().openssl_cafile).read_text()
    return "".join(bundle.partition("-----END CERTIFICATE-----\n")[:2])


class Harness:
    name = version = None
    encode = None  # its protocol, from replies.py
    shares_process = True  # whether one process can hold many jobs
    crowds = []  # (processes, jobs in each) to try for the most turns a second
    edited = ran = None  # patterns that match the result of a successful edit and command

    def install(self):
        """Runs while there is still a network."""

    def set_up(self, url):
        self.url = url
        self.folder = Path(tempfile.mkdtemp(prefix=f"{self.name}-"))
        self.folder.chmod(0o755)
        self.home = put_files(self.folder / "home", {})
        self.project = put_files(self.folder / "project", source_files(FILES))
        commit_all(self.project)
        self.env = {"PATH": "/usr/bin:/bin", "HOME": str(self.home), "LANG": "C.UTF-8"}
        # Nothing here uses TLS, but some parse every trusted certificate, even for each request.
        trust = put_files(self.folder / "trust", {"one.pem": one_certificate()})
        self.env.update(SSL_CERT_FILE=str(trust / "one.pem"), SSL_CERT_DIR=str(trust))

    def command(self, jobs):
        """Prepares a process that runs this many jobs, and returns its command line."""
        raise NotImplementedError

    def translate(self, step):
        """Returns the tool call that does this step, or None for a reply without a call."""
        raise NotImplementedError

    def start(self, command, output):
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        return subprocess.Popen(command, cwd=self.project, env=self.env, **streams)

    def changes(self):
        """Returns the last run's changes as a patch."""
        return git(self.project, "diff")

    def reset(self):
        git(self.project, "checkout", "-q", ".")
