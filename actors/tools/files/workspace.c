#include "actors/tools/files/workspace.h"

#include "actors/tools/files/encoding.h"
#include "actors/tools/files/memory_paths.h"
#include "base/log.h"
#include "base/mnt.h"
#include "base/path.h"
#include "base/text.h"
#include "overlay/view_ignore.h"

#define MAX_TYPOS 4

static void show_path(struct buf *out, const char *path, bool only_ascii)
{
    for (size_t left = strlen(path); left;) {
        size_t size = utf8_size(path, left);
        if (!size || (uint8_t)*path < ' ' || *path == 0x7f || (only_ascii && size > 1)) {
            buf_printf(out, "\\x%02x", (uint8_t)*path);
            size = 1;
        } else {
            buf_add(out, path, size);
        }
        path += size;
        left -= size;
    }
}

void workspace_show_name(struct buf *out, const char *name)
{
    show_path(out, name, false);
}

static void show_from_start(const struct tool_call *call, struct buf *out, const char *path,
                            bool only_ascii)
{
    if (call->has_mnt && mnt_has(path)) {
        buf_putc(out, '/');
        show_path(out, path + strlen(MNT_PREFIX), only_ascii);
        return;
    }
    char *folder =
        xstrdup(call->start && *path != '/' && !path_inside(path, "~") ? call->start : "");
    while (!path_inside(path, folder)) {
        char *parent = path_parent(folder);
        free(folder);
        folder = parent;
        buf_puts(out, "../");
    }
    show_path(out, path_inside(path, folder), only_ascii);
    free(folder);
}

void workspace_show_path(const struct tool_call *call, struct buf *out, const char *path)
{
    show_from_start(call, out, path, false);
}

void workspace_note_seen(struct tool_call *call, const char *path)
{
    if (call->vm_files.is_fetched)
        return;
    json_set_path(json_set(call->extra, "read", cJSON_CreateObject()), path);
    if (tree_find(call->stale_reads, path))
        json_set_path(json_set(call->extra, "caught_up", cJSON_CreateObject()), path);
}

bool workspace_show_line(struct buf *out, const char *line, size_t size, size_t focus, size_t max)
{
    size -= size && line[size - 1] == '\n';
    size -= size && line[size - 1] == '\r';
    size_t from =
        size > max && focus > max / 2 ? utf8_floor(line, MIN(focus, size - 1) - max / 2) : 0;
    size_t to = size - from > max ? utf8_floor(line, from + max) : size;
    if (from)
        buf_printf(out, "[%zu bytes ...] ", from);
    text_escape(out, line + from, MAX(to, from) - from);
    if (to < size)
        buf_printf(out, " [... %zu more bytes]", size - to);
    return from || to < size;
}

bool workspace_has_folder(const struct tool_call *call, const char *path)
{
    return view_has_folder(&call->view, path) || list_has(&call->memory_view.folders, path) ||
           list_has(&call->vm_files.folders, path) || (call->has_mnt && mnt_is_fixed(path));
}

static bool exists(const struct tool_call *call, const char *path)
{
    return path && (view_find(&call->view, path) || view_has_folder(&call->view, path));
}

static char *resolve_escaped(const struct tool_call *call, const char *given)
{
    struct buf bytes = {0};
    struct error ignored; /* the caller falls back to the path as it was given */
    buf_puts(&bytes, given);
    encoding_unescape_like(&bytes, given);
    char *path = view_resolve(&call->view, call->blobs, &call->roots, buf_text(&bytes), &ignored);
    buf_release(&bytes);
    if (!exists(call, path))
        string_set(&path, NULL);
    return path;
}

char *workspace_join_start(const struct tool_call *call, const char *given)
{
    if (!call->start)
        return xstrdup(given);
    char *twice = path_join(call->start, call->start);
    bool is_from_top = path_inside(given, call->start) && !exists(call, twice);
    free(twice);
    return path_join(is_from_top ? "" : call->start, given);
}

static const char *left_out_ancestor(const struct tool_call *call, const char *path)
{
    for (size_t i = 0; i < call->left_out.count; i++) {
        const char *other = call->left_out.items[i];
        size_t size = strlen(other) - ends_with(other, "/");
        if (!strncmp(path, other, size) && (!path[size] || path[size] == '/'))
            return other;
    }
    return path_inside(path, ".git") ? ".git/" : NULL;
}

/* To test a folder, this asks about a file in it whose name no rule is likely to match. */
static bool is_ignored(const struct tool_call *call, const char *path, bool is_folder)
{
    struct view_ignore rules = {0};
    struct error err;
    char *asked = path_join(path, is_folder ? "\1" : "");
    int ignored = *path == '/' ? 0 : view_ignores(&rules, &call->view, call->blobs, asked, &err);
    if (ignored < 0)
        log_failure(LOG_WARN, &err, "cannot read the workspace's ignore rules");
    view_ignore_release(&rules);
    free(asked);
    return ignored > 0;
}

