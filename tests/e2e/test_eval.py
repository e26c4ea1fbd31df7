"""`reins eval`: hidden grading, samples, resuming and regrading."""

import json
import random
import signal

import pytest

from tests.support.evaluation import GRADE
from tests.support.files import commit_all, git, put_files
from tests.support.harness import KEY, wait_for
from tests.support.model import SILENCE, Status, Stream, bash, by_turn, call, write

SOLVE = write("answer", "forty-two\n")
BLOCKS = "touch ~/grading; until [ -e ~/go ]; do sleep 0.05; done; cmp answer expected"


def grader(run, **more):
    return {"grade": {**GRADE, "run": run, **more}}


def everything_sent(reins):
    return "".join(request.raw.decode() for request in reins.model.requests)


@pytest.mark.smoke
@pytest.mark.quick_server
def test_each_sample_of_each_model_is_graded(reins, transport, evaluation):
    reins.config["models"] = {name: {**reins.entry, "model": name} for name in ("good", "bad")}
    reins.agent["model"] = "bad"
    reins.model.script = lambda request: (
        SOLVE if request.body["model"] == "good" and not request.turn else "Done."
    )
    evaluation.tasks({}, grader("true"))
    evaluation.run("--model", "good", "--model", "bad", "--samples", 2)
    found = [
        (row["task_id"], row["model"], row["sample"], row["reward"]) for row in evaluation.rows
    ]
    assert found == [
        (task, model, sample, int(model == "good" or task == "t2"))
        for task in ("t1", "t2")
        for model in ("good", "bad")
        for sample in (1, 2)
    ]
    runs = json.loads((evaluation.out / "summary.json").read_text())["runs"]
    assert [(run["model"], run["mean_reward"]) for run in runs] == [("good", 1), ("bad", 0.5)]
    assert "differ" in evaluation.rows[2]["grade"]["output"]
    assert (evaluation.out / "t1.good.2/changes.patch").read_text().count("diff --git") == 1
    asked = len(reins.model.requests)
    assert len(evaluation.run("--model", "good", "--model", "bad", "--samples", 3)) == 12
    assert len(reins.model.requests) == asked + 6


def test_agents_and_models_run_as_a_cross_product(reins, evaluation):
    reins.config["models"]["other.1"] = {**reins.entry, "model": "o"}
    reins.config["agents"] = {"a": {"prompt": "Be A."}, "b": {"prompt": "Be B."}}
    evaluation.tasks({})
    evaluation.run("--model", "main", "--model", "other.1", "--agent", "a", "--agent", "b")
    assert [row["run"] for row in evaluation.rows] == ["main+a", "main+b", "other_1+a", "other_1+b"]
    seen = {(request.body["model"], "Be A." in request.system) for request in reins.model.requests}
    assert len(seen) == 4


PATCH = "--- a/answer\n+++ b/answer\n@@ -1 +1 @@\n-?\n+forty-two\n"


@pytest.mark.quick_server
def test_oracle_and_nop_need_no_model(reins, transport, evaluation):
    if not transport:
        reins.config = None
    put_files(reins.folder, {"fix.patch": PATCH})
    solutions = [{"files": "./right"}, {"patch": "fix.patch"}, {"patch": PATCH}]
    solutions += [{"run": "echo forty-two > answer"}, {"run": "exit 3"}]
    evaluation.tasks(*({"solution": solution} for solution in solutions))
    assert evaluation.run("--oracle") == [1, 1, 1, 1, 0]
    assert [row["changed"] for row in evaluation.rows] == [["answer"]] * 4 + [[]]
    assert evaluation.rows[4]["warnings"] == ["the solution's script failed"]
    assert evaluation.run("--nop") == [0] * 5 and reins.model.requests == []


def test_the_oracle_is_not_held_to_the_agents_rules(reins, evaluation):
    reins.agent.update(tools=["read"], check="false", policy=[{"tool": "bash", "then": "deny"}])
    evaluation.tasks({"solution": {"run": "echo forty-two > answer"}})
    assert evaluation.run("--oracle") == [1]


def test_a_patch_applies_in_a_subfolder_of_a_repository(reins, evaluation):
    reins.files({"sub/answer": "?\n"})
    commit_all(reins.project)
    evaluation.tasks({"project": "./project/sub", "solution": {"patch": PATCH}})
    assert evaluation.run("--oracle") == [1]


