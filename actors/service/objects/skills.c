#include "actors/service/objects/skills.h"

#include "actors/service/form_parts.h"
#include "actors/service/objects/file_quota.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "store/audit.h"
#include "store/memory/attached.h"
#include "store/memory/skill_package.h"

#define MAX_SKILLS 1000
#define MAX_VERSIONS 1000
#define MAX_DISPLAY_NAME 255
#define DEFAULT_PAGE 20
/* A cursor that starts with this letter continues among the operator's skills, after that name. */
#define SHARED_CURSOR 's'

static int find_latest(const struct service_call *call, const char *skill, struct object *version,
                       struct error *err)
{
    struct objects found = {0};
    struct object_filter filter = {
        .owner = call->caller.account, .type = SKILL_VERSION, .parent = skill, .max = 1};
    int result = objects_list(call->store, &filter, &found, err);
    if (found.count)
        object_copy(version, found.items);
    else if (result == 0)
        result = error_set(err, ERR_NOT_FOUND, NULL, "there is no skill \"%.100s\"", skill);
    objects_release(&found);
    return result;
}

int skill_find_version(const struct service_call *call, const char *skill, const char *id,
                       struct object *version, struct error *err)
{
    struct object found = {0};
    bool is_shared = shared_skill_is_meant(skill);
    int result = is_shared ? shared_skill_find(call, skill, &found, version, err)
                           : find_latest(call, skill, version, err);
    object_release(&found);
    if (result < 0 || streq(id, LATEST_VERSION))
        return result;
    object_release(version);
    if (object_find(call, &skill_version_kind, id, version, err) < 0 && err->kind != ERR_NOT_FOUND)
        return -1;
    if (streq(version->parent, skill))
        return 0;
    object_release(version);
    return error_set(err, ERR_NOT_FOUND, "Use \"latest\".",
                     "the skill \"%s\" has no version \"%.100s\"", skill, id);
}

static int present(const struct service_call *call, const struct object *skill, cJSON *shown,
                   struct error *err)
{
    struct object version = {0};
    if (shared_skill_is_meant(skill->id))
        return 0;
    if (find_latest(call, skill->id, &version, err) < 0)
        return -1;
    json_set_string(shown, "latest_version_id", version.id);
    json_set_string(shown, "updated_at", timestamp_format(version.created).text);
    object_release(&version);
    return 0;
}

static int count_objects(const struct service_call *call, const char *type, const char *parent,
                         int64_t *count, struct error *err)
{
    struct object_filter filter = {.owner = call->caller.account, .type = type, .parent = parent};
    return objects_count(call->store, &filter, count, err);
}

static int keep_last_version(struct service_call *call, const struct object *version,
                             struct error *err)
{
    int64_t count;
    if (count_objects(call, SKILL_VERSION, version->parent, &count, err) < 0)
        return -1;
    if (count <= 1)
        return error_set(err, ERR_USAGE, "Delete the skill instead.",
                         "a skill's only version cannot be deleted");
    return 0;
}

const struct object_kind skill_kind = {.type = "skill",
                                       .id_prefix = "skill",
                                       .max_count = MAX_SKILLS,
                                       .deleted_type = "skill_deleted",
                                       .present = present};
const struct object_kind skill_version_kind = {.type = SKILL_VERSION,
                                               .id_prefix = "skver",
                                               .parent = &skill_kind,
                                               .max_count = MAX_VERSIONS,
                                               .deleted_type = "skill_version_deleted",
                                               .remove = keep_last_version};

struct upload {
    struct skill_package package;
    struct buf display_name;
    struct object skill, version;
};

static int take_part(const struct service_call *call, const cJSON *part, const struct buf *content,
                     struct upload *upload, struct error *err)
{
    const char *name = json_string(part, "name", ""), *path = json_string(part, "filename", "");
    bool is_file = streq(name, "files[]") || streq(name, "files");
    if (is_file && ends_with(path, ".zip") && !strchr(path, '/'))
        return skill_package_add_zip(&upload->package, buf_text(content), content->size, err);
    if (is_file)
        return skill_package_add(&upload->package, path, buf_text(content), content->size, err);
    if (call->target.parent || !streq(name, "display_name"))
        return error_set(err, ERR_USAGE,
                         "Send \"files\", and for a new skill perhaps \"display_name\".",
                         "the field \"%.100s\" is not supported", name);
    const char *text = buf_text(content);
    if (!utf8_valid(text, content->size) || strcspn(text, "\r\n") < content->size ||
        utf8_length(text) > MAX_DISPLAY_NAME)
        return error_set(err, ERR_USAGE, NULL,
                         "display_name must be one line of at most 255 characters");
    buf_resize(&upload->display_name, 0);
    buf_puts(&upload->display_name, text);
    return 0;
}

