#include "actors/scheduler/claim.h"

#include <math.h>

#include "actors/scheduler/fair_share.h"
#include "base/clock.h"
#include "base/metrics.h"
#include "store/batches.h"
#include "store/job_access.h"
#include "store/permissions.h"

#define DEFAULT_USER_SLOTS 32
/* The first jobs should not have to wait until thousands more have been taken. */
#define MAX_TAKEN 64

METRIC(queue_wait, .name = "reins_queue_wait_seconds", .type = METRIC_HISTOGRAM,
       .help = "Time that jobs waited for a slot.",
       .labels = {{.name = "kind", .values = METRIC_VALUES("single", "batch")}},
       .bounds = {0.1, 0.5, 1, 5, 15, 30, 60, 120, 300, 900, 3600});

static void release(void *body)
{
    struct claim *claim = body;
    config_snapshot_drop(claim->config_snapshot);
    free(claim->holder);
    monthly_budgets_release(&claim->monthly);
    for (size_t i = 0; i < BUDGET_SCOPES; i++)
        map_release(&claim->listed[i], NULL);
    list_release(&claim->batches);
    list_release(&claim->counted);
    list_release(&claim->lost);
    map_release(&claim->running, NULL);
    for (size_t i = 0; i < claim->job_count; i++) {
        free(claim->jobs[i].key);
        free(claim->jobs[i].owner);
        free(claim->jobs[i].batch);
        free(claim->jobs[i].refusal);
        monthly_budgets_release(&claim->jobs[i].budgets);
    }
    free(claim->jobs);
    for (size_t i = 0; i < claim->spending_count; i++)
        free(claim->spending[i].key);
    free(claim->spending);
}

const struct topic claim_topic = {"claim jobs", release};

static struct store *store_of(const struct claim *claim)
{
    return claim->config_snapshot->services.store;
}

/* Groups and the config may have changed while the job waited. An agent or a project that has left
 * the config is a usage error, which is left for the job to find, so that it parks. */
static int check_owner(struct claim *claim, struct claimed_job *job, struct error *err)
{
    struct store *store = store_of(claim);
    struct caller owner = {0};
    cJSON *summary = access_get_job(store, NULL, job->key, err);
    job->owner = xstrdup(json_string(summary, "owner", ""));
    bool is_allowed =
        summary && users_get(store, job->owner, &owner, err) == 0 &&
        permissions_check_job(store, &claim->config_snapshot->config, &owner, summary, err) == 0;
    if (owner.user)
        monthly_budgets_add_of_user(&job->budgets, &claim->config_snapshot->config, &owner);
    caller_release(&owner);
    cJSON_Delete(summary);
    if (is_allowed || err->kind == ERR_USAGE)
        return 0;
    if (err->kind != ERR_DENIED && err->kind != ERR_NOT_FOUND)
        return -1;
    job->refusal = xstrdup(err->cause);
    return 0;
}

void claim_add_budget(struct claim *claim, enum budget_scope scope, const char *name)
{
    if (map_add(&claim->listed[scope], name))
        monthly_budgets_add(&claim->monthly, &claim->config_snapshot->config, scope, name);
}

static void add_budgets(struct claim *claim, const struct claimed_job *job)
{
    for (size_t i = 0; i < job->budgets.count; i++)
        claim_add_budget(claim, job->budgets.items[i].scope, job->budgets.items[i].name);
    if (*job->batch)
        list_add_once(&claim->batches, job->batch);
}

/* With NULL for `group`, takes a job that is to be cancelled. Returns 1, or 0 if there was none. */
static int take(struct claim *claim, const struct queue_group *group, struct error *err)
{
    struct queue_entry entry = {0};
    int result = group ? queue_take(store_of(claim), claim->holder, group, &entry, err)
                       : queue_take_cancelled(store_of(claim), claim->holder, &entry, err);
    if (result <= 0)
        return result;
    if (group && entry.waited_s >= 0)
        metric_observe(&queue_wait, entry.waited_s, *entry.batch ? "batch" : "single");
    struct claimed_job *job = PUSH(claim->jobs, claim->job_count);
    *job = (struct claimed_job){.key = entry.key, .batch = entry.batch};
    if (check_owner(claim, job, err) < 0)
        return -1;
    add_budgets(claim, job);
    return 1;
}

