/* Has workers ask the sign-on provider about the people who are due. Send it the
 * config_snapshot_topic after a reload. */
#pragma once
#include "actors/scheduler/config_snapshot.h"

actor_id sign_on_timer_spawn(struct actor *parent, struct config_snapshot *config_snapshot);
