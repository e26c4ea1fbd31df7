#include "actors/model/packed_text.h"

#include <zlib.h>

/* A window of one block, with no header, and a small hash table, which is quick to set up. */
#define WINDOW_BITS (-13)
#define MEMORY_LEVEL 6

/* zlib fails here only if it is out of memory, which ends the process as it does elsewhere. */
static void require(int code, int expected)
{
    if (code != expected)
        abort();
}

void packed_text_add(struct packed_text *text, const char *block)
{
    Bytef packed[2 * PACKED_BLOCK_SIZE];
    z_stream stream = {.next_in = (Bytef *)block,
                       .avail_in = PACKED_BLOCK_SIZE,
                       .next_out = packed,
                       .avail_out = sizeof packed};
    require(deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, WINDOW_BITS, MEMORY_LEVEL,
                         Z_DEFAULT_STRATEGY),
            Z_OK);
    require(deflate(&stream, Z_FINISH), Z_STREAM_END);
    buf_add(PUSH(text->blocks, text->count), packed, stream.total_out);
    deflateEnd(&stream);
}

size_t packed_text_size(const struct packed_text *text)
{
    return text->count * PACKED_BLOCK_SIZE;
}

static void unpack(const struct buf *packed, Bytef block[PACKED_BLOCK_SIZE])
{
    z_stream stream = {.next_in = (Bytef *)packed->data, .avail_in = (uInt)packed->size};
    stream.next_out = block;
    stream.avail_out = PACKED_BLOCK_SIZE;
    require(inflateInit2(&stream, WINDOW_BITS), Z_OK);
    require(inflate(&stream, Z_FINISH), Z_STREAM_END);
    inflateEnd(&stream);
}

void packed_text_read(const struct packed_text *text, size_t offset, char *out, size_t size)
{
    Bytef block[PACKED_BLOCK_SIZE];
    for (size_t done = 0; done < size;) {
        size_t skip = (offset + done) % PACKED_BLOCK_SIZE;
        size_t step = MIN(PACKED_BLOCK_SIZE - skip, size - done);
        unpack(&text->blocks[(offset + done) / PACKED_BLOCK_SIZE], block);
        memcpy(out + done, block + skip, step);
        done += step;
    }
}

void packed_text_release(struct packed_text *text)
{
    for (size_t i = 0; i < text->count; i++)
        buf_release(&text->blocks[i]);
    free(text->blocks);
    *text = (struct packed_text){0};
}
