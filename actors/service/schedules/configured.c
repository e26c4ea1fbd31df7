/* The config's "schedules". A run is submitted like any other job, as the schedule's user. */
#include "actors/service/schedules/firing.h"
#include "base/clock.h"
#include "base/cron.h"
#include "store/job_key.h"

static const struct schedule *find(const struct schedules *stored, const char *key)
{
    for (size_t i = 0; i < stored->count; i++)
        if (streq(stored->items[i].key, key))
            return &stored->items[i];
    return NULL;
}

static int add_change(struct schedules *changes, const cJSON *entry, const struct schedule *stored,
                      struct error *err)
{
    const char *cron = json_string(entry, "cron", ""),
               *zone = json_string(entry, "timezone", "UTC");
    if (stored && streq(stored->cron, cron) && streq(stored->timezone, zone))
        return 0;
    struct schedule *change = PUSH(changes->items, changes->count);
    *change = (struct schedule){
        .key = xstrdup(entry->string), .cron = xstrdup(cron), .timezone = xstrdup(zone)};
    return cron_next(cron, zone, clock_wall(), &change->due, 1, err);
}

/* A change with no expression is a removal. */
static int store_changes(struct store *store, const struct schedules *changes, struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    for (size_t i = 0; i < changes->count; i++) {
        if (changes->items[i].cron)
            schedule_put(writing, &changes->items[i]);
        else
            schedule_remove(writing, changes->items[i].key);
    }
    return database_end(writing);
}

int schedules_load(struct store *store, const struct config *config, bool is_new, struct error *err)
{
    const cJSON *entries = json_get(config->root, "schedules"), *entry;
    struct schedules stored = {0}, changes = {0};
    if (!is_new && !entries)
        return 0;
    int result = schedules_list_configured(store, &stored, err);
    cJSON_ArrayForEach(entry, entries) {
        const struct schedule *old = find(&stored, entry->string);
        if (result == 0 && (is_new || !old))
            result = add_change(&changes, entry, old, err);
    }
    for (size_t i = 0; is_new && i < stored.count; i++)
        if (!json_get(entries, stored.items[i].key))
            PUSH(changes.items, changes.count)->key = xstrdup(stored.items[i].key);
    if (result == 0 && changes.count)
        result = store_changes(store, &changes, err);
    schedules_release(&stored);
    schedules_release(&changes);
    return result;
}

static const cJSON *entry_of(const struct firing *firing)
{
    return config_entry(firing->config, "schedules", firing->key);
}

/* Also sets the key of the run's job, which depends on the user. */
static int find_user(struct firing *firing, struct caller *caller, struct error *err)
{
    const char *user = json_string(entry_of(firing), "user", "");
    char stamp[32];
    struct tm parts;
    if (users_get_configured(firing->store, "the schedule's", user, caller, err) < 0)
        return -1;
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M",
             gmtime_r(&(time_t){(time_t)firing->run.due}, &parts));
    char *id = xformat("%s-%s", firing->key, stamp);
    free(firing->run.job);
    firing->run.job = job_key_for_user(caller->account, id);
    free(id);
    return 0;
}

static int name_job(struct firing *firing, struct error *err)
{
    struct caller caller = {0};
    bool has_failed = find_user(firing, &caller, err) < 0 && err->kind != ERR_DENIED;
    caller_release(&caller);
    return has_failed ? -1 : 0;
}

static int submit(struct firing *firing, struct error *err)
{
    static const char *const copied[] = {"task", "project", "agent", "share"};
    const cJSON *entry = entry_of(firing);
    if (!entry)
        return error_set(err, ERR_NOT_FOUND, NULL, "the config no longer has this schedule");
    struct service_call call = {.operation = OP_SUBMIT,
                                .store = firing->store,
                                .config = firing->config,
                                .cancelled = firing->cancelled,
                                .params = cJSON_CreateObject()};
    for (size_t i = 0; i < COUNT(copied); i++)
        json_set_string(call.params, copied[i], json_string(entry, copied[i], NULL));
    int result = find_user(firing, &call.caller, err);
    if (result == 0) {
        json_set_string(call.params, "id", job_id_of(firing->run.job));
        result = service_run(&call, err);
    }
    service_call_release(&call);
    return result;
}

static int start(struct firing *firing, const char *running, struct error *err)
{
    cJSON *job = NULL;
    if (firing->is_resumed && firing->run.job &&
        store_summary(firing->store, firing->run.job, &job, err) < 0)
        return -1;
    bool exists = job != NULL;
    cJSON_Delete(job);
    if (!exists && running)
        firing_skip(firing, running);
    else if (exists || submit(firing, err) == 0)
        firing->run.outcome = RUN_STARTED;
    else if (firing_fail(firing, err) < 0)
        return -1;
    return firing_finish(firing, err);
}

const struct schedule_kind configured_schedule_kind = {name_job, start};
