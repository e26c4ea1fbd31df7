"""Files that a local box cannot read in the folders that are mounted into it."""

import os
import time

import pytest

from tests.support.files import Program, git, put_files
from tests.support.harness import KEY, wait_for
from tests.support.model import bash

PEM = "-----BEGIN PRIVATE KEY-----\n{}" + "A1b2" * 16 + "\n-----END PRIVATE KEY-----\n"
HELLO = Program(b"#!/bin/sh\necho hello\n")


@pytest.fixture(params=["caller", "ordinary user"])
def anyone(request, reins):
    if request.param == "ordinary user":
        reins.become_ordinary_user()
    return reins


def plant(folder, *paths):
    return put_files(folder, {path: "canary\n" for path in paths})


def search(reins, *more):
    """A command that lists each file with a canary, by any path that leads to it."""
    places = f"/workspace/ {reins.folder} /home /run/reins /node_modules/ {' '.join(more)}"
    return bash(f"grep -Rsl -e '[c]anary' -e '[{KEY[0]}]{KEY[1:]}' {places} | sort; true")


def found(result):
    return [line for line in result.splitlines() if line.startswith("/")]


@pytest.mark.smoke
def test_path_gives_programs_and_nothing_closed(anyone):
    reins, home = anyone, anyone.home
    plant(home, ".local/bin/.env", ".local/bin/notes.txt", ".local/lib/a/b/c/closed.dat")
    plant(home, ".cargo/credentials.toml", ".cargo/registry/credentials.toml", ".m2/settings.xml")
    plant(home, ".m2/repository/settings.xml", ".gradle/caches/gradle.properties")
    put_files(home, {".cargo/git/db/x/FETCH_HEAD": "1 https://ann:canary@git.test/x\n"})
    tools = plant(reins.folder / "opt/tools", "token", "sub/closed/file", "sub/.netrc")
    other = plant(reins.folder / "other", "ssl/server.key", "conf/db.yml", "lib/tls/server.key")
    put_files(other, {"lib/a/b/c/any.pem": PEM.format("canary"), "lib/code.sh": "echo library"})
    put_files(tools, {"wrapper": Program(f"#!/bin/sh\nKEY={KEY}".encode())})
    put_files(tools, {"private": Program(b"#!/bin/sh\necho canary")})
    for number, folder in enumerate([home / ".local/bin", tools, other / "bin"]):
        put_files(folder, {f"hello{number}": HELLO})
        reins.env["PATH"] += f":{folder}"
    for path in home / ".local/lib/a/b/c/closed.dat", tools / "token":
        path.chmod(0o600)
    for path in tools / "private", tools / "sub/closed":
        path.chmod(0o700)
    reins.env.update(GOFLAGS="-x=https://ann:canary@go.test", CFLAGS=f"-DK{KEY}", CC="cc")
    reins.env.update(PIP_INDEX_URL="https://a:canary@p.test", GOPROXY="https://a:canary@g.test")
    use = bash(f"hello0; hello1; hello2; . {other}/lib/code.sh; echo $CC$CFLAGS; env | grep canary")
    results = reins.run(search(reins), use)
    assert found(results[0]) == []
    assert results[1].startswith("hello\nhello\nhello\nlibrary\ncc\n")
    assert "canary" not in results[1]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_the_systems_local_settings(reins):
    local = plant(reins.folder / "local", "etc/npmrc", "etc/pip.conf", "bin/.env", "app/ssl/a.key")
    put_files(local, {"bin/hello": HELLO})
    reins.model.script = [bash("hello; grep -rs canary /usr/local"), "Done."]
    mount = ["unshare", "-m", "sh", "-c", f'mount --bind {local} /usr/local && exec "$@"', "-"]
    reins(*reins.job_arguments(), before=mount)
    result = reins.model.requests[-1].results[0]
    assert result.startswith("hello\n") and "canary" not in result


def test_a_toolchain_made_under_umask_077_is_explained_and_can_be_mounted(reins):
    reins.become_ordinary_user()
    prefix = put_files(reins.home / ".tool", {"bin/hello": HELLO, "lib/a": "a"})
    put_files(reins.project, {".gitignore": "node_modules", "node_modules/a/index.js": "package\n"})
    for top in prefix, reins.project / "node_modules":
        for path in top, *top.rglob("*"):
            path.chmod(path.stat().st_mode & 0o700)
    reins.env["PATH"] += f":{prefix}/bin"
    (result,) = reins.run(bash("cat node_modules/a/index.js; hello"), id="closed")
    assert result.startswith("package\n") and "not found" in result
    assert f"closed to other users: {prefix}/bin" in str(reins.result["warnings"])
    reins.model.requests.clear()
    assert reins.run(bash("hello"), flags=["--mount", prefix]) == ["hello\n"]


