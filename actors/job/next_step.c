#include "actors/job/next_step.h"

/* Returns the share of the limit on repeated turns that the job has used. */
static double share_of_repeats(const struct job_state *state, const struct agent_limits *limits)
{
    if (!limits->repeats || !state->repeats)
        return 0;
    return (state->repeats + 1) / limits->repeats;
}

enum job_limit next_limit(const struct job_state *state, const struct job_facts *facts)
{
    const struct agent_limits *limits = &facts->agent->limits;
    if ((double)(state->turns - state->turns_before) >= limits->turns)
        return REACHED_TURNS;
    if (facts->seconds_left <= 0)
        return REACHED_SECONDS;
    if (facts->usd_left <= MIN_USD)
        return REACHED_USD;
    if (state->truncated_in_a_row >= MAX_CUT_REPLIES)
        return REACHED_CUT_REPLIES;
    if (state->needs_nudge && state->non_answer && state->non_answers >= MAX_NON_ANSWERS)
        return REACHED_NON_ANSWERS;
    if (!state->needs_nudge && state->warned_of_repeats && share_of_repeats(state, limits) >= 1)
        return REACHED_REPEATS;
    return REACHED_NO_LIMIT;
}

static enum job_step step_before_turn(const struct job_state *state, const struct job_facts *facts)
{
    if (state->pending_messages)
        return NEXT_DELIVER_MESSAGE;
    if (state->checks_failed > MAX_CHECK_RETRIES)
        return NEXT_END_CHECK_FAILED;
    if (state->notes.count && !state->needs_nudge)
        return NEXT_DELIVER_NOTES;
    if (next_limit(state, facts) != REACHED_NO_LIMIT)
        return NEXT_END_AT_LIMIT;
    if (state->needs_nudge)
        return NEXT_NUDGE;
    if (!state->warned_of_repeats && share_of_repeats(state, &facts->agent->limits) >= 0.5)
        return NEXT_WARN_OF_REPEATS;
    return NEXT_ASK_MODEL;
}

static enum job_step step_between_turns(const struct job_state *state,
                                        const struct job_facts *facts)
{
    if (state->rubric.is_grading)
        return NEXT_RUN_GRADER;
    if (state->compact_request)
        return NEXT_COMPACT;
    if (state->earlier_end.is_set)
        return NEXT_END_AS_BEFORE;
    /* A message from a person gives a model that has declined the task another chance. */
    if (state->declined && !state->pending_messages)
        return NEXT_END_DECLINED;
    if (facts->may_have_redacted)
        return NEXT_RESTORE_SECRETS;
    if (facts->phase == PHASE_CONCLUDING)
        return NEXT_CONCLUDE;
    return step_before_turn(state, facts);
}

static enum job_step step_while_stopping(const struct job_state *state,
                                         const struct job_facts *facts)
{
    if (facts->is_discarded)
        return NEXT_DISCARD;
    if (!facts->is_parking && phase_needs_tries(state) && state->base)
        return NEXT_RUN_TRIES;
    if (!facts->is_parking && state->turn)
        return NEXT_CLOSE_CALLS;
    if (!facts->is_parking && state->rubric.is_grading)
        return NEXT_RUN_GRADER;
    return NEXT_RECORD_END;
}

enum job_step next_step(const struct job_state *state, const struct job_facts *facts)
{
    /* Nothing is acted on before it is in the log. */
    if (facts->is_committing)
        return NEXT_WAIT;
    if (facts->has_uncommitted)
        return NEXT_COMMIT;
    if (facts->has_vm_upkeep && (phase_is_working(facts->phase) || facts->phase == PHASE_TERMINAL))
        return NEXT_VM_UPKEEP;
    if (facts->is_waiting)
        return NEXT_WAIT;
    switch (facts->phase) {
    case PHASE_PREPARING:
        return NEXT_PREPARE;
    case PHASE_TRYING:
        return NEXT_RUN_TRIES;
    case PHASE_ASKING:
    case PHASE_CONCLUDING:
        return step_between_turns(state, facts);
    case PHASE_RUNNING_TOOLS:
        return state->declined ? NEXT_END_DECLINED : NEXT_RUN_TOOLS;
    case PHASE_STOPPING:
        return step_while_stopping(state, facts);
    case PHASE_ENDED:
    case PHASE_TERMINAL:
        return facts->has_terminal ? NEXT_WAIT : NEXT_EXPORT;
    case PHASE_OPENING:
    case PHASE_EXPORTING:
    case PHASE_CLOSED:
    case PHASE_COUNT:
        break;
    }
    return NEXT_WAIT;
}

enum job_conclusion next_conclusion(const struct job_state *state, const struct agent_config *agent)
{
    if (!view_changes_workspace(&state->view) && saved_work_is_missed(&state->saved_work))
        return CONCLUSION_WORK_WAS_LOST;
    if (agent->check && !state->check_passed)
        return CONCLUSION_RUN_CHECK;
    return agent->next_agent ? CONCLUSION_HAND_OVER : next_conclusion_by_rubric(state);
}

enum job_conclusion next_conclusion_by_rubric(const struct job_state *state)
{
    if (rubric_is_open(&state->rubric))
        return CONCLUSION_EVALUATE;
    return rubric_is_unmet(&state->rubric) ? CONCLUSION_RUBRIC_UNMET : CONCLUSION_DONE;
}

/* Waiting messages and notes do not count against it, since they can arrive during a request. */
bool next_was_asking_model(const struct job_state *state, const struct job_facts *facts)
{
    return state->status == JOB_RUNNING && phase_from_state(state) == PHASE_ASKING &&
           !state->finished && !state->declined && !state->needs_nudge &&
           state->checks_failed <= MAX_CHECK_RETRIES &&
           next_limit(state, facts) == REACHED_NO_LIMIT;
}
