/* The routes that make jobs. */
#include "actors/job/job.h"
#include "actors/job/prompt/instructions.h"
#include "actors/service/handlers.h"
#include "config/resolved_agent.h"
#include "store/inbox.h"
#include "store/job/follow_up.h"
#include "store/job/fork.h"
#include "store/job/spec.h"
#include "store/job/summary.h"
#include "store/job_access.h"
#include "store/permissions.h"
#include "store/queue.h"

#define DEFAULT_QUEUED 10000
#define MAX_REF 1000

static char *make_key(const struct api_call *call, struct error *err)
{
    const char *given = json_string(call->json, "id", NULL);
    char *id = given ? xstrdup(given) : spec_new_id();
    char *key = spec_check_id(id, err) < 0 ? NULL : xformat("@%s/%s", call->caller.account, id);
    free(id);
    return key;
}

static int check_allowance(struct api_call *call, const char *model, struct error *err)
{
    const char *user = call->caller.user;
    double usd = server_user_setting(call->config, user, "usd", -1), spent = 0;
    double max = server_user_setting(call->config, user, "queued", DEFAULT_QUEUED);
    int64_t queued = 0;
    if (queue_length(call->store, user, &queued, err) < 0 ||
        (usd >= 0 && (spec_check_prices(call->config, model, err) < 0 ||
                      users_spent(call->store, user, users_month(), &spent, err) < 0)))
        return -1;
    if ((double)queued < max && (usd < 0 || spent < usd))
        return 0;
    call->status = 429;
    if ((double)queued >= max)
        return error_set(err, ERR_BUSY, "Wait for some of them.", "you have %.0f jobs queued", max);
    return error_set(err, ERR_BUSY, "Wait for next month, or ask the operator for more.",
                     "your monthly budget of $%g is spent", usd);
}

static int check_ref(const char *ref, struct error *err)
{
    bool is_plain = strlen(ref) <= MAX_REF && *ref != '-';
    for (const char *at = ref; *at; at++)
        is_plain &= (unsigned char)*at > ' ';
    return is_plain ? 0 : error_set(err, ERR_USAGE, NULL, "\"ref\" is not a branch, tag or commit");
}

/* `name` is ID or OWNER/ID. */
static int set_earlier_job(struct api_call *call, cJSON *spec, const char *name, struct error *err)
{
    if (json_get(call->json, "project") || json_get(call->json, "upload") || json_get(spec, "ref"))
        return error_set(err, ERR_USAGE, NULL,
                         "a job \"after\" another has that job's project, and names none");
    if (cJSON_GetArraySize(json_get(call->json, "retry")))
        return error_set(err, ERR_USAGE, "Leave out \"retry\", and submit it under another id.",
                         "a job \"after\" another cannot start again");
    const char *slash = strchr(name, '/');
    char *owner = slash ? xmemdup(name, (size_t)(slash - name)) : NULL;
    cJSON *job = access_find_job(call->store, call->caller.user, slash ? slash + 1 : name, owner,
                                 false, err);
    if (job)
        json_set_string(job, "agent", json_string(spec, "agent", "default"));
    int result =
        !job || permissions_check_job(call->store, call->config, &call->caller, job, err) < 0
            ? -1
            : follow_up_set_project(call->store, json_string(job, "key", ""), spec, err);
    cJSON_Delete(job);
    free(owner);
    return result;
}

/* A name is looked up in the config and nowhere else, so no caller can name a path. */
static int set_project(struct api_call *call, cJSON *spec, struct error *err)
{
    const char *name = json_string(call->json, "project", NULL);
    const cJSON *upload = json_get(call->json, "upload");
    if (json_get(call->json, "after"))
        return set_earlier_job(call, spec, json_string(call->json, "after", ""), err);
    if ((name && upload) || (!name && json_get(spec, "ref")))
        return error_set(
            err, ERR_USAGE, NULL,
            "a job has a \"project\", with or without a \"ref\", or else an \"upload\"");
    if (check_ref(json_string(spec, "ref", ""), err) < 0 ||
        permissions_check(call->store, call->config, &call->caller,
                          json_string(spec, "agent", "default"), name, err) < 0)
        return -1;
    if (upload)
        return upload_to_spec(call, upload, spec, err);
    if (!name)
        return preset_needs_workspace(call->config, spec)
                   ? error_set(err, ERR_USAGE, "Give a \"project\" or an \"upload\".",
                               "this agent works on files, so it needs a project")
                   : 0;
    char *clone_url = NULL;
    int result = spec_set_project(spec, call->config, name, NULL, &clone_url, err);
    json_set_string(spec, "project_name", name);
    free(clone_url);
    return result;
}

static int check_instructions(const struct api_call *call, struct error *err)
{
    if (strlen(json_string(call->json, "instructions", "")) <= MAX_INSTRUCTION_BYTES)
        return 0;
    return error_set(err, ERR_USAGE, "Shorten them.", "the instructions are longer than 64 KiB");
}

