"""The command driver with scripts that misbehave, and the example for Kubernetes."""

import json
import shlex
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import drivers
from tests.support.files import Program, put_files
from tests.support.harness import KEY, ROOT, processes_with, wait_for
from tests.support.model import bash, closed_port

AWAIT_GO = "until [ -e go ] || [ ! -e $PWD ]; do sleep 0.02; done"


@pytest.fixture
def vm(reins):
    yield from drivers.in_use(reins, "command")


@pytest.fixture
def piped(reins):
    yield from drivers.in_use(reins, "command-piped")


def script(reins, text):
    return ["bash", "-c", f"cd {reins.folder}; {text}"]


def with_markers(reins, create, **more):
    """A provider whose VMs are files."""
    destroy = script(reins, "rm -f marker-$REINS_VM")
    entry = {"driver": "command", "create": script(reins, create), "destroy": destroy, "retry_s": 0}
    reins.config["vms"] = {"vm": {**entry, **more}}
    reins.model.script = [bash("true")]
    return reins.config["vms"]["vm"]


def markers(reins):
    return list(reins.folder.glob("marker-*"))


@pytest.mark.smoke
def test_scripts_are_told_of_the_vm_and_get_no_key(reins, piped):
    real = shlex.join(piped.entry["create"])
    create = f"env -0 > created; echo chatter; echo \"sh -c 'env -0 > {reins.folder}/carried; "
    create += f'exec \\"\\$@\\"\' sh $({real})"'
    piped.entry.update(create=script(reins, create), image="a b;$c", pass_env=["CLOUD_*"])
    piped.entry["lifetime_s"] = 900
    reins.env.update(CLOUD_TOKEN="given", OTHER_TOKEN="withheld")
    assert reins.run(bash("echo ran")) == ["ran\n"]
    job = reins("ls", "--json").json["jobs"][0]["key"]
    for name in ["created", "carried"]:
        text = (reins.folder / name).read_text()
        env = dict(setting.split("=", 1) for setting in text.split("\0")[:-1])
        assert env["REINS_VM"].startswith("reins-") and env["REINS_JOB"] == job
        assert (env["REINS_IMAGE"], env["REINS_LIFETIME_S"]) == ("a b;$c", "900")
        assert env["CLOUD_TOKEN"] == "given" and KEY not in text and "withheld" not in text


def test_a_vm_that_answers_late_is_waited_for(reins, piped):
    late = "[ -e tried ] || { touch tried; echo still booting >&2; exit 1; }"
    put_files(reins.folder, {"late": Program(f'#!/bin/sh\n{late}\nexec "$@"\n'.encode())})
    real = shlex.join(piped.entry["create"])
    piped.entry.update(create=script(reins, f'echo $PWD/late "$({real})"'), retry_s=0)
    assert reins.run(bash("echo ran")) == ["ran\n"] and (reins.folder / "tried").exists()


@pytest.mark.parametrize(
    "rest, code, cause",
    [
        ("exit 1", 1, "the create script bash failed"),
        ("sleep 1000", 5, "did not end within 2 s"),
        ("yes", 5, "did not end within 2 s"),
        ("true", 1, 'printed "", which is no ssh address'),
        ("echo 'Error: no room'", 1, 'printed "Error: no room"'),
        (r"printf '\xff\x1b[0m'", 1, r'printed "\xff\x1b[0m"'),
        ('echo "sh -c \'open"', 1, "no command"),
        ("echo \"sh -c 'echo no such pod >&2'\"", 5, "no such pod"),
    ],
)
def test_a_bad_create_script_is_reported_and_its_vm_destroyed(reins, rest, code, cause):
    create = f"touch marker-$REINS_VM; printf 'first\\nquota is low\\n' >&2; {rest}"
    with_markers(reins, create, script_s=2, boot_s=0.2)
    reins.run(code=code)
    assert cause in reins.result["reason"] and "first quota is low" in reins.result["reason"]
    assert markers(reins) == [] and not processes_with(f"cd {reins.folder};")


