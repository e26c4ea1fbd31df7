import pytest

from tests.support.files import Link, Program, put_files
from tests.support.model import bash, call, edit, read, write


def skill(name, description="Does things.", body="Steps.\n"):
    return f"---\nname: {name}\ndescription: {description}\n---\n{body}"


def add(reins, name, files, *flags, code=0):
    folder = reins.folder / f"skills-{len(reins.started)}" / name
    folder.mkdir(parents=True)
    return reins("skill", "add", put_files(folder, files), *flags, code=code)


def system_prompt(reins):
    return next(event["data"]["system"] for event in reins.events() if event["type"] == "prompt")


@pytest.mark.usefixtures("transport")
def test_a_stored_skill_is_named_read_and_run_but_never_changed(reins):
    files = {"SKILL.md": skill("ship", "Ships it."), "scripts/go": Program(b"#!/bin/sh\necho go\n")}
    add(reins, "ship", files)
    results = reins.run(
        read("/skills/ship/SKILL.md"),
        bash("$SKILLS/ship/scripts/go"),
        edit("/skills/ship/SKILL.md", "Steps", "Other"),
        write("/skills/new/SKILL.md", skill("new")),
        bash("cd /skills/ship; rm -f scripts/go; chmod u+w SKILL.md; echo more >> SKILL.md"),
        bash("/skills/ship/scripts/go; tail -1 /skills/ship/SKILL.md"),
    )
    assert "- ship: Ships it.\n" in system_prompt(reins) and "Steps." not in system_prompt(reins)
    assert "Steps." in results[0] and results[1] == "go\n"
    assert all("read-only" in result for result in results[2:5])
    assert results[5] == "go\nSteps.\n" and reins.patch == b""


@pytest.mark.usefixtures("transport")
def test_the_project_wins_over_ones_own_and_that_over_the_shared(reins):
    for name in "abc":
        add(reins, name, {"SKILL.md": skill(name, "shared"), "extra": "x"})
    for name in "ab":
        add(reins, name, {"SKILL.md": skill(name, "mine"), "own": "x"}, "--mine")
    reins.files(
        {
            ".agents/skills/a/SKILL.md": skill("a", "agents"),
            ".claude/skills/a/SKILL.md": skill("a", "claude"),
            ".claude/skills/d": Link("../../tools/d"),
            ".claude/skills/out": Link("/etc"),
            ".claude/skills/hidden/SKILL.md": skill("hidden"),
            "tools/d/SKILL.md": skill("d", "linked"),
        }
    )
    reins.agent["hide"] = ["hidden/"]
    results = reins.run(call("glob", pattern="/skills/**"), bash("find /skills -type f | sort"))
    assert system_prompt(reins).endswith("- a: agents\n- b: mine\n- c: shared\n- d: linked\n")
    files = ["a/SKILL.md", "b/SKILL.md", "b/own", "c/SKILL.md", "c/extra", "d/SKILL.md"]
    assert results == ["".join(f"/skills/{file}\n" for file in files)] * 2


@pytest.mark.smoke
@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_adding_again_replaces_all_and_removing_leaves_nothing(reins):
    add(reins, "a", {"SKILL.md": skill("a"), "old": "x"})
    add(reins, "a", {"SKILL.md": skill("a", "Newer."), "old/now-a-folder": ""})
    listed = reins("memory", "ls", "/skills", "--json").json["files"]
    assert [file["path"] for file in listed] == ["/skills/a/SKILL.md", "/skills/a/old/now-a-folder"]
    assert "Newer." in reins("skill", "ls").out
    reins("skill", "rm", "a")
    assert reins("skill", "ls", "--json").json == {"skills": []}
    reins("skill", "rm", "a", code=2)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("plain: text # comment\n  goes on", "plain: text goes on"),
        ('"say \\"hi\\"\\n# now"', 'say "hi" # now'),
        ("'it''s'", "it's"),
        (">-\n  folded\n\n  text\nlicense: MIT", "folded text"),
        ('|\r\n  "a" block\r', '"a" block'),
        ("\n  on the next line", "on the next line"),
    ],
)
@pytest.mark.usefixtures("transport")
def test_the_forms_of_a_description(reins, written, meant):
    add(reins, "a", {"SKILL.md": skill("a", written)})
    assert reins("skill", "ls", "--json").json["skills"][0]["description"] == meant


@pytest.mark.parametrize(
    ("name", "files", "why"),
    [
        ("a", {"README.md": "x"}, "there is no"),
        ("a", {"SKILL.md": "No front matter."}, "front matter"),
        ("a", {"SKILL.md": "---\nname: a\ndescription: never closed\n"}, "front matter"),
        ("a", {"SKILL.md": skill("b")}, "the folder's name"),
        ("a--b", {"SKILL.md": skill("a--b")}, "single inner hyphens"),
        ("a", {"SKILL.md": skill("a", "x" * 1025)}, "1,024"),
        ("a", {"SKILL.md": skill("a"), "link": Link("/etc/passwd")}, "not a plain file"),
        ("a", {"SKILL.md": skill("a"), "large": bytes(2**20 + 1)}, "limit"),
        ("a", {"SKILL.md": skill("a"), "z\tz": "x"}, "control character"),
    ],
)
@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_what_is_no_skill_is_refused(reins, name, files, why):
    assert why in add(reins, name, files, code=2).err
    assert reins("memory", "ls", "/skills", "--json").json["files"] == []
