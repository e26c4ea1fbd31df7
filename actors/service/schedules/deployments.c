#include "actors/service/schedules/deployments.h"

#include "actors/service/objects/agents.h"
#include "base/clock.h"
#include "base/cron.h"
#include "base/timestamp.h"
#include "store/audit.h"
#include "store/schedules.h"
#include "store/stored_secret.h"

#define MAX_DEPLOYMENTS 1000
#define UPCOMING 5
#define TOKEN "authorization_token"

/* What each session gets. */
static const char *const session_keys[] = {
    "agent", "environment_id", "initial_events", "resources", "vault_ids", "budget", "async_tools"};

char *deployment_schedule_key(const char *id)
{
    return xformat("/%s", id);
}

/* Moves each token out of the resources, which are shown. */
static int seal_tokens(const struct service_call *call, struct object *deployment,
                       struct error *err)
{
    cJSON *resource;
    size_t index = 0;
    stored_secret_purge(deployment);
    cJSON_ArrayForEach(resource, json_get(deployment->data, "resources")) {
        const char *token = json_string(resource, TOKEN, "");
        if (*token &&
            stored_secret_set(call->store, deployment, number_key(index).text, token, err) < 0)
            return -1;
        cJSON_DeleteItemFromObjectCaseSensitive(resource, TOKEN);
        index++;
    }
    return 0;
}

static int open_token(const struct service_call *call, const struct object *deployment,
                      const char *name, cJSON *resource, struct error *err)
{
    if (!stored_secret_exists(deployment, name))
        return 0;
    char *token = stored_secret_get(call->store, deployment, name, NULL, err);
    if (!token)
        return -1;
    json_set_string(resource, TOKEN, token);
    free(token);
    return 0;
}

static int open_tokens(const struct service_call *call, const struct object *deployment,
                       cJSON *resources, struct error *err)
{
    cJSON *resource;
    size_t index = 0;
    cJSON_ArrayForEach(resource, resources)
        if (open_token(call, deployment, number_key(index++).text, resource, err) < 0)
            return -1;
    return 0;
}

cJSON *deployment_session_params(const struct service_call *call, const struct object *deployment,
                                 struct error *err)
{
    cJSON *params = cJSON_CreateObject();
    for (size_t i = 0; i < COUNT(session_keys); i++)
        object_copy_given(params, deployment->data, session_keys[i]);
    json_set_string(params, "title", json_string(deployment->data, "name", ""));
    if (open_tokens(call, deployment, json_get(params, "resources"), err) == 0)
        return params;
    cJSON_Delete(params);
    return NULL;
}

/* Prepares a session and drops it, so that a deployment is refused for whatever its sessions would
 * be. A quota is left to each run. */
static int try_session(const struct service_call *call, const struct object *deployment,
                       struct error *err)
{
    struct service_call trial = {.store = call->store,
                                 .config = call->config,
                                 .caller = call->caller,
                                 .cancelled = call->cancelled,
                                 .target = {.type = session_kind.type},
                                 .params = deployment_session_params(call, deployment, err)};
    int result = trial.params ? object_try_create(&trial, err) : -1;
    cJSON_Delete(trial.params);
    cJSON_Delete(trial.reply);
    return result < 0 && err->kind != ERR_QUOTA ? -1 : 0;
}

static int pin_agent(const struct service_call *call, cJSON *data, struct error *err)
{
    static const char *const keys[] = {"id", "type", "version"};
    cJSON *agent = agent_resolve(call, json_get(call->params, "agent"), err);
    if (!agent)
        return -1;
    cJSON *reference = json_set(data, "agent", cJSON_CreateObject());
    for (size_t i = 0; i < COUNT(keys); i++)
        object_copy_given(reference, agent, keys[i]);
    cJSON_Delete(agent);
    return 0;
}

static int copy_settings(const cJSON *params, cJSON *data, struct error *err)
{
    static const char *const needed[] = {"name", "agent", "environment_id", "initial_events",
                                         "async_tools"};
    static const char *const optional[] = {"description", "resources", "vault_ids", "budget",
                                           "schedule"};
    for (size_t i = 0; i < COUNT(needed); i++) {
        if (cJSON_IsNull(cJSON_GetObjectItemCaseSensitive(params, needed[i])))
            return error_set(err, ERR_USAGE, "Leave it out to keep it.", "%s cannot be null",
                             needed[i]);
        object_copy_given(data, params, needed[i]);
    }
    for (size_t i = 0; i < COUNT(optional); i++)
        object_copy_given(data, params, optional[i]);
    if (!*json_string(data, "description", ""))
        json_set(data, "description", NULL);
    if (!json_get(data, "budget"))
        cJSON_DeleteItemFromObjectCaseSensitive(data, "budget");
    object_set_default(data, "async_tools", "{\"type\": \"disabled\"}");
    object_set_default(data, "metadata", "{}");
    object_set_default(data, "resources", "[]");
    object_set_default(data, "vault_ids", "[]");
    object_set_default(data, "schedule", "null");
    object_set_default(data, "paused_reason", "null");
    return 0;
}

static int next_times(const cJSON *schedule, double *times, size_t count, struct error *err)
{
    if (cron_next(json_string(schedule, "expression", ""), json_string(schedule, "timezone", ""),
                  clock_wall(), times, count, err) == 0)
        return 0;
    error_context(err, "schedule");
    return -1;
}

static int check_schedule(const cJSON *data, struct error *err)
{
    double next;
    return json_get(data, "schedule") ? next_times(json_get(data, "schedule"), &next, 1, err) : 0;
}

