#include "overlay/snapshot.h"

#include <pthread.h>

#include "base/map.h"
#include "overlay/scan.h"

/* Scans of the same folder run one at a time, so that jobs that start together need not each read
 * every file. */
struct scan_slot {
    pthread_mutex_t lock;
    size_t users;               /* guarded by `slots_lock` */
    atomic_uint_fast64_t scans; /* how many scans have started */
    char *sharing_key;          /* of the last scan; kept while any request waits */
    struct snapshot last;
};

static pthread_mutex_t slots_lock = PTHREAD_MUTEX_INITIALIZER;
static struct map slots; /* by folder, while a scan runs or waits */

static struct snapshot copy_of(const struct snapshot *snapshot)
{
    struct snapshot copy = {.tree = tree_retain(snapshot->tree),
                            .hash = snapshot->hash,
                            .commit = xstrdup(snapshot->commit),
                            .prefix = xstrdup(snapshot->prefix),
                            .walk_id = xstrdup(snapshot->walk_id),
                            .repositories = cJSON_Duplicate(snapshot->repositories, true),
                            .uncommitted = cJSON_Duplicate(snapshot->uncommitted, true)};
    list_extend(&copy.withheld, &snapshot->withheld);
    list_extend(&copy.watched, &snapshot->watched);
    list_extend(&copy.dependencies, &snapshot->dependencies);
    list_extend(&copy.warnings, &snapshot->warnings);
    return copy;
}

static void clear_last(struct scan_slot *slot)
{
    string_set(&slot->sharing_key, NULL);
    snapshot_release(&slot->last);
}

static struct scan_slot *join_slot(const char *folder)
{
    pthread_mutex_lock(&slots_lock);
    struct scan_slot *slot = map_get(&slots, folder);
    if (!slot) {
        slot = NEW(struct scan_slot);
        pthread_mutex_init(&slot->lock, NULL);
        map_put(&slots, folder, slot);
    }
    slot->users++;
    pthread_mutex_unlock(&slots_lock);
    return slot;
}

static void leave_slot(struct scan_slot *slot, const char *folder)
{
    pthread_mutex_lock(&slots_lock);
    bool is_last = --slot->users == 0;
    if (is_last)
        map_remove(&slots, folder);
    pthread_mutex_unlock(&slots_lock);
    if (!is_last)
        return;
    clear_last(slot);
    pthread_mutex_destroy(&slot->lock);
    free(slot);
}

int snapshot_folder(const struct snapshot_request *request, struct snapshot *snapshot,
                    struct error *err)
{
    struct scan_slot *slot = join_slot(request->folder);
    uint64_t scans_before = slot->scans;
    int result = 0;
    *snapshot = (struct snapshot){0};
    pthread_mutex_lock(&slot->lock);
    /* A scan can be shared only if it started after this request was made. An earlier one may have
     * missed a recent write. */
    if (slot->scans > scans_before && slot->sharing_key &&
        streq(slot->sharing_key, request->sharing_key)) {
        *snapshot = copy_of(&slot->last);
    } else {
        clear_last(slot);
        slot->scans++;
        result = scan_project(request, snapshot, err);
        if (result == 0) {
            slot->sharing_key = xstrdup(request->sharing_key);
            slot->last = copy_of(snapshot);
        }
    }
    pthread_mutex_unlock(&slot->lock);
    leave_slot(slot, request->folder);
    return result;
}

void snapshot_release(struct snapshot *snapshot)
{
    tree_set(&snapshot->tree, NULL);
    string_set(&snapshot->commit, NULL);
    string_set(&snapshot->prefix, NULL);
    string_set(&snapshot->walk_id, NULL);
    cJSON_Delete(snapshot->repositories);
    snapshot->repositories = NULL;
    list_release(&snapshot->dependencies);
    list_release(&snapshot->warnings);
    list_release(&snapshot->withheld);
    list_release(&snapshot->watched);
    cJSON_Delete(snapshot->uncommitted);
    snapshot->uncommitted = NULL;
}
