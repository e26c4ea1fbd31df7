#include "actors/job/phase.h"

#define BIT(phase) (1U << (phase))
#define AFTER_PREPARING                                                                            \
    (BIT(PHASE_TRYING) | BIT(PHASE_ASKING) | BIT(PHASE_RUNNING_TOOLS) | BIT(PHASE_CONCLUDING))
#define WORKING (BIT(PHASE_PREPARING) | AFTER_PREPARING)

static const struct {
    const char *name;
    unsigned next; /* the phases that can follow it */
} phases[PHASE_COUNT] = {
    [PHASE_OPENING] = {"opening", WORKING | BIT(PHASE_STOPPING) | BIT(PHASE_ENDED) |
                                      BIT(PHASE_TERMINAL) | BIT(PHASE_CLOSED)},
    [PHASE_PREPARING] = {"preparing", AFTER_PREPARING | BIT(PHASE_STOPPING)},
    [PHASE_TRYING] = {"trying", BIT(PHASE_ASKING) | BIT(PHASE_CONCLUDING) | BIT(PHASE_STOPPING)},
    /* It prepares again when its definition has changed. */
    [PHASE_ASKING] = {"asking", BIT(PHASE_PREPARING) | BIT(PHASE_RUNNING_TOOLS) |
                                    BIT(PHASE_CONCLUDING) | BIT(PHASE_STOPPING)},
    /* A grader concludes after the call that gives its verdict. */
    [PHASE_RUNNING_TOOLS] = {"running tools",
                             BIT(PHASE_ASKING) | BIT(PHASE_CONCLUDING) | BIT(PHASE_STOPPING)},
    /* It prepares again when it hands over to the next agent. */
    [PHASE_CONCLUDING] = {"concluding",
                          BIT(PHASE_ASKING) | BIT(PHASE_PREPARING) | BIT(PHASE_STOPPING)},
    /* It prepares again when its branch has moved. */
    [PHASE_STOPPING] = {"stopping", BIT(PHASE_PREPARING) | BIT(PHASE_ENDED) | BIT(PHASE_EXPORTING)},
    [PHASE_ENDED] = {"ended", BIT(PHASE_EXPORTING) | BIT(PHASE_CLOSED)},
    [PHASE_TERMINAL] = {"serving a terminal", BIT(PHASE_EXPORTING) | BIT(PHASE_CLOSED)},
    [PHASE_EXPORTING] = {"exporting", BIT(PHASE_CLOSED)},
    [PHASE_CLOSED] = {"closed", 0},
};

const char *phase_name(enum job_phase phase)
{
    return phases[phase].name;
}

bool phase_is_working(enum job_phase phase)
{
    return WORKING & BIT(phase);
}

bool phase_can_follow(enum job_phase from, enum job_phase to)
{
    return phases[from].next & BIT(to);
}

bool phase_needs_tries(const struct job_state *state)
{
    return state->spec.tries > 1 && !state->tried;
}

enum job_phase phase_from_state(const struct job_state *state)
{
    if (state->earlier_end.is_set)
        return PHASE_ASKING;
    if (!state->base || !state->prompt || state->rebase)
        return PHASE_PREPARING;
    if (phase_needs_tries(state))
        return PHASE_TRYING;
    if (state->turn)
        return PHASE_RUNNING_TOOLS;
    if (state->rubric.is_grading)
        return PHASE_CONCLUDING;
    if (state->finished && !state->pending_messages && !state->compact_request)
        return PHASE_CONCLUDING;
    return PHASE_ASKING;
}
