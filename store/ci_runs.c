#include "store/ci_runs.h"

#include "base/clock.h"

#define KEPT_S (7 * 24 * 3600)
#define MAX_LISTED 100

int ci_runs_add(struct store *store, const char *repo, const char *commit, int64_t run,
                struct error *err)
{
    double now = clock_wall();
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, err);
    database_send(writing, "DELETE FROM ci_runs WHERE time < $1", VALUES(REAL(now - KEPT_S)));
    database_send(writing, "INSERT INTO ci_runs VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
                  VALUES(TEXT(repo), TEXT(commit), INTEGER(run), REAL(now)));
    return database_end(writing);
}

static void read_id(void *context, const struct value *row)
{
    struct ci_runs *runs = context;
    *PUSH(runs->ids, runs->count) = row[0].integer;
}

int ci_runs_list(struct store *store, const char *repo, const char *commit, struct ci_runs *runs,
                 struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading,
                 "SELECT run FROM ci_runs WHERE repo = $1 AND head = $2 ORDER BY run DESC LIMIT $3",
                 VALUES(TEXT(repo), TEXT(commit), INTEGER(MAX_LISTED)), read_id, runs);
    return database_end(reading);
}