static int fill_spec(struct api_call *call, cJSON *spec, struct error *err)
{
    static const char *const given[] = {"task", "ref", "agent", "model", "effort", "instructions"};
    for (size_t i = 0; i < COUNT(given); i++)
        if (json_get(call->json, given[i]))
            json_set_string(spec, given[i], json_string(call->json, given[i], ""));
    if (json_get(call->json, "check"))
        json_set_string(spec, "extra_check", json_string(call->json, "check", ""));
    if (json_get(call->json, "publish")) /* only a hook has it */
        json_set(spec, "publish", cJSON_Duplicate(json_get(call->json, "publish"), true));
    json_set_string(spec, "owner", call->caller.user);
    json_set_string(spec, "account", call->caller.account);
    if (json_bool(call->json, "batch", false))
        json_set_bool(spec, "batch", true);
    if (json_get(call->json, "usd"))
        json_set_number(spec, "usd", json_number(call->json, "usd", 0));
    if (json_count(call->json, "tries", 1) > 1)
        json_set_number(spec, "tries", (double)json_count(call->json, "tries", 1));
    if (spec_check_text(json_string(spec, "task", ""), "task", err) < 0 ||
        check_instructions(call, err) < 0 || set_project(call, spec, err) < 0)
        return -1;
    const char *model = preset_find_model(call->config, spec, err);
    cJSON *preset = model ? spec_settle(spec, call->config, model, err) : NULL;
    int result = !preset ? -1
                 : json_get(json_get(preset, "limits"), "usd")
                     ? spec_check_prices(call->config, model, err)
                     : 0;
    cJSON_Delete(preset);
    return result;
}

static bool asks_for_retry(const struct api_call *call, const char *status)
{
    struct list statuses = {0};
    json_strings(json_get(call->json, "retry"), &statuses);
    bool asks = list_has(&statuses, status);
    list_release(&statuses);
    return asks;
}

static int retry(struct api_call *call, const char *key, const cJSON *spec, struct error *err)
{
    int64_t inbox_message;
    char *text = json_text(spec);
    int result = check_allowance(call, json_string(spec, "model", ""), err) < 0
                     ? -1
                     : store_inbox_from(call->store, call->caller.user, key, INBOX_RETRY, text,
                                        &inbox_message, err);
    free(text);
    return result;
}

static int meet_again(struct api_call *call, const char *key, const cJSON *spec,
                      const cJSON *earlier, struct error *err)
{
    int64_t inbox_message;
    if (!job_is_same(spec, earlier))
        return error_set(err, ERR_CONFLICT, "Choose another id, or remove that job.",
                         "the id \"%s\" belongs to a job with another task, project, agent, model, "
                         "check or effort",
                         job_id_of(key));
    enum job_status status = job_status_get(earlier);
    if (status == JOB_PARKED)
        return store_inbox_from(call->store, call->caller.user, key, INBOX_RESUME, "",
                                &inbox_message, err);
    return asks_for_retry(call, job_status_name(status)) ? retry(call, key, spec, err) : 0;
}

static int create_or_meet(struct api_call *call, const char *key, const cJSON *spec,
                          struct error *err)
{
    const char *group = json_string(call->json, "share", NULL);
    cJSON *earlier = NULL;
    if ((group && access_check_group(call->store, call->caller.user, group, err) < 0) ||
        store_summary(call->store, key, &earlier, err) < 0)
        return -1;
    int made = earlier ? 0
               : check_allowance(call, json_string(spec, "model", ""), err) < 0
                   ? -1
                   : follow_up_create(call->store, call->config, key, spec, group, err);
    if (made > 0)
        call->status = 201;
    else if (!made && (earlier || (made = store_summary(call->store, key, &earlier, err)) == 0))
        made = meet_again(call, key, spec, earlier, err);
    cJSON_Delete(earlier);
    return MIN(made, 0);
}

int route_submit(struct api_call *call, struct error *err)
{
    cJSON *spec = cJSON_CreateObject();
    char *key = make_key(call, err);
    call->wakes_jobs =
        key && fill_spec(call, spec, err) == 0 && create_or_meet(call, key, spec, err) == 0;
    int result = call->wakes_jobs ? api_reply_with_job(call, key, err) : -1;
    cJSON_Delete(spec);
    free(key);
    return result;
}

int route_fork(struct api_call *call, struct error *err)
{
    char *key = make_key(call, err);
    struct fork fork = {.from = api_job_key(call),
                        .key = key,
                        .turn = (size_t)json_count(call->json, "turn", 1),
                        .text = json_string(call->json, "text", ""),
                        .owner = call->caller.user,
                        .preferences = call->json};
    call->wakes_jobs =
        key && spec_check_text(fork.text, "message", err) == 0 &&
        check_instructions(call, err) == 0 &&
        permissions_check_job(call->store, call->config, &call->caller, call->job, err) == 0 &&
        check_allowance(call, json_string(call->job, "model_entry", ""), err) == 0 &&
        fork_job(call->store, &fork, err) == 0;
    call->status = call->wakes_jobs ? 201 : call->status;
    int result = call->wakes_jobs ? api_reply_with_job(call, key, err) : -1;
    free(key);
    return result;
}
