#include "actors/job/internal.h"
#include "base/clock.h"
#include "store/job/spec.h"

#define DEFAULT_TURNS 1000
#define DEFAULT_SECONDS 43200
#define DEFAULT_REPEATS 8
#define MAX_CUTS 4
#define MAX_NON_ANSWERS 4

const struct topic job_deadline = {"deadline", NULL};

static double limit_of(const struct job *job, const char *name, double fallback)
{
    return json_number(json_get(job->preset, "limits"), name, fallback);
}

static bool end_at_limit(struct job *job, char *reason)
{
    job_end(job, JOB_LIMIT, reason);
    free(reason);
    return true;
}

static double seconds_left(const struct job *job)
{
    return limit_of(job, "seconds", DEFAULT_SECONDS) + job->state.seconds_before -
           (clock_steady() - job->began);
}

static bool end_out_of_time(struct job *job)
{
    return end_at_limit(job, xformat("the time limit of %g seconds was reached",
                                     limit_of(job, "seconds", DEFAULT_SECONDS)));
}

void job_start_clock(struct job *job)
{
    actor_timer(&job->actor, &job_deadline, MAX(seconds_left(job), 0));
}

void job_on_deadline(void *self, struct message *tick)
{
    (void)tick;
    end_out_of_time(self);
    job_advance(self);
}

static bool meets_repeats(struct job *job)
{
    const struct job_state *state = &job->state;
    double max = limit_of(job, "repeats", DEFAULT_REPEATS), times = state->repeats + 1;
    if (!max || !state->repeats)
        return false;
    if (times >= max && state->warned_of_repeats)
        return end_at_limit(
            job, xstrdup("the model went round in circles: it kept repeating the same calls"));
    if (times < max / 2 || state->warned_of_repeats)
        return false;
    cJSON *warning = cJSON_CreateObject();
    json_set_string(
        warning, "text",
        "Warning: you are repeating the same calls and getting the same results. Try another way, "
        "or "
        "finish and say what is in the way. If you go on repeating, the job is stopped.");
    json_set_bool(warning, "about_repeats", true);
    job_record(job, EVENT_MESSAGE, warning);
    return true;
}

static void ask_again(struct job *job)
{
    const struct job_state *state = &job->state;
    char *text;
    if (state->non_answers < MAX_NON_ANSWERS) {
        text = xformat("Your last reply did not count: %s. Go on with a tool call or, if you have "
                       "finished, give your final answer.",
                       state->non_answer);
        job_record_text(job, EVENT_MESSAGE, text);
    } else {
        text = xformat(
            "the model gave no answer %d times in a row. Its last reply did not count: %s. Check "
            "that the model and its server support tool calls (`reins check`); `reins "
            "send` asks again.",
            MAX_NON_ANSWERS, state->non_answer);
        job_end(job, JOB_FAILED, text);
    }
    free(text);
}

bool job_meets_limit(struct job *job)
{
    const struct job_state *state = &job->state;
    double turns = limit_of(job, "turns", DEFAULT_TURNS);
    if ((double)(state->turns - state->turns_before) >= turns)
        return end_at_limit(job, xformat("the limit of %g turns was reached", turns));
    if (seconds_left(job) <= 0)
        return end_out_of_time(job);
    if (job_is_out_of_money(job))
        return true;
    if (state->cut_in_row >= MAX_CUTS)
        return end_at_limit(job, xformat("the model's output was cut off or broken %d times in a "
                                         "row. Raise its \"max_output\".",
                                         MAX_CUTS));
    if (!state->needs_nudge)
        return meets_repeats(job);
    if (state->non_answer)
        ask_again(job);
    else
        job_record_text(
            job, EVENT_MESSAGE,
            "Your reply was cut off at the limit on output. Go on, and send less at a time.");
    return true;
}
