#include "store/uploads.h"

#include "base/clock.h"

/* Blobs per transaction. A small batch lets other jobs' appends run in between. */
#define BATCH_SIZE 1000

int uploads_put(struct store *store, const char *user, const struct blob *blobs, size_t count,
                struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, err);
    for (size_t i = 0; i < count; i++)
        database_run(
            writing,
            "INSERT INTO uploads VALUES ($1, $2, $3)"
            " ON CONFLICT (owner, hash) DO UPDATE SET time = excluded.time",
            VALUES(TEXT(user), BYTES(&blobs[i].hash, sizeof(struct hash)), REAL(clock_wall())),
            NULL, NULL);
    if (database_end(writing) < 0)
        return -1;
    return store->blobs.put(&store->blobs, blobs, count, err);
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
