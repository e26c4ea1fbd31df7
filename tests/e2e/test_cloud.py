"""Models on Bedrock, Vertex AI and Azure. tests/sdk compares the requests with the SDKs' own."""

import json

import pytest

from tests.support import aws_stream
from tests.support.cloud import AWS_ENV, use_model
from tests.support.harness import KEY
from tests.support.model import Reply, Status, Stream, read

SECRET = {"env": "MODEL_KEY"}
BEDROCK = {"platform": "bedrock", "region": "us-east-1"}
MANTLE = {"platform": "bedrock-mantle", "region": "us-east-1"}
VERTEX = {"platform": "vertex", "project": "p", "region": "global", "token": SECRET}
AZURE = {"platform": "azure", "api": "chat", "key": SECRET}


@pytest.fixture
def bedrock(reins, cloud):
    reins.env.update(AWS_ENV)
    use_model(reins, cloud, **BEDROCK)
    return cloud


@pytest.mark.parametrize(
    "settings",
    [
        *(
            {**where, "api": api}
            for where in (BEDROCK, MANTLE, AZURE)
            for api in ("anthropic", "chat", "responses")
        ),
        *({**VERTEX, "api": api} for api in ("anthropic", "chat")),
    ],
    ids=lambda settings: f"{settings['platform']}-{settings['api']}",
)
def test_a_job_runs(reins, cloud, settings):
    reins.env.update(AWS_ENV)
    use_model(reins, cloud, **settings)
    reins.files({"a": "café\n"})
    assert "café" in reins.run(read("a"), "Déjà.")[0]
    assert reins.result["answer"] == "Déjà." and reins.result["usage"]["output"] == 20


@pytest.mark.smoke
def test_check_reaches_a_model_on_a_platform(reins, bedrock):
    reins.start("check").finish()
    assert bedrock.sent and bedrock.sent[0].is_invoke


def test_a_bedrock_api_key_in_the_environment_comes_before_access_keys(reins, bedrock):
    reins.env["AWS_BEARER_TOKEN_BEDROCK"] = KEY
    reins.run("Done.")
    assert bedrock.sent[0].bearer == KEY and "x-amz-date" not in bedrock.sent[0].headers


def test_missing_aws_credentials_are_named(reins, bedrock):
    del reins.env["AWS_SECRET_ACCESS_KEY"]
    reins.run(code=2)
    assert "AWS_SECRET_ACCESS_KEY is not set" in reins.done.err
    assert "export-credentials" in reins.done.err and not bedrock.sent


def test_aws_credentials_in_another_format_are_refused(reins, bedrock):
    reins.entry["aws_credentials"] = {"command": ["echo", "export AWS_SECRET_ACCESS_KEY=hush"]}
    reins.run(code=2)
    assert "--format process" in reins.done.err and "hush" not in reins.done.err


def aws_error(code, kind, message, key="message"):
    headers = {"x-amzn-ErrorType": f"{kind}:http://internal.example/"}
    return Status(code, {key: message}, headers)


def test_expired_aws_credentials_are_read_again_but_a_denial_is_final(reins, bedrock):
    file = reins.folder / "credentials.json"
    reins.entry["aws_credentials"] = {"file": str(file)}

    def save(id):
        file.write_text(json.dumps({"Credentials": {"AccessKeyId": id, "SecretAccessKey": KEY}}))

    def gate(sent):
        if "Credential=NEW/" in sent.headers["authorization"]:
            return aws_error(403, "AccessDeniedException", "Not authorized.")
        save("NEW")
        return aws_error(403, "ExpiredTokenException", "The security token is expired")

    save("OLD")
    bedrock.gate = gate
    reins.run(code=1)
    assert len(bedrock.sent) == 2 and "Not authorized." in reins.done.err


def google_error(code, status, message):
    return Status(code, [{"error": {"code": code, "message": message, "status": status}}])


def azure_error(status, code, message):
    return Status(status, {"error": {"code": code, "message": message}})


