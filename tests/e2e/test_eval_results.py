"""summary.json and the table, from results with chosen rewards. SciPy checks the statistics."""

import json
import math
import random
from itertools import combinations
from statistics import mean, pvariance

import pytest
from pytest import approx

from tests.support.eval_results import trial, trials_of, write_results


@pytest.fixture
def summarize(reins):
    def run(lines):
        out = reins.folder / "out"
        write_results(out, lines)
        (out / "summary.json").unlink(missing_ok=True)
        summary = reins("eval", "report", out, "--json").json
        assert json.loads((out / "summary.json").read_text()) == summary
        return summary

    return run


@pytest.fixture(scope="module")
def scipy():
    """Imported late, because every worker collects this file."""
    import scipy.optimize
    import scipy.stats

    return scipy


def runs_of(all_rewards):
    return [line for n, rewards in enumerate(all_rewards) for line in trials_of(f"r{n}", rewards)]


def score_interval(scipy, values, low, high):
    """Solves the definition numerically: tasks are moved to a bound until the z-test rejects."""
    average, z = mean(values), scipy.stats.norm.ppf(0.975)

    def end(bound):
        def supposed(share):
            return (1 - share) * average + share * bound

        def excess(share):
            at = supposed(share)
            variance = (1 - share) * (pvariance(values) + (average - at) ** 2)
            variance += share * (bound - at) ** 2
            return abs(average - at) - z * math.sqrt(variance / len(values))

        if average == bound:
            return bound
        return supposed(scipy.optimize.brentq(excess, 1e-9, 1, xtol=1e-14))

    return [end(low), end(high)]


def task_means(rewards):
    graded = [[each for each in samples if each is not None] for samples in rewards]
    return {task: mean(samples) for task, samples in enumerate(graded) if samples}


def random_rewards(rng, values):
    return [
        [rng.choice(values) for _ in range(rng.randint(1, 6))] for _ in range(rng.randint(8, 30))
    ]


@pytest.mark.smoke
def test_a_worked_example(reins, summarize):
    small = [[1, 1, 1], [1, 0, 0], [0, 0, None], [None, None, None]]
    large = [[1, 1, 1], [1, 1, 0], [0, 1, 0], [1, 1, 1]]
    summary = summarize(trials_of("small", small) + trials_of("large", large))
    assert summary["runs"][0] == {
        "run": "small",
        "model": "small",
        "agent": None,
        "tasks": 4,
        "trials": 12,
        "samples": 3,
        "graded_tasks": 3,
        "graded_trials": 8,
        "null_trials": 4,
        "passed_trials": 4,
        "mean_reward": approx(4 / 9),
        "interval": approx([0.1169, 0.8321], abs=1e-4),
        "pass_at": approx({"1": 4 / 9, "2": 5 / 9, "3": 1}),
        "pass_at_tasks": {"1": 3, "2": 3, "3": 2},
        "usd": 0.12,
        "tokens": {"input": 12000, "cached": 2400, "output": 1200},
        "estimated": False,
        "seconds": 36,
        "grader_seconds": 6,
        "null_causes": [{"cause": "the grader could not start", "trials": 4}],
        "failure_causes": [{"cause": "the grader exited with status 1", "trials": 4}],
    }
    (pair,) = summary["comparisons"]
    assert (pair["run"], pair["baseline"], pair["tasks"]) == ("large", "small", 3)
    assert (pair["wins"], pair["losses"], pair["ties"]) == (2, 0, 1)
    assert pair["difference"] == approx(2 / 9)
    assert reins("eval", "report", "out").out.startswith(
        "RUN    GRADED  REWARD  95% INTERVAL    PASS@1  PASS@3  COST   TOKENS  TIME\n"
        "small  8/12    0.444   0.117 to 0.832  44.4%   100.0%  $0.12  13k     36.0 s\n"
    )


def test_one_sample_of_0_or_1_gives_wilsons_interval(summarize, scipy):
    cases = [(0, 1), (1, 1), (0, 5), (5, 5), (1, 2), (3, 10), (81, 263), (499, 500)]
    summary = summarize(runs_of([[1]] * k + [[0]] * (n - k) for k, n in cases))
    for (k, n), run in zip(cases, summary["runs"], strict=True):
        expected = scipy.stats.binomtest(k, n).proportion_ci(method="wilson")
        assert run["interval"] == approx(list(expected), abs=1e-12)
        assert 0 <= run["interval"][0] <= run["mean_reward"] <= run["interval"][1] <= 1


