"""The official SDK, with strict validation, against `reins serve`."""

import os
from functools import cached_property

import anthropic
import httpx2

from tests.support.harness import wait_for

TOOLSET = {"type": "agent_toolset_20260401"}
PRICE = {"input": 1000, "output": 10000}  # a scripted reply then costs 20 cents
LOST = (anthropic.APIConnectionError, httpx2.TransportError)


def text(words):
    return [{"type": "text", "text": words}]


def message(words):
    return {"type": "user.message", "content": text(words)}


def of_type(events, *types):
    return [event for event in events if event.type in types]


def text_of(event):
    return "".join(block.text for block in event.content if block.type == "text")


def record_call(response):
    """Tells the walk of the SDK's methods what has been exercised."""
    if response.is_success and (path := os.environ.get("REINS_SDK_CALLS")):
        with open(path, "a") as calls:
            calls.write(f"{response.request.method} {response.request.url.path}\n")


class Session:
    """Follows a session as the guides advise: it opens the stream, and then lists what it has
    missed. `events` has all that was read so far."""

    def __init__(self, managed, created):
        self.managed, self.api = managed, managed.beta.sessions
        self.id, self.created = created.id, created
        self.events, self.seen = [], set()
        self.stream = self.unread = None
        self.connect()

    def connect(self):
        def attempt():
            try:
                self.close()
                self.stream = self.api.events.stream(self.id)
                self.unread = [event for event in self.list() if event.processed_at]
                return True
            except LOST:
                assert self.managed.restarts
                return False

        wait_for(attempt)

    def close(self):
        if self.stream:
            self.stream.close()

    def list(self, **filters):
        return list(self.api.events.list(self.id, **filters))

    def get(self):
        return self.api.retrieve(self.id)

    def next(self):
        while True:
            try:
                event = self.unread.pop(0) if self.unread else next(self.stream)
            except (*LOST, StopIteration):
                assert self.managed.restarts, "the stream has ended"
                self.connect()
                continue
            if event.id not in self.seen:
                self.seen.add(event.id)
                self.events.append(event)
                return event

    def until(self, *types):
        """Returns the new events, up to the next one of these types."""
        start = len(self.events)
        while self.next().type not in types:
            pass
        return self.events[start:]

    def idle(self, reason="end_turn"):
        events = self.until("session.status_idle")
        assert events[-1].stop_reason.type == reason, str(of_type(events, "session.error"))
        return events

    def send(self, *events):
        return self.api.events.send(self.id, events=events).data

    def say(self, words="Do the task.", reason="end_turn"):
        self.send(message(words))
        return self.idle(reason)

    def check_against_list(self):
        try:
            listed = self.list()
        except anthropic.NotFoundError:
            return
        assert listed[: len(self.events)] == self.events


class Managed:
    """The server starts on first use, so change `reins.config` before that."""

    def __init__(self, server, name="ann", *groups, admin=False):
        self.server, self.reins, self.model = server, server.reins, server.reins.model
        self.account = (name, *groups), admin
        self.restarts = False  # whether the server may be killed and started again at any time
        self.sessions, self.others = [], []
        self.on_request = lambda _: None

    @cached_property
    def user(self):
        return self.server.user(*self.account[0], admin=self.account[1])

    @cached_property
    def client(self):
        hooks = {"request": [lambda request: self.on_request(request)], "response": [record_call]}
        return anthropic.Anthropic(
            base_url=self.server.url + "/anthropic",
            api_key=self.user.token,
            max_retries=10 if self.restarts else 2,
            timeout=90,
            http_client=anthropic.DefaultHttpxClient(event_hooks=hooks),
            _strict_response_validation=True,
        )

    @property
    def beta(self):
        return self.client.beta

    def other(self, name="bob", *groups, admin=False):
        """Another user of the same server."""
        self.others.append(Managed(self.server, name, *groups, admin=admin))
        return self.others[-1]

    def agent(self, **settings):
        usual = {"name": "Helper", "model": "main", "tools": [TOOLSET]}
        return self.beta.agents.create(**{**usual, **settings})

    @cached_property
    def environment(self):
        config = {"type": "cloud", "networking": {"type": "unrestricted"}}
        return self.beta.environments.create(name="Usual", config=config)

    def follow(self, created):
        self.sessions.append(Session(self, created))
        return self.sessions[-1]

    def session(self, agent=None, environment=None, **settings):
        agent = agent or self.agent()
        reference = agent if isinstance(agent, dict) else agent.id
        environment_id = (environment or self.environment).id
        create = self.beta.sessions.create
        return self.follow(create(agent=reference, environment_id=environment_id, **settings))

    def close(self):
        """Checks that each session's list agrees with what was streamed."""
        for other in self.others:
            other.close()
        for session in self.sessions:
            session.close()
            if self.server.running:
                session.check_against_list()
        if "client" in vars(self):
            self.client.close()
