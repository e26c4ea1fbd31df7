#include "actors/vm/provision.h"

#include "actors/vm/build_files.h"
#include "actors/vm/home_server.h"
#include "actors/vm/kept.h"
#include "actors/vm/operations.h"
#include "actors/vm/params.h"
#include "actors/vm/placement.h"
#include "base/clock.h"
#include "base/log.h"
#include "store/vm_records.h"

/* The most snapshots that can fail in turn: a state, a setup, a base and the base below that. */
#define MAX_FAILED_SNAPSHOTS 4

void provision_assign(const struct machine *machine, struct vm_record *record)
{
    string_set(&record->owner, machine_job(machine));
    string_set(&record->entry, json_string(machine->params, "entry", NULL));
    record->created = clock_wall();
}

int provision_connect(struct machine *machine, const struct vm_spec *spec, struct vm_record *record,
                      struct error *err)
{
    struct guest_welcome welcome = {0};
    machine->stream = vm_op_connect(machine->store, spec, record, &welcome, err);
    if (machine->stream) {
        deadlock_end_wait(&machine->wait, machine->store);
        string_set(&record->instance, welcome.instance);
        string_set(&record->workspace, welcome.workspace);
        string_set(&record->memory_root, welcome.memory_root);
        record->version = RECORD_VERSION;
        machine->record = record_copy(record);
    }
    guest_welcome_release(&welcome);
    return machine->stream ? 0 : -1;
}

static int create_and_connect(struct machine *machine, const struct vm_spec *spec,
                              struct vm_record *record, struct error *err)
{
    const struct driver *driver = driver_for(spec->settings);
    cJSON *stored = cJSON_Duplicate(record_json(record), true);
    struct vm_spec building = *spec;
    building.write_build_files = build_files_write;
    building.store = machine->store;
    int result = driver->create ? driver->create(&building, record->json, err) : 0;
    if (result == 0 && !cJSON_Compare(stored, record->json, true))
        result = record_put(machine->store, record, err);
    cJSON_Delete(stored);
    return result < 0 ? -1 : provision_connect(machine, spec, record, err);
}

/* A driver with no `create` has made nothing until a connection has succeeded. */
static void undo_create(struct store *store, const struct vm_record *record)
{
    struct error err;
    if (driver_for(record->settings)->create)
        vm_op_discard(store, record, NULL);
    else if (store_vm_remove(store, record->name, &err) < 0)
        log_failure(LOG_WARN, &err, "cannot remove the record of the VM %s", record->name);
}

/* The choice of a snapshot needs the host, if there are any. Otherwise it comes first, so that a
 * job that waits for another's snapshot writes nothing to the store. */
static int reserve(struct machine *machine, const struct vm_spec *spec, struct vm_record *record,
                   struct error *err)
{
    bool has_hosts = json_get(spec->settings, "hosts"), claims = !record->warm_as;
    struct error why;
    json_set_string(record->json, "host", has_hosts ? origin_host(&machine->origin) : NULL);
    if ((!has_hosts && origin_choose(machine, spec, record, claims, err) < 0) ||
        placement_reserve(machine, spec, record, err) < 0)
        return -1;
    if (!has_hosts || (origin_choose(machine, spec, record, claims, err) == 0 &&
                       record_put(machine->store, record, err) == 0))
        return 0;
    if (store_vm_remove(machine->store, record->name, &why) < 0)
        log_failure(LOG_WARN, &why, "cannot remove the record of the VM %s", record->name);
    return -1;
}

int provision_create(struct machine *machine, const struct vm_spec *spec, struct vm_record *record,
                     struct error *err)
{
    char *name = machine->origin.vm_name;
    machine->origin.vm_name = NULL;
    if (!name)
        name = record_name(machine->store, record->kept_as, err);
    if (!name)
        return -1;
    free(record->name);
    record->name = name;
    provision_assign(machine, record);
    record_set_settings(record, spec->settings);
    home_server_set(machine->store, record);
    if (reserve(machine, spec, record, err) < 0)
        return -1;
    if (create_and_connect(machine, spec, record, err) < 0) {
        undo_create(machine->store, record);
        return -1;
    }
    log_info("created the VM %s with the driver %s%s%s", record->name,
             driver_for(spec->settings)->name, record->from ? " from " : "",
             or_empty(record->from));
    return 0;
}

/* Returns true if the VM may have failed because of its snapshot, which is then not used again. */
static bool give_up_snapshot(struct machine *machine, const struct vm_spec *spec,
                             const struct error *err)
{
    struct origin *origin = &machine->origin;
    bool is_missing = err->kind == ERR_NOT_FOUND;
    if (!origin->from ||
        (!is_missing && (err->kind != ERR_FAILED || error_text_is_full_disk(err->cause))))
        return false;
    /* A job's state cannot be built again, so it gets the benefit of the doubt. */
    bool is_damaged = is_missing || record_snapshot_kind(origin->from) != SNAPSHOT_JOB;
    log_failure(LOG_WARN, err, "cannot start a VM from the snapshot %s", origin->from->name);
    struct vm_record *snapshot =
        is_damaged ? snapshots_get(machine->store, origin->from->name) : NULL;
    /* Once a damaged snapshot is deleted, its name is free for building it again. */
    if (!is_damaged || (snapshot && !snapshots_delete(machine->store, snapshot, spec->cancelled)))
        list_add(&origin->avoided, origin->from->name);
    record_free(snapshot);
    origin_reset(origin, machine->store);
    return true;
}

