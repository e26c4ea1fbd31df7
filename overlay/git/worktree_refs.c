/* Finds a work tree's default branch, so that `git diff main` works in the sandbox too. */
#include "base/log.h"
#include "overlay/git/worktree_internal.h"

/* Fills `tips` with each branch's commit, by ref. Returns origin's default branch, or NULL. */
static char *list_branches(struct worktree *worktree, const struct git *git, struct map *tips)
{
    struct buf output = {0};
    struct list lines = {0};
    struct error err;
    char *remote_default = NULL;
    /* A broken ref must not keep a job from starting. */
    if (git_run(git, &output, &err, "for-each-ref", "--format=%(objectname) %(refname) %(symref)",
                HEADS, ORIGIN, NULL) < 0) {
        log_failure(LOG_WARN, &err, "cannot list the branches in %s", git->folder);
        worktree->inputs->is_unreliable = true;
    }
    list_split(&lines, buf_text(&output), '\n');
    for (size_t i = 0; i < lines.count; i++) {
        char *target = lines.items[i];
        const char *commit = strsep(&target, " "), *ref = strsep(&target, " ");
        if (target && streq(ref, ORIGIN "HEAD") && starts_with(target, ORIGIN))
            string_set(&remote_default, target + strlen(ORIGIN));
        else if (target)
            free(map_put(tips, ref, xstrdup(commit)));
    }
    list_release(&lines);
    buf_release(&output);
    return remote_default;
}

/* Records the ref at its merge base with HEAD. Its tip may have commits that are newer than the
 * checkout, which the job must not see. */
static void add_ref(struct worktree *worktree, const struct git *git, const char *ref,
                    const char *tip)
{
    const char *head = json_string(worktree->repository, "commit", "");
    cJSON *refs = json_get(worktree->repository, "refs");
    struct buf base = {0};
    struct error unrelated = {0};
    if (streq(tip, head))
        buf_puts(&base, head);
    else if (git_run(git, &base, &unrelated, "merge-base", head, tip, NULL) < 0)
        list_take(&worktree->warnings,
                  xformat("%s is not in the sandbox: the checkout has no commit that it shares "
                          "with HEAD",
                          ref));
    /* git also fails if it is cancelled or cannot be started. */
    worktree->inputs->is_unreliable |= unrelated.kind && unrelated.kind != ERR_FAILED;
    buf_trim(&base);
    if (base.size)
        json_set_string(refs, ref, base.data);
    buf_release(&base);
}

/* Returns false if there is no branch of this name. */
static bool add_branch(struct worktree *worktree, const struct git *git, const struct map *tips,
                       const char *name)
{
    char *local = xformat(HEADS "%s", name), *remote = xformat(ORIGIN "%s", name);
    const char *local_tip = map_get(tips, local), *remote_tip = map_get(tips, remote);
    if (remote_tip)
        add_ref(worktree, git, remote, remote_tip);
    if ((local_tip || remote_tip) &&
        !streq(name, json_string(worktree->repository, "branch", NULL)))
        add_ref(worktree, git, local, local_tip ? local_tip : remote_tip);
    free(local);
    free(remote);
    return local_tip || remote_tip;
}

void worktree_add_default_branch(struct worktree *worktree, const struct git *git,
                                 const char *initial_branch)
{
    struct map tips = {0};
    char *remote_default = list_branches(worktree, git, &tips);
    const char *names[] = {remote_default, initial_branch, "main", "master", "trunk", "develop"};
    json_set(worktree->repository, "refs", cJSON_CreateObject());
    for (size_t i = 0; i < COUNT(names); i++)
        if (names[i] && add_branch(worktree, git, &tips, names[i]))
            break;
    map_release(&tips, free);
    free(remote_default);
}
