#include "store/queue.h"

#include "base/clock.h"

/* A server that cannot run a job locks this key, with its name appended. */
#define UNFIT "/unfit"
/* $1 is the time. */
#define WAITS "due IS NOT NULL AND holder IS NULL AND due <= $1"
/* A job that was interrupted is due from its creation, so its wait is not known. */
#define WAITED "CASE WHEN due >= claimed THEN $1 - due ELSE -1.0 END"
#define TAKE(which, locking)                                                                       \
    "UPDATE jobs SET holder = $2 WHERE key = (SELECT key FROM jobs WHERE " WAITS " AND " which     \
    " ORDER BY due LIMIT 1" locking ") RETURNING key, batch, " WAITED
#define SKIPPING " FOR UPDATE SKIP LOCKED"
#define IS_CANCELLED "key IN (SELECT job FROM mail WHERE type = 'cancel')"
#define IN_GROUP "owner = $3 AND batch = $4"
#define COUNT_HELD "SELECT CAST(coalesce(sum(jobs), 0) AS bigint) FROM held_counts"
#define HAS_SLOTS                                                                                  \
    "(" COUNT_HELD " WHERE owner = $3) < $5 AND (" COUNT_HELD " WHERE " IN_GROUP ") < $6"

/* The oldest job of each group in the queue. GROUP BY would read every waiting job, so this skips
 * through the index from one group to the next. */
#define FIRST_IN_QUEUE(where)                                                                      \
    "(SELECT key FROM jobs WHERE due IS NOT NULL AND holder IS NULL AND " where                    \
    " ORDER BY owner, batch, due LIMIT 1)"
#define FIRST_OWNER FIRST_IN_QUEUE("owner > ''")
#define NEXT_BATCH FIRST_IN_QUEUE("owner = head.owner AND batch > head.batch")
#define NEXT_OWNER FIRST_IN_QUEUE("owner > head.owner")
#define WITH_HEADS                                                                                 \
    "WITH RECURSIVE heads (owner, batch, due) AS ("                                                \
    " SELECT owner, batch, due FROM jobs WHERE key = " FIRST_OWNER " UNION ALL"                    \
    " SELECT later.owner, later.batch, later.due FROM heads AS head"                               \
    " JOIN jobs AS later ON later.key = coalesce(" NEXT_BATCH ", " NEXT_OWNER "))"
#define IN_GROUP_OF_HEAD "owner = heads.owner AND batch = heads.batch"
#define HEAD_IS_SUSPENDED                                                                          \
    "EXISTS (SELECT 1 FROM identities WHERE identities.name = heads.owner"                         \
    " AND suspended IS NOT NULL)"

static void read_holder(void *holders, const struct value *row)
{
    list_add(holders, row[0].bytes);
}

static int free_jobs_of(struct store *store, const char *holder, struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, err);
    database_run(writing,
                 "UPDATE jobs SET holder = NULL, due = CASE WHEN status IN (" SQL_JOB_RUNNING
                 ", " SQL_JOB_PARKED ")"
                 " OR key IN (SELECT job FROM mail) THEN created END WHERE holder = $1",
                 VALUES(TEXT(holder)), NULL, NULL);
    return database_end(writing);
}

int queue_recover(struct store *store, struct error *err)
{
    struct list holders = {0};
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, "SELECT DISTINCT holder FROM held_counts", NULL, read_holder, &holders);
    int result = database_end(reading);
    for (size_t i = 0; result == 0 && i < holders.count; i++)
        if (!store_is_locked(store, holders.items[i]))
            result = free_jobs_of(store, holders.items[i], err);
    list_release(&holders);
    return result;
}

static void read_group(void *context, const struct value *row)
{
    struct queue_groups *groups = context;
    *PUSH(groups->items, groups->count) =
        (struct queue_group){.owner = xstrdup(row[0].bytes),
                             .batch = xstrdup(row[1].bytes),
                             .waiting = row[2].integer,
                             .oldest_due = row[3].real,
                             .slots = row[4].integer ? row[4].integer : INT64_MAX,
                             .running = row[6].integer,
                             .user = {.served = row[5].real, .running = row[7].integer}};
}