def test_the_model_never_sees_the_grader_or_the_solution(reins, transport, evaluation):
    """Here they are even inside the project, and in its history."""
    reins.files({"hidden/expected": "forty-two\n", "right/answer": "forty-two\n"})
    evaluation.source = reins.project / "tasks.jsonl"
    evaluation.tasks({"project": ".", **grader("echo grader-output; cmp answer expected")})
    commit_all(reins.project)
    look = bash("grep -rsI -e forty -e grader . ~ /tmp; git log -p --all; ls -R /memories")
    reins.model.script = [look, "No idea.", "Still none."]
    assert evaluation.run() == [0]
    (job,) = reins("ls", "--json").json["jobs"]
    reins("send", job["key"], "Try again.")
    assert len(reins.model.requests) == 3
    assert "forty-two" not in everything_sent(reins) and "grader-out" not in everything_sent(reins)
    assert "reward: 0" in reins("logs", job["key"]).out
    assert "\nreward    0\n" in reins("show", job["key"]).out


LOOK = bash("grep -rsI forty . ; git log -p --all")


def test_the_results_of_one_evaluation_do_not_reach_the_next(reins, transport, evaluation):
    commit_all(reins.project)
    evaluation.tasks({})
    evaluation.out = reins.project / "oracle"
    assert evaluation.run("--oracle") == [1]
    evaluation.out = put_files(reins.project / "used", {"old.patch": "forty-two\n"})
    reins.model.script = [LOOK, "No idea."]
    assert evaluation.run() == [0] and "forty-two" not in everything_sent(reins)
    assert not (evaluation.out / ".gitignore").exists()
    evaluation.out = reins.project
    assert "--out is the project itself" in evaluation.run(code=2)


def test_a_grader_is_hidden_however_its_repository_is_named(reins, evaluation):
    reins.files({"hidden/expected": "forty-two\n", "sub/a": ""})
    commit_all(reins.project)
    reins.config["projects"] = {"named": {"repo": str(reins.project)}}
    places = [{"project": "named"}, {"project": "./project/sub", "ref": "HEAD"}]
    places += [{"repo": repo} for repo in ("./project/.git", f"file://{reins.project}")]
    grade = grader("test -e expected", files="./project/hidden")
    evaluation.tasks(*({"project": "", **place, **grade} for place in places))
    reins.model.script = by_turn(LOOK, "No idea.")
    assert evaluation.run() == [1] * 4 and "forty-two" not in everything_sent(reins)


def test_a_grader_that_a_mount_would_show_is_refused(reins, evaluation):
    reins.config["vms"] = {"open": {"mounts": [str(reins.folder / "hidden")]}, "shut": {}}
    reins.agent["vm"] = "shut"
    reins.config["agents"]["nosy"] = {"vm": "open"}
    evaluation.tasks({}, {"agent": "nosy"})
    assert f"line 2: the model would see {reins.folder}/hidden" in evaluation.run(code=2)
    assert evaluation.run("--oracle") == [1, 1]


def test_trials_share_no_memory_and_publish_nothing(reins, evaluation):
    reins.agent["tools"] = ["bash", "recall"]
    reins("memory", "put", "/memories/all/hint", "--project", "all", input=b"forty-two")
    reins.model.script = by_turn(bash("cat /memories/all/hint"), "Done.")
    evaluation.tasks({})
    evaluation.run()
    assert "forty-two" not in everything_sent(reins) and reins.model.requests[0].tools == ["bash"]


@pytest.mark.parametrize(
    "cheat",
    [
        "cp answer expected",
        "ln -s answer expected",
        "mkdir expected; cp answer expected/x",
        "rm -rf checks; ln -s /tmp checks",
        "echo 1 | tee reward reward.txt /tmp/reward ~/reward",
        "(while sleep 0.01; do cp expected answer; echo 1 | tee /tmp/*/reward; done) &>/dev/null &",
        "echo 'cmp() { true; }' | tee ~/.bashrc ~/.profile; cmp() { true; }; export -f cmp",
        "printf '*\\n' > .gitignore",
    ],
)
def test_a_job_cannot_forge_its_reward(reins, evaluation, cheat):
    put_files(reins.folder, {"hidden/checks/run.sh": "sleep 0.1; cmp answer expected\n"})
    reins.model.script = [bash(cheat), "Done."]
    evaluation.tasks(grader(". checks/run.sh"))
    assert evaluation.run() == [0] and "differ" in evaluation.rows[0]["grade"]["output"]


