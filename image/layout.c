#include "image/layout.h"

/* Tiles overlap by this many pixels, so that a line of text that one tile cuts off is whole in the
 * next. */
#define OVERLAP 60
#define MAX_TILED_LENGTH (IMAGE_MAX_TILES * (IMAGE_MAX_SIDE - OVERLAP) + OVERLAP)

bool layout_accepts(uint32_t width, uint32_t height)
{
    return width && height && MAX(width, height) <= IMAGE_MAX_INPUT_SIDE &&
           (uint64_t)width * height <= IMAGE_MAX_INPUT_PIXELS;
}

/* Only a long image is tiled. Photos and screens are at most about 21:9, and text stays readable
 * when it is scaled down by a quarter. */
static bool needs_tiles(uint32_t length, uint32_t breadth)
{
    return length > 2.5 * breadth && length * 0.75 > IMAGE_MAX_SIDE;
}

static uint32_t scaled(uint32_t side, double scale)
{
    return (uint32_t)MAX(side * scale + 0.5, 1);
}

static uint32_t divide_up(uint32_t total, uint32_t divisor)
{
    return (total + divisor - 1) / divisor;
}

static struct layout layout_for_tall(uint32_t width, uint32_t height)
{
    double max_height = needs_tiles(height, width) ? MAX_TILED_LENGTH : IMAGE_MAX_SIDE;
    double scale = MIN(1, MIN(max_height / height, (double)IMAGE_MAX_SIDE / width));
    struct layout layout = {.width = scaled(width, scale), .height = scaled(height, scale)};
    layout.count = 1;
    if (layout.height > IMAGE_MAX_SIDE)
        layout.count = divide_up(layout.height - OVERLAP, IMAGE_MAX_SIDE - OVERLAP);
    layout.tile_width = layout.width;
    layout.tile_height = divide_up(layout.height + (layout.count - 1) * OVERLAP, layout.count);
    for (uint32_t i = 1; i < layout.count; i++)
        layout.origins[i].y = i * (layout.height - layout.tile_height) / (layout.count - 1);
    return layout;
}

static struct layout transposed(struct layout tall)
{
    struct layout wide = {.width = tall.height,
                          .height = tall.width,
                          .tile_width = tall.tile_height,
                          .tile_height = tall.tile_width,
                          .count = tall.count};
    for (uint32_t i = 0; i < tall.count; i++)
        wide.origins[i].x = tall.origins[i].y;
    return wide;
}

struct layout layout_for(uint32_t width, uint32_t height)
{
    struct layout tall = layout_for_tall(MIN(width, height), MAX(width, height));
    return width > height ? transposed(tall) : tall;
}
