#include "actors/service/objects/outcomes.h"

#include "actors/service/objects/files.h"
#include "base/timestamp.h"
#include "store/job/rubric.h"

#define MAX_OUTCOMES 1000

const struct object_kind outcome_kind = {
    .type = "outcome_evaluation", .id_prefix = "outc", .parent = &session_kind};

cJSON *outcome_message(const cJSON *event)
{
    cJSON *message = cJSON_CreateObject();
    json_set_string(message, "text", json_string(event, "description", ""));
    cJSON *rubric = json_set(message, "rubric", cJSON_CreateObject());
    json_set_string(rubric, "id", json_string(event, "outcome_id", ""));
    json_set_string(rubric, "text", json_string(json_get(event, "rubric"), "content", ""));
    object_copy_given(rubric, event, "max_iterations");
    return message;
}

static int check_rubric(const cJSON *event, struct error *err)
{
    cJSON *message = outcome_message(event);
    int result = rubric_check(json_get(message, "rubric"), err);
    cJSON_Delete(message);
    return result;
}

/* The outcome keeps the text, so the file may be deleted. */
static int resolve_file(const struct service_call *call, cJSON *rubric, struct error *err)
{
    const char *id = json_string(rubric, "file_id", NULL);
    if (!id)
        return 0;
    char *text = file_object_read_text(call, id, MAX_RUBRIC_BYTES, err);
    if (!text)
        return -1;
    json_set_string(rubric, "type", "text");
    json_set_string(rubric, "content", text);
    cJSON_DeleteItemFromObjectCaseSensitive(rubric, "file_id");
    free(text);
    return 0;
}

void outcome_complete_event(const struct service_call *call, cJSON *event, const char *label)
{
    char *id = object_new_id(call, outcome_kind.id_prefix, label);
    json_set_string(event, "outcome_id", id);
    json_set_number(event, "max_iterations", (double)rubric_max_iterations(event));
    free(id);
}

int outcome_accept(const struct service_call *call, struct object_change *change, cJSON *event,
                   const char *label, struct error *err)
{
    int64_t count = json_count(change->object.data, "_outcomes", 0);
    if (count > json_count(change->old ? change->old->data : NULL, "_outcomes", 0))
        return error_set(err, ERR_USAGE, "Send the next when this one has its result.",
                         "a request may define only one outcome");
    if (count >= MAX_OUTCOMES)
        return error_set(err, ERR_QUOTA, "Create a new session.",
                         "a session has at most %d outcomes", MAX_OUTCOMES);
    outcome_complete_event(call, event, label);
    if (resolve_file(call, json_get(event, "rubric"), err) < 0 || check_rubric(event, err) < 0)
        return -1;
    json_set_number(change->object.data, "_outcomes", (double)count + 1);
    struct object *outcome = PUSH(change->added.items, change->added.count);
    object_init(outcome, call, &outcome_kind, change->object.id, label);
    outcome->job = xstrdup(change->object.job);
    object_copy_given(outcome->data, event, "description");
    return 0;
}

static cJSON *show_pending(const struct object *outcome)
{
    cJSON *shown = cJSON_CreateObject();
    json_set_string(shown, "type", outcome->type);
    json_set_string(shown, "outcome_id", outcome->id);
    object_copy_given(shown, outcome->data, "description");
    json_set_string(shown, "result", "pending");
    json_set_number(shown, "iteration", 0);
    json_set(shown, "explanation", NULL);
    json_set(shown, "completed_at", NULL);
    return shown;
}

static cJSON *find_shown(const cJSON *all, const char *id)
{
    cJSON *shown;
    cJSON_ArrayForEach(shown, all)
        if (streq(json_string(shown, "outcome_id", ""), id))
            return shown;
    return NULL;
}

static void show_verdict(cJSON *shown, const cJSON *verdict, double time)
{
    enum rubric_result result = rubric_result_of(verdict);
    bool is_final = rubric_result_is_final(result);
    json_set_string(shown, "result", is_final ? rubric_result_name(result) : "running");
    json_set_number(shown, "iteration",
                    json_number(verdict, "iteration", 0) + (result == RUBRIC_NEEDS_REVISION));
    if (result != RUBRIC_POSTPONED)
        object_copy_given(shown, verdict, "explanation");
    if (is_final)
        json_set_string(shown, "completed_at", timestamp_format(time).text);
}

static void read_verdict(void *all, const struct event *event)
{
    cJSON *verdict = json_parse_text(event->data);
    cJSON *shown = find_shown(all, json_string(verdict, "id", NULL));
    if (shown)
        show_verdict(shown, verdict, event->time);
    cJSON_Delete(verdict);
}

/* The summary was read before the verdicts, which win where they are newer. */
static void show_progress(const cJSON *all, const cJSON *current)
{
    cJSON *shown = find_shown(all, json_string(current, "id", NULL));
    if (shown && !json_get(shown, "completed_at") &&
        json_count(shown, "iteration", 0) == json_count(current, "iteration", 0))
        json_set_string(shown, "result",
                        json_bool(current, "is_grading", false) ? "evaluating" : "running");
}

cJSON *outcomes_show(const struct service_call *call, const struct object *session,
                     const cJSON *job, struct error *err)
{
    struct object_filter filter = {.owner = session->owner,
                                   .type = outcome_kind.type,
                                   .parent = session->id,
                                   .is_oldest_first = true};
    struct objects outcomes = {0};
    cJSON *all = cJSON_CreateArray();
    if (!json_get(session->data, "_outcomes"))
        return all;
    int result = objects_list(call->store, &filter, &outcomes, err);
    for (size_t i = 0; i < outcomes.count; i++)
        cJSON_AddItemToArray(all, show_pending(&outcomes.items[i]));
    objects_release(&outcomes);
    if (result < 0 || store_events_of_type(call->store, session->job, EVENT_VERDICT, read_verdict,
                                           all, err) < 0) {
        cJSON_Delete(all);
        return NULL;
    }
    show_progress(all, json_get(json_get(job, "defined"), "outcome"));
    return all;
}
