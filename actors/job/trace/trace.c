/* The trace's ids, and the job's own span. That one lasts from when the job starts or resumes to
 * its next "end" event. The first is the trace's root, and later ones are its children. */
#include <stdio.h>

#include "actors/job/trace/internal.h"
#include "base/clock.h"

#define JOB_SLOT "job"

bool trace_is_on(const struct job *job)
{
    return *job->trace.id;
}

bool trace_captures_content(const struct job *job)
{
    return job->services->traces->captures_content;
}

struct span *trace_find(const struct job *job, const char *slot)
{
    return map_get(&job->trace.open, slot);
}

/* Takes ownership of `source`. */
static void derive_id(char *id, size_t size, char *source)
{
    struct hash hash = hash_of(source, strlen(source));
    snprintf(id, size, "%.*s", (int)size - 1, hash_hex(&hash).text);
    free(source);
}

static void derive_root_id(char id[17], const char *trace)
{
    derive_id(id, 17, xformat("%s root", trace));
}

/* Every span has these, since most backends cannot group spans by their root's attributes. */
static void add_job_attributes(const struct job *job, struct span *span)
{
    const struct job_spec *spec = &job->state.spec;
    char *root = job_key_root(job->request->key);
    span_set_text(span, "gen_ai.conversation.id", job->request->key);
    span_set_text(span, "gen_ai.agent.name", job_spec_agent(spec));
    span_set_text(span, "reins.job.id", job_id_of(root));
    span_set_text(span, "reins.project", job_spec_project_label(spec));
    span_set_text(span, "user.id", spec->owner);
    free(root);
}

/* The epoch rises each time that the job is opened, so no id is made twice. */
static struct span *new_span(struct job *job, const char *slot, const char *operation,
                             const char *subject, const char *parent_id)
{
    struct job_trace *trace = &job->trace;
    char *name = xformat("%s%s%s", operation, subject ? " " : "", or_empty(subject));
    struct span *span = span_new(slot, name);
    derive_id(span->id, sizeof span->id,
              xformat("%s %s %u %u", trace->id, trace->origin.seed, job->log.position.epoch,
                      trace->span_count++));
    json_set_string(span->data, "trace", trace->id);
    json_set_string(span->data, "parent", parent_id);
    add_job_attributes(job, span);
    map_put(&trace->open, slot, span);
    free(name);
    return span;
}

static struct span *job_span(struct job *job)
{
    struct job_trace *trace = &job->trace;
    struct span *span = trace_find(job, JOB_SLOT);
    if (span)
        return span;
    span = new_span(job, JOB_SLOT, "invoke_agent", job_spec_agent(&job->state.spec), trace->parent);
    span->must_store = true;
    span_set_text(span, "gen_ai.operation.name", "invoke_agent");
    span_add_count(span, "reins.job.attempt", job->state.spec.attempt);
    model_spans_describe(job, span);
    if (!*trace->parent) {
        derive_root_id(span->id, trace->id);
        derive_root_id(trace->parent, trace->id);
    }
    if (trace_captures_content(job) && !job->state.turns)
        content_set_task(span, job->state.spec.task);
    return span;
}

/* An unfinished span keeps its slot, which marks it as incomplete. */
static void end_span(struct job *job, struct span *span, double time)
{
    struct job_trace *trace = &job->trace;
    span->ended = time;
    map_remove(&trace->open, span_slot(span));
    *PUSH(trace->ended, trace->ended_count) = span;
}

void trace_finish(struct job *job, struct span *span)
{
    end_span(job, span, clock_wall());
    cJSON_DeleteItemFromObjectCaseSensitive(span->data, "slot");
}

struct span *trace_open(struct job *job, const char *slot, const char *operation,
                        const char *subject, struct span *parent)
{
    struct span *earlier = trace_find(job, slot);
    if (earlier)
        end_span(job, earlier, clock_wall());
    if (parent)
        parent->must_store = true;
    return new_span(job, slot, operation, subject, parent ? parent->id : job_span(job)->id);
}

static const char *error_type(enum error_kind kind)
{
    switch (kind) {
    case ERR_UNAVAILABLE:
        return "unavailable";
    case ERR_CANCELLED:
        return "cancelled";
    case ERR_TOO_LONG:
        return "too_long";
    case ERR_REFUSED:
        return "refused";
    case ERR_BLOCKED:
        return "blocked";
    case ERR_GONE:
        return "gone";
    default:
        return "failed";
    }
}

void trace_set_failure(const struct job *job, struct span *span, const struct error *err)
{
    span_set_error(span, error_type(err->kind));
    if (trace_captures_content(job))
        content_set_message(span, err->cause);
}

/* The same jobs are chosen in every process, as OpenTelemetry's "traceidratio" does. */
static bool is_sampled(const char *trace_id, double ratio)
{
    return (double)strtoull(trace_id + 20, NULL, 16) / 0x1p48 < ratio;
}

/* The job's totals start again with each attempt, and so does its trace. */
static void choose_trace(struct job *job)
{
    struct job_trace *trace = &job->trace;
    derive_id(trace->id, sizeof trace->id,
              xformat("%s %lld", trace->origin.seed, (long long)job->state.spec.attempt));
    if (streq(trace->id, trace->origin.trace))
        derive_root_id(trace->parent, trace->id);
    else if (is_sampled(trace->id, job->services->traces->sample_ratio))
        trace->is_new = true;
    else
        *trace->id = '\0';
    if (trace->is_new)
        log_info("the job's trace is %s", trace->id);
}

