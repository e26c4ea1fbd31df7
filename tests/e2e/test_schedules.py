"""The config's schedules. A test makes one due by moving its stored time into the past."""

import json
import random
import threading
import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from croniter import croniter

from tests.support.cluster import Servers
from tests.support.harness import ROOT, wait_for
from tests.support.model import bash, by_turn

PAST = 1700000040  # 2023-11-14 22:14 UTC
RARELY = "0 0 29 2 *"


@pytest.fixture
def nightly(reins):
    reins.model.script = by_turn()
    entry = {"cron": RARELY, "user": "bot", "project": "app", "task": "Tidy up."}
    reins.config["schedules"] = {"nightly": entry}
    return entry


@pytest.fixture
def bot(server, nightly):
    return server.user("bot", "dev")


def schedule(user, name="nightly"):
    return user.get(f"/v1/schedules?name={name}&runs=100")["schedules"][0]


def make_due(reins, user, due):
    wait_for(lambda: schedule(user)["due"])
    reins.query(f"UPDATE schedules SET due = {due}")


def finished_run(user, due):
    def find():
        runs = schedule(user)["runs"]
        return [run for run in runs if run["due"] == due and run["outcome"] != "starting"]

    return wait_for(find)[0]


def fire(reins, user, due=PAST):
    make_due(reins, user, due)
    return finished_run(user, due)


def job_ids(user):
    return sorted(job["id"] for job in user.get("/v1/jobs")["jobs"])


@pytest.mark.smoke
def test_after_downtime_it_runs_once(reins, server, nightly, bot):
    nightly.update(cron="0 * 29 2 *", share="dev")
    next_time = wait_for(lambda: schedule(bot)["due"])
    server.stop()
    reins.query(f"UPDATE schedules SET due = {PAST}")  # all of 29 February 2024 was missed
    assert "(overdue)" in reins("schedule", "ls").out
    server.start()
    assert finished_run(bot, PAST)["job"] == "nightly-20231114-2214"
    job = bot.wait("nightly-20231114-2214")
    assert (job["task"], job["owner"], job["shared"]) == ("Tidy up.", "bot", "dev")
    listed = schedule(bot)
    assert listed["due"] == next_time == listed["upcoming"][0]
    assert [(run["outcome"], run["status"]) for run in listed["runs"]] == [("started", "done")]
    assert job_ids(bot) == [job["id"]]
    assert "schedule" in [json.loads(x)["what"] for x in reins("audit", "--json").out.splitlines()]


def test_a_run_that_is_still_going_is_not_doubled(reins, server, bot):
    may_answer = threading.Event()
    reins.model.script = lambda request: may_answer.wait(60) and "Done."
    first = fire(reins, bot)["job"]
    skipped = fire(reins, bot, PAST + 60)
    may_answer.set()
    assert (skipped["outcome"], skipped["job"]) == ("skipped", None) and first in skipped["reason"]
    assert job_ids(bot) == [first]
    bot.wait(first)
    assert fire(reins, bot, PAST + 120)["outcome"] == "started"
    assert "the schedule nightly skips a run" in server.written(server.running.stderr)


@pytest.mark.long
def test_a_run_that_waits_for_a_person_or_a_slot_is_not_doubled(reins, server, bot):
    server.settings["each_user"] = {"slots": 1}
    reins.config["policy"] = [{"tool": "bash", "then": "ask"}]
    may_answer = threading.Event()
    reins.model.script = lambda request: may_answer.wait(60) and by_turn(bash("true"))(request)
    bot.submit("busy")
    wait_for(lambda: reins.model.requests)
    first = fire(reins, bot)["job"]
    assert fire(reins, bot, PAST + 60)["outcome"] == "skipped" and bot.status(first) == "queued"
    bot.post("/v1/jobs/busy/cancel")
    may_answer.set()
    wait_for(lambda: bot.get(f"/v1/jobs/{first}").get("approval"))
    assert fire(reins, bot, PAST + 120)["outcome"] == "skipped"
    bot.post(f"/v1/jobs/{first}/cancel")
    bot.wait(first, "cancelled")
    assert fire(reins, bot, PAST + 180)["outcome"] == "started"


