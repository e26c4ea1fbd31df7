#include "actors/vm/slot_deadlock.h"

#include "base/clock.h"

/* Long enough for a job whose slot has just come free to take it. */
#define SURE_S 1

static char *lock_for(const char *job, const char *host)
{
    return xformat("/waits/%s/%s", job, host);
}

static void list_jobs_on(const cJSON *holders, const char *host, struct list *jobs)
{
    const cJSON *record;
    cJSON_ArrayForEach(record, holders)
        if (streq(json_string(record, "host", NULL), host))
            list_add_once(jobs, json_string(record, "job", ""));
}

/* Adds those of the `used` hosts that the job waits for. False if there is none. */
static bool list_awaited(struct store *store, const char *job, const struct list *used,
                         struct list *hosts)
{
    bool waits = false;
    for (size_t i = 0; i < used->count; i++) {
        char *key = lock_for(job, used->items[i]);
        if (store_is_locked(store, key)) {
            list_add_once(hosts, used->items[i]);
            waits = true;
        }
        free(key);
    }
    return waits;
}

/* Whether all that it waits for, at any remove, wait too, and one of them for this job. */
static bool is_in_circle(struct store *store, const char *job, const struct list *wanted,
                         const struct list *used, const cJSON *holders)
{
    struct list hosts = {0}, jobs = {0};
    bool all_wait = true;
    list_extend(&hosts, wanted);
    for (size_t host = 0, seen = 0; all_wait && host < hosts.count; host++)
        for (list_jobs_on(holders, hosts.items[host], &jobs); all_wait && seen < jobs.count; seen++)
            all_wait = list_awaited(store, jobs.items[seen], used, &hosts);
    bool is_stuck = all_wait && list_has(&jobs, job);
    list_release(&hosts);
    list_release(&jobs);
    return is_stuck;
}

static void announce(struct slot_wait *wait, struct store *store, const char *job,
                     const struct list *hosts)
{
    for (size_t i = 0; i < hosts->count; i++) {
        char *key = lock_for(job, hosts->items[i]);
        if (!list_has(&wait->locks, key) && store_lock(store, key))
            list_add(&wait->locks, key);
        free(key);
    }
}

bool slot_deadlock_note_wait(struct slot_wait *wait, struct store *store, const char *job,
                             const cJSON *hosts, const cJSON *holders)
{
    struct list wanted = {0}, used = {0};
    const cJSON *record;
    bool holds_slot = false;
    cJSON_ArrayForEach(record, holders) {
        if (!json_string(record, "host", NULL))
            continue;
        list_add_once(&used, json_string(record, "host", ""));
        holds_slot |= streq(json_string(record, "job", ""), job);
    }
    json_strings(hosts, &wanted);
    if (holds_slot)
        announce(wait, store, job, &wanted);
    if (!holds_slot || !is_in_circle(store, job, &wanted, &used, holders))
        wait->stuck_since = 0;
    else if (!wait->stuck_since)
        wait->stuck_since = clock_steady();
    list_release(&wanted);
    list_release(&used);
    return wait->stuck_since && clock_steady() > wait->stuck_since + SURE_S;
}

void slot_deadlock_end_wait(struct slot_wait *wait, struct store *store)
{
    for (size_t i = 0; i < wait->locks.count; i++)
        store_unlock(store, wait->locks.items[i]);
    list_release(&wait->locks);
    wait->stuck_since = 0;
}
