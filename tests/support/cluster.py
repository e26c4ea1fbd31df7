"""Several `reins serve` processes on one PostgreSQL, each with its own state folder."""

import copy
import select
import signal
import socket
import struct
import threading
from collections import Counter
from contextlib import suppress

from tests.support.harness import KEY, wait_for
from tests.support.postgres import ADMIN
from tests.support.server import Server, User
from tests.support.sshd import Listener


class Member(Server):
    """One server. It has its own model key, so that a test can tell which server sent a request."""

    def __init__(self, reins, number):
        own = copy.copy(reins)
        own.state = reins.folder / f"state-{number}"
        self.key = f"{KEY}-{number}"
        own.env = {**reins.env, "REINS_STATE": str(own.state), "MODEL_KEY": self.key}
        super().__init__(own)

    def acting(self, user):
        return User(self, user.name, user.token)

    def sent(self, request):
        return any(value.endswith(self.key) for value in request.headers.values())

    def freeze(self):
        self.running.signal(signal.SIGSTOP)

    def thaw(self):
        self.running.signal(signal.SIGCONT)


class Servers:
    """The servers share `reins.config`. Each starts at its first request, or with `start`."""

    def __init__(self, reins, database, count=3):
        self.reins, self.database = reins, database
        reins.config["store"] = database.url()
        self.members = [Member(reins, number) for number in range(count)]
        self.settings = reins.config["server"]
        self.user = self.members[0].user

    def __getitem__(self, index):
        return self.members[index]

    def start(self, count=None):
        return [member.start() for member in self.members[:count]]

    def asker(self, request):
        return next(member for member in self.members if member.sent(request))

    def close(self):
        """Stops the servers and removes their VMs. The database must still be running."""
        for member in self.members:
            if member.running:
                member.kill()
        self.reins.config["store"] = self.database.url()
        if self.database.sql("SELECT 1 FROM pg_tables WHERE tablename = 'vms'"):
            for key in self.database.sql("SELECT key FROM jobs WHERE key IN (SELECT job FROM vms)"):
                wait_for(lambda key=key: self.reins("rm", key, code=None).code == 0)
        for member in self.members:
            if member.reins.boxes():
                member.reins("gc")


class DatabaseRelay(Listener):
    """A TCP relay to a database, which a test can cut. It counts the "statements" run, the
    "bytes" in both directions, and the round "trips"."""

    def __init__(self, database):
        self.database, self.clients = database, []
        self.counts, self.counting = Counter(), threading.Lock()
        super().__init__()

    def url(self):
        options = "sslmode=disable&gssencmode=disable"
        return f"postgresql://{ADMIN}@127.0.0.1:{self.port}/{self.database.name}?{options}"

    def serve(self, near):
        self.clients.append(near)
        threading.Thread(target=self.carry, args=(near,), daemon=True).start()

    def carry(self, near):
        unread = bytearray(b"\0")  # only the first message has no type
        was_answered = True
        with near, socket.socket(socket.AF_UNIX) as far, suppress(OSError):
            far.connect(str(self.database.cluster.folder / ".s.PGSQL.5432"))
            while data := (source := select.select([near, far], [], [])[0][0]).recv(65536):
                with self.counting:
                    self.counts["bytes"] += len(data)
                    if source is near:
                        unread += data
                        self.counts.update(trips=was_answered, statements=take_statements(unread))
                was_answered = source is far
                (far if source is near else near).sendall(data)

    def cut(self):
        self.refusing = True
        for near in self.clients:
            with suppress(OSError):
                near.shutdown(socket.SHUT_RDWR)

    def restore(self):
        self.refusing = False

    def close(self):
        super().close()
        self.cut()


def take_statements(unread):
    """Removes the whole messages, and counts those that run something: Query and Execute."""
    count = 0
    while len(unread) >= 5 and len(unread) > (size := struct.unpack_from("!I", unread, 1)[0]):
        count += unread[0] in b"QE"
        del unread[: size + 1]
    return count
