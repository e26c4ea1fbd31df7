#include "actors/job/project/snapshot_repos.h"

#include "actors/job/project/snapshot_commit.h"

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
    m->bytes += part->tree ? part->tree->bytes : 0;
    if (m->bytes > LIMIT_PROJECT_BYTES ||
        m->files.count + tree_count(part->tree) > LIMIT_PROJECT_FILES)
        return error_set(err, ERR_FAILED, "Keep data out with the agent's \"hide\".",
                         "the repositories exceed the limit of %zu files or %zu GiB for a project",
                         LIMIT_PROJECT_FILES, LIMIT_PROJECT_BYTES / GIB);
    for (size_t i = 0; i < tree_count(part->tree); i++)
        tree_add(&m->files, tree_at(part->tree, i)->path, tree_at(part->tree, i));
    json_set_bool(part->repositories->child, "is_one_of_several", true);
    while (part->repositories->child)
        cJSON_AddItemToArray(all->repositories, cJSON_DetachItemFromArray(part->repositories, 0));
    list_extend(&all->withheld, &part->withheld);
    list_extend(&all->warnings, &part->warnings);
    return 0;
}

static int add_repo(struct merging *m, const cJSON *entry, const struct snapshot_request *request,
                    struct error *err)
{
    struct snapshot part = {0};
    cJSON *described = json_set(m->work->repos, entry->string, cJSON_CreateObject());
    json_set_string(described, "url", json_string(entry, "repo", ""));
    copy_text(described, entry, "ref");
    int result = snapshot_commit_in_folder(m->work, entry, request, &part, err);
    if (result == 0) {
        copy_text(described, part.repositories->child, "branch");
        json_set_string(described, "commit", part.commit);
        result = merge(m, &part, err);
    } else {
        error_context(err, "for the folder %s", entry->string);
    }
    snapshot_release(&part);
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
    cJSON_ArrayForEach(entry, work->spec.repos)
        if (result == 0)
            result = add_repo(&m, entry, request, err);
    all->tree = tree_build(&m.files);
    return result < 0 ? -1 : tree_save(all->tree, &work->store->blobs, &all->hash, err);
}
