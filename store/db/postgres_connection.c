#include "store/db/postgres_connection.h"

#include <poll.h>

#include "store/db/postgres_values.h"

/* A server that is stopped in a transaction must not hold up the others for longer than its lease.
 */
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
    /* The URL overrides what comes before it. */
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

/* With an "@" or a "/" in a password, libpq takes part of it for the host, and would show that. */
static int check_url(const char *url, struct error *err)
{
    const char *rest = strstr(url, "://") + 3, *at = strrchr(rest, '@');
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    bool is_sound = options && (!at || at == rest + strcspn(rest, "@/?"));
    PQconninfoFree(options);
    return is_sound
               ? 0
               : error_set(err, ERR_USAGE,
                           "Write postgresql://USER:PASSWORD@HOST/DATABASE, with %XX for each sign "
                           "in a part.",
                           "the config's \"store\" is not a URL that PostgreSQL takes");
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

void postgres_close(struct postgres_connection *link)
{
    PQfinish(link->handle);
    link->handle = NULL;
    link->unanswered = 0;
    map_release(&link->statements, free);
}

static void fail(struct postgres_connection *link, const PGresult *result)
{
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    message = message ? message : PQerrorMessage(link->handle);
    error_fill(link->err, ERR_UNAVAILABLE,
               "Check that PostgreSQL runs, and that its disk has room.", "the store %s: %.*s",
               link->address->name, (int)strcspn(message, "\n"), message);
    link->was_wrong = streq(PQresultErrorField(result, PG_DIAG_SQLSTATE), "22012");
    link->failed = true;
    postgres_close(link);
}

void postgres_script(struct postgres_connection *link, const char *sql)
{
    if (link->failed)
        return;
    PQexitPipelineMode(link->handle);
    PGresult *result = PQexec(link->handle, sql);
    if (PQresultStatus(result) != PGRES_COMMAND_OK || !PQenterPipelineMode(link->handle))
        fail(link, result);
    PQclear(result);
}

bool postgres_begin(struct postgres_connection *link, struct error *err)
{
    struct pollfd watched = {.fd = PQsocket(link->handle), .events = POLLRDHUP};
    link->err = err;
    link->failed = link->was_wrong = false;
    if (watched.fd >= 0 && poll(&watched, 1, 0) <= 0)
        return false;
    postgres_close(link);
    link->handle = log_in(link->address);
    if (PQstatus(link->handle) != CONNECTION_OK)
        fail(link, NULL);
    postgres_script(link, SETTINGS);
    return true;
}

/* NULL if it could not be sent. */
static const char *prepare(struct postgres_connection *link, const char *sql,
                           const struct parameters *p)
{
    struct buf key = {0};
    for (int i = 0; i < p->count; i++)
        buf_printf(&key, "%u ", p->types[i]);
    buf_puts(&key, sql);
    char *name = map_get(&link->statements, key.data);
    if (!name) {
        name = xformat("s%zu", link->statements.count);
        map_put(&link->statements, key.data, name);
        link->unanswered++;
        name = PQsendPrepare(link->handle, name, sql, p->count, p->types) ? name : NULL;
    }
    buf_release(&key);
    return name;
}

void postgres_send(struct postgres_connection *link, const char *sql, const struct value *values)
{
    struct parameters p;
    if (link->failed)
        return;
    parameters_make(&p, values);
    const char *name = prepare(link, sql, &p);
    link->unanswered++;
    if (!name || !PQsendQueryPrepared(link->handle, name, p.count, p.values, p.sizes, p.formats, 1))
        fail(link, NULL);
    parameters_release(&p);
}

/* The last result of the next statement; rows that come one by one are passed on. */
static PGresult *take_answer(struct postgres_connection *link, row_function *each, void *context)
{
    PGresult *last = NULL, *result;
    while (!link->failed && (result = PQgetResult(link->handle))) {
        ExecStatusType status = PQresultStatus(result);
        PQclear(last);
        last = result;
        if (status == PGRES_SINGLE_TUPLE && each)
            postgres_read_rows(result, each, context);
        else if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK)
            fail(link, result);
    }
    return last;
}

int64_t postgres_run(struct postgres_connection *link, const char *sql, const struct value *values,
                     row_function *each, void *context)
{
    postgres_send(link, sql, values);
    if (!link->failed && !PQpipelineSync(link->handle))
        fail(link, NULL);
    while (link->unanswered > 1) {
        link->unanswered--;
        PQclear(take_answer(link, NULL, NULL));
    }
    if (link->failed)
        return 0;
    link->unanswered = 0;
    if (each && !values)
        PQsetSingleRowMode(link->handle);
    PGresult *answer = take_answer(link, each, context);
    PGresult *sync = link->failed ? NULL : PQgetResult(link->handle);
    if (!link->failed && PQresultStatus(sync) != PGRES_PIPELINE_SYNC)
        fail(link, sync);
    PQclear(sync);
    if (each && !link->failed)
        postgres_read_rows(answer, each, context);
    int64_t count = link->failed ? 0 : strtoll(PQcmdTuples(answer), NULL, 10);
    PQclear(answer);
    return count;
}
