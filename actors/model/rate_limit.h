/* Decides when requests may be sent to an endpoint. A rate limit or an outage pauses the endpoint
 * once for all jobs. After the pause, one request is admitted, and more as the endpoint accepts
 * them. A zeroed struct admits every request. */
#pragma once
#include "base/alloc.h"

struct rate_limit {
    double paused_until;
    double down_since; /* 0 while the endpoint is answering */
    double window;     /* max concurrent requests; 0 means no limit */
    double threshold;  /* the window at the last refusal; above it, the window grows slowly */
    unsigned pauses;   /* consecutive pauses, for the backoff */
    unsigned round;    /* counts all pauses, so that a burst of refusals causes only one */
    size_t overloads;  /* consecutive overloads, with no request accepted in between */
};

bool rate_limit_admits(const struct rate_limit *rate_limit, size_t in_flight, double now);
/* Records that the endpoint has begun to answer a request that was started in `round`. */
void rate_limit_accepted(struct rate_limit *rate_limit, unsigned round, size_t in_flight);
/* Records a refusal, and pauses. `asked_s` is the wait that the endpoint asked for, or 0. `served`
 * counts the requests that it is still answering. */
void rate_limit_refused(struct rate_limit *rate_limit, unsigned round, double asked_s,
                        size_t served, double now);
/* Records an overload or a failed connection. Returns true if that now looks like an outage and not
 * like chance. `in_flight` counts the other requests that may still be answered. */
bool rate_limit_overloaded(struct rate_limit *rate_limit, size_t in_flight);
/* Returns a delay in seconds that doubles with each failure from 0.5 to 8, minus some jitter. */
double rate_limit_backoff(unsigned failures);
