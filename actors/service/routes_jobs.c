/* The routes that read jobs and act on them. */
#include <errno.h>
#include <fcntl.h>
#include <strings.h>

#include "actors/job/job.h"
#include "actors/scheduler/remove_job.h"
#include "actors/service/handlers.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "store/audit.h"
#include "store/inbox.h"
#include "store/job/approval.h"
#include "store/job/export.h"
#include "store/job/shared_event.h"
#include "store/job/spec.h"
#include "store/job/summary.h"
#include "store/job_access.h"
#include "store/permissions.h"

#define DEFAULT_PAGE 50
#define MAX_PAGE 1000

/* A cursor is the last job's time and key, in hex. */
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
    json_set_string(page, "next", last ? hex.data : NULL);
    buf_release(&hex);
    free(text);
}

int route_list_jobs(struct api_call *call, struct error *err)
{
    struct job_filter filter = {.status = api_query(call, "status"),
                                .project = api_query(call, "project"),
                                .owner = api_query(call, "owner"),
                                .id_prefix = api_query(call, "prefix"),
                                .max = DEFAULT_PAGE};
    struct buf cursor = {0};
    call->reply = cJSON_CreateObject();
    cJSON *jobs = json_set(call->reply, "jobs", cJSON_CreateArray()), *job;
    bool valid = api_query_count(call, "limit", 1, MAX_PAGE, &filter.max, err) == 0 &&
                 read_cursor(api_query(call, "cursor"), &cursor, &filter, err) == 0;
    int shown = (int)filter.max++;
    int result = valid ? access_list_jobs(call->store, call->caller.user, &filter, jobs, err) : -1;
    bool has_more = valid && cJSON_GetArraySize(jobs) > shown;
    if (has_more)
        cJSON_DeleteItemFromArray(jobs, shown);
    set_cursor(call->reply, has_more ? jobs->child->prev : NULL);
    cJSON_ArrayForEach(job, jobs) {
        if (!json_get(job, "owner"))
            result_correct_status(job, call->store, json_string(job, "key", ""));
        api_trim_job(job);
    }
    buf_release(&cursor);
    return result;
}

int route_get_job(struct api_call *call, struct error *err)
{
    return api_reply_with_job(call, api_job_key(call), err);
}

int route_remove_job(struct api_call *call, struct error *err)
{
    struct error ignored;
    call->reply = cJSON_CreateObject();
    json_set_string(call->reply, "removed", call->parameter);
    return remove_job(call->store, call->caller.user, api_job_key(call), &ignored, err);
}

int route_events(struct api_call *call, struct error *err)
{
    const char *last = map_get(&call->headers, "last-event-id");
    bool flag = false;
    int64_t after = 0;
    if (last && *last)
        free(map_put(&call->query, "after", xstrdup(last)));
    call->response_kind = API_EVENTS;
    return api_query_count(call, "after", 0, INT64_MAX, &after, err) < 0 ||
                   api_query_flag(call, "follow", &flag, err) < 0 ||
                   api_query_flag(call, "live", &flag, err) < 0
               ? -1
               : 0;
}

/* The file is made from the log, and has no name by the time that it is sent. */
static int send_file(struct api_call *call, const char *name, size_t earlier, struct error *err)
{
    char random[17];
    random_hex(random, sizeof random - 1);
    struct export export = {
        .store = call->store,
        .key = xstrdup(api_job_key(call)),
        .folder = xformat("%s/" DOWNLOAD_FOLDER "/%s", call->store->folder, random),
        .only = name,
        .is_for_others = !job_belongs_to(api_job_key(call), call->caller.account),
        .earlier = earlier};
    char *path = path_join(export.folder, name);
    int file = export_job(&export, NULL, err) < 0 ? -2 : open(path, O_RDONLY | O_CLOEXEC);
    if (file == -1 && errno == ENOENT)
        error_fill(err, ERR_NOT_FOUND, "The job's \"saved\" lists its patches.",
                   "the job has no file \"%.200s\"", name);
    else if (file == -1)
        error_fill_errno(err, "cannot open %s", name);
    call->file = MAX(file, 0);
    call->type = ends_with(name, ".zip")    ? "application/zip"
                 : ends_with(name, ".json") ? "application/json"
                                            : "text/x-diff";
    folder_remove_at(AT_FDCWD, export.folder);
    export_release(&export);
    free(path);
    return file < 0 ? -1 : 0;
}

int route_file(struct api_call *call, struct error *err)
{
    return send_file(call, path_name(call->route->path), 0, err);
}

int route_overlay(struct api_call *call, struct error *err)
{
    int64_t earlier = 0;
    if (api_query_count(call, "earlier", 1, INT32_MAX, &earlier, err) < 0)
        return -1;
    return send_file(call, path_name(call->route->path), (size_t)earlier, err);
}

