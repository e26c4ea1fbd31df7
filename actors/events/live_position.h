/* How far one viewer has got in a job's live events. They can come twice, since a backlog overlaps
 * what came before it, or from another process after the logged event that supersedes them. */
#pragma once
#include "store/store.h"

struct live_position {
    int64_t reply_seq;   /* of the last reply */
    int64_t result_seq;  /* of the last event that ends a command's output */
    char *call;          /* whose output came last; "" for the check */
    uint64_t output_end; /* the offset after that output */
    bool is_setup;       /* it is from the "setup" before the call */
};

void live_position_add_logged(struct live_position *position, const struct event *event);
/* Returns false if the viewer should not get this live event, which follows the logged event
 * `after`. May replace its data, to cut off what the viewer has had. */
bool live_position_add(struct live_position *position, struct event *event, int64_t after);
void live_position_release(struct live_position *position);
