import anthropic
import httpx2
import pytest

from tests.managed.client import TOOLSET, message, of_type, text_of
from tests.support.harness import wait_for


def test_either_header_authenticates_and_a_bad_key_is_refused(managed):
    url = managed.client.base_url
    with anthropic.Anthropic(base_url=url, auth_token=managed.user.token) as client:
        assert list(client.beta.agents.list()) == []
    listed = managed.server.nobody.ask(
        "GET", "/anthropic/v1/agents", headers={"x-api-key": managed.user.token}
    )
    assert listed.json["data"] == []
    with (
        anthropic.Anthropic(base_url=url, api_key="wrong") as client,
        pytest.raises(anthropic.AuthenticationError) as refusal,
    ):
        client.beta.agents.list()
    assert refusal.value.body["error"]["type"] == "authentication_error"


def test_a_revoked_key_ends_its_streams(managed):
    session = managed.session()
    managed.reins("user", "token", "ann", "--revoke", "all")
    assert list(session.stream) == []
    managed.sessions.clear()


def test_what_is_not_served_is_refused_by_name(managed):
    beta, session = managed.beta, managed.session()
    for refused, error, name in [
        (lambda: beta.dreams.list(), anthropic.NotFoundError, "/v1/dreams is not supported"),
        (lambda: beta.environments.work.list("e"), anthropic.NotFoundError, "work is not"),
        (lambda: beta.models.list(), anthropic.NotFoundError, "GET /v1/models is not"),
        (lambda: managed.agent(extra_body={"colour": 1}), anthropic.BadRequestError, "colour"),
        (lambda: beta.agents.list(extra_query={"q": 1}), anthropic.BadRequestError, "query: q"),
        (lambda: beta.agents.list(workspace_id="w"), anthropic.BadRequestError, "workspace_id"),
        (lambda: beta.agents.list(page="x"), anthropic.BadRequestError, "not a cursor"),
        (lambda: session.list(page="page_x"), anthropic.BadRequestError, "not a cursor"),
        (lambda: session.list(created_at_gt="noon"), anthropic.BadRequestError, "not a time"),
        (lambda: session.send(message(" ")), anthropic.BadRequestError, "is empty"),
        (lambda: managed.agent(name="n" * 257), anthropic.BadRequestError, "256 characters"),
        (
            lambda: managed.agent(metadata={str(n): "" for n in range(17)}),
            anthropic.BadRequestError,
            "16 keys",
        ),
        (
            lambda: managed.session(async_tools={"type": "enabled"}),
            anthropic.BadRequestError,
            "async_tools: enabled is not supported",
        ),
        (
            lambda: session.send(message("x" * (18 << 20))),
            anthropic.RequestTooLargeError,
            "at most",
        ),
    ]:
        with pytest.raises(error, match=name):
            refused()
    assert session.list() == []


@pytest.mark.parametrize("admin", [False, True])
def test_another_user_finds_nothing(managed, admin):
    agent, session = managed.agent(), managed.session()
    bob = managed.other("bob", admin=admin)
    beta, environment = bob.beta, managed.environment
    assert [*beta.agents.list(), *beta.environments.list(), *beta.sessions.list()] == []
    for attempt in [
        lambda: beta.agents.retrieve(agent.id),
        lambda: beta.agents.update(agent.id, name="Mine"),
        lambda: beta.agents.archive(agent.id),
        lambda: beta.agents.versions.list(agent.id),
        lambda: beta.environments.delete(environment.id),
        lambda: bob.session(agent),
        lambda: bob.session(environment=environment),
        lambda: beta.sessions.retrieve(session.id),
        lambda: beta.sessions.delete(session.id),
        lambda: beta.sessions.events.list(session.id),
        lambda: beta.sessions.events.stream(session.id),
        lambda: beta.sessions.events.send(session.id, events=[message("Hello.")]),
    ]:
        with pytest.raises(anthropic.NotFoundError):
            attempt()


def test_a_new_user_of_the_same_name_starts_with_nothing(managed):
    managed.session()
    managed.reins("user", "rm", "ann")
    managed.sessions.pop().close()
    beta = managed.other("ann").beta
    assert [*beta.agents.list(), *beta.sessions.list()] == []


class LossyTransport(httpx2.HTTPTransport):
    """Loses the first attempt of each request that changes something, or only its response."""

    def __init__(self, arrives):
        super().__init__()
        self.arrives = arrives

    def handle_request(self, request):
        if request.method == "GET" or request.headers["x-stainless-retry-count"] != "0":
            return super().handle_request(request)
        if self.arrives:
            super().handle_request(request).read()
        raise httpx2.ReadError("lost")


def lossy(managed, arrives=True):
    client = anthropic.DefaultHttpxClient(transport=LossyTransport(arrives))
    return managed.client.with_options(http_client=client).beta


def test_a_retry_after_a_lost_response_does_nothing_twice(managed):
    beta = lossy(managed)
    agent = beta.agents.create(name="Once", model="main")
    assert beta.agents.update(agent.id, name="Twice", version=1).version == 2
    created = beta.sessions.create(agent=agent.id, environment_id=managed.environment.id)
    session = managed.follow(created)
    for _ in range(2):
        (sent,) = beta.sessions.events.send(session.id, events=[message("Again.")]).data
        assert [event.id for event in of_type(session.idle(), "user.message")] == [sent.id]
    assert list(map(text_of, of_type(session.list(), "user.message"))) == ["Again."] * 2
    assert len(list(beta.agents.list())) == len(list(beta.sessions.list())) == 1
    assert beta.sessions.delete(session.id).id == session.id


def test_equal_requests_are_not_mistaken_for_retries(managed):
    ids = {managed.agent().id, managed.agent().id}
    wait_for(lambda: not managed.reins.query("SELECT 1 FROM requests WHERE sent = 0"))
    managed.reins.query("UPDATE requests SET sent = sent - 60")
    ids.add(
        lossy(managed, arrives=False).agents.create(model="main", name="Helper", tools=[TOOLSET]).id
    )
    assert len(ids) == 3


def test_an_idempotency_key_is_exact(managed):
    first, again, other = (managed.agent(extra_headers={"Idempotency-Key": key}) for key in "aab")
    assert first == again != other


def test_a_spent_quota_is_not_retried(managed):
    managed.reins.entry["price"] = {"input": 1, "output": 1}
    managed.server.settings["each_user"] = {"usd": 0.0001}
    session = managed.session()
    session.say()
    with pytest.raises(anthropic.RateLimitError, match="monthly budget") as refusal:
        session.send(message("More."))
    assert refusal.value.request.headers["x-stainless-retry-count"] == "0"
