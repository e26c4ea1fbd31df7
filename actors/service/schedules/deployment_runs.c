/* A deployment's run, by hand or from its schedule. The session, the run's record and the
 * schedule's are stored in one transaction, and so are a failed run and the pause that it causes.
 * Their ids come from the request or the due time, so a second attempt adds nothing. */
#include "actors/service/schedules/deployments.h"
#include "actors/service/schedules/firing.h"
#include "base/timestamp.h"
#include "store/job_key.h"

#define MAX_KEPT_RECORDS 50000 /* for each user */

struct attempt {
    struct service_call call; /* first, so that the hooks can find the rest */
    struct object deployment, record;
    struct firing *firing; /* NULL for a run by hand */
    const char *error_type;
};

static void attempt_release(struct attempt *attempt)
{
    service_call_release(&attempt->call);
    object_release(&attempt->deployment);
    object_release(&attempt->record);
}

static void init_record(struct attempt *attempt)
{
    object_init(&attempt->record, &attempt->call, &deployment_run_kind, NULL, "");
    cJSON *data = attempt->record.data;
    object_copy_given(data, attempt->deployment.data, "agent");
    json_set_string(data, "deployment_id", attempt->deployment.id);
    json_set(data, "session_id", NULL);
    json_set(data, "error", NULL);
    cJSON *trigger = json_set(data, "trigger_context", cJSON_CreateObject());
    json_set_string(trigger, "type", attempt->firing ? "schedule" : "manual");
    if (attempt->firing)
        json_set_string(trigger, "scheduled_at", timestamp_format(attempt->firing->run.due).text);
}

static void write_record(struct service_call *call, const struct object_change *change,
                         struct connection *writing)
{
    const struct attempt *attempt = (const struct attempt *)call;
    const struct firing *firing = attempt->firing;
    char *key = deployment_schedule_key(attempt->deployment.id);
    objects_insert(writing, &attempt->record);
    objects_trim(writing, attempt->record.owner, attempt->record.type, MAX_KEPT_RECORDS);
    if (firing)
        schedule_run_finish(call->store, writing, key, &firing->run);
    else if (change->object.job)
        schedule_set_manual_job(writing, key, change->object.job);
    free(key);
}

static int prepare_session(struct service_call *call, struct object_change *change,
                           struct error *err)
{
    const struct attempt *attempt = (const struct attempt *)call;
    json_set_string(change->object.data, "deployment_id", attempt->deployment.id);
    json_set_string(attempt->record.data, "session_id", change->object.id);
    change->write = write_record;
    return session_kind.prepare(call, change, err);
}

static int create_session(struct attempt *attempt, struct error *err)
{
    struct service_call *call = &attempt->call;
    if (run_check_references(call, &attempt->deployment, &attempt->error_type, err) < 0)
        return -1;
    call->params = deployment_session_params(call, &attempt->deployment, err);
    call->target.type = session_kind.type;
    return call->params ? object_create(call, prepare_session, err) : -1;
}

static void aim_at_deployment(struct attempt *attempt)
{
    attempt->call.target.type = deployment_kind.type;
    string_set(&attempt->call.target.id, attempt->deployment.id);
}

/* If the deployment has changed since the run read it, the cause may be gone. */
static int prepare_failure(struct service_call *call, struct object_change *change,
                           struct error *err)
{
    (void)err;
    const struct attempt *attempt = (const struct attempt *)call;
    change->write = write_record;
    if (!attempt->firing || !run_error_pauses(attempt->error_type) ||
        !json_equal(change->object.data, attempt->deployment.data))
        return 0;
    cJSON *reason = json_set(change->object.data, "paused_reason", cJSON_CreateObject());
    json_set_string(reason, "type", "error");
    json_set_string(json_set(reason, "error", cJSON_CreateObject()), "type", attempt->error_type);
    return 0;
}

static int record_failure(struct attempt *attempt, const struct error *failure, struct error *err)
{
    char *message = error_text(failure);
    cJSON *error = json_set(attempt->record.data, "error", cJSON_CreateObject());
    attempt->error_type = or_default(attempt->error_type, run_error_type(failure));
    json_set_string(error, "type", attempt->error_type);
    json_set_string(error, "message", message);
    json_set(attempt->record.data, "session_id", NULL);
    free(message);
    aim_at_deployment(attempt);
    return object_change(&attempt->call, prepare_failure, err);
}

static int run_by_hand(struct attempt *attempt, struct error *err)
{
    if (attempt->deployment.archived)
        return error_set(err, ERR_USAGE, "Create a new one.", "the deployment is archived");
    if (create_session(attempt, err) == 0)
        return 0;
    struct error failure = *err;
    return firing_may_pass(&failure) ? -1 : record_failure(attempt, &failure, err);
}

static int reply_with_record(struct service_call *call, const char *id, struct error *err)
{
    struct object record = {0};
    int result = object_find(call, &deployment_run_kind, id, &record, err);
    if (result == 0)
        result = object_reply(call, &record, err);
    object_release(&record);
    return result;
}

