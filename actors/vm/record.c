#include "actors/vm/record.h"

#include <stddef.h>

#include "base/file.h"
#include "base/log.h"
#include "store/vm_records.h"

#define NAME_DIGITS 12

enum field_type { FIELD_TYPE_STRING, FIELD_TYPE_NUMBER, FIELD_TYPE_BOOL };

/* The stored key of each plain field. A field that is NULL, 0 or false is not stored. */
static const struct field {
    const char *key;
    enum field_type type;
    size_t offset;
} fields[] = {
    {"name", FIELD_TYPE_STRING, offsetof(struct vm_record, name)},
    {"job", FIELD_TYPE_STRING, offsetof(struct vm_record, owner)},
    {"entry", FIELD_TYPE_STRING, offsetof(struct vm_record, entry)},
    {"site", FIELD_TYPE_STRING, offsetof(struct vm_record, site)},
    {"instance", FIELD_TYPE_STRING, offsetof(struct vm_record, instance)},
    {"workspace", FIELD_TYPE_STRING, offsetof(struct vm_record, workspace)},
    {"top", FIELD_TYPE_STRING, offsetof(struct vm_record, memory_root)},
    {"lease", FIELD_TYPE_STRING, offsetof(struct vm_record, workspace_id)},
    {"pass", FIELD_TYPE_STRING, offsetof(struct vm_record, proxy_password)},
    {"warning", FIELD_TYPE_STRING, offsetof(struct vm_record, warning)},
    {"kept_as", FIELD_TYPE_STRING, offsetof(struct vm_record, kept_as)},
    {"warm_as", FIELD_TYPE_STRING, offsetof(struct vm_record, warm_as)},
    {"from", FIELD_TYPE_STRING, offsetof(struct vm_record, from)},
    {"user", FIELD_TYPE_STRING, offsetof(struct vm_record, user)},
    {"base_tree", FIELD_TYPE_STRING, offsetof(struct vm_record, base_tree)},
    {"base_id", FIELD_TYPE_STRING, offsetof(struct vm_record, base_id)},
    {"kind", FIELD_TYPE_STRING, offsetof(struct vm_record, kind)},
    {"lineage", FIELD_TYPE_STRING, offsetof(struct vm_record, lineage)},
    {"saved_by", FIELD_TYPE_STRING, offsetof(struct vm_record, saved_by)},
    {"setup_time", FIELD_TYPE_NUMBER, offsetof(struct vm_record, setup_time)},
    {"bytes", FIELD_TYPE_NUMBER, offsetof(struct vm_record, bytes)},
    {"is_shared", FIELD_TYPE_BOOL, offsetof(struct vm_record, is_shared)},
    {"builds_base", FIELD_TYPE_BOOL, offsetof(struct vm_record, builds_base)},
    {"created", FIELD_TYPE_NUMBER, offsetof(struct vm_record, created)},
    {"since", FIELD_TYPE_NUMBER, offsetof(struct vm_record, since)},
    {"version", FIELD_TYPE_NUMBER, offsetof(struct vm_record, version)},
    {"ready", FIELD_TYPE_BOOL, offsetof(struct vm_record, ready)},
    {"suspended", FIELD_TYPE_BOOL, offsetof(struct vm_record, suspended)},
    {"was_used", FIELD_TYPE_BOOL, offsetof(struct vm_record, was_used)},
    {"is_copy", FIELD_TYPE_BOOL, offsetof(struct vm_record, is_snapshot)},
    {"is_gone", FIELD_TYPE_BOOL, offsetof(struct vm_record, is_gone)},
};

static const char *const state_names[] = {
    [VM_STATE_RUNNING] = "running",
    [VM_STATE_ASLEEP] = "asleep",
    [VM_STATE_UNATTENDED] = "unattended",
};

const char *vm_state_name(enum vm_state state)
{
    return state_names[state];
}

static enum vm_state parse_state(const char *name)
{
    for (unsigned state = 0; state < COUNT(state_names); state++)
        if (streq(state_names[state], name))
            return state;
    return VM_STATE_RUNNING;
}

static void read_field(struct vm_record *record, const struct field *field)
{
    void *value = (char *)record + field->offset;
    switch (field->type) {
    case FIELD_TYPE_STRING:
        string_set(value, json_string(record->json, field->key, NULL));
        break;
    case FIELD_TYPE_NUMBER:
        *(double *)value = json_number(record->json, field->key, 0);
        break;
    case FIELD_TYPE_BOOL:
        *(bool *)value = json_bool(record->json, field->key, false);
        break;
    }
}

static void write_field(const struct vm_record *record, const struct field *field)
{
    const void *value = (const char *)record + field->offset;
    cJSON_DeleteItemFromObjectCaseSensitive(record->json, field->key);
    switch (field->type) {
    case FIELD_TYPE_STRING:
        if (*(char *const *)value)
            json_set_string(record->json, field->key, *(char *const *)value);
        break;
    case FIELD_TYPE_NUMBER:
        if (*(const double *)value)
            json_set_number(record->json, field->key, *(const double *)value);
        break;
    case FIELD_TYPE_BOOL:
        if (*(const bool *)value)
            json_set_bool(record->json, field->key, true);
        break;
    }
}

struct vm_record *record_parse(cJSON *json)
{
    struct vm_record *record = NEW(struct vm_record);
    record->json = json;
    record->settings = json_get(json, "settings");
    record->state = parse_state(json_string(json, "state", NULL));
    for (size_t i = 0; i < COUNT(fields); i++)
        read_field(record, &fields[i]);
    if (!record->name)
        record->name = xstrdup("");
    if (!record->owner)
        record->owner = xstrdup("");
    return record;
}

