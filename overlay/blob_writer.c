#include "overlay/blob_writer.h"

#include <pthread.h>

/* A chunk ends where the rolling hash's top 15 bits are zero, on average 32 KiB after MIN_CHUNK. */
#define BOUNDARY_MASK (~(uint64_t)0 << (64 - 15))

/* A fixed random number for each byte value. If they changed, new chunks would be shared with no
 * stored ones. */
static uint64_t weights[256];

static void make_weights(void)
{
    for (size_t i = 0; i < COUNT(weights); i++) {
        struct hash hash = hash_of(&(uint8_t){(uint8_t)i}, 1);
        for (size_t at = 0; at < sizeof weights[i]; at++)
            weights[i] = weights[i] << 8 | hash.bytes[at];
    }
}

size_t blob_chunk_size(const char *bytes, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_weights);
    size_t end = MIN(size, MAX_CHUNK);
    uint64_t rolling = 0;
    /* Each step shifts the oldest byte out, so the hash depends on the last 64 bytes only. */
    for (size_t at = MIN_CHUNK - 64; at < end; at++) {
        rolling = (rolling << 1) + weights[(uint8_t)bytes[at]];
        if (!(rolling & BOUNDARY_MASK) && at >= MIN_CHUNK)
            return at + 1;
    }
    return end;
}

/* A batch without blobs only computes hashes, so it can take chunks too. */
static bool is_chunked(const struct blob_writer *writer, const struct blob_batch *batch)
{
    return writer->size > LARGE_BLOB && (!batch->blobs || batch->blobs->put_chunked);
}

/* Cuts chunks from the pending bytes while at least `min_left` remain. */
static int cut_chunks(struct blob_writer *writer, struct blob_batch *batch, size_t min_left,
                      struct error *err)
{
    struct buf *pending = &writer->pending;
    size_t at = 0;
    int result = 0;
    while (result == 0 && pending->size - at >= min_left) {
        struct buf chunk = {0};
        struct hash hash;
        buf_add(&chunk, pending->data + at,
                blob_chunk_size(pending->data + at, pending->size - at));
        at += chunk.size;
        hasher_add(&writer->hasher, chunk.data, chunk.size);
        result = blob_batch_add(batch, &chunk, &hash, err);
        buf_add(&writer->chunks, &hash, sizeof hash);
    }
    if (at)
        buf_drop_front(pending, at);
    return result;
}

int blob_writer_add(struct blob_writer *writer, struct blob_batch *batch, const char *bytes,
                    size_t size, struct error *err)
{
    buf_add(&writer->pending, bytes, size);
    writer->size += size;
    return is_chunked(writer, batch) ? cut_chunks(writer, batch, MAX_CHUNK, err) : 0;
}

static int finish_chunked(struct blob_writer *writer, struct blob_batch *batch, struct hash *hash,
                          struct error *err)
{
    if (cut_chunks(writer, batch, 1, err) < 0 || blob_batch_flush(batch, err) < 0)
        return -1;
    *hash = hasher_finish(&writer->hasher);
    if (!batch->blobs)
        return 0;
    return batch->blobs->put_chunked(batch->blobs, hash, writer->size, &writer->chunks, err);
}

int blob_writer_finish(struct blob_writer *writer, struct blob_batch *batch, struct hash *hash,
                       struct error *err)
{
    int result = is_chunked(writer, batch) ? finish_chunked(writer, batch, hash, err)
                                           : blob_batch_add(batch, &writer->pending, hash, err);
    blob_writer_release(writer);
    return result;
}

void blob_writer_release(struct blob_writer *writer)
{
    buf_release(&writer->pending);
    buf_release(&writer->chunks);
    *writer = (struct blob_writer){0};
}

/* Finishes the blob unless `result` is a failure, and releases the writer and the batch. */
static int finish_as(const struct hash *expected, int result, struct blob_writer *writer,
                     struct blob_batch *batch, struct error *err)
{
    struct hash hash = {0};
    if (result == 0)
        result = blob_writer_finish(writer, batch, &hash, err);
    if (result == 0)
        result = blob_batch_flush(batch, err);
    if (result == 0 && !hash_equal(&hash, expected))
        result = error_set(err, ERR_CONFLICT, "Try again.", "a file changed while it was stored");
    blob_writer_release(writer);
    blob_batch_release(batch);
    return result;
}

static int put_in_chunks(struct blobs *blobs, const struct hash *hash, struct blob_reader *reader,
                         struct error *err)
{
    struct blob_writer writer = {0};
    struct blob_batch batch = {.blobs = blobs};
    struct buf piece = {0};
    int more = 1;
    while (more > 0 && (more = reader->read(reader, &piece, err)) > 0) {
        if (blob_writer_add(&writer, &batch, piece.data, piece.size, err) < 0)
            more = -1;
        buf_resize(&piece, 0);
    }
    buf_release(&piece);
    return finish_as(hash, more, &writer, &batch, err);
}

int blobs_put_stream(struct blobs *blobs, const struct hash *hash, size_t size,
                     struct blob_reader *reader, struct error *err)
{
    if (!reader)
        return -1;
    int result = blobs->put_stream ? blobs->put_stream(blobs, hash, size, reader, err)
                                   : put_in_chunks(blobs, hash, reader, err);
    blob_reader_close(reader);
    return result;
}

int blob_batch_add_file(struct blob_batch *batch, const struct file_range *file, struct hash *hash,
                        struct error *err)
{
    struct blob_reader *reader = blob_reader_of_file(file);
    if (file->size <= LARGE_BLOB) {
        struct buf content = {0};
        int result = blob_reader_fill(reader, &content, SIZE_MAX, err);
        blob_reader_close(reader);
        if (result == 0)
            result = blob_batch_add(batch, &content, hash, err);
        buf_release(&content);
        return result;
    }
    if (blob_reader_hash(reader, hash, err) < 0)
        return -1;
    if (!batch->blobs)
        return 0;
    struct file_range again = *file;
    again.hash = hash;
    return blobs_put_stream(batch->blobs, hash, file->size, blob_reader_of_file(&again), err);
}

int blobs_put_large(struct blobs *blobs, const struct blob *blob, struct error *err)
{
    struct blob_writer writer = {0};
    struct blob_batch batch = {.blobs = blobs};
    const struct buf *content = &blob->content;
    int result = 0;
    for (size_t at = 0; result == 0 && at < content->size; at += LARGE_BLOB)
        result = blob_writer_add(&writer, &batch, content->data + at,
                                 MIN(content->size - at, LARGE_BLOB), err);
    return finish_as(&blob->hash, result, &writer, &batch, err);
}
