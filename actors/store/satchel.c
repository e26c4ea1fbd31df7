#include "actors/store/satchel.h"

#define RECENT_BYTES_EACH (64 * KIB)
#define UNSTORED_BYTES (256 * KIB)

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
    if (content->size > RECENT_BYTES_EACH)
        return;
    struct blob fresh = copy_of(hash, content), *slot = slot_for(store, hash);
    pthread_mutex_lock(&store->recent.lock);
    buf_release(&slot->content);
    *slot = fresh;
    pthread_mutex_unlock(&store->recent.lock);
}

static bool take_from(const struct blob *blob, const struct hash *hash, struct buf *out)
{
    if (!blob->content.data || !hash_equal(&blob->hash, hash))
        return false;
    buf_resize(out, 0);
    buf_add(out, blob->content.data, blob->content.size);
    return true;
}

static int get(struct blobs *self, const struct hash *hash, struct buf *out, struct error *err)
{
    struct satchel *satchel = (struct satchel *)self;
    struct store *store = satchel->store;
    pthread_mutex_lock(&store->recent.lock);
    bool found = take_from(slot_for(store, hash), hash, out);
    pthread_mutex_unlock(&store->recent.lock);
    for (size_t i = 0; !found && i < satchel->unstored.count; i++)
        found = take_from(&satchel->unstored.items[i], hash, out);
    if (found)
        return 0;
    if (store->blobs.get(&store->blobs, hash, out, err) < 0)
        return -1;
    remember(store, hash, out);
    return 0;
}

static int get_some(struct blobs *self, struct blob *items, size_t count, struct error *err)
{
    struct blobs *stored = &((struct satchel *)self)->store->blobs;
    return stored->get_some(stored, items, count, err);
}

static int put(struct blobs *self, const struct blob *items, size_t count, struct error *err)
{
    struct satchel *satchel = (struct satchel *)self;
    struct blob_batch *unstored = &satchel->unstored;
    for (const struct blob *item = items; item < items + count; item++) {
        remember(satchel->store, &item->hash, &item->content);
        if (unstored->bytes + item->content.size <= UNSTORED_BYTES) {
            *PUSH(unstored->items, unstored->count) = copy_of(&item->hash, &item->content);
            unstored->bytes += item->content.size;
        } else if (unstored->blobs->put(unstored->blobs, item, 1, err) < 0) {
            return -1;
        }
    }
    return 0;
}

void satchel_init(struct satchel *satchel, struct store *store)
{
    *satchel = (struct satchel){{get, put, get_some}, store, {.blobs = &store->blobs}};
}

int satchel_store(struct satchel *satchel, struct error *err)
{
    return blob_batch_flush(&satchel->unstored, err);
}

void satchel_hand_to(struct satchel *satchel, struct append *append)
{
    struct blob_batch *from = &satchel->unstored, *to = &append->blobs;
    while (from->count)
        *PUSH(to->items, to->count) = from->items[--from->count];
}

void satchel_release(struct satchel *satchel)
{
    blob_batch_release(&satchel->unstored);
}
