/* What the servers on one store tell each other: that a job may want a slot, that a model is rate
 * limited, and the events of jobs that a subscriber on another server follows. Any announcement may
 * be lost, so they only make things prompt. Every server also polls the store. */
#pragma once
#include "actors/scheduler/config_snapshot.h"

/* Starts the relay of the event bus, which also takes tunnel_open and config_snapshot_topic. The
 * parent is a scheduler. Returns 0 if the store is not shared. */
actor_id cluster_spawn(struct actor *parent, const struct config_snapshot *config_snapshot);

/* Tells the other servers that a job may want a slot. It never blocks. */
void cluster_wake(struct store *store);
