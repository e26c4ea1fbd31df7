/* Serves CALL_WRITE_FILES (see vm/file_requests.h). All new contents are first written to temporary
 * files next to their targets, and only then renamed. So a full disk or a missing permission
 * changes nothing, and other hard links to a file keep the old content. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "vm/file_requests.h"
#include "vm/guest/sync/file_access.h"

struct change {
    char *path, *target;
    char *draft; /* the temporary file, or NULL for a deletion */
};

static int write_draft(struct change *change, mode_t mode, const struct buf *content,
                       struct error *err)
{
    struct stat status;
    char digits[13], *folder = path_parent(change->target);
    bool exists = stat(change->target, &status) == 0;
    random_hex(digits, sizeof digits - 1);
    change->draft = xformat("%s/.reins-%s", folder, digits);
    int result = folder_make(folder, 0777, err);
    free(folder);
    if (result == 0 && ((exists && access(change->target, W_OK) < 0) ||
                        file_create_at(AT_FDCWD, change->draft, exists ? 0600 : mode & 0777,
                                       buf_text(content), content->size) < 0 ||
                        (exists && chmod(change->draft, status.st_mode & 0777) < 0)))
        result = error_errno(err, "cannot write %s", change->path);
    return result;
}

static int prepare_content(struct change *change, mode_t mode, struct frame *request,
                           struct error *err)
{
    struct buf old = {0}, new = {0};
    uint64_t expected = frame_number(request);
    size_t front = (size_t)frame_number(request), back = (size_t)frame_number(request), size;
    const char *middle = frame_bytes(request, &size);
    if (!mode)
        return 0;
    bool exists = file_read_at(AT_FDCWD, change->target, O_NONBLOCK, FETCH_MAX_BYTES, &old) == 0;
    uint64_t sum = exists ? checksum(CHECKSUM_START, buf_text(&old), old.size) : 0;
    int result = 0;
    if (sum != expected || front + back > old.size) {
        result = error_set(err, ERR_CONFLICT, NULL, "a process has just changed %s", change->path);
    } else {
        buf_add(&new, buf_text(&old), front);
        buf_add(&new, middle, size);
        buf_add(&new, buf_text(&old) + old.size - back, back);
        result = write_draft(change, mode, &new, err);
    }
    buf_release(&old);
    buf_release(&new);
    return result;
}

static int prepare(struct change *change, struct frame *request, struct error *err)
{
    change->path = frame_text(request);
    mode_t mode = (mode_t)frame_number(request);
    change->target = mode ? file_access_real_path(change->path) : file_access_path(change->path);
    char *folder = path_parent(change->target);
    int result = prepare_content(change, mode, request, err);
    if (!mode && access(*folder ? folder : ".", W_OK) < 0)
        result = error_errno(err, "cannot delete %s", change->path);
    free(folder);
    return result;
}

static int commit(const struct change *change, struct error *err)
{
    int result = change->draft ? rename(change->draft, change->target) : unlink(change->target);
    return result < 0 ? error_errno(err, "cannot replace %s", change->path) : 0;
}

int file_access_write_main(struct frame *request)
{
    struct error err = {0};
    size_t count = (size_t)frame_number(request), prepared = 0, committed = 0;
    struct change *changes = xcalloc(count + 1, sizeof *changes);
    int result = 0;
    while (result == 0 && prepared < count)
        result = prepare(&changes[prepared++], request, &err);
    while (result == 0 && committed < count)
        result = commit(&changes[committed++], &err);
    for (size_t i = 0; i < prepared; i++) {
        if (result < 0 && changes[i].draft)
            unlink(changes[i].draft);
        free(changes[i].path);
        free(changes[i].target);
        free(changes[i].draft);
    }
    free(changes);
    if (result < 0)
        dprintf(STDOUT_FILENO, "%s: %s",
                committed > 1 ? "only the files before it in the order of names were changed"
                              : "nothing was changed",
                err.cause);
    else if (count)
        dprintf(STDOUT_FILENO, FILES_WRITTEN);
    return result < 0;
}
