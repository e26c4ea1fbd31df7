"""Applying again, and applying the later rounds of a job."""

import hashlib
import os
import random
import shlex
import shutil
import signal
import subprocess

import pytest

from tests.e2e.test_apply import identify, run_job, text, to_branch
from tests.e2e.test_overlay_commands import apply, pack
from tests.support.files import commit_all, files_of, git, put_files
from tests.support.harness import wait_for
from tests.support.model import SILENCE, Stream, bash
from tests.support.seeds import seeds


def send(reins, command, *flags, id="job", **options):
    steps = iter([bash(command)])
    reins.model.script = lambda _: next(steps, "Done.")
    return reins("send", id, "More.", "--out", reins.out, *flags, **options)


def keep_zip(reins, name):
    return shutil.copy(reins.out / "overlay.zip", reins.folder / name)


def lines(**changes):
    """LINES, with such as n2="two"."""
    return "".join(changes.get(f"n{n}", str(n)) + "\n" for n in range(1, 21)).encode()


BASE = {"a": lines(), "b": lines(), "gone": b"g\n"}
FIRST = "sed -i s/^2$/one/ a b; echo new > added; rm gone"
ONE = {"a": lines(n2="one"), "b": lines(n2="one"), "added": b"new\n"}
SECOND = "sed -i s/one/two/ a; sed -i s/one/2/ b; rm added; echo g > gone; echo x > later"
TWO = {**BASE, "a": lines(n2="two"), "later": b"x\n"}


def first_round(reins):
    reins.files(BASE)
    commit_all(reins.project)
    run_job(reins, FIRST, "--apply")
    assert files_of(reins.project) == ONE


@pytest.mark.usefixtures("transport")
@pytest.mark.parametrize(
    "command", ["apply", "wait job --apply", "overlay apply ../out/overlay.zip"]
)
@pytest.mark.quick_server
def test_a_second_round_applies_only_what_is_new(reins, command):
    first_round(reins)
    send(reins, SECOND)
    reins.files({"a": lines(n2="one", n15="mine")})
    for _ in range(2):
        reins(*command.split(), cwd=reins.project)
        assert files_of(reins.project) == {**TWO, "a": lines(n2="two", n15="mine")}


@pytest.mark.smoke
@pytest.mark.usefixtures("transport")
def test_a_round_that_takes_everything_back_and_one_that_repeats_the_first(reins):
    first_round(reins)
    send(reins, "git checkout -q . && git clean -fq")
    apply(reins, reins.out / "overlay.zip")
    assert files_of(reins.project) == BASE
    send(reins, FIRST)
    apply(reins, reins.out / "overlay.zip")
    assert files_of(reins.project) == ONE


@pytest.mark.usefixtures("transport")
def test_chosen_paths_and_then_the_rest(reins):
    first_round(reins)
    send(reins, SECOND)
    reins("apply", "added", "a", cwd=reins.project)
    assert files_of(reins.project) == {"a": TWO["a"], "b": ONE["b"]}
    send(reins, "sed -i s/two/three/ a")
    reins("apply", cwd=reins.project)
    assert files_of(reins.project) == {**TWO, "a": lines(n2="three")}


@pytest.mark.usefixtures("transport")
def test_what_the_user_edits_or_reverts_between_rounds_stays(reins):
    first_round(reins)
    git(reins.project, "checkout", "b")
    reins.files({"a": lines(n2="mine"), "added": "mine\n"})
    mine = files_of(reins.project)
    assert reins("apply", "--json", cwd=reins.project).json["reverted"] == ["b"]
    send(reins, "sed -i s/^18$/far/ a")
    for _ in range(2):
        assert "reverted them" in reins("apply", cwd=reins.project).out
        assert files_of(reins.project) == {**mine, "a": lines(n2="mine", n18="far")}
    reins("apply", "b", cwd=reins.project)
    assert files_of(reins.project)["b"] == ONE["b"]
    git(reins.project, "checkout", "gone")
    reins.files({"a": lines(n2="one"), "added": "new\n"})
    reins("apply", "--again", cwd=reins.project)
    assert files_of(reins.project) == {**ONE, "a": lines(n2="one", n18="far")}


