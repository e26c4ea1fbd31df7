"""Skills as real projects have them."""

import pytest

from tests.e2e.test_instructions import prompt_for, warnings
from tests.e2e.test_skills import skill
from tests.support.files import Link, Program, commit_all
from tests.support.model import bash, read


@pytest.mark.smoke
def test_real_names_and_front_matter_load(reins):
    skills = {
        "code_review": skill("code_review", "Reviews: code, mostly"),
        "My.Tool v2": skill("my-tool", ">\n  Does\n  much.\nallowed-tools: Bash(git:*)"),
        "bare": "# Title\n\nThe first\n`paragraph`.\n\nMore.",
        "group/inner": "\n---  \ndescription : 'Nested.'\nwhen_to_use: On Fridays.\n---\n",
        "windows": skill("windows", "Wide é.").replace("\n", "\r\n").encode("utf-16"),
        "deploy": skill("deploy", "Ships.\ndisable-model-invocation: true"),
        "quiet": skill("quiet", "Hush."),
    }
    reins.files({f".claude/skills/{name}/SKILL.md": text for name, text in skills.items()})
    reins.files(
        {
            ".claude/skills/README.md": "About.",
            ".claude/skills/bare/example/SKILL.md": skill("example"),
            ".claude/skills/quiet/agents/openai.yaml": "policy:\n allow_implicit_invocation: false",
            ".codex/skills/lower/skill.md": skill("lower"),
            ".agents/skills": Link("../.claude/skills"),
        }
    )
    results = reins.run(read("/skills/code_review/SKILL.md"), bash("ls /skills/My*"))
    assert reins.model.requests[0].system.endswith(
        "- My.Tool v2 (also called my-tool): Does much.\n"
        "- bare: The first paragraph.\n"
        "- code_review: Reviews: code, mostly\n"
        "- inner: Nested. On Fridays.\n"
        "- lower: Does things.\n"
        "- windows: Wide é.\n"
        "Use these only if the task names them: deploy, quiet\n"
    )
    assert "Steps." in results[0] and results[1] == "SKILL.md\n" and warnings(reins) == ""


def test_what_cannot_load_is_named(reins):
    files = {
        "empty/SKILL.md": "",
        "unnamed/README.md": "x",
        "flat.md": skill("flat"),
        "out": Link("/etc"),
        "huge/SKILL.md": skill("huge", body="x" * 2**20),
        "fine/SKILL.md": skill("fine"),
        "fine/data.bin": bytes(2**20 + 1),
        "fine/loop": Link("."),
        "twin/SKILL.md": skill("twin", "Second."),
        "ignored/SKILL.md": skill("ignored"),
    }
    reins.files({f".claude/skills/{name}": content for name, content in files.items()})
    others = {".agents/skills/twin/SKILL.md": skill("twin", "First."), ".gitignore": "ignored/"}
    assert prompt_for(reins, others).endswith("\n- fine: Does things.\n- twin: First.\n")
    for name in ["unnamed", "flat.md", "out", "huge/SKILL.md", "fine/data.bin", "twin", "ignored"]:
        assert f".claude/skills/{name} " in warnings(reins)
    assert "the skill empty " in warnings(reins) and len(reins.result["warnings"]) == 8


@pytest.mark.parametrize("how", ["start", "subfolder"])
@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_skills_from_the_start_folder_up_to_the_top(reins, how):
    reins.files(
        {
            ".agents/skills/a/SKILL.md": skill("a", "Far."),
            ".claude/skills/b": Link("../../tools/b"),
            "tools/b/SKILL.md": skill("b", "Top."),
            "tools/b/go": Program(b"#!/bin/sh\necho go\nexit\n\xff\0"),
            "tools/b/.env": "secret",
            ".gitignore": ".env\n",
            "app/.claude/skills/a/SKILL.md": skill("a", "Near."),
            "lib/.claude/skills/c/SKILL.md": skill("c"),
        }
    )
    commit_all(reins.project)
    reins.model.script = [bash("/skills/b/go; ls -A /skills/b")]
    reins("run", "Go.", *([] if how == "start" else ["-C", "."]), cwd=reins.project / "app")
    last = reins.model.requests[-1]
    assert last.system.endswith("\n- a: Near.\n- b: Top.\n")
    assert last.results == ["go\nSKILL.md\ngo\n"]
