/* Keeps "warm" VMs of each entry started, like the last that a job wanted. They are this
 * process's, and end with it. */
#pragma once
#include "actors/runtime/actor.h"
#include "store/store.h"

/* A request with no body: destroys them all. */
extern const struct topic warm_pool_end;

/* Its VMs are stored under the key that their facts have as "warm". */
actor_id warm_pool_spawn(struct actor *parent, struct store *store);
/* Says that a VM with these facts has been taken, or soon may be. */
void warm_pool_tell(struct actor *self, actor_id warm_pool, const cJSON *facts);
