#include "store/uploads.h"

#include "base/clock.h"
#include "overlay/blob_writer.h"

/* Blobs per transaction. A small batch lets other jobs' appends run in between. */
#define BATCH_SIZE 1000

static int record(const struct uploads *uploads, const struct blob *blobs, size_t count,
                  struct error *err)
{
    struct connection *writing = database_begin(uploads->store->database, ACCESS_WRITE, err);
    for (size_t i = 0; i < count; i++)
        database_run(writing,
                     "INSERT INTO uploads VALUES ($1, $2, $3)"
                     " ON CONFLICT (owner, hash) DO UPDATE SET time = excluded.time",
                     VALUES(TEXT(uploads->user), BYTES(&blobs[i].hash, sizeof(struct hash)),
                            REAL(clock_wall())),
                     NULL, NULL);
    return database_end(writing);
}

/* A large blob's chunks are recorded as uploads too, so that `gc` spares them before the blob is
 * complete. */
static int put(struct blobs *self, const struct blob *items, size_t count, struct error *err)
{
    struct uploads *uploads = (struct uploads *)self;
    struct blobs *stored = &uploads->store->blobs;
    int result = 0;
    for (size_t from = 0, to = 0; result == 0 && from < count; from = to) {
        while (to < count && to - from < BATCH_SIZE && items[to].content.size <= LARGE_BLOB)
            to++;
        if (to == from)
            result = blobs_put_large(self, &items[to++], err);
        else if (record(uploads, items + from, to - from, err) < 0)
            result = -1;
        else
            result = stored->put(stored, items + from, to - from, err);
    }
    return result;
}

static int put_chunked(struct blobs *self, const struct hash *hash, size_t size,
                       const struct buf *chunks, struct error *err)
{
    struct uploads *uploads = (struct uploads *)self;
    struct blobs *stored = &uploads->store->blobs;
    if (record(uploads, &(struct blob){.hash = *hash}, 1, err) < 0)
        return -1;
    return stored->put_chunked(stored, hash, size, chunks, err);
}

struct uploads uploads_of(struct store *store, const char *user)
{
    return (struct uploads){
        .blobs = {.put = put, .put_chunked = put_chunked}, .store = store, .user = user};
}

static void read_size(void *size, const struct value *row)
{
    *(int64_t *)size = row[0].integer;
}

static int find_batch(struct store *store, const char *user, const struct hash *hashes,
                      size_t count, int64_t *sizes, struct error *err)
{
    double now = clock_wall();
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, err);
    for (size_t i = 0; i < count; i++) {
        struct value hash = BYTES(&hashes[i], sizeof *hashes);
        sizes[i] = -1;
        database_run(
            writing, "UPDATE uploads SET time = $3 WHERE owner = $1 AND hash = $2 AND time < $4",
            VALUES(TEXT(user), hash, REAL(now), REAL(now - UPLOAD_GRACE_S / 2.0)), NULL, NULL);
        database_run(writing,
                     "SELECT length(data) FROM uploads JOIN blobs ON blobs.hash = uploads.hash"
                     " WHERE owner = $1 AND uploads.hash = $2 UNION ALL"
                     " SELECT size FROM uploads JOIN large_blobs ON large_blobs.hash = uploads.hash"
                     " WHERE owner = $1 AND uploads.hash = $2",
                     VALUES(TEXT(user), hash), read_size, &sizes[i]);
    }
    return database_end(writing);
}

int uploads_find(struct store *store, const char *user, const struct hash *hashes, size_t count,
                 int64_t *sizes, struct error *err)
{
    for (size_t at = 0; at < count; at += BATCH_SIZE)
        if (find_batch(store, user, hashes + at, MIN(count - at, BATCH_SIZE), sizes + at, err) < 0)
            return -1;
    return 0;
}
