#include "overlay/compression.h"

#include <zlib.h>

#include "overlay/blob_reader.h"

#define USUAL_LEVEL 6
#define MAX_USUAL_BYTES (4 * MIB)
#define SAMPLE_BYTES (512 * KIB)

int compression_level(struct blobs *blobs, const struct entry *file)
{
    if (file->size <= MAX_USUAL_BYTES)
        return USUAL_LEVEL;
    struct buf sample = {0}, packed = {0};
    struct error reported_when_read;
    blobs_get_head(blobs, &file->hash, file->size, SAMPLE_BYTES, &sample, &reported_when_read);
    /* It must save 2% to fit. */
    uLongf room = sample.size - sample.size / 50;
    bool shrinks = compress2((Bytef *)buf_reserve(&packed, room), &room,
                             (const Bytef *)buf_text(&sample), sample.size, Z_BEST_SPEED) == Z_OK;
    buf_release(&sample);
    buf_release(&packed);
    return shrinks ? Z_BEST_SPEED : Z_NO_COMPRESSION;
}