@pytest.mark.usefixtures("transport")
def test_naming_a_reverted_file_applies_only_what_is_new_in_it(reins):
    first_round(reins)
    git(reins.project, "checkout", "b")
    send(reins, "sed -i s/^18$/far/ b")
    for _ in range(2):
        reins("apply", "b", cwd=reins.project)
        assert files_of(reins.project) == {**ONE, "b": lines(n18="far")}


@pytest.mark.usefixtures("transport")
def test_reverting_the_only_edited_file_survives_the_next_round(reins):
    reins.files(BASE)
    run_job(reins, "sed -i s/^2$/one/ a; echo 1 > added", "--apply")
    reins.files(BASE)
    send(reins, "echo 2 > added")
    for _ in range(2):
        reins("apply", cwd=reins.project)
        assert files_of(reins.project) == {**BASE, "added": b"2\n"}


@pytest.mark.parametrize("undo", ["checkout .", "stash", "stash -u", "reverse"])
@pytest.mark.usefixtures("transport")
def test_after_everything_is_undone_it_applies_again(reins, undo):
    first_round(reins)
    zip = reins.out / "overlay.zip"
    for wanted in [ONE, TWO]:
        if wanted is TWO:
            send(reins, SECOND)
        if undo == "reverse":
            apply(reins, zip, "--reverse")
            assert files_of(reins.project) == BASE
        else:
            git(reins.project, *undo.split())
        apply(reins, zip)
        assert files_of(reins.project) == wanted


@pytest.mark.usefixtures("transport")
def test_an_older_round_does_not_undo_a_newer(reins):
    first_round(reins)
    older = keep_zip(reins, "one.zip")
    send(reins, SECOND)
    newer = keep_zip(reins, "two.zip")
    apply(reins, newer)
    assert "later round" in apply(reins, older).out and files_of(reins.project) == TWO
    apply(reins, older, "--again")
    assert files_of(reins.project) == ONE
    apply(reins, newer)
    git(reins.project, "stash", "-u")
    apply(reins, older)
    assert files_of(reins.project) == ONE


@pytest.mark.usefixtures("transport")
def test_two_jobs_on_one_base_are_not_rounds(reins):
    reins.files(BASE)
    zips = {}
    for id in ["x", "y"]:
        run_job(reins, "echo same > both", id=id)
        zips[id] = (reins.out / "overlay.zip").read_bytes()
        send(reins, f"rm both; echo {id} > {id}", id=id)
        keep_zip(reins, f"{id}.zip")
    assert zips["x"] == zips["y"]
    run_job(reins, "echo same > both", id="z")
    copy = reins.copy_of_project()
    for id in ["x", "y"]:
        apply(reins, f"{id}.zip")
    assert files_of(reins.project) == {**BASE, "x": b"x\n", "y": b"y\n"}
    for id in ["z", "x"]:
        reins("apply", id, "-C", copy)
    assert files_of(copy) == {**BASE, "both": b"same\n", "x": b"x\n"}


def inject(fault):
    """strace stops the process at a chosen system call, which no clock could do reliably."""
    no_leak_check = "LSAN_OPTIONS=detect_leaks=0"  # it cannot run under a tracer
    return ["strace", "-E", no_leak_check, "-o", "/dev/null", "-e", f"inject={fault}"]


@pytest.mark.long
@pytest.mark.usefixtures("transport")
def test_the_receipt_agrees_with_the_folder_wherever_the_apply_is_killed(reins):
    reins.files(BASE)
    run_job(reins, FIRST)
    first = keep_zip(reins, "one.zip")
    send(reins, SECOND)
    for call in ["/^rename", "syncfs", "fsync", "unlinkat"]:
        for number in range(1, 100):
            folder = reins.copy_of_project()
            kill = inject(f"{call}:signal=KILL:when={number}")
            done = reins("overlay", "apply", first, "-C", folder, before=kill, code=None)
            reins("apply", "job", "-C", folder)
            assert files_of(folder) == TWO
            if done.code == 0:
                break
        assert 1 < number < 99