/* Cancelling a job needs no slot. */
static int take_cancelled(struct claim *claim, struct error *err)
{
    int result = 1;
    while (result > 0 && claim->job_count < MAX_TAKEN)
        result = take(claim, NULL, err);
    return MIN(result, 0);
}

static int fill_slots(struct claim *claim, struct queue_groups *groups, struct error *err)
{
    int64_t left = (int64_t)MIN(claim->free_slots, MAX_TAKEN);
    if (left && store_is_shared(store_of(claim)) && (!claim->does_upkeep || claim->is_unfit)) {
        struct queue_load load = {0};
        if (queue_read_load(store_of(claim), claim->holder, &load, err) < 0)
            return -1;
        if (claim->is_unfit && load.unfit < load.servers)
            return 0;
        left = MIN(left, fair_share_of_cluster(groups, &load));
    }
    while (left > 0) {
        struct queue_group *group = fair_share_next(groups);
        if (!group)
            break;
        int taken = take(claim, group, err);
        if (taken < 0)
            return -1;
        if (taken)
            fair_share_note_taken(groups, group, clock_wall());
        else
            group->waiting = 0; /* another server was quicker */
        left -= taken;
    }
    return 0;
}

static int take_jobs(struct claim *claim, struct error *err)
{
    struct queue_groups groups = {0};
    int result = queue_list_groups(store_of(claim), &groups, err);
    for (size_t i = 0; i < groups.count; i++)
        groups.items[i].user.slots = (int64_t)server_user_setting(
            &claim->config_snapshot->config, groups.items[i].owner, "slots", DEFAULT_USER_SLOTS);
    if (result == 0 && groups.count)
        result = take_cancelled(claim, err);
    if (result == 0 && groups.count)
        result = fill_slots(claim, &groups, err);
    queue_groups_release(&groups);
    return result;
}

/* A sum reads a row for each model request so far, so it is repeated only during upkeep. */
static bool needs_sum(const struct claim *claim, const char *name)
{
    return claim->does_upkeep || !list_has(&claim->counted, name);
}

static int read_batch_spending(struct claim *claim, const char *key, struct error *err)
{
    struct batch_record batch = {0};
    int result = batches_get(store_of(claim), key, &batch, err);
    struct batch_spending *spending = PUSH(claim->spending, claim->spending_count);
    *spending =
        (struct batch_spending){.key = xstrdup(key), .limit = batch.usd > 0 ? batch.usd : INFINITY};
    if (result == 0 && batch.usd > 0 && needs_sum(claim, key))
        result = batches_spent(store_of(claim), &batch, &spending->spent, err);
    batch_record_release(&batch);
    return result;
}

static int read_spending(struct claim *claim, struct error *err)
{
    if (monthly_budgets_read(&claim->monthly, store_of(claim), err) < 0)
        return -1;
    for (size_t i = 0; i < claim->batches.count; i++)
        if (read_batch_spending(claim, claim->batches.items[i], err) < 0)
            return -1;
    return 0;
}

/* A job is held but not running if the database's answer to its claim was lost. */
static int compare_with_held(struct claim *claim, struct error *err)
{
    struct map held = {0};
    int result = queue_list_held(store_of(claim), claim->holder, &held, err);
    MAP_EACH(item, &claim->running)
        if (result == 0 && !map_get(&held, item->key))
            list_add(&claim->lost, item->key);
    MAP_EACH(item, &held)
        if (result == 0 && claim->is_settled && !map_get(&claim->running, item->key))
            result = queue_release(store_of(claim), claim->holder, item->key, QUEUE_AS_BEFORE,
                                   false, err);
    map_release(&held, NULL);
    return result;
}

static int do_upkeep(struct claim *claim, struct error *err)
{
    if (queue_recover(store_of(claim), err) < 0)
        return -1;
    return store_is_shared(store_of(claim)) ? compare_with_held(claim, err) : 0;
}

int claim_run(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct claim *claim = body;
    if (store_is_shared(store_of(claim)))
        queue_set_unfit(store_of(claim), claim->holder, claim->is_unfit);
    if (claim->does_upkeep && do_upkeep(claim, err) < 0)
        return -1;
    if (take_jobs(claim, err) < 0)
        return -1;
    return read_spending(claim, err);
}
