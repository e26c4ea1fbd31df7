#include "actors/vm/snapshots.h"

#include "actors/vm/eviction.h"
#include "actors/vm/home_server.h"
#include "actors/vm/operations.h"
#include "actors/vm/params.h"
#include "base/clock.h"
#include "base/log.h"
#include "store/vm_records.h"

/* The time of the last use is stored at most this often. */
#define TOUCH_INTERVAL_S 60

static struct vm_record *read_record(struct store *store, const char *name)
{
    struct vm_record *record = NULL;
    struct error err;
    if (record_get(store, name, &record, &err) < 0)
        log_failure(LOG_WARN, &err, "cannot read the record of the snapshot %s", name);
    return record;
}

static bool is_complete(const struct vm_record *record)
{
    return record && streq(record->owner, OWNER_SNAPSHOTS);
}

struct vm_record *snapshots_get(struct store *store, const char *name)
{
    struct vm_record *record = read_record(store, name);
    if (is_complete(record) && !eviction_has_expired(record) &&
        !home_server_is_other(store, record))
        return record;
    record_free(record);
    return NULL;
}

void snapshots_touch(struct store *store, const struct vm_record *snapshot)
{
    struct error err;
    double now = clock_wall();
    if (now > snapshot->since + TOUCH_INTERVAL_S &&
        record_mark(store, snapshot->name, snapshot->state, now, &err) < 0)
        log_failure(LOG_WARN, &err, "cannot note the use of the snapshot %s", snapshot->name);
}

void snapshots_list(struct store *store, struct vm_record_list *snapshots)
{
    struct error err;
    if (record_list(store, OWNER_SNAPSHOTS, snapshots, &err) < 0)
        log_failure(LOG_WARN, &err, "cannot list the snapshots");
}

void snapshots_list_where(struct store *store, const char *field, const char *value,
                          struct vm_record_list *snapshots)
{
    struct error err;
    if (record_list_where(store, OWNER_SNAPSHOTS, field, value, snapshots, &err) < 0)
        log_failure(LOG_WARN, &err, "cannot list the snapshots");
}

static bool take_and_delete(struct store *store, struct vm_record *record,
                            const atomic_bool *cancelled)
{
    struct error err;
    if (home_server_is_other(store, record) || !record_try_take(store, record, OWNER_NOBODY))
        return false;
    if (vm_op_destroy(store, record, cancelled, &err) == 0)
        return true;
    log_failure(LOG_WARN, &err, "cannot delete the snapshot %s", record->name);
    return false;
}

bool snapshots_delete(struct store *store, struct vm_record *snapshot, const atomic_bool *cancelled)
{
    return is_complete(snapshot) && take_and_delete(store, snapshot, cancelled);
}

/* A claim that is older than any setup may belong to a process that has been stopped. */
static bool must_wait(struct snapshot_wait *wait, const struct vm_record *claim)
{
    if (!streq(wait->name, claim->name)) {
        string_set(&wait->name, claim->name);
        wait->claimed_at = claim->created;
    }
    return wait->claimed_at == claim->created &&
           clock_wall() < claim->created + vm_setup_timeout_s(claim->settings);
}

/* Removes an expired snapshot or an abandoned claim that has the name. Returns true if the caller
 * must wait, or look again because the snapshot has just been completed. */
static bool free_name(struct store *store, const char *name, struct snapshot_wait *wait)
{
    struct vm_record *there = read_record(store, name);
    bool is_busy = false;
    if (is_complete(there) && !eviction_has_expired(there))
        is_busy = wait && !home_server_is_other(store, there);
    else if (there && !is_complete(there) && store_is_locked(store, there->owner))
        is_busy = wait && must_wait(wait, there);
    else if (there)
        take_and_delete(store, there, NULL);
    record_free(there);
    return is_busy;
}

static struct vm_record *record_for(const struct vm_record *vm, const char *name, const char *kind)
{
    static const char *const only_for_vms[] = {"env", "excluded", "warnings"};
    struct vm_record *record = record_copy(vm);
    for (size_t i = 0; i < COUNT(only_for_vms); i++)
        json_set(record->json, only_for_vms[i], NULL);
    string_set(&record->name, name);
    string_set(&record->kind, kind);
    string_set(&record->warm_as, NULL);
    string_set(&record->proxy_password, NULL);
    record->created = clock_wall();
    record->is_snapshot = true;
    record->builds_base = false;
    record->suspended = false;
    record->ready = false;
    return record;
}

int snapshots_claim(struct store *store, const struct vm_record *vm, const char *name,
                    enum snapshot_kind kind, struct snapshot_wait *wait, struct vm_record **claim,
                    struct error *err)
{
    *claim = NULL;
    if (free_name(store, name, wait))
        return error_set(err, ERR_BUSY, NULL, "another job is preparing the same sandbox");
    struct vm_record *record = record_for(vm, name, (char[]){(char)kind, '\0'});
    int added = record_add(store, record, err);
    if (added > 0) {
        *claim = record;
        return 0;
    }
    record_free(record);
    if (added == 0 && free_name(store, name, wait))
        return error_set(err, ERR_BUSY, NULL, "another job is preparing the same sandbox");
    return added;
}

void snapshots_drop_claim(struct store *store, struct vm_record **claim)
{
    struct error err;
    if (*claim && store_vm_remove(store, (*claim)->name, &err) < 0)
        log_failure(LOG_WARN, &err, "cannot give up the snapshot %s", (*claim)->name);
    record_free(*claim);
    *claim = NULL;
}

static int64_t max_bytes_of(const struct vm_record *record)
{
    if (record_snapshot_kind(record) != SNAPSHOT_JOB)
        return INT64_MAX;
    return json_count(record->settings, "state_mb", DEFAULT_STATE_MB) * (int64_t)MIB;
}

int snapshots_save(struct store *store, const struct vm_record *vm, struct vm_record **claim,
                   bool ends_vm, const atomic_bool *cancelled, struct error *err)
{
    struct vm_record *saved = record_for(vm, (*claim)->name, (*claim)->kind);
    struct vm_spec spec = vm_params_spec(record_json(vm), store->folder, cancelled);
    struct vm_snapshot snapshot = {.name = saved->name,
                                   .kind = record_snapshot_kind(saved),
                                   .ends_vm = ends_vm,
                                   .max_bytes = max_bytes_of(saved)};
    int result = driver_for(spec.settings)->save_snapshot(&spec, record_json(vm), &snapshot, err);
    string_set(&saved->owner, OWNER_SNAPSHOTS);
    string_set(&saved->lineage, (*claim)->lineage);
    string_set(&saved->saved_by, (*claim)->saved_by);
    saved->is_shared = (*claim)->is_shared;
    saved->bytes = (double)snapshot.bytes;
    if (result == 0)
        result = record_put(store, saved, err);
    if (result == 0) {
        log_debug("saved the VM %s as %s", vm->name, saved->name);
        eviction_note_saved(store, saved, cancelled);
    } else {
        vm_op_discard(store, saved, NULL);
    }
    record_free(saved);
    record_free(*claim);
    *claim = NULL;
    return result;
}

bool snapshots_is_needed(struct store *store, const char *name, const char *except)
{
    struct vm_record_list all = {0};
    struct error err;
    bool is_needed = record_list(store, NULL, &all, &err) < 0;
    snapshots_list_where(store, "from", name, &all);
    for (size_t i = 0; i < all.count; i++)
        is_needed |= streq(all.items[i]->from, name) && !streq(all.items[i]->name, except);
    record_list_release(&all);
    return is_needed;
}
