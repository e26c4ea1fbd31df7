/* The SQLite engine: one connection for writing, and a few that read concurrently. */
#include <pthread.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/map.h"
#include "store/db/engine.h"
#include "store/db/fifo_semaphore.h"
#include "store/db/sqlite_wal_prealloc.h"

#define MAX_READERS 8
#define BUSY_TIMEOUT_MS 60000
/* Writers wait while the log is emptied, so that waits only this long for readers. */
#define EMPTYING_TIMEOUT_MS 20
#define EMPTYING_PAUSE_MS 100
/* Well below the length at which a commit checkpoints the log. */
#define EARLY_CHECKPOINT_FRAMES 600
/* A larger database is not rewritten, since VACUUM builds its copy in memory and blocks all
 * writers. */
#define MAX_REWRITTEN_BYTES (256 * MIB)

struct sqlite_connection {
    struct connection base;
    struct sqlite_database *database;
    sqlite3 *handle;
    struct map statements;
    struct wal_prealloc prealloc;
    struct error *err;
    bool failed, synced, taken;
};

struct sqlite_database {
    struct database base;
    char *path;
    struct fifo_semaphore writing, reading;
    pthread_mutex_t lock;  /* guards each reader's `taken` */
    atomic_int log_frames; /* as of the last commit */
    struct sqlite_connection writer, readers[MAX_READERS];
};

static int64_t run(void *self, const char *sql, const struct value *values, row_function *each,
                   void *context);

static void fail(struct sqlite_connection *connection)
{
    int code = sqlite3_errcode(connection->handle);
    bool damaged = code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
    if (!connection->failed)
        error_fill(connection->err, damaged ? ERR_FAILED : ERR_UNAVAILABLE,
                   damaged ? "Restore it from a backup, or use another --state."
                           : "Check that its disk has space and can be written to.",
                   "the store %s: %s", connection->database->path,
                   sqlite3_errmsg(connection->handle));
    connection->failed = true;
}

static void execute(struct sqlite_connection *connection, const char *sql)
{
    if (!connection->failed && sqlite3_exec(connection->handle, sql, NULL, NULL, NULL) != SQLITE_OK)
        fail(connection);
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

static void disconnect(struct sqlite_connection *connection)
{
    map_release(&connection->statements, finalize);
    sqlite3_close(connection->handle);
    connection->handle = NULL;
}

static void connect_to_file(struct sqlite_connection *connection)
{
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(connection->database->path, &connection->handle, flags, NULL) != SQLITE_OK)
        fail(connection);
    sqlite3_busy_timeout(connection->handle, BUSY_TIMEOUT_MS);
    execute(connection, "PRAGMA cache_size = -512; PRAGMA synchronous = NORMAL;"
                        "PRAGMA temp_store = MEMORY;" /* reins may not write to /tmp */
                        "PRAGMA journal_size_limit = 16777216; PRAGMA secure_delete = FAST");
    if (connection->failed)
        disconnect(connection);
    else
        wal_prealloc_watch(&connection->prealloc, connection->handle);
}

static struct sqlite_connection *acquire_reader(struct sqlite_database *database)
{
    fifo_semaphore_take(&database->reading);
    pthread_mutex_lock(&database->lock);
    struct sqlite_connection *reader = database->readers;
    while (reader->taken)
        reader++;
    reader->taken = true;
    pthread_mutex_unlock(&database->lock);
    return reader;
}

static void release_reader(struct sqlite_database *database, struct sqlite_connection *reader)
{
    pthread_mutex_lock(&database->lock);
    reader->taken = false;
    pthread_mutex_unlock(&database->lock);
    fifo_semaphore_give(&database->reading);
}

static struct connection *begin(void *self, enum access access, struct error *err)
{
    struct sqlite_database *database = self;
    bool is_synced = access & ACCESS_SYNCED;
    struct sqlite_connection *connection =
        access == ACCESS_READ ? acquire_reader(database) : &database->writer;
    if (access != ACCESS_READ)
        fifo_semaphore_take(&database->writing);
    connection->base.engine = database->base.engine;
    connection->database = database;
    connection->err = err;
    connection->failed = false;
    if (!connection->handle)
        connect_to_file(connection);
    if (connection->synced != is_synced) {
        execute(connection,
                connection->synced ? "PRAGMA synchronous = NORMAL" : "PRAGMA synchronous = FULL");
        if (!connection->failed)
            connection->synced = is_synced;
    }
    run(connection, access == ACCESS_READ ? "BEGIN" : "BEGIN IMMEDIATE", NULL, NULL, NULL);
    return &connection->base;
}

