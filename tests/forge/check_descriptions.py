"""Checks what the other tests sent to the stand-ins, and what those answered and delivered, against
the vendors' descriptions of their APIs. It runs after them, on the file REINS_FORGE_TRAFFIC.

No package has GitLab's description or GitHub's GraphQL schema, so those tests exist only when
GITLAB_OPENAPI or GITHUB_GRAPHQL names the file."""

import ast
import datetime
import functools
import importlib
import json
import os
import re
import typing
from pathlib import Path

import graphql
import pytest
import yaml
from githubkit.typing import Missing
from githubkit_schemas.v2022_11_28 import models, rest, webhooks
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_gitlab_webhooks.validators import validate_event_header_and_body_dict

from tests.support.github import GitHubForge
from tests.support.gitlab import GitLab

GRAPHQL = "/api/graphql"
JSON_TYPES = {"integer": int, "number": (int, float), "string": str, "boolean": bool}
JSON_TYPES |= {"object": dict, "array": list}
# GitLab's description says "string" for a member whose type is not declared. Its manual has these.
GITLAB_TYPES = {"access_level": "integer", "project_access": "object", "group_access": "object"}


@pytest.fixture(scope="module")
def traffic():
    lines = Path(os.environ["REINS_FORGE_TRAFFIC"]).read_text().splitlines()
    return [json.loads(line) for line in dict.fromkeys(lines)]


def select(traffic, forge, member):
    found = [entry for entry in traffic if entry["forge"] == forge and member in entry]
    assert found
    return found


def check_each(entries, problems_of):
    problems = set()
    for entry in entries:
        where = entry.get("event") or re.sub(r"\w*\d\w*", "N", f"{entry['method']} {entry['path']}")
        try:
            problems |= {f"{where}: {problem}" for problem in problems_of(entry)}
        except ValidationError as error:
            for one in error.errors():
                problems.add(f"{where}: {'.'.join(map(str, one['loc']))}: {one['msg']}")
    print(f"{len(entries)} checked")
    assert not problems, "\n".join(sorted(problems))


@functools.cache
def pattern_of(path):
    return re.compile(re.sub(r"{\w+}", "[^/]+", path))


def operation_for(operations, entry):
    """Of the paths that match, the one with the fewest parameters is meant."""
    paths = [
        path
        for method, path in operations
        if method == entry["method"] and pattern_of(path).fullmatch(entry["path"])
    ]
    assert paths, f"{entry['method']} {entry['path']} is not described"
    return operations[entry["method"], min(paths, key=lambda path: path.count("{"))]


@pytest.mark.parametrize("forge", [GitHubForge, GitLab])
def test_every_route_of_the_stand_in_was_used(traffic, forge):
    used = [one for one in select(traffic, forge.kind, "path") if one["status"] < 400]
    assert not [
        f"{method} {pattern}"
        for method, pattern, _ in forge.routes()
        if not any(one["method"] == method and re.fullmatch(pattern, one["path"]) for one in used)
    ]


class Names(dict):
    """Looks up the names in githubkit's annotations."""

    def __missing__(self, name):
        for module in (typing, models):
            if hasattr(module, name):
                return getattr(module, name)
        raise KeyError(name)


@functools.cache
def adapter_of(node):
    return TypeAdapter(eval(ast.unparse(node), {}, Names(Missing=Missing, _dt=datetime)))


