"""What an environment lets a session reach and install, and web_fetch."""

import json
import zipfile

import anthropic
import pytest

from tests.managed.client import TOOLSET, of_type
from tests.managed.flows.basics import outputs
from tests.managed.flows.vaults import limited, store, variable
from tests.support.files import put_files
from tests.support.model import bash, by_turn, call
from tests.support.service import add_tool


def with_config(name, **config):
    return [{**TOOLSET, "configs": [{"name": name, **config}]}]


def offered(managed):
    return list(managed.model.requests[-1].tools)


def test_an_environment_cannot_exceed_the_vm(managed):
    managed.reins.config["vms"] = {"box": {"network": ["*.example.com", "one.test", "pypi.org"]}}
    environments = managed.beta.environments
    made = limited(managed, allowed_hosts=["*.a.example.com", "one.test"])
    assert made.config.networking.allow_package_managers is False
    for host in ["example.com", "*.test", "one.test:8443", "*"]:
        with pytest.raises(anthropic.PermissionDeniedError, match="does not allow the host") as no:
            limited(managed, allowed_hosts=[host])
        assert host in no.value.message
    for packages, reason in [
        ({"apt": ["jq"]}, "packages.apt: .*read-only"),
        ({"npm": ["left-pad"]}, "packages.npm: .*registry.npmjs.org"),
        ({"pip": ["--index-url=x"]}, "not a package"),
    ]:
        with pytest.raises(anthropic.APIStatusError, match=reason):
            limited(managed, packages, allow_package_managers=True)
    for config, reason in [
        ({"type": "self_hosted"}, "self_hosted"),
        ({"type": "cloud", "packages": {"pip": ["six"]}}, "allow_package_managers"),
        (
            {"type": "cloud", "networking": {"type": "limited", "allowed_hosts": ["a/b"]}},
            "not a host",
        ),
    ]:
        with pytest.raises(anthropic.BadRequestError, match=reason):
            environments.update(made.id, config=config)
    networking = {"type": "limited", "allow_package_managers": True}
    config = {"type": "cloud", "networking": networking, "packages": {"pip": ["six"]}}
    environments.update(made.id, config=config)
    now = environments.update(made.id, config={"type": "cloud"}).config
    assert now.networking.allowed_hosts == ["*.a.example.com", "one.test"]
    assert now.networking.allow_package_managers and now.packages.pip == ["six"]


def test_limited_narrows_the_vm_and_the_config_still_bounds_it(managed, sites):
    urls = [sites.secure.url("/open", name) for name in ("api.test", "other.test")]
    turn = [*(bash(f"curl -s {url}") for url in urls), *(call("web_fetch", url=u) for u in urls)]
    managed.model.script = by_turn(*turn, "Done.")
    assert outputs(managed.session().say()) == ["public"] * 4
    environment = limited(managed, allowed_hosts=["api.test", "a.wild.test"])
    results = outputs(managed.session(environment=environment).say())
    assert results[::2] == ["public"] * 2
    assert all("the environment does not allow other.test" in text for text in results[1::2])
    assert "can reach api.test, a.wild.test." in json.dumps(managed.model.requests[-1].body)
    sites.vm["network"] = [rule for rule in sites.vm["network"] if "api.test" not in rule]
    sites.vm["secrets"] = []
    managed.server.stop()
    managed.server.start()
    results = outputs(managed.session(environment=environment).say())
    assert all("no rule allows api.test" in text for text in results[::2])
    managed.model.script = by_turn("Done.")
    managed.session(environment=limited(managed)).say()
    assert "web_fetch" not in offered(managed)


