/* The job's actor, as its parts see it. job.c has the loop, and next_step.h decides what the loop
 * does. Each part owns one field of struct job; the others go through the part's header. */
#pragma once
#include "actors/job/calls/approval.h"
#include "actors/job/calls/background_exits.h"
#include "actors/job/calls/tool_calls.h"
#include "actors/job/calls/tool_servers.h"
#include "actors/job/calls/vm_file_calls.h"
#include "actors/job/defined_agent.h"
#include "actors/job/finish.h"
#include "actors/job/job.h"
#include "actors/job/job_log.h"
#include "actors/job/limits.h"
#include "actors/job/live.h"
#include "actors/job/next_step.h"
#include "actors/job/open.h"
#include "actors/job/prepare.h"
#include "actors/job/publish_step.h"
#include "actors/job/redacted_writes.h"
#include "actors/job/secret_scan.h"
#include "actors/job/spending.h"
#include "actors/job/subagents/subagents.h"
#include "actors/job/trace/trace.h"
#include "actors/job/trial/grading.h"
#include "actors/job/turn/turn.h"
#include "actors/job/vault_access.h"
#include "actors/job/vms/check.h"
#include "actors/job/vms/vm_upkeep.h"
#include "actors/job/vms/vms.h"
#include "base/log.h"
#include "store/job/spec.h"

struct job {
    struct actor actor;

    /* Every part may read these. */
    const struct services *services;
    struct message *run_message; /* the job_run request, which is answered at the end */
    struct job_request *request; /* its body */
    enum job_phase phase;
    struct job_state state;
    struct agent_config agent; /* zeroed if the agent could not be resolved */
    struct list owner_groups;  /* as they were when the job was opened */

    /* The requests whose replies the job waits for before it takes another step. */
    uint64_t *awaited;
    size_t awaited_count;
    uint64_t model_request; /* the last of them that went to the model or the budget */

    struct job_log log;
    struct job_open open;
    struct job_prepare prepare;
    struct job_limits limits;
    struct job_spending spending;
    struct job_turn turn;
    struct job_live live;
    struct job_approval approval;
    struct tool_calls calls;
    struct tool_servers servers;
    struct vault_access vaults;
    struct vm_file_calls file_calls;
    struct background_exits exits;
    struct job_subagents subagents;
    struct job_vms vms;
    struct vm_upkeep upkeep;
    struct job_check check;
    struct job_grading grading;
    struct redacted_writes redacted;
    struct secret_scan secret_scan;
    struct publish_step publish;
    struct job_trace trace;
    struct job_finish finish;
};

/* Takes steps until the job has to wait. Each route calls it after changing anything. */
void job_advance(struct job *job);
void job_set_phase(struct job *job, enum job_phase phase);
/* Returns what next_step needs to know besides the state. */
struct job_facts job_gather_facts(const struct job *job);

void job_await(struct job *job, uint64_t request);
/* Awaits a request to the model or the budget. VM upkeep may run while the job waits for one. */
void job_await_model(struct job *job, uint64_t request);
/* Stops waiting for the reply. Returns false if the job had stopped waiting for it already. */
bool job_received(struct job *job, const struct message *reply);
/* Whether the job waits for nothing, or only for the model. */
bool job_is_idle(const struct job *job);
void job_cancel_awaited(struct job *job);
/* Stops waiting for everything but the model. The other replies will be ignored. */
void job_abandon_awaited(struct job *job);