def github_operations():
    found = {}
    for file in Path(rest.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            text = ast.get_docstring(node) if isinstance(node, ast.FunctionDef) else None
            if line := re.search(r"(?m)^(GET|POST|PUT|PATCH|DELETE) (/\S*)$", text or ""):
                found[line.groups()] = node
    return found


def undescribed(value, parsed, where=""):
    """Yields the members that a model has ignored."""
    if isinstance(parsed, list):
        for pair in zip(value, parsed, strict=True):
            yield from undescribed(*pair, where)
    elif isinstance(parsed, BaseModel) and parsed.model_extra is None:
        names = {field.alias or name: name for name, field in type(parsed).model_fields.items()}
        for key, member in value.items():
            if key in names:
                yield from undescribed(member, getattr(parsed, names[key]), f"{where}.{key}")
            else:
                yield f"{where}.{key} is not described"


def model_problems(node, value, where):
    parsed = adapter_of(node).validate_json(json.dumps(value), strict=True)
    return undescribed(value, parsed, where)


def github_problems(function, entry):
    parameters = {argument.arg: argument.annotation for argument in function.args.kwonlyargs}
    calls = {ast.unparse(one.func): one for one in ast.walk(function) if isinstance(one, ast.Call)}
    for name, value in entry["query"].items():
        adapter_of(parameters[name]).validate_python(value)
    if entry["body"] is not None:
        yield from model_problems(calls["type_validate_python"].args[0], entry["body"], "request")
    given = {one.arg: one.value for one in calls["self._github.request"].keywords}
    errors = given.get("error_models", ast.Dict([], []))
    replies = {int(key.value): model for key, model in zip(errors.keys, errors.values, strict=True)}
    model = given["response_model"] if entry["reply"] and entry["status"] < 300 else None
    if entry["reply"] is not None and (model := model or replies.get(entry["status"])):
        yield from model_problems(model, entry["reply"], "reply")


def test_githubs_requests_and_replies(traffic):
    operations = github_operations()
    entries = [one for one in select(traffic, "github", "path") if one["path"] != GRAPHQL]
    check_each(entries, lambda entry: github_problems(operation_for(operations, entry), entry))


@functools.cache
def webhook_adapter(event):
    return TypeAdapter(importlib.import_module(f"{webhooks.__name__}.{event}").Event)


def test_githubs_webhooks(traffic):
    def problems_of(entry):
        parsed = webhook_adapter(entry["event"]).validate_json(json.dumps(entry["payload"]))
        # The description has a copy of a repository or a user for each event, and they differ.
        whole = undescribed(entry["payload"], parsed)
        return [problem for problem in whole if problem.count(".") <= 2]

    check_each(select(traffic, "github", "event"), problems_of)


def test_gitlabs_webhooks(traffic):
    for entry in select(traffic, "gitlab", "event"):
        parsed = validate_event_header_and_body_dict(entry["event"], entry["payload"])
        assert parsed.object_kind == entry["payload"]["object_kind"]


class GitLabDescription:
    """It marks nothing as nullable, and describes many a list as one of its items."""

    def __init__(self, path):
        self.root = yaml.load(Path(path).read_text(), yaml.CSafeLoader)
        self.operations = {
            (method.upper(), path.removeprefix("/api/v4")): operation
            for path, operations in self.root["paths"].items()
            for method, operation in operations.items()
            if "(" not in path
        }

    def problems(self, schema, value, where):
        if "$ref" in schema:
            schema = self.root["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        kind = GITLAB_TYPES.get(where.rpartition(".")[2], schema.get("type"))
        if value is None:
            return
        if isinstance(value, list) and kind in ("array", "object"):
            for item in value:
                yield from self.problems(schema.get("items", schema), item, where)
        elif kind and not isinstance(value, JSON_TYPES[kind]):
            yield f"{where} is not of type {kind}"
        elif value not in schema.get("enum", [value]):
            yield f"{where} cannot be {value}"
        elif "properties" in schema:
            yield from self.member_problems(schema, value, where)

    def member_problems(self, schema, value, where):
        yield from (
            f"{where}.{key} is missing" for key in set(schema.get("required", ())) - {*value}
        )
        for key, member in value.items():
            if key in schema["properties"]:
                yield from self.problems(schema["properties"][key], member, f"{where}.{key}")
            else:
                yield f"{where}.{key} is not described"

    def exchange_problems(self, entry):
        operation = operation_for(self.operations, entry)
        described = [one for one in operation.get("parameters", ()) if one["in"] == "query"]
        schema = {"properties": {one["name"]: one["schema"] for one in described}}
        schema["required"] = [one["name"] for one in described if one.get("required")]
        query = {key: int(text) if "page" in key else text for key, text in entry["query"].items()}
        yield from self.member_problems(schema, query, "query")
        if entry["body"] is not None:
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            yield from self.problems(schema, entry["body"], "request")
        if entry["status"] < 300 and (reply := operation["responses"][str(entry["status"])]):
            schema = reply.get("content", {}).get("application/json", {}).get("schema", {})
            yield from self.problems(schema, entry["reply"], "reply")


if os.environ.get("GITLAB_OPENAPI"):

    def test_gitlabs_requests_and_replies(traffic):
        description = GitLabDescription(os.environ["GITLAB_OPENAPI"])
        check_each(select(traffic, "gitlab", "path"), description.exchange_problems)


if os.environ.get("GITHUB_GRAPHQL"):

    def test_githubs_graphql(traffic):
        """Running the query over the stand-in's reply must give that reply."""
        text = Path(os.environ["GITHUB_GRAPHQL"]).read_text()
        schema = graphql.build_schema(text, assume_valid=True)
        entries = [one for one in select(traffic, "github", "path") if one["path"] == GRAPHQL]
        for entry in (one for one in entries if one["status"] == 200):
            query, variables = entry["body"]["query"], entry["body"]["variables"]
            result = graphql.graphql_sync(schema, query, entry["reply"]["data"], None, variables)
            assert result.formatted == entry["reply"]
        assert entries
