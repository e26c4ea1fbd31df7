"""A client on either generation of the official SDK, which a test drives over stdin and stdout.

Its argument is JSON: {"command", "env", "cwd"} or {"url", "token"}, and "tasks" to declare that
extension. Each line in is {"method", "params"}. The lines out are any {"progress"} or {"task"}, and
then {"result"} or {"error"}."""

import asyncio
import json
import sys
from contextlib import AsyncExitStack
from typing import Any, Literal

import mcp
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

SETTINGS = json.loads(sys.argv[1])
IS_CURRENT = hasattr(mcp, "Client")


def send(key, value):
    if hasattr(value, "model_dump"):
        value = value.model_dump(by_alias=True, exclude_none=True, mode="json")
    print(json.dumps({key: value}), flush=True)


if IS_CURRENT:
    import httpx2 as httpx
    import mcp_types as types
    from mcp import MCPError
    from mcp.client.extension import ClientExtension, ResultClaim

    class Task(types.Result):
        task_id: str
        status: Literal["working", "input_required", "completed", "cancelled", "failed"]
        status_message: str | None = None
        created_at: str
        last_updated_at: str
        ttl_ms: int | None
        poll_interval_ms: int

    class CreatedTask(Task):
        result_type: Literal["task"]

    class DetailedTask(Task):
        result: dict[str, Any] | None = None

    class TaskParams(types.RequestParams):
        task_id: str

    async def call_task_method(session, method, id):
        result_type = DetailedTask if method == "tasks/get" else types.Result
        declared = mcp.Method(method, TaskParams, result_type, name_param="taskId")
        return await session.request(declared, TaskParams(task_id=id))

    async def poll_task(task, context):
        send("task", task)
        while task.status == "working":
            await asyncio.sleep(0.05)
            task = await call_task_method(context.session, "tasks/get", task.task_id)
        return types.CallToolResult.model_validate(task.result)

    class Tasks(ClientExtension):
        identifier = "io.modelcontextprotocol/tasks"

        def claims(self):
            return [ResultClaim(result_type="task", model=CreatedTask, resolve=poll_task)]

else:
    import httpx
    from mcp import McpError as MCPError


async def open_transport(stack):
    if "url" not in SETTINGS:
        program, *arguments = SETTINGS["command"]
        return stdio_client(
            mcp.StdioServerParameters(
                command=program, args=arguments, env=SETTINGS["env"], cwd=SETTINGS["cwd"]
            )
        )
    headers = {"Authorization": f"Bearer {SETTINGS['token']}"}
    http = httpx.AsyncClient(headers=headers, timeout=120, trust_env=False)
    await stack.enter_async_context(http)
    return streamable_http_client(SETTINGS["url"], http_client=http)


async def connect(stack):
    transport = await open_transport(stack)
    if IS_CURRENT:
        extensions = [Tasks()] if SETTINGS.get("tasks") else None
        client = await stack.enter_async_context(mcp.Client(transport, extensions=extensions))
        send("result", client.protocol_version)
        return client
    read, write, *_ = await stack.enter_async_context(transport)
    session = await stack.enter_async_context(mcp.ClientSession(read, write))
    send("result", (await session.initialize()).protocolVersion)
    return session


async def on_progress(progress, total, message):
    send("progress", [progress, message])


async def run(client, method, params):
    if method == "tools/list":
        return await client.list_tools()
    if method == "tools/call":
        name, arguments = params["name"], params["arguments"]
        return await client.call_tool(name, arguments, progress_callback=on_progress)
    return await call_task_method(client.session, method, params["taskId"])


async def main():
    async with AsyncExitStack() as stack:
        client = await connect(stack)
        while line := await asyncio.to_thread(sys.stdin.readline):
            try:
                send("result", await run(client, **json.loads(line)))
            except MCPError as error:
                send("error", error.error)


asyncio.run(main())
