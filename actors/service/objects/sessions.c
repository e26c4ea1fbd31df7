#include "actors/service/objects/sessions.h"

#include <math.h>
#include <unistd.h>

#include "actors/scheduler/remove_job.h"
#include "actors/service/objects/agents.h"
#include "actors/service/objects/multiagent.h"
#include "actors/service/objects/network.h"
#include "actors/service/objects/outcomes.h"
#include "actors/service/objects/resources.h"
#include "base/clock.h"
#include "config/definition.h"
#include "store/job/spec.h"
#include "store/job/summary.h"
#include "store/stored_secret.h"

/* A job keeps its lock for a moment after it has logged its end. */
#define LOCK_WAIT_S 10
#define LOCK_POLL_US 2000

char *session_event_id(const char *key, const char *label)
{
    char *seed = xformat("%s %s", key, label);
    struct hash hash = hash_of(seed, strlen(seed));
    free(seed);
    return xformat("sevt_%.24s", hash_hex(&hash).text);
}

char *session_call_event_id(const char *key, const char *call)
{
    char *label = xformat("call %s", call), *id = session_event_id(key, label);
    free(label);
    return id;
}

void session_add_event(const struct service_call *call, struct object_change *change, cJSON *event,
                       const char *label)
{
    char *id = object_new_id(call, "sevt", label);
    cJSON *data = cJSON_CreateObject();
    json_set_string(event, "id", id);
    cJSON_AddItemReferenceToObject(data, "event", event);
    inbox_batch_add_json(&change->mail, INBOX_CLIENT, data);
    cJSON_Delete(data);
    free(id);
}

static cJSON *money(double usd)
{
    cJSON *amount = cJSON_CreateObject();
    char *cents = xformat("%lld", llround(usd * 100));
    json_set_string(amount, "amount", cents);
    free(cents);
    json_set_string(amount, "currency", "USD");
    return amount;
}

cJSON *session_budget(double usd)
{
    if (usd <= 0 || usd >= NO_BUDGET_USD)
        return NULL;
    cJSON *budget = cJSON_CreateObject();
    json_set_string(budget, "type", "limit");
    json_set(budget, "max_list_cost", money(usd));
    return budget;
}

cJSON *session_usage(const cJSON *given, double seconds)
{
    struct usage usage = usage_from_json(given);
    cJSON *shown = cJSON_CreateObject();
    cJSON *written = json_set(shown, "cache_creation", cJSON_CreateObject());
    json_set_number(written, "ephemeral_1h_input_tokens", (double)usage.written_1h);
    json_set_number(written, "ephemeral_5m_input_tokens",
                    (double)MAX(usage.written - usage.written_1h, 0));
    json_set_number(shown, "cache_read_input_tokens", (double)usage.cached);
    json_set_number(shown, "input_tokens",
                    (double)MAX(usage.input - usage.cached - usage.written, 0));
    json_set_number(shown, "output_tokens", (double)usage.output);
    json_set(shown, "list_cost", usage.unpriced ? NULL : money(usage.usd));
    json_set_number(shown, "active_seconds", seconds);
    return shown;
}

static bool is_about_to_run(const cJSON *job, const struct list *mail)
{
    bool is_interrupted = list_has(mail, inbox_type_name(INBOX_THREAD)) ||
                          list_has(mail, inbox_type_name(INBOX_CANCEL));
    return list_has(mail, inbox_type_name(INBOX_SEND)) ||
           list_has(mail, inbox_type_name(INBOX_SEND_IMAGES)) ||
           list_has(mail, inbox_type_name(INBOX_ANSWER)) ||
           (is_interrupted && job_status_get(job) == JOB_PARKED) ||
           (list_has(mail, inbox_type_name(INBOX_USD)) &&
            json_bool(json_get(job, "defined"), "ended_by_usd", false));
}

static const char *status_of(const cJSON *job, const struct list *mail)
{
    enum job_status status = job_status_get(job);
    if (status == JOB_RUNNING || is_about_to_run(job, mail))
        return "running";
    return status == JOB_PARKED && !json_get(job, "approval") ? "rescheduling" : "idle";
}

