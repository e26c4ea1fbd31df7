#include "overlay/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "overlay/checkout.h"
#include "overlay/memo.h"
#include "overlay/overlay.h"

struct walk {
    const struct snapshot_request *request;
    struct snapshot *snapshot;
    struct memo memo;
    struct tree_builder files;
    struct blob_batch batch;
    struct buf path; /* from the project's folder */
    uint64_t bytes;
    struct error *err;
};

/* The repository that the walk is in: the project's, a submodule or a nested one. */
struct scope {
    struct checkout checkout;
    size_t path_start;
};

static int walk_folder(struct walk *w, struct scope *scope, int fd, bool ignored);

static void warn(struct walk *w, const char *why)
{
    if (w->snapshot->warnings.count < 20)
        list_take(&w->snapshot->warnings,
                  xformat("%s is not in the workspace: %s", buf_text(&w->path), why));
}

static char *path_from_top(const struct walk *w, const struct scope *scope)
{
    return path_join(scope->checkout.prefix,
                     buf_text(&w->path) + MIN(scope->path_start, w->path.size));
}

static int unreadable(struct walk *w)
{
    if (errno == EACCES || errno == EFBIG)
        warn(w, errno == EFBIG ? "it is larger than 256 MiB" : "it cannot be read");
    else if (errno != ENOENT)
        return error_errno(w->err, "cannot read %s/%s", w->request->folder, buf_text(&w->path));
    return 0;
}

static int take_file(struct walk *w, int fd, const char *name, const struct stat *status)
{
    struct entry entry = {.mode = mode_from_stat(status->st_mode)};
    const struct entry *known = memo_find(&w->memo, w->path.data, status);
    struct buf content = {0};
    if (!entry.mode)
        return 0;
    if (known) {
        entry = *known;
    } else if (file_read_content(fd, name, entry.mode, &content) < 0) {
        int result = unreadable(w);
        buf_release(&content);
        return result;
    } else {
        entry.size = (uint32_t)content.size;
        if (blob_batch_add(&w->batch, &content, &entry.hash, w->err) < 0)
            return -1;
    }
    tree_add(&w->files, w->path.data, &entry);
    memo_note(&w->memo, w->path.data, status);
    if ((w->bytes += entry.size) > LIMIT_PROJECT_BYTES || w->files.count > LIMIT_PROJECT_FILES)
        return error_set(w->err, ERR_FAILED,
                         "Check the folder; keep data out with .gitignore or the agent's \"hide\".",
                         "%s passes the limit of %zu files or %zu GiB for a project",
                         w->request->folder, LIMIT_PROJECT_FILES, LIMIT_PROJECT_BYTES / GIB);
    return 0;
}

static void open_scope(struct walk *w, struct scope *scope)
{
    char *folder = path_join(w->request->folder, buf_text(&w->path));
    scope->path_start = w->path.size ? w->path.size + 1 : 0;
    checkout_read(&scope->checkout, folder, !w->path.size);
    if (scope->checkout.warning)
        list_add(&w->snapshot->warnings, scope->checkout.warning);
    if (!scope->checkout.in_git)
        ignore_add(&scope->checkout.ignore, "", ignore_defaults);
    free(folder);
}

static bool is_ours(const struct walk *w)
{
    char *absolute = path_join(w->request->folder, w->path.data);
    bool ours = same(w->path.data, OVERLAY_STAGE) ||
                (w->request->skip && list_has(w->request->skip, absolute));
    free(absolute);
    return ours;
}

static int take_folder(struct walk *w, struct scope *scope, int parent, const char *name,
                       bool ignored)
{
    if (is_ours(w))
        return 0;
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), result;
    if (fd < 0)
        return unreadable(w);
    if (faccessat(fd, ".git", F_OK, 0) == 0) {
        struct scope nested;
        open_scope(w, &nested);
        result = walk_folder(w, &nested, fd, false);
        checkout_release(&nested.checkout);
    } else {
        result = walk_folder(w, scope, fd, ignored);
    }
    close(fd);
    return result;
}

/* A virtual environment counts under any name; Python 3.13's ignore themselves from inside. */
static bool is_dependency_folder(int parent, const char *name, bool ignored)
{
    char *marker = xformat("%s/pyvenv.cfg", name), *rules = xformat("%s/.gitignore", name);
    bool found = (ignored && (same(name, "node_modules") || same(name, ".venv"))) ||
                 (faccessat(parent, marker, F_OK, 0) == 0 &&
                  (ignored || faccessat(parent, rules, F_OK, 0) == 0));
    free(marker);
    free(rules);
    return found;
}

