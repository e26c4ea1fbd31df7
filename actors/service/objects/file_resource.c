/* A file as a session's resource. The session keeps the content, even if the file is deleted. */
#include "actors/service/objects/files.h"
#include "actors/service/objects/resources.h"
#include "actors/service/objects/sessions.h"
#include "base/mnt.h"
#include "base/text.h"
#include "overlay/tree.h"

#define MAX_FILE_RESOURCES 1000
#define MAX_TOTAL_BYTES GIB
#define MAX_NAME_BYTES 255

static bool has_bad_name(const char *path)
{
    struct list names = {0};
    bool is_bad = false;
    list_split(&names, path, '/');
    for (size_t i = 0; i < names.count; i++)
        is_bad |= streq(names.items[i], "..") || strlen(names.items[i]) > MAX_NAME_BYTES;
    list_release(&names);
    return is_bad;
}

/* Every path is taken to be below the uploads folder, even an absolute one. */
static int set_mount_path(cJSON *resource, const char *given, struct error *err)
{
    char *joined = xformat("%s/%s", path_inside(given, MNT_UPLOADS) ? "" : MNT_UPLOADS, given);
    char *path = path_tidy(joined);
    const char *name = path_inside(path, MNT_UPLOADS), *problem;
    if (has_bad_name(given))
        problem = "has \"..\", or a name of over 255 bytes";
    else if (!name || !*name || ends_with(given, "/"))
        problem = "names a folder";
    else
        problem = path_problem(name);
    json_set_string(resource, "mount_path", path);
    free(path);
    free(joined);
    if (problem)
        return error_set(err, ERR_USAGE, "Give a path such as data/sales.csv.",
                         "mount_path: \"%.200s\" %s", given, problem);
    return 0;
}

static int check_others(const struct object *session, const cJSON *resource, struct error *err)
{
    const char *path = json_string(resource, "mount_path", "");
    const cJSON *other;
    double total = 0;
    cJSON_ArrayForEach(other, json_get(session->data, "resources")) {
        const char *taken = json_string(other, "mount_path", "");
        if (!json_get(other, "file_id"))
            continue;
        total += json_number(json_get(other, "_content"), "size", 0);
        if (other != resource && (path_inside(path, taken) || path_inside(taken, path)))
            return error_set(err, ERR_USAGE, "Choose another, or delete that resource.",
                             "mount_path: the session has a file at %.200s already", taken);
    }
    if (total > MAX_TOTAL_BYTES)
        return error_set(err, ERR_USAGE, "Delete a resource that it no longer needs.",
                         "the files of a session may have 1 GiB in all");
    return 0;
}

/* A document of a message becomes a file in the same transaction. */
static int find_file(const struct service_call *call, const struct object_change *change,
                     const char *id, struct object *file, struct error *err)
{
    for (size_t i = 0; i < change->added.count; i++) {
        if (streq(change->added.items[i].id, id)) {
            object_copy(file, &change->added.items[i]);
            return 0;
        }
    }
    return file_object_find(call, id, file, err);
}

static int prepare(const struct service_call *call, struct object_change *change,
                   const cJSON *given, cJSON *resource, struct error *err)
{
    struct object file = {0};
    const char *id = json_string(given, "file_id", "");
    int result = find_file(call, change, id, &file, err);
    cJSON *content = json_set(resource, "_content", cJSON_CreateObject());
    json_set_string(content, "blob", file_object_blob(&file));
    json_set_number(content, "size", (double)file_object_size(&file));
    json_set_string(resource, "file_id", id);
    object_release(&file);
    if (result < 0 || set_mount_path(resource, json_string(given, "mount_path", id), err) < 0)
        return -1;
    return check_others(&change->object, resource, err);
}

static int check_agent(const struct service_call *call, cJSON *definition, bool must_read,
                       struct error *err)
{
    struct agent_config agent;
    int result = session_resolve_agent(call, definition, &agent, err);
    if (result == 0 && must_read && !agent.has_workspace)
        result = error_set(err, ERR_USAGE, "Enable the toolset's bash, or send the text.",
                           "the agent has no tool with which to read a file");
    else if (agent.has_workspace && !agent.has_mnt)
        result = error_set(err, ERR_USAGE, "The operator must choose a VM that can have \"mnt\".",
                           "files are not supported on this server's VM \"%s\", which has no %s",
                           agent.vm_name, MNT_UPLOADS);
    agent_config_release(&agent);
    return result;
}

static int define(const struct service_call *call, const cJSON *resources, cJSON *definition,
                  struct error *err)
{
    struct tree_builder builder = {0};
    const cJSON *resource;
    cJSON_ArrayForEach(resource, resources) {
        const cJSON *content = json_get(resource, "_content");
        struct entry entry = {.mode = MODE_FILE, .size = (uint32_t)json_count(content, "size", 0)};
        char *path = mnt_to_view(json_string(resource, "mount_path", ""));
        hash_parse(json_string(content, "blob", ""), &entry.hash);
        tree_add(&builder, path, &entry);
        free(path);
    }
    struct tree *files = tree_build(&builder);
    json_set(definition, "files", tree_to_json(files));
    tree_drop(files);
    return check_agent(call, definition, false, err);
}

const struct resource_kind file_resource = {.type = "file",
                                            .max_count = MAX_FILE_RESOURCES,
                                            .has_id = true,
                                            .is_removable = true,
                                            .prepare = prepare,
                                            .define = define};

static int check_reader(const struct service_call *call, const struct object *session,
                        struct error *err)
{
    cJSON *definition = session_define(call, session, err);
    int result = definition ? check_agent(call, definition, true, err) : -1;
    cJSON_Delete(definition);
    return result;
}

const char *file_resource_attach(const struct service_call *call, struct object_change *change,
                                 const struct object *file, struct error *err)
{
    const cJSON *resource;
    if (check_reader(call, &change->object, err) < 0)
        return NULL;
    cJSON_ArrayForEach(resource, json_get(change->object.data, "resources"))
        if (streq(json_string(resource, "file_id", NULL), file->id))
            return json_string(resource, "mount_path", "");
    cJSON *given = cJSON_CreateObject();
    char *path = path_join(file->id, json_string(file->data, "filename", ""));
    json_set_string(given, "type", file_resource.type);
    json_set_string(given, "file_id", file->id);
    json_set_string(given, "mount_path", path);
    resource = resources_add(call, change, given, file->id, err);
    cJSON_Delete(given);
    free(path);
    if (!resource || session_redefine(call, change, err) < 0)
        return NULL;
    return json_string(resource, "mount_path", "");
}
