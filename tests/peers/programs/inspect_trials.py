"""Runs trials with Inspect, and prints how many passed. Each has a folder, and no sandbox."""

import os
import sys
import tempfile
from pathlib import Path

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, mean, scorer
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import tool
from inspect_ai.util import store, subprocess

count, slots, check, result = sys.argv[1:]


async def run(command):
    if not store().get("folder"):
        store().set("folder", tempfile.mkdtemp())
        Path(store().get("folder"), "answer").write_text("?\n")
    return await subprocess(["bash", "-c", command], cwd=store().get("folder"))


@tool
def bash():
    async def execute(command: str):
        """Runs a command.

        Args:
            command: The command.
        """
        return (await run(command)).stdout

    return execute


@scorer(metrics=[mean()])
def checked():
    async def score(state, target):
        return Score(value=int((await run(check)).success))

    return score


samples = [Sample(input="Answer.") for _ in range(int(count))]
task = Task(samples, solver=[use_tools(bash()), generate()], scorer=checked())
os.environ.update(BENCH_BASE_URL=os.environ["MODEL_URL"], BENCH_API_KEY="none")
(log,) = eval(task, model="openai-api/bench/m", display="none", max_samples=int(slots))
with open(result, "w") as file:
    print(log.results.scores[0].metrics["mean"].value * log.results.completed_samples, file=file)
