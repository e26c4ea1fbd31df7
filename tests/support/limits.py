"""Helpers for the tests of a sandbox's limits."""

import os
from pathlib import Path


def cgroups_of(box):
    record = box / "cgroups"
    return [Path(line) for line in record.read_text().splitlines()] if record.exists() else []


def half_of_memory():
    """Returns half of the machine's memory, or of this process's lowest cgroup limit, in MiB."""
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controller, path = line.split(":", 2)
        group = Path("/sys/fs/cgroup", controller, path.lstrip("/"))
        for folder in [group, *group.parents]:
            files = [folder / "memory.max", folder / "memory.limit_in_bytes"]
            texts = [file.read_text().strip() for file in files if file.exists()]
            sizes += [int(text) for text in texts if text.isdigit()]
    return min(sizes) // 2 >> 20
