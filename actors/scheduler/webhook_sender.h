/* Delivers the webhook calls that wait in the store's outbox. */
#pragma once
#include "actors/scheduler/config_snapshot.h"

/* For a server: polls the outbox until it stops. It takes notes on config_snapshot_topic. */
actor_id webhook_sender_spawn(struct actor *parent, struct config_snapshot *config_snapshot);

/* For a command that exits after its jobs: delivers the calls of a finished job_run request, with
 * the first retries, and then answers the request with `err`, which may be NULL. */
void webhook_deliver_then_reply(struct actor *parent, const struct services *services,
                                struct message *request, const struct error *err);