def test_samples_that_agree_add_no_certainty(summarize):
    tasks = [1, 1, 0, 1, 0, 1]
    once, often = summarize(runs_of([[each] * n for each in tasks] for n in (1, 50)))["runs"]
    assert once["interval"] == often["interval"]


def test_equal_values_keep_a_width(summarize):
    summary = summarize(runs_of([[[0.5]], [[0.1, 0.2]] * 7, [[0.15]] * 7, [[7]], [[-3]] * 4]))
    for run in summary["runs"]:
        assert run["interval"][0] <= run["mean_reward"] <= run["interval"][1]
        assert run["interval"][1] - run["interval"][0] > 0.3
    (pair,) = [p for p in summary["comparisons"] if (p["baseline"], p["run"]) == ("r1", "r2")]
    assert (pair["difference"], pair["ties"]) == (0, 7)
    assert pair["interval"] == approx([-0.3543, 0.3543], abs=1e-4)


def test_random_results_against_scipy(summarize, scipy):
    rng = random.Random(1)
    kinds = [[0, 1, None], [0, 0.25, 0.9, 1, 1, None], [0, 0, 0, 1]]
    all_rewards = [random_rewards(rng, rng.choice(kinds)) for _ in range(12)]
    lines = runs_of(all_rewards)
    rng.shuffle(lines)
    summary = summarize(lines)
    means = {f"r{n}": task_means(rewards) for n, rewards in enumerate(all_rewards)}
    for run in summary["runs"]:
        values = list(means[run["run"]].values())
        assert run["mean_reward"] == approx(mean(values))
        assert run["interval"] == approx(score_interval(scipy, values, 0, 1))
        graded = [[r for r in each if r is not None] for each in all_rewards[int(run["run"][1:])]]
        for k in range(1, run["samples"] + 1):
            chances = [
                mean(max(drawn) >= 1 for drawn in combinations(samples, k))
                for samples in graded
                if len(samples) >= k
            ]
            assert run["pass_at_tasks"][str(k)] == len(chances)
            assert run["pass_at"][str(k)] == (approx(mean(chances)) if chances else None)
    assert len(summary["comparisons"]) == 66
    for pair in summary["comparisons"]:
        ours, theirs = means[pair["run"]], means[pair["baseline"]]
        gaps = [round(ours[task] - theirs[task], 12) for task in ours.keys() & theirs.keys()]
        assert pair["difference"] == approx(mean(gaps), abs=1e-9)
        assert pair["interval"] == approx(score_interval(scipy, gaps, -1, 1))
        signs = [sum(gap > 0 for gap in gaps), sum(gap < 0 for gap in gaps), gaps.count(0)]
        assert [pair["wins"], pair["losses"], pair["ties"]] == signs


def test_pass_at_k_with_many_samples(summarize, scipy):
    (run,) = summarize(trials_of("a", [[2] * 3 + [0.99] * 207]))["runs"]
    assert list(map(int, run["pass_at"]))[9:] == [10, 16, 20, 25, 32, 50, 64, 100, 128, 200, 210]
    for k, rate in run["pass_at"].items():
        assert rate == approx(scipy.stats.hypergeom.sf(0, 210, 3, int(k)))


def test_rewards_outside_0_to_1_get_at_least_students_interval(summarize, scipy):
    rng = random.Random(2)
    all_values = [[rng.gauss(3, 40) for _ in range(n)] for n in (2, 3, 4, 5, 12, 13, 400)]
    summary = summarize(runs_of([[each] for each in values] for values in all_values))
    for values, run in zip(all_values, summary["runs"], strict=True):
        student = scipy.stats.t.interval(
            0.95, len(values) - 1, mean(values), scipy.stats.sem(values)
        )
        score = score_interval(scipy, values, min(0, *values), max(1, *values))
        assert run["interval"] == approx([min(student[0], score[0]), max(student[1], score[1])])


def related_samples(rng, tasks, samples, a, b):
    rates = [rng.betavariate(a, b) for _ in range(tasks)]
    return [[int(rng.random() < rate) for _ in range(samples)] for rate in rates]


