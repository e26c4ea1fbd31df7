"""Writes the manual's reference from the config schema, the binary's help and openapi.json.

usage: reference.py BINARY FOLDER
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
Json = dict[str, Any]


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = []
    for row in [header, ["---"] * len(header), *rows]:
        lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |")
    return "\n".join(lines)


def link(heading: str) -> str:
    anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
    return f"[{heading}](#{anchor})"


def sentence(text: str) -> str:
    return text.removesuffix(".") + "."


def resolve(document: Json, node: Json) -> Json:
    if "$ref" not in node:
        return node
    for name in node["$ref"].split("/")[1:]:
        document = document[name]
    return document


def plain_type(schema: Json) -> str:
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"])
    return schema.get("type", "any")


class ConfigPage:
    """Gives each object of the schema one section, named after the first key that leads to it."""

    def __init__(self, schema: Json) -> None:
        self.schema = schema
        self.headings: dict[int, str] = {}
        self.pending: list[tuple[str, Json]] = [("", schema)]

    def type_of(self, node: Json, path: str) -> str:
        node = resolve(self.schema, node)
        if "anyOf" in node:
            return " or ".join(self.type_of(choice, path) for choice in node["anyOf"])
        if "properties" in node:
            if id(node) not in self.headings:
                self.headings[id(node)] = node.get("title", path)
                self.pending.append((path, node))
            return link(self.headings[id(node)])
        if "items" in node:
            return "list of " + self.type_of(node["items"], path)
        if isinstance(node.get("additionalProperties"), dict):
            return "map of " + self.type_of(node["additionalProperties"], path)
        return plain_type(node)

    def section(self, path: str, node: Json) -> Iterator[str]:
        yield "## " + self.headings.get(id(node), "Top level")
        if "description" in node:
            yield node["description"]
        rows = []
        for key, member in node["properties"].items():
            full_key = f"{path}.{key}".lstrip(".")
            if "description" not in member:
                sys.exit(f'The config key {full_key} needs a "description" in config/schema.json.')
            text = member["description"]
            if key in node.get("required", []):
                text += " Required."
            rows.append([f"`{key}`", self.type_of(member, full_key), text])
        yield table(["Key", "Type", "Meaning"], rows)

    def blocks(self) -> Iterator[str]:
        yield "# Config reference"
        yield "Every key of the config file. [Config](../config.md) shows how to write one."
        while self.pending:
            yield from self.section(*self.pending.pop(0))


def help_of(binary: str, command: str) -> str:
    return subprocess.check_output([binary, *command.split(), "--help"], text=True)


def commands_page(binary: str) -> Iterator[str]:
    names = re.findall(r"(?m)^  reins ([a-z -]{16}) ", help_of(binary, ""))
    helps = {name.strip(): help_of(binary, name).splitlines() for name in names}
    # Find the flags that every command has. Their order is taken from `ls`.
    common = [
        line
        for line in helps["ls"]
        if line.startswith("  -") and all(line in lines for lines in helps.values())
    ]
    yield "# Command reference"
    yield "The `--help` of every command. [Commands](../commands.md) shows how to use them."
    yield " · ".join(link(name) for name in helps)
    yield "Every command takes these flags, after its name:"
    yield "```text\n" + "\n".join(common) + "\n```"
    for name, lines in helps.items():
        yield f"## {name}"
        yield (
            "```text\n" + "\n".join(line for line in lines if line not in common).strip() + "\n```"
        )


def api_type(schema: Json) -> str:
    if "$ref" in schema:
        return link(schema["$ref"].split("/")[-1])
    text = plain_type(schema)
    if "items" in schema:
        text = "list of " + api_type(schema["items"])
    if schema.get("nullable"):
        text += " or null"
    return text


def field_row(name: str, place: str, schema: Json, required: bool, text: str) -> list[str]:
    return [f"`{name}`", place, api_type(schema) + (", required" if required else ""), text]


def field_rows(schema: Json, place: str, prefix: str = "") -> Iterator[list[str]]:
    for key, member in schema.get("properties", {}).items():
        required = key in schema.get("required", [])
        yield field_row(prefix + key, place, member, required, member.get("description", ""))
        yield from field_rows(member, place, f"{prefix}{key}.")
        yield from field_rows(member.get("items", {}), place, f"{prefix}{key}[].")


def route_section(api: Json, route: str, operation: Json) -> Iterator[str]:
    notes = [sentence(operation[key]) for key in ("summary", "description") if key in operation]
    if operation.get("security") == []:
        notes.append("It needs no token.")
    rows = []
    for parameter in operation.get("parameters", []):
        parameter = resolve(api, parameter)
        name, place, text = parameter["name"], parameter["in"], parameter.get("description", "")
        if place != "path" or text:
            required = parameter.get("required", False)
            rows.append(field_row(name, place, parameter["schema"], required, text))
    for media_type, content in operation.get("requestBody", {}).get("content", {}).items():
        notes.append(f"The body is `{media_type}`.")
        rows += field_rows(resolve(api, content["schema"]), "body")
    for status, response in operation["responses"].items():
        if status != "default":
            response = resolve(api, response)
            notes.append(response_note(status, response))
            for content in response.get("content", {}).values():
                rows += field_rows(content["schema"], "response")
    yield f"## {route}"
    yield " ".join(notes)
    if rows:
        yield table(["Name", "In", "Type", "Meaning"], rows)


def response_note(status: str, response: Json) -> str:
    note = f"Returns {status}"
    for media_type, content in response.get("content", {}).items():
        if "$ref" in content["schema"]:
            return f"{note} with a {api_type(content['schema'])}."
        note += f" with `{media_type}`"
    if status == "200":
        return note + "."
    return f"{note}. {sentence(response['description'])}"


def api_page(api: Json) -> Iterator[str]:
    yield "# HTTP API reference"
    yield (
        "Every route of `reins serve`, which also serves this description at `/openapi.json`. "
        "[The server](../server.md#the-api) explains tokens, errors and event streams."
    )
    for path, operations in api["paths"].items():
        for method, operation in operations.items():
            yield from route_section(api, f"{method.upper()} {path}", operation)
    for name, schema in api["components"]["schemas"].items():
        yield f"## {name}"
        if "description" in schema:
            yield schema["description"]
        rows = [[field, kind, text] for field, _, kind, text in field_rows(schema, "")]
        yield table(["Field", "Type", "Meaning"], rows)


def main(binary: str, folder: str) -> None:
    (openapi,) = ROOT.glob("actors/server/openapi.json")
    pages = {
        "config.md": ConfigPage(json.loads((ROOT / "config/schema.json").read_text())).blocks(),
        "commands.md": commands_page(binary),
        "api.md": api_page(json.loads(openapi.read_text())),
    }
    for name, blocks in pages.items():
        text = "\n\n".join(["<!-- Generated by `make docs`. Do not edit. -->", *blocks])
        Path(folder, name).write_text(text + "\n")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
