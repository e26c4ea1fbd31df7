#include "actors/service/memory_api.h"

#include "base/front_matter.h"
#include "base/path.h"
#include "base/text.h"
#include "store/memory/skills.h"

int memory_api_choose(struct memory_api *memory_api, const char *project, const char *removed_user,
                      bool is_admin, struct error *err)
{
    if (project && strlen(project) > 2 * (size_t)MAX_SCOPE_BYTES)
        return error_set(err, ERR_USAGE, "`reins memory ls` has the names.",
                         "no project has so long a name");
    memory_api->user.scope = streq(project, "all") ? EVERY_PROJECT : project;
    if (removed_user && (!is_admin || !strchr(removed_user, ':')))
        return error_set(err, ERR_DENIED, "`reins user ls` has their names, such as ann:1.",
                         "only an admin may see another's memory, and only a removed user's");
    memory_api->user.removed_user = removed_user;
    return 0;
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

static int list_spaces(const struct memory_api *memory_api, const char *path, cJSON *spaces,
                       struct error *err)
{
    if (store_memory_spaces(memory_api->store, &memory_api->user, spaces, err) < 0)
        return -1;
    for (cJSON *space = spaces->child, *next; space; space = next) {
        const char *folder = json_string(space, "path", "");
        next = space->next;
        cJSON_DeleteItemFromObjectCaseSensitive(space, "writes");
        if (!path_inside(folder, path) && !path_inside(path, folder))
            cJSON_Delete(cJSON_DetachItemViaPointer(spaces, space));
    }
    return spaces->child ? 0
                         : error_set(err, ERR_NOT_FOUND, "Look in /memories or /skills.",
                                     "there is no %.300s for you", path);
}

int memory_api_list(const struct memory_api *memory_api, const char *path, cJSON *out,
                    struct error *err)
{
    char *folder = xmemdup(path, strlen(path) - ends_with(path, "/"));
    cJSON *files = json_set(out, "files", cJSON_CreateArray());
    int result =
        list_spaces(memory_api, folder, json_set(out, "spaces", cJSON_CreateArray()), err) < 0
            ? -1
            : store_memory_files(memory_api->store, &memory_api->user, folder, add_file, files,
                                 err);
    free(folder);
    return result;
}

static void add_version(void *versions, const struct memory_version *version)
{
    cJSON *item = json_push(versions);
    describe(item, version);
    json_set_bool(item, "deleted", !version->entry.mode);
}

int memory_api_log(const struct memory_api *memory_api, const char *path, cJSON *out,
                   struct error *err)
{
    return store_memory_log(memory_api->store, &memory_api->user, path, add_version,
                            json_set(out, "versions", cJSON_CreateArray()), err);
}

static void keep_mode(void *context, const struct memory_version *file)
{
    struct entry *entry = context;
    if (streq(file->entry.path, entry->path))
        entry->mode = file->entry.mode;
}

int memory_api_write(const struct memory_api *memory_api, struct memory_change change, cJSON *out,
                     struct error *err)
{
    if ((change.entry.mode &&
         store_memory_files(memory_api->store, &memory_api->user, change.entry.path, keep_mode,
                            &change.entry, err) < 0) ||
        store_memory_write(memory_api->store, &memory_api->user, &change, 1, true, err) < 0)
        return -1;
    json_set_string(out, "path", change.entry.path);
    json_set_number(out, "version", (double)change.version);
    json_set_bool(out, "one_project", change.is_for_one_project);
    return 0;
}

int memory_api_restore(const struct memory_api *memory_api, const char *path, int64_t version,
                       cJSON *out, struct error *err)
{
    if (store_memory_restore(memory_api->store, &memory_api->user, path, &version, err) < 0)
        return -1;
    json_set_string(out, "path", path);
    json_set_number(out, "version", (double)version);
    return 0;
}

int memory_api_proposals(const struct memory_api *memory_api, cJSON *out, struct error *err)
{
    return store_proposals(memory_api->store, &memory_api->user,
                           json_set(out, "proposals", cJSON_CreateArray()), err);
}

struct replacement {
    struct memory_change *changes; /* each owns its path and its content */
    size_t count;
};

static struct memory_change *change_of(struct replacement *r, const char *path)
{
    for (size_t i = 0; i < r->count; i++)
        if (streq(r->changes[i].entry.path, path))
            return &r->changes[i];
    struct memory_change *change = PUSH(r->changes, r->count);
    *change = (struct memory_change){
        .entry.path = xstrdup(path), .content = NEW(struct buf), .expected = ANY_VERSION};
    return change;
}

static void plan_removal(void *replacement, const struct memory_version *file)
{
    change_of(replacement, file->entry.path);
}

static int plan_file(struct replacement *r, const char *folder, const cJSON *file,
                     struct error *err)
{
    char *path = xformat("%s/%s", folder, json_string(file, "path", ""));
    struct memory_change *change = change_of(r, path);
    free(path);
    if (change->entry.mode || !json_string(file, "hex", NULL) ||
        !buf_unhex((struct buf *)change->content, json_string(file, "hex", "")))
        return error_set(
            err, ERR_USAGE, NULL,
            "each file of a skill comes once, with its \"path\" and its bytes in \"hex\"");
    change->entry.mode = json_bool(file, "executable", false) ? MODE_EXEC : MODE_FILE;
    return 0;
}

static int plan_skill(struct replacement *r, const char *path, const cJSON *files,
                      struct error *err)
{
    const cJSON *file;
    if (!files)
        return r->count ? 0
                        : error_set(err, ERR_NOT_FOUND, "`reins skill ls` lists them.",
                                    "there is no skill %.300s", path);
    if (cJSON_GetArraySize(files) > MAX_SPACE_FILES)
        return error_set(err, ERR_USAGE, NULL, "a skill has at most 2,000 files");
    cJSON_ArrayForEach(file, files)
        if (plan_file(r, path, file, err) < 0)
            return -1;
    char *main = path_join(path, SKILL_FILE);
    int result = skill_check(path_name(path), buf_text(change_of(r, main)->content), err);
    free(main);
    return result;
}

int memory_api_put_skill(const struct memory_api *memory_api, const char *path, const cJSON *files,
                         cJSON *out, struct error *err)
{
    struct replacement r = {0};
    char *parent = path_parent(path);
    bool done = streq(parent, SKILLS) || streq(parent, OWN_SKILLS);
    if (!done || !*path_name(path))
        done = !error_set(err, ERR_USAGE, "Use /skills/NAME or /my-skills/NAME.",
                          "%.300s is not a skill's path", path);
    done = done &&
           store_memory_files(memory_api->store, &memory_api->user, path, plan_removal, &r, err) ==
               0 &&
           plan_skill(&r, path, files, err) == 0 &&
           store_memory_write(memory_api->store, &memory_api->user, r.changes, r.count, true,
                              err) == 0;
    json_set_string(out, "path", path);
    json_set_number(out, "files", cJSON_GetArraySize(files));
    for (size_t i = 0; i < r.count; i++) {
        free((char *)r.changes[i].entry.path);
        buf_release((struct buf *)r.changes[i].content);
        free((struct buf *)r.changes[i].content);
    }
    free(r.changes);
    free(parent);
    return done ? 0 : -1;
}

static void keep_skill(void *found, const struct memory_version *file)
{
    const char *name = strchr(file->entry.path + 1, '/');
    if (streq(strchr(name + 1, '/'), "/" SKILL_FILE))
        tree_add(found, file->entry.path, &file->entry);
}

static int describe_skill(const struct memory_api *memory_api, const struct entry *file,
                          cJSON *skill, struct error *err)
{
    struct buf text = {0}, line = {0};
    int result = memory_api->store->blobs.get(&memory_api->store->blobs, &file->hash, &text, err);
    char *folder = path_parent(file->path),
         *description = front_matter_field(buf_text(&text), "description");
    text_one_line(&line, description ? description : "", MAX_SKILL_DESCRIPTION);
    json_set_string(skill, "name", path_name(folder));
    json_set_string(skill, "path", folder);
    json_set_string(skill, "description", buf_text(&line));
    free(folder);
    free(description);
    buf_release(&text);
    buf_release(&line);
    return result;
}

int memory_api_skills(const struct memory_api *memory_api, cJSON *out, struct error *err)
{
    struct tree_builder found = {0};
    cJSON *skills = json_set(out, "skills", cJSON_CreateArray());
    int result = store_memory_files(memory_api->store, &memory_api->user, OWN_SKILLS, keep_skill,
                                    &found, err) < 0
                     ? -1
                     : store_memory_files(memory_api->store, &memory_api->user, SKILLS, keep_skill,
                                          &found, err);
    for (size_t i = 0; result == 0 && i < found.count; i++)
        result = describe_skill(memory_api, &found.entries[i], json_push(skills), err);
    tree_builder_release(&found);
    return result;
}
