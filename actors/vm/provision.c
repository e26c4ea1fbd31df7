#include "actors/vm/provision.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "actors/vm/home_server.h"
#include "actors/vm/setup_cache.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "store/vm_records.h"

#define PLACING "/placing"
#define PLACING_S 2

static const char *job_of(const struct machine *machine)
{
    return json_string(machine->facts, "job", "");
}

static void describe_use(const struct machine *machine, cJSON *record)
{
    json_set_string(record, "job", job_of(machine));
    json_set_string(record, "entry", json_string(machine->facts, "entry", NULL));
    json_set_number(record, "created", clock_wall());
}

static void note_settings(const struct vm_spec *spec, cJSON *record)
{
    cJSON *settings = json_set(record, "settings", cJSON_Duplicate(spec->settings, true));
    cJSON_DeleteItemFromObjectCaseSensitive(settings, "env");
}

static bool is_warm(const cJSON *record)
{
    return starts_with(json_string(record, "job", ""), OWNER_WARM);
}

static void count_to_family(cJSON *record)
{
    char *root = store_root_key(json_string(record, "job", ""));
    json_set_string(record, "job", root);
    free(root);
}

/* Slots count jobs. Each warm VM will be another job's; a subagent's is its parent's, which would
 * otherwise hold the slot that it waits for. */
static int list_neighbours(struct store *store, cJSON *vms_in_use, struct error *err)
{
    int result = store_vm_list(store, NULL, vms_in_use, err);
    for (cJSON *record = vms_in_use->child, *next; record; record = next) {
        next = record->next;
        if (json_get(record, "is_copy") || json_get(record, "is_gone") ||
            !store_is_locked(store, json_string(record, "job", "")))
            cJSON_Delete(cJSON_DetachItemViaPointer(vms_in_use, record));
        else if (is_warm(record))
            json_set_string(record, "job", json_string(record, "name", ""));
        else
            count_to_family(record);
    }
    return result;
}

/* Other servers hold the lock for a few statements only. */
static int await_other_servers(struct store *store, struct error *err)
{
    for (double end = clock_steady() + PLACING_S; !store_lock(store, PLACING); usleep(10000))
        if (clock_steady() > end)
            return error_set(err, ERR_BUSY, NULL, "another server is choosing a host");
    return 0;
}

/* In a deadlock the job borrows a slot, whose holder cannot go on before the job has ended. */
static int choose(struct machine *machine, struct vm_spec spec, cJSON *record, struct error *err)
{
    const struct driver *driver = driver_for(spec.settings);
    int result = driver->place(&spec, record, err);
    if (result < 0 && err->kind == ERR_BUSY) {
        if (!slot_deadlock_note_wait(&machine->wait, machine->store, json_string(record, "job", ""),
                                     json_get(spec.settings, "hosts"), spec.vms_in_use))
            return -1;
        cJSON *unlimited = cJSON_Duplicate(spec.settings, true);
        cJSON_DeleteItemFromObjectCaseSensitive(unlimited, "slots");
        spec.settings = unlimited;
        result = driver->place(&spec, record, err);
        cJSON_Delete(unlimited);
    }
    slot_deadlock_end_wait(&machine->wait, machine->store);
    return result;
}

/* Among hosts, one at a time looks and takes its place, so that no slot is given twice. */
static int place(struct machine *machine, struct vm_spec spec, cJSON *record, struct error *err)
{
    struct store *store = machine->store;
    const struct driver *driver = driver_for(spec.settings);
    char *path = path_join(store->folder, "placing");
    cJSON *vms_in_use = cJSON_CreateArray();
    int turn =
        json_get(spec.settings, "hosts") ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
    bool has_turn = turn >= 0 && flock(turn, LOCK_EX) == 0;
    bool locks = has_turn && store_is_shared(store) && json_get(spec.settings, "slots");
    int result = locks ? await_other_servers(store, err) : 0;
    locks &= result == 0;
    if (has_turn && result == 0)
        result = list_neighbours(store, vms_in_use, err);
    spec.vms_in_use = vms_in_use;
    char *job = xstrdup(json_string(record, "job", ""));
    count_to_family(record);
    if (result == 0 && driver->place)
        result = choose(machine, spec, record, err);
    json_set_string(record, "job", job);
    free(job);
    if (result == 0 && (result = store_vm_add(store, record, err)) == 0)
        result = error_set(err, ERR_BUSY, NULL, "another job is making the kept VM");
    if (locks)
        store_unlock(store, PLACING);
    close_fd(&turn);
    cJSON_Delete(vms_in_use);
    free(path);
    return MIN(result, 0);
}

