#include "cli/session/worker.h"

#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/log.h"
#include "cli/changes/rebase.h"
#include "cli/client/job.h"
#include "cli/job_flags.h"
#include "cli/session/folder_jobs.h"

/* Takes ownership of `value`. Returns false if the session has gone. */
static bool send_line(const char *key, cJSON *value)
{
    struct buf line = {0};
    cJSON *root = cJSON_CreateObject();
    json_set(root, key, value);
    json_print(&line, root);
    buf_putc(&line, '\n');
    bool is_sent = file_write_all(STDOUT_FILENO, line.data, line.size) == 0;
    cJSON_Delete(root);
    buf_release(&line);
    return is_sent;
}

static bool send_event(void *context, const struct event *event)
{
    (void)context;
    cJSON *sent = cJSON_CreateObject();
    json_set_number(sent, "seq", (double)event->seq);
    json_set_number(sent, "time", event->time);
    json_set_string(sent, "type", event_type_name(event->type));
    json_set(sent, "data", cJSON_CreateRaw(event->data));
    return send_line("event", sent);
}

static void send_error(const struct client *client, const struct error *err)
{
    cJSON *sent = cJSON_CreateObject();
    json_set_number(sent, "kind", client->refusal ? client->refusal : err->kind);
    json_set_string(sent, "cause", err->cause);
    json_set_string(sent, "remedy", err->remedy);
    send_line("error", sent);
}

static cJSON *describe(const struct client_job *job)
{
    cJSON *reply = cJSON_Duplicate(job->state, true);
    char *folder = client_job_project(job);
    json_set_string(reply, "name", job->name);
    json_set_string(reply, "folder", folder);
    free(folder);
    return reply;
}

static cJSON *copy_params(const cJSON *request)
{
    cJSON *params = cJSON_CreateObject();
    json_merge(params, json_get(request, "params"));
    return params;
}

static int add_folder(cJSON *params, struct client_job *job, struct error *err)
{
    char *folder = client_job_project(job);
    bool is_here = folder || flag_text(job->client->arguments, "-C");
    free(folder);
    if (!is_here || !job_status_is_final(client_job_status(job)))
        return 0;
    json_set_bool(params, "if_changed", true);
    return rebase_add_params(params, job, err);
}

static void set_range(cJSON *reply, const struct buf *bytes, const cJSON *request)
{
    struct buf digits = {0};
    size_t offset = MIN((size_t)json_count(request, "offset", 0), bytes->size);
    size_t size = MIN((size_t)json_count(request, "max", 0), bytes->size - offset);
    base64_encode(&digits, buf_text(bytes) + offset, size);
    json_set_string(reply, "base64", buf_text(&digits));
    json_set_number(reply, "size", (double)bytes->size);
    buf_release(&digits);
}

static cJSON *download(struct client_job *job, const cJSON *asked, cJSON *params, struct error *err)
{
    struct buf bytes = {0};
    struct client_request request = {
        .operation = OP_GET_PATCH, .job = job, .params = params, .bytes = &bytes};
    cJSON *reply = client_request(job->client, &request, err);
    if (reply && json_get(asked, "max"))
        set_range(reply, &bytes, asked);
    else if (reply)
        json_set_string(reply, "text", buf_text(&bytes));
    buf_release(&bytes);
    return reply;
}

/* A project may allow only some models. */
static void add_project(cJSON *params, const struct client_job *job)
{
    const char *project = flag_text(job->client->arguments, "--project");
    if (job->state && !json_get(job->state, "uploaded"))
        project =
            json_string(job->state, "project_entry", json_string(job->state, "project", NULL));
    if (project)
        json_set_string(params, "project", project);
}

