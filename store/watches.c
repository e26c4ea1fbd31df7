#include "store/watches.h"

#include "base/clock.h"

#define IS_KEY "hook = $1 AND repo = $2 AND type = $3 AND number = $4"
#define KEY_VALUES(key)                                                                            \
    TEXT((key)->hook), TEXT((key)->repo), TEXT(watch_type_name((key)->type)), INTEGER((key)->number)
/* $1 is the current time. A watch that is due already keeps its place in the order. */
#define HINT "UPDATE watches SET hints = hints + 1, due = CASE WHEN due < $1 THEN due ELSE $1 END"

static const char *const type_names[] = {
    [WATCH_ISSUE] = "issue", [WATCH_PULL] = "pull", [WATCH_REPOSITORY] = "repository"};

const char *watch_type_name(enum watch_type type)
{
    return type_names[type];
}

char *watch_name(const struct watch_key *key)
{
    return xformat("%s: %s %s %lld", key->hook, key->repo, watch_type_name(key->type),
                   (long long)key->number);
}

struct watch_key watch_key_copy(const struct watch_key *key)
{
    return (struct watch_key){xstrdup(key->hook), xstrdup(key->repo), key->type, key->number};
}

void watch_key_release(struct watch_key *key)
{
    free(key->hook);
    free(key->repo);
}

void watch_keys_release(struct watch_keys *keys)
{
    for (size_t i = 0; i < keys->count; i++)
        watch_key_release(&keys->items[i]);
    free(keys->items);
    *keys = (struct watch_keys){0};
}

void watch_release(struct watch *watch)
{
    watch_key_release(&watch->key);
    free(watch->job);
    free(watch->branch);
    free(watch->heads);
    cJSON_Delete(watch->data);
    *watch = (struct watch){0};
}

/* Returns the number of rows that the statement changed, or -1. */
static int change(struct store *store, enum access access, const char *sql,
                  const struct value *values, struct error *err)
{
    struct connection *writing = database_begin(store->database, access, err);
    int64_t changed = database_run(writing, sql, values, NULL, NULL);
    return database_end(writing) < 0 ? -1 : (int)changed;
}

int watch_hint(struct store *store, const struct watch_key *key, struct error *err)
{
    int changed =
        change(store, ACCESS_SYNCED,
               "INSERT INTO watches VALUES ($1, $2, $3, $4, $5, 0, 0, NULL, NULL, '', '{}')"
               " ON CONFLICT (hook, repo, type, number) DO UPDATE SET"
               " hints = watches.hints + 1,"
               " due = CASE WHEN watches.due < $5 THEN watches.due ELSE $5 END",
               VALUES(KEY_VALUES(key), REAL(clock_wall())), err);
    return MIN(changed, 0);
}

int watches_hint_head(struct store *store, const char *hook, const char *commit, struct error *err)
{
    return change(store, ACCESS_WRITE,
                  HINT " WHERE hook = $2 AND due IS NOT NULL AND replace(heads, $3, '') <> heads",
                  VALUES(REAL(clock_wall()), TEXT(hook), TEXT(commit)), err);
}

int watches_hint_branch(struct store *store, const char *hook, const char *branch,
                        struct error *err)
{
    return change(store, ACCESS_SYNCED, HINT " WHERE hook = $2 AND branch = $3",
                  VALUES(REAL(clock_wall()), TEXT(hook), TEXT(branch)), err);
}

int watches_hint_polled(struct store *store, const char *hook, struct error *err)
{
    return change(store, ACCESS_WRITE, HINT " WHERE hook = $2 AND due IS NOT NULL",
                  VALUES(REAL(clock_wall()), TEXT(hook)), err);
}

/* The id spares the appends of other jobs a statement. */
void watches_note_event(struct connection *writing, const char *job, enum event_type type)
{
    if (type != EVENT_BASE && type != EVENT_RESUME && type != EVENT_PUBLISH && type != EVENT_END)
        return;
    if (starts_with(job_id_of(job), type_names[WATCH_ISSUE]) ||
        starts_with(job_id_of(job), type_names[WATCH_PULL]))
        database_send(writing, HINT " WHERE job = $2", VALUES(REAL(clock_wall()), TEXT(job)));
}

static void read_key(void *context, const struct value *row)
{
    struct watch_keys *keys = context;
    struct watch_key *key = PUSH(keys->items, keys->count);
    *key = (struct watch_key){
        .hook = xstrdup(row[0].bytes), .repo = xstrdup(row[1].bytes), .number = row[3].integer};
    for (size_t i = 0; i < COUNT(type_names); i++)
        if (streq(row[2].bytes, type_names[i]))
            key->type = (enum watch_type)i;
}

int watches_list_due(struct store *store, const char *hook, size_t max, struct watch_keys *keys,
                     struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading,
                 "SELECT hook, repo, type, number FROM watches WHERE hook = $1 AND due <= $2"
                 " ORDER BY due LIMIT $3",
                 VALUES(TEXT(hook), REAL(clock_wall()), INTEGER(max)), read_key, keys);
    return database_end(reading);
}

static void read_watch(void *context, const struct value *row)
{
    struct watch *watch = context;
    watch->due = row[0].real;
    watch->hints = row[1].integer;
    watch->version = row[2].integer;
    watch->job = xstrdup(row[3].bytes);
    watch->branch = xstrdup(row[4].bytes);
    watch->heads = xstrdup(row[5].bytes);
    watch->data = json_parse_text(row[6].bytes);
}

int watch_get(struct store *store, const struct watch_key *key, struct watch *watch,
              struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    watch->key = watch_key_copy(key);
    database_run(reading,
                 "SELECT COALESCE(due, 0), hints, version, job, branch, heads, data FROM watches"
                 " WHERE " IS_KEY,
                 VALUES(KEY_VALUES(key)), read_watch, watch);
    return database_end(reading);
}

bool watch_write(struct connection *writing, struct watch *watch)
{
    char *data = json_text(watch->data);
    bool is_written =
        database_run(writing,
                     "UPDATE watches SET version = version + 1, job = $6, branch = $7, heads = $8,"
                     " data = $9 WHERE " IS_KEY " AND version = $5",
                     VALUES(KEY_VALUES(&watch->key), INTEGER(watch->version), TEXT(watch->job),
                            TEXT(watch->branch), TEXT(watch->heads), TEXT(data)),
                     NULL, NULL);
    watch->version += is_written;
    free(data);
    return is_written;
}

int watch_postpone(struct store *store, const struct watch *watch, struct error *err)
{
    struct value due = watch->due ? REAL(watch->due) : NO_REAL;
    /* After a hint it stays due, but goes behind the others. */
    int changed = change(
        store, ACCESS_WRITE,
        "UPDATE watches SET due = CASE WHEN hints = $5 THEN $6 ELSE CAST($7 AS DOUBLE"
        " PRECISION) END WHERE " IS_KEY,
        VALUES(KEY_VALUES(&watch->key), INTEGER(watch->hints), due, REAL(clock_wall())), err);
    return MIN(changed, 0);
}

int watch_remove(struct store *store, const struct watch *watch, struct error *err)
{
    int changed = change(
        store, ACCESS_WRITE, "DELETE FROM watches WHERE " IS_KEY " AND hints = $5 AND version = $6",
        VALUES(KEY_VALUES(&watch->key), INTEGER(watch->hints), INTEGER(watch->version)), err);
    return MIN(changed, 0);
}