static bool is_only_on_vm(const struct tool_call *call, const char *path)
{
    if (vm_files_is_outside(call, path))
        return true;
    if (view_find(&call->view, path))
        return false;
    if (path_inside(path, ".git"))
        return call->kind->only_reads;
    if (left_out_ancestor(call, path))
        return true;
    /* An ignored folder may have a few tracked files too. */
    return call->kind->only_reads && call->vm_files.may_have_more && *path &&
           view_has_folder(&call->view, path) && is_ignored(call, path, true);
}

static char *follow(struct tool_call *call, const char *given, char **outside, struct error *err)
{
    if (call->has_mnt)
        return view_follow_with_mnt(&call->view, call->blobs, &call->roots, given, outside, err);
    return view_follow(&call->view, call->blobs, &call->roots, given, outside, err);
}

/* A path that leaves the workspace may come back into it, as /tmp/../workspace does. */
static char *resolve_anywhere(struct tool_call *call, const char *given, struct error *err)
{
    char *outside = NULL;
    char *path = follow(call, given, &outside, err);
    if (outside && view_below_root(&call->roots, outside)) {
        path = view_resolve(&call->view, call->blobs, &call->roots, outside, err);
    } else if (outside && call->vm_files.is_reachable && !is_memory_path(call, outside)) {
        return outside;
    }
    free(outside);
    return path;
}

static char *resolve_in_home(const struct tool_call *call, const char *given, struct error *err)
{
    char *path = path_tidy(given);
    if (call->vm_files.is_reachable && path_inside(path, "~"))
        return path;
    free(path);
    error_fill(err, ERR_USAGE, "Give a path inside it.", "%.300s is outside the workspace", given);
    return NULL;
}

static char *resolve_from_start(struct tool_call *call, const char *given, struct error *err)
{
    char *joined = workspace_join_start(call, given), *path = resolve_anywhere(call, joined, err);
    char *unescaped =
        path && !exists(call, path) && strstr(given, "\\x") ? resolve_escaped(call, joined) : NULL;
    free(joined);
    if (!unescaped)
        return path;
    free(path);
    return unescaped;
}

char *workspace_resolve(struct tool_call *call, const char *given, struct error *err)
{
    if (json_has_nul(given) || strlen(given) > (size_t)4 * LIMIT_PATH) {
        error_fill(err, ERR_USAGE, NULL, "that is not a file's path");
        return NULL;
    }
    char *path;
    if (memory_paths_resolve(call, given, &path, err))
        return path;
    if (*given == '~' && vm_files_is_outside(call, given))
        path = resolve_in_home(call, given, err);
    else
        path = resolve_from_start(call, given, err);
    if (path && call->vm_files.is_reachable && !call->vm && is_only_on_vm(call, path))
        call->vm_files.is_needed = true;
    return path;
}

int workspace_add_path(struct list *paths, char *path, const struct error *err)
{
    if (!path)
        return err->kind == ERR_UNAVAILABLE || err->kind == ERR_FAILED ? -1 : 0;
    list_add_once(paths, path);
    free(path);
    return 0;
}

int workspace_file_path(struct tool_call *call, struct list *paths, struct error *err)
{
    const char *given = json_string(call->arguments, "file_path", "");
    return workspace_add_path(paths, workspace_resolve(call, given, err), err);
}

/* Returns a file with the same name in another folder, or with a similar name in the same folder.
 * This visits every file, so the costly tests come last. */
static const char *nearest_path(const struct tool_call *call, const char *path)
{
    const char *name = path_name(path), *best = NULL;
    size_t folder = (size_t)(name - path), size = strlen(name),
           best_distance = MIN(size / 3, MAX_TYPOS) + 1;
    const struct entry *entry;
    for (struct view_walk walk = view_walk(&call->view, ""); (entry = view_next(&walk));) {
        if ((*entry->path == '/') != (*path == '/'))
            continue;
        const char *other = path_name(entry->path);
        size_t other_size = strlen(other), distance = SIZE_MAX;
        if (other_size > size + MAX_TYPOS || size > other_size + MAX_TYPOS)
            continue;
        bool is_sibling =
            (size_t)(other - entry->path) == folder && !strncmp(path, entry->path, folder);
        if (is_sibling)
            distance = text_distance(name, size, other, other_size);
        else if (streq(name, other))
            distance = 2;
        bool is_better = distance < best_distance ||
                         (distance <= MAX_TYPOS && !best && (!is_sibling || other_size != size));
        if (is_better && !unreadable_covers(&call->unreadable, entry->path)) {
            best = entry->path;
            best_distance = MIN(distance, best_distance);
        }
    }
    return best;
}

