/* Text that is kept compressed, in blocks, so that a part of it can be read without the rest. */
#pragma once
#include <stddef.h>

#include "base/buf.h"

#define PACKED_BLOCK_SIZE (8 * KIB)

struct packed_text {
    struct buf *blocks;
    size_t count;
};

/* Appends exactly PACKED_BLOCK_SIZE bytes. */
void packed_text_add(struct packed_text *text, const char *block);
size_t packed_text_size(const struct packed_text *text);
/* Copies `size` bytes from `offset` on, all of which must exist. */
void packed_text_read(const struct packed_text *text, size_t offset, char *out, size_t size);
void packed_text_release(struct packed_text *text);
