"""setup_network and its secrets are available to the base's setup, never to a model's code."""

import pytest

from tests.support.model import bash, write
from tests.support.sites import SECRET


def fetch(sites, path):
    return f'curl -sf -H "Authorization: Bearer $TOKEN" {sites.secure.url(path)}'


def paths_seen(sites):
    return {path for _, path, _, _ in sites.secure.seen}


@pytest.fixture
def install(reins, sites):
    """A setup that downloads once, and then builds."""
    script = f"[ -s ~/got ] || {fetch(sites, '/base')} >~/got || exit\ncp source ~/built\n"
    reins.files({"install.sh": script, "source": "old\n"})
    sites.vm.update(setup_network=sites.vm.pop("network"), setup="bash install.sh")
    return script


def test_a_changed_script_runs_without_them(reins, sites, install):
    reins.agent["check"] = "grep welcome ~/got && grep new ~/built"
    changed = f"{fetch(sites, '/changed')}\n{install}"
    reins.run(write("install.sh", changed), write("source", "new\n"), "Done.")
    build = ["overlay", "build", reins.out / "overlay.zip", "-C", reins.project]
    assert reins(*build, "--", "cat ~/built").out == "new\n"
    reins.model.script += [bash("cat ~/built"), "Done."]
    reins("send", "job", "Go on.")
    assert reins.model.requests[-1].results[-1] == "old\n"
    assert paths_seen(sites) == {"/base"} and set(sites.secure.credentials) == {SECRET}
    assert not reins.result.get("warnings")


@pytest.mark.smoke
def test_changes_that_need_the_network_fail_the_check(reins, sites, install):
    reins.agent["check"] = "true"
    reins.run(write("install.sh", fetch(sites, "/changed")), "Done.", write("install.sh", install))
    assert "works on the unchanged project but not with the changes" in str(reins.events())
    assert paths_seen(sites) == {"/base"}


def test_a_setup_that_cannot_be_repeated_runs_on_the_base_and_says_so(reins, sites, install):
    reins.files({"install.sh": f"{fetch(sites, '/base')} >~/got"})
    reins.agent["check"] = "grep welcome ~/got && grep new source"
    reins.run(write("source", "new\n"), "Done.")
    assert "setup ran only before the changes" in str(reins.result["warnings"])
    build = ["overlay", "build", reins.out / "overlay.zip", "-C", reins.project]
    done = reins(*build, "--", "cat ~/got source")
    assert done.out == "welcome\nnew\n" and "setup ran only before" in done.err
    assert reins.boxes() == []


def test_a_process_of_the_setup_loses_them(reins, sites, install):
    watch = "until [ -e later.sh ]; do sleep 0.02; done; bash later.sh; touch ~/ran"
    sites.vm["setup"] += f"\n({watch}) &>/dev/null &"
    reins.agent["check"] = "until [ -e ~/ran ]; do sleep 0.02; done"
    reins.run(write("later.sh", fetch(sites, "/changed")), "Done.")
    assert paths_seen(sites) == {"/base"}


def test_a_kept_vm_has_them_for_its_first_job(reins, sites, install):
    sites.vm.update(keep=True, setup="bash install.sh; [ ! -e ~/hook ] || bash ~/hook")
    reins.run(bash(f"echo '{fetch(sites, '/changed')}' >~/hook"), "Done.", id="one")
    reins.run(bash("true"), "Done.", id="two", code=1)
    assert "only for its first job" in reins.done.err and paths_seen(sites) == {"/base"}
    reins("vm", "rm", reins.vms()[0]["name"])


@pytest.mark.parametrize("how", ["--allow", "open", "named"])
def test_the_secret_stays_with_setup_unless_the_config_names_its_host(reins, sites, install, how):
    hosts = [f"api.test:{sites.secure.port}", f"127.0.0.1:{sites.secure.port}"]
    sites.vm["network"] = {"--allow": "none", "open": ["*:*", hosts[1]], "named": hosts}[how]
    flags = ["--allow", hosts[0], "--allow", hosts[1]] * (how == "--allow")
    public = f"curl -s {sites.secure.url('/open')}"
    results = reins.run(bash(fetch(sites, "/job")), bash(public), flags=flags)
    assert ("welcome" if how == "named" else "is only for setup") in results[0]
    assert results[1] == "public\n"


def test_applied_changes_do_not_get_them_in_later_rounds(reins, sites, install):
    reins.agent["check"] = "grep new ~/built"
    changed = f"{fetch(sites, '/changed')}\n. ./more.sh\n{install}"
    steps = [write("install.sh", changed), write("more.sh", "true"), write("source", "new\n")]
    reins.run(*steps, flags=["--apply"])
    for number in range(2):
        reins.model.script = [bash(f"cat more.sh source; git status -s; touch file{number}")]
        reins("send", "job", "Go on.", "--apply")
        assert reins.model.requests[-1].last[0].split("[")[0] == "truenew\n"
    assert paths_seen(sites) == {"/base"} and (reins.project / "install.sh").read_text() == changed
