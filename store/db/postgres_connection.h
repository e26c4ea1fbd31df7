/* One connection to PostgreSQL. Statements go out in a pipeline, and are waited for only when an
 * answer is needed. Any error ends the connection, and with it the transaction. */
#pragma once
#include <postgresql/libpq-fe.h>

#include "base/map.h"
#include "store/db/engine.h"

struct postgres_address {
    char *url;
    char *password; /* as first found, since the password file is out of reach once confined */
    char *name;     /* for messages */
};

struct postgres_connection {
    const struct postgres_address *address;
    PGconn *handle;
    struct map statements;
    size_t unanswered;
    struct error *err;
    bool failed, was_wrong; /* the second: it failed by a division by zero */
};

/* Connects once, so that a wrong address is found here. */
int postgres_address_make(struct postgres_address *address, const char *url, struct error *err);
void postgres_address_release(struct postgres_address *address);
const struct postgres_address *postgres_address_of(struct database *database);

/* Begins a piece of work, whose first error goes to `err`. True if the connection is new. */
bool postgres_begin(struct postgres_connection *link, struct error *err);
void postgres_send(struct postgres_connection *link, const char *sql, const struct value *values);
int64_t postgres_run(struct postgres_connection *link, const char *sql, const struct value *values,
                     row_function *each, void *context);
/* Several statements at once, with nothing unanswered before them. */
void postgres_script(struct postgres_connection *link, const char *sql);
void postgres_close(struct postgres_connection *link);
