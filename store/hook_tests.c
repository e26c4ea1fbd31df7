#include "store/hook_tests.h"

#include "base/clock.h"

#define IF_NEWS                                                                                    \
    " WHERE hook = $1 AND repo = coalesce(lower($2), repo) AND outcome < $3 AND expires > $4"

static void read_outcome(void *outcome, const struct value *row)
{
    *(int *)outcome = (int)row[0].integer;
}

int hook_test_begin(struct store *store, const char *hook, const char *repo, double seconds,
                    struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, err);
    database_send(writing,
                  "INSERT INTO hook_tests VALUES ($1, lower($2), 0, $3) ON CONFLICT (hook, repo)"
                  " DO UPDATE SET outcome = 0, expires = excluded.expires",
                  VALUES(TEXT(hook), TEXT(repo), REAL(clock_wall() + seconds)));
    return database_end(writing);
}

int hook_test_outcome(struct store *store, const char *hook, const char *repo, struct error *err)
{
    int outcome = HOOK_TEST_WAITING;
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, "SELECT outcome FROM hook_tests WHERE hook = $1 AND repo = lower($2)",
                 VALUES(TEXT(hook), TEXT(repo)), read_outcome, &outcome);
    return database_end(reading) < 0 ? -1 : outcome;
}

/* Reads first, so that unsigned requests cannot make the server write at will. */
int hook_test_record(struct store *store, const char *hook, const char *repo,
                     enum hook_test_outcome outcome, struct error *err)
{
    int found = -1;
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, "SELECT outcome FROM hook_tests" IF_NEWS,
                 VALUES(TEXT(hook), TEXT(repo), INTEGER(outcome), REAL(clock_wall())), read_outcome,
                 &found);
    if (database_end(reading) < 0)
        return -1;
    if (found < 0)
        return 0;
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, err);
    database_send(writing, "UPDATE hook_tests SET outcome = $3" IF_NEWS,
                  VALUES(TEXT(hook), TEXT(repo), INTEGER(outcome), REAL(clock_wall())));
    return database_end(writing);
}
