"""A model's key or token is read again before it expires, and after it is refused."""

import base64
import json
import threading
import time
from datetime import UTC, datetime, timedelta, timezone

import pytest

from tests.support.cloud import use_model
from tests.support.harness import wait_for
from tests.support.model import Reply, Status, bash, by_turn, call, read

GLOB = call("glob", pattern="*")
EXPIRED = Status(401, "The token has expired.")


class Issuer:
    """A command that runs its next shell line on each call, and then repeats the last line."""

    def __init__(self, reins, *lines):
        self.log = reins.folder / "runs"
        self.log.touch()
        cases = "".join(f"{i}) {line};; " for i, line in enumerate(lines[:-1], 1))
        script = (
            f"echo >>{self.log}; n=$(wc -l <{self.log}); case $n in {cases}*) {lines[-1]};; esac"
        )
        self.source = {"command": ["sh", "-c", script]}

    @property
    def runs(self):
        return len(self.log.read_text())


NUMBERED = "echo secret-token-$n"


def jwt(expires):
    claims = base64.urlsafe_b64encode(json.dumps({"exp": expires, "n": "???>>>"}).encode())
    return f"eyJhbGciOiJub25lIn0.{claims.decode().rstrip('=')}.signature"


def after(moment, step):
    return lambda _: wait_for(lambda: time.time() > moment()) and step


def use_token(reins, cloud, source):
    use_model(reins, cloud, api="chat", token=source)


def refuse(cloud, *tokens):
    cloud.gate = lambda sent: EXPIRED if sent.bearer in tokens else None


@pytest.mark.smoke
@pytest.mark.parametrize("setting", ["key", "token", "headers"])
def test_a_refused_secret_is_fetched_again_and_the_request_retried(reins, cloud, setting):
    issuer = Issuer(reins, NUMBERED)
    value = {"Authorization": issuer.source} if setting == "headers" else issuer.source
    use_model(reins, cloud, api="chat", **{setting: value})
    refuse(cloud, "secret-token-1")
    reins.run(GLOB, "Done.")
    assert [sent.bearer for sent in cloud.sent] == ["secret-token-1"] + ["secret-token-2"] * 2
    assert cloud.sent[0].raw == cloud.sent[1].raw and issuer.runs == 2


def test_one_refresh_serves_all_waiting_requests(reins, cloud):
    issuer, jobs = Issuer(reins, NUMBERED), 6
    use_token(reins, cloud, issuer.source)
    together = threading.Barrier(jobs)

    def gate(sent):
        if sent.bearer == "secret-token-1":
            together.wait(60)
            return EXPIRED

    cloud.gate, reins.model.script = gate, by_turn("Done.")
    lines = [
        json.dumps({"id": f"line-{i}", "task": "Do it.", "project": "project"}) for i in range(jobs)
    ]
    (reins.folder / "tasks.jsonl").write_text("\n".join(lines))
    reins("batch", "tasks.jsonl", "-j", jobs, "--out", reins.out)
    assert issuer.runs == 2 and len(cloud.sent) == 2 * jobs


def test_a_token_that_stays_wrong_fails_the_job_after_one_refresh(reins, cloud):
    issuer = Issuer(reins, NUMBERED)
    use_token(reins, cloud, issuer.source)
    cloud.gate = lambda sent: Status(401, "Neither secret-token-1 nor secret-token-2 is valid.")
    reins.run(code=1)
    assert len(cloud.sent) == issuer.runs == 2
    assert "HTTP 401: Neither ****" in reins.result["reason"]
    assert "secret-token" not in reins.done.err + reins.done.out


def test_a_key_from_the_environment_is_not_tried_twice(reins):
    reins.run(EXPIRED, code=1)
    assert len(reins.model.requests) == 1


def test_a_job_outlives_many_tokens(reins, cloud):
    use_token(reins, cloud, Issuer(reins, NUMBERED).source)
    cloud.gate = lambda sent: EXPIRED if len(cloud.sent) % 2 else None
    reins.run(GLOB, GLOB, GLOB, "Done.")
    assert cloud.sent[-1].bearer == "secret-token-5"


def test_a_secret_older_than_its_ttl_is_replaced_before_it_is_used(reins, cloud):
    issuer = Issuer(reins, NUMBERED)
    use_token(reins, cloud, {**issuer.source, "ttl_s": 0.2})
    reins.run(after(lambda: issuer.log.stat().st_mtime + 0.5, GLOB), "Done.")
    assert cloud.sent[0].bearer != cloud.sent[1].bearer


