"""Runs the README's first job on a minimal Debian, after each way of installing."""

import subprocess

from tests.support.harness import ROOT


def run_main_job(debian, binary):
    debian.put(ROOT / "config/examples/demo", "/srv/demo")
    debian.run("useradd -m ann")
    job = """
        cp -r /srv/demo/project app
        reins run "Make the failing test pass" -C app --out out --config /srv/demo/config.json
        reins overlay diff out/overlay.zip
        if make -s -C app test; then exit 1; fi
        reins overlay apply out/overlay.zip -C app
        make -s -C app test
        command -v reins"""
    said = debian.run(job, user="ann")
    assert "+    size_t upper = count / 2" in said and said.endswith(f"\n{binary}\n")


def test_from_the_package(debian, package):
    debian.put(package, "/srv/reins.deb")
    recommended = subprocess.check_output(["dpkg-deb", "-f", package, "Recommends"], text=True)
    debian.install("/srv/reins.deb", *recommended.replace(",", "").split())
    debian.install("gcc", "libc6-dev", "make")  # for the demo project
    run_main_job(debian, "/usr/bin/reins")

    token = debian.run("runuser -u reins -- reins user add bob --state /var/lib/reins")
    assert token and (debian / "/var/lib/reins/store.db").exists()
    assert "/var/lib/reins are kept" in debian.run("dpkg --purge reins")
    assert not (debian / "/usr/bin/reins").exists()
    debian.run("dpkg -i /srv/reins.deb")
    assert "bob" in debian.run("runuser -u reins -- reins user ls --state /var/lib/reins")
    assert " done " in debian.run("reins ls", user="ann")


def test_from_a_clone(debian):
    """This tests the last commit, not the working tree."""
    origin = debian / "/srv/reins.git"
    subprocess.run(["git", "clone", "-q", "--bare", f"file://{ROOT}", origin], check=True)
    debian.install("git", "make")
    debian.run("git clone -q file:///srv/reins.git; make -s -C reins -j$(nproc) install")
    debian.run("mv reins elsewhere")
    run_main_job(debian, "/usr/local/bin/reins")

    share = debian / "/usr/local/share"
    page_and_completions = ["man/man1/reins.1", "bash-completion/completions/reins"]
    page_and_completions += ["zsh/site-functions/_reins"]
    assert all((share / path).is_file() for path in page_and_completions)
    debian.run("make -C elsewhere uninstall")
    assert list((debian / "/usr/local").rglob("*reins*")) == []
