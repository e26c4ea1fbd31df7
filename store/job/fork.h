/* Forking: a new job that starts with a copy of another job's log. */
#pragma once
#include "store/job/state.h"

struct fork {
    const char *from, *key;
    size_t turn; /* 0 means the last one that has finished, with any rewind or compaction since */
    const char *text;        /* if NULL, the copy has ended, and waits for a message */
    const char *out, *owner; /* or NULL */
    /* May have "effort", and "instructions", which replace those of the original if it has another
     * owner. */
    const cJSON *preferences;
    /* If not NULL, this is called with the new job's state before that job can start. */
    void (*prepare)(struct store *store, const char *from, const struct job_state *state);
};

/* Creates the job `key` from the log of the job `from`, as it was after `turn`, with `text` as its
 * next message. Blocks. If the same fork exists already, it is left as it is. If another job has
 * that key, the error is ERR_BUSY. */
int fork_job(struct store *store, const struct fork *fork, struct error *err);
