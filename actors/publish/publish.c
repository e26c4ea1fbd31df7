#include <poll.h>

#include "actors/publish/internal.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "config/resolved_agent.h"
#include "overlay/git/repository.h"
#include "store/audit.h"
#include "store/job/summary.h"
#include "store/vm_records.h"

/* A job shows as done a moment before its process lets go of it. */
#define LOCK_TIMEOUT_S 10

void publication_release(void *body)
{
    struct publication *order = body;
    free(order->key);
    free(order->by);
    cJSON_Delete(order->wishes);
    cJSON_Delete(order->event);
}

static void release(struct publishing *p)
{
    char *texts[] = {p->mark,  p->title,  p->body,   p->url, p->prefix, p->name,
                     p->token, p->branch, p->target, p->tip, p->commit, p->pr_url};
    for (size_t i = 0; i < COUNT(texts); i++)
        free(texts[i]);
    state_release(&p->state);
    overlay_release(&p->overlay);
    cJSON_Delete(p->settings);
    list_release(&p->warnings);
    list_release(&p->workflows);
    list_release(&p->unpushed);
    list_release(&p->unseen);
    list_release(&p->env);
}

static int load(struct publishing *p, struct error *err)
{
    const struct publication *order = p->order;
    struct buf identity = {0};
    cJSON *summary = NULL;
    bool loaded = state_load(&p->state, order->store, order->key, err) == 0 &&
                  store_summary(order->store, order->key, &summary, err) == 0 &&
                  store_identity(order->store, &identity, err) == 0;
    struct error ignored; /* a job can be published even if its agent has left the config */
    cJSON *preset = loaded ? preset_make(order->config, p->state.spec, &ignored) : NULL;
    p->settings = cJSON_CreateObject();
    json_merge(p->settings, json_get(preset, "publish"));
    json_merge(p->settings, json_get(p->state.spec, "publish"));
    json_merge(p->settings, order->wishes);
    p->overlay = overlay_of_view(&p->state.view, NULL);
    p->base = json_string(p->state.base, "commit", NULL);
    p->created = (int64_t)json_number(summary, "created", 0);
    p->mark = xformat("%s (%s)", order->key, buf_text(&identity));
    buf_release(&identity);
    cJSON_Delete(preset);
    cJSON_Delete(summary);
    return loaded ? 0 : -1;
}

static struct hash_text digest_of_changes(const struct publishing *p)
{
    cJSON *manifest =
        overlay_manifest(&(struct overlay){.before = p->overlay.before, .after = p->overlay.after});
    char *text = json_text(manifest);
    struct hash hash = hash_of(text, strlen(text));
    free(text);
    cJSON_Delete(manifest);
    return hash_hex(&hash);
}

/* A job that is published again keeps these, however it came by them. */
static const char *const names[] = {"branch", "base", "title"};

static void recall_names(struct publishing *p)
{
    for (size_t i = 0; p->state.published && i < COUNT(names); i++)
        if (!json_get(p->order->wishes, names[i]))
            json_set_string(p->settings, names[i], json_string(p->state.published, names[i], NULL));
}

/* Then nothing is sent, so that a repeat cannot undo what a later job has put on the branch. */
static bool is_published(const struct publishing *p)
{
    const cJSON *last = p->state.published;
    bool is_same = streq(json_string(last, "digest", NULL), digest_of_changes(p).text);
    for (size_t i = 0; i < COUNT(names); i++)
        is_same &= streq(json_string(last, names[i], ""), json_string(p->settings, names[i], NULL));
    return is_same;
}

/* The clone's lock also keeps two jobs from opening a pull request each for one branch. */
static int send_out(struct publishing *p, struct error *err)
{
    char *cache = path_join(p->order->store->folder, "clones");
    char *clone = repository_folder(cache, p->url);
    p->git = (struct git){.folder = clone,
                          .env = &p->env,
                          .personal = json_bool(p->state.spec, "personal", false),
                          .cancelled = p->cancelled};
    int folder = git_lock_folder(clone, p->cancelled, err);
    bool sent = folder >= 0 && github_check_pause(p, err) == 0 &&
                branch_survey(p, folder, err) == 0 && commit_make(p, err) == 0;
    if (sent) {
        p->body = description_make(p);
        sent = branch_push(p, err) == 0 && github_open_pull_request(p, err) == 0;
    }
    close_fd(&folder);
    free(clone);
    free(cache);
    return sent ? 0 : -1;
}

