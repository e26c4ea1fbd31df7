/* Runs a sql tool's request on SQLite, in the child process. */
#include <errno.h>
#include <math.h>
#include <sqlite3.h>

#include "actors/tools/sql/sql.h"
#include "actors/tools/tool.h"
#include "base/clock.h"

#define STEPS_PER_TIMEOUT_CHECK 10000

static int authorize_select(void *context, int action, const char *first, const char *second,
                            const char *database, const char *trigger)
{
    (void)context;
    (void)database;
    (void)trigger;
    switch (action) {
    case SQLITE_SELECT:
    case SQLITE_READ:
    case SQLITE_RECURSIVE:
        return SQLITE_OK;
    case SQLITE_FUNCTION:
        return streq(second, "load_extension") || streq(second, "fts3_tokenizer") ? SQLITE_DENY
                                                                                  : SQLITE_OK;
    /* SQLite needs these two internally, to open json_each or a full-text index. */
    case SQLITE_UPDATE:
        return streq(first, "sqlite_master") ? SQLITE_IGNORE : SQLITE_DENY;
    case SQLITE_PRAGMA:
        return streq(first, "data_version") ? SQLITE_OK : SQLITE_DENY;
    default:
        return SQLITE_DENY;
    }
}

static int has_timed_out(void *deadline)
{
    return clock_steady() > *(double *)deadline;
}

static int database_error(sqlite3 *db, const cJSON *request, struct error *err)
{
    if (sqlite3_errcode(db) == SQLITE_INTERRUPT)
        return error_set(err, ERR_USAGE, NULL, "the query timed out after %g s",
                         json_number(request, "timeout_s", 0));
    return error_set(err, ERR_USAGE,
                     sqlite3_errcode(db) == SQLITE_AUTH ? "Only SELECT is allowed." : NULL,
                     "SQLite: %s", sqlite3_errmsg(db));
}

static void bind_value(sqlite3_stmt *statement, int at, const cJSON *value)
{
    double number = cJSON_IsNumber(value) ? value->valuedouble : cJSON_IsTrue(value);
    char *text = tool_argument_text(value), *end;
    errno = 0;
    int64_t integer = strtoll(text, &end, 10);
    if (!cJSON_IsNumber(value) && !cJSON_IsBool(value))
        sqlite3_bind_text(statement, at, text, -1, SQLITE_TRANSIENT);
    else if (!*end && !errno)
        sqlite3_bind_int64(statement, at, integer);
    else if (number == floor(number) && fabs(number) < 9e18)
        sqlite3_bind_int64(statement, at, (int64_t)number);
    else
        sqlite3_bind_double(statement, at, number);
    free(text);
}

static int prepare(sqlite3 *db, const cJSON *request, sqlite3_stmt **statement, struct error *err)
{
    const char *rest;
    sqlite3_stmt *second = NULL;
    bool is_free = json_bool(request, "free", true);
    if (is_free)
        sqlite3_set_authorizer(db, authorize_select, NULL);
    if (sqlite3_prepare_v2(db, json_string(request, "text", ""), -1, statement, &rest) != SQLITE_OK)
        return database_error(db, request, err);
    bool has_more = sqlite3_prepare_v2(db, rest, -1, &second, NULL) != SQLITE_OK || second;
    sqlite3_finalize(second);
    if (!*statement || has_more)
        return error_set(err, ERR_USAGE, NULL, "a call runs exactly one statement");
    if (json_bool(request, "read_only", true) && !sqlite3_stmt_readonly(*statement))
        return error_set(err, ERR_USAGE,
                         is_free ? "Only SELECT is allowed."
                                 : "Its entry in the config needs \"read_only\": false.",
                         "this tool only reads");
    for (int at = 1; !is_free && at <= sqlite3_bind_parameter_count(*statement); at++) {
        const char *name = sqlite3_bind_parameter_name(*statement, at);
        const cJSON *value = name ? json_get(json_get(request, "values"), name + 1) : NULL;
        if (value)
            bind_value(*statement, at, value);
    }
    return 0;
}

static void add_cell(struct sql_table *table, sqlite3_stmt *statement, int column)
{
    int type = sqlite3_column_type(statement, column);
    if (type != SQLITE_BLOB) {
        bool is_number =
            type == SQLITE_INTEGER ||
            (type == SQLITE_FLOAT && isfinite(sqlite3_column_double(statement, column)));
        sql_table_cell(table, (const char *)sqlite3_column_text(statement, column), is_number);
        return;
    }
    struct buf hex = {0};
    buf_puts(&hex, "\\x");
    buf_hex(&hex, sqlite3_column_blob(statement, column),
            MIN((size_t)sqlite3_column_bytes(statement, column), table->max_bytes));
    sql_table_cell(table, hex.data, false);
    buf_release(&hex);
}

static int step_through(sqlite3_stmt *statement, struct sql_table *table)
{
    int columns = sqlite3_column_count(statement), code;
    bool only_reads = sqlite3_stmt_readonly(statement);
    for (int i = 0; i < columns; i++)
        sql_table_cell(table, sqlite3_column_name(statement, i), false);
    if (columns)
        sql_table_end_line(table);
    while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
        for (int i = 0; i < columns; i++)
            add_cell(table, statement, i);
        if (!sql_table_end_line(table) && only_reads)
            return 0;
    }
    if (!only_reads)
        table->changed = sqlite3_changes64(sqlite3_db_handle(statement));
    return code == SQLITE_DONE ? 0 : -1;
}

int sql_run_sqlite(const cJSON *request, struct sql_table *table, struct error *err)
{
    sqlite3 *db;
    sqlite3_stmt *statement = NULL;
    double timeout_s = json_number(request, "timeout_s", 0), deadline = clock_steady() + timeout_s;
    int mode = json_bool(request, "read_only", true) ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE;
    int result = 0;
    /* With temporary data in memory, a large sort hits the memory limit and cannot fill a disk. */
    if (sqlite3_open_v2(json_string(request, "sqlite", ""), &db, mode, NULL) != SQLITE_OK ||
        sqlite3_exec(db, "PRAGMA temp_store = MEMORY; PRAGMA foreign_keys = ON", NULL, NULL,
                     NULL) != SQLITE_OK)
        result = database_error(db, request, err);
    if (result == 0) {
        sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
        sqlite3_busy_timeout(db, (int)MIN(timeout_s * 1000, 1e9));
        sqlite3_progress_handler(db, STEPS_PER_TIMEOUT_CHECK, has_timed_out, &deadline);
        result = prepare(db, request, &statement, err);
    }
    if (result == 0 && !json_get(request, "trial") && step_through(statement, table) < 0)
        result = database_error(db, request, err);
    sqlite3_finalize(statement);
    sqlite3_close(db);
    return result;
}
