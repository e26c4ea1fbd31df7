#include "store/job/model_commits.h"

#include "base/map.h"

static bool is_in(const cJSON *event, const char *folder)
{
    return streq(json_string(event, "folder", ""), folder);
}

void model_commits_add(cJSON **log, cJSON *event)
{
    if (!*log)
        *log = cJSON_CreateArray();
    cJSON_AddItemToArray(*log, event);
}

void model_commits_rewind(cJSON *log, int64_t before)
{
    for (cJSON *event = log ? log->child : NULL, *next; event; event = next) {
        next = event->next;
        if (json_count(event, "at", 0) >= before)
            cJSON_Delete(cJSON_DetachItemViaPointer(log, event));
    }
}

void model_commits_on_new_base(cJSON *log, bool is_on_branch)
{
    for (cJSON *event = log ? log->child : NULL, *next; event; event = next) {
        next = event->next;
        bool has_work =
            json_get(event, "problem") || cJSON_GetArraySize(json_get(event, "commits"));
        if (!is_on_branch || !has_work || json_bool(event, "is_published", false)) {
            cJSON_Delete(cJSON_DetachItemViaPointer(log, event));
            continue;
        }
        json_set(event, "commits", NULL);
        json_set_string(event, "repository", "moved");
        json_set_string(event, "problem", "somebody pushed to the branch after they were made");
    }
}

void model_commits_mark_published(cJSON *log, const char *folder)
{
    cJSON *event;
    cJSON_ArrayForEach(event, log)
        if (!folder || is_in(event, folder))
            json_set_bool(event, "is_published", folder != NULL);
}

static const cJSON *find_last(const cJSON *log, const char *folder, const char *repository)
{
    const cJSON *event, *last = NULL;
    cJSON_ArrayForEach(event, log)
        if (is_in(event, folder) && streq(json_string(event, "repository", ""), repository))
            last = event;
    return last;
}

const char *model_commits_head(const cJSON *log, const char *folder, const char *repository)
{
    return json_string(find_last(log, folder, repository), "head", NULL);
}

static void list_published(const cJSON *log, const char *folder, struct map *ids)
{
    const cJSON *event, *commit;
    cJSON_ArrayForEach(event, log)
        if (is_in(event, folder) && json_bool(event, "is_published", false))
            cJSON_ArrayForEach(commit, json_get(event, "commits"))
                map_add(ids, json_string(commit, "id", ""));
}

const char *model_commits_list(const cJSON *log, const char *folder, bool only_new, cJSON *commits)
{
    struct map seen = {0};
    const cJSON *event;
    cJSON *commit;
    const char *problem = NULL;
    if (only_new)
        list_published(log, folder, &seen);
    cJSON_ArrayForEach(event, log) {
        if (event != find_last(log, folder, json_string(event, "repository", "")) ||
            (only_new && json_bool(event, "is_published", false)))
            continue;
        problem = json_string(event, "problem", problem);
        cJSON_ArrayForEach(commit, json_get(event, "commits"))
            if (map_add(&seen, json_string(commit, "id", "")))
                cJSON_AddItemReferenceToArray(commits, commit);
    }
    map_release(&seen, NULL);
    return problem;
}

/* Which repository had them is not known, so the entry has no folder. */
void model_commits_note_loss(cJSON **log)
{
    cJSON *event = cJSON_CreateObject();
    json_set_string(event, "only_files", "any commits in a sandbox that was lost");
    model_commits_add(log, event);
}

void model_commits_list_only_files(const cJSON *log, const char *folder, bool only_new,
                                   struct list *texts)
{
    const cJSON *event;
    cJSON_ArrayForEach(event, log) {
        const char *text = json_string(event, "only_files", NULL);
        if (text && streq(json_string(event, "folder", folder), folder) &&
            !(only_new && json_bool(event, "is_published", false)))
            list_add_once(texts, text);
    }
}
