/* Has workers reconcile the watches of the config's hooks when they are due. */
#pragma once
#include "actors/scheduler/config_snapshot.h"

actor_id issue_timer_spawn(struct actor *parent, struct config_snapshot *config_snapshot,
                           actor_id scheduler);
