"""Commands that stop until a test lets them continue, and a reader of the live stream."""

from tests.support.server import read_events


def gate(name, folder="~"):
    """A command that makes the file NAME.waits, and then waits for the file NAME."""
    return f"touch {folder}/{name}.waits; until [ -e {folder}/{name} ]; do sleep 0.01; done"


class LiveStream:
    """Reads ?live=1 on demand. `pieces` has the data of the live events of one type."""

    def __init__(self, user, type="output", id="job"):
        self.response = user.open("GET", f"/v1/jobs/{id}/events?live=1")
        self.events, self.type, self.pieces = read_events(self.response), type, []

    @property
    def text(self):
        return "".join(piece["text"] for piece in self.pieces)

    def take(self, event):
        if event.get("event") == self.type:
            assert "id" not in event
            self.pieces.append(event["data"])

    def until(self, text):
        while text not in self.text:
            self.take(next(self.events))
        return self

    def finish(self):
        for event in self.events:
            self.take(event)
        self.response.close()
        return self

    def has_no_gaps(self):
        offset = 0
        for piece in self.pieces:
            if piece["offset"] != offset:
                return False
            offset += len(piece["text"].encode())
        return True
