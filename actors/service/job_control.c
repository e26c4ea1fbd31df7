/* The operations that steer a job. Each leaves a message in the job's inbox, which is read by
 * whichever process runs the job. */

#include "actors/service/internal.h"
#include "store/audit.h"
#include "store/inbox.h"
#include "store/job/approval.h"
#include "store/job/rewind.h"
#include "store/job/rubric.h"
#include "store/job/spec.h"
#include "store/job_access.h"
#include "store/locks.h"
#include "store/permissions.h"

#define MAX_COMPACT_TEXT (4 * KIB)

static bool is_steerer(const struct service_call *call)
{
    return !json_bool(call->job, "controlled", false);
}

/* Steering does not open an agent or a project to someone who could not use it. The limit, the
 * model, the files and the settings stay the owner's choice. */
static int check_steerer(const struct service_call *call, struct error *err)
{
    static const char *const allowed[] = {"text", "images", "rubric", "id", "reason"};
    const cJSON *param;
    if (!is_steerer(call))
        return 0;
    cJSON_ArrayForEach(param, call->params) {
        bool is_allowed = cJSON_IsNull(param);
        for (size_t i = 0; i < COUNT(allowed); i++)
            is_allowed |= streq(param->string, allowed[i]);
        if (!is_allowed)
            return error_set(err, ERR_DENIED, "Leave it out, or fork the job.",
                             "only the job's owner may give \"%.100s\"", param->string);
    }
    return call_check_permissions(call, call->job, err);
}

/* A job acts with its owner's rights, so the owner must still have them. */
static int check_owner(const struct service_call *call, struct error *err)
{
    const char *name = json_string(call->job, "owner", NULL);
    if (call_is_operator(call))
        return 0;
    if (!name)
        return error_set(err, ERR_CONFLICT, "Use reins on the server's own state folder.",
                         "the job was not made through the server");
    struct caller owner = {0};
    int result = users_get(call->store, name, &owner, err);
    if (result == 0)
        result = caller_check_suspension(&owner, err);
    if (result == 0)
        result = permissions_check_job(call->store, call->config, &owner, call->job, err);
    caller_release(&owner);
    return result;
}

/* A job is held to its owner's limits, whoever gives it work. A message also needs space. */
static int check_owners_limits(const struct service_call *call, struct error *err)
{
    const char *name = json_string(call->job, "owner", NULL);
    struct caller owner = {0};
    /* The operator has loaded no config if another process runs the job, which checks for itself.
     */
    if (call_is_operator(call))
        return call->config->root ? call_check_allowed(call, &owner, call->job, err) : 0;
    int result = name ? users_get(call->store, name, &owner, err) : 0;
    if (result == 0)
        result = call_check_allowed(call, &owner, call->job, err);
    if (result == 0 && call->operation == OP_SEND)
        result = call_check_storage_of(call, &owner, 0, err);
    caller_release(&owner);
    return result;
}

static int refuse_subagent(const struct service_call *call, const char *remedy, struct error *err)
{
    if (!job_key_parse(service_job_key(call)).is_subagent)
        return 0;
    return error_set(err, ERR_CONFLICT, remedy,
                     "a subagent is run only by the job that started it");
}

/* If no process holds the job, the operator's own process will have to read the message. */
static int prepare_to_deliver(struct service_call *call, bool needs_model, struct error *err)
{
    if (!call_is_operator(call) || store_is_locked(call->store, service_job_key(call)))
        return 0;
    return call_prepare_run(call, needs_model, err);
}

/* `rebase` is the text of an INBOX_REBASE message to put just before this one, or NULL. */
static int post(struct service_call *call, const char *rebase, enum inbox_type type,
                const char *text, struct error *err)
{
    int64_t id;
    if (store_inbox_after(call->store, call->caller.user, service_job_key(call), INBOX_REBASE,
                          rebase, type, text, &id, err) < 0)
        return -1;
    call->wakes_jobs = true;
    if (call_is_operator(call))
        call->local->inbox_id = id;
    return 0;
}

static int post_spending_limit(struct service_call *call, struct error *err)
{
    if (!json_get(call->params, "usd"))
        return 0;
    char *usd = json_text(json_get(call->params, "usd"));
    int result = post(call, NULL, INBOX_USD, usd, err);
    free(usd);
    return result;
}

static const char *model_of(const struct service_call *call)
{
    return json_string(call->job, "model_entry", "");
}

static int post_model(struct service_call *call, struct error *err)
{
    return param_text(call, "model") ? post(call, NULL, INBOX_MODEL, model_of(call), err) : 0;
}

static int post_settings(struct service_call *call, const cJSON *given, struct error *err)
{
    cJSON *change = settings_change_make(given, err);
    if (!change)
        return -1;
    char *text = json_text(change);
    int result = post(call, NULL, INBOX_SETTINGS, text, err);
    cJSON_Delete(change);
    free(text);
    return result;
}