static cJSON *describe(const struct publishing *p)
{
    cJSON *event = cJSON_CreateObject();
    json_set_string(event, "url", p->pr_url);
    json_set_string(event, "repo", p->name);
    json_set_string(event, "branch", p->branch);
    json_set_string(event, "base", p->target);
    json_set_string(event, "title", p->title);
    json_set_string(event, "commit", p->commit);
    json_set_string(event, "digest", digest_of_changes(p).text);
    json_set_string(event, "by", p->order->by);
    json_set_strings(event, "warnings", &p->warnings);
    if (p->workflows.count)
        json_set_strings(event, "workflows", &p->workflows);
    return event;
}

static int audit_refusal(const struct publication *order, const struct error *err)
{
    struct error ignored;
    if (err->kind == ERR_CONFLICT)
        audit_record(order->store, order->key, order->by, "unpublished",
                     audit_data("reason", err->cause, NULL), &ignored);
    return -1;
}

/* Gives 1 if there is something new to log. */
static int publish(struct publishing *p, cJSON **event, struct error *err)
{
    recall_names(p);
    if (is_published(p)) {
        *event = cJSON_Duplicate(p->state.published, true);
        return 0;
    }
    if (screen_job(p, err) < 0 || remote_find(p, err) < 0 || screen_files(p, err) < 0 ||
        wording_make(p, err) < 0 || send_out(p, err) < 0)
        return audit_refusal(p->order, err);
    *event = describe(p);
    return 1;
}

int publish_work(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct publication *order = body;
    struct publishing p = {.order = order, .cancelled = cancelled, .is_automatic = true};
    int result = load(&p, err) < 0 ? -1 : publish(&p, &order->event, err);
    release(&p);
    return MIN(result, 0);
}

static int log_event(struct publishing *p, struct position position, struct error *err)
{
    const struct publication *order = p->order;
    struct append append = {.key = xstrdup(order->key), .after = position}, *one = &append;
    *PUSH(append.events, append.count) = (struct event){
        .time = clock_wall(), .type = EVENT_PUBLISH, .data = json_text(order->event)};
    state_apply(&p->state, EVENT_PUBLISH, cJSON_Duplicate(order->event, true));
    cJSON *summary = result_summary(&p->state, order->key);
    append.status = p->state.status;
    append.summary = json_text(summary);
    int result = store_append(order->store, &one, 1, err);
    if (result == 0 && append.refused)
        result = error_set(err, ERR_BUSY, "Ask again.", "the job has passed to another process");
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

static int lock_job(const struct publication *order, struct error *err)
{
    cJSON *summary = NULL;
    int result = store_summary(order->store, order->key, &summary, err) < 0
                     ? -1
                     : check_done(job_status_get(summary), err);
    cJSON_Delete(summary);
    double deadline = clock_steady() + LOCK_TIMEOUT_S;
    while (result == 0 && !store_lock(order->store, order->key)) {
        if (clock_steady() > deadline)
            return error_set(err, ERR_BUSY, "Try again when it has finished.",
                             "the job is being published, visited or continued");
        poll(NULL, 0, 10);
    }
    return result;
}

int publish_ended(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct publication *order = body;
    struct publishing p = {.order = order, .cancelled = cancelled};
    struct position position;
    if (lock_job(order, err) < 0)
        return -1;
    bool is_ready = store_claim(order->store, order->key, false, &position, err) == 0 &&
                    load(&p, err) == 0 && check_done(p.state.status, err) == 0;
    int result = is_ready ? publish(&p, &order->event, err) : -1;
    if (result > 0)
        result = log_event(&p, position, err);
    store_unlock(order->store, order->key);
    release(&p);
    return result;
}
