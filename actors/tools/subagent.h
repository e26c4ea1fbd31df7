/* What a tool that hands its calls to subagents exchanges with the job.
 *
 * Only the job can run a subagent, since it shares its budget, its approvals and its log with it.
 * So the job first asks the tool kind's `plan_subagent` which subagent to run. When that subagent
 * has ended, the job sends the call to the tool's actor with the outcome. */
#pragma once
#include "base/json.h"
#include "base/map.h"
#include "overlay/view.h"
#include "store/job_status.h"

/* Facts about the job that makes the call. */
struct subagent_caller {
    const char *agent;
    int64_t depth;              /* 0 for a job that is not a subagent itself */
    const struct map *answered; /* the numbers of its earlier subagents, as keys */
};

/* The strings are borrowed from the call's arguments, the tool's settings or the caller. */
struct subagent_plan {
    const char *prompt, *agent;
    const char *system; /* of an inline agent, which `agent` then only names; or NULL */
    bool is_advisor;
    uint32_t follows_up; /* the number of an earlier subagent that is to continue, or 0 */
};

struct subagent_outcome {
    uint32_t number; /* by which the model knows the subagent */
    char *job_id;
    enum job_status status;
    char *reason, *answer;    /* either may be NULL */
    struct view began, ended; /* its workspace when it got this work, and when it stopped */
    struct list undelivered;  /* describes work that it left outside its workspace */
    struct list warnings;     /* that its parent does not have already */
};

/* Accepts NULL. */
void subagent_outcome_free(struct subagent_outcome *outcome);
