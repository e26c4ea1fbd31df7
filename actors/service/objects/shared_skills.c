/* Shows the operator's skills, which are folders in /skills, as objects. */
#include "actors/service/objects/skills.h"
#include "base/front_matter.h"
#include "base/path.h"
#include "base/text.h"
#include "store/memory/skills.h"

struct shared_skill {
    struct tree_builder files;
    double created, updated;
};

/* A skill's name has no underscore, and an uploaded skill's id has one. */
bool shared_skill_is_meant(const char *id)
{
    return !skill_name_problem(id, strlen(id));
}

static void add_file(void *context, const struct memory_version *file)
{
    struct shared_skill *skill = context;
    tree_add(&skill->files, strchr(path_inside(file->entry.path, SKILLS), '/') + 1, &file->entry);
    skill->created = skill->created ? MIN(skill->created, file->time) : file->time;
    skill->updated = MAX(skill->updated, file->time);
}

static int read_skill(const struct service_call *call, const char *name, struct shared_skill *skill,
                      struct tree **files, struct error *err)
{
    char *folder = path_join(SKILLS, name);
    int result = store_memory_files(call->store, &(struct memory_user){.name = call->caller.user},
                                    folder, add_file, skill, err);
    free(folder);
    *files = tree_build(&skill->files);
    if (result == 0 && !tree_find(*files, SKILL_FILE))
        return error_set(
            err, ERR_NOT_FOUND,
            "An admin can add it with `reins skill add`, or you can upload it as a custom skill.",
            "this server has no skill \"%s\"", name);
    return result;
}

int shared_skill_files(const struct service_call *call, const char *name, struct tree **files,
                       struct error *err)
{
    return read_skill(call, name, &(struct shared_skill){0}, files, err);
}

static void make_objects(const struct service_call *call, const char *name, const char *text,
                         struct object *skill, struct object *version)
{
    struct buf line = {0};
    char *description = front_matter_field(text, "description");
    text_one_line(&line, or_empty(description), 4 * (size_t)MAX_SKILL_DESCRIPTION);
    object_init(skill, call, &skill_kind, NULL, "");
    string_set(&skill->id, name);
    json_set_string(skill->data, "display_name", name);
    json_set_string(skill->data, "latest_version_id", LATEST_VERSION);
    json_set_string(json_set(skill->data, "source", cJSON_CreateObject()), "type", "anthropic");
    object_init(version, call, &skill_version_kind, name, "");
    string_set(&version->id, LATEST_VERSION);
    json_set_string(version->data, "skill_id", name);
    json_set_string(version->data, "name", name);
    json_set_string(version->data, "description", buf_text(&line));
    buf_release(&line);
    free(description);
}

int shared_skill_find(const struct service_call *call, const char *name, struct object *skill,
                      struct object *version, struct error *err)
{
    struct shared_skill found = {0};
    struct tree *files = NULL;
    struct buf text = {0};
    int result = read_skill(call, name, &found, &files, err);
    if (result == 0)
        result = call->store->blobs.get(&call->store->blobs, &tree_find(files, SKILL_FILE)->hash,
                                        &text, err);
    if (result == 0) {
        make_objects(call, name, buf_text(&text), skill, version);
        skill->created = found.created;
        skill->updated = found.updated;
        version->created = found.updated;
        version->updated = found.updated;
    }
    buf_release(&text);
    tree_drop(files);
    return result;
}

static void add_name(void *names, const struct memory_version *file)
{
    const char *name = path_inside(file->entry.path, SKILLS), *slash = strchr(name, '/');
    if (streq(slash, "/" SKILL_FILE))
        list_take(names, xmemdup(name, (size_t)(slash - name)));
}

int shared_skills_list(const struct service_call *call, struct list *names, struct error *err)
{
    int result = store_memory_files(call->store, &(struct memory_user){.name = call->caller.user},
                                    SKILLS, add_name, names, err);
    list_sort(names);
    return result;
}
