/* One connection to PostgreSQL. Statements are pipelined, and waited for only when a result is
 * needed. Any error closes the connection, which also rolls back the transaction. */
#pragma once
#include <postgresql/libpq-fe.h>

#include "base/map.h"
#include "store/db/engine.h"

struct postgres_address {
    char *url;
    /* Saved at the first login, since the password file is unreadable once confined. */
    char *password;
    char *name; /* for messages */
};

struct postgres_connection {
    const struct postgres_address *address;
    PGconn *handle;
    struct map statements; /* parameter types and SQL, to the prepared statement's name */
    size_t pending_results;
    struct error *err;
    bool failed, divided_by_zero; /* a division by zero is how an optimistic write fails */
};

/* Connects once, so that a wrong address is reported at startup. */
int postgres_address_make(struct postgres_address *address, const char *url, struct error *err);
void postgres_address_release(struct postgres_address *address);
const struct postgres_address *postgres_address_of(struct database *database);

/* Connects if necessary, and sends the next error to `err`. Returns true if the connection is
 * new. */
bool postgres_begin(struct postgres_connection *pg, struct error *err);
void postgres_send(struct postgres_connection *pg, const char *sql, const struct value *values);
int64_t postgres_run(struct postgres_connection *pg, const char *sql, const struct value *values,
                     row_function *each, void *context);
/* Runs several statements at once. No results may be pending. */
void postgres_script(struct postgres_connection *pg, const char *sql);
void postgres_close(struct postgres_connection *pg);