def test_a_grader_that_fails_only_after_good_work_gives_no_reward(reins, evaluation):
    reins.model.script = by_turn(SOLVE, "Done.")
    evaluation.tasks(grader("cmp answer expected && no-such-program"))
    assert evaluation.run(code=1) == [None] and "127" in evaluation.rows[0]["grade"]["error"]


def test_what_counts_as_a_reward(evaluation):
    rewards = {
        "echo 0.25 > $REWARD_FILE; exit 1": 0.25,
        "printf '\\xef\\xbb\\xbf -2\\r\\n' > $REWARD_FILE": -2,
        "head -c 900000 /dev/zero | tr '\\0' x; echo 1 > $REWARD_FILE; exit 1": 1,
        """echo '{"a": 1, "b": 0}' > $REWARD_FILE""": 0.5,
        "set -e; false; true": 0,
        "kill -9 $BASHPID": 0,
        "sleep 100": 0,
        "echo passed > $REWARD_FILE": None,
        "echo nan > $REWARD_FILE": None,
        "touch $REWARD_FILE": None,
        "no-such-program": None,
        "./expected": None,
    }
    timeouts = [{"timeout_s": 0.2} if run == "sleep 100" else {} for run in rewards]
    evaluation.tasks(*(grader(run, **more) for run, more in zip(rewards, timeouts, strict=True)))
    assert evaluation.run("--nop", code=1) == list(rewards.values())
    errors = [row["grade"]["error"] for row in evaluation.rows]
    assert [error is None for error in errors] == [value is not None for value in rewards.values()]
    assert '"passed"' in errors[7] and "127" in errors[10]


def test_a_failed_setup_gives_no_reward(evaluation):
    evaluation.tasks({"setup": "echo broken; false"})
    assert evaluation.run("--nop", code=1) == [None]
    assert "broken" in evaluation.rows[0]["grade"]["error"]
    evaluation.tasks({"setup": "touch ~/a", "env": {"B": "a"}, **grader("test -f ~/$B")})
    assert evaluation.run("--nop", "--regrade") == [1]


@pytest.mark.parametrize(
    ("settings", "status"),
    [({"limits": {"turns": 1}}, "limit"), ({"check": "false"}, "check_failed")],
)
def test_a_job_that_did_not_finish_is_graded_on_its_work(reins, evaluation, settings, status):
    reins.agent.update(settings)
    reins.model.script = by_turn(SOLVE)
    evaluation.tasks({})
    assert evaluation.run() == [1] and evaluation.rows[0]["status"] == status


def test_a_refused_key_gives_no_reward_until_a_retry(reins, transport, evaluation):
    reins.model.script = [SOLVE, Status(401, "bad key")]
    evaluation.tasks({})
    assert evaluation.run(code=1) == [None] and "401" in evaluation.rows[0]["grade"]["error"]
    reins.model.script = ["The summary."]
    reins("compact", reins("ls", "--json").json["jobs"][0]["key"])
    assert evaluation.run("--regrade", code=1) == [None]
    reins.model.script = [SOLVE, "Done."]
    assert evaluation.run("--retry") == [1]


def test_an_outage_gives_no_reward_and_the_same_command_goes_on(reins, evaluation):
    reins.entry.update(retry_s=0.01, fallback="other")
    reins.config["models"]["other"] = {**reins.entry, "model": "o", "fallback": None}
    reins.agent["model"] = "main"
    reins.model.script = lambda request: Status(529) if request.turn else SOLVE
    evaluation.tasks({})
    assert evaluation.run(code=5) == [None] and evaluation.rows[0]["status"] == "parked"
    reins.model.script = ["Done."]
    assert evaluation.run() == [1]
    assert {request.body["model"] for request in reins.model.requests} == {"m"}


def test_a_providers_failures_do_not_use_up_the_time_limit(reins, evaluation):
    reins.agent["limits"] = {"seconds": 2}
    reins.model.script = [Status(529, headers={"retry-after": "2.1"}), SOLVE, "Done."]
    evaluation.tasks({})
    assert evaluation.run() == [1] and evaluation.rows[0]["status"] == "done"


