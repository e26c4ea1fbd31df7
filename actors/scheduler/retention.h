/* A server's housekeeping. It removes expired jobs at the start, after a reload and from time to
 * time, destroys the VMs that no job owns any more, and frees the stored files that nothing uses.
 */
#pragma once
#include "actors/scheduler/config_snapshot.h"

/* The actor takes notes on config_snapshot_topic. */
actor_id retention_spawn(struct actor *parent, struct config_snapshot *config_snapshot);
