/* A watch's job. It is submitted like any other, as the hook's user. */
#include "actors/scheduler/remove_job.h"
#include "actors/service/issues/internal.h"
#include "actors/service/service.h"
#include "base/log.h"
#include "store/job/state_cache.h"
#include "store/job_access.h"

static int find_user(const struct pass *pass, struct caller *caller, struct error *err)
{
    return users_get_configured(pass->store, "the hook's", pass_user(pass), caller, err);
}

/* The job's key depends on its user, so it is settled and stored only here. */
static int submit(struct pass *pass, struct error *err)
{
    const cJSON *start = pass_get(pass, "start");
    struct service_call call = {.operation = OP_SUBMIT,
                                .store = pass->store,
                                .config = pass->config,
                                .cancelled = pass->cancelled,
                                .params = cJSON_Duplicate(json_get(start, "params"), true),
                                .publish = json_get(start, "publish"),
                                .requested_by = json_get(start, "requested_by"),
                                .refs = json_get(start, "refs")};
    int result = find_user(pass, &call.caller, err);
    if (result == 0) {
        free(pass->watch.job);
        pass->watch.job = job_key_for_user(call.caller.account, json_string(call.params, "id", ""));
        result = pass_save(pass, err) < 0 ? -1 : service_run(&call, err);
    }
    pass->work->wakes_jobs |= call.wakes_jobs;
    service_call_release(&call);
    return result;
}

/* A refusal, as for a spent budget, is shown in the status, and the next pass tries again. */
static int submit_if_due(struct pass *pass, struct error *err)
{
    if (!pass_get(pass, "start") || pass->job)
        return 0;
    if (submit(pass, err) == 0) {
        log_for_job(LOG_INFO, pass->watch.job, "the hook %s has started this job for %s",
                    pass->hook->string, json_string(pass->pages[0].details, "url", ""));
        return 0;
    }
    if (error_may_pass(err))
        return -1;
    log_failure(LOG_ERROR, err, "the hook %s cannot start a job", pass->hook->string);
    pass->refusal = error_text(err);
    return 0;
}

static const struct repository *repository_of(const struct pass *pass, const cJSON *published)
{
    for (size_t i = 0; i < pass->repositories.count; i++)
        if (streq(pass->repositories.items[i].folder, json_string(published, "folder", "")))
            return &pass->repositories.items[i];
    return NULL;
}

static cJSON *find_or_add_pull(struct pass *pass, const char *url)
{
    cJSON *pull;
    if (!pass_get(pass, "pulls"))
        json_set(pass->watch.data, "pulls", cJSON_CreateArray());
    cJSON_ArrayForEach(pull, pass_get(pass, "pulls"))
        if (streq(json_string(pull, "url", NULL), url))
            return pull;
    return json_push(pass_get(pass, "pulls"));
}

static void note_pulls(struct pass *pass)
{
    const cJSON *published;
    cJSON_ArrayForEach(published, json_get(pass->job, "pull_requests")) {
        const struct repository *repository = repository_of(pass, published);
        const char *url = json_string(published, "url", NULL);
        if (!repository || !url)
            continue;
        cJSON *pull = find_or_add_pull(pass, url);
        json_set_string(pull, "repo", repository->key);
        json_set_number(pull, "number", json_number(published, "number", 0));
        json_set_string(pull, "url", url);
        json_set_string(pull, "commit", json_string(published, "commit", ""));
    }
}

static void store_outcome(struct pass *pass, const struct job_state *state)
{
    cJSON *outcome = json_set(pass->watch.data, "outcome", cJSON_CreateObject());
    json_set_number(outcome, "seq", json_number(pass->job, "seq", 0));
    /* After a failure, the last answer may be that of an earlier round. */
    if (state->status == JOB_DONE)
        json_set_string(outcome, "answer", state->answer);
    for (size_t i = 0; i < state->warnings.count; i++)
        if (starts_with(state->warnings.items[i], NOT_PUBLISHED))
            json_set_string(outcome, "problem", state->warnings.items[i] + strlen(NOT_PUBLISHED));
}

static int read_outcome(struct pass *pass, struct error *err)
{
    if (json_count(pass_get(pass, "outcome"), "seq", 0) == json_count(pass->job, "seq", -1))
        return 0;
    struct cached_state *cached = state_cache_borrow(pass->store, pass->watch.job, err);
    if (!cached)
        return -1;
    store_outcome(pass, &cached->state);
    state_cache_return(cached, false);
    return 0;
}

/* A job keeps its status until it reads its message, so the inbox is read first. */
static int read_summary(struct pass *pass, struct error *err)
{
    struct list waiting = {0};
    cJSON_Delete(pass->job);
    pass->job = NULL;
    int result = store_inbox_types(pass->store, pass->watch.job, &waiting, err);
    if (result == 0)
        pass->job = access_get_job(pass->store, NULL, pass->watch.job, err);
    if (!pass->job && (result < 0 || err->kind != ERR_NOT_FOUND))
        result = -1;
    pass->is_stopped = list_has(&waiting, inbox_type_name(INBOX_CANCEL));
    pass->is_busy = pass->job && (!job_status_is_final(job_status_get(pass->job)) ||
                                  list_has(&waiting, inbox_type_name(INBOX_SEND)));
    list_release(&waiting);
    return result;
}

int watched_job_read(struct pass *pass, struct error *err)
{
    if (!pass->watch.job)
        return 0;
    if (read_summary(pass, err) < 0)
        return -1;
    if (!pass->job)
        return 0;
    pass_forget(pass, "start");
    note_pulls(pass);
    return pass->is_busy ? 0 : read_outcome(pass, err);
}

int watched_job_submit(struct pass *pass, struct error *err)
{
    return submit_if_due(pass, err) < 0 ? -1 : watched_job_read(pass, err);
}

int watched_job_send(struct pass *pass, const char *text, const char *login, struct error *err)
{
    struct inbox_batch messages = {0};
    inbox_batch_add(&messages, INBOX_SEND, text);
    int result = pass_save_with(pass, &messages, login, err);
    inbox_batch_release(&messages);
    return result < 0 ? -1 : read_summary(pass, err);
}

static int cancel(struct pass *pass, struct error *err)
{
    struct inbox_batch messages = {0};
    inbox_batch_add(&messages, INBOX_CANCEL, "its issue or pull request was closed or merged");
    int result = pass_save_with(pass, &messages, NULL, err);
    inbox_batch_release(&messages);
    return result;
}

int watched_job_end(struct pass *pass, struct error *err)
{
    double seq = json_number(pass->job, "seq", 0);
    pass_forget(pass, "start");
    if (pass->is_busy)
        return pass->is_stopped ? 0 : cancel(pass, err);
    if (!pass->job || json_number(pass->watch.data, "freed", 0) == seq)
        return 0;
    if (remove_job_sandboxes(pass->store, pass->watch.job, err) == 0)
        json_set_number(pass->watch.data, "freed", seq);
    else if (err->kind == ERR_BUSY)
        pass->again_s = 1;
    else
        return -1;
    return 0;
}
