#include "actors/vm/eviction.h"

#include "actors/vm/home_server.h"
#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/vm/snapshots.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/map.h"
#include "base/path.h"
#include "vm/driver.h"

/* A base whose git repository could not be made as usual is built again soon, in case git has been
 * installed or fixed. */
#define INCOMPLETE_BASE_S 60
#define DEFAULT_CACHE_MB 20480
#define MAX_SNAPSHOTS 1000
/* An eviction reads every record, so it does not follow every save. */
#define SAVES_PER_EVICTION 32
#define LIMIT_FRACTION_PER_EVICTION 64
/* Nor does every command start with one, if there are many snapshots. */
#define MANY_SNAPSHOTS 100
#define EVICTION_INTERVAL_S 60
#define LAST_EVICTION_FILE "last-eviction"

/* The snapshots of one driver on one machine. */
struct group {
    double bytes, max_bytes;
    size_t count;
};

struct eviction {
    struct store *store;
    struct vm_record_list snapshots; /* the least recently used first */
    struct map groups;
    struct map users; /* a snapshot's name -> how many VMs and snapshots were created from it */
    const char *spared;
    bool frees_caches;
};

bool eviction_has_expired(const struct vm_record *snapshot)
{
    double now = clock_wall();
    switch (record_snapshot_kind(snapshot)) {
    case SNAPSHOT_BASE:
        if (json_get(snapshot->json, "base_warnings"))
            return now > snapshot->created + INCOMPLETE_BASE_S;
        return now > snapshot->since + SNAPSHOT_LIFETIME_S;
    case SNAPSHOT_SETUP:
        /* Use does not renew it, because the script may fetch the newest version of something. */
        return now > snapshot->created + SNAPSHOT_LIFETIME_S;
    case SNAPSHOT_JOB:
        break;
    }
    return now > snapshot->since + json_number(snapshot->settings, "state_s", SNAPSHOT_LIFETIME_S);
}

static double max_bytes_of(const struct vm_record *snapshot)
{
    return json_number(snapshot->settings, "cache_mb", DEFAULT_CACHE_MB) * MIB;
}

static struct group *group_of(struct eviction *eviction, const struct vm_record *snapshot)
{
    char *key = xformat("%s %s %s", driver_for(snapshot->settings)->name, or_empty(snapshot->site),
                        or_empty(record_host(snapshot)));
    struct group *group = map_get(&eviction->groups, key);
    if (!group) {
        group = NEW(struct group);
        map_put(&eviction->groups, key, group);
    }
    free(key);
    return group;
}

static size_t *users_of(struct eviction *eviction, const char *name)
{
    size_t *users = map_get(&eviction->users, name);
    if (!users) {
        users = NEW(size_t);
        map_put(&eviction->users, name, users);
    }
    return users;
}

static int by_last_use(const void *left, const void *right)
{
    const struct vm_record *a = *(struct vm_record *const *)left;
    const struct vm_record *b = *(struct vm_record *const *)right;
    return (a->since > b->since) - (a->since < b->since);
}

/* A group's limit is that of its most recently used snapshot, which has the newest settings. */
static void add_up(struct eviction *eviction, const struct vm_record_list *vms)
{
    double missing = snapshot_missing_disk_space(eviction->store->folder);
    for (size_t i = 0; i < eviction->snapshots.count; i++) {
        const struct vm_record *snapshot = eviction->snapshots.items[i];
        struct group *group = group_of(eviction, snapshot);
        group->bytes += snapshot->bytes;
        group->count++;
        group->max_bytes = max_bytes_of(snapshot);
        if (missing > 0 && !record_host(snapshot))
            group->max_bytes = MIN(group->max_bytes, group->bytes - missing);
        ++*users_of(eviction, or_empty(snapshot->from));
    }
    for (size_t i = 0; i < vms->count; i++)
        ++*users_of(eviction, or_empty(vms->items[i]->from));
}

