#include "overlay/git/history_cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"

#define DEFAULT_MAX_BYTES (2 * GIB)
#define MAX_FOLDERS 512
#define MAX_ENTRIES 64 /* in one folder */
#define ENTRY_SUFFIX ".entry"
#define DRAFT "draft"

struct file_stamp {
    char text[48];
};

static struct file_stamp stamp_of(const struct stat *status)
{
    struct file_stamp stamp;
    snprintf(stamp.text, sizeof stamp.text, "%" PRId64 " %" PRId64, (int64_t)status->st_size,
             nanoseconds(status->st_mtim));
    return stamp;
}

static bool has_stamp(const cJSON *need, const struct stat *status)
{
    return streq(json_string(need, "stamp", NULL), stamp_of(status).text);
}

static size_t size_at(int folder, const char *name)
{
    struct stat status;
    return fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 ? (size_t)status.st_size : 0;
}

struct use {
    const char *name;
    int64_t time;
};

static int newest_first(const void *left, const void *right)
{
    const struct use *a = left, *b = right;
    return (a->time < b->time) - (a->time > b->time);
}

/* Lists the names that end in `suffix`, starting with the one that was used most recently. */
static struct list list_by_use(int folder, const char *suffix)
{
    struct list names = {0}, sorted = {0};
    struct use *uses = NULL;
    struct stat status;
    size_t count = 0;
    folder_list(folder, &names);
    for (size_t i = 0; i < names.count; i++)
        if (ends_with(names.items[i], suffix) && fstatat(folder, names.items[i], &status, 0) == 0)
            *PUSH(uses, count) = (struct use){names.items[i], nanoseconds(status.st_mtim)};
    if (uses)
        qsort(uses, count, sizeof *uses, newest_first);
    for (size_t i = 0; i < count; i++)
        list_add(&sorted, uses[i].name);
    free(uses);
    list_release(&names);
    return sorted;
}

static char *entry_name(const cJSON *entry)
{
    return xformat("%s" ENTRY_SUFFIX, json_string(entry, "commit", ""));
}

/* The chain is on a second line, so that a job whose commit is cached need not parse it. */
static cJSON *read_entry(int folder, const char *name, bool with_chain)
{
    struct buf text = {0};
    file_read_at(folder, name, 0, GIB, &text);
    const char *end = strchr(buf_text(&text), '\n');
    cJSON *entry = end ? json_parse(text.data, (size_t)(end - text.data)) : NULL;
    if (cJSON_IsObject(entry) && with_chain)
        json_set(entry, "chain", json_parse_text(end + 1));
    if (!json_get(entry, with_chain ? "chain" : "commit")) {
        cJSON_Delete(entry);
        entry = NULL;
    }
    buf_release(&text);
    return entry;
}

cJSON *history_cache_read(const struct history_task *task)
{
    char *name = xformat("%s" ENTRY_SUFFIX, task->commit);
    cJSON *entry = read_entry(task->folder_fd, name, false);
    free(name);
    return entry;
}

static bool is_undamaged(int folder, const cJSON *entry)
{
    const cJSON *need;
    struct stat status;
    cJSON_ArrayForEach(need, json_get(entry, "needs"))
        if (fstatat(folder, need->string, &status, 0) < 0 || !has_stamp(need, &status))
            return false;
    return true;
}

/* Returns the size of the entry's files that are not in `kept` yet. */
static size_t added_bytes(int folder, const cJSON *entry, const struct map *kept)
{
    const cJSON *need;
    char *name = entry_name(entry);
    size_t bytes = size_at(folder, name);
    cJSON_ArrayForEach(need, json_get(entry, "needs"))
        if (!map_get(kept, need->string))
            bytes += size_at(folder, need->string);
    free(name);
    return bytes;
}

static void keep_entry(struct map *kept, const cJSON *entry)
{
    const cJSON *need;
    char *name = entry_name(entry);
    map_add(kept, name);
    cJSON_ArrayForEach(need, json_get(entry, "needs"))
        map_add(kept, need->string);
    free(name);
}

