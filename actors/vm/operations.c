#include "actors/vm/operations.h"

#include "actors/vm/home_server.h"
#include "actors/vm/params.h"
#include "base/clock.h"
#include "base/log.h"
#include "store/vm_records.h"

/* A record has the "settings" of params, and none of the rest. */
static struct vm_spec spec_of(const struct store *store, const struct vm_record *record,
                              const atomic_bool *cancelled)
{
    return vm_params_spec(record->json, store->folder, cancelled);
}

struct stream *vm_op_connect(struct store *store, const struct vm_spec *spec,
                             struct vm_record *record, struct guest_welcome *welcome,
                             struct error *err)
{
    const struct driver *driver = driver_for(spec->settings);
    if (home_server_is_other(store, record)) {
        error_fill(err, ERR_GONE, NULL, "the VM was on another server's machine");
        return NULL;
    }
    if (record->suspended) {
        if (driver->resume(spec, record_json(record), err) < 0)
            return NULL;
        log_debug("resumed the VM %s", record->name);
        record->suspended = false;
        if (record_put(store, record, err) < 0)
            return NULL;
    }
    return driver->connect(spec, record_json(record), welcome, err);
}

static struct stream *connect_only(struct store *store, const struct vm_spec *spec,
                                   struct vm_record *record, struct error *err)
{
    struct guest_welcome welcome = {0};
    struct stream *stream = vm_op_connect(store, spec, record, &welcome, err);
    guest_welcome_release(&welcome);
    return stream;
}

int vm_op_end_guest(struct store *store, const struct vm_spec *spec, struct vm_record *record,
                    struct error *err)
{
    struct stream *stream = connect_only(store, spec, record, err);
    if (!stream)
        return -1;
    struct timeout timeout = vm_timeout(spec);
    int result = bootstrap_destroy(stream, spec->epoch, &timeout, err);
    stream->close(stream);
    return result;
}

int vm_op_suspend(struct store *store, struct vm_record *record, const atomic_bool *cancelled,
                  struct error *err)
{
    struct vm_spec spec = spec_of(store, record, cancelled);
    const struct driver *driver = driver_for(spec.settings);
    if (!driver->suspend || home_server_is_other(store, record))
        return 0;
    record->suspended = true;
    if (record_put(store, record, err) < 0)
        return -1;
    return driver->suspend(&spec, record_json(record), err);
}

static int destroy_with_driver(struct store *store, const struct vm_record *record,
                               const atomic_bool *cancelled, struct error *err)
{
    struct vm_spec spec = spec_of(store, record, cancelled);
    const struct driver *driver = driver_for(spec.settings);
    int result = record->is_snapshot ? driver->delete_snapshot(&spec, record_json(record), err)
                                     : driver->destroy(&spec, record_json(record), err);
    if (result == 0)
        log_info("destroyed the %s %s", record->is_snapshot ? "snapshot" : "VM", record->name);
    return result;
}

int vm_op_destroy(struct store *store, const struct vm_record *record, const atomic_bool *cancelled,
                  struct error *err)
{
    bool is_elsewhere = home_server_is_other(store, record);
    if (is_elsewhere && record_outlasts_jobs(record))
        return error_set(err, ERR_USAGE, "Run this on that server's state folder.",
                         "the VM is kept on another server's machine");
    /* For a VM on another server it is enough to remove the record. That server then finds a VM
     * with no record, and destroys it. */
    if (!record->is_gone && !is_elsewhere && destroy_with_driver(store, record, cancelled, err) < 0)
        return -1;
    return store_vm_remove(store, record->name, err);
}

void vm_op_discard(struct store *store, const struct vm_record *record,
                   const atomic_bool *cancelled)
{
    struct error err;
    if (vm_op_destroy(store, record, cancelled, &err) < 0)
        log_failure(LOG_WARN, &err, "cannot destroy the VM %s", record->name);
}

static int clear_and_suspend(struct store *store, const struct vm_spec *spec,
                             struct vm_record *record, struct error *err)
{
    struct stream *stream = connect_only(store, spec, record, err);
    if (!stream)
        return -1;
    struct timeout timeout = vm_timeout(spec);
    int result = bootstrap_clear(stream, spec->epoch, &timeout, err);
    stream->close(stream);
    struct error why;
    if (result == 0 && vm_op_suspend(store, record, spec->cancelled, &why) < 0)
        log_failure(why.kind == ERR_NOT_FOUND ? LOG_DEBUG : LOG_WARN, &why,
                    "cannot suspend the kept VM %s", record->name);
    return result;
}

static int release_kept(struct store *store, struct vm_record *record, const atomic_bool *cancelled,
                        struct error *err)
{
    struct vm_spec spec = spec_of(store, record, cancelled);
    const struct driver *driver = driver_for(spec.settings);
    record->ready = false;
    record_set_setup_changes(record, NULL);
    if (record_put(store, record, err) < 0)
        return -1;
    int result = driver->reset ? driver->reset(&spec, record_json(record), err)
                               : clear_and_suspend(store, &spec, record, err);
    /* A kept VM that is gone keeps its record, so that the next job can warn about the loss. */
    if (result < 0 && err->kind != ERR_GONE)
        return -1;
    string_set(&record->owner, record->kept_as);
    if (record_mark(store, record->name, VM_STATE_ASLEEP, clock_wall(), err) < 0)
        return -1;
    log_debug("the kept VM %s is asleep until its next job", record->name);
    return record_put(store, record, err);
}

int vm_op_release(struct store *store, const struct vm_record *record, const atomic_bool *cancelled,
                  struct error *err)
{
    bool lasts_elsewhere = record_outlasts_jobs(record) && home_server_is_other(store, record);
    if (!lasts_elsewhere && (!record->kept_as || !record->instance))
        return vm_op_destroy(store, record, cancelled, err);
    struct vm_record *copy = record_copy(record);
    int result;
    if (lasts_elsewhere) {
        /* Its own server will find that it has no owner, and release it. */
        string_set(&copy->owner, OWNER_NOBODY);
        result = record_put(store, copy, err);
    } else {
        result = release_kept(store, copy, cancelled, err);
    }
    record_free(copy);
    return result;
}

/* A VM is of no use if its setup never ended, if it ran a check, or if a newer one replaced it. */
static bool is_usable(const struct vm_record *record, const struct vm_record_list *all)
{
    for (size_t i = 0; i < all->count; i++)
        if (streq(record->entry, all->items[i]->entry) && all->items[i]->created > record->created)
            return false;
    return record->ready && record->entry;
}

int vm_op_recover(struct store *store, const char *job, bool has_ended,
                  struct vm_record_list *usable, const atomic_bool *cancelled, struct error *err)
{
    struct vm_record_list all = {0};
    int result = record_list(store, job, &all, err);
    for (size_t i = 0; result == 0 && i < all.count; i++) {
        struct vm_record *record = all.items[i];
        struct error why;
        if (!has_ended && is_usable(record, &all))
            *PUSH(usable->items, usable->count) = record_copy(record);
        else if (record_try_take(store, record, job) &&
                 vm_op_release(store, record, cancelled, &why) < 0)
            log_failure(LOG_WARN, &why, "cannot release the VM %s", record->name);
    }
    record_list_release(&all);
    return result;
}