int queue_list_groups(struct store *store, struct queue_groups *groups, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading,
                 WITH_HEADS " SELECT heads.owner, heads.batch,"
                            " CASE WHEN " HEAD_IS_SUSPENDED " THEN 0 ELSE"
                            " (SELECT count(*) FROM (SELECT 1 FROM jobs WHERE " WAITS
                            "  AND " IN_GROUP_OF_HEAD " ORDER BY due LIMIT $2) AS oldest) END,"
                            " due, coalesce(slots, 0), coalesce(served, 0),"
                            " (" COUNT_HELD " WHERE " IN_GROUP_OF_HEAD "),"
                            " (" COUNT_HELD " WHERE owner = heads.owner)"
                            " FROM heads LEFT JOIN batches ON batches.key = heads.batch"
                            " LEFT JOIN users ON name = heads.owner"
                            " WHERE due <= $1 ORDER BY heads.owner",
                 VALUES(REAL(clock_wall()), INTEGER(QUEUE_MAX_COUNTED)), read_group, groups);
    return database_end(reading);
}

void queue_groups_release(struct queue_groups *groups)
{
    for (size_t i = 0; i < groups->count; i++) {
        free(groups->items[i].owner);
        free(groups->items[i].batch);
    }
    free(groups->items);
}

static void read_entry(void *entry, const struct value *row)
{
    *(struct queue_entry *)entry =
        (struct queue_entry){xstrdup(row[0].bytes), xstrdup(row[1].bytes), row[2].real};
}

static int finish_taking(struct connection *writing, struct queue_entry *entry)
{
    if (database_end(writing) == 0)
        return entry->key != NULL;
    string_set(&entry->key, NULL);
    string_set(&entry->batch, NULL);
    return -1;
}

int queue_take(struct store *store, const char *holder, const struct queue_group *group,
               struct queue_entry *entry, struct error *err)
{
    struct value now = REAL(clock_wall()), owner = TEXT(group->owner), batch = TEXT(group->batch);
    struct connection *writing =
        database_begin(store->database, ACCESS_WRITE | ACCESS_CONCURRENT, err);
    if (store_is_shared(store)) {
        /* Servers take one user's jobs in turn, so that each counts what the other has taken. */
        database_send(writing, "SELECT 1 FROM users WHERE name = $1 FOR UPDATE", VALUES(owner));
        database_run(writing, TAKE(IN_GROUP " AND " HAS_SLOTS, SKIPPING),
                     VALUES(now, TEXT(holder), owner, batch, INTEGER(group->user.slots),
                            INTEGER(group->slots)),
                     read_entry, entry);
    } else {
        database_run(writing, TAKE(IN_GROUP, ""), VALUES(now, TEXT(holder), owner, batch),
                     read_entry, entry);
    }
    if (entry->key)
        database_send(writing, "UPDATE users SET served = $1 WHERE name = $2", VALUES(now, owner));
    return finish_taking(writing, entry);
}

int queue_take_cancelled(struct store *store, const char *holder, struct queue_entry *entry,
                         struct error *err)
{
    struct connection *writing =
        database_begin(store->database, ACCESS_WRITE | ACCESS_CONCURRENT, err);
    database_run(writing,
                 store_is_shared(store) ? TAKE(IS_CANCELLED, SKIPPING) : TAKE(IS_CANCELLED, ""),
                 VALUES(REAL(clock_wall()), TEXT(holder)), read_entry, entry);
    return finish_taking(writing, entry);
}

int queue_take_key(struct store *store, const char *holder, const char *key, struct error *err)
{
    const struct value *values = VALUES(TEXT(holder), TEXT(key));
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, err);
    bool is_taken =
        database_run(writing, "UPDATE jobs SET holder = $1 WHERE key = $2 AND holder IS NULL",
                     values, NULL, NULL);
    bool is_elsewhere =
        !is_taken && database_run(writing, "SELECT 1 FROM jobs WHERE holder <> $1 AND key = $2",
                                  values, NULL, NULL);
    if (database_end(writing) < 0)
        return -1;
    if (is_elsewhere)
        return error_set(err, ERR_CONFLICT, "Try again.", "another server has the job");
    return is_taken ? 0 : error_set(err, ERR_BUSY, "Try again.", "the job is starting or stopping");
}

