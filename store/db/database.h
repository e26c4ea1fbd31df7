/* What the store needs of a database engine. Everything here blocks, and is safe from any thread.
 */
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

/* A row's values last until the function returns. A number can be read as either kind. */
typedef void row_function(void *context, const struct value *row);

/* Writers take turns. On PostgreSQL, each statement of a reader sees a moment of its own. */
enum access {
    ACCESS_READ = 0,
    ACCESS_WRITE = 1,  /* on the disk once a later synced write is */
    ACCESS_SYNCED = 2, /* on the disk when the transaction has ended */
    /* Added to either: */
    ACCESS_CONCURRENT = 4, /* it is right even beside others of this kind */
    ACCESS_OPTIMISTIC = 8, /* database_expect need not wait */
};

bool database_is_url(const char *place);

/* `place` is a path or a URL. Brings the schema up to date: migration N leads from version N to
 * version N + 1. */
struct database *database_open(const char *place, const char *const *migrations, size_t count,
                               struct error *err);
void database_close(struct database *database);

/* A transaction. Its first error is kept in `err`, and makes the rest of it do nothing. */
struct connection *database_begin(struct database *database, enum access access, struct error *err);
/* `sql` is a literal with $1, $2 and so on. Gives the count of rows read or
 * changed. `values` and `each` may be NULL. With no values the rows are streamed, so `each` may not
 * use the connection. */
int64_t database_run(struct connection *connection, const char *sql, const struct value *values,
                     row_function *each, void *context);
/* A write whose count is not needed, so that it can travel with what follows. */
void database_send(struct connection *connection, const char *sql, const struct value *values);
/* Whether a write changed a row. A hopeful transaction may say so unseen. */
bool database_expect(struct connection *connection, const char *sql, const struct value *values);
/* Commits. -1 if anything in the transaction failed, or 1 if a hope did; then none of it counts. */
int database_end(struct connection *connection);
/* Outside a transaction. On SQLite, leaves no deleted bytes in the database's files. */
int database_scrub(struct database *database, struct error *err);
/* Whether a transaction on PostgreSQL has failed in the last so many seconds. It does not block. */
bool database_failed_within(const struct database *database, double seconds);
