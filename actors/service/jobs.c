/* The operations that list, read, share, publish and remove jobs. */
#include "actors/publish/publish.h"
#include "actors/scheduler/remove_job.h"
#include "actors/service/internal.h"
#include "base/log.h"
#include "base/text.h"
#include "store/job/result_cache.h"
#include "store/job/summary.h"
#include "store/job_access.h"

#define DEFAULT_PAGE 50
#define MAX_PAGE 1000

/* Makes a summary from the store fit for the caller. */
static void present(const struct service_call *call, cJSON *job)
{
    static const char *const internal[] = {"project_entry", "key",         "config",
                                           "fingerprint",   "model_entry", "uploaded"};
    /* The queue knows whether a server's job runs. For any other, only its lock tells. */
    if (call_is_operator(call) || !json_get(job, "owner"))
        result_correct_status(job, call->store, json_string(job, "key", ""));
    cJSON_DeleteItemFromObjectCaseSensitive(job, "controlled");
    cJSON_DeleteItemFromObjectCaseSensitive(job, "steered");
    if (json_get(job, "defined"))
        json_set_string(job, "agent", json_string(json_get(job, "defined"), "name", NULL));
    cJSON_DeleteItemFromObjectCaseSensitive(job, "defined");
    for (size_t i = 0; !call_is_operator(call) && i < COUNT(internal); i++)
        cJSON_DeleteItemFromObjectCaseSensitive(job, internal[i]);
}

/* Like json_merge, but takes ownership of `from`, so that a long list of files is not copied. */
static void move_fields(cJSON *to, cJSON *from)
{
    while (from->child) {
        char *name = xstrdup(from->child->string);
        json_set(to, name, cJSON_DetachItemViaPointer(from, from->child));
        free(name);
    }
    cJSON_Delete(from);
}

int call_reply_with_job(struct service_call *call, const char *key, struct error *err)
{
    /* The summary is read first. If it says that the job has ended, the log that is read
     * afterwards is then complete. */
    cJSON *summary = access_get_job(call->store, call->caller.user, key, err);
    if (!summary)
        return -1;
    /* Only lists have it: clients copy the fields that they do not know into result.json. */
    cJSON_DeleteItemFromObjectCaseSensitive(summary, "updated");
    char *task = NULL;
    cJSON *result = result_cache_get(call->store, key, &task, err);
    if (!result) {
        cJSON_Delete(summary);
        return -1;
    }
    result_correct_status(result, call->store, key);
    /* The result's fields come first, so that they are in the order of result.json. */
    move_fields(call->reply, result);
    const cJSON *field;
    cJSON_ArrayForEach(field, summary)
        if (!cJSON_GetObjectItemCaseSensitive(call->reply, field->string))
            json_set(call->reply, field->string, cJSON_Duplicate(field, true));
    json_set_string(call->reply, "task", task);
    if (json_get(summary, "owner")) {
        job_status_set(call->reply, job_status_get(summary));
        json_set_string(call->reply, "reason", json_string(summary, "reason", NULL));
    }
    present(call, call->reply);
    cJSON_Delete(summary);
    free(task);
    return 0;
}

int op_get_job(struct service_call *call, struct error *err)
{
    return call_reply_with_job(call, service_job_key(call), err);
}

/* A cursor is the creation time and the key of a page's last job, in hex. The filter's key points
 * into `text`. */
static int read_cursor(const char *cursor, struct buf *text, struct job_filter *filter,
                       struct error *err)
{
    char *key = NULL;
    if (!cursor)
        return 0;
    if (buf_unhex(text, cursor) && utf8_valid(buf_text(text), text->size))
        filter->before = strtod(buf_text(text), &key);
    if (!key || *key != ' ')
        return error_set(err, ERR_USAGE, "Send back a page's \"next\".", "that is not a cursor");
    filter->before_key = key + 1;
    return 0;
}

static void set_cursor(cJSON *page, const cJSON *last)
{
    struct buf hex = {0};
    char *text = xformat("%.17g %s", json_number(last, "created", 0), json_string(last, "key", ""));
    buf_hex(&hex, text, strlen(text));
    json_set_string(page, "next", hex.data);
    buf_release(&hex);
    free(text);
}

