/* The operations on the memories in a memory store, and on their versions. The call's target has
 * the store as its parent. */
#include "actors/service/objects/kind.h"
#include "base/timestamp.h"
#include "store/memory/stores.h"

#define DEFAULT_PAGE 20
#define MAX_FULL_PAGE 20

typedef cJSON *row_presenter(const struct service_call *call, const cJSON *row);

static int open_store(const struct service_call *call, struct memory_store *in, struct error *err)
{
    struct object object = {0};
    *in = (struct memory_store){.store = call->store,
                                .id = call->target.parent,
                                .user = {.name = call->caller.user,
                                         .account = call->caller.account,
                                         .api_key = call->caller.token_id,
                                         .call = call->request_id}};
    int result = object_find(call, &memory_store_kind, in->id, &object, err);
    object_release(&object);
    return result;
}

static const struct actor_kind {
    const char *stored, *type, *key, *id_prefix;
} actor_kinds[] = {{"session:", "session_actor", "session_id", ""},
                   {"key:", "api_actor", "api_key_id", "apikey_"},
                   {"user:", "user_actor", "user_id", "user_"}};

static cJSON *show_actor(const char *actor)
{
    for (const struct actor_kind *kind = actor_kinds; kind < actor_kinds + COUNT(actor_kinds);
         kind++) {
        if (!starts_with(actor, kind->stored))
            continue;
        cJSON *shown = cJSON_CreateObject();
        char *id = xformat("%s%s", kind->id_prefix, actor + strlen(kind->stored));
        json_set_string(shown, "type", kind->type);
        json_set_string(shown, kind->key, id);
        free(id);
        return shown;
    }
    return NULL;
}

static void set_time(cJSON *shown, const char *key, const cJSON *row, const char *from)
{
    double time = json_number(row, from, 0);
    json_set(shown, key, time ? cJSON_CreateString(timestamp_format(time).text) : NULL);
}

static cJSON *show_file(const struct service_call *call, const cJSON *row, const char *type)
{
    cJSON *shown = cJSON_CreateObject();
    json_set_string(shown, "type", type);
    json_set_string(shown, "memory_store_id", call->target.parent);
    json_set_string(shown, "path", json_string(row, "path", NULL));
    json_set_string(shown, "content_sha256", json_string(row, "sha256", NULL));
    json_set(shown, "content_size_bytes", cJSON_Duplicate(json_get(row, "size"), false));
    json_set(shown, "content", NULL);
    return shown;
}

static cJSON *show_memory(const struct service_call *call, const cJSON *row)
{
    if (!json_get(row, "id")) {
        cJSON *folder = cJSON_Duplicate(row, true);
        json_set_string(folder, "type", "memory_prefix");
        return folder;
    }
    cJSON *shown = show_file(call, row, "memory");
    json_set_string(shown, "id", json_string(row, "memory", ""));
    json_set_string(shown, "memory_version_id", json_string(row, "id", ""));
    set_time(shown, "created_at", row, "created");
    set_time(shown, "updated_at", row, "time");
    return shown;
}

static cJSON *show_version(const struct service_call *call, const cJSON *row)
{
    cJSON *shown = show_file(call, row, "memory_version");
    json_set_string(shown, "id", json_string(row, "id", ""));
    json_set_string(shown, "memory_id", json_string(row, "memory", ""));
    json_set_string(shown, "operation", json_string(row, "operation", ""));
    set_time(shown, "created_at", row, "time");
    set_time(shown, "redacted_at", row, "redacted");
    json_set(shown, "created_by", show_actor(json_string(row, "actor", "")));
    json_set(shown, "redacted_by", show_actor(json_string(row, "redacted_by", "")));
    return shown;
}

static bool is_full_view(const struct service_call *call, const char *usual)
{
    return streq(json_string(call->params, "view", usual), "full");
}

