"""The home folder is a project only if -C names it."""

import json
import os
import pwd

import pytest

from tests.support.files import commit_all, put_files
from tests.support.model import bash

REFUSAL = "is the home folder or holds it"


def refused(reins, *arguments, **options):
    return REFUSAL in reins(*arguments, code=2, **options).err and not reins.model.requests


@pytest.mark.parametrize("where", ["home", "above", "root", "link", "passwd"])
def test_run_refuses_it(reins, where):
    put_files(reins.home, {".ssh/id_rsa": "key", "notes": "text"})
    (reins.folder / "link").symlink_to(reins.home)
    reins.env["HOME"] = f"{reins.folder}/link/"
    places = {"home": reins.home, "above": reins.folder, "root": "/", "link": reins.folder / "link"}
    places["passwd"] = pwd.getpwuid(os.geteuid()).pw_dir
    assert refused(reins, "run", "hello", cwd=places[where])


@pytest.mark.smoke
def test_a_repository_of_dotfiles_changes_nothing(reins):
    put_files(reins.home, {".profile": "", "work/a": "1"})
    commit_all(reins.home)
    assert refused(reins, "run", "hello", cwd=reins.home)
    reins.model.script = [bash("ls -A"), "Done."]
    reins("run", "hello", cwd=reins.home / "work")
    assert reins.model.requests[-1].results == [".git\na\n"]


def test_a_batch_and_the_config_cannot_name_it(reins):
    line = {"id": "a", "task": "hello", "project": "."}
    put_files(reins.home, {"jobs.jsonl": json.dumps(line)})
    assert refused(reins, "batch", reins.home / "jobs.jsonl", "--out", reins.out)
    reins.config["projects"] = {"all": {"path": "~/"}}
    assert refused(reins, "run", "hello", "--project", "all")


def test_a_client_does_not_upload_it(reins, server):
    token = server.user("ann").token
    reins.env.update(REINS_SERVER=server.url, REINS_TOKEN=token)
    assert refused(reins, "run", "hello", cwd=reins.home)


def test_it_can_be_named_and_overlay_build_asks_for_that_too(reins):
    reins.project = put_files(reins.home, {"notes": "text"})
    assert reins.run(bash("cat notes; touch new"), "Done.") == ["text"]
    reins.model.requests.clear()
    build = ["overlay", "build", reins.out / "overlay.zip", "--", "true"]
    assert refused(reins, *build, cwd=reins.home)
