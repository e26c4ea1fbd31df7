#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/path.h"

#define OPEN_FOLDER (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

void close_fd(int *fd)
{
    int code = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = code;
}

int file_read_fd(int fd, size_t limit, struct buf *out)
{
    struct stat status;
    size_t step = 4 * KIB, start = out->size;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0)
        step = (size_t)status.st_size + 1;
    while (step <= limit + 4 * KIB && out->size - start <= limit) {
        ssize_t got = read(fd, buf_reserve(out, step), step);
        if (got == 0)
            return 0;
        if (got < 0 && errno != EINTR)
            return -1;
        buf_resize(out, out->size + (size_t)MAX(got, 0));
        step = out->capacity - out->size > 1 ? out->capacity - out->size - 1 : 4 * KIB;
    }
    errno = EFBIG;
    return -1;
}

int file_read_at(int folder, const char *path, int flags, size_t limit, struct buf *out)
{
    int fd = openat(folder, path, O_RDONLY | O_CLOEXEC | flags);
    int result = fd < 0 ? -1 : file_read_fd(fd, limit, out);
    close_fd(&fd);
    return result;
}

int file_read(const char *path, size_t limit, struct buf *out, struct error *err)
{
    if (file_read_at(AT_FDCWD, path, 0, limit, out) == 0)
        return 0;
    if (errno == EFBIG)
        return error_set(err, ERR_USAGE, "Check that it is the right file.",
                         "%s is larger than the limit of %zu KiB", path, limit / KIB);
    return error_errno(err, "cannot read %s", path);
}

int file_read_content(int folder, const char *name, uint32_t mode, struct buf *out)
{
    if (mode != MODE_LINK)
        return file_read_at(folder, name, O_NOFOLLOW | O_NONBLOCK, LIMIT_FILE, out);
    ssize_t size = readlinkat(folder, name, buf_reserve(out, 4 * KIB), 4 * KIB);
    if (size < 0)
        return -1;
    buf_resize(out, out->size + (size_t)size);
    return 0;
}

int file_write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t wrote = write(fd, (const char *)bytes + done, size - done);
        if (wrote < 0 && errno != EINTR)
            return -1;
        done += (size_t)MAX(wrote, 0);
    }
    return 0;
}

int file_write_paced(int fd, const void *bytes, size_t size)
{
    const size_t step = 4 * MIB;
    if (file_write_all(fd, bytes, size) < 0)
        return -1;
    off_t end = lseek(fd, 0, SEEK_CUR);
    if (end < (off_t)size || (size_t)end / step == ((size_t)end - size) / step)
        return 0;
    /* This call takes a failed write's error away from a later fsync, so it must be reported. Any
     * other error means that the file cannot be paced. */
    bool failed =
        sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE) < 0;
    return failed && (errno == EIO || errno == ENOSPC || errno == EDQUOT) ? -1 : 0;
}

int file_create_at(int folder, const char *name, mode_t mode, const void *bytes, size_t size)
{
    int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    int result = fd < 0 ? -1 : file_write_all(fd, bytes, size);
    close_fd(&fd);
    return result;
}

/* A draft's temporary name is fixed and locked, so the next writer reuses a file that a killed one
 * left. The loop retries if the file was renamed while this process waited for the lock. */
static int open_locked(const char *path, mode_t mode)
{
    for (;;) {
        struct stat opened, named;
        int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, mode);
        if (fd < 0 || flock(fd, LOCK_EX) < 0 || fstat(fd, &opened) < 0) {
            close_fd(&fd);
            return -1;
        }
        if (lstat(path, &named) == 0 && named.st_ino == opened.st_ino)
            return fd;
        close(fd);
    }
}

int draft_open(struct draft *draft, const char *path, mode_t mode, struct error *err)
{
    const char *name = path_name(path);
    draft->path = xstrdup(path);
    draft->temporary = xformat("%.*s.%.200s.part", (int)(name - path), path, name);
    draft->fd = open_locked(draft->temporary, mode);
    if (draft->fd >= 0 && ftruncate(draft->fd, 0) == 0)
        return 0;
    error_fill_errno(err, "cannot write %s", path);
    draft_discard(draft);
    return -1;
}

