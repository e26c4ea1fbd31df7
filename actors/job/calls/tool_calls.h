/* Running the calls of the model's reply, each by a request to its tool's actor. Calls that only
 * read run at the same time; any other runs alone, in the order of the reply. */
#pragma once
#include "actors/job/calls/open_call.h"

#define MAX_CALLS_AT_ONCE 16

struct job;

struct tool_calls {
    struct map tools;            /* a tool's name -> its actor, which starts at its first call */
    bool first_may_have_started; /* an earlier process may have started the first open call */
};

/* Called when the agent has been resolved. */
void tool_calls_load(struct job *job);
/* Takes the next step towards a result for the first open call. */
void tool_calls_step(struct job *job);
/* The same for a job that is ending, in which no new call may run. */
void tool_calls_close(struct job *job);
/* Sends the call to its tool, and takes ownership of `body`. Returns the request's id. */
uint64_t tool_calls_send(struct job *job, const struct open_call *call, struct tool_call *body);
void tool_calls_on_reply(void *self, struct message *reply);

/* Returns the body of a tool_run request, without a VM. */
struct tool_call *tool_calls_new_body(const struct job *job, const struct open_call *call);
/* Returns what gives the call with this id access to memory. The caller frees it. */
struct memory_context *tool_calls_memory_context(const struct job *job, uint32_t call);
/* Tells subscribers that the call is starting. */
void tool_calls_announce(struct job *job, const struct open_call *call);
/* Stops the actors of all tools, and the clients of their servers. */
void tool_calls_stop_tools(struct job *job);
void tool_calls_release(struct tool_calls *calls);

static inline bool tool_calls_may_have_started(const struct tool_calls *calls)
{
    return calls->first_may_have_started;
}
