#include "store/schedules.h"

#include "base/clock.h"
#include "store/audit.h"
#include "store/job_status.h"

#define SELECT_SCHEDULE "SELECT key, owner, cron, timezone, due, manual_job FROM schedules "
#define SELECT_RUN "SELECT due, time, outcome, job, reason FROM schedule_runs WHERE schedule = $1 "
#define ORPHANED_RUN_S (31 * 86400.0)

static const char *const outcome_names[] = {[RUN_STARTING] = "starting",
                                            [RUN_STARTED] = "started",
                                            [RUN_SKIPPED] = "skipped",
                                            [RUN_FAILED] = "failed"};

const char *run_outcome_name(enum run_outcome outcome)
{
    return outcome_names[outcome];
}

void schedule_release(struct schedule *schedule)
{
    free(schedule->key);
    free(schedule->owner);
    free(schedule->cron);
    free(schedule->timezone);
    free(schedule->manual_job);
    *schedule = (struct schedule){0};
}

void schedules_release(struct schedules *schedules)
{
    for (size_t i = 0; i < schedules->count; i++)
        schedule_release(&schedules->items[i]);
    free(schedules->items);
}

void schedule_run_release(struct schedule_run *run)
{
    free(run->job);
    free(run->reason);
    *run = (struct schedule_run){0};
}

void schedule_runs_release(struct schedule_runs *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        schedule_run_release(&runs->items[i]);
    free(runs->items);
}

static struct value time_or_null(double time)
{
    return time ? REAL(time) : NO_REAL;
}

void schedule_put(struct connection *writing, const struct schedule *schedule)
{
    database_send(
        writing,
        "INSERT INTO schedules VALUES ($1, $2, $3, $4, $5, NULL) ON CONFLICT (key) DO UPDATE"
        " SET cron = excluded.cron, timezone = excluded.timezone, due = excluded.due"
        " WHERE schedules.cron <> excluded.cron"
        " OR schedules.timezone <> excluded.timezone"
        " OR schedules.due IS NULL OR excluded.due IS NULL",
        VALUES(TEXT(schedule->key), TEXT(schedule->owner), TEXT(schedule->cron),
               TEXT(schedule->timezone), time_or_null(schedule->due)));
}

void schedule_set_manual_job(struct connection *writing, const char *key, const char *job)
{
    database_send(writing, "UPDATE schedules SET manual_job = $2 WHERE key = $1",
                  VALUES(TEXT(key), TEXT(job)));
}

void schedule_remove(struct connection *writing, const char *key)
{
    if (!database_run(writing, "DELETE FROM schedules WHERE key = $1", VALUES(TEXT(key)), NULL,
                      NULL))
        return;
    database_send(writing,
                  "DELETE FROM schedule_runs WHERE time < $1 AND schedule NOT LIKE '/%'"
                  " AND schedule NOT IN (SELECT key FROM schedules)",
                  VALUES(REAL(clock_wall() - ORPHANED_RUN_S)));
}

static void read_schedule(void *schedule, const struct value *row)
{
    *(struct schedule *)schedule =
        (struct schedule){xstrdup(row[0].bytes), xstrdup(row[1].bytes), xstrdup(row[2].bytes),
                          xstrdup(row[3].bytes), row[4].real,           xstrdup(row[5].bytes)};
}

static void add_schedule(void *context, const struct value *row)
{
    struct schedules *found = context;
    read_schedule(PUSH(found->items, found->count), row);
}

static int read_rows(struct store *store, const char *sql, const struct value *values,
                     row_function *each, void *context, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, sql, values, each, context);
    return database_end(reading);
}

int schedule_get(struct store *store, const char *key, struct schedule *schedule, struct error *err)
{
    return read_rows(store, SELECT_SCHEDULE "WHERE key = $1", VALUES(TEXT(key)), read_schedule,
                     schedule, err);
}

int schedules_list_configured(struct store *store, struct schedules *found, struct error *err)
{
    return read_rows(store, SELECT_SCHEDULE "WHERE owner IS NULL", NULL, add_schedule, found, err);
}

int schedules_list_owned(struct store *store, const char *owner, struct schedules *found,
                         struct error *err)
{
    if (!owner)
        return read_rows(store, SELECT_SCHEDULE "WHERE owner IS NOT NULL ORDER BY owner, key", NULL,
                         add_schedule, found, err);
    return read_rows(store, SELECT_SCHEDULE "WHERE owner = $1 ORDER BY key", VALUES(TEXT(owner)),
                     add_schedule, found, err);
}

