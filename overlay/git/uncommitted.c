#include "overlay/git/uncommitted.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/map.h"
#include "base/path.h"
#include "overlay/git/blob.h"
#include "overlay/git/run.h"

#define MAX_HASHED_BYTES (64 * MIB)
#define MAX_NAMED 10

struct comparison {
    const struct snapshot_request *request;
    const struct snapshot *snapshot;
    int folder;
    struct map head;  /* from a path to its "MODE TYPE ID" in HEAD */
    struct map index; /* from a path to its "TAG MODE ID STAGE", times and size */
    struct list changed;
    size_t hashed_bytes;
    bool is_unknown; /* the comparison had to be given up */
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
    c->is_unknown |= c->hashed_bytes > MAX_HASHED_BYTES ||
                     file_read_content(c->folder, entry->path, entry->mode, &content) < 0;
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

static bool is_deleted(const struct comparison *c, const char *path)
{
    const char *indexed = map_get(&c->index, path);
    bool is_sparse = indexed && *indexed == 'S';
    return !tree_find(c->snapshot->tree, path) && !is_sparse &&
           !(c->request->hide && ignore_covers(c->request->hide, path)) &&
           faccessat(c->folder, path, F_OK, AT_SYMLINK_NOFOLLOW) < 0;
}

static void compare(struct comparison *c)
{
    const struct tree *tree = c->snapshot->tree;
    for (size_t i = 0; !c->is_unknown && i < tree_count(tree); i++)
        if (!is_in_submodule(c, tree->entries[i].path) && is_changed(c, &tree->entries[i]))
            list_add(&c->changed, tree->entries[i].path);
    MAP_EACH(item, &c->head)
        if (is_deleted(c, item->key))
            list_add(&c->changed, item->key);
    /* Submodules are not compared, so a project that has any cannot be reported as clean. */
    c->is_unknown |= !c->changed.count && c->snapshot->repositories->child->next;
}

static cJSON *describe(struct list *changed)
{
    cJSON *found = cJSON_CreateObject(), *paths = json_set(found, "paths", cJSON_CreateArray());
    list_sort(changed);
    for (size_t i = 0; i < MIN(changed->count, MAX_NAMED); i++)
        cJSON_AddItemToArray(paths, cJSON_CreateString(changed->items[i]));
    json_set_number(found, "count", (double)changed->count);
    return found;
}

static cJSON *compare_with_head(const struct snapshot_request *request,
                                const struct snapshot *snapshot)
{
    struct git git = {.folder = request->folder,
                      .personal = true,
                      .offline = true,
                      .cancelled = request->cancelled};
    struct comparison c = {.request = request,
                           .snapshot = snapshot,
                           .folder = open(request->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    struct buf head = {0}, index = {0};
    struct error err;
    if (git_run(&git, &head, &err, "ls-tree", "-r", "-z", snapshot->commit, NULL) < 0 ||
        git_run(&git, &index, &err, "ls-files", "-z", "-t", "--stage", "--debug", NULL) < 0) {
        log_failure(LOG_DEBUG, &err, "cannot look for uncommitted changes");
        c.is_unknown = true;
    }
    map_records(&head, 0, &c.head);
    map_records(&index, 5, &c.index);
    compare(&c);
    cJSON *found = c.is_unknown ? NULL : describe(&c.changed);
    map_release(&c.head, NULL);
    map_release(&c.index, NULL);
    list_release(&c.changed);
    buf_release(&head);
    buf_release(&index);
    close_fd(&c.folder);
    return found;
}

/* Hashes everything that the result depends on. HEAD and git's settings are part of
 * snapshot->repositories. */
static struct hash_text hash_inputs(const struct snapshot_request *request,
                                    const struct snapshot *snapshot)
{
    struct buf all = {0};
    buf_add(&all, &snapshot->hash, sizeof snapshot->hash);
    buf_puts(&all, request->sharing_key ? request->sharing_key : "");
    list_join(&all, &snapshot->withheld, SIZE_MAX);
    json_print(&all, snapshot->repositories);
    struct hash hash = hash_of(all.data, all.size);
    buf_release(&all);
    return hash_hex(&hash);
}

static void save_result(const char *path, const struct hash_text *inputs, const cJSON *found)
{
    struct buf text = {0};
    struct error err;
    buf_puts(&text, inputs->text);
    json_print(&text, found);
    if (file_replace(path, 0600, text.data, text.size, &err) < 0)
        log_failure(LOG_WARN, &err, "cannot cache the list of uncommitted changes");
    buf_release(&text);
}

/* The last result for each folder is cached beside its stat cache, because a comparison costs as
 * much as the scan itself. */
cJSON *uncommitted_find(const struct snapshot_request *request, const struct snapshot *snapshot)
{
    if (!snapshot->commit || !snapshot->prefix)
        return NULL;
    struct buf text = {0};
    struct hash name = hash_of(request->folder, strlen(request->folder));
    struct hash_text inputs = hash_inputs(request, snapshot);
    char *path = xformat("%s/%s.uncommitted", request->stat_cache_folder, hash_hex(&name).text);
    file_read_at(AT_FDCWD, path, 0, MIB, &text);
    cJSON *found = NULL;
    if (starts_with(buf_text(&text), inputs.text))
        found = json_parse_text(text.data + strlen(inputs.text));
    if (!found) {
        found = compare_with_head(request, snapshot);
        if (found)
            save_result(path, &inputs, found);
    }
    buf_release(&text);
    free(path);
    return found;
}
