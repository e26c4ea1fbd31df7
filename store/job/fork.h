#pragma once
#include "store/store.h"

struct fork {
    const char *from, *key;
    size_t turn;
    const char *text;
    const char *out, *owner; /* or NULL */
    /* May have "effort", and "instructions", which replace those of another owner. */
    const cJSON *preferences;
};

/* Makes the job `key` from the log of the job `from`, as it was after `turn`, with `text` as its
 * next message. Blocks. A fork that exists with the same origin is left as it is; any other job of
 * that key is ERR_BUSY. */
int fork_job(struct store *store, const struct fork *fork, struct error *err);
