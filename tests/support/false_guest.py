"""A fake guest that breaks one protocol rule when it receives the command with that rule's name."""

import itertools
import struct
import sys

CALL, CREDIT, FILE, WELCOME, OUTPUT, DONE, PONG, DATA = 3, 6, 9, 10, 12, 13, 15, 21
MIRROR_REPORT, LIVE = 29, 33
FIRST, LAST = 1, 2
read, out = sys.stdin.buffer.read, sys.stdout.buffer


def frame(kind, stream, *fields):
    body = b"".join(
        struct.pack("<Q", one) if isinstance(one, int) else struct.pack("<Q", len(one)) + one
        for one in fields
    )
    return struct.pack("<4I", len(body), kind, stream, 0) + body


def done(stream):
    return frame(DONE, stream, 0, 0, b"honest", 0, b"", b"", 0, b"")


def file(stream, path, content=b"x", flags=FIRST | LAST, mode=0o100644):
    return frame(FILE, stream, path, mode, flags, content)


def memory(stream, path, count=1, mode=0o100644):
    return frame(MIRROR_REPORT, stream, 0, count, path, 0, 2, mode, b"x")


def receive():
    header = read(16)
    if len(header) < 16:
        sys.exit()
    size, kind, stream, _ = struct.unpack("<4I", header)
    return kind, stream, read(size)


def within_credit(frames):
    credit = 2 << 20
    for one in frames:
        while credit <= 0:
            out.flush()
            kind, _, body = receive()
            credit += struct.unpack("<Q", body)[0] if kind == CREDIT else 0
        credit -= len(one)
        yield one


def endless_file(stream):
    yield file(stream, b"huge", b"", FIRST)
    yield from itertools.repeat(file(stream, b"huge", bytes(100_000), 0))


VIOLATIONS = {
    b"climb": lambda s: [file(s, b"../escaped"), done(s)],
    b"absolute": lambda s: [file(s, b"/tmp/escaped"), done(s)],
    b"git": lambda s: [file(s, b".git/hooks/pre-commit"), done(s)],
    b"device": lambda s: [file(s, b"null", mode=0o20666), done(s)],
    b"oversize": lambda s: [struct.pack("<4I", 1 << 31, FILE, s, 0)],
    b"short": lambda s: [struct.pack("<4IQ", 8, DONE, s, 0, 0)],
    b"half": lambda s: [file(s, b"a", flags=FIRST), done(s)],
    b"endless": lambda s: within_credit(endless_file(s)),
    b"million": lambda s: within_credit(file(s, b"f%d" % n, b"") for n in range(10**6)),
    b"output": lambda s: itertools.repeat(frame(OUTPUT, s, 1, bytes(60_000))),
    b"report-outside": lambda s: [memory(s, b"my-skills/a/SKILL.md"), done(s)],
    b"report-short": lambda s: [memory(s, b"memories/me/a", count=2), done(s)],
    b"report-huge": lambda s: [memory(s, b"memories/me/a", count=1 << 60), done(s)],
    b"report-device": lambda s: [memory(s, b"memories/me/a", mode=0o20666), done(s)],
    b"report-endless": lambda s: itertools.repeat(memory(s, b"memories/me/a")),
    b"report-climb": lambda s: [memory(s, b"memories/me/../all/a"), done(s)],
    b"live": lambda s: [*(frame(LIVE, s, 2 * n, b"x\n") for n in range(50_000)), done(s)],
    b"channel": lambda s: [frame(DATA, 1, bytes(1000)), frame(PONG, 0), frame(99, s)],
}

sys.stdin.buffer.readline()
out.write(b"\nreins-guest: ready\n" + frame(WELCOME, 0, b"instance", b"/workspace", b"/"))
while True:
    out.flush()
    kind, stream, body = receive()
    if kind == CALL:
        violation = VIOLATIONS.get(body[40 : 40 + struct.unpack_from("<Q", body, 32)[0]])
        out.writelines(violation(stream) if violation else [done(stream)])
