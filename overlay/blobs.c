#include "overlay/blobs.h"

int blobs_get_many(struct blobs *blobs, struct blob *items, size_t count, struct error *err)
{
    for (size_t i = 0; i < count; i++)
        buf_release(&items[i].content);
    if (count > 1 && blobs->get_some && blobs->get_some(blobs, items, count, err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++)
        if (!items[i].content.size && blobs->get(blobs, &items[i].hash, &items[i].content, err) < 0)
            return -1;
    return 0;
}

int blobs_put_one(struct blobs *blobs, const struct buf *content, struct hash *hash,
                  struct error *err)
{
    *hash = hash_of(buf_text(content), content->size);
    return blobs->put(blobs, &(struct blob){*hash, *content}, 1, err);
}

int blob_batch_add(struct blob_batch *batch, struct buf *content, struct hash *hash,
                   struct error *err)
{
    *hash = hash_of(buf_text(content), content->size);
    *PUSH(batch->items, batch->count) = (struct blob){*hash, *content};
    batch->bytes += content->capacity + sizeof(struct blob);
    *content = (struct buf){0};
    return batch->bytes > 2 * MIB ? blob_batch_flush(batch, err) : 0;
}

int blob_batch_flush(struct blob_batch *batch, struct error *err)
{
    int result = 0;
    if (batch->blobs && batch->count)
        result = batch->blobs->put(batch->blobs, batch->items, batch->count, err);
    blob_batch_release(batch);
    return result;
}

void blob_batch_release(struct blob_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        buf_release(&batch->items[i].content);
    free(batch->items);
    *batch = (struct blob_batch){.blobs = batch->blobs};
}
