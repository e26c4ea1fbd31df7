#include "actors/vm/setup_cache.h"

#include "actors/vm/home_server.h"
#include "actors/vm/operations.h"
#include "actors/vm/params.h"
#include "base/clock.h"
#include "base/log.h"

/* Entries expire, because a script may fetch the newest version of something. */
#define MAX_AGE_S (7 * 86400)
#define MAX_CACHED_SETUPS 8

/* A clean room must prove that setup works, and a kept VM or a "workdir" is already a cache. */
static bool is_cacheable(const cJSON *params)
{
    const cJSON *settings = json_get(params, "settings");
    if (!driver_for(settings)->save_snapshot || !*json_string(settings, "setup", "") ||
        !json_bool(settings, "cache_setup", true) || !json_get(params, "tree"))
        return false;
    if (json_bool(params, "clean_room", false) || json_bool(settings, "keep", false) ||
        json_get(settings, "workdir"))
        return false;
    /* Such a setup ran on other files than "tree": see vm_setup_undo_applied. */
    return !(json_get(params, "before_job") && json_get(settings, "setup_network"));
}

/* Returns NULL if the machine's setup cannot be cached. */
static char *cache_name(const struct machine *machine)
{
    static const char *const included[] = {"tree",     "repositories", "hide",  "project", "start",
                                           "personal", "dependencies", "owner", NULL};
    static const char *const excluded[] = {"idle_s", "destroy_s", "warm", "slots", NULL};
    if (!is_cacheable(machine->params))
        return NULL;
    struct buf seed = {0};
    struct error err;
    buf_puts(&seed, vm_params_fingerprint(machine->params, included, excluded).text);
    buf_printf(&seed, " %d ", RECORD_VERSION);
    home_server_of(machine->store, json_get(machine->params, "settings"), &seed);
    char *name = record_name(machine->store, seed.data, &err);
    if (!name)
        log_failure(LOG_WARN, &err, "cannot use the setup cache");
    buf_release(&seed);
    return name;
}

static bool is_expired(const struct vm_record *cached)
{
    return cached->created < clock_wall() - MAX_AGE_S;
}

struct vm_record *setup_cache_find(const struct machine *machine)
{
    char *name = cache_name(machine);
    struct vm_record *cached = NULL;
    struct error err;
    if (name && record_get(machine->store, name, &cached, &err) < 0)
        log_failure(LOG_WARN, &err, "cannot read the setup cache");
    free(name);
    if (cached && streq(cached->owner, OWNER_SETUP_CACHE) && !is_expired(cached))
        return cached;
    record_free(cached);
    return NULL;
}

static void save_snapshot(const struct machine *machine, struct vm_record *cached,
                          const atomic_bool *cancelled)
{
    struct store *store = machine->store;
    const cJSON *vm = record_json(machine->record);
    struct vm_spec spec = vm_params_spec(vm, store->folder, cancelled);
    struct error err;
    int result = driver_for(spec.settings)->save_snapshot(&spec, vm, cached->name, &err);
    string_set(&cached->owner, OWNER_SETUP_CACHE);
    if (result == 0 && record_put(store, cached, &err) == 0) {
        log_info("cached the setup of the VM %s as %s", machine->record->name, cached->name);
        return;
    }
    log_failure(err.kind == ERR_NOT_FOUND ? LOG_DEBUG : LOG_WARN, &err,
                "cannot cache the setup of the VM %s", machine->record->name);
    vm_op_discard(store, cached, NULL);
}

void setup_cache_save(const struct machine *machine, const atomic_bool *cancelled)
{
    char *name = machine->record->from ? NULL : cache_name(machine);
    if (!name)
        return;
    struct vm_record *cached = record_copy(machine->record);
    struct error err;
    string_set(&cached->name, name);
    cached->is_snapshot = true;
    /* The job owns the snapshot until it is complete, so it is collected if the job's process
     * dies. */
    int added = record_add(machine->store, cached, &err);
    if (added < 0)
        log_failure(LOG_WARN, &err, "cannot add to the setup cache");
    if (added > 0) {
        save_snapshot(machine, cached, cancelled);
        setup_cache_trim(machine->store, false, cancelled);
    }
    record_free(cached);
    free(name);
}

static bool should_keep(const struct vm_record *cached, const struct vm_record_list *records,
                        bool all)
{
    size_t newer = 0;
    for (size_t i = 0; i < records->count; i++) {
        const struct vm_record *other = records->items[i];
        if (streq(other->from, cached->name))
            return true;
        bool is_same_site = streq(other->site, cached->site);
        if (streq(other->owner, OWNER_SETUP_CACHE) && is_same_site &&
            other->created > cached->created)
            newer++;
    }
    return !all && !is_expired(cached) && newer < MAX_CACHED_SETUPS;
}

void setup_cache_trim(struct store *store, bool all, const atomic_bool *cancelled)
{
    struct vm_record_list records = {0};
    struct error err;
    if (record_list(store, NULL, &records, &err) < 0)
        log_failure(LOG_WARN, &err, "cannot list the cached setups");
    for (size_t i = 0; i < records.count; i++) {
        struct vm_record *record = records.items[i];
        if (streq(record->owner, OWNER_SETUP_CACHE) && !should_keep(record, &records, all) &&
            !home_server_is_other(store, record) && record_try_take(store, record, OWNER_NOBODY))
            vm_op_discard(store, record, cancelled);
    }
    record_list_release(&records);
}