/* `others` are settings to change with it, or NULL. */
static int post_detach(struct service_call *call, const cJSON *others, struct error *err)
{
    cJSON *change = others ? cJSON_Duplicate(others, true) : cJSON_CreateObject();
    json_set_string(change, "detach", json_string(call->job, "attached", ""));
    int result = post_settings(call, change, err);
    cJSON_Delete(change);
    return result;
}

/* A session stays attached to a job that has ended. Whoever gives it more work takes its place, and
 * the job must not wait for an answer from a session that may be gone. */
static int post_message_settings(struct service_call *call, struct error *err)
{
    const cJSON *given = json_get(call->params, "settings");
    if (json_get(call->job, "attached") && !json_get(given, "attach") &&
        job_status_is_final(job_status_get(call->job)))
        return post_detach(call, given, err);
    return given ? post_settings(call, given, err) : 0;
}

/* Returns 1 if the job has not ended, or is about to begin again; 0 if not; or -1. Without a server
 * it keeps its status until a process reads its message, so the status is read after the inbox. */
static int has_work(struct service_call *call, struct error *err)
{
    if (!job_status_is_final(job_status_get(call->job)))
        return 1;
    cJSON *inbox = cJSON_CreateArray();
    const cJSON *message;
    int result = store_inbox_list(call->store, service_job_key(call), inbox, err);
    cJSON_ArrayForEach(message, inbox) {
        enum inbox_type type = inbox_type_of(message);
        if (result == 0 && (type == INBOX_SEND || type == INBOX_SEND_IMAGES))
            result = 1;
    }
    cJSON_Delete(inbox);
    if (result != 0)
        return result;
    cJSON *now = access_get_job(call->store, call->caller.user, service_job_key(call), err);
    result = now ? !job_status_is_final(job_status_get(now)) : -1;
    cJSON_Delete(now);
    return result;
}

/* A job that has ended takes its settings with the next message. */
int op_change_settings(struct service_call *call, struct error *err)
{
    if (refuse_subagent(call, "Attach to that job.", err) < 0)
        return -1;
    int is_needed = has_work(call, err);
    if (is_needed < 0 || (is_needed && post_settings(call, call->params, err) < 0))
        return -1;
    return op_get_job(call, err);
}

static int post_message(struct service_call *call, const char *rebase, const char *text,
                        cJSON *images, struct error *err)
{
    cJSON *rubric = json_get(call->params, "rubric");
    const char *user = call->caller.user;
    bool is_from_other = user && !streq(user, json_string(call->job, "owner", NULL));
    if (!images && !rubric && !is_from_other)
        return post(call, rebase, INBOX_SEND, text, err);
    cJSON *message = cJSON_CreateObject();
    json_set_string(message, "text", text);
    if (is_from_other)
        json_set_string(message, "by", user);
    if (images)
        cJSON_AddItemReferenceToObject(message, "images", images);
    if (rubric)
        cJSON_AddItemReferenceToObject(message, "rubric", rubric);
    char *json = json_text(message);
    int result = post(call, rebase, INBOX_SEND_IMAGES, json, err);
    cJSON_Delete(message);
    free(json);
    return result;
}

int op_send(struct service_call *call, struct error *err)
{
    const char *text = json_string(call->params, "text", "");
    char *rebase = NULL;
    cJSON *images = NULL;
    bool is_posted =
        check_steerer(call, err) == 0 &&
        refuse_subagent(call, "Send the message to that job.", err) == 0 &&
        session_refuse_archived(call, err) == 0 && spec_check_text(text, "message", err) == 0 &&
        rubric_check(json_get(call->params, "rubric"), err) == 0 && check_owner(call, err) == 0 &&
        call_check_new_model(call, err) == 0 && rebase_message_make(call, &rebase, err) == 0 &&
        prepare_to_deliver(call, true, err) == 0 && check_owners_limits(call, err) == 0 &&
        message_images_fit(call, call->params, model_of(call), &images, err) == 0 &&
        post_message_settings(call, err) == 0 && post_spending_limit(call, err) == 0 &&
        post_model(call, err) == 0 && post_message(call, rebase, text, images, err) == 0;
    cJSON_Delete(images);
    free(rebase);
    return is_posted ? op_get_job(call, err) : -1;
}

static int check_compactable(const struct service_call *call, const char *text, struct error *err)
{
    if (strlen(text) > MAX_COMPACT_TEXT)
        return error_set(err, ERR_USAGE, "Shorten it.",
                         "the text on what to keep is longer than 4 KiB");
    /* The job would continue its work afterwards. */
    if (job_status_get(call->job) == JOB_PARKED)
        return error_set(err, ERR_BUSY, "Resume it or cancel it first.",
                         "a parked job cannot compact its conversation");
    return 0;
}

