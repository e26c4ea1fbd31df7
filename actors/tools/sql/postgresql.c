/* Runs a sql tool's request on PostgreSQL, in the child process. */
#include <ctype.h>
#include <math.h>
#include <postgresql/libpq-fe.h>

#include "actors/tools/sql/sql.h"
#include "actors/tools/tool.h"
#include "config/placeholders.h"

/* These type OIDs are fixed in PostgreSQL's catalog. */
enum { BOOL = 16, INT8 = 20, INT2 = 21, INT4 = 23, FLOAT4 = 700, FLOAT8 = 701, NUMERIC = 1700 };

static void ignore_notice(void *context, const char *notice)
{
    (void)context;
    (void)notice;
}

static int database_error(PGconn *db, const PGresult *result, struct error *err)
{
    const char *message = result ? PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY) : NULL;
    return error_set(err, ERR_USAGE,
                     message ? PQresultErrorField(result, PG_DIAG_MESSAGE_HINT) : NULL,
                     "PostgreSQL: %s", message ? message : PQerrorMessage(db));
}

static int check_and_clear(PGconn *db, PGresult *result, struct error *err)
{
    ExecStatusType status = PQresultStatus(result);
    int code = status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK
                   ? 0
                   : database_error(db, result, err);
    PQclear(result);
    return code;
}

static PGconn *log_in(const cJSON *request)
{
    /* The keys after "dbname" override the connection string. */
    const char *keys[] = {"fallback_application_name", "dbname", "user", "password",
                          "client_encoding",           NULL};
    const char *values[] = {"reins",
                            json_string(request, "postgresql", ""),
                            json_string(request, "role", NULL),
                            json_string(request, "password", NULL),
                            "UTF8",
                            NULL};
    return PQconnectdbParams(keys, values, true);
}

static int begin(PGconn *db, const cJSON *request, struct error *err)
{
    if (PQstatus(db) != CONNECTION_OK)
        return database_error(db, NULL, err);
    if (json_bool(request, "free", true) && !streq(PQparameterStatus(db, "is_superuser"), "off"))
        return error_set(err, ERR_DENIED, "The tool's \"role\" must name an ordinary one.",
                         "free queries do not run as a superuser");
    PQsetNoticeProcessor(db, ignore_notice, NULL);
    char *setup =
        xformat("SET statement_timeout = %.0f; %s %s",
                MIN(ceil(json_number(request, "timeout_s", 0) * 1000), 2e9),
                PQserverVersion(db) >= 140000 ? "SET client_connection_check_interval = 1000;" : "",
                json_bool(request, "read_only", true) ? "BEGIN READ ONLY" : "");
    int result = check_and_clear(db, PQexec(db, setup), err);
    free(setup);
    return result;
}

/* A cursor accepts only a query, and the extended protocol accepts only one statement. */
static int send_query(PGconn *db, const cJSON *request, struct error *err)
{
    char *declare =
        xformat("DECLARE answer NO SCROLL CURSOR FOR %s", json_string(request, "text", ""));
    char *fetch =
        xformat("FETCH %lld FROM answer", (long long)json_count(request, "max_rows", 0) + 1);
    int result = check_and_clear(db, PQexecParams(db, declare, 0, NULL, NULL, NULL, NULL, 0), err);
    if (result < 0 && !*err->remedy)
        error_remedy(err, "A call runs one SELECT.");
    if (result == 0 && !PQsendQuery(db, fetch))
        result = database_error(db, NULL, err);
    free(declare);
    free(fetch);
    return result;
}

static int send_statement(PGconn *db, const cJSON *request, struct error *err)
{
    const char *at = json_string(request, "text", "");
    struct buf text = {0};
    struct list names = {0}, values = {0};
    for (char *name; (name = placeholders_next_in_sql(&at, &text)); free(name)) {
        size_t index = 0;
        list_add_once(&names, name);
        while (!streq(names.items[index], name))
            index++;
        buf_printf(&text, "$%zu", index + 1);
    }
    for (size_t i = 0; i < names.count; i++) {
        const cJSON *value = json_get(json_get(request, "values"), names.items[i]);
        list_take(&values, value ? tool_argument_text(value) : NULL);
    }
    int sent = json_get(request, "trial")
                   ? PQsendPrepare(db, "", buf_text(&text), 0, NULL)
                   : PQsendQueryParams(db, buf_text(&text), (int)values.count, NULL,
                                       (const char *const *)values.items, NULL, NULL, 0);
    buf_release(&text);
    list_release(&names);
    list_release(&values);
    return sent ? 0 : database_error(db, NULL, err);
}

static void add_cell(struct sql_table *table, const PGresult *row, int column)
{
    const char *text = PQgetisnull(row, 0, column) ? NULL : PQgetvalue(row, 0, column);
    Oid type = PQftype(row, column);
    bool is_number = type == INT2 || type == INT4 || type == INT8 || type == FLOAT4 ||
                     type == FLOAT8 || type == NUMERIC;
    if (text && type == BOOL)
        sql_table_cell(table, *text == 't' ? "true" : "false", true);
    else
        sql_table_cell(table, text, text && is_number && isdigit((uint8_t)text[*text == '-']));
}

static void add_row(struct sql_table *table, const PGresult *row)
{
    int columns = PQnfields(row);
    if (!table->lines && columns) {
        for (int i = 0; i < columns; i++)
            sql_table_cell(table, PQfname(row, i), false);
        sql_table_end_line(table);
    }
    if (!PQntuples(row))
        return;
    for (int i = 0; i < columns; i++)
        add_cell(table, row, i);
    sql_table_end_line(table);
}

static int read_rows(PGconn *db, bool only_reads, struct sql_table *table, struct error *err)
{
    int result = 0;
    PQsetSingleRowMode(db);
    for (PGresult *row; !result && !(table->is_cut && only_reads) && (row = PQgetResult(db));) {
        ExecStatusType status = PQresultStatus(row);
        if (status != PGRES_SINGLE_TUPLE && status != PGRES_TUPLES_OK && status != PGRES_COMMAND_OK)
            result = database_error(db, row, err);
        else
            add_row(table, row);
        if (!only_reads)
            table->changed = strtoll(PQcmdTuples(row), NULL, 10);
        /* If the error did not come from the server, the statement may still have run. */
        if (result < 0 && !only_reads && !PQresultErrorField(row, PG_DIAG_SQLSTATE))
            error_remedy(err, TOOL_OUTCOME_UNKNOWN);
        PQclear(row);
    }
    return result;
}

static int ping(const cJSON *request, struct error *err)
{
    if (PQping(json_string(request, "postgresql", "")) == PQPING_OK)
        return 0;
    return error_set(err, ERR_USAGE, NULL, "PostgreSQL takes no connection");
}

int sql_run_postgresql(const cJSON *request, struct sql_table *table, struct error *err)
{
    if (streq(json_string(request, "trial", ""), "ping"))
        return ping(request, err);
    PGconn *db = log_in(request);
    int result = begin(db, request, err);
    if (result == 0 && json_bool(request, "free", true))
        result = send_query(db, request, err);
    else if (result == 0)
        result = send_statement(db, request, err);
    if (result == 0)
        result = read_rows(db, json_bool(request, "read_only", true), table, err);
    PQfinish(db);
    return result;
}
