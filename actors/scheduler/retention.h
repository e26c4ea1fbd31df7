/* Has a server's expired jobs removed: at its start, after a reload, and from time to time. */
#pragma once
#include "actors/scheduler/config_snapshot.h"

/* It takes notes on config_snapshot_topic. */
actor_id retention_spawn(struct actor *parent, struct config_snapshot *config_snapshot);