REFUSALS = [
    (BEDROCK, aws_error(403, "AccessDeniedException", "No right.", key="Message"), "in IAM"),
    (BEDROCK, aws_error(403, "ExpiredTokenException", "Too old."), "AWS_SESSION_TOKEN"),
    (BEDROCK, aws_error(403, "InvalidSignatureException", "Signature expired: x"), "clock"),
    (
        {**BEDROCK, "key": SECRET},
        aws_error(403, "AccessDeniedException", "Make sure your API Key is valid."),
        "Bedrock API key",
    ),
    (
        BEDROCK,
        aws_error(400, "ValidationException", "With on-demand throughput it is not supported."),
        "inference profile",
    ),
    (BEDROCK, aws_error(400, "ValidationException", "The model identifier is invalid."), "or ARN"),
    (VERTEX, google_error(401, "UNAUTHENTICATED", "Bad credentials."), "print-access-token"),
    (VERTEX, google_error(403, "PERMISSION_DENIED", "Permission denied."), "aiplatform.user"),
    (VERTEX, google_error(404, "NOT_FOUND", "No such publisher model."), "Model Garden"),
    (AZURE, azure_error(404, "DeploymentNotFound", "No such thing."), "name of a deployment"),
    (AZURE, azure_error(404, "404", "Resource not found"), '"api_version"'),
    (AZURE, azure_error(401, "401", "Invalid subscription key."), "belongs to this resource"),
    (AZURE, azure_error(403, "AuthenticationTypeDisabled", "Keys are off."), "Entra token"),
    (
        {**AZURE, "key": None, "token": SECRET},
        Status(401, {"statusCode": 401, "message": "The audience is incorrect."}),
        "Cognitive Services User",
    ),
]


@pytest.mark.parametrize("settings, refusal, remedy", REFUSALS, ids=[row[2] for row in REFUSALS])
def test_a_refusal_gives_its_cause_and_a_remedy(reins, cloud, settings, refusal, remedy):
    reins.env.update(AWS_ENV)
    use_model(reins, cloud, **settings)
    cloud.gate = lambda sent: refusal
    reins.run(code=1)
    body = refusal.body[0] if isinstance(refusal.body, list) else refusal.body
    words = body.get("Message") or body.get("error", body)["message"]
    assert f"HTTP {refusal.code}: {words.rstrip('.')}" in reins.result["reason"]
    assert remedy in reins.done.err


def test_an_error_that_quotes_the_signed_request_shows_no_session_token(reins, bedrock):
    quoted = f"The canonical string was x-amz-security-token:{AWS_ENV['AWS_SESSION_TOKEN']}"
    bedrock.gate = lambda sent: aws_error(403, "InvalidSignatureException", quoted)
    reins.run(code=1)
    assert "x-amz-security-token:****" in reins.done.err


def test_an_event_stream_may_come_byte_by_byte_with_any_headers_and_other_events(reins, bedrock):
    def frame(sse):
        other = aws_stream.message({":message-type": "event", ":event-type": "new"}, b"?")
        stream = other + b"".join(aws_stream.from_sse(sse, aws_stream.OTHER_HEADERS))
        return [bytes([byte]) for byte in stream]

    bedrock.frame = frame
    reins.run("Déjà vu.")
    assert reins.result["answer"] == "Déjà vu." and len(bedrock.sent) == 1


def flipped(message, at):
    changed = bytearray(message)
    changed[at] ^= 1
    return bytes(changed)


PING = aws_stream.chunk(b'{"type": "ping"}')
CHUNK = {":message-type": "event", ":event-type": "chunk"}
INTERRUPTIONS = {
    "payload": (flipped(PING, -8), "wrong checksum"),
    "prelude": (flipped(PING, 2), "wrong checksum"),
    "huge": (aws_stream.prelude(2**32 - 1, 0), "too large"),
    "short": (aws_stream.prelude(20, 10), "wrong size"),
    "headers": (aws_stream.message({}, raw_headers=b"\x01a\x07\xff\xff"), "malformed headers"),
    "base64": (aws_stream.message(CHUNK, b'{"bytes": "!!!!"}'), "cannot be decoded"),
    "throttled": (aws_stream.exception("throttlingException", "Slow down."), "Slow down."),
    "failed": (aws_stream.exception("modelStreamErrorException", "It broke."), "It broke."),
    "error": (
        aws_stream.message(
            {":message-type": "error", ":error-code": "X", ":error-message": "Ouch"}
        ),
        "Ouch",
    ),
}


