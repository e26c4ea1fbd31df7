/* The operations on files in memory and on proposals. The store checks the caller's rights. */
#include "actors/service/internal.h"
#include "base/path.h"
#include "store/memory/stores.h"
#include "store/objects.h"

#define MAX_STORES_LISTED 200

int memory_user_of(const struct service_call *call, struct memory_user *user, struct error *err)
{
    const char *project = param_text(call, "project"), *removed_user = param_text(call, "user");
    bool is_admin = call_is_operator(call) || call->caller.admin;
    if (project && strlen(project) > 2 * (size_t)MAX_SCOPE_BYTES)
        return error_set(err, ERR_USAGE, "`reins memory ls` has the names.",
                         "no project has so long a name");
    if (removed_user && (!is_admin || !strchr(removed_user, ':')))
        return error_set(err, ERR_DENIED, "`reins user ls` has their names, such as ann:1.",
                         "only an admin may see another's memory, and only a removed user's");
    *user = (struct memory_user){.name = call->caller.user,
                                 .account = removed_user ? NULL : call->caller.account,
                                 .rules = json_get(call->config->root, "memory"),
                                 .scope = streq(project, "all") ? EVERY_PROJECT : project,
                                 .removed_user = removed_user};
    return 0;
}

/* Returns the "path" that the call is about, or NULL. */
static const char *open_path(const struct service_call *call, struct memory_user *user,
                             struct error *err)
{
    return memory_user_of(call, user, err) < 0 ? NULL : param_required(call, "path", err);
}

static void describe(cJSON *item, const struct memory_version *version)
{
    json_set_number(item, "size", version->entry.size);
    json_set_number(item, "version", (double)version->version);
    json_set_number(item, "time", version->time);
    json_set_string(item, "author", version->author);
    json_set_string(item, "job", memory_job_id(version->job));
    json_set_string(item, "project", *version->scope ? version->scope : NULL);
}

static void add_file(void *files, const struct memory_version *file)
{
    cJSON *item = json_push(files);
    json_set_string(item, "path", file->entry.path);
    describe(item, file);
}

static void add_store(cJSON *spaces, const struct object *store)
{
    cJSON *space = json_push(spaces);
    char *folder = path_join(STORES, store->id);
    json_set_string(space, "path", folder);
    json_set_string(space, "name", json_string(store->data, "name", ""));
    json_set_bool(space, "writable", !store->archived);
    json_set_bool(space, "review", false);
    free(folder);
}

/* Lists the memory store that holds `path`, or for /stores itself the newest ones. */
static int list_stores(struct service_call *call, const struct memory_user *user, const char *path,
                       cJSON *spaces, struct error *err)
{
    struct objects found = {0};
    struct object_filter filter = {.owner = or_empty(user->account),
                                   .type = MEMORY_STORE,
                                   .has_archived = true,
                                   .max = MAX_STORES_LISTED};
    int result;
    if (streq(path, STORES)) {
        result = objects_list(call->store, &filter, &found, err);
    } else {
        struct object *store = PUSH(found.items, found.count);
        *store = (struct object){0};
        result = objects_get(call->store, filter.owner, MEMORY_STORE, memory_store_at(path).text,
                             store, err);
    }
    for (size_t i = 0; result == 0 && i < found.count; i++)
        add_store(spaces, &found.items[i]);
    objects_release(&found);
    return result;
}

/* Lists the spaces that hold `path` or lie below it. */
static int list_spaces(struct service_call *call, const struct memory_user *user, const char *path,
                       struct error *err)
{
    cJSON *spaces = json_set(call->reply, "spaces", cJSON_CreateArray());
    if (path_inside(path, STORES))
        return list_stores(call, user, path, spaces, err);
    if (store_memory_spaces(call->store, user, spaces, err) < 0)
        return -1;
    for (cJSON *space = spaces->child, *next; space; space = next) {
        const char *folder = json_string(space, "path", "");
        next = space->next;
        cJSON_DeleteItemFromObjectCaseSensitive(space, "writes");
        if (!path_inside(folder, path) && !path_inside(path, folder))
            cJSON_Delete(cJSON_DetachItemViaPointer(spaces, space));
    }
    if (!spaces->child)
        return error_set(err, ERR_NOT_FOUND, "Look in /memories, /skills or /stores.",
                         "there is no %.300s for you", path);
    return 0;
}