static void continue_open_spans(struct job_trace *trace)
{
    for (size_t i = 0; i < trace->origin.open.count; i++) {
        struct span *span = span_load(&trace->origin.open.items[i]);
        if (span && streq(json_string(span->data, "trace", ""), trace->id))
            span_free(map_put(&trace->open, span_slot(span), span));
        else
            span_free(span);
    }
    span_list_release(&trace->origin.open);
}

void trace_begin(struct job *job)
{
    struct job_trace *trace = &job->trace;
    const struct subagent_handoff *handoff = job->request->handoff;
    if (!trace->origin.seed)
        return;
    if (handoff) {
        memcpy(trace->id, handoff->trace, sizeof trace->id);
        memcpy(trace->parent, handoff->parent_span, sizeof trace->parent);
    } else {
        choose_trace(job);
    }
    if (!trace_is_on(job))
        return;
    continue_open_spans(trace);
    if (trace_find(job, JOB_SLOT))
        span_add_count(job_span(job), "reins.job.takeovers", 1);
    job_span(job)->must_store = true;
}

void trace_hand_off(struct job *job, uint32_t call, struct subagent_handoff *handoff)
{
    if (!trace_is_on(job))
        return;
    struct span *parent = step_spans_find_call(job, call);
    if (!parent)
        parent = job_span(job);
    parent->must_store = true;
    job->trace.needs_commit = true;
    memcpy(handoff->trace, job->trace.id, sizeof handoff->trace);
    memcpy(handoff->parent_span, parent->id, sizeof handoff->parent_span);
}

/* These are not named gen_ai.usage, so that a sum over the trace counts each token once. */
static void add_totals(const struct job_state *state, struct span *span)
{
    span_add_count(span, "reins.job.turns", (int64_t)state->turns);
    span_add_count(span, "reins.job.input_tokens", state->usage.input);
    span_add_count(span, "reins.job.output_tokens", state->usage.output);
    if (!state->usage.unpriced)
        span_add_real(span, "reins.job.usd", state->usage.usd);
}

/* `end` is NULL if another agent takes over. */
static void end_job_span(struct job *job, const cJSON *end)
{
    struct span *span = job_span(job);
    enum job_status status = end ? job_status_get(end) : JOB_RUNNING;
    bool has_failed = status == JOB_FAILED || status == JOB_LIMIT || status == JOB_CHECK_FAILED;
    span_set_text(span, "reins.job.status", job_status_name(status));
    add_totals(&job->state, span);
    if (has_failed)
        span_set_error(span, job_status_name(status));
    if (trace_captures_content(job) && has_failed)
        content_set_message(span, json_string(end, "reason", NULL));
    if (trace_captures_content(job) && status == JOB_DONE)
        content_set_answer(span, job->state.answer, "stop");
    trace_finish(job, span);
    while (job->trace.open.count)
        end_span(job, map_next(&job->trace.open, NULL)->value, span->ended);
}

static void capture_input(struct job *job, enum event_type type, const cJSON *data)
{
    if (type == EVENT_PROMPT)
        content_set_instructions(job_span(job), json_string(data, "system", NULL));
    else if (type == EVENT_MESSAGE && entry_is_from_person(data) &&
             !json_get(json_get(job_span(job)->content, "attributes"), "gen_ai.input.messages"))
        content_set_task(job_span(job), json_string(data, "text", NULL));
}

void trace_event(struct job *job, enum event_type type, const cJSON *data)
{
    if (!trace_is_on(job) || job->state.status != JOB_RUNNING)
        return;
    if (json_get(data, "usage") && !json_get(data, "of_subagents"))
        model_spans_add_usage(job, data);
    if (type == EVENT_RESULT)
        step_spans_end_call(job, data);
    else if (type == EVENT_CHECK)
        step_spans_end_check(job, data);
    else if (type == EVENT_END || type == EVENT_NEXT)
        end_job_span(job, type == EVENT_END ? data : NULL);
    else if (trace_captures_content(job))
        capture_input(job, type, data);
}

void trace_add_to_append(struct job *job, struct append *append)
{
    struct job_trace *trace = &job->trace;
    struct span_append *traced = &append->traced;
    if (!trace_is_on(job))
        return;
    traced->sender = job->services->span_sender;
    traced->resource = job->services->traces->resource;
    if (trace->is_new)
        memcpy(traced->trace, trace->id, sizeof traced->trace);
    MAP_EACH(item, &trace->open) {
        struct span *span = item->value;
        if (span->must_store)
            span_store(span, &traced->spans);
        span->must_store = false;
    }
    for (size_t i = 0; i < trace->ended_count; i++) {
        span_store(trace->ended[i], &traced->spans);
        span_free(trace->ended[i]);
    }
    trace->ended_count = 0;
    trace->is_new = false;
    trace->needs_commit = false;
}

void trace_release(struct job_trace *trace)
{
    trace_origin_release(&trace->origin);
    map_release(&trace->open, span_free);
    for (size_t i = 0; i < trace->ended_count; i++)
        span_free(trace->ended[i]);
    free(trace->ended);
}
