/* The remote's branches: which one a pull request is against, and what a push may replace. git runs
 * only in the cached clone, which has none of the project's hooks, filters or config. */
#include <unistd.h>

#include "actors/publish/internal.h"
#include "base/map.h"
#include "config/secret_cache.h"
#include "store/audit.h"

#define HEADS "refs/heads/"
#define DEFAULT_LINE "ref: " HEADS
#define TARGET_REF "refs/reins/publish/target"
#define BRANCH_REF "refs/reins/publish/branch"

struct heads {
    struct map tips; /* by branch */
    char *default_branch;
};

/* git has one exit status for all. Only what is known to be a refusal is given up on. */
static int explain(const struct publishing *p, const char *doing, struct error *err)
{
    static const char *const refusals[] = {
        "Authentication failed", "could not read Username", "returned error: 401",
        "returned error: 403",   "returned error: 404",     "not found",
        "Permission denied",     "Permission to",           "declined",
        "refusing to",           "Host key verification",   "cannot create"};
    secrets_redact(err->cause, strlen(err->cause));
    error_context(err, "cannot %s %s", doing, p->name);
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

/* The folder is locked, so a lock file in it is that of a git which was killed. */
static int prepare_clone(const struct publishing *p, int folder, struct error *err)
{
    static const char *const locks[] = {"config.lock", "HEAD.lock", TARGET_REF ".lock",
                                        BRANCH_REF ".lock"};
    for (size_t i = 0; i < COUNT(locks); i++)
        unlinkat(folder, locks[i], 0);
    return faccessat(folder, "objects/info", F_OK, 0) == 0
               ? 0
               : git_run(&p->git, NULL, err, "init", "-q", "--bare", "--template=", ".", NULL);
}

static int list_heads(const struct publishing *p, struct heads *heads, struct error *err)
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
        return explain(p, "reach", err);
    return heads->default_branch ? 0
                                 : error_set(err, ERR_CONFLICT, "Push the project first.",
                                             "%s has no default branch", p->name);
}

static const char *choose_target(const struct publishing *p, const struct heads *heads)
{
    const char *given = json_string(p->settings, "base", NULL);
    const char *ref = json_string(p->state.spec, "ref", NULL);
    if (given)
        return given;
    return ref && !streq(ref, p->branch) && map_get(&heads->tips, ref) ? ref
                                                                       : heads->default_branch;
}

static int check_names(const struct publishing *p, const struct heads *heads, struct error *err)
{
    if (streq(p->branch, heads->default_branch) || streq(p->branch, p->target))
        return error_set(err, ERR_CONFLICT, "Name another \"branch\".",
                         "reins never pushes to %.200s, which is %s", p->branch,
                         streq(p->branch, heads->default_branch) ? "the default branch"
                                                                 : "the pull request's base");
    return map_get(&heads->tips, p->target)
               ? 0
               : error_set(err, ERR_CONFLICT, "Name another with --base.",
                           "%s has no branch %.200s", p->name, p->target);
}

static int fetch(const struct publishing *p, const char *branch, const char *ref, struct error *err)
{
    char *spec = xformat("+" HEADS "%s:%s", branch, ref);
    int result = git_run(&p->git, NULL, err, "fetch", "-q", "--no-tags", "--no-write-fetch-head",
                         "--", p->url, spec, NULL);
    free(spec);
    return result < 0 ? explain(p, "fetch", err) : 0;
}

static bool contains(const struct publishing *p, const char *tip, const char *commit)
{
    struct error ignored;
    return tip &&
           git_run(&p->git, NULL, &ignored, "merge-base", "--is-ancestor", commit, tip, NULL) == 0;
}

/* Otherwise the push would bring commits along that are not the job's. */
static int check_base(const struct publishing *p, struct error *err)
{
    if (contains(p, TARGET_REF, p->base) || contains(p, p->tip, p->base))
        return 0;
    if (p->cancelled && *p->cancelled)
        return error_set(err, ERR_CANCELLED, NULL, "cancelled");
    return error_set(err, ERR_CONFLICT, "Push that commit, or name its branch with --base.",
                     "the job began from %.12s, which is not on the branch %.200s of %s", p->base,
                     p->target, p->name);
}

int branch_survey(struct publishing *p, int folder, struct error *err)
{
    struct heads heads = {0};
    int result = prepare_clone(p, folder, err) < 0 ? -1 : list_heads(p, &heads, err);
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

/* Amending or rebasing a commit changes its committer, so that makes it a person's. */
static int check_replaceable(const struct publishing *p, struct error *err)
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
        else if (wording_has_own_branch(p) && !ends_with(rest, p->mark))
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

int branch_push(const struct publishing *p, struct error *err)
{
    const struct publication *order = p->order;
    if (contains(p, p->tip, p->commit))
        return 0;
    if ((p->tip && check_replaceable(p, err) < 0) ||
        audit_record(order->store, order->key, order->by, "push",
                     audit_data("repo", p->name, "branch", p->branch, "commit", p->commit,
                                "replaces", p->tip, NULL),
                     err) < 0)
        return -1;
    /* The lease makes the remote refuse if anybody has pushed since the look above. */
    char *lease = xformat("--force-with-lease=" HEADS "%s:%s", p->branch, p->tip ? p->tip : "");
    char *spec = xformat("%s:" HEADS "%s", p->commit, p->branch);
    int result = git_run(&p->git, NULL, err, "push", "-q", "--no-follow-tags", "--no-signed",
                         "--recurse-submodules=no", lease, "--", p->url, spec, NULL);
    free(lease);
    free(spec);
    return result < 0 ? explain(p, "push to", err) : 0;
}
