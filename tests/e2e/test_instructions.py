"""A project's instruction files, and the user's own."""

import re

import pytest

from tests.e2e.test_batch import lines_for, save
from tests.support.files import Link, commit_all, put_files
from tests.support.model import Reply, bash, by_turn, call, edit, read, write

OWN = ".config/reins/AGENTS.md"


def given(text):
    """Each instruction file in a prompt or a result, as its name and its text."""
    return re.findall(r'<instructions file="(.*?)".*?>\n(.*?)\n</instructions>', text, re.DOTALL)


def names(text):
    return [name for name, _ in given(text)]


def prompt_for(reins, files):
    reins.files(files)
    reins.run("Done.")
    return reins.model.requests[0].system


def warnings(reins):
    return "\n".join(reins.result["warnings"])


def use_server(reins, server, name="ann"):
    """The server has one home, and the client another."""
    token = server.user(name, "dev").token
    url = server.url
    reins.env.update(REINS_SERVER=url, REINS_TOKEN=token, XDG_CONFIG_HOME=str(reins.folder / name))


@pytest.mark.smoke
@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_every_name_from_the_top_down_to_the_start_folder(reins):
    order = ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", ".claude/rules/a.md"]
    order += [".claude/rules/deep/b.md", "CLAUDE.local.md", "app/AGENTS.override.md"]
    others = ["app/AGENTS.md", "app/below/AGENTS.md", "lib/AGENTS.md", ".claude/rules/c.txt"]
    reins.files({name: f"Of {name}." for name in order + others})
    reins.files({".gitignore": "CLAUDE.local.md\nAGENTS.override.md\n.claude/\n"})
    commit_all(reins.project)
    reins.model.script = [bash("ls -A . ..")]
    reins("run", "Go.", cwd=reins.project / "app")
    last = reins.model.requests[-1]
    assert [text for _, text in given(last.system)] == [f"Of {name}." for name in order]
    assert names(last.system)[::6] == ["../AGENTS.md", "AGENTS.override.md"]
    assert not re.search("local|override|claude", last.results[0])


@pytest.mark.parametrize(
    ("files", "texts"),
    [
        ({"AGENTS.md": "", "CLAUDE.md": "B"}, ["B"]),
        ({"AGENTS.override.md": b"\xef\xbb\xbf \r\n", "AGENTS.md": "A"}, ["A"]),
        ({"AGENTS.md": "A\n", "CLAUDE.md": Link("AGENTS.md")}, ["A"]),
        ({"CLAUDE.md": "A\n", "AGENTS.md": Link("CLAUDE.md")}, ["A"]),
        ({"AGENTS.md": "A\nB\n", "CLAUDE.md": b"\xef\xbb\xbfA\r\nB\r\n\r\n"}, ["A\nB"]),
        ({"AGENTS.md": "A", "CLAUDE.md": "@AGENTS.md\nB"}, ["A", "@AGENTS.md\nB"]),
        ({"AGENTS.md": "@b.md\r\né".encode("utf-16"), "b.md": "B"}, ["@b.md\né", "B"]),
        ({"AGENTS.md": "A\rB"}, ["A\nB"]),
        ({"AGENTS.md/x": "A"}, []),
    ],
)
def test_each_text_comes_once_however_it_was_saved(reins, files, texts):
    assert [text for _, text in given(prompt_for(reins, files))] == texts
    assert warnings(reins) == ""


IMPORTS = """See @docs/a.md, and (@README) or @./my\\ notes.md#part.
- **@package.json**

Not `@no.md`, me@no.md, @alice or @types/node.

```
@no.md
```

~~~sh
@no.md
~~~

    @no.md

<!-- @no.md -->
"""


def test_imports_outside_code_are_followed_from_the_importing_file(reins):
    files = {name: f"Of {name}." for name in ["README", "my notes.md", "package.json", "no.md"]}
    files |= {"docs/a.md": "@b.md @../CLAUDE.md", "docs/b.md": "@a.md", "b.md": "Wrong."}
    system = prompt_for(reins, {"CLAUDE.md": IMPORTS, **files})
    wanted = ["CLAUDE.md", "docs/a.md", "docs/b.md", "README", "my notes.md", "package.json"]
    assert names(system) == wanted and warnings(reins) == ""


def test_imports_are_bounded_and_say_so(reins):
    files = {f"{n}.md": f"@{n + 1}.md" for n in range(1, 9)}
    system = prompt_for(
        reins, {"CLAUDE.md": "@1.md @gone.md @logo.png", "logo.png": b"\0", **files}
    )
    assert names(system) == ["CLAUDE.md", *(f"{n}.md" for n in range(1, 6))]
    for part in ["5.md imports 6.md", "imports gone.md", "logo.png was not read"]:
        assert part in warnings(reins)


