import hashlib
import json

from tests.support.files import commit_all, put_files
from tests.toolchains.archives import tar_of, zip_of


def test_go_builds_from_its_module_cache_and_can_clean_it(user):
    module = "module example.test/tiny\n"
    source = {"go.mod": module, "tiny.go": "package tiny\nconst Answer = 42\n"}
    archive = zip_of({f"example.test/tiny@v1.0.0/{name}": text for name, text in source.items()})
    files = {"zip": archive, "mod": module, "info": '{"Version": "v1.0.0"}'}
    user.publish({f"example.test/tiny/@v/v1.0.0.{kind}": data for kind, data in files.items()})
    main = 'package main\nimport "example.test/tiny"\nfunc main() { println(tiny.Answer) }\n'
    needs = "module app\ngo 1.19\nrequire example.test/tiny v1.0.0\n"
    user.reins.files({"go.mod": needs, "main.go": main})
    user.shell(f"export GOPROXY={user.url} GOSUMDB=off; go mod tidy; go mod download; go run .")
    results = user.job("go run .", "go clean -modcache -cache; ls ~/go/pkg")
    assert results == ["42\n", "(no output)"]


def crate(name, needs=""):
    return f'[package]\nname = "{name}"\nversion = "1.0.0"\nedition = "2021"\n{needs}'


def test_cargo_builds_from_its_registry_and_git_caches(user):
    source = {"Cargo.toml": crate("tiny"), "src/lib.rs": "pub const N: u8 = 40;"}
    archive = tar_of({f"tiny-1.0.0/{name}": text for name, text in source.items()})
    user.publish({"tiny/1.0.0/download": archive})
    entry = {"name": "tiny", "vers": "1.0.0", "deps": [], "features": {}, "yanked": False}
    entry["cksum"] = hashlib.sha256(archive).hexdigest()
    index = {"config.json": json.dumps({"dl": user.url}), "ti/ny/tiny": json.dumps(entry)}
    more = {"Cargo.toml": crate("more"), "src/lib.rs": "pub const N: u8 = 2;"}
    remote = user.reins.folder / "remote"
    commit_all(put_files(remote / "index", index))
    commit_all(put_files(remote / "more", more))
    needs = '[dependencies]\ntiny = { version = "1", registry = "own" }\n'
    user.reins.files(
        {
            ".gitignore": "target\n",
            ".cargo/config.toml": f'[registries.own]\nindex = "file://{remote}/index"\n',
            "Cargo.toml": crate("app", f'{needs}more = {{ git = "file://{remote}/more" }}\n'),
            "src/main.rs": 'fn main() { println!("{}", tiny::N + more::N); }',
        }
    )
    user.shell("cargo fetch")
    assert user.job("cargo run -q --offline")[0].startswith("42\n")


def test_c_and_cpp_build_with_cmake_and_hit_the_users_ccache(user):
    cmake = "cmake_minimum_required(VERSION 3.10)\nproject(app CXX)\nadd_executable(app main.cc)\n"
    main = '#include <cstdio>\nint main() { std::puts("42"); }\n'
    user.reins.files({"CMakeLists.txt": cmake, "main.cc": main, "a.c": "int a = 1;\n"})
    # LANG is part of ccache's key, so match the box
    user.shell("LANG=C.UTF-8 ccache gcc -c a.c -o ../a.o")
    counted, built = user.job(
        "ccache gcc -c a.c -o /tmp/a.o; ccache --print-stats",
        "cmake -B /tmp/build >/dev/null; make -sC /tmp/build >/dev/null; /tmp/build/app",
    )
    counts = {name: int(count) for name, count in map(str.split, counted.splitlines())}
    assert counts["direct_cache_hit"] + counts["preprocessed_cache_hit"] == 1 and built == "42\n"