static int add_content(const struct service_call *call, cJSON *shown, struct error *err)
{
    struct hash hash;
    struct buf content = {0};
    if (!hash_parse(json_string(shown, "content_sha256", ""), &hash))
        return 0;
    int result = call->store->blobs.get(&call->store->blobs, &hash, &content, err);
    json_set_string(shown, "content", buf_text(&content));
    buf_release(&content);
    return result;
}

/* Frees the row. NULL is a failure that `err` already describes. */
static int reply_with(struct service_call *call, cJSON *row, row_presenter *show,
                      const char *usual_view, struct error *err)
{
    if (!row)
        return -1;
    cJSON_Delete(call->reply);
    call->reply = show(call, row);
    cJSON_Delete(row);
    return is_full_view(call, usual_view) ? add_content(call, call->reply, err) : 0;
}

int op_get_stored_memory(struct service_call *call, struct error *err)
{
    struct memory_store in;
    if (open_store(call, &in, err) < 0)
        return -1;
    return reply_with(call, memory_store_get(&in, call->target.id, err), show_memory, "full", err);
}

int op_get_stored_version(struct service_call *call, struct error *err)
{
    struct memory_store in;
    if (open_store(call, &in, err) < 0)
        return -1;
    return reply_with(call, memory_store_get_version(&in, call->target.id, err), show_version,
                      "full", err);
}

int op_redact_stored_version(struct service_call *call, struct error *err)
{
    struct memory_store in;
    if (open_store(call, &in, err) < 0)
        return -1;
    return reply_with(call, memory_store_redact(&in, call->target.id, err), show_version, "basic",
                      err);
}

static void describe_conflict(struct service_call *call, const cJSON *obstacle)
{
    cJSON *error = json_set(call->reply, "error", cJSON_CreateObject());
    json_set_string(error, "type",
                    obstacle ? "memory_path_conflict_error" : "memory_precondition_failed_error");
    if (!obstacle)
        return;
    json_set_string(error, "conflicting_memory_id", json_string(obstacle, "memory", ""));
    json_set_string(error, "conflicting_path", json_string(obstacle, "path", ""));
}

static cJSON *edit_memory(struct service_call *call, struct memory_edit *edit, struct error *err)
{
    struct memory_store in;
    const char *sha256 = edit->if_sha256;
    if (sha256 && (strlen(sha256) != 64 || sha256[strspn(sha256, "0123456789abcdef")])) {
        error_fill(err, ERR_USAGE, NULL, "a content_sha256 has 64 lower-case hexadecimal digits");
        return NULL;
    }
    cJSON *row = open_store(call, &in, err) < 0 ? NULL : memory_store_edit(&in, edit, err);
    if (!row && err->kind == ERR_CONFLICT)
        describe_conflict(call, edit->obstacle);
    cJSON_Delete(edit->obstacle);
    return row;
}

/* Creates a memory if the target has no id. */
int op_put_stored_memory(struct service_call *call, struct error *err)
{
    struct buf content = {0};
    const char *text = param_text(call, "content");
    json_bytes(&content, or_empty(text));
    struct memory_edit edit = {
        .memory = call->target.id,
        .path = param_text(call, "path"),
        .content = text ? &content : NULL,
        .if_sha256 = json_string(json_get(call->params, "precondition"), "content_sha256", NULL)};
    int result = reply_with(call, edit_memory(call, &edit, err), show_memory, "basic", err);
    buf_release(&content);
    return result;
}

int op_delete_stored_memory(struct service_call *call, struct error *err)
{
    struct memory_edit edit = {.memory = call->target.id,
                               .deletes = true,
                               .if_sha256 = param_text(call, "expected_content_sha256")};
    cJSON *row = edit_memory(call, &edit, err);
    if (!row)
        return -1;
    cJSON_Delete(row);
    json_set_string(call->reply, "id", call->target.id);
    json_set_string(call->reply, "type", "memory_deleted");
    return 0;
}

static int64_t page_size(const struct service_call *call)
{
    int64_t size = json_count(call->params, "limit", DEFAULT_PAGE);
    return is_full_view(call, "basic") ? MIN(size, MAX_FULL_PAGE) : size;
}

