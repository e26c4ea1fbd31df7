#include "overlay/memory_blobs.h"

#include <unistd.h>

#include "base/limits.h"
#include "overlay/blob_reader.h"

#define MEMORY_BUDGET (64 * MIB)

/* The content is in memory, in a zip, or in an open file. */
struct item {
    struct buf content;
    zip_t *zip;
    zip_uint64_t index;
    char *path; /* set only for an open file */
    size_t size;
    int fd;
};

struct zip_reader {
    struct blob_reader reader;
    zip_file_t *file;
    size_t left; /* by the size that the zip declares */
};

/* The size that the zip declares is not trusted. The bytes are counted, and libzip checks the CRC
 * at the end. */
static int read_entry(struct blob_reader *self, struct buf *out, struct error *err)
{
    struct zip_reader *r = (struct zip_reader *)self;
    size_t step = MAX(MIN(r->left, LARGE_BLOB), 1);
    zip_int64_t got = zip_fread(r->file, buf_reserve(out, step), step);
    buf_resize(out, out->size + (size_t)MAX(got, 0));
    if (got < 0)
        return error_set(err, ERR_USAGE, NULL, "it is damaged (%s)", zip_file_strerror(r->file));
    if ((size_t)got > r->left || (!got && r->left))
        return error_set(err, ERR_USAGE, NULL, "its size is not what the zip declares");
    r->left -= (size_t)got;
    return got > 0;
}

static void close_entry(struct blob_reader *self)
{
    zip_fclose(((struct zip_reader *)self)->file);
    free(self);
}

static struct blob_reader *open_entry(zip_t *zip, zip_uint64_t index, size_t size,
                                      struct error *err)
{
    zip_file_t *file = zip_fopen_index(zip, index, 0);
    if (!file) {
        error_fill(err, ERR_USAGE, NULL, "%s", zip_strerror(zip));
        return NULL;
    }
    struct zip_reader *r = NEW(struct zip_reader);
    *r = (struct zip_reader){.reader = {read_entry, close_entry}, .file = file, .left = size};
    return &r->reader;
}

static int read_whole(struct blob_reader *reader, struct buf *out, struct error *err)
{
    buf_resize(out, 0);
    int result = reader ? blob_reader_fill(reader, out, SIZE_MAX, err) : -1;
    blob_reader_close(reader);
    return result;
}

static int not_found(const struct hash *hash, struct error *err)
{
    return error_set(err, ERR_NOT_FOUND, NULL, "the content %s is missing", hash_hex(hash).text);
}

static struct blob_reader *open_blob(struct blobs *self, const struct hash *hash, struct error *err)
{
    struct memory_blobs *pool = (struct memory_blobs *)self;
    const struct item *item = map_get(&pool->items, hash_hex(hash).text);
    if (!item && pool->fallback)
        return blobs_open(pool->fallback, hash, LIMIT_FILE, err);
    if (!item) {
        not_found(hash, err);
        return NULL;
    }
    if (item->zip)
        return open_entry(item->zip, item->index, item->size, err);
    if (item->path)
        return blob_reader_of_file(&(struct file_range){
            .name = item->path, .size = item->size, .hash = hash, .fd = item->fd});
    struct buf copy = {0};
    buf_add(&copy, item->content.data, item->content.size);
    return blob_reader_of_buf(&copy);
}

static int get(struct blobs *self, const struct hash *hash, struct buf *out, struct error *err)
{
    struct memory_blobs *pool = (struct memory_blobs *)self;
    const struct item *item = map_get(&pool->items, hash_hex(hash).text);
    if (!item)
        return pool->fallback ? pool->fallback->get(pool->fallback, hash, out, err)
                              : not_found(hash, err);
    if (item->zip || item->path)
        return read_whole(open_blob(self, hash, err), out, err);
    buf_resize(out, 0);
    buf_add(out, item->content.data, item->content.size);
    return 0;
}

/* Returns a new, empty item, or NULL if the pool already has this hash. */
static struct item *add(struct memory_blobs *pool, const struct hash *hash)
{
    struct hash_text key = hash_hex(hash);
    if (map_get(&pool->items, key.text))
        return NULL;
    struct item *item = NEW(struct item);
    map_put(&pool->items, key.text, item);
    return item;
}

static int put(struct blobs *self, const struct blob *blobs, size_t count, struct error *err)
{
    (void)err;
    for (size_t i = 0; i < count; i++) {
        struct item *item = add((struct memory_blobs *)self, &blobs[i].hash);
        if (item)
            buf_add(&item->content, blobs[i].content.data, blobs[i].content.size);
    }
    return 0;
}

void memory_blobs_init(struct memory_blobs *pool)
{
    *pool = (struct memory_blobs){.blobs = {.get = get, .put = put, .open = open_blob}};
}

void memory_blobs_keep_zip(struct memory_blobs *pool, zip_t *zip)
{
    *PUSH(pool->zips, pool->zip_count) = zip;
}

int memory_blobs_add_entry(struct memory_blobs *pool, zip_t *zip, zip_uint64_t index,
                           struct hash *hash, uint32_t *size, struct error *err)
{
    zip_stat_t status;
    if (zip_stat_index(zip, index, 0, &status) < 0)
        return error_set(err, ERR_USAGE, NULL, "%s", zip_strerror(zip));
    *size = (uint32_t)MIN(status.size, LIMIT_FILE);
    bool is_held = *size <= LARGE_BLOB && pool->bytes_held + *size <= MEMORY_BUDGET;
    struct blob_reader *reader = open_entry(zip, index, *size, err);
    struct buf content = {0};
    int result = is_held ? read_whole(reader, &content, err) : blob_reader_hash(reader, hash, err);
    if (is_held)
        *hash = hash_of(buf_text(&content), content.size);
    struct item *item = result == 0 ? add(pool, hash) : NULL;
    if (item && is_held) {
        pool->bytes_held += content.size;
        buf_add(&item->content, content.data, content.size);
    } else if (item) {
        *item = (struct item){.zip = zip, .index = index, .size = *size};
    }
    buf_release(&content);
    return result;
}

void memory_blobs_add_file(struct memory_blobs *pool, int fd, const char *path,
                           const struct hash *hash, size_t size)
{
    struct item *item = add(pool, hash);
    if (item)
        *item = (struct item){.path = xstrdup(path), .size = size, .fd = fd};
    else
        close(fd);
}

static void free_item(void *value)
{
    struct item *item = value;
    if (item->path)
        close(item->fd);
    free(item->path);
    buf_release(&item->content);
    free(item);
}

void memory_blobs_release(struct memory_blobs *pool)
{
    map_release(&pool->items, free_item);
    for (size_t i = 0; i < pool->zip_count; i++)
        zip_discard(pool->zips[i]);
    free(pool->zips);
    memory_blobs_init(pool);
}
