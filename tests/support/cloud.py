"""Bedrock, Vertex AI and Azure on loopback, in front of the scripted model."""

import json
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from tests.support import aws_stream
from tests.support.handler import LoopbackServer
from tests.support.model import APIS, Handler, Stream

AWS_ENV = {
    "AWS_ACCESS_KEY_ID": "ASIATESTACCESSKEYID1",
    "AWS_SECRET_ACCESS_KEY": "test/secret+access/key0123456789",
    "AWS_SESSION_TOKEN": "test//session+token==",
}


@dataclass
class Sent:
    """A request as it arrived."""

    target: str
    headers: dict
    raw: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def bearer(self):
        return self.headers.get("authorization", "").removeprefix("Bearer ")

    @property
    def is_invoke(self):
        return self.path.endswith("/invoke-with-response-stream")


def as_vendor_request(sent):
    """Puts back what the platform moves out of the body and the headers."""
    headers = {**sent.headers, "path": sent.target}
    if not sent.is_invoke and not sent.path.endswith(":streamRawPredict"):
        return APIS[sent.path.rsplit("/", 1)[1]], sent.raw, headers
    body = sent.body
    assert "model" not in body
    headers["anthropic-version"] = body.pop("anthropic_version")
    if sent.is_invoke:
        assert "stream" not in body and "anthropic-beta" not in headers
        headers["anthropic-beta"] = ",".join(body.pop("anthropic_beta", []))
        body.update(stream=True, model=unquote(sent.path.split("/")[-2]))
    else:
        body["model"] = unquote(sent.path.rsplit("/", 1)[1].rsplit(":", 1)[0])
    return "anthropic", json.dumps(body).encode(), headers


class CloudHandler(Handler):
    def do_POST(self):
        cloud = self.server.cloud
        headers = {name.lower(): value for name, value in self.headers.items()}
        sent = Sent(self.path, headers, self.read_body())
        cloud.sent.append(sent)
        answer = cloud.gate(sent) or cloud.pass_on(sent)
        self.send_answer(answer)


class Cloud:
    """`gate` sees each request first, and may answer in the model's place."""

    def __init__(self, model):
        self.model, self.sent = model, []
        self.gate = lambda sent: None
        self.frame = aws_stream.from_sse
        self.server = LoopbackServer(("127.0.0.1", 0), CloudHandler)
        self.server.cloud, self.server.model = self, model
        self.url = f"http://127.0.0.1:{self.server.server_address[1]}"
        self.server.start()

    def pass_on(self, sent):
        answer = self.model.answer(*as_vendor_request(sent))
        if sent.is_invoke and isinstance(answer, Stream):
            return Stream(self.frame(b"".join(answer.pieces)))
        return answer

    def answer_first_with(self, *answers):
        left = list(answers)
        self.gate = lambda sent: left.pop(0) if left else None

    def close(self):
        self.server.close()


def use_model(reins, cloud, **settings):
    """Replaces the job's model with one behind `cloud`. A setting of None is left out."""
    entry = {"api": "anthropic", "url": cloud.url, "model": "m", **settings}
    reins.entry.clear()
    reins.entry.update({key: value for key, value in entry.items() if value is not None})
