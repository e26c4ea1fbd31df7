/* The events that a caller sends to a session. Each becomes a "client" event, which records it as
 * it was given, and the inbox message that makes the job act on it. All the events of a request are
 * accepted, or none. */
#include "actors/service/objects/outcomes.h"
#include "actors/service/objects/sessions.h"
#include "actors/service/objects/threads.h"
#include "base/clock.h"
#include "base/timestamp.h"
#include "store/job/approval.h"
#include "store/job/spec.h"

struct input {
    struct service_call *call;
    struct object_change *change;
    const cJSON *job;
    cJSON *waiting; /* the calls that have no answer yet; see result_waiting_calls */
    bool gives_work;
};

typedef int input_function(struct input *input, cJSON *event, struct error *err);

static const char *model_of(const struct input *input)
{
    return json_string(input->job, "model_entry", "");
}

/* Takes ownership of `message`. */
static int post_message(struct input *input, cJSON *message, struct error *err)
{
    int result = spec_check_text(json_string(message, "text", ""), "message", err);
    json_set_bool(message, "has_client_event", true);
    inbox_batch_add_json(&input->change->mail, INBOX_SEND_IMAGES, message);
    cJSON_Delete(message);
    input->gives_work = true;
    return result;
}

static cJSON *flatten(const struct input *input, const cJSON *event, struct error *err)
{
    return content_flatten(input->call, input->change, json_get(event, "content"), model_of(input),
                           err);
}

static int take_message(struct input *input, cJSON *event, struct error *err)
{
    cJSON *message = flatten(input, event, err);
    return message ? post_message(input, message, err) : -1;
}

/* Few models accept a system turn within a conversation, so it is a message with a label. */
static int take_system_message(struct input *input, cJSON *event, struct error *err)
{
    if (event->next || !input->change->mail.count || event->prev == event)
        return error_set(err, ERR_USAGE, NULL,
                         "a system.message comes last, after the message or result that it is for");
    cJSON *message = flatten(input, event, err);
    if (!message)
        return -1;
    char *text =
        xformat("<system_message>\n%s\n</system_message>", json_string(message, "text", ""));
    json_set_string(message, "text", text);
    free(text);
    return post_message(input, message, err);
}

static int take_outcome(struct input *input, cJSON *event, struct error *err)
{
    return post_message(input, outcome_message(event), err);
}

static int take_interrupt(struct input *input, cJSON *event, struct error *err)
{
    const char *thread = json_string(event, "session_thread_id", NULL);
    int is_for_all = thread ? thread_interrupt(input->call, input->change, thread, err) : 1;
    if (is_for_all <= 0)
        return is_for_all;
    inbox_batch_add(&input->change->mail, INBOX_CANCEL, "interrupted through the API");
    cJSON_Delete(input->waiting);
    input->waiting = cJSON_CreateArray();
    return 0;
}

static const cJSON *find_waiting(const struct input *input, const char *event_id, const char *needs,
                                 struct error *err)
{
    const cJSON *entry;
    cJSON_ArrayForEach(entry, input->waiting) {
        char *id = session_call_event_id(json_string(entry, "job", input->change->object.job),
                                         json_string(entry, "call", ""));
        bool is_it = streq(id, event_id) && streq(json_string(entry, "needs", ""), needs);
        free(id);
        if (is_it)
            return entry;
    }
    error_fill(err, ERR_USAGE, "Answer each id of the stop_reason's event_ids once.",
               "no call with the event id \"%.100s\" waits for its %s", event_id, needs);
    return NULL;
}

/* Takes ownership of `answer`. */
static void post_answer(struct input *input, const cJSON *entry, cJSON *answer)
{
    json_set_string(answer, "call", json_string(entry, "call", ""));
    object_copy_given(answer, entry, "job");
    json_set_bool(answer, "has_client_event", true);
    json_set_string(answer, "by", input->call->caller.user);
    inbox_batch_add_json(&input->change->mail, INBOX_ANSWER, answer);
    approval_note_answer(input->waiting, answer);
    cJSON_Delete(answer);
}

