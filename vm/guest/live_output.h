/* Sends a copy of the current call's output while a viewer watches it. The copy is read from the
 * capture, so it never holds the command back: what exceeds the rate is skipped. */
#pragma once
#include "vm/guest/capture.h"

struct live_output {
    bool is_wanted;
    uint64_t sent;    /* the offset of the next byte to send */
    double allowance; /* how many bytes could be sent at `last_at` */
    double last_at;   /* on the steady clock */
};

void live_output_start(struct live_output *live, uint64_t offset);
/* Returns when live_output_send is next due, on the steady clock. */
double live_output_deadline(const struct live_output *live, const struct capture *capture);
/* Queues a LIVE frame with the newest output, if there is any. */
void live_output_send(struct live_output *live, const struct capture *capture, uint32_t call);
