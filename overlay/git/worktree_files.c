/* Which files of a work tree git tracks, would add or ignores, and which match HEAD. */
#include <sys/stat.h>

#include "base/log.h"
#include "base/path.h"
#include "overlay/git/blob.h"
#include "overlay/git/worktree_internal.h"

/* The values of `listed` point into this array, because a map stores only pointers. */
static const enum listed_kind kinds[] = {LISTED_NOT, LISTED_UNTRACKED, LISTED_TRACKED,
                                         LISTED_SUBMODULE, LISTED_REPOSITORY};

static enum listed_kind exact_kind(const struct worktree *worktree, const char *path)
{
    const enum listed_kind *kind = map_get(&worktree->listed, path);
    return kind ? *kind : LISTED_NOT;
}

static int stat_in_folder(const struct worktree *worktree, const char *path, struct stat *status)
{
    char *absolute = xformat("%s/%s/%s", worktree->top, worktree->prefix, path);
    int result = lstat(absolute, status);
    free(absolute);
    return result;
}

/* On a case-sensitive file system, two names that differ only in case may be two files. */
static bool are_two_files(const struct worktree *worktree, const char *one, const char *other)
{
    struct stat a, b;
    return stat_in_folder(worktree, one, &a) == 0 && stat_in_folder(worktree, other, &b) == 0 &&
           a.st_ino != b.st_ino;
}

enum listed_kind worktree_kind(const struct worktree *worktree, const char *path)
{
    enum listed_kind kind = exact_kind(worktree, path);
    if (kind >= LISTED_TRACKED || !worktree->spellings.count)
        return kind;
    char *lower = path_fold_case(xstrdup(path));
    const char *in_index = map_get(&worktree->spellings, lower);
    free(lower);
    if (in_index && !are_two_files(worktree, in_index, path))
        return exact_kind(worktree, in_index);
    return kind;
}

/* Fills `committed`. If git cannot read HEAD, it stays empty, so no file counts as committed. */
static void read_head(struct worktree *worktree, const atomic_bool *cancelled)
{
    struct git git = worktree_git(worktree->top, worktree->git_dir, cancelled);
    struct buf names = {0};
    struct error err;
    char *tree = xformat("HEAD:%s", worktree->prefix);
    if (git_run(&git, &names, &err, "ls-tree", "-r", "-z", tree, NULL) < 0) {
        log_failure(LOG_DEBUG, &err, "cannot list the files of HEAD in %s", worktree->top);
        worktree->inputs->is_unreliable = true;
    }
    /* Each record is "MODE TYPE ID\tNAME". */
    for (char *line = names.data, *tab;
         line && line < names.data + names.size && (tab = strchr(line, '\t'));
         line = tab + 1 + strlen(tab + 1) + 1) {
        *tab = '\0';
        char *name = worktree->folds_case ? path_fold_case(tab + 1) : tab + 1;
        free(map_put(&worktree->committed, name, xstrdup(strrchr(line, ' ') + 1)));
    }
    worktree->has_read_head = true;
    buf_release(&names);
    free(tree);
}

bool worktree_is_committed(struct worktree *worktree, const char *path, const struct buf *content,
                           const atomic_bool *cancelled)
{
    if (worktree_kind(worktree, path) != LISTED_TRACKED)
        return false;
    if (!worktree->has_read_head)
        read_head(worktree, cancelled);
    char *name = xstrdup(path);
    const char *id =
        map_get(&worktree->committed, worktree->folds_case ? path_fold_case(name) : name);
    free(name);
    return id && git_blob_matches(content, id);
}

void worktree_index_spellings(struct worktree *worktree)
{
    MAP_EACH(item, &worktree->listed) {
        enum listed_kind kind = exact_kind(worktree, item->key);
        if (kind != LISTED_TRACKED && kind != LISTED_SUBMODULE)
            continue;
        char *lower = path_fold_case(xstrdup(item->key));
        map_put(&worktree->spellings, lower, item->key);
        free(lower);
    }
}

/* Records the path and each folder above it. It overwrites the slashes in `path`. */
static void add_listed(struct worktree *worktree, char *path, enum listed_kind kind)
{
    enum listed_kind above =
        kind == LISTED_TRACKED || kind == LISTED_SUBMODULE ? LISTED_TRACKED : LISTED_UNTRACKED;
    if (exact_kind(worktree, path) < kind)
        map_put(&worktree->listed, path, (void *)&kinds[kind]);
    for (char *slash; (slash = strrchr(path, '/'));) {
        *slash = '\0';
        if (exact_kind(worktree, path) >= above)
            break;
        map_put(&worktree->listed, path, (void *)&kinds[above]);
    }
}

/* An entry is "? PATH" for an untracked path or "TAG MODE ID STAGE\tPATH" for a tracked one. A
 * nested repository's path ends in a slash. */
static void add_listing_entry(struct worktree *worktree, char *entry)
{
    char *tab = strchr(entry, '\t');
    if (*entry == '?' && ends_with(entry, "/")) {
        entry[strlen(entry) - 1] = '\0';
        add_listed(worktree, entry + 2, LISTED_REPOSITORY);
    } else if (*entry == '?') {
        add_listed(worktree, entry + 2, LISTED_UNTRACKED);
    } else if (tab) {
        bool is_submodule = starts_with(entry + 2, "160000");
        add_listed(worktree, tab + 1, is_submodule ? LISTED_SUBMODULE : LISTED_TRACKED);
    }
}

/* git only warns about folders and rule files that it cannot read, and continues without them. */
static void copy_git_warnings(struct worktree *worktree, const struct buf *errors)
{
    struct list lines = {0};
    list_split(&lines, buf_text(errors), '\n');
    for (size_t i = 0; i < lines.count; i++)
        if (starts_with(lines.items[i], "warning: "))
            list_take(&worktree->warnings,
                      xformat("files may be missing from the workspace: git %s",
                              lines.items[i] + strlen("warning: ")));
    list_release(&lines);
}

int worktree_list_files(struct worktree *worktree, struct git git, struct error *err)
{
    struct buf listing = {0}, errors = {0};
    git.errors = &errors;
    int result = git_run(&git, &listing, err, "ls-files", "-z", "-t", "--stage", "--cached",
                         "--others", "--exclude-standard", NULL);
    for (size_t at = 0; result == 0 && at < listing.size;) {
        char *entry = listing.data + at;
        at += strlen(entry) + 1;
        add_listing_entry(worktree, entry);
    }
    copy_git_warnings(worktree, &errors);
    worktree->inputs->is_unreliable |= strstr(buf_text(&errors), "warning: ") != NULL;
    worktree->is_ignored =
        result == 0 && *worktree->prefix &&
        worktree->listed.count == !!map_get(&worktree->listed, ".") &&
        worktree_ignores_folder(worktree->top, worktree->git_dir, worktree->prefix);
    buf_release(&listing);
    buf_release(&errors);
    return result;
}