static bool changes_sessions(const cJSON *params)
{
    for (size_t i = 0; i < COUNT(session_keys); i++)
        if (json_get(params, session_keys[i]))
            return true;
    return false;
}

static int prepare(struct service_call *call, struct object_change *change, struct error *err)
{
    const cJSON *params = call->params;
    cJSON *data = change->object.data;
    if (copy_settings(params, data, err) < 0 || check_schedule(data, err) < 0 ||
        (json_get(params, "agent") && pin_agent(call, data, err) < 0) ||
        (cJSON_HasObjectItem(params, "resources") && seal_tokens(call, &change->object, err) < 0))
        return -1;
    return changes_sessions(params) ? try_session(call, &change->object, err) : 0;
}

static int prepare_archive(struct service_call *call, struct object_change *change,
                           struct error *err)
{
    (void)call;
    (void)err;
    stored_secret_purge(&change->object);
    return 0;
}

static void write_schedule(const struct object *deployment, struct connection *writing)
{
    const cJSON *given = json_get(deployment->data, "schedule");
    struct schedule schedule = {.key = deployment_schedule_key(deployment->id),
                                .owner = xstrdup(deployment->owner),
                                .cron = xstrdup(json_string(given, "expression", "")),
                                .timezone = xstrdup(json_string(given, "timezone", ""))};
    struct error err; /* the schedule has been checked, so its zone is loaded */
    if (!given || deployment->archived)
        schedule_remove(writing, schedule.key);
    else if (json_get(deployment->data, "paused_reason") ||
             next_times(given, &schedule.due, 1, &err) == 0)
        schedule_put(writing, &schedule);
    schedule_release(&schedule);
}

static void write_change(struct service_call *call, const struct object_change *change,
                         struct connection *writing)
{
    (void)call;
    write_schedule(&change->object, writing);
}

void deployments_follow_agent(struct service_call *call, const struct object_change *change,
                              struct connection *writing)
{
    struct object_filter filter = {.owner = change->object.owner, .type = deployment_kind.type};
    struct objects found = {0};
    if (change->object.archived)
        objects_list_in(writing, &filter, &found);
    for (struct object *at = found.items; at && at < found.items + found.count; at++) {
        if (!streq(json_string(json_get(at->data, "agent"), "id", ""), change->object.id))
            continue;
        at->archived = change->object.archived;
        at->updated = at->archived;
        stored_secret_purge(at);
        objects_update(writing, at);
        write_schedule(at, writing);
        audit_write(call->store, writing, NULL, call->caller.user, "object_archive",
                    audit_data("type", at->type, "id", at->id, NULL));
    }
    objects_release(&found);
}

static int present_schedule(const struct service_call *call, const struct object *deployment,
                            cJSON *schedule, struct error *err)
{
    double times[UPCOMING];
    struct schedule_run last = {0};
    size_t count = deployment->archived ? 0 : UPCOMING;
    if (count && next_times(schedule, times, count, err) < 0)
        return -1;
    cJSON *upcoming = json_set(schedule, "upcoming_runs_at", cJSON_CreateArray());
    for (size_t i = 0; i < count; i++)
        cJSON_AddItemToArray(upcoming, cJSON_CreateString(timestamp_format(times[i]).text));
    char *key = deployment_schedule_key(deployment->id);
    int result = schedule_run_find(call->store, key, RUN_STARTED, &last, err);
    struct timestamp time = timestamp_format(last.time);
    json_set_string(schedule, "last_run_at", last.due ? time.text : NULL);
    schedule_run_release(&last);
    free(key);
    return result;
}

static int present(const struct service_call *call, const struct object *deployment, cJSON *shown,
                   struct error *err)
{
    cJSON *schedule = json_get(shown, "schedule");
    if (deployment->archived)
        json_set(shown, "paused_reason", NULL);
    json_set_string(shown, "status", json_get(shown, "paused_reason") ? "paused" : "active");
    return schedule ? present_schedule(call, deployment, schedule, err) : 0;
}

static bool matches(const cJSON *params, const cJSON *shown)
{
    const char *agent = json_string(json_get(shown, "agent"), "id", NULL);
    return object_param_matches(params, "agent_id", agent) &&
           object_param_matches(params, "status", json_string(shown, "status", NULL));
}

const struct object_kind deployment_kind = {.type = "deployment",
                                            .id_prefix = "depl",
                                            .max_count = MAX_DEPLOYMENTS,
                                            .prepare = prepare,
                                            .prepare_archive = prepare_archive,
                                            .write = write_change,
                                            .present = present,
                                            .matches = matches};

int op_list_deployments(struct service_call *call, struct error *err)
{
    if (param_text(call, "status") && json_bool(call->params, "include_archived", false))
        return error_set(err, ERR_USAGE, "Leave one out.",
                         "status cannot be combined with include_archived");
    return op_list_objects(call, err);
}

static int prepare_pause(struct service_call *call, struct object_change *change, struct error *err)
{
    (void)call;
    object_set_default(change->object.data, "paused_reason", "{\"type\": \"manual\"}");
    return object_refuse_archived(&change->object, err);
}

static int prepare_unpause(struct service_call *call, struct object_change *change,
                           struct error *err)
{
    (void)call;
    json_set(change->object.data, "paused_reason", NULL);
    if (object_refuse_archived(&change->object, err) < 0)
        return -1;
    return check_schedule(change->object.data, err);
}

int op_pause_deployment(struct service_call *call, struct error *err)
{
    return object_change_target(call, prepare_pause, err);
}

int op_unpause_deployment(struct service_call *call, struct error *err)
{
    return object_change_target(call, prepare_unpause, err);
}
