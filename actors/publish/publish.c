/* Runs the steps of publishing in order, and records the outcome. */
#include <poll.h>

#include "actors/publish/internal.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "config/resolved_agent.h"
#include "overlay/git/repository.h"
#include "store/audit.h"
#include "store/job/summary.h"
#include "store/vm_records.h"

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

static void release(struct publish_context *p)
{
    char *texts[] = {p->job_marker, p->title,  p->body, p->url,    p->prefix,
                     p->branch,     p->target, p->tip,  p->commit, p->pr_url};
    for (size_t i = 0; i < COUNT(texts); i++)
        free(texts[i]);
    free(p->subject);
    free(p->trailers);
    forge_release(&p->forge);
    state_release(&p->state);
    overlay_release(&p->overlay);
    free(p->settings.branch);
    free(p->settings.base);
    free(p->settings.title);
    list_release(&p->warnings);
    list_release(&p->workflows);
    list_release(&p->uncommitted_files);
    list_release(&p->deleted_files);
    list_release(&p->env);
}

/* A job can be published even if its agent is no longer in the config. */
static void load_settings(struct publish_context *p)
{
    struct error err;
    struct agent_config agent;
    cJSON *merged = cJSON_CreateObject();
    if (agent_config_resolve(&agent, p->request->config, &p->state.spec, &err) < 0)
        log_failure(LOG_WARN, &err, "publishing without the agent's settings");
    json_merge(merged, agent.publish);
    json_merge(merged, p->state.spec.publish);
    json_merge(merged, p->request->overrides);
    p->settings = (struct publish_settings){.branch = xstrdup(json_string(merged, "branch", NULL)),
                                            .base = xstrdup(json_string(merged, "base", NULL)),
                                            .title = xstrdup(json_string(merged, "title", NULL)),
                                            .draft = json_bool(merged, "draft", false)};
    cJSON_Delete(merged);
    agent_config_release(&agent);
}

static int load_job(struct publish_context *p, struct error *err)
{
    const struct publication *request = p->request;
    struct buf identity = {0};
    cJSON *summary = NULL;
    bool loaded = state_load(&p->state, request->store, request->key, err) == 0 &&
                  store_summary(request->store, request->key, &summary, err) == 0 &&
                  store_identity(request->store, &identity, err) == 0;
    if (loaded)
        load_settings(p);
    p->folder = "";
    p->overlay = overlay_of_view(&p->state.view, NULL);
    p->base = json_string(p->state.base, "commit", NULL);
    p->created = (int64_t)json_number(summary, "created", 0);
    p->job_marker = xformat("%s (%s)", request->key, buf_text(&identity));
    buf_release(&identity);
    cJSON_Delete(summary);
    return loaded ? 0 : -1;
}

static struct hash_text digest_of_changes(const struct publish_context *p)
{
    cJSON *manifest =
        overlay_manifest(&(struct overlay){.before = p->overlay.before, .after = p->overlay.after});
    char *text = json_text(manifest);
    struct hash hash = hash_of(text, strlen(text));
    free(text);
    cJSON_Delete(manifest);
    return hash_hex(&hash);
}

/* A job that is published again keeps its branch, base and title, unless the user gives new
 * ones. */
static void reuse_setting(const struct publish_context *p, const char *key, char **setting)
{
    if (p->state.published && !json_get(p->request->overrides, key))
        string_set(setting, json_string(p->state.published, key, NULL));
}

/* Returns true if the same changes were already published with the same settings. Nothing is pushed
 * then, so that a repeat cannot undo what a later job has put on the branch. */
static bool is_published(const struct publish_context *p)
{
    const cJSON *last = p->state.published;
    return streq(json_string(last, "digest", NULL), digest_of_changes(p).text) &&
           streq(json_string(last, "branch", ""), p->settings.branch) &&
           streq(json_string(last, "base", ""), p->settings.base) &&
           streq(json_string(last, "title", ""), p->settings.title);
}