def test_dependency_folders(anyone):
    reins = anyone
    top, reins.project = reins.project, reins.project / "web"
    own = {
        ".venv/lib/python3/site-packages/certifi/cacert.pem": "-----BEGIN CERTIFICATE-----\n",
        ".venv/lib/python3/site-packages/tornado/test/test.key": PEM.format(""),
        ".venv/lib/python3/site-packages/auth/credentials.py": f"KEY = '''{PEM.format('')}'''",
        "node_modules/dotenv/lib/main.js": "// https://user:password@host",
        "node_modules/server/certs/server.key": PEM.format(""),
        "node_modules/a/.env.example": "A=1",
    }
    reins.files({**own, ".gitignore": "node_modules\n.venv\n", ".venv/pyvenv.cfg": "home = /x\n"})
    plant(reins.project, ".venv/pip.conf", ".venv/lib/python3/site-packages/a/.env")
    plant(reins.project, "node_modules/.npmrc", "node_modules/a/node_modules/b/.npmrc")
    plant(reins.project, "node_modules/a/id_rsa", "node_modules/a/linked", "node_modules/ours/x.js")
    plant(reins.project, "node_modules/a/x.private", "node_modules/.ssh/config")
    reins.files({"node_modules/a/built.js": f"key='{KEY}'", ".venv/k": PEM.format("canary")})
    (reins.project / "node_modules/a/.netrc").symlink_to("linked")
    os.link(reins.project / ".venv/pip.conf", reins.project / "node_modules/a/copy")
    put_files(top, {".gitignore": "node_modules\n"})
    plant(top, "node_modules/.npmrc", "node_modules/c/y.private")
    git(top, "init", "-q")
    reins.agent["hide"] = ["node_modules/ours/", "*.private"]
    moved = "mv node_modules/a /tmp/a; mv .venv v; rm node_modules/.npmrc; ls /node_modules/"
    steps = [search(reins), bash(f"cat {' '.join(own)}"), bash(moved), search(reins, "/tmp/a")]
    results = reins.run(*steps)
    assert found(results[0]) == [] and found(results[3]) == []
    assert results[1].rstrip() == "".join(own.values()) and results[2] == "c\n"
    warnings = str(reins.result["warnings"])
    assert ".venv/pip.conf" in warnings and "node_modules/a/built.js" in warnings
    assert (reins.project / ".venv/pip.conf").read_text() == "canary\n"


def test_a_dependency_folder_that_is_hidden_whole(reins):
    reins.files({".gitignore": "node_modules\n"})
    plant(reins.project, "node_modules/a/index.js")
    reins.agent["hide"] = ["node_modules"]
    assert found(reins.run(search(reins))[0]) == []


def test_mounted_folders_and_a_file_that_is_handed_over(anyone):
    reins = anyone
    outside = plant(reins.folder / "data", ".env", "a/.aws/config", "keys/a", "given/.env")
    put_files(outside, {"rows": "1\n", "log": "x\n" * 200_000 + KEY})
    reins.files({".gitignore": "inside\n", "inside/rows": "2\n"})
    plant(reins.project, "inside/.env", "inside/keys/b")
    reins.agent["hide"] = ["keys/"]
    mounts = [outside, outside / "given/.env", reins.project / "inside"]
    flags = [word for mount in mounts for word in ("--mount", mount)]
    results = reins.run(search(reins), bash(f"cat {outside}/rows inside/rows"), flags=flags)
    assert found(results[0]) == [f"{outside}/given/.env"] and results[1] == "1\n2\n"
    assert reins.result["changed"] == []


def test_the_cache_of_a_search_notices_each_change(reins):
    reins.files({f"node_modules/p/{number}.js": "1" for number in range(600)})
    reins.files({".gitignore": "node_modules\n", "node_modules/q/later": "canary-7f3a91c04be2"})
    settled = time.time() + 2
    wait_for(lambda: time.time() > settled)  # newer files are not cached

    def readable(id):
        reins.model.requests.clear()
        return {path.rpartition("/")[2] for path in found(reins.run(search(reins), id=id)[0])}

    assert readable("first") == {"later"} and list((reins.state / "scans").iterdir())
    (reins.project / "node_modules/p/7.js").write_text(KEY)
    assert readable("edited") == {"later"}
    reins.env["LATER"] = "canary-7f3a91c04be2"
    reins.config["secrets"] = {"later": {"env": "LATER"}}
    assert readable("new-secret") == set()


def test_a_mount_hands_over_a_file_that_the_base_withholds(reins):
    plant(reins.project, ".env.test", ".env")
    flags = ["--mount", reins.project / ".env.test"]
    assert reins.run(bash("cat .env*"), flags=flags) == ["canary\n"]
    assert reins.result["changed"] == []
