/* A process's standing on PostgreSQL: its locks, which last while it renews its lease, and what it
 * tells and hears. It has a connection and a thread of its own. */
#pragma once
#include "store/db/database.h"

struct lease;
typedef void hearing_function(void *context, const char *text);

struct lease *lease_new(struct database *database);
void lease_free(struct lease *lease);

/* These block. While PostgreSQL is away no lock is given, and each counts as taken. */
bool lease_lock(struct lease *lease, const char *key);
bool lease_is_locked(struct lease *lease, const char *key);
/* The same for a lock that several processes may hold. */
void lease_share(struct lease *lease, const char *key);
bool lease_is_shared(struct lease *lease, const char *key);
/* Waits until all that was unlocked is free for others. */
void lease_settle(struct lease *lease);

/* These do not block. */
void lease_unlock(struct lease *lease, const char *key);
void lease_announce(struct lease *lease, struct connection *writing, const char *text);
void lease_announce_soon(struct lease *lease, const char *text);
void lease_listen(struct lease *lease, hearing_function *heard, void *context);