/* The route limits the size of the form. */
static int read_upload(const struct service_call *call, struct upload *upload, struct error *err)
{
    const cJSON *part;
    cJSON_ArrayForEach(part, json_get(call->params, "form")) {
        struct buf content = {0};
        bool is_taken = form_part_read(call, part, &content, err) == 0 &&
                        take_part(call, part, &content, upload, err) == 0;
        buf_release(&content);
        if (!is_taken)
            return -1;
    }
    return skill_package_check(&upload->package, err);
}

static int prepare_skill(const struct service_call *call, struct upload *upload, struct error *err)
{
    const char *name = upload->package.name;
    if (!call->target.parent) {
        object_init(&upload->skill, call, &skill_kind, NULL, "");
        cJSON *data = upload->skill.data;
        json_set_string(data, "_name", name);
        json_set_string(data, "display_name",
                        upload->display_name.size ? upload->display_name.data : name);
        json_set_string(json_set(data, "source", cJSON_CreateObject()), "type", "custom");
    } else if (object_find_parent(call, &upload->skill, err) < 0) {
        return -1;
    }
    const char *fixed = json_string(upload->skill.data, "_name", "");
    if (!streq(fixed, name))
        return error_set(err, ERR_USAGE, "Create another skill.",
                         "the skill's name is \"%s\", and cannot change to \"%s\"", fixed, name);
    return 0;
}

/* A retry makes the same ids, so it stores nothing more. */
static int store_upload(struct service_call *call, struct upload *upload, struct error *err)
{
    struct object *version = &upload->version;
    object_init(version, call, &skill_version_kind, upload->skill.id, "");
    json_set_string(version->data, "skill_id", upload->skill.id);
    json_set_string(version->data, "name", upload->package.name);
    json_set_string(version->data, "description", upload->package.description);
    struct connection *writing = database_begin(call->store->database, ACCESS_SYNCED, err);
    struct hash tree = skill_package_save(&upload->package, writing);
    cJSON *files = json_set(version->data, "_files", cJSON_CreateObject());
    json_set_string(files, "tree", hash_hex(&tree).text);
    json_set_number(files, "size", (double)upload->package.bytes);
    if (!call->target.parent)
        objects_insert(writing, &upload->skill);
    bool has_skill = database_run(writing, "SELECT 1 FROM objects WHERE id = $1",
                                  VALUES(TEXT(upload->skill.id)), NULL, NULL);
    if (has_skill && objects_insert(writing, version))
        audit_write(
            call->store, writing, NULL, call->caller.user, "object_create",
            audit_data("type", version->type, "id", version->id, "skill", upload->skill.id, NULL));
    return database_end(writing);
}

/* What an earlier attempt has stored must not count against its retry. */
static int check_limits(const struct service_call *call, const struct upload *upload,
                        struct error *err)
{
    struct object earlier = {0};
    char *id = object_new_id(call, skill_version_kind.id_prefix, "");
    bool is_stored =
        call->is_retry && object_find(call, &skill_version_kind, id, &earlier, err) == 0;
    object_release(&earlier);
    free(id);
    if (is_stored)
        return 0;
    return object_check_count(call, err) < 0
               ? -1
               : file_quota_check(call, upload->package.bytes, 0, err);
}

/* Creates a skill, or a version of the target's parent. */
int op_upload_skill(struct service_call *call, struct error *err)
{
    struct upload upload = {0};
    bool is_stored =
        read_upload(call, &upload, err) == 0 && prepare_skill(call, &upload, err) == 0 &&
        check_limits(call, &upload, err) == 0 && store_upload(call, &upload, err) == 0 &&
        object_reply_with_stored(call, call->target.parent ? upload.version.id : upload.skill.id,
                                 err) == 0;
    skill_package_release(&upload.package);
    buf_release(&upload.display_name);
    object_release(&upload.skill);
    object_release(&upload.version);
    return is_stored ? 0 : -1;
}

