/* The spans of an outcome's evaluations. A rubric without an id came through another front end. */
#include "actors/server/anthropic/events.h"
#include "actors/service/objects/sessions.h"
#include "store/job/rubric.h"

static cJSON *new_span(const struct translator *t, const char *type, const cJSON *data)
{
    cJSON *event = translator_new_event(t, type, type);
    json_set_string(event, "outcome_id", json_string(data, "id", ""));
    json_set_number(event, "iteration", json_number(data, "iteration", 0));
    return event;
}

/* The end of the span must be able to name it without the start at hand. */
static void set_start_id(cJSON *event, const char *name, const struct translator *t,
                         const cJSON *data)
{
    char *label = xformat("outcome %s %lld", json_string(data, "id", ""),
                          (long long)json_count(data, "iteration", 0));
    char *id = session_event_id(t->key, label);
    json_set_string(event, name, id);
    free(id);
    free(label);
}

void outcome_events_on_evaluation(struct translator *t, const cJSON *evaluation)
{
    if (!json_get(evaluation, "id"))
        return;
    if (!json_get(evaluation, "ongoing") && !json_get(evaluation, "repeated")) {
        cJSON *start = new_span(t, "span.outcome_evaluation_start", evaluation);
        set_start_id(start, "id", t, evaluation);
        translator_emit(t, start);
    }
    translator_emit(t, new_span(t, "span.outcome_evaluation_ongoing", evaluation));
}

void outcome_events_on_verdict(struct translator *t, const cJSON *verdict)
{
    if (!json_get(verdict, "id") || rubric_result_of(verdict) == RUBRIC_POSTPONED)
        return;
    cJSON *end = new_span(t, "span.outcome_evaluation_end", verdict);
    json_set_string(end, "outcome_evaluation_start_id", "");
    if (json_get(verdict, "job"))
        set_start_id(end, "outcome_evaluation_start_id", t, verdict);
    json_set_string(end, "result", json_string(verdict, "result", ""));
    json_set_string(end, "explanation", json_string(verdict, "explanation", ""));
    json_set(end, "usage", translator_model_usage(json_get(verdict, "usage")));
    translator_emit(t, end);
}
