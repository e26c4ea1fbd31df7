/* The operations on stored skills. A skill is a folder in memory, which is replaced in one step. */
#include "store/memory/skills.h"

#include "actors/service/internal.h"
#include "base/front_matter.h"
#include "base/path.h"
#include "base/text.h"

struct replacement {
    struct memory_change *changes; /* each owns its path and its content */
    size_t count;
};

/* A new change has no mode, which makes it a removal. */
static struct memory_change *change_of(struct replacement *replacement, const char *path)
{
    for (size_t i = 0; i < replacement->count; i++)
        if (streq(replacement->changes[i].entry.path, path))
            return &replacement->changes[i];
    struct memory_change *change = PUSH(replacement->changes, replacement->count);
    *change = (struct memory_change){
        .entry.path = xstrdup(path), .content = NEW(struct buf), .expected = ANY_VERSION};
    return change;
}

static void replacement_release(struct replacement *replacement)
{
    for (size_t i = 0; i < replacement->count; i++) {
        struct buf *content = (struct buf *)replacement->changes[i].content;
        free((char *)replacement->changes[i].entry.path);
        buf_release(content);
        free(content);
    }
    free(replacement->changes);
}

static void plan_removal(void *replacement, const struct memory_version *file)
{
    change_of(replacement, file->entry.path);
}

static int plan_file(struct replacement *replacement, const char *folder, const cJSON *file,
                     struct error *err)
{
    const char *hex = json_string(file, "hex", NULL);
    char *path = xformat("%s/%s", folder, json_string(file, "path", ""));
    struct memory_change *change = change_of(replacement, path);
    free(path);
    if (change->entry.mode || !hex || !buf_unhex((struct buf *)change->content, hex))
        return error_set(
            err, ERR_USAGE, NULL,
            "each file of a skill comes once, with its \"path\" and its bytes in \"hex\"");
    change->entry.mode = json_bool(file, "executable", false) ? MODE_EXEC : MODE_FILE;
    return 0;
}

static int plan_files(struct replacement *replacement, const char *path, const cJSON *files,
                      struct error *err)
{
    const cJSON *file;
    if (cJSON_GetArraySize(files) > MAX_SPACE_FILES)
        return error_set(err, ERR_USAGE, NULL, "a skill has at most 2,000 files");
    cJSON_ArrayForEach(file, files)
        if (plan_file(replacement, path, file, err) < 0)
            return -1;
    char *main_file = path_join(path, SKILL_FILE);
    const struct buf *text = change_of(replacement, main_file)->content;
    free(main_file);
    return skill_check(path_name(path), buf_text(text), err);
}

static int check_skill_path(const char *path, struct error *err)
{
    char *parent = path_parent(path);
    bool is_valid = (streq(parent, SKILLS) || streq(parent, OWN_SKILLS)) && *path_name(path);
    free(parent);
    if (!is_valid)
        return error_set(err, ERR_USAGE, "Use /skills/NAME or /my-skills/NAME.",
                         "%.300s is not a skill's path", path);
    return 0;
}

static int replace_skill(struct service_call *call, bool removes, struct error *err)
{
    const char *path = param_required(call, "path", err);
    const cJSON *files = json_get(call->params, "files");
    struct memory_user user;
    if (!path || check_skill_path(path, err) < 0 || memory_user_of(call, &user, err) < 0)
        return -1;
    struct replacement replacement = {0};
    int result = store_memory_files(call->store, &user, path, plan_removal, &replacement, err);
    if (result == 0 && !removes)
        result = plan_files(&replacement, path, files, err);
    if (result == 0 && !replacement.count)
        result = error_set(err, ERR_NOT_FOUND, "`reins skill ls` lists them.",
                           "there is no skill %.300s", path);
    if (result == 0)
        result = store_memory_write(call->store, &user, replacement.changes, replacement.count,
                                    true, err);
    json_set_string(call->reply, "path", path);
    json_set_number(call->reply, "files", cJSON_GetArraySize(files));
    replacement_release(&replacement);
    return result;
}

int op_put_skill(struct service_call *call, struct error *err)
{
    return replace_skill(call, false, err);
}

int op_remove_skill(struct service_call *call, struct error *err)
{
    return replace_skill(call, true, err);
}

/* Keeps the files such as /skills/NAME/SKILL.md. */
static void keep_main_file(void *found, const struct memory_version *file)
{
    const char *name = strchr(file->entry.path + 1, '/');
    if (streq(strchr(name + 1, '/'), "/" SKILL_FILE))
        tree_add(found, file->entry.path, &file->entry);
}

static int describe_skill(struct store *store, const struct entry *file, cJSON *skill,
                          struct error *err)
{
    struct buf text = {0}, line = {0};
    int result = store->blobs.get(&store->blobs, &file->hash, &text, err);
    char *folder = path_parent(file->path);
    char *description = front_matter_field(buf_text(&text), "description");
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

int op_list_skills(struct service_call *call, struct error *err)
{
    struct memory_user user;
    if (memory_user_of(call, &user, err) < 0)
        return -1;
    struct tree_builder found = {0};
    cJSON *skills = json_set(call->reply, "skills", cJSON_CreateArray());
    int result = store_memory_files(call->store, &user, OWN_SKILLS, keep_main_file, &found, err);
    if (result == 0)
        result = store_memory_files(call->store, &user, SKILLS, keep_main_file, &found, err);
    for (size_t i = 0; result == 0 && i < found.count; i++)
        result = describe_skill(call->store, &found.entries[i], json_push(skills), err);
    tree_builder_release(&found);
    return result;
}
