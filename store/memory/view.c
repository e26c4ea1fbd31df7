#include "store/memory/view.h"

#include "base/path.h"
#include "store/memory/attached.h"
#include "store/memory/skills.h"

int64_t versions_get(const struct versions *versions, const char *path)
{
    const int64_t *version = map_get(&versions->map, path);
    return version ? *version : 0;
}

void versions_set(struct versions *versions, const char *path, int64_t version)
{
    free(map_remove(&versions->map, path));
    if (version)
        map_put(&versions->map, path, xmemdup(&version, sizeof version));
}

void versions_release(struct versions *versions)
{
    map_release(&versions->map, free);
}

struct memory_context *memory_context_copy(const struct memory_context *context)
{
    if (!context)
        return NULL;
    struct memory_context *copy = NEW(struct memory_context);
    *copy = (struct memory_context){.store = context->store,
                                    .owner = xstrdup(context->owner),
                                    .account = xstrdup(context->account),
                                    .stores = cJSON_Duplicate(context->stores, true),
                                    .skills = cJSON_Duplicate(context->skills, true),
                                    .job = xstrdup(context->job),
                                    .call = xstrdup(context->call),
                                    .scope = xstrdup(context->scope),
                                    .rules = cJSON_Duplicate(context->rules, true),
                                    .skills_only = context->skills_only,
                                    .project = project_files_copy(&context->project)};
    MAP_EACH(item, &context->seen.map)
        versions_set(&copy->seen, item->key, *(int64_t *)item->value);
    list_extend(&copy->memory_roots, &context->memory_roots);
    return copy;
}

void memory_context_free(struct memory_context *context)
{
    if (!context)
        return;
    free(context->owner);
    free(context->account);
    free(context->job);
    free(context->call);
    free(context->scope);
    cJSON_Delete(context->rules);
    cJSON_Delete(context->stores);
    cJSON_Delete(context->skills);
    project_files_release(&context->project);
    versions_release(&context->seen);
    list_release(&context->memory_roots);
    free(context);
}

struct memory_user memory_context_user(const struct memory_context *context)
{
    return (struct memory_user){.name = context->owner,
                                .account = context->account,
                                .rules = context->rules,
                                .job = context->job,
                                .call = context->call,
                                .scope = context->scope};
}

bool memory_context_has(const struct memory_context *context, const char *path)
{
    return path_inside(path, MEMORIES) || path_inside(path, SKILLS) ||
           (context && cJSON_GetArraySize(context->stores) && path_inside(path, MNT_MEMORY));
}

int memory_context_read(const struct memory_context *context, const char *path, int64_t version,
                        struct buf *content, struct error *err)
{
    struct memory_user user = memory_context_user(context);
    char *stored = attached_stored_path(context, path);
    int result =
        store_memory_read(context->store, &user, or_default(stored, path), &version, content, err);
    free(stored);
    return result;
}

int memory_context_write(const struct memory_context *context, struct memory_change *changes,
                         size_t count, bool whole, struct error *err)
{
    struct memory_user user = memory_context_user(context);
    for (size_t i = 0; context->skills_only && i < count; i++)
        error_fill(&changes[i].refusal, ERR_DENIED, NULL,
                   "%.300s cannot be changed: this job has no memory, and skills are read-only",
                   changes[i].entry.path);
    if (context->skills_only && whole) {
        *err = changes->refusal;
        return -1;
    }
    if (context->stores)
        return attached_write(context, changes, count, whole, err);
    return store_memory_write(context->store, &user, changes, count, whole, err);
}

static cJSON *add_to_event(cJSON *event, const char *key, const char *path)
{
    cJSON *items = json_get(event, key);
    cJSON *item = json_push(items ? items : json_set(event, key, cJSON_CreateArray()));
    json_set_string(item, "path", path);
    return item;
}

void memory_log_seen(cJSON *event, const struct memory_context *context, const char *path,
                     int64_t version)
{
    if (!path_inside(path, SKILLS) && memory_context_has(context, path) &&
        versions_get(&context->seen, path) != version)
        json_set_number(add_to_event(event, "seen", path), "version", (double)version);
}

