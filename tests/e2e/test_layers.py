"""Dependency folders, caches and mounts in the project are copy-on-write in a local box."""

import os
import subprocess

import pytest

from tests.support.files import Link, Program, commit_all, files_of, put_files
from tests.support.model import bash

PACKAGES = {"a/lib/deep/index.js": "old\n", "b/index.js": "b\n", ".bin/tool": Program(b"echo tool")}
RENAME = "python3 -c 'import os, sys; os.rename(*sys.argv[1:])'"
# Takes the one seccomp listener that a process may have, as an outer sandbox would.
TAKE_LISTENER = """
import ctypes, os, platform, struct, sys
libc = ctypes.CDLL(None)
allow = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7FFF0000))
libc.prctl(38, 1, 0, 0, 0)
number = {"x86_64": 317, "aarch64": 277}[platform.machine()]
assert libc.syscall(number, 1, 8, struct.pack("HP", 1, ctypes.addressof(allow))) >= 0
pid = os.fork() or os.execv(sys.argv[1], sys.argv[1:])
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
"""


@pytest.fixture(params=["caller", "ordinary user"])
def anyone(request, reins):
    if request.param == "ordinary user":
        reins.become_ordinary_user()
    return reins


def with_packages(reins):
    reins.files({".gitignore": "node_modules/\n.env\ndata/\n", "main.js": "1\n"})
    commit_all(reins.project)
    return put_files(reins.project / "node_modules", PACKAGES)


def run_ok(reins, *scripts, **options):
    return reins.run(*[bash(f"set -e; {script}") for script in scripts], **options)


@pytest.mark.smoke
def test_anything_deep_inside_can_be_changed(anyone):
    packages = with_packages(anyone)
    (packages / "a").chmod(0o700)
    (packages / "a/lib/deep/index.js").chmod(0o600)
    before = files_of(packages)
    results = run_ok(
        anyone,
        "cd node_modules; echo new >> a/lib/deep/index.js; mkdir a/lib/more; rm -r b; ls",
        f"cat {packages}/a/lib/deep/index.js; tool; stat -fc %T .; git status --short",
    )
    assert results == ["a\n", "old\nnew\ntool\noverlayfs\n"]
    assert files_of(packages) == before and anyone.result["changed"] == []


def test_the_folder_can_be_removed_and_made_again(anyone):
    packages = with_packages(anyone)
    before = files_of(packages)
    results = run_ok(
        anyone,
        "rmdir node_modules 2>&1 || true; ls node_modules",
        f"rm -rf node_modules; ls . {anyone.project} | grep -c node_modules || true",
        "mkdir -p node_modules/c; echo c > node_modules/c/index.js; ls -A node_modules",
    )
    assert results[0].endswith("Directory not empty\na\nb\n") and results[1:] == ["0\n", "c\n"]
    assert files_of(packages) == before and anyone.result["changed"] == []


def test_the_folder_can_be_renamed_and_is_then_like_any_other(anyone):
    before = files_of(with_packages(anyone))
    results = run_ok(
        anyone,
        f"{RENAME} node_modules aside; mkdir node_modules; cat aside/b/index.js",
        "rmdir node_modules; mv aside node_modules; ls node_modules; git status --short",
        f"{RENAME} node_modules /tmp/packages; ls . /tmp/packages/b",
    )
    assert results == ["b\n", "a\nb\n", ".:\nmain.js\n\n/tmp/packages/b:\nindex.js\n"]
    assert files_of(anyone.project / "node_modules") == before
    assert anyone.result["changed"] == []


def test_renames_give_what_they_give_in_a_plain_folder(anyone):
    with_packages(anyone)
    script = """
import errno, os
os.makedirs("own/full")
for old, new in [
    ("node_modules/a", "node_modules/b"), ("node_modules/a", "node_modules/b/index.js"),
    ("node_modules/a", "node_modules/a/lib/x"), ("node_modules", "node_modules/a/x"),
    ("own", "node_modules"), ("main.js", "node_modules"), ("node_modules/none", "x"),
    ("node_modules/a/", "node_modules/.a-old/"), ("node_modules/.a-old/lib", "lib"),
    ("own", "node_modules/own"), ("node_modules/b/index.js", "b.js"),
    ("main.js", "node_modules/b/main.js"), ("node_modules", "node_modules"),
]:
    try:
        os.rename(old, new)
        print(old, new, "done")
    except OSError as error:
        print(old, new, errno.errorcode[error.errno])
"""
    command = f"python3 -c '{script}'; find . -name .git -prune -o -print | LC_ALL=C sort"
    plain = subprocess.run(
        command, shell=True, cwd=anyone.copy_of_project(), capture_output=True, text=True
    )
    assert plain.stdout.count("done") == 6
    assert anyone.run(bash(command)) == [plain.stdout]


