"""Prints figures with their spread, and goals with their verdict."""

import os
import platform
import re
import subprocess
import tempfile
from pathlib import Path
from statistics import median


def number(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def heading(text):
    print(f"\n{text}", flush=True)


def figure(name, values, unit):
    spread = f"{number(min(values))} to {number(max(values))}, of {len(values)}"
    print(f"  {name:<50}{number(median(values)):>8} {unit:<4}({spread})", flush=True)
    return median(values)


def goal(text, value, unit, met):
    print(f"  {'goal: ' + text:<50}{number(value):>8} {unit:<4}{'met' if met else 'MISSED'}")


def at_least(text, value, unit, minimum):
    goal(text, value, unit, value >= minimum)


def at_most(text, value, unit, maximum):
    goal(text, value, unit, value <= maximum)


def machine(harnesses):
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9
    disk = subprocess.check_output(["df", "--output=fstype", tempfile.gettempdir()], text=True)
    cores, system = len(os.sched_getaffinity(0)), platform.freedesktop_os_release()["PRETTY_NAME"]
    print(f"{cores} cores of {processor[1] if processor else platform.machine()}, {memory:.0f} GB")
    print(
        f"{system}, Linux {platform.release()}, {disk.split()[-1]}, load {os.getloadavg()[0]:.1f}"
    )
    versions = [f"{harness.name} {harness.version}" for harness in harnesses]
    print(", ".join([*versions, f"Python {platform.python_version()}"]))
    print("Each figure is a median, with the minimum and maximum of its runs.", flush=True)
