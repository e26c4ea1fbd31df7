#include "store/memory/attached.h"

#include <stdio.h>

#include "base/path.h"
#include "store/memory/stores.h"

static const char *mount_of(const cJSON *store)
{
    return json_string(store, "path", "");
}

static char *folder_of(const cJSON *store)
{
    return path_join(STORES, json_string(store, "id", ""));
}

const cJSON *attached_store_at(const struct memory_context *context, const char *path)
{
    const cJSON *store;
    cJSON_ArrayForEach(store, context->stores)
        if (path_inside(path, mount_of(store)))
            return store;
    return NULL;
}

char *attached_stored_path(const struct memory_context *context, const char *path)
{
    const cJSON *store = attached_store_at(context, path);
    if (!store)
        return NULL;
    return xformat(STORES "/%s%s", json_string(store, "id", ""), path + strlen(mount_of(store)));
}

static int open_store(struct memory_view *memory_view, const struct memory_context *context,
                      const cJSON *store, struct error *err)
{
    struct memory_user user = memory_context_user(context);
    char *folder = folder_of(store);
    int found = store_memory_space(context->store, &user, folder, memory_view->spaces, err);
    free(folder);
    if (found <= 0)
        return found;
    cJSON *space = memory_view->spaces->child->prev;
    json_set_string(space, "path", mount_of(store));
    if (json_bool(store, "read_only", false))
        json_set_bool(space, "writable", false);
    list_add(&memory_view->folders, mount_of(store));
    return 0;
}

int attached_open(struct memory_view *memory_view, const struct memory_context *context,
                  struct error *err)
{
    struct memory_user user = memory_context_user(context);
    const cJSON *store;
    if (cJSON_GetArraySize(context->stores))
        list_add(&memory_view->folders, MNT_MEMORY);
    cJSON_ArrayForEach(store, context->stores)
        if (!context->skills_only && open_store(memory_view, context, store, err) < 0)
            return -1;
    if (!cJSON_GetArraySize(context->skills))
        return 0;
    /* These make two views differ if the skills do. */
    json_set(json_push(memory_view->spaces), "skills", cJSON_Duplicate(context->skills, true));
    return MIN(store_memory_space(context->store, &user, SKILLS, memory_view->spaces, err), 0);
}

struct mount {
    const char *folder, *target;
    struct tree_builder *files;
    struct versions *versions; /* NULL for a skill */
};

static void mount_file(void *argument, const struct memory_version *file)
{
    struct mount *mount = argument;
    char *path = path_join(mount->target, path_inside(file->entry.path, mount->folder));
    tree_add(mount->files, path, &file->entry);
    if (mount->versions)
        versions_set(mount->versions, path, file->entry.mode ? file->version : 0);
    free(path);
}

int attached_add_stores(struct memory_view *memory_view, const struct memory_context *context,
                        bool is_retry, struct tree_builder *files, struct error *err)
{
    struct memory_user user = memory_context_user(context);
    const cJSON *store;
    int result = 0;
    cJSON_ArrayForEach(store, context->stores) {
        if (result < 0 || !list_has(&memory_view->folders, mount_of(store)))
            continue;
        char *folder = folder_of(store);
        struct mount mount = {folder, mount_of(store), files, &memory_view->versions};
        result = store_memory_files(context->store, &user, folder, mount_file, &mount, err);
        if (result == 0 && is_retry)
            result =
                store_memory_before_call(context->store, &user, folder, mount_file, &mount, err);
        free(folder);
    }
    return result;
}

static void read_tree_hash(void *hash, const struct value *row)
{
    cJSON *data = json_parse_text(row[0].bytes);
    hash_parse(json_string(json_get(data, "_files"), "tree", ""), hash);
    cJSON_Delete(data);
}

