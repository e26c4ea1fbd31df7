/* Comparing every file with HEAD costs more than a scan, so the last result for each folder is
 * cached beside its stat cache. The next comparison covers only the paths that may have a new
 * answer. */
#include "overlay/git/uncommitted.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/map.h"
#include "base/path.h"
#include "overlay/fields.h"
#include "overlay/git/blob.h"
#include "overlay/git/run.h"

#define MAX_HASHED_BYTES (64 * MIB)
#define MAX_NAMED 10
/* git matches each file against each path that it is given, so with more it is faster to list all.
 */
#define MAX_PATHSPECS 100

struct comparison {
    const struct snapshot_request *request;
    const struct snapshot *snapshot;
    struct git git;
    int folder;
    struct map head;  /* from a path to its "MODE TYPE ID" in HEAD */
    struct map index; /* from a path to its "TAG MODE ID STAGE", times and size */
    struct list changed;
    struct list left_out; /* paths of HEAD that the snapshot lacks, but that are not deleted */
    size_t hashed_bytes;
    bool is_unknown; /* the comparison had to be given up */
    bool has_failed; /* for a reason that may pass, so the result is not cached */
};

/* Maps each path to its record, which is "FIELDS\tPATH\0". With --debug, five more lines follow
 * each record. */
static void map_records(struct buf *output, int extra_lines, struct map *records)
{
    for (char *at = output->data, *tab;
         at < output->data + output->size && (tab = strchr(at, '\t'));) {
        map_put(records, tab + 1, at);
        at += strlen(at) + 1;
        for (int i = 0; i < extra_lines && strchr(at, '\n'); i++)
            at = strchr(at, '\n') + 1;
    }
}

/* Returns true if the file's times and size are still those that git's index has. */
static bool matches_index(const char *record, const struct stat *status)
{
    char times[128];
    snprintf(times, sizeof times, "  ctime: %u:%u\n  mtime: %u:%u\n",
             (unsigned)status->st_ctim.tv_sec, (unsigned)status->st_ctim.tv_nsec,
             (unsigned)status->st_mtim.tv_sec, (unsigned)status->st_mtim.tv_nsec);
    /* git records a size of 0 for a file whose times it cannot trust. */
    const char *lines = record + strlen(record) + 1, *size = strstr(lines, "size: ");
    return starts_with(lines, times) && size &&
           strtoul(size + strlen("size: "), NULL, 10) == (uint32_t)status->st_size;
}

static bool content_has_id(struct comparison *c, const struct entry *entry, const char *id)
{
    struct buf content = {0};
    c->hashed_bytes += entry->size;
    c->is_unknown |= c->hashed_bytes > MAX_HASHED_BYTES;
    if (!c->is_unknown && file_read_content(c->folder, entry->path, entry->mode, &content) < 0)
        c->has_failed = true;
    bool matches = git_blob_matches(&content, id);
    buf_release(&content);
    return matches;
}

static bool has_other_mode(const struct comparison *c, const struct entry *entry, const char *head)
{
    const cJSON *config = json_get(c->snapshot->repositories->child, "config");
    return strtoul(head, NULL, 8) != entry->mode &&
           !streq(json_string(config, "core.filemode", ""), "false") &&
           !streq(json_string(config, "core.symlinks", ""), "false");
}

