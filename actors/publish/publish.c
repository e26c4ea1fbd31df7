/* Decides whether a job has anything new to publish, and records the outcome. */
#include <poll.h>

#include "actors/publish/internal.h"
#include "base/clock.h"
#include "base/log.h"
#include "store/audit.h"
#include "store/job/export.h"
#include "store/job/summary.h"

/* A job's status becomes done a moment before its process releases the lock. */
#define LOCK_TIMEOUT_S 10

void publication_release(void *body)
{
    struct publication *request = body;
    free(request->key);
    free(request->by);
    cJSON_Delete(request->overrides);
    cJSON_Delete(request->event);
}

/* Returns true if the same changes were already published with the same settings. Nothing is pushed
 * then, so that a repeat cannot undo what a later job has put on the branch. */
static bool is_published(const struct publish_job *job)
{
    const cJSON *last = job->state.published;
    bool has_news = false;
    for (size_t i = 0; i < job->count; i++)
        has_news |= rounds_has_news(job->repos[i]);
    if (!job->settings.append)
        has_news = !streq(json_string(last, "digest", NULL), outcome_digest(job).text);
    return json_get(last, "digest") && !has_news &&
           json_bool(last, "append", false) == job->settings.append &&
           streq(json_string(last, "branch", NULL), job->settings.branch) &&
           streq(json_string(last, "base", NULL), job->settings.base) &&
           streq(json_string(last, "title", NULL), job->settings.title);
}

/* A job on a VM's own folder has no other base to take. */
static bool can_move(const struct publish_job *job)
{
    return !json_get(job->state.base, "workdir");
}

static bool must_move(const struct publish_job *job)
{
    for (size_t i = 0; i < job->count; i++)
        if (job->repos[i]->has_moved)
            return can_move(job);
    return false;
}

/* Logs a failure to publish, and records a refusal in the audit log too. Returns -1. */
static int report_failure(const struct publication *request, const struct error *err)
{
    struct error audit_err;
    log_failure(err->kind == ERR_CANCELLED ? LOG_DEBUG : LOG_WARN, err, "cannot publish the job");
    if (err->kind == ERR_CONFLICT &&
        audit_record(request->store, request->key, request->by, "unpublished",
                     audit_data("reason", err->cause, NULL), &audit_err) < 0)
        log_failure(LOG_ERROR, &audit_err, "cannot audit the refusal to publish");
    return -1;
}

/* A failure is an event if the job has to know what was pushed, or which branch to move to. The
 * retries during an outage add no more. */
static void describe_failure(const struct publish_job *job, const struct error *err)
{
    struct publication *request = job->request;
    request->must_move = must_move(job);
    bool is_partial = job->has_sent && (job->settings.append || job->count > 1);
    if (!is_partial && (job->is_automatic || !request->must_move))
        return;
    cJSON *event = outcome_event(job, err);
    if (job->state.published && json_equal(event, job->state.published))
        cJSON_Delete(event);
    else
        request->event = event;
}

/* Sets the request's event if there is a new one. */
static int publish(struct publish_job *job, struct error *err)
{
    load_repositories(job);
    if (is_published(job))
        return 0;
    if (checks_run_on_job(job, err) == 0 && rounds_publish(job, err) == 0) {
        job->request->event = outcome_event(job, NULL);
        return 0;
    }
    describe_failure(job, err);
    if (job->is_automatic && job->request->must_move)
        return -1;
    return report_failure(job->request, err);
}

int publish_work(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct publish_job job = {.request = body, .cancelled = cancelled, .is_automatic = true};
    int result = load_job(&job, err);
    if (result < 0)
        log_failure(LOG_WARN, err, "cannot load the job to publish it");
    else
        result = publish(&job, err);
    /* The event clears the warning of an earlier round that could not be published. */
    if (result == 0 && !job.request->event)
        job.request->event = outcome_repeat(&job);
    load_release(&job);
    return result;
}

cJSON *publish_find_tips(struct publication *request, const atomic_bool *cancelled,
                         struct error *err)
{
    struct publish_job job = {.request = request, .cancelled = cancelled};
    cJSON *found = cJSON_CreateObject(), *tips = json_set(found, "tips", cJSON_CreateObject());
    int result = load_job(&job, err);
    if (result == 0 && can_move(&job)) {
        struct overlay overlay = export_make_overlay(&job.state);
        struct list rounds = overlay_history(&overlay);
        json_set_strings(found, "rounds", &rounds);
        list_release(&rounds);
        overlay_release(&overlay);
        load_repositories(&job);
        result = checks_run_on_project(&job, err) < 0 ? -1 : rounds_find_tips(&job, tips, err);
    }
    load_release(&job);
    if (result == 0)
        return found;
    cJSON_Delete(found);
    return NULL;
}

static int append_event(struct publish_job *job, struct position position, struct error *err)
{
    const struct publication *request = job->request;
    struct append append = {.key = xstrdup(request->key), .after = position}, *one = &append;
    *PUSH(append.events, append.count) = (struct event){
        .time = clock_wall(), .type = EVENT_PUBLISH, .data = json_text(request->event)};
    state_apply(&job->state, EVENT_PUBLISH, cJSON_Duplicate(request->event, true));
    cJSON *summary = result_summary(&job->state, request->key);
    append.status = job->state.status;
    append.summary = json_text(summary);
    int result = store_append(request->store, &one, 1, err);
    if (result == 0 && append.refused)
        result = error_set(err, ERR_BUSY, "Ask again.", "another process has taken over the job");
    if (result < 0)
        log_failure(LOG_ERROR, err, "cannot record the pull request %s",
                    json_string(request->event, "url", ""));
    cJSON_Delete(summary);
    append_release(&append);
    return result;
}

static int check_done(enum job_status status, struct error *err)
{
    if (status == JOB_DONE)
        return 0;
    return error_set(err, ERR_CONFLICT, "Only a done job is published.", "the job's status is %s",
                     job_status_name(status));
}

static int lock_job(const struct publication *request, struct error *err)
{
    cJSON *summary = NULL;
    int result = store_summary(request->store, request->key, &summary, err);
    if (result == 0)
        result = check_done(job_status_get(summary), err);
    cJSON_Delete(summary);
    double deadline = clock_steady() + LOCK_TIMEOUT_S;
    while (result == 0 && !store_lock(request->store, request->key)) {
        if (clock_steady() > deadline)
            return error_set(err, ERR_BUSY, "Try again when it has finished.",
                             "the job is being published or resumed, or has an open terminal");
        poll(NULL, 0, 10);
    }
    return result;
}

static int lock_and_publish(struct publication *request, const atomic_bool *cancelled,
                            struct error *err)
{
    struct publish_job job = {.request = request, .cancelled = cancelled};
    struct position position;
    if (lock_job(request, err) < 0)
        return -1;
    bool is_ready = store_claim(request->store, request->key, false, &position, err) == 0 &&
                    load_job(&job, err) == 0 && check_done(job.state.status, err) == 0;
    int result = is_ready ? publish(&job, err) : -1;
    if (request->event && append_event(&job, position, err) < 0)
        result = -1;
    store_unlock(request->store, request->key);
    load_release(&job);
    return result;
}

int publish_ended(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct publication *request = body;
    /* A command or a route calls this, so the log does not know the job yet. */
    const char *previous_job = log_set_job(request->key);
    int result = lock_and_publish(request, cancelled, err);
    log_set_job(previous_job);
    return result;
}
