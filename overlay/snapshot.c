#include "overlay/snapshot.h"

#include <pthread.h>

#include "base/map.h"
#include "overlay/scan.h"

/* Jobs that start together take turns on one folder, so that only the first reads it all. */
struct turn {
    pthread_mutex_t lock;
    atomic_size_t askers;
    atomic_uint_fast64_t scans; /* that have begun */
    char *likeness;             /* of the last scan, while anybody waits */
    struct snapshot last;
};

static struct snapshot copy_of(const struct snapshot *snapshot)
{
    struct snapshot copy = {.tree = tree_retain(snapshot->tree),
                            .hash = snapshot->hash,
                            .commit = xstrdup(snapshot->commit),
                            .prefix = xstrdup(snapshot->prefix),
                            .repositories = cJSON_Duplicate(snapshot->repositories, true),
                            .uncommitted = cJSON_Duplicate(snapshot->uncommitted, true)};
    list_extend(&copy.withheld, &snapshot->withheld);
    list_extend(&copy.watched, &snapshot->watched);
    list_extend(&copy.dependencies, &snapshot->dependencies);
    list_extend(&copy.warnings, &snapshot->warnings);
    return copy;
}

static void forget_last(struct turn *turn)
{
    string_set(&turn->likeness, NULL);
    snapshot_release(&turn->last);
}

int snapshot_folder(const struct snapshot_request *request, struct snapshot *snapshot,
                    struct error *err)
{
    static struct turn turns[64] = {[0 ... 63] = {.lock = PTHREAD_MUTEX_INITIALIZER}};
    struct turn *turn =
        &turns[checksum(CHECKSUM_START, request->folder, strlen(request->folder)) % COUNT(turns)];
    uint64_t scans_before = turn->scans;
    int result = 0;
    *snapshot = (struct snapshot){0};
    turn->askers++;
    pthread_mutex_lock(&turn->lock);
    /* Only a scan that began after this request has seen all that was written before it. */
    if (turn->scans > scans_before && turn->likeness && streq(turn->likeness, request->likeness)) {
        *snapshot = copy_of(&turn->last);
    } else {
        forget_last(turn);
        turn->scans++;
        if ((result = scan_project(request, snapshot, err)) == 0) {
            turn->likeness = xstrdup(request->likeness);
            turn->last = copy_of(snapshot);
        }
    }
    if (!--turn->askers)
        forget_last(turn);
    pthread_mutex_unlock(&turn->lock);
    return result;
}

void snapshot_release(struct snapshot *snapshot)
{
    tree_set(&snapshot->tree, NULL);
    string_set(&snapshot->commit, NULL);
    string_set(&snapshot->prefix, NULL);
    cJSON_Delete(snapshot->repositories);
    snapshot->repositories = NULL;
    list_release(&snapshot->dependencies);
    list_release(&snapshot->warnings);
    list_release(&snapshot->withheld);
    list_release(&snapshot->watched);
    cJSON_Delete(snapshot->uncommitted);
    snapshot->uncommitted = NULL;
}
