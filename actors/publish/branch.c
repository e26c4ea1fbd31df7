/* Chooses the branch that a pull request targets, and pushes the job's branch if that replaces
 * nothing that it should not. git runs only in the cached clone, which has none of the project's
 * hooks, filters or config. */
#include <unistd.h>

#include "actors/publish/internal.h"
#include "base/log.h"
#include "base/map.h"
#include "config/secret_cache.h"
#include "store/audit.h"

#define HEADS "refs/heads/"
#define DEFAULT_LINE "ref: " HEADS
#define TARGET_REF "refs/reins/publish/target"
#define BRANCH_REF "refs/reins/publish/branch"

struct heads {
    struct map tips; /* each branch's commit id, by name */
    char *default_branch;
};

/* git exits with the same status for every failure, so its message decides. A failure counts as
 * temporary unless it is known to be a refusal. */
static int explain_git_failure(const struct publish_context *p, const char *action,
                               struct error *err)
{
    static const char *const refusals[] = {
        "Authentication failed", "could not read Username", "returned error: 401",
        "returned error: 403",   "returned error: 404",     "not found",
        "Permission denied",     "Permission to",           "declined",
        "refusing to",           "Host key verification",   "cannot create"};
    secrets_redact(err->cause, strlen(err->cause));
    error_context(err, "cannot %s %s", action, p->forge.repo);
    if (err->kind == ERR_CANCELLED)
        return -1;
    err->kind = ERR_UNAVAILABLE;
    error_remedy(err, "Nothing is lost; try again.");
    for (size_t i = 0; i < COUNT(refusals); i++) {
        if (strstr(err->cause, refusals[i])) {
            err->kind = ERR_CONFLICT;
            error_remedy(err, "Check that the token or key may write to the branch.");
        }
    }
    return -1;
}

/* The caller has locked the clone, so any git lock file in it was left by a git that was killed. */
static int prepare_clone(const struct publish_context *p, int folder, struct error *err)
{
    static const char *const locks[] = {"config.lock", "HEAD.lock", TARGET_REF ".lock",
                                        BRANCH_REF ".lock"};
    for (size_t i = 0; i < COUNT(locks); i++)
        unlinkat(folder, locks[i], 0);
    if (faccessat(folder, "objects/info", F_OK, 0) == 0)
        return 0;
    return git_run(&p->git, NULL, err, "init", "-q", "--bare", "--template=", ".", NULL);
}

static int list_heads(const struct publish_context *p, struct heads *heads, struct error *err)
{
    struct buf text = {0};
    struct list lines = {0};
    int result = git_run(&p->git, &text, err, "ls-remote", "--symref", "--", p->url, "HEAD",
                         HEADS "*", NULL);
    list_split(&lines, buf_text(&text), '\n');
    for (size_t i = 0; i < lines.count; i++) {
        char *name = lines.items[i];
        const char *value = strsep(&name, "\t");
        if (name && streq(name, "HEAD") && starts_with(value, DEFAULT_LINE))
            string_set(&heads->default_branch, value + strlen(DEFAULT_LINE));
        else if (name && starts_with(name, HEADS) && !starts_with(value, "ref: "))
            free(map_put(&heads->tips, name + strlen(HEADS), xstrdup(value)));
    }
    list_release(&lines);
    buf_release(&text);
    if (result < 0)
        return explain_git_failure(p, "reach", err);
    if (!heads->default_branch)
        return error_set(err, ERR_CONFLICT, "Push the project first.", "%s has no default branch",
                         p->forge.repo);
    return 0;
}

static const char *choose_target(const struct publish_context *p, const struct heads *heads)
{
    const char *given = p->settings.base;
    const char *ref = p->state.spec.ref;
    if (given)
        return given;
    if (ref && !streq(ref, p->branch) && map_get(&heads->tips, ref))
        return ref;
    return heads->default_branch;
}

static int check_names(const struct publish_context *p, const struct heads *heads,
                       struct error *err)
{
    if (streq(p->branch, heads->default_branch) || streq(p->branch, p->target))
        return error_set(err, ERR_CONFLICT, "Name another \"branch\".",
                         "reins never pushes to %.200s, which is %s", p->branch,
                         streq(p->branch, heads->default_branch) ? "the default branch"
                                                                 : "the pull request's base");
    if (!map_get(&heads->tips, p->target))
        return error_set(err, ERR_CONFLICT, "Name another with --base.", "%s has no branch %.200s",
                         p->forge.repo, p->target);
    return 0;
}

