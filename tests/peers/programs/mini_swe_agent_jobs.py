"""URL TASK JOBS: runs the jobs in threads, as mini-swe-agent's own batches do."""

import sys
from concurrent.futures import ThreadPoolExecutor

from minisweagent.agents.default import DefaultAgent
from minisweagent.environments.local import LocalEnvironment
from minisweagent.models.openrouter_model import OpenRouterModel

url, task, jobs = sys.argv[1], sys.argv[2], int(sys.argv[3])


def job(_):
    model = OpenRouterModel(model_name="scripted", cost_tracking="ignore_errors")
    # No setting names the address. Reading it first fails if a new version has moved it.
    assert model._api_url
    model._api_url = f"{url}/chat/completions"
    prompts = {"system_template": "You are a coding agent.", "instance_template": "{{ task }}"}
    return DefaultAgent(model, LocalEnvironment(), **prompts).run(task)["exit_status"]


with ThreadPoolExecutor(jobs) as pool:
    assert set(pool.map(job, range(jobs))) == {"Submitted"}
