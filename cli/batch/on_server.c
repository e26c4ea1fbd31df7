/* A batch on a server. At most -j lines are there at once. Each round lists the caller's queued and
 * running jobs, collects those that have left the lists, and submits more. Every step can be done
 * again, so after an outage the round is simply repeated. */
#include "cli/batch/on_server.h"

#include <poll.h>

#include "base/clock.h"
#include "base/path.h"
#include "cli/batch/results.h"
#include "cli/client/http/internal.h"
#include "cli/client/http/upload.h"
#include "cli/commands/batch.h"
#include "cli/job_flags.h"
#include "cli/ui/follow_job.h"
#include "store/job/spec.h"
#include "store/job/summary.h"

#define ROUND_MS 250

enum stage { STAGE_OVER, STAGE_TO_SUBMIT, STAGE_SUBMITTED };

struct remote_batch {
    struct batch batch;
    struct client *client;
    const char *user;
    enum stage *stages; /* one for each line */
};

static struct client_job job_of(const struct remote_batch *r, const struct batch_line *line)
{
    return (struct client_job){.client = r->client,
                               .name = xformat("%s-%s", r->batch.name, line->id)};
}

/* In the folder, a job goes by its line's id. */
static void note(struct batch_line *line, struct client_job *job)
{
    json_set_string(job->state, "id", line->id);
    cJSON *result = client_job_result(job);
    batch_line_settle(line, result, NULL, NULL);
    cJSON_Delete(result);
    string_set(&line->model, json_string(job->state, "model", ""));
    line->priced = json_get(json_get(job->state, "usage"), "usd") != NULL;
    line->usd = json_number(job->state, "usd_of_all_attempts", 0);
}

static int collect(struct remote_batch *r, struct batch_line *line, struct client_job *job,
                   struct error *err)
{
    char *folder = path_join(r->batch.out, line->id);
    note(line, job);
    int result = client_job_export(job, folder, err);
    free(folder);
    if (result == 0 || err->kind == ERR_CANCELLED ||
        outage_is_the_cause(http_client_of(r->client), err))
        return result;
    r->batch.unwritten = true;
    batch_say(&r->batch, line->id, "its files were not written", err->cause);
    return 0;
}

/* The model and the checks are left for the server to compare. */
static bool is_same_job(const cJSON *spec, const cJSON *job)
{
    char *uploaded = upload_name(spec);
    const char *agent = json_string(job, "agent", NULL);
    bool is_same = streq(json_string(spec, "task", ""), json_string(job, "task", "")) &&
                   streq(json_string(spec, "named", uploaded), json_string(job, "project", "")) &&
                   streq(json_string(spec, "agent", agent), agent) && job_has_effort_of(spec, job);
    free(uploaded);
    return is_same;
}

static int post(struct remote_batch *r, const struct batch_line *line, struct client_job *job,
                struct error *err)
{
    static const char *const fields[][2] = {
        {"task", "task"},   {"agent", "agent"},    {"model", "model"},
        {"check", "check"}, {"effort", "effort"},  {"instructions", "instructions"},
        {"ref", "ref"},     {"named", "project"},  {"project", "folder"},
        {"repo", "repo"},   {"include", "include"}};
    cJSON *params = cJSON_CreateObject();
    for (size_t i = 0; i < COUNT(fields); i++)
        if (json_get(line->spec, fields[i][0]))
            json_set(params, fields[i][1],
                     cJSON_Duplicate(json_get(line->spec, fields[i][0]), true));
    if (line->clone_url)
        json_set_string(params, "repo", line->clone_url);
    flag_to_param(r->client->arguments, "--share", params);
    json_set_string(params, "id", job->name);
    json_set_bool(params, "batch", true);
    if (r->batch.retry.count)
        json_set_strings(params, "retry", &r->batch.retry);
    return client_job_call(job, OP_SUBMIT, params, err);
}

/* Only the server knows which model and checks a line would get. For a job that has ended, a repeat
 * of the request starts nothing, and is refused if it differs. */
static int confirm_same(struct remote_batch *r, const struct batch_line *line,
                        struct client_job *job, struct error *err)
{
    if (post(r, line, job, err) == 0)
        return 0;
    return http_client_of(r->client)->status == 409 ? batch_refuse_line(line, err) : -1;
}

