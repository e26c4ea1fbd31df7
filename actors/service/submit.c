/* The operations that make jobs. Submitting an id again is safe: the same job is resumed or
 * returned, and a different one is refused. */

#include "actors/scheduler/config_snapshot.h"
#include "actors/service/internal.h"
#include "actors/service/job_spec.h"
#include "actors/vm/saved_state.h"
#include "store/inbox.h"
#include "store/job/follow_up.h"
#include "store/job/fork.h"
#include "store/job/spec.h"
#include "store/job/summary.h"
#include "store/job_access.h"
#include "store/queue.h"

#define DEFAULT_MAX_QUEUED 10000

static char *make_key(const struct service_call *call, struct error *err)
{
    const char *given = param_text(call, "id");
    if (given && spec_check_id(given, err) < 0)
        return NULL;
    char *id = given ? xstrdup(given) : spec_new_id();
    if (call_is_operator(call))
        return id;
    char *key = job_key_for_user(call->caller.account, id);
    free(id);
    return key;
}

static double max_queued(const struct service_call *call)
{
    return server_user_setting(call->config, call->caller.user, "queued", DEFAULT_MAX_QUEUED);
}

int call_queue_space(const struct service_call *call, int64_t *space, struct error *err)
{
    int64_t queued = 0;
    *space = INT64_MAX;
    if (call_is_operator(call))
        return 0;
    if (queue_length(call->store, call->caller.user, &queued, err) < 0)
        return -1;
    *space = (int64_t)max_queued(call) - queued;
    return 0;
}

int call_check_quotas(const struct service_call *call, const char *model, int64_t queue_space,
                      struct error *err)
{
    if (call_is_operator(call))
        return 0;
    if (queue_space <= 0)
        return error_set(err, ERR_QUOTA, "Wait for some of them.", "you have %.0f jobs queued",
                         max_queued(call));
    return call_check_budgets(call, model, err);
}

static int check_quotas(const struct service_call *call, const char *model, struct error *err)
{
    int64_t space;
    if (call_queue_space(call, &space, err) < 0 || call_check_storage(call, 0, err) < 0)
        return -1;
    return call_check_quotas(call, model, space, err);
}

bool call_asks_for_retry(const struct service_call *call, enum job_status status)
{
    const cJSON *name;
    cJSON_ArrayForEach(name, json_get(call->params, "retry"))
        if (job_status_parse(cJSON_GetStringValue(name)) == status)
            return true;
    return false;
}

static int retry(struct service_call *call, const char *key, const struct job_spec *spec,
                 struct error *err)
{
    if (check_quotas(call, or_empty(spec->model), err) < 0)
        return -1;
    int64_t id;
    char *text = job_spec_to_text(spec);
    int result = store_inbox_from(call->store, call->caller.user, key, INBOX_RETRY, text, &id, err);
    free(text);
    return result;
}

static int resubmit(struct service_call *call, const char *key, const struct job_spec *spec,
                    const cJSON *existing, struct error *err)
{
    int64_t id;
    if (!job_is_same_as_summary(spec, existing))
        return error_set(err, ERR_CONFLICT, "Choose another id, or remove that job.",
                         "the id \"%s\" belongs to a job with another task, project, agent, model, "
                         "check or effort",
                         job_id_of(key));
    enum job_status status = job_status_get(existing);
    if (status == JOB_PARKED)
        return store_inbox_from(call->store, call->caller.user, key, INBOX_RESUME, "", &id, err);
    return call_asks_for_retry(call, status) ? retry(call, key, spec, err) : 0;
}

/* Sets call->created, or else *existing if another request has just taken the key. */
static int create(struct service_call *call, const char *key, const struct job_spec *spec,
                  cJSON **existing, struct error *err)
{
    if (check_quotas(call, or_empty(spec->model), err) < 0)
        return -1;
    int made =
        follow_up_create(call->store, call->config, key, spec, param_text(call, "share"), err);
    if (made < 0)
        return -1;
    call->created = made;
    return made ? 0 : store_summary(call->store, key, existing, err);
}

static int enqueue(struct service_call *call, const char *key, const struct job_spec *spec,
                   struct error *err)
{
    const char *group = param_text(call, "share");
    cJSON *existing = NULL;
    if (group && access_check_group(call->store, call->caller.user, group, err) < 0)
        return -1;
    int result = store_summary(call->store, key, &existing, err);
    if (result == 0 && !existing)
        result = create(call, key, spec, &existing, err);
    if (result == 0 && !call->created)
        result = resubmit(call, key, spec, existing, err);
    cJSON_Delete(existing);
    if (result < 0)
        return -1;
    call->wakes_jobs = true;
    return call_reply_with_job(call, key, err);
}

/* The operator's job skips the store's queue, which would cost a sync before it could start. The
 * job's actor stores it, or compares it with the job that already has its key. */
static int hand_to_operator(struct service_call *call, const char *key, struct job_spec *spec,
                            const char *clone_url, struct error *err)
{
    struct local_caller *local = call->local;
    if (local->prepare_run(local, spec->agent, spec->model, err) < 0)
        return -1;
    if (job_spec_check_home(spec, call->params, err) < 0)
        return -1;
    string_set(&spec->out, local->out);
    if (spec->after && follow_up_create(call->store, call->config, key, spec, NULL, err) < 0)
        return -1;
    local->spec = job_spec_duplicate(spec);
    local->clone_url = xstrdup(clone_url);
    json_set_string(call->reply, "id", key);
    job_status_set(call->reply, JOB_QUEUED);
    json_set_string(call->reply, "project", spec->folder);
    return 0;
}

int op_submit(struct service_call *call, struct error *err)
{
    char *key = make_key(call, err), *clone_url = NULL;
    if (!key)
        return -1;
    struct job_spec *spec = NEW(struct job_spec);
    int result = job_spec_build(call, call->params, spec, &clone_url, err);
    if (result == 0 && call_is_operator(call))
        result = hand_to_operator(call, key, spec, clone_url, err);
    else if (result == 0)
        result = enqueue(call, key, spec, err);
    job_spec_free(spec);
    free(clone_url);
    free(key);
    return result;
}

static int fork_as(struct service_call *call, const char *key, struct error *err)
{
    struct fork fork = {.from = service_job_key(call),
                        .key = key,
                        .turn = (size_t)json_count(call->params, "turn", 0),
                        .text = param_text(call, "text"),
                        .owner = call->caller.user,
                        .preferences = call->params,
                        .prepare = saved_state_share};
    if ((fork.text && spec_check_text(fork.text, "message", err) < 0) ||
        job_spec_check_instructions(call->params, err) < 0 ||
        call_check_permissions(call, call->job, err) < 0 ||
        check_quotas(call, json_string(call->job, "model_entry", ""), err) < 0 ||
        call_prepare_run(call, true, err) < 0 ||
        (fork.text && call_check_allowed(call, &call->caller, call->job, err) < 0))
        return -1;
    if (call_is_operator(call))
        fork.out = call->local->out;
    if (fork_job(call->store, &fork, err) < 0)
        return -1;
    call->created = true;
    call->wakes_jobs = true;
    return call_reply_with_job(call, key, err);
}

int op_fork(struct service_call *call, struct error *err)
{
    char *key = make_key(call, err);
    int result = key ? fork_as(call, key, err) : -1;
    free(key);
    return result;
}