static cJSON *call(struct client_job *job, const cJSON *request, struct error *err)
{
    enum operation operation = (enum operation)json_count(request, "operation", OP_NONE);
    cJSON *params = copy_params(request);
    if (operation == OP_LIST_MODELS && !job->client->server &&
        context_load_config(&job->client->context, json_string(job->state, "config", NULL), err) <
            0) {
        cJSON_Delete(params);
        return NULL;
    }
    if (operation == OP_LIST_MODELS)
        add_project(params, job);
    if (!job->name || operation == OP_LIST_MODELS)
        return client_call(job->client, operation, params, err);
    if (json_bool(request, "on_folder", false) && add_folder(params, job, err) < 0) {
        cJSON_Delete(params);
        return NULL;
    }
    if (operation == OP_GET_PATCH)
        return download(job, request, params, err);
    if (client_job_call(job, operation, params, err) < 0)
        return NULL;
    if (operation == OP_FORK)
        string_set(&job->name, json_string(job->state, "id", ""));
    cJSON *reply = describe(job);
    if (operation == OP_REWIND)
        client_job_refresh_files(job);
    return reply;
}

static cJSON *follow(struct client_job *job, enum attendance why, int64_t after, struct error *err)
{
    struct event_reader viewer = {
        .seq = after, .follows = true, .wants_live = true, .on_event = send_event};
    job->viewer = &viewer;
    int result = client_job_attend(job, why, err);
    job->viewer = NULL;
    if (result < 0 || client_job_call(job, OP_GET_JOB, NULL, err) < 0)
        return NULL;
    return describe(job);
}

static cJSON *submit(struct client_job *job, const cJSON *request, struct error *err)
{
    cJSON *params = cJSON_CreateObject();
    if (job_flags_add_new_job(params, job->client->arguments, err) < 0) {
        cJSON_Delete(params);
        return NULL;
    }
    json_merge(params, json_get(request, "params"));
    job->name = xstrdup(json_string(params, "id", ""));
    if (client_job_call(job, OP_SUBMIT, params, err) < 0)
        return NULL;
    return follow(job, job->client->server ? ATTEND_INBOX : ATTEND_RUN, 0, err);
}

/* A job that is parked for another reason than a question stays parked. */
static bool wants_to_run(const struct client_job *job)
{
    return client_job_status(job) != JOB_PARKED ||
           json_get(json_get(job->state, "approval"), "kind");
}

/* The session waits for the reply, but not for the job, which this process may have to run. */
static int detach(struct client_job *job, const cJSON *request, struct error *err)
{
    cJSON *params = cJSON_CreateObject();
    json_set_string(params, "detach", json_string(request, "session", ""));
    if (client_job_call(job, OP_CHANGE_SETTINGS, params, err) < 0)
        return -1;
    send_line("reply", describe(job));
    if (!wants_to_run(job))
        return 0;
    return client_job_attend(job, ATTEND_INBOX, err) < 0 && err->kind != ERR_BUSY ? -1 : 0;
}

static int reply_with(cJSON *reply)
{
    if (!reply)
        return -1;
    send_line("reply", reply);
    return 0;
}

static int act(struct client_job *job, const cJSON *request, struct error *err)
{
    const char *action = json_string(request, "action", "");
    const char *name = json_string(request, "job", NULL);
    if (name && client_job_open(job, job->client, name, err) < 0)
        return -1;
    if (streq(action, "call"))
        return reply_with(call(job, request, err));
    if (streq(action, "submit"))
        return reply_with(submit(job, request, err));
    if (streq(action, "list"))
        return reply_with(folder_jobs_list(job->client, json_string(request, "folder", NULL),
                                           json_string(request, "cursor", NULL), err));
    if (streq(action, "follow") && name)
        return reply_with(follow(job, ATTEND_INBOX, json_count(request, "after", 0), err));
    if (streq(action, "detach") && name)
        return detach(job, request, err);
    return error_set(err, ERR_USAGE, NULL, "only reins itself uses " SESSION_WORKER_WORD);
}

int session_worker_run(const struct arguments *arguments)
{
    struct client_job job = {.client = arguments->client};
    struct buf input = {0};
    struct error err;
    file_read_fd(STDIN_FILENO, SIZE_MAX / 2, &input);
    cJSON *request = json_parse(buf_text(&input), input.size);
    buf_release(&input);
    int result = act(&job, request, &err);
    if (result < 0) {
        log_failure(LOG_DEBUG, &err, "the session's request failed");
        send_error(job.client, &err);
    }
    client_job_release(&job);
    cJSON_Delete(request);
    return result < 0 ? EXIT_FAILED : EXIT_DONE;
}
