/* The actor that knows whether this server can run a job.
 *
 * Its checks run only when someone asks or one is failing, and at most once in their interval. They
 * cover what is this server's own. A provider, a remote host or a job is never the cause of a
 * failure, since another server would do no better. */
#pragma once
#include "actors/scheduler/config_snapshot.h"

/* A note with no body: runs the checks that are due, for the next reader of /metrics. */
extern const struct topic health_refresh;

/* The actor takes notes on config_snapshot_topic, and requests on request_work, whose body it does
 * not touch. It fails those with ERR_UNAVAILABLE and a cause that anybody may see. */
actor_id health_spawn(struct actor *parent, struct config_snapshot *config_snapshot,
                      actor_id scheduler);
