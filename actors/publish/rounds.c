/* Publishes one round of a job to its repositories. No branch is pushed until every commit has been
 * made and has passed the checks. After that, a failure in one repository does not stop the
 * others. */
#include "actors/publish/internal.h"
#include "base/log.h"

static struct publish_context *next_to_lock(const struct publish_job *job)
{
    struct publish_context *next = NULL;
    for (size_t i = 0; i < job->count; i++)
        if (job->repos[i]->lock < 0 && (!next || strcmp(job->repos[i]->clone, next->clone) < 0))
            next = job->repos[i];
    return next;
}

/* Every job locks in the same order, so two cannot deadlock. A clone's lock also keeps two jobs
 * from each opening a pull request for the same branch. */
static int lock_clones(const struct publish_job *job, struct error *err)
{
    for (struct publish_context *p, *last = NULL; (p = next_to_lock(job)); last = p) {
        if (last && streq(last->clone, p->clone))
            return error_set(err, ERR_CONFLICT, "Apply the overlay, and push each by hand.",
                             "the folders %s and %s would be pushed to the same branch",
                             last->folder, p->folder);
        if (branch_lock(p, err) < 0)
            return -1;
    }
    return 0;
}

static int in_folder(const struct publish_context *p, struct error *err)
{
    if (*p->folder)
        error_context(err, "for the folder %s", p->folder);
    return -1;
}

/* In the other repositories, a branch of the same name may be somebody else's. */
static int check_folder(const struct publish_context *p, struct error *err)
{
    if (!p->settings.only || streq(p->settings.only, p->folder))
        return 0;
    return error_set(err, ERR_CONFLICT, "Have it undo those changes, or ask in an issue.",
                     "a job on a pull request may change only the folder %s", p->settings.only);
}

static int check_all(struct publish_job *job, struct error *err)
{
    for (size_t i = 0; i < job->count; i++)
        if (check_folder(job->repos[i], err) < 0 || checks_run_on_base(job->repos[i], err) < 0 ||
            remote_find(job->repos[i], err) < 0)
            return in_folder(job->repos[i], err);
    if (checks_run_on_files(job, err) < 0)
        return -1;
    job->requested_by = requester_find(job);
    for (size_t i = 0; i < job->count; i++)
        if (checks_run_on_workflows(job->repos[i], err) < 0 || pr_text_make(job->repos[i], err) < 0)
            return in_folder(job->repos[i], err);
    return 0;
}

bool rounds_has_news(const struct publish_context *p)
{
    if (p->overlay.after)
        return true;
    return p->settings.append &&
           (!json_get(p->last, "url") || json_get(p->last, "error") ||
            !streq(p->settings.base, json_string(p->last, "base", NULL)) ||
            !streq(p->settings.title, json_string(p->state.published, "title", NULL)));
}

static int prepare(struct publish_context *p, struct error *err)
{
    if (!rounds_has_news(p)) {
        if (!p->settings.append)
            list_add(&p->warnings, "its changes were undone, but its pull request still has them");
        return 0;
    }
    if (forge_check_pause(&p->forge, err) < 0 || pull_request_check_open(p, err) < 0 ||
        branch_fetch(p, err) < 0 || branch_check_base(p, err) < 0 || commit_make(p, err) < 0 ||
        branch_check_push(p, err) < 0)
        return -1;
    list_extend(&p->uncommitted_files, &p->job->loose_files);
    return 0;
}

static int prepare_all(struct publish_job *job, struct error *err)
{
    for (size_t i = 0; i < job->count; i++) {
        struct publish_context *p = job->repos[i];
        if (prepare(p, err) < 0) {
            p->failure = *err;
            return in_folder(p, err);
        }
    }
    return 0;
}

static void send(struct publish_context *p)
{
    struct error err;
    if (!p->commit)
        return;
    p->body = pr_description_make(p);
    p->is_pushed = branch_push(p, &err) == 0;
    if (!p->is_pushed || pull_request_open(p, &err) < 0)
        p->failure = err;
    else
        log_info("published the job as %s", p->pr_url);
}

static void link_to_others(struct publish_context *p)
{
    struct error err;
    if (!p->failure.kind && pull_request_link(p, &err) < 0)
        p->failure = err;
}

int rounds_publish(struct publish_job *job, struct error *err)
{
    if (check_all(job, err) < 0 || lock_clones(job, err) < 0 || prepare_all(job, err) < 0)
        return -1;
    job->has_sent = true;
    for (size_t i = 0; i < job->count; i++)
        send(job->repos[i]);
    for (size_t i = 0; job->count > 1 && i < job->count; i++)
        link_to_others(job->repos[i]);
    return outcome_error(job, err);
}

static int add_tip(struct publish_context *p, cJSON *tips, struct error *err)
{
    if (p->settings.only && !streq(p->settings.only, p->folder))
        return 0;
    if (checks_run_on_base(p, err) < 0 || remote_find(p, err) < 0 || branch_lock(p, err) < 0 ||
        branch_fetch(p, err) < 0 || branch_check_move(p, err) < 0)
        return in_folder(p, err);
    if (p->is_ahead_of_base || branch_has_moved(p)) {
        cJSON *tip = json_set(tips, p->folder, cJSON_CreateObject());
        char *fork = branch_find_fork(p);
        json_set_string(tip, "url", p->url);
        json_set_string(tip, "prefix", p->prefix);
        json_set_string(tip, "branch", p->tip ? p->branch : NULL);
        json_set_string(tip, "ref", p->tip ? p->branch : p->target);
        json_set_string(tip, "fork", fork);
        free(fork);
    }
    /* What git was asked above has no answer after a cancel. */
    if (p->cancelled && *p->cancelled)
        return error_set(err, ERR_CANCELLED, NULL, "cancelled");
    return 0;
}

int rounds_find_tips(struct publish_job *job, cJSON *tips, struct error *err)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < job->count; i++) {
        result = add_tip(job->repos[i], tips, err);
        branch_unlock(job->repos[i]);
    }
    return result;
}
