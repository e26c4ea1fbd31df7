/* Walks the folders and decides what to do with each name. In a repository, git's own listing says
 * which files belong to the project. Outside one, the .gitignore files are matched here. */
#include "overlay/scan.h"

#include <fcntl.h>
#include <strings.h>
#include <unistd.h>

#include "base/credential_files.h"
#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "overlay/dependencies.h"
#include "overlay/git/uncommitted.h"
#include "overlay/overlay.h"
#include "overlay/scan_internal.h"

#define MAX_WATCHED 200

const char *scan_path_in_scope(const struct walk *w, const struct scope *scope)
{
    return buf_text(&w->path) + MIN(scope->path_start, w->path.size);
}

static char *absolute_path(const struct walk *w)
{
    return w->path.size ? path_join(w->request->folder, w->path.data) : xstrdup(w->request->folder);
}

void scan_add_input(struct walk *w)
{
    inputs_add_file_in(&w->inputs, w->request->folder, w->path.data);
    stat_cache_note_input(&w->stat_cache, w->path.data);
}

static bool belongs_to_reins(const struct walk *w)
{
    char *absolute = absolute_path(w);
    bool ours = streq(w->path.data, OVERLAY_STAGE) ||
                (w->request->skip && list_has(w->request->skip, absolute));
    free(absolute);
    return ours;
}

static void leave_unvisited(struct walk *w, struct scope *scope)
{
    if (scope->has_listing && !belongs_to_reins(w))
        list_add(&scope->unvisited, scan_path_in_scope(w, scope));
}

static int enter_folder(struct walk *w, struct scope *scope, int parent, const char *name,
                        enum listed_kind kind)
{
    if (belongs_to_reins(w))
        return 0;
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    w->inputs.is_unreliable |= fd < 0;
    if (fd < 0)
        return kind == LISTED_NOT ? 0 : scan_handle_read_error(w);
    bool is_nested = scope->has_listing ? kind >= LISTED_SUBMODULE
                                        : kind != LISTED_NOT && !faccessat(fd, ".git", F_OK, 0);
    int result = is_nested ? scan_nested_repository(w, scope, fd)
                           : scan_folder(w, scope, (struct open_folder){fd, kind == LISTED_NOT});
    close(fd);
    return result;
}

static void add_dependency_folder(struct walk *w, struct scope *scope, enum listed_kind kind)
{
    list_add(&w->snapshot->dependencies, w->path.data);
    leave_unvisited(w, scope);
    if (kind == LISTED_NOT)
        return;
    buf_putc(&scope->dependency_rules, '/');
    for (const char *at = scan_path_in_scope(w, scope); *at; at++)
        buf_printf(&scope->dependency_rules, strchr("*?[\\ ", *at) ? "\\%c" : "%c", *at);
    buf_putc(&scope->dependency_rules, '\n');
}

/* Returns true if `include` matches this folder, or has an anchored pattern for a path inside
 * it. */
static bool is_included_by_name(const struct ignore *include, const char *folder)
{
    for (size_t i = 0; include && i < include->count; i++)
        if (include->rules[i].anchored && path_inside(include->rules[i].pattern, folder))
            return true;
    return include && ignore_matches(include, folder, true);
}

static void add_dependency_inputs(struct walk *w)
{
    char *absolute = absolute_path(w);
    dependencies_add_inputs(&w->inputs, absolute);
    free(absolute);
}

/* The names in an untracked folder that is entered become an input anyway, and they show a marker
 * that appears later. */
static bool is_dependency_folder(struct walk *w, int parent, const char *name,
                                 enum listed_kind kind)
{
    if (kind != LISTED_NOT && !dependencies_is_folder(parent, name, false))
        return false;
    add_dependency_inputs(w);
    /* This look comes after the record, so it cannot be older. */
    return dependencies_is_folder(parent, name, kind == LISTED_NOT);
}

static int visit_folder(struct walk *w, struct scope *scope, int parent, const char *name,
                        enum listed_kind kind)
{
    const struct ignore *include = w->request->include;
    if (kind <= LISTED_UNTRACKED && is_dependency_folder(w, parent, name, kind) &&
        !is_included_by_name(include, w->path.data)) {
        add_dependency_folder(w, scope, kind);
        return 0;
    }
    /* An ignored folder is entered only if `include` might match something in it. */
    if (kind == LISTED_NOT && !(include && include->count)) {
        leave_unvisited(w, scope);
        return 0;
    }
    return enter_folder(w, scope, parent, name, kind);
}

