/* A run takes three steps: write it down and move the due time on, start its job, and store the
 * outcome. The job's id comes from the due time, so after a crash any server can repeat the last
 * two. The lock keeps servers from doing that while the first is still at it. */
#include "actors/service/schedules/firing.h"

#include "base/clock.h"
#include "base/cron.h"
#include "base/log.h"
#include "base/metrics.h"
#include "store/job_key.h"

#define MAX_RUNS_PER_ROUND 20
#define RETRY_WINDOW_S 60

static const char *name_of(const struct firing *firing)
{
    return firing->key + (*firing->key == '/');
}

void firing_skip(struct firing *firing, const char *running)
{
    firing->run.outcome = RUN_SKIPPED;
    firing->run.reason = xformat("the earlier run %s has not finished", job_id_of(running));
}

bool firing_may_pass(const struct error *failure)
{
    return failure->kind == ERR_UNAVAILABLE || failure->kind == ERR_BUSY ||
           failure->kind == ERR_CANCELLED;
}

int firing_fail(struct firing *firing, const struct error *failure)
{
    if (*firing->cancelled ||
        (firing_may_pass(failure) && clock_wall() - firing->run.time < RETRY_WINDOW_S))
        return -1;
    firing->run.outcome = RUN_FAILED;
    firing->run.reason = error_text(failure);
    return 0;
}

int firing_finish(const struct firing *firing, struct error *err)
{
    struct connection *writing = database_begin(firing->store->database, ACCESS_SYNCED, err);
    schedule_run_finish(firing->store, writing, firing->key, &firing->run);
    return database_end(writing);
}

METRIC(runs, .name = "reins_schedule_runs_total", .help = "Times that a schedule was due.",
       .labels = {{.name = "outcome", .values = METRIC_VALUES("started", "skipped", "failed")}});

static void log_outcome(const struct firing *firing)
{
    const struct schedule_run *run = &firing->run;
    const char *not_started = run->outcome == RUN_SKIPPED ? "skipped" : "failed";
    metric_count(&runs, run->outcome == RUN_STARTED ? "started" : not_started);
    if (run->outcome == RUN_STARTED)
        log_for_job(LOG_INFO, run->job, "the schedule %s has started this job", name_of(firing));
    else if (run->outcome == RUN_SKIPPED)
        log_warn("the schedule %s skips a run: %s", name_of(firing), run->reason);
    else
        log_error("the schedule %s cannot start a job: %s", name_of(firing), run->reason);
}

/* The next due time is counted from now, so the times that were missed give one run in all. */
static int begin(struct firing *firing, const struct schedule_kind *kind, struct error *err)
{
    const struct schedule *schedule = &firing->schedule;
    double now = clock_wall(), next;
    if (!schedule->due || schedule->due > now)
        return 0;
    firing->run = (struct schedule_run){.due = schedule->due, .time = now};
    if (cron_next(schedule->cron, schedule->timezone, now, &next, 1, err) < 0 ||
        kind->name_job(firing, err) < 0)
        return -1;
    return schedule_run_begin(firing->store, schedule, &firing->run, next, err);
}

/* Sets *running to `job` if that is still going. `job` may be NULL. */
static int note_if_going(struct store *store, const char *job, const char **running,
                         struct error *err)
{
    bool is_going = false;
    if (job && schedule_job_is_going(store, job, &is_going, err) < 0)
        return -1;
    if (is_going)
        *running = job;
    return 0;
}

static int start(struct firing *firing, const struct schedule_kind *kind, struct error *err)
{
    struct store *store = firing->store;
    struct schedule_run last = {0};
    const char *running = NULL;
    bool is_finished = schedule_run_find(store, firing->key, RUN_STARTED, &last, err) == 0 &&
                       note_if_going(store, last.job, &running, err) == 0 &&
                       note_if_going(store, firing->schedule.manual_job, &running, err) == 0 &&
                       kind->start(firing, running, err) == 0;
    if (is_finished)
        log_outcome(firing);
    schedule_run_release(&last);
    return is_finished ? 0 : -1;
}

/* Returns 1 if there was a run, 0 if there was none, or -1. */
static int fire_locked(struct firing *firing, struct error *err)
{
    const struct schedule_kind *kind =
        *firing->key == '/' ? &deployment_schedule_kind : &configured_schedule_kind;
    if (schedule_get(firing->store, firing->key, &firing->schedule, err) < 0 ||
        schedule_run_find(firing->store, firing->key, RUN_STARTING, &firing->run, err) < 0)
        return -1;
    /* Another server's config has it, and that server will run it. */
    if (firing->schedule.key && !firing->schedule.owner &&
        !config_entry(firing->config, "schedules", firing->key))
        return 0;
    firing->is_resumed = firing->run.due != 0;
    int has_run = firing->is_resumed ? 1 : begin(firing, kind, err);
    if (has_run <= 0)
        return has_run;
    return start(firing, kind, err) < 0 ? -1 : 1;
}

static int fire(struct firing *firing, struct error *err)
{
    char *lock = xformat("/schedule-%s", firing->key);
    int result = 0;
    if (store_lock(firing->store, lock)) {
        result = fire_locked(firing, err);
        store_unlock(firing->store, lock);
    }
    if (result < 0)
        error_context(err, "%s", name_of(firing));
    schedule_release(&firing->schedule);
    schedule_run_release(&firing->run);
    free(lock);
    return result;
}

int schedules_fire_due(struct store *store, const struct config *config,
                       const atomic_bool *cancelled, size_t *fired, struct error *err)
{
    struct list keys = {0};
    int result = schedules_list_due(store, clock_wall(), &keys, err);
    for (size_t i = 0; i < keys.count && *fired < MAX_RUNS_PER_ROUND && !*cancelled; i++) {
        struct firing firing = {
            .store = store, .config = config, .cancelled = cancelled, .key = keys.items[i]};
        struct error failure;
        int has_run = fire(&firing, &failure);
        *fired += has_run > 0;
        if (has_run < 0) {
            *err = failure;
            result = -1;
        }
    }
    list_release(&keys);
    return result;
}
