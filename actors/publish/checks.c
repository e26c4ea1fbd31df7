/* The checks that refuse to publish a job. */
#include "actors/publish/delivery_checks.h"
#include "actors/publish/internal.h"
#include "overlay/workflows.h"
#include "store/job/delivery_notes.h"

/* A definition's URLs are a caller's, and the config's tokens must not push to those. */
int checks_run_on_project(const struct publish_job *job, struct error *err)
{
    if (json_get(job->state.base, "repos") && !job->state.spec.repos)
        return error_set(err, ERR_CONFLICT,
                         "Have the agent push with the session's own token, or apply the overlay.",
                         "reins opens no pull requests for a session's repositories");
    if (job->state.spec.tree)
        return error_set(err, ERR_CONFLICT,
                         "Run on one of the server's projects, or apply the overlay and push it.",
                         "an uploaded project has no remote");
    return 0;
}

int checks_run_on_job(const struct publish_job *job, struct error *err)
{
    if (job->settings.append ? !job->count && !job->overlay.after : !job->overlay.after)
        return error_set(err, ERR_CONFLICT, NULL, "the job changed nothing");
    if (!job->count)
        return error_set(err, ERR_CONFLICT, "Apply the overlay to get its other files.",
                         "the job changed nothing in any of its repositories");
    if (job->state.check_status == CHECK_NOT_PASSING)
        return error_set(err, ERR_CONFLICT, "Use `reins send` to run the check again.",
                         "the job's files were changed after its check");
    return checks_run_on_project(job, err) < 0 ? -1 : closes_check(job, err);
}

int checks_run_on_base(const struct publish_context *p, struct error *err)
{
    if (p->base && git_is_sha256(p->base))
        return error_set(err, ERR_CONFLICT, "Apply the overlay, and commit by hand.",
                         "reins opens no pull requests for SHA-256 repositories");
    if (!p->base || !git_is_object_id(p->base))
        return error_set(err, ERR_CONFLICT, "Run on a git repository that has a commit.",
                         "the job did not start from a commit");
    return 0;
}

int checks_run_on_workflows(struct publish_context *p, struct error *err)
{
    struct buf names = {0};
    workflows_list_changed(&p->state.view, p->prefix, &p->request->store->blobs, &p->workflows);
    if (!p->workflows.count)
        return 0;
    list_join(&names, &p->workflows, 10);
    int result = 0;
    if (p->job->is_automatic)
        result = error_set(err, ERR_CONFLICT, "Review the changes, then push them with `reins pr`.",
                           "a change to CI workflows needs a person: %.600s", names.data);
    else
        list_take(&p->warnings, xformat("the pull request changes CI workflows: %s", names.data));
    buf_release(&names);
    return result;
}

int checks_run_on_files(struct publish_job *job, struct error *err)
{
    struct delivery delivery = {.kind = DELIVER_TO_REMOTE,
                                .overlay = &job->overlay,
                                .files = job->overlay.after,
                                .blobs = &job->request->store->blobs};
    delivery_learn_secrets(job->request->config, job->state.model, job->cancelled);
    if (delivery_notes_add(&job->overlay, &job->state, delivery.blobs, err) < 0)
        return -1;
    return delivery_check(&delivery, err);
}