/* The inbox is read first, so that a message is seen either there or by its effect. */
const char *session_status(const struct service_call *call, const struct object *session,
                           cJSON **job, struct error *err)
{
    struct list mail = {0};
    const char *status = NULL;
    *job = NULL;
    if (store_inbox_types(call->store, session->job, &mail, err) == 0 &&
        store_summary(call->store, session->job, job, err) == 0) {
        if (*job)
            status = status_of(*job, &mail);
        else
            error_fill(err, ERR_NOT_FOUND, NULL, "there is no session \"%s\"", session->id);
    }
    list_release(&mail);
    return status;
}

static int present(const struct service_call *call, const struct object *session, cJSON *shown,
                   struct error *err)
{
    cJSON *job;
    const char *status = session_status(call, session, &job, err);
    if (!status)
        return -1;
    double seconds = json_number(job, "seconds", 0);
    double end = session->archived ? session->archived : clock_wall();
    json_set_string(shown, "status", session->archived ? "terminated" : status);
    json_set(shown, "usage", session_usage(json_get(json_get(job, "defined"), "usage"), seconds));
    cJSON *stats = json_set(shown, "stats", cJSON_CreateObject());
    json_set_number(stats, "active_seconds", seconds);
    json_set_number(stats, "duration_seconds", round((end - session->created) * 1000) / 1000);
    json_set(shown, "outcome_evaluations", outcomes_show(call, session, job, err));
    object_set_default(shown, "resources", "[]");
    resources_hide_private(json_get(shown, "resources"));
    cJSON_Delete(job);
    return json_get(shown, "outcome_evaluations") ? 0 : -1;
}

static int require_idle(const struct service_call *call, const struct object *session,
                        struct error *err)
{
    cJSON *job;
    const char *status = session_status(call, session, &job, err);
    cJSON_Delete(job);
    if (!status)
        return -1;
    if (!streq(status, "idle"))
        return error_set(err, ERR_USAGE, "Wait until it is idle, or send user.interrupt.",
                         "the session is %s", status);
    return 0;
}

static int read_budget(const cJSON *budget, double *usd, struct error *err)
{
    const char *cents = json_string(json_get(budget, "max_list_cost"), "amount", "");
    *usd = strtod(cents, NULL) / 100;
    if (*cents == '0' || cents[strspn(cents, "0123456789")] || *usd <= 0 || *usd >= NO_BUDGET_USD)
        return error_set(err, ERR_USAGE, "Give cents, such as \"2500\" for $25.",
                         "budget.max_list_cost.amount: \"%.40s\" is not a positive whole number",
                         cents);
    return 0;
}

/* Sets spec->usd from the session's budget, if it has one. */
static int check_budget(const struct service_call *call, const cJSON *budget, struct job_spec *spec,
                        struct error *err)
{
    struct agent_limits limits;
    char *model = xstrdup(spec->model);
    int result = spec_resolve_agent(spec, call->config, model, &limits, err);
    free(model);
    if (result < 0 || (budget && read_budget(budget, &spec->usd, err) < 0))
        return -1;
    if (spec->usd > limits.usd)
        return error_set(err, ERR_DENIED, "Give a lower one, or ask the operator for more.",
                         "budget: this server allows a session at most $%g", limits.usd);
    if ((budget || limits.has_usd_amount) &&
        (spec_check_prices(call->config, spec->model, err) < 0 ||
         multiagent_check_prices(call->config, spec->definition, err) < 0)) {
        error_context(err, "model_not_budgetable");
        return -1;
    }
    return 0;
}

static int make_spec(const struct service_call *call, const struct object *session,
                     struct job_spec *spec, struct error *err)
{
    const cJSON *model = json_get(json_get(session->data, "agent"), "model");
    string_set(&spec->owner, call->caller.user);
    string_set(&spec->account, call->caller.account);
    string_set(&spec->agent, definition_base_agent(call->config, call->caller.user));
    string_set(&spec->effort, json_string(json_get(model, "effort"), "type", NULL));
    string_set(&spec->model, agent_find_model(call, json_string(model, "id", ""), err));
    spec->definition = spec->model ? session_define(call, session, err) : NULL;
    if (!spec->definition)
        return -1;
    return check_budget(call, json_get(session->data, "budget"), spec, err);
}

