#include "cli/client/transport.h"

#define PAGE_SIZE 200

int client_job_open(struct client_job *job, struct client *client, const char *word,
                    struct error *err)
{
    *job = (struct client_job){.client = client, .name = xstrdup(word)};
    return client->transport->find_job(job, err);
}

void client_job_release(struct client_job *job)
{
    free(job->name);
    cJSON_Delete(job->state);
    cJSON_Delete(job->result);
    cJSON_Delete(job->stats);
    free(job->folder);
    free(job->unwritten);
    *job = (struct client_job){0};
}

int client_with_job(struct client *client, int (*act)(struct client_job *job, struct error *err),
                    struct error *err)
{
    struct client_job job;
    int code = client_job_open(&job, client, client->arguments->words.items[0], err);
    if (code == 0)
        code = act(&job, err);
    client_job_release(&job);
    return code;
}

char *client_find_job(struct client *client, const char *word, struct error *err)
{
    struct client_job job;
    char *name = client_job_open(&job, client, word, err) < 0 ? NULL : xstrdup(job.name);
    client_job_release(&job);
    return name;
}

char *client_batch_job_name(const struct client *client, const char *batch, const char *line_id)
{
    return xformat("%s%c%s", batch, client->server ? '-' : '/', line_id);
}

/* Returns whether `visit` wants more. */
static bool visit_page(const cJSON *page, bool (*visit)(void *context, const cJSON *job),
                       void *context)
{
    const cJSON *job;
    cJSON_ArrayForEach(job, json_get(page, "jobs"))
        if (json_get(job, "key") && !visit(context, job))
            return false;
    return true;
}

int client_list_jobs(struct client *client, cJSON *filter,
                     bool (*visit)(void *context, const cJSON *job), void *context,
                     struct error *err)
{
    cJSON *params = filter ? filter : cJSON_CreateObject();
    json_set_number(params, "limit", PAGE_SIZE);
    int result = 0;
    for (bool has_more = true; has_more;) {
        cJSON *page = client_call(client, OP_LIST_JOBS, cJSON_Duplicate(params, true), err);
        const char *cursor = json_string(page, "next", NULL);
        result = page ? 0 : -1;
        has_more = visit_page(page, visit, context) && cursor;
        json_set_string(params, "cursor", cursor);
        cJSON_Delete(page);
    }
    cJSON_Delete(params);
    return result;
}

enum job_status client_job_status(const struct client_job *job)
{
    return job_status_get(job->state);
}

int64_t client_job_seq(const struct client_job *job)
{
    return json_count(job->state, "seq", 0);
}

int client_job_call(struct client_job *job, enum operation operation, cJSON *params,
                    struct error *err)
{
    struct client_request request = {.operation = operation, .job = job, .params = params};
    cJSON *reply = client_request(job->client, &request, err);
    if (!reply)
        return -1;
    job->was_active = job_status_is_active(client_job_status(job));
    job->did_work |= request.created;
    cJSON_Delete(job->state);
    job->state = reply;
    job->has_result = true;
    return 0;
}

int client_job_load_result(struct client_job *job, struct error *err)
{
    return job->has_result ? 0 : client_job_call(job, OP_GET_JOB, NULL, err);
}

cJSON *client_job_result(const struct client_job *job)
{
    static const char *const from_summary[] = {
        "owner",       "shared",       "task",        "project",  "agent",
        "effort",      "created",      "seq",         "key",      "project_entry",
        "config",      "fingerprint",  "model_entry", "uploaded", "usd_of_all_attempts",
        "in_terminal", "attached",     "mode",        "rewound",  "updated",
        "grader",      "is_regrading", "steerable",   "needs",    "needs_you"};
    cJSON *result = cJSON_Duplicate(job->state, true);
    for (size_t i = 0; i < COUNT(from_summary); i++)
        cJSON_DeleteItemFromObjectCaseSensitive(result, from_summary[i]);
    return result;
}

char *client_job_project(const struct client_job *job)
{
    return job->client->transport->project(job);
}

int client_job_export(struct client_job *job, const char *folder, struct error *err)
{
    return job->client->transport->export(job, folder, err);
}

int client_job_export_overlay(struct client_job *job, size_t earlier, const char *folder,
                              struct error *err)
{
    return job->client->transport->export_overlay(job, earlier, folder, err);
}

int client_job_read_events(struct client_job *job, struct event_reader *reader, struct error *err)
{
    return job->client->transport->read_events(job, reader, err);
}

int client_job_attend(struct client_job *job, enum attendance why, struct error *err)
{
    return job->client->transport->attend(job, why, err);
}

bool client_job_is_answered(struct client_job *job, const char *id)
{
    return job->client->transport->is_answered(job, id);
}

int client_job_collect(struct client_job *job, struct error *err)
{
    return job->client->transport->collect(job, err);
}

void client_job_refresh_files(struct client_job *job)
{
    struct error err;
    if (client_job_collect(job, &err) < 0)
        string_set(&job->unwritten, err.cause);
    if (job->unwritten)
        print_text(stderr, "reins: warning: the job's files are out of date: %s\n", job->unwritten);
}

int client_job_open_terminal(struct client_job *job, const char *vm, struct terminal *terminal,
                             struct error *err)
{
    return job->client->transport->open_terminal(job, vm, terminal, err);
}