static int take_confirmation(struct input *input, cJSON *event, struct error *err)
{
    bool allows = streq(json_string(event, "result", ""), "allow");
    const cJSON *entry =
        find_waiting(input, json_string(event, "tool_use_id", ""), "approval", err);
    const char *approvers = json_string(entry, "approvers", NULL);
    if (!entry)
        return -1;
    if (allows && json_get(event, "deny_message"))
        return error_set(err, ERR_USAGE, "Leave it out.", "deny_message is only for a denial");
    if (approvers && !list_has(&input->call->caller.groups, approvers))
        return error_set(err, ERR_DENIED, "They can answer on the web page.",
                         "the server's policy lets only the group %s answer this call", approvers);
    cJSON *answer = cJSON_CreateObject();
    json_set_bool(answer, "approved", allows);
    json_set_string(answer, "reason", json_string(event, "deny_message", NULL));
    post_answer(input, entry, answer);
    return 0;
}

static int take_result(struct input *input, cJSON *event, struct error *err)
{
    const char *id = json_string(event, "custom_tool_use_id", "");
    const cJSON *entry = find_waiting(input, id, "result", err);
    cJSON *answer = entry ? flatten(input, event, err) : NULL;
    if (!answer)
        return -1;
    json_set(answer, "reason", cJSON_DetachItemFromObjectCaseSensitive(answer, "text"));
    json_set_string(answer, "kind", "client_tool");
    json_set_bool(answer, "approved", !json_bool(event, "is_error", false));
    post_answer(input, entry, answer);
    return 0;
}

/* An answer goes to the thread that has made the call, whichever thread it names. */
static int name_thread(const struct input *input, cJSON *event, struct error *err)
{
    const char *approved = json_string(event, "tool_use_id", NULL);
    const char *id = json_string(event, "custom_tool_use_id", approved);
    const cJSON *entry = find_waiting(input, id, approved ? "approval" : "result", err);
    bool is_thread = json_get(entry, "job") && thread_kind_of(entry) != THREAD_GRADER;
    char *thread = is_thread ? thread_id_of(json_string(entry, "job", "")) : NULL;
    json_set_string(event, "session_thread_id", thread);
    free(thread);
    return entry ? 0 : -1;
}

static bool is_outcome(const cJSON *event)
{
    return streq(json_string(event, "type", ""), "user.define_outcome");
}

/* Adds what the server says in its echo of the event. */
static int complete_event(struct input *input, cJSON *event, const char *label, struct error *err)
{
    if (is_outcome(event))
        return outcome_accept(input->call, input->change, event, label, err);
    if (json_get(event, "tool_use_id") || json_get(event, "custom_tool_use_id"))
        return name_thread(input, event, err);
    return 0;
}

static int take_event(struct input *input, cJSON *event, size_t index, struct error *err)
{
    static const struct {
        const char *type;
        input_function *take;
    } inputs[] = {{"user.message", take_message},
                  {"system.message", take_system_message},
                  {"user.define_outcome", take_outcome},
                  {"user.interrupt", take_interrupt},
                  {"user.tool_confirmation", take_confirmation},
                  {"user.custom_tool_result", take_result}};
    const char *type = json_string(event, "type", "");
    if (complete_event(input, event, number_key(index).text, err) < 0)
        return -1;
    session_add_event(input->call, input->change, event, number_key(index).text);
    for (size_t i = 0; i < COUNT(inputs); i++)
        if (streq(inputs[i].type, type))
            return inputs[i].take(input, event, err);
    return error_set(err, ERR_USAGE, NULL, "%s is not supported", type);
}

static int check_rights(const struct input *input, struct error *err)
{
    int64_t space;
    if (call_check_permissions(input->call, input->job, err) < 0 ||
        call_check_allowed(input->call, &input->call->caller, input->job, err) < 0 ||
        call_check_storage(input->call, 0, err) < 0 ||
        call_queue_space(input->call, &space, err) < 0)
        return -1;
    return call_check_quotas(input->call, model_of(input), space, err);
}