def test_a_ttl_shorter_than_the_command_still_lets_requests_through(reins, cloud):
    use_token(reins, cloud, {**Issuer(reins, NUMBERED).source, "ttl_s": 1e-9})
    reins.run(GLOB, "Done.")


def aws_json(secret, expires):
    fields = {"Version": 1, "AccessKeyId": "ASIAID", "SecretAccessKey": secret[::-1]}
    return json.dumps({**fields, "SessionToken": secret, "Expiration": expires}, indent=2)


def in_zone(seconds, zone):
    return datetime.fromtimestamp(seconds + 0.000001, zone).isoformat()


EXPIRING = {
    "jwt": lambda at: jwt(at),
    "az": lambda at: json.dumps({"accessToken": f"token-{at}", "expires_on": at}, indent=2),
    "entra": lambda at: json.dumps({"access_token": f"token-{at}", "expires_on": str(at)}),
    "oauth": lambda at: json.dumps({"access_token": f"token-{at}", "expires_in": at - time.time()}),
    "aws": lambda at: aws_json(f"token-{at}", in_zone(at, UTC)[:19] + "Z"),
    "aws-zone": lambda at: aws_json(f"token-{at}", in_zone(at, timezone(timedelta(hours=5.5)))),
}


@pytest.mark.parametrize("form", EXPIRING)
def test_a_token_that_says_when_it_expires_is_never_sent_after_that(reins, cloud, form):
    """The first token is created when reins asks for it, since it lives for two seconds at most."""
    first, second = reins.folder / "first", reins.folder / "second"
    issuer = Issuer(
        reins, f"until [ -e {first} ]; do sleep 0.01; done; cat {first}", f"cat {second}"
    )
    if form.startswith("aws"):
        use_model(reins, cloud, platform="bedrock", region="r", aws_credentials=issuer.source)
    else:
        use_token(reins, cloud, issuer.source)
    # "expires_in" counts from when reins reads it, which is later on a busy machine.
    slack = 1 if form == "oauth" else 0
    reins.model.script = [after(lambda: expires + slack, GLOB), GLOB, "Done."]
    job = reins.start_job()
    wait_for(lambda: issuer.runs)
    expires = int(time.time()) + 2
    second.write_text(EXPIRING[form](expires + 3600))
    first.with_suffix(".new").write_text(EXPIRING[form](expires))
    first.with_suffix(".new").rename(first)
    job.finish(0)
    used = [sent.headers.get("x-amz-security-token", sent.bearer) for sent in cloud.sent]
    fresh = jwt(expires + 3600) if form == "jwt" else f"token-{expires + 3600}"
    assert used[1:] == [fresh, fresh] and issuer.runs == 2


def test_a_token_that_looks_expired_to_our_clock_is_left_to_the_provider(reins, cloud):
    issuer = Issuer(reins, f"echo {jwt(1000)}")
    use_token(reins, cloud, issuer.source)
    reins.run(GLOB, "Done.")
    assert issuer.runs == 1


@pytest.mark.parametrize("how", ["rewritten", "replaced", "relinked"])
def test_a_rotated_key_file_is_picked_up(reins, cloud, how):
    """The last is how Kubernetes updates a mounted secret."""
    keys = reins.folder / "keys"
    for version in "12":
        (keys / version).mkdir(parents=True)
    (keys / "1/key").write_text("secret-token-1\n")
    (keys / "data").symlink_to("1")
    (keys / "key").symlink_to("data/key")
    use_model(reins, cloud, api="chat", key={"file": str(keys / "key")})

    def rotate(_):
        new = keys / ("1/key" if how == "rewritten" else "2/key")
        new.write_bytes(b"\xef\xbb\xbfsecret-token-2\r\n")
        if how == "replaced":
            new.rename(keys / "1/key")
        if how == "relinked":
            (keys / "next").symlink_to("2")
            (keys / "next").rename(keys / "data")
        refuse(cloud, "secret-token-1")
        return GLOB

    reins.run(rotate, "Done.")
    assert cloud.sent[-1].bearer == "secret-token-2"


