#include "actors/vm/orphan_gc.h"

#include "actors/vm/eviction.h"
#include "actors/vm/home_server.h"
#include "actors/vm/operations.h"
#include "actors/vm/saved_state.h"
#include "base/clock.h"
#include "base/log.h"

struct collector {
    struct vm_sweep *sweep;
    const atomic_bool *cancelled;
    /* The collector becomes a VM's owner before it destroys it, so that nobody else takes or
     * destroys the VM in the meantime. */
    char *key;
    double started_at;
};

static void release_orphan(struct collector *gc, const struct vm_record *record)
{
    struct error err;
    int result = vm_op_release(gc->sweep->store, record, gc->cancelled, &err);
    if (result < 0)
        log_failure(LOG_WARN, &err, "cannot destroy the orphaned VM %s", record->name);
    if (!record_is_vm(record))
        return;
    if (result < 0)
        gc->sweep->left++;
    else
        gc->sweep->destroyed++;
}

/* The job must learn that its VM is gone, or it would run its open command a second time. */
static void leave_marker(struct store *store, const struct vm_record *record, const char *job)
{
    struct vm_record *marker = record_new();
    struct error err;
    free(marker->name);
    marker->name = xformat("%s-%s", record->name, record->workspace_id ? record->workspace_id : "");
    string_set(&marker->owner, job);
    string_set(&marker->entry, record->entry);
    record_set_settings(marker, record->settings);
    marker->created = record->created;
    marker->ready = record->ready;
    marker->is_gone = true;
    if (record_add(store, marker, &err) < 0)
        log_failure(LOG_ERROR, &err, "cannot record that the VM %s is gone", record->name);
    record_free(marker);
}

/* Returns true if the VM of a parked or interrupted job should still wait for it. Nobody knows when
 * the job's process went away, so the wait counts from the first collection that notices. */
static bool should_wait(struct collector *gc, const struct vm_record *record)
{
    struct error err;
    double waited_s = gc->started_at - record->since;
    switch (record->state) {
    case VM_STATE_RUNNING:
        if (record_mark(gc->sweep->store, record->name, VM_STATE_UNATTENDED, gc->started_at, &err) <
            0)
            log_failure(LOG_WARN, &err, "cannot store the state of the VM %s", record->name);
        break;
    case VM_STATE_ASLEEP:
        return record->is_gone || waited_s < vm_idle_destroy_s(record->settings);
    case VM_STATE_UNATTENDED:
        return record->is_gone || waited_s < vm_orphan_timeout_s(record->settings);
    }
    return true;
}

static void collect_record(struct collector *gc, struct vm_record *record)
{
    struct store *store = gc->sweep->store;
    if (starts_with(record->owner, OWNER_KEPT) || streq(record->owner, OWNER_SNAPSHOTS) ||
        store_is_locked(store, record->owner))
        return;
    bool job_may_return =
        record->ready && record->entry && record_owner_lives(store, record->owner);
    if (job_may_return && should_wait(gc, record))
        return;
    char *job = xstrdup(record->owner);
    if (record_try_take(store, record, gc->key)) {
        if (job_may_return) {
            leave_marker(store, record, job);
            free(saved_state_rescue(store, record, job, gc->cancelled));
        }
        release_orphan(gc, record);
    }
    free(job);
}

/* The record is read again, because a collection can take minutes. In that time a listed VM may
 * have become ready and then lost its job's process. */
static void collect_named(struct collector *gc, const char *name)
{
    struct store *store = gc->sweep->store;
    struct vm_record *record = NULL;
    struct error err;
    if (record_get(store, name, &record, &err) < 0)
        log_failure(LOG_WARN, &err, "cannot read the record of the VM %s", name);
    if (record && !(record_outlasts_jobs(record) && home_server_is_other(store, record)))
        collect_record(gc, record);
    record_free(record);
}

static void collect_if_unrecorded(struct collector *gc, struct vm_record *record,
                                  const cJSON *settings)
{
    struct error err;
    string_set(&record->owner, gc->key);
    record_set_settings(record, settings);
    home_server_set(gc->sweep->store, record);
    int added = record_add(gc->sweep->store, record, &err);
    if (added < 0)
        log_failure(LOG_WARN, &err, "cannot check whether the VM %s has a record", record->name);
    if (added > 0)
        release_orphan(gc, record);
}

/* A record is stored before its VM is created. So if the driver lists a VM, and it has no record
 * after that, it has leaked. */
static void collect_unrecorded(struct collector *gc, const cJSON *settings, const char *prefix)
{
    const struct driver *driver = driver_for(settings);
    struct vm_spec spec = {
        .settings = settings, .state = gc->sweep->store->folder, .cancelled = gc->cancelled};
    cJSON *found = cJSON_CreateArray();
    struct error err;
    if (driver->list && driver->list(&spec, found, &err) < 0)
        log_failure(LOG_DEBUG, &err, "the driver %s cannot list its VMs", driver->name);
    while (found->child) {
        struct vm_record *record = record_parse(cJSON_DetachItemViaPointer(found, found->child));
        if (starts_with(record->name, prefix))
            collect_if_unrecorded(gc, record, settings);
        record_free(record);
    }
    cJSON_Delete(found);
}

static void collect_all_unrecorded(struct collector *gc, const char *prefix)
{
    const cJSON *settings;
    cJSON_ArrayForEach(settings, gc->sweep->entries)
        collect_unrecorded(gc, settings, prefix);
    /* Another server may have removed the record of one of our local sandboxes. Those need no entry
     * in the config. */
    if (store_is_shared(gc->sweep->store)) {
        cJSON *local = cJSON_CreateObject();
        collect_unrecorded(gc, local, prefix);
        cJSON_Delete(local);
    }
}

/* The records are listed again, since the collection may have taken long. */
static void sweep_drivers(struct store *store)
{
    struct vm_record_list records = {0};
    struct list names = {0};
    struct error err;
    int result = record_list(store, NULL, &records, &err);
    for (size_t i = 0; i < records.count; i++)
        list_add(&names, records.items[i]->name);
    if (result < 0)
        log_failure(LOG_WARN, &err, "cannot clean up after the VMs that have exited");
    else
        drivers_sweep(store->folder, &names);
    record_list_release(&records);
    list_release(&names);
}

int orphan_gc_run(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct vm_sweep *sweep = body;
    struct store *store = sweep->store;
    struct collector gc = {.sweep = sweep,
                           .cancelled = cancelled,
                           .key = record_new_owner(store, "/sweep-", err),
                           .started_at = clock_wall()};
    if (!gc.key)
        return -1;
    struct buf prefix = {0};
    struct vm_record_list records = {0};
    int result = record_prefix(store, &prefix, err);
    if (result == 0)
        result = record_list(store, NULL, &records, err);
    for (size_t i = 0; i < records.count; i++)
        collect_named(&gc, records.items[i]->name);
    eviction_run(store, sweep->frees_copies, cancelled);
    if (result == 0)
        collect_all_unrecorded(&gc, prefix.data);
    sweep_drivers(store);
    store_unlock(store, gc.key);
    record_list_release(&records);
    buf_release(&prefix);
    free(gc.key);
    return result;
}

void orphan_gc_release(void *body)
{
    cJSON_Delete(((struct vm_sweep *)body)->entries);
}
