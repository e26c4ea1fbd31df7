/* The small tables: mail for jobs, and VMs. */
#include "store/store.h"

#include "base/clock.h"
#include "store/audit.h"

static void read_id(void *id, const struct value *row)
{
    *(int64_t *)id = row[0].integer;
}

int store_inbox_after(struct store *store, const char *user, const char *key,
                      const char *first_type, const char *first_text, const char *type,
                      const char *text, int64_t *id, struct error *err)
{
    static const char insert[] =
        "INSERT INTO mail (job, type, text) VALUES ($1, $2, $3) RETURNING id";
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    if (first_text)
        database_run(writing, insert, VALUES(TEXT(key), TEXT(first_type), TEXT(first_text)),
                     read_id, id);
    database_run(writing, insert, VALUES(TEXT(key), TEXT(type), TEXT(text)), read_id, id);
    char *root = store_root_key(key);
    database_run(writing,
                 "UPDATE jobs SET due = $2 WHERE key = $1 AND owner IS NOT NULL"
                 " AND (due IS NULL OR due > $2)",
                 VALUES(TEXT(root), REAL(clock_wall())), NULL, NULL);
    free(root);
    if (streq(type, "send"))
        audit_write(store, writing, key, user, "message",
                    audit_with_digest(cJSON_CreateObject(), text));
    else if (streq(type, "cancel") || streq(type, "resume"))
        audit_write(store, writing, key, user, type, NULL);
    return database_end(writing);
}

int store_inbox_from(struct store *store, const char *user, const char *key, const char *type,
                     const char *text, int64_t *id, struct error *err)
{
    return store_inbox_after(store, user, key, NULL, NULL, type, text, id, err);
}

int store_inbox_put(struct store *store, const char *key, const char *type, const char *text,
                    int64_t *id, struct error *err)
{
    return store_inbox_from(store, NULL, key, type, text, id, err);
}

static void read_inbox(void *mail, const struct value *row)
{
    cJSON *inbox_message = json_push(mail);
    json_set_number(inbox_message, "id", row[0].real);
    json_set_string(inbox_message, "job", row[1].bytes);
    json_set_string(inbox_message, "type", row[2].bytes);
    json_set_string(inbox_message, "text", row[3].bytes);
}

static void read_key(void *keys, const struct value *row)
{
    list_add(keys, row[0].bytes);
}

int store_inbox_list(struct store *store, const char *key, cJSON *mail, struct error *err)
{
    struct list keys = {0};
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    if (key)
        list_add(&keys, key);
    else
        database_run(reading, "SELECT DISTINCT job FROM mail", NULL, read_key, &keys);
    /* All mail is asked for ten times a second, and that of a queued job may lie for hours. */
    for (size_t i = 0; i < keys.count; i++)
        if (key || store_holds(store, keys.items[i]))
            database_run(reading, "SELECT id, job, type, text FROM mail WHERE job = $1 ORDER BY id",
                         VALUES(TEXT(keys.items[i])), read_inbox, mail);
    list_release(&keys);
    return database_end(reading);
}

static void read_text(void *out, const struct value *row)
{
    buf_puts(out, row[0].bytes);
}

int store_identity(struct store *store, struct buf *id, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, "SELECT id FROM identity", NULL, read_text, id);
    return database_end(reading);
}

#define INSERT_VM "INSERT INTO vms VALUES ($1, $2, $3, 'running', $4) ON CONFLICT (name) "

static int write_vm(struct store *store, const char *sql, const cJSON *record, struct error *err)
{
    char *text = json_text(record);
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    int64_t written =
        database_run(writing, sql,
                     VALUES(TEXT(json_string(record, "name", "")),
                            TEXT(json_string(record, "job", "")), TEXT(text), REAL(clock_wall())),
                     NULL, NULL);
    free(text);
    return database_end(writing) < 0 ? -1 : written > 0;
}

int store_vm_put(struct store *store, const cJSON *record, struct error *err)
{
    static const char sql[] =
        INSERT_VM "DO UPDATE SET job = excluded.job, record = excluded.record";
    return write_vm(store, sql, record, err) < 0 ? -1 : 0;
}

int store_vm_add(struct store *store, const cJSON *record, struct error *err)
{
    return write_vm(store, INSERT_VM "DO NOTHING", record, err);
}

int store_vm_take(struct store *store, cJSON *record, const char *key, struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    int64_t taken = database_run(
        writing, "UPDATE vms SET job = $1 WHERE name = $2 AND job = $3 AND since = $4",
        VALUES(TEXT(key), TEXT(json_string(record, "name", "")),
               TEXT(json_string(record, "job", "")), REAL(json_number(record, "since", 0))),
        NULL, NULL);
    if (database_end(writing) < 0)
        return -1;
    if (taken)
        json_set_string(record, "job", key);
    return taken > 0;
}

int store_vm_mark(struct store *store, const char *name, const char *state, double since,
                  struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, err);
    database_run(writing, "UPDATE vms SET state = $1, since = $2 WHERE name = $3 AND since <= $2",
                 VALUES(TEXT(state), REAL(since), TEXT(name)), NULL, NULL);
    return database_end(writing);
}

int store_vm_remove(struct store *store, const char *name, struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, err);
    database_run(writing, "DELETE FROM vms WHERE name = $1", VALUES(TEXT(name)), NULL, NULL);
    return database_end(writing);
}

static void read_record(void *records, const struct value *row)
{
    cJSON *record = json_parse_text(row[0].bytes);
    if (!record)
        return;
    json_set_string(record, "job", row[1].bytes);
    json_set_string(record, "state", row[2].bytes);
    json_set_number(record, "since", row[3].real);
    cJSON_AddItemToArray(records, record);
}

#define SELECT_VMS "SELECT record, job, state, since FROM vms "

int store_vm_get(struct store *store, const char *name, cJSON **record, struct error *err)
{
    cJSON *found = cJSON_CreateArray();
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, SELECT_VMS "WHERE name = $1", VALUES(TEXT(name)), read_record, found);
    *record = cJSON_DetachItemFromArray(found, 0);
    cJSON_Delete(found);
    return database_end(reading);
}

int store_vm_list(struct store *store, const char *key, cJSON *records, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    if (key)
        database_run(reading, SELECT_VMS "WHERE job = $1 ORDER BY name", VALUES(TEXT(key)),
                     read_record, records);
    else
        database_run(reading, SELECT_VMS "ORDER BY name", NULL, read_record, records);
    return database_end(reading);
}