static bool must_go(struct eviction *eviction, const struct vm_record *snapshot)
{
    const struct group *group = group_of(eviction, snapshot);
    if (*users_of(eviction, snapshot->name) || streq(snapshot->name, eviction->spared))
        return false;
    if (eviction->frees_caches && record_snapshot_kind(snapshot) != SNAPSHOT_JOB)
        return true;
    size_t max_count = driver_for(snapshot->settings)->max_snapshots;
    return eviction_has_expired(snapshot) || group->bytes > group->max_bytes ||
           group->count > (max_count ? max_count : MAX_SNAPSHOTS);
}

/* Returns true if a snapshot that was passed over may now be free to go. */
static bool evict_some(struct eviction *eviction, const atomic_bool *cancelled)
{
    for (size_t i = 0; i < eviction->snapshots.count && !(cancelled && *cancelled); i++) {
        struct vm_record *snapshot = eviction->snapshots.items[i];
        if (!must_go(eviction, snapshot) || !snapshots_delete(eviction->store, snapshot, cancelled))
            continue;
        struct group *group = group_of(eviction, snapshot);
        group->bytes -= snapshot->bytes;
        group->count--;
        if (snapshot->from && !--*users_of(eviction, snapshot->from))
            return true;
    }
    return false;
}

/* Returns the number of snapshots that it has looked at. */
static size_t evict(struct eviction eviction, const atomic_bool *cancelled)
{
    struct vm_record_list vms = {0};
    struct error err;
    snapshots_list(eviction.store, &eviction.snapshots);
    size_t count = eviction.snapshots.count;
    if (!count)
        return 0;
    qsort(eviction.snapshots.items, eviction.snapshots.count, sizeof(struct vm_record *),
          by_last_use);
    if (record_list(eviction.store, NULL, &vms, &err) < 0) {
        log_failure(LOG_WARN, &err, "cannot tell which snapshots are in use");
    } else {
        add_up(&eviction, &vms);
        while (evict_some(&eviction, cancelled))
            ;
    }
    record_list_release(&vms);
    record_list_release(&eviction.snapshots);
    map_release(&eviction.groups, free);
    map_release(&eviction.users, free);
    return count;
}

void eviction_run(struct store *store, bool frees_caches, const atomic_bool *cancelled)
{
    struct eviction eviction = {.store = store, .frees_caches = frees_caches};
    struct stat last;
    char *marker = path_join(store->folder, LAST_EVICTION_FILE);
    bool is_due = frees_caches || stat(marker, &last) < 0 ||
                  fabs(clock_wall() - (double)last.st_mtime) > EVICTION_INTERVAL_S;
    if (is_due && evict(eviction, cancelled) > MANY_SNAPSHOTS) {
        unlink(marker);
        file_create_at(AT_FDCWD, marker, 0600, "", 0);
    }
    free(marker);
}

void eviction_note_saved(struct store *store, const struct vm_record *snapshot,
                         const atomic_bool *cancelled)
{
    static atomic_size_t saves, bytes;
    size_t saved_bytes =
        atomic_fetch_add(&bytes, (size_t)snapshot->bytes) + (size_t)snapshot->bytes;
    if (++saves < SAVES_PER_EVICTION &&
        (double)saved_bytes < max_bytes_of(snapshot) / LIMIT_FRACTION_PER_EVICTION)
        return;
    saves = 0;
    bytes = 0;
    evict((struct eviction){.store = store, .spared = snapshot->name}, cancelled);
}

/* A driver keeps the files that other jobs' sandboxes still need. */
void eviction_remove_job(struct store *store, const char *job)
{
    struct vm_record_list snapshots = {0};
    snapshots_list_where(store, "saved_by", job, &snapshots);
    for (size_t i = 0; i < snapshots.count; i++) {
        struct vm_record *state = snapshots.items[i];
        if (!streq(state->saved_by, job))
            continue;
        if (home_server_is_other(store, state)) /* that server's next sweep deletes it */
            record_try_take(store, state, OWNER_NOBODY);
        else
            snapshots_delete(store, state, NULL);
    }
    record_list_release(&snapshots);
}
