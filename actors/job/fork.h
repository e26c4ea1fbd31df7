#pragma once
#include "actors/store/store.h"

/* Makes the job `key` from the log of the job `from`, as it was after `turn`, with `text` as its
 * next message. Blocks. A fork that exists with the same origin is left as it is. */
int fork_job(struct store *store, const char *from, size_t turn, const char *text, const char *key,
             const char *out, struct error *err);
