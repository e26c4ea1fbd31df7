/* A process's lease on PostgreSQL. Its locks last as long as it keeps renewing the lease. The lease
 * has its own connection and thread, which also send and receive notifications. */
#pragma once
#include "store/db/database.h"

struct lease;
typedef void notify_callback(void *context, const char *text);

struct lease *lease_new(struct database *database);
void lease_free(struct lease *lease);

/* These functions block. While PostgreSQL is unreachable, no lock is granted and every lock counts
 * as held. */
bool lease_lock(struct lease *lease, const char *key);
bool lease_is_locked(struct lease *lease, const char *key);
/* A shared lock, which several processes may hold at once. */
void lease_share(struct lease *lease, const char *key);
bool lease_is_shared(struct lease *lease, const char *key);
/* Waits until every released lock is free for other processes. */
void lease_flush(struct lease *lease);

/* These functions do not block. */
/* Returns the number that tells this process from all others. */
int64_t lease_number(const struct lease *lease);
void lease_unlock(struct lease *lease, const char *key);
void lease_announce(struct lease *lease, struct connection *writing, const char *text);
void lease_announce_soon(struct lease *lease, const char *text);
void lease_listen(struct lease *lease, notify_callback *callback, void *context);
