/* What servers on one store tell each other. Any of it may be lost, so it only makes things prompt:
 * the truth is in the store, where every server also looks by itself. */
#pragma once
#include "actors/scheduler/config_snapshot.h"

/* A note to its parent, with a struct dispatcher_event, about a job on another server. */
extern const struct topic cluster_event;

/* It takes notes on dispatcher_event, about this server's jobs, and on config_snapshot_topic. Its
 * parent gets dispatcher_wake. 0 if the store is not shared. */
actor_id cluster_spawn(struct actor *parent, const struct config_snapshot *config_snapshot);

/* These two never block. A job may want a slot. */
void cluster_wake(struct store *store);
/* Asks for the news of these jobs, for the next three ticks of the server. */
void cluster_watch(struct store *store, const struct list *keys);
