/* Finds the repository that a folder belongs to, by a .git above it or by GIT_DIR. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/path.h"
#include "overlay/git/worktree_internal.h"

/* Some tools create an empty .git folder, which does not count. Anything more counts as a
 * repository, even if it is broken. */
static bool has_repository(const char *folder)
{
    static const char *const markers[] = {".git/HEAD", ".git/objects"};
    struct stat status;
    char *marker = path_join(folder, ".git");
    bool exists = stat(marker, &status) == 0, found = exists && S_ISREG(status.st_mode);
    for (size_t i = 0; exists && !found && i < COUNT(markers); i++) {
        char *path = path_join(folder, markers[i]);
        found = access(path, F_OK) == 0;
        free(path);
    }
    found |= exists && S_ISDIR(status.st_mode) && access(marker, X_OK) < 0;
    free(marker);
    return found;
}

char *worktree_find_top(const char *folder)
{
    char *top = xstrdup(folder);
    while (top && !has_repository(top)) {
        char *above = streq(top, "/") ? NULL : path_parent(top);
        free(top);
        top = above;
    }
    return top;
}

struct git worktree_git(const char *top, const char *git_dir, const atomic_bool *cancelled)
{
    return (struct git){.folder = top,
                        .git_dir = git_dir,
                        .work_tree = top,
                        .personal = true,
                        .offline = true,
                        .cancelled = cancelled};
}

bool worktree_ignores_folder(const char *top, const char *git_dir, const char *prefix)
{
    struct error not_ignored;
    struct git git = worktree_git(top, git_dir, NULL);
    char *path = xformat("./%s", prefix);
    bool ignores = git_run(&git, NULL, &not_ignored, "check-ignore", "-q", "--", path, NULL) == 0;
    free(path);
    return ignores;
}

/* A home folder under git, or a repository that someone left in /tmp, contains far more than one
 * project. */
static bool is_home_or_shared(const char *top)
{
    struct stat status;
    char *home = getenv("HOME") ? realpath(getenv("HOME"), NULL) : NULL;
    bool is_wide =
        (home && path_inside(home, top)) || stat(top, &status) < 0 || (status.st_mode & S_ISVTX);
    free(home);
    return is_wide;
}

char *worktree_default_project(const char *folder)
{
    char *top = worktree_find_top(folder);
    if (!top ||
        (!streq(top, folder) &&
         (is_home_or_shared(top) || worktree_ignores_folder(top, NULL, path_inside(folder, top)))))
        string_set(&top, folder);
    return top;
}

char *worktree_path_variable(const char *name)
{
    const char *value = getenv(name);
    return value ? realpath(value, NULL) : NULL;
}

/* Returns the path that `git rev-parse` prints for `option`, or NULL if it fails. */
static char *rev_parse_path(const char *folder, const char *git_dir, const char *option)
{
    struct git git = {.folder = folder, .git_dir = git_dir, .personal = true, .offline = true};
    struct buf path = {0};
    struct error err;
    int result = git_run(&git, &path, &err, "rev-parse", "--path-format=absolute", option, NULL);
    if (result < 0)
        log_failure(LOG_DEBUG, &err, "git rev-parse %s failed in %s", option, folder);
    char *answer = result == 0 && path.size ? xmemdup(path.data, path.size - 1) : NULL;
    buf_release(&path);
    return answer;
}

char *worktree_of_git_dir(const char *git_dir)
{
    if (getenv("GIT_WORK_TREE"))
        return worktree_path_variable("GIT_WORK_TREE");
    char *here = realpath(".", NULL);
    char *top = here ? rev_parse_path(here, git_dir, "--show-toplevel") : NULL;
    free(here);
    return top;
}

/* A git hook has GIT_DIR set to its own repository, even when it runs reins in another one. */
bool worktree_overrides_git_dir(const char *top, const char *named_top, const char *git_dir)
{
    if (!streq(top, named_top) || !getenv("GIT_WORK_TREE"))
        return top && path_inside(top, named_top);
    char *own = rev_parse_path(top, NULL, "--git-dir");
    bool is_same = streq(own, git_dir);
    free(own);
    return is_same;
}