@pytest.mark.parametrize("name, code", [("INT", 130), ("TERM", 5), ("HUP", 5)])
@pytest.mark.usefixtures("transport")
def test_a_signal_leaves_the_folder_all_old_or_all_new(reins, name, code):
    zip = pack(reins, BASE, ONE)
    reins.files(BASE)
    for moment in ["flock:when=1", "syncfs:when=1"]:
        done = apply(reins, zip, before=inject(f"{moment}:signal={name}"), code=code)
        assert f"SIG{name}" in done.err and "Nothing was changed" in done.err
        assert files_of(reins.project) == BASE
    for moment in ["/^rename:when=4", "syncfs:when=2"]:
        done = apply(reins, zip, before=inject(f"{moment}:signal={name}"))
        assert f"SIG{name}" in done.err and "All changes were applied" in done.err
        apply(reins, pack(reins, {}, {}))
        assert files_of(reins.project) == ONE
        apply(reins, zip, "--reverse")


@pytest.mark.usefixtures("transport")
def test_a_signal_during_the_apply_of_run(reins):
    reins.files(BASE)
    done = run_job(reins, FIRST, "--apply", before=inject("syncfs:signal=TERM:when=2"))
    assert "All changes were applied" in done.err and files_of(reins.project) == ONE


@pytest.mark.usefixtures("transport")
def test_an_apply_that_is_killed_in_its_last_sync_stays(reins):
    reins.files(BASE)
    kill = inject("syncfs:signal=KILL:when=2")
    apply(reins, pack(reins, BASE, ONE), before=kill, code=-signal.SIGKILL)
    apply(reins, pack(reins, {}, {"other": "1"}))
    assert files_of(reins.project) == {**ONE, "other": b"1"}


@pytest.mark.usefixtures("transport")
def test_a_moved_file_keeps_its_permissions(reins):
    secret = "".join(f"key{n}\n" for n in range(9))
    modes = {"key": 0o600, "edited": 0o640, "d/token": 0o600, "over": 0o600, "vault/x": 0o664}
    reins.files({"key": "k\n", "edited": secret, "d/token": "t\n", "over": "o\n", "vault/x": "x\n"})
    reins.files({"public": "p\n"})
    for path, mode in {**modes, "vault": 0o700, "public": 0o644}.items():
        (reins.project / path).chmod(mode)
    script = "mv key key2; mv edited e2; echo more >> e2; rm -r d; echo u > token; mv over public;"
    run_job(reins, script + "mv vault safe; echo n > new", "--apply", umask=0o022)
    wanted = {"key2": 0o600, "e2": 0o640, "token": 0o600, "public": 0o600, "new": 0o644}
    wanted |= {"safe": 0o700, "safe/x": 0o664}
    assert {path: (reins.project / path).stat().st_mode & 0o777 for path in wanted} == wanted


@pytest.mark.usefixtures("transport")
def test_an_apply_works_without_a_state_folder(reins):
    reins.files(BASE)
    done = apply(reins, pack(reins, BASE, ONE), "--state", "/dev/null/state")
    assert "not recorded" in done.err and files_of(reins.project) == ONE


def apply_unrecorded(reins, zip, **options):
    shutil.rmtree(reins.state / "applied", ignore_errors=True)
    return apply(reins, zip, **options)


def function(name, *body):
    return f"int {name}(void)\n{{\n" + "".join(f"    {x};\n" for x in body) + "    return 0;\n}\n\n"


@pytest.mark.parametrize("edit_first", [True, False])
@pytest.mark.parametrize("line", ["int f(void)", "one()", "lock()", "return 0"])
@pytest.mark.usefixtures("transport")
def test_a_zip_applied_twice_does_not_repeat_a_function(reins, line, edit_first):
    f, g, h = function("f", "one()", "lock()"), function("g", "two()", "lock()"), function("h")
    zip = pack(reins, {"a.c": f + h}, {"a.c": f + g + h})
    mine = f.replace(line, line + " /* mine */")
    reins.files({"a.c": mine + h if edit_first else mine + g + h})
    for _ in range(3):
        apply_unrecorded(reins, zip)
        assert text(reins, "a.c") == mine + g + h


