/* A typed view of a call in the model's last reply that has no result yet. It borrows from the
 * state and the agent, so it is not kept across steps. */
#pragma once
#include "actors/tools/tool.h"
#include "config/resolved_agent.h"
#include "store/job/state.h"

enum call_approval {
    APPROVAL_UNDECIDED, /* the policy has not been asked yet */
    APPROVAL_ALLOWED,   /* also when there is no policy */
    APPROVAL_NEEDS_PERSON,
    APPROVAL_DENIED,
};

struct open_call {
    const cJSON *part; /* the call as it is in the reply */
    const char *id;    /* the provider's */
    const char *name;  /* as the model wrote it, which may be an alias */
    uint32_t number;   /* within the job, from 1 */
    enum call_approval approval;
    bool is_broken; /* its arguments were cut off, or are not a JSON object */
    /* Both are NULL if the call cannot run, because it is broken or names no tool of the agent. */
    const cJSON *settings;
    const struct tool_kind *kind;
};

/* Moves to the next open call, or from a zeroed struct to the first. Returns false at the end. */
bool open_call_next(struct open_call *call, const struct job_state *state,
                    const struct agent_config *agent);
/* Both require that there is such a call. */
struct open_call open_call_first(const struct job_state *state, const struct agent_config *agent);
struct open_call open_call_find(const struct job_state *state, const struct agent_config *agent,
                                uint32_t number);
bool open_call_only_reads(const struct open_call *call);
/* Whether a subagent does the call's work. */
bool open_call_is_delegated(const struct open_call *call);
/* Sets *arguments to the normalized arguments, even if they are wrong. The caller frees them. */
int open_call_arguments(const struct open_call *call, cJSON **arguments, struct error *err);

/* Adds "normalized": {"name", "arguments"} to each call of a new reply that will run in another
 * form than it came in, for the audit log and for front ends. */
void open_call_add_normalized(const struct agent_config *agent, cJSON *reply);
/* Whether a call to this tool, which may be NULL, must be judged before it runs. */
bool open_call_needs_decision(const struct agent_config *agent, const cJSON *tool);
