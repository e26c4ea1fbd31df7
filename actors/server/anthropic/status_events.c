/* The events that say whether a session runs, why it has stopped, and what has gone wrong. */
#include "actors/server/anthropic/events.h"
#include "actors/service/objects/sessions.h"
#include "store/job/state.h"

static cJSON *new_typed(const char *type)
{
    cJSON *object = cJSON_CreateObject();
    json_set_string(object, "type", type);
    return object;
}

/* Takes ownership of `error`. */
static void emit_labelled_error(struct translator *t, const char *label, cJSON *error,
                                const char *message, const char *retry)
{
    cJSON *event = translator_new_event(t, "session.error", label);
    json_set_string(error, "message", message);
    json_set(error, "retry_status", new_typed(retry));
    json_set(event, "error", error);
    translator_emit(t, event);
}

static void emit_error(struct translator *t, cJSON *error, const char *message, const char *retry)
{
    emit_labelled_error(t, "error", error, message, retry);
}

void status_events_on_base(struct translator *t, const cJSON *base)
{
    const cJSON *repo;
    cJSON_ArrayForEach(repo, json_get(base, "repos")) {
        const cJSON *failure = json_get(repo, "error");
        if (!failure)
            continue;
        char *type = xformat("repository_%s_error", json_string(failure, "cause", "clone"));
        cJSON *error = new_typed(type);
        json_set_string(error, "repository_url", json_string(repo, "url", NULL));
        emit_labelled_error(t, repo->string, error, json_string(failure, "message", ""),
                            "retrying");
        free(type);
    }
}

void status_events_on_warning(struct translator *t, const cJSON *warning)
{
    const cJSON *error = json_get(warning, "error");
    if (cJSON_IsObject(error))
        emit_error(t, cJSON_Duplicate(error, true), json_string(warning, "text", ""), "retrying");
}

void status_events_on_resume(struct translator *t, const cJSON *resume)
{
    (void)resume;
    if (t->continues) {
        t->continues = false;
        return;
    }
    if (!thread_events_is_child(t))
        translator_emit(t, translator_new_event(t, "session.status_running", "status"));
    thread_events_on_resume(t);
}

static void emit_usage(struct translator *t, const cJSON *end)
{
    const cJSON *stop = json_get(end, "stop");
    cJSON *event = translator_new_event(t, "session.usage", "usage");
    json_set(event, "usage",
             session_usage(json_get(stop, "total"), json_number(end, "seconds", 0)));
    json_set(event, "budget", session_budget(json_number(stop, "usd", 0)));
    translator_emit(t, event);
}

static cJSON *requires_action(const struct translator *t, const cJSON *waiting)
{
    const cJSON *entry;
    cJSON *reason = new_typed("requires_action");
    cJSON *ids = json_set(reason, "event_ids", cJSON_CreateArray());
    cJSON_ArrayForEach(entry, waiting) {
        char *id = session_call_event_id(json_string(entry, "job", t->key),
                                         json_string(entry, "call", ""));
        cJSON_AddItemToArray(ids, cJSON_CreateString(id));
        free(id);
    }
    return reason;
}

static const char *cause_of(const cJSON *end)
{
    return json_string(json_get(end, "stop"), "cause", "unknown");
}

static const char *stop_type_of(const cJSON *end)
{
    enum job_status status = job_status_get(end);
    if (status == JOB_PARKED)
        return "requires_action";
    /* An outcome that is not met has its own events. */
    if (status == JOB_DONE || status == JOB_CANCELLED || status == JOB_CHECK_FAILED)
        return "end_turn";
    if (streq(cause_of(end), STOP_USD))
        return "budget_reached";
    return streq(cause_of(end), "declined") ? "refusal" : "retries_exhausted";
}

void status_events_set_stop_reason(const struct translator *t, cJSON *event, const cJSON *end)
{
    const char *type = stop_type_of(end);
    const cJSON *waiting = json_get(json_get(end, "stop"), "waiting");
    json_set(event, "stop_reason",
             streq(type, "requires_action") ? requires_action(t, waiting) : new_typed(type));
    if (streq(type, "refusal"))
        json_set_string(json_set(event, "stop_details", new_typed("refusal")), "explanation",
                        json_string(end, "reason", NULL));
}

bool status_events_is_rescheduled(const cJSON *end)
{
    return job_status_get(end) == JOB_PARKED &&
           !cJSON_GetArraySize(json_get(json_get(end, "stop"), "waiting"));
}

/* The cause of such an end is the start of one of the API's error types. */
static void emit_exhausted(struct translator *t, const cJSON *end)
{
    char *type = xformat("%s_error", cause_of(end));
    emit_error(t, new_typed(type), json_string(end, "reason", ""), "exhausted");
    free(type);
}

static void emit_idle(struct translator *t, const cJSON *end)
{
    cJSON *event = translator_new_event(t, "session.status_idle", "status");
    status_events_set_stop_reason(t, event, end);
    if (json_get(end, "stop"))
        emit_usage(t, end);
    translator_emit(t, event);
}

/* An "end" without a "stop" was written while the job did not run: when it was created or rewound,
 * or because it could not be opened. */
void status_events_on_end(struct translator *t, const cJSON *end)
{
    bool is_rescheduled = status_events_is_rescheduled(end);
    /* The sender of that message would take an idle status for the end of its turn. */
    t->continues = json_bool(json_get(end, "stop"), "continues", false);
    if (t->continues)
        return;
    if (is_rescheduled)
        emit_error(t, new_typed("unknown_error"), json_string(end, "reason", ""), "retrying");
    else if (!json_get(end, "stop") && job_status_get(end) != JOB_FAILED)
        return;
    else if (streq(stop_type_of(end), "retries_exhausted"))
        emit_exhausted(t, end);
    thread_events_on_end(t, end);
    if (thread_events_is_child(t))
        return;
    if (is_rescheduled)
        translator_emit(t, translator_new_event(t, "session.status_rescheduled", "status"));
    else
        emit_idle(t, end);
}
