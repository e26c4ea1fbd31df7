"""Which commands work through a server, and that each has a test through both transports."""

import ast
import re
import subprocess
from functools import cache

from tests.support.harness import BINARY, ROOT

# Calls of the tests' support code that run a command.
DRIVERS = {"chats.open": "chat", "evaluation.run": "eval", "make": "eval make"}


@cache
def helps():
    def help_of(*words):
        return subprocess.check_output([BINARY, *words, "--help"], text=True)

    names = [name.strip() for name in re.findall(r"(?m)^  reins ([a-z -]{16}) ", help_of())]
    return {name: help_of(*name.split()) for name in names}


def service_commands():
    return {name for name, text in helps().items() if "\n  --server " in text}


def test_the_help_lists_server_only_where_it_works(reins):
    """The completions take their flags from the help."""
    reins.env["REINS_TOKEN"] = "unused"
    assert {"run", "ls", "memory put", "vm ls", "audit", "user add"} <= service_commands()
    for name in ["serve", "gc", "store copy", "overlay ls", "init"]:
        assert name in helps() and name not in service_commands()
    for name in service_commands():
        words = re.search(r"\[flags\](.*)", helps()[name])[1].split("[")[0].split()
        said = reins(*name.split(), *words, "--server", "no-url", code=2).err
        assert "not the address of a server" in said, name


def commands_in(function, helpers):
    """Yields the first two words of each command that a test or one of its helpers runs."""
    for node in ast.walk(function):
        if not isinstance(node, ast.Call):
            continue
        called = ast.unparse(node.func)
        if called in ("reins", "reins.start"):
            yield tuple(getattr(word, "value", None) for word in node.args[:2])
        elif called in DRIVERS:
            yield tuple(DRIVERS[called].split())
        elif called in helpers:
            rest = {name: helper for name, helper in helpers.items() if name != called}
            yield from commands_in(helpers[called], rest)


def takes_transport(test):
    marks = " ".join(map(ast.unparse, test.decorator_list))
    return "usefixtures('transport')" in marks or "transport" in [a.arg for a in test.args.args]


def test_every_command_of_the_service_has_a_test_through_both_transports():
    tested = set()
    for path in (ROOT / "tests/e2e").glob("test_*.py"):
        text = path.read_text()
        if "transport" not in text:
            continue
        is_all = re.search(r'(?m)^pytestmark = .*"transport"', text)
        functions = {f.name: f for f in ast.parse(text).body if isinstance(f, ast.FunctionDef)}
        for name, test in functions.items():
            if name.startswith("test_") and (is_all or takes_transport(test)):
                for words in commands_in(test, functions):
                    tested |= {" ".join(map(str, words[:count])) for count in (1, 2)}
    # The suites tests/acp and tests/mcp drive these two through both, with the official clients.
    tested |= {"acp", "mcp"}
    # These need a provider or a browser; see test_sign_on.py and test_login.py.
    tested |= {"login", "logout", "user link", "user unlink"}
    assert service_commands() - tested == set()
