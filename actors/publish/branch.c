/* Chooses the branch that a pull request targets, and pushes the job's branch if that replaces
 * nothing that it should not. git runs only in the cached clone, which has none of the project's
 * hooks, filters or config. */
#include <unistd.h>

#include "actors/publish/internal.h"
#include "base/file.h"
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

static bool has_any(const char *text, const char *const *phrases, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strstr(text, phrases[i]))
            return true;
    return false;
}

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
    /* A forge's own hook declines a push when the forge fails behind it. */
    static const char *const outages[] = {"Internal Server", "Internal API"};
    secrets_redact(err->cause, strlen(err->cause));
    error_context(err, "cannot %s %s", action, p->forge.repo);
    if (err->kind == ERR_CANCELLED)
        return -1;
    err->kind = ERR_UNAVAILABLE;
    error_remedy(err, "Nothing is lost; try again.");
    if (has_any(err->cause, refusals, COUNT(refusals)) &&
        !has_any(err->cause, outages, COUNT(outages))) {
        err->kind = ERR_CONFLICT;
        error_remedy(err, "Check that the token or key may write to the branch.");
    }
    return -1;
}

int branch_lock(struct publish_context *p, struct error *err)
{
    p->lock = git_lock_folder(p->clone, p->cancelled, err);
    return p->lock < 0 ? -1 : 0;
}

void branch_unlock(struct publish_context *p)
{
    close_fd(&p->lock);
}

