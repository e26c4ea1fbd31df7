#include <stddef.h>

#include "base/file.h"
#include "base/log.h"
#include "cli/changes/destination.h"
#include "cli/client/local/internal.h"
#include "store/job/approval.h"
#include "store/job/export.h"

struct local_client *local_client_of(struct client *client)
{
    return (struct local_client *)client;
}

static struct client *client_of(struct local_caller *caller)
{
    return (struct client *)((char *)caller - offsetof(struct local_client, caller));
}

static struct store *store_of(const struct client_job *job)
{
    return job->client->context.services.store;
}

static int load_config(struct local_caller *caller, const char *fallback, struct error *err)
{
    return context_load_config(&client_of(caller)->context, fallback, err);
}

static int prepare_out(struct local_caller *caller, struct error *err)
{
    struct client *client = client_of(caller);
    int result = client_make_out(client, err);
    caller->out = client->out;
    return result;
}

static int prepare_run(struct local_caller *caller, const char *agent, const char *model,
                       struct error *err)
{
    if (context_start_models(&client_of(caller)->context, agent, model, err) < 0)
        return -1;
    return prepare_out(caller, err);
}

static int begin_call(struct client *client, struct service_call *call, struct error *err)
{
    struct context *context = &client->context;
    /* A new job needs the config anyway, and reading it first saves reading it for the store. */
    bool submits = call->operation == OP_SUBMIT || call->operation == OP_SUBMIT_BATCH;
    if (submits && context_load_config(context, NULL, err) < 0)
        return -1;
    if (context_open_store(context, err) < 0)
        return -1;
    call->store = context->services.store;
    call->config = &context->config;
    call->local = &local_client_of(client)->caller;
    return 0;
}

static void remember_posted(struct local_client *local, const char *key)
{
    int64_t *id = NEW(int64_t);
    *id = local->caller.inbox_id;
    free(map_put(&local->posted, key, id));
}

static int take_bytes(const struct service_call *call, struct buf *bytes, struct error *err)
{
    if (!bytes)
        return 0;
    buf_add(bytes, buf_text(&call->bytes), call->bytes.size);
    if (call->file && file_read_fd(call->file, SIZE_MAX / 2, bytes) < 0)
        return error_errno(err, "cannot read the job's file");
    return 0;
}

static cJSON *call_service(struct client *client, struct client_request *request, struct error *err)
{
    struct service_call call = {.operation = request->operation,
                                .job_name = request->job ? xstrdup(request->job->name) : NULL,
                                .params = request->params};
    struct local_client *local = local_client_of(client);
    cJSON *reply = NULL;
    local->caller.inbox_id = 0;
    request->params = NULL;
    if (request->data)
        buf_add(&call.data, buf_text(request->data), request->data->size);
    if (begin_call(client, &call, err) == 0 && service_run(&call, err) == 0 &&
        take_bytes(&call, request->bytes, err) == 0) {
        reply = call.reply;
        call.reply = NULL;
        if (request->job && local->caller.inbox_id)
            remember_posted(local, request->job->name);
    } else {
        client_note_refusal(client, err);
    }
    service_call_release(&call);
    return reply;
}

static int get_user(struct client *client, const char **user, struct error *err)
{
    (void)client;
    (void)err;
    *user = NULL;
    return 0;
}

/* This does not replay the log, so a job whose log is damaged can still be found and removed. */
int local_refresh(struct client_job *job, struct error *err)
{
    struct service_call call = {.operation = OP_GET_JOB, .job_name = xstrdup(job->name)};
    int result = begin_call(job->client, &call, err);
    if (result == 0)
        result = service_authorize(&call, err);
    if (result == 0) {
        cJSON_DeleteItemFromObjectCaseSensitive(call.job, "controlled");
        cJSON_Delete(job->state);
        job->state = call.job;
        job->has_result = false;
        call.job = NULL;
    }
    service_call_release(&call);
    return result;
}

static int find_job(struct client_job *job, struct error *err)
{
    if (context_open_store(&job->client->context, err) < 0)
        return -1;
    char *key = store_find(store_of(job), job->name, err);
    if (!key)
        return -1;
    free(job->name);
    job->name = key;
    return local_refresh(job, err);
}

