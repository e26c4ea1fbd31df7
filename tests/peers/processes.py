"""What /proc says of a process and its descendants."""

import re
import time
from contextlib import suppress
from pathlib import Path

GONE = (FileNotFoundError, ProcessLookupError)


def family(pid):
    found = [pid]
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(*GONE):
            for child in children.read_text().split():
                found += family(int(child))
    return found


def read_all(pid, name):
    texts = []
    for member in family(pid):
        with suppress(*GONE):
            texts.append(Path(f"/proc/{member}/{name}").read_text())
    return texts


def memory(pid):
    """Resident and private memory, in MB."""
    text = "".join(read_all(pid, "smaps_rollup"))
    return [
        sum(map(int, re.findall(rf"^{field}: +(\d+)", text, re.M))) * 1024 / 1e6
        for field in ("Rss", "Private_(?:Clean|Dirty)")
    ]


def ticks(pids):
    rows = [text.rpartition(")")[2].split() for pid in pids for text in read_all(pid, "stat")]
    return sum(int(row[11]) + int(row[12]) for row in rows)


def wait_until_idle(pids, seconds=20):
    """Waits until the processes stop using the CPU, so that their startup work is over."""
    deadline, before = time.monotonic() + seconds, None
    while (now := ticks(pids)) != before and time.monotonic() < deadline:
        before = now
        time.sleep(0.1)