/* On success the machine has the record. */
static int meet(struct machine *machine, const struct vm_spec *spec, cJSON *record,
                struct error *err)
{
    struct guest_welcome welcome = {0};
    machine->stream = record_connect(machine->store, spec, record, &welcome, err);
    if (machine->stream) {
        slot_deadlock_end_wait(&machine->wait, machine->store);
        json_set_string(record, "instance", welcome.instance);
        json_set_number(record, "version", RECORD_VERSION);
        json_set_string(record, "workspace", welcome.workspace);
        json_set_string(record, "top", welcome.memory_root);
        machine->record = cJSON_Duplicate(record, true);
    }
    guest_welcome_release(&welcome);
    return machine->stream ? 0 : -1;
}

/* `record` has what is special about this VM. */
static int make(struct machine *machine, const struct vm_spec *spec, cJSON *record,
                struct error *err)
{
    const struct driver *driver = driver_for(spec->settings);
    struct store *store = machine->store;
    struct error ignored;
    char *name = record_name(store, json_string(record, "kept_as", NULL), err);
    json_set_string(record, "name", name);
    describe_use(machine, record);
    note_settings(spec, record);
    home_server_note(store, record);
    int result = name ? place(machine, *spec, record, err) : -1;
    if (result < 0) {
        free(name);
        return -1;
    }
    if (driver->create && (result = driver->create(spec, record, err)) == 0)
        result = store_vm_put(store, record, err);
    if (result == 0)
        result = meet(machine, spec, record, err);
    if (result < 0 && driver->create)
        record_destroy(store, record, NULL, &ignored);
    else if (result < 0)
        store_vm_remove(store, name, &ignored);
    free(name);
    return result;
}

static int make_from_best(struct machine *machine, const struct vm_spec *spec, const char *warm_as,
                          struct error *err)
{
    cJSON *copy = setup_cache_find(machine), *record = cJSON_CreateObject();
    struct error ignored;
    if (warm_as)
        json_set_string(record, "warm_as", warm_as);
    cJSON *restored = cJSON_Duplicate(record, true);
    json_set_string(restored, "from", json_string(copy, "name", NULL));
    json_set(restored, "drift", cJSON_Duplicate(json_get(copy, "drift"), true));
    int result = make(machine, spec, copy ? restored : record, err);
    if (result < 0 && copy && err->kind == ERR_NOT_FOUND) {
        /* Among several hosts, it may just lie on another. */
        if (cJSON_GetArraySize(json_get(spec->settings, "hosts")) < 2)
            record_destroy(machine->store, copy, spec->cancelled, &ignored);
        result = make(machine, spec, record, err);
    }
    cJSON_Delete(restored);
    cJSON_Delete(record);
    cJSON_Delete(copy);
    return result;
}

char *provision_warm_kind(const struct machine *machine)
{
    static const char *const important[] = {"project", "start", "personal", "dependencies",
                                            "owner",   "hide",  NULL};
    static const char *const unimportant[] = {"setup", "env", "keep", NULL};
    cJSON *copy = setup_cache_find(machine);
    char *kind = xformat("%s %s", record_fingerprint(machine->facts, important, unimportant).text,
                         json_string(copy, "name", ""));
    cJSON_Delete(copy);
    return kind;
}

int provision_warm(struct machine *machine, const struct vm_spec *spec, struct error *err)
{
    /* It is placed as a job of its own, and then goes to the warmer. */
    char *maker = record_new_owner(machine->store, OWNER_WARM, err);
    if (!maker)
        return -1;
    char *kind = provision_warm_kind(machine);
    json_set_string(machine->facts, "job", maker);
    int result = make_from_best(machine, spec, kind, err);
    if (result == 0) {
        machine->stream->close(machine->stream);
        machine->stream = NULL;
        json_set_string(machine->record, "job", json_string(machine->facts, "warm", ""));
        result = store_vm_put(machine->store, machine->record, err);
    }
    store_unlock(machine->store, maker);
    cJSON_Delete(machine->record);
    machine->record = NULL;
    free(maker);
    free(kind);
    return result;
}

/* With `makes_room` it destroys one that does not fit instead, since that holds a slot. */
static bool take_warm(struct machine *machine, const struct vm_spec *spec, bool makes_room)
{
    const char *warm_pool = json_string(machine->facts, "warm", NULL);
    struct error ignored;
    cJSON *records = cJSON_CreateArray(), *record;
    if (warm_pool)
        store_vm_list(machine->store, warm_pool, records, &ignored);
    char *kind = records->child ? provision_warm_kind(machine) : NULL;
    cJSON_ArrayForEach(record, records) {
        if (makes_room ? !json_get(json_get(record, "settings"), "slots")
                       : !streq(json_string(record, "warm_as", ""), kind))
            continue;
        if (store_vm_take(machine->store, record, job_of(machine), &ignored) <= 0)
            continue;
        describe_use(machine, record);
        if (makes_room || meet(machine, spec, record, &ignored) < 0)
            record_destroy(machine->store, record, spec->cancelled, &ignored);
        if (makes_room || machine->record)
            break;
    }
    cJSON_Delete(records);
    free(kind);
    return machine->record;
}

