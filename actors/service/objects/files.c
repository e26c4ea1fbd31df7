#include "actors/service/objects/files.h"

#include <math.h>

#include "actors/service/form_parts.h"
#include "actors/service/objects/file_quota.h"
#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "base/timestamp.h"

#define MAX_IDS 100
#define MAX_NAME_BYTES 255

size_t file_object_size(const struct object *file)
{
    return (size_t)json_count(file->data, "size_bytes", 0);
}

const char *file_object_blob(const struct object *file)
{
    return json_string(json_get(file->data, "_content"), "blob", "");
}

static bool has_expired(const struct object *file)
{
    return json_number(json_get(file->data, "_content"), "blob_expires", INFINITY) <= clock_wall();
}

static int refuse_deleted(const struct object *file, struct error *err)
{
    if (json_get(file->data, "_is_deleted"))
        return error_set(err, ERR_NOT_FOUND, NULL, "there is no file \"%s\"", file->id);
    return 0;
}

int file_object_find(const struct service_call *call, const char *id, struct object *file,
                     struct error *err)
{
    if (object_find(call, &file_kind, id, file, err) < 0 || refuse_deleted(file, err) < 0)
        return -1;
    if (!has_expired(file))
        return 0;
    json_set(call->reply, "error",
             json_parse_text("{\"details\": {\"error_code\": \"file_expired\"}}"));
    return error_set(err, ERR_NOT_FOUND, "Upload it again.", "the file \"%s\" has expired", id);
}

static struct blob_reader *open_content(const struct service_call *call, const struct object *file,
                                        struct error *err)
{
    struct hash hash = {0};
    hash_parse(file_object_blob(file), &hash);
    return blobs_open(&call->store->blobs, &hash, file_object_size(file), err);
}

int file_object_read(const struct service_call *call, const struct object *file,
                     struct buf *content, struct error *err)
{
    struct blob_reader *reader = open_content(call, file, err);
    int result = reader ? blob_reader_fill(reader, content, SIZE_MAX, err) : -1;
    blob_reader_close(reader);
    return MIN(result, 0);
}

static int read_text(const struct service_call *call, const struct object *file, size_t max,
                     struct buf *text, struct error *err)
{
    if (file_object_size(file) > max)
        return error_set(err, ERR_USAGE, "Give a shorter one.",
                         "the file \"%s\" has more than %zu bytes", file->id, max);
    if (file_object_read(call, file, text, err) < 0)
        return -1;
    if (strlen(buf_text(text)) < text->size || !utf8_valid(buf_text(text), text->size))
        return error_set(err, ERR_USAGE, NULL, "the file \"%s\" is not text in UTF-8", file->id);
    return 0;
}

char *file_object_read_text(const struct service_call *call, const char *id, size_t max,
                            struct error *err)
{
    struct object file = {0};
    struct buf text = {0};
    bool is_read =
        file_object_find(call, id, &file, err) == 0 && read_text(call, &file, max, &text, err) == 0;
    char *result = is_read ? buf_detach(&text) : NULL;
    buf_release(&text);
    object_release(&file);
    return result;
}

void file_object_describe(struct object *file, const char *name, const char *type, const char *blob,
                          size_t size)
{
    const char *last = path_name(or_empty(name));
    last = strrchr(last, '\\') ? strrchr(last, '\\') + 1 : last;
    if (!type || !*type || streq(type, "application/octet-stream"))
        type = media_type_of_name(last);
    bool has_name = *last && !streq(last, ".") && !streq(last, "..");
    char *shown = has_name ? xstrdup(last) : xformat("unnamed%s", media_type_extension(type));
    json_set_string(file->data, "filename", shown);
    json_set_string(file->data, "mime_type", type);
    json_set_number(file->data, "size_bytes", (double)size);
    json_set_bool(file->data, "downloadable", true);
    json_set(file->data, "expires_at", NULL);
    json_set(file->data, "scope", NULL);
    json_set_string(json_set(file->data, "_content", cJSON_CreateObject()), "blob", blob);
    free(shown);
}

