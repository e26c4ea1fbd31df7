/* Lists schedules with their next and their latest runs. Of the config's, a user sees those that
 * run as them, and an admin all. A deployment is seen only by its owner and the operator. */
#include "actors/service/internal.h"
#include "base/clock.h"
#include "base/cron.h"
#include "store/job/summary.h"
#include "store/job_access.h"
#include "store/job_key.h"
#include "store/schedules.h"

#define UPCOMING 5
#define MAX_TIME 32503680000 /* the year 3000 */

struct listing {
    struct service_call *call;
    const char *name; /* the only one to list, or NULL */
    int64_t after;    /* 0 for what is really due next */
    int64_t runs;
    cJSON *items;
};

static bool sees_all(const struct service_call *call)
{
    return call_is_operator(call) || call->caller.admin;
}

static void add_run(const struct listing *listing, const struct schedule_run *run, cJSON *runs)
{
    const struct service_call *call = listing->call;
    char *account = run->job ? job_account_of(run->job) : NULL;
    /* The schedule may have had another user before. */
    bool is_visible = sees_all(call) || streq(account, call->caller.account);
    free(account);
    if (!is_visible)
        return;
    cJSON *item = json_push(runs), *job = NULL;
    struct error gone;
    if (run->outcome == RUN_STARTED)
        job = access_get_job(call->store, call->caller.user, run->job, &gone);
    if (job && call_is_operator(call))
        result_correct_status(job, call->store, run->job);
    json_set_number(item, "due", run->due);
    json_set_number(item, "time", run->time);
    json_set_string(item, "outcome", run_outcome_name(run->outcome));
    json_set_string(item, "job", run->outcome == RUN_STARTED ? job_id_of(run->job) : NULL);
    json_set_string(item, "status", json_string(job, "status", NULL));
    json_set_string(item, "reason", run->reason);
    cJSON_Delete(job);
}

static int add_runs(const struct listing *listing, const char *key, cJSON *item, struct error *err)
{
    struct schedule_runs found = {0};
    cJSON *runs = json_set(item, "runs", cJSON_CreateArray());
    int result = schedule_runs_list(listing->call->store, key, listing->runs, &found, err);
    for (size_t i = 0; i < found.count; i++)
        add_run(listing, &found.items[i], runs);
    schedule_runs_release(&found);
    return result;
}

/* `due` is the stored time, which is in the past while no server runs, or 0. */
static int add_times(const struct listing *listing, cJSON *item, double due, struct error *err)
{
    double times[UPCOMING], after = listing->after ? (double)listing->after : clock_wall();
    if (cron_next(json_string(item, "cron", ""), json_string(item, "timezone", ""), after, times,
                  UPCOMING, err) < 0)
        return -1;
    json_set(item, "due", due ? cJSON_CreateNumber(due) : NULL);
    json_set(item, "upcoming", cJSON_CreateDoubleArray(times, UPCOMING));
    return 0;
}

static int add_configured(const struct listing *listing, const cJSON *entry, struct error *err)
{
    static const char *const copied[] = {"user", "cron", "task", "project", "agent"};
    const struct service_call *call = listing->call;
    struct schedule stored = {0};
    if ((listing->name && !streq(listing->name, entry->string)) ||
        (!sees_all(call) && !streq(json_string(entry, "user", ""), call->caller.user)))
        return 0;
    const char *zone = json_string(entry, "timezone", "UTC");
    cJSON *item = json_push(listing->items);
    json_set_string(item, "name", entry->string);
    json_set_string(item, "kind", "config");
    for (size_t i = 0; i < COUNT(copied); i++)
        json_set_string(item, copied[i], json_string(entry, copied[i], NULL));
    json_set_string(item, "timezone", zone);
    int result = schedule_get(call->store, entry->string, &stored, err);
    bool is_loaded =
        streq(stored.cron, json_string(entry, "cron", "")) && streq(stored.timezone, zone);
    if (result == 0)
        result = add_times(listing, item, is_loaded ? stored.due : 0, err);
    schedule_release(&stored);
    return result < 0 ? -1 : add_runs(listing, entry->string, item, err);
}

static int add_deployment(const struct listing *listing, const struct schedule *schedule,
                          struct error *err)
{
    const char *id = schedule->key + 1;
    if (listing->name && !streq(listing->name, id))
        return 0;
    cJSON *item = json_push(listing->items);
    json_set_string(item, "name", id);
    json_set_string(item, "kind", "deployment");
    json_set_string(item, "user", or_default(listing->call->caller.user, schedule->owner));
    json_set_string(item, "cron", schedule->cron);
    json_set_string(item, "timezone", schedule->timezone);
    if (add_times(listing, item, schedule->due, err) < 0)
        return -1;
    return add_runs(listing, schedule->key, item, err);
}

int op_list_schedules(struct service_call *call, struct error *err)
{
    struct listing listing = {.call = call,
                              .name = param_text(call, "name"),
                              .runs = 1,
                              .items = json_set(call->reply, "schedules", cJSON_CreateArray())};
    struct schedules owned = {0};
    const cJSON *entry;
    if (param_count(call, "after", 1, MAX_TIME, &listing.after, err) < 0 ||
        param_count(call, "runs", 0, MAX_KEPT_RUNS, &listing.runs, err) < 0)
        return -1;
    cJSON_ArrayForEach(entry, json_get(call->config->root, "schedules"))
        if (add_configured(&listing, entry, err) < 0)
            return -1;
    int result = schedules_list_owned(call->store, call->caller.account, &owned, err);
    for (size_t i = 0; result == 0 && i < owned.count; i++)
        result = add_deployment(&listing, &owned.items[i], err);
    schedules_release(&owned);
    if (result == 0 && listing.name && !listing.items->child)
        return error_set(err, ERR_NOT_FOUND, "`reins schedule ls` lists them.",
                         "there is no schedule \"%.100s\"", listing.name);
    return result;
}