@pytest.mark.parametrize(
    "before, after, mine, wanted",
    [
        ("a x y b c d", "a x y x y b c d", "a x y b c D", "a x y x y b c D"),
        ("a x y x y b c d", "a x y b c d", "a x y x y b c D", "a x y b c D"),
        ("a b c d e", "a b c d e new", "new a b c d e", "new a b c d e new"),
        ("p x q p x q", "p x q p y q", "p y q p x q", "p y q p y q"),
        ("a b c d e", "a 1 b c d 2 e", "a 1 b c d e", "a 1 b c d 2 e"),
        ("x x x x", "x x x", "y x x x", "y x x"),
        ("a b c", "a c", "a B c", None),
        ("a b c d e", "a e", "a B e", None),
        ("a b c", "a x c", "a y c", None),
    ],
)
@pytest.mark.usefixtures("transport")
def test_a_change_that_only_looks_present_is_not_skipped(reins, before, after, mine, wanted):
    def file(words):
        return {"f": (words.replace(" ", "\n") + "\n").encode()}

    reins.files(file(mine))
    apply(reins, pack(reins, file(before), file(after)), code=0 if wanted else 6)
    assert files_of(reins.project) == file(wanted or mine)


def merge_file(folder, ours, ancestor, theirs):
    """What git makes of three texts, or None for a conflict."""
    put_files(folder, {"ours": ours, "ancestor": ancestor, "theirs": theirs})
    command = ["git", "merge-file", "-p", "ours", "ancestor", "theirs"]
    done = subprocess.run(command, cwd=folder, capture_output=True)
    return None if done.returncode else done.stdout


@pytest.mark.parametrize("seed", seeds(quick=1, total=4))
@pytest.mark.usefixtures("transport")
def test_random_functions_are_merged_as_git_does_and_only_once(reins, seed):
    rng = random.Random(seed)

    def new():
        body = rng.sample(["lock()", "unlock()", "log()", f"x{rng.random()}"], rng.randint(0, 3))
        return function(f"f{rng.random()}", *body)

    for _ in range(15):
        before = [new() for _ in range(rng.randint(1, 6))]
        after = list(before)
        for _ in range(rng.randint(1, 2)):
            after.insert(rng.randint(0, len(after)), new())
        mine = "".join(before).splitlines(keepends=True)
        mine[rng.randrange(len(mine))] = "mine\n"
        before, after, mine = ("".join(each).encode() for each in (before, after, mine))
        wanted = merge_file(reins.folder / "merge", mine, before, after)
        zip = pack(reins, {"f": before}, {"f": after})
        reins.files({"f": mine})
        for _ in range(2):
            apply_unrecorded(reins, zip, code=0 if wanted else 6)
            assert files_of(reins.project) == {"f": wanted or mine}


def edit_randomly(rng, files, base):
    """Every new line is unique, so that a merge has one right result."""
    files, path = dict(files), rng.choice(["a", "b", "c", "d/e", "d/f"])
    kind = rng.choice(["line"] * 5 + ["insert", "delete", "restore"])
    if path not in files and kind != "restore":
        files[path] = "".join(f"{rng.random()}\n" for _ in range(12)).encode()
    elif kind in ("delete", "restore"):
        files.pop(path, None)
        files |= {path: base[path]} if kind == "restore" and path in base else {}
    else:
        parts = files[path].splitlines(keepends=True)
        at = rng.randrange(len(parts))
        parts[at : at + (kind == "line")] = [f"{rng.random()}\n".encode()]
        files[path] = b"".join(parts)
    return files


def script_for(old, new):
    steps = [f"rm {path}" for path in old if path not in new] + ["mkdir -p d"]
    steps += [f"printf %s {shlex.quote(new[path].decode())} > {path}" for path in new]
    return "; ".join(steps)


def has_a_new_line(folder, applied, job, path):
    ours, ancestor, theirs = (set(files.get(path, b"").split()) for files in (folder, applied, job))
    return ours & (theirs - ancestor)


def merge_model(reins, folder, applied, job, paths):
    """The folder after the changes from `applied` to `job`, or None for a conflict."""
    merged = dict(folder)
    for path in paths:
        ours, ancestor, theirs = folder.get(path), applied.get(path), job.get(path)
        if theirs in (ours, ancestor):
            continue
        if ours != ancestor and (
            None in (ours, ancestor, theirs)
            or not (theirs := merge_file(reins.folder / "merge", ours, ancestor, theirs))
        ):
            return None
        merged[path] = theirs
    return {path: content for path, content in merged.items() if content is not None}