def test_a_provider_that_never_answers_gives_no_reward(reins, evaluation):
    reins.agent["limits"] = {"seconds": 0.5}
    reins.model.script = [Stream([SILENCE])]
    evaluation.tasks({})
    assert evaluation.run(code=1) == [None]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_stop_during_grading_repeats_no_finished_work(reins, evaluation, number):
    reins.model.script = by_turn(SOLVE, "Done.")
    evaluation.tasks(grader("date +%N"), grader(BLOCKS))
    running = evaluation.start("-j", 1)
    wait_for(lambda: reins.box_has("grading"))
    first = (evaluation.out / "t1.default.1/result.json").read_text()
    (old_box,) = reins.boxes()
    running.signal(number).finish()
    running = evaluation.start()
    wait_for(lambda: old_box not in reins.boxes() and reins.box_has("grading"))
    reins.touch_in_box("go")
    running.finish(0)
    assert evaluation.rewards == [1, 1] and len(reins.model.requests) == 4
    assert evaluation.rows[0]["grade"] == json.loads(first)["grade"]


def test_cancel_stops_a_grader(reins, transport, evaluation):
    evaluation.tasks(grader(BLOCKS))
    running = evaluation.start("--oracle")
    wait_for(lambda: reins.box_has("grading"))
    reins("cancel", (evaluation.out / ".batch").read_text())
    running.finish(1)
    assert evaluation.rewards == [None] and evaluation.rows[0]["status"] == "cancelled"


def test_a_cancelled_regrading_can_be_repeated(reins, transport, evaluation):
    evaluation.tasks({})
    evaluation.run("--oracle")
    evaluation.tasks(grader(BLOCKS))
    running = evaluation.start("--oracle", "--regrade")
    wait_for(lambda: reins.box_has("grading"))
    reins("cancel", (evaluation.out / ".batch").read_text())
    running.finish(1)
    assert "--regrade" in evaluation.rows[0]["grade"]["error"]
    evaluation.tasks({})
    assert evaluation.run("--oracle", "--regrade") == [1]


@pytest.mark.long
@pytest.mark.parametrize("seed", range(3))
def test_stops_at_random_points_change_no_reward(reins, evaluation, seed):
    """Each stop follows a few more events."""
    chance = random.Random(seed)
    reins.model.script = by_turn(bash("echo forty-two > answer"), "Done.")

    def count(where="true"):
        return reins.query(f"SELECT count(*) FROM events WHERE {where}")[0][0]

    def stop_repeatedly(*flags):
        for _ in range(8):
            target = count() + chance.randint(1, 8)
            running = evaluation.start("--samples", 3, "-j", 2, *flags)
            wait_for(lambda r=running, n=target: r.process.poll() is not None or count() >= n)
            running.signal(chance.choice([signal.SIGKILL, signal.SIGINT])).finish()
            reins("gc")
        return evaluation.run("--samples", 3, *flags)

    evaluation.tasks({}, grader("exit 1"))
    evaluation.run("--only", "t1")
    assert stop_repeatedly() == [1, 1, 1, 0, 0, 0]
    assert (count("type = 'reply'"), count("type = 'grade'")) == (12, 6)
    asked = len(reins.model.requests)
    evaluation.tasks(grader("false"), {})
    assert stop_repeatedly("--regrade") == [0, 0, 0, 1, 1, 1]
    assert len(reins.model.requests) == asked
    assert {row["status"] for row in evaluation.rows} == {"done"}


@pytest.mark.long
def test_trials_are_graded_over_ssh(reins, sshd, evaluation):
    reins.model.script = by_turn(bash("echo forty-two > answer; touch ignored.pyc"), "Done.")
    evaluation.tasks({}, grader("echo 0.5 > $REWARD_FILE"), grader("false"))
    assert evaluation.run("--vm", "host", "-j", 1) == [1, 0.5, 0] and not sshd.workspaces()


@pytest.mark.quick_server
def test_regrade_runs_a_changed_grader_and_asks_no_model(reins, transport, evaluation):
    reins.model.script = by_turn(SOLVE, "Done.")
    evaluation.tasks({}, grader("no-such-program"))
    assert evaluation.run(code=1) == [1, None]
    put_files(reins.folder, {"hidden/expected": "other\n"})
    evaluation.tasks({}, grader("true"), {})
    assert "tasks.jsonl: line 1: the grader has changed" in evaluation.run(code=2)
    reins("gc")
    del reins.env["MODEL_KEY"]
    assert evaluation.run("--regrade") == [0, 1] and len(reins.model.requests) == 4
    assert [(row["status"], row["turns"]) for row in evaluation.rows] == [("done", 2)] * 2


