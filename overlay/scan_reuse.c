/* Reuses the last scan's result, without a walk and without git.
 *
 * A walk records its inputs: every folder that it or git listed, git's config, index and refs, the
 * rule files, and each file that got more than ordinary treatment, such as a credential. While the
 * request and those inputs stay the same, the snapshot has the same paths, so one stat of each file
 * shows which contents must be read again. Any other change needs a new walk. */
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "overlay/fields.h"
#include "overlay/scan_internal.h"
#include "overlay/stat_sweep.h"

static void add_rules(struct buf *key, const struct ignore *ignore)
{
    for (size_t i = 0; ignore && i < ignore->count; i++) {
        const struct ignore_rule *rule = &ignore->rules[i];
        buf_printf(key, "%d%d%d", rule->negated, rule->folders_only, rule->anchored);
        fields_add(key, or_empty(rule->folder));
        fields_add(key, rule->pattern);
    }
    fields_add(key, "");
}

/* Another build of reins may have other rules. */
static void add_program(struct buf *key)
{
    struct stat status = {0};
    if (stat("/proc/self/exe", &status) < 0)
        buf_printf(key, "%d", getpid());
    struct stamp stamp = stamp_of(&status);
    buf_add(key, &stamp, sizeof stamp);
}

struct hash_text scan_request_key(const struct snapshot_request *request)
{
    struct buf key = {0};
    add_program(&key);
    buf_printf(&key, "%u %d%d", geteuid(), request->keeps_credentials, !request->secrets.found);
    add_rules(&key, request->hide);
    add_rules(&key, request->include);
    for (const char *const *name = request->watched; name && *name; name++)
        fields_add(&key, *name);
    for (size_t i = 0; request->skip && i < request->skip->count; i++)
        if (path_inside(request->skip->items[i], request->folder))
            fields_add(&key, request->skip->items[i]);
    worktree_describe_environment(request->folder, &key);
    struct hash hash = hash_of(key.data, key.size);
    buf_release(&key);
    return hash_hex(&hash);
}

static void write_result(const struct walk *w, struct buf *out)
{
    const struct snapshot *snapshot = w->snapshot;
    char *repositories = json_text(snapshot->repositories);
    fields_add(out, w->key.text);
    fields_add(out, snapshot->walk_id);
    fields_add(out, or_empty(snapshot->commit));
    fields_add(out, snapshot->prefix ? "has prefix" : "");
    fields_add(out, or_empty(snapshot->prefix));
    fields_add(out, repositories);
    fields_add_list(out, &snapshot->dependencies);
    fields_add_list(out, &snapshot->withheld);
    fields_add_list(out, &snapshot->watched);
    fields_add_list(out, &snapshot->warnings);
    buf_add(out, buf_text(&w->inputs.records), w->inputs.records.size);
    free(repositories);
}

static bool read_result(struct walk *w)
{
    struct snapshot *snapshot = w->snapshot;
    const struct stat_cache *cache = &w->stat_cache;
    if (!cache->result_size)
        return false;
    struct fields fields = {cache->result, cache->result + cache->result_size};
    if (!streq(fields_next(&fields), w->key.text))
        return false;
    snapshot->walk_id = xstrdup(fields_next(&fields));
    const char *commit = fields_next(&fields);
    snapshot->commit = *commit ? xstrdup(commit) : NULL;
    bool has_prefix = *fields_next(&fields);
    const char *prefix = fields_next(&fields);
    snapshot->prefix = has_prefix ? xstrdup(prefix) : NULL;
    snapshot->repositories = json_parse_text(fields_next(&fields));
    fields_next_list(&fields, &snapshot->dependencies);
    fields_next_list(&fields, &snapshot->withheld);
    fields_next_list(&fields, &snapshot->watched);
    fields_next_list(&fields, &snapshot->warnings);
    buf_add(&w->inputs.records, fields.at, (size_t)(fields.end - fields.at));
    return snapshot->repositories;
}

void scan_save_result(struct walk *w, bool keeps_stamps)
{
    struct snapshot *snapshot = w->snapshot;
    struct buf result = {0};
    if (snapshot->walk_id)
        write_result(w, &result);
    stat_cache_save(&w->stat_cache, snapshot->tree, &snapshot->hash, &result, keeps_stamps);
    buf_release(&result);
}

/* Returns true if the file was read and is still an ordinary one. Otherwise it may affect more of
 * the result than its own entry. A folder that was just replaced by a link is never followed. */
static bool read_again(struct walk *w, int root, const char *path)
{
    struct scope scope = {.uses_lfs = true};
    struct stat status;
    size_t files = w->files.count, inputs = w->inputs.records.size;
    enum listed_kind kind = w->request->only_included ? LISTED_NOT : LISTED_TRACKED;
    int fd = folder_open_parent(root, path, false);
    buf_resize(&w->path, 0);
    buf_puts(&w->path, path);
    bool is_read = fd >= 0 && fstatat(fd, path_name(path), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                   scan_file(w, &scope, fd, path_name(path), &status, kind) == 0;
    close_fd(&fd);
    worktree_release(&scope.worktree);
    return is_read && w->files.count == files + 1 && w->inputs.records.size == inputs;
}

static bool is_cancelled(const struct walk *w)
{
    return w->request->cancelled && *w->request->cancelled;
}

/* Adds the files that may have changed to w->files. Returns false if a walk is needed. */
static bool check_files(struct walk *w, int root)
{
    struct list changed = {0};
    stat_sweep(&w->stat_cache, root, w->request->cancelled, &changed);
    bool is_usable = !is_cancelled(w);
    for (size_t i = 0; is_usable && i < changed.count; i++)
        is_usable = read_again(w, root, changed.items[i]) && !is_cancelled(w);
    list_release(&changed);
    return is_usable;
}

static bool has_news(const struct tree *read, const struct tree *cached)
{
    for (size_t i = 0; i < tree_count(read); i++)
        if (!entry_same(tree_at(read, i), tree_find(cached, tree_at(read, i)->path)))
            return true;
    return false;
}

/* Returns 1, 0 if the project has grown too large, which a walk reports, or -1. */
static int update_tree(struct walk *w)
{
    struct snapshot *snapshot = w->snapshot;
    struct tree *read = tree_build(&w->files);
    int result = 1;
    if (has_news(read, snapshot->tree)) {
        tree_set(&snapshot->tree, tree_edit(snapshot->tree, read, NULL));
        if (snapshot->tree->bytes > LIMIT_PROJECT_BYTES)
            result = 0;
        else if (scan_store_tree(w) < 0)
            result = -1;
    }
    tree_drop(read);
    return result;
}

int scan_reuse(struct walk *w, int root)
{
    bool needs_saving = false;
    if (w->inputs.is_unreliable || !read_result(w) ||
        !inputs_are_current(&w->inputs, &needs_saving) || !check_files(w, root))
        return 0;
    w->snapshot->tree = tree_retain(w->stat_cache.tree);
    w->snapshot->hash = w->stat_cache.hash;
    needs_saving |= w->files.count > 0;
    int result = update_tree(w);
    if (result > 0 && needs_saving)
        scan_save_result(w, true);
    return result;
}
