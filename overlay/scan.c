/* In a repository, git's own listing says which files belong to the project. Outside one, the
 * .gitignore files are matched here. */
#include "overlay/scan.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/credential_files.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "overlay/dependencies.h"
#include "overlay/git/uncommitted.h"
#include "overlay/git/worktree.h"
#include "overlay/overlay.h"
#include "overlay/stat_cache.h"

#define MAX_WARNINGS 20
#define MAX_WATCHED 200
#define LFS_POINTER "version https://git-lfs.github.com/spec/"
#define MAX_LFS_POINTER_BYTES 200

struct walk {
    bool is_credential_folder; /* the project itself is one, such as ~/.aws */
    const struct snapshot_request *request;
    struct snapshot *snapshot;
    struct stat_cache stat_cache;
    struct tree_builder files;
    struct blob_batch batch;
    struct buf path; /* from the project's folder */
    uint64_t bytes;
    size_t skipped_warnings;
    struct list lfs_pointers;
    struct error *err;
};

/* The repository that the walk is in: the project's, a submodule or a nested one. */
struct scope {
    struct checkout checkout;
    bool has_listing;
    struct ignore ignore; /* where there is no listing */
    size_t path_start;
    struct list filters; /* that its attributes use */
    bool uses_lfs;
    struct buf unignored; /* rules for the dependency folders that git would add */
};

/* What is known of a folder, for the names in it. */
struct place {
    int fd;
    bool is_ignored;
};

static int walk_folder(struct walk *w, struct scope *scope, struct place place);

/* Takes ownership of `text`. */
static void add_warning(struct walk *w, char *text)
{
    if (w->snapshot->warnings.count < MAX_WARNINGS)
        list_add_once(&w->snapshot->warnings, text);
    else
        w->skipped_warnings++;
    free(text);
}

static void warn_missing(struct walk *w, const char *why)
{
    add_warning(w, xformat("%s is not in the workspace: %s", buf_text(&w->path), why));
}

static const char *path_in_scope(const struct walk *w, const struct scope *scope)
{
    return buf_text(&w->path) + MIN(scope->path_start, w->path.size);
}

static int unreadable(struct walk *w)
{
    if (errno == EACCES || errno == EFBIG)
        warn_missing(w, errno == EFBIG ? "it is larger than 256 MiB" : "it cannot be read");
    else if (errno != ENOENT)
        return error_errno(w->err, "cannot read %s/%s", w->request->folder, buf_text(&w->path));
    return 0;
}

/* For a file that is a credential, or with `has_secret` one that holds a known secret. */
static bool is_withheld(struct walk *w, struct scope *scope, const struct buf *content,
                        bool has_secret)
{
    const struct snapshot_request *request = w->request;
    const struct entry *seen = tree_find(request->seen, w->path.data);
    if (request->keeps_credentials || withhold_is_lifted(request->include, w->path.data))
        return false;
    if (entry_exists(seen)) {
        struct hash hash = hash_of(buf_text(content), content->size);
        if (hash_equal(&hash, &seen->hash))
            return false;
    }
    return has_secret || !checkout_is_committed(&scope->checkout, path_in_scope(w, scope), content,
                                                request->cancelled);
}

/* Returns 1 if the file is to be taken, else 0 or -1. A credential that is taken stays out of the
 * memo, so that the next scan judges it again. */
static int read_file(struct walk *w, struct scope *scope, int fd, const char *name,
                     const struct stat *status, struct entry *entry)
{
    struct buf content = {0};
    int result = 1;
    if (file_read_content(fd, name, entry->mode, &content) < 0) {
        result = unreadable(w);
        buf_release(&content);
        return result;
    }
    struct buf decoded = {0};
    if (starts_with(buf_text(&content), "\xff\xfe") ||
        starts_with(buf_text(&content), "\xfe\xff")) {
        buf_add(&decoded, content.data, content.size);
        text_from_saved(&decoded);
    }
    const struct buf *text = decoded.size ? &decoded : &content;
    bool has_secret = secret_finder_finds(&w->request->secrets, buf_text(text), text->size);
    bool is_credential = w->is_credential_folder || credential_path(w->path.data) ||
                         credential_content(buf_text(text), text->size);
    buf_release(&decoded);
    if (!has_secret && !is_credential) {
        stat_cache_note(&w->stat_cache, w->path.data, status);
    } else if (is_withheld(w, scope, &content, has_secret)) {
        list_add(&w->snapshot->withheld, w->path.data);
        buf_release(&content);
        return 0;
    }
    entry->size = (uint32_t)content.size;
    return blob_batch_add(&w->batch, &content, &entry->hash, w->err) < 0 ? -1 : 1;
}