/* Deletes everything except the first entries that fit the limits, and the files that they need. */
static void sweep(const struct history_task *task, size_t max_bytes)
{
    struct map kept = {0};
    struct list names = {0};
    const cJSON *entry;
    size_t bytes = 0, count = 0;
    cJSON_ArrayForEach(entry, task->entries) {
        bytes += added_bytes(task->folder_fd, entry, &kept);
        if (bytes > max_bytes || ++count > MAX_ENTRIES)
            break;
        keep_entry(&kept, entry);
    }
    folder_list(task->folder_fd, &names);
    for (size_t i = 0; i < names.count; i++)
        if (!map_get(&kept, names.items[i]))
            folder_remove_at(task->folder_fd, names.items[i]);
    list_release(&names);
    map_release(&kept, NULL);
}

static bool is_removed(int folder, const char *path)
{
    struct stat opened, named;
    return fstat(folder, &opened) < 0 || stat(path, &named) < 0 || opened.st_ino != named.st_ino;
}

int history_cache_lock(struct history_task *task, struct error *err)
{
    /* Another process may remove the folder while this one waits for the lock. */
    do {
        close_fd(&task->folder_fd);
        task->folder_fd = git_lock_folder(task->folder, task->git.cancelled, err);
        if (task->folder_fd < 0)
            return -1;
    } while (is_removed(task->folder_fd, task->folder));
    struct list names = list_by_use(task->folder_fd, ENTRY_SUFFIX);
    task->entries = cJSON_CreateArray();
    for (size_t i = 0; i < MIN(names.count, MAX_ENTRIES); i++) {
        cJSON *entry = read_entry(task->folder_fd, names.items[i], true);
        if (entry && is_undamaged(task->folder_fd, entry))
            cJSON_AddItemToArray(task->entries, entry);
        else
            cJSON_Delete(entry);
    }
    list_release(&names);
    /* This removes damaged files and what a killed process left, so the rest can be trusted. */
    sweep(task, SIZE_MAX);
    return 0;
}

static size_t folder_bytes(int folder)
{
    struct list names = {0};
    size_t bytes = 0;
    folder_list(folder, &names);
    for (size_t i = 0; i < names.count; i++)
        bytes += size_at(folder, names.items[i]);
    list_release(&names);
    return bytes;
}

