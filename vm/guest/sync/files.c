#include "vm/guest/sync/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_copy.h"
#include "base/limits.h"
#include "base/map.h"
#include "base/path.h"
#include "base/wildcard.h"
#include "vm/guest/guest.h"
#include "vm/guest/sync/adoption.h"
#include "vm/guest/sync/cache.h"
#include "vm/guest/sync/mnt_folders.h"
#include "vm/guest/sync/tracker.h"

static int incoming = -1, outgoing = -1;
static uint64_t incoming_sum;
static size_t outgoing_left;
static bool failed, skipping;

bool files_failed(void)
{
    return failed;
}

void files_reset(void)
{
    close_fd(&incoming);
    close_fd(&outgoing);
    cache_reset();
    failed = false;
    skipping = false;
}

static void send_fault(uint32_t stream, const char *action, const char *path)
{
    bool is_full = errno == ENOSPC || errno == EDQUOT;
    const char *reason = strerror(errno);
    char *shown = mnt_from_view(path), *why = xformat("cannot %s %s: %s", action, shown, reason);
    free(shown);
    size_t mark = frame_begin(&guest.out, FRAME_FAULT, stream, guest.epoch);
    frame_put_text(&guest.out, why);
    frame_put_number(&guest.out, is_full);
    frame_end(&guest.out, mark);
    free(why);
}

/* Opens the parent folder of `path`, creating it if necessary. The server's files take precedence,
 * so anything that a command left in the way is removed or made writable. */
static int force_open_parent(const char *path)
{
    int root = mnt_folders_locate(&path), parent = folder_open_parent(root, path, true);
    if (parent >= 0 && faccessat(parent, ".", W_OK | X_OK, 0) == 0)
        return parent;
    close_fd(&parent);
    char *part = xstrdup(path);
    for (char *slash = part; (slash = strchr(slash, '/')); *slash++ = '/') {
        struct stat status;
        *slash = '\0';
        if (fstatat(root, part, &status, AT_SYMLINK_NOFOLLOW) < 0)
            mkdirat(root, part, 0777);
        else if (S_ISDIR(status.st_mode))
            fchmodat(root, part, status.st_mode | 0700, 0);
        else if (unlinkat(root, part, 0) == 0)
            mkdirat(root, part, 0777);
    }
    free(part);
    return folder_open_parent(root, path, true);
}

static void remove_empty_parents(const char *path)
{
    char *part = xstrdup(path);
    for (char *slash; (slash = strrchr(part, '/'));) {
        *slash = '\0';
        const char *folder = part;
        int root = mnt_folders_locate(&folder);
        if (mnt_is_fixed(part) || unlinkat(root, folder, AT_REMOVEDIR) < 0)
            break;
    }
    free(part);
}

static int remove_file(const char *path, unsigned flags)
{
    const char *below = path;
    int root = mnt_folders_locate(&below), parent = folder_open_parent(root, below, false);
    if (parent >= 0 && faccessat(parent, ".", W_OK, 0) < 0)
        fchmod(parent, 0755);
    bool gone = (parent >= 0 && unlinkat(parent, path_name(path), 0) == 0) || errno == ENOENT ||
                errno == ENOTDIR || errno == EISDIR || errno == ELOOP;
    if (parent >= 0 && ((flags & FILE_PRUNE) || path_inside(path, MNT_UPLOADS_IN_VIEW)))
        remove_empty_parents(path);
    close_fd(&parent);
    tracker_record(path, NULL, 0, true);
    return gone ? 0 : -1;
}