@pytest.mark.parametrize("seed", seeds(quick=1, total=4))
@pytest.mark.usefixtures("transport")
def test_random_rounds_and_hand_edits_agree_with_a_model(reins, seed):
    rng = random.Random(seed)
    base = {"a": lines(), "b": lines(), "d/e": lines(), "anchor": b"0\n"}
    reins.files(base)
    # The user never reverts the anchor, so that no hand edit amounts to undoing everything.
    job = applied = {**base, "anchor": b"1\n"}
    run_job(reins, script_for(base, job), "--apply")
    for _ in range(6):
        old, folder = job, files_of(reins.project)
        for _ in range(rng.randint(1, 3)):
            job = edit_randomly(rng, job, base)
        send(reins, script_for(old, job))
        if rng.random() < 0.6:
            mine = edit_randomly(rng, folder, base)
            subprocess.run(["sh", "-c", script_for(folder, mine)], cwd=reins.project, check=True)
        new = sorted(path for path in {*job, *applied} if job.get(path) != applied.get(path))
        chosen = rng.sample(new, 1) if new and rng.random() < 0.3 else []
        folder = files_of(reins.project)
        wanted = merge_model(reins, folder, applied, job, chosen or new)
        if not wanted and any(has_a_new_line(folder, applied, job, path) for path in new):
            break  # git may see a conflict in a hunk that is there already, and reins need not
        command = ["apply", "job", *chosen]
        if not chosen and rng.random() < 0.5:
            command = ["overlay", "apply", reins.out / "overlay.zip"]
        for _ in range(1 if chosen else 2):
            reins(*command, cwd=reins.project, code=0 if wanted else 6)
            assert files_of(reins.project) == (wanted or folder)
        if wanted:
            applied = {**applied, **{path: job.get(path) for path in chosen or new}}


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_send_apply_continues_on_the_folder_as_it_is_now(reins):
    first_round(reins)
    reins.files({"a": lines(n2="one", n15="mine"), "b": lines(), "own": "mine\n"})
    send(reins, "cat own >> added; sed -i 's/mine/ours/; s/one/two/' a", "--apply")
    wanted = {"a": lines(n2="two", n15="ours"), "b": lines(), "own": b"mine\n"}
    assert files_of(reins.project) == {**wanted, "added": b"new\nmine\n"}
    assert reins.result["changed"] == ["a", "added"]
    assert reins("apply", "--json", cwd=reins.project).json["changed"] == 0
    send(reins, "rm added")
    reins("apply", cwd=reins.project)
    assert files_of(reins.project) == wanted
    send(reins, "echo again > added", "--apply")
    assert files_of(reins.project) == {**wanted, "added": b"again\n"}


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_send_apply_keeps_the_changes_that_were_not_applied(reins):
    first_round(reins)
    send(reins, SECOND)
    reins("apply", "later", cwd=reins.project)
    reins.files({"a": lines(n2="one", n15="mine")})
    send(reins, "echo y >> later", "--apply")
    assert files_of(reins.project) == {**TWO, "a": lines(n2="two", n15="mine"), "later": b"x\ny\n"}


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_send_moves_a_job_to_another_folder(reins):
    first_round(reins)
    other = put_files(reins.folder / "other", {**BASE, "own": "1\n"})
    commit_all(other)
    send(reins, "echo 2 >> own", "-C", other)
    assert files_of(other) == {**BASE, "own": b"1\n"}
    reins("apply", cwd=other)
    assert files_of(other) == {**ONE, "own": b"1\n2\n"}
    put_files(other, {"own": "mine\n"})
    send(reins, "echo 3 >> own", "--apply")
    assert files_of(other) == {**ONE, "own": b"mine\n3\n"} and files_of(reins.project) == ONE


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_send_apply_keeps_the_start_folder_and_the_included_files(reins):
    reins.files({".gitignore": "local\n", "sub/local": "1\n", "sub/a": "1\n"})
    commit_all(reins.project)
    run_job(reins, "cat local >> a", "--include", "local", "--apply", cwd=reins.project / "sub")
    reins.files({"sub/local": "2\n"})
    send(reins, "cat local >> a", "--apply")
    assert text(reins, "sub/a") == "1\n1\n2\n"


def files_on(reins, branch):
    clone = reins.folder / f"clone-{branch}"
    git(reins.folder, "clone", "-q", "-b", branch, reins.project, clone)
    return files_of(clone)


def commits_on(reins, branch):
    return int(git(reins.project, "rev-list", "--count", f"HEAD..{branch}"))


