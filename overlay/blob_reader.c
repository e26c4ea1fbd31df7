#include "overlay/blob_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

struct buf_reader {
    struct blob_reader reader;
    struct buf content;
    size_t offset;
};

static int read_buf(struct blob_reader *self, struct buf *out, struct error *err)
{
    (void)err;
    struct buf_reader *r = (struct buf_reader *)self;
    size_t size = MIN(r->content.size - r->offset, LARGE_BLOB);
    if (!size)
        return 0;
    buf_add(out, r->content.data + r->offset, size);
    r->offset += size;
    return 1;
}

static void close_buf(struct blob_reader *self)
{
    buf_release(&((struct buf_reader *)self)->content);
    free(self);
}

struct blob_reader *blob_reader_of_buf(struct buf *content)
{
    struct buf_reader *r = NEW(struct buf_reader);
    *r = (struct buf_reader){.reader = {read_buf, close_buf}, .content = *content};
    *content = (struct buf){0};
    return &r->reader;
}

struct file_reader {
    struct blob_reader reader;
    char *name;
    size_t offset, left;
    struct timespec changed;
    struct hasher hasher;
    struct hash hash;
    int fd;
    bool owns_fd, checks_time, checks_hash;
};

static bool has_same_change_time(const struct file_reader *r)
{
    struct stat now;
    return fstat(r->fd, &now) == 0 && now.st_ctim.tv_sec == r->changed.tv_sec &&
           now.st_ctim.tv_nsec == r->changed.tv_nsec;
}

static bool is_unchanged(struct file_reader *r, const char *piece, size_t size)
{
    if (!size || (r->checks_time && !has_same_change_time(r)))
        return false;
    if (!r->checks_hash)
        return true;
    hasher_add(&r->hasher, piece, size);
    if (size < r->left)
        return true;
    struct hash hash = hasher_finish(&r->hasher);
    return hash_equal(&hash, &r->hash);
}

static int read_file(struct blob_reader *self, struct buf *out, struct error *err)
{
    struct file_reader *r = (struct file_reader *)self;
    size_t wanted = MIN(r->left, LARGE_BLOB);
    if (!wanted)
        return 0;
    char *piece = buf_reserve(out, wanted);
    ssize_t got;
    do
        got = pread(r->fd, piece, wanted, (off_t)r->offset);
    while (got < 0 && errno == EINTR);
    if (got < 0)
        return error_errno(err, "cannot read %s", r->name);
    if (!is_unchanged(r, piece, (size_t)got)) {
        buf_resize(out, out->size);
        return error_set(err, ERR_CONFLICT, "Try again.", "%s changed while it was being read",
                         r->name);
    }
    buf_resize(out, out->size + (size_t)got);
    r->offset += (size_t)got;
    r->left -= (size_t)got;
    return 1;
}

static void close_file(struct blob_reader *self)
{
    struct file_reader *r = (struct file_reader *)self;
    if (r->owns_fd)
        close_fd(&r->fd);
    free(r->name);
    free(r);
}

struct blob_reader *blob_reader_of_file(const struct file_range *range)
{
    struct file_reader *r = NEW(struct file_reader);
    *r = (struct file_reader){.reader = {read_file, close_file},
                              .name = xstrdup(range->name),
                              .offset = range->offset,
                              .left = range->size,
                              .fd = range->fd,
                              .owns_fd = range->owns_fd,
                              .checks_time = range->status != NULL,
                              .checks_hash = range->hash != NULL};
    if (range->status)
        r->changed = range->status->st_ctim;
    if (range->hash)
        r->hash = *range->hash;
    return &r->reader;
}

struct blob_reader *blobs_open(struct blobs *blobs, const struct hash *hash, size_t size,
                               struct error *err)
{
    if (size > LARGE_BLOB && blobs->open)
        return blobs->open(blobs, hash, err);
    struct buf content = {0};
    if (blobs->get(blobs, hash, &content, err) == 0)
        return blob_reader_of_buf(&content);
    buf_release(&content);
    return NULL;
}

void blob_reader_close(struct blob_reader *reader)
{
    if (reader)
        reader->close(reader);
}

int blob_reader_fill(struct blob_reader *reader, struct buf *out, size_t size, struct error *err)
{
    int more = 1;
    while (more > 0 && out->size < size)
        more = reader->read(reader, out, err);
    return more;
}

int blob_reader_search(struct blob_reader *reader, size_t overlap, blob_search_function *found,
                       struct error *err)
{
    struct buf window = {0};
    int more = reader ? 1 : -1;
    while (more > 0 && (more = reader->read(reader, &window, err)) > 0 &&
           !found(window.data, window.size))
        if (window.size > overlap)
            buf_drop_front(&window, window.size - overlap);
    buf_release(&window);
    blob_reader_close(reader);
    return more;
}

int blob_reader_hash(struct blob_reader *reader, struct hash *hash, struct error *err)
{
    struct buf piece = {0};
    struct hasher hasher = {0};
    int more = reader ? 1 : -1;
    while (more > 0 && (more = reader->read(reader, &piece, err)) > 0) {
        hasher_add(&hasher, piece.data, piece.size);
        buf_resize(&piece, 0);
    }
    *hash = hasher_finish(&hasher);
    buf_release(&piece);
    blob_reader_close(reader);
    return more;
}

int blob_reader_copy(struct blob_reader *reader, int fd, const char *name, struct error *err)
{
    struct buf piece = {0};
    int more = reader ? 1 : -1;
    while (more > 0 && (more = reader->read(reader, &piece, err)) > 0) {
        if (file_write_all(fd, piece.data, piece.size) < 0)
            more = error_errno(err, "cannot write %s", name);
        buf_resize(&piece, 0);
    }
    buf_release(&piece);
    blob_reader_close(reader);
    return more;
}

static int create_link(struct blobs *blobs, const struct entry *entry, int folder, const char *name,
                       struct error *err)
{
    struct buf target = {0};
    int result = blobs->get(blobs, &entry->hash, &target, err);
    if (result == 0 && symlinkat(buf_text(&target), folder, name) < 0)
        result = error_errno(err, "cannot write %s", entry->path);
    buf_release(&target);
    return result;
}

int blobs_create_file(struct blobs *blobs, const struct entry *entry, int folder, const char *name,
                      mode_t permissions, struct error *err)
{
    if (entry->mode == MODE_LINK)
        return create_link(blobs, entry, folder, name, err);
    int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions);
    if (fd < 0)
        return error_errno(err, "cannot write %s", entry->path);
    int result =
        blob_reader_copy(blobs_open(blobs, &entry->hash, entry->size, err), fd, entry->path, err);
    close(fd);
    return result;
}

int blobs_get_head(struct blobs *blobs, const struct hash *hash, size_t size, size_t max,
                   struct buf *out, struct error *err)
{
    struct blob_reader *reader = blobs_open(blobs, hash, size, err);
    buf_resize(out, 0);
    int more = reader ? blob_reader_fill(reader, out, max, err) : -1;
    buf_resize(out, MIN(out->size, max));
    blob_reader_close(reader);
    return MIN(more, 0);
}

int blobs_is_binary(struct blobs *blobs, const struct hash *hash, size_t size, struct error *err)
{
    struct buf head = {0};
    int result = blobs_get_head(blobs, hash, size, 64 * KIB, &head, err);
    if (result == 0)
        result = text_is_binary(buf_text(&head), head.size);
    buf_release(&head);
    return result;
}
