#include "overlay/place.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "overlay/blob_reader.h"

int place_stat(int root, const char *path, struct place *place, struct error *err)
{
    char *part = xstrdup(path), *slash = part;
    int found, result = 0;
    *place = (struct place){0};
    for (;; *slash++ = '/') {
        slash = strchr(slash, '/');
        if (slash)
            *slash = '\0';
        found = fstatat(root, part, &place->status, AT_SYMLINK_NOFOLLOW);
        if (found < 0 || !slash || !S_ISDIR(place->status.st_mode))
            break;
        place->folders_size = strlen(part);
    }
    if (found < 0 && errno != ENOENT) {
        result = error_errno(err, "cannot look at %s", part);
    } else if (found == 0 && slash) {
        place->blocker_size = strlen(part);
    } else if (found == 0) {
        place->exists = true;
        place->file.mode = mode_from_stat(place->status.st_mode);
    }
    free(part);
    return result;
}

static int open_file(int folder, const char *name)
{
    return openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

static int hash_large(int folder, const char *name, size_t size, struct entry *file,
                      struct error *err)
{
    struct file_range range = {
        .name = name, .size = size, .fd = open_file(folder, name), .owns_fd = true};
    if (range.fd < 0)
        return error_errno(err, "cannot read %s", name);
    file->size = (uint32_t)size;
    return blob_reader_hash(blob_reader_of_file(&range), &file->hash, err);
}

/* Leaves `content` empty if the file is large. */
static int read_or_hash(int folder, const char *name, const struct stat *status, struct entry *file,
                        struct buf *content, struct error *err)
{
    size_t size = (size_t)status->st_size;
    if (file->mode != MODE_LINK && size > LARGE_BLOB && size <= LIMIT_FILE)
        return hash_large(folder, name, size, file, err);
    if (file_read_content(folder, name, file->mode, content) < 0)
        return error_errno(err, "cannot read %s", name);
    file->size = (uint32_t)content->size;
    file->hash = hash_of(buf_text(content), content->size);
    return 0;
}

int place_hash_file(int folder, const char *name, struct entry *file, struct error *err)
{
    struct stat status;
    struct buf content = {0};
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return error_errno(err, "cannot read %s", name);
    int result = read_or_hash(folder, name, &status, file, &content, err);
    buf_release(&content);
    return result;
}

static int add_to_pool(int root, const char *path, const struct entry *file,
                       const struct buf *content, struct memory_blobs *pool, struct error *err)
{
    if (content->size == file->size)
        return pool->blobs.put(&pool->blobs, &(struct blob){file->hash, *content}, 1, err);
    int fd = open_file(root, path);
    if (fd < 0)
        return error_errno(err, "cannot read %s", path);
    memory_blobs_add_file(pool, fd, path, &file->hash, file->size);
    return 0;
}

int place_read(int root, const char *path, const struct entry *const known[2],
               struct memory_blobs *pool, struct place *place, struct error *err)
{
    struct entry *file = &place->file;
    if (place_stat(root, path, place, err) < 0)
        return -1;
    if (!file->mode)
        return 0;
    struct buf content = {0};
    int result = read_or_hash(root, path, &place->status, file, &content, err);
    if (result == 0 && pool && !entry_same(file, known[0]) && !entry_same(file, known[1]))
        result = add_to_pool(root, path, file, &content, pool, err);
    buf_release(&content);
    return result;
}