def test_a_virtual_environment_can_be_cleared(anyone):
    anyone.files({".gitignore": ".venv\n"})
    make = "/usr/bin/python3 -m venv --without-pip"
    subprocess.run([*make.split(), anyone.project / ".venv"], check=True)
    put_files(anyone.project / ".venv", {"lib/old/a.py": "", "pip.conf": "password"})
    results = run_ok(
        anyone,
        "grep -rs password .venv /run/reins/l* || true",
        f"{make} --clear .venv; test ! -e .venv/lib/old; command -v python",
    )
    assert results == ["(no output)", "/workspace/.venv/bin/python\n"]
    assert (anyone.project / ".venv/lib/old/a.py").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_can_change_another_users_packages(reins):
    packages = with_packages(reins)
    subprocess.run(["chown", "-R", "4321:8765", packages], check=True)
    assert run_ok(reins, "rm -r node_modules/a/lib; ls node_modules/a") == ["(no output)"]


def test_without_a_supervisor_the_folder_is_a_copy(anyone):
    before = files_of(with_packages(anyone))
    put_files(anyone.home, {"go/pkg/mod/m/a.go": "cached\n"})
    anyone.model.script = [
        bash("stat -fc %T node_modules; cat ~/go/pkg/mod/m/a.go node_modules/b/index.js"),
        bash(f"{RENAME} node_modules/a node_modules/c && rm -r node_modules ~/go && echo gone"),
    ]
    anyone(*anyone.job_arguments(), before=["/usr/bin/python3", "-c", TAKE_LISTENER])
    seen, removed = anyone.model.requests[-1].results
    assert "overlay" not in seen and seen.endswith("cached\nb\n") and removed == "gone\n"
    assert files_of(anyone.project / "node_modules") == before


@pytest.mark.parametrize(
    "setup, look, seen",
    [
        ("rm -r node_modules/a", "ls node_modules", "b\n"),
        ("rm -r node_modules", "ls", "main.js\n"),
        ("rm -r node_modules; mkdir -p node_modules/c", "ls node_modules", "c\n"),
        ("mv node_modules data", "ls data", "a\nb\n"),
    ],
)
def test_a_cached_setup_keeps_what_became_of_the_folder(anyone, setup, look, seen):
    with_packages(anyone)
    anyone.config["vms"] = {"box": {"setup": setup}}
    assert [anyone.run(bash(look), id=id) for id in ("first", "second")] == [[seen]] * 2


CACHES = [
    (".cache/pip", "PIP_CACHE_DIR", ""),
    (".cache/uv", "XDG_CACHE_HOME", "uv"),
    (".conda/pkgs", "MAMBA_ROOT_PREFIX", "pkgs"),
    (".npm/_cacache", "npm_config_cache", "_cacache"),
    (".local/share/pnpm/store", "XDG_DATA_HOME", "pnpm/store"),
    (".cache/yarn", "YARN_CACHE_FOLDER", ""),
    (".cache/node/corepack", "COREPACK_HOME", ""),
    ("go/pkg/mod", "GOPATH", "pkg/mod"),
    (".cache/go-build", "GOCACHE", ""),
    (".cargo/registry", "CARGO_HOME", "registry"),
    (".cargo/git", "CARGO_HOME", "git"),
    (".m2/repository", "MAVEN_OPTS", ""),
    (".gradle/caches", "GRADLE_USER_HOME", "caches"),
    (".gradle/wrapper", "GRADLE_USER_HOME", "wrapper"),
    (".cache/ccache", "CCACHE_DIR", ""),
    (".conan2/p", "CONAN_HOME", "p"),
    (".cache/ms-playwright", "PLAYWRIGHT_BROWSERS_PATH", ""),
    (".cache/puppeteer", "PUPPETEER_CACHE_DIR", ""),
]


@pytest.mark.parametrize("moved", [False, True])
def test_each_cache_is_found_and_can_be_removed(anyone, moved):
    folders = []
    for place, variable, below in CACHES:
        folders.append(anyone.folder / variable / below if moved else anyone.home / place)
        put_files(folders[-1], {"deep/file": f"{place}\n"}).chmod(0o700)
        if moved:
            option = "-Xmx1g -Dmaven.repo.local=" if variable == "MAVEN_OPTS" else ""
            anyone.env[variable] = f"{option}{anyone.folder / variable}"
    places = " ".join(place for place, _, _ in CACHES)
    results = run_ok(
        anyone,
        f"cd; for place in {places}; do cat $place/deep/file; done",
        f"echo own > ~/.cache/pip/deep/file; cat {folders[0]}/deep/file",
        f"cd; rm -r {places}; mkdir {places}; find {places} -mindepth 1",
    )
    assert results == [places.replace(" ", "\n") + "\n", "own\n", "(no output)"]
    assert [(folder / "deep/file").read_text() for folder in folders] == results[0].splitlines(True)


