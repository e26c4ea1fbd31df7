/* The phases of a running job. job_set_phase in job.c is the only function that changes one. */
#pragma once
#include "store/job/state.h"

enum job_phase {
    PHASE_OPENING, /* taking the lock and reading the log */

    /* While the job is working, its phase follows from its log; see phase_from_state. */
    PHASE_PREPARING,     /* taking the snapshot of the project and writing the prompt */
    PHASE_TRYING,        /* with --tries, subagents attempt the task */
    PHASE_ASKING,        /* checking the limits and asking the model for its next turn */
    PHASE_RUNNING_TOOLS, /* approving and running the calls of that turn */
    PHASE_CONCLUDING,    /* the model has finished: looking for lost work, and running the check */

    PHASE_STOPPING,  /* the status is decided: stopping work, saving changes, and publishing */
    PHASE_ENDED,     /* the "end" event is recorded */
    PHASE_TERMINAL,  /* the job was opened only for `reins ssh`, and keeps its status */
    PHASE_EXPORTING, /* writing the output files, or removing a job that could not start */
    PHASE_CLOSED,    /* the request to run the job has its reply */
    PHASE_COUNT,
};

const char *phase_name(enum job_phase phase);
/* Whether the job is still working on its task. */
bool phase_is_working(enum job_phase phase);
/* Returns the phase of a working job. */
enum job_phase phase_from_state(const struct job_state *state);
bool phase_can_follow(enum job_phase from, enum job_phase to);
/* Whether the job has --tries, and has not kept one of them yet. */
bool phase_needs_tries(const struct job_state *state);
