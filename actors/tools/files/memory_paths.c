#include "actors/tools/files/memory_paths.h"

#include "base/path.h"

/* If the workspace itself is inside a folder such as /memories, its paths stay workspace paths. */
static bool is_in_workspace(const struct tool_call *call, const char *path, const char *folder)
{
    for (size_t i = 0; i < call->roots.count; i++)
        if (path_inside(call->roots.items[i], folder) && path_inside(path, call->roots.items[i]))
            return true;
    return false;
}

/* Maps a path under a VM's copy of memory or skills to the one that the job knows. Returns NULL for
 * any other path. */
static char *canonical_path(const struct tool_call *call, const char *path)
{
    static const char *const folders[] = {MEMORIES, SKILLS, MNT_MEMORY};
    const struct list *memory_roots = &call->memory_context->memory_roots;
    char *canonical = NULL;
    for (size_t root = 0; root <= memory_roots->count; root++) {
        for (size_t i = 0; !canonical && i < COUNT(folders); i++) {
            char *folder = path_join(root < memory_roots->count ? memory_roots->items[root] : "/",
                                     folders[i] + 1);
            if (path_inside(path, folder) && is_memory_path(call, folders[i]) &&
                !is_in_workspace(call, path, folder))
                canonical = xformat("%s%s", folders[i], path + strlen(folder));
            free(folder);
        }
    }
    return canonical;
}

static int open_memory_view(struct tool_call *call, struct error *err)
{
    if (call->memory_view.spaces)
        return 0;
    if (memory_view_open(&call->memory_view, call->memory_context, err) < 0 ||
        memory_view_fill(&call->memory_view, call->memory_context, call->maybe_started, err) < 0)
        return -1;
    view_apply(&call->view, call->memory_view.files);
    return 0;
}

int memory_paths_resolve(struct tool_call *call, const char *given, char **path, struct error *err)
{
    const char *variable = NULL;
    if (path_inside(given, "$MEMORIES"))
        variable = MEMORIES;
    else if (path_inside(given, "$SKILLS"))
        variable = SKILLS;
    else if (path_inside(given, "$MEMORY_STORES"))
        variable = MNT_MEMORY;
    if (!call->memory_context || (*given != '/' && !variable))
        return 0;
    char *whole =
        variable ? xformat("%s%s", variable, given + strcspn(given, "/")) : xstrdup(given);
    char *absolute = path_tidy(whole);
    *path = canonical_path(call, absolute);
    free(whole);
    free(absolute);
    if (!*path || open_memory_view(call, err) == 0)
        return *path != NULL;
    string_set(path, NULL);
    return -1;
}

void memory_paths_note_shown(struct tool_call *call, const char *path)
{
    if (is_memory_path(call, path))
        memory_log_seen(call->extra, call->memory_context, path,
                        versions_get(&call->memory_view.versions, path));
}

/* An edit that was computed from the current version overwrites nothing unseen, so it needs no
 * earlier read. */
static int plan_change(struct tool_call *call, const struct entry *entry,
                       struct memory_change *change, struct error *err)
{
    int64_t seen = versions_get(&call->memory_context->seen, entry->path);
    int64_t now = versions_get(&call->memory_view.versions, entry->path);
    bool is_based_on_current = !entry->mode || list_has(&call->fetched, entry->path);
    *change = (struct memory_change){.entry = *entry, .expected = now};
    if (seen == now || (!seen && is_based_on_current))
        return 0;
    if (!now)
        memory_paths_note_shown(call, entry->path);
    return memory_is_stale(entry->path, seen, now, err);
}

int memory_paths_commit(struct tool_call *call, struct error *err)
{
    const struct tree *all = call->changes;
    size_t count = 0;
    for (size_t i = 0; i < tree_count(all); i++)
        count += is_memory_path(call, tree_at(all, i)->path);
    if (!count)
        return 0;
    if (count < all->count)
        return error_set(
            err, ERR_USAGE, "Send one patch for each.",
            "nothing was changed: a patch cannot change both the workspace and memory");
    struct memory_change *changes = xcalloc(count, sizeof *changes);
    int result = blob_cache_flush(&call->blob_cache, err);
    for (size_t i = 0; result == 0 && i < count; i++)
        result = plan_change(call, tree_at(all, i), &changes[i], err);
    if (result == 0)
        result = memory_context_write(call->memory_context, changes, count, true, err);
    for (size_t i = 0; result == 0 && i < count; i++) {
        bool had_seen =
            changes[i].expected == versions_get(&call->memory_context->seen, changes[i].entry.path);
        memory_log_change(call->extra, &call->text, call->memory_context, &changes[i], had_seen);
    }
    if (result < 0)
        buf_resize(&call->text, 0);
    free(changes);
    tree_set(&call->changes, NULL);
    return result;
}