static int end(void *self)
{
    struct sqlite_connection *connection = self;
    struct sqlite_database *database = connection->database;
    if (connection->synced && !connection->failed)
        wal_prealloc_extend(&connection->prealloc, connection->handle);
    run(connection, "COMMIT", NULL, NULL, NULL);
    bool failed = connection->failed;
    if (failed && connection->handle)
        sqlite3_exec(connection->handle, "ROLLBACK", NULL, NULL, NULL);
    if (connection == &database->writer) {
        database->log_frames = connection->prealloc.frames;
        fifo_semaphore_give(&database->writing);
    } else {
        release_reader(database, connection);
    }
    return failed ? -1 : 0;
}

static int bind(sqlite3_stmt *statement, int at, const struct value *value)
{
    if (value->type == VALUE_TEXT)
        return sqlite3_bind_text(statement, at, value->bytes, -1, SQLITE_STATIC);
    if (value->type == VALUE_BYTES)
        return sqlite3_bind_blob64(statement, at, value->bytes, value->size, SQLITE_STATIC);
    return value->type == VALUE_INTEGER ? sqlite3_bind_int64(statement, at, value->integer)
                                        : sqlite3_bind_double(statement, at, value->real);
}

static void read_row(sqlite3_stmt *statement, struct value *row)
{
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        int type = sqlite3_column_type(statement, i);
        row[i] = (struct value){0};
        if (type == SQLITE_INTEGER || type == SQLITE_FLOAT) {
            row[i].integer = sqlite3_column_int64(statement, i);
            row[i].real = sqlite3_column_double(statement, i);
        } else {
            row[i].bytes = type == SQLITE_TEXT ? sqlite3_column_text(statement, i)
                                               : sqlite3_column_blob(statement, i);
            row[i].size = (size_t)sqlite3_column_bytes(statement, i);
        }
    }
}

static bool check_width(struct sqlite_connection *connection, sqlite3_stmt *statement)
{
    int columns = sqlite3_column_count(statement);
    if (columns <= MAX_COLUMNS)
        return true;
    error_fill(connection->err, ERR_FAILED, NULL, TOO_WIDE, connection->database->path, columns,
               MAX_COLUMNS);
    connection->failed = true;
    return false;
}

static sqlite3_stmt *prepare(struct sqlite_connection *connection, const char *sql)
{
    sqlite3_stmt *statement = map_get(&connection->statements, sql);
    if (statement)
        return statement;
    /* SQLite treats $2 as a name, and needs ?2 for a numbered parameter. */
    char *numbered = xstrdup(sql);
    for (char *at = numbered; (at = strchr(at, '$')); at++)
        *at = at[1] >= '1' && at[1] <= '9' ? '?' : '$';
    if (sqlite3_prepare_v3(connection->handle, numbered, -1, SQLITE_PREPARE_PERSISTENT, &statement,
                           NULL) == SQLITE_OK)
        map_put(&connection->statements, sql, statement);
    else
        fail(connection);
    free(numbered);
    return statement;
}

static int64_t run(void *self, const char *sql, const struct value *values, row_function *each,
                   void *context)
{
    struct sqlite_connection *connection = self;
    sqlite3_stmt *statement = connection->failed ? NULL : prepare(connection, sql);
    if (!statement || (each && !check_width(connection, statement)))
        return 0;
    int code = SQLITE_OK;
    int64_t rows = 0;
    for (int i = 0; code == SQLITE_OK && values && values[i].type; i++)
        code = bind(statement, i + 1, &values[i]);
    while ((code == SQLITE_OK || code == SQLITE_ROW) &&
           (code = sqlite3_step(statement)) == SQLITE_ROW) {
        struct value row[MAX_COLUMNS] = {0};
        rows++;
        if (each) {
            read_row(statement, row);
            each(context, row);
        }
    }
    if (code != SQLITE_DONE)
        fail(connection);
    else if (!sqlite3_stmt_readonly(statement))
        rows = sqlite3_changes64(connection->handle);
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    return connection->failed ? 0 : rows;
}

static void read_number(void *number, const struct value *row)
{
    *(int64_t *)number = row[0].integer;
}

static int migrate(struct sqlite_database *database, const struct schema *schema, struct error *err)
{
    size_t count = schema->count;
    struct sqlite_connection *connection = &database->writer;
    int64_t version = 0;
    *connection = (struct sqlite_connection){.database = database, .err = err};
    connect_to_file(connection);
    run(connection, "PRAGMA user_version", NULL, read_number, &version);
    if (connection->failed ||
        database_check_version(schema, (size_t)version, database->path, err) < 0)
        return -1;
    if (schema->only_checks)
        return 0;
    if (version == 0)
        execute(connection, "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL");
    if (connection->failed || version == (int64_t)count)
        return connection->failed ? -1 : 0;
    char set_version[48];
    snprintf(set_version, sizeof set_version, "PRAGMA user_version = %zu", count);
    begin(database, ACCESS_WRITE, err);
    for (size_t i = (size_t)version; i < count; i++)
        execute(connection, schema->migrations[i]);
    execute(connection, set_version);
    if (end(connection) < 0)
        return -1;
    if (version > 0)
        log_info("migrated the store from schema %lld to %zu", (long long)version, count);
    return 0;
}

