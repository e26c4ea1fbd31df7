import base64
import hashlib
import json

import pytest

from tests.toolchains.archives import tar_of

USE = "node -p 'require(\"tiny\")'"


@pytest.fixture
def registry(user):
    """A registry with the package "tiny", which depends on "core"."""
    for name, code, needs in [("core", "21", {}), ("tiny", "2 * require('core')", {"core": "1"})]:
        manifest = {"name": name, "version": "1.0.0", "dependencies": needs}
        files = {"package.json": json.dumps(manifest), "index.js": f"module.exports = {code}"}
        tarball = tar_of({f"package/{path}": text for path, text in files.items()})
        digest = base64.b64encode(hashlib.sha512(tarball).digest()).decode()
        manifest["dist"] = {"tarball": f"{user.url}/{name}.tgz", "integrity": f"sha512-{digest}"}
        listing = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": manifest}}
        listing["time"] = {"1.0.0": "2020-01-01T00:00:00Z"}
        user.publish({name: json.dumps(listing), f"{name}.tgz": tarball})
    settings = f"registry={user.url}/\naudit=false\nfund=false\nupdate-notifier=false\n"
    user.reins.files({".gitignore": "node_modules\n", ".npmrc": settings})
    user.reins.agent["include"] = [".npmrc"]
    user.reins.files({"package.json": json.dumps({"name": "app", "dependencies": {"tiny": "1"}})})


def test_npm_installs_again_from_its_cache(user, registry):
    user.shell("npm install")
    results = user.job(
        USE,
        f"npm ci --offline -s; {USE}",
        f"rm -rf node_modules; npm install --offline -s; {USE}",
    )
    assert results == ["42\n"] * 3


def test_npm_removes_a_package(user, registry):
    user.shell("npm install")
    assert user.job("npm uninstall --offline --no-save -s tiny; ls node_modules") == ["(no output)"]


def test_pnpm_accepts_its_folder_and_installs_again_from_its_store(user, registry, uv_and_pnpm):
    user.reins.files({"pnpm-workspace.yaml": "updateNotifier: false\n"})
    user.shell("pnpm install")
    results = user.job(
        f"pnpm install --offline --frozen-lockfile; {USE}",
        f"rm -rf node_modules; pnpm install --offline --frozen-lockfile; {USE}",
    )
    assert "Already up to date" in results[0]
    assert all(result.endswith("42\n") for result in results)
