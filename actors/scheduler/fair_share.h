/* Decides whose waiting job gets a server's next free slot. It does no I/O.
 *
 * The slot goes to the user with the fewest running jobs, and among equals, to the one who was
 * served longest ago. A user's batches and single jobs take turns in the same way, so a long batch
 * does not hold up its owner's other work. No user or batch gets more than its own slots. */
#pragma once
#include "store/queue.h"

/* Returns the group to take a job from, or NULL if none may start one. */
struct queue_group *fair_share_next(const struct queue_groups *groups);
/* Updates the counts after a job of this group has been taken. */
void fair_share_note_taken(struct queue_groups *groups, struct queue_group *group, double now);
/* Returns how many more jobs this server may take and still have only an even share of all that
 * could run. */
int64_t fair_share_of_cluster(const struct queue_groups *groups, const struct queue_load *load);
