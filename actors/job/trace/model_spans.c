/* The span of a request to the model. It covers all attempts, and has the tokens of them all. */
#include "actors/job/trace/internal.h"
#include "actors/model/platform.h"
#include "base/clock.h"
#include "base/text.h"

#define REQUEST_SLOT "request"
#define MAX_FINISH_REASON 40

static const char *provider_name(const struct model_config *model)
{
    if (model->platform == &bedrock_platform || model->platform == &mantle_platform)
        return "aws.bedrock";
    if (model->platform == &vertex_platform)
        return "gcp.vertex_ai";
    if (model->platform == &azure_platform)
        return model->api == MODEL_API_ANTHROPIC ? "azure.ai.inference" : "azure.ai.openai";
    if (model->api == MODEL_API_REPLAY)
        return "replay";
    return model->api == MODEL_API_ANTHROPIC ? "anthropic" : "openai";
}

static const cJSON *model_entry(const struct job *job)
{
    return config_entry(job->services->config, "models", job->state.model);
}

static const char *model_name(const struct job *job)
{
    return json_string(model_entry(job), "model", job->state.model);
}

void model_spans_describe(const struct job *job, struct span *span)
{
    span_set_text(span, "gen_ai.request.model", model_name(job));
    if (!model_entry(job))
        return;
    struct model_config model = model_config_parse(model_entry(job));
    span_set_text(span, "gen_ai.provider.name", provider_name(&model));
}

static struct span *open_request(struct job *job)
{
    struct span *span = trace_open(job, REQUEST_SLOT, "chat", model_name(job), NULL);
    const char *url = json_string(model_entry(job), "url", NULL);
    struct url_host server;
    json_set_bool(span->data, "is_client", true);
    span_set_text(span, "gen_ai.operation.name", "chat");
    span_set(span, "gen_ai.request.stream", cJSON_CreateTrue());
    span_set_text(span, "reins.model", job->state.model);
    model_spans_describe(job, span);
    if (url && url_host_parse(&server, url)) {
        span_set_text(span, "server.address", server.host);
        span_add_count(span, "server.port", server.port);
    }
    return span;
}

void trace_begin_request(struct job *job, bool asks_for_summary)
{
    if (!trace_is_on(job))
        return;
    struct span *span = open_request(job);
    job->trace.awaits_first_chunk = true;
    if (asks_for_summary)
        span_set(span, "reins.compaction", cJSON_CreateTrue());
    else if (trace_captures_content(job))
        content_set_new_input(span, &job->state.conversation);
}

void trace_note_chunk(struct job *job)
{
    struct span *span = job->trace.awaits_first_chunk ? trace_find(job, REQUEST_SLOT) : NULL;
    job->trace.awaits_first_chunk = false;
    if (span)
        span_add_real(span, "gen_ai.response.time_to_first_chunk", clock_wall() - span->started);
}

void trace_note_retry(struct job *job)
{
    struct span *span = trace_find(job, REQUEST_SLOT);
    if (span)
        span_add_count(span, "reins.retries", 1);
}

static void add_usage(struct span *span, const struct usage *usage)
{
    span_add_count(span, "gen_ai.usage.input_tokens", usage->input);
    span_add_count(span, "gen_ai.usage.output_tokens", usage->output);
    span_add_count(span, "gen_ai.usage.cache_read.input_tokens", usage->cached);
    span_add_count(span, "gen_ai.usage.cache_creation.input_tokens", usage->written);
    if (!usage->unpriced)
        span_add_real(span, "reins.usd", usage->usd);
    if (usage->estimated)
        span_set(span, "reins.usage_is_estimated", cJSON_CreateTrue());
}

/* A request that a kill has cut off is known only from the event of the process that takes over. It
 * began after the last event before that. */
void model_spans_add_usage(struct job *job, const cJSON *event)
{
    struct usage usage = usage_from_json(json_get(event, "usage"));
    struct span *span = trace_find(job, REQUEST_SLOT);
    if (!span) {
        span = open_request(job);
        if (job->trace.origin.last_event)
            span->started = job->trace.origin.last_event;
    }
    add_usage(span, &usage);
    span->must_store = true;
    if (json_bool(event, "interrupted", false)) {
        span_set_error(span, "interrupted");
        trace_finish(job, span);
    }
}

void trace_note_reply(struct job *job, const cJSON *reply)
{
    struct span *span = trace_find(job, REQUEST_SLOT);
    struct buf reason = {0};
    if (!span || !reply)
        return;
    text_one_line(&reason, json_string(reply, "stop", "stop"), MAX_FINISH_REASON);
    span_set(span, "gen_ai.response.finish_reasons",
             cJSON_CreateStringArray((const char *[]){buf_text(&reason)}, 1));
    if (trace_captures_content(job))
        content_set_reply(span, reply);
    buf_release(&reason);
}

void trace_end_request(struct job *job, long status, const struct error *err)
{
    struct span *span = trace_find(job, REQUEST_SLOT);
    if (!span)
        return;
    if (err)
        trace_set_failure(job, span, err);
    if (err && status >= 400)
        span_add_count(span, "http.response.status_code", status);
    trace_finish(job, span);
}
