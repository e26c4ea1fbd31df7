#include "actors/vm/kept.h"

#include "actors/vm/home_server.h"
#include "actors/vm/operations.h"
#include "actors/vm/placement.h"
#include "actors/vm/provision.h"
#include "base/clock.h"
#include "base/log.h"

/* A parked job has no process that could show what it is waiting for. If two jobs each parked for
 * the other's kept VM, neither could ever be resumed. So only a job that holds none may park. */
static int park_for(struct machine *machine, const char *holder, struct error *err)
{
    struct vm_record_list own = {0};
    bool holds_kept = false;
    int result = record_list(machine->store, machine_job(machine), &own, err);
    for (size_t i = 0; i < own.count; i++)
        holds_kept |= own.items[i]->kept_as != NULL;
    record_list_release(&own);
    if (result < 0)
        return -1;
    if (holds_kept)
        return KEPT_VM_DEADLOCK;
    return error_set(err, ERR_UNAVAILABLE, "Resume or cancel that job, then resume this one.",
                     "the kept VM is held by the parked job \"%s\"", holder);
}

static int take(struct machine *machine, struct vm_record *record, struct error *err)
{
    bool is_cleared = starts_with(record->owner, OWNER_KEPT);
    int taken = record_take(machine->store, record, machine_job(machine), err);
    if (taken < 0)
        return -1;
    if (!taken)
        return error_set(err, ERR_BUSY, NULL, "another job took the kept VM");
    if (is_cleared)
        return 0;
    /* Its last job ended without releasing it. The next attempt takes it again. */
    if (vm_op_release(machine->store, record, NULL, err) < 0)
        return -1;
    return error_set(err, ERR_BUSY, NULL, "the kept VM had to be cleared first");
}

/* Returns the same values as kept_vm_acquire. */
static int claim(struct machine *machine, struct vm_record *record, struct error *err)
{
    const char *holder = record->owner;
    bool is_other = !streq(holder, machine_job(machine));
    if (is_other && store_is_locked(machine->store, holder)) {
        if (placement_must_stop_waiting(machine, record->name))
            return KEPT_VM_DEADLOCK;
        return error_set(err, ERR_BUSY, NULL, "the job \"%s\" is using the kept VM", holder);
    }
    deadlock_end_wait(&machine->wait, machine->store);
    if (is_other && record->ready && record_owner_lives(machine->store, holder))
        return park_for(machine, holder, err);
    return take(machine, record, err);
}

/* Starts a VM that its driver's `reset` has stopped, with the config's current settings. */
static int restart(const struct vm_spec *spec, struct vm_record *record, struct error *err)
{
    const struct driver *driver = driver_for(spec->settings);
    record_set_settings(record, spec->settings);
    if (driver->place && !json_get(spec->settings, "hosts") &&
        driver->place(spec, record_json(record), err) < 0)
        return -1;
    return driver->create(spec, record_json(record), err);
}

/* If the driver has no `reset`, the guest keeps running between jobs, and may be another
 * release's. */
static int replace_old_guest(struct store *store, const struct vm_spec *spec,
                             struct vm_record *record, struct error *err)
{
    if (record->version == RECORD_VERSION)
        return 0;
    if (vm_op_end_guest(store, spec, record, err) < 0)
        return -1;
    if (json_bool(spec->settings, "box", false))
        string_set(
            &record->warning,
            "the kept box was made by another release of reins, so this job began with a new one");
    return 0;
}

static int wake(struct machine *machine, struct vm_spec spec, struct vm_record *record,
                struct error *err)
{
    struct store *store = machine->store;
    bool was_reset = driver_for(spec.settings)->reset != NULL;
    if (machine_open_history(machine, &spec, err) < 0)
        return -1;
    provision_assign(machine, record);
    record->was_used = true;
    if (was_reset && restart(&spec, record, err) < 0)
        return -1;
    spec.settings = record->settings;
    if (!was_reset && replace_old_guest(store, &spec, record, err) < 0)
        return -1;
    if (record_put(store, record, err) < 0 ||
        record_mark(store, record->name, VM_STATE_RUNNING, clock_wall(), err) < 0)
        return -1;
    return provision_connect(machine, &spec, record, err);
}

static int reuse(struct machine *machine, const struct vm_spec *spec, struct vm_record *record,
                 struct error *err)
{
    struct error why;
    int result = claim(machine, record, err);
    if (result != 0)
        return result;
    if (wake(machine, *spec, record, err) == 0) {
        log_info("took the kept VM %s", record->name);
        return 0;
    }
    if (err->kind == ERR_GONE)
        vm_op_discard(machine->store, record, NULL);
    else if (vm_op_release(machine->store, record, NULL, &why) < 0)
        log_failure(LOG_WARN, &why, "cannot release the kept VM %s", record->name);
    return -1;
}

static int create(struct machine *machine, const struct vm_spec *spec, const char *key,
                  const char *warning, struct error *err)
{
    struct vm_record *record = record_new();
    string_set(&record->kept_as, key);
    string_set(&record->warning, warning);
    int result = provision_create(machine, spec, record, err);
    record_free(record);
    return result;
}

/* Returns the VM's owner between jobs, from which its name is derived too. */
static char *kept_key(const struct machine *machine, const cJSON *settings)
{
    struct buf site = {0};
    home_server_of(machine->store, settings, &site);
    char *key = xformat(OWNER_KEPT "%s/%s/%s/%s%s", json_string(machine->params, "owner", ""),
                        json_string(machine->params, "entry", ""), driver_for(settings)->name,
                        json_string(settings, "image", ""), buf_text(&site));
    buf_release(&site);
    return key;
}

int kept_vm_acquire(struct machine *machine, const struct vm_spec *spec, struct error *err)
{
    char *key = kept_key(machine, spec->settings);
    char *name = record_name(machine->store, key, err);
    struct vm_record *record = NULL;
    int result = name ? record_get(machine->store, name, &record, err) : -1;
    if (record) {
        result = reuse(machine, spec, record, err);
        if (result < 0 && err->kind == ERR_GONE)
            result = create(machine, spec, key,
                            "the kept VM was gone, so this job began with a new one", err);
    } else if (result == 0) {
        result = create(machine, spec, key, NULL, err);
    }
    record_free(record);
    free(name);
    free(key);
    return result;
}
