/* The interface to a database engine, SQLite or PostgreSQL. Every function blocks and is
 * thread-safe. */
#pragma once
#include "base/error.h"
#include "base/strlist.h"

struct value {
    enum { VALUE_END, VALUE_TEXT, VALUE_BYTES, VALUE_INTEGER, VALUE_REAL } type;
    const void *bytes; /* text and bytes; NULL is SQL's null */
    size_t size;
    int64_t integer;
    double real;
};

#define TEXT(text) ((struct value){.type = VALUE_TEXT, .bytes = (text)})
#define BYTES(at, count) ((struct value){.type = VALUE_BYTES, .bytes = (at), .size = (count)})
#define INTEGER(number) ((struct value){.type = VALUE_INTEGER, .integer = (int64_t)(number)})
#define REAL(number) ((struct value){.type = VALUE_REAL, .real = (number)})
#define NO_REAL REAL(__builtin_nan("")) /* SQL's null */
#define VALUES(...) ((const struct value[]){__VA_ARGS__, {0}})

struct database;
struct connection;

/* Gets each row of a result. The values are valid only during the call. A number can be read as
 * either `integer` or `real`. */
typedef void row_function(void *context, const struct value *row);

/* Write transactions are serialized. On PostgreSQL, each statement of a reader sees its own
 * snapshot. */
enum access {
    ACCESS_READ = 0,
    ACCESS_WRITE = 1,  /* durable once a later synced write is */
    ACCESS_SYNCED = 2, /* durable when database_end returns */
    /* Flags for either kind of write: */
    ACCESS_CONCURRENT = 4, /* may run at the same time as other writers with this flag */
    ACCESS_OPTIMISTIC = 8, /* database_expect assumes success and does not wait */
};

bool database_is_url(const char *location);

struct schema {
    const char *const *migrations; /* migration N leads from version N to version N + 1 */
    size_t count;
    bool is_in_use;        /* another process works with the database */
    const char *users_sql; /* for PostgreSQL: a query that has a row in that case; may be NULL */
    size_t *version;       /* if not NULL, gets the version that the database had */
    bool only_checks;      /* an older schema is left as it is, so the database must not be used */
    bool must_exist;       /* a database with no schema is refused with ERR_NOT_FOUND */
};

/* `location` is a path or a URL. Brings the schema up to date. Fails with ERR_USAGE if it is newer,
 * and with ERR_BUSY if it is older and a process still works with it. */
struct database *database_open(const char *location, const struct schema *schema,
                               struct error *err);
void database_close(struct database *database);

/* Begins a transaction, and never returns NULL. The first error is stored in `err`, later
 * statements do nothing, and database_end reports the failure. */
struct connection *database_begin(struct database *database, enum access access, struct error *err);
/* Runs a statement with the parameters $1, $2 and so on, and returns the number of rows read or
 * changed. `values` and `each` may be NULL. Without values the rows are streamed, so `each` must
 * not use the connection. */
int64_t database_run(struct connection *connection, const char *sql, const struct value *values,
                     row_function *each, void *context);
/* Runs a write without waiting for its result, so that it can share a round trip with what
 * follows. */
void database_send(struct connection *connection, const char *sql, const struct value *values);
/* Returns whether a write changed a row. With ACCESS_OPTIMISTIC it may return true without waiting,
 * and database_end then reports if that was wrong. */
bool database_expect(struct connection *connection, const char *sql, const struct value *values);
/* Commits. Returns -1 if anything in the transaction failed, or 1 if an optimistic database_expect
 * changed no row. In both cases the transaction is rolled back. */
int database_end(struct connection *connection);
/* Call this outside a transaction. On SQLite, it clears the free pages and the write-ahead log
 * of deleted bytes, in short steps. It waits for at most `wait_s` for readers of that log. */
int database_scrub(struct database *database, double wait_s, struct error *err);
/* Call this before database_scrub. On SQLite, it rewrites a small database while writers wait,
 * which also clears the copies that moving rows between pages can leave. */
int database_rewrite(struct database *database, struct error *err);
/* Call this outside a transaction, after a large write. On SQLite, it moves a long write-ahead log
 * into the database without the write lock, so that no later commit must do so with it. */
void database_checkpoint(struct database *database);
/* Whether a PostgreSQL transaction has failed in the last `seconds`. Does not block. */
bool database_failed_within(const struct database *database, double seconds);
