/* Resolves ref names and finds a repository's default branch. A cached clone is bare: it has the
 * remote's branches under refs/heads, and its HEAD is the remote's. */
#include <unistd.h>

#include "base/log.h"
#include "base/path.h"
#include "overlay/git/repo.h"

#define HEADS "refs/heads/"
#define ORIGIN "refs/remotes/origin/"

/* Takes ownership of `output`, and returns it as a trimmed string. Returns NULL if git failed or
 * printed nothing. */
static char *detach_line(int result, struct buf *output)
{
    buf_trim(output);
    char *line = result == 0 && output->size ? buf_detach(output) : NULL;
    buf_release(output);
    return line;
}

static char *find_commit(const struct git *git, const char *prefix, const char *name)
{
    struct buf id = {0};
    struct error no_such_ref;
    char *revision = xformat("%s%s^{commit}", prefix, name);
    int result = git_run(git, &id, &no_such_ref, "rev-parse", "-q", "--verify", "--end-of-options",
                         revision, NULL);
    free(revision);
    char *commit = detach_line(result, &id);
    if (commit && !git_is_object_id(commit)) /* for "^main", git prints "^ID" */
        string_set(&commit, NULL);
    return commit;
}

/* Resolves the ref `prefix` + `name`, following symbolic refs. Returns the part of the result after
 * `namespace`, or NULL if it is not in that namespace. */
static char *find_branch(const struct git *git, const char *prefix, const char *name,
                         const char *namespace)
{
    struct buf text = {0};
    struct error no_such_ref;
    char *revision = xformat("%s%s", prefix, name);
    char *full = detach_line(git_run(git, &text, &no_such_ref, "rev-parse", "-q", "--verify",
                                     "--symbolic-full-name", "--end-of-options", revision, NULL),
                             &text);
    char *branch = full && starts_with(full, namespace) ? xstrdup(full + strlen(namespace)) : NULL;
    free(full);
    free(revision);
    return branch;
}

/* Sets the repo's commit, and its branch if the ref is in the namespace `branches`. With NULL for
 * `branches`, HEAD is detached. */
static bool try_ref(struct repo *repo, const struct git *git, const char *prefix, const char *name,
                    const char *branches)
{
    repo->commit = find_commit(git, prefix, name);
    if (repo->commit && branches)
        repo->branch = find_branch(git, prefix, name, branches);
    return repo->commit;
}

/* A bare clone has no remote-tracking refs, so "origin/NAME" means its own branch NAME. */
static bool try_origin_in_clone(struct repo *repo, const struct git *git, const char *ref)
{
    const char *name = starts_with(ref, ORIGIN) ? ref + strlen(ORIGIN) : path_inside(ref, "origin");
    return name && try_ref(repo, git, starts_with(name, "HEAD") ? "" : HEADS, name, NULL);
}

bool repo_resolve(struct repo *repo, const struct fetch_rules *rules, const char *ref)
{
    struct git git = repo_git(repo, rules);
    if (git_is_object_id(ref))
        return try_ref(repo, &git, "", ref, NULL);
    if ((!streq(ref, "HEAD") && try_ref(repo, &git, HEADS, ref, HEADS)) ||
        try_ref(repo, &git, "", ref, HEADS))
        return true;
    if (repo->is_local)
        return !streq(ref, "HEAD") && try_ref(repo, &git, ORIGIN, ref, ORIGIN);
    return try_origin_in_clone(repo, &git, ref);
}

int repo_no_such_ref(const struct repo *repo, const struct fetch_rules *rules, const char *ref,
                     struct error *err)
{
    if (rules->cancelled && *rules->cancelled)
        return error_set(err, ERR_CANCELLED, NULL, "cancelled");
    if (!streq(repo->path, or_empty(rules->source->folder)))
        return error_set(err, ERR_USAGE, "Push that commit.", "its repository has no commit %s",
                         ref);
    error_fill(err, rules->source->untrusted ? ERR_CONFLICT : ERR_USAGE,
               "Name a branch, a tag or a commit that it has.", "the repository has no %s%.200s",
               rules->source->ref ? "ref " : "default branch", rules->source->ref ? ref : "");
    char *shallow = path_join(repo->is_local ? repo->common_dir : repo->folder, "shallow");
    if (access(shallow, F_OK) == 0)
        error_remedy(err, "%s It is a shallow clone, which `git fetch --unshallow` completes.",
                     "Name a branch, a tag or a commit that it has.");
    free(shallow);
    return -1;
}

