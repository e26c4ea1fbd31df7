/* The operations on batches. Submitting stores a job for every line, so each can be shown or
 * cancelled before it starts, and a server runs them whether or not the client stays. Only the
 * operator stores some lines later; see count_stored_now. Submitting again is safe: it resumes what
 * has stopped, and replaces the lines that have not started. */
#include "store/batches.h"

#include "actors/job/project/known_secrets.h"
#include "actors/service/internal.h"
#include "actors/service/job_spec.h"
#include "config/resolved_agent.h"
#include "config/task_sandbox.h"
#include "store/job/spec.h"
#include "store/job/summary.h"
#include "store/job/trial.h"
#include "store/job_access.h"

#define MAX_NAME 32
#define DEFAULT_SLOTS 4
#define MAX_SLOTS 1000
#define MAX_LINES_PER_REQUEST 1000
/* Other writers wait for a transaction, so a large batch is stored in several. */
#define LINES_PER_WRITE 500

struct submission {
    struct service_call *call;
    struct batch_record batch;
    struct batch_change *changes;
    size_t count;
    int64_t queue_space;     /* how many more jobs the caller may queue */
    bool has_storage;        /* the quota has been checked, and has room */
    struct error no_storage; /* set once the quota has been found full */
};

/* What is stored under a line's id. */
struct stored_job {
    cJSON *summary; /* NULL if there is no job */
    enum job_status status;
    bool is_unstarted, was_skipped, ended_by_budget;
};

/* A name has no "-", so that no batch's keys begin with another's. */
static int name_batch(const struct service_call *call, struct batch_record *batch,
                      struct error *err)
{
    const char *name = json_string(call->params, "name", "");
    size_t size = strspn(name, "0123456789abcdefghijklmnopqrstuvwxyz");
    if (!size || name[size] || size > MAX_NAME)
        return error_set(err, ERR_USAGE, "Use up to 32 lower-case letters and digits.",
                         "\"%.100s\" is not a batch's name", name);
    batch->owner = xstrdup(call->caller.user);
    if (call_is_operator(call))
        batch->key = xstrdup(name);
    else
        batch->key = job_key_for_user(call->caller.account, name);
    return 0;
}

static int check_id(const struct submission *s, const char *id, struct error *err)
{
    if (spec_check_id(id, err) < 0)
        return -1;
    char *key = batch_job_key(&s->batch, id);
    int result = spec_check_id(job_id_of(key), err);
    free(key);
    if (result < 0)
        return error_set(err, ERR_USAGE, "On a server it may have up to 191 bytes.",
                         "the id is too long");
    return 0;
}

static int prepare_for_operator(struct submission *s, const char *id, struct job_spec *spec,
                                struct error *err)
{
    struct local_caller *local = s->call->local;
    if (!job_spec_has_project(spec) && !task_sandbox_of(spec) &&
        (spec->ref || agent_config_needs_workspace(s->call->config, spec)))
        return error_set(err, ERR_USAGE, "Give a \"project\" or a \"repo\".",
                         "it names no project");
    bool needs_model = spec->model && !json_bool(s->call->params, "regrade", false);
    if (needs_model ? local->prepare_run(local, spec->agent, spec->model, err) < 0
                    : local->prepare_out(local, err) < 0)
        return -1;
    char *out = xformat("%s/%s", local->out, id);
    string_set(&spec->out, out);
    free(out);
    return 0;
}

static int build_spec(struct submission *s, const cJSON *line, struct job_spec *spec,
                      char **clone_url, struct error *err)
{
    const char *id = json_string(line, "id", "");
    cJSON *params = cJSON_CreateObject();
    json_merge(params, json_get(s->call->params, "defaults"));
    json_merge(params, line);
    json_set_bool(params, "batch", true);
    bool is_built = check_id(s, id, err) == 0 && call_check_params(s->call, params, err) == 0 &&
                    job_spec_build(s->call, params, spec, clone_url, err) == 0;
    cJSON_Delete(params);
    if (!is_built)
        return -1;
    if (s->batch.usd > 0 && spec_check_prices(s->call->config, spec->model, err) < 0)
        return -1;
    return call_is_operator(s->call) ? prepare_for_operator(s, id, spec, err) : 0;
}

