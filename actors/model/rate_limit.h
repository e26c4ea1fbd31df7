/* When an endpoint may be asked. A rate limit or an outage pauses it once for all jobs; then they
 * come back one by one, and more are let in as it accepts them. A zeroed value lets all in. */
#pragma once
#include "base/alloc.h"

struct rate_limit {
    double paused_until;
    double down_since; /* 0 while it answers */
    double window;     /* requests at once; 0 is any number */
    double threshold;  /* where it last refused, and from where the window grows slowly */
    unsigned pauses;   /* in a row */
    unsigned round;    /* counts the pauses, so that one burst of refusals is one pause */
    size_t overloads;  /* in a row, with no request accepted between */
};

bool rate_limit_admits(const struct rate_limit *rate_limit, size_t in_flight, double now);
/* The endpoint has begun to answer a request. */
void rate_limit_accepted(struct rate_limit *rate_limit, unsigned round, size_t in_flight);
/* `asked_s` is the wait that it asked for, or 0. `served` counts the requests that it is answering.
 */
void rate_limit_refused(struct rate_limit *rate_limit, unsigned round, double asked_s,
                        size_t served, double now);
/* Counts a request that met an overload or no connection. True if that looks like an outage, and
 * not like chance. `in_flight` counts the others that may yet be answered. */
bool rate_limit_overloaded(struct rate_limit *rate_limit, size_t in_flight);
/* Doubles from half a second to eight, less some jitter. */
double rate_limit_backoff(unsigned failures);