@pytest.mark.parametrize("folder", ["", "app"])
@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_a_repository_reads_no_host_hidden_or_ignored_file(reins, folder):
    private = put_files(reins.home, {"notes.md": "private-1"}) / "notes.md"
    imports = f"@{private} @~/notes.md @../home/notes.md @out.md @.env @ignored.md @hidden.md"
    reins.files(
        {
            "CLAUDE.md": imports + " @.git/config @to-env.md @app/hidden.md @fine.md",
            "fine.md": "Fine.",
            "AGENTS.md": Link(".env"),
            "CLAUDE.local.md": Link("app/hidden.md"),
            ".claude/CLAUDE.md": Link(str(private)),
            ".claude/rules": Link(str(reins.home)),
            "out.md": Link(str(private)),
            "to-env.md": Link(".env"),
            ".gitignore": ".env\nignored.md\nCLAUDE.local.md\n",
            **dict.fromkeys([".env", "ignored.md", "hidden.md", "app/hidden.md"], "private-2"),
            "app/a": "",
        }
    )
    commit_all(reins.project)
    reins.agent["hide"] = ["hidden.md"]
    reins.project /= folder
    reins.run("Done.")
    system = reins.model.requests[0].system
    assert [name.removeprefix("../") for name in names(system)] == ["CLAUDE.md", "fine.md"]
    assert "private-" not in system and "imports ignored.md" in warnings(reins)
    assert "AGENTS.md was not read" in warnings(reins)


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_instructions_above_a_subfolder_apply_to_it(reins):
    reins.files(
        {
            "AGENTS.md": "@docs/style.md @package.json",
            "CLAUDE.md": Link("AGENTS.md"),
            "docs/style.md": "Style.",
            "docs/more.md": "More.",
            "package.json": "{}",
            ".claude/rules/c.md": "---\npaths: apps/**/*.c\n---\nFor C.",
            "apps/tool/AGENTS.md": "@own.md",
            "apps/tool/own.md": "@../../docs/more.md",
            "apps/tool/main.c": "int\n",
        }
    )
    commit_all(reins.project)
    reins.project /= "apps/tool"
    (result,) = reins.run(read("main.c"))
    above = ["../../AGENTS.md", "../../docs/style.md", "../../package.json"]
    assert names(reins.model.requests[0].system) == [
        *above,
        "AGENTS.md",
        "own.md",
        "../../docs/more.md",
    ]
    assert given(result) == [("../../.claude/rules/c.md", "For C.")]


@pytest.mark.usefixtures("transport")
@pytest.mark.quick_server
def test_instructions_for_a_file_come_once_with_its_result(reins):
    files = {f"{folder}/AGENTS.md": f"Of {folder}." for folder in ["a", "a/b", "c", "d", "e", "f"]}
    files |= {"a/b/x": "x\n", "a/y": "y\n", "c/z": "z\n", "e/x": "x\n", "AGENTS.md": "Top."}
    reins.files({**files, "d/CLAUDE.local.md": "Mine.", ".gitignore": "CLAUDE.local.md\n"})
    results = reins.run(
        [read("a/b/x"), read("a/b/x")],
        read("a/y"),
        edit("c/z", "z", "Z"),
        write("d/new/file", "1"),
        bash("echo more >> e/x"),
        read("f/AGENTS.md"),
    )
    assert sorted(map(names, results[:2])) == [[], ["a/AGENTS.md", "a/b/AGENTS.md"]]
    later = [[], ["c/AGENTS.md"], ["d/AGENTS.md", "d/CLAUDE.local.md"], ["e/AGENTS.md"], []]
    assert list(map(names, results[2:])) == later
    assert reins.result["changed"] == ["c/z", "d/new/file", "e/x"]
    reins.model.script = [read("a/y"), "Done."]
    reins("send", "job", "More.")
    assert reins.model.requests[-1].last == ["     1\ty\n"]