static enum listed_kind kind_of(const struct walk *w, const struct scope *scope,
                                struct open_folder folder, bool is_folder)
{
    if (scope->has_listing)
        return worktree_kind(&scope->worktree, scan_path_in_scope(w, scope));
    if (folder.is_ignored ||
        ignore_matches(&scope->ignore, scan_path_in_scope(w, scope), is_folder))
        return LISTED_NOT;
    return LISTED_UNTRACKED;
}

static void record_if_watched(struct walk *w)
{
    struct list names = {0};
    list_split(&names, w->path.data, '/');
    for (const char *const *name = w->request->watched; *name; name++)
        if (list_has(&names, *name) && w->snapshot->watched.count < MAX_WATCHED)
            list_add_once(&w->snapshot->watched, w->path.data);
    list_release(&names);
}

/* An ignored credential is listed as withheld, so that the user is told and the job cannot deliver
 * a file in its place. */
static void record_if_credential(struct walk *w, bool is_folder)
{
    const struct ignore *include = w->request->include;
    const char *path = w->path.data;
    if (!is_folder && credential_path(path) && !(include && ignore_covers(include, path)))
        list_add(&w->snapshot->withheld, path);
    if (is_folder && credential_folder(path) && !(include && include->count))
        list_take(&w->snapshot->withheld, xformat("%s/", path));
}

static bool is_link_to_folder(int fd, const char *name, const struct stat *status)
{
    struct stat target;
    return S_ISLNK(status->st_mode) && fstatat(fd, name, &target, 0) == 0 &&
           S_ISDIR(target.st_mode);
}

/* What is said about an ignored link depends on its target. */
static void add_link_inputs(struct walk *w)
{
    inputs_add_existence(&w->inputs, w->request->folder, w->path.data);
    add_dependency_inputs(w);
}

static int visit(struct walk *w, struct scope *scope, struct open_folder folder, const char *name)
{
    struct stat status;
    if (path_is_git_name(name, strlen(name)))
        return 0;
    if (w->path.size > LIMIT_PATH) {
        scan_warn_missing(w, "its path is longer than 4,000 bytes");
        return 0;
    }
    if (fstatat(folder.fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return scan_handle_read_error(w);
    bool is_folder = S_ISDIR(status.st_mode);
    if (w->request->hide && ignore_matches(w->request->hide, w->path.data, is_folder)) {
        if (is_folder)
            leave_unvisited(w, scope);
        return 0;
    }
    enum listed_kind kind = kind_of(w, scope, folder, is_folder);
    if (kind == LISTED_NOT && S_ISLNK(status.st_mode))
        add_link_inputs(w);
    if (kind == LISTED_NOT && !folder.is_ignored && w->request->watched)
        record_if_watched(w);
    if (kind == LISTED_NOT && !folder.is_ignored && !is_link_to_folder(folder.fd, name, &status))
        record_if_credential(w, is_folder);
    return is_folder ? visit_folder(w, scope, folder.fd, name, kind)
                     : scan_file(w, scope, folder.fd, name, &status, kind);
}

static void read_folder_rules(struct walk *w, struct scope *scope, int fd, const struct list *names)
{
    struct buf attributes = {0};
    if (!scope->has_listing && list_has(names, ".gitignore"))
        ignore_add_folder(&scope->ignore, fd, scan_path_in_scope(w, scope));
    if (list_has(names, ".gitattributes") &&
        file_read_content(fd, ".gitattributes", MODE_FILE, &attributes) == 0)
        scan_record_filters(scope, buf_text(&attributes));
    buf_release(&attributes);
}

/* This comes after the folder's walk, so that it notices a change during any part of it. */
static void add_folder_inputs(struct walk *w, const struct list *names)
{
    char *path = absolute_path(w);
    inputs_add_folder(&w->inputs, path, NULL);
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[i];
        if (*name == '.' && (!strcasecmp(name, ".gitignore") || streq(name, ".gitattributes")))
            inputs_add_file_in(&w->inputs, path, name);
        else if (streq(name, ".git"))
            worktree_add_marker_inputs(&w->inputs, path);
        else if (streq(name, "conda-meta") || streq(name, "pyvenv.cfg"))
            dependencies_add_inputs(&w->inputs, path);
    }
    free(path);
}

int scan_folder(struct walk *w, struct scope *scope, struct open_folder folder)
{
    struct list names = {0};
    size_t path_size = w->path.size, rules = scope->ignore.count;
    int result = folder_list(folder.fd, &names) < 0 ? scan_handle_read_error(w) : 0;
    read_folder_rules(w, scope, folder.fd, &names);
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        buf_puts(&w->path, path_size ? "/" : "");
        buf_puts(&w->path, names.items[i]);
        result = visit(w, scope, folder, names.items[i]);
        buf_resize(&w->path, path_size);
        if (w->request->cancelled && *w->request->cancelled)
            result = error_set(w->err, ERR_CANCELLED, NULL, "cancelled");
    }
    add_folder_inputs(w, &names);
    ignore_truncate(&scope->ignore, rules);
    list_release(&names);
    return result;
}

