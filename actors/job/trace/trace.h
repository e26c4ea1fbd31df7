/* A job's trace, by OpenTelemetry's GenAI conventions; docs/traces.md lists the spans. They are
 * stored with the job's events (store/spans.h), and tokens are taken from those events, so a trace
 * agrees with the log after any kill. Each function does nothing if the job is not traced. */
#pragma once
#include "actors/runtime/actor.h"
#include "store/events.h"

struct job;
struct open_call;
struct subagent_handoff;

struct job_trace {
    struct trace_origin origin;
    char id[33];     /* empty if the job is not traced */
    char parent[17]; /* of the job's own spans; empty until the trace has its root */
    bool is_new;     /* the store does not know of the trace yet */
    bool needs_commit;
    bool awaits_first_chunk;
    uint32_t span_count; /* since the job was opened */
    struct map open;     /* a slot -> its struct span */
    struct span **ended; /* not in an append yet */
    size_t ended_count;
};

/* For a job that is about to work. Begins its span, or continues the one that a kill left open. */
void trace_begin(struct job *job);
/* Call it before the event is applied to the state. */
void trace_event(struct job *job, enum event_type type, const cJSON *data);
/* Adds the spans that have ended or changed. */
void trace_add_to_append(struct job *job, struct append *append);
void trace_release(struct job_trace *trace);

/* Whether spans must be stored although there may be no event, as before a subagent's are. */
static inline bool trace_needs_commit(const struct job_trace *trace)
{
    return trace->needs_commit;
}

/* Puts a subagent under the call with this number, or with 0, under the job. */
void trace_hand_off(struct job *job, uint32_t call, struct subagent_handoff *handoff);
void trace_begin_call(struct job *job, const struct open_call *call);
void trace_begin_check(struct job *job);
void trace_on_vm_started(void *self, struct message *note);

void trace_begin_request(struct job *job, bool asks_for_summary);
void trace_note_chunk(struct job *job);
void trace_note_retry(struct job *job);
/* Call it before the reply is recorded. */
void trace_note_reply(struct job *job, const cJSON *reply);
/* Call it after that. `status` is the last attempt's, and `err` is NULL for success. */
void trace_end_request(struct job *job, long status, const struct error *err);
