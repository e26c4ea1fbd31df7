#include "actors/tools/files/vm_files.h"

#include "actors/tools/files/memory_paths.h"
#include "actors/tools/files/workspace.h"
#include "base/path.h"
#include "base/text.h"
#include "vm/file_requests.h"

#define MAX_WRITE_REQUEST (3 * MIB)
#define MAX_NAMED 8

bool vm_files_is_outside(const struct tool_call *call, const char *path)
{
    if (*path == '/')
        return !is_memory_path(call, path);
    const struct view *view = &call->view;
    bool has_own_tilde =
        !call->vm_files.is_fetched && (view_has_folder(view, "~") || view_find(view, "~"));
    return path_inside(path, "..") || (path_inside(path, "~") && !has_own_tilde);
}

static void put_query(struct tool_call *call)
{
    struct vm_files *files = &call->vm_files;
    struct folder_query query = {0};
    if (call->kind->query_folder)
        call->kind->query_folder(call, &query);
    buf_resize(&files->message, 0);
    frame_put_list(&files->message, &files->paths);
    frame_put_number(&files->message, query.depth);
    frame_put_number(&files->message, query.wants_content);
    frame_put_list(&files->message, &query.names);
    frame_put_list(&files->message, &query.texts);
    list_release(&query.names);
    list_release(&query.texts);
}

int vm_files_plan(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct tool_call *call = body;
    if (!call->kind->name_paths)
        return error_set(err, ERR_FAILED, "This is a bug in reins.",
                         "the tool %s resolves paths, but has no name_paths", call->kind->name);
    struct list *paths = &call->vm_files.paths;
    struct view before = view_copy(&call->view);
    int result = call->kind->name_paths(call, paths, err);
    view_release(&call->view);
    call->view = before;
    tree_set(&call->changes, NULL);
    for (size_t i = 0; result == 0 && i < paths->count; i++)
        if (is_memory_path(call, paths->items[i]))
            result = error_set(err, ERR_USAGE, "Send one patch for each.",
                               "nothing was changed: a patch cannot change both memory and files "
                               "that only the machine has");
    put_query(call);
    if (result == 0 && call->vm_files.message.size > MAX_WRITE_REQUEST)
        result = error_set(err, ERR_USAGE, "Send less at a time.", "the call names too much");
    return result;
}

static const char *real_path_of(const struct vm_files *files, const char *path)
{
    const char *real = map_get(&files->real_paths, path);
    return real ? real : path;
}

/* Returns the path named by the call that is `path` or contains it, or NULL. */
static const char *named_ancestor(const struct vm_files *files, const char *path)
{
    for (size_t i = 0; i < files->paths.count; i++)
        if (path_inside(path, files->paths.items[i]))
            return files->paths.items[i];
    return NULL;
}

static bool covers(const struct ignore *rules, const struct tool_call *call, const char *path)
{
    const struct vm_files *files = &call->vm_files;
    const char *named = named_ancestor(files, path);
    if (!rules->count)
        return false;
    char *real =
        named ? path_join(real_path_of(files, named), path_inside(path, named)) : xstrdup(path);
    bool is_covered = *real != '/' && ignore_covers(rules, real);
    free(real);
    return is_covered;
}

struct fetch {
    struct tool_call *call;
    struct ignore hidden;
    struct tree_builder found;
};

static void add_file(struct fetch *fetch, const char *path, uint32_t mode, const char *bytes,
                     size_t size)
{
    struct tool_call *call = fetch->call;
    const struct entry *known = view_find(&call->view, path);
    struct entry entry = {.mode = mode, .size = (uint32_t)size};
    struct error cannot_fail; /* these blobs are kept in memory */
    /* A link in the view is kept, so that paths resolve as they did when the fetch was planned. */
    if (known && known->mode == MODE_LINK)
        return;
    blobs_put_one(call->blobs, &(struct buf){.data = (char *)bytes, .size = size}, &entry.hash,
                  &cannot_fail);
    tree_add(&fetch->found, path, &entry);
}

/* A view holds only files, so a listed folder is represented by a fake file named ".". */
static void add_folder(struct fetch *fetch, const char *path)
{
    struct vm_files *files = &fetch->call->vm_files;
    char *inside = path_join(path, ".");
    if (list_has(&files->paths, path))
        list_add_once(&files->folders, path);
    else if (fetch->call->kind == &read_tool && !view_find(&fetch->call->view, path))
        add_file(fetch, inside, MODE_FILE, "", 0);
    free(inside);
}

