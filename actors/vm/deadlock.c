#include "actors/vm/deadlock.h"

#include "base/clock.h"

/* How long a cycle must last to count. A job whose resource has just become free takes it
 * sooner. */
#define CONFIRM_S 1

static char *wait_lock(const char *job, const char *resource)
{
    return xformat("/waits/%s/%s", job, resource);
}

static void add_resources(const struct vm_record *record, struct list *resources)
{
    if (record_host(record))
        list_add_once(resources, record_host(record));
    if (record->kept_as)
        list_add_once(resources, record->name);
}

static void add_holders(const struct vm_record_list *in_use, const char *resource,
                        struct list *jobs)
{
    for (size_t i = 0; i < in_use->count; i++) {
        const struct vm_record *record = in_use->items[i];
        if (streq(record_host(record), resource) || streq(record->name, resource))
            list_add_once(jobs, record->owner);
    }
}

/* Adds to `awaited` the resources in `held` that `job` waits for. Returns false if there are
 * none. */
static bool add_awaited(struct store *store, const char *job, const struct list *held,
                        struct list *awaited)
{
    bool is_waiting = false;
    for (size_t i = 0; i < held->count; i++) {
        char *key = wait_lock(job, held->items[i]);
        if (store_is_locked(store, key)) {
            list_add_once(awaited, held->items[i]);
            is_waiting = true;
        }
        free(key);
    }
    return is_waiting;
}

/* Returns true if every job that `job` waits for, directly or not, is waiting too, and `job` itself
 * is one of them. */
static bool is_in_cycle(struct store *store, const char *job, const struct list *wanted,
                        const struct vm_record_list *in_use)
{
    struct list held = {0}, awaited = {0}, holders = {0};
    bool all_wait = true;
    size_t checked = 0;
    for (size_t i = 0; i < in_use->count; i++)
        add_resources(in_use->items[i], &held);
    list_extend(&awaited, wanted);
    for (size_t i = 0; all_wait && i < awaited.count; i++) {
        add_holders(in_use, awaited.items[i], &holders);
        for (; all_wait && checked < holders.count; checked++)
            all_wait = add_awaited(store, holders.items[checked], &held, &awaited);
    }
    bool is_cycle = all_wait && list_has(&holders, job);
    list_release(&held);
    list_release(&awaited);
    list_release(&holders);
    return is_cycle;
}

static void publish_wait(struct resource_wait *wait, struct store *store, const char *job,
                         const struct list *wanted)
{
    for (size_t i = 0; i < wanted->count; i++) {
        char *key = wait_lock(job, wanted->items[i]);
        if (!list_has(&wait->locks, key) && store_lock(store, key))
            list_add(&wait->locks, key);
        free(key);
    }
}

static bool holds_resource(const struct vm_record_list *in_use, const char *job)
{
    for (size_t i = 0; i < in_use->count; i++) {
        const struct vm_record *record = in_use->items[i];
        if (streq(record->owner, job) && (record_host(record) || record->kept_as))
            return true;
    }
    return false;
}

bool deadlock_check_wait(struct resource_wait *wait, struct store *store, const char *job,
                         const struct list *wanted, const struct vm_record_list *in_use)
{
    /* Nobody waits for a job that holds nothing, so it cannot be part of a cycle. */
    bool is_holder = holds_resource(in_use, job);
    if (is_holder)
        publish_wait(wait, store, job, wanted);
    if (!is_holder || !is_in_cycle(store, job, wanted, in_use)) {
        wait->deadlocked_since = 0;
        return false;
    }
    if (!wait->deadlocked_since)
        wait->deadlocked_since = clock_steady();
    return clock_steady() > wait->deadlocked_since + CONFIRM_S;
}

void deadlock_end_wait(struct resource_wait *wait, struct store *store)
{
    for (size_t i = 0; i < wait->locks.count; i++)
        store_unlock(store, wait->locks.items[i]);
    list_release(&wait->locks);
    wait->deadlocked_since = 0;
}
