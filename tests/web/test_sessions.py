"""A session of the Managed Agents API, seen as a job."""

from tests.support.model import call


def create_session(user):
    def create(kind, **body):
        return user.ask("POST", f"/anthropic/v1/{kind}", body, status=200).json["id"]

    tool = {"type": "custom", "name": "weather", "description": "Tells it.", "input_schema": {}}
    agent = create("agents", name="Helper", model="main", tools=[tool])
    return create("sessions", agent=agent, environment_id=create("environments", name="Plain"))


def test_a_session_without_a_message_gets_its_first_on_the_page(site, page):
    site.script(call("weather", city="Oslo"))
    create_session(site.ann)
    page.driver.refresh()
    page.click("No message yet", ".job-row")
    page.find("h1", "No message yet")
    page.type(".dock textarea", "What do I pack?")
    page.click("Send", ".dock button")
    page.find(".notice", "Waiting for the session's program to run its tool weather.")
    page.find("h1", "What do I pack?")
    assert page.texts(".message .text") == ["What do I pack?"]
    assert page.all(".ending", "first message") == []
