/* Has a server's outbox emptied. Each webhook gets one worker at a time, so a slow one holds up no
 * other. */
#pragma once
#include "actors/server/generation.h"

/* It takes notes on generation_topic. */
actor_id courier_spawn(struct actor *parent, struct generation *generation);
