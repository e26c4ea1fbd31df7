"""The binary of `make dist`, on a system that has glibc and nothing else."""

import re
import ssl
import subprocess
from pathlib import Path

import pytest

from tests.support.containers import libraries_of
from tests.support.harness import BINARY
from tests.support.images import chart, encode, shown
from tests.support.model import Model, bash, edit, read
from tests.support.sites import make_certificate
from tests.support.sshd import keygen


def readelf(*flags):
    return subprocess.check_output(["readelf", "-W", *flags, BINARY], text=True)


@pytest.fixture
def bare(reins, root):
    """Yields the command prefix that runs reins in a bare root, with the test's folder mounted."""
    for name in subprocess.check_output(["dpkg-query", "-L", "libc6"], text=True).splitlines():
        if Path(name).is_file():
            root.put(name, name)
    root.put(BINARY, "/reins")
    root.write("/etc/passwd", "root:x:0:0::/:/bin/sh\n")
    root.write("/etc/hosts", "127.0.0.1 api.test\n")
    reins.binary = "/reins"
    yield [*root.command_prefix, "--bind", reins.folder, reins.folder]
    reins.binary = BINARY


def test_it_needs_only_glibc_and_is_hardened():
    dynamic = readelf("--dynamic")
    needed = set(re.findall(r"\(NEEDED\).*\[(?!ld-linux)(.*)\]", dynamic))
    assert needed == {"libc.so.6", "libm.so.6"}
    assert re.search(r"Flags: NOW PIE", dynamic) and not re.search("TEXTREL|R(UN)?PATH", dynamic)
    assert re.search(r"GNU_STACK .* RW +0x.*GNU_RELRO", readelf("--segments"), re.DOTALL)
    assert {"__stack_chk_fail", "__memcpy_chk"} <= set(re.findall(r"\w+", readelf("--dyn-syms")))


def test_a_job_by_https_and_an_rsa_key(reins, sshd, root, bare):
    for name in ["/usr/bin/ssh", *libraries_of("/usr/bin/ssh")]:
        root.put(name, name)
    certificate = make_certificate(reins.folder, "model")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*certificate)
    reins.model.close()
    reins.model = Model(tls)
    reins.entry["url"] = f"https://api.test:{reins.model.port}/v1"
    root.put(certificate[0], "/etc/ssl/certs/ca-certificates.crt")
    sshd.authorized.write_text(keygen(reins.folder / "rsa", "rsa"))
    # The address has no user, so reins must look up its own user name.
    reins.config["vms"]["host"].update(
        key=str(reins.folder / "rsa"), hosts=[f"127.0.0.1:{sshd.port}"]
    )
    reins.files({"a": "old\n", "wide.webp": encode(chart(2400, 1200), "WEBP")})
    reins.model.script = [bash("cp a b"), edit("b", "old", "new"), read("wide.webp")]
    reins(*reins.job_arguments(), before=bare)
    assert [image.size for image in shown(reins)] == [(2000, 1000)]
    reins("overlay", "apply", reins.out / "overlay.zip", "-C", reins.project, before=bare)
    assert (reins.project / "b").read_text() == "new\n"
    assert "job" in reins("search", "task", before=bare).out


def test_check_names_the_programs_that_are_missing(reins, bare):
    checks = reins("check", "--json", before=bare, code=1).json["checks"]
    missing = [check["name"] for check in checks if check["what"] == "program"]
    assert missing == ["git", "bwrap", "sshd"]
    assert [check["what"] for check in checks if not check["ok"]] == ["vm"]


def test_the_notices_cover_every_library(reins):
    notices = (BINARY.parent / "NOTICES").read_text()
    headings = " ".join(re.findall(r"(?m)^======== (.*) ========$", notices)).lower()
    sources = {"libcurl": "curl", "libpq": "postgresql", "llhttp": "node-undici"}
    for name in [
        *reins.libraries(),
        "musl",
        "glibc",
        "nettle",
        "gmp",
        "libexif",
        "wslay",
        "node-xterm",
        "node-prismjs",
        "LGPL-2.1",
        "LGPL-3",
    ]:
        assert sources.get(name, name).lower() in headings