static int add_skill_version(const struct memory_context *context, const char *id,
                             const char *target, struct tree_builder *files, struct error *err)
{
    struct hash hash = {0};
    struct tree *tree = NULL;
    struct connection *reading = database_begin(context->store->database, ACCESS_READ, err);
    int64_t found = database_run(
        reading,
        "SELECT data FROM objects WHERE id = $1 AND owner = $2 AND type = '" SKILL_VERSION "'",
        VALUES(TEXT(id), TEXT(or_empty(context->account))), read_tree_hash, &hash);
    if (database_end(reading) < 0 ||
        (found && tree_load(&context->store->blobs, &hash, &tree, err) < 0))
        return -1;
    for (size_t i = 0; i < tree_count(tree); i++) {
        char *path = path_join(target, tree_at(tree, i)->path);
        tree_add(files, path, tree_at(tree, i));
        free(path);
    }
    tree_drop(tree);
    return 0;
}

static int add_skill(const struct memory_context *context, const cJSON *skill,
                     struct tree_builder *files, struct error *err)
{
    struct memory_user user = memory_context_user(context);
    const char *version = json_string(skill, "version", NULL);
    char *folder = path_join(SKILLS, json_string(skill, "name", ""));
    struct mount mount = {.folder = folder, .target = folder, .files = files};
    int result = version
                     ? add_skill_version(context, version, folder, files, err)
                     : store_memory_files(context->store, &user, folder, mount_file, &mount, err);
    free(folder);
    return result;
}

int attached_add_skills(struct memory_view *memory_view, const struct memory_context *context,
                        struct tree_builder *files, struct list *names, struct error *err)
{
    const cJSON *skill;
    cJSON_ArrayForEach(skill, context->skills) {
        const char *name = json_string(skill, "name", "");
        size_t before = files->count;
        if (add_skill(context, skill, files, err) < 0)
            return -1;
        if (files->count > before)
            list_add(names, name);
        else
            list_take(&memory_view->warnings, xformat("the skill %s no longer exists", name));
    }
    return 0;
}

static void check_writable(const struct memory_context *context, struct memory_change *change)
{
    const char *path = change->entry.path;
    const cJSON *store = attached_store_at(context, path);
    if (path_inside(path, SKILLS))
        error_fill(&change->refusal, ERR_DENIED, "Copy it elsewhere to change it.",
                   "%.300s cannot be changed: skills are read-only", path);
    else if (!store)
        error_fill(&change->refusal, ERR_DENIED, NULL,
                   "%.300s is in none of the memory stores that are attached at " MNT_MEMORY
                   "/NAME",
                   path);
    else if (json_bool(store, "read_only", false))
        error_fill(&change->refusal, ERR_DENIED, NULL, "%.300s cannot be changed: %s is read-only",
                   path, mount_of(store));
}

/* Rewrites the paths in a message from the store to those that the model knows. */
static void show_mounts(const struct memory_context *context, struct error *err)
{
    const cJSON *store;
    cJSON_ArrayForEach(store, context->stores) {
        struct buf shown = {0};
        char *folder = folder_of(store);
        const char *rest = err->cause;
        for (const char *at; (at = strstr(rest, folder)); rest = at + strlen(folder))
            buf_printf(&shown, "%.*s%s", (int)(at - rest), rest, mount_of(store));
        buf_puts(&shown, rest);
        snprintf(err->cause, sizeof err->cause, "%s", buf_text(&shown));
        buf_release(&shown);
        free(folder);
    }
}

int attached_write(const struct memory_context *context, struct memory_change *changes,
                   size_t count, bool whole, struct error *err)
{
    struct memory_user user = memory_context_user(context);
    struct memory_change *stored = xcalloc(count, sizeof *stored);
    struct list paths = {0};
    for (size_t i = 0; i < count; i++) {
        char *path = attached_stored_path(context, changes[i].entry.path);
        check_writable(context, &changes[i]);
        list_take(&paths, path ? path : xstrdup(changes[i].entry.path));
        stored[i] = changes[i];
        stored[i].entry.path = paths.items[i];
    }
    int result = store_memory_write(context->store, &user, stored, count, whole, err);
    for (size_t i = 0; i < count; i++) {
        stored[i].entry.path = changes[i].entry.path;
        changes[i] = stored[i];
        if (changes[i].refusal.kind)
            show_mounts(context, &changes[i].refusal);
    }
    if (result < 0)
        show_mounts(context, err);
    list_release(&paths);
    free(stored);
    return result;
}
