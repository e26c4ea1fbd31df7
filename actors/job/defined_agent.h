/* What a job does only if a user has defined its agent (config/definition.h). A program follows
 * such a job through its log alone, so the log also says when a request begins, where each call
 * goes, and why the job has stopped. */
#pragma once
#include "base/json.h"

struct job;

bool defined_agent_is_set(const struct job *job);
/* Before a commit: adds a "request" event if the model is asked next, which saves a sync. */
void defined_agent_before_commit(struct job *job);
/* Records a "request" event, unless this request has one. */
void defined_agent_note_request(struct job *job);
/* Gives each call of a reply its "origin": {"kind", "server", "tool", "is_judged"}. With
 * "is_judged", a "decision" event comes before the call is run. */
void defined_agent_describe_calls(const struct job *job, cJSON *reply);
/* Gives an "end" event its "stop": {"cause", "waiting", "total", "usd"}. */
void defined_agent_describe_end(const struct job *job, cJSON *end);
/* Before a request: returns true if a changed definition has been loaded. */
bool defined_agent_reload(struct job *job);
/* Before the job parks for an answer: takes one step towards asking about the turn's other calls
 * too. Returns false if none is left. */
bool defined_agent_ask_ahead(struct job *job);
/* An answer may take days, so a job keeps its VMs only for their "idle_s" while it waits. This asks
 * to be opened then, if it has any. */
void defined_agent_plan_wake(struct job *job);
/* For a job that was opened and stays parked: has it save and destroy its VMs. */
void defined_agent_free_vms(struct job *job);