@pytest.mark.long
def test_a_failure_to_start_is_recorded_and_logged(reins, server, nightly):
    admin = server.user("admin", admin=True)
    assert 'user "bot" does not exist' in fire(reins, admin)["reason"]
    assert "FAIL  schedule nightly" in reins("check", code=2).out
    first = server.user("bot")
    reins.config["projects"]["app"]["groups"] = ["sales"]
    server.reload()
    assert "not open" in fire(reins, admin, PAST + 60)["reason"]
    del reins.config["projects"]["app"]["groups"]
    server.settings["each_user"] = {"usd": 0}
    reins.entry["price"] = {"input": 1, "output": 1}
    server.reload()
    run = fire(reins, admin, PAST + 120)
    assert run["outcome"] == "failed" and "budget" in run["reason"] and job_ids(admin) == []
    assert server.written(server.running.stderr).count("nightly cannot start a job") == 3
    del server.settings["each_user"]
    server.reload()
    first.wait(fire(reins, first, PAST + 180)["job"])
    reins("user", "disable", "bot")
    assert "is disabled" in fire(reins, admin, PAST + 210)["reason"]
    reins("user", "rm", "bot")
    assert fire(reins, admin, PAST + 240)["outcome"] == "failed"
    second = server.user("bot")
    assert schedule(second)["runs"] == []
    second.wait(fire(reins, second, PAST + 300)["job"])
    assert "ok    schedule nightly" in reins("check", code=None).out


def test_a_reload_changes_only_what_has_changed(reins, server, nightly, bot):
    def stored():
        return reins.query("SELECT key, due FROM schedules ORDER BY key")

    future = 4000000020
    make_due(reins, bot, future)
    nightly["task"] = "Another task."
    reins.config["schedules"]["other"] = dict(nightly)
    server.reload()
    wait_for(lambda: len(stored()) == 2)
    assert stored()[0] == ("nightly", future)
    nightly["timezone"] = "Asia/Tokyo"
    del reins.config["schedules"]["other"]
    server.reload()
    wait_for(lambda: len(stored()) == 1)
    due = datetime.fromtimestamp(stored()[0][1], UTC)
    assert (due.month, due.day, due.hour) == (2, 28, 15) and due.timestamp() < future
    nightly["project"] = "gone"
    assert "schedules.nightly.project" in server.reload()
    nightly["project"] = "app"
    assert job_ids(bot) == []


@pytest.mark.long
@pytest.mark.parametrize("has_job", [False, True])
def test_a_run_that_a_crash_interrupted_is_finished(reins, server, nightly, bot, has_job):
    id = "nightly-20231114-2214"
    wait_for(lambda: schedule(bot)["due"])
    if has_job:
        bot.submit(id, "The task as it was then.")
    server.kill()
    row = f"'nightly', {PAST}, {PAST}, 'starting', '@bot/{id}', NULL"
    reins.query(f"INSERT INTO schedule_runs VALUES ({row})")
    server.start()
    assert finished_run(bot, PAST)["job"] == id
    assert bot.wait(id)["task"] == ("The task as it was then." if has_job else "Tidy up.")
    assert job_ids(bot) == [id]


@pytest.mark.long
def test_only_the_latest_runs_are_kept(reins, server, bot):
    wait_for(lambda: schedule(bot)["due"])
    rows = [f"('nightly', {n}, {n}, 'failed', NULL, 'no')" for n in range(2, 200)]
    rows.append("('nightly', 1, 1, 'started', '@bot/gone', NULL)")
    reins.query(f"INSERT INTO schedule_runs VALUES {', '.join(rows)}")
    assert fire(reins, bot)["outcome"] == "started"
    assert reins.query("SELECT count(*) AS n, min(due) FROM schedule_runs") == [(100, 101)]


