#include "store/vm_records.h"

#include "base/clock.h"
#include "base/log.h"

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
    if (database_end(writing) < 0)
        return -1;
    return written > 0;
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
    if (!record) {
        log_for_job(LOG_WARN, row[1].bytes, "a stored VM record is not valid JSON");
        return;
    }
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

static int list_vms(struct store *store, const char *sql, const char *key, cJSON *records,
                    struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, sql, VALUES(TEXT(key)), read_record, records);
    return database_end(reading);
}

int store_vm_list(struct store *store, const char *key, cJSON *records, struct error *err)
{
    return list_vms(store, SELECT_VMS "WHERE job = $1 ORDER BY name", key, records, err);
}

/* SQLite and PostgreSQL have no search function in common, and LIKE would need escaping. */
int store_vm_list_where(struct store *store, const char *key, const char *field, const char *value,
                        cJSON *records, struct error *err)
{
    cJSON *string = cJSON_CreateString(value);
    char *quoted = json_text(string), *member = xformat("\"%s\":%s", field, quoted);
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, SELECT_VMS "WHERE job = $1 AND replace(record, $2, '') <> record",
                 VALUES(TEXT(key), TEXT(member)), read_record, records);
    cJSON_Delete(string);
    free(quoted);
    free(member);
    return database_end(reading);
}

int store_vm_list_except(struct store *store, const char *key, cJSON *records, struct error *err)
{
    return list_vms(store, SELECT_VMS "WHERE job <> $1 ORDER BY name", key, records, err);
}
