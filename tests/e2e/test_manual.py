"""What the manual names exists: pages, headings, commands, flags and config keys."""

import json
import re

import jsonschema

from tests.support.harness import ROOT

PAGES = {
    path: path.read_text()
    for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
BLOCK = re.compile(r"(?ms)^ *```(\w*)\n(.*?)^ *```")


def anchors(text):
    headings = re.findall(r"(?m)^#+ (.*)", BLOCK.sub("", text))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for page, text in PAGES.items():
        for link in re.findall(r"\]\((?!https?:)([^) ]+)\)", BLOCK.sub("", text)):
            name, _, anchor = link.partition("#")
            target = (page.parent / name).resolve() if name else page
            if not target.exists() or (anchor and anchor not in anchors(target.read_text())):
                broken.append((page.name, link))
    assert broken == []


def flags_by_command():
    intro, *sections = PAGES[ROOT / "docs/reference/commands.md"].split("\n## ")
    flag = re.compile(r"(?m)^  (--?[\w-]+)")
    return {part.split("\n")[0]: set(flag.findall(intro + part)) for part in sections}


def command_lines(text):
    """Returns the words after `reins`, from shell blocks and inline code."""
    lines = re.findall(r"`(reins [^`]*)`", BLOCK.sub("", text))
    for language, code in BLOCK.findall(text):
        if language == "sh":
            lines += code.replace("\\\n", " ").splitlines()
    for line in lines:
        plain = re.sub(r"\"[^\"]*\"|'[^']*'|#.*", "", line)
        for found in re.finditer(r"(?:^ *|\$\(|\| |-u reins |sudo )reins ([a-z][^|;&)]*)", plain):
            yield found[1].split(" -- ")[0].split()


def test_commands_and_flags_exist():
    known, wrong, count = flags_by_command(), [], 0
    groups = {name.split()[0] for name in known}
    for page, text in PAGES.items():
        for words in command_lines(text):
            count += 1
            flags = known.get(" ".join(words[:2]), known.get(words[0]))
            given = {word.split("=")[0] for word in words if re.match(r"--?[a-zA-Z]", word)}
            if flags is None and len(words) == 1 and words[0] in groups:
                continue
            if flags is None or not given <= flags:
                wrong.append((page.name, " ".join(words)))
    assert wrong == [] and count > 300


def as_object(code):
    """Reads a config, or some of its members, with comments and trailing commas."""
    text = re.sub(r'("(?:\\.|[^"\\])*")|//.*', lambda found: found[1] or "", code).strip()
    text = text if text.startswith("{") else "{" + text + "}"
    try:
        return json.loads(re.sub(r",\s*([}\]])", r"\1", text))
    except ValueError:
        return {}


def test_configs_match_the_schema():
    schema = json.loads((ROOT / "config/schema.json").read_text())
    validator, wrong, count = jsonschema.Draft202012Validator(schema), [], 0
    for page, text in PAGES.items():
        for language, code in BLOCK.findall(text):
            config = as_object(code) if language in ("json", "jsonc") else {}
            if config.keys() & schema["properties"].keys():
                count += 1
                wrong += [(page.name, error.message) for error in validator.iter_errors(config)]
    assert wrong == [] and count > 30