static void keep_stored_job(void *context, const struct batch_job *job)
{
    *(struct stored_job *)context = (struct stored_job){.summary = json_parse_text(job->summary),
                                                        .status = job->status,
                                                        .is_unstarted = job->is_unstarted,
                                                        .was_skipped = job->was_skipped,
                                                        .ended_by_budget = job->ended_by_budget};
}

/* Returns 1 if a trial that has started is to take the spec's grader. Rewards that earlier runs
 * have given change only on request. */
static int needs_regrading(const struct submission *s, const struct job_spec *spec,
                           const struct stored_job *job, struct error *err)
{
    if (!trial_grader(spec) || call_asks_for_retry(s->call, job->status))
        return 0;
    bool has_ended = job_status_is_final(job->status);
    if (has_ended && json_bool(s->call->params, "regrade", false))
        return 1;
    if (streq(json_string(job->summary, "grader", ""), trial_grader_hash(spec).text))
        return 0;
    if (has_ended && json_get(job->summary, "reward"))
        return error_set(err, ERR_CONFLICT,
                         "Add --regrade to grade the finished trials again, or choose a new --out.",
                         "the grader has changed since this task's trials were graded");
    return 1;
}

static int choose_action(const struct submission *s, const struct job_spec *spec,
                         const struct stored_job *job, struct batch_change *change,
                         struct error *err)
{
    bool is_same = job->summary && job_is_same_as_summary(spec, job->summary);
    int regrades = is_same && !job->is_unstarted ? needs_regrading(s, spec, job, err) : 0;
    if (regrades < 0)
        return -1;
    if (regrades)
        change->action = BATCH_REGRADE;
    else if (!job->summary)
        change->action = BATCH_CREATE;
    else if (job->is_unstarted)
        change->action = is_same ? BATCH_UPDATE : BATCH_REPLACE;
    else if (job->was_skipped && !is_same)
        change->action = BATCH_REPLACE;
    else if (!is_same)
        return error_set(err, ERR_CONFLICT, "Give the line a new id, or choose a new --out.",
                         "the id \"%s\" ran here with another task, project, agent, model, check "
                         "or effort",
                         change->id);
    else if (call_is_operator(s->call)) /* the operator's process opens each job, which decides */
        change->action = BATCH_KEEP;
    else if (job_status_is_final(job->status) && call_asks_for_retry(s->call, job->status))
        change->action = BATCH_RETRY;
    else if (job->status == JOB_PARKED && !json_get(job->summary, "approval"))
        change->action = BATCH_RESUME;
    else if (job->status == JOB_LIMIT && job->ended_by_budget)
        change->action = BATCH_RESUME;
    return 0;
}

/* Storage is measured at most once for a request. */
static int check_storage(struct submission *s, struct error *err)
{
    if (!s->has_storage && s->no_storage.kind != ERR_QUOTA)
        s->has_storage = call_check_storage(s->call, 0, &s->no_storage) == 0;
    if (s->has_storage)
        return 0;
    *err = s->no_storage;
    return -1;
}

/* A line that is over a quota is left out and named in the reply, and the others go ahead. */
static int apply_quotas(struct submission *s, const struct job_spec *spec,
                        const struct stored_job *job, struct batch_change *change,
                        struct error *err)
{
    bool replaces_skipped = change->action == BATCH_REPLACE && job->was_skipped;
    if (change->action != BATCH_CREATE && change->action != BATCH_RETRY && !replaces_skipped)
        return 0;
    if (call_check_quotas(s->call, spec->model, s->queue_space, err) == 0 &&
        check_storage(s, err) == 0) {
        s->queue_space--;
        return 0;
    }
    if (err->kind != ERR_QUOTA)
        return -1;
    cJSON *refusal = json_push(json_get(s->call->reply, "refused"));
    char *reason = error_text(err);
    json_set_string(refusal, "id", change->id);
    job_status_set(refusal, JOB_QUEUED);
    json_set_string(refusal, "reason", reason);
    free(reason);
    change->action = BATCH_KEEP;
    return 0;
}

