"""A client for a test to kill: BINARY FOLDER. It prints its session's id, and sends a prompt."""

import asyncio
import os
import sys

import acp


class Client:
    async def session_update(self, session_id, update, **_):
        pass


async def main(binary, folder):
    async with acp.spawn_agent_process(Client(), binary, "acp", env=os.environ) as (agent, _):
        await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
        session = await agent.new_session(cwd=folder, mcp_servers=[])
        print(session.session_id, flush=True)
        await agent.prompt(
            session_id=session.session_id,
            prompt=[acp.schema.TextContentBlock(type="text", text="Run it.")],
        )


asyncio.run(main(*sys.argv[1:]))
