#include "store/requests.h"

#include "base/clock.h"
#include "base/file.h"

#define KEEP_S 3600
#define ID_DIGITS 24

static void read_id(void *id, const struct value *row)
{
    string_set(id, row[0].bytes);
}

/* Raising `attempt` gives each of several retries with the same content a request of its own. */
static char *find_earlier(struct connection *writing, const struct request_attempt *attempt)
{
    char *id = NULL;
    database_run(
        writing,
        "UPDATE requests SET attempt = $2, sent = 0 WHERE id = (SELECT id FROM requests"
        " WHERE fingerprint = $1 AND attempt < $2 AND (sent = 0 OR sent > $3)"
        " ORDER BY sent = 0 DESC, time DESC LIMIT 1) RETURNING id",
        VALUES(TEXT(attempt->fingerprint), INTEGER(attempt->number), REAL(attempt->sent_since)),
        read_id, &id);
    return id;
}

char *requests_begin(struct store *store, const struct request_attempt *attempt, bool *is_retry,
                     struct error *err)
{
    double now = clock_wall();
    enum access access = attempt->number ? ACCESS_WRITE : ACCESS_WRITE | ACCESS_CONCURRENT;
    struct connection *writing = database_begin(store->database, access, err);
    database_send(writing, "DELETE FROM requests WHERE time < $1", VALUES(REAL(now - KEEP_S)));
    char *id = attempt->number ? find_earlier(writing, attempt) : NULL;
    *is_retry = id != NULL;
    if (!id) {
        id = xcalloc(1, ID_DIGITS + 1);
        random_hex(id, ID_DIGITS);
        database_send(
            writing, "INSERT INTO requests VALUES ($1, $2, $3, $4, 0, 0)",
            VALUES(TEXT(id), TEXT(attempt->fingerprint), INTEGER(attempt->number), REAL(now)));
    }
    if (database_end(writing) < 0)
        string_set(&id, NULL);
    return id;
}

bool requests_mark_done(struct connection *writing, const char *id)
{
    return !id || database_run(writing,
                               "INSERT INTO requests VALUES ($1, '', 0, $2, 1, 0) ON CONFLICT (id)"
                               " DO UPDATE SET is_done = 1 WHERE requests.is_done = 0",
                               VALUES(TEXT(id), REAL(clock_wall())), NULL, NULL);
}

int requests_is_done(struct store *store, const char *id, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    int64_t found = database_run(reading, "SELECT 1 FROM requests WHERE id = $1 AND is_done = 1",
                                 VALUES(TEXT(id)), NULL, NULL);
    return database_end(reading) < 0 ? -1 : found > 0;
}

int requests_mark_sent(struct store *store, const char *id, struct error *err)
{
    struct connection *writing =
        database_begin(store->database, ACCESS_WRITE | ACCESS_CONCURRENT, err);
    database_send(writing, "UPDATE requests SET sent = $2 WHERE id = $1",
                  VALUES(TEXT(id), REAL(clock_wall())));
    return database_end(writing);
}
