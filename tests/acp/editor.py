"""An editor made of the official SDK's client, with a blocking interface for tests."""

import asyncio
import subprocess
import threading

import acp
from acp import schema
from acp.client.connection import ClientSideConnection
from pydantic import TypeAdapter

from tests.support.harness import wait_for

PARAMS = {
    "session/update": schema.SessionNotification,
    "session/request_permission": schema.RequestPermissionRequest,
    "elicitation/create": schema.CreateFormSessionElicitationRequest,
    "$/cancel_request": schema.CancelRequestNotification,
}
RESULTS = {
    "initialize": schema.InitializeResponse,
    "session/new": schema.NewSessionResponse,
    "session/load": schema.LoadSessionResponse,
    "session/resume": schema.ResumeSessionResponse,
    "session/list": schema.ListSessionsResponse,
    "session/close": schema.CloseSessionResponse,
    "session/set_mode": schema.SetSessionModeResponse,
    "session/prompt": schema.PromptResponse,
}
# As an answer to a request: the user does not react.
IGNORE = object()


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value


def validate(kind, value):
    """On the wire the SDK drops what it does not understand. Here that is a failure."""
    adapter = TypeAdapter(kind)
    parsed = adapter.validate_python(value)
    again = adapter.dump_python(parsed, mode="json", by_alias=True, exclude_unset=True)
    assert without_nulls(again) == without_nulls(value)


def text_block(text):
    return schema.TextContentBlock(type="text", text=text)


def text_of(call):
    return "".join(item["content"]["text"] for item in call["content"] if item["type"] == "content")


def diffs_of(call):
    diffs = [item for item in call["content"] if item["type"] == "diff"]
    return [(diff["path"], diff["oldText"], diff["newText"]) for diff in diffs]


class Thread:
    """What the editor shows of one session."""

    def __init__(self, editor, id, opened):
        self.editor, self.id, self.opened = editor, id, opened

    def start(self, *blocks):
        blocks = [text_block(block) if isinstance(block, str) else block for block in blocks]
        return self.editor.submit(self.editor.agent.prompt(session_id=self.id, prompt=blocks))

    def prompt(self, *blocks):
        return self.start(*blocks).result(120).stop_reason

    def call(self, method, **more):
        return self.editor.call(method, session_id=self.id, **more)

    def updates(self, kind=None):
        sent = self.editor.params_of("session/update")
        updates = [params["update"] for params in sent if params["sessionId"] == self.id]
        return [update for update in updates if kind in (None, update["sessionUpdate"])]

    def messages(self, who="agent_message"):
        joined = {}
        for chunk in self.updates(f"{who}_chunk"):
            text = chunk["content"].get("text", "[image]")
            joined[chunk["messageId"]] = joined.get(chunk["messageId"], "") + text
        return [text.strip() for text in joined.values()]

    def has_said(self, text):
        return any(text in message for message in self.messages())

    @property
    def calls(self):
        """The tool calls with their updates applied, each of which must follow its call."""
        calls = {}
        for update in self.updates():
            if update["sessionUpdate"] == "tool_call":
                assert update["toolCallId"] not in calls
                calls[update["toolCallId"]] = {"content": [], **update}
            elif update["sessionUpdate"] == "tool_call_update":
                calls[update["toolCallId"]].update(update)
        return list(calls.values())


class Editor:
    """`answers` are used up in order: an option's id or name, a form's response, IGNORE, or a
    function that returns one of those."""

    def __init__(self, reins, *flags, forms=False):
        self.reins, self.answers, self.faults = reins, [], []
        self.received, self.methods = [], {}
        self.running = reins.start("acp", *flags, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.loop = asyncio.new_event_loop()
        self.looping = threading.Thread(target=self.loop.run_forever, daemon=True)
        self.looping.start()
        self.submit(self.connect()).result(60)
        form = schema.ElicitationCapabilities(form=schema.ElicitationFormCapabilities())
        capabilities = schema.ClientCapabilities(elicitation=form if forms else None)
        self.initialized = self.call(
            "initialize", protocol_version=acp.PROTOCOL_VERSION, client_capabilities=capabilities
        )

    async def connect(self):
        process, reader = self.running.process, asyncio.StreamReader(limit=1 << 27)
        self.input, _ = await self.loop.connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), process.stdout
        )
        self.output, protocol = await self.loop.connect_write_pipe(
            lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), process.stdin
        )
        writer = asyncio.StreamWriter(self.output, protocol, None, self.loop)
        self.agent = ClientSideConnection(
            self, writer, reader, use_unstable_protocol=True, observers=[self.observe]
        )

    def observe(self, event):
        message = event.message
        if event.direction.value == "incoming":
            self.received.append(message)
        elif "method" in message and "id" in message:
            self.methods[message["id"]] = message["method"]

    def submit(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop)

    def call(self, method, **params):
        return self.submit(getattr(self.agent, method)(**params)).result(120)

    def new(self, cwd=None, servers=()):
        cwd = str(cwd or self.reins.project)
        opened = self.call("new_session", cwd=cwd, mcp_servers=list(servers))
        return Thread(self, opened.session_id, opened)

    def load(self, id, cwd=None, servers=(), method="load_session"):
        cwd = str(cwd or self.reins.project)
        return Thread(
            self, id, self.call(method, session_id=id, cwd=cwd, mcp_servers=list(servers))
        )

    def params_of(self, method):
        return [sent["params"] for sent in list(self.received) if sent.get("method") == method]

    @property
    def permissions(self):
        return self.params_of("session/request_permission")

    def await_permission(self, count=1):
        return wait_for(lambda: self.permissions[count - 1 :])[0]

    async def next_answer(self, asked):
        if not self.answers:
            self.faults.append(f"unexpected request: {asked}")
        answer = self.answers.pop(0)
        answer = await asyncio.to_thread(answer) if callable(answer) else answer
        if answer is IGNORE:
            await asyncio.Event().wait()
        return answer

    async def session_update(self, session_id, update, **_):
        pass

    async def request_permission(self, session_id, tool_call, options, **_):
        answer = await self.next_answer(tool_call)
        if answer == "cancelled":
            return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome=answer))
        chosen = [each.option_id for each in options if answer in (each.option_id, each.name)]
        if not chosen:
            self.faults.append(f"no option {answer} in {options}")
        outcome = schema.AllowedOutcome(outcome="selected", option_id=chosen[0])
        return schema.RequestPermissionResponse(outcome=outcome)

    async def create_elicitation(self, message, mode, **_):
        return await self.next_answer(message)

    def check_messages(self):
        for message in self.received:
            assert message["jsonrpc"] == "2.0"
            if "method" in message:
                validate(PARAMS[message["method"]], message["params"])
            elif "error" in message:
                validate(schema.Error, message["error"])
            else:
                validate(RESULTS[self.methods[message["id"]]], message["result"])
        answered = [message["id"] for message in self.received if "method" not in message]
        assert len(answered) == len(set(answered))

    async def disconnect(self):
        await self.agent.close()
        self.output.close()
        self.input.close()

    def close(self, code=0):
        if self.loop.is_closed():
            return
        self.submit(self.disconnect()).result(60)
        self.submit(asyncio.sleep(0)).result(60)
        self.loop.call_soon_threadsafe(self.loop.stop)
        self.looping.join()
        self.loop.close()
        assert self.running.finish(code).err == ""
        assert self.faults == []
        self.check_messages()

    def kill(self):
        self.running.kill()
        self.close(-9)
