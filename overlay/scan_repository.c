/* Enters each repository that a scan meets, and describes it for the sandbox's git. */
#include "base/file.h"
#include "base/path.h"
#include "overlay/scan_internal.h"

void scan_record_filters(struct scope *scope, const char *attributes)
{
    for (const char *at = attributes; (at = strstr(at, "filter="));) {
        at += strlen("filter=");
        char *name = xmemdup(at, strcspn(at, " \t\r\n"));
        scope->uses_lfs |= streq(name, "lfs");
        if (list_has(&scope->worktree.filters, name))
            list_add_once(&scope->filters, name);
        free(name);
    }
}

static const char *rules_file(const struct scope *scope, const char *name)
{
    return json_string(json_get(scope->worktree.repository, "files"), name, "");
}

/* Adds what the walk has found to the repository's description, which is already in the
 * snapshot. */
static void describe_repository(struct walk *w, struct scope *scope)
{
    cJSON *repository = scope->worktree.repository;
    json_set_string(repository, "path", buf_text(&w->path));
    if (scope->filters.count)
        json_set_strings(repository, "filters", &scope->filters);
    if (scope->dependency_rules.size) {
        char *rules = xformat("%s%s", rules_file(scope, "exclude"), scope->dependency_rules.data);
        if (!json_get(repository, "files"))
            json_set(repository, "files", cJSON_CreateObject());
        json_set_string(json_get(repository, "files"), "exclude", rules);
        free(rules);
    }
}

int scan_repository(struct walk *w, struct worktree *worktree, int fd)
{
    struct scope scope = {.worktree = *worktree,
                          .has_listing = worktree->top && !worktree->is_ignored,
                          .ignore.folds_case = worktree->folds_case,
                          .path_start = w->path.size ? w->path.size + 1 : 0};
    bool is_described = worktree->top || !w->path.size;
    if (!scope.worktree.repository)
        scope.worktree.repository = cJSON_CreateObject();
    if (is_described)
        cJSON_AddItemToArray(w->snapshot->repositories, scope.worktree.repository);
    if (!scope.has_listing) {
        ignore_add(&scope.ignore, "", ignore_defaults);
        ignore_add(&scope.ignore, "", rules_file(&scope, "global-exclude"));
        ignore_add(&scope.ignore, "", rules_file(&scope, "exclude"));
    }
    scan_record_filters(&scope, rules_file(&scope, "global-attributes"));
    scan_record_filters(&scope, rules_file(&scope, "attributes"));
    int result = scan_folder(w, &scope, (struct open_folder){.fd = fd});
    if (result == 0 && scope.has_listing)
        worktree_add_unlisted_inputs(&scope.worktree, &scope.unvisited, w->request->skip,
                                     w->request->cancelled);
    describe_repository(w, &scope);
    scan_warn_of_git(w, &scope);
    if (is_described) {
        scan_warn_of_encodings(w, scope.worktree.repository);
        scope.worktree.repository = NULL;
    }
    worktree_release(&scope.worktree);
    ignore_release(&scope.ignore);
    list_release(&scope.filters);
    list_release(&scope.unvisited);
    buf_release(&scope.dependency_rules);
    return result;
}

static bool is_empty(int fd)
{
    struct list names = {0};
    folder_list(fd, &names);
    bool empty = !names.count;
    list_release(&names);
    return empty;
}

/* Walks a submodule's folder that has no .git. git lists nothing there, even if it has files. */
static int walk_without_git(struct walk *w, struct scope *outer, const char *folder, int fd)
{
    struct worktree worktree = {.inputs = &w->inputs};
    if (is_empty(fd)) {
        inputs_add_folder(&w->inputs, folder, NULL);
        scan_warn_missing(
            w, "it is a submodule that is not checked out; `git submodule update --init` "
               "fetches it");
        return 0;
    }
    if (worktree_read_unlisted(&worktree, &outer->worktree, folder, w->request->cancelled, w->err) <
        0) {
        worktree_release(&worktree);
        return -1;
    }
    scan_warn(w, xformat("%s is a submodule with no .git, so it is a plain folder in the "
                         "sandbox, under the ignore rules of the repository around it",
                         buf_text(&w->path)));
    return scan_repository(w, &worktree, fd);
}

/* Outside a repository, a folder whose .git is not readable by git is treated as a plain folder, as
 * git itself would treat it. */
int scan_nested_repository(struct walk *w, struct scope *outer, int fd)
{
    struct worktree worktree = {.inputs = &w->inputs};
    char *folder = path_join(w->request->folder, w->path.data), *top = worktree_find_top(folder);
    bool has_git = streq(top, folder);
    int result = -1;
    if (has_git && worktree_read_nested(&worktree, top, w->request->cancelled, w->err) == 0) {
        result = scan_repository(w, &worktree, fd);
    } else {
        worktree_release(&worktree);
        w->inputs.is_unreliable |= has_git;
        if (!outer->has_listing && (!has_git || w->err->kind == ERR_USAGE))
            result = scan_folder(w, outer, (struct open_folder){.fd = fd});
        else if (!has_git)
            result = walk_without_git(w, outer, folder, fd);
    }
    free(folder);
    free(top);
    return result;
}