static int visit(struct walk *w, struct scope *scope, int fd, const char *name, bool ignored)
{
    struct stat status;
    if (path_is_git_name(name, strlen(name)))
        return 0;
    if (w->path.size > LIMIT_PATH) {
        warn(w, "its path is longer than 4,000 bytes");
        return 0;
    }
    if (fstatat(fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return unreadable(w);
    bool is_folder = S_ISDIR(status.st_mode);
    if (w->request->hide && ignore_matches(w->request->hide, w->path.data, is_folder))
        return 0;
    char *from_top = path_from_top(w, scope);
    bool tracked = map_get(&scope->checkout.tracked, from_top) != NULL;
    if (is_folder || !tracked)
        ignored = ignored || ignore_matches(&scope->checkout.ignore, from_top, is_folder);
    free(from_top);
    if (is_folder && !tracked && is_dependency_folder(fd, name, ignored)) {
        list_add(&w->snapshot->dependencies, w->path.data);
        return 0;
    }
    if (ignored && !tracked)
        return 0;
    return is_folder ? take_folder(w, scope, fd, name, ignored) : take_file(w, fd, name, &status);
}

static int walk_folder(struct walk *w, struct scope *scope, int fd, bool ignored)
{
    struct list names = {0};
    size_t mark = w->path.size, rules = scope->checkout.ignore.count;
    int result = folder_list(fd, &names) < 0 ? unreadable(w) : 0;
    if (list_has(&names, ".gitignore")) {
        char *from_top = path_from_top(w, scope);
        ignore_add_folder(&scope->checkout.ignore, fd, from_top);
        free(from_top);
    }
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        buf_puts(&w->path, mark ? "/" : "");
        buf_puts(&w->path, names.items[i]);
        result = visit(w, scope, fd, names.items[i], ignored);
        buf_resize(&w->path, mark);
        if (w->request->cancelled && *w->request->cancelled)
            result = error_set(w->err, ERR_CANCELLED, NULL, "cancelled");
    }
    ignore_truncate(&scope->checkout.ignore, rules);
    list_release(&names);
    return result;
}

static int take(struct walk *w, int fd)
{
    const struct snapshot_request *request = w->request;
    struct snapshot *snapshot = w->snapshot;
    struct scope scope;
    open_scope(w, &scope);
    snapshot->commit = xstrdup(scope.checkout.commit);
    snapshot->prefix = scope.checkout.in_git ? xstrdup(scope.checkout.prefix) : NULL;
    snapshot->is_top = scope.checkout.in_git && !*scope.checkout.prefix;
    int result = walk_folder(w, &scope, fd, false);
    checkout_release(&scope.checkout);
    if (result < 0 || blob_batch_flush(&w->batch, w->err) < 0)
        return -1;
    snapshot->tree = tree_build(&w->files);
    if (!request->blobs)
        return 0;
    if (tree_save(snapshot->tree, snapshot_trees(request), &snapshot->hash, w->err) < 0)
        return -1;
    memo_save(&w->memo, snapshot->tree, &snapshot->hash);
    tree_drop(snapshot->tree);
    return tree_load(snapshot_trees(request), &snapshot->hash, &snapshot->tree, w->err);
}

static int scan(const struct snapshot_request *request, struct snapshot *snapshot,
                struct error *err)
{
    int fd = open(request->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return error_errno(err, "cannot open the project %s", request->folder);
    struct walk w = {
        .request = request, .snapshot = snapshot, .batch = {.blobs = request->blobs}, .err = err};
    memo_open(&w.memo, request->memo_folder, request->folder, snapshot_trees(request));
    int result = take(&w, fd);
    memo_release(&w.memo);
    tree_builder_release(&w.files);
    blob_batch_release(&w.batch);
    buf_release(&w.path);
    close(fd);
    return result;
}

/* Jobs that start together take turns on one folder, so that only the first reads it all. */
struct turn {
    pthread_mutex_t lock;
    atomic_size_t askers;
    atomic_uint_fast64_t scans; /* that have begun */
    char *likeness;             /* of the last scan, while anybody waits */
    struct snapshot last;
};

static struct snapshot copy_of(const struct snapshot *snapshot)
{
    struct snapshot copy = {.tree = tree_retain(snapshot->tree),
                            .hash = snapshot->hash,
                            .commit = xstrdup(snapshot->commit),
                            .prefix = xstrdup(snapshot->prefix),
                            .repositories = cJSON_Duplicate(snapshot->repositories, true),
                            .is_top = snapshot->is_top};
    list_extend(&copy.dependencies, &snapshot->dependencies);
    list_extend(&copy.warnings, &snapshot->warnings);
    return copy;
}

static void forget_last(struct turn *turn)
{
    string_set(&turn->likeness, NULL);
    snapshot_release(&turn->last);
}

int snapshot_folder(const struct snapshot_request *request, struct snapshot *snapshot,
                    struct error *err)
{
    static struct turn turns[64] = {[0 ... 63] = {.lock = PTHREAD_MUTEX_INITIALIZER}};
    struct turn *turn =
        &turns[checksum(CHECKSUM_START, request->folder, strlen(request->folder)) % COUNT(turns)];
    uint64_t scans_before = turn->scans;
    int result = 0;
    *snapshot = (struct snapshot){0};
    turn->askers++;
    pthread_mutex_lock(&turn->lock);
    /* Only a scan that began after this request has seen all that was written before it. */
    if (turn->scans > scans_before && turn->likeness && same(turn->likeness, request->likeness)) {
        *snapshot = copy_of(&turn->last);
    } else {
        forget_last(turn);
        turn->scans++;
        if ((result = scan(request, snapshot, err)) == 0) {
            turn->likeness = xstrdup(request->likeness);
            turn->last = copy_of(snapshot);
        }
    }
    if (!--turn->askers)
        forget_last(turn);
    pthread_mutex_unlock(&turn->lock);
    return result;
}

void snapshot_release(struct snapshot *snapshot)
{
    tree_set(&snapshot->tree, NULL);
    string_set(&snapshot->commit, NULL);
    string_set(&snapshot->prefix, NULL);
    cJSON_Delete(snapshot->repositories);
    snapshot->repositories = NULL;
    list_release(&snapshot->dependencies);
    list_release(&snapshot->warnings);
}
