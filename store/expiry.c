#include "store/expiry.h"

#include "store/inbox_type.h"

#define EXPIRED                                                                                    \
    "SELECT key FROM jobs WHERE created < $1 AND status NOT IN (" SQL_JOB_RUNNING                  \
    ", " SQL_JOB_PARKED ")"                                                                        \
    " AND due IS NULL AND holder IS NULL AND " IS_NO_SUBAGENT                                      \
    " AND (SELECT time FROM events WHERE job = jobs.key AND events.seq = jobs.seq) < $1"           \
    " AND NOT EXISTS (SELECT 1 FROM mail WHERE job = jobs.key AND type IN"                         \
    " (" SQL_INBOX_SEND ", " SQL_INBOX_SEND_IMAGES "))"

static void read_key(void *keys, const struct value *row)
{
    list_add(keys, row[0].bytes);
}

int expiry_list(struct store *store, double before, const char *after, struct list *keys,
                struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, EXPIRED " AND key > $2 ORDER BY key LIMIT 256",
                 VALUES(REAL(before), TEXT(after)), read_key, keys);
    return database_end(reading);
}

int expiry_is_due(struct store *store, double before, const char *key, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    int64_t found =
        database_run(reading, EXPIRED " AND key = $2", VALUES(REAL(before), TEXT(key)), NULL, NULL);
    if (database_end(reading) < 0)
        return -1;
    return found > 0;
}
