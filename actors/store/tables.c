/* The small tables: mail for jobs, and VMs. */
#include "actors/store/store.h"

static void read_id(void *id, const struct value *row)
{
    *(int64_t *)id = row[0].integer;
}

int store_mail_put(struct store *store, const char *key, const char *type, const char *text,
                   int64_t *id, struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    database_run(writing, "INSERT INTO mail (job, type, text) VALUES ($1, $2, $3) RETURNING id",
                 VALUES(TEXT(key), TEXT(type), TEXT(text)), read_id, id);
    return database_end(writing);
}

static void read_mail(void *mail, const struct value *row)
{
    cJSON *letter = json_push(mail);
    json_set_number(letter, "id", row[0].real);
    json_set_string(letter, "job", row[1].bytes);
    json_set_string(letter, "type", row[2].bytes);
    json_set_string(letter, "text", row[3].bytes);
}

int store_mail_list(struct store *store, const char *key, cJSON *mail, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading,
                 "SELECT id, job, type, text FROM mail WHERE $1 IS NULL OR job = $1 ORDER BY id",
                 VALUES(TEXT(key)), read_mail, mail);
    return database_end(reading);
}

int store_vm_put(struct store *store, const cJSON *record, struct error *err)
{
    char *text = json_text(record);
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    database_run(writing,
                 "INSERT INTO vms VALUES ($1, $2, $3)"
                 " ON CONFLICT (name) DO UPDATE SET job = excluded.job, record = excluded.record",
                 VALUES(TEXT(json_string(record, "name", "")), TEXT(json_string(record, "job", "")),
                        TEXT(text)),
                 NULL, NULL);
    free(text);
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
    cJSON_AddItemToArray(records, json_parse_text(row[0].bytes));
}

int store_vm_list(struct store *store, const char *key, cJSON *records, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, "SELECT record FROM vms WHERE $1 IS NULL OR job = $1 ORDER BY name",
                 VALUES(TEXT(key)), read_record, records);
    return database_end(reading);
}