/* Returns one of the operator's skills as the caller sees it, or NULL. */
static cJSON *show_shared(const struct service_call *call, const char *name, struct error *err)
{
    struct object skill = {0}, version = {0};
    cJSON *shown = shared_skill_find(call, name, &skill, &version, err) < 0
                       ? NULL
                       : object_show(call, &skill, err);
    object_release(&skill);
    object_release(&version);
    return shown;
}

int op_get_skill(struct service_call *call, struct error *err)
{
    if (!shared_skill_is_meant(call->target.id))
        return op_get_object(call, err);
    cJSON *shown = show_shared(call, call->target.id, err);
    json_merge(call->reply, shown);
    cJSON_Delete(shown);
    return shown ? 0 : -1;
}

/* Fills the rest of the reply's page with the operator's skills. */
static int add_shared(struct service_call *call, const char *after, struct error *err)
{
    struct list names = {0};
    cJSON *data = json_get(call->reply, "data");
    int result = shared_skills_list(call, &names, err);
    for (size_t i = 0; result == 0 && i < names.count && !json_get(call->reply, "next_page"); i++) {
        if (strcmp(names.items[i], after) <= 0)
            continue;
        if (cJSON_GetArraySize(data) < json_count(call->params, "limit", DEFAULT_PAGE)) {
            after = names.items[i];
            result = cJSON_AddItemToArray(data, show_shared(call, after, err)) ? 0 : -1;
        } else {
            char *cursor = xformat("%c%s", SHARED_CURSOR, after);
            json_set_string(call->reply, "next_page", cursor);
            free(cursor);
        }
    }
    list_release(&names);
    return result;
}

int op_list_skill_objects(struct service_call *call, struct error *err)
{
    const char *page = or_empty(param_text(call, "page"));
    json_set(call->reply, "data", cJSON_CreateArray());
    json_set(call->reply, "next_page", NULL);
    if (*page != SHARED_CURSOR && object_param_matches(call->params, "source", "custom") &&
        op_list_objects(call, err) < 0)
        return -1;
    if (!object_param_matches(call->params, "source", "anthropic"))
        return 0;
    return add_shared(call, *page == SHARED_CURSOR ? page + 1 : "", err);
}

int op_get_skill_version(struct service_call *call, struct error *err)
{
    struct object version = {0};
    int result = skill_find_version(call, call->target.parent,
                                    or_default(call->target.id, LATEST_VERSION), &version, err);
    if (result == 0)
        result = object_reply(call, &version, err);
    object_release(&version);
    return result;
}

int op_list_skill_versions(struct service_call *call, struct error *err)
{
    if (!shared_skill_is_meant(call->target.parent))
        return op_list_objects(call, err);
    if (op_get_skill_version(call, err) < 0)
        return -1;
    cJSON *version = call->reply;
    call->reply = cJSON_CreateObject();
    cJSON_AddItemToArray(json_set(call->reply, "data", cJSON_CreateArray()), version);
    json_set(call->reply, "next_page", NULL);
    return 0;
}

static int load_files(const struct service_call *call, const struct object *version,
                      struct tree **files, struct error *err)
{
    struct hash hash = {0};
    if (shared_skill_is_meant(version->parent))
        return shared_skill_files(call, version->parent, files, err);
    hash_parse(json_string(json_get(version->data, "_files"), "tree", ""), &hash);
    return tree_load(&call->store->blobs, &hash, files, err);
}

int op_download_skill(struct service_call *call, struct error *err)
{
    struct object version = {0};
    struct tree *files = NULL;
    bool is_made =
        skill_find_version(call, call->target.parent, call->target.id, &version, err) == 0 &&
        load_files(call, &version, &files, err) == 0 &&
        skill_package_zip(files, json_string(version.data, "name", ""), &call->store->blobs,
                          &call->bytes, err) == 0;
    tree_drop(files);
    object_release(&version);
    return is_made ? 0 : -1;
}

/* Deletes a skill, or one version of the target's parent. */
int op_delete_skill(struct service_call *call, struct error *err)
{
    const char *skill = or_default(call->target.parent, call->target.id);
    if (shared_skill_is_meant(skill))
        return error_set(err, ERR_DENIED, "An admin can remove one with `reins skill rm`.",
                         "only custom skills can be deleted");
    json_set_string(call->reply, call->target.parent ? "skill_version_id" : "skill_id",
                    call->target.id);
    return op_delete_object(call, err);
}