/* Returns the summary of the new job. */
static cJSON *add_idle_job(const struct service_call *call, const struct job_spec *spec,
                           struct object_change *change)
{
    struct job_state state = {0};
    struct append *append = &change->job;
    cJSON *end = cJSON_CreateObject();
    job_status_set(end, JOB_DONE);
    json_set_string(end, "reason", "it waits for its first message");
    json_set_bool(end, "awaits_task", true);
    append->key = xstrdup(change->object.job);
    state_append(&state, append, EVENT_START, spec_start_event(spec, call->config, 1));
    state_append(&state, append, EVENT_END, end);
    cJSON *summary = result_summary(&state, append->key);
    append->summary = json_text(summary);
    append->status = state.status;
    state_release(&state);
    return summary;
}

static int set_agent_and_environment(const struct service_call *call, cJSON *data,
                                     struct error *err)
{
    struct object environment = {0};
    cJSON *agent = agent_resolve(call, json_get(call->params, "agent"), err);
    if (!agent)
        return -1;
    json_set(data, "agent", agent);
    int result = object_find_active(call, &environment_kind, param_text(call, "environment_id"),
                                    &environment, err);
    json_set(data, "_environment", cJSON_Duplicate(json_get(environment.data, "config"), true));
    object_release(&environment);
    return result;
}

static int prepare_new(struct service_call *call, struct object_change *change, struct error *err)
{
    static const char *const copied[] = {"environment_id", "title", "budget", "vault_ids"};
    struct job_spec spec = {0};
    cJSON *data = change->object.data;
    change->object.job = job_key_for_user(call->caller.account, change->object.id);
    for (size_t i = 0; i < COUNT(copied); i++)
        object_copy_given(data, call->params, copied[i]);
    object_set_default(data, "title", "null");
    object_set_default(data, "deployment_id", "null");
    object_set_default(data, "budget", "null");
    object_set_default(data, "metadata", "{}");
    object_set_default(data, "vault_ids", "[]");
    object_set_default(data, "async_tools", "{\"type\": \"disabled\"}");
    int result = set_agent_and_environment(call, data, err);
    if (result == 0)
        result = vaults_check_ids(call, json_get(data, "vault_ids"), err);
    if (result == 0)
        result = resources_add_given(call, change, err);
    if (result == 0)
        result = make_spec(call, &change->object, &spec, err);
    if (result == 0) {
        cJSON *job = add_idle_job(call, &spec, change);
        result =
            session_take_events(call, change, job, json_get(call->params, "initial_events"), err);
        cJSON_Delete(job);
    }
    job_spec_release(&spec);
    return result;
}

static int check_raised(const struct service_call *call, const struct object *session, double usd,
                        struct error *err)
{
    cJSON *job;
    int result = session_status(call, session, &job, err) ? 0 : -1;
    double spent = json_number(json_get(job, "usage"), "usd", 0);
    if (result == 0 && usd <= spent)
        result = error_set(err, ERR_USAGE, "Give more than that.",
                           "budget_not_raised: the session has cost $%.4f already", spent);
    cJSON_Delete(job);
    return result;
}

static int update_budget(const struct service_call *call, struct object_change *change,
                         struct error *err)
{
    struct job_spec spec = {0};
    int result = make_spec(call, &change->object, &spec, err);
    cJSON *usd = cJSON_CreateNumber(spec.usd ? spec.usd : NO_BUDGET_USD);
    if (result == 0)
        result = check_raised(call, &change->object, usd->valuedouble, err);
    inbox_batch_add_json(&change->mail, INBOX_USD, usd);
    cJSON_Delete(usd);
    job_spec_release(&spec);
    return result;
}

