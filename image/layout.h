/* Computes the size at which an image is sent to the model, and where it is cut into tiles. */
#pragma once
#include "image/image.h"

struct layout {
    uint32_t width, height; /* of the whole image, scaled */
    uint32_t tile_width, tile_height;
    uint32_t count;
    struct {
        uint32_t x, y;
    } origins[IMAGE_MAX_TILES];
};

/* Returns false for an empty image, and for one that exceeds the input limits. */
bool layout_accepts(uint32_t width, uint32_t height);
struct layout layout_for(uint32_t width, uint32_t height);
