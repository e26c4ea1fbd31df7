/* Before a job ends or parks, its changes are searched for the secrets that this process knows.
 * What is found is logged, since the next process may not know them. */
#include "actors/job/internal.h"
#include "config/secret_cache.h"

struct search {
    struct blobs *blobs;
    struct tree *changes, *flagged;
    struct tree *found; /* out; it has what is still there of `flagged` */
};

static void release_search(void *body)
{
    struct search *search = body;
    tree_drop(search->changes);
    tree_drop(search->flagged);
    tree_drop(search->found);
}

const struct topic job_searching = {"search for secrets", release_search};

/* A file that cannot be read is flagged, as nothing shows that it is clean. */
static int run_search(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct search *search = body;
    struct tree_builder found = {0};
    struct buf content = {0};
    for (size_t i = 0; i < tree_count(search->changes); i++) {
        const struct entry *entry = &search->changes->entries[i];
        if (entry->mode && (entry_same(entry, tree_find(search->flagged, entry->path)) ||
                            secrets_found(entry->path, strlen(entry->path)) ||
                            search->blobs->get(search->blobs, &entry->hash, &content, err) < 0 ||
                            secrets_found(content.data, content.size)))
            tree_add(&found, entry->path, entry);
    }
    search->found = tree_build(&found);
    buf_release(&content);
    return 0;
}

bool job_search_for_secrets(struct job *job)
{
    struct tree *changes = job->state.view.changes;
    if (!changes || changes == job->searched || job->log_trouble)
        return false;
    struct search *search = NEW(struct search);
    *search = (struct search){.blobs = &job->services->store->blobs,
                              .changes = tree_retain(changes),
                              .flagged = tree_retain(job->state.flagged)};
    tree_set(&job->searched, tree_retain(changes));
    job_await(job, actor_work(&job->actor, LANE_QUICK, &job_searching, search, run_search));
    return true;
}

static bool has_news(const struct search *search)
{
    for (size_t i = 0; i < tree_count(search->found); i++) {
        const struct entry *entry = &search->found->entries[i];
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

void job_flag_secrets(struct job *job, const struct tree *files)
{
    const struct tree *both[] = {job->state.flagged, files};
    struct tree_builder builder = {0};
    if (!tree_count(files))
        return;
    for (size_t side = 0; side < COUNT(both); side++)
        for (size_t i = 0; i < tree_count(both[side]); i++)
            tree_add(&builder, both[side]->entries[i].path, &both[side]->entries[i]);
    struct tree *all = tree_build(&builder);
    record_flags(job, all);
    tree_drop(all);
}

void job_on_searched(void *self, struct message *reply)
{
    struct job *job = self;
    const struct search *search = reply->body;
    if (!job_received(job, reply))
        return;
    if (has_news(search))
        record_flags(job, search->found);
    job_advance(job);
}

/* Only words are blanked: paths and hashes must stay as they are. */
void job_redact_event(cJSON *data)
{
    static const char *const wordy[] = {"text",   "arguments", "reason", "task",
                                        "system", "plan",      "trouble"};
    cJSON *member;
    cJSON_ArrayForEach(member, data) {
        for (size_t i = 0; cJSON_IsString(member) && i < COUNT(wordy); i++)
            if (streq(member->string, wordy[i]))
                secrets_redact(member->valuestring, strlen(member->valuestring));
        job_redact_event(member);
    }
}
