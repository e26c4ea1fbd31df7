#include "actors/model/rate_limit.h"

#include <math.h>

#include "base/clock.h"

/* If one request in ten is overloaded by chance, this many in a row happen once in 100,000. */
#define OUTAGE_OVERLOADS 5

double rate_limit_backoff(unsigned failures)
{
    double jitter = (double)(clock_nanoseconds(CLOCK_MONOTONIC) / 1000 % 251) / 1000;
    return ldexp(0.5, (int)MIN(failures, 4)) * (1 - jitter);
}

bool rate_limit_admits(const struct rate_limit *rate_limit, size_t in_flight, double now)
{
    return now >= rate_limit->paused_until &&
           (!rate_limit->window || (double)in_flight + 1 <= rate_limit->window);
}

void rate_limit_accepted(struct rate_limit *rate_limit, unsigned round, size_t in_flight)
{
    rate_limit->down_since = 0;
    rate_limit->overloads = 0;
    if (round != rate_limit->round || !rate_limit->window)
        return;
    rate_limit->pauses = 0;
    rate_limit->window = MAX(rate_limit->window, (double)in_flight);
    rate_limit->window +=
        rate_limit->window + 1 <= rate_limit->threshold ? 1 : 0.25 / rate_limit->window;
}

bool rate_limit_overloaded(struct rate_limit *rate_limit, size_t in_flight)
{
    /* Errors arrive faster than answers, so require more errors than there are requests in
     * flight. */
    return ++rate_limit->overloads >= OUTAGE_OVERLOADS && rate_limit->overloads > in_flight;
}

void rate_limit_refused(struct rate_limit *rate_limit, unsigned round, double asked_s,
                        size_t served, double now)
{
    if (!rate_limit->down_since)
        rate_limit->down_since = now;
    if (round == rate_limit->round) {
        rate_limit->round++;
        rate_limit->threshold = served ? (double)served : INFINITY;
        rate_limit->window = MAX((double)served, 1);
        asked_s = asked_s > 0 ? asked_s : rate_limit_backoff(rate_limit->pauses);
        rate_limit->pauses++;
    }
    rate_limit->paused_until = MAX(rate_limit->paused_until, now + asked_s);
}