static int take_all(struct input *input, cJSON *events, struct error *err)
{
    cJSON *event;
    size_t index = 0;
    cJSON_ArrayForEach(event, events) {
        if (take_event(input, event, index, err) < 0) {
            error_context(err, "events[%zu]", index);
            return -1;
        }
        index++;
    }
    return input->gives_work ? check_rights(input, err) : 0;
}

int session_take_events(struct service_call *call, struct object_change *change, const cJSON *job,
                        cJSON *events, struct error *err)
{
    struct input input = {.call = call,
                          .change = change,
                          .job = job,
                          .waiting =
                              cJSON_Duplicate(json_get(json_get(job, "defined"), "waiting"), true)};
    int result = take_all(&input, events, err);
    cJSON_Delete(input.waiting);
    return result;
}

/* Returns the job's summary, with the answers and interrupts that are still in its inbox counted.
 */
static cJSON *read_job(const struct service_call *call, const struct object *session,
                       struct error *err)
{
    cJSON *inbox = cJSON_CreateArray(), *job = NULL;
    const cJSON *message;
    if (store_inbox_list(call->store, session->job, inbox, err) == 0 &&
        store_summary(call->store, session->job, &job, err) == 0 && !job)
        error_fill(err, ERR_NOT_FOUND, NULL, "there is no session \"%s\"", session->id);
    cJSON_ArrayForEach(message, inbox) {
        if (inbox_type_of(message) == INBOX_CANCEL)
            cJSON_DeleteItemFromObjectCaseSensitive(json_get(job, "defined"), "waiting");
        if (inbox_type_of(message) != INBOX_ANSWER)
            continue;
        cJSON *answer = json_parse_text(json_string(message, "text", ""));
        approval_note_answer(json_get(json_get(job, "defined"), "waiting"), answer);
        cJSON_Delete(answer);
    }
    cJSON_Delete(inbox);
    return job;
}

static int prepare_events(struct service_call *call, struct object_change *change,
                          struct error *err)
{
    if (change->object.archived)
        return error_set(err, ERR_USAGE, "Create a new one.", "the session is archived");
    cJSON *job = read_job(call, &change->object, err);
    if (!job)
        return -1;
    int result = session_take_events(call, change, job, json_get(call->params, "events"), err);
    cJSON_Delete(job);
    return result;
}

int op_send_events(struct service_call *call, struct error *err)
{
    if (object_change(call, prepare_events, err) < 0)
        return -1;
    cJSON *events = cJSON_DetachItemFromObjectCaseSensitive(call->params, "events"), *event;
    size_t index = 0;
    /* A retry has skipped the events, and gets the ids that they were given. */
    cJSON_ArrayForEach(event, events) {
        char *id = object_new_id(call, "sevt", number_key(index).text);
        json_set_string(event, "id", id);
        json_set(event, "processed_at", NULL);
        if (is_outcome(event)) {
            outcome_complete_event(call, event, number_key(index).text);
            json_set_string(event, "processed_at", timestamp_format(clock_wall()).text);
        }
        index++;
        free(id);
    }
    json_set(call->reply, "data", events);
    return 0;
}

int session_refuse_archived(const struct service_call *call, struct error *err)
{
    struct object session = {0};
    char *account = json_get(call->job, "defined") ? job_account_of(service_job_key(call)) : NULL;
    int result = account ? objects_get(call->store, account, session_kind.type,
                                       job_id_of(service_job_key(call)), &session, err)
                         : 0;
    if (result < 0 && err->kind == ERR_NOT_FOUND)
        result = 0; /* a fork of a session is a job like any other */
    if (session.archived)
        result = error_set(err, ERR_CONFLICT, "Fork it to continue.", "the session is archived");
    object_release(&session);
    free(account);
    return result;
}
