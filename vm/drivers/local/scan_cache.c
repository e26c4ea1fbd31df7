/* The cache file is a series of pairs of NUL-terminated strings: a checksum, and a finding or
 * "". */
#include "vm/drivers/local/scan_cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/path.h"

#define MAX_AGE_S (30L * 24 * 3600)

struct key_text {
    char text[17];
};

static struct key_text key_text(uint64_t key)
{
    struct key_text out;
    snprintf(out.text, sizeof out.text, "%016" PRIx64, key);
    return out;
}

void scan_cache_open(struct scan_cache *cache, const char *state, const char *folder)
{
    struct buf file = {0};
    uint64_t name = checksum(CHECKSUM_START, folder, strlen(folder));
    *cache = (struct scan_cache){.path = xformat("%s/scans/%s", state, key_text(name).text)};
    if (file_read_at(AT_FDCWD, cache->path, 0, 256 * MIB, &file) < 0)
        buf_release(&file);
    for (size_t at = 0; at < file.size;) {
        const char *key = file.data + at;
        at += strlen(key) + 1;
        if (at >= file.size)
            break;
        struct list *findings = map_get(&cache->earlier, key);
        if (!findings) {
            findings = NEW(struct list);
            map_put(&cache->earlier, key, findings);
        }
        if (file.data[at])
            list_add_once(findings, file.data + at);
        at += strlen(file.data + at) + 1;
    }
    buf_release(&file);
}

static void append_entry(struct scan_cache *cache, uint64_t key, const struct list *found,
                         size_t first)
{
    struct key_text text = key_text(key);
    for (size_t i = first; i <= found->count; i++) {
        const char *finding = i < found->count ? found->items[i] : "";
        buf_add(&cache->next, text.text, sizeof text.text);
        buf_add(&cache->next, finding, strlen(finding) + 1);
    }
}

bool scan_cache_get(struct scan_cache *cache, uint64_t key, struct list *found)
{
    const struct list *findings = map_get(&cache->earlier, key_text(key).text);
    if (findings) {
        append_entry(cache, key, findings, 0);
        list_extend(found, findings);
    }
    return findings;
}

void scan_cache_put(struct scan_cache *cache, uint64_t key, const struct list *found, size_t first)
{
    append_entry(cache, key, found, first);
    cache->has_changed = true;
}

static void remove_old(const char *folder)
{
    struct list names = {0};
    struct stat status;
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    folder_list(fd, &names);
    for (size_t i = 0; i < names.count; i++)
        if (fstatat(fd, names.items[i], &status, 0) == 0 &&
            status.st_mtime < time(NULL) - MAX_AGE_S)
            unlinkat(fd, names.items[i], 0);
    close_fd(&fd);
    list_release(&names);
}

static void free_findings(void *findings)
{
    list_release(findings);
    free(findings);
}

static void save(const struct scan_cache *cache)
{
    struct error err;
    char *folder = path_parent(cache->path);
    int result = folder_make(folder, 0700, &err);
    if (result == 0) {
        remove_old(folder);
        result = file_replace(cache->path, 0600, cache->next.data, cache->next.size, &err);
    }
    if (result < 0)
        log_failure(LOG_WARN, &err, "cannot cache the results of a credential scan");
    free(folder);
}

void scan_cache_close(struct scan_cache *cache, bool should_save)
{
    if (should_save && cache->has_changed)
        save(cache);
    free(cache->path);
    map_release(&cache->earlier, free_findings);
    buf_release(&cache->next);
}
