/* A session's threads. The primary one is the session's own job, and each other is one of its
 * subagents. They are not stored as objects, but read from the job's log (store/job/threads.h). */
#pragma once
#include "actors/service/objects/kind.h"
#include "store/job/threads.h"

/* Returns the id of the thread that is the job with this key. */
char *thread_id_of(const char *key);

/* Returns {"job", "name", "kind"} for the thread that call->target names, or NULL. Waits a moment
 * if its job is about to be created. */
cJSON *thread_find_target(const struct service_call *call, struct error *err);
/* Has the job interrupt one thread. For the primary thread, it does nothing and returns 1. */
int thread_interrupt(const struct service_call *call, struct object_change *change, const char *id,
                     struct error *err);
