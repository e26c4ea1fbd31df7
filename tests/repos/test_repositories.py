"""One scripted job on each checkout in REINS_REPOS, compared with a plain copy of it."""

import os
from collections import Counter

from tests.repos.runners import command_for, counts_in
from tests.support.files import files_of
from tests.support.model import bash
from tests.support.random_commands import quote
from tests.support.reference import (
    SUBMODULE_MODE,
    Repository,
    changes,
    copy_folder,
    delimited,
    differences,
    expected_files,
    output_of,
    require_none,
)

SECONDS_FOR_TESTS = 600
STATUS = "git status --porcelain"
# The sandbox never delivers these, even where git would commit them.
NEVER_DELIVERED = ["__pycache__/", "*.pyc", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/"]
NEVER_DELIVERED += ["*.egg-info/", ".venv/", "node_modules/", ".DS_Store"]


def folder_to_move(repository):
    """The top folder with the most tracked files that are ignored, then with the most files."""

    def tops(paths):
        return Counter(path.split("/")[0] for path in paths if "/" in path)

    index = repository.index()
    ignored = tops(repository.paths("ls-files", "--cached", "--ignored", "--exclude-standard"))
    submodules = tops(path for path, (mode, _) in index.items() if mode == SUBMODULE_MODE)
    sizes = tops(index)
    candidates = sorted(sizes.keys() - submodules.keys())
    assert candidates, "the repository has no folder to move"
    folder = max(candidates, key=lambda name: (ignored[name], sizes[name]))
    return folder, f"moved {folder}/ ({sizes[folder]} files, {ignored[folder]} ignored)"


def plain_copy(checkout, folder, env):
    plain = Repository(copy_folder(checkout, folder / "plain"), env)
    for repository in plain.with_submodules():
        repository.commit_work()
    return plain


def result_of_tests(status, log):
    counts = [f"{count} {name}" for name, count in counts_in(log).items()]
    return ", ".join([f"exit {status.strip()}", *counts])


def test_job_agrees_with_plain_copy(reins, checkout, request):
    def note(fact):
        request.node.user_properties.append(("fact", fact))

    # The user's own home and path, for their git settings, toolchains and caches.
    reins.env = os.environ | reins.env | {name: os.environ[name] for name in ["HOME", "PATH"]}
    reins.env["REINS_CONFIG"] = str(reins.home / ".config/reins/config.json")
    reins.project = checkout
    env = os.environ | {
        f"GIT_{who}_{what}": "test" for who in ["AUTHOR", "COMMITTER"] for what in ["NAME", "EMAIL"]
    }
    plain = plain_copy(checkout, reins.folder, env)
    applied = copy_folder(checkout, reins.folder / "applied")
    original, base = files_of(applied), plain.index_with_submodules()
    folder, description = folder_to_move(plain)
    # The job does not get the user's ignored files, and a move could make them no longer ignored.
    plain.git("clean", "-qfdx", *(f"--exclude={rule}" for rule in NEVER_DELIVERED), "--", folder)

    # The output goes to a file, since a tool result keeps only the start and end of long output.
    def testing(log):
        return f"(\n{command_for(checkout)}\n) >{log} 2>&1; echo $?"

    move = f"git mv {quote(folder, folder + '-moved')}; echo $?"
    log = reins.folder / "tests.log"
    status = plain.bash(testing(log))
    log_outside = log.read_text(errors="replace")
    note(f"tests outside: {(outside := result_of_tests(status, log_outside))}")
    ran = status == "0\n" or counts_in(log_outside).keys() & {"passed", "run"}
    assert ran, f"the tests do not run outside, so nothing can be compared:\n{log_outside[-2000:]}"
    assert plain.bash(move) == "0\n"
    expected = expected_files(original, base, plain)

    untouched, logs_inside = files_of(checkout, with_git=True), []

    def keep_log_and_move(_):
        logs_inside.append((reins.boxes()[0] / "home/tests.log").read_text(errors="replace"))
        return bash(delimited(move))

    run_tests = bash(delimited(testing("~/tests.log")), timeout_ms=SECONDS_FOR_TESTS * 1000)
    reins.model.script = [bash(delimited(STATUS)), run_tests, keep_log_and_move]
    reins.start_job().finish(0, seconds=2 * SECONDS_FOR_TESTS)
    at_start, status, moved = map(output_of, reins.model.requests[-1].results)
    note(f"inside: {(inside := result_of_tests(status, logs_inside[0]))}")
    print(f"outside:\n{log_outside[-3000:]}\ninside:\n{logs_inside[0][-3000:]}")
    assert at_start == ""
    assert inside == outside
    assert moved == "0\n"
    note(description)
    require_none("the job changed the user's folder", changes(checkout, untouched))

    reins("overlay", "apply", reins.out / "overlay.zip", "-C", applied)
    delivered = files_of(applied)
    # Build output can contain its own path and time, so only its name is compared.
    sources = base.keys() | {path.replace(f"{folder}/", f"{folder}-moved/", 1) for path in base}
    built = expected.keys() - sources - original.keys()
    caches = plain.paths(
        "ls-files", "--cached", "--ignored", *(f"-x{rule}" for rule in NEVER_DELIVERED)
    )
    for path in built:
        if path in caches:
            del expected[path]
        elif path in delivered:
            expected[path] = [delivered[path]]
    require_none("the applied overlay is not the plain copy", differences(delivered, expected))
    note(f"overlay of {len(reins.result['changed'])} paths is right")
