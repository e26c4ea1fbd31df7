#include "store/blob_table.h"

#include "base/clock.h"
#include "overlay/blob_writer.h"
#include "store/store.h"

/* About 1 MiB, and at most 4. */
#define CHUNKS_PER_READ 16
/* Other jobs wait for the write lock, so no transaction writes much more than this. */
#define BYTES_PER_TRANSACTION (512 * KIB)
#define BULK_BYTES (128 * KIB)

static struct database *database_of(struct blobs *self)
{
    return ((struct store *)self)->database;
}

static void copy_blob(void *out, const struct value *row)
{
    buf_add(out, row[0].bytes ? row[0].bytes : "", row[0].size);
}

static void copy_numbered_blob(void *items, const struct value *row)
{
    copy_blob(&((struct blob *)items)[row[0].integer].content, row + 1);
}

static int get_some_blobs(struct blobs *self, struct blob *items, size_t count, struct error *err)
{
    struct buf hashes = {0};
    for (size_t i = 0; i < count; i++)
        buf_add(&hashes, &items[i].hash, sizeof items[i].hash);
    struct connection *reading = database_begin(database_of(self), ACCESS_READ, err);
    database_run(reading,
                 "WITH RECURSIVE counted (n) AS"
                 " (SELECT 0 UNION ALL SELECT n + 1 FROM counted WHERE n + 1 < $2)"
                 " SELECT n, (SELECT data FROM blobs WHERE hash = substr($1, n * 32 + 1, 32))"
                 " FROM counted",
                 VALUES(BYTES(hashes.data, hashes.size), INTEGER(count)), copy_numbered_blob,
                 items);
    buf_release(&hashes);
    return database_end(reading);
}

struct chunk_reader {
    struct blob_reader reader;
    struct blobs *blobs;
    struct buf chunks;
    size_t next;
};

static int read_chunks(struct blob_reader *self, struct buf *out, struct error *err)
{
    struct chunk_reader *r = (struct chunk_reader *)self;
    struct blob items[CHUNKS_PER_READ] = {0};
    size_t count = MIN(r->chunks.size / sizeof(struct hash) - r->next, CHUNKS_PER_READ);
    if (!count)
        return 0;
    for (size_t i = 0; i < count; i++)
        memcpy(&items[i].hash, r->chunks.data + r->next++ * sizeof(struct hash),
               sizeof(struct hash));
    int result = get_some_blobs(r->blobs, items, count, err);
    for (size_t i = 0; i < count; i++) {
        if (result == 0 && !items[i].content.size)
            result = error_set(err, ERR_NOT_FOUND, NULL, "the store has no chunk %s",
                               hash_hex(&items[i].hash).text);
        buf_add(out, buf_text(&items[i].content), items[i].content.size);
        buf_release(&items[i].content);
    }
    return result < 0 ? -1 : 1;
}

static void close_chunks(struct blob_reader *self)
{
    buf_release(&((struct chunk_reader *)self)->chunks);
    free(self);
}

/* Fills either `content` or, for a blob that is stored in chunks, `chunks`. */
static int find_blob(struct blobs *self, const struct hash *hash, struct buf *content,
                     struct buf *chunks, struct error *err)
{
    const struct value *key = VALUES(BYTES(hash, sizeof *hash));
    struct connection *reading = database_begin(database_of(self), ACCESS_READ, err);
    bool found =
        database_run(reading, "SELECT data FROM blobs WHERE hash = $1", key, copy_blob, content) ||
        database_run(reading, "SELECT chunks FROM large_blobs WHERE hash = $1", key, copy_blob,
                     chunks);
    if (database_end(reading) < 0)
        return -1;
    if (!found)
        return error_set(err, ERR_NOT_FOUND, NULL, "the store has no blob %s", hash_hex(hash).text);
    return 0;
}

static int get_blob(struct blobs *self, const struct hash *hash, struct buf *out, struct error *err)
{
    struct chunk_reader r = {.reader = {.read = read_chunks}, .blobs = self};
    buf_resize(out, 0);
    int result = find_blob(self, hash, out, &r.chunks, err);
    if (result == 0 && r.chunks.size)
        result = blob_reader_fill(&r.reader, out, SIZE_MAX, err);
    buf_release(&r.chunks);
    return result;
}

