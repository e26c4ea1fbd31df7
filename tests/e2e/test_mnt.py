"""The folders under /mnt, which a VM has with the setting "mnt"."""

import zipfile

import pytest

from tests.support import drivers
from tests.support.files import commit_all
from tests.support.model import bash, call, edit, read, write

OUT, USER, UPLOADS = "/mnt/session/outputs", "/mnt/user", "/mnt/session/uploads"
WITH_MNT = [name for name in drivers.CHOSEN if name not in ("ssh", "command", "command-piped")]
MAKE = (
    f"cd {OUT}; mkdir build __pycache__; echo a > build/a.o; echo b > __pycache__/b.pyc; "
    f"echo '*' > .gitignore; cd {USER}; echo c > c.pyc; echo d > d; ln -s d link"
)
LOOK = f"cd {OUT}; cat build/a.o __pycache__/b.pyc; cd {USER}; cat c.pyc link written"


@pytest.fixture(params=WITH_MNT)
def vm(request, reins):
    for setup in drivers.in_use(reins, request.param):
        setup.entry["mnt"] = True
        yield setup


def send(reins, *steps):
    reins.model.script = [*steps, "Done."]
    reins("send", "job", "More.")
    return reins.model.requests[-1].results[-len(steps) :]


def test_the_shell_and_the_file_tools_share_them(reins):
    reins.config["vms"] = {"box": {"mnt": True}}
    reins.agent["protect"] = ["*.txt"]
    reins.files({".gitignore": "*.txt\n", "a.py": "needle\n"})
    commit_all(reins.project)
    results = reins.run(
        [read(OUT), write(f"{USER}/d/a.txt", "needle\n")],
        bash(f"cp {USER}/d/a.txt {OUT}; ln -s {OUT}/a.txt {USER}/link; git status -s; ls -A"),
        edit(f"{USER}/link", "needle", "needle 2"),
        [call("grep", pattern="needle"), call("grep", pattern="needle", path=OUT)],
        [call("glob", pattern=f"{USER}/**/*.txt"), read(f"{OUT}/b.txt"), read(".")],
        [write(f"{UPLOADS}/new", ""), bash(f"touch {UPLOADS}/new; cat {OUT}/a.txt")],
    )
    assert results[0] == "A folder, which holds:\n(nothing)\n"
    assert f"{USER}/d/a.txt" in results[1] and "ignore" not in results[1]
    assert results[2] == ".git\n.gitignore\na.py\n"
    assert results[4:7] == ["a.py:1:needle\n", f"{OUT}/a.txt:1:needle 2\n", f"{USER}/d/a.txt\n"]
    assert f"{OUT}/b.txt does not exist" in results[7] and f"mean {OUT}/a.txt" in results[7]
    assert results[8] == "A folder, which holds:\n.gitignore\na.py\n"
    assert f"{UPLOADS}/new is read-only" in results[9]
    assert "Read-only file system\nneedle 2\n" in results[10]
    assert not any(".reins-" in result for result in results)
    result = reins.result
    assert (result["changed"], result["left_out"], result["warnings"]) == ([], [], [])
    assert OUT in str(reins.model.requests[0].body)


@pytest.mark.long
@pytest.mark.parametrize("is_saved", [True, False])
def test_their_files_outlast_the_vm(reins, vm, is_saved):
    if not is_saved:
        vm.entry["state_s"] = 0
    results = reins.run(bash(f"{MAKE}; echo gone > gone"), write(f"{USER}/written", "e\n"))
    assert results[0] == "(no output)"
    looked, _ = send(reins, bash(LOOK), bash(f"rm {USER}/gone; mv {OUT}/build {OUT}/made"))
    assert looked.startswith("a\nb\nc\nd\ne\n")
    listed, made = send(reins, bash(f"ls {USER}"), read(f"{OUT}/made/a.o"))
    assert listed.startswith("c.pyc\nd\nlink\nwritten\n") and "\ta\n" in made


@pytest.mark.long
def test_packages_stay_on_the_vm_where_the_tools_find_them(reins, vm):
    package = f"{USER}/node_modules/p.js"
    results = reins.run(
        bash(f"mkdir {USER}/node_modules {USER}/.git; echo one | tee {package} {USER}/.git/HEAD"),
        edit(package, "one", "two"),
        [read(package), read(f"{USER}/.git/HEAD")],
    )
    assert "\ttwo\n" in results[2] and "\tone\n" in results[3]
    assert not any("node_modules/p.js" in str(event.get("changes")) for event in reins.events())


@pytest.mark.long
def test_a_change_to_the_uploads_is_undone(reins, vm):
    # A sandbox's own folder for them is writable, as the uploads are for a container's root.
    attempt = f"echo x > /run/reins/job/uploads/new || echo x > {UPLOADS}/new"
    results = reins.run(bash(attempt), bash(f"ls {UPLOADS}"))
    assert f"undone: {UPLOADS}/new]" in results[0] and results[1] == "(no output)"


@pytest.mark.long
def test_outputs_are_exported_and_survive_a_new_base(reins, transport):
    reins.config["vms"] = {"box": {"mnt": True}}
    reins.files({"a": "one\n"})
    reins.run(bash(f"echo two > a; mkdir {OUT}/d; echo made > {OUT}/d/b; echo kept > {USER}/c"))
    assert (reins.result["changed"], reins.result["outputs"]) == (["a"], ["d/b"])
    assert zipfile.ZipFile(reins.out / "outputs.zip").read("d/b") == b"made\n"
    reins.model.script = [bash(f"cat new a {OUT}/d/b {USER}/c; rm -r {OUT}/d"), "Done."]
    reins.files({"new": ""})
    reins("send", "job", "More.", "--apply")
    assert reins.model.requests[-1].results[-1].startswith("two\nmade\nkept\n")
    assert "outputs" not in reins.result and not (reins.out / "outputs.zip").exists()


@pytest.mark.long
def test_a_subagent_shares_them(reins):
    reins.config["vms"] = {"box": {"mnt": True}}
    reins.agent["tools"] = ["bash", "task"]
    steps = [bash(f"echo mine > {USER}/a"), call("task", prompt="Copy it.")]
    inner = [bash(f"cp {USER}/a {OUT}/b"), "Copied."]
    results = reins.run(*steps, *inner, bash(f"cat {OUT}/b"))
    assert f"workspace: {OUT}/b" in results[1] and results[2] == "mine\n"
    assert not any("`git status` shows" in str(request.body) for request in reins.model.requests)


@pytest.mark.parametrize("entry", [{"keep": True}, {"driver": "ssh", "hosts": ["host"]}])
def test_a_vm_that_others_use_cannot_have_them(reins, entry):
    reins.config["vms"] = {"box": {**entry, "mnt": True}}
    assert "mnt" in reins("check", code=2).err
