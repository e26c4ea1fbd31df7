#include "vm/guest/sync/cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_copy.h"
#include "base/map.h"
#include "base/path.h"
#include "vm/guest/guest.h"

#define DAY_S 86400
#define UNUSED_DAYS 14
#define LAST_SWEEP_FILE "swept"
#define CHECKSUM_FILE "offered"

static struct map hashes;        /* maps the path of each offered file to its hash */
static struct buf hit_bits;      /* one bit per offer */
static struct buf checksum_list; /* the hits, as input for sha256sum --check */
static size_t offers;

int cache_handle_offer(const char *path, const char *hex, size_t size)
{
    char *name = xmemdup(hex, size);
    struct stat status;
    int fd = guest.cache_fd
                 ? openat(guest.cache_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)
                 : -1;
    if (fd >= 0 && (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode)))
        close_fd(&fd);
    if (offers % 8 == 0)
        buf_putc(&hit_bits, 0);
    if (fd >= 0) {
        hit_bits.data[offers / 8] = (char)(hit_bits.data[offers / 8] | 1 << offers % 8);
        buf_printf(&checksum_list, "%s  ./%s\n", name, path);
        if (status.st_mtime < time(NULL) - DAY_S)
            futimens(fd, NULL);
    }
    offers++;
    free(map_put(&hashes, path, name));
    return fd;
}

void cache_end_offers(char **script, struct buf *hits)
{
    struct buf whole = {0};
    char *list = path_join(guest.folder, CHECKSUM_FILE);
    unlinkat(guest.folder_fd, CHECKSUM_FILE, 0);
    file_create_at(guest.folder_fd, CHECKSUM_FILE, 0600, buf_text(&checksum_list),
                   checksum_list.size);
    buf_puts(&whole, "OFFERED=");
    buf_shell_word(&whole, list);
    buf_printf(&whole, "; %s", *script);
    free(*script);
    *script = buf_detach(&whole);
    *hits = hit_bits;
    hit_bits = (struct buf){0};
    cache_reset();
    free(list);
}

void cache_store(const char *path)
{
    char *name = guest.cache_fd ? map_remove(&hashes, path) : NULL, draft[24] = "new-";
    if (!name)
        return;
    random_hex(draft + strlen(draft), 16);
    int from = openat(guest.workspace_fd, path, O_RDONLY | O_CLOEXEC);
    int to = openat(guest.cache_fd, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file_copy_bytes(from, to) < 0 || renameat(guest.cache_fd, draft, guest.cache_fd, name) < 0)
        unlinkat(guest.cache_fd, draft, 0);
    close_fd(&from);
    close_fd(&to);
    free(name);
}

void cache_reset(void)
{
    buf_release(&hit_bits);
    buf_release(&checksum_list);
    offers = 0;
}

static bool is_older(const char *name, int days)
{
    struct stat status;
    return fstatat(guest.cache_fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
           status.st_mtime < time(NULL) - (time_t)days * DAY_S;
}

static void drop_unused(void)
{
    struct list names = {0};
    unlinkat(guest.cache_fd, LAST_SWEEP_FILE, 0);
    file_create_at(guest.cache_fd, LAST_SWEEP_FILE, 0600, "", 0);
    folder_list(guest.cache_fd, &names);
    for (size_t i = 0; i < names.count; i++)
        if (is_older(names.items[i], UNUSED_DAYS))
            unlinkat(guest.cache_fd, names.items[i], 0);
    list_release(&names);
}

void cache_close(void)
{
    if (!guest.cache_fd)
        return;
    if (is_older(LAST_SWEEP_FILE, 1))
        drop_unused();
    close(guest.cache_fd);
    guest.cache_fd = 0;
    map_release(&hashes, free);
}