static bool is_changed(struct comparison *c, const struct entry *entry)
{
    const char *head = map_get(&c->head, entry->path), *indexed = map_get(&c->index, entry->path);
    struct stat status;
    if (!head || has_other_mode(c, entry, head))
        return true;
    const char *id_at = head + strlen("100644 blob ");
    char *id = xmemdup(id_at, strcspn(id_at, "\t"));
    bool changed;
    if (indexed && fstatat(c->folder, entry->path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        matches_index(indexed, &status)) {
        changed = !starts_with(indexed + strlen("H 100644 "), id);
    } else {
        changed = !content_has_id(c, entry, id);
        /* The file may match once it has gone through a clean filter such as LFS. */
        c->is_unknown |= changed && json_get(c->snapshot->repositories->child, "filters");
    }
    free(id);
    return changed;
}

static bool is_in_submodule(const struct comparison *c, const char *path)
{
    for (const cJSON *other = c->snapshot->repositories->child->next; other; other = other->next)
        if (path_inside(path, json_string(other, "path", "")))
            return true;
    return false;
}

static void compare_file(struct comparison *c, const struct entry *entry)
{
    if (!c->is_unknown && !is_in_submodule(c, entry->path) && is_changed(c, entry))
        list_add(&c->changed, entry->path);
}

/* For a path of HEAD that the snapshot does not have. */
static void compare_missing(struct comparison *c, const char *path)
{
    const char *indexed = map_get(&c->index, path);
    bool is_sparse = indexed && *indexed == 'S';
    if (c->request->hide && ignore_covers(c->request->hide, path))
        return;
    if (is_sparse || faccessat(c->folder, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
        list_add(&c->left_out, path);
    else
        list_add(&c->changed, path);
}

static void compare_all(struct comparison *c)
{
    const struct tree *tree = c->snapshot->tree;
    for (size_t i = 0; i < tree_count(tree); i++)
        compare_file(c, tree_at(tree, i));
    MAP_EACH(item, &c->head)
        if (!tree_find(tree, item->key))
            compare_missing(c, item->key);
}

static void compare_some(struct comparison *c, const struct map *paths)
{
    MAP_EACH(item, paths) {
        const struct entry *entry = tree_find(c->snapshot->tree, item->key);
        if (entry)
            compare_file(c, entry);
        else if (map_get(&c->head, item->key))
            compare_missing(c, item->key);
    }
}

/* Compares these paths, or all of them with NULL. */
static void compare(struct comparison *c, const struct map *paths)
{
    struct buf head = {0}, index = {0};
    struct list pathspecs = {0};
    struct git git = c->git;
    struct error err;
    if (paths) {
        MAP_EACH(item, paths)
            list_take(&pathspecs, xformat(":(literal)%s", item->key));
    }
    git.last_arguments = &pathspecs;
    if (git_run(&git, &head, &err, "ls-tree", "-r", "-z", c->snapshot->commit, "--", NULL) < 0 ||
        git_run(&git, &index, &err, "ls-files", "-z", "-t", "--stage", "--debug", "--", NULL) < 0) {
        log_failure(LOG_DEBUG, &err, "cannot look for uncommitted changes");
        c->has_failed = true;
    } else {
        map_records(&head, 0, &c->head);
        map_records(&index, 5, &c->index);
        if (paths)
            compare_some(c, paths);
        else
            compare_all(c);
    }
    map_release(&c->head, NULL);
    map_release(&c->index, NULL);
    list_release(&pathspecs);
    buf_release(&head);
    buf_release(&index);
}

/* A cached comparison. The strings point into the file's text. */
struct last_result {
    const char *walk_id, *commit;
    struct hash tree;
    struct list changed, left_out;
    bool is_unknown;
};

/* Hashes what the result depends on, apart from HEAD, the index and the files. */
static struct hash_text hash_settings(const struct snapshot *snapshot, const struct hash_text *key)
{
    static const char *const names[] = {"path", "config", "filters", "files"};
    struct buf all = {0};
    const cJSON *repository;
    buf_puts(&all, key->text);
    cJSON_ArrayForEach(repository, snapshot->repositories)
        for (size_t i = 0; i < COUNT(names); i++)
            if (json_get(repository, names[i]))
                json_print(&all, json_get(repository, names[i]));
    struct hash hash = hash_of(all.data, all.size);
    buf_release(&all);
    return hash_hex(&hash);
}

static bool parse_last(const struct buf *text, const char *settings, struct last_result *last)
{
    struct fields fields = {buf_text(text), buf_text(text) + text->size};
    if (!streq(fields_next(&fields), settings) || !hash_parse(fields_next(&fields), &last->tree))
        return false;
    last->walk_id = fields_next(&fields);
    last->commit = fields_next(&fields);
    last->is_unknown = *fields_next(&fields);
    fields_next_list(&fields, &last->changed);
    fields_next_list(&fields, &last->left_out);
    return git_is_object_id(last->commit) && streq(fields_next(&fields), settings);
}

/* The settings come last too, so that a truncated file is noticed. */
static void save(const struct comparison *c, const char *path, const char *settings)
{
    struct buf text = {0};
    struct error err;
    fields_add(&text, settings);
    fields_add(&text, hash_hex(&c->snapshot->hash).text);
    fields_add(&text, or_empty(c->snapshot->walk_id));
    fields_add(&text, c->snapshot->commit);
    fields_add(&text, c->is_unknown ? "unknown" : "");
    fields_add_list(&text, &c->changed);
    fields_add_list(&text, &c->left_out);
    fields_add(&text, settings);
    if (file_replace(path, 0600, text.data, text.size, &err) < 0)
        log_failure(LOG_WARN, &err, "cannot cache the list of uncommitted changes");
    buf_release(&text);
}

static void add_path(void *paths, const char *path)
{
    if (((struct map *)paths)->count <= MAX_PATHSPECS)
        map_add(paths, path);
}

static bool add_edited(const struct comparison *c, const struct last_result *last,
                       struct map *paths)
{
    struct tree *old = NULL;
    struct error gone;
    if (tree_load(snapshot_trees(c->request), &last->tree, &old, &gone) < 0)
        return false;
    tree_compare(old, c->snapshot->tree, add_path, paths);
    tree_drop(old);
    return true;
}

static bool add_committed(const struct comparison *c, const struct last_result *last,
                          struct map *paths)
{
    struct buf output = {0};
    struct error gone;
    if (streq(last->commit, c->snapshot->commit))
        return true;
    int result =
        git_run(&c->git, &output, &gone, "diff-tree", "-r", "-z", "--name-only", "--no-renames",
                "--relative", last->commit, c->snapshot->commit, "--", NULL);
    struct fields fields = {buf_text(&output), buf_text(&output) + output.size};
    while (fields.at < fields.end)
        add_path(paths, fields_next(&fields));
    buf_release(&output);
    return result == 0;
}

/* Finds the paths that may have a new answer. Any other path was the same in the last snapshot as
 * in its HEAD, and has changed in neither. Returns false if all must be compared. */
static bool find_candidates(const struct comparison *c, const struct last_result *last,
                            struct map *paths)
{
    for (size_t i = 0; i < last->changed.count; i++)
        add_path(paths, last->changed.items[i]);
    for (size_t i = 0; i < last->left_out.count; i++)
        add_path(paths, last->left_out.items[i]);
    return !last->is_unknown && add_edited(c, last, paths) && add_committed(c, last, paths) &&
           paths->count <= MAX_PATHSPECS;
}

/* `last` is NULL if there is no usable earlier result. */
static void update(struct comparison *c, const struct last_result *last)
{
    struct map paths = {0};
    c->folder = open(c->request->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (!last || !find_candidates(c, last, &paths))
        compare(c, NULL);
    else if (paths.count)
        compare(c, &paths);
    list_sort(&c->changed);
    close_fd(&c->folder);
    map_release(&paths, NULL);
}

static cJSON *describe(const struct snapshot *snapshot, const struct list *changed)
{
    /* Submodules are not compared, so a project that has any cannot be reported as clean. */
    if (!changed->count && snapshot->repositories->child->next)
        return NULL;
    cJSON *found = cJSON_CreateObject(), *paths = json_set(found, "paths", cJSON_CreateArray());
    for (size_t i = 0; i < MIN(changed->count, MAX_NAMED); i++)
        cJSON_AddItemToArray(paths, cJSON_CreateString(changed->items[i]));
    json_set_number(found, "count", (double)changed->count);
    return found;
}

cJSON *uncommitted_find(const struct snapshot_request *request, const struct snapshot *snapshot,
                        const struct hash_text *key)
{
    if (!snapshot->commit || !snapshot->prefix)
        return NULL;
    struct comparison c = {.request = request,
                           .snapshot = snapshot,
                           .git = {.folder = request->folder,
                                   .personal = true,
                                   .offline = true,
                                   .cancelled = request->cancelled}};
    struct last_result last = {0};
    struct buf text = {0};
    struct hash name = hash_of(request->folder, strlen(request->folder));
    struct hash_text settings = hash_settings(snapshot, key);
    char *path = xformat("%s/%s.uncommitted", request->stat_cache_folder, hash_hex(&name).text);
    file_read_at(AT_FDCWD, path, 0, LIMIT_FILE, &text);
    bool has_last = parse_last(&text, settings.text, &last);
    if (has_last && streq(last.walk_id, snapshot->walk_id) &&
        hash_equal(&last.tree, &snapshot->hash)) {
        list_extend(&c.changed, &last.changed);
        c.is_unknown = last.is_unknown;
    } else {
        update(&c, has_last ? &last : NULL);
        if (!c.has_failed)
            save(&c, path, settings.text);
    }
    cJSON *found = c.is_unknown || c.has_failed ? NULL : describe(snapshot, &c.changed);
    list_release(&c.changed);
    list_release(&c.left_out);
    list_release(&last.changed);
    list_release(&last.left_out);
    buf_release(&text);
    free(path);
    return found;
}
