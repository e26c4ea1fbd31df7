/* Runs the server's jobs, as the store's queue gives them out. It holds nothing that must last: a
 * server that starts after a crash finds every unfinished job there. */
#pragma once
#include "actors/scheduler/config_snapshot.h"

/* A note with no body: a job may want a slot. */
extern const struct topic dispatcher_wake;
/* A request with no body: parks all jobs, for the next server to go on with at once. */
extern const struct topic dispatcher_stop;

/* A note, with a struct terminal_request: somebody wants a terminal in this job. */
extern const struct topic dispatcher_attach;

/* Takes `holder`, a locked key that begins with QUEUE_SERVER. It heeds config_snapshot_topic too.
 */
actor_id dispatcher_spawn(struct actor *parent, struct config_snapshot *config_snapshot,
                          char *holder);
