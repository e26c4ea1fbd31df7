/* A cached clone is bare: it has the remote's branches under refs/heads, and the remote's HEAD. */
#include <unistd.h>

#include "base/path.h"
#include "overlay/git/repo.h"

#define HEADS "refs/heads/"
#define ORIGIN "refs/remotes/origin/"

/* Takes `output`. Returns NULL for a failure or an empty line. */
static char *take_line(int result, struct buf *output)
{
    buf_trim(output);
    char *line = result == 0 && output->size ? buf_detach(output) : NULL;
    buf_release(output);
    return line;
}

static char *find_commit(const struct git *git, const char *start, const char *name)
{
    struct buf id = {0};
    struct error ignored;
    char *revision = xformat("%s%s^{commit}", start, name);
    int result = git_run(git, &id, &ignored, "rev-parse", "-q", "--verify", "--end-of-options",
                         revision, NULL);
    free(revision);
    char *commit = take_line(result, &id);
    if (commit && !git_is_object_id(commit)) /* "^main" gives "^ID" */
        string_set(&commit, NULL);
    return commit;
}

/* The branch that start + name is or points to, if that is below `under`. */
static char *find_branch(const struct git *git, const char *start, const char *name,
                         const char *under)
{
    struct buf text = {0};
    struct error ignored;
    char *revision = xformat("%s%s", start, name);
    char *full = take_line(git_run(git, &text, &ignored, "rev-parse", "-q", "--verify",
                                   "--symbolic-full-name", "--end-of-options", revision, NULL),
                           &text);
    char *branch = full && starts_with(full, under) ? xstrdup(full + strlen(under)) : NULL;
    free(full);
    free(revision);
    return branch;
}

/* With NULL for `branches`, HEAD is detached. */
static bool try_ref(struct repo *repo, const struct git *git, const char *start, const char *name,
                    const char *branches)
{
    repo->commit = find_commit(git, start, name);
    if (repo->commit && branches)
        repo->branch = find_branch(git, start, name, branches);
    return repo->commit;
}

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
    if (*repo->path)
        return error_set(err, ERR_USAGE, "Push that commit.", "its repository has no commit %s",
                         ref);
    error_fill(err, ERR_USAGE, "Name a branch, a tag or a commit that it has.",
               "the repository has no %s%.200s", rules->source->ref ? "ref " : "default branch",
               rules->source->ref ? ref : "");
    char *shallow = path_join(repo->is_local ? repo->common_dir : repo->folder, "shallow");
    if (access(shallow, F_OK) == 0)
        error_remedy(err, "%s It is a shallow clone, which `git fetch --unshallow` completes.",
                     "Name a branch, a tag or a commit that it has.");
    free(shallow);
    return -1;
}

static bool has_branch(const struct git *git, const char *start, const char *name)
{
    char *tip = find_commit(git, start, name);
    bool found = tip;
    free(tip);
    return found;
}

/* A work tree's HEAD is whatever the user is working on, so it counts last. */
static char *find_default_branch(const struct repo *repo, const struct git *git)
{
    const char *usual[] = {"main", "master", json_string(repo->config, "init.defaultbranch", NULL)};
    if (!repo->is_local || streq(json_string(repo->config, "core.bare", NULL), "true"))
        return find_branch(git, "", "HEAD", HEADS);
    char *name = find_branch(git, ORIGIN, "HEAD", ORIGIN);
    for (size_t i = 0; !name && i < COUNT(usual); i++)
        if (usual[i] && (has_branch(git, HEADS, usual[i]) || has_branch(git, ORIGIN, usual[i])))
            name = xstrdup(usual[i]);
    return name ? name : find_branch(git, "", "HEAD", HEADS);
}

static char *find_merge_base(const struct git *git, const char *commit, const char *ref)
{
    struct buf id = {0};
    struct error ignored;
    return take_line(git_run(git, &id, &ignored, "merge-base", commit, ref, NULL), &id);
}

/* Where only one of the two refs exists, it stands in for the other. */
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

void repo_describe_refs(const struct repo *repo, const struct fetch_rules *rules, cJSON *element)
{
    struct git git = repo_git(repo, rules);
    if (repo->branch)
        json_set_string(element, "branch", repo->branch);
    char *name = *repo->prefix ? NULL : find_default_branch(repo, &git);
    if (name && !streq(name, repo->branch))
        add_default_branch(repo, &git, name, element);
    free(name);
}