static void add_key(void *keys, const struct value *row)
{
    list_add(keys, row[0].bytes);
}

int schedules_list_due(struct store *store, double now, struct list *keys, struct error *err)
{
    return read_rows(store,
                     "SELECT key FROM (SELECT key, due FROM schedules WHERE due <= $1 UNION ALL"
                     " SELECT schedule, due FROM schedule_runs WHERE outcome = 'starting')"
                     " AS waiting GROUP BY key ORDER BY min(due), key",
                     VALUES(REAL(now)), add_key, keys, err);
}

int schedule_run_begin(struct store *store, const struct schedule *schedule,
                       const struct schedule_run *run, double next, struct error *err)
{
    struct value key = TEXT(schedule->key), due = REAL(schedule->due);
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    bool has_begun =
        database_run(
            writing,
            "UPDATE schedules SET due = $3"
            " WHERE key = $1 AND due = $2 AND cron = $4 AND timezone = $5",
            VALUES(key, due, time_or_null(next), TEXT(schedule->cron), TEXT(schedule->timezone)),
            NULL, NULL) &&
        database_run(writing,
                     "INSERT INTO schedule_runs VALUES ($1, $2, $3, 'starting', $4, NULL)"
                     " ON CONFLICT DO NOTHING",
                     VALUES(key, due, REAL(run->time), TEXT(run->job)), NULL, NULL);
    return database_end(writing) < 0 ? -1 : has_begun;
}

/* The last run that started stays, since its job decides whether the next one is skipped. */
static void drop_old_runs(struct connection *writing, const char *key)
{
    database_send(writing,
                  "DELETE FROM schedule_runs WHERE schedule = $1 AND due <= (SELECT due FROM"
                  " schedule_runs WHERE schedule = $1 ORDER BY due DESC LIMIT 1 OFFSET $2)"
                  " AND due <> (SELECT coalesce(max(due), 0) FROM schedule_runs"
                  " WHERE schedule = $1 AND outcome = 'started')",
                  VALUES(TEXT(key), INTEGER(MAX_KEPT_RUNS)));
}

void schedule_run_finish(struct store *store, struct connection *writing, const char *key,
                         const struct schedule_run *run)
{
    const char *outcome = run_outcome_name(run->outcome);
    if (!database_run(
            writing,
            "UPDATE schedule_runs SET outcome = $3, job = $4, reason = $5"
            " WHERE schedule = $1 AND due = $2 AND outcome = 'starting'",
            VALUES(TEXT(key), REAL(run->due), TEXT(outcome), TEXT(run->job), TEXT(run->reason)),
            NULL, NULL))
        return;
    drop_old_runs(writing, key);
    if (run->outcome == RUN_STARTED)
        audit_write(store, writing, run->job, AUDIT_REINS, "schedule",
                    audit_data("schedule", key + (*key == '/'), NULL));
}

static void read_run(void *context, const struct value *row)
{
    struct schedule_run *run = context;
    *run = (struct schedule_run){.due = row[0].real,
                                 .time = row[1].real,
                                 .job = xstrdup(row[3].bytes),
                                 .reason = xstrdup(row[4].bytes)};
    for (size_t i = 0; i < COUNT(outcome_names); i++)
        if (streq(outcome_names[i], row[2].bytes))
            run->outcome = (enum run_outcome)i;
}

int schedule_run_find(struct store *store, const char *key, enum run_outcome outcome,
                      struct schedule_run *run, struct error *err)
{
    return read_rows(store, SELECT_RUN "AND outcome = $2 ORDER BY due DESC LIMIT 1",
                     VALUES(TEXT(key), TEXT(run_outcome_name(outcome))), read_run, run, err);
}

static void add_run(void *context, const struct value *row)
{
    struct schedule_runs *found = context;
    read_run(PUSH(found->items, found->count), row);
}

int schedule_runs_list(struct store *store, const char *key, int64_t max,
                       struct schedule_runs *found, struct error *err)
{
    return read_rows(store, SELECT_RUN "ORDER BY due DESC LIMIT $2",
                     VALUES(TEXT(key), INTEGER(max)), add_run, found, err);
}

int schedule_job_is_going(struct store *store, const char *job, bool *is_going, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    *is_going =
        database_run(reading,
                     "SELECT 1 FROM jobs WHERE key = $1"
                     " AND (status IN (" SQL_JOB_RUNNING ", " SQL_JOB_PARKED ") OR due IS NOT NULL"
                     " AND EXISTS (SELECT 1 FROM mail WHERE job = $1))",
                     VALUES(TEXT(job)), NULL, NULL);
    return database_end(reading);
}