/* For statements that cannot be in a transaction. */
static struct sqlite_connection *take_writer(struct sqlite_database *database, struct error *err)
{
    fifo_semaphore_take(&database->writing);
    database->writer.err = err;
    database->writer.failed = false;
    return &database->writer;
}

static int give_writer(struct sqlite_database *database)
{
    wal_prealloc_watch(&database->writer.prealloc, database->writer.handle);
    bool failed = database->writer.failed;
    fifo_semaphore_give(&database->writing);
    return failed ? -1 : 0;
}

static int rewrite(void *self, struct error *err)
{
    struct sqlite_connection *connection = take_writer(self, err);
    int64_t bytes = 0;
    run(connection, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size", NULL,
        read_number, &bytes);
    if (bytes <= (int64_t)MAX_REWRITTEN_BYTES)
        execute(connection, "VACUUM");
    return give_writer(self);
}

static int drop_free_pages(struct sqlite_database *database, struct error *err)
{
    for (int64_t before = 1, left = 0, is_shrinking = 1; is_shrinking;) {
        struct connection *writing = begin(database, ACCESS_WRITE, err);
        run(writing, "PRAGMA freelist_count", NULL, read_number, &before);
        run(writing, "PRAGMA incremental_vacuum(1024)", NULL, NULL, NULL);
        run(writing, "PRAGMA freelist_count", NULL, read_number, &left);
        if (end(writing) < 0)
            return -1;
        is_shrinking = left && left < before;
    }
    return 0;
}

/* Returns 1 if a reader or another checkpoint is in the way. */
static int empty_log(struct sqlite_database *database, struct error *err)
{
    struct sqlite_connection *connection = take_writer(database, err);
    int64_t is_busy = 0;
    sqlite3_busy_timeout(connection->handle, EMPTYING_TIMEOUT_MS);
    run(connection, "PRAGMA wal_checkpoint(TRUNCATE)", NULL, read_number, &is_busy);
    sqlite3_busy_timeout(connection->handle, BUSY_TIMEOUT_MS);
    return give_writer(database) < 0 ? -1 : is_busy != 0;
}

/* secure_delete has zeroed deleted rows in the pages that are still in use. Free pages and the
 * write-ahead log still contain them. */
static int scrub(void *self, double wait_s, struct error *err)
{
    int result = drop_free_pages(self, err);
    double deadline = clock_steady() + wait_s;
    while (result >= 0 && (result = empty_log(self, err)) > 0 && clock_steady() < deadline)
        sqlite3_sleep(EMPTYING_PAUSE_MS);
    if (result > 0)
        return error_set(err, ERR_BUSY, "Run `reins gc` when that has ended.",
                         "something is reading the store, so its write-ahead log still has what "
                         "was deleted");
    return result;
}

/* After a failure, the log is left to a later commit's checkpoint. */
static void checkpoint(void *self)
{
    struct sqlite_database *database = self;
    if (database->log_frames < EARLY_CHECKPOINT_FRAMES)
        return;
    struct sqlite_connection *reader = acquire_reader(database);
    struct error err;
    reader->database = database;
    reader->err = &err;
    reader->failed = false;
    if (!reader->handle)
        connect_to_file(reader);
    execute(reader, "PRAGMA wal_checkpoint(PASSIVE)");
    reader->err = NULL;
    release_reader(database, reader);
}

static void close_database(void *self)
{
    struct sqlite_database *database = self;
    for (size_t i = 0; i < MAX_READERS; i++)
        disconnect(&database->readers[i]);
    disconnect(&database->writer);
    free(database->path);
    free(database);
}

struct database *sqlite_open(const char *path, const struct schema *schema, struct error *err)
{
    static const struct engine engine = {.begin = begin,
                                         .run = run,
                                         .end = end,
                                         .close = close_database,
                                         .scrub = scrub,
                                         .rewrite = rewrite,
                                         .checkpoint = checkpoint};
    /* Memory statistics would take a global lock for every allocation. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    struct sqlite_database *database = NEW(struct sqlite_database);
    *database = (struct sqlite_database){.base = {.engine = &engine},
                                         .path = xstrdup(path),
                                         .writing = FIFO_SEMAPHORE(1),
                                         .lock = PTHREAD_MUTEX_INITIALIZER,
                                         .reading = FIFO_SEMAPHORE(MAX_READERS)};
    if (migrate(database, schema, err) == 0)
        return &database->base;
    close_database(database);
    return NULL;
}