@pytest.mark.long
def test_several_servers_that_are_killed_run_each_time_once(reins, postgres, nightly):
    servers, chance = Servers(reins, postgres), random.Random(1)
    names = [f"s{n}" for n in range(30)]
    reins.config["schedules"] = {name: nightly for name in names}
    servers.user("bot")

    def count(sql):
        return int(postgres.sql(f"SELECT count(*) FROM {sql}")[0])

    try:
        servers.start()
        wait_for(lambda: count("schedules") == len(names))
        for round in range(1, 6):
            total = round * len(names)
            postgres.sql(f"UPDATE schedules SET due = {PAST + 60 * round}")
            while (begun := count("schedule_runs")) < total:
                if begun > total - len(names):
                    victim = chance.choice(servers.members)
                    victim.kill()
                    victim.start()
            wait_for(lambda n=total: count("jobs WHERE status = 'done'") == n, 180)
            wait_for(lambda: not count("schedule_runs WHERE outcome = 'starting'"))
        started = postgres.sql("SELECT job FROM schedule_runs WHERE outcome = 'started'")
        assert sorted(started) == sorted(postgres.sql("SELECT key FROM jobs"))
        assert len(started) == 5 * len(names) == count("schedule_runs")
    finally:
        servers.close()


@pytest.mark.long
def test_the_manuals_example_on_the_real_clock(reins, server):
    example = (ROOT / "docs/schedules.md").read_text().split("```json\n")[1].split("```")[0]
    reins.config["schedules"] = json.loads(example)["schedules"]
    reins.config["schedules"]["nightly"]["cron"] = "* * * * *"
    reins.model.script = by_turn()
    bot = server.user("bot")
    run = wait_for(lambda: [x for x in schedule(bot)["runs"] if x["job"]], 90, every=0.2)[0]
    assert run["due"] % 60 == 0 and run["due"] <= run["time"] <= time.time()
    bot.wait(run["job"])


@pytest.mark.long
def test_who_sees_a_schedule(reins, server, bot):
    ann, admin = server.user("ann", "dev"), server.user("admin", admin=True)
    assert ann.get("/v1/schedules") == {"schedules": []}
    ann.get("/v1/schedules?name=nightly", 404)
    assert schedule(admin)["task"] == schedule(bot)["task"] == "Tidy up."


def test_the_commands(reins, transport, nightly):
    reins.config.setdefault("projects", {"app": {"path": str(reins.project)}})
    nightly.update(cron="30 2 * * *", timezone="Europe/Berlin")
    reins.env["TZ"] = "Europe/Berlin"
    assert "30 2 * * *  Europe/Berlin" in reins("schedule", "ls").out
    shown = reins("schedule", "show", "nightly", "--from", "2030-03-30").out
    assert "  2030-03-30 02:30\n  2030-04-01 02:30\n" in shown and "It has not run yet." in shown
    assert "no schedule" in reins("schedule", "show", "other", code=2).err
    assert "not a date" in reins("schedule", "show", "nightly", "--from", "soon", code=2).err


def test_a_wrong_schedule_is_refused(reins, server, nightly):
    for change, message in [
        ({"cron": "@daily"}, "nightly.cron: a cron expression needs 5 fields, not 1"),
        ({"cron": "0 24 * * *"}, 'hour is "24"'),
        ({"cron": "0 0 30 2 *"}, "never matches"),
        ({"timezone": "Mars/Olympus"}, 'nightly.timezone: there is no time zone "Mars/Olympus"'),
        ({"agent": "nobody"}, "nightly.agent"),
        ({"project": None}, "needs a project"),
    ]:
        entry = {key: value for key, value in (nightly | change).items() if value}
        reins.config["schedules"] = {"nightly": entry}
        assert message in reins("check", code=2).err