int workspace_missing(struct tool_call *call, const char *path, struct error *err)
{
    if (workspace_apply_policy(call, NULL, err) < 0)
        return -1;
    const struct vm_files *files = &call->vm_files;
    const char *left_out = files->is_reachable ? NULL : left_out_ancestor(call, path);
    if (files->may_have_more && !call->vm && !is_memory_path(call, path))
        call->vm_files.is_needed = true;
    if (left_out)
        return error_set(err, ERR_USAGE, NULL,
                         "%.300s is not among the project's files, and only an agent with bash "
                         "reaches other files",
                         left_out);
    const char *nearest = nearest_path(call, path);
    struct buf shown = {0};
    error_fill(err, ERR_NOT_FOUND, NULL, "%.300s does not exist%s", path,
               vm_files_is_outside(call, path) ? " on the machine" : "");
    bool ignored = is_ignored(call, path, false) || is_ignored(call, path, true);
    if (ignored)
        buf_puts(&shown, "Git ignores it, so the user may have it, but it was not copied here.");
    if (nearest) {
        buf_puts(&shown, ignored ? " Did you mean " : "Did you mean ");
        show_from_start(call, &shown, nearest, true);
        buf_puts(&shown, " ?");
    }
    error_remedy(err, "%s", buf_text(&shown));
    buf_release(&shown);
    return -1;
}

static int folder_error(const char *path, struct error *err)
{
    return error_set(err, ERR_USAGE, "Name a file.", "%.300s is a folder", *path ? path : ".");
}

int workspace_read(struct tool_call *call, const char *path, struct buf *content, struct error *err)
{
    const struct entry *entry = view_find(&call->view, path);
    if (entry && is_memory_path(call, path))
        list_add(&call->fetched, path);
    if (entry)
        return call->blobs->get(call->blobs, &entry->hash, content, err);
    if (workspace_has_folder(call, path))
        return folder_error(path, err);
    return workspace_missing(call, path, err);
}

static int check_writable(const struct tool_call *call, const char *path, size_t size,
                          struct error *err)
{
    const struct entry *parent = view_find_above(&call->view, path);
    const char *problem =
        vm_files_is_outside(call, path) ? NULL : path_problem(path + is_memory_path(call, path));
    if (workspace_has_folder(call, path))
        return folder_error(path, err);
    if (problem)
        return error_set(err, ERR_USAGE, NULL, "%.300s cannot be written: it %s", path, problem);
    if (path_inside(path, MNT_UPLOADS_IN_VIEW))
        return error_set(err, ERR_USAGE, "Work on a copy in " MNT_USER ".", "%.300s is read-only",
                         path);
    if (parent)
        return error_set(err, ERR_USAGE, "Choose another path.", "%.300s is a file, not a folder",
                         parent->path);
    return size > LIMIT_FILE ? error_set(err, ERR_USAGE, NULL, "a file holds at most 256 MiB") : 0;
}

int workspace_write(struct tool_call *call, const char *path, const struct buf *content,
                    uint32_t mode, struct error *err)
{
    const struct entry *old = view_find(&call->view, path);
    if (!mode)
        mode = old ? old->mode : MODE_FILE;
    struct entry entry = {.mode = mode};
    if (content && (check_writable(call, path, content->size, err) < 0 ||
                    blobs_put_one(call->blobs, content, &entry.hash, err) < 0))
        return -1;
    entry.size = content ? (uint32_t)content->size : 0;
    struct tree_builder builder = {0};
    tree_add(&builder, path, content ? &entry : NULL);
    struct tree *change = tree_build(&builder);
    tree_set(&call->changes, tree_edit(call->changes, change, NULL));
    view_apply(&call->view, change);
    tree_drop(change);
    return 0;
}

int workspace_keep_format(struct tool_call *call, const char *path, struct buf *content,
                          struct buf *note, struct error *err)
{
    struct buf old = {0};
    const struct entry *entry = view_find(&call->view, path);
    int result = entry ? call->blobs->get(call->blobs, &entry->hash, &old, err) : 0;
    if (result == 0 && entry)
        result = encoding_keep(content, &old, note, err);
    else if (!entry && !call->vm && is_ignored(call, path, false))
        buf_puts(note, " Git ignores it, but it is delivered, since this tool made it.");
    buf_release(&old);
    return result;
}

int workspace_apply_policy(struct tool_call *call, const char *folder, struct error *err)
{
    unreadable_release(&call->unreadable);
    call->lists_mnt = folder && mnt_has(folder);
    if (!call->policy)
        return 0;
    return unreadable_init(&call->unreadable, call->policy, json_string(call->settings, "name", ""),
                           folder, call->memory_context->store, call->memory_context->owner, err);
}

const struct entry *workspace_next(const struct tool_call *call, struct view_walk *walk)
{
    const struct entry *entry = view_next(walk);
    while (entry && (unreadable_covers(&call->unreadable, entry->path) ||
                     (call->has_mnt && mnt_has(entry->path) && !call->lists_mnt)))
        entry = view_next(walk);
    return entry;
}