int route_saved_patch(struct api_call *call, struct error *err)
{
    const char *name = api_query(call, "name");
    if (!name || !export_is_saved_name(name))
        return error_set(err, ERR_USAGE, "The job's \"saved\" lists its patches.",
                         "name must be such as saved-1.patch");
    return send_file(call, name, 0, err);
}

static bool has_status(const struct api_call *call, enum job_status status)
{
    return job_status_get(call->job) == status;
}

/* What is done in a job is done with its owner's rights, so those are what must still hold. */
static int check_owner(struct api_call *call, struct error *err)
{
    struct caller owner = {0};
    const char *name = json_string(call->job, "owner", NULL);
    if (!name)
        return error_set(err, ERR_CONFLICT, "Use reins on the server's own state folder.",
                         "the job was not made through the server");
    int result = users_get(call->store, name, &owner, err) < 0
                     ? -1
                     : permissions_check_job(call->store, call->config, &owner, call->job, err);
    caller_release(&owner);
    return result;
}

static int post(struct api_call *call, bool is_needed, enum inbox_type type, const char *text,
                struct error *err)
{
    int64_t inbox_message;
    call->wakes_jobs = is_needed;
    if (is_needed && store_inbox_from(call->store, call->caller.user, api_job_key(call), type, text,
                                      &inbox_message, err) < 0)
        return -1;
    return route_get_job(call, err);
}

static int post_limit(struct api_call *call, struct error *err)
{
    int64_t inbox_message;
    if (!json_get(call->json, "usd"))
        return 0;
    char *usd = json_text(json_get(call->json, "usd"));
    int result = store_inbox_from(call->store, call->caller.user, api_job_key(call), INBOX_USD, usd,
                                  &inbox_message, err);
    free(usd);
    return result;
}

int route_message(struct api_call *call, struct error *err)
{
    const char *text = json_string(call->json, "text", "");
    if (strchr(api_job_key(call), '~'))
        return error_set(err, ERR_CONFLICT, "Send the message to that job.",
                         "a subagent is run only by the job that started it");
    char *rebase = NULL;
    int64_t inbox_message;
    call->wakes_jobs =
        spec_check_text(text, "message", err) == 0 && check_owner(call, err) == 0 &&
        rebase_message_make(call, &rebase, err) == 0 && post_limit(call, err) == 0 &&
        store_inbox_after(call->store, call->caller.user, api_job_key(call), INBOX_REBASE, rebase,
                          INBOX_SEND, text, &inbox_message, err) == 0;
    free(rebase);
    return call->wakes_jobs ? route_get_job(call, err) : -1;
}

int route_cancel(struct api_call *call, struct error *err)
{
    return post(call,
                has_status(call, JOB_QUEUED) || has_status(call, JOB_RUNNING) ||
                    has_status(call, JOB_PARKED),
                INBOX_CANCEL, "", err);
}

int route_resume(struct api_call *call, struct error *err)
{
    return post(call, has_status(call, JOB_PARKED), INBOX_RESUME, "", err);
}

/* The job is read first, since an approver may no longer see it once it goes on. */
int route_answer(struct api_call *call, struct error *err)
{
    struct answer answer = {
        .id = json_string(call->json, "id", json_string(json_get(call->job, "approval"), "id", "")),
        .by = call->caller.user,
        .reason = json_string(call->json, "reason", NULL),
        .approved = ends_with(call->route->path, "/approve")};
    if (access_check_answer(call->store, answer.by, api_job_key(call), err) < 0 ||
        route_get_job(call, err) < 0 ||
        approval_answer(call->store, api_job_key(call), &answer, err) < 0)
        return -1;
    if ((call->wakes_jobs = json_get(call->job, "owner"))) {
        job_status_set(call->reply, JOB_QUEUED);
        json_set_string(call->reply, "reason", NULL);
    }
    cJSON_DeleteItemFromObjectCaseSensitive(call->reply, "approval");
    return 0;
}

int route_share(struct api_call *call, struct error *err)
{
    return access_share_job(call->store, call->caller.user, api_job_key(call),
                            json_string(call->json, "group", NULL), err) < 0
               ? -1
               : route_get_job(call, err);
}

int route_terminal(struct api_call *call, struct error *err)
{
    const char *upgrade = map_get(&call->headers, "upgrade");
    if (check_owner(call, err) < 0)
        return -1;
    call->response_kind = API_TERMINAL;
    if (upgrade && !strcasecmp(upgrade, TERMINAL_PROTOCOL))
        return audit_record(call->store, api_job_key(call), call->caller.user, "terminal", NULL,
                            err);
    call->status = 426;
    return error_set(err, ERR_USAGE, "Use `reins ssh`.",
                     "this route needs \"Upgrade: " TERMINAL_PROTOCOL "\"");
}
