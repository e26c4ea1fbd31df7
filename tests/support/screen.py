import fcntl
import os
import pty
import select
import struct
import termios

from tests.support.harness import wait_for


class Screen:
    """Runs reins on a pseudo-terminal."""

    def __init__(self, reins, *arguments, streams=("stdin", "stdout")):
        self.near, self.far = pty.openpty()
        self.resize(30, 100)
        self.seen = b""
        reins.env["TERM"] = "vt100"
        self.running = reins.start(*arguments, **dict.fromkeys(streams, self.far))

    def resize(self, rows, columns):
        fcntl.ioctl(self.near, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def shows(self, text):
        while select.select([self.near], [], [], 0)[0]:
            self.seen += os.read(self.near, 65536)
        return text.encode() in self.seen

    def type(self, keys, until):
        os.write(self.near, keys.encode())
        wait_for(lambda: self.shows(until))

    def is_raw(self):
        return not termios.tcgetattr(self.far)[3] & termios.ICANON
