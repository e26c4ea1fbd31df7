"""Typing in `reins chat`, and what its screen looks like."""

import io
import json
import signal
import threading

import pytest
from PIL import Image

from tests.support.chat import CTRL_C, CTRL_D, TAB, UP, Chat
from tests.support.files import commit_all
from tests.support.model import Stream, write

WIDTHS = pytest.mark.parametrize("columns", [80, 40])


def task(reins):
    return reins.model.requests[0].texts[-1]


def text_chunk(text, finish=None):
    choice = {"index": 0, "delta": {"content": text}, "finish_reason": finish}
    return b"data: " + json.dumps({"choices": [choice]}).encode() + b"\n\n"


@WIDTHS
def test_streaming_text_does_not_disturb_a_line_that_is_being_edited(reins, chats, columns):
    words = [f"word{n}{'界' * (n % 3)}" for n in range(150)]
    go_on = threading.Event()

    def pieces():
        yield text_chunk("Begun.\n")
        go_on.wait(60)
        for word in words:
            yield text_chunk(word + " ")
            yield 0.002
        yield text_chunk("End.", "stop") + b"data: [DONE]\n\n"

    reins.model.script = [Stream(pieces()), "Read."]
    draft = "a draft that is longer than one row of the narrow screen, with 漢字 in it, and more"
    chat = chats.open(columns=columns)
    chat.type("Go.\r")
    chat.sees("Begun.")
    chat.type(draft[:-4] + "\x01")
    go_on.set()
    chat.type("\x05more")
    chat.sees("End.")
    chat.wait(lambda: "working" not in chat.text)
    assert f"Begun. {' '.join(words)} End." in chat.text
    assert "".join(chat.text.split()).count("".join(draft.split())) == 1
    chat.say("", until="Read.")
    assert reins.model.requests[-1].texts[-1] == draft


@WIDTHS
@pytest.mark.parametrize("count", [3, 300])
def test_a_paste_is_one_message(reins, chats, columns, count):
    pasted = [f"\tline {n}" for n in range(count)]
    chat = chats.open(columns=columns)
    chat.type("See: ")
    chat.paste("\r\n".join(pasted))
    chat.sees("line 2" if count == 3 else "[paste 1: 300 lines]")
    assert reins.model.requests == []
    chat.say(" Why?", until="Finished.")
    assert task(reins) == "See: " + "\n".join(pasted) + " Why?"
    assert chat.text.count("See:") == 1


def test_keys_that_start_a_new_line(reins, chats):
    chat = chats.open()
    chat.say("one\ntwo\x1b\rthree\\\rfour", until="Finished.")
    assert task(reins) == "one\ntwo\nthree\nfour"
    assert chat.lines[3:7] == ["> one", "  two", "  three", "  four"]


def test_history_lasts_from_one_chat_to_the_next(reins, chats):
    first = chats.open()
    first.say("one\ntwo", until="Finished.")
    first.say(" /cost is private", until="Finished.")
    first.type(UP)
    first.has_line(">  /cost is private")
    second = chats.open()
    second.type(UP)
    second.wait(lambda: second.lines[-2:] == ["> one", "two"])
    assert (reins.state / "chat-history").stat().st_mode & 0o077 == 0


def test_ctrl_c_clears_the_line_and_then_quits(chats):
    chat = chats.open()
    chat.type("a draft" + CTRL_C)
    chat.type(UP)
    chat.has_line("> a draft")
    chat.type(CTRL_C + CTRL_C)
    chat.sees("Ctrl-C again quits")
    chat.type(CTRL_C)
    chat.ends()
    assert chat.is_restored() and "draft" not in chat.text


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("see @s", "see @src/"),
        ("@src/par", "@src/parse"),
        ("@LEXER", "@src/deep/lexer.c"),
        ("@my", '@"my notes.txt"'),
        ("/ap", "/apply"),
    ],
)
def test_tab_completes_files_and_commands(reins, chats, typed, completed):
    names = ["src/parse.c", "src/parser.h", "src/deep/lexer.c", "my notes.txt"]
    reins.files(dict.fromkeys(names, ""))
    commit_all(reins.project)
    chat = chats.open()
    chat.type(typed + TAB)
    chat.has_line("> " + completed)


def test_tab_lists_the_choices_and_steps_through_them(reins, chats):
    reins.files({"parse.c": "", "parser.h": ""})
    chat = chats.open()
    chat.type("@parse" + TAB)
    chat.sees("@parse.c @parser.h")
    for name in ("parse.c", "parser.h", "parse.c"):
        chat.type(TAB)
        chat.has_line("> @" + name)


