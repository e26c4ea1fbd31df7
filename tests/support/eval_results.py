"""Writes the folder that `reins eval` leaves, with chosen rewards and texts."""

import json


def trial(task, run, sample, reward, **more):
    line = {
        "id": f"{task}.{run}.{sample}",
        "status": "done",
        "reason": None,
        "turns": 2,
        "usage": {"input": 1000, "cached": 200, "output": 100, "usd": 0.01},
        "changed": ["a.py"],
        "model": run,
        "seconds": 3,
        "task_id": task,
        "sample": sample,
        "run": run,
        "reward": reward,
        "grade": {
            "error": "the grader could not start" if reward is None else None,
            "status": 0 if reward else 1,
            "timed_out": False,
            "seconds": 0.5,
            "output": "",
        },
    }
    return line | more


def trials_of(run, rewards, **more):
    """`rewards` has a list of samples for each task."""
    return [
        trial(f"t{task}", run, sample, reward, **more)
        for task, samples in enumerate(rewards)
        for sample, reward in enumerate(samples, 1)
    ]


def write_results(out, lines):
    out.mkdir(exist_ok=True)
    (out / "results.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
