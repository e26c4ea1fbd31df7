/* The front end that the clock calls: it looks for due schedules, and has a worker run them. */
#pragma once
#include "actors/scheduler/config_snapshot.h"

/* It takes notes on config_snapshot_topic, and wakes `scheduler` when it has queued jobs. */
actor_id schedule_timer_spawn(struct actor *parent, struct config_snapshot *config_snapshot,
                              actor_id scheduler);