@pytest.mark.usefixtures("transport")
def test_a_branch_has_the_rounds_before_send_apply(reins):
    identify(reins)
    first_round(reins)
    send(reins, "sed -i s/one/two/ a; echo 2 >> added", "--apply")
    send(reins, "echo x > later", "--apply")
    wanted = {**ONE, "a": lines(n2="two"), "added": b"new\n2\n", "later": b"x\n"}
    made = to_branch(reins, "--json").json
    assert (made["changed"], made["uncommitted"], made["superseded"]) == (5, [], [])
    assert files_on(reins, "fix") == wanted and commits_on(reins, "fix") == 3
    to_branch(reins, "b", name="part")
    assert files_on(reins, "part") == {**BASE, "b": ONE["b"]}
    assert reins("apply", cwd=reins.project).err == ""
    for flags in [[], ["--again"]]:
        git(reins.project, "stash", "-u")
        assert "--branch NAME" in reins("apply", *flags, cwd=reins.project).err
        assert files_of(reins.project) == {**BASE, "later": b"x\n"}
    to_branch(reins, name="undone")
    assert files_on(reins, "undone") == wanted


@pytest.mark.usefixtures("transport")
def test_a_branch_lacks_what_the_user_did_between_rounds(reins):
    identify(reins)
    first_round(reins)
    reins.files({"a": lines(n2="one", n15="mine"), "b": lines(), "added": "mine\n", "own": "1\n"})
    send(reins, "sed -i s/^9$/two/ a", "--apply")
    to_branch(reins)
    assert files_on(reins, "fix") == {**ONE, "a": lines(n2="one", n9="two"), "b": lines()}


@pytest.mark.usefixtures("transport")
def test_a_branch_does_not_repeat_a_committed_round(reins):
    identify(reins)
    first_round(reins)
    reins.files({"b": lines(n2="mine")})
    commit_all(reins.project)
    send(reins, "sed -i s/one/two/ a; echo 2 >> added", "--apply")
    send(reins, "sed -i s/two/three/ a", "--apply")
    assert to_branch(reins, "--json").json["superseded"] == ["b"]
    assert files_on(reins, "fix") == files_of(reins.project) and commits_on(reins, "fix") == 2


@pytest.mark.usefixtures("transport")
def test_a_branch_has_a_round_that_was_applied_as_a_patch(reins):
    identify(reins)
    reins.files(BASE)
    commit_all(reins.project)
    run_job(reins, FIRST)
    git(reins.project, "apply", reins.out / "changes.patch")
    reins.files({"own": "1\n"})
    git(reins.project, "add", "own")
    git(reins.project, "commit", "-qm", "Other work")
    send(reins, "true", "--apply")
    to_branch(reins)
    assert files_on(reins, "fix") == {**ONE, "own": b"1\n"}


@pytest.mark.usefixtures("transport")
def test_the_rounds_on_a_branch_keep_to_ignored_files_and_submodules(reins):
    identify(reins)
    library = put_files(reins.folder / "library", {"x": "1\n"})
    commit_all(library)
    reins.files({".gitignore": ".env\n", ".env": "SECRET=1\n"})
    commit_all(reins.project)
    git(reins.project, "-c", "protocol.file.allow=always", "submodule", "add", library, "lib")
    commit_all(reins.project)
    run_job(reins, "echo 2 | tee -a .env lib/x", "--include", ".env", "--apply")
    send(reins, "echo 3 | tee -a .env lib/x", "--apply")
    made = to_branch(reins, "--json").json
    assert (made["ignored"], made["submodules"]) == ([".env"], ["lib"])
    assert "SECRET" not in git(reins.project, "log", "-p", "fix")
    lib = reins.project / "lib"
    assert git(reins.project, "rev-parse", "fix:lib") == git(lib, "rev-parse", "fix")
    assert git(lib, "show", "fix:x") == "1\n2\n3"


@pytest.mark.usefixtures("transport")
def test_a_branch_lacks_what_the_user_wrote_into_the_jobs_ignored_file(reins):
    identify(reins)
    reins.files({".gitignore": ".env\n"})
    commit_all(reins.project)
    run_job(reins, "echo KEY= > .env; git add -f .env", "--include", ".env", "--apply")
    reins.files({".env": "KEY=SECRET\n"})
    send(reins, "echo MORE=1 | tee -a .env a", "--apply")
    assert to_branch(reins, "--json").json["ignored"] == [".env"]
    assert git(reins.project, "show", "fix:.env", "fix:a") == "KEY=\nMORE=1"
    assert "SECRET" not in git(reins.project, "log", "-p", "fix")


