#include "cli/changes/rebase.h"

#include <sys/stat.h>

#include "base/path.h"
#include "cli/changes/destination.h"
#include "cli/changes/job_changes.h"
#include "overlay/apply.h"
#include "overlay/git/worktree.h"
#include "overlay/receipt.h"
#include "overlay/snapshot.h"

static int check_ended(const struct job_changes *changes, struct error *err)
{
    const char *status = json_string(changes->job, "status", "");
    if (job_status_is_final(job_status_get(changes->job)))
        return 0;
    error_fill(err, ERR_USAGE, NULL, "--apply and -C need a job that has ended, and %s is %s",
               changes->name, status);
    error_remedy(
        err, "Nothing was sent. Send the message without them, then use `reins wait %s --apply`.",
        changes->name);
    return -1;
}

/* In another folder of the job's repository, every path of its changes would be wrong. */
static int check_same_level(const struct job_changes *changes, const char *folder,
                            struct error *err)
{
    const char *prefix = changes->overlay.prefix;
    char *top = worktree_find_top(folder);
    char *own_top = changes->project ? worktree_find_top(changes->project) : NULL;
    int result = 0;
    if (prefix && top && streq(top, own_top) && !streq(path_inside(folder, top), prefix)) {
        char *own = path_join(top, prefix);
        result = error_set(err, ERR_USAGE, "Nothing was sent. Give that folder to -C.",
                           "the job's project is %s, not %s", own, folder);
        free(own);
    }
    free(top);
    free(own_top);
    return result;
}

static int find_folder(struct job_changes *changes, const struct arguments *arguments,
                       struct error *err)
{
    if (!changes->project && !flag_text(arguments, "-C"))
        return error_set(err, ERR_USAGE, "Nothing was sent. Name your checkout with -C.",
                         "the job %s has no folder on this machine", changes->name);
    changes->folder =
        flag_text(arguments, "-C") ? destination_widest(arguments, err) : xstrdup(changes->project);
    return changes->folder ? check_same_level(changes, changes->folder, err) : -1;
}

/* The job may have delivered files that git ignores, such as by moving a tracked one. The user's
 * git does not track those yet, so the new base has to ask for them. */
static int include_ignored_work(cJSON *params, const struct job_changes *changes,
                                const struct tree *applied, struct error *err)
{
    struct snapshot listed = {0};
    struct list patterns = {0};
    struct stat status;
    int result = 0;
    for (size_t i = 0; result == 0 && i < tree_count(applied); i++) {
        const char *path = tree_at(applied, i)->path;
        char *absolute = path_join(changes->folder, path);
        bool is_new = entry_exists(tree_at(applied, i)) &&
                      !entry_exists(tree_find(changes->overlay.before, path)) &&
                      lstat(absolute, &status) == 0 && !S_ISDIR(status.st_mode);
        if (is_new && !listed.tree)
            result = snapshot_folder(
                &(struct snapshot_request){.folder = changes->folder, .keeps_credentials = true},
                &listed, err);
        if (is_new && !tree_find(listed.tree, path))
            list_take(&patterns, withhold_unlifting_pattern(path));
        free(absolute);
    }
    json_set_strings(params, "include", &patterns);
    list_release(&patterns);
    snapshot_release(&listed);
    return result;
}

static int describe_folder(cJSON *params, struct job_changes *changes,
                           const struct arguments *arguments, struct error *err)
{
    char *state = context_state_folder(arguments),
         *receipts = receipts_folder(state, changes->folder);
    struct apply_options options = {
        .check = true, .receipts = receipts, .job = json_string(changes->job, "id", NULL)};
    struct tree *applied = NULL;
    int result = apply_find_applied(changes->folder, &changes->overlay, &changes->pool, &options,
                                    &applied, err);
    if (result == 0) {
        json_set_string(params, "folder", changes->folder);
        json_set(params, "applied", tree_to_json(applied));
        result = include_ignored_work(params, changes, applied, err);
    }
    tree_drop(applied);
    free(receipts);
    free(state);
    return result;
}

int rebase_add_params(cJSON *params, struct client_job *job, struct error *err)
{
    const struct arguments *arguments = job->client->arguments;
    struct job_changes changes;
    bool is_added = job_changes_load(&changes, job, err) == 0 && check_ended(&changes, err) == 0 &&
                    find_folder(&changes, arguments, err) == 0 &&
                    describe_folder(params, &changes, arguments, err) == 0;
    job_changes_release(&changes);
    return is_added ? 0 : -1;
}