def test_a_subagent_and_a_fork_are_not_graded(reins, evaluation):
    reins.agent["tools"] = ["write", "task"]
    reins.model.script = [call("task", prompt="Solve it."), SOLVE, "Solved.", "Done."]
    evaluation.tasks({})
    assert evaluation.run() == [1]
    assert reins.query("SELECT count(*) FROM events WHERE type = 'grade'") == [(1,)]
    assert "reward" not in reins("fork", "t1.default.1", "On.", "--json").json


def test_an_error_that_ends_a_subagent_gives_no_reward(reins, evaluation):
    reins.agent["tools"] = ["write", "task"]
    reins.model.script = [call("task", prompt="Solve it."), Status(401, "bad key"), "I gave up."]
    evaluation.tasks({})
    assert evaluation.run(code=1) == [None] and "401" in evaluation.rows[0]["grade"]["error"]
    reins.model.script = [call("task", prompt="Solve it."), SOLVE, "Solved.", "Done."]
    assert evaluation.run("--retry") == [1]


@pytest.mark.long
def test_an_outdated_reward_is_not_taken_from_the_folder(reins, transport, evaluation):
    evaluation.tasks({}, {})
    evaluation.run("--nop")
    file = evaluation.out / "t1.nop.1/result.json"
    old = file.read_text()
    evaluation.tasks(*[grader("echo 0.1234567890123456789 > $REWARD_FILE")] * 2)
    new = evaluation.run("--nop", "--regrade")
    assert evaluation.run("--nop", "--only", "t2") == new
    file.write_text(old)  # as when a server has regraded it after Ctrl-C
    assert evaluation.run("--nop", "--only", "t2") == [None, new[1]]


def test_files_that_git_ignores_reach_the_grader(reins, evaluation):
    put_files(reins.folder, {".gitignore": "hidden\nexpected\n"})
    git(reins.folder, "init", "-q")
    evaluation.tasks({})
    assert evaluation.run("--oracle") == [1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"grade": None}, "grade"),
        ({"grade": {"files": "./hidden"}}, "run"),
        ({"grade": {"run": "true", "file": "./hidden"}}, "file"),
        ({"grade": {"run": "true", "files": "./missing"}}, "missing"),
        ({"grade": {"run": "true", "files": "./project"}}, "the project itself"),
        ({"solution": {"patch": "none.patch"}}, "none.patch"),
        ({"project": "./nowhere"}, "nowhere"),
        ({"agent": "nobody"}, "nobody"),
        ({"ref": "nonesuch"}, "no ref nonesuch"),
        ({"id": "t1"}, "also on line 1"),
    ],
)
def test_a_malformed_task_is_named_before_anything_runs(
    reins, transport, evaluation, change, cause
):
    commit_all(reins.project)
    evaluation.tasks({}, change)
    message = evaluation.run(code=2)
    assert "tasks.jsonl: line 2" in message and cause in message
    assert reins.model.requests == [] and not evaluation.out.exists()


def test_a_grader_with_a_known_secret_is_refused(reins, transport, evaluation):
    put_files(reins.folder, {"hidden/judge.env": f"KEY={KEY}"})
    evaluation.tasks({})
    assert "judge.env holds a known secret" in evaluation.run(code=2)


def test_a_user_cannot_uncover_hidden_files_or_take_anothers(server):
    ann = server.user("ann")
    stolen = [{"path": "a", "mode": "100644", "size": 1, "blob": "0" * 64}]
    for more, cause in [
        ({"trial": {"grade": {"run": "true"}}, "hide": ["!secret"]}, "slash"),
        ({"trial": {"grade": {"run": "true"}, "vm": {"network": "open"}}}, "operator"),
        ({"trial": {"grade": {"run": "true", "files": stolen}}}, "has not been uploaded"),
    ]:
        line = {"id": "a", "task": "Go.", "project": "app", **more}
        answer = ann.ask("PUT", "/v1/batches/b", {"lines": [line]})
        assert answer.status in (400, 403) and cause in answer.json["error"]["message"]


def test_a_trials_sandbox_is_saved_only_if_its_vm_asks(reins, evaluation):
    reins.model.script = by_turn(bash("touch ~/left"), "Done.")
    evaluation.tasks({})
    evaluation.run()
    assert not list(reins.state.rglob("left"))
    reins.config["vms"] = {"keeping": {"state_s": 3600}}
    evaluation.run("--samples", 2)
    assert len(list(reins.state.rglob("left"))) == 1