/* The clone's lock also keeps two jobs from each opening a pull request for the same branch. */
static int push_and_open_pull_request(struct publish_context *p, struct error *err)
{
    char *cache = path_join(p->request->store->folder, "clones");
    char *clone = repository_folder(cache, p->url);
    p->git = (struct git){.folder = clone,
                          .env = &p->env,
                          .personal = p->state.spec.personal,
                          .cancelled = p->cancelled};
    int folder = git_lock_folder(clone, p->cancelled, err);
    bool sent = folder >= 0 && forge_check_pause(&p->forge, err) == 0 &&
                branch_fetch(p, folder, err) == 0 && commit_make(p, err) == 0;
    if (sent) {
        p->body = pr_description_make(p);
        sent = branch_push(p, err) == 0 && pull_request_open(p, err) == 0;
    }
    close_fd(&folder);
    free(clone);
    free(cache);
    return sent ? 0 : -1;
}

static cJSON *make_event(const struct publish_context *p)
{
    cJSON *event = cJSON_CreateObject();
    json_set_string(event, "url", p->pr_url);
    json_set_string(event, "repo", p->forge.repo);
    json_set_string(event, "branch", p->branch);
    json_set_string(event, "base", p->target);
    json_set_string(event, "title", p->title);
    json_set_string(event, "commit", p->commit);
    json_set_string(event, "digest", digest_of_changes(p).text);
    json_set_string(event, "by", p->request->by);
    json_set_strings(event, "warnings", &p->warnings);
    if (p->workflows.count)
        json_set_strings(event, "workflows", &p->workflows);
    return event;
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

/* Sets *event. Returns 1 if it is new, 0 if the job was already published, or -1. */
static int publish(struct publish_context *p, cJSON **event, struct error *err)
{
    reuse_setting(p, "branch", &p->settings.branch);
    reuse_setting(p, "base", &p->settings.base);
    reuse_setting(p, "title", &p->settings.title);
    if (is_published(p)) {
        *event = cJSON_Duplicate(p->state.published, true);
        return 0;
    }
    if (checks_run_on_job(p, err) < 0 || remote_find(p, err) < 0 ||
        checks_run_on_files(p, err) < 0 || pr_text_make(p, err) < 0 ||
        push_and_open_pull_request(p, err) < 0)
        return report_failure(p->request, err);
    log_info("published the job as %s", p->pr_url);
    *event = make_event(p);
    return 1;
}

int publish_work(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct publication *request = body;
    struct publish_context p = {.request = request, .cancelled = cancelled, .is_automatic = true};
    int result = load_job(&p, err);
    if (result < 0)
        log_failure(LOG_WARN, err, "cannot load the job to publish it");
    else
        result = publish(&p, &request->event, err);
    release(&p);
    return MIN(result, 0);
}

static int append_event(struct publish_context *p, struct position position, struct error *err)
{
    const struct publication *request = p->request;
    struct append append = {.key = xstrdup(request->key), .after = position}, *one = &append;
    *PUSH(append.events, append.count) = (struct event){
        .time = clock_wall(), .type = EVENT_PUBLISH, .data = json_text(request->event)};
    state_apply(&p->state, EVENT_PUBLISH, cJSON_Duplicate(request->event, true));
    cJSON *summary = result_summary(&p->state, request->key);
    append.status = p->state.status;
    append.summary = json_text(summary);
    int result = store_append(request->store, &one, 1, err);
    if (result == 0 && append.refused)
        result = error_set(err, ERR_BUSY, "Ask again.", "another process has taken over the job");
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
    struct publish_context p = {.request = request, .cancelled = cancelled};
    struct position position;
    if (lock_job(request, err) < 0)
        return -1;
    bool is_ready = store_claim(request->store, request->key, false, &position, err) == 0 &&
                    load_job(&p, err) == 0 && check_done(p.state.status, err) == 0;
    int result = is_ready ? publish(&p, &request->event, err) : -1;
    if (result > 0) {
        result = append_event(&p, position, err);
        if (result < 0)
            log_failure(LOG_ERROR, err, "cannot record the pull request %s", p.pr_url);
    }
    store_unlock(request->store, request->key);
    release(&p);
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