@pytest.mark.usefixtures("transport")
def test_a_receipt_of_an_earlier_base_does_not_count(reins):
    run_job(reins, "echo 1 > f", "--apply")
    send(reins, "mv f g")
    reins("apply", "job")
    send(reins, "echo 1 > f", "--apply")
    assert files_of(reins.project) == {"f": b"1\n", "g": b"1\n"}


@pytest.mark.usefixtures("transport")
def test_gc_removes_old_receipts(reins):
    first_round(reins)
    [receipt] = reins.state.glob("applied/*/*")
    reins("gc")
    os.utime(receipt, (0, 0))
    reins("gc")
    assert not receipt.parent.exists()


def test_a_job_that_was_moved_can_be_resumed(reins):
    first_round(reins)
    other = put_files(reins.folder / "other", {**BASE, "own": "1\n"})
    reins.model.script = lambda _: Stream([SILENCE])
    asked = len(reins.model.requests)
    running = reins.start("send", "job", "More.", "-C", other)
    wait_for(lambda: len(reins.model.requests) > asked)
    running.signal(signal.SIGTERM).finish(5)
    assert "parked" in reins("send", "job", "More.", "--apply", code=2).err
    steps = iter([bash("echo 2 >> own")])
    reins.model.script = lambda _: next(steps, "Done.")
    reins("resume", "job")
    reins("apply", "job")
    assert files_of(other) == {**ONE, "own": b"1\n2\n"}


@pytest.mark.usefixtures("transport")
def test_send_refuses_another_level_of_the_repository(reins):
    reins.files({"web/a": "1\n"})
    commit_all(reins.project)
    run_job(reins, "echo 2 > a", folder=reins.project / "web")
    assert "/web" in send(reins, "true", "-C", reins.project, code=2).err
    assert "-C" in send(reins, "true", "-C", "missing", code=2).err


def test_a_server_takes_only_the_jobs_own_files_as_applied(reins, server):
    reins.files({"secret": "another's\n"})
    ann = server.user("ann")
    ann.run(bash("echo 1 > a"))
    ann.post("/v1/uploads/blobs", (2).to_bytes(8, "little") + b"[]")
    upload = {"name": "mine", "manifest": hashlib.sha256(b"[]").hexdigest()}
    blob = hashlib.sha256(b"another's\n").hexdigest()
    for more in [
        {"upload": upload, "applied": [{"path": "a", "mode": "100644", "size": 10, "blob": blob}]},
        {"upload": upload, "applied": [{"path": "../a"}]},
        {"applied": []},
        {"project": str(reins.home)},
    ]:
        ann.post("/v1/jobs/job/messages", {"text": "More.", **more}, 400)
    assert reins.query("SELECT type FROM mail") == []


@pytest.mark.usefixtures("transport")
def test_a_preview_is_what_apply_then_does(reins):
    lines = "".join(f"{number}\n" for number in range(1, 10))
    reins.files({"a": lines, "gone": "bye\n"})
    reins.run(bash("sed -i s/1/one/ a; rm gone; seq 200000 > large; ln -s a link"), "Done.")
    mine = lines.replace("9", "nine")
    reins.files({"a": mine})
    before, patched = files_of(reins.project), reins.copy_of_project()
    git(patched, "apply", input=reins("apply", "job", "--preview").stdout)
    preview = reins("apply", "job", "--preview", "--json").json
    a, gone, large, link = preview["files"]
    reins("apply", "job", "--check", "--expect", preview["digest"])
    assert "no longer" in reins("apply", "job", "--expect", "other", code=2).err
    assert (a["old"], a["new"]) == (mine, mine.replace("1", "one"))
    assert (gone["op"], gone["new"], large["omitted"]) == ("delete", None, "too large")
    assert (link["old"], link["new"], link["new_mode"]) == (None, "a", "120000")
    assert files_of(reins.project) == before
    reins("apply", "job")
    assert files_of(reins.project) == files_of(patched)
    assert reins("apply", "job", "--preview").out == ""
    assert "--branch" in reins("apply", "job", "--preview", "--branch", "b", code=2).err