void memory_log_change(cJSON *event, struct buf *note, const struct memory_context *context,
                       const struct memory_change *change, bool knows_all)
{
    const char *path = change->entry.path;
    cJSON *item = add_to_event(event, "remembered", path);
    if (change->version) {
        json_set_number(item, "version", (double)change->version);
        if (knows_all || !change->entry.mode)
            memory_log_seen(event, context, path, change->entry.mode ? change->version : 0);
        return;
    }
    json_set_number(item, "proposal", (double)change->proposal);
    buf_end_line(note);
    buf_printf(note,
               "[The change to %s is proposal %lld. The file stays as it was until a person "
               "accepts that; do not repeat it.]",
               path, (long long)change->proposal);
}

int memory_view_open(struct memory_view *memory_view, const struct memory_context *context,
                     struct error *err)
{
    struct memory_user user = memory_context_user(context);
    const cJSON *space;
    *memory_view = (struct memory_view){.spaces = cJSON_CreateArray()};
    list_add_all(&memory_view->folders, MEMORIES, SKILLS, NULL);
    if (context->stores)
        return attached_open(memory_view, context, err);
    if (store_memory_spaces(context->store, &user, memory_view->spaces, err) < 0)
        return -1;
    cJSON_ArrayForEach(space, memory_view->spaces)
        if (!context->skills_only && path_inside(json_string(space, "path", ""), MEMORIES))
            list_add(&memory_view->folders, json_string(space, "path", ""));
    return 0;
}

bool memory_view_same(const struct memory_view *a, const struct memory_view *b)
{
    return cJSON_Compare(a->spaces, b->spaces, true);
}

struct view_builder {
    struct memory_view *memory_view;
    bool skills_only;
    struct tree_builder files;
    struct list taken; /* the names of skills already added, which hide later ones */
    char *own;         /* the owner's skill whose files are being added */
};

/* The store lists /my-skills before /skills, so the owner's skill hides a shared one of that
 * name. */
static void add_skill_file(struct view_builder *builder, const struct entry *entry)
{
    const char *own = path_inside(entry->path, OWN_SKILLS);
    const char *rest = own ? own : path_inside(entry->path, SKILLS);
    char *name = xmemdup(rest, strcspn(rest, "/")), *path = path_join(SKILLS, rest);
    bool is_hidden = !(own && streq(name, builder->own)) && list_has(&builder->taken, name);
    if (!is_hidden)
        tree_add(&builder->files, path, entry);
    if (!is_hidden && own && !streq(name, builder->own)) {
        list_add(&builder->taken, name);
        string_set(&builder->own, name);
    }
    free(name);
    free(path);
}

static void add_file(void *argument, const struct memory_version *file)
{
    struct view_builder *builder = argument;
    if (!path_inside(file->entry.path, MEMORIES)) {
        add_skill_file(builder, &file->entry);
    } else if (!builder->skills_only) {
        tree_add(&builder->files, file->entry.path, &file->entry);
        versions_set(&builder->memory_view->versions, file->entry.path,
                     file->entry.mode ? file->version : 0);
    }
}

static int add_users_files(struct view_builder *builder, const struct memory_context *context,
                           bool is_retry, struct error *err)
{
    struct memory_user user = memory_context_user(context);
    if (store_memory_files(context->store, &user, "", add_file, builder, err) < 0)
        return -1;
    return is_retry ? store_memory_before_call(context->store, &user, "", add_file, builder, err)
                    : 0;
}

int memory_view_fill(struct memory_view *memory_view, const struct memory_context *context,
                     bool is_retry, struct error *err)
{
    struct view_builder builder = {.memory_view = memory_view, .skills_only = context->skills_only};
    int result = attached_add_skills(memory_view, context, &builder.files, &builder.taken, err);
    skills_of_project(&context->project, &context->store->blobs, &builder.files, &builder.taken,
                      &memory_view->warnings);
    if (result == 0 && context->stores)
        result = attached_add_stores(memory_view, context, is_retry, &builder.files, err);
    else if (result == 0)
        result = add_users_files(&builder, context, is_retry, err);
    memory_view->files = tree_build(&builder.files);
    list_release(&builder.taken);
    free(builder.own);
    return result;
}

void memory_view_release(struct memory_view *memory_view)
{
    cJSON_Delete(memory_view->spaces);
    list_release(&memory_view->folders);
    list_release(&memory_view->warnings);
    tree_drop(memory_view->files);
    versions_release(&memory_view->versions);
    *memory_view = (struct memory_view){0};
}