int op_list_memories(struct service_call *call, struct error *err)
{
    struct memory_user user;
    if (memory_user_of(call, &user, err) < 0)
        return -1;
    const char *path = json_string(call->params, "path", MEMORIES);
    char *folder = xmemdup(path, strlen(path) - ends_with(path, "/"));
    cJSON *files = json_set(call->reply, "files", cJSON_CreateArray());
    int result = list_spaces(call, &user, folder, err);
    if (result == 0)
        result = store_memory_files(call->store, &user, folder, add_file, files, err);
    free(folder);
    return result;
}

static void reply_with_version(struct service_call *call, const char *path, int64_t version)
{
    json_set_string(call->reply, "path", path);
    json_set_number(call->reply, "version", (double)version);
}

int op_get_memory(struct service_call *call, struct error *err)
{
    struct memory_user user;
    const char *path = open_path(call, &user, err);
    int64_t version = 0;
    if (!path || param_count(call, "version", 1, INT32_MAX, &version, err) < 0 ||
        store_memory_read(call->store, &user, path, &version, &call->bytes, err) < 0)
        return -1;
    reply_with_version(call, path, version);
    return 0;
}

static void keep_mode(void *context, const struct memory_version *file)
{
    struct entry *entry = context;
    if (streq(file->entry.path, entry->path))
        entry->mode = file->entry.mode;
}

static int change_file(struct service_call *call, bool removes, struct error *err)
{
    struct memory_user user;
    const char *path = open_path(call, &user, err);
    struct memory_change change = {.entry = {.path = path, .mode = removes ? 0 : MODE_FILE},
                                   .content = &call->data,
                                   .expected = ANY_VERSION};
    if (!path || param_count(call, "if_version", 0, INT32_MAX, &change.expected, err) < 0)
        return -1;
    /* A script stays executable when a person edits it. */
    if (!removes && store_memory_files(call->store, &user, path, keep_mode, &change.entry, err) < 0)
        return -1;
    if (store_memory_write(call->store, &user, &change, 1, true, err) < 0)
        return -1;
    reply_with_version(call, path, change.version);
    json_set_bool(call->reply, "one_project", change.is_for_one_project);
    return 0;
}

int op_put_memory(struct service_call *call, struct error *err)
{
    return change_file(call, false, err);
}

int op_remove_memory(struct service_call *call, struct error *err)
{
    return change_file(call, true, err);
}

static void add_version(void *versions, const struct memory_version *version)
{
    cJSON *item = json_push(versions);
    describe(item, version);
    json_set_bool(item, "deleted", !version->entry.mode);
}

int op_list_memory_versions(struct service_call *call, struct error *err)
{
    struct memory_user user;
    const char *path = open_path(call, &user, err);
    if (!path)
        return -1;
    cJSON *versions = json_set(call->reply, "versions", cJSON_CreateArray());
    return store_memory_log(call->store, &user, path, add_version, versions, err);
}

int op_restore_memory(struct service_call *call, struct error *err)
{
    struct memory_user user;
    const char *path = open_path(call, &user, err);
    int64_t version = json_count(call->params, "version", 1);
    if (!path || store_memory_restore(call->store, &user, path, &version, err) < 0)
        return -1;
    reply_with_version(call, path, version);
    return 0;
}

int op_erase_memory(struct service_call *call, struct error *err)
{
    struct memory_user user;
    const char *path = open_path(call, &user, err);
    return path ? store_memory_erase(call->store, &user, path, call->reply, err) : -1;
}

int op_list_proposals(struct service_call *call, struct error *err)
{
    struct memory_user user;
    if (memory_user_of(call, &user, err) < 0)
        return -1;
    cJSON *proposals = json_set(call->reply, "proposals", cJSON_CreateArray());
    return store_proposals(call->store, &user, proposals, err);
}

static int decide_proposal(struct service_call *call, bool accepts, struct error *err)
{
    struct memory_user user;
    if (memory_user_of(call, &user, err) < 0)
        return -1;
    if (!cJSON_IsNumber(json_get(call->params, "number")))
        return error_set(err, ERR_NOT_FOUND, NULL, "a proposal is named by its number");
    return store_proposal_decide(call->store, &user, json_count(call->params, "number", 0), accepts,
                                 call->reply, err);
}

int op_accept_proposal(struct service_call *call, struct error *err)
{
    return decide_proposal(call, true, err);
}

int op_reject_proposal(struct service_call *call, struct error *err)
{
    return decide_proposal(call, false, err);
}
