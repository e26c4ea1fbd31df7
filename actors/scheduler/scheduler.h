/* Decides when jobs run, and runs them. Jobs reach it in two ways:
 *
 * - A command sends it job_run requests. They wait in memory, start in order, and are answered when
 *   the job has stopped and its webhooks have been called. A request that never starts fails with
 *   ERR_CANCELLED after a stop, or with ERR_UNAVAILABLE once an outage of its model has parked
 *   another job.
 * - A server's scheduler also claims jobs from the store's queue. It keeps nothing that must last,
 *   so a server that starts after a crash finds every unfinished job there. */
#pragma once
#include "actors/scheduler/config_snapshot.h"

/* A job_stop note is passed to every running job, and no more jobs start. */

/* A request with no body. It parks all jobs, so that the next server resumes them at once, and is
 * answered when they have stopped. The scheduler then stops too. */
extern const struct topic scheduler_shut_down;
/* A note with no body: a job in the store's queue may want a slot. */
extern const struct topic scheduler_wake;
/* A request with no body, for a server. It fails if the scheduler is stopping, or if its visits to
 * the queue have failed or hung for a while. */
extern const struct topic scheduler_check;
/* Notes with no body: the server's health check has begun to fail, or passes again. */
extern const struct topic scheduler_unfit, scheduler_fit;
/* A note with a struct terminal_request: someone wants a terminal in one of the store's jobs. */
extern const struct topic scheduler_attach;

/* For a command. It never touches the store's queue. */
actor_id scheduler_spawn(struct actor *parent, const struct services *services, size_t slots);
/* For a server. Takes ownership of `holder`, a locked key that begins with QUEUE_SERVER. This
 * scheduler also takes notes on config_snapshot_topic. */
actor_id scheduler_spawn_for_server(struct actor *parent, struct config_snapshot *config_snapshot,
                                    char *holder);
