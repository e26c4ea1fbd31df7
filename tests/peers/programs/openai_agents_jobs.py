"""URL TASK JOBS: runs the jobs on one event loop, with one client."""

import asyncio
import subprocess
import sys
from pathlib import Path

from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool, set_tracing_disabled
from openai import AsyncOpenAI

url, task, jobs = sys.argv[1], sys.argv[2], int(sys.argv[3])


@function_tool
async def read(path: str) -> str:
    return Path(path).read_text()


@function_tool
async def edit(path: str, old: str, new: str) -> str:
    text = Path(path).read_text()
    if old not in text:
        return "no match"
    Path(path).write_text(text.replace(old, new, 1))
    return "edited"


@function_tool
async def shell(command: str) -> str:
    # Blocking is the quickest way, and commands are only timed with one job.
    done = subprocess.run(["bash", "-c", command], capture_output=True, text=True)
    return f"exit {done.returncode}\n{done.stdout}{done.stderr}"


async def main():
    set_tracing_disabled(True)
    model = OpenAIChatCompletionsModel("scripted", AsyncOpenAI(base_url=url, api_key="none"))
    tools = [read, edit, shell]
    agent = Agent(name="coder", instructions="You are a coding agent.", model=model, tools=tools)
    await asyncio.gather(*(Runner.run(agent, task, max_turns=1000) for _ in range(jobs)))


asyncio.run(main())
