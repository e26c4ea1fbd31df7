#include "actors/job/project/snapshot_repos.h"

#include "actors/job/project/snapshot_commit.h"
#include "actors/job/project/user_clones.h"
#include "actors/job/project/user_repository.h"
#include "base/text.h"

struct merging {
    struct base_work *work;
    struct tree_builder files;
    uint64_t bytes;
};

static void copy_text(cJSON *to, const cJSON *from, const char *key)
{
    if (json_get(from, key))
        json_set_string(to, key, json_string(from, key, ""));
}

static int merge(struct merging *m, struct snapshot *part, struct error *err)
{
    struct snapshot *all = &m->work->snapshot;
    uint64_t bytes = m->bytes + (part->tree ? part->tree->bytes : 0);
    if (bytes > LIMIT_PROJECT_BYTES ||
        m->files.count + tree_count(part->tree) > LIMIT_PROJECT_FILES)
        return error_set(err, ERR_FAILED, "Keep data out with the agent's \"hide\".",
                         "the repositories exceed the limit of %zu files or %zu GiB for a project",
                         LIMIT_PROJECT_FILES, LIMIT_PROJECT_BYTES / GIB);
    m->bytes = bytes;
    for (size_t i = 0; i < tree_count(part->tree); i++)
        tree_add(&m->files, tree_at(part->tree, i)->path, tree_at(part->tree, i));
    json_set_bool(part->repositories->child, "is_one_of_several", true);
    if (!*json_string(part->repositories->child, "path", ""))
        cJSON_DeleteItemFromArray(all->repositories, 0);
    while (part->repositories->child)
        cJSON_AddItemToArray(all->repositories, cJSON_DetachItemFromArray(part->repositories, 0));
    list_extend(&all->withheld, &part->withheld);
    list_extend(&all->warnings, &part->warnings);
    return 0;
}

static const char *cause_of(const struct error *failure)
{
    switch (failure->kind) {
    case ERR_DENIED:
        return "authentication";
    case ERR_REFUSED:
        return "forbidden";
    case ERR_NOT_FOUND:
        return "not_found";
    case ERR_CONFLICT:
        return "checkout";
    default:
        return "clone";
    }
}

/* The text may be the remote host's, so it is cleaned. */
static void do_without(struct merging *m, cJSON *described, const struct error *failure)
{
    struct buf message = {0};
    cJSON *error = json_set(described, "error", cJSON_CreateObject());
    char *text = xformat("the repository %s is not in the workspace: %s. %s",
                         json_string(described, "url", ""), failure->cause, failure->remedy);
    text_one_line(&message, text, 2000);
    json_set_string(error, "cause", cause_of(failure));
    json_set_string(error, "message", message.data);
    list_take(&m->work->snapshot.warnings, buf_detach(&message));
    free(text);
}

static int add_part(struct merging *m, const cJSON *entry, struct snapshot *part, cJSON *described,
                    struct error *err)
{
    cJSON *top = part->repositories->child;
    if (json_get(entry, "as_branch"))
        json_set_string(top, "branch", json_string(entry, "as_branch", ""));
    if (json_get(top, "origin"))
        copy_text(json_get(top, "origin"), entry, "variable");
    if (merge(m, part, err) < 0)
        return -1;
    copy_text(described, top, "branch");
    json_set_string(described, "commit", part->commit);
    return 0;
}

static int add_repo(struct merging *m, const cJSON *entry, const struct snapshot_request *request,
                    struct error *err)
{
    struct snapshot part = {0};
    bool is_users = !m->work->spec.repos;
    cJSON *described = json_set(m->work->repos, entry->string, cJSON_CreateObject());
    json_set_string(described, "url", json_string(entry, "repo", ""));
    copy_text(described, entry, "ref");
    int result = is_users ? user_repository_snapshot(m->work, entry, request, &part, err)
                          : snapshot_commit_in_folder(m->work, entry, request, &part, err);
    if (result == 0)
        result = add_part(m, entry, &part, described, err);
    snapshot_release(&part);
    if (result < 0 && is_users && err->kind != ERR_CANCELLED && err->kind != ERR_UNAVAILABLE) {
        do_without(m, described, err);
        return 0;
    }
    if (result < 0)
        error_context(err, "for the folder %s", entry->string);
    return result;
}

int snapshot_repos(struct base_work *work, const struct snapshot_request *request,
                   struct error *err)
{
    struct merging m = {.work = work};
    struct snapshot *all = &work->snapshot;
    const cJSON *entry;
    int result = 0;
    work->repos = cJSON_CreateObject();
    all->repositories = cJSON_CreateArray();
    json_set_path(json_push(all->repositories), "");
    cJSON_ArrayForEach(entry, job_spec_repos(&work->spec))
        if (result == 0)
            result = add_repo(&m, entry, request, err);
    all->tree = tree_build(&m.files);
    if (!work->spec.repos)
        work->sizes = user_clones_measure(all);
    return result < 0 ? -1 : tree_save(all->tree, &work->store->blobs, &all->hash, err);
}
