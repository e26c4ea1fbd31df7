/* The actor that keeps "warm" VMs started ahead of time. For each entry in the config, they are
 * like the last VM that a job asked for. They belong to this process, and end with it. */
#pragma once
#include "actors/runtime/actor.h"
#include "store/store.h"

/* A request with no body: destroys all warm VMs, and stops the actor. */
extern const struct topic warm_pool_end;

/* The owner of its VMs in the store is the key that their params have as "warm". */
actor_id warm_pool_spawn(struct actor *parent, struct store *store);
/* Tells the pool that a VM with these params has been taken, or may soon be needed. */
void warm_pool_tell(struct actor *self, actor_id warm_pool, const cJSON *params);