/* The caller has locked the clone, so any git lock file in it was left by a git that was killed. */
static int prepare_clone(const struct publish_context *p, struct error *err)
{
    static const char *const locks[] = {"config.lock", "HEAD.lock", TARGET_REF ".lock",
                                        BRANCH_REF ".lock"};
    for (size_t i = 0; i < COUNT(locks); i++)
        unlinkat(p->lock, locks[i], 0);
    if (faccessat(p->lock, "objects/info", F_OK, 0) == 0)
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

/* The branch may have moved since it was listed. */
static int fetch_tip(struct publish_context *p, struct error *err)
{
    struct buf id = {0};
    if (fetch(p, p->branch, BRANCH_REF, err) < 0)
        return -1;
    int result = git_run(&p->git, &id, err, "rev-parse", "--verify", BRANCH_REF, NULL);
    free(p->tip);
    p->tip = xmemdup(buf_text(&id), strcspn(buf_text(&id), "\n"));
    buf_release(&id);
    return result;
}

static bool is_reachable_from(const struct publish_context *p, const char *tip, const char *commit)
{
    struct error not_an_ancestor;
    return tip && git_run(&p->git, NULL, &not_an_ancestor, "merge-base", "--is-ancestor", commit,
                          tip, NULL) == 0;
}

/* A branch that was merged before the job began has nothing that the base lacks. */
bool branch_has_moved(const struct publish_context *p)
{
    if (streq(p->tip, p->base))
        return false;
    bool is_on_target = is_reachable_from(p, TARGET_REF, p->base);
    if (!p->tip)
        return p->has_used_branch && !is_on_target;
    return p->has_used_branch || !is_on_target || !is_reachable_from(p, p->base, p->tip);
}

char *branch_find_fork(const struct publish_context *p)
{
    struct buf id = {0};
    struct error unrelated;
    const char *tip = or_default(p->tip, TARGET_REF);
    bool is_found = git_run(&p->git, &id, &unrelated, "merge-base", tip, TARGET_REF, NULL) == 0;
    char *fork = is_found ? xmemdup(buf_text(&id), strcspn(buf_text(&id), "\n")) : xstrdup(tip);
    buf_release(&id);
    return fork;
}

static int refuse_moved(struct publish_context *p, struct error *err)
{
    if (p->cancelled && *p->cancelled)
        return error_set(err, ERR_CANCELLED, NULL, "cancelled");
    p->has_moved = true;
    return error_set(err, ERR_CONFLICT,
                     json_get(p->state.base, "workdir")
                         ? "Start a job from that branch with --ref."
                         : "Have the job take that in with `reins send`, and publish it again.",
                     "the branch %.200s of %s has changed since the job took it", p->branch,
                     p->forge.repo);
}

/* The job's base commit must already be on the remote. Otherwise the push would include commits
 * that are not the job's. */
int branch_check_base(struct publish_context *p, struct error *err)
{
    if (is_reachable_from(p, TARGET_REF, p->base) || is_reachable_from(p, p->tip, p->base))
        return 0;
    if (p->cancelled && *p->cancelled)
        return error_set(err, ERR_CANCELLED, NULL, "cancelled");
    bool began_on_branch = p->tip && streq(p->state.spec.ref, p->branch);
    if (p->settings.append && (p->has_used_branch || began_on_branch))
        return refuse_moved(p, err);
    return error_set(err, ERR_CONFLICT, "Push that commit, or name its branch with --base.",
                     "the job started from %.12s, which is not on the branch %.200s of %s", p->base,
                     p->target, p->forge.repo);
}

int branch_fetch(struct publish_context *p, struct error *err)
{
    struct heads heads = {0};
    int result = prepare_clone(p, err);
    if (result == 0)
        result = list_heads(p, &heads, err);
    if (result == 0) {
        p->target = xstrdup(choose_target(p, &heads));
        p->tip = xstrdup(map_get(&heads.tips, p->branch));
        result = check_names(p, &heads, err);
    }
    map_release(&heads.tips, free);
    free(heads.default_branch);
    if (result < 0 || fetch(p, p->target, TARGET_REF, err) < 0)
        return -1;
    return p->tip ? fetch_tip(p, err) : 0;
}

/* A push may replace only commits that reins made, and none of a later job. Amending or rebasing a
 * commit changes its committer, so it then counts as a person's. `line` has a commit's time,
 * committer and JOB_TRAILER. */
static int check_other_commit(const struct publish_context *p, const char *line, struct error *err)
{
    char *rest;
    int64_t created = strtoll(line, &rest, 10);
    bool is_persons = !starts_with(rest, " " COMMITTER_EMAIL " ");
    if (!is_persons && pr_text_has_own_branch(p) && !ends_with(rest, p->job->marker))
        return error_set(err, ERR_CONFLICT, "Name another with --branch.",
                         "the branch %.200s is another job's", p->branch);
    if (p->settings.append)
        return 0;
    if (is_persons)
        return error_set(err, ERR_CONFLICT,
                         "Start a job from that branch with --ref, or use another branch.",
                         "the branch %.200s has a person's commits", p->branch);
    if (created > p->created)
        return error_set(err, ERR_CONFLICT, "Name another with --branch.",
                         "the branch %.200s has the work of a later job", p->branch);
    return 0;
}

static int check_other_commits(const struct publish_context *p, struct error *err)
{
    struct buf text = {0};
    struct list lines = {0};
    int result =
        git_run(&p->git, &text, err, "rev-list", "--no-commit-header",
                "--format=%ct %ce %(trailers:key=" JOB_TRAILER ",valueonly,separator=%x2C)", p->tip,
                "--not", p->base, TARGET_REF, NULL);
    list_split(&lines, buf_text(&text), '\n');
    for (size_t i = 0; result == 0 && i < lines.count; i++)
        result = check_other_commit(p, lines.items[i], err);
    list_release(&lines);
    buf_release(&text);
    return result;
}

int branch_check_move(struct publish_context *p, struct error *err)
{
    if (p->has_used_branch || !p->tip)
        return 0;
    if (branch_check_base(p, err) < 0)
        return p->has_moved ? 0 : -1;
    return check_other_commits(p, err);
}

int branch_check_push(struct publish_context *p, struct error *err)
{
    bool is_follow_up = p->settings.append && p->has_used_branch;
    if (is_reachable_from(p, p->tip, p->commit))
        return 0;
    if (p->tip && !is_follow_up && check_other_commits(p, err) < 0)
        return -1;
    if (p->settings.append && branch_has_moved(p))
        return refuse_moved(p, err);
    if (streq(p->commit, p->base)) /* the branch is gone, and there is nothing for a new one */
        string_set(&p->commit, NULL);
    return 0;
}

static int audit_push(const struct publish_context *p, struct error *err)
{
    const struct publication *request = p->request;
    cJSON *data = audit_data("repo", p->forge.repo, "branch", p->branch, "commit", p->commit,
                             p->settings.append ? "follows" : "replaces", p->tip, NULL);
    if (p->job->requested_by)
        json_set(data, "requested_by", cJSON_Duplicate(p->job->requested_by, true));
    return audit_record(request->store, request->key, request->by, "push", data, err);
}

int branch_push(struct publish_context *p, struct error *err)
{
    if (is_reachable_from(p, p->tip, p->commit))
        return 0;
    if (audit_push(p, err) < 0)
        return -1;
    /* With the lease, the remote refuses the push if anyone has pushed since the branch was
     * fetched. With "append" the commit follows the tip, so the lease forces nothing. */
    char *lease = xformat("--force-with-lease=" HEADS "%s:%s", p->branch, p->tip ? p->tip : "");
    log_debug("pushing %.12s to the branch %s of %s", p->commit, p->branch, p->forge.repo);
    char *spec = xformat("%s:" HEADS "%s", p->commit, p->branch);
    int result = git_run(&p->git, NULL, err, "push", "-q", "--no-follow-tags", "--no-signed",
                         "--recurse-submodules=no", lease, "--", p->url, spec, NULL);
    free(lease);
    free(spec);
    if (result < 0 && p->settings.append && strstr(err->cause, "(stale info)"))
        return refuse_moved(p, err);
    return result < 0 ? explain_git_failure(p, "push to", err) : 0;
}
