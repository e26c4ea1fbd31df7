#include "actors/model/pacing.h"

#include <math.h>

#include "base/clock.h"

double pacing_backoff(unsigned failures)
{
    double jitter = (double)(clock_nanoseconds(CLOCK_MONOTONIC) / 1000 % 251) / 1000;
    return ldexp(0.5, (int)MIN(failures, 4)) * (1 - jitter);
}

bool pacing_admits(const struct pacing *pacing, size_t in_flight, double now)
{
    return now >= pacing->paused_until &&
           (!pacing->window || (double)in_flight + 1 <= pacing->window);
}

void pacing_accepted(struct pacing *pacing, unsigned round, size_t in_flight)
{
    pacing->down_since = 0;
    if (round != pacing->round || !pacing->window)
        return;
    pacing->pauses = 0;
    pacing->window = MAX(pacing->window, (double)in_flight);
    pacing->window += pacing->window + 1 <= pacing->threshold ? 1 : 0.25 / pacing->window;
}

void pacing_refused(struct pacing *pacing, unsigned round, double asked_s, size_t served,
                    double now)
{
    if (!pacing->down_since)
        pacing->down_since = now;
    if (round == pacing->round) {
        pacing->round++;
        pacing->threshold = served ? (double)served : INFINITY;
        pacing->window = MAX((double)served, 1);
        asked_s = asked_s > 0 ? asked_s : pacing_backoff(pacing->pauses);
        pacing->pauses++;
    }
    pacing->paused_until = MAX(pacing->paused_until, now + asked_s);
}
