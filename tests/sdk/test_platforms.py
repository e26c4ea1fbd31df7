"""reins and the official SDK send the same request to one loopback server, and are compared."""

import hashlib
import json
import re
from pathlib import Path
from urllib.parse import urlsplit

import anthropic
import openai
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from openai.providers import bedrock as openai_bedrock

from tests.support import aws_stream
from tests.support.cloud import AWS_ENV, use_model
from tests.support.harness import KEY
from tests.support.model import Call, Reply, Stream, read

ID, SECRET_KEY, SESSION = AWS_ENV.values()
SECRET = {"env": "MODEL_KEY"}
REGION = "eu-west-1"
SIGNED = {"aws_access_key": ID, "aws_secret_key": SECRET_KEY, "aws_session_token": SESSION}
VERSIONED = "eu.anthropic.claude-haiku-4-5-20251001-v1:0"
ARN = f"arn:aws:bedrock:{REGION}:123456789012:inference-profile/{VERSIONED}"
BEDROCK = {"platform": "bedrock", "region": REGION}
MANTLE = {"platform": "bedrock-mantle", "region": REGION}
VERTEX = {"platform": "vertex", "project": "my-project", "region": "us-east5", "token": SECRET}
AZURE_KEY, AZURE_TOKEN = (
    {"platform": "azure", "key": SECRET},
    {"platform": "azure", "token": SECRET},
)
DATED = "2025-04-01-preview"


def bedrock(url, **auth):
    return anthropic.AnthropicBedrock(base_url=url, aws_region=REGION, **auth)


def mantle(url, **auth):
    return anthropic.AnthropicBedrockMantle(base_url=f"{url}/anthropic", aws_region=REGION, **auth)


def openai_on_bedrock(url, endpoint, **auth):
    auth = auth or {"access_key_id": ID, "secret_access_key": SECRET_KEY, "session_token": SESSION}
    where = {"endpoint": endpoint, "region": REGION, "base_url": f"{url}/openai/v1"}
    return openai.OpenAI(provider=openai_bedrock(**where, **auth))


def vertex(url, region):
    where = {"base_url": f"{url}/v1", "region": region, "project_id": "my-project"}
    return anthropic.AnthropicVertex(**where, access_token=KEY)


def gemini(url):
    path = "/v1/projects/my-project/locations/us-east5/endpoints/openapi"
    return openai.OpenAI(base_url=url + path, api_key=KEY)


def foundry(url, **auth):
    return anthropic.AnthropicFoundry(base_url=f"{url}/anthropic/", **auth)


def azure(url, **auth):
    return openai.AzureOpenAI(azure_endpoint=url, api_version=DATED, **auth)


def azure_v1(url):
    return openai.OpenAI(base_url=f"{url}/openai/v1/", api_key=KEY)


def azure_v1_with_key(url):
    return openai.AzureOpenAI(base_url=f"{url}/openai/v1/", api_version="preview", api_key=KEY)


CASES = {
    # With "key", reins sends x-api-key, as the SDK did before 2.0 and as gateways expect.
    "anthropic": (
        {"token": SECRET, "url": "/v1"},
        lambda url: anthropic.Anthropic(base_url=url, api_key=KEY),
    ),
    "bedrock": (
        {**BEDROCK, "model": "global.anthropic.claude-opus-5-6"},
        lambda url: bedrock(url, **SIGNED),
    ),
    "bedrock-colon": ({**BEDROCK, "model": VERSIONED}, lambda url: bedrock(url, **SIGNED)),
    "bedrock-arn": ({**BEDROCK, "model": ARN}, lambda url: bedrock(url, **SIGNED)),
    "bedrock-key": (
        {**BEDROCK, "model": ARN, "key": SECRET},
        lambda url: bedrock(url, api_key=KEY),
    ),
    "mantle": (MANTLE, lambda url: mantle(url, **SIGNED)),
    "mantle-key": ({**MANTLE, "key": SECRET}, lambda url: mantle(url, api_key=KEY)),
    "vertex": (
        {**VERTEX, "model": "claude-haiku-4-5@20251001"},
        lambda url: vertex(url, "us-east5"),
    ),
    "vertex-global": ({**VERTEX, "region": "global"}, lambda url: vertex(url, "global")),
    "gemini": ({**VERTEX, "api": "chat", "model": "google/gemini-2.5-pro"}, gemini),
    "foundry-key": (AZURE_KEY, lambda url: foundry(url, api_key=KEY)),
    "foundry-token": (AZURE_TOKEN, lambda url: foundry(url, azure_ad_token_provider=lambda: KEY)),
}
for api in "chat", "responses":
    CASES |= {
        f"{name}-{api}": ({**settings, "api": api}, client)
        for name, settings, client in [
            (
                "openai",
                {"key": SECRET, "url": "/v1"},
                lambda url: openai.OpenAI(base_url=f"{url}/v1", api_key=KEY),
            ),
            ("bedrock", BEDROCK, lambda url: openai_on_bedrock(url, "runtime")),
            ("mantle", MANTLE, lambda url: openai_on_bedrock(url, "mantle")),
            (
                "mantle-key",
                {**MANTLE, "key": SECRET},
                lambda url: openai_on_bedrock(url, "mantle", api_key=KEY),
            ),
            ("azure-key", {**AZURE_KEY, "api_version": DATED}, lambda url: azure(url, api_key=KEY)),
            (
                "azure-token",
                {**AZURE_TOKEN, "api_version": DATED},
                lambda url: azure(url, azure_ad_token=KEY),
            ),
            ("azure-v1-token", AZURE_TOKEN, azure_v1),
        ]
    }