int op_run_deployment(struct service_call *call, struct error *err)
{
    struct attempt attempt = {.call = {.store = call->store,
                                       .config = call->config,
                                       .caller = call->caller,
                                       .cancelled = call->cancelled,
                                       .request_id = xstrdup(call->request_id),
                                       .is_retry = call->is_retry}};
    int result = object_find_target(call, &attempt.deployment, err);
    if (result == 0) {
        init_record(&attempt);
        result = reply_with_record(call, attempt.record.id, err);
        if (result < 0 && err->kind == ERR_NOT_FOUND && run_by_hand(&attempt, err) == 0)
            result = reply_with_record(call, attempt.record.id, err);
    }
    call->wakes_jobs = attempt.call.wakes_jobs;
    attempt.call.caller = (struct caller){0}; /* it was borrowed */
    attempt_release(&attempt);
    return result;
}

static char *request_id_of(const struct firing *firing)
{
    return xformat("%s %.0f", firing->key, firing->run.due);
}

static int name_job(struct firing *firing, struct error *err)
{
    (void)err;
    struct service_call call = {.request_id = request_id_of(firing)};
    char *id = object_new_id(&call, session_kind.id_prefix, "");
    firing->run.job = job_key_for_user(firing->schedule.owner, id);
    free(call.request_id);
    free(id);
    return 0;
}

/* Reads the deployment, and makes its owner the caller, with the rights that they have now. Fails
 * with ERR_NOT_FOUND if the owner has been removed, which deletes their deployments. */
static int find_deployment(struct attempt *attempt, struct error *err)
{
    struct service_call *call = &attempt->call;
    char *account = job_account_of(attempt->firing->run.job);
    char *user = xmemdup(account, strcspn(account, ":"));
    bool is_found = users_get(call->store, user, &call->caller, err) == 0 &&
                    object_find(call, &deployment_kind, attempt->firing->key + 1,
                                &attempt->deployment, err) == 0;
    free(account);
    free(user);
    return is_found ? 0 : -1;
}

static int run_as_scheduled(struct attempt *attempt, const char *running, struct error *err)
{
    struct firing *firing = attempt->firing;
    struct error failure;
    init_record(attempt);
    if (running) {
        firing_skip(firing, running);
        error_fill(&failure, ERR_BUSY, NULL, "skipped: %s", firing->run.reason);
        return record_failure(attempt, &failure, err);
    }
    firing->run.outcome = RUN_STARTED;
    if (create_session(attempt, &failure) == 0)
        return 0;
    *err = failure;
    return firing_fail(firing, &failure) < 0 ? -1 : record_failure(attempt, &failure, err);
}

/* An agent's deployments are archived with it, apart from one that was being created just then. */
static int archive_if_agent_is(struct attempt *attempt, struct error *err)
{
    struct object agent = {0};
    struct object *deployment = &attempt->deployment;
    const char *id = json_string(json_get(deployment->data, "agent"), "id", "");
    int result = object_find(&attempt->call, &agent_kind, id, &agent, err);
    if (result == 0 && agent.archived && !deployment->archived) {
        aim_at_deployment(attempt);
        result = op_archive_object(&attempt->call, err);
        if (result == 0)
            deployment->archived = agent.archived;
    }
    object_release(&agent);
    return result;
}

/* For a deployment that was stopped just after its run had begun. It gets no record. */
static int drop(struct firing *firing, const struct caller *owner, struct error *err)
{
    const char *reason = "the deployment has been paused, archived or deleted";
    if (owner->is_disabled)
        reason = "its owner is disabled";
    else if (owner->is_suspended)
        reason = "the sign-on provider no longer confirms its owner";
    firing->run.outcome = RUN_SKIPPED;
    firing->run.reason = xstrdup(reason);
    return firing_finish(firing, err);
}

static int start(struct firing *firing, const char *running, struct error *err)
{
    struct attempt attempt = {.call = {.store = firing->store,
                                       .config = firing->config,
                                       .cancelled = firing->cancelled,
                                       .request_id = request_id_of(firing)},
                              .firing = firing};
    const struct object *deployment = &attempt.deployment;
    int result = find_deployment(&attempt, err);
    bool is_gone = result < 0 && err->kind == ERR_NOT_FOUND;
    if (result == 0)
        result = archive_if_agent_is(&attempt, err);
    if (is_gone || attempt.call.caller.is_suspended || deployment->archived ||
        json_get(deployment->data, "paused_reason"))
        result = drop(firing, &attempt.call.caller, err);
    else if (result == 0)
        result = run_as_scheduled(&attempt, running, err);
    attempt_release(&attempt);
    return result;
}

const struct schedule_kind deployment_schedule_kind = {name_job, start};

static int present(const struct service_call *call, const struct object *record, cJSON *shown,
                   struct error *err)
{
    (void)call;
    (void)record;
    (void)err;
    cJSON_DeleteItemFromObjectCaseSensitive(shown, "updated_at");
    cJSON_DeleteItemFromObjectCaseSensitive(shown, "archived_at");
    return 0;
}

static bool matches(const cJSON *params, const cJSON *shown)
{
    const char *trigger = json_string(json_get(shown, "trigger_context"), "type", NULL);
    const char *deployment = json_string(shown, "deployment_id", NULL);
    bool has_error = json_get(shown, "error") != NULL;
    return object_param_matches(params, "deployment_id", deployment) &&
           object_param_matches(params, "trigger_type", trigger) &&
           json_bool(params, "has_error", has_error) == has_error;
}

const struct object_kind deployment_run_kind = {
    .type = "deployment_run", .id_prefix = "drun", .present = present, .matches = matches};
