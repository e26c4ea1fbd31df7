"""What a server tells its operator in the diagnostic log."""

import json
import signal

from tests.support.server import User


def test_the_log_has_each_step_and_refusal_but_no_token_or_query(reins, server):
    reins.env.update(REINS_LOG="debug", REINS_LOG_FORMAT="json")
    hook = {"user": "ann", "project": "app", "task": "Fix it.", "secret": {"env": "NOT_SET"}}
    reins.config["hooks"] = {"ci": hook}
    ann = server.user("ann")
    ann.get("/v1/search?q=walrus")
    User(server, token="not-a-token").get("/v1/me", 401)
    server.nobody.ask("POST", "/v1/hooks/ci", {}, 401)
    server.nobody.ask("POST", "/v1/hooks/ci", {}, 503, {"X-Hub-Signature-256": "sha256=0"})
    server.reload()
    running, server.running = server.running, None
    log = running.signal(signal.SIGTERM).finish(0).err
    lines = [json.loads(line) for line in log.splitlines()]
    for level, words in [
        ("info", "is listening on"),
        ("debug", "GET /v1/search by ann: 200"),
        ("warn", "refused a sign-in"),
        ("warn", "refused a delivery to the hook ci"),
        ("warn", "NOT_SET"),
        ("error", "POST /v1/hooks/{name} failed with 503"),
        ("info", "the config is reloaded"),
        ("info", "the server has stopped"),
    ]:
        assert any(x["level"] == level and words in x["message"] for x in lines), (words, log)
    assert not any(text in log for text in [ann.token, "not-a-token", "walrus"])