static int plan_line(struct submission *s, const cJSON *line, struct error *err)
{
    struct batch_change *change = PUSH(s->changes, s->count);
    *change = (struct batch_change){.id = xstrdup(json_string(line, "id", ""))};
    struct stored_job stored = {0};
    struct job_spec *spec = NEW(struct job_spec);
    char *clone_url = NULL;
    bool is_planned = build_spec(s, line, spec, &clone_url, err) == 0 &&
                      batches_get_job(s->call->store, &s->batch, change->id, keep_stored_job,
                                      &stored, err) == 0 &&
                      choose_action(s, spec, &stored, change, err) == 0 &&
                      apply_quotas(s, spec, &stored, change, err) == 0;
    change->spec = job_spec_to_text(spec);
    if (is_planned && call_is_operator(s->call) && clone_url)
        free(map_put(&s->call->local->batch_clone_urls, change->id, xstrdup(clone_url)));
    if (!is_planned && json_get(line, "place"))
        error_context(err, "%s", json_string(line, "place", ""));
    else if (!is_planned)
        error_context(err, "line %lld", (long long)json_count(line, "line", (int64_t)s->count));
    cJSON_Delete(stored.summary);
    job_spec_free(spec);
    free(clone_url);
    return is_planned ? 0 : -1;
}

/* Each line is freed once it is planned, so that a large batch is not in memory twice. */
static int plan_lines(struct submission *s, struct error *err)
{
    cJSON *lines = json_get(s->call->params, "lines");
    struct map ids = {0};
    int result = 0;
    while (result == 0 && lines && lines->child) {
        const char *id = json_string(lines->child, "id", "");
        if (map_add(&ids, id))
            result = plan_line(s, lines->child, err);
        else
            result = error_set(err, ERR_USAGE, "Give each line an id of its own.",
                               "two lines have the id \"%.200s\"", id);
        cJSON_DeleteItemFromArray(lines, 0);
    }
    map_release(&ids, NULL);
    return result;
}

static void plan_removals(struct submission *s)
{
    struct list ids = {0};
    json_strings(json_get(s->call->params, "remove"), &ids);
    for (size_t i = 0; i < ids.count; i++)
        *PUSH(s->changes, s->count) =
            (struct batch_change){.action = BATCH_REMOVE, .id = xstrdup(ids.items[i])};
    list_release(&ids);
}

/* A request that names no limit leaves the batch the one that it has. */
static int choose_limit(struct submission *s, struct error *err)
{
    struct batch_record stored = {0};
    int result = batches_get(s->call->store, s->batch.key, &stored, err);
    s->batch.usd = json_number(s->call->params, "usd", stored.usd);
    batch_record_release(&stored);
    return result;
}

/* The operator's process starts its first jobs sooner if it stores the later ones meanwhile. Only
 * new jobs are left to it, since the other changes can conflict with what is stored. */
static size_t count_stored_now(const struct submission *s)
{
    size_t count = s->count;
    while (call_is_operator(s->call) && count > LINES_PER_WRITE &&
           s->changes[count - 1].action == BATCH_CREATE)
        count--;
    return count;
}

static int store_lines(struct submission *s, struct error *err)
{
    struct service_call *call = s->call;
    /* A task is redacted as it is stored. */
    known_secrets_learn(call->config);
    call->wakes_jobs = true;
    size_t done = 0, total = count_stored_now(s);
    do {
        size_t count = MIN(total - done, LINES_PER_WRITE);
        if (batches_write(call->store, call->config, &s->batch, count ? s->changes + done : NULL,
                          count, param_text(call, "share"), err) < 0)
            return -1;
        done += count;
    } while (done < total);
    for (size_t i = total; i < s->count; i++)
        list_add(&call->local->batch_unstored, s->changes[i].id);
    for (size_t i = 0; i < s->count; i++) {
        struct batch_change *change = &s->changes[i];
        if (change->is_removed)
            cJSON_AddItemToArray(json_get(call->reply, "removed"), cJSON_CreateString(change->id));
        if (call_is_operator(call) && change->spec) {
            free(map_put(&call->local->batch_specs, change->id, change->spec));
            change->spec = NULL;
        }
    }
    return 0;
}

