/* Tells the user what a snapshot lacks compared with their folder. */
#include <errno.h>

#include "base/text.h"
#include "overlay/scan_internal.h"

#define MAX_WARNINGS 20

void scan_warn(struct walk *w, char *text)
{
    if (w->snapshot->warnings.count < MAX_WARNINGS)
        list_add_once(&w->snapshot->warnings, text);
    else
        w->skipped_warnings++;
    free(text);
}

void scan_warn_missing(struct walk *w, const char *why)
{
    scan_warn(w, xformat("%s is not in the workspace: %s", buf_text(&w->path), why));
}

int scan_handle_read_error(struct walk *w)
{
    if (errno == EFBIG) {
        scan_warn_missing(w, "it is larger than 256 MiB");
        scan_add_input(w);
        return 0;
    }
    w->inputs.is_unreliable = true;
    if (errno == EACCES)
        scan_warn_missing(w, "it cannot be read");
    else if (errno != ENOENT)
        return error_errno(w->err, "cannot read %s/%s", w->request->folder, buf_text(&w->path));
    return 0;
}

void scan_warn_of_git(struct walk *w, const struct scope *scope)
{
    const struct worktree *worktree = &scope->worktree;
    const char *path = buf_text(&w->path);
    bool has_tracked = false;
    for (size_t i = 0; i < worktree->warnings.count; i++)
        scan_warn(w, xformat("%s%s%s", path, *path ? ": " : "", worktree->warnings.items[i]));
    for (size_t i = 0; i < scope->filters.count; i++)
        if (!streq(scope->filters.items[i], "lfs"))
            scan_warn(w, xformat("the git filter \"%s\" does not run in the sandbox: files keep "
                                 "their checked-out content, but git stores changed ones "
                                 "unfiltered, and shows other versions as they are stored",
                                 scope->filters.items[i]));
    MAP_EACH(item, &worktree->listed) {
        has_tracked = worktree_kind(worktree, item->key) == LISTED_TRACKED;
        if (has_tracked)
            break;
    }
    if (has_tracked && *worktree->prefix && json_get(worktree->repository, "commit"))
        scan_warn(w, xformat("the sandbox has no git history and nothing else of %s, since the "
                             "project is only its folder %s; for both, run there without -C",
                             worktree->top, worktree->prefix));
}

static bool is_utf8(const char *text)
{
    return utf8_valid(text, strlen(text));
}

static bool has_rule_in_other_encoding(const char *rules)
{
    struct list lines = {0};
    bool found = false;
    list_split(&lines, rules, '\n');
    for (size_t i = 0; i < lines.count; i++)
        found |= *lines.items[i] != '#' && !is_utf8(lines.items[i]);
    list_release(&lines);
    return found;
}

/* Takes ownership of `what`. */
static void warn_not_utf8(struct walk *w, char *what)
{
    struct buf text = {0};
    /* The saved result is JSON too. */
    w->inputs.is_unreliable = true;
    text_escape(&text, what, strlen(what));
    buf_puts(&text, " is not UTF-8, so git in the sandbox may have it wrong, and may deliver files "
                    "that you ignore; rename it");
    scan_warn(w, buf_detach(&text));
    free(what);
}

/* A repository's description is stored as JSON, which can hold only UTF-8. */
void scan_warn_of_encodings(struct walk *w, const cJSON *repository)
{
    const char *path = buf_text(&w->path), *branch = json_string(repository, "branch", "");
    const cJSON *file;
    if (!is_utf8(path))
        warn_not_utf8(w, xformat("the path of the repository %s", path));
    if (!is_utf8(branch))
        warn_not_utf8(w, xformat("the name of the branch %s", branch));
    cJSON_ArrayForEach(file, json_get(repository, "files"))
        if (has_rule_in_other_encoding(file->valuestring))
            warn_not_utf8(
                w, xformat("%s%sa name in git's %s rules", path, *path ? ": " : "", file->string));
}

static void warn_of_unused_includes(struct walk *w)
{
    const struct ignore *include = w->request->include;
    for (size_t i = 0; include && i < include->count; i++) {
        const struct ignore one = {.rules = &include->rules[i], .count = 1};
        bool is_used = one.rules->negated || w->request->only_included;
        for (size_t f = 0; !is_used && f < w->files.count; f++)
            is_used = ignore_covers(&one, w->files.entries[f].path);
        for (size_t f = 0; !is_used && f < w->snapshot->withheld.count; f++)
            is_used = ignore_covers(&one, w->snapshot->withheld.items[f]);
        if (!is_used)
            scan_warn(
                w, xformat("no file matches \"%s\", which was to be included", one.rules->pattern));
    }
}

void scan_finish_warnings(struct walk *w)
{
    struct buf text = {0};
    warn_of_unused_includes(w);
    if (w->lfs_pointers.count) {
        buf_puts(&text, "the checkout has only an LFS pointer, and not the content, for ");
        list_join(&text, &w->lfs_pointers, 5);
        buf_puts(&text, "; `git lfs pull` fetches it");
        list_take(&w->snapshot->warnings, buf_detach(&text));
    }
    if (w->skipped_warnings)
        list_take(&w->snapshot->warnings,
                  xformat("%zu more warnings of this kind are not shown", w->skipped_warnings));
}
