#include <math.h>
#include <unistd.h>

#include "actors/service/internal.h"
#include "store/job/summary.h"
#include "store/job_access.h"
#include "store/permissions.h"

#define OPERATION_ROW(id, function, needs) [id] = {function, needs},

static const struct {
    int (*run)(struct service_call *call, struct error *err);
    unsigned needs;
} operations[] = {OPERATIONS(OPERATION_ROW)};

/* These reach the files, the network or the branches of the machine that runs the job. */
static const char *const operator_params[] = {"folder", "default_folder", "repo",  "include",
                                              "vm",     "mounts",         "setup", "allow",
                                              "branch", "image",          "env",   "relative_to"};

bool call_is_operator(const struct service_call *call)
{
    return call->local != NULL;
}

bool call_is_admin(const struct service_call *call)
{
    return call_is_operator(call) || call->caller.admin;
}

const char *service_job_key(const struct service_call *call)
{
    return json_string(call->job, "key", "");
}

const char *job_name_split(const char *name, char **owner)
{
    const char *slash = strrchr(name, '/');
    *owner = NULL;
    if (!slash)
        return name;
    if (*name == '@')
        name++;
    *owner = xmemdup(name, (size_t)(slash - name));
    return slash + 1;
}

cJSON *call_find_job(const struct service_call *call, const char *name, enum job_right right,
                     struct error *err)
{
    if (call_is_operator(call)) {
        cJSON *job = access_get_job(call->store, NULL, name, err);
        if (job)
            result_correct_status(job, call->store, name);
        return job;
    }
    char *owner;
    const char *id = job_name_split(name, &owner);
    cJSON *job = access_find_job(call->store, call->caller.user, id, owner, right, err);
    free(owner);
    return job;
}

static enum job_right right_for(unsigned needs)
{
    if (needs & NEEDS_CONTROL)
        return RIGHT_CONTROL;
    return needs & NEEDS_STEER ? RIGHT_STEER : RIGHT_READ;
}

int service_authorize(struct service_call *call, struct error *err)
{
    unsigned needs = operations[call->operation].needs;
    /* The store takes a missing user for the operator, so a front end must not be able to forget
     * its caller. */
    if (!call->caller.user && !call_is_operator(call))
        return error_set(err, ERR_DENIED, NULL, "the request has no caller");
    if (caller_check_suspension(&call->caller, err) < 0)
        return -1;
    if ((needs & NEEDS_ACCOUNT) && !call->caller.account)
        return error_set(err, ERR_DENIED, NULL, "only a server's user can do this");
    if ((needs & NEEDS_ADMIN) && !call_is_admin(call))
        return error_set(err, ERR_DENIED, NULL, "only an admin can do this");
    if (call->job || !(needs & (NEEDS_JOB | NEEDS_STEER | NEEDS_CONTROL)))
        return 0;
    call->job = call_find_job(call, call->job_name, right_for(needs), err);
    return call->job ? 0 : -1;
}

bool service_needs_fresh_caller(enum operation operation)
{
    return operations[operation].needs & (NEEDS_ADMIN | NEEDS_FRESH_CALLER);
}

int call_check_params(const struct service_call *call, const cJSON *params, struct error *err)
{
    /* A terminal's "vm" only chooses among the VMs that its job already has. */
    if (call_is_operator(call) || call->operation == OP_OPEN_TERMINAL)
        return 0;
    for (size_t i = 0; i < COUNT(operator_params); i++)
        if (json_get(params, operator_params[i]))
            return error_set(err, ERR_DENIED, NULL, "only the operator may give \"%s\"",
                             operator_params[i]);
    return 0;
}

/* A stored job keeps the config that it ran with, unless the operator names another. */
static int load_operator_config(struct service_call *call, struct error *err)
{
    return call->local->load_config(call->local, json_string(call->job, "config", NULL), err);
}

int service_run(struct service_call *call, struct error *err)
{
    if (service_authorize(call, err) < 0 || call_check_params(call, call->params, err) < 0)
        return -1;
    bool needs_config = operations[call->operation].needs & NEEDS_CONFIG;
    if (needs_config && call_is_operator(call) && load_operator_config(call, err) < 0)
        return -1;
    bool needs_space = operations[call->operation].needs & NEEDS_SPACE;
    if (needs_space && call_check_storage(call, call->data.size, err) < 0)
        return -1;
    call->reply = cJSON_CreateObject();
    return operations[call->operation].run(call, err);
}

void object_target_release(struct object_target *target)
{
    free(target->id);
    free(target->parent);
    *target = (struct object_target){0};
}

void service_call_release(struct service_call *call)
{
    caller_release(&call->caller);
    free(call->job_name);
    object_target_release(&call->target);
    free(call->request_id);
    cJSON_Delete(call->params);
    cJSON_Delete(call->form);
    buf_release(&call->data);
    cJSON_Delete(call->job);
    cJSON_Delete(call->reply);
    buf_release(&call->bytes);
    if (call->spool)
        close(call->spool);
    if (call->file)
        close(call->file);
}

int call_check_permissions(const struct service_call *call, const cJSON *job, struct error *err)
{
    if (call_is_operator(call))
        return 0;
    return permissions_check_job(call->store, call->config, &call->caller, job, err);
}

int call_prepare_run(struct service_call *call, bool needs_model, struct error *err)
{
    if (!call_is_operator(call))
        return 0;
    if (load_operator_config(call, err) < 0)
        return -1;
    if (!needs_model)
        return 0;
    return call->local->prepare_run(call->local, json_string(call->job, "agent", NULL),
                                    json_string(call->job, "model_entry", NULL), err);
}

const char *param_text(const struct service_call *call, const char *name)
{
    return json_string(call->params, name, NULL);
}

const char *param_required(const struct service_call *call, const char *name, struct error *err)
{
    const char *text = param_text(call, name);
    if (!text)
        error_fill(err, ERR_USAGE, NULL, "the request needs a %s", name);
    return text;
}

int param_count(const struct service_call *call, const char *name, int64_t min, int64_t max,
                int64_t *value, struct error *err)
{
    const cJSON *given = json_get(call->params, name);
    if (!given)
        return 0;
    double number = cJSON_GetNumberValue(given); /* NaN for anything but a number */
    if (number != floor(number) || number < (double)min || number > (double)max)
        return error_set(err, ERR_USAGE, NULL, "%s must be a whole number from %lld to %lld", name,
                         (long long)min, (long long)max);
    *value = json_count(call->params, name, 0);
    return 0;
}

int param_flag(const struct service_call *call, const char *name, bool *value, struct error *err)
{
    const cJSON *given = json_get(call->params, name);
    if (given && !cJSON_IsBool(given))
        return error_set(err, ERR_USAGE, NULL, "%s must be true or false", name);
    *value = json_bool(call->params, name, *value);
    return 0;
}
