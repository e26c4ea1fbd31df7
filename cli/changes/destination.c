#include "cli/changes/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "overlay/git/run.h"
#include "overlay/git/worktree.h"

static char *real_folder(const char *path)
{
    struct stat status;
    char *real = realpath(path, NULL);
    if (real && stat(real, &status) == 0 && !S_ISDIR(status.st_mode)) {
        string_set(&real, NULL);
        errno = ENOTDIR;
    }
    return real;
}

static char *open_folder(const char *path, struct error *err)
{
    char *real = real_folder(path);
    if (!real)
        error_fill(err, ERR_USAGE, "Name the project's folder with -C.",
                   "cannot open the project %s: %s", path, strerror(errno));
    return real;
}

char *destination_project_folder(const char *project)
{
    if (!project || *project != '/')
        return NULL;
    char *folder = real_folder(project);
    if (!folder && strrchr(project, '#')) {
        char *path = xmemdup(project, (size_t)(strrchr(project, '#') - project));
        folder = real_folder(path);
        free(path);
    }
    return folder;
}

static bool is_submodule(const char *top)
{
    struct buf text = {0};
    char *path = path_join(top, ".git");
    file_read_at(AT_FDCWD, path, O_NONBLOCK, 8 * KIB, &text);
    const char *in_git = strstr(buf_text(&text), ".git/");
    bool found = in_git && strstr(in_git, "/modules/");
    buf_release(&text);
    free(path);
    return found;
}

/* Whether `here` is in the repository at `top`, or in a submodule of it. */
static bool is_in_repository(const char *here, const char *top)
{
    char *nearest = top && path_inside(here, top) ? worktree_find_top(here) : NULL;
    bool found = nearest && (streq(nearest, top) || is_submodule(nearest));
    free(nearest);
    return found;
}

/* The prefix comes from a zip, so it must not lead through a link. */
static char *enter(const char *top, const char *prefix, struct error *err)
{
    char *path = path_join(top, prefix), *real = real_folder(path);
    if (!streq(real, path)) {
        error_fill(err, ERR_USAGE, "Nothing was changed. Name the project's folder with -C.",
                   "the changes belong in %s, which %s", path,
                   real ? "is reached through a symlink" : "is not a folder here");
        string_set(&real, NULL);
    }
    free(path);
    return real;
}

static bool has_entry(const char *folder, const char *name)
{
    struct stat status;
    char *path = path_join(folder, name);
    bool found = lstat(path, &status) == 0;
    free(path);
    return found;
}

/* Outside git, as in an unpacked archive, the current folder is taken for the repository's top if
 * it holds the prefix, and otherwise for the project itself. */
char *destination_of_zip(const struct arguments *arguments, const char *widest, const char *prefix,
                         struct error *err)
{
    if (flag_text(arguments, "-C"))
        return xstrdup(widest);
    if (prefix && (has_entry(widest, ".git") || has_entry(widest, prefix)))
        return enter(widest, prefix, err);
    return open_folder(".", err);
}

char *destination_widest(const struct arguments *arguments, struct error *err)
{
    const char *given = flag_text(arguments, "-C");
    char *start = open_folder(given ? given : ".", err);
    if (!start || given)
        return start;
    char *top = worktree_default_project(start);
    free(start);
    return top;
}

static bool has_commit(const char *top, const char *commit)
{
    struct error not_found;
    char *name = xformat("%s^{commit}", commit);
    bool found = git_run(&(struct git){.folder = top, .offline = true}, NULL, &not_found,
                         "rev-parse", "--verify", "-q", "--end-of-options", name, NULL) == 0;
    free(name);
    return found;
}

static bool is_for_project(const char *here, const struct job_origin *origin, const char *own_top)
{
    if (own_top && is_in_repository(here, own_top))
        return true;
    if (!own_top && path_inside(here, origin->project))
        return true;
    char *top = own_top ? worktree_find_top(here) : NULL;
    bool in_other_checkout = top && (!origin->commit || has_commit(top, origin->commit));
    free(top);
    return !in_other_checkout && (origin->prefers_project || path_inside(origin->project, here));
}

/* With --ref, a job's "project" may lie below the folder where its paths start. */
char *destination_of_job(const struct arguments *arguments, const struct job_origin *origin,
                         struct error *err)
{
    char *here = real_folder("."), *widest = NULL, *folder = NULL;
    char *top = origin->project && origin->prefix ? worktree_find_top(origin->project) : NULL;
    if (here && origin->project && !flag_text(arguments, "-C") &&
        is_for_project(here, origin, top)) {
        folder = top ? enter(top, origin->prefix, err) : xstrdup(origin->project);
    } else {
        widest = destination_widest(arguments, err);
        if (widest)
            folder = destination_of_zip(arguments, widest, origin->prefix, err);
    }
    free(here);
    free(top);
    free(widest);
    return folder;
}

bool destination_has_repos(const struct overlay *overlay)
{
    return json_get(overlay->notes, "repos");
}

/* Returns a repository that `folder` lacks and should have, or NULL. It should have those that the
 * overlay changes, and at least one. `marker` is the entry by which one is recognised. */
static const char *find_missing_repo(const struct overlay *overlay, const char *folder,
                                     const char *marker)
{
    const cJSON *repo;
    const char *missing = NULL;
    bool has_any = false;
    cJSON_ArrayForEach(repo, json_get(overlay->notes, "repos")) {
        const char *name = or_empty(cJSON_GetStringValue(repo));
        char *path = path_join(folder, name);
        bool is_there = has_entry(path, marker);
        free(path);
        if (!is_there && overlay_changes_folder(overlay, name))
            return name;
        has_any |= is_there;
        missing = is_there ? missing : name;
    }
    return has_any ? NULL : missing;
}

int destination_check_repos(const struct overlay *overlay, const char *folder, struct error *err)
{
    const char *missing = find_missing_repo(overlay, folder, ".");
    if (!missing)
        return 0;
    return error_set(
        err, ERR_USAGE, "Nothing was changed. Name the folder that holds the checkouts with -C.",
        "the job has several repositories, and %s has no folder \"%.300s\"", folder, missing);
}

static char *find_folder_of_checkouts(const struct overlay *overlay, const char *start)
{
    char *folder = xstrdup(start);
    while (folder && find_missing_repo(overlay, folder, ".git")) {
        char *above = streq(folder, "/") ? NULL : path_parent(folder);
        free(folder);
        folder = above;
    }
    return folder;
}

char *destination_of_repos(const struct arguments *arguments, const struct overlay *overlay,
                           struct error *err)
{
    const char *given = flag_text(arguments, "-C");
    char *start = open_folder(given ? given : ".", err);
    char *folder = start && !given ? find_folder_of_checkouts(overlay, start) : NULL;
    if (!folder && start && destination_check_repos(overlay, start, err) == 0)
        folder = xstrdup(start);
    free(start);
    return folder;
}

bool destination_has_project(const struct arguments *arguments, const char *project)
{
    const char *given = flag_text(arguments, "-C");
    char *here = real_folder(given ? given : "."), *folder = destination_project_folder(project);
    char *top = folder ? worktree_find_top(folder) : NULL;
    char *own_top = here ? worktree_find_top(here) : NULL;
    bool found = here && folder && streq(here, folder);
    if (here && folder && !given)
        found = top ? is_in_repository(here, top) : !own_top && path_inside(here, folder);
    free(here);
    free(folder);
    free(top);
    free(own_top);
    return found;
}