static int submit(struct submission *s, struct error *err)
{
    struct service_call *call = s->call;
    const char *group = param_text(call, "share");
    s->batch.slots = DEFAULT_SLOTS;
    json_set(call->reply, "removed", cJSON_CreateArray());
    json_set(call->reply, "refused", cJSON_CreateArray());
    if (!call_is_operator(call) &&
        cJSON_GetArraySize(json_get(call->params, "lines")) > MAX_LINES_PER_REQUEST)
        return error_set(err, ERR_TOO_LONG, "Send the batch in several requests.",
                         "a request has at most %d lines", MAX_LINES_PER_REQUEST);
    if (name_batch(call, &s->batch, err) < 0 || choose_limit(s, err) < 0 ||
        param_count(call, "slots", 1, MAX_SLOTS, &s->batch.slots, err) < 0 ||
        (group && access_check_group(call->store, call->caller.user, group, err) < 0) ||
        call_queue_space(call, &s->queue_space, err) < 0 || plan_lines(s, err) < 0)
        return -1;
    plan_removals(s);
    return json_bool(call->params, "dry_run", false) ? 0 : store_lines(s, err);
}

int op_submit_batch(struct service_call *call, struct error *err)
{
    struct submission s = {.call = call};
    int result = submit(&s, err);
    for (size_t i = 0; i < s.count; i++) {
        free(s.changes[i].id);
        free(s.changes[i].spec);
    }
    free(s.changes);
    batch_record_release(&s.batch);
    return result;
}

struct listing {
    cJSON *jobs;
    bool is_brief; /* a client polls this, so a queued job has only its id and status */
};

static void list_job(void *context, const struct batch_job *job)
{
    const struct listing *listing = context;
    cJSON *item = json_push(listing->jobs);
    json_set_string(item, "id", job->id);
    job_status_set(item, job->status);
    if (listing->is_brief && job->status == JOB_QUEUED)
        return;
    cJSON *summary = json_parse_text(job->summary);
    json_set_string(item, "model", json_string(summary, "model", NULL));
    if (json_get(summary, "reward"))
        json_set_number(item, "reward", json_number(summary, "reward", 0));
    if (json_get(summary, "is_regrading"))
        json_set_bool(item, "is_regrading", true);
    if (json_get(json_get(summary, "usage"), "usd"))
        json_set_number(item, "usd", json_number(summary, "usd_of_all_attempts", 0));
    cJSON_Delete(summary);
}

/* Only its lock tells whether one of the operator's jobs is still running. */
static void correct_statuses(struct store *store, const struct batch_record *batch, cJSON *jobs)
{
    cJSON *job;
    cJSON_ArrayForEach(job, jobs) {
        char *key = batch_job_key(batch, json_string(job, "id", ""));
        result_correct_status(job, store, key);
        free(key);
    }
}

static int describe(struct service_call *call, const struct batch_record *batch, struct error *err)
{
    struct listing listing = {0};
    if (param_flag(call, "active", &listing.is_brief, err) < 0)
        return -1;
    double spent = 0;
    if (batches_spent(call->store, batch, &spent, err) < 0)
        return -1;
    json_set_string(call->reply, "name", param_text(call, "name"));
    json_set_number(call->reply, "slots", (double)batch->slots);
    json_set(call->reply, "usd", batch->usd > 0 ? cJSON_CreateNumber(batch->usd) : NULL);
    json_set_number(call->reply, "spent", spent);
    listing.jobs = json_set(call->reply, "jobs", cJSON_CreateArray());
    if (batches_list_jobs(call->store, batch, listing.is_brief, list_job, &listing, err) < 0)
        return -1;
    if (call_is_operator(call))
        correct_statuses(call->store, batch, listing.jobs);
    return 0;
}

int op_get_batch(struct service_call *call, struct error *err)
{
    struct batch_record named = {0}, batch = {0};
    int result = name_batch(call, &named, err);
    if (result == 0)
        result = batches_get(call->store, named.key, &batch, err);
    if (result == 0 && !batch.key)
        result = error_set(err, ERR_NOT_FOUND, NULL, "there is no batch \"%s\"",
                           param_text(call, "name"));
    if (result == 0)
        result = describe(call, &batch, err);
    batch_record_release(&named);
    batch_record_release(&batch);
    return result;
}
