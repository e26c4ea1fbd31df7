"""Every relative link in the manual leads to a file, and to a heading if it names one."""

import re
from urllib.parse import unquote, urlsplit

import pytest

from tests.support.harness import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def prose_of(page):
    return re.sub(r"^ *```.*?^ *```$", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def links_of(page):
    """Returns the file and the anchor of each link that stays in the repository."""
    text = re.sub(r"`[^`\n]*`", "", prose_of(page))
    urls = [urlsplit(target) for target in re.findall(r"\]\(([^)\s]+)\)", text)]
    return [
        ((page.parent / unquote(url.path or page.name)).resolve(), url.fragment)
        for url in urls
        if not url.scheme
    ]


def anchors_of(page):
    """Returns the anchors that GitHub gives the headings. It numbers those that repeat."""
    anchors = set()
    for heading in re.findall(r"^#+ +(.*)$", prose_of(page), re.MULTILINE):
        text = re.sub(r"\]\([^)]*\)", "", heading).lower()
        anchor = name = re.sub(r"[^\w -]", "", text).replace(" ", "-")
        repeats = 0
        while anchor in anchors:
            repeats += 1
            anchor = f"{name}-{repeats}"
        anchors.add(anchor)
    return anchors


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in links_of(page)
        if not file.exists() or (anchor and anchor not in anchors_of(file))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    listed = {file for file, _ in links_of(index)}
    assert set((ROOT / "docs").rglob("*.md")) - listed == {index}
