/* Has a server's outbox emptied. Each webhook gets one worker at a time, so a slow one holds up no
 * other. */
#pragma once
#include "actors/scheduler/config_snapshot.h"

/* It takes notes on config_snapshot_topic. */
actor_id webhook_sender_spawn(struct actor *parent, struct config_snapshot *config_snapshot);