static int take_file(struct walk *w, struct scope *scope, int fd, const char *name,
                     const struct stat *status)
{
    struct entry entry = {.mode = mode_from_stat(status->st_mode)};
    const struct entry *known = stat_cache_find(&w->stat_cache, w->path.data, status);
    if (!entry.mode)
        return 0;
    if (known) {
        entry = *known;
        stat_cache_note(&w->stat_cache, w->path.data, status);
    } else {
        int taken = read_file(w, scope, fd, name, status, &entry);
        if (taken <= 0)
            return taken;
    }
    tree_add(&w->files, w->path.data, &entry);
    if ((w->bytes += entry.size) > LIMIT_PROJECT_BYTES || w->files.count > LIMIT_PROJECT_FILES)
        return error_set(w->err, ERR_FAILED,
                         "Check the folder; keep data out with .gitignore or the agent's \"hide\".",
                         "%s passes the limit of %zu files or %zu GiB for a project",
                         w->request->folder, LIMIT_PROJECT_FILES, LIMIT_PROJECT_BYTES / GIB);
    return 0;
}

static void note_lfs_pointer(struct walk *w, int fd, const char *name, const struct stat *status)
{
    struct buf content = {0};
    if (S_ISREG(status->st_mode) && status->st_size <= MAX_LFS_POINTER_BYTES &&
        file_read_content(fd, name, MODE_FILE, &content) == 0 &&
        starts_with(buf_text(&content), LFS_POINTER))
        list_add(&w->lfs_pointers, w->path.data);
    buf_release(&content);
}

static void note_filters(struct scope *scope, const char *attributes)
{
    for (const char *at = attributes; (at = strstr(at, "filter="));) {
        at += strlen("filter=");
        char *name = xmemdup(at, strcspn(at, " \t\r\n"));
        scope->uses_lfs |= streq(name, "lfs");
        if (list_has(&scope->checkout.filters, name))
            list_add_once(&scope->filters, name);
        free(name);
    }
}

static const char *rules_file(const struct scope *scope, const char *name)
{
    return json_string(json_get(scope->checkout.repository, "files"), name, "");
}

static void warn_of_git(struct walk *w, const struct scope *scope)
{
    const struct checkout *checkout = &scope->checkout;
    const char *path = buf_text(&w->path);
    bool has_tracked = false;
    for (size_t i = 0; i < checkout->warnings.count; i++)
        add_warning(w, xformat("%s%s%s", path, *path ? ": " : "", checkout->warnings.items[i]));
    for (size_t i = 0; i < scope->filters.count; i++)
        if (!streq(scope->filters.items[i], "lfs"))
            add_warning(w, xformat("the git filter \"%s\" does not run in the sandbox: files keep "
                                   "their checked-out content, but git stores changed ones "
                                   "unfiltered, and shows other versions as they are stored",
                                   scope->filters.items[i]));
    MAP_EACH(item, &checkout->listed)
        if ((has_tracked = checkout_kind(checkout, item->key) == LISTED_TRACKED))
            break;
    if (has_tracked && *checkout->prefix && json_get(checkout->repository, "commit"))
        add_warning(w, xformat("the sandbox has no git history and nothing else of %s, since the "
                               "project is only its folder %s; for both, run there without -C",
                               checkout->top, checkout->prefix));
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
    text_escape(&text, what, strlen(what));
    buf_puts(&text, " is not UTF-8, so git in the sandbox may have it wrong, and may deliver files "
                    "that you ignore; rename it");
    add_warning(w, buf_detach(&text));
    free(what);
}

/* The description is stored as JSON, which holds only UTF-8. */
static void warn_of_encodings(struct walk *w, const cJSON *repository)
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

/* Completes the description that the snapshot has held since before the walk. */
static void describe_repository(struct walk *w, struct scope *scope)
{
    cJSON *repository = scope->checkout.repository;
    json_set_string(repository, "path", buf_text(&w->path));
    if (scope->filters.count)
        json_set_strings(repository, "filters", &scope->filters);
    if (scope->unignored.size) {
        char *rules = xformat("%s%s", rules_file(scope, "exclude"), scope->unignored.data);
        if (!json_get(repository, "files"))
            json_set(repository, "files", cJSON_CreateObject());
        json_set_string(json_get(repository, "files"), "exclude", rules);
        free(rules);
    }
}

