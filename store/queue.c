#include "store/queue.h"

#include "base/clock.h"

#define WAITS "due IS NOT NULL AND holder IS NULL AND due <= $1"
#define TAKE(which, locking)                                                                       \
    "UPDATE jobs SET holder = $2 WHERE key = (SELECT key FROM jobs WHERE " WAITS " AND " which     \
    " ORDER BY due LIMIT 1" locking ") RETURNING key"
#define SKIPPING " FOR UPDATE SKIP LOCKED"
#define IS_CANCELLED "key IN (SELECT job FROM mail WHERE type = 'cancel')"
#define HAS_SLOT "(SELECT count(*) FROM jobs WHERE holder IS NOT NULL AND owner = $3) < $4"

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
    database_run(reading, "SELECT DISTINCT holder FROM jobs WHERE holder IS NOT NULL", NULL,
                 read_holder, &holders);
    int result = database_end(reading);
    for (size_t i = 0; result == 0 && i < holders.count; i++)
        if (!store_is_locked(store, holders.items[i]))
            result = free_jobs_of(store, holders.items[i], err);
    list_release(&holders);
    return result;
}

static void read_owner(void *owners, const struct value *row)
{
    cJSON *owner = json_push(owners);
    json_set_string(owner, "owner", row[0].bytes);
    json_set_number(owner, "running", row[1].real);
    json_set_number(owner, "served", row[2].real);
}

int queue_owners(struct store *store, cJSON *owners, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading,
                 "SELECT waiting.owner, coalesce(running, 0), coalesce(served, 0)"
                 " FROM (SELECT DISTINCT owner FROM jobs WHERE " WAITS ") AS waiting"
                 " LEFT JOIN (SELECT owner, count(*) AS running FROM jobs WHERE holder IS NOT NULL"
                 "  GROUP BY holder IS NULL, owner) AS held ON held.owner = waiting.owner"
                 " LEFT JOIN users ON name = waiting.owner",
                 VALUES(REAL(clock_wall())), read_owner, owners);
    return database_end(reading);
}

static void read_key(void *key, const struct value *row)
{
    string_set(key, row[0].bytes);
}

/* Servers claim side by side, but for one user in turn, so that each counts the other's claim. */
static int64_t take_for(struct store *store, struct connection *writing, const char *holder,
                        const char *owner, int64_t slots, char **key)
{
    if (!store_is_shared(store))
        return database_run(writing, TAKE("owner = $3", ""),
                            VALUES(REAL(clock_wall()), TEXT(holder), TEXT(owner)), read_key, key);
    database_send(writing, "SELECT 1 FROM users WHERE name = $1 FOR UPDATE", VALUES(TEXT(owner)));
    return database_run(writing, TAKE("owner = $3 AND " HAS_SLOT, SKIPPING),
                        VALUES(REAL(clock_wall()), TEXT(holder), TEXT(owner), INTEGER(slots)),
                        read_key, key);
}

int queue_take(struct store *store, const char *holder, const char *owner, int64_t slots,
               char **key, struct error *err)
{
    double now = clock_wall();
    struct connection *writing =
        database_begin(store->database, ACCESS_WRITE | ACCESS_CONCURRENT, err);
    if (!owner)
        database_run(writing,
                     store_is_shared(store) ? TAKE(IS_CANCELLED, SKIPPING) : TAKE(IS_CANCELLED, ""),
                     VALUES(REAL(now), TEXT(holder)), read_key, key);
    else if (take_for(store, writing, holder, owner, slots, key))
        database_send(writing, "UPDATE users SET served = $1 WHERE name = $2",
                      VALUES(REAL(now), TEXT(owner)));
    if (database_end(writing) == 0)
        return 0;
    string_set(key, NULL);
    return -1;
}

int queue_take_this(struct store *store, const char *holder, const char *key, struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, err);
    int64_t taken =
        database_run(writing, "UPDATE jobs SET holder = $1 WHERE key = $2 AND holder IS NULL",
                     VALUES(TEXT(holder), TEXT(key)), NULL, NULL);
    if (database_end(writing) < 0)
        return -1;
    if (!taken && store_is_shared(store))
        return error_set(err, ERR_BUSY, "Ask that server, or wait until the job has stopped.",
                         "the job runs on another server, and only that one can open a terminal");
    return taken ? 0 : error_set(err, ERR_BUSY, "Try again.", "the job is changing hands");
}

int queue_release(struct store *store, const char *holder, const char *key, double due,
                  bool heeds_mail, struct error *err)
{
    store_flush_unlocks(store);
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, err);
    database_run(
        writing,
        "UPDATE jobs SET holder = NULL, due = CASE"
        " WHEN $4 = 1 AND EXISTS (SELECT 1 FROM mail WHERE job = $2) THEN $5"
        " WHEN $3 > 0.0 THEN $3 WHEN $3 < 0.0 THEN due END WHERE key = $2 AND holder = $1",
        VALUES(TEXT(holder), TEXT(key), REAL(due), INTEGER(heeds_mail), REAL(clock_wall())), NULL,
        NULL);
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

int queue_held(struct store *store, const char *holder, struct map *keys, struct error *err)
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
        (struct queue_load){row[0].integer, row[1].integer, row[2].integer};
}

int queue_weigh(struct store *store, const char *holder, struct queue_load *load, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(
        reading,
        "SELECT (SELECT count(*) FROM locks WHERE key LIKE '" QUEUE_SERVER "%'"
        " AND lease_lives(holder)),"
        " count(*), count(*) FILTER (WHERE holder = $1) FROM jobs WHERE holder IS NOT NULL",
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
