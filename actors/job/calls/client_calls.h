/* Calls that the attached session answers: a question, a plan, or a call to one of the session's
 * own tools. Such a call waits like one that needs approval, and the answer is its result. With
 * nobody attached it gets a result at once. */
#pragma once
#include "actors/job/calls/open_call.h"

struct job;

/* Records a change to the job's settings, which is JSON text. */
void client_calls_change_settings(struct job *job, const char *change);
/* Makes the agent's client tools those of the settings. */
void client_calls_load_tools(struct job *job);
/* Before a request: returns true if it has recorded a new list of tools. */
bool client_calls_list_tools(struct job *job);
/* Returns false if this is no such call, or if the policy has not allowed it yet. */
bool client_calls_ask(struct job *job, const struct open_call *call);
bool client_calls_was_asked(const struct open_call *call);
/* Records the result of a call that was asked, or parks the job until there is one. */
void client_calls_step_asked(struct job *job, const struct open_call *asked);
/* For a call that is open when the job ends. Returns false, and records nothing, unless the client
 * may have run it. */
bool client_calls_close(struct job *job, const struct open_call *asked);
