#include "store/db/sqlite_to_postgres.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>

#include "base/file.h"
#include "base/path.h"
#include "store/db/backup.h"
#include "store/store.h"

/* Each engine has its own search index, which the next search rebuilds, so it is not copied.
 * Nor is held_counts, which triggers fill. */
#define TABLES                                                                                     \
    "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"             \
    " AND name NOT IN ('passages', 'held_counts') AND name NOT GLOB 'passage_text*' ORDER BY "     \
    "rowid"

#define ROWS_PER_TRIP 256

/* The source is read with SQLite's own API, because database.h cannot tell a null from a zero. */
struct transfer {
    sqlite3 *source;
    struct connection *target;
    struct copy_counts *counts;
    struct error *err;
};

static int read_failed(struct transfer *c)
{
    return error_set(c->err, ERR_FAILED, NULL, "cannot read the SQLite store: %s",
                     sqlite3_errmsg(c->source));
}

/* Adds the first column of each row. `argument` may be NULL. */
static int read_texts(struct transfer *c, const char *sql, const char *argument, struct list *texts)
{
    sqlite3_stmt *rows;
    int code = sqlite3_prepare_v2(c->source, sql, -1, &rows, NULL);
    if (code == SQLITE_OK && argument)
        code = sqlite3_bind_text(rows, 1, argument, -1, SQLITE_STATIC);
    while ((code == SQLITE_OK || code == SQLITE_ROW) && (code = sqlite3_step(rows)) == SQLITE_ROW)
        list_add(texts, (const char *)sqlite3_column_text(rows, 0));
    int result = code == SQLITE_DONE ? 0 : read_failed(c);
    sqlite3_finalize(rows);
    return result;
}

/* In PostgreSQL, even a null has a type. */
static struct value null_of(const char *type)
{
    if (streq(type, "TEXT"))
        return TEXT(NULL);
    return streq(type, "BLOB") ? BYTES(NULL, 0) : NO_REAL;
}

static struct value value_of(sqlite3_stmt *rows, int column)
{
    int type = sqlite3_column_type(rows, column);
    if (type == SQLITE_INTEGER)
        return INTEGER(sqlite3_column_int64(rows, column));
    if (type == SQLITE_FLOAT)
        return REAL(sqlite3_column_double(rows, column));
    if (type == SQLITE_TEXT)
        return TEXT(sqlite3_column_text(rows, column));
    if (type == SQLITE_NULL)
        return null_of(sqlite3_column_decltype(rows, column));
    const void *bytes = sqlite3_column_blob(rows, column); /* NULL if the blob is empty */
    return BYTES(bytes ? bytes : "", (size_t)sqlite3_column_bytes(rows, column));
}

static char *insert_for(const char *table, sqlite3_stmt *rows)
{
    struct buf sql = {0};
    buf_printf(&sql, "INSERT INTO \"%s\" (", table);
    for (int i = 0; i < sqlite3_column_count(rows); i++)
        buf_printf(&sql, "%s\"%s\"", i ? ", " : "", sqlite3_column_name(rows, i));
    buf_puts(&sql, ") VALUES (");
    for (int i = 0; i < sqlite3_column_count(rows); i++)
        buf_printf(&sql, "%s$%d", i ? ", " : "", i + 1);
    buf_putc(&sql, ')');
    return sql.data;
}

/* Waits for all the statements that were sent, and returns whether they succeeded. */
static bool flush(struct transfer *c)
{
    return database_run(c->target, "SELECT 1", NULL, NULL, NULL) > 0;
}

static int insert_rows(struct transfer *c, const char *table, sqlite3_stmt *rows)
{
    int columns = sqlite3_column_count(rows), code;
    struct value *values = xcalloc((size_t)columns + 1, sizeof *values);
    char *sql = insert_for(table, rows);
    while ((code = sqlite3_step(rows)) == SQLITE_ROW) {
        for (int i = 0; i < columns; i++)
            values[i] = value_of(rows, i);
        database_send(c->target, sql, values);
        if (++c->counts->rows % ROWS_PER_TRIP == 0 && !flush(c))
            break;
    }
    free(sql);
    free(values);
    if (!flush(c))
        return -1;
    return code == SQLITE_DONE ? 0 : read_failed(c);
}

/* Copies the table's id counter, so that the id of a deleted row is not reused. */
static int copy_counter(struct transfer *c, const char *table)
{
    struct list keys = {0}, last = {0};
    int result =
        read_texts(c, "SELECT name FROM pragma_table_info(?1) WHERE pk = 1 AND type = 'INTEGER'",
                   table, &keys);
    if (result == 0 && keys.count) {
        char *sql = xformat("SELECT n FROM (SELECT max(\"%s\") AS n FROM \"%s\" UNION ALL"
                            " SELECT seq FROM sqlite_sequence WHERE name = ?1)"
                            " WHERE n > 0 ORDER BY n DESC LIMIT 1",
                            keys.items[0], table);
        result = read_texts(c, sql, table, &last);
        free(sql);
    }
    if (result == 0 && last.count &&
        !database_run(
            c->target, "SELECT setval(pg_get_serial_sequence($1, $2), $3)",
            VALUES(TEXT(table), TEXT(keys.items[0]), INTEGER(strtoll(last.items[0], NULL, 10))),
            NULL, NULL))
        result = -1;
    list_release(&keys);
    list_release(&last);
    return result;
}

