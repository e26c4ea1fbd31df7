"""Redacting a secret never destroys the value in the user's files."""

import pytest

from tests.support.harness import KEY
from tests.support.model import bash, call, edit, read, write

STARS = "*" * len(KEY)
SETTINGS = f"# ********\nNAME=old\nKEY={KEY}\n"


@pytest.fixture
def settings(reins):
    reins.files({"settings.ini": SETTINGS})
    return reins.project / "settings.ini"


def run(reins, *steps, code=0):
    flags = ["--include", "settings.ini", "--apply"]
    results = reins.run(read("settings.ini"), *steps, flags=flags, code=code)
    assert f"KEY={STARS}" in results[0]
    assert not any(KEY.encode() in request.raw for request in reins.model.requests)
    return reins.model.requests[-1].texts[-1]


@pytest.mark.parametrize(
    "step, line",
    [
        (write("settings.ini", f"# ********\nNAME=new\nKEY={STARS}\n"), f"KEY={KEY}"),
        (write("settings.ini", "# ********\nNAME=new\nKEY=***\n"), f"KEY={KEY}"),
        (write("settings.ini", f'# ********\nNAME=new\nkey = "{STARS}"\n'), f'key = "{KEY}"'),
        (bash(f"printf '# ********\\nNAME=new\\nKEY={STARS}\\n' > settings.ini"), f"KEY={KEY}"),
    ],
)
def test_stars_that_are_written_back_become_the_value_again(reins, settings, step, line):
    told = run(reins, step, bash("grep -c sk-test settings.ini"))
    assert settings.read_text() == f"# ********\nNAME=new\n{line}\n"
    assert "put back" in told and reins.model.requests[-1].last == ["1\n"]


@pytest.mark.parametrize(
    "step",
    [
        write("settings.ini", "# ********\nNAME=new\nsecret: '******'\n"),
        [write("new.ini", f"KEY={STARS}\n"), bash("rm settings.ini")],
        bash("rm settings.ini; echo 'KEY=*********' >new.ini"),
    ],
)
@pytest.mark.smoke
def test_a_change_that_would_lose_the_value_is_undone(reins, settings, step):
    assert "undone" in run(reins, step) and "settings.ini" in reins.result["warnings"][0]
    assert settings.read_text() == SETTINGS


def test_an_edit_across_the_stars_is_explained(reins, settings):
    run(reins, edit("settings.ini", f"old\nKEY={STARS}", f"new\nKEY={STARS}"))
    assert "stand for a secret" in reins.model.requests[-1].last[0]


def test_stars_in_another_file_stay_stars(reins, settings):
    run(reins, write("settings.example", f"KEY={STARS}\n"))
    assert (reins.project / "settings.example").read_text() == f"KEY={STARS}\n"


def test_a_secret_can_still_be_removed_on_purpose(reins, settings):
    run(reins, write("settings.ini", "# ********\nKEY=${KEY}\n"))
    assert settings.read_text() == "# ********\nKEY=${KEY}\n"


@pytest.mark.parametrize(
    "dummy",
    [
        "lm-studio",
        "not-needed",
        "sk-no-key-required",
        "token-abc123",
        "irrelevant",
        "lmstudio1",
        "sk-" + "1" * 48,
    ],
)
def test_a_dummy_key_is_no_secret(reins, dummy):
    reins.env["MODEL_KEY"] = dummy
    reins.files({"client.py": f"KEY = '{dummy}'\n"})
    results = reins.run(call("grep", pattern="KEY"), write("b.py", dummy), flags=["--apply"])
    assert dummy in results[0] and reins.result["secrets"] == reins.result["warnings"] == []


def test_a_secret_that_holds_another_is_redacted_whole(reins):
    reins.env["LONGER"] = f"a81-{KEY}-tail77"
    reins.config["secrets"] = {"longer": {"env": "LONGER", "hosts": ["example.com"]}}
    command = f"echo a81-{KEY[:9]}''{KEY[9:]}-tail77"
    assert reins.run(bash(command))[0].strip("*\n") == ""
