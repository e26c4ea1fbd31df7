#include "actors/job/project/upload_scan.h"

#include <pthread.h>

#include "base/map.h"
#include "overlay/blob_reader.h"

#define MAX_REMEMBERED 200000
#define BATCH_FILES 256
#define BATCH_BYTES (8 * MIB)

/* The blobs in which no secret was found, so that the next upload scans only the files that
 * changed. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map clean;

/* Returns true if the blob is known to be clean. With `found_clean`, it is first recorded as
 * clean. */
static bool is_clean(const struct hash *hash, uint32_t fingerprint, bool found_clean)
{
    char *key = xformat("%08x%.32s", fingerprint, hash_hex(hash).text);
    pthread_mutex_lock(&lock);
    if (clean.count >= MAX_REMEMBERED)
        map_release(&clean, NULL);
    if (found_clean)
        map_add(&clean, key);
    bool is_known = map_get(&clean, key);
    pthread_mutex_unlock(&lock);
    free(key);
    return is_known;
}

struct batch {
    struct blob blobs[BATCH_FILES];
    const char *paths[BATCH_FILES];
    size_t count, bytes;
};

static int scan_batch(struct batch *batch, const struct snapshot_request *request,
                      struct list *withheld, struct error *err)
{
    int result = blobs_get_many(request->blobs, batch->blobs, batch->count, err);
    for (size_t i = 0; i < batch->count; i++) {
        struct blob *blob = &batch->blobs[i];
        if (secret_finder_finds(&request->secrets, buf_text(&blob->content), blob->content.size))
            list_add(withheld, batch->paths[i]);
        else if (result == 0)
            is_clean(&blob->hash, request->secrets.fingerprint, true);
        buf_release(&blob->content);
    }
    batch->count = 0;
    batch->bytes = 0;
    return result;
}

static int scan_large(const struct entry *file, const struct snapshot_request *request,
                      struct list *withheld, struct error *err)
{
    const struct secret_finder *secrets = &request->secrets;
    if (!secrets->found)
        return 0;
    int found = blob_reader_search(blobs_open(request->blobs, &file->hash, file->size, err),
                                   secrets->max_length, secrets->found, err);
    if (found > 0)
        list_add(withheld, file->path);
    else if (found == 0)
        is_clean(&file->hash, secrets->fingerprint, true);
    return MIN(found, 0);
}

int upload_scan(const struct tree *files, const struct snapshot_request *request,
                struct list *withheld, struct error *err)
{
    struct batch batch = {0};
    for (size_t i = 0; i < tree_count(files); i++) {
        const struct entry *file = tree_at(files, i);
        if (!file->mode || is_clean(&file->hash, request->secrets.fingerprint, false) ||
            ignore_covers(request->hide, file->path) ||
            withhold_is_lifted(request->include, file->path))
            continue;
        if (file->size > LARGE_BLOB) {
            if (scan_large(file, request, withheld, err) < 0)
                return -1;
            continue;
        }
        batch.paths[batch.count] = file->path;
        batch.blobs[batch.count++].hash = file->hash;
        batch.bytes += file->size;
        if ((batch.count == BATCH_FILES || batch.bytes >= BATCH_BYTES) &&
            scan_batch(&batch, request, withheld, err) < 0)
            return -1;
    }
    return batch.count ? scan_batch(&batch, request, withheld, err) : 0;
}