/* Returns what has changed, as a session.updated event. */
static cJSON *describe_update(const struct object_change *change)
{
    static const char *const keys[] = {"title", "metadata", "budget", "agent"};
    cJSON *event = cJSON_CreateObject();
    for (size_t i = 0; i < COUNT(keys); i++)
        if (!json_equal(cJSON_GetObjectItemCaseSensitive(change->object.data, keys[i]),
                        cJSON_GetObjectItemCaseSensitive(change->old->data, keys[i])))
            object_copy_given(event, change->object.data, keys[i]);
    return event;
}

static int post_update(struct service_call *call, struct object_change *change, cJSON *event,
                       struct error *err)
{
    if (!event->child)
        return 0;
    json_set_string(event, "type", "session.updated");
    session_add_event(call, change, event, "update");
    if (json_get(event, "agent") &&
        (require_idle(call, change->old, err) < 0 || session_redefine(call, change, err) < 0))
        return -1;
    return cJSON_HasObjectItem(event, "budget") ? update_budget(call, change, err) : 0;
}

static int prepare_update(struct service_call *call, struct object_change *change,
                          struct error *err)
{
    cJSON *data = change->object.data;
    const cJSON *agent = json_get(call->params, "agent");
    object_copy_given(data, call->params, "title");
    object_copy_given(data, call->params, "budget");
    if (agent && (agent_apply(call, agent, json_get(data, "agent"), err) < 0 ||
                  multiagent_expand(call, json_get(data, "agent"), err) < 0))
        return -1;
    cJSON *event = describe_update(change);
    int result = post_update(call, change, event, err);
    cJSON_Delete(event);
    return result;
}

static int prepare(struct service_call *call, struct object_change *change, struct error *err)
{
    return change->old ? prepare_update(call, change, err) : prepare_new(call, change, err);
}

/* The cancel closes any call that still waits for an answer. */
static int prepare_archive(struct service_call *call, struct object_change *change,
                           struct error *err)
{
    if (require_idle(call, change->old, err) < 0)
        return -1;
    stored_secret_purge(&change->object);
    cJSON *event = cJSON_CreateObject();
    json_set_string(event, "type", "session.status_terminated");
    session_add_event(call, change, event, "archive");
    inbox_batch_add(&change->mail, INBOX_CANCEL, "the session was archived");
    cJSON_Delete(event);
    return 0;
}

/* The job of a session that has just been archived may still be closing its calls. */
static int remove_with_job(struct service_call *call, const struct object *session,
                           struct error *err)
{
    struct error warning; /* a VM that is left is found by the next sweep */
    double deadline = clock_steady() + LOCK_WAIT_S;
    while (session->archived || require_idle(call, session, err) == 0) {
        if (remove_job(call->store, call->caller.user, session->job, &warning, err) == 0)
            return 0;
        if (err->kind != ERR_BUSY || clock_steady() > deadline)
            break;
        usleep(LOCK_POLL_US);
    }
    return -1;
}

static bool has_resource(const cJSON *shown, const char *key, const char *id)
{
    const cJSON *resource;
    cJSON_ArrayForEach(resource, json_get(shown, "resources"))
        if (streq(json_string(resource, key, NULL), id))
            return true;
    return false;
}

static bool matches(const cJSON *params, const cJSON *shown)
{
    const cJSON *agent = json_get(shown, "agent");
    const char *store = json_string(params, "memory_store_id", NULL);
    int64_t version = json_count(agent, "version", 0);
    return object_param_matches(params, "agent_id", json_string(agent, "id", NULL)) &&
           (!json_get(params, "agent_id") ||
            json_count(params, "agent_version", version) == version) &&
           object_param_matches(params, "statuses", json_string(shown, "status", NULL)) &&
           object_param_matches(params, "deployment_id",
                                json_string(shown, "deployment_id", NULL)) &&
           (!store || has_resource(shown, "memory_store_id", store));
}

const struct object_kind session_kind = {.type = "session",
                                         .id_prefix = "sesn",
                                         .deleted_type = "session_deleted",
                                         .prepare = prepare,
                                         .prepare_archive = prepare_archive,
                                         .remove = remove_with_job,
                                         .present = present,
                                         .matches = matches};