def png():
    file = io.BytesIO()
    Image.new("RGB", (8, 8), "red").save(file, "PNG")
    return file.getvalue()


def test_an_image_is_attached_by_a_mention_or_a_drop(reins, transport, chats):
    reins.files({"shot.png": png()})
    (reins.folder / "a b.png").write_bytes(png())
    chat = chats.open()
    chat.say("Look at @shot.png.", until="Finished.")
    assert "attached shot.png" in chat.text and len(reins.model.requests[-1].images) == 1
    chat.paste(f"{reins.folder}/a\\ b.png ")
    chat.say("and this", until="Finished.")
    assert len(reins.model.requests[-1].images) == 2


def test_only_a_text_file_from_outside_the_project_is_sent_along(reins, chats):
    reins.files({".env": "TOKEN=in-the-project"})
    (reins.folder / "log.txt").write_bytes("\ufeffa log line\r\n".encode())
    (reins.folder / "core").write_bytes(b"\0\1")
    chat = chats.open()
    chat.type("@../core\r")
    chat.sees("neither text nor an image")
    chat.type(CTRL_C)
    chat.say(f"@.env @{reins.project}/.env @../log.txt @someone", until="Finished.")
    assert task(reins).endswith(":\na log line\n") and "in-the-project" not in task(reins)


def test_a_misspelt_command_is_not_sent_but_a_path_is(reins, chats):
    chat = chats.open()
    chat.say("/dif", until="Did you mean /diff?")
    chat.say("/etc/hosts is wrong", until="Finished.")
    assert task(reins) == "/etc/hosts is wrong"
    chat.say("/* a comment */", until="Finished.")


def test_vi_keys(reins, chats):
    (reins.home / ".editrc").write_text("bind -v\n")
    chat = chats.open()
    chat.say("one two\x1bvbcwthree\x1b", until="Finished.")
    assert task(reins) == "one three"
    chat.say("four", until="Finished.")
    assert reins.model.requests[-1].texts[-1] == "four"


@WIDTHS
def test_help_fits_the_screen(chats, columns):
    chat = chats.open(columns=columns)
    chat.say("/help", until="earlier messages")
    for name in "diff apply undo rewind fork model cost compact plan detach".split():
        assert any(line.startswith(f"/{name}") for line in chat.lines)


@pytest.mark.parametrize("plain", [False, True])
def test_colours_unless_no_color_is_set(reins, chats, plain):
    reins.env["NO_COLOR"] = "1" * plain
    reins.files({"a": "old\n"})
    reins.model.script = [write("b", "\x1b[2Jnew\n"), "Wiped\x1b[2J\x1b]0;title\x07."]
    chat = chats.open()
    chat.say("Go.", until="Changed b.")
    chat.say("/diff", until="+++ b/b")
    assert "> Go." in chat.lines and chat.screen.title == ""
    assert chat.colour_of("+\\x1b[2Jnew") == ("default" if plain else "green")
    assert plain == all(cell.fg == "default" and not cell.bold for r in chat.cells for cell in r)
    assert b"\x1b[?1049h" not in chat.raw


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT", "SIGQUIT", "SIGABRT"])
def test_the_terminal_is_restored_after_a_signal(chats, name):
    chat = chats.open()
    chat.type("x")
    chat.has_line("> x")
    assert not chat.is_restored()
    number = getattr(signal, name)
    chat.running.signal(number)
    chat.ends(-number if name == "SIGABRT" else 128 + number)
    assert chat.is_restored()


def test_the_line_is_redrawn_for_a_new_width(chats):
    chat = chats.open()
    chat.type("x" * 30)
    chat.has_line("> " + "x" * 30)
    chat.resize(40)
    chat.type("y" * 20 + "\x01z")
    chat.wait(lambda: chat.lines[-2:] == ["> z" + "x" * 30 + "y" * 7, "y" * 13])
    assert chat.text.count("/help") == 1


@pytest.mark.parametrize("term", ["xterm-256color", "vt100", "no-such-terminal"])
def test_plain_reins_on_a_terminal_is_a_chat(reins, term):
    reins.env.update(TERM=term, LC_ALL="C")
    chat = Chat(reins, command=(), columns=40)
    chat.type("é" * 50 + "\x01x")
    chat.wait(lambda: chat.lines[-2:] == ["> x" + "é" * 37, "é" * 13])
    chat.type(CTRL_C + CTRL_D)
    chat.ends()
    chat.close()
