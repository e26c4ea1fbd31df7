#include "actors/scheduler/fair_share.h"

#include "base/clock.h"
#include "store/job_access.h"
#include "store/permissions.h"
#include "store/queue.h"

#define DEFAULT_USER_SLOTS 32
/* So that the first jobs need not wait until thousands more are taken. */
#define MAX_TAKEN 64

static void release(void *body)
{
    struct fair_share *a = body;
    config_snapshot_drop(a->config_snapshot);
    free(a->holder);
    list_release(&a->spenders);
    list_release(&a->lost);
    map_release(&a->running, NULL);
    cJSON_Delete(a->taken);
    cJSON_Delete(a->spent);
}

const struct topic fair_share_topic = {"allotment", release};

static double slots_of(const struct config *config, const char *owner)
{
    return server_user_setting(config, owner, "slots", DEFAULT_USER_SLOTS);
}

static cJSON *next_owner(const struct config *config, const cJSON *owners)
{
    cJSON *owner, *best = NULL;
    cJSON_ArrayForEach(owner, owners) {
        double running = json_number(owner, "running", 0);
        double lead = running - json_number(best, "running", 0);
        if (running < slots_of(config, json_string(owner, "owner", "")) &&
            (!best || lead < 0 ||
             (!lead && json_number(owner, "served", 0) < json_number(best, "served", 0))))
            best = owner;
    }
    return best;
}

/* Groups and the config may have changed while the job waited. An agent or a project that is just
 * missing is left for the job to find, which then parks. */
static int note_taken(struct fair_share *a, const char *key, struct error *err)
{
    struct store *store = a->config_snapshot->services.store;
    struct caller owner = {0};
    cJSON *taken = json_push(a->taken), *job = access_get_job(store, NULL, key, err);
    const char *name = json_string(job, "owner", "");
    json_set_string(taken, "key", key);
    json_set_string(taken, "owner", name);
    list_add_once(&a->spenders, name);
    bool allowed = job && users_get(store, name, &owner, err) == 0 &&
                   permissions_check_job(store, &a->config_snapshot->config, &owner, job, err) == 0;
    bool refused = !allowed && (err->kind == ERR_DENIED || err->kind == ERR_NOT_FOUND);
    bool unknown = !allowed && !refused && err->kind != ERR_USAGE;
    json_set_string(taken, "refusal", refused ? err->cause : NULL);
    json_set_bool(taken, "unchecked", unknown);
    caller_release(&owner);
    cJSON_Delete(job);
    return unknown ? -1 : 0;
}

/* 1 if it has taken one. */
static int take(struct fair_share *a, const char *owner, struct error *err)
{
    char *key = NULL;
    int64_t slots = owner ? (int64_t)slots_of(&a->config_snapshot->config, owner) : 0;
    int result = queue_take(a->config_snapshot->services.store, a->holder, owner, slots, &key, err);
    if (key)
        result = note_taken(a, key, err) < 0 ? -1 : 1;
    free(key);
    return result;
}

/* Each server takes up to an even share of the jobs that could run. What is left over, since a
 * server is full or deaf, goes to whichever makes its round next. */
static int keep_to_share(struct fair_share *a, const cJSON *owners, struct error *err)
{
    struct store *store = a->config_snapshot->services.store;
    struct queue_load load = {0};
    const cJSON *owner;
    if (!store_is_shared(store) || a->recovers || a->free_slots <= 0)
        return 0;
    if (queue_weigh(store, a->holder, &load, err) < 0)
        return -1;
    if (load.servers < 2)
        return 0;
    int64_t all = load.held;
    cJSON_ArrayForEach(owner, owners) {
        const char *name = json_string(owner, "owner", "");
        int64_t waiting = 0;
        int64_t room = MAX((int64_t)slots_of(&a->config_snapshot->config, name) -
                               json_count(owner, "running", 0),
                           0);
        if (room && queue_length(store, name, &waiting, err) < 0)
            return -1;
        all += MIN(waiting, room);
    }
    a->free_slots = MIN(a->free_slots, (all + load.servers - 1) / load.servers - load.own);
    return 0;
}

static int fill_slots(struct fair_share *a, cJSON *owners, struct error *err)
{
    int result;
    /* Being cancelled takes no slot. */
    while ((result = take(a, NULL, err)) > 0 && cJSON_GetArraySize(a->taken) < MAX_TAKEN)
        ;
    cJSON *owner;
    for (int64_t left = MIN(a->free_slots, MAX_TAKEN);
         result >= 0 && left > 0 && (owner = next_owner(&a->config_snapshot->config, owners));) {
        left -= result = take(a, json_string(owner, "owner", ""), err);
        json_set_number(owner, "running", json_number(owner, "running", 0) + 1);
        json_set_number(owner, "served", clock_wall());
        if (!result)
            cJSON_Delete(cJSON_DetachItemViaPointer(owners, owner));
    }
    return MIN(result, 0);
}

static int read_spending(struct fair_share *a, struct error *err)
{
    for (size_t i = 0; i < a->spenders.count; i++) {
        const char *user = a->spenders.items[i];
        double usd = 0;
        if (server_user_setting(&a->config_snapshot->config, user, "usd", -1) < 0)
            continue;
        if (users_spent(a->config_snapshot->services.store, user, users_month(), &usd, err) < 0)
            return -1;
        json_set_number(a->spent, user, usd);
    }
    return 0;
}

/* A job is held and not running if the answer to its claim was lost. */
static int compare_holdings(struct fair_share *a, struct error *err)
{
    struct store *store = a->config_snapshot->services.store;
    struct map held = {0};
    int result = queue_held(store, a->holder, &held, err);
    MAP_EACH(item, &a->running)
        if (result == 0 && !map_get(&held, item->key))
            list_add(&a->lost, item->key);
    MAP_EACH(item, &held)
        if (result == 0 && a->is_settled && !map_get(&a->running, item->key))
            result = queue_release(store, a->holder, item->key, -1, false, err);
    map_release(&held, NULL);
    return result;
}

int fair_share_make(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct fair_share *a = body;
    struct store *store = a->config_snapshot->services.store;
    cJSON *owners = cJSON_CreateArray();
    a->taken = cJSON_CreateArray();
    a->spent = cJSON_CreateObject();
    bool done = (!a->recovers || queue_recover(store, err) == 0) &&
                (!a->compares || compare_holdings(a, err) == 0) &&
                queue_owners(store, owners, err) == 0 &&
                (!owners->child ||
                 (keep_to_share(a, owners, err) == 0 && fill_slots(a, owners, err) == 0)) &&
                read_spending(a, err) == 0;
    cJSON_Delete(owners);
    return done ? 0 : -1;
}