/* A cursor is the hex of a member of the previous page's last row. Leaves `after` empty if there is
 * none. */
static int read_cursor(const struct service_call *call, struct buf *after, struct error *err)
{
    if (buf_unhex(after, or_empty(param_text(call, "page"))))
        return 0;
    return error_set(err, ERR_USAGE, "Send back a page's \"next_page\".",
                     "page: that is not a cursor");
}

/* `rows` has one more than the page if there is a next one. */
static int reply_with_page(struct service_call *call, const cJSON *rows, row_presenter *show,
                           const char *cursor_key, struct error *err)
{
    cJSON *data = json_set(call->reply, "data", cJSON_CreateArray());
    const cJSON *row = rows->child;
    for (int64_t left = page_size(call); row && left; left--) {
        cJSON *shown = show(call, row);
        cJSON_AddItemToArray(data, shown);
        if (is_full_view(call, "basic") && add_content(call, shown, err) < 0)
            return -1;
        row = row->next;
    }
    struct buf cursor = {0};
    const char *last = row ? json_string(row->prev, cursor_key, "") : "";
    buf_hex(&cursor, last, strlen(last));
    json_set_string(call->reply, "next_page", row ? cursor.data : NULL);
    buf_release(&cursor);
    return 0;
}

int op_list_stored_memories(struct service_call *call, struct error *err)
{
    struct memory_store in;
    struct buf after = {0};
    struct memory_listing listing = {.prefix = json_string(call->params, "path_prefix", "/"),
                                     .is_shallow = json_count(call->params, "depth", 0),
                                     .limit = page_size(call) + 1};
    if (*listing.prefix != '/' || !ends_with(listing.prefix, "/"))
        return error_set(err, ERR_USAGE, "Give one such as /notes/.",
                         "path_prefix must begin and end with /");
    cJSON *rows = cJSON_CreateArray();
    bool is_open = open_store(call, &in, err) == 0 && read_cursor(call, &after, err) == 0;
    listing.after = after.size ? after.data : NULL;
    bool is_listed = is_open && memory_store_list(&in, &listing, rows, err) == 0 &&
                     reply_with_page(call, rows, show_memory, "path", err) == 0;
    cJSON_Delete(rows);
    buf_release(&after);
    return is_listed ? 0 : -1;
}

/* Returns the author that the parameters ask for, or NULL for any. A version has only one, and
 * never a service account, so some filters give "", which matches nothing. */
static char *wanted_actor(const struct service_call *call)
{
    char *actor = param_text(call, "service_account_id") ? xstrdup("") : NULL;
    for (const struct actor_kind *kind = actor_kinds; kind < actor_kinds + COUNT(actor_kinds);
         kind++) {
        const char *id = param_text(call, kind->key);
        if (id && (actor || !starts_with(id, kind->id_prefix)))
            string_set(&actor, "");
        else if (id)
            actor = xformat("%s%s", kind->stored, id + strlen(kind->id_prefix));
    }
    return actor;
}

int op_list_stored_versions(struct service_call *call, struct error *err)
{
    struct memory_store in;
    struct buf after = {0};
    char *actor = wanted_actor(call);
    struct version_filter filter = {.memory = param_text(call, "memory_id"),
                                    .operation = param_text(call, "operation"),
                                    .actor = actor,
                                    .limit = page_size(call) + 1};
    timestamp_parse(json_string(call->params, "created_at[gte]", ""), &filter.since);
    timestamp_parse(json_string(call->params, "created_at[lte]", ""), &filter.until);
    cJSON *rows = cJSON_CreateArray();
    bool is_open = open_store(call, &in, err) == 0 && read_cursor(call, &after, err) == 0;
    filter.after = after.size ? after.data : NULL;
    bool is_listed = is_open && memory_store_list_versions(&in, &filter, rows, err) == 0 &&
                     reply_with_page(call, rows, show_version, "id", err) == 0;
    cJSON_Delete(rows);
    buf_release(&after);
    free(actor);
    return is_listed ? 0 : -1;
}
