"""A server with a priced model, and Ann and Bob in the group "dev"."""

from urllib.parse import quote

from tests.support.model import by_turn
from tests.support.server import Server


class Site(Server):
    def __init__(self, reins):
        super().__init__(reins)
        reins.entry["price"] = {"input": 10, "output": 50}
        reins.agent["tools"] = ["bash", "read", "write", "edit", "plan"]
        reins.config["projects"]["app"]["groups"] = ["dev"]
        self.settings["each_user"] = {"usd": 50}
        self.ann, self.bob = self.user("ann", "dev"), self.user("bob", "dev")

    @property
    def address(self):
        return self.url.rstrip("/") + "/"

    def script(self, *steps):
        """Picks the step by turn, so that it survives a restart. A step may be a function of the
        request."""

        def answer(request):
            step = by_turn(*steps)(request)
            return step(request) if callable(step) else step

        self.reins.model.script = answer

    def run(self, *steps, id="job", status="done", user=None, **more):
        self.script(*steps)
        (user or self.ann).submit(id, **more)
        (user or self.ann).wait(id, status)

    def put(self, path, text):
        answer = self.ann.ask("PUT", f"/v1/memories/file?path={quote(path)}", text.encode())
        assert answer.status < 300, answer.body

    def file(self, path):
        return self.ann.ask("GET", f"/v1/memories/file?path={quote(path)}", status=200).body
