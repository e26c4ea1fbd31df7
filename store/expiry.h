/* Finds expired jobs: those that have ended, have no message or retry pending, and whose last event
 * is older than `before`. Subagents are never listed, since they are removed with their parent.
 * These functions block. */
#pragma once
#include "store/store.h"

/* Adds the next batch of keys that sort after `after`. Adds none at the end. */
int expiry_list(struct store *store, double before, const char *after, struct list *keys,
                struct error *err);
/* Returns 1 if this job has expired, or else 0. */
int expiry_is_due(struct store *store, double before, const char *key, struct error *err);
