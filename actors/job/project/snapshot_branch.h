/* Makes a base from the tips of the branches that a job is published to. */
#pragma once
#include "actors/job/project/snapshot_project.h"

/* Blocks. `old_base` is the job's last "base" event. Sets *event to the next one, or to NULL if the
 * job is on the tips already. */
int snapshot_branch(struct base_work *work, const char *key, const cJSON *old_base, cJSON **event,
                    const atomic_bool *cancelled, struct error *err);
