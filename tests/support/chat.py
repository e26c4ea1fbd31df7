"""Runs `reins chat` on a pseudo-terminal, and reads its screen through a terminal emulator."""

import contextlib
import fcntl
import os
import pty
import select
import struct
import termios

import pyte

from tests.support.harness import processes_with, wait_for

CTRL_C, CTRL_D, ESCAPE, TAB, UP = "\x03", "\x04", "\x1b", "\t", "\x1b[A"
BRACKETED_PASTE = 2004 << 5  # as pyte numbers private modes


def take_terminal():
    os.setsid()
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


class Chat:
    def __init__(self, reins, *arguments, columns=80, rows=24, command=("chat",)):
        self.near, self.far = pty.openpty()
        self.screen = pyte.HistoryScreen(columns, rows, history=10_000)
        self.stream = pyte.ByteStream(self.screen)
        self.raw = b""
        self.resize(columns)
        self.first_mode = termios.tcgetattr(self.far)
        reins.env.setdefault("TERM", "xterm")
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.far)
        self.running = reins.start(
            *command, *arguments, cwd=reins.project, preexec_fn=take_terminal, **streams
        )

    def resize(self, columns):
        self.screen.resize(self.screen.lines, columns)
        size = struct.pack("4H", self.screen.lines, columns, 0, 0)
        fcntl.ioctl(self.near, termios.TIOCSWINSZ, size)

    def read(self):
        while select.select([self.near], [], [], 0)[0]:
            data = os.read(self.near, 65536)
            self.raw += data
            self.stream.feed(data)

    @property
    def cells(self):
        """The rows of the scrollback and of the screen."""
        self.read()
        rows = [
            *self.screen.history.top,
            *map(self.screen.buffer.__getitem__, range(self.screen.lines)),
        ]
        return [[row[x] for x in range(self.screen.columns)] for row in rows]

    @property
    def lines(self):
        lines = ["".join(cell.data for cell in row).rstrip() for row in self.cells]
        while lines and not lines[-1]:
            lines.pop()
        return lines

    @property
    def text(self):
        """Everything on one line, so that it is the same at every width."""
        return " ".join(" ".join(self.lines).split())

    def colour_of(self, text):
        for row in self.cells:
            column = "".join(cell.data for cell in row).find(text)
            if column >= 0:
                return row[column].fg
        raise AssertionError(f"{text!r} is not on the screen")

    def wait(self, condition):
        try:
            return wait_for(condition, every=0.02)
        except AssertionError:
            raise AssertionError("the screen:\n" + "\n".join(self.lines)) from None

    def sees(self, text, times=1):
        self.wait(lambda: self.text.count(text) >= times)

    def has_line(self, line):
        """Waits until the last line is this one."""
        self.wait(lambda: self.lines[-1:] == [line])

    def is_idle(self):
        lines = self.lines
        return len(lines) > 1 and lines[-1] == ">" and not lines[-2].startswith(("work", "interr"))

    def type(self, keys):
        self.wait(lambda: self.lines and not termios.tcgetattr(self.far)[3] & termios.ICANON)
        data = keys.encode()
        while data:
            self.read()
            data = data[os.write(self.near, data[:1024]) :]

    def paste(self, text):
        self.type(f"\x1b[200~{text}\x1b[201~")

    def say(self, line, until):
        """Enters a line, and waits for `until` to appear once more and for the chat to be idle."""
        times = self.text.count(until)
        self.type(line + "\r")
        self.sees(until, times + 1)
        self.wait(self.is_idle)

    def ends(self, code=0):
        self.wait(lambda: self.read() or self.running.process.poll() is not None)
        self.running.finish(code)
        self.read()

    def is_restored(self):
        self.read()
        is_same = termios.tcgetattr(self.far) == self.first_mode
        return is_same and BRACKETED_PASTE not in self.screen.mode

    def hang_up(self):
        os.close(self.near)
        self.near = None

    def close(self):
        for fd in (self.near, self.far):
            with contextlib.suppress(TypeError):
                os.close(fd)


class Chats:
    """Opens chats, and at the end stops their jobs, whose processes outlive them."""

    def __init__(self, reins):
        self.reins, self.opened = reins, []

    def open(self, *arguments, **options):
        self.opened.append(Chat(self.reins, *arguments, "--state", self.reins.state, **options))
        return self.opened[-1]

    def workers(self):
        ours = processes_with(f"--state {self.reins.state}")
        return set(ours) & set(processes_with("--session-worker"))

    def close(self):
        for chat in self.opened:
            chat.running.kill()
            chat.close()
        if self.workers():
            for job in self.reins("ls", "--json").json["jobs"]:
                self.reins("cancel", job["key"], code=None)
        wait_for(lambda: not self.workers())