def test_credentials_and_other_files_stay_behind(anyone):
    private = ".m2/settings.xml .gradle/gradle.properties .npmrc .cargo/credentials.toml"
    private += " .npm/_logs/a.log .cache/other/a .conda/pkgs/urls.txt go/src/work/a.go"
    put_files(anyone.home, dict.fromkeys(private.split(), "private-77"))
    put_files(anyone.home, {f"{place}/file": "cached" for place, _, _ in CACHES})
    with_packages(anyone)
    anyone.files({".env": "private-77", "node_modules/.npmrc": "private-77"})
    anyone.env.update(CCACHE_DIR=str(anyone.home), GOCACHE=str(anyone.project))
    search = "grep -rsl '[p]rivate-77' /home /tmp /run /workspace; cat ~/.m2/repository/file"
    assert anyone.run(bash(search)) == ["cached"]


def test_mounts_inside_the_project_are_in_the_workspace(anyone):
    anyone.files({".gitignore": "*.env\ndata/*\n", "data/kept": "kept\n"})
    commit_all(anyone.project)
    subprocess.run(["git", "add", "-f", "data/kept"], cwd=anyone.project, check=True)
    anyone.files({"conf/a.env": "a\n", "conf/b.env": "b\n", "data/set/rows": "rows\n"})
    (anyone.project / "conf/a.env").chmod(0o600)
    before = files_of(anyone.project)
    results = run_ok(
        anyone,
        f"cat conf/* data/kept {anyone.project}/data/set/rows",
        "echo x | tee conf/a.env data/set/rows data/new data/kept",
        flags=["--mount", anyone.project / "conf/a.env", "--mount", f"{anyone.project}/data/"],
    )
    assert results[0] == "a\nkept\nrows\n" and results[1].endswith(": data/new]")
    assert files_of(anyone.project) == before and anyone.result["changed"] == ["data/kept"]


def test_a_large_file_inside_the_project_is_mounted_read_only(anyone):
    anyone.files({".gitignore": "*.bin\n", "model.bin": "start"})
    large = anyone.project / "model.bin"
    os.truncate(large, 2**30)
    (seen,) = anyone.run(bash("head -c5 model.bin; echo x > model.bin"), flags=["--mount", large])
    assert seen.startswith("start") and "Read-only" in seen


@pytest.mark.parametrize("rules", ["", "data\n"], ids=["tracked", "ignored"])
def test_a_mounted_link_inside_the_project_leads_to_its_folder(anyone, rules):
    outside = put_files(anyone.folder / "outside", {"rows": "rows\n"})
    anyone.files({".gitignore": rules, "data": Link(str(outside))})
    commit_all(anyone.project)
    assert anyone.run(bash("cat data/rows"), flags=["--mount", anyone.project / "data"]) == [
        "rows\n"
    ]
    assert anyone.result["changed"] == []


def test_a_project_at_a_ref_keeps_its_environments(anyone):
    anyone.files({".gitignore": ".venv\nconda\n"})
    commit_all(anyone.project)
    anyone.files({".venv/pyvenv.cfg": "", ".venv/bin/one": Program(b"echo 1")})
    anyone.files({"conda/conda-meta/history": "", "conda/bin/two": Program(b"echo 2")})
    assert anyone.run(bash("one; two"), flags=["--ref", "HEAD"]) == ["1\n2\n"]


def test_installations_and_settings_that_variables_name(anyone):
    home = put_files(
        anyone.home,
        {
            "jdk/bin/java": Program(b"echo java"),
            "jdk/lib/modules": "",
            "jdk/conf/settings.xml": "<password/>",
            ".nvm/nvm.sh": "nvm() { echo nvm; }",
            ".config/go/env": f"GOPATH={anyone.home}/code\nGOFLAGS=-mod=mod\nGOPROXY=private\n",
            "code/bin/linter": Program(b"echo linter"),
            "code/pkg/mod/a": "module\n",
        },
    )
    anyone.env.update(JAVA_HOME=f"{home}/jdk", NVM_DIR=f"{home}/.nvm")
    anyone.env["PATH"] += f":{home}/code/bin"
    anyone.config["vms"] = {"box": {"shell_init": ". $NVM_DIR/nvm.sh"}}
    results = run_ok(
        anyone,
        "$JAVA_HOME/bin/java; cat $JAVA_HOME/conf/settings.xml",
        "nvm; linter; cat ~/go/pkg/mod/a; echo $GOFLAGS $GOPROXY",
    )
    assert results == ["java\n<settings/>\n", "nvm\nlinter\nmodule\n-mod=mod\n"]