static int begin_file(const char *path, uint32_t mode, const char *bytes, size_t size)
{
    const char *name = path_name(path);
    int parent = force_open_parent(path);
    /* While the old file is open, the new one cannot get its inode number. Git could not tell them
     * apart otherwise, if they have the same size and the times of a base. */
    int old = openat(parent, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    int result = parent < 0 ? -1 : folder_remove_at(parent, name);
    close_fd(&incoming);
    incoming_sum = CHECKSUM_START;
    if (result == 0 && mode == MODE_LINK) {
        char *target = xmemdup(bytes, size);
        result = symlinkat(target, parent, name);
        free(target);
    } else if (result == 0) {
        incoming = openat(parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode & 0777);
        result = incoming < 0 ? -1 : 0;
    }
    close_fd(&old);
    close_fd(&parent);
    return result;
}

static int end_file(const char *path, unsigned flags)
{
    static struct timespec base_time;
    struct stat status;
    close_fd(&incoming);
    if (flags & FILE_UNTRACKED)
        return 0;
    /* Base files get an mtime in the past, so that any later write changes it, however coarse the
     * clock is. */
    if (!base_time.tv_sec)
        base_time.tv_sec = adoption_base_time();
    if (!base_time.tv_sec)
        base_time.tv_sec = time(NULL) - 3;
    const char *below = path;
    int root = mnt_folders_locate(&below);
    if (flags & FILE_BASE)
        utimensat(root, below, (struct timespec[]){base_time, base_time}, AT_SYMLINK_NOFOLLOW);
    if (fstatat(root, below, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return -1;
    tracker_record(path, &status, incoming_sum, flags & FILE_BASE);
    if (flags & FILE_KEEP)
        tracker_keep(path);
    return 0;
}

static int copy_from_cache(const char *path, uint32_t mode, unsigned flags, const char *hex,
                           size_t size)
{
    int cached = cache_handle_offer(path, hex, size);
    if (cached < 0)
        return 0;
    int result = -1;
    if (begin_file(path, mode, "", 0) >= 0 && file_copy_bytes(cached, incoming) >= 0)
        result = end_file(path, flags);
    close(cached);
    return result;
}

static int write_chunk(const char *path, uint32_t mode, unsigned flags, const char *bytes,
                       size_t size)
{
    if (!mode)
        return remove_file(path, flags);
    if (flags & FILE_FROM_CACHE)
        return copy_from_cache(path, mode, flags, bytes, size);
    if ((flags & FILE_FIRST) && begin_file(path, mode, bytes, size) < 0)
        return -1;
    if (mode != MODE_LINK && file_write_all(incoming, bytes, size) < 0)
        return -1;
    if (!(flags & (FILE_BASE | FILE_UNTRACKED)))
        incoming_sum = checksum(incoming_sum, bytes, size);
    if (!(flags & FILE_LAST))
        return 0;
    cache_store(path);
    return end_file(path, flags);
}

void files_receive(struct frame *frame)
{
    char *path = frame_text(frame);
    uint32_t mode = (uint32_t)frame_number(frame);
    unsigned flags = (unsigned)frame_number(frame);
    size_t size;
    const char *bytes = frame_bytes(frame, &size);
    if (flags & FILE_LISTING) {
        adoption_receive(bytes, size, flags & FILE_FIRST);
        free(path);
        return;
    }
    if (flags & FILE_FIRST && !(flags & FILE_UNTRACKED))
        adoption_load_path(path);
    if (flags & FILE_FIRST)
        skipping = (flags & FILE_UNLESS_CHANGED) && tracker_is_outdated(path);
    if (!failed && !skipping && write_chunk(path, mode, flags, bytes, size) < 0) {
        send_fault(frame->stream, "write", path);
        failed = true;
    }
    free(path);
}

/* Opens a file for sending. Returns its mode, 0 if it is gone, or -1. For a symlink, the target is
 * put in `bytes`. */
static int open_outgoing(int root, const char *path, struct buf *bytes)
{
    struct stat status;
    const char *name = path_name(path);
    if (root == guest.workspace_fd)
        root = mnt_folders_locate(&path);
    int parent = folder_open_parent(root, path, false), mode = 0;
    if (parent >= 0 && fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
        mode = (int)mode_from_stat(status.st_mode);
        outgoing_left = (size_t)status.st_size;
    }
    if (mode == MODE_LINK && file_read_content(parent, name, MODE_LINK, bytes) < 0)
        mode = errno == ENOENT ? 0 : -1;
    else if (mode && mode != MODE_LINK &&
             (outgoing = openat(parent, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)) < 0)
        mode = errno == ENOENT ? 0 : -1;
    close_fd(&parent);
    return mode;
}

bool files_send(uint32_t stream, int root, const char *path)
{
    static int mode;
    struct buf bytes = {0};
    unsigned flags = outgoing < 0 ? FILE_FIRST : 0;
    if (flags)
        mode = open_outgoing(root, path, &bytes);
    if (outgoing >= 0) {
        size_t step = MIN(outgoing_left, FRAME_CHUNK);
        ssize_t got = read(outgoing, buf_reserve(&bytes, step), step);
        buf_resize(&bytes, (size_t)MAX(got, 0));
        outgoing_left -= bytes.size;
        mode = got < 0 ? -1 : mode;
        if (got <= 0 || !outgoing_left)
            close_fd(&outgoing);
    }
    flags |= outgoing < 0 ? FILE_LAST : 0;
    if (mode < 0) {
        send_fault(stream, "read", path);
    } else {
        size_t mark = frame_begin(&guest.out, FRAME_FILE, stream, guest.epoch);
        frame_put_file(&guest.out, path, (uint32_t)mode, flags, bytes.data, bytes.size);
        guest_end_frame_with_credit(mark);
    }
    buf_release(&bytes);
    return flags & FILE_LAST;
}

void files_send_without_content(uint32_t stream, const char *path, unsigned flags)
{
    size_t mark = frame_begin(&guest.out, FRAME_FILE, stream, guest.epoch);
    frame_put_file(&guest.out, path, 0, flags | FILE_FIRST | FILE_LAST, "", 0);
    guest_end_frame_with_credit(mark);
}

static void find_in(const char *folder, bool wanted, const struct list *patterns,
                    struct list *paths)
{
    struct list names = {0};
    int fd = openat(guest.workspace_fd, *folder ? folder : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    folder_list(fd, &names);
    close_fd(&fd);
    for (size_t i = 0; i < names.count; i++) {
        char *path = path_join(folder, names.items[i]);
        bool matches = wanted;
        struct stat status;
        for (size_t p = 0; !matches && p < patterns->count; p++)
            matches = wildcard_match(patterns->items[p], path);
        if (!path_problem(path) &&
            fstatat(guest.workspace_fd, path, &status, AT_SYMLINK_NOFOLLOW) == 0) {
            if (S_ISDIR(status.st_mode))
                find_in(path, matches, patterns, paths);
            else if (matches && mode_from_stat(status.st_mode))
                list_add(paths, path);
        }
        free(path);
    }
    list_release(&names);
}

void files_find(const struct list *patterns, struct list *paths)
{
    if (patterns->count)
        find_in("", false, patterns, paths);
}
