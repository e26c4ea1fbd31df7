#include "actors/server/allotment.h"

#include "actors/server/rights.h"
#include "actors/store/access.h"
#include "actors/store/queue.h"
#include "base/clock.h"

#define DEFAULT_USER_SLOTS 32
/* So that the first jobs need not wait until thousands more are taken. */
#define TAKEN_MOST 64

static void release(void *body)
{
    struct allotment *a = body;
    generation_drop(a->generation);
    free(a->holder);
    list_release(&a->spenders);
    cJSON_Delete(a->taken);
    cJSON_Delete(a->spent);
}

const struct topic allotment_topic = {"allotment", release};

static cJSON *next_owner(const struct config *config, const cJSON *owners)
{
    cJSON *owner, *best = NULL;
    cJSON_ArrayForEach(owner, owners) {
        double running = json_number(owner, "running", 0);
        double lead = running - json_number(best, "running", 0);
        if (running < server_user_setting(config, json_string(owner, "owner", ""), "slots",
                                          DEFAULT_USER_SLOTS) &&
            (!best || lead < 0 ||
             (!lead && json_number(owner, "served", 0) < json_number(best, "served", 0))))
            best = owner;
    }
    return best;
}

/* Groups and the config may have changed while the job waited. An agent or a project that is just
 * missing is left for the job to find, which then parks. */
static int note_taken(struct allotment *a, const char *key, struct error *err)
{
    struct store *store = a->generation->services.store;
    struct caller owner = {0};
    cJSON *taken = json_push(a->taken), *job = access_get_job(store, NULL, key, err);
    const char *name = json_string(job, "owner", "");
    json_set_string(taken, "key", key);
    json_set_string(taken, "owner", name);
    list_add_once(&a->spenders, name);
    bool allowed = job && people_get(store, name, &owner, err) == 0 &&
                   rights_check_job(store, &a->generation->config, &owner, job, err) == 0;
    bool refused = !allowed && (err->kind == ERR_DENIED || err->kind == ERR_NOT_FOUND);
    bool unknown = !allowed && !refused && err->kind != ERR_USAGE;
    json_set_string(taken, "refusal", refused ? err->cause : NULL);
    json_set_bool(taken, "unchecked", unknown);
    caller_release(&owner);
    cJSON_Delete(job);
    return unknown ? -1 : 0;
}

/* 1 if it has taken one. */
static int take(struct allotment *a, const char *owner, struct error *err)
{
    char *key = NULL;
    int result = queue_take(a->generation->services.store, a->holder, owner, &key, err);
    if (key)
        result = note_taken(a, key, err) < 0 ? -1 : 1;
    free(key);
    return result;
}

static int fill_slots(struct allotment *a, cJSON *owners, struct error *err)
{
    int result;
    /* Being cancelled takes no slot. */
    while ((result = take(a, NULL, err)) > 0 && cJSON_GetArraySize(a->taken) < TAKEN_MOST)
        ;
    cJSON *owner;
    for (int64_t left = MIN(a->free_slots, TAKEN_MOST);
         result >= 0 && left > 0 && (owner = next_owner(&a->generation->config, owners));) {
        left -= result = take(a, json_string(owner, "owner", ""), err);
        json_set_number(owner, "running", json_number(owner, "running", 0) + 1);
        json_set_number(owner, "served", clock_wall());
        if (!result)
            cJSON_Delete(cJSON_DetachItemViaPointer(owners, owner));
    }
    return MIN(result, 0);
}

static int read_spending(struct allotment *a, struct error *err)
{
    for (size_t i = 0; i < a->spenders.count; i++) {
        const char *user = a->spenders.items[i];
        double usd = 0;
        if (server_user_setting(&a->generation->config, user, "usd", -1) < 0)
            continue;
        if (people_spent(a->generation->services.store, user, people_month(), &usd, err) < 0)
            return -1;
        json_set_number(a->spent, user, usd);
    }
    return 0;
}

int allotment_make(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct allotment *a = body;
    struct store *store = a->generation->services.store;
    cJSON *owners = cJSON_CreateArray();
    a->taken = cJSON_CreateArray();
    a->spent = cJSON_CreateObject();
    bool done = (!a->recovers || queue_recover(store, err) == 0) &&
                queue_owners(store, owners, err) == 0 &&
                (!owners->child || fill_slots(a, owners, err) == 0) && read_spending(a, err) == 0;
    cJSON_Delete(owners);
    return done ? 0 : -1;
}
