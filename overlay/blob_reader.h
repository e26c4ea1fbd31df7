/* Reads a blob or a file in pieces, so that a large one is never in memory whole. Every function
 * blocks. */
#pragma once
#include <sys/stat.h>

#include "overlay/tree.h"

struct blob_reader {
    /* Appends the next piece to `out`. Returns 1, 0 at the end, or -1. */
    int (*read)(struct blob_reader *self, struct buf *out, struct error *err);
    void (*close)(struct blob_reader *self);
};

/* `size` is the blob's size, as its tree entry has it. Returns NULL on failure. */
struct blob_reader *blobs_open(struct blobs *blobs, const struct hash *hash, size_t size,
                               struct error *err);
/* Takes ownership of `content`. */
struct blob_reader *blob_reader_of_buf(struct buf *content);

struct file_range {
    const char *name; /* for errors */
    size_t offset, size;
    /* Both may be NULL. The reader fails with ERR_CONFLICT before it returns bytes of a file whose
     * change time is no longer that in `status`, or the last piece of content with another hash. */
    const struct stat *status;
    const struct hash *hash;
    int fd;
    bool owns_fd; /* the reader closes it */
};

struct blob_reader *blob_reader_of_file(const struct file_range *range);
/* `reader` may be NULL. */
void blob_reader_close(struct blob_reader *reader);

/* Appends pieces until `out` has at least `size` bytes. Returns 1, 0 if the end came first, or
 * -1. */
int blob_reader_fill(struct blob_reader *reader, struct buf *out, size_t size, struct error *err);

/* These three close the reader. It may be NULL, after a failure that has filled `err`. */

typedef bool blob_search_function(const char *bytes, size_t size);
/* Calls `found` on windows that overlap by `overlap` bytes, so that any text of that length lies
 * whole in one of them. Returns 1 once it returns true, 0 if it never does, or -1. */
int blob_reader_search(struct blob_reader *reader, size_t overlap, blob_search_function *found,
                       struct error *err);
int blob_reader_hash(struct blob_reader *reader, struct hash *hash, struct error *err);
/* Writes the content to `fd`. `name` is for errors. */
int blob_reader_copy(struct blob_reader *reader, int fd, const char *name, struct error *err);

/* Creates a file that must not exist yet, or a link if the entry is one. `permissions` are
 * those of a file. It is not synced. */
int blobs_create_file(struct blobs *blobs, const struct entry *entry, int folder, const char *name,
                      mode_t permissions, struct error *err);
/* Replaces the content of `out` with the blob's first `max` bytes. */
int blobs_get_head(struct blobs *blobs, const struct hash *hash, size_t size, size_t max,
                   struct buf *out, struct error *err);
/* Returns 1 if the blob is binary by text_is_binary, 0 if not, or -1. It reads only the start. */
int blobs_is_binary(struct blobs *blobs, const struct hash *hash, size_t size, struct error *err);
