/* What an engine implements for database.h. An engine's own database and connection structs start
 * with a struct database and a struct connection. */
#pragma once
#include "store/db/database.h"

/* A statement whose rows are read fails if they are wider. */
#define MAX_COLUMNS 24
#define TOO_WIDE "the store %s: a row has %d columns, and reins reads at most %d"

struct engine {
    struct connection *(*begin)(void *database, enum access access, struct error *err);
    int64_t (*run)(void *connection, const char *sql, const struct value *values,
                   row_function *each, void *context);
    /* These two may be NULL if the engine has no round trips to save. */
    void (*send)(void *connection, const char *sql, const struct value *values);
    bool (*expect)(void *connection, const char *sql, const struct value *values);
    int (*end)(void *connection);
    void (*close)(void *database);
    int (*scrub)(void *database, double wait_s, struct error *err); /* or NULL */
    int (*rewrite)(void *database, struct error *err);              /* or NULL */
    void (*checkpoint)(void *database);                             /* may be NULL */
};

struct database {
    const struct engine *engine;
    _Atomic int64_t last_failure; /* in seconds since 1970; see database_failed_within */
};

struct connection {
    const struct engine *engine;
};

/* Fails if a database with this version can be neither used nor migrated. */
int database_check_version(const struct schema *schema, size_t version, const char *name,
                           struct error *err);

struct database *sqlite_open(const char *path, const struct schema *schema, struct error *err);
struct database *postgres_open(const char *url, const struct schema *schema, struct error *err);
