"""Every method of the SDK's resources for this API has been called with success by a test, or the
manual lists it as not supported. `make test-managed` runs this after the other tests."""

import inspect
import os
import re
from functools import cached_property
from pathlib import Path

import anthropic
from anthropic._resource import SyncAPIResource

from tests.support.harness import ROOT

# These belong to other APIs.
OTHERS = {"bedrock", "compliance", "messages", "models", "organization", "user_profiles"}
OTHERS |= {"webhooks"}  # it only parses what a program has received
REQUEST = re.compile(r'self\._(get|post|delete)\w*\(\s*(?:path_template\(\s*)?"(/v1/[^"?]*)')


def methods(resource, prefix=""):
    """Yields the resource's name, the method's name, and a pattern for its request."""
    for name, member in vars(type(resource)).items():
        if name.startswith(("_", "with_")) or (not prefix and name in OTHERS):
            continue
        if isinstance(member, cached_property):
            inner = getattr(resource, name)
            assert isinstance(inner, SyncAPIResource)
            yield from methods(inner, f"{prefix}{name}.")
        else:
            request = REQUEST.search(inspect.getsource(member))
            path = request and re.sub(r"\{\w+\}", "[^/]+", request[2])
            yield prefix[:-1], name, request and f"{request[1].upper()} /anthropic{path}"


def rows_of_manual():
    page = (ROOT / "docs/managed-agents.md").read_text()
    section = page.split("## What is served")[1].split("\n## ")[0]
    for line in re.findall(r"(?m)^\| `.*", section):
        resources, served, unsupported = (cell.strip() for cell in line.split("|")[1:4])
        for resource in re.findall(r"`([\w.]+)`", resources):
            yield resource, (served, unsupported)


def test_each_method_is_exercised_or_listed_as_unsupported():
    calls = set(Path(os.environ["REINS_SDK_CALLS"]).read_text().splitlines())
    manual = dict(rows_of_manual())
    found = list(methods(anthropic.Anthropic(api_key="unused").beta))
    assert len(found) > 80
    wrong = []
    for resource, name, request in found:
        served, unsupported = manual.get(resource, ("", ""))
        is_listed = served == "no methods" or f"`{name}()`" in unsupported
        is_called = bool(request) and any(re.fullmatch(request, call) for call in calls)
        if is_listed == is_called or not served:
            wrong.append(f"{resource}.{name}: called {is_called}, listed {is_listed}")
    assert wrong == []
