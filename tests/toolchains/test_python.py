import json

from tests.toolchains.archives import tar_of, zip_of

WHEEL = "tiny-1.0-py3-none-any.whl"
USE = "python -c 'import tiny; print(tiny.answer)'"


def publish_wheel(user):
    files = {
        "tiny/__init__.py": "answer = 42\n",
        "tiny-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n",
        "tiny-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
    }
    files["tiny-1.0.dist-info/RECORD"] = "".join(f"{name},,\n" for name in files)
    user.publish({WHEEL: zip_of(files)})


def test_pip_changes_a_virtual_environment(user):
    publish_wheel(user)
    user.reins.files({".gitignore": "env\n"})
    user.shell(f"/usr/bin/python3 -m venv env; env/bin/pip install --no-index {user.url}/{WHEEL}")
    results = user.job(USE, f"pip uninstall -qy tiny; ! {USE} 2>/dev/null; rm -rf env; ls")
    assert results == ["42\n", "(no output)"]


def test_uv_makes_an_environment_again_from_its_cache(user, uv_and_pnpm):
    publish_wheel(user)
    project = (
        f'[project]\nname = "app"\nversion = "1"\ndependencies = ["tiny @ {user.url}/{WHEEL}"]'
    )
    user.reins.files({".gitignore": ".venv\n", "pyproject.toml": project})
    user.shell("uv sync --no-index --python /usr/bin/python3")
    results = user.job(
        f"uv run --offline --frozen {USE}",
        f"rm -rf .venv; uv sync --offline --frozen; {USE}; uv cache clean -q",
    )
    assert results[0].endswith("42\n") and results[1].endswith("42\n")
    assert "warning" not in results[1]


def test_conda_makes_an_environment_from_its_cache_and_activates_it(user):
    index = {"name": "tiny", "version": "1.0", "build": "0", "build_number": 0, "depends": []}
    files = {"info/index.json": json.dumps(index), "info/files": "share/tiny\n", "share/tiny": "42"}
    user.publish({"noarch/tiny-1.0-0.tar.bz2": tar_of(files, "bz2")})
    user.reins.files({"packages.txt": f"@EXPLICIT\n{user.url}/noarch/tiny-1.0-0.tar.bz2\n"})
    user.reins.env["MAMBA_ROOT_PREFIX"] = str(user.home / "micromamba")
    user.reins.config["vms"] = {"box": {"shell_init": 'eval "$(micromamba shell hook -s bash)"'}}
    user.shell("micromamba create -qy -n own -f packages.txt")
    results = user.job(
        "micromamba create -qy --offline -n new -f packages.txt",
        "micromamba activate new",
        "cat $CONDA_PREFIX/share/tiny",
    )
    assert results[2] == "42"
