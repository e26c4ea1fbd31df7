#include <math.h>

#include "actors/job/internal.h"
#include "base/clock.h"

const struct topic limits_deadline = {"job's deadline", NULL};

void limits_start_clock(struct job_limits *limits, double seconds_used)
{
    limits->began = clock_steady() - seconds_used;
}

void limits_refund_seconds(struct job_limits *limits, double seconds)
{
    limits->began += seconds;
}

double limits_seconds_used(const struct job_limits *limits)
{
    return clock_steady() - limits->began;
}

static double max_seconds(const struct job *job)
{
    const cJSON *trial = job->state.base ? job->state.spec.trial : NULL;
    return MIN(job->agent.limits.seconds, json_number(trial, "seconds", INFINITY));
}

double limits_seconds_left(const struct job *job)
{
    return max_seconds(job) + job->state.seconds_before - limits_seconds_used(&job->limits);
}

void limits_set_deadline(struct job *job)
{
    if (!job_is_ending(job))
        actor_timer(&job->actor, &limits_deadline, MAX(limits_seconds_left(job), 0));
}

void limits_clear_deadline(struct job *job)
{
    actor_timer(&job->actor, &limits_deadline, -1);
}

void limits_on_deadline(void *self, struct message *tick)
{
    (void)tick;
    limits_end_job(self, REACHED_SECONDS);
    job_advance(self);
}

static void describe(const struct job *job, enum job_limit limit, struct buf *reason)
{
    switch (limit) {
    case REACHED_TURNS:
        buf_printf(reason, "the limit of %g turns was reached", job->agent.limits.turns);
        break;
    case REACHED_SECONDS:
        buf_printf(reason, "the time limit of %g seconds was reached", max_seconds(job));
        break;
    case REACHED_USD:
        spending_describe_limit(job, reason);
        break;
    case REACHED_CUT_REPLIES:
        buf_printf(reason,
                   "the model's output was cut off or broken %d times in a row. Raise its "
                   "\"max_output\".",
                   MAX_CUT_REPLIES);
        break;
    case REACHED_NON_ANSWERS:
        buf_printf(reason,
                   "the model gave no answer %d times in a row. Its last reply did not count: %s. "
                   "Check that the model and its server support tool calls (`reins check`); "
                   "`reins send` asks again.",
                   MAX_NON_ANSWERS, job->state.non_answer);
        break;
    case REACHED_REPEATS:
        buf_puts(reason, "the model went round in circles: it kept repeating the same calls");
        break;
    case REACHED_NO_LIMIT:
        break;
    }
}

void limits_end_job(struct job *job, enum job_limit limit)
{
    struct buf reason = {0};
    describe(job, limit, &reason);
    /* No setting raises the limit on non-answers, so reaching it is a failure. */
    job_end(job, limit == REACHED_NON_ANSWERS ? JOB_FAILED : JOB_LIMIT, reason.data);
    buf_release(&reason);
}
