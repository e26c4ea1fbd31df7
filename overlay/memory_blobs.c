#include "overlay/memory_blobs.h"

#include "base/limits.h"

#define MEMORY_BUDGET (64 * MIB)

struct item {
    struct buf content;
    zip_t *zip; /* set if the content is not in memory, but in this zip */
    zip_uint64_t index;
};

/* The size that the zip declares is not trusted. The bytes are counted, and libzip checks the CRC
 * at the end. */
static int read_entry(zip_t *zip, zip_uint64_t index, struct buf *out, struct error *err)
{
    zip_stat_t status;
    zip_file_t *file = NULL;
    if (zip_stat_index(zip, index, 0, &status) == 0)
        file = zip_fopen_index(zip, index, 0);
    if (!file)
        return error_set(err, ERR_USAGE, NULL, "%s", zip_strerror(zip));
    zip_int64_t got = 1;
    size_t max = MIN(status.size, LIMIT_FILE);
    buf_resize(out, 0);
    while (got > 0 && out->size <= max) {
        size_t step = MIN(max + 1 - out->size, MIB);
        got = zip_fread(file, buf_reserve(out, step), step);
        buf_resize(out, out->size + (size_t)MAX(got, 0));
    }
    int result = 0;
    if (got < 0)
        result = error_set(err, ERR_USAGE, NULL, "it is damaged (%s)", zip_file_strerror(file));
    else if (out->size != status.size)
        result = error_set(err, ERR_USAGE, NULL, "its size is not what the zip declares");
    zip_fclose(file);
    return result;
}

static int get(struct blobs *self, const struct hash *hash, struct buf *out, struct error *err)
{
    struct memory_blobs *pool = (struct memory_blobs *)self;
    const struct item *item = map_get(&pool->items, hash_hex(hash).text);
    if (!item && pool->fallback)
        return pool->fallback->get(pool->fallback, hash, out, err);
    if (!item)
        return error_set(err, ERR_NOT_FOUND, NULL, "the content %s is missing",
                         hash_hex(hash).text);
    if (item->zip)
        return read_entry(item->zip, item->index, out, err);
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
    *pool = (struct memory_blobs){.blobs = {.get = get, .put = put}};
}

void memory_blobs_keep_zip(struct memory_blobs *pool, zip_t *zip)
{
    *PUSH(pool->zips, pool->zip_count) = zip;
}

int memory_blobs_add_entry(struct memory_blobs *pool, zip_t *zip, zip_uint64_t index,
                           struct hash *hash, uint32_t *size, struct error *err)
{
    struct buf content = {0};
    int result = read_entry(zip, index, &content, err);
    *hash = hash_of(buf_text(&content), content.size);
    *size = (uint32_t)content.size;
    struct item *item = result == 0 ? add(pool, hash) : NULL;
    if (item && pool->bytes_held + content.size <= MEMORY_BUDGET) {
        pool->bytes_held += content.size;
        item->content = content;
        return 0;
    }
    if (item)
        *item = (struct item){.zip = zip, .index = index};
    buf_release(&content);
    return result;
}

static void free_item(void *item)
{
    buf_release(&((struct item *)item)->content);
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