/* Takes ownership of the checkout, which has no `top` for a folder that is in no repository. */
static int walk_scope(struct walk *w, struct checkout *checkout, int fd)
{
    struct scope scope = {.checkout = *checkout,
                          .has_listing = checkout->top && !checkout->is_ignored,
                          .ignore.folds_case = checkout->folds_case,
                          .path_start = w->path.size ? w->path.size + 1 : 0};
    bool is_described = checkout->top || !w->path.size;
    if (!scope.checkout.repository)
        scope.checkout.repository = cJSON_CreateObject();
    if (is_described)
        cJSON_AddItemToArray(w->snapshot->repositories, scope.checkout.repository);
    if (!scope.has_listing) {
        ignore_add(&scope.ignore, "", ignore_defaults);
        ignore_add(&scope.ignore, "", rules_file(&scope, "global-exclude"));
        ignore_add(&scope.ignore, "", rules_file(&scope, "exclude"));
    }
    note_filters(&scope, rules_file(&scope, "global-attributes"));
    note_filters(&scope, rules_file(&scope, "attributes"));
    int result = walk_folder(w, &scope, (struct place){.fd = fd});
    describe_repository(w, &scope);
    warn_of_git(w, &scope);
    if (is_described) {
        warn_of_encodings(w, scope.checkout.repository);
        scope.checkout.repository = NULL;
    }
    checkout_release(&scope.checkout);
    ignore_release(&scope.ignore);
    list_release(&scope.filters);
    buf_release(&scope.unignored);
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

/* Git lists nothing in a submodule's folder, even where that has files and no .git. */
static int walk_without_git(struct walk *w, struct scope *outer, const char *folder, int fd)
{
    struct checkout checkout = {0};
    if (is_empty(fd)) {
        warn_missing(w, "it is a submodule that is not checked out; `git submodule update --init` "
                        "brings it");
        return 0;
    }
    if (checkout_read_unlisted(&checkout, &outer->checkout, folder, w->request->cancelled, w->err) <
        0) {
        checkout_release(&checkout);
        return -1;
    }
    add_warning(w, xformat("%s is a submodule with no .git, so it is a plain folder in the "
                           "sandbox, under the ignore rules of the repository around it",
                           buf_text(&w->path)));
    return walk_scope(w, &checkout, fd);
}

/* For a folder that is a repository of its own, or should be one. Where only a .git in it suggests
 * that, and git cannot read it, it is a plain folder, as it is to git. */
static int walk_nested(struct walk *w, struct scope *outer, int fd)
{
    struct checkout checkout = {0};
    char *folder = path_join(w->request->folder, w->path.data), *top = checkout_find_top(folder);
    bool has_git = streq(top, folder);
    int result = -1;
    if (has_git && checkout_read_nested(&checkout, top, w->request->cancelled, w->err) == 0) {
        result = walk_scope(w, &checkout, fd);
    } else {
        checkout_release(&checkout);
        if (!outer->has_listing && (!has_git || w->err->kind == ERR_USAGE))
            result = walk_folder(w, outer, (struct place){.fd = fd});
        else if (!has_git)
            result = walk_without_git(w, outer, folder, fd);
    }
    free(folder);
    free(top);
    return result;
}

static bool is_ours(const struct walk *w)
{
    char *absolute = path_join(w->request->folder, w->path.data);
    bool ours = streq(w->path.data, OVERLAY_STAGE) ||
                (w->request->skip && list_has(w->request->skip, absolute));
    free(absolute);
    return ours;
}

static int take_folder(struct walk *w, struct scope *scope, int parent, const char *name,
                       enum listed_kind kind)
{
    if (is_ours(w))
        return 0;
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return kind == LISTED_NOT ? 0 : unreadable(w);
    bool is_nested = scope->has_listing ? kind >= LISTED_SUBMODULE
                                        : kind != LISTED_NOT && !faccessat(fd, ".git", F_OK, 0);
    int result = is_nested ? walk_nested(w, scope, fd)
                           : walk_folder(w, scope, (struct place){fd, kind == LISTED_NOT});
    close(fd);
    return result;
}

static void take_dependency_folder(struct walk *w, struct scope *scope, enum listed_kind kind)
{
    list_add(&w->snapshot->dependencies, w->path.data);
    if (kind == LISTED_NOT)
        return;
    buf_putc(&scope->unignored, '/');
    for (const char *at = path_in_scope(w, scope); *at; at++)
        buf_printf(&scope->unignored, strchr("*?[\\ ", *at) ? "\\%c" : "%c", *at);
    buf_putc(&scope->unignored, '\n');
}

/* Whether `include` names this folder, or a path in it by its start. */
static bool is_asked_for(const struct ignore *include, const char *folder)
{
    for (size_t i = 0; include && i < include->count; i++)
        if (include->rules[i].anchored && path_inside(include->rules[i].pattern, folder))
            return true;
    return include && ignore_matches(include, folder, true);
}

static int visit_folder(struct walk *w, struct scope *scope, int parent, const char *name,
                        enum listed_kind kind)
{
    const struct ignore *include = w->request->include;
    if (kind <= LISTED_UNTRACKED && dependencies_is_folder(parent, name, kind == LISTED_NOT) &&
        !is_asked_for(include, w->path.data)) {
        take_dependency_folder(w, scope, kind);
        return 0;
    }
    return kind != LISTED_NOT || (include && include->count)
               ? take_folder(w, scope, parent, name, kind)
               : 0;
}

static int visit_file(struct walk *w, struct scope *scope, int fd, const char *name,
                      const struct stat *status, enum listed_kind kind)
{
    const struct ignore *include = w->request->include;
    bool is_included = kind == LISTED_NOT && include && ignore_covers(include, w->path.data);
    if (kind == LISTED_NOT && !is_included && S_ISLNK(status->st_mode) &&
        dependencies_is_folder(fd, name, true))
        warn_missing(w, "it is a link to installed packages; make it a folder, or use `setup`");
    if (kind == LISTED_NOT ? !is_included : w->request->only_extras)
        return 0;
    if (scope->uses_lfs)
        note_lfs_pointer(w, fd, name, status);
    return take_file(w, scope, fd, name, status);
}

static enum listed_kind kind_of(const struct walk *w, const struct scope *scope, struct place place,
                                bool is_folder)
{
    if (scope->has_listing)
        return checkout_kind(&scope->checkout, path_in_scope(w, scope));
    return place.is_ignored || ignore_matches(&scope->ignore, path_in_scope(w, scope), is_folder)
               ? LISTED_NOT
               : LISTED_UNTRACKED;
}

static void note_if_watched(struct walk *w)
{
    struct list names = {0};
    list_split(&names, w->path.data, '/');
    for (const char *const *name = w->request->watched; *name; name++)
        if (list_has(&names, *name) && w->snapshot->watched.count < MAX_WATCHED)
            list_add_once(&w->snapshot->watched, w->path.data);
    list_release(&names);
}

/* So that the user hears of it, and the job cannot deliver a file in its place. */
static void note_if_credential(struct walk *w, bool is_folder)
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

static int visit(struct walk *w, struct scope *scope, struct place place, const char *name)
{
    struct stat status;
    if (path_is_git_name(name, strlen(name)))
        return 0;
    if (w->path.size > LIMIT_PATH) {
        warn_missing(w, "its path is longer than 4,000 bytes");
        return 0;
    }
    if (fstatat(place.fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return unreadable(w);
    bool is_folder = S_ISDIR(status.st_mode);
    if (w->request->hide && ignore_matches(w->request->hide, w->path.data, is_folder))
        return 0;
    enum listed_kind kind = kind_of(w, scope, place, is_folder);
    if (kind == LISTED_NOT && !place.is_ignored && w->request->watched)
        note_if_watched(w);
    if (kind == LISTED_NOT && !place.is_ignored && !is_link_to_folder(place.fd, name, &status))
        note_if_credential(w, is_folder);
    return is_folder ? visit_folder(w, scope, place.fd, name, kind)
                     : visit_file(w, scope, place.fd, name, &status, kind);
}

static void read_folder_rules(struct walk *w, struct scope *scope, int fd, const struct list *names)
{
    struct buf attributes = {0};
    if (!scope->has_listing && list_has(names, ".gitignore"))
        ignore_add_folder(&scope->ignore, fd, path_in_scope(w, scope));
    if (list_has(names, ".gitattributes") &&
        file_read_content(fd, ".gitattributes", MODE_FILE, &attributes) == 0)
        note_filters(scope, buf_text(&attributes));
    buf_release(&attributes);
}

static int walk_folder(struct walk *w, struct scope *scope, struct place place)
{
    struct list names = {0};
    size_t mark = w->path.size, rules = scope->ignore.count;
    int result = folder_list(place.fd, &names) < 0 ? unreadable(w) : 0;
    read_folder_rules(w, scope, place.fd, &names);
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        buf_puts(&w->path, mark ? "/" : "");
        buf_puts(&w->path, names.items[i]);
        result = visit(w, scope, place, names.items[i]);
        buf_resize(&w->path, mark);
        if (w->request->cancelled && *w->request->cancelled)
            result = error_set(w->err, ERR_CANCELLED, NULL, "cancelled");
    }
    ignore_truncate(&scope->ignore, rules);
    list_release(&names);
    return result;
}

static void warn_of_unused_includes(struct walk *w)
{
    const struct ignore *include = w->request->include;
    for (size_t i = 0; include && i < include->count; i++) {
        const struct ignore one = {.rules = &include->rules[i], .count = 1};
        bool is_used = one.rules->negated || w->request->only_extras;
        for (size_t f = 0; !is_used && f < w->files.count; f++)
            is_used = ignore_covers(&one, w->files.entries[f].path);
        for (size_t f = 0; !is_used && f < w->snapshot->withheld.count; f++)
            is_used = ignore_covers(&one, w->snapshot->withheld.items[f]);
        if (!is_used)
            add_warning(
                w, xformat("no file matches \"%s\", which was to be included", one.rules->pattern));
    }
}

static void finish_warnings(struct walk *w)
{
    struct buf text = {0};
    warn_of_unused_includes(w);
    if (w->lfs_pointers.count) {
        buf_puts(&text, "the checkout has only an LFS pointer, and not the content, for ");
        list_join(&text, &w->lfs_pointers, 5);
        buf_puts(&text, "; `git lfs pull` brings it");
        list_take(&w->snapshot->warnings, buf_detach(&text));
    }
    if (w->skipped_warnings)
        list_take(&w->snapshot->warnings,
                  xformat("%zu more warnings of this kind are not shown", w->skipped_warnings));
}

static int walk_project(struct walk *w, int fd)
{
    const struct snapshot_request *request = w->request;
    struct snapshot *snapshot = w->snapshot;
    struct checkout checkout = {0};
    if (checkout_read_project(&checkout, request->folder, request->cancelled, w->err) < 0) {
        checkout_release(&checkout);
        return -1;
    }
    snapshot->commit = xstrdup(json_string(checkout.repository, "commit", NULL));
    snapshot->prefix = checkout.git_dir ? NULL : xstrdup(checkout.prefix);
    snapshot->repositories = cJSON_CreateArray();
    int result = walk_scope(w, &checkout, fd);
    if (snapshot->prefix)
        dependencies_find_hoisted(request->folder, snapshot->prefix, &snapshot->dependencies);
    finish_warnings(w);
    return result;
}

static int store_tree(struct walk *w)
{
    const struct snapshot_request *request = w->request;
    struct snapshot *snapshot = w->snapshot;
    if (blob_batch_flush(&w->batch, w->err) < 0)
        return -1;
    snapshot->tree = tree_build(&w->files);
    if (!request->blobs || request->only_extras)
        return 0;
    if (tree_save(snapshot->tree, snapshot_trees(request), &snapshot->hash, w->err) < 0)
        return -1;
    stat_cache_save(&w->stat_cache, snapshot->tree, &snapshot->hash);
    tree_drop(snapshot->tree);
    return tree_load(snapshot_trees(request), &snapshot->hash, &snapshot->tree, w->err);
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
                     .batch = {.blobs = request->blobs},
                     .err = err};
    stat_cache_open(&w.stat_cache, request->stat_cache_folder, request->folder,
                    request->secrets.fingerprint, snapshot_trees(request));
    int result = walk_project(&w, fd) < 0 ? -1 : store_tree(&w);
    if (result == 0 && request->finds_uncommitted)
        snapshot->uncommitted = uncommitted_find(request, snapshot);
    stat_cache_release(&w.stat_cache);
    tree_builder_release(&w.files);
    blob_batch_release(&w.batch);
    list_release(&w.lfs_pointers);
    buf_release(&w.path);
    close(fd);
    return result;
}