/* Returns the bytes freed. A locked folder is skipped: its holder trims the cache afterwards. */
static size_t trim(const char *path, size_t max_bytes, size_t max_folders)
{
    size_t kept = 0, freed = 0;
    int cache = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (cache < 0)
        return 0;
    struct list names = list_by_use(cache, "");
    for (size_t i = 0; i < names.count; i++) {
        int folder = openat(cache, names.items[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (folder < 0)
            continue;
        size_t bytes = folder_bytes(folder);
        bool fits = i < max_folders && kept + bytes <= max_bytes;
        char *name = path_join(path, names.items[i]);
        if (!fits && flock(folder, LOCK_EX | LOCK_NB) == 0 && !is_removed(folder, name) &&
            folder_remove_at(cache, names.items[i]) == 0)
            freed += bytes;
        else
            kept += bytes;
        free(name);
        close(folder);
    }
    list_release(&names);
    close(cache);
    return freed;
}

void history_cache_unlock(struct history_task *task)
{
    const struct history_request *request = task->request;
    size_t max_bytes = request->max_cache_bytes ? request->max_cache_bytes : DEFAULT_MAX_BYTES;
    sweep(task, max_bytes);
    cJSON_Delete(task->entries);
    task->entries = NULL;
    close_fd(&task->folder_fd);
    trim(request->cache, max_bytes, MAX_FOLDERS);
}

size_t history_cache_clear(const char *cache)
{
    return trim(cache, 0, 0);
}

static void replace_entry(cJSON *entries, cJSON *entry)
{
    cJSON *other;
    cJSON_ArrayForEach(other, entries) {
        if (streq(json_string(other, "commit", NULL), json_string(entry, "commit", NULL))) {
            cJSON_Delete(cJSON_DetachItemViaPointer(entries, other));
            break;
        }
    }
    cJSON_InsertItemInArray(entries, 0, entry);
}

/* The file is not synced: one that a power failure cuts short does not parse, and is rebuilt. */
int history_cache_write(struct history_task *task, cJSON *entry, struct error *err)
{
    struct buf text = {0};
    int folder = task->folder_fd, result = 0;
    char *name = entry_name(entry);
    cJSON *chain = cJSON_DetachItemFromObjectCaseSensitive(entry, "chain");
    json_print(&text, entry);
    buf_putc(&text, '\n');
    json_print(&text, json_set(entry, "chain", chain));
    if (file_create_at(folder, DRAFT, 0600, text.data, text.size) < 0 ||
        renameat(folder, DRAFT, folder, name) < 0) {
        result = error_errno(err, "cannot write %s/%s", task->folder, name);
        cJSON_Delete(entry);
    } else {
        replace_entry(task->entries, entry);
    }
    buf_release(&text);
    free(name);
    return result;
}

static int open_file(const struct history_task *task, const cJSON *entry, const cJSON *item,
                     struct history *history, struct error *err)
{
    const char *name = or_empty(cJSON_GetStringValue(item));
    const cJSON *need = json_get(json_get(entry, "needs"), name);
    struct history_file file = {.fd = openat(task->folder_fd, name, O_RDONLY | O_CLOEXEC)};
    struct stat status;
    if (file.fd < 0)
        return error_errno(err, "cannot open %s/%s", task->folder, name);
    if (fstat(file.fd, &status) < 0 || !has_stamp(need, &status) ||
        !hash_parse(json_string(need, "hash", ""), &file.hash)) {
        close(file.fd);
        return error_set(err, ERR_FAILED, NULL, "%s/%s is damaged", task->folder, name);
    }
    file.name = xformat("%s%s.git/%s", task->path, *task->path ? "/" : "", item->string);
    file.size = (size_t)status.st_size;
    file.is_immutable = streq(path_name(item->string), name);
    *PUSH(history->files, history->count) = file;
    return 0;
}

int history_cache_open(const struct history_task *task, const cJSON *entry, struct history *history,
                       struct error *err)
{
    struct history opened = {0};
    const cJSON *item;
    cJSON_ArrayForEach(item, json_get(entry, "files")) {
        if (open_file(task, entry, item, &opened, err) < 0) {
            history_release(&opened);
            return -1;
        }
    }
    for (size_t i = 0; i < opened.count; i++)
        *PUSH(history->files, history->count) = opened.files[i];
    free(opened.files);
    /* These times decide what is deleted first. */
    char *name = entry_name(entry);
    utimensat(task->folder_fd, name, NULL, 0);
    futimens(task->folder_fd, NULL);
    free(name);
    return 0;
}

char *history_cache_add_text(const struct history_task *task, const struct buf *text,
                             struct error *err)
{
    struct hash hash = hash_of(buf_text(text), text->size);
    char *name = xformat("text-%s", hash_hex(&hash).text), *path = path_join(task->folder, name);
    if (access(path, F_OK) < 0 && file_replace(path, 0600, buf_text(text), text->size, err) < 0)
        string_set(&name, NULL);
    free(path);
    return name;
}

/* Only a file that no entry knows yet is hashed. */
static cJSON *describe_file(const struct history_task *task, const char *name, struct error *err)
{
    const cJSON *entry;
    struct stat status;
    cJSON_ArrayForEach(entry, task->entries)
        if (json_get(json_get(entry, "needs"), name))
            return cJSON_Duplicate(json_get(json_get(entry, "needs"), name), true);
    int fd = openat(task->folder_fd, name, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) < 0) {
        error_fill_errno(err, "cannot open %s/%s", task->folder, name);
        close_fd(&fd);
        return NULL;
    }
    struct hash hash = hash_of_file(fd);
    cJSON *need = cJSON_CreateObject();
    json_set_string(need, "hash", hash_hex(&hash).text);
    json_set_string(need, "stamp", stamp_of(&status).text);
    close(fd);
    return need;
}

int history_cache_need(const struct history_task *task, cJSON *entry, const char *name,
                       const char *path, struct error *err)
{
    cJSON *need = describe_file(task, name, err);
    if (!need)
        return -1;
    json_set(json_get(entry, "needs"), name, need);
    if (path)
        json_set_string(json_get(entry, "files"), path, name);
    return 0;
}