static void add_found(struct fetch *fetch, uint64_t kind, const char *path, const char *bytes,
                      size_t size)
{
    struct vm_files *files = &fetch->call->vm_files;
    files->is_incomplete |= kind == FOUND_LIMIT_REACHED;
    if (!named_ancestor(files, path) || strlen(path) > (size_t)2 * LIMIT_PATH)
        return;
    if (kind == FOUND_REAL_PATH)
        free(map_put(&files->real_paths, path, xmemdup(bytes, MIN(size, LIMIT_PATH))));
    else if (covers(&fetch->hidden, fetch->call, path))
        return;
    else if (kind == FOUND_ERROR)
        free(map_put(&files->errors, path, xmemdup(bytes, MIN(size, 200))));
    else if (kind == FOUND_FOLDER)
        add_folder(fetch, path);
    else if (kind == FOUND_FILE || kind == FOUND_EXECUTABLE)
        add_file(fetch, path, kind == FOUND_FILE ? MODE_FILE : MODE_EXEC, bytes, size);
}

/* If `fetch` is NULL, this only checks that the answer is complete. */
static bool read_answer(const struct buf *answer, struct fetch *fetch)
{
    struct frame fields = {.at = buf_text(answer), .end = buf_text(answer) + answer->size};
    bool is_complete = false;
    for (size_t count = 0; fields.at < fields.end && !fields.broken; count++) {
        char *before = xformat("%zu", (size_t)(fields.at - answer->data));
        uint64_t kind = frame_number(&fields);
        char *path = frame_text(&fields);
        size_t size;
        const char *bytes = frame_bytes(&fields, &size);
        is_complete = kind == FOUND_END && size == strlen(before) && !memcmp(bytes, before, size);
        fields.broken |= count > (size_t)2 * FETCH_MAX_FILES;
        if (fetch && !fields.broken)
            add_found(fetch, kind, path, bytes, size);
        free(before);
        free(path);
    }
    return is_complete && !fields.broken;
}

static void load_answer(struct tool_call *call)
{
    struct vm_files *files = &call->vm_files;
    struct fetch fetch = {.call = call};
    memory_blobs_init(&files->pool);
    files->pool.fallback = call->blobs;
    call->blobs = &files->pool.blobs;
    ignore_add(&fetch.hidden, "", files->hide);
    read_answer(&files->message, &fetch);
    buf_release(&files->message);
    struct tree *found = tree_build(&fetch.found);
    view_apply(&call->view, found);
    files->fetched = view_copy(&call->view);
    files->is_fetched = true;
    tree_drop(found);
    ignore_release(&fetch.hidden);
}

static int check_named(const struct tool_call *call, const char *path, struct error *err)
{
    const struct vm_files *files = &call->vm_files;
    const char *problem = map_get(&files->errors, path), *real = map_get(&files->real_paths, path);
    if (real && files->refuses_links)
        return error_set(err, ERR_USAGE, "Give that path, so that the policy can check it.",
                         "%.300s leads to %.300s", path, *real ? real : ".");
    if (problem)
        return error_set(err, ERR_USAGE, NULL, "cannot open %.300s: %s", path, problem);
    if (files->is_incomplete && !files->folders.count)
        return error_set(err, ERR_USAGE, "Send less at a time.",
                         "the files have over 64 MiB in all");
    return 0;
}

/* Sends only the bytes between the unchanged start and end, so that a small edit to a large file
 * fits. */
static int put_change(struct tool_call *call, const struct entry *change, struct error *err)
{
    struct buf old = {0}, new = {0}, *out = &call->vm_files.message;
    const struct entry *before = view_find(&call->vm_files.fetched, change->path);
    size_t front = 0, back = 0;
    int result = before ? call->blobs->get(call->blobs, &before->hash, &old, err) : 0;
    if (result == 0 && change->mode)
        result = call->blobs->get(call->blobs, &change->hash, &new, err);
    const char *a = buf_text(&old), *b = buf_text(&new);
    while (front < MIN(old.size, new.size) && a[front] == b[front])
        front++;
    while (front + back < MIN(old.size, new.size) &&
           a[old.size - 1 - back] == b[new.size - 1 - back])
        back++;
    frame_put_text(out, change->path);
    frame_put_number(out, change->mode);
    frame_put_number(out, before ? checksum(CHECKSUM_START, a, old.size) : 0);
    frame_put_number(out, front);
    frame_put_number(out, back);
    frame_put_bytes(out, b + front, new.size - front - back);
    buf_release(&old);
    buf_release(&new);
    return result;
}