static int read_page(struct service_call *call, struct job_filter *filter, struct error *err)
{
    cJSON *jobs = json_set(call->reply, "jobs", cJSON_CreateArray()), *job;
    /* One more job than the page holds shows whether there is a next page. */
    int page_size = (int)filter->max++;
    if (access_list_jobs(call->store, call->caller.user, filter, jobs, err) < 0)
        return -1;
    json_set(call->reply, "next", NULL);
    if (cJSON_GetArraySize(jobs) > page_size) {
        cJSON_DeleteItemFromArray(jobs, page_size);
        set_cursor(call->reply, cJSON_GetArrayItem(jobs, page_size - 1));
    }
    cJSON_ArrayForEach(job, jobs)
        present(call, job);
    int64_t needing = 0;
    int result = access_count_needing(call->store, call->caller.user, &needing, err);
    json_set_number(call->reply, "needs_you", (double)needing);
    return result;
}

int op_list_jobs(struct service_call *call, struct error *err)
{
    struct job_filter filter = {.status = param_text(call, "status"),
                                .project = param_text(call, "project"),
                                .owner = param_text(call, "owner"),
                                .id_prefix = param_text(call, "prefix"),
                                .max = DEFAULT_PAGE};
    struct buf cursor = {0};
    int result = param_count(call, "limit", 1, MAX_PAGE, &filter.max, err);
    if (result == 0)
        result = param_flag(call, "needs_you", &filter.needs_user, err);
    if (result == 0)
        result = read_cursor(param_text(call, "cursor"), &cursor, &filter, err);
    if (result == 0)
        result = read_page(call, &filter, err);
    buf_release(&cursor);
    return result;
}

/* The reply has a "warning" for the operator if a VM could not be destroyed. */
int op_remove_job(struct service_call *call, struct error *err)
{
    const char *key = service_job_key(call);
    struct error warning;
    if (remove_job(call->store, call->caller.user, key, &warning, err) < 0)
        return -1;
    json_set_string(call->reply, "removed", job_id_of(key));
    if (warning.kind == ERR_NONE)
        return 0;
    log_failure(LOG_WARN, &warning, "removed the job %s", key);
    if (call_is_operator(call)) {
        char *text = error_text(&warning);
        json_set_string(call->reply, "warning", text);
        free(text);
    }
    return 0;
}

/* A session may hold its owner's vaults, files and memory stores, which nobody else may use. */
static int check_steerable(const struct service_call *call, const char *group, struct error *err)
{
    if (!group)
        return error_set(err, ERR_USAGE, "Name a group.", "\"steer\" needs a \"group\"");
    if (json_get(call->job, "defined"))
        return error_set(err, ERR_CONFLICT, "Share it for reading.",
                         "a session of the Managed Agents API acts with its owner's credentials, "
                         "so others cannot steer it");
    return 0;
}

int op_share(struct service_call *call, struct error *err)
{
    const char *group = param_text(call, "group");
    bool steer = false;
    if (param_flag(call, "steer", &steer, err) < 0 ||
        (steer && check_steerable(call, group, err) < 0) ||
        access_share_job(call->store, call->caller.user, service_job_key(call), group, steer, err) <
            0)
        return -1;
    return op_get_job(call, err);
}

int op_publish(struct service_call *call, struct error *err)
{
    if (call_check_permissions(call, call->job, err) < 0)
        return -1;
    struct publication publication = {.store = call->store,
                                      .config = call->config,
                                      .key = xstrdup(service_job_key(call)),
                                      .by = xstrdup(call->caller.user),
                                      .overrides = cJSON_Duplicate(call->params, true)};
    int result = publish_ended(&publication, call->cancelled, err);
    publication_release(&publication);
    return result < 0 ? -1 : op_get_job(call, err);
}

/* Checks a request for a job's events. The front end then streams them in its own way. */
int op_subscribe(struct service_call *call, struct error *err)
{
    int64_t after = 0;
    bool flag = false;
    if (param_count(call, "after", 0, INT64_MAX, &after, err) < 0 ||
        param_flag(call, "follow", &flag, err) < 0)
        return -1;
    return param_flag(call, "live", &flag, err);
}
