#include "actors/job/internal.h"
#include "base/mnt.h"
#include "config/secret_cache.h"
#include "overlay/blob_reader.h"

struct search {
    struct blobs *blobs;
    struct tree *changes, *flagged;
    struct tree *found; /* the result, which includes the `flagged` files that are unchanged */
};

static void release_search(void *body)
{
    struct search *search = body;
    tree_drop(search->changes);
    tree_drop(search->flagged);
    tree_drop(search->found);
}

const struct topic secret_scan_topic = {"scan for secrets", release_search};

static bool has_secret(const struct search *search, const struct entry *entry)
{
    struct error err;
    if (entry_same(entry, tree_find(search->flagged, entry->path)) ||
        secrets_found(entry->path, strlen(entry->path)))
        return true;
    int found = blob_reader_search(blobs_open(search->blobs, &entry->hash, entry->size, &err),
                                   secrets_max_length(), secrets_found, &err);
    if (found < 0)
        log_failure(LOG_WARN, &err, "cannot read %s, so it counts as having a secret", entry->path);
    return found != 0;
}

static int run_search(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    (void)err;
    struct search *search = body;
    struct tree_builder found = {0};
    for (size_t i = 0; i < tree_count(search->changes); i++) {
        const struct entry *entry = tree_at(search->changes, i);
        if (entry->mode && !path_inside(entry->path, MNT_UPLOADS_IN_VIEW) &&
            has_secret(search, entry))
            tree_add(&found, entry->path, entry);
    }
    search->found = tree_build(&found);
    return 0;
}

bool secret_scan_start(struct job *job)
{
    struct tree *changes = job->state.view.changes;
    if (!changes || changes == job->secret_scan.scanned || job_log_has_failed(&job->log))
        return false;
    struct search *search = NEW(struct search);
    *search = (struct search){.blobs = &job->services->store->blobs,
                              .changes = tree_retain(changes),
                              .flagged = tree_retain(job->state.flagged)};
    tree_set(&job->secret_scan.scanned, tree_retain(changes));
    job_await(job, actor_work(&job->actor, LANE_QUICK, &secret_scan_topic, search, run_search));
    return true;
}

static bool has_new_findings(const struct search *search)
{
    for (size_t i = 0; i < tree_count(search->found); i++) {
        const struct entry *entry = tree_at(search->found, i);
        if (!entry_same(entry, tree_find(search->flagged, entry->path)))
            return true;
    }
    return false;
}

static void record_flags(struct job *job, const struct tree *files)
{
    cJSON *event = cJSON_CreateObject();
    json_set(event, "files", tree_to_json(files));
    job_record(job, EVENT_SECRETS, event);
}

void secret_scan_flag(struct job *job, const struct tree *files)
{
    const struct tree *both[] = {job->state.flagged, files};
    struct tree_builder builder = {0};
    if (!tree_count(files))
        return;
    for (size_t side = 0; side < COUNT(both); side++)
        for (size_t i = 0; i < tree_count(both[side]); i++)
            tree_add(&builder, tree_at(both[side], i)->path, tree_at(both[side], i));
    struct tree *all = tree_build(&builder);
    record_flags(job, all);
    tree_drop(all);
}

void secret_scan_on_done(void *self, struct message *reply)
{
    struct job *job = self;
    const struct search *search = reply->body;
    if (!job_received(job, reply))
        return;
    if (has_new_findings(search))
        record_flags(job, search->found);
    job_advance(job);
}

void secret_scan_release(struct secret_scan *scan)
{
    tree_drop(scan->scanned);
}