CASES["azure-v1-key"] = (
    {**AZURE_KEY, "api": "responses", "api_version": "preview"},
    azure_v1_with_key,
)

# These headers only identify the client. The signature is compared separately.
OWN_HEADERS = re.compile("user-agent|accept.*|connection|content-length|x-stainless-.*|x-amz-date")
SIGNATURE = re.compile(
    r"AWS4-HMAC-SHA256 Credential=(?P<id>\w+)/\d{8}/(?P<region>[\w-]+)/(?P<service>[\w-]+)"
    r"/aws4_request, SignedHeaders=(?P<names>\S+), Signature=(?P<signature>\w{64})"
)
# The SDK sends the newest API version, which Bedrock lacks for older models. These are the values
# of its releases before 2.0, and it lets a caller choose them.
VERSIONS = {"bedrock": "bedrock-2023-05-31", "vertex": "vertex-2023-10-16"}


def verify_signature(sent, secret=SECRET_KEY):
    """Verifies the request's signature by computing it again with botocore."""
    parts = SIGNATURE.fullmatch(sent.headers["authorization"])
    names = parts["names"].split(";")
    assert {"host", *(name for name in sent.headers if name.startswith("x-amz-"))} <= set(names)
    # The header is optional. botocore trusts it, so it is checked here.
    digest = hashlib.sha256(sent.raw).hexdigest()
    assert sent.headers.get("x-amz-content-sha256", digest) == digest
    url = f"http://{sent.headers['host']}{sent.target}"
    request = AWSRequest("POST", url, {name: sent.headers[name] for name in names}, sent.raw)
    request.context["timestamp"] = sent.headers["x-amz-date"]
    signer = SigV4Auth(Credentials(parts["id"], secret), parts["service"], parts["region"])
    text = signer.string_to_sign(request, signer.canonical_request(request))
    assert signer.signature(text, request) == parts["signature"]
    return parts["id"], parts["region"], parts["service"]


def comparable_headers(sent):
    headers = {name: v for name, v in sent.headers.items() if not OWN_HEADERS.fullmatch(name)}
    if headers.get("authorization", "").startswith("AWS4"):
        headers["authorization"] = verify_signature(sent)
        headers.pop("x-amz-content-sha256", None)
    return headers


def send_with_sdk(client, entry, request):
    """`request` is in the vendor's own form, so the SDK makes each change that a platform needs."""
    body = {**request.body, "model": entry["model"]}
    if entry["api"] != "anthropic":
        resource = client.responses if entry["api"] == "responses" else client.chat.completions
        return list(resource.create(**body))
    extra, headers = {}, {}
    if request.headers.get("anthropic-beta"):
        headers["anthropic-beta"] = request.headers["anthropic-beta"]
    if entry.get("platform") in VERSIONS:
        extra["anthropic_version"] = VERSIONS[entry["platform"]]
    else:
        headers["anthropic-version"] = request.headers["anthropic-version"]
    named = {name: body.pop(name) for name in ("model", "messages", "max_tokens", "stream")}
    return list(client.messages.create(**named, extra_body=body | extra, extra_headers=headers))


@pytest.mark.parametrize("case", CASES)
def test_reins_sends_what_the_sdk_sends(reins, cloud, case):
    settings, make_client = CASES[case]
    use_model(reins, cloud, **{**settings, "url": cloud.url + settings.get("url", "")})
    if reins.entry["api"] == "anthropic":
        reins.entry["headers"] = {"Anthropic-Beta": "one-2026-01-01, two-2026-01-01"}
    reins.env.update(AWS_ENV)
    reins.files({"a": "café\n"})
    reins.run(read("a"), "Done.")
    with make_client(cloud.url) as client:
        assert send_with_sdk(client, reins.entry, reins.model.requests[-1])
    _, ours, theirs = cloud.sent
    assert ours.target == theirs.target
    assert comparable_headers(ours) == comparable_headers(theirs)
    assert ours.body == theirs.body
    if reins.entry["api"] == "anthropic":
        assert "one-2026-01-01,two-2026-01-01" in reins.model.requests[-1].headers["anthropic-beta"]