def test_an_address_where_nothing_listens_times_out(reins):
    with closed_port() as holder:
        with_markers(reins, f"echo 127.0.0.1:{holder.getsockname()[1]}", boot_s=0.3)
        reins.run(code=5)
    assert "within 0.3 s" in reins.result["reason"] and "refused" in reins.result["reason"]


def test_a_missing_script_is_named(reins):
    with_markers(reins, "")["create"] = [str(reins.folder / "absent")]
    reins.run(code=1)
    assert f"cannot run {reins.folder}/absent" in reins.result["reason"]


def test_what_create_prints_is_not_expanded(reins):
    with_markers(reins, "echo 'true $(touch ran) ; touch ran'", boot_s=0.1)
    reins.run(code=5)
    assert not (reins.folder / "ran").exists()


def test_a_restart_after_a_kill_during_create_leaves_no_vm(reins, vm):
    real = {verb: shlex.join(vm.entry[verb]) for verb in ["create", "destroy"]}
    create = f"touch marker-$REINS_VM; {AWAIT_GO}; exec {real['create']}"
    destroy = f"rm -f marker-$REINS_VM; exec {real['destroy']}"
    vm.entry.update(create=script(reins, create), destroy=script(reins, destroy))
    reins.model.script = [bash("echo ran")]
    job = reins.start_job()
    wait_for(lambda: markers(reins))
    job.kill()
    (reins.folder / "go").touch()
    reins.run()
    assert markers(reins) == []
    wait_for(lambda: not vm.left())


def test_a_cancel_during_create_leaves_no_vm(reins):
    with_markers(reins, f"touch marker-$REINS_VM; {AWAIT_GO}")
    job = reins.start_job()
    wait_for(lambda: markers(reins))
    reins("cancel", "job")
    job.finish(130)
    assert markers(reins) == [] and not processes_with(f"cd {reins.folder};")


def test_a_create_script_that_outlives_reins_leaves_no_vm(reins):
    """The script creates its VM only after destroy has run and found none."""
    late = f"touch begun; {AWAIT_GO}; touch marker-$REINS_VM made"
    entry = with_markers(reins, f"setsid --fork --wait bash -c '{late}'")
    entry["destroy"] = script(reins, "rm -f marker-$REINS_VM; touch go")
    job = reins.start_job()
    wait_for((reins.folder / "begun").exists)
    job.kill()
    reins("cancel", "job")
    wait_for((reins.folder / "made").exists)
    assert markers(reins) == [] and not list(reins.state.glob("creating/*"))


def test_a_destroy_that_fails_is_tried_again(reins):
    entry = with_markers(reins, "touch marker-$REINS_VM; exit 1")
    entry["destroy"] = script(reins, "[ -e fixed ] && rm -f marker-$REINS_VM")
    reins.run(code=1)
    assert reins("gc", "--json").json["vms_left"] == len(markers(reins)) == 1
    (reins.folder / "fixed").touch()
    assert reins("gc", "--json").json["vms_left"] == len(markers(reins)) == 0


def test_a_list_of_nonsense_does_not_make_a_vm_count_as_gone(reins, vm):
    """The VM becomes reachable again only after a connection fails and the list script runs."""
    vm.entry["list"] = script(reins, "echo Please log in.; [ ! -e fix ] || source ./fix")
    reins.model.script = [bash("touch ~/begun; until [ -e ~/go ]; do sleep 0.02; done; echo lived")]
    job = reins.start_job()
    wait_for(lambda: vm.has("begun"))
    job.kill()
    unreachable = vm.vms()[0] / "asleep"
    unreachable.touch()
    vm.touch("go")
    # The first call comes from the cleanup at startup.
    (reins.folder / "fix").write_text(f"[ ! -e asked ] || rm -f {unreachable}; touch asked")
    assert reins.run() == ["lived\n"]


