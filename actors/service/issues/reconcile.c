/* The steps of a pass, and when the next one is due. */
#include <math.h>

#include "actors/service/issues/internal.h"
#include "base/clock.h"
#include "base/log.h"

#define DEFAULT_POLL_S 300
#define MAX_POLL_S (6 * 3600)

/* A job's own pull request has no watch: its issue's covers it. Returns 1 if it is such a pull
 * request, 0 if not, or -1. */
static int forward_to_issue(const struct pass *pass, struct error *err)
{
    const struct page *page = &pass->pages[0];
    if (!page->item.is_pull || pass->watch.job || json_bool(page->details, "from_fork", true))
        return 0;
    int found = watches_hint_branch(pass->store, pass->watch.key.hook,
                                    json_string(page->details, "head", ""), err);
    return MIN(found, 1);
}

/* Once there are pull requests, only they count. Merging the first of several closes the issue,
 * and so can its author, who may be anybody. */
static bool is_over(const struct pass *pass)
{
    if (pass->page_count == 1 || pass->pages[0].item.is_pull)
        return !pass->pages[0].is_open;
    for (size_t i = 1; i < pass->page_count; i++)
        if (pass->pages[i].is_open)
            return false;
    return true;
}

/* The heads are stored before their checks are read, so that no hint falls in between. */
static int store_heads(struct pass *pass, struct error *err)
{
    struct buf heads = {0};
    for (size_t i = 0; pass->watch.job && i < pass->page_count; i++)
        if (pass->pages[i].is_open && pass->pages[i].item.is_pull)
            buf_printf(&heads, "%s ", json_string(pass->pages[i].details, "head_commit", ""));
    free(pass->watch.heads);
    pass->watch.heads = buf_detach(&heads);
    return pass_save(pass, err);
}

static int steer(struct pass *pass, struct error *err)
{
    if (rounds_refuse(pass, err) < 0 || (pass->is_over && watched_job_end(pass, err) < 0))
        return -1;
    if (pass_get(pass, "start"))
        return watched_job_submit(pass, err);
    if (pass->is_busy || pass->again_s)
        return 0;
    if (rounds_answer(pass, err) < 0)
        return -1;
    /* The status of a job that is over is written before another job takes its place. */
    if (pass->request_count && pass->is_over && status_write(pass, err) < 0)
        return -1;
    if (pass->request_count)
        return rounds_begin_for_requests(pass, err);
    return pass->job && !pass->is_over ? failed_checks_handle(pass, err) : 0;
}

static int reconcile_page(struct pass *pass, struct error *err)
{
    int forwarded = pages_read_first(pass, err) < 0 ? -1 : forward_to_issue(pass, err);
    if (forwarded != 0 || (!pass->watch.job && !pass->pages[0].is_open))
        return MIN(forwarded, 0);
    if (watched_job_read(pass, err) < 0 || pages_read_rest(pass, err) < 0)
        return -1;
    pass->is_over = is_over(pass);
    if (store_heads(pass, err) < 0 || remarks_read(pass, err) < 0 || steer(pass, err) < 0)
        return -1;
    return status_write(pass, err);
}

static double poll_s(const struct pass *pass)
{
    return json_number(pass->hook, "poll_s", DEFAULT_POLL_S);
}

/* Returns 0 if only a hint can bring news. A watch that has been quiet for long is polled less. */
static double next_due(const struct pass *pass)
{
    double now = clock_wall(), quiet_s = now - json_number(pass->watch.data, "active", now);
    if (pass->again_s)
        return now + pass->again_s;
    if (pass->watch.key.type == WATCH_REPOSITORY)
        return now + poll_s(pass);
    if (!pass->is_busy && (pass->is_over || !(pass->job || pass->refusal)))
        return 0;
    return now + MAX(poll_s(pass), MIN(quiet_s / 20, MAX_POLL_S));
}

static int finish(struct pass *pass, struct error *err)
{
    pass_forget(pass, "failures");
    pass->watch.due = next_due(pass);
    if (pass_save(pass, err) < 0 || watch_postpone(pass->store, &pass->watch, err) < 0)
        return -1;
    bool is_empty = !pass->watch.due && !pass->watch.job && !pass_get(pass, "handled");
    return is_empty ? watch_remove(pass->store, &pass->watch, err) : 0;
}

/* What the pass has not stored is dropped, since it may belong to a step that did not happen. */
static int put_off(struct pass *pass, const struct error *failure, const char *name,
                   struct error *err)
{
    int64_t hints = pass->watch.hints;
    watch_release(&pass->watch);
    if (watch_get(pass->store, &pass->work->key, &pass->watch, err) < 0)
        return -1;
    if (!pass->watch.data)
        return 0;
    double failures = json_number(pass->watch.data, "failures", 0);
    double wait_s = pass->again_s ? pass->again_s : MIN(pow(2, failures), MAX(poll_s(pass), 1));
    log_failure(failure->kind == ERR_BUSY ? LOG_DEBUG : LOG_WARN, failure,
                "the hook %s waits %.0f s for the next try", name, wait_s);
    json_set_number(pass->watch.data, "failures", failures + 1);
    pass->watch.hints = hints;
    pass->watch.due = clock_wall() + wait_s;
    return pass_save(pass, err) < 0 ? -1 : watch_postpone(pass->store, &pass->watch, err);
}

static int run_locked(struct pass *pass, const char *name, struct error *err)
{
    struct watch *watch = &pass->watch;
    struct error failure;
    if (watch_get(pass->store, &pass->work->key, watch, err) < 0)
        return -1;
    if (!watch->data || !watch->due || watch->due > clock_wall())
        return 0;
    pass->began = clock_wall();
    pass->stored = pass_describe_watch(pass);
    pass->repositories = repositories_of_hook(pass->config, pass->hook);
    repositories_keep_project(&pass->repositories, json_string(watch->data, "project", NULL),
                              watch->key.repo);
    /* This config lacks the repository, but a later one or another server's may have it. */
    if (!pass->repositories.count) {
        watch->due = clock_wall() + poll_s(pass);
        return watch_postpone(pass->store, watch, err);
    }
    int result = watch->key.type == WATCH_REPOSITORY ? sweep_repository(pass, &failure)
                                                     : reconcile_page(pass, &failure);
    if (result == 0)
        return finish(pass, err);
    return *pass->cancelled ? 0 : put_off(pass, &failure, name, err);
}

static void release(struct pass *pass)
{
    remarks_release(pass);
    pages_drop(pass, 0);
    free(pass->pages);
    repositories_release(&pass->repositories);
    watch_release(&pass->watch);
    free(pass->stored);
    free(pass->refusal);
    cJSON_Delete(pass->writers);
    cJSON_Delete(pass->job);
}

int issues_reconcile(struct issue_work *work, const atomic_bool *cancelled, struct error *err)
{
    struct pass pass = {.work = work,
                        .store = work->store,
                        .config = work->config,
                        .hook = config_entry(work->config, "hooks", work->key.hook),
                        .cancelled = cancelled,
                        .writers = cJSON_CreateObject()};
    char *name = watch_name(&work->key), *lock = xformat("/watch-%s", name);
    int result = 0;
    if (store_lock(work->store, lock)) {
        result = run_locked(&pass, name, err);
        store_unlock(work->store, lock);
    }
    release(&pass);
    free(lock);
    free(name);
    return result;
}
