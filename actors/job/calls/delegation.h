/* Runs the subagents of calls whose tool asks for one; see actors/tools/subagent.h. The subagents
 * of adjacent calls run at the same time. When all have ended, each call goes to its tool in turn,
 * so that it sees the changes of the calls before it. */
#pragma once
#include "actors/job/calls/open_call.h"

struct job;

/* Takes the next step for the first open call, also in a job that is ending. No subagent may be
 * running. */
void delegation_step(struct job *job, const struct open_call *call);
/* Takes over the subagent's usage, warnings and saved work, just before `result` is recorded. */
void delegation_finish(struct job *job, const struct tool_call *done, cJSON *result);
/* Starts again each parked subagent that has an answer or an interrupt, while others still run. */
void delegation_wake(struct job *job);
