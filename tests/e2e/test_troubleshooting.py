"""Every error message that docs/troubleshooting.md quotes is one that reins can print."""

import re

from tests.support.harness import BINARY, ROOT

# The page writes the variable parts of a message in capitals, where the binary has a printf format.
PLACEHOLDER = re.compile(r"\b(?:HOST:PORT|N)\b")
FORMAT = r"(?:%[\d.]*[a-z]+)+"


def quoted_messages():
    """Returns the code span at the start of each entry that begins with one."""
    page = (ROOT / "docs/troubleshooting.md").read_text()
    return re.findall(r"^\*\*`([^`]+)`", page, flags=re.MULTILINE)


def is_in_binary(message, binary):
    pattern = FORMAT.join(map(re.escape, PLACEHOLDER.split(message)))
    return re.search(pattern.encode(), binary) is not None


def test_each_quoted_message_is_in_the_binary():
    messages, binary = quoted_messages(), BINARY.read_bytes()
    assert len(messages) > 10
    assert [message for message in messages if not is_in_binary(message, binary)] == []