int queue_release(struct store *store, const char *holder, const char *key, double due,
                  bool checks_inbox, struct error *err)
{
    store_flush_unlocks(store);
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, err);
    database_run(writing,
                 "UPDATE jobs SET holder = NULL, due = CASE"
                 " WHEN $6 = 1 THEN created"
                 " WHEN $4 = 1 AND EXISTS (SELECT 1 FROM mail WHERE job = $2) THEN $5"
                 " WHEN $3 > 0.0 THEN $3 WHEN $3 < 0.0 THEN due END WHERE key = $2 AND holder = $1",
                 VALUES(TEXT(holder), TEXT(key), REAL(due), INTEGER(checks_inbox),
                        REAL(clock_wall()), INTEGER(due == QUEUE_FIRST)),
                 NULL, NULL);
    return database_end(writing);
}

static void read_length(void *length, const struct value *row)
{
    *(int64_t *)length = row[0].integer;
}

static void read_held(void *keys, const struct value *row)
{
    map_add(keys, row[0].bytes);
}

int queue_list_held(struct store *store, const char *holder, struct map *keys, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, "SELECT key FROM jobs WHERE holder = $1", VALUES(TEXT(holder)), read_held,
                 keys);
    return database_end(reading);
}

int queue_check_epoch(struct store *store, const char *key, int64_t epoch, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    int64_t found = database_run(reading, "SELECT 1 FROM jobs WHERE key = $1 AND epoch = $2",
                                 VALUES(TEXT(key), INTEGER(epoch)), NULL, NULL);
    if (database_end(reading) < 0)
        return -1;
    return found ? 0 : error_set(err, ERR_FAILED, NULL, "the job has passed to another process");
}

static void read_load(void *context, const struct value *row)
{
    *(struct queue_load *)context =
        (struct queue_load){row[0].integer, row[1].integer, row[2].integer, row[3].integer};
}

void queue_set_unfit(struct store *store, const char *holder, bool is_unfit)
{
    char *key = xformat(UNFIT "%s", holder);
    if (is_unfit)
        store_lock(store, key);
    else if (store_holds(store, key))
        store_unlock(store, key);
    free(key);
}

int queue_read_load(struct store *store, const char *holder, struct queue_load *load,
                    struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading,
                 "SELECT (SELECT count(*) FROM locks WHERE key LIKE '" QUEUE_SERVER "%'"
                 " AND lease_lives(holder)),"
                 " (SELECT count(*) FROM locks WHERE key LIKE '" UNFIT "/%'"
                 " AND lease_lives(holder)),"
                 " (" COUNT_HELD "), (" COUNT_HELD " WHERE holder = $1)",
                 VALUES(TEXT(holder)), read_load, load);
    return database_end(reading);
}

int queue_length(struct store *store, const char *owner, int64_t *length, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, "SELECT count(*) FROM jobs WHERE " WAITS " AND owner = $2",
                 VALUES(REAL(clock_wall()), TEXT(owner)), read_length, length);
    return database_end(reading);
}

static void read_backlog(void *context, const struct value *row)
{
    struct queue_backlog *backlog = context;
    *(row[0].integer ? &backlog->batched : &backlog->single) =
        (struct queue_depth){row[1].integer, MAX(row[2].real, 0)};
}

int queue_read_backlog(struct store *store, struct queue_backlog *backlog, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    *backlog = (struct queue_backlog){0};
    database_run(reading,
                 "SELECT CASE WHEN batch = '' THEN 0 ELSE 1 END, count(*), max(" WAITED ")"
                 " FROM jobs WHERE " WAITS " GROUP BY 1",
                 VALUES(REAL(clock_wall())), read_backlog, backlog);
    return database_end(reading);
}