# Among them are changes at midnight, by half an hour, by two hours, and several times a year.
ZONES = """UTC America/New_York Europe/Berlin Europe/Dublin America/Santiago America/Havana
    Australia/Lord_Howe Asia/Kathmandu Pacific/Chatham Africa/Casablanca Antarctica/Troll
    Pacific/Apia America/St_Johns Etc/GMT+12""".split()


def random_field(chance, low, high, names=""):
    def member():
        first = chance.randint(low, high - 1)
        last = chance.randint(first + 1, high)
        name = names[3 * (first - low) :][:3] or first
        step = chance.randint(2, max(2, high // 2))
        return chance.choice([first, last, name, f"{first}-{last}/{step}", f"{first}-{last}"])

    if chance.random() < 0.2:
        return f"*/{chance.randint(2, max(2, high // 2))}"
    return ",".join(str(member()) for _ in range(chance.choice([1, 1, 2, 3])))


def random_expression(chance):
    def sometimes(share, *bounds):
        return random_field(chance, *bounds) if chance.random() < share else "*"

    hour = chance.choice(["*", "0", "1", "2", "0-3", "23", random_field(chance, 0, 23)])
    month = sometimes(0.2, 1, 12, "JANfebMaraprmayjunjulaugsepoctnovdec")
    days = sometimes(0.25, 1, 28), sometimes(0.25, 0, 6, "sunMONtuewedthufrisat")
    expression = f"{sometimes(0.9, 0, 59)} {hour} {days[0]} {month} {days[1]}"
    # croniter takes a list of all weekdays for "*", which changes how the two kinds of day combine.
    is_ambiguous = days[1] != "*" and croniter.expand(expression)[0][4] in (["*"], [*range(7)])
    return random_expression(chance) if is_ambiguous else expression


def expected_times(expression, zone, after):
    """croniter gives the wall clock's matches, and zoneinfo the moments at which it shows each."""
    margin = timedelta(hours=3)
    start = datetime.fromtimestamp(after, zone).replace(tzinfo=None) - margin
    matches, found, end = croniter(expression, start), set(), datetime.max
    while (wall := matches.get_next(datetime)) < end:
        for fold in (0, 1):
            moment = wall.replace(tzinfo=zone, fold=fold).timestamp()
            if moment > after and datetime.fromtimestamp(moment, zone).replace(tzinfo=None) == wall:
                found.add(moment)
        if len(found) >= 5:
            end = min(end, wall + margin)
    return sorted(found)[:5]


def moment_before_a_change(chance, zone):
    """Years after 2037 are not listed in a zone's file, and come from its rule."""
    day = datetime(chance.choice([2011, 2024, 2031, 2045, 2099]), 1, 1, tzinfo=UTC).timestamp()
    hours = range(int(day), int(day) + 366 * 86400, 6 * 3600)
    offsets = [datetime.fromtimestamp(at, zone).utcoffset() for at in hours]
    changes = [at for at, old, new in zip(hours, offsets, offsets[1:], strict=False) if old != new]
    return chance.choice(changes or hours) + chance.randint(-12 * 3600, 6 * 3600)


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.long) for n in (1, 2, 3))])
def test_times_agree_with_croniter_and_zoneinfo(reins, server, nightly, seed):
    chance = random.Random(seed)
    cases = {
        f"s{n}": nightly | {"cron": random_expression(chance), "timezone": chance.choice(ZONES)}
        for n in range(1500 if seed else 60)
    }
    reins.config["schedules"] = {
        name: case | {"user": "nobody"} for name, case in cases.items()
    }  # so that none starts a job
    admin = server.user("admin", admin=True)
    for name, case in cases.items():
        zone = ZoneInfo(case["timezone"])
        after = moment_before_a_change(chance, zone)
        [found] = admin.get(f"/v1/schedules?name={name}&after={after}")["schedules"]
        assert found["upcoming"] == expected_times(case["cron"], zone, after), (case, after)
