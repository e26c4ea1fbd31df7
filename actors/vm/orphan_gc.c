#include "actors/vm/orphan_gc.h"

#include "actors/vm/home_server.h"
#include "actors/vm/setup_cache.h"
#include "base/clock.h"
#include "store/vm_records.h"

struct sweeping {
    struct vm_sweep *sweep;
    const atomic_bool *cancelled;
    char *key; /* a VM is taken first, so that no two end it and no job gets it meanwhile */
    double began;
};

static void count(struct sweeping *s, const cJSON *record, int result)
{
    if (!json_get(record, "is_copy") && !json_get(record, "is_gone"))
        ++*(result == 0 ? &s->sweep->destroyed : &s->sweep->left);
}

/* The job must learn that its VM is gone, or it would run its open command once more. */
static void leave_marker(struct store *store, const cJSON *record, const char *job)
{
    static const char *const kept[] = {"entry", "created", "ready", "settings"};
    cJSON *marker = cJSON_CreateObject();
    char *name =
        xformat("%s-%s", json_string(record, "name", ""), json_string(record, "lease", ""));
    struct error ignored;
    for (size_t i = 0; i < COUNT(kept); i++)
        json_set(marker, kept[i], cJSON_Duplicate(json_get(record, kept[i]), true));
    json_set_string(marker, "name", name);
    json_set_string(marker, "job", job);
    json_set_bool(marker, "is_gone", true);
    store_vm_add(store, marker, &ignored);
    cJSON_Delete(marker);
    free(name);
}

/* For the VM of a job that is parked or was cut off. Its wait is counted from the first sweep
 * that sees it so, since nobody knows when its owner went. */
static bool still_waits(struct sweeping *s, const cJSON *record)
{
    const char *state = json_string(record, "state", "");
    const cJSON *settings = json_get(record, "settings");
    struct error ignored;
    if (streq(state, "running"))
        store_vm_mark(s->sweep->store, json_string(record, "name", ""), "unattended", s->began,
                      &ignored);
    return json_get(record, "is_gone") || streq(state, "running") ||
           s->began - json_number(record, "since", 0) < (streq(state, "asleep")
                                                             ? vm_idle_destroy_s(settings)
                                                             : vm_orphan_timeout_s(settings));
}

static void sweep_record(struct sweeping *s, cJSON *record)
{
    struct store *store = s->sweep->store;
    struct error ignored;
    char *job = xstrdup(json_string(record, "job", ""));
    bool is_held =
        starts_with(job, OWNER_KEPT) || streq(job, OWNER_COPIES) || store_is_locked(store, job);
    bool is_awaited = !is_held && json_bool(record, "ready", false) && json_get(record, "entry") &&
                      record_owner_lives(store, job);
    if (!is_held && !(is_awaited && still_waits(s, record)) &&
        store_vm_take(store, record, s->key, &ignored) > 0) {
        if (is_awaited)
            leave_marker(store, record, job);
        count(s, record, record_give_up(store, record, s->cancelled, &ignored));
    }
    free(job);
}

/* A sweep can take minutes, in which a listed VM may have become ready and lost its owner. */
static void sweep_afresh(struct sweeping *s, const char *name)
{
    struct error ignored;
    cJSON *record = NULL;
    store_vm_get(s->sweep->store, name, &record, &ignored);
    if (record && !(record_lasts(record) && home_server_is_other(s->sweep->store, record)))
        sweep_record(s, record);
    cJSON_Delete(record);
}

/* A record is stored before its VM is made, so one that is listed first and has none is a leak. */
static void sweep_unrecorded(struct sweeping *s, const cJSON *entry, const char *prefix)
{
    struct store *store = s->sweep->store;
    struct vm_spec spec = {.settings = entry, .state = store->folder, .cancelled = s->cancelled};
    cJSON *found = cJSON_CreateArray(), *vm;
    struct error ignored;
    if (driver_for(entry)->list)
        driver_for(entry)->list(&spec, found, &ignored);
    cJSON_ArrayForEach(vm, found) {
        json_set_string(vm, "job", s->key);
        json_set(vm, "settings", cJSON_Duplicate(entry, true));
        cJSON_DeleteItemFromObjectCaseSensitive(json_get(vm, "settings"), "env");
        home_server_note(store, vm);
        if (starts_with(json_string(vm, "name", ""), prefix) &&
            store_vm_add(store, vm, &ignored) > 0)
            count(s, vm, record_destroy(store, vm, s->cancelled, &ignored));
    }
    cJSON_Delete(found);
}

int orphan_gc_run(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct vm_sweep *sweep = body;
    struct store *store = sweep->store;
    struct sweeping s = {sweep, cancelled, record_new_owner(store, "/sweep-", err), clock_wall()};
    if (!s.key)
        return -1;
    struct buf prefix = {0};
    cJSON *records = cJSON_CreateArray(), *item;
    int result =
        record_prefix(store, &prefix, err) < 0 ? -1 : store_vm_list(store, NULL, records, err);
    cJSON_ArrayForEach(item, records)
        sweep_afresh(&s, json_string(item, "name", ""));
    if (records->child)
        setup_cache_trim(store, sweep->frees_copies, cancelled);
    cJSON_ArrayForEach(item, sweep->entries)
        if (result == 0)
            sweep_unrecorded(&s, item, prefix.data);
    /* Another server may have struck off a box, which needs no entry in the config. */
    if (result == 0 && store_is_shared(store)) {
        cJSON *plain = cJSON_CreateObject();
        sweep_unrecorded(&s, plain, prefix.data);
        cJSON_Delete(plain);
    }
    drivers_sweep(store->folder);
    store_unlock(store, s.key);
    cJSON_Delete(records);
    buf_release(&prefix);
    free(s.key);
    return result;
}

void orphan_gc_release(void *body)
{
    cJSON_Delete(((struct vm_sweep *)body)->entries);
}