static int meet_earlier_job(struct remote_batch *r, size_t index, struct client_job *job,
                            struct error *err)
{
    struct batch_line *line = &r->batch.file.lines[index];
    if (client_job_call(job, OP_GET_JOB, NULL, err) < 0)
        return -1;
    if (line->chosen && !is_same_job(line->spec, job->state))
        return batch_refuse_line(line, err);
    batch_line_recall(line, r->batch.out);
    char *written = xstrdup(line->result);
    note(line, job);
    bool is_written = streq(written, line->result);
    free(written);
    if (!line->chosen || !job_status_is_final(client_job_status(job)) ||
        list_has(&r->batch.retry, line->status))
        return 0;
    if (confirm_same(r, line, job, err) < 0)
        return -1;
    r->stages[index] = STAGE_OVER;
    return is_written ? 0 : collect(r, line, job, err);
}

static int meet_line(struct remote_batch *r, size_t index, const struct map *known,
                     struct error *err)
{
    struct batch_line *line = &r->batch.file.lines[index];
    struct client_job job = job_of(r, line);
    int result = 0;
    r->stages[index] = line->chosen ? STAGE_TO_SUBMIT : STAGE_OVER;
    if (line->chosen && spec_check_id(job.name, err) < 0)
        result = error_set(err, ERR_USAGE, "On a server it may have up to 191 bytes.",
                           "line %zu: the id is too long", line->number);
    else if (map_get(known, job.name))
        result = meet_earlier_job(r, index, &job, err);
    if (r->stages[index] == STAGE_TO_SUBMIT)
        batch_line_settle(line, NULL, "queued", NULL);
    client_job_release(&job);
    return result;
}

static bool keep_job(void *jobs, const cJSON *job)
{
    cJSON_AddItemToArray(jobs, cJSON_Duplicate(job, true));
    return true;
}

static int list_jobs(struct remote_batch *r, const char *status, cJSON *jobs, struct error *err)
{
    cJSON *filter = cJSON_CreateObject();
    json_set_string(filter, "owner", r->user);
    json_set_string(filter, "status", status);
    return client_list_jobs(r->client, filter, keep_job, jobs, err);
}

static void index_by_id(cJSON *jobs, struct map *by_id)
{
    cJSON *job;
    cJSON_ArrayForEach(job, jobs)
        map_put(by_id, json_string(job, "id", ""), job);
}

static int meet_earlier_jobs(struct remote_batch *r, struct error *err)
{
    cJSON *jobs = cJSON_CreateArray();
    struct map known = {0};
    int result = list_jobs(r, NULL, jobs, err);
    index_by_id(jobs, &known);
    for (size_t i = 0; result == 0 && i < r->batch.file.count; i++)
        result = meet_line(r, i, &known, err);
    map_release(&known, NULL);
    cJSON_Delete(jobs);
    return result;
}

/* What is wrong with one line does not stop the others. */
static int give_up_line(struct remote_batch *r, size_t index, struct error *err)
{
    struct batch_line *line = &r->batch.file.lines[index];
    if (err->kind == ERR_CANCELLED || http_client_of(r->client)->status == 401 ||
        outage_is_the_cause(http_client_of(r->client), err))
        return -1;
    char *why = error_text(err);
    r->stages[index] = STAGE_OVER;
    batch_line_settle(line, NULL, err->kind == ERR_UNAVAILABLE ? "queued" : "failed", why);
    batch_say(&r->batch, line->id, line->status, why);
    free(why);
    return 0;
}

static int submit(struct remote_batch *r, size_t index, struct error *err)
{
    struct batch_line *line = &r->batch.file.lines[index];
    struct client_job job = job_of(r, line);
    int result = post(r, line, &job, err);
    if (result == 0) {
        note(line, &job);
        r->stages[index] = STAGE_SUBMITTED;
        r->batch.asked++;
    }
    client_job_release(&job);
    return result < 0 ? give_up_line(r, index, err) : 0;
}