static char *find_project(const struct client_job *job)
{
    /* An upload's name is whatever its sender said, so it is not taken for a path. */
    if (json_get(job->state, "uploaded"))
        return NULL;
    return destination_project_folder(json_string(job->state, "project", NULL));
}

/* The state gets the result that belongs to the files, even if they could not be written. */
static int write_files(struct client_job *job, const char *folder, struct export *export,
                       struct error *err)
{
    export->store = store_of(job);
    export->key = xstrdup(job->name);
    export->folder = xstrdup(folder);
    int result = export_job(export, NULL, err);
    if (export->result) {
        cJSON_DeleteItemFromObjectCaseSensitive(job->state, "approval");
        json_merge(job->state, export->result);
        job->has_result = true;
    }
    cJSON_Delete(job->stats);
    job->stats = export->stats;
    export->stats = NULL;
    export_release(export);
    return result;
}

static int export_all(struct client_job *job, const char *folder, struct error *err)
{
    return write_files(job, folder, &(struct export){0}, err);
}

static int export_overlay(struct client_job *job, size_t earlier, const char *folder,
                          struct error *err)
{
    struct export export = {.only = "overlay.zip", .earlier = earlier};
    return write_files(job, folder, &export, err);
}

static bool is_answered(struct client_job *job, const char *id)
{
    struct error err;
    cJSON *summary = NULL;
    int in_inbox = approval_is_answered(store_of(job), job->name, id, &err);
    if (in_inbox > 0)
        return true;
    if (in_inbox < 0 || store_summary(store_of(job), job->name, &summary, &err) < 0) {
        log_failure(LOG_DEBUG, &err, "cannot tell whether the approval has been answered");
        return false;
    }
    bool still_waits = streq(json_string(json_get(summary, "approval"), "id", ""), id);
    cJSON_Delete(summary);
    return !still_waits;
}

static void note_out_folder(void *folder, const struct event *event)
{
    if (event->type != EVENT_START && event->type != EVENT_FORK)
        return;
    cJSON *data = json_parse_text(event->data);
    string_set(folder, json_string(data, "out", NULL));
    cJSON_Delete(data);
}

/* The files go to --out, else where they went before, else into the state folder. */
static int choose_folder(struct client_job *job, struct error *err)
{
    job->folder = xstrdup(job->client->out);
    if (!job->folder &&
        store_events(store_of(job), job->name, 0, note_out_folder, &job->folder, err) < 0)
        return -1;
    if (!job->folder)
        job->folder = xformat("%s/out/%s", store_of(job)->folder, job->name);
    return 0;
}

static int collect(struct client_job *job, struct error *err)
{
    if (job->result) /* it ran in this process, and wrote its own files */
        return 0;
    if (local_refresh(job, err) < 0 || choose_folder(job, err) < 0)
        return -1;
    if (export_all(job, job->folder, err) < 0) {
        if (!job->has_result)
            return -1;
        job->unwritten = error_text(err);
    }
    job->result = client_job_result(job);
    return 0;
}

static void release(struct client *client)
{
    struct local_caller *caller = &local_client_of(client)->caller;
    job_spec_free(caller->spec);
    free(caller->clone_url);
    map_release(&local_client_of(client)->posted, free);
    map_release(&caller->batch_specs, free);
    map_release(&caller->batch_clone_urls, free);
    list_release(&caller->batch_unstored);
}

struct client *local_client_new(void)
{
    static const struct transport transport = {.call = call_service,
                                               .user = get_user,
                                               .find_job = find_job,
                                               .project = find_project,
                                               .export = export_all,
                                               .export_overlay = export_overlay,
                                               .read_events = local_read_events,
                                               .attend = local_attend,
                                               .attend_batch = local_attend_batch,
                                               .is_answered = is_answered,
                                               .collect = collect,
                                               .open_terminal = local_open_terminal,
                                               .release = release};
    struct local_client *local = NEW(struct local_client);
    local->client.transport = &transport;
    local->caller = (struct local_caller){.load_config = load_config,
                                          .prepare_run = prepare_run,
                                          .prepare_out = prepare_out,
                                          .config = &local->client.context.config};
    return &local->client;
}
