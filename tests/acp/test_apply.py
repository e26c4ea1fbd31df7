"""The request to apply a turn's changes to the editor's folder."""

from tests.acp.editor import IGNORE, diffs_of, text_of
from tests.support.files import commit_all, files_of, git
from tests.support.model import bash, edit, read, write

LINES = "".join(f"{number}\n" for number in range(1, 10))


def kinds(permission):
    return [option["kind"] for option in permission["options"]]


def test_nothing_changes_until_the_user_agrees(reins, connect):
    reins.files({"a": "old\n", "gone": "bye\n", "tool": "run\n"})
    before = files_of(reins.project)
    reins.model.script = [
        bash("echo new > a; rm gone; printf '\\0' > data; chmod +x tool"),
        "Done.",
    ]
    editor = connect()
    editor.answers = ["reject"]
    thread = editor.new()
    assert thread.prompt("Change.") == "end_turn"
    (asked,) = editor.permissions
    assert kinds(asked) == ["allow_once", "allow_always", "reject_once"]
    assert diffs_of(asked["toolCall"])[:2] == [
        (str(reins.project / "a"), "old\n", "new\n"),
        (str(reins.project / "gone"), "bye\n", ""),
    ]
    assert text_of(asked["toolCall"]).splitlines()[1:-1] == [
        "data: changed (not shown: not UTF-8 text)",
        "gone: deleted",
        "tool: made executable",
    ]
    assert files_of(reins.project) == before and thread.calls[-1]["status"] == "failed"

    thread.prompt("/diff")
    assert diffs_of(thread.calls[-1]) == diffs_of(asked["toolCall"])
    assert files_of(reins.project) == before
    thread.prompt("/apply")
    assert (reins.project / "a").read_text() == "new\n" and not (reins.project / "gone").exists()
    thread.prompt("/diff ")
    assert thread.messages()[-1] == "There are no changes to apply."
    assert len(reins.model.requests) == 2 and len(editor.permissions) == 1


def test_each_turn_offers_what_is_new_and_sees_the_users_edits(reins, connect):
    reins.files({"a": LINES})
    git(reins.project, "init")
    commit_all(reins.project)
    reins.model.script = [edit("a", "1\n", "one\n"), write("b", "b\n"), "Done."]
    editor = connect()
    editor.answers = ["allow"]
    thread = editor.new()
    thread.prompt("First.")
    mine = LINES.replace("1\n", "one\n").replace("5\n", "mine\n")
    reins.files({"a": mine})

    reins.model.script = [read("a"), edit("a", "9\n", "nine\n"), "Done."]
    editor.answers = ["always"]
    thread.prompt("Second.")
    both = mine.replace("9\n", "nine\n")
    assert "mine" in reins.model.requests[-1].results[-2]
    assert diffs_of(editor.permissions[1]["toolCall"]) == [(str(reins.project / "a"), mine, both)]
    assert (reins.project / "a").read_text() == both

    reins.model.script = [write("c", "c\n"), "Done."]
    thread.prompt("Third.")
    thread.prompt("Only talk.")
    assert (reins.project / "c").exists() and len(editor.permissions) == 2
    assert [each["title"] for each in thread.calls].count("Apply the changes to 1 file") == 2


def test_a_conflict_is_never_applied_unasked(reins, connect):
    def edit_meanwhile(_):
        reins.files({"a": "mine\n"})
        return "Done."

    reins.files({"a": "old\n"})
    reins.model.script = [write("b", "b\n"), "Done.", write("a", "theirs\n"), edit_meanwhile]
    editor = connect()
    editor.answers = ["always", "reject", "Apply with conflict markers"]
    thread = editor.new()
    thread.prompt("First.")
    thread.prompt("Second.")
    asked = editor.permissions[1]
    assert kinds(asked) == ["allow_once", "reject_once"]
    assert "conflict with your own edits: a" in text_of(asked["toolCall"])
    assert (reins.project / "a").read_text() == "mine\n"
    thread.prompt("/apply")
    ((_, old, new),) = diffs_of(editor.permissions[2]["toolCall"])
    assert old == "mine\n" and "<<<<<<<" in new and (reins.project / "a").read_text() == new
    assert thread.has_said("Resolve the conflict markers in")


def test_a_conflict_that_comes_while_the_user_decides_changes_nothing(reins, connect):
    def edit_and_allow():
        reins.files({"a": "mine\n"})
        return "allow"

    reins.files({"a": "old\n"})
    reins.model.script = [[write("a", "theirs\n"), write("b", "b\n")], "Done."]
    editor = connect()
    editor.answers = [edit_and_allow]
    thread = editor.new()
    thread.prompt("Change.")
    assert files_of(reins.project) == {"a": b"mine\n"} and thread.calls[-1]["status"] == "failed"
    assert "not applied" in thread.messages()[-1] and "conflict" in thread.messages()[-1]


def test_work_that_comes_while_the_user_decides_is_not_applied_unseen(reins, connect):
    def change_and_allow():
        reins("send", thread.id, "More.")
        return "allow"

    reins.model.script = [write("a", "seen\n"), "Done.", write("b", "unseen\n"), "Done."]
    editor = connect()
    editor.answers = [change_and_allow]
    thread = editor.new()
    thread.prompt("Change.")
    assert files_of(reins.project) == {} and thread.has_said("no longer those of the preview")


def test_unfinished_work_is_asked_about_even_after_always(reins, connect):
    reins.agent["limits"] = {"turns": 2}
    reins.model.script = [write("a", "a"), "Done.", write("b", "half"), read("b")]
    editor = connect()
    editor.answers = ["always", "reject"]
    thread = editor.new()
    thread.prompt("First.")
    assert thread.prompt("Second.") == "max_turn_requests"
    assert files_of(reins.project) == {"a": b"a"}


def test_a_new_prompt_withdraws_the_request(reins, connect):
    reins.model.script = [write("a", "a"), "Done.", write("b", "b"), "Done."]
    editor = connect()
    editor.answers = [IGNORE, "allow"]
    thread = editor.new()
    first = thread.start("First.")
    editor.await_permission()
    assert thread.prompt("Second.") == "end_turn" and first.result(120).stop_reason == "end_turn"
    assert len(editor.params_of("$/cancel_request")) == 1
    assert files_of(reins.project) == {"a": b"a", "b": b"b"}


def test_paths_are_those_of_the_editor_below_a_link(reins, connect):
    reins.files({"sub/a": "old\n"})
    git(reins.project, "init")
    commit_all(reins.project)
    link = reins.folder / "link"
    link.symlink_to(reins.project)
    reins.model.script = [write("a", "new\n"), write("../top", "top\n"), "Done."]
    editor = connect()
    editor.answers = ["allow"]
    editor.new(link / "sub").prompt("Change.")
    paths = [path for path, _, _ in diffs_of(editor.permissions[0]["toolCall"])]
    assert paths == [str(link / "sub/a"), str(link / "top")]
    assert files_of(reins.project) == {"sub/a": b"new\n", "top": b"top\n"}
