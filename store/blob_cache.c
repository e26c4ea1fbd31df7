#include "store/blob_cache.h"

#define MAX_RECENT_BLOB_BYTES (64 * KIB)
#define MAX_UNSTORED_BYTES (256 * KIB)

static struct blob *slot_for(struct store *store, const struct hash *hash)
{
    return &store->recent.slots[hash->bytes[0] % RECENT_BLOBS];
}

static struct blob copy_of(const struct hash *hash, const struct buf *content)
{
    struct blob copy = {.hash = *hash};
    buf_add(&copy.content, buf_text(content), content->size);
    return copy;
}

static void remember(struct store *store, const struct hash *hash, const struct buf *content)
{
    if (content->size > MAX_RECENT_BLOB_BYTES)
        return;
    struct blob fresh = copy_of(hash, content), *slot = slot_for(store, hash);
    pthread_mutex_lock(&store->recent.lock);
    buf_release(&slot->content);
    *slot = fresh;
    pthread_mutex_unlock(&store->recent.lock);
}

static bool read_if_match(const struct blob *blob, const struct hash *hash, struct buf *out)
{
    if (!blob->content.data || !hash_equal(&blob->hash, hash))
        return false;
    buf_resize(out, 0);
    buf_add(out, blob->content.data, blob->content.size);
    return true;
}

static int get(struct blobs *self, const struct hash *hash, struct buf *out, struct error *err)
{
    struct blob_cache *blob_cache = (struct blob_cache *)self;
    struct store *store = blob_cache->store;
    pthread_mutex_lock(&store->recent.lock);
    bool found = read_if_match(slot_for(store, hash), hash, out);
    pthread_mutex_unlock(&store->recent.lock);
    for (size_t i = 0; !found && i < blob_cache->unstored.count; i++)
        found = read_if_match(&blob_cache->unstored.items[i], hash, out);
    if (found)
        return 0;
    if (store->blobs.get(&store->blobs, hash, out, err) < 0)
        return -1;
    remember(store, hash, out);
    return 0;
}

static int get_some(struct blobs *self, struct blob *items, size_t count, struct error *err)
{
    struct blobs *stored = &((struct blob_cache *)self)->store->blobs;
    return stored->get_some(stored, items, count, err);
}

static int put(struct blobs *self, const struct blob *items, size_t count, struct error *err)
{
    struct blob_cache *blob_cache = (struct blob_cache *)self;
    struct blob_batch *unstored = &blob_cache->unstored;
    for (const struct blob *item = items; item < items + count; item++) {
        remember(blob_cache->store, &item->hash, &item->content);
        if (unstored->bytes + item->content.size <= MAX_UNSTORED_BYTES) {
            *PUSH(unstored->items, unstored->count) = copy_of(&item->hash, &item->content);
            unstored->bytes += item->content.size;
        } else if (unstored->blobs->put(unstored->blobs, item, 1, err) < 0) {
            return -1;
        }
    }
    return 0;
}

/* Large blobs are never held or cached. */
static struct blob_reader *open_large(struct blobs *self, const struct hash *hash,
                                      struct error *err)
{
    struct blobs *stored = &((struct blob_cache *)self)->store->blobs;
    return stored->open(stored, hash, err);
}

void blob_cache_init(struct blob_cache *blob_cache, struct store *store)
{
    *blob_cache = (struct blob_cache){
        .blobs = {.get = get, .put = put, .get_some = get_some, .open = open_large},
        .store = store,
        .unstored = {.blobs = &store->blobs}};
}

int blob_cache_flush(struct blob_cache *blob_cache, struct error *err)
{
    return blob_batch_flush(&blob_cache->unstored, err);
}

void blob_cache_move_to(struct blob_cache *blob_cache, struct append *append)
{
    struct blob_batch *from = &blob_cache->unstored, *to = &append->blobs;
    while (from->count)
        *PUSH(to->items, to->count) = from->items[--from->count];
}

void blob_cache_release(struct blob_cache *blob_cache)
{
    blob_batch_release(&blob_cache->unstored);
}
