#include "base/clock.h"
#include "store/db/engine.h"

bool database_is_url(const char *location)
{
    return starts_with(location, "postgresql://") || starts_with(location, "postgres://");
}

struct database *database_open(const char *location, const struct schema *schema, struct error *err)
{
    if (database_is_url(location))
        return postgres_open(location, schema, err);
    return sqlite_open(location, schema, err);
}

int database_check_version(const struct schema *schema, size_t version, const char *name,
                           struct error *err)
{
    if (schema->version)
        *schema->version = version;
    if (version == 0 && schema->must_exist)
        return error_set(err, ERR_NOT_FOUND, "Check --state, and the config's \"store\".",
                         "there is no store in %s, which is an empty database", name);
    if (version > schema->count)
        return error_set(err, ERR_USAGE,
                         "Upgrade reins, or restore a backup from before the store was upgraded.",
                         "the store %s was written by a newer reins: it has schema %zu, and this "
                         "binary knows schemas up to %zu",
                         name, version, schema->count);
    if (version > 0 && version < schema->count && schema->is_in_use && !schema->only_checks)
        return error_set(err, ERR_BUSY,
                         "Restart each server on this binary, and stop or wait for the jobs that "
                         "run without one. No job is lost.",
                         "the store %s cannot be migrated from schema %zu to %zu while an older "
                         "reins is running on it",
                         name, version, schema->count);
    return 0;
}

void database_close(struct database *database)
{
    if (database)
        database->engine->close(database);
}

struct connection *database_begin(struct database *database, enum access access, struct error *err)
{
    return database->engine->begin(database, access, err);
}

int64_t database_run(struct connection *connection, const char *sql, const struct value *values,
                     row_function *each, void *context)
{
    return connection->engine->run(connection, sql, values, each, context);
}

void database_send(struct connection *connection, const char *sql, const struct value *values)
{
    if (connection->engine->send)
        connection->engine->send(connection, sql, values);
    else
        database_run(connection, sql, values, NULL, NULL);
}

bool database_expect(struct connection *connection, const char *sql, const struct value *values)
{
    if (connection->engine->expect)
        return connection->engine->expect(connection, sql, values);
    return database_run(connection, sql, values, NULL, NULL) > 0;
}

int database_scrub(struct database *database, double wait_s, struct error *err)
{
    return database->engine->scrub ? database->engine->scrub(database, wait_s, err) : 0;
}

int database_rewrite(struct database *database, struct error *err)
{
    return database->engine->rewrite ? database->engine->rewrite(database, err) : 0;
}

void database_checkpoint(struct database *database)
{
    if (database->engine->checkpoint)
        database->engine->checkpoint(database);
}

bool database_failed_within(const struct database *database, double seconds)
{
    return clock_wall() < (double)database->last_failure + seconds;
}

int database_end(struct connection *connection)
{
    return connection->engine->end(connection);
}
