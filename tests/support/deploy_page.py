"""Runs the commands of docs/deploy.md as they are written.

Only the placeholders of its first block are filled in. The model and the identity provider are
stand-ins."""

import json
import re
import shlex
import ssl
import subprocess
from types import SimpleNamespace

from tests.support.harness import KEY, ROOT
from tests.support.model import Model, bash
from tests.support.oidc import CLIENT_SECRET, Provider

NAME = "reins.example.com"  # the tests' hosts resolve it to themselves
PACKAGE_SECTIONS = ["From the package", "SQLite"]
COMPOSE_SECTIONS = ["With Compose", "PostgreSQL"]


def read_blocks():
    """Returns the shell blocks under each heading."""
    _, *parts = re.split(r"(?m)^##+ (.*)\n", (ROOT / "docs/deploy.md").read_text())
    found = [re.findall(r"(?ms)^```sh\n(.*?)^```", text) for text in parts[1::2]]
    blocks = {heading: some for heading, some in zip(parts[::2], found, strict=True) if some}
    assert set(blocks) == {"Prepare", "The first job", *PACKAGE_SECTIONS, *COMPOSE_SECTIONS}
    return blocks


def make_certificate(folder, address):
    """One certificate serves as the authority, and for the server and the stand-ins."""
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split()
    command += ["-subj", "/O=Test", "-addext", f"subjectAltName=DNS:{NAME},IP:{address}"]
    command += ["-out", "chain.pem", "-keyout", "key.pem"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


class Deployment:
    def __init__(self, host, folder, translate=str):
        """`folder` has the certificate."""
        self.host, self.translate, self.blocks = host, translate, read_blocks()
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(folder / "chain.pem", folder / "key.pem")
        self.model, self.provider = Model(tls), Provider()
        listener = self.provider.http
        listener.socket = tls.wrap_socket(listener.socket, server_side=True)
        issuer = f"https://{host.address}:{listener.server_port}"
        for name, url in self.provider.description.items():
            self.provider.description[name] = url.replace(self.provider.url, issuer)
        self.provider.url = issuer
        self.provider.server = SimpleNamespace(url=f"https://{NAME}", nobody=self)
        for port in [self.model.port, listener.server_port]:
            host.show_port(port)

    def close(self):
        self.model.close()
        self.provider.close()

    def prepare(self, authority=None):
        """`authority` is where the server finds the certificate, if the system lacks it."""
        (block,) = self.blocks["Prepare"]
        block = block.replace("https://id.example.com", self.provider.url)
        block = block.replace("your-key", KEY).replace("your-client-secret", CLIENT_SECRET)
        self.variables = block.splitlines()[0]
        self.run(block)
        lines = [f"ANTHROPIC_BASE_URL=https://{self.host.address}:{self.model.port}/v1"]
        lines += [f"SSL_CERT_FILE={authority}"] if authority else []
        self.run(f"printf '%s\\n' {shlex.join(lines)} >>environment")

    def script(self, commands):
        return f"cd ~/reins; {self.variables}\n{self.translate(commands)}"

    def run(self, commands):
        return self.host.run(self.script(commands))

    def curl(self, path, *options, token=None):
        words = ["curl", "-sS", "-m", "60", "--fail-with-body", f"https://{NAME}{path}", *options]
        words += ["-H", f"Authorization: Bearer {token}"] if token else []
        return self.host.run(shlex.join(words))

    def post(self, path, body, _=200, token=None):
        return json.loads(self.curl(path, "--json", json.dumps(body), token=token))

    def reins(self, arguments):
        return self.run(f"export REINS_SERVER=https://{NAME}; reins {arguments}")

    def await_server(self):
        self.curl(
            "/healthz", "-m", "10", "--retry", "30", "--retry-delay", "1", "--retry-all-errors"
        )

    def confirm_login(self, code):
        """Makes the requests of the web page, as Ann signs in and enters the terminal's code."""
        ann = self.provider.finish(self.provider.authorize("ann", groups=["reins-admins"]))
        self.post("/v1/logins/decide", {"code": code, "confirm": True}, token=ann["token"])

    def run_first_job(self):
        assert "<title>" in self.curl("/")
        self.run("mkdir app; echo broken >app/state")
        self.model.script = [bash("echo fixed by $(whoami) >state; env >variables"), "Done."]
        (block,) = self.blocks["The first job"]
        with self.host.start(self.script(block)) as shell:
            said = ""
            for line in shell.stdout:
                said += line
                if code := re.search(r"enter the code (\S+)", line):
                    try:
                        self.confirm_login(code[1])
                    except BaseException:
                        shell.kill()
                        raise
        assert shell.returncode == 0 and "as ann" in said, said
        assert self.run("cat app/state") == "fixed by agent\n"
        assert not re.search(f"{KEY}|PGPASSWORD|OIDC", self.run("cat app/variables"))
        assert "ann" in self.reins("user ls")

    def operate(self, block):
        """The block reloads the config, shows the log and prints a token for `ci`."""
        (token,) = re.findall(r"reins_[0-9a-f]{48}", self.run(block))
        assert json.loads(self.curl("/v1/me", token=token))["user"] == "ci"

    def back_up_and_restore(self, section):
        backup, restore = self.blocks[section]
        self.run(backup)
        self.reins("user add later")
        self.run(restore)
        self.await_server()
        users = self.reins("user ls").split()
        assert "ci" in users and "later" not in users
        assert " done " in self.reins("ls")

    def follow(self, sections):
        """Goes through the page, by the package or by Compose."""
        install, operate = self.blocks[sections[0]]
        said = self.run(install)
        assert "the workspace is a copy-on-write view" in said
        self.run_first_job()
        self.operate(operate)
        self.back_up_and_restore(sections[1])

    def use_streams_and_uploads(self):
        """What a proxy must pass: a large body, a stream that is still open, and a terminal."""
        self.run("head -c 5000000 /dev/urandom >app/large")
        self.model.script = [bash("until [ -e go ]; do sleep 1; done"), "Done."]
        self.reins("run Task. -C app --id held --detach")
        follow = f"export REINS_SERVER=https://{NAME}; reins logs held -f"
        with self.host.start(follow) as follower:
            assert any("until [ -e go ]" in line for line in follower.stdout)
            assert "5000000" in self.reins("ssh held -- 'wc -c large; touch go'")
            follower.stdout.read()
        self.reins("wait held")
