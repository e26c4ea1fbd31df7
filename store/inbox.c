#include "store/inbox.h"

#include "base/clock.h"
#include "store/audit.h"

static void read_id(void *id, const struct value *row)
{
    *(int64_t *)id = row[0].integer;
}

static cJSON *describe_message(enum inbox_type type, const char *text)
{
    cJSON *message = type == INBOX_SEND_IMAGES ? json_parse_text(text) : NULL;
    cJSON *data = audit_with_digest(cJSON_CreateObject(), json_string(message, "text", text));
    if (json_get(message, "images"))
        json_set_number(data, "images", cJSON_GetArraySize(json_get(message, "images")));
    cJSON_Delete(message);
    return data;
}

int store_inbox_after(struct store *store, const char *user, const char *key,
                      enum inbox_type first_type, const char *first_text, enum inbox_type type,
                      const char *text, int64_t *id, struct error *err)
{
    static const char insert[] =
        "INSERT INTO mail (job, type, text) VALUES ($1, $2, $3) RETURNING id";
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    if (first_text)
        database_run(writing, insert,
                     VALUES(TEXT(key), TEXT(inbox_type_name(first_type)), TEXT(first_text)),
                     read_id, id);
    database_run(writing, insert, VALUES(TEXT(key), TEXT(inbox_type_name(type)), TEXT(text)),
                 read_id, id);
    char *root = job_key_root(key);
    database_run(writing,
                 "UPDATE jobs SET due = $2 WHERE key = $1 AND owner IS NOT NULL"
                 " AND (due IS NULL OR due > $2)",
                 VALUES(TEXT(root), REAL(clock_wall())), NULL, NULL);
    free(root);
    if (type == INBOX_SEND || type == INBOX_SEND_IMAGES)
        audit_write(store, writing, key, user, "message", describe_message(type, text));
    else if (type == INBOX_CANCEL || type == INBOX_RESUME || type == INBOX_COMPACT)
        audit_write(store, writing, key, user, inbox_type_name(type), NULL);
    else if (type == INBOX_MODEL)
        audit_write(store, writing, key, user, "model", audit_data("model", text, NULL));
    return database_end(writing);
}

int store_inbox_from(struct store *store, const char *user, const char *key, enum inbox_type type,
                     const char *text, int64_t *id, struct error *err)
{
    return store_inbox_after(store, user, key, INBOX_UNKNOWN, NULL, type, text, id, err);
}

int store_inbox_put(struct store *store, const char *key, enum inbox_type type, const char *text,
                    int64_t *id, struct error *err)
{
    return store_inbox_from(store, NULL, key, type, text, id, err);
}

static void read_inbox(void *messages, const struct value *row)
{
    cJSON *message = json_push(messages);
    json_set_number(message, "id", row[0].real);
    json_set_string(message, "job", row[1].bytes);
    json_set_string(message, "type", row[2].bytes);
    json_set_string(message, "text", row[3].bytes);
}

static void read_key(void *keys, const struct value *row)
{
    list_add(keys, row[0].bytes);
}

int store_inbox_list(struct store *store, const char *key, cJSON *messages, struct error *err)
{
    struct list keys = {0};
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    if (key)
        list_add(&keys, key);
    else
        database_run(reading, "SELECT DISTINCT job FROM mail", NULL, read_key, &keys);
    /* This is polled ten times a second, and a queued job's messages may wait for hours, so only
     * the inboxes of this process's jobs are read. */
    for (size_t i = 0; i < keys.count; i++)
        if (key || store_holds(store, keys.items[i]))
            database_run(reading, "SELECT id, job, type, text FROM mail WHERE job = $1 ORDER BY id",
                         VALUES(TEXT(keys.items[i])), read_inbox, messages);
    list_release(&keys);
    return database_end(reading);
}