static int sync_parent(const char *path)
{
    char *parent = path_parent(path);
    int fd = open(*parent ? parent : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int result = fd < 0 ? -1 : fsync(fd);
    close_fd(&fd);
    free(parent);
    return result;
}

int draft_commit(struct draft *draft, struct error *err)
{
    int result = -1;
    if (fsync(draft->fd) == 0 && rename(draft->temporary, draft->path) == 0) {
        close_fd(&draft->fd);
        result = sync_parent(draft->path);
    }
    if (result < 0)
        error_fill_errno(err, "cannot write %s", draft->path);
    draft_discard(draft);
    return result;
}

void draft_discard(struct draft *draft)
{
    if (draft->fd >= 0)
        unlink(draft->temporary);
    close_fd(&draft->fd);
    string_set(&draft->path, NULL);
    string_set(&draft->temporary, NULL);
}

int file_replace(const char *path, mode_t mode, const void *bytes, size_t size, struct error *err)
{
    struct draft draft;
    if (draft_open(&draft, path, mode, err) < 0)
        return -1;
    if (file_write_all(draft.fd, bytes, size) == 0)
        return draft_commit(&draft, err);
    error_fill_errno(err, "cannot write %s", path);
    draft_discard(&draft);
    return -1;
}

char *folder_make_temporary(struct error *err)
{
    const char *given = getenv("TMPDIR"), *parent = given && *given == '/' ? given : "/tmp";
    char *path = path_join(parent, "reins-XXXXXX");
    if (!mkdtemp(path)) {
        error_fill(err, ERR_FAILED, "Set TMPDIR to a folder that you can write to.",
                   "cannot make a folder in %s: %s", parent, strerror(errno));
        string_set(&path, NULL);
    }
    return path;
}

int folder_make(const char *path, mode_t mode, struct error *err)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return 0;
    char *parent = path_parent(path);
    int result = *parent && !streq(parent, path) ? folder_make(parent, mode, err) : 0;
    free(parent);
    if (result < 0 || mkdir(path, mode) == 0)
        return result;
    if (errno == EEXIST && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return 0;
    return error_errno(err, "cannot make the folder %s", path);
}

int folder_open_parent(int root, const char *path, bool create)
{
    int fd = fcntl(root, F_DUPFD_CLOEXEC, 0);
    for (const char *slash; fd >= 0 && (slash = strchr(path, '/')); path = slash + 1) {
        char *name = xmemdup(path, (size_t)(slash - path));
        int next = openat(fd, name, OPEN_FOLDER);
        if (next < 0 && errno == ENOENT && create && mkdirat(fd, name, 0777) == 0)
            next = openat(fd, name, OPEN_FOLDER);
        free(name);
        close_fd(&fd);
        fd = next;
    }
    return fd;
}

int folder_list(int fd, struct list *names)
{
    int own = openat(fd, ".", OPEN_FOLDER);
    DIR *folder = own < 0 ? NULL : fdopendir(own);
    if (!folder) {
        close_fd(&own);
        return -1;
    }
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry)
            break;
        if (!streq(entry->d_name, ".") && !streq(entry->d_name, ".."))
            list_add(names, entry->d_name);
    }
    int code = errno;
    closedir(folder);
    list_sort(names);
    errno = code;
    return code ? -1 : 0;
}

/* A folder that is too deep is moved up into `top` and removed from there, so that only a few
 * descriptors are open at once. */
static int remove_below(int top, int parent, const char *name, int depth)
{
    if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
        return 0;
    if (errno != EISDIR)
        return -1;
    /* If this fails, the removal below reports the error. */
    (void)!fchmodat(parent, name, 0700, AT_SYMLINK_NOFOLLOW);
    if (depth > 16) {
        char new_name[17];
        random_hex(new_name, 16);
        return renameat(parent, name, top, new_name);
    }
    int fd = openat(parent, name, OPEN_FOLDER), result = fd < 0 ? -1 : 0;
    while (result == 0 && unlinkat(parent, name, AT_REMOVEDIR) < 0 && errno != ENOENT) {
        struct list names = {0};
        result = errno == ENOTEMPTY || errno == EEXIST ? folder_list(fd, &names) : -1;
        for (size_t i = 0; i < names.count; i++)
            result |= remove_below(depth ? top : fd, fd, names.items[i], depth + 1);
        list_release(&names);
    }
    close_fd(&fd);
    return result;
}

int folder_remove_at(int parent, const char *name)
{
    return remove_below(-1, parent, name, 0);
}

int socket_in_folder(int folder, const char *name, bool server)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", folder, name);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | (server ? 0 : SOCK_NONBLOCK), 0);
    if (fd < 0)
        return -1;
    struct sockaddr *generic = (struct sockaddr *)&address;
    int result = server ? bind(fd, generic, sizeof address) : connect(fd, generic, sizeof address);
    if (result < 0)
        close_fd(&fd);
    return fd;
}

void random_hex(char *out, size_t digits)
{
    if (getrandom(out, digits, 0) != (ssize_t)digits)
        abort();
    for (size_t i = 0; i < digits; i++)
        out[i] = "0123456789abcdef"[out[i] & 15];
    out[digits] = '\0';
}
