/* Keeps the states of recently read jobs in memory, so that a reader who asks again folds only the
 * events that are new. The cache is shared by all threads, and its size is bounded. */
#pragma once
#include "store/job/state.h"

/* A shorter log is replayed in a few milliseconds, so nothing is cached for it. */
#define MIN_CACHED_LOG_BYTES (256 * KIB)

struct cached_state {
    struct job_state state;
    struct log_cursor cursor;
    bool was_replayed; /* the log had to be read from its start */
};

/* Blocks. Returns the job's state as of the end of its log, or NULL. Other threads that ask for the
 * same job wait until state_cache_return. */
struct cached_state *state_cache_borrow(struct store *store, const char *key, struct error *err);
/* With `keep` false, the state is freed. */
void state_cache_return(struct cached_state *cached, bool keep);