def test_packages_are_installed_once_and_without_the_setups_network(managed, sites):
    index = put_files(sites.folder / "files", {"links.html": ""})
    with zipfile.ZipFile(index / "tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "def main(): print('tiny runs')")
        info = {"METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1", "RECORD": ""}
        info["WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true"
        info["entry_points.txt"] = "[console_scripts]\ntiny = tiny:main"
        for name, content in info.items():
            wheel.writestr(f"tiny-1.dist-info/{name}", content)
    sites.vm["env"] = {"PIP_INDEX_URL": sites.secure.url("/files"), "PIP_RETRIES": "0"}
    sites.vm["setup_network"] = [f"unnamed.test:{sites.secure.port}"]
    sites.vm["setup"] = f"curl -s {sites.secure.url('/open', 'other.test')} > ~/from-setup"
    managed.model.script = by_turn(bash("tiny; cat ~/from-setup"), "Done.")

    def install(name, host="api.test"):
        url = sites.secure.url("/files/tiny-1-py3-none-any.whl", host)
        return limited(managed, {"pip": [f"{name} @ {url}"]}, allow_package_managers=True)

    environment = install("tiny")
    for vaults in [[], [store(managed, variable()).vault_id]]:
        session = managed.session(environment=environment, vault_ids=vaults)
        assert outputs(session.say()) == ["tiny runs\npublic"]
    assert len(sites.secure.seen) == 2
    for refused, reason in [
        (install("tiny", "unnamed.test"), "once setup is over"),
        (install("$(echo tiny)"), "Invalid requirement"),
    ]:
        events = managed.session(environment=refused).say(reason="retries_exhausted")
        text = of_type(events, "session.error")[0].error.message
        assert "packages could not be installed" in text and reason in text


def test_web_fetch_keeps_to_its_domains(managed, sites):
    wild, other = (sites.secure.url("/open", name) for name in ("a.wild.test", "other.test"))
    moved = sites.secure.url(f"/redirect?to={other}", "a.wild.test")
    managed.model.script = by_turn(
        *[call("web_fetch", url=u) for u in (wild, other, moved)], "Done."
    )
    for config, reason in [
        ({"allowed_domains": ["wild.test", "ther.test"]}, "not among this tool's allowed domains"),
        ({"blocked_domains": ["OTHER.test"]}, "among this tool's blocked domains"),
    ]:
        agent = managed.agent(tools=with_config("web_fetch", **config))
        allowed, *refused = outputs(managed.session(agent).say())
        assert allowed == "public" and all(reason in text for text in refused)
    for name, config, reason in [
        ("web_fetch", {"allowed_domains": ["a.test"], "blocked_domains": ["b.test"]}, "both"),
        ("web_fetch", {"allowed_domains": ["https://a.test"]}, "not a domain"),
        ("web_fetch", {"url_sources": {"user_input": "none"}}, "url_sources"),
        ("bash", {"allowed_domains": ["a.test"]}, "allowed_domains is not supported"),
    ]:
        with pytest.raises(anthropic.BadRequestError, match=reason):
            managed.agent(tools=with_config(name, **config))


def test_web_search_is_off_and_web_fetch_needs_a_host(managed):
    managed.model.script = by_turn("Done.")
    agent = managed.agent()
    assert [(c.name, c.enabled) for c in agent.tools[0].configs] == [("web_search", False)]
    managed.session(agent).say()
    assert not {"web_fetch", "web_search"} & {*offered(managed)}
    with pytest.raises(anthropic.PermissionDeniedError, match="web_search"):
        managed.agent(tools=with_config("web_search", enabled=True))


def test_the_operators_web_search_is_used_and_no_shell_means_no_fetching(managed, service):
    managed.reins.config["vms"] = {"box": {"network": [service.host]}}
    add_tool(managed.reins, "web_search", "http", url=service.url)
    managed.model.script = by_turn(call("web_search"), "Done.")
    assert outputs(managed.session().say()) == ["fine"] and offered(managed) == ["web_search"]
    with pytest.raises(anthropic.PermissionDeniedError, match="web_fetch"):
        managed.agent(tools=with_config("web_fetch", enabled=True))


def test_the_type_that_the_cookbook_uses_means_cloud(managed):
    created = managed.beta.environments.create(name="Usual", config={"type": "anthropic_cloud"})
    assert created.config.type == "cloud"