static int prepare(struct service_call *call, struct object_change *change, struct error *err)
{
    const cJSON *part = json_get(call->params, "file");
    struct object *file = &change->object;
    size_t size = (size_t)json_count(part, "size", 0);
    file_object_describe(file, json_string(part, "filename", NULL), json_string(part, "type", NULL),
                         json_string(part, "blob", ""), size);
    if (size > LIMIT_FILE)
        return error_set(err, ERR_TOO_LONG, "Split it.", "a file has at most 256 MiB");
    if (strlen(json_string(file->data, "filename", "")) > MAX_NAME_BYTES)
        return error_set(err, ERR_USAGE, NULL, "a filename has at most %d bytes", MAX_NAME_BYTES);
    if (json_get(call->params, "expires_in_seconds")) {
        double expires = file->created + json_number(call->params, "expires_in_seconds", 0);
        json_set_string(file->data, "expires_at", timestamp_format(expires).text);
        json_set_number(json_get(file->data, "_content"), "blob_expires", expires);
    }
    struct hash hash = {0};
    hash_parse(file_object_blob(file), &hash);
    if (file_quota_check(call, size, 1, err) < 0)
        return -1;
    return file_quota_store(call, &hash, size, form_part_open(call, part), err);
}

static int present(const struct service_call *call, const struct object *file, cJSON *shown,
                   struct error *err)
{
    (void)call;
    cJSON_DeleteItemFromObjectCaseSensitive(shown, "updated_at");
    cJSON_DeleteItemFromObjectCaseSensitive(shown, "archived_at");
    return refuse_deleted(file, err);
}

const struct object_kind file_kind = {.type = "file",
                                      .id_prefix = "file",
                                      .deleted_type = "file_deleted",
                                      .prepare = prepare,
                                      .present = present};

static int add_if_visible(struct service_call *call, const char *id, struct error *err)
{
    struct object file = {0};
    const char *scope = param_text(call, "scope_id");
    cJSON *shown =
        object_find(call, &file_kind, id, &file, err) < 0 ? NULL : object_show(call, &file, err);
    int result = shown || err->kind == ERR_NOT_FOUND ? 0 : -1;
    if (shown && (!scope || streq(scope, file.parent)))
        cJSON_AddItemToArray(json_get(call->reply, "data"), shown);
    else
        cJSON_Delete(shown);
    object_release(&file);
    return result;
}

static int list_by_ids(struct service_call *call, struct error *err)
{
    struct list ids = {0};
    const cJSON *id;
    int result = 0;
    cJSON_ArrayForEach(id, json_get(call->params, "ids"))
        if (ids.count <= MAX_IDS)
            list_add_once(&ids, id->valuestring);
    if (ids.count > MAX_IDS || json_get(call->params, "page") || json_get(call->params, "limit"))
        result = error_set(err, ERR_USAGE, NULL,
                           "ids: give at most %d, and neither page nor limit with them", MAX_IDS);
    json_set(call->reply, "data", cJSON_CreateArray());
    json_set(call->reply, "next_page", NULL);
    for (size_t i = 0; result == 0 && i < ids.count; i++)
        result = add_if_visible(call, ids.items[i], err);
    list_release(&ids);
    return result;
}

int op_list_files(struct service_call *call, struct error *err)
{
    const char *scope = param_text(call, "scope_id");
    if (scope && outputs_refresh(call, scope, err) < 0)
        return -1;
    if (json_get(call->params, "ids"))
        return list_by_ids(call, err);
    string_set(&call->target.parent, scope);
    return op_list_objects(call, err);
}

/* A large file is copied to one without a name, from which the front end sends it. */
static int reply_with_content(struct service_call *call, const struct object *file,
                              struct error *err)
{
    if (file_object_size(file) <= LARGE_BLOB)
        return file_object_read(call, file, &call->bytes, err);
    int fd = service_open_scratch(call, err);
    if (fd < 0)
        return -1;
    call->file = fd;
    return blob_reader_copy(open_content(call, file, err), fd, "the download", err);
}

int op_download_file(struct service_call *call, struct error *err)
{
    struct object file = {0};
    int result = file_object_find(call, call->target.id, &file, err);
    if (result == 0)
        result = reply_with_content(call, &file, err);
    object_release(&file);
    return result;
}

/* An output's row stays, or the next listing would add it again. */
static int prepare_deleted_output(struct service_call *call, struct object_change *change,
                                  struct error *err)
{
    (void)call;
    if (refuse_deleted(change->old, err) < 0)
        return -1;
    change->object.archived = timestamp_round(clock_wall());
    json_set_bool(change->object.data, "_is_deleted", true);
    return 0;
}

int op_delete_file(struct service_call *call, struct error *err)
{
    struct object file = {0};
    int result = object_find_target(call, &file, err);
    bool is_output = file.job != NULL;
    object_release(&file);
    if (!is_output)
        return result < 0 && err->kind != ERR_NOT_FOUND ? -1 : op_delete_object(call, err);
    json_set_string(call->reply, "id", call->target.id);
    json_set_string(call->reply, "type", file_kind.deleted_type);
    return object_change(call, prepare_deleted_output, err);
}
