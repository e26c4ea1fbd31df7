"""Runs trials with Inspect, and prints how many passed. Its "local" sandbox is only a folder."""

import os
import sys

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, mean, scorer
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import tool
from inspect_ai.util import sandbox

count, slots, check, result = sys.argv[1:]


@tool
def bash():
    """Inspect's own would also start a login shell."""

    async def execute(command: str):
        """Runs a command.

        Args:
            command: The command.
        """
        return (await sandbox().exec(["bash", "-c", command])).stdout

    return execute


@scorer(metrics=[mean()])
def checked():
    async def score(state, target):
        return Score(value=int((await sandbox().exec(["bash", "-c", check])).success))

    return score


samples = [Sample(input="Answer.", files={"answer": "?\n"}) for _ in range(int(count))]
task = Task(samples, solver=[use_tools(bash()), generate()], scorer=checked(), sandbox="local")
os.environ.update(BENCH_BASE_URL=os.environ["MODEL_URL"], BENCH_API_KEY="none")
(log,) = eval(task, model="openai-api/bench/m", display="none", max_samples=int(slots))
with open(result, "w") as file:
    print(log.results.scores[0].metrics["mean"].value * log.results.completed_samples, file=file)
