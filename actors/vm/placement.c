#include "actors/vm/placement.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/path.h"

#define STORE_LOCK "/placing"
/* Another server holds that lock for only a few statements. */
#define STORE_LOCK_TIMEOUT_S 2

/* Lets one job at a time decide, so that no slot is given out twice. */
struct placement_lock {
    int fd;                /* a locked file, against this state folder's other jobs; or -1 */
    bool holds_store_lock; /* against other servers */
};

static int lock_placement(struct placement_lock *lock, struct store *store, bool across_servers,
                          struct error *err)
{
    char *path = path_join(store->folder, "placing");
    lock->fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock->fd < 0 || flock(lock->fd, LOCK_EX) < 0) {
        error_fill_errno(err, "cannot lock %s", path);
        log_failure(LOG_WARN, err, "placing a VM without the lock");
    }
    free(path);
    if (!across_servers || !store_is_shared(store))
        return 0;
    double deadline = clock_steady() + STORE_LOCK_TIMEOUT_S;
    while (!store_lock(store, STORE_LOCK)) {
        if (clock_steady() > deadline)
            return error_set(err, ERR_BUSY, NULL, "another server is choosing a host");
        usleep(10000);
    }
    lock->holds_store_lock = true;
    return 0;
}

static void unlock_placement(struct placement_lock *lock, struct store *store)
{
    if (lock->holds_store_lock)
        store_unlock(store, STORE_LOCK);
    close_fd(&lock->fd);
}

/* A subagent's VM counts as its root job's. Otherwise a parent could hold the very slot that its
 * subagent is waiting for. */
static void assign_to_root_job(struct vm_record *record)
{
    char *root = job_key_root(record->owner);
    free(record->owner);
    record->owner = root;
}

/* Lists the VMs of running jobs, each owned by the job whose slot it takes. A warm VM counts as a
 * job of its own, because it will become one's. */
static int list_in_use(struct store *store, struct vm_record_list *in_use, struct error *err)
{
    int result = record_list(store, NULL, in_use, err);
    size_t count = 0;
    for (size_t i = 0; i < in_use->count; i++) {
        struct vm_record *record = in_use->items[i];
        if (!record_is_vm(record) || !store_is_locked(store, record->owner)) {
            record_free(record);
            continue;
        }
        if (starts_with(record->owner, OWNER_WARM))
            string_set(&record->owner, record->name);
        else
            assign_to_root_job(record);
        in_use->items[count++] = record;
    }
    in_use->count = count;
    return result;
}

static bool is_deadlocked_on_slots(struct machine *machine, const cJSON *settings, const char *job,
                                   const struct vm_record_list *in_use)
{
    struct list hosts = {0};
    json_strings(json_get(settings, "hosts"), &hosts);
    bool is_deadlocked = deadlock_check_wait(&machine->wait, machine->store, job, &hosts, in_use);
    list_release(&hosts);
    return is_deadlocked;
}

/* In a deadlock the job borrows a slot. That overloads no host, because the slot's holder cannot
 * continue until this job has ended. */
static int place_or_borrow(struct machine *machine, struct vm_spec spec, struct vm_record *record,
                           const struct vm_record_list *in_use, struct error *err)
{
    const struct driver *driver = driver_for(spec.settings);
    int result = driver->place(&spec, record_json(record), err);
    if (result < 0 && err->kind == ERR_BUSY) {
        if (!is_deadlocked_on_slots(machine, spec.settings, record->owner, in_use))
            return -1;
        log_info("exceeding a host's \"slots\" to break a deadlock");
        cJSON *unlimited = cJSON_Duplicate(spec.settings, true);
        cJSON_DeleteItemFromObjectCaseSensitive(unlimited, "slots");
        spec.settings = unlimited;
        result = driver->place(&spec, record_json(record), err);
        cJSON_Delete(unlimited);
    }
    deadlock_end_wait(&machine->wait, machine->store);
    return result;
}

static int choose_place(struct machine *machine, struct vm_spec spec, struct vm_record *record,
                        const struct vm_record_list *in_use, struct error *err)
{
    cJSON *for_driver = cJSON_CreateArray();
    for (size_t i = 0; i < in_use->count; i++)
        cJSON_AddItemReferenceToArray(for_driver, record_json(in_use->items[i]));
    spec.vms_in_use = for_driver;
    char *owner = xstrdup(record->owner);
    assign_to_root_job(record);
    int result = place_or_borrow(machine, spec, record, in_use, err);
    string_set(&record->owner, owner);
    free(owner);
    cJSON_Delete(for_driver);
    return result;
}

static int add_record(struct store *store, const struct vm_record *record, struct error *err)
{
    int added = record_add(store, record, err);
    /* Only a kept VM has a name that another job can use too. */
    if (added == 0)
        return error_set(err, ERR_BUSY, NULL, "another job is creating the kept VM");
    return added < 0 ? -1 : 0;
}

int placement_reserve(struct machine *machine, const struct vm_spec *spec, struct vm_record *record,
                      struct error *err)
{
    struct store *store = machine->store;
    struct placement_lock lock = {.fd = -1};
    struct vm_record_list in_use = {0};
    int result = 0;
    if (json_get(spec->settings, "hosts")) {
        result = lock_placement(&lock, store, json_get(spec->settings, "slots") != NULL, err);
        if (result == 0)
            result = list_in_use(store, &in_use, err);
    }
    if (result == 0 && driver_for(spec->settings)->place)
        result = choose_place(machine, *spec, record, &in_use, err);
    if (result == 0)
        result = add_record(store, record, err);
    unlock_placement(&lock, store);
    record_list_release(&in_use);
    return result;
}

static bool is_deadlocked_on_kept(struct machine *machine, const char *kept_vm)
{
    struct vm_record_list in_use = {0};
    struct list wanted = {0};
    struct error err;
    char *job = job_key_root(machine_job(machine));
    bool is_deadlocked = false;
    list_add(&wanted, kept_vm);
    if (list_in_use(machine->store, &in_use, &err) < 0)
        log_failure(LOG_WARN, &err, "cannot check for a deadlock");
    else
        is_deadlocked = deadlock_check_wait(&machine->wait, machine->store, job, &wanted, &in_use);
    record_list_release(&in_use);
    list_release(&wanted);
    free(job);
    return is_deadlocked;
}

bool placement_must_stop_waiting(struct machine *machine, const char *kept_vm)
{
    struct placement_lock lock = {.fd = -1};
    struct error err;
    if (!is_deadlocked_on_kept(machine, kept_vm))
        return false;
    /* The other jobs see the deadlock too. The first to confirm it under the lock ends its wait, so
     * the others then find no cycle. */
    bool is_locked = lock_placement(&lock, machine->store, true, &err) == 0;
    if (!is_locked)
        log_failure(LOG_DEBUG, &err, "cannot confirm a deadlock yet");
    bool must_stop = is_locked && is_deadlocked_on_kept(machine, kept_vm);
    if (must_stop)
        deadlock_end_wait(&machine->wait, machine->store);
    unlock_placement(&lock, machine->store);
    return must_stop;
}
