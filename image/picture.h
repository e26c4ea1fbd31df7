/* Decoded images and their codecs. All of this runs only in the child, where any failure ends the
 * process. */
#pragma once
#include "base/buf.h"

/* Each pixel is 0xAARRGGBB. */
struct picture {
    uint32_t *pixels;
    uint32_t width, height, stride; /* in pixels */
};

struct decoded {
    struct picture picture; /* may be smaller than the original, but not than its layout */
    uint32_t width, height; /* of the original, as stored */
    int orientation;        /* EXIF's 2 to 8; anything else is upright */
    uint32_t flags;         /* as in an image_report */
};

/* Each of these writes a message for the model to stderr, and exits. */
_Noreturn PRINTF(1) void picture_fail(const char *format, ...);
_Noreturn void picture_fail_corrupt(const char *format_name, const char *detail);
_Noreturn void picture_fail_memory(void);

/* Exits if the size exceeds the limits. */
void picture_check_size(uint32_t width, uint32_t height);
/* Returns a transparent picture. It checks the size too. */
struct picture picture_new(uint32_t width, uint32_t height);
uint32_t *picture_row(const struct picture *picture, uint32_t y);
/* Both of these replace the picture's pixels. */
void picture_scale(struct picture *picture, uint32_t width, uint32_t height);
void picture_turn_upright(struct picture *picture, int orientation);

/* Returns 0 if the data has no orientation. The "Exif\0\0" header is optional. */
int orientation_from_exif(const void *exif, size_t size);
bool orientation_swaps_sides(int orientation);

void decode_png(const struct buf *file, struct decoded *out);
void decode_jpeg(const struct buf *file, struct decoded *out);
void decode_gif(const struct buf *file, struct decoded *out);
void decode_webp(const struct buf *file, struct decoded *out);

void encode_png(const struct picture *picture, struct buf *out);
/* Transparent pixels are blended onto white. */
void encode_jpeg(const struct picture *picture, int quality, struct buf *out);