/* `warm_as` may be NULL. */
static int create_new(struct machine *machine, const struct vm_spec *spec, const char *warm_as,
                      struct error *err)
{
    for (int failures = 0;; failures++) {
        struct vm_record *record = record_new();
        string_set(&record->warm_as, warm_as);
        int result = provision_create(machine, spec, record, err);
        record_free(record);
        if (result == 0 || failures == MAX_FAILED_SNAPSHOTS ||
            !give_up_snapshot(machine, spec, err))
            return result;
    }
}

char *provision_warm_kind(const struct machine *machine)
{
    static const char *const included[] = {"project", "start", "personal", "dependencies",
                                           "owner",   "hide",  NULL};
    static const char *const excluded[] = {"setup",       "packages",   "env", "keep",
                                           "credentials", "only_hosts", NULL};
    return xstrdup(vm_params_fingerprint(machine->params, included, excluded).text);
}

/* A VM that builds a base serves only for that, and one from a snapshot only for that snapshot. */
static bool fits(struct machine *machine, const struct vm_spec *spec, struct vm_record *record,
                 bool claims)
{
    struct vm_record *wanted = record_copy(record);
    struct error err;
    string_set(&wanted->owner, machine_job(machine));
    bool is_same = origin_choose(machine, spec, wanted, claims, &err) == 0 &&
                   streq(or_empty(wanted->from), or_empty(record->from)) &&
                   wanted->builds_base == record->builds_base;
    record_free(wanted);
    if (!is_same)
        origin_reset(&machine->origin, machine->store);
    return is_same;
}

bool provision_warm_fits(struct machine *machine, const struct vm_spec *spec,
                         struct vm_record *record)
{
    char *kind = provision_warm_kind(machine);
    bool is_same_kind = streq(record->warm_as, kind);
    free(kind);
    return is_same_kind && fits(machine, spec, record, false);
}

int provision_warm(struct machine *machine, const struct vm_spec *spec, struct error *err)
{
    /* The VM is created under an owner of its own, so that it takes a slot like a job's VM, and no
     * job takes it before it is complete. */
    char *creator = record_new_owner(machine->store, OWNER_WARM, err);
    if (!creator)
        return -1;
    char *kind = provision_warm_kind(machine);
    json_set_string(machine->params, "job", creator);
    int result = create_new(machine, spec, kind, err);
    if (result == 0) {
        machine->stream->close(machine->stream);
        machine->stream = NULL;
        string_set(&machine->record->owner, json_string(machine->params, "warm", ""));
        result = record_put(machine->store, machine->record, err);
    }
    store_unlock(machine->store, creator);
    record_free(machine->record);
    machine->record = NULL;
    free(creator);
    free(kind);
    return result;
}

static struct vm_record_list list_warm(const struct machine *machine)
{
    const char *pool = json_string(machine->params, "warm", NULL);
    struct vm_record_list records = {0};
    struct error err;
    if (pool && record_list(machine->store, pool, &records, &err) < 0)
        log_failure(LOG_WARN, &err, "cannot list the warm VMs");
    return records;
}

/* Returns true if the machine now has a warm VM. */
static bool take_warm(struct machine *machine, const struct vm_spec *spec)
{
    struct vm_record_list records = list_warm(machine);
    for (size_t i = 0; i < records.count && !machine->record; i++) {
        struct vm_record *record = records.items[i];
        struct error err;
        if (!provision_warm_fits(machine, spec, record) || !fits(machine, spec, record, true))
            continue;
        if (!record_try_take(machine->store, record, machine_job(machine))) {
            origin_reset(&machine->origin, machine->store);
            continue;
        }
        provision_assign(machine, record);
        origin_describe(machine, record);
        if (provision_connect(machine, spec, record, &err) == 0) {
            log_debug("took the warm VM %s", record->name);
        } else {
            log_failure(LOG_WARN, &err, "cannot use the warm VM %s", record->name);
            origin_reset(&machine->origin, machine->store);
            vm_op_discard(machine->store, record, spec->cancelled);
        }
    }
    record_list_release(&records);
    return machine->record != NULL;
}

/* Destroys one warm VM that takes up a slot, so that the job's next attempt can have the slot. */
static void evict_warm(struct machine *machine, const struct vm_spec *spec)
{
    struct vm_record_list records = list_warm(machine);
    for (size_t i = 0; i < records.count; i++) {
        struct vm_record *record = records.items[i];
        if (json_get(record->settings, "slots") &&
            record_try_take(machine->store, record, machine_job(machine))) {
            vm_op_discard(machine->store, record, spec->cancelled);
            break;
        }
    }
    record_list_release(&records);
}

int provision(struct machine *machine, const struct vm_spec *spec, struct error *err)
{
    if (json_bool(spec->settings, "keep", false)) {
        int result = kept_vm_acquire(machine, spec, err);
        if (result != KEPT_VM_DEADLOCK)
            return result;
        machine_replace_kept(machine);
    }
    if (origin_find_state(machine, spec, err) < 0)
        return -1;
    bool has_state = machine->origin.state;
    if ((!has_state && take_warm(machine, spec)) || create_new(machine, spec, NULL, err) == 0)
        return 0;
    origin_reset(&machine->origin, machine->store);
    if (err->kind != ERR_BUSY)
        return -1;
    if (!has_state && take_warm(machine, spec))
        return 0;
    evict_warm(machine, spec);
    return -1;
}