@pytest.mark.long
@pytest.mark.parametrize("tasks", [1, 5, 20, 100])
@pytest.mark.parametrize("samples, a, b", [(1, 1, 1), (4, 0.3, 0.3), (4, 2, 0.2), (8, 5, 5)])
def test_the_intervals_cover_the_truth(summarize, tasks, samples, a, b):
    """Each run is an experiment, in which a task's chance of passing has a beta distribution."""
    rng, covered, paired = random.Random(3), [], []
    for _ in range(20):
        shapes = [(a, b), (2 * a, b)] * 20
        summary = summarize(runs_of(related_samples(rng, tasks, samples, *s) for s in shapes))
        truth = {f"r{n}": x / (x + y) for n, (x, y) in enumerate(shapes)}
        for run in summary["runs"]:
            covered.append(run["interval"][0] <= truth[run["run"]] <= run["interval"][1])
        for pair in summary["comparisons"]:
            gap = truth[pair["run"]] - truth[pair["baseline"]]
            paired.append(pair["interval"][0] <= gap <= pair["interval"][1])
    # Wilson's interval is known to dip when less than one failure is expected.
    assert mean(covered) >= (0.92 if tasks > 1 else 0.85) and mean(paired) >= 0.95
    if tasks == 100 and a == b < 5:
        assert mean(covered) <= 0.97 and mean(paired) <= 0.98


def test_a_run_with_no_reward_has_no_figures(reins, summarize):
    unfinished = {"status": "parked", "reason": "the provider is down", "grade": None}
    lines = trials_of("up", [[1], [0]]) + trials_of("down", [[None], [None]], **unfinished)
    summary = summarize(lines)
    run, (pair,) = summary["runs"][1], summary["comparisons"]
    assert (run["mean_reward"], run["interval"], run["pass_at"]) == (None, None, {"1": None})
    assert (run["tasks"], run["trials"], run["null_trials"]) == (2, 2, 2)
    assert (pair["tasks"], pair["difference"], pair["interval"]) == (0, None, None)
    assert "2  not graded (parked): the provider is down\n" in reins("eval", "report", "out").out


def test_an_unknown_cost_is_null(reins, summarize):
    unpriced = {"input": 5, "cached": 0, "output": 1, "usd": None}
    unstarted = {"usage": unpriced | {"input": 0, "output": 0}, "turns": 0, "status": "queued"}
    lines = [
        trial("a", "partly", 1, 1),
        trial("b", "partly", 1, 1, usage=unpriced),
        trial("a", "stopped", 1, 1),
        trial("b", "stopped", 1, None, **unstarted),
    ]
    assert [run["usd"] for run in summarize(lines)["runs"]] == [None, 0.01]
    assert "unknown" in reins("eval", "report", "out").out.splitlines()[1]


def test_causes_are_grouped_and_stay_text(reins, summarize):
    errors = [f"cannot read /tmp/box{n}/reward after {n} s" for n in range(3)]
    errors += ["HTTP 503 \x1b[2J"] * 2 + ["HTTP 401", "no disk", "no memory"]
    summarize([trial(f"t{n}", "a", 1, None, grade={"error": e}) for n, e in enumerate(errors)])
    assert (
        "a: 8 of 8 trials have no reward, and are not scored:\n"
        "  3  cannot read /tmp/box0/reward after 0 s (or similar)\n"
        "  2  HTTP 503 \\x1b[2J\n"
        "  1  HTTP 401\n"
        "  2  with other causes\n"
    ) in reins("eval", "report", "out").out


def test_the_last_summary_gives_the_order_and_the_agents(reins):
    out = reins.folder / "out"
    write_results(out, runs_of([[[1]], [[0]]]))
    runs = [{"run": name, "model": "m", "agent": "careful"} for name in ("r1", "unstarted")]
    (out / "summary.json").write_text(json.dumps({"runs": runs}))
    found = reins("eval", "report", out, "--json").json["runs"]
    assert [(run["run"], run["agent"], run["trials"]) for run in found] == [
        ("r1", "careful", 1),
        ("unstarted", "careful", 0),
        ("r0", None, 1),
    ]


def test_a_bad_line_is_named_and_replaces_nothing(reins, summarize):
    summary, out = summarize(trials_of("a", [[1]])), reins.folder / "out"
    with (out / "results.jsonl").open("a") as file:
        file.write('{"id": "t1.a.1", "task_\n')
    assert "results.jsonl:2: this is not a trial's" in reins("eval", "report", out, code=2).err
    assert json.loads((out / "summary.json").read_text()) == summary
    assert "the --out of" in reins("eval", "report", "nowhere", code=2).err