int op_compact(struct service_call *call, struct error *err)
{
    const char *text = json_string(call->params, "text", "");
    if (check_steerer(call, err) < 0 || refuse_subagent(call, "Compact that job.", err) < 0 ||
        session_refuse_archived(call, err) < 0 || check_compactable(call, text, err) < 0 ||
        check_owner(call, err) < 0 || prepare_to_deliver(call, true, err) < 0 ||
        check_owners_limits(call, err) < 0 || post(call, NULL, INBOX_COMPACT, text, err) < 0)
        return -1;
    return op_get_job(call, err);
}

/* Unlike the others, this appends to the log itself, since the job is not running. */
int op_rewind(struct service_call *call, struct error *err)
{
    struct rewind_request request = {.key = service_job_key(call), .by = call->caller.user};
    if (refuse_subagent(call, "Rewind that job.", err) < 0 ||
        session_refuse_archived(call, err) < 0 ||
        param_count(call, "before", 1, INT64_MAX, &request.before, err) < 0)
        return -1;
    cJSON *rewound = rewind_job(call->store, &request, err);
    if (!rewound)
        return -1;
    call->wakes_jobs = true;
    int result = op_get_job(call, err);
    json_set(call->reply, "rewound", rewound);
    return result;
}

int op_cancel(struct service_call *call, struct error *err)
{
    int is_needed = has_work(call, err);
    if (is_needed < 0)
        return -1;
    if (is_needed &&
        (prepare_to_deliver(call, false, err) < 0 || post(call, NULL, INBOX_CANCEL, "", err) < 0))
        return -1;
    return op_get_job(call, err);
}

/* A process may have died between posting a message and running the job. Returns 1, 0 or -1. */
static int has_unread_work(const struct service_call *call, struct error *err)
{
    cJSON *inbox = cJSON_CreateArray();
    const cJSON *message;
    int result = store_inbox_list(call->store, service_job_key(call), inbox, err);
    cJSON_ArrayForEach(message, inbox)
        if (result == 0 && inbox_type_gives_work(inbox_type_of(message)))
            result = 1;
    cJSON_Delete(inbox);
    return result;
}

/* A message that waits may switch to a model that is allowed. */
static int check_limits_unless_sent_to(const struct service_call *call, struct error *err)
{
    int has_message = has_unread_work(call, err);
    return has_message ? MIN(has_message, 0) : check_owners_limits(call, err);
}

int op_resume(struct service_call *call, struct error *err)
{
    enum job_status status = job_status_get(call->job);
    if (check_steerer(call, err) < 0)
        return -1;
    if (!job_status_is_final(status) && refuse_subagent(call, "Resume that job.", err) < 0)
        return -1;
    int will_run = job_status_is_final(status) ? has_unread_work(call, err) : 1;
    if (will_run < 0 || call_prepare_run(call, will_run, err) < 0)
        return -1;
    if (status == JOB_PARKED && check_limits_unless_sent_to(call, err) < 0)
        return -1;
    if (status == JOB_PARKED && json_get(call->job, "attached") && post_detach(call, NULL, err) < 0)
        return -1;
    /* The message only puts the job in a server's queue, which the operator does not use. */
    if (status == JOB_PARKED && !call_is_operator(call) &&
        post(call, NULL, INBOX_RESUME, "", err) < 0)
        return -1;
    return op_get_job(call, err);
}

static int answer_approval(struct service_call *call, bool approved, struct error *err)
{
    const char *key = service_job_key(call);
    const char *waiting = json_string(json_get(call->job, "approval"), "id", "");
    struct answer answer = {.id = json_string(call->params, "id", waiting),
                            .by = call->caller.user,
                            .reason = param_text(call, "reason"),
                            .approved = approved};
    if (!call_is_operator(call) && access_check_answer(call->store, answer.by, key, err) < 0)
        return -1;
    if (!json_get(json_get(call->job, "approval"), "approvers") && check_steerer(call, err) < 0)
        return -1;
    /* The job is read first, because an approver may no longer see it once it has its answer. */
    if (op_get_job(call, err) < 0 || approval_answer(call->store, key, &answer, err) < 0)
        return -1;
    if (json_get(call->job, "owner")) {
        call->wakes_jobs = true;
        job_status_set(call->reply, JOB_QUEUED);
        json_set_string(call->reply, "reason", NULL);
    }
    cJSON_DeleteItemFromObjectCaseSensitive(call->reply, "approval");
    cJSON_DeleteItemFromObjectCaseSensitive(call->reply, "needs");
    cJSON_DeleteItemFromObjectCaseSensitive(call->reply, "needs_you");
    return 0;
}

int op_approve(struct service_call *call, struct error *err)
{
    return answer_approval(call, true, err);
}

int op_deny(struct service_call *call, struct error *err)
{
    return answer_approval(call, false, err);
}

/* Checks and audits a request for a terminal. The front end then hands the job a socket. */
int op_open_terminal(struct service_call *call, struct error *err)
{
    if (check_owner(call, err) < 0 || prepare_to_deliver(call, false, err) < 0)
        return -1;
    return audit_record(call->store, service_job_key(call), call->caller.user, "terminal", NULL,
                        err);
}