@pytest.mark.parametrize("kind", INTERRUPTIONS)
def test_an_interrupted_event_stream_does_not_count_and_is_asked_for_again(reins, bedrock, kind):
    message, cause = INTERRUPTIONS[kind]

    def frame(sse):
        messages = aws_stream.from_sse(sse)
        return messages if len(bedrock.sent) > 1 else [*messages[:3], message, *messages[3:]]

    bedrock.frame = frame
    reins.model.script = [Reply("Wrong."), Reply("Right.")]
    done = reins("run", "Do it.", "-C", reins.project, "--out", reins.out)
    assert reins.result["answer"] == "Right." and cause in done.err


def test_an_event_stream_that_is_cut_off_is_asked_for_again(reins, bedrock):
    bedrock.answer_first_with(Stream([PING, PING[:20]]))
    reins.run("Done.")
    assert len(bedrock.sent) == 2


def test_a_gateway_that_answers_with_other_framing_is_named(reins, bedrock):
    bedrock.frame = lambda sse: [sse]
    reins.run(code=1)
    assert "not an AWS event stream" in reins.result["reason"]


@pytest.mark.parametrize(
    "settings, given, target",
    [
        (AZURE, "/", "/openai/v1/chat/completions"),
        (AZURE, "/openai/v1/", "/openai/v1/chat/completions"),
        (AZURE, "/gateway/openai", "/gateway/openai/v1/chat/completions"),
        (AZURE, "/openai/deployments/d/chat/completions?api-version=2024-10-21", None),
        (
            {**AZURE, "api_version": "preview"},
            "?a=b",
            "/openai/v1/chat/completions?a=b&api-version=preview",
        ),
        ({**AZURE, "api": "anthropic"}, "/anthropic/", "/anthropic/v1/messages"),
        ({**AZURE, "api": "anthropic"}, "/anthropic/v1/messages", None),
        (
            {**VERTEX, "api": "chat"},
            "/v1",
            "/v1/projects/p/locations/global/endpoints/openapi/chat/completions",
        ),
    ],
)
def test_a_url_may_be_pasted_with_any_part_of_the_path(reins, cloud, settings, given, target):
    use_model(reins, cloud, **settings, url=cloud.url + given)
    reins.run("Done.")
    assert cloud.sent[0].target == (target or given)


LOOPBACK = "http://127.0.0.1:1"


@pytest.mark.parametrize(
    "settings, words",
    [
        ({"platform": "bedrok"}, "bedrock"),
        ({"platform": "bedrock"}, '"region" is missing'),
        ({**BEDROCK, "region": "a.test/"}, "is not a region"),
        ({**BEDROCK, "project": "p"}, "bedrock does not take it"),
        ({**BEDROCK, "key": SECRET, "aws_credentials": SECRET}, "more than one of"),
        ({**BEDROCK, "aws_credentials": {}}, "exactly one source"),
        ({**BEDROCK, "aws_credentials": "AKIA"}, "Say where the secret is"),
        ({"url": LOOPBACK, "region": "us-east-1"}, 'Add "platform"'),
        ({**VERTEX, "project": None}, '"project" is missing'),
        ({**VERTEX, "region": None}, 'Give "global"'),
        ({**VERTEX, "token": None, "key": SECRET}, "gcloud"),
        ({**VERTEX, "api": "responses"}, '"chat" for Gemini'),
        (AZURE, '"resource" is missing'),
        ({**AZURE, "resource": "https://r.test"}, 'its endpoint as "url"'),
        ({**AZURE, "resource": "r", "url": LOOPBACK}, 'both "resource" and "url"'),
        ({**AZURE, "resource": "r", "key": None}, "Entra token"),
        ({**AZURE, "resource": "r", "api": "anthropic", "api_version": "1"}, "has none"),
    ],
)
def test_a_config_with_a_part_missing_or_out_of_place_says_which(reins, cloud, settings, words):
    use_model(reins, cloud, **{"url": None, **settings})
    done = reins("ls", code=2)
    assert "models.main" in done.err and words in done.err