def test_they_come_again_after_a_compaction(reins):
    reins.entry.update(context=8000, max_output=500)
    reins.files({"a/AGENTS.md": "Of a.", "a/x": "x\n" * 100, "big": ("y" * 79 + "\n") * 60})
    steps = iter([read("a/x"), *(read("big", offset=n) for n in range(1, 9)), read("a/x"), "Done."])
    reins.model.script = lambda request: (
        Reply(calls=[step], usage=(len(request.raw) // 4, 0, 10))
        if request.tools and not isinstance(step := next(steps), str)
        else "Done."
    )
    reins.run()
    assert "compact" in [event["type"] for event in reins.events()]
    assert names("".join(reins.model.requests[-1].results)) == ["a/AGENTS.md"]
    assert names(reins.model.requests[-1].last[0]) == ["a/AGENTS.md"]


@pytest.mark.parametrize(
    "paths",
    [
        '\n  - "lib/*"\n  - "src/**/*.{ts,tsx}" # typed',
        "\r\n- src/**/*.tsx\r\ndescription: other",
        ' ["lib/*", "**/*.{ts,tsx}"]',
        " lib/*, ./src/**",
    ],
)
def test_a_rule_with_paths_waits_for_such_a_file(reins, paths):
    reins.files({".claude/rules/ts.md": f"---\npaths:{paths}\n---\n\nTyped.", "other": "1"})
    results = reins.run(read("other"), write("src/ui/a.tsx", "1"))
    assert "Typed." not in reins.model.requests[0].system
    assert list(map(given, results)) == [[], [(".claude/rules/ts.md", "Typed.")]]


def test_a_long_file_is_truncated_with_a_notice_and_crowds_out_no_other(reins):
    long = "First.\n" + "é, filler\n" * 30000 + "Last."
    texts = dict(given(prompt_for(reins, {"AGENTS.md": long, "CLAUDE.md": "Short."})))
    kept, omitted, rest = re.split(r"\n?\[\.\.\. (\d+) bytes omitted \.\.\.]\n", texts["AGENTS.md"])
    rest = rest.removesuffix("\n[Read the file for the omitted part.]")
    assert long.startswith(kept) and long.endswith(rest) and texts["CLAUDE.md"] == "Short."
    assert abs(len((kept + rest).encode()) + int(omitted) - len(long.encode())) <= 1
    assert 65000 < len((kept + rest).encode()) <= 65536
    assert re.search("64 KiB.* AGENTS.md$", warnings(reins))


def test_the_operators_notes_on_a_servers_project_stay_theirs(reins, server):
    reins.files({"AGENTS.md": "Shared.", "CLAUDE.local.md": "Mine.", ".gitignore": "*.local.md"})
    server.user("ann").run("Done.")
    assert names(reins.model.requests[0].system) == ["AGENTS.md"]


def test_the_users_own_reach_runs_batches_and_subagents(reins):
    put_files(reins.home, {OWN: b"\xef\xbb\xbfBe kind.\r\n@~/more.md @gone.md", "more.md": "Too."})
    reins.files({"a": ""})
    reins.agent["tools"] = ["read", "task"]
    reins.run(call("task", prompt="Help."), "Helped.", "Done.")
    assert "imports gone.md" in reins.done.err
    reins.model.script = by_turn()
    reins(*save(reins, lines_for("one", "two")))
    assert len(reins.model.requests) == 5
    for request in reins.model.requests:
        assert "Be kind.\n@~/more.md @gone.md\n\nToo." in request.system


def test_through_a_server_they_are_the_callers(reins, server):
    put_files(reins.home, {OWN: "Of the operator."})
    put_files(reins.folder, {"ann/reins/AGENTS.md": "Of Ann.", "bob/reins/AGENTS.md": "Of Bob."})
    reins.files({"a": ""})
    reins.model.script = by_turn()
    bob = server.user("bob", "dev")
    use_server(reins, server)
    reins.run(flags=["--share", "dev"])
    reins("send", "job", "More.")
    reins(*save(reins, lines_for("one")))
    reins.env.update(REINS_TOKEN=bob.token, XDG_CONFIG_HOME=str(reins.folder / "bob"))
    reins("fork", "ann/job", "--turn", "1", "Otherwise.")
    bob.post("/v1/jobs/job/fork?owner=ann", {"id": "bare", "turn": 1, "text": "So."}, 201)
    bob.wait("bare")
    seen = [re.findall(r"Of (Ann|Bob|the operator)\.", r.system) for r in reins.model.requests]
    assert seen == [["Ann"], ["Ann"], ["Ann"], ["Bob"], []]
    bob.submit(instructions="x" * 65537, status=400)


@pytest.mark.parametrize(
    ("content", "why"), [("x" * 65537, "64 KiB"), (b"a\0", "not text"), (Link("no"), "cannot read")]
)
def test_own_instructions_that_cannot_be_given_stop_the_run(reins, content, why):
    put_files(reins.home, {OWN: content})
    reins.run(code=2)
    assert why in reins.done.err and OWN in reins.done.err