static int put_changes(struct tool_call *call, struct error *err)
{
    struct vm_files *files = &call->vm_files;
    struct ignore protected = {0}, hidden = {0};
    int result = 0;
    tree_set(&call->changes, view_difference(&files->fetched, &call->view));
    ignore_add(&protected, "", files->protect);
    ignore_add(&hidden, "", files->hide);
    if (call->changes)
        frame_put_number(&files->message, call->changes->count);
    for (size_t i = 0; result == 0 && call->changes && i < call->changes->count; i++) {
        const struct entry *change = tree_at(call->changes, i);
        if (covers(&protected, call, change->path) || covers(&hidden, call, change->path))
            result = error_set(err, ERR_USAGE, NULL, "nothing was changed: %.300s is protected",
                               change->path);
        else
            result = put_change(call, change, err);
    }
    ignore_release(&protected);
    ignore_release(&hidden);
    if (result == 0 && files->message.size > MAX_WRITE_REQUEST)
        return error_set(err, ERR_USAGE, "Make it in several calls, or with bash.",
                         "nothing was changed: on the machine, a change may span at most 3 MiB");
    return result;
}

int vm_files_run(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct tool_call *call = body;
    struct vm_files *files = &call->vm_files;
    if (!read_answer(&files->message, NULL)) {
        put_query(call);
        return error_set(err, ERR_BUSY, "Try again, or use bash.",
                         "the machine did not send the files");
    }
    load_answer(call);
    for (size_t i = 0; i < files->paths.count; i++)
        if (check_named(call, files->paths.items[i], err) < 0)
            return -1;
    return call->kind->run(call, cancelled, err) < 0 ? -1 : put_changes(call, err);
}

static void add_names(struct buf *out, const char *before, const struct list *names,
                      const char *after)
{
    if (!names->count)
        return;
    buf_end_line(out);
    buf_puts(out, before);
    list_join(out, names, MAX_NAMED);
    buf_puts(out, after);
}

static void add_shown(const struct tool_call *call, struct list *names, const char *path)
{
    struct buf name = {0};
    workspace_show_path(call, &name, path);
    list_take(names, buf_detach(&name));
}

void vm_files_name_undelivered(struct tool_call *call, const struct tree *reported)
{
    struct list names = {0};
    for (size_t i = 0; i < tree_count(call->changes); i++) {
        const char *path = tree_at(call->changes, i)->path;
        if (!tree_find(reported, path) && !tree_find(reported, real_path_of(&call->vm_files, path)))
            add_shown(call, &names, path);
    }
    add_names(&call->text, "[Only on the machine, and not delivered: ", &names, "]");
    list_release(&names);
}

void vm_files_name_unsearched(struct tool_call *call, const char *folder, bool found_nothing)
{
    const struct vm_files *files = &call->vm_files;
    struct list unreadable = {0}, skipped = {0};
    MAP_EACH(item, &files->errors)
        add_shown(call, &unreadable, item->key);
    list_sort(&unreadable);
    for (size_t i = 0; found_nothing && files->is_reachable && i < call->left_out.count; i++)
        if (!files->is_fetched && path_inside(call->left_out.items[i], folder))
            add_shown(call, &skipped, call->left_out.items[i]);
    add_names(&call->text, "[Unreadable, or larger than 64 MiB: ", &unreadable, "]\n");
    add_names(&call->text, "[These are searched only if given as path: ", &skipped, "]\n");
    if (files->is_incomplete) {
        buf_end_line(&call->text);
        buf_puts(&call->text, "[The folder is too large to search whole. Give one inside it.]\n");
    }
    list_release(&unreadable);
    list_release(&skipped);
}

void vm_files_release(struct vm_files *files)
{
    free(files->hide);
    free(files->protect);
    list_release(&files->paths);
    list_release(&files->folders);
    map_release(&files->errors, free);
    map_release(&files->real_paths, free);
    buf_release(&files->message);
    view_release(&files->fetched);
    memory_blobs_release(&files->pool);
}
