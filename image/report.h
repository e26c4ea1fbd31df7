/* The protocol between image.c and its child process. The child reads an image file from stdin. It
 * writes a report and then each tile's file to stdout, or on failure one line to stderr. */
#pragma once
#include "image/image.h"

/* Reasons to re-encode an image even though its size is within the limits. */
enum {
    IMAGE_ANIMATED = 1 << 0,
    IMAGE_ROTATED = 1 << 1,
    IMAGE_IRREGULAR = 1 << 2, /* readable here, but another decoder may refuse it */
};

struct image_report {
    uint32_t width, height; /* of the original, upright */
    uint32_t flags;
    uint32_t tile_bytes[IMAGE_MAX_TILES]; /* all 0 if the file needs no change */
};