static int submit_more(struct remote_batch *r, struct error *err)
{
    struct batch *b = &r->batch;
    for (; b->next < b->file.count && b->asked < (size_t)b->slots; b->next++)
        if (r->stages[b->next] == STAGE_TO_SUBMIT && submit(r, b->next, err) < 0)
            return -1;
    return 0;
}

static int finish(struct remote_batch *r, size_t index, struct client_job *job, struct error *err)
{
    struct batch_line *line = &r->batch.file.lines[index];
    if (collect(r, line, job, err) < 0)
        return -1;
    r->stages[index] = STAGE_OVER;
    r->batch.worked++;
    batch_say(&r->batch, line->id, line->status, json_string(job->state, "reason", NULL));
    return 0;
}

static int look_at(struct remote_batch *r, size_t index, const struct map *active,
                   struct error *err)
{
    struct batch_line *line = &r->batch.file.lines[index];
    struct client_job job = job_of(r, line);
    const cJSON *listed = map_get(active, job.name);
    int result = 0;
    if (listed) {
        bool waits = job_status_get(listed) == JOB_QUEUED;
        batch_line_settle(line, NULL, waits ? "queued" : "running", NULL);
        line->usd = json_number(listed, "usd_of_all_attempts", 0);
    } else if (client_job_call(&job, OP_GET_JOB, NULL, err) < 0) {
        result = give_up_line(r, index, err);
    } else if (!job_status_is_active(client_job_status(&job))) {
        result = finish(r, index, &job, err);
    }
    r->batch.asked -= r->stages[index] == STAGE_OVER;
    client_job_release(&job);
    return result;
}

static int look_at_all(struct remote_batch *r, struct error *err)
{
    cJSON *jobs = cJSON_CreateArray();
    struct map active = {0};
    int result = list_jobs(r, "queued", jobs, err) < 0 ? -1 : list_jobs(r, "running", jobs, err);
    index_by_id(jobs, &active);
    for (size_t i = 0; result == 0 && i < r->batch.next; i++)
        if (r->stages[i] == STAGE_SUBMITTED)
            result = look_at(r, i, &active, err);
    map_release(&active, NULL);
    cJSON_Delete(jobs);
    return result;
}

static void keep_up(struct batch *b)
{
    struct error ignored;
    bool is_due = clock_steady() > b->saved + BATCH_SAVE_EVERY_S;
    batch_show_progress(b, is_due);
    if (!is_due)
        return;
    batch_save(b, &ignored);
    b->saved = clock_steady();
}

static int drive(struct remote_batch *r, struct error *err)
{
    struct batch *b = &r->batch;
    struct outage outage = {0};
    b->began = clock_steady();
    while (!*http_client_of(r->client)->cancelled) {
        if (look_at_all(r, err) == 0 && submit_more(r, err) == 0)
            outage = (struct outage){0};
        else if (!outage_wait_and_retry(&outage, http_client_of(r->client), err))
            return err->kind == ERR_CANCELLED ? 0 : -1;
        if (!b->asked && b->next == b->file.count)
            break;
        keep_up(b);
        poll(NULL, 0, ROUND_MS);
    }
    return 0;
}

static int run(struct remote_batch *r, struct error *err)
{
    struct error ignored;
    r->stages = xcalloc(r->batch.file.count, sizeof *r->stages);
    console_open(&r->batch.context.console, NULL);
    if (meet_earlier_jobs(r, err) < 0)
        return -1;
    server_link_stop_on_signal(http_client_of(r->client));
    int result = drive(r, err);
    console_close(&r->batch.context.console);
    if (result == 0)
        return batch_conclude(&r->batch, err);
    batch_save(&r->batch, &ignored);
    return -1;
}

int remote_batch(struct client *client, const struct arguments *arguments, struct error *err)
{
    if (flag_text(arguments, "--usd"))
        return error_set(err, ERR_USAGE, "There, each job's limit and your monthly budget hold.",
                         "--usd cannot be used with a server");
    const cJSON *me = http_me(client, err);
    if (!me)
        return -1;
    struct remote_batch r = {.client = client, .user = json_string(me, "user", "")};
    int code = batch_open(&r.batch, arguments, me, err) < 0 ? -1 : run(&r, err);
    batch_close(&r.batch);

    free(r.stages);

    return code;
}
