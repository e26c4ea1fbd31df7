/* The checks that refuse to publish a job. */
#include "actors/publish/delivery_checks.h"
#include "actors/publish/internal.h"
#include "overlay/workflows.h"
#include "store/job/delivery_notes.h"

int checks_run_on_job(const struct publish_context *p, struct error *err)
{
    if (!tree_count(p->overlay.after))
        return error_set(err, ERR_CONFLICT, NULL, "the job changed nothing");
    if (p->state.check_status == CHECK_NOT_PASSING)
        return error_set(err, ERR_CONFLICT, "Use `reins send` to run the check again.",
                         "the job's files were changed after its check");
    if (json_get(p->state.base, "repos"))
        return error_set(err, ERR_CONFLICT,
                         "Run `reins apply` in the folder that holds your checkouts, then commit "
                         "and push in each.",
                         "reins opens no pull requests for a job with several repositories");
    if (p->state.spec.tree)
        return error_set(err, ERR_CONFLICT,
                         "Run on one of the server's projects, or apply the overlay and push it.",
                         "an uploaded project has no remote");
    if (p->base && git_is_sha256(p->base))
        return error_set(err, ERR_CONFLICT, "Apply the overlay, and commit by hand.",
                         "reins opens no pull requests for SHA-256 repositories");
    if (!p->base || !git_is_object_id(p->base))
        return error_set(err, ERR_CONFLICT, "Run on a git repository that has a commit.",
                         "the job did not start from a commit");
    return 0;
}

static int check_workflows(struct publish_context *p, struct error *err)
{
    struct buf names = {0};
    workflows_list_changed(&p->state.view, p->prefix, &p->request->store->blobs, &p->workflows);
    if (!p->workflows.count)
        return 0;
    list_join(&names, &p->workflows, 10);
    int result = 0;
    if (p->is_automatic)
        result = error_set(err, ERR_CONFLICT, "Review the changes, then push them with `reins pr`.",
                           "a change to CI workflows needs a person: %.600s", names.data);
    else
        list_take(&p->warnings, xformat("the pull request changes CI workflows: %s", names.data));
    buf_release(&names);
    return result;
}

int checks_run_on_files(struct publish_context *p, struct error *err)
{
    struct delivery delivery = {.kind = DELIVER_TO_REMOTE,
                                .overlay = &p->overlay,
                                .files = p->overlay.after,
                                .blobs = &p->request->store->blobs};
    delivery_learn_secrets(p->request->config, p->state.model, p->cancelled);
    if (delivery_notes_add(&p->overlay, &p->state, delivery.blobs, err) < 0 ||
        delivery_check(&delivery, err) < 0)
        return -1;
    return check_workflows(p, err);
}
