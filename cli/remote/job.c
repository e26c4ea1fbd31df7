#include "cli/remote/job.h"

#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "cli/spec.h"

#define PAGE "200"

struct buf remote_job_path(const struct remote_job *job, const char *rest)
{
    struct buf path = {0};
    const char *slash = strchr(job->name, '/'), *first = job->name + (*job->name == '@');
    char *owner = slash ? xmemdup(first, (size_t)(slash - first)) : NULL;
    buf_puts(&path, "/v1/jobs/");
    client_add_escaped(&path, slash ? slash + 1 : job->name);
    buf_puts(&path, rest);
    client_add_query(&path, "owner", owner);
    free(owner);
    return path;
}

/* A subagent's id is its parent's, with more from "~" on. */
static int check_id(const char *id, struct error *err)
{
    size_t size = strcspn(id, "~");
    char *parent = xmemdup(id, size);
    int result = spec_check_id(id[size + strspn(id + size, "~.try0123456789")] ? id : parent, err);
    free(parent);
    return result;
}

/* The id and the owner become names of folders, and the status is printed as it is. */
static bool is_sound(const cJSON *reply)
{
    struct error ignored;
    const char *status = json_string(reply, "status", "");
    return check_id(json_string(reply, "id", ""), &ignored) == 0 &&
           !strchr(json_string(reply, "owner", ""), '/') && *status &&
           !status[strspn(status, "abcdefghijklmnopqrstuvwxyz_")];
}

int remote_job_take(struct remote_job *job, cJSON *reply, struct error *err)
{
    if (!reply)
        return -1;
    if (!is_sound(reply)) {
        cJSON_Delete(reply);
        return error_set(err, ERR_FAILED, "Check that this is the address of a reins server.",
                         "the reply of %s is not a job", job->client->url);
    }
    cJSON_Delete(job->now);
    job->now = reply;
    return 0;
}

static int ask(struct remote_job *job, const char *method, const char *rest, cJSON *body,
               struct error *err)
{
    struct buf path = remote_job_path(job, rest);
    int result = remote_job_take(job, client_json(job->client, method, path.data, body, err), err);
    buf_release(&path);
    cJSON_Delete(body);
    return result;
}

int remote_job_refresh(struct remote_job *job, struct error *err)
{
    return ask(job, "GET", "", NULL, err);
}

int remote_job_post(struct remote_job *job, const char *rest, cJSON *body, struct error *err)
{
    return ask(job, "POST", rest, body, err);
}

int remote_job_answer(struct remote_job *job, const char *id, bool approved, const char *reason,
                      struct error *err)
{
    cJSON *body = cJSON_CreateObject();
    json_set_string(body, "id", id);
    json_set_string(body, "reason", reason);
    return remote_job_post(job, approved ? "/approve" : "/deny", body, err);
}

void remote_job_release(struct remote_job *job)
{
    string_set(&job->name, NULL);
    cJSON_Delete(job->now);
    job->now = NULL;
}

const char *remote_job_status(const struct remote_job *job)
{
    return json_string(job->now, "status", "");
}

bool remote_job_is_active(const struct remote_job *job)
{
    return same(remote_job_status(job), "queued") || same(remote_job_status(job), "running");
}

int64_t remote_job_seq(const struct remote_job *job)
{
    return json_count(job->now, "seq", 0);
}

cJSON *remote_job_result(const struct remote_job *job)
{
    static const char *const extras[] = {"owner", "shared",  "task", "project",
                                         "agent", "created", "seq",  "usd_of_all_attempts"};
    cJSON *result = cJSON_Duplicate(job->now, true);
    for (size_t i = 0; i < COUNT(extras); i++)
        cJSON_DeleteItemFromObjectCaseSensitive(result, extras[i]);
    return result;
}

static int download_one(const struct remote_job *job, const char *folder, const char *rest,
                        struct error *err)
{
    struct buf path = remote_job_path(job, rest);
    char *file = xformat("%s%s", folder, rest);
    int result = client_download(job->client, path.data, file, err);
    buf_release(&path);
    free(file);
    return result;
}

int remote_job_download(const struct remote_job *job, const char *folder, struct error *err)
{
    static const char *const files[] = {"/overlay.zip", "/changes.patch", "/trajectory.json"};
    struct buf text = {0};
    char *last = path_join(folder, "result.json");
    cJSON *outcome = remote_job_result(job);
    int result = folder_make(folder, 0777, err);
    /* No earlier result may stand beside newer files. */
    unlink(last);
    for (size_t i = 0; result == 0 && i < COUNT(files); i++)
        result = download_one(job, folder, files[i], err);
    json_print_pretty(&text, outcome);
    if (result == 0)
        result = file_replace(last, 0666, text.data, text.size, err);
    cJSON_Delete(outcome);
    buf_release(&text);
    free(last);
    return result;
}

char *remote_job_folder(const struct remote_job *job)
{
    struct hash server = hash_of(job->client->url, strlen(job->client->url));
    char *state = session_state_folder(job->arguments);
    char *folder = xformat("%s/fetched/%.8s/@%s/%s", state, hash_hex(&server).text,
                           json_string(job->now, "owner", ""), json_string(job->now, "id", ""));
    free(state);
    return folder;
}

int remote_with_job(struct client *client, const struct arguments *arguments,
                    int (*act)(struct remote_job *job, struct error *err), struct error *err)
{
    struct remote_job job = {client, arguments, xstrdup(arguments->words.items[0]), NULL};
    const char *slash = strchr(job.name, '/');
    int code = check_id(slash ? slash + 1 : job.name, err) < 0 || remote_job_refresh(&job, err) < 0
                   ? -1
                   : act(&job, err);
    if (code < 0 && !job.now && client->status == 404 && !*err->remedy)
        error_remedy(err,
                     "`reins ls` lists the jobs. A batch's line is a job only once it has been "
                     "submitted, and its id there begins with the batch's name.");
    remote_job_release(&job);
    return code;
}

int remote_list_jobs(struct client *client, const char *owner, const char *status, cJSON *jobs,
                     struct error *err)
{
    char *cursor = NULL;
    do {
        struct buf path = {0};
        buf_puts(&path, "/v1/jobs?limit=" PAGE);
        client_add_query(&path, "owner", owner);
        client_add_query(&path, "status", status);
        client_add_query(&path, "cursor", cursor);
        cJSON *page = client_json(client, "GET", path.data, NULL, err);
        cJSON *listed = json_get(page, "jobs");
        string_set(&cursor, json_string(page, "next", NULL));
        buf_release(&path);
        if (!page)
            return -1;
        while (cJSON_IsArray(listed) && cJSON_IsObject(listed->child))
            cJSON_AddItemToArray(jobs, cJSON_DetachItemViaPointer(listed, listed->child));
        cJSON_Delete(page);
    } while (cursor);
    return 0;
}
