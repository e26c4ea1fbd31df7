/* What servers on one store tell each other. Any of it may be lost, so it only makes things prompt:
 * the truth is in the store, where every server also looks by itself. */
#pragma once
#include "actors/server/generation.h"

/* A note to its parent, with a struct dispatcher_news, about a job on another server. */
extern const struct topic peers_news;

/* It takes notes on dispatcher_news, about this server's jobs, and on generation_topic. Its parent
 * gets dispatcher_wake. 0 if the store is not shared. */
actor_id peers_spawn(struct actor *parent, const struct generation *generation);

/* These two never block. A job may want a slot. */
void peers_wake(struct store *store);
/* Asks for the news of these jobs, for the next three ticks of the server. */
void peers_watch(struct store *store, const struct list *keys);
