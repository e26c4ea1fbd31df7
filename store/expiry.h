/* Which jobs are old enough to go: those that have ended, that nothing is to wake, and whose last
 * event was before a time. A subagent goes with its parent, so it is never named. It blocks. */
#pragma once
#include "store/store.h"

/* Adds the next few keys that sort after `after`; none at the end. */
int expiry_list(struct store *store, double before, const char *after, struct list *keys,
                struct error *err);
/* Gives 1 if this job is one of them, else 0. */
int expiry_is_due(struct store *store, double before, const char *key, struct error *err);