static int fetch(const struct publish_context *p, const char *branch, const char *ref,
                 struct error *err)
{
    char *spec = xformat("+" HEADS "%s:%s", branch, ref);
    int result = git_run(&p->git, NULL, err, "fetch", "-q", "--no-tags", "--no-write-fetch-head",
                         "--", p->url, spec, NULL);
    free(spec);
    return result < 0 ? explain_git_failure(p, "fetch", err) : 0;
}

static bool is_reachable_from(const struct publish_context *p, const char *tip, const char *commit)
{
    struct error not_an_ancestor;
    return tip && git_run(&p->git, NULL, &not_an_ancestor, "merge-base", "--is-ancestor", commit,
                          tip, NULL) == 0;
}

/* The job's base commit must already be on the remote. Otherwise the push would include commits
 * that are not the job's. */
static int check_base(const struct publish_context *p, struct error *err)
{
    if (is_reachable_from(p, TARGET_REF, p->base) || is_reachable_from(p, p->tip, p->base))
        return 0;
    if (p->cancelled && *p->cancelled)
        return error_set(err, ERR_CANCELLED, NULL, "cancelled");
    return error_set(err, ERR_CONFLICT, "Push that commit, or name its branch with --base.",
                     "the job started from %.12s, which is not on the branch %.200s of %s", p->base,
                     p->target, p->forge.repo);
}

int branch_fetch(struct publish_context *p, int folder, struct error *err)
{
    struct heads heads = {0};
    int result = prepare_clone(p, folder, err);
    if (result == 0)
        result = list_heads(p, &heads, err);
    if (result == 0) {
        p->target = xstrdup(choose_target(p, &heads));
        p->tip = xstrdup(map_get(&heads.tips, p->branch));
        result = check_names(p, &heads, err);
    }
    map_release(&heads.tips, free);
    free(heads.default_branch);
    if (result < 0 || fetch(p, p->target, TARGET_REF, err) < 0 ||
        (p->tip && fetch(p, p->branch, BRANCH_REF, err) < 0))
        return -1;
    return check_base(p, err);
}

/* A push may replace only commits that reins made, and none of a later job. Amending or rebasing a
 * commit changes its committer, so it then counts as a person's. */
static int check_replaceable(const struct publish_context *p, struct error *err)
{
    struct buf text = {0};
    struct list lines = {0};
    int result =
        git_run(&p->git, &text, err, "rev-list", "--no-commit-header",
                "--format=%ct %ce %(trailers:key=" JOB_TRAILER ",valueonly,separator=%x2C)", p->tip,
                "--not", p->base, TARGET_REF, NULL);
    list_split(&lines, buf_text(&text), '\n');
    for (size_t i = 0; result == 0 && i < lines.count; i++) {
        char *rest;
        int64_t created = strtoll(lines.items[i], &rest, 10);
        if (!starts_with(rest, " " COMMITTER_EMAIL " "))
            result = error_set(err, ERR_CONFLICT,
                               "Start a job from that branch with --ref, or use another branch.",
                               "the branch %.200s has a person's commits", p->branch);
        else if (pr_text_has_own_branch(p) && !ends_with(rest, p->job_marker))
            result = error_set(err, ERR_CONFLICT, "Name another with --branch.",
                               "the branch %.200s is another job's", p->branch);
        else if (created > p->created)
            result = error_set(err, ERR_CONFLICT, "Name another with --branch.",
                               "the branch %.200s has the work of a later job", p->branch);
    }
    list_release(&lines);
    buf_release(&text);
    return result;
}

int branch_push(const struct publish_context *p, struct error *err)
{
    const struct publication *request = p->request;
    if (is_reachable_from(p, p->tip, p->commit))
        return 0;
    if ((p->tip && check_replaceable(p, err) < 0) ||
        audit_record(request->store, request->key, request->by, "push",
                     audit_data("repo", p->forge.repo, "branch", p->branch, "commit", p->commit,
                                "replaces", p->tip, NULL),
                     err) < 0)
        return -1;
    /* With the lease, the remote refuses the push if anyone has pushed since the branch was
     * fetched. */
    char *lease = xformat("--force-with-lease=" HEADS "%s:%s", p->branch, p->tip ? p->tip : "");
    log_debug("pushing %.12s to the branch %s of %s", p->commit, p->branch, p->forge.repo);
    char *spec = xformat("%s:" HEADS "%s", p->commit, p->branch);
    int result = git_run(&p->git, NULL, err, "push", "-q", "--no-follow-tags", "--no-signed",
                         "--recurse-submodules=no", lease, "--", p->url, spec, NULL);
    free(lease);
    free(spec);
    return result < 0 ? explain_git_failure(p, "push to", err) : 0;
}
