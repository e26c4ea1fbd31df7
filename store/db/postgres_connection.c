#include "store/db/postgres_connection.h"

#include <poll.h>

#include "store/db/postgres_values.h"

/* A reins process that freezes in a transaction must not block the others for longer than its
 * lease. */
#define SETTINGS                                                                                   \
    "SET idle_in_transaction_session_timeout = '8s'; SET jit = off;"                               \
    " SET default_transaction_isolation = 'read committed'"

static void ignore_notice(void *context, const char *notice)
{
    (void)context;
    (void)notice;
}

static PGconn *log_in(const struct postgres_address *address)
{
    /* Settings in the URL ("dbname") override those before it. */
    const char *keys[] = {"fallback_application_name",
                          "connect_timeout",
                          "tcp_user_timeout",
                          "keepalives_idle",
                          "keepalives_interval",
                          "dbname",
                          "password",
                          "client_encoding",
                          NULL};
    const char *values[] = {"reins",           "10",   "20000", "10", "3", address->url,
                            address->password, "UTF8", NULL};
    PGconn *handle = PQconnectdbParams(keys, values, true);
    PQsetNoticeProcessor(handle, ignore_notice, NULL);
    return handle;
}

/* If a password has an "@" or a "/", libpq takes part of it for the host, and would show it in
 * errors. */
static int check_url(const char *url, struct error *err)
{
    const char *rest = strstr(url, "://") + 3, *at = strrchr(rest, '@');
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    bool is_valid = options && (!at || at == rest + strcspn(rest, "@/?"));
    PQconninfoFree(options);
    if (is_valid)
        return 0;
    return error_set(err, ERR_USAGE,
                     "Write postgresql://USER:PASSWORD@HOST/DATABASE, with %XX for each special "
                     "character in a part.",
                     "the config's \"store\" is not a URL that PostgreSQL accepts");
}

int postgres_address_make(struct postgres_address *address, const char *url, struct error *err)
{
    if (check_url(url, err) < 0)
        return -1;
    address->url = xstrdup(url);
    PGconn *handle = log_in(address);
    const char *message = PQerrorMessage(handle);
    int result = 0;
    if (PQstatus(handle) == CONNECTION_OK) {
        address->password = xstrdup(PQpass(handle));
        address->name = xformat("%s on %s", PQdb(handle), PQhost(handle));
    } else {
        result = error_set(err, ERR_UNAVAILABLE,
                           "Check the config's \"store\", the password, and that PostgreSQL runs.",
                           "cannot open the store: %.*s", (int)strcspn(message, "\n"), message);
    }
    PQfinish(handle);
    return result;
}

void postgres_address_release(struct postgres_address *address)
{
    free(address->url);
    free(address->password);
    free(address->name);
}

void postgres_close(struct postgres_connection *pg)
{
    PQfinish(pg->handle);
    pg->handle = NULL;
    pg->pending_results = 0;
    map_release(&pg->statements, free);
}

static void fail(struct postgres_connection *pg, const PGresult *result)
{
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    message = message ? message : PQerrorMessage(pg->handle);
    error_fill(pg->err, ERR_UNAVAILABLE, "Check that PostgreSQL runs, and that its disk has space.",
               "the store %s: %.*s", pg->address->name, (int)strcspn(message, "\n"), message);
    pg->divided_by_zero = streq(PQresultErrorField(result, PG_DIAG_SQLSTATE), "22012");
    pg->failed = true;
    postgres_close(pg);
}

void postgres_script(struct postgres_connection *pg, const char *sql)
{
    if (pg->failed)
        return;
    PQexitPipelineMode(pg->handle);
    PGresult *result = PQexec(pg->handle, sql);
    if (PQresultStatus(result) != PGRES_COMMAND_OK || !PQenterPipelineMode(pg->handle))
        fail(pg, result);
    PQclear(result);
}

bool postgres_begin(struct postgres_connection *pg, struct error *err)
{
    struct pollfd watched = {.fd = PQsocket(pg->handle), .events = POLLRDHUP};
    pg->err = err;
    pg->failed = false;
    pg->divided_by_zero = false;
    if (watched.fd >= 0 && poll(&watched, 1, 0) <= 0)
        return false;
    postgres_close(pg);
    pg->handle = log_in(pg->address);
    if (PQstatus(pg->handle) != CONNECTION_OK)
        fail(pg, NULL);
    postgres_script(pg, SETTINGS);
    return true;
}

/* Returns the name of the prepared statement, or NULL if it could not be sent. */
static const char *prepare(struct postgres_connection *pg, const char *sql,
                           const struct parameters *p)
{
    struct buf key = {0};
    for (int i = 0; i < p->count; i++)
        buf_printf(&key, "%u ", p->types[i]);
    buf_puts(&key, sql);
    char *name = map_get(&pg->statements, key.data);
    if (!name) {
        name = xformat("s%zu", pg->statements.count);
        map_put(&pg->statements, key.data, name);
        pg->pending_results++;
        if (!PQsendPrepare(pg->handle, name, sql, p->count, p->types))
            name = NULL;
    }
    buf_release(&key);
    return name;
}

void postgres_send(struct postgres_connection *pg, const char *sql, const struct value *values)
{
    struct parameters p;
    if (pg->failed)
        return;
    parameters_make(&p, values);
    const char *name = prepare(pg, sql, &p);
    pg->pending_results++;
    if (!name || !PQsendQueryPrepared(pg->handle, name, p.count, p.values, p.sizes, p.formats, 1))
        fail(pg, NULL);
    parameters_release(&p);
}

static void read_rows(struct postgres_connection *pg, const PGresult *result, row_function *each,
                      void *context)
{
    if (PQnfields(result) <= MAX_COLUMNS) {
        postgres_read_rows(result, each, context);
        return;
    }
    fail(pg, NULL);
    error_fill(pg->err, ERR_FAILED, NULL, TOO_WIDE, pg->address->name, PQnfields(result),
               MAX_COLUMNS);
}

/* Returns the final result of the next pending statement. Streamed rows are passed to `each`. */
static PGresult *read_result(struct postgres_connection *pg, row_function *each, void *context)
{
    PGresult *last = NULL, *result;
    while (!pg->failed && (result = PQgetResult(pg->handle))) {
        ExecStatusType status = PQresultStatus(result);
        PQclear(last);
        last = result;
        if (status == PGRES_SINGLE_TUPLE && each)
            read_rows(pg, result, each, context);
        else if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK)
            fail(pg, result);
    }
    return last;
}

int64_t postgres_run(struct postgres_connection *pg, const char *sql, const struct value *values,
                     row_function *each, void *context)
{
    postgres_send(pg, sql, values);
    if (!pg->failed && !PQpipelineSync(pg->handle))
        fail(pg, NULL);
    while (pg->pending_results > 1) {
        pg->pending_results--;
        PQclear(read_result(pg, NULL, NULL));
    }
    if (pg->failed)
        return 0;
    pg->pending_results = 0;
    if (each && !values)
        PQsetSingleRowMode(pg->handle);
    PGresult *answer = read_result(pg, each, context);
    PGresult *sync = pg->failed ? NULL : PQgetResult(pg->handle);
    if (!pg->failed && PQresultStatus(sync) != PGRES_PIPELINE_SYNC)
        fail(pg, sync);
    PQclear(sync);
    if (each && !pg->failed)
        read_rows(pg, answer, each, context);
    int64_t count = pg->failed ? 0 : strtoll(PQcmdTuples(answer), NULL, 10);
    PQclear(answer);
    return count;
}