cJSON *record_json(const struct vm_record *record)
{
    for (size_t i = 0; i < COUNT(fields); i++)
        write_field(record, &fields[i]);
    return record->json;
}

struct vm_record *record_new(void)
{
    return record_parse(cJSON_CreateObject());
}

struct vm_record *record_copy(const struct vm_record *record)
{
    return record_parse(cJSON_Duplicate(record_json(record), true));
}

void record_free(struct vm_record *record)
{
    if (!record)
        return;
    for (size_t i = 0; i < COUNT(fields); i++)
        if (fields[i].type == FIELD_TYPE_STRING)
            free(*(char **)((char *)record + fields[i].offset));
    cJSON_Delete(record->json);
    free(record);
}

void record_list_release(struct vm_record_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        record_free(list->items[i]);
    free(list->items);
    *list = (struct vm_record_list){0};
}

void record_set_settings(struct vm_record *record, const cJSON *settings)
{
    cJSON *copy = json_set(record->json, "settings", cJSON_Duplicate(settings, true));
    cJSON_DeleteItemFromObjectCaseSensitive(copy, "env");
    cJSON_DeleteItemFromObjectCaseSensitive(json_get(copy, "task"), "build"); /* it can be large */
    record->settings = copy;
}

struct tree *record_setup_changes(const struct vm_record *record)
{
    return tree_from_json(json_get(record->json, "drift"));
}

void record_set_setup_changes(struct vm_record *record, const struct tree *changes)
{
    json_set(record->json, "drift", changes ? tree_to_json(changes) : NULL);
}

const char *record_host(const struct vm_record *record)
{
    return json_string(record->json, "host", NULL);
}

enum snapshot_kind record_snapshot_kind(const struct vm_record *record)
{
    if (!record || !record->is_snapshot)
        return 0;
    return record->kind ? (enum snapshot_kind)record->kind[0] : SNAPSHOT_SETUP;
}

bool record_is_vm(const struct vm_record *record)
{
    return !record->is_snapshot && !record->is_gone;
}

bool record_outlasts_jobs(const struct vm_record *record)
{
    return record->kept_as || record->is_snapshot;
}

int record_get(struct store *store, const char *name, struct vm_record **record, struct error *err)
{
    cJSON *json = NULL;
    int result = store_vm_get(store, name, &json, err);
    *record = json ? record_parse(json) : NULL;
    return result;
}

/* Takes ownership of `found`. */
static void parse_all(cJSON *found, struct vm_record_list *list)
{
    while (found->child)
        *PUSH(list->items, list->count) =
            record_parse(cJSON_DetachItemViaPointer(found, found->child));
    cJSON_Delete(found);
}

int record_list(struct store *store, const char *owner, struct vm_record_list *list,
                struct error *err)
{
    cJSON *found = cJSON_CreateArray();
    int result = owner ? store_vm_list(store, owner, found, err)
                       : store_vm_list_except(store, OWNER_SNAPSHOTS, found, err);
    parse_all(found, list);
    return result;
}

int record_list_where(struct store *store, const char *owner, const char *field, const char *value,
                      struct vm_record_list *list, struct error *err)
{
    cJSON *found = cJSON_CreateArray();
    int result = store_vm_list_where(store, owner, field, value, found, err);
    parse_all(found, list);
    return result;
}

int record_put(struct store *store, const struct vm_record *record, struct error *err)
{
    return store_vm_put(store, record_json(record), err);
}

int record_add(struct store *store, const struct vm_record *record, struct error *err)
{
    return store_vm_add(store, record_json(record), err);
}

int record_take(struct store *store, struct vm_record *record, const char *owner, struct error *err)
{
    int taken = store_vm_take(store, record_json(record), owner, err);
    if (taken > 0)
        string_set(&record->owner, owner);
    return taken;
}

bool record_try_take(struct store *store, struct vm_record *record, const char *owner)
{
    struct error err;
    int taken = record_take(store, record, owner, &err);
    if (taken < 0)
        log_failure(LOG_WARN, &err, "cannot change the owner of the VM %s", record->name);
    return taken > 0;
}

int record_mark(struct store *store, const char *name, enum vm_state state, double since,
                struct error *err)
{
    return store_vm_mark(store, name, vm_state_name(state), since, err);
}

int record_prefix(struct store *store, struct buf *prefix, struct error *err)
{
    buf_puts(prefix, "reins-");
    int result = store_identity(store, prefix, err);
    buf_putc(prefix, '-');
    return result;
}

char *record_name(struct store *store, const char *seed, struct error *err)
{
    struct buf name = {0};
    char random[NAME_DIGITS + 1];
    if (record_prefix(store, &name, err) < 0) {
        buf_release(&name);
        return NULL;
    }
    random_hex(random, NAME_DIGITS);
    struct hash hash = hash_of(seed ? seed : random, strlen(seed ? seed : random));
    buf_add(&name, hash_hex(&hash).text, NAME_DIGITS);
    return buf_detach(&name);
}

bool record_owner_lives(struct store *store, const char *key)
{
    struct error err;
    cJSON *summary = NULL;
    bool unknown = store_summary(store, key, &summary, &err) < 0;
    if (unknown)
        log_failure(LOG_WARN, &err, "cannot read the status of the job %s", key);
    enum job_status status = job_status_get(summary);
    bool lives = unknown || status == JOB_RUNNING || status == JOB_PARKED;
    cJSON_Delete(summary);
    return lives;
}

char *record_new_owner(struct store *store, const char *prefix, struct error *err)
{
    char random[17];
    random_hex(random, sizeof random - 1);
    char *key = xformat("%s%s", prefix, random);
    if (store_lock(store, key))
        return key;
    free(key);
    error_fill(err, ERR_UNAVAILABLE, "Check the store, and try again.",
               "cannot take a lock in the store");
    return NULL;
}
