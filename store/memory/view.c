#include "store/memory/view.h"

#include "base/path.h"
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

struct memory_context *memory_context_copy(const struct memory_context *pass)
{
    if (!pass)
        return NULL;
    struct memory_context *copy = NEW(struct memory_context);
    *copy = (struct memory_context){.store = pass->store,
                                    .owner = xstrdup(pass->owner),
                                    .job = xstrdup(pass->job),
                                    .call = xstrdup(pass->call),
                                    .scope = xstrdup(pass->scope),
                                    .rules = cJSON_Duplicate(pass->rules, true),
                                    .skills_only = pass->skills_only,
                                    .project = project_files_copy(&pass->project)};
    MAP_EACH(item, &pass->seen.map)
        versions_set(&copy->seen, item->key, *(int64_t *)item->value);
    list_extend(&copy->tops, &pass->tops);
    return copy;
}

void memory_context_free(struct memory_context *pass)
{
    if (!pass)
        return;
    free(pass->owner);
    free(pass->job);
    free(pass->call);
    free(pass->scope);
    cJSON_Delete(pass->rules);
    project_files_release(&pass->project);
    versions_release(&pass->seen);
    list_release(&pass->tops);
    free(pass);
}

struct memory_user memory_context_user(const struct memory_context *pass)
{
    return (struct memory_user){.name = pass->owner,
                                .rules = pass->rules,
                                .job = pass->job,
                                .call = pass->call,
                                .scope = pass->scope};
}

int memory_context_write(const struct memory_context *pass, struct memory_change *changes,
                         size_t count, bool whole, struct error *err)
{
    struct memory_user user = memory_context_user(pass);
    for (size_t i = 0; pass->skills_only && i < count; i++)
        error_fill(&changes[i].refusal, ERR_DENIED, NULL,
                   "%.300s cannot be changed: this job has no memory, and skills are read-only",
                   changes[i].entry.path);
    if (pass->skills_only && whole) {
        *err = changes->refusal;
        return -1;
    }
    return store_memory_write(pass->store, &user, changes, count, whole, err);
}

static cJSON *add_to_event(cJSON *event, const char *key, const char *path)
{
    cJSON *items = json_get(event, key);
    cJSON *item = json_push(items ? items : json_set(event, key, cJSON_CreateArray()));
    json_set_string(item, "path", path);
    return item;
}

void memory_log_seen(cJSON *event, const struct memory_context *pass, const char *path,
                     int64_t version)
{
    if (path_inside(path, MEMORIES) && versions_get(&pass->seen, path) != version)
        json_set_number(add_to_event(event, "seen", path), "version", (double)version);
}

void memory_log_change(cJSON *event, struct buf *note, const struct memory_context *pass,
                       const struct memory_change *change, bool knows_all)
{
    const char *path = change->entry.path;
    cJSON *item = add_to_event(event, "remembered", path);
    if (change->version) {
        json_set_number(item, "version", (double)change->version);
        if (knows_all || !change->entry.mode)
            memory_log_seen(event, pass, path, change->entry.mode ? change->version : 0);
        return;
    }
    json_set_number(item, "proposal", (double)change->proposal);
    buf_end_line(note);
    buf_printf(note,
               "[The change to %s is proposal %lld. The file stays as it was until a person "
               "accepts that; do not repeat it.]",
               path, (long long)change->proposal);
}

int memory_view_open(struct memory_view *memory_view, const struct memory_context *pass,
                     struct error *err)
{
    struct memory_user user = memory_context_user(pass);
    const cJSON *space;
    *memory_view = (struct memory_view){.spaces = cJSON_CreateArray()};
    if (store_memory_spaces(pass->store, &user, memory_view->spaces, err) < 0)
        return -1;
    list_add_all(&memory_view->folders, MEMORIES, SKILLS, NULL);
    cJSON_ArrayForEach(space, memory_view->spaces)
        if (!pass->skills_only && path_inside(json_string(space, "path", ""), MEMORIES))
            list_add(&memory_view->folders, json_string(space, "path", ""));
    return 0;
}

bool memory_view_same(const struct memory_view *a, const struct memory_view *b)
{
    return cJSON_Compare(a->spaces, b->spaces, true);
}

struct filling {
    struct memory_view *memory_view;
    bool skills_only;
    struct tree_builder files;
    struct list taken; /* the names of skills that hide others */
    char *own;         /* the last of the owner's skills that was met, if nothing hides it */
};

/* The store gives /my-skills before /skills. */
static void add_skill_file(struct filling *f, const struct entry *entry)
{
    const char *own = path_inside(entry->path, OWN_SKILLS);
    const char *rest = own ? own : path_inside(entry->path, SKILLS);
    char *name = xmemdup(rest, strcspn(rest, "/")), *path = path_join(SKILLS, rest);
    bool is_hidden = !(own && streq(name, f->own)) && list_has(&f->taken, name);
    if (!is_hidden)
        tree_add(&f->files, path, entry);
    if (!is_hidden && own && !streq(name, f->own)) {
        list_add(&f->taken, name);
        string_set(&f->own, name);
    }
    free(name);
    free(path);
}

static void add_file(void *context, const struct memory_version *file)
{
    struct filling *f = context;
    if (!path_inside(file->entry.path, MEMORIES)) {
        add_skill_file(f, &file->entry);
    } else if (!f->skills_only) {
        tree_add(&f->files, file->entry.path, &file->entry);
        versions_set(&f->memory_view->versions, file->entry.path,
                     file->entry.mode ? file->version : 0);
    }
}

int memory_view_fill(struct memory_view *memory_view, const struct memory_context *pass, bool again,
                     struct error *err)
{
    struct memory_user user = memory_context_user(pass);
    struct filling f = {.memory_view = memory_view, .skills_only = pass->skills_only};
    skills_of_project(&pass->project, &pass->store->blobs, &f.files, &f.taken,
                      &memory_view->warnings);
    int result = store_memory_files(pass->store, &user, "", add_file, &f, err);
    if (result == 0 && again)
        result = store_memory_before_call(pass->store, &user, add_file, &f, err);
    memory_view->files = tree_build(&f.files);
    list_release(&f.taken);
    free(f.own);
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