static int walk_project(struct walk *w, int fd)
{
    const struct snapshot_request *request = w->request;
    struct snapshot *snapshot = w->snapshot;
    struct worktree worktree = {.inputs = &w->inputs};
    if (worktree_read_project(&worktree, request->folder, request->cancelled, w->err) < 0) {
        worktree_release(&worktree);
        return -1;
    }
    snapshot->commit = xstrdup(json_string(worktree.repository, "commit", NULL));
    snapshot->prefix = worktree.git_dir ? NULL : xstrdup(worktree.prefix);
    snapshot->repositories = cJSON_CreateArray();
    int result = scan_repository(w, &worktree, fd);
    scan_finish_warnings(w);
    return result;
}

int scan_store_tree(struct walk *w)
{
    struct blobs *trees = snapshot_trees(w->request);
    struct snapshot *snapshot = w->snapshot;
    if (blob_batch_flush(&w->batch, w->err) < 0)
        return -1;
    if (!w->request->blobs)
        return 0;
    if (tree_save(snapshot->tree, trees, &snapshot->hash, w->err) < 0)
        return -1;
    /* Loading it yields the copy that other jobs share. */
    tree_set(&snapshot->tree, NULL);
    return tree_load(trees, &snapshot->hash, &snapshot->tree, w->err);
}

/* Clears the walk, apart from its request and the cached scan. */
static void reset_walk(struct walk *w)
{
    tree_builder_release(&w->files);
    blob_batch_release(&w->batch);
    list_release(&w->lfs_pointers);
    buf_release(&w->path);
    buf_release(&w->inputs.records);
    buf_release(&w->stat_cache.notes);
    w->bytes = 0;
    w->skipped_warnings = 0;
    w->batch = (struct blob_batch){.blobs = w->request->blobs};
    /* Whether a credential is withheld depends on `seen`, which is not part of the key. */
    w->inputs = (struct inputs){.began = w->stat_cache.began,
                                .is_unreliable = !w->stat_cache.path || w->request->seen};
}

static int walk_and_save(struct walk *w, int fd)
{
    struct snapshot *snapshot = w->snapshot;
    char id[33];
    log_debug("walking %s", w->request->folder);
    snapshot_release(snapshot);
    reset_walk(w);
    if (walk_project(w, fd) < 0)
        return -1;
    snapshot->tree = tree_build(&w->files);
    if (scan_store_tree(w) < 0)
        return -1;
    random_hex(id, sizeof id - 1);
    snapshot->walk_id = w->inputs.is_unreliable ? NULL : xstrdup(id);
    scan_save_result(w, false);
    return 0;
}

static void open_cache(struct walk *w)
{
    const struct snapshot_request *request = w->request;
    char *name = xformat("%s%s", request->only_included ? "included in " : "", request->folder);
    stat_cache_open(&w->stat_cache, request->stat_cache_folder, name, request->secrets.fingerprint,
                    snapshot_trees(request));
    w->key = scan_request_key(request);
    reset_walk(w);
    free(name);
}

int scan_project(const struct snapshot_request *request, struct snapshot *snapshot,
                 struct error *err)
{
    int fd = open(request->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return error_errno(err, "cannot open the project %s", request->folder);
    struct walk w = {.is_credential_folder = credential_folder(request->folder),
                     .request = request,
                     .snapshot = snapshot,
                     .err = err};
    open_cache(&w);
    int result = scan_reuse(&w, fd);
    if (result == 0)
        result = walk_and_save(&w, fd);
    if (result >= 0 && snapshot->prefix)
        dependencies_find_hoisted(request->folder, snapshot->prefix, &snapshot->dependencies);
    if (result >= 0 && request->finds_uncommitted)
        snapshot->uncommitted = uncommitted_find(request, snapshot, &w.key);
    reset_walk(&w);
    stat_cache_release(&w.stat_cache);
    close(fd);
    return MIN(result, 0);
}