static bool has_branch(const struct git *git, const char *prefix, const char *name)
{
    char *tip = find_commit(git, prefix, name);
    bool found = tip;
    free(tip);
    return found;
}

/* In a work tree, HEAD is whatever the user is working on, so it is only the last resort. */
static char *find_default_branch(const struct repo *repo, const struct git *git)
{
    const char *candidates[] = {"main", "master",
                                json_string(repo->config, "init.defaultbranch", NULL)};
    if (!repo->is_local || streq(json_string(repo->config, "core.bare", NULL), "true"))
        return find_branch(git, "", "HEAD", HEADS);
    char *name = find_branch(git, ORIGIN, "HEAD", ORIGIN);
    for (size_t i = 0; !name && i < COUNT(candidates); i++)
        if (candidates[i] &&
            (has_branch(git, HEADS, candidates[i]) || has_branch(git, ORIGIN, candidates[i])))
            name = xstrdup(candidates[i]);
    return name ? name : find_branch(git, "", "HEAD", HEADS);
}

static char *find_merge_base(const struct git *git, const char *commit, const char *ref)
{
    struct buf id = {0};
    struct error err;
    int result = git_run(git, &id, &err, "merge-base", commit, ref, NULL);
    if (result < 0)
        log_failure(LOG_DEBUG, &err, "no merge base with %s", ref);
    return detach_line(result, &id);
}

/* Describes both the local and the remote-tracking ref of the default branch. If only one of them
 * exists, both get its commit. */
static void add_default_branch(const struct repo *repo, const struct git *git, const char *name,
                               cJSON *element)
{
    char *local = xformat(HEADS "%s", name), *remote = xformat(ORIGIN "%s", name);
    char *local_base = find_merge_base(git, repo->commit, local);
    char *remote_base = repo->is_local ? find_merge_base(git, repo->commit, remote) : NULL;
    if (local_base || remote_base) {
        cJSON *refs = json_set(element, "refs", cJSON_CreateObject());
        json_set_string(refs, local, local_base ? local_base : remote_base);
        json_set_string(refs, remote, remote_base ? remote_base : local_base);
    }
    free(local_base);
    free(remote_base);
    free(local);
    free(remote);
}

/* Makes the branch track the remote's, as in a clone. A path on this machine is no remote. */
static void add_origin(const struct repo *repo, const char *default_branch, cJSON *element)
{
    if (*repo->prefix || repository_is_local(repo->url))
        return;
    char *url = repository_without_credentials(repo->url);
    cJSON *origin = json_set(element, "origin", cJSON_CreateObject());
    json_set_string(origin, "url", url);
    if (default_branch)
        json_set_string(origin, "head", default_branch);
    if (repo->branch && !repo->is_local) {
        cJSON *refs = json_get(element, "refs");
        char *remote = xformat(ORIGIN "%s", repo->branch);
        refs = refs ? refs : json_set(element, "refs", cJSON_CreateObject());
        json_set_string(refs, remote, repo->commit);
        free(remote);
    }
    free(url);
}

void repo_describe_refs(const struct repo *repo, const struct fetch_rules *rules, cJSON *element)
{
    struct git git = repo_git(repo, rules);
    if (repo->branch)
        json_set_string(element, "branch", repo->branch);
    char *name = *repo->prefix ? NULL : find_default_branch(repo, &git);
    if (name && !streq(name, repo->branch))
        add_default_branch(repo, &git, name, element);
    if (rules->source->folder)
        add_origin(repo, name, element);
    free(name);
}