@pytest.mark.parametrize("platform", ["direct", "bedrock"])
def test_every_value_is_redacted_like_the_first(reins, cloud, platform):
    values = ["secret-token-1", "secret-token-2"]
    if platform == "bedrock":
        issuer = Issuer(reins, *(f"echo '{aws_json(value, None)}'" for value in values))
        use_model(reins, cloud, platform=platform, region="r", aws_credentials=issuer.source)
        values += [value[::-1] for value in values]
    else:
        use_token(reins, cloud, Issuer(reins, NUMBERED).source)
    reins.files({"leak": "".join(f"<{value}>\n" for value in values)})
    cloud.answer_first_with(EXPIRED)
    results = reins.run([read("leak"), bash("cat leak")], "Done.", flags=["--include", "leak"])
    for result in results:
        assert all(f"<{'*' * len(value)}>" in result for value in values)
    assert "secret-token" not in json.dumps(reins.events())


def test_a_command_that_fails_once_is_run_again(reins, cloud):
    use_token(reins, cloud, Issuer(reins, NUMBERED, "exit 1", NUMBERED).source)
    refuse(cloud, "secret-token-1")
    reins.run("Done.")
    assert cloud.sent[-1].bearer == "secret-token-3"


def test_a_failing_command_parks_the_job_and_resume_continues(reins, cloud):
    signed_in = reins.folder / "signed-in"
    again = f"[ -e {signed_in} ] || {{ echo secret-token-1 is over: sign in >&2; exit 1; }}"
    use_token(reins, cloud, Issuer(reins, NUMBERED, f"{again}; {NUMBERED}").source)
    refuse(cloud, "secret-token-1")
    done = reins.start_job().finish()
    assert done.json["status"] == "parked"
    assert "cannot refresh the credentials" in done.err and "* is over: sign in" in done.err
    signed_in.touch()
    assert reins("resume", "job", "--json").json["status"] == "done"


def test_the_old_token_serves_while_the_command_fails(reins, cloud):
    issuer = Issuer(reins, NUMBERED, "exit 1")
    use_token(reins, cloud, {**issuer.source, "ttl_s": 0.1})
    reins.run(after(lambda: issuer.log.stat().st_mtime + 0.3, GLOB), GLOB, "Done.")
    assert {sent.bearer for sent in cloud.sent} == {"secret-token-1"} and issuer.runs == 4


def test_a_hanging_refresh_holds_up_no_other_model_and_can_be_cancelled(reins, cloud):
    issuer = Issuer(reins, NUMBERED, "sleep 100")
    reins.config["models"]["other"] = dict(reins.entry)
    reins.agent["model"], reins.config["agents"]["other"] = "main", {"model": "other"}
    use_token(reins, cloud, issuer.source)
    refuse(cloud, "secret-token-1")
    reins.model.script = [lambda _: wait_for(lambda: issuer.runs == 2) and GLOB, Reply("Done.")]
    lines = [
        {"id": "stuck", "task": "Do it.", "project": "project"},
        {"id": "free", "task": "Do it.", "project": "project", "agent": "other"},
    ]
    (reins.folder / "tasks.jsonl").write_text("\n".join(map(json.dumps, lines)))
    batch = reins.start("batch", "tasks.jsonl", "-j", 2, "--out", reins.out)
    wait_for(lambda: len(reins.model.requests) == 2, 30)
    batch.signal(2).finish(seconds=30)
    assert issuer.runs == 2


def test_a_server_refreshes_too(reins, cloud, server):
    use_token(reins, cloud, Issuer(reins, NUMBERED).source)
    refuse(cloud, "secret-token-1")
    server.user("ann").run("Done.")
    assert cloud.sent[-1].bearer == "secret-token-2"


@pytest.mark.parametrize(
    "line, cause",
    [
        ("true", "the secret is empty"),
        ("echo Welcome; echo secret-token", "more than one line"),
        ("""echo '{"token": "secret-token"}'""", "JSON with no access token"),
        (r"""printf %s '{"access_token": "secret-token\r\nX: y"}'""", "more than one line"),
        (r"printf 'secret-token\0x'", "not text"),
        ("yes secret-token | head -c 70000", "64 KiB"),
    ],
)
def test_output_that_is_no_token_is_refused_without_showing_it(reins, cloud, line, cause):
    use_token(reins, cloud, Issuer(reins, line).source)
    reins.run(code=2)
    assert cause in reins.done.err and "secret-token" not in reins.done.err and not cloud.sent