static int copy_table(struct transfer *c, const char *table)
{
    sqlite3_stmt *rows;
    char *sql = xformat("SELECT * FROM \"%s\"", table);
    int result = sqlite3_prepare_v2(c->source, sql, -1, &rows, NULL) == SQLITE_OK
                     ? insert_rows(c, table, rows)
                     : read_failed(c);
    sqlite3_finalize(rows);
    free(sql);
    if (result == 0 && copy_counter(c, table) == 0)
        return 0;
    error_context(c->err, "nothing was copied, because of the table %s", table);
    return -1;
}

/* The target must have no rows except its identity, and no running process that has read that. */
static int check_empty(struct transfer *c, const struct list *tables)
{
    if (database_run(c->target, "SELECT 1 FROM leases WHERE lease_lives(holder)", NULL, NULL, NULL))
        return error_set(c->err, ERR_BUSY, "Stop it first.",
                         "a job or a server is running on the PostgreSQL store");
    for (size_t i = 0; i < tables->count; i++) {
        char *sql = xformat("SELECT 1 FROM \"%s\" LIMIT 1", tables->items[i]);
        bool is_used =
            !streq(tables->items[i], "identity") && database_run(c->target, sql, NULL, NULL, NULL);
        free(sql);
        if (is_used)
            return error_set(c->err, ERR_USAGE, "Copy to a new database.",
                             "the PostgreSQL store is not empty: its table %s has rows",
                             tables->items[i]);
    }
    return 0;
}

static void read_count(void *count, const struct value *row)
{
    *(int64_t *)count = row[0].integer;
}

/* The VMs now belong to the copy, so the source must not clean them up. It could find them by their
 * records, or by the identity in their names. */
static int disown_vms(struct transfer *c)
{
    static const char sql[] = "DELETE FROM vms; UPDATE identity SET id = lower(hex(randomblob(4)))";
    if (sqlite3_exec(c->source, sql, NULL, NULL, NULL) == SQLITE_OK)
        return 0;
    return error_set(c->err, ERR_FAILED, NULL, "cannot write to the SQLite store: %s",
                     sqlite3_errmsg(c->source));
}

static int commit_source(struct transfer *c)
{
    if (sqlite3_exec(c->source, "COMMIT", NULL, NULL, NULL) == SQLITE_OK)
        return 0;
    return error_set(c->err, ERR_FAILED, "Move store.db away, and run no command on it.",
                     "the copy is complete, but the SQLite store still claims its VMs: %s",
                     sqlite3_errmsg(c->source));
}

static int copy_tables(struct transfer *c, struct store *target)
{
    struct list tables = {0};
    c->target = database_begin(target->database, ACCESS_SYNCED, c->err);
    /* A large store may be slow to read. */
    database_send(c->target, "SET LOCAL idle_in_transaction_session_timeout = 0", NULL);
    bool ok = read_texts(c, TABLES, NULL, &tables) == 0 && check_empty(c, &tables) == 0 &&
              database_run(c->target, "DELETE FROM identity", NULL, NULL, NULL);
    for (size_t i = 0; ok && i < tables.count; i++)
        ok = copy_table(c, tables.items[i]) == 0;
    ok = ok && disown_vms(c) == 0;
    if (ok)
        database_run(c->target, "SELECT count(*) FROM jobs WHERE seq > 0 AND " IS_NO_SUBAGENT, NULL,
                     read_count, &c->counts->jobs);
    else
        database_run(c->target, "ROLLBACK", NULL, NULL, NULL);
    list_release(&tables);
    if (database_end(c->target) != 0 || !ok)
        return -1;
    return commit_source(c);
}

/* Each running job and server locks one byte of this file, so the whole file can be locked only if
 * none is running. */
static int lock_everything(const char *folder, struct error *err)
{
    char *path = path_join(folder, "locks");
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0 || fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) < 0) {
        if (fd >= 0 && errno == EAGAIN)
            error_fill(err, ERR_BUSY, "Stop it first; a parked job can be resumed after the copy.",
                       "a job or a server is running on %s", folder);
        else
            error_fill_errno(err, "cannot lock %s", path);
        close_fd(&fd);
    }
    free(path);
    return fd;
}

/* Takes SQLite's write lock, so that nothing changes during the copy. */
static int begin_source(struct transfer *c, const char *file)
{
    if (sqlite3_open_v2(file, &c->source, SQLITE_OPEN_READWRITE, NULL) != SQLITE_OK ||
        sqlite3_busy_timeout(c->source, 60000) != SQLITE_OK ||
        sqlite3_exec(c->source, "BEGIN IMMEDIATE", NULL, NULL, NULL) != SQLITE_OK)
        return read_failed(c);
    return 0;
}

static int migrate_source(const char *folder, struct error *err)
{
    struct store *source = store_open(folder, NULL, err);
    int result = source ? 0 : -1;
    store_close(source);
    return result;
}

int sqlite_to_postgres(const char *folder, const char *url, struct copy_counts *counts,
                       struct error *err)
{
    struct transfer c = {.counts = counts, .err = err};
    *counts = (struct copy_counts){0};
    char *file = backup_source(folder, err);
    struct store *target =
        file && migrate_source(folder, err) == 0 ? store_open(folder, url, err) : NULL;
    int locks = target ? lock_everything(folder, err) : -1;
    int result = -1;
    if (locks >= 0 && begin_source(&c, file) == 0)
        result = copy_tables(&c, target);
    sqlite3_close(c.source);
    close_fd(&locks);
    store_close(target);
    free(file);
    return result;
}