KUBECTL = """#!/bin/bash
cd {folder}
printf '%s\\0' "$@" > kubectl-$1
case $1 in
run) REINS_VM=$2 {create} > way-$2; echo "pod/$2 created" ;;
wait) test -e "way-${{4#pod/}}" ;;
exec) eval "exec $(< way-$3)" ;;
delete) REINS_VM=$3 {destroy} ;;
get) {list} | sed -n 's|^.|pod/&|p' ;;
*) exit 1 ;;
esac
"""


def test_the_kubernetes_example_with_a_stand_in_kubectl(reins, piped):
    verbs = {verb: shlex.join(piped.entry[verb]) for verb in ["create", "destroy", "list"]}
    stand_in = KUBECTL.format(folder=reins.folder, **verbs)
    put_files(reins.folder, {"bin/kubectl": Program(stand_in.encode())})
    reins.env["PATH"] = f"{reins.folder}/bin:{reins.env['PATH']}"
    example = Path(shutil.copytree(ROOT / "config/examples/kubernetes", reins.folder / "example"))
    config = json.loads((example / "config.json").read_text().split("\n", 1)[1])
    (example / "config.json").write_text(json.dumps({**config, "models": reins.config["models"]}))

    def evict(_):
        piped.kill()
        return bash("true")

    steps = bash("echo 1 > a"), evict, bash("cat a")
    results = reins.run(*steps, flags=["--config", example / "config.json"])
    assert results[2].startswith("1\n") and "new machine" in results[1] + results[2]
    wait_for(lambda: not piped.left())
    run = (reins.folder / "kubectl-run").read_text().split("\0")
    flags = dict(word.split("=", 1) for word in run if "=" in word)
    pod = json.loads(flags["--overrides"])["spec"]
    assert pod["activeDeadlineSeconds"] > 43200 and pod["automountServiceAccountToken"] is False
    assert flags["--image"] == "python:3.12" and pod["containers"][0]["name"] == run[1]
    assert f"--selector={flags['--labels']}\0" in (reins.folder / "kubectl-get").read_text()


def test_an_idle_vm_is_suspended_and_resume_may_return_a_new_address(reins, vm):
    def once_suspended(_):
        wait_for(lambda: (vm.vms()[0] / "asleep").exists())
        return bash("echo $KEPT")

    piped = shlex.join(vm.script("create-piped"))
    create = f'{piped} > way; echo "sh -c \'[ ! -e $PWD/moved ] && exec \\"\\$@\\"\' sh $(<way)"'
    resume = f"{shlex.join(vm.entry['resume'])}; touch moved; cat way"
    vm.entry.update(create=script(reins, create), resume=script(reins, resume), idle_s=0.1)
    assert reins.run(bash("export KEPT=1"), once_suspended)[1] == "1\n"


def test_gc_destroys_a_listed_vm_of_ours_that_has_no_record(reins, vm):
    names = []
    reins.run(bash("true"), lambda _: names.append(vm.vms()[0].name) or "Finished.")
    for name in [names[0], "reins-another-store"]:
        subprocess.run(vm.entry["create"], env={"REINS_VM": name}, check=True)
    assert reins("gc", "--json").json["vms"] == 1
    assert [folder.name for folder in vm.vms()] == ["reins-another-store"]


def test_a_slow_sweep_judges_each_vm_as_it_is_by_then(on_sqlite, reins):
    vm = with_markers(reins, "true", destroy=script(reins, f"touch marker-$REINS_VM; {AWAIT_GO}"))
    reins.run("Done.")

    def put(store, name, ready):
        record = json.dumps({"name": name, "entry": "vm", "ready": ready, "settings": vm})
        store.execute("REPLACE INTO vms VALUES (?, 'job', ?, 'running', 1)", [name, record])

    with closing(sqlite3.connect(reins.state / "store.db", isolation_level=None)) as store:
        store.execute("UPDATE jobs SET summary = json_set(summary, '$.status', 'parked')")
        put(store, "first", False)
        put(store, "second", False)
        sweep = reins.start("gc")
        wait_for(lambda: markers(reins))
        put(store, "second", True)
    (reins.folder / "go").touch()
    sweep.finish(0)
    assert [marker.name for marker in markers(reins)] == ["marker-first"]
