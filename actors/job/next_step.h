/* Decides what a job does next. These functions do no I/O and change nothing: they look only at the
 * state, which is the fold of the log, and at a few facts. That is why a resumed job needs no code
 * of its own. job.c carries the steps out. */
#pragma once
#include "actors/job/phase.h"
#include "config/resolved_agent.h"

/* How often the model may try again after a failed check. */
#define MAX_CHECK_RETRIES 3
/* How many replies in a row may be cut off, or be neither a call nor an answer. */
#define MAX_CUT_REPLIES 4
#define MAX_NON_ANSWERS 4
/* Amounts up to this are rounding errors. */
#define MIN_USD 1e-9

/* What the decision depends on, other than the log. */
struct job_facts {
    enum job_phase phase;
    const struct agent_config *agent;
    bool is_committing;     /* events are on their way to the store */
    bool has_uncommitted;   /* events have been recorded, but not sent to the store yet */
    bool is_waiting;        /* for a reply, a subagent or the snapshot of the project */
    bool has_vm_upkeep;     /* a task of vm_upkeep.h could start now */
    bool may_have_redacted; /* changed files may have stars in place of a secret */
    double seconds_left, usd_left;
    /* Only once the job is stopping. */
    bool is_parking;   /* it will be resumed, so its open calls stay open */
    bool is_discarded; /* it could not start, and is to be removed */
    bool has_terminal; /* the terminal that it was opened for is still in use */
};

enum job_step {
    NEXT_WAIT,
    NEXT_COMMIT,
    NEXT_VM_UPKEEP,

    NEXT_PREPARE,
    NEXT_RUN_TRIES,
    NEXT_RESTORE_SECRETS,
    NEXT_DELIVER_MESSAGE, /* from a person */
    NEXT_DELIVER_NOTES,
    NEXT_NUDGE, /* tell the model that its reply was cut off or was no answer */
    NEXT_WARN_OF_REPEATS,
    NEXT_COMPACT, /* as a person has asked */
    NEXT_ASK_MODEL,
    NEXT_RUN_TOOLS,
    NEXT_CONCLUDE,
    NEXT_RUN_GRADER,

    NEXT_END_AS_BEFORE, /* it had ended, and has only compacted its conversation */
    NEXT_END_DECLINED,
    NEXT_END_CHECK_FAILED,
    NEXT_END_AT_LIMIT, /* next_limit says which */

    NEXT_CLOSE_CALLS,
    NEXT_RECORD_END, /* after any cleanup that is left */
    NEXT_EXPORT,     /* after any cleanup that is left */
    NEXT_DISCARD,
};

enum job_limit {
    REACHED_NO_LIMIT,
    REACHED_TURNS,
    REACHED_SECONDS,
    REACHED_USD,
    REACHED_CUT_REPLIES,
    REACHED_NON_ANSWERS,
    REACHED_REPEATS,
};

/* What becomes of a job whose model has finished, once all its work is in the overlay. */
enum job_conclusion {
    CONCLUSION_WORK_WAS_LOST,
    CONCLUSION_RUN_CHECK,
    CONCLUSION_HAND_OVER,
    CONCLUSION_EVALUATE,
    CONCLUSION_RUBRIC_UNMET,
    CONCLUSION_DONE,
};

enum job_step next_step(const struct job_state *state, const struct job_facts *facts);
/* Returns the limit that keeps the job from asking the model again. */
enum job_limit next_limit(const struct job_state *state, const struct job_facts *facts);
enum job_conclusion next_conclusion(const struct job_state *state,
                                    const struct agent_config *agent);
/* The same, for a job that has nothing to check or to hand over. */
enum job_conclusion next_conclusion_by_rubric(const struct job_state *state);
/* Whether a job whose log ends in this state had, most likely, sent a request to its model. */
bool next_was_asking_model(const struct job_state *state, const struct job_facts *facts);
