"""`make dist` against a signed archive in a folder, in which the test publishes versions."""

import hashlib
import os
import subprocess
import time

import pytest

from tests.support.harness import ROOT

SUITES = [name + part for name in ["bookworm", "trixie"] for part in ["", "-updates", "-security"]]
ARCHITECTURE = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()


def checksum_line(path, name):
    return f" {hashlib.sha256(path.read_bytes()).hexdigest()} {path.stat().st_size} {name}\n"


class Archive:
    def __init__(self, folder):
        self.folder, self.mirror, self.build = folder, folder / "mirror", folder / "build"
        self.env = os.environ | {
            "GNUPGHOME": str(folder / "gpg"),
            "DEBIAN_KEYRING": str(folder / "keyring.gpg"),
            "DEBIAN_MIRROR": f"copy:{self.mirror}",
            "DEBIAN_SECURITY_MIRROR": f"copy:{self.mirror}",
            "REINS_NO_INSTALL": "1",
            "MAKEFLAGS": "",
        }
        (folder / "gpg").mkdir(mode=0o700)
        for name in ["archive", "stranger"]:
            self.run("gpg", "--batch", "--passphrase=", "--quick-gen-key", name, "ed25519")
        self.run("gpg", "--output", folder / "keyring.gpg", "--export", "archive")
        self.date = time.time() - 3600
        for suite in SUITES:
            self.publish(suite)

    def run(self, *command):
        subprocess.run(command, env=self.env, cwd=self.mirror.parent, check=True)

    def publish(self, suite, sources="", packages="", signer="archive"):
        top = self.mirror / "dists" / suite
        indexes = {"source/Sources": sources, f"binary-{ARCHITECTURE}/Packages": packages}
        self.date += 1
        date = time.strftime("%a, %d %b %Y %H:%M:%S UTC", time.gmtime(self.date))
        release = f"Codename: {suite}\nDate: {date}\nComponents: main\n"
        release += f"Architectures: {ARCHITECTURE}\nSHA256:\n"
        for name, text in indexes.items():
            path = top / "main" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            release += checksum_line(path, f"main/{name}")
        (top / "text").write_text(release)
        self.run("gpg", "--yes", "-u", signer, "-o", top / "InRelease", "--clearsign", top / "text")
        os.utime(top / "InRelease", (self.date, self.date))

    def upload(self, suite, version, signer="archive"):
        """Publishes a "cjson" whose build installs a file with its version. Returns its tarball."""
        tree = self.folder / f"cjson-{version}"
        (tree / "debian").mkdir(parents=True)
        (tree / "version").write_text(version)
        rules = "project(cjson NONE)\ninstall(FILES version DESTINATION share)\n"
        (tree / "CMakeLists.txt").write_text(rules)
        tarball, dsc = (self.mirror / f"cjson_{version}.{end}" for end in ["tar.gz", "dsc"])
        self.run("tar", "-czf", tarball, f"--mtime=@{int(self.date)}", tree.name)
        listed = "Checksums-Sha256:\n" + checksum_line(tarball, tarball.name)
        fields = f"Format: 3.0 (native)\nBinary: cjson\nVersion: {version}\n"
        md5 = hashlib.md5(tarball.read_bytes()).hexdigest()
        files = f"Files:\n {md5} {tarball.stat().st_size} {tarball.name}\n"
        dsc.write_text(f"Source: cjson\n{fields}{files}{listed}")
        listed += checksum_line(dsc, dsc.name)
        self.publish(suite, f"Package: cjson\nDirectory: .\n{fields}{listed}", signer=signer)
        return tarball

    def make(self, *settings, code=0):
        """Returns what make said."""
        command = ["make", "-s", f"BUILD={self.build}", f"{self.build}/dist/sources/cjson/built"]
        command += ["PACKAGED_FILES=/usr/include/zlib.h", *settings]
        done = subprocess.run(command, cwd=ROOT, env=self.env, capture_output=True, text=True)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stderr

    def built(self):
        return (self.build / "dist/prefix/share/version").read_text()


@pytest.fixture
def archive(tmp_path):
    made = Archive(tmp_path)
    yield made
    made.run("gpgconf", "--kill", "gpg-agent")


def test_a_cached_build_takes_each_update_of_its_suite(archive):
    archive.upload("bookworm", "1.9")
    archive.upload("trixie-security", "5.0")
    archive.make()
    assert archive.built() == "1.9" and "Compiling" not in archive.make()
    newer = [("bookworm-security", "1.9+u1"), ("bookworm-updates", "1.9+u2"), ("bookworm", "1.10")]
    for suite, version in newer:
        archive.upload(suite, version)
        assert "Compiling" not in archive.make("UPDATES=no")
        archive.make()
        assert archive.built() == version


def test_what_the_archive_has_not_signed_is_refused(archive):
    archive.upload("bookworm", "1.0")
    archive.make()
    archive.upload("bookworm-security", "1.1", signer="stranger")
    assert "NO_PUBKEY" in archive.make(code=2)
    tarball = archive.upload("bookworm-security", "1.2")
    tarball.write_bytes(tarball.read_bytes()[::-1])
    assert "Hash Sum mismatch" in archive.make(code=2)
    assert archive.built() == "1.0"


def test_an_outdated_static_library_is_not_linked(archive):
    archive.upload("bookworm", "1.0")
    archive.make()
    update = f"Package: zlib1g-dev\nVersion: 9:1\nArchitecture: {ARCHITECTURE}\nFilename: z.deb\n"
    archive.publish("bookworm-security", packages=update)
    assert "would lack Debian's updates to: zlib1g-dev." in archive.make(code=2)
    archive.make("UPDATES=no")
