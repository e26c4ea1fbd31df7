/* Has a server's expired jobs removed: at its start, after a reload, and from time to time. */
#pragma once
#include "actors/server/generation.h"

/* It takes notes on generation_topic. */
actor_id janitor_spawn(struct actor *parent, struct generation *generation);