def test_a_signature_holds_for_a_gateways_path_query_and_headers_and_a_large_body(reins, cloud):
    fields = {"Version": 1, "AccessKeyId": "AKIAPROCESS", "SecretAccessKey": "from/a+process"}
    use_model(
        reins,
        cloud,
        **BEDROCK,
        model=ARN,
        url=f"{cloud.url}/my%20gateway/a+b/?b=2&a-b=1&a=%2F&flag",
        aws_credentials={"command": ["echo", json.dumps(fields, indent=2)]},
        headers={"X-Amzn-Bedrock-Trace": "  a   b ", "X-A": "1", "X-A-B": SECRET, "X-None": ""},
    )
    reins.run("Done.", task="é" * 50000)
    sent = cloud.sent[0]
    assert "x-amz-security-token" not in sent.headers
    assert verify_signature(sent, "from/a+process") == ("AKIAPROCESS", REGION, "bedrock")
    sent.raw += b" "
    with pytest.raises(AssertionError):
        verify_signature(sent, "from/a+process")


def ask(client):
    messages = [{"role": "user", "content": "Hello."}]
    return client.messages.stream(model="m", max_tokens=100, messages=messages)


def recording(cloud):
    """Returns the pieces of every event stream that the server sends from now on."""
    streams = []

    def frame(sse):
        # The SDK needs the fields that a real first event has.
        first, rest = sse.split(b"\n\n", 1)
        start = json.loads(first.split(b"data: ", 1)[1])
        start["message"] |= {"id": "msg", "type": "message", "role": "assistant", "content": []}
        whole = b"data: %s\n\n%s" % (json.dumps(start).encode(), rest)
        data = b"".join(aws_stream.from_sse(whole, aws_stream.OTHER_HEADERS))
        streams.append([data[at : at + 37] for at in range(0, len(data), 37)])
        return streams[-1]

    cloud.frame = frame
    return streams


def test_the_sdk_reads_an_event_stream_as_reins_does(reins, cloud):
    use_model(reins, cloud, **BEDROCK, key=SECRET)
    streams = recording(cloud)
    thought = {"type": "thinking", "thinking": "Hmm, é.", "signature": "c2ln"}
    reins.run(
        Reply("Voilà.", [Call("glob", {"pattern": "*.ü"})], [thought], usage=(70, 20, 9)),
        Reply("Done.", usage=(1, 0, 1)),
    )
    echoed = next(m for m in cloud.sent[1].body["messages"] if m["role"] == "assistant")
    cloud.answer_first_with(Stream(streams[0]))
    with bedrock(cloud.url, api_key=KEY) as client, ask(client) as stream:
        message = stream.get_final_message()
    assert [block.type for block in message.content] == ["thinking", "text", "tool_use"]
    for ours, theirs in zip(echoed["content"], message.content, strict=True):
        assert ours == {name: getattr(theirs, name) for name in ours}
    usage = reins.result["usage"]
    assert usage["output"] - 1 == message.usage.output_tokens
    assert usage["input"] - 1 == message.usage.input_tokens + message.usage.cache_read_input_tokens


PING = aws_stream.chunk(b'{"type": "ping"}')


@pytest.mark.parametrize(
    "message, ours, theirs",
    [
        (aws_stream.exception("throttlingException", "Slow down"), "Slow down", "Slow down"),
        (aws_stream.exception("modelTimeoutException", "Too slow"), "Too slow", "Too slow"),
        (PING[:-5] + b"?" + PING[-4:], "wrong checksum", "Checksum mismatch"),
    ],
    ids=["throttled", "timeout", "corrupt"],
)
def test_both_take_the_same_message_for_a_failure(reins, cloud, message, ours, theirs):
    use_model(reins, cloud, **BEDROCK, key=SECRET, retry_s=0)
    cloud.gate = lambda sent: Stream([PING, message])
    assert ours in reins.start_job().finish().json["reason"]
    with bedrock(cloud.url, api_key=KEY, max_retries=0) as client:
        with pytest.raises(Exception, match=theirs), ask(client) as stream:
            stream.get_final_message()


def sdk_client_for(model):
    platform, region = model["platform"], model.get("region")
    if platform == "vertex":
        return anthropic.AnthropicVertex(region=region, project_id="p", access_token=KEY)
    if platform == "azure":
        return anthropic.AnthropicFoundry(resource=model["resource"], api_key=KEY)
    if model["api"] != "anthropic":
        endpoint = "runtime" if platform == "bedrock" else "mantle"
        return openai.OpenAI(provider=openai_bedrock(endpoint=endpoint, region=region, api_key=KEY))
    if platform == "bedrock":
        return anthropic.AnthropicBedrock(aws_region=region, api_key=KEY)
    return anthropic.AnthropicBedrockMantle(aws_region=region, api_key=KEY)


def test_the_default_addresses_are_the_sdks():
    """Nothing is sent. tests/unit/test_endpoint.c checks reins against the same table."""
    table = json.loads((Path(__file__).parents[1] / "unit/endpoints.json").read_text())
    # OpenAI's SDK has no default address for Azure.
    rows = [row for row in table if not urlsplit(row["url"]).hostname.endswith("openai.azure.com")]
    assert len(rows) > 10
    for row in rows:
        with sdk_client_for(row["model"]) as client:
            assert row["url"].startswith(str(client.base_url).rstrip("/") + "/")
