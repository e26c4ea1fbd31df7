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


def command_step(command, output, message=""):
    call = {"tool_call_id": "c", "function_name": "bash", "arguments": {"command": command}}
    results = [{"source_call_id": "c", "content": output}]
    return {
        "source": "agent",
        "message": message,
        "tool_calls": [call],
        "observation": {"results": results},
    }


def new_file_patch(path, lines):
    head = f"diff --git a/{path} b/{path}\nnew file mode 100644\n--- /dev/null\n+++ b/{path}\n"
    return f"{head}@@ -0,0 +1,{len(lines)} @@\n" + "".join(f"+{line}\n" for line in lines)


def write_trial(out, id, steps, patch="", task="Fix it."):
    start = [{"source": "system", "message": "Be careful."}, {"source": "user", "message": task}]
    (out / id).mkdir()
    (out / id / "trajectory.json").write_text(json.dumps({"steps": start + steps}))
    (out / id / "changes.patch").write_bytes(patch.encode(errors="surrogateescape"))
