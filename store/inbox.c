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

/* Returns the message's id. */
static int64_t insert(struct store *store, struct connection *writing, const char *user,
                      const char *key, enum inbox_type type, const char *text)
{
    int64_t id = 0;
    database_run(writing, "INSERT INTO mail (job, type, text) VALUES ($1, $2, $3) RETURNING id",
                 VALUES(TEXT(key), TEXT(inbox_type_name(type)), TEXT(text)), read_id, &id);
    if (type == INBOX_SEND || type == INBOX_SEND_IMAGES)
        audit_write(store, writing, key, user, "message", describe_message(type, text));
    else if (type == INBOX_CANCEL || type == INBOX_RESUME || type == INBOX_COMPACT)
        audit_write(store, writing, key, user, inbox_type_name(type), NULL);
    else if (type == INBOX_MODEL)
        audit_write(store, writing, key, user, "model", audit_data("model", text, NULL));
    return id;
}

static void queue_job(struct connection *writing, const char *key)
{
    char *root = job_key_root(key);
    database_run(writing,
                 "UPDATE jobs SET due = $2 WHERE key = $1 AND owner IS NOT NULL"
                 " AND (due IS NULL OR due > $2)",
                 VALUES(TEXT(root), REAL(clock_wall())), NULL, NULL);
    free(root);
}

void inbox_batch_add(struct inbox_batch *batch, enum inbox_type type, const char *text)
{
    *PUSH(batch->items, batch->count) = (struct inbox_item){type, xstrdup(text)};
}

void inbox_batch_add_json(struct inbox_batch *batch, enum inbox_type type, const cJSON *value)
{
    *PUSH(batch->items, batch->count) = (struct inbox_item){type, json_text(value)};
}

void inbox_batch_release(struct inbox_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        free(batch->items[i].text);
    free(batch->items);
    *batch = (struct inbox_batch){0};
}

void store_inbox_write(struct store *store, struct connection *writing, const char *user,
                       const char *key, const struct inbox_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        insert(store, writing, user, key, batch->items[i].type, batch->items[i].text);
    if (batch->count)
        queue_job(writing, key);
}

int store_inbox_after(struct store *store, const char *user, const char *key,
                      enum inbox_type first_type, const char *first_text, enum inbox_type type,
                      const char *text, int64_t *id, struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    if (first_text)
        insert(store, writing, user, key, first_type, first_text);
    *id = insert(store, writing, user, key, type, text);
    queue_job(writing, key);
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

int store_inbox_types(struct store *store, const char *key, struct list *types, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, "SELECT DISTINCT type FROM mail WHERE job = $1", VALUES(TEXT(key)),
                 read_key, types);
    return database_end(reading);
}