static int check_blob(struct blobs *self, const struct hash *hash, struct error *err)
{
    struct connection *reading = database_begin(database_of(self), ACCESS_READ, err);
    bool found = database_run(reading,
                              "SELECT 1 FROM blobs WHERE hash = $1"
                              " UNION ALL SELECT 1 FROM large_blobs WHERE hash = $1",
                              VALUES(BYTES(hash, sizeof *hash)), NULL, NULL);
    if (database_end(reading) < 0)
        return -1;
    if (!found)
        return error_set(err, ERR_NOT_FOUND, NULL, "the store has no blob %s", hash_hex(hash).text);
    return 0;
}

static struct blob_reader *open_blob(struct blobs *self, const struct hash *hash, struct error *err)
{
    struct buf content = {0}, chunks = {0};
    if (find_blob(self, hash, &content, &chunks, err) < 0) {
        buf_release(&content);
        buf_release(&chunks);
        return NULL;
    }
    if (!chunks.size)
        return blob_reader_of_buf(&content);
    struct chunk_reader *r = NEW(struct chunk_reader);
    *r = (struct chunk_reader){
        .reader = {read_chunks, close_chunks}, .blobs = self, .chunks = chunks};
    return &r->reader;
}

void store_blob_add(struct connection *writing, const struct blob *blob)
{
    database_send(writing,
                  "INSERT INTO blobs VALUES ($1, $2, $3)"
                  " ON CONFLICT (hash) DO UPDATE SET touched = excluded.touched",
                  VALUES(BYTES(&blob->hash, sizeof blob->hash), REAL(clock_wall()),
                         BYTES(buf_text(&blob->content), blob->content.size)));
}

static int compare_hashes(const void *a, const void *b)
{
    return memcmp(&((const struct blob *)a)->hash, &((const struct blob *)b)->hash,
                  sizeof(struct hash));
}

void store_blobs_add(struct connection *writing, const struct blob *items, size_t count)
{
    struct blob *sorted = (struct blob *)xmemdup((const char *)items, count * sizeof *items);
    qsort(sorted, count, sizeof *sorted, compare_hashes);
    for (size_t i = 0; i < count; i++)
        store_blob_add(writing, &sorted[i]);
    free(sorted);
}

static int put_together(struct store *store, const struct blob *items, size_t count, bool is_bulk,
                        struct error *err)
{
    if (is_bulk)
        fifo_semaphore_take(&store->bulk_writers);
    struct connection *writing =
        database_begin(store->database, ACCESS_WRITE | ACCESS_CONCURRENT, err);
    store_blobs_add(writing, items, count);
    int result = database_end(writing);
    if (is_bulk) {
        database_checkpoint(store->database);
        fifo_semaphore_give(&store->bulk_writers);
    }
    return result;
}

static int put_blobs(struct blobs *self, const struct blob *items, size_t count, struct error *err)
{
    int result = 0;
    for (size_t from = 0, to = 0; result == 0 && from < count; from = to) {
        size_t bytes = 0;
        while (to < count && bytes < BYTES_PER_TRANSACTION && items[to].content.size <= LARGE_BLOB)
            bytes += items[to++].content.size + sizeof(struct blob);
        if (to == from)
            result = blobs_put_large(self, &items[to++], err);
        else
            result = put_together((struct store *)self, items + from, to - from,
                                  bytes >= BULK_BYTES, err);
    }
    return result;
}

static int put_chunked(struct blobs *self, const struct hash *hash, size_t size,
                       const struct buf *chunks, struct error *err)
{
    struct value key = BYTES(hash, sizeof *hash);
    struct connection *writing =
        database_begin(database_of(self), ACCESS_WRITE | ACCESS_CONCURRENT, err);
    database_send(
        writing,
        "INSERT INTO large_blobs VALUES ($1, $2, $3, $4)"
        " ON CONFLICT (hash) DO UPDATE SET touched = excluded.touched",
        VALUES(key, REAL(clock_wall()), INTEGER(size), BYTES(chunks->data, chunks->size)));
    /* The chunks replace a copy that was stored whole under schema 1. */
    database_send(writing, "DELETE FROM blobs WHERE hash = $1", VALUES(key));
    return database_end(writing);
}

const struct blobs store_blob_functions = {.get = get_blob,
                                           .put = put_blobs,
                                           .get_some = get_some_blobs,
                                           .check = check_blob,
                                           .open = open_blob,
                                           .put_chunked = put_chunked};