static int claim_kept(struct machine *machine, cJSON *record, struct error *err)
{
    const char *holder = json_string(record, "job", "");
    bool is_other = !streq(holder, job_of(machine));
    if (is_other && store_is_locked(machine->store, holder))
        return error_set(err, ERR_BUSY, NULL, "the job \"%s\" is using the kept VM", holder);
    if (is_other && json_bool(record, "ready", false) && record_owner_lives(machine->store, holder))
        return error_set(err, ERR_UNAVAILABLE, "Resume or cancel that job, then resume this one.",
                         "the kept VM is held by the parked job \"%s\"", holder);
    bool is_put_away = starts_with(holder, OWNER_KEPT);
    int taken = store_vm_take(machine->store, record, job_of(machine), err);
    if (taken <= 0)
        return taken < 0 ? -1 : error_set(err, ERR_BUSY, NULL, "another job took the kept VM");
    if (is_put_away)
        return 0;
    return record_give_up(machine->store, record, NULL, err) < 0
               ? -1
               : error_set(err, ERR_BUSY, NULL, "the kept VM had to be cleared first");
}

/* Where a driver cannot shelve, a kept VM's guest runs on from job to job. */
static int replace_guest(struct store *store, const struct vm_spec *spec, cJSON *record,
                         struct error *err)
{
    if (record_end_guest(store, spec, record, err) < 0)
        return -1;
    if (json_bool(spec->settings, "box", false))
        json_set_string(record, "warning",
                        "the kept box was made by another release of reins, so this job began "
                        "with a new one");
    return 0;
}

static int revive(struct machine *machine, struct vm_spec spec, cJSON *record, struct error *err)
{
    const struct driver *driver = driver_for(spec.settings);
    struct store *store = machine->store;
    struct error ignored;
    describe_use(machine, record);
    json_set_bool(record, "was_used", true);
    int result = 0;
    if (driver->reset) {
        note_settings(&spec, record);
        if (driver->place && !json_get(spec.settings, "hosts"))
            result = driver->place(&spec, record, err);
        result = result < 0 ? -1 : driver->create(&spec, record, err);
    }
    spec.settings = json_get(record, "settings");
    if (!driver->reset && record_is_of_other_version(record))
        result = replace_guest(store, &spec, record, err);
    if (result == 0 && store_vm_put(store, record, err) == 0 &&
        store_vm_mark(store, json_string(record, "name", ""), "running", clock_wall(), err) == 0 &&
        meet(machine, &spec, record, err) == 0)
        return 0;
    (err->kind == ERR_GONE ? record_destroy : record_give_up)(store, record, NULL, &ignored);
    return -1;
}

static int provision_kept(struct machine *machine, const struct vm_spec *spec, struct error *err)
{
    struct buf site = {0};
    home_server_of(machine->store, spec->settings, &site);
    char *key = xformat(OWNER_KEPT "%s/%s/%s/%s%s", json_string(machine->facts, "owner", ""),
                        json_string(machine->facts, "entry", ""), driver_for(spec->settings)->name,
                        json_string(spec->settings, "image", ""), buf_text(&site));
    buf_release(&site);
    char *name = record_name(machine->store, key, err);
    cJSON *record = NULL, *fresh = cJSON_CreateObject();
    int result = name ? store_vm_get(machine->store, name, &record, err) : -1;
    if (record)
        result = claim_kept(machine, record, err) < 0 ? -1 : revive(machine, *spec, record, err);
    if (record && result < 0 && err->kind == ERR_GONE)
        json_set_string(fresh, "warning", "the kept VM was gone, so this job began with a new one");
    json_set_string(fresh, "kept_as", key);
    if (record ? json_get(fresh, "warning") != NULL : result == 0)
        result = make(machine, spec, fresh, err);
    cJSON_Delete(fresh);
    cJSON_Delete(record);
    free(name);
    free(key);
    return result;
}

int provision(struct machine *machine, const struct vm_spec *spec, struct error *err)
{
    if (json_bool(spec->settings, "keep", false))
        return provision_kept(machine, spec, err);
    if (take_warm(machine, spec, false) || make_from_best(machine, spec, NULL, err) == 0)
        return 0;
    if (err->kind == ERR_BUSY && !take_warm(machine, spec, false))
        take_warm(machine, spec, true);
    return machine->record ? 0 : -1;
}
