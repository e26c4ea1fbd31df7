#include "image/picture.h"

#include <libexif/exif-data.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>
#include <webp/encode.h>

#include "base/file.h"
#include "image/layout.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the codecs are asked for BGRA bytes");

void picture_fail(const char *format, ...)
{
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    file_write_all(STDERR_FILENO, message, strlen(message));
    _exit(1);
}

void picture_fail_corrupt(const char *format_name, const char *detail)
{
    picture_fail("the %s file is truncated, corrupt or of an unsupported kind (%s). "
                 "Create it again, or convert it with another program.",
                 format_name, detail);
}

void picture_fail_memory(void)
{
    picture_fail("decoding it needs too much memory. Make a smaller copy.");
}

void picture_check_size(uint32_t width, uint32_t height)
{
    if (!width || !height)
        picture_fail("it has no pixels (%ux%u)", width, height);
    if (!layout_accepts(width, height))
        picture_fail("it has %ux%u pixels, and the limit is %d million in all and %d on a side. "
                     "Make a smaller copy, or crop the part that matters.",
                     width, height, IMAGE_MAX_INPUT_PIXELS / 1000000, IMAGE_MAX_INPUT_SIDE);
}

struct picture picture_new(uint32_t width, uint32_t height)
{
    picture_check_size(width, height);
    uint32_t *pixels = calloc((size_t)width * height, sizeof *pixels);
    if (!pixels)
        picture_fail_memory();
    return (struct picture){.pixels = pixels, .width = width, .height = height, .stride = width};
}

uint32_t *picture_row(const struct picture *picture, uint32_t y)
{
    return picture->pixels + (size_t)y * picture->stride;
}

/* libwebp's scaler averages over areas and weights by alpha, so thin lines stay visible. */
void picture_scale(struct picture *picture, uint32_t width, uint32_t height)
{
    WebPPicture work;
    if (picture->width == width && picture->height == height)
        return;
    if (!WebPPictureInit(&work))
        picture_fail("the installed libwebp does not match this build of reins");
    work.use_argb = 1;
    work.argb = picture->pixels;
    work.argb_stride = (int)picture->stride;
    work.width = (int)picture->width;
    work.height = (int)picture->height;
    if (!WebPPictureRescale(&work, (int)width, (int)height))
        picture_fail_memory();
    free(picture->pixels);
    *picture = picture_new(width, height);
    for (uint32_t y = 0; y < height; y++)
        memcpy(picture_row(picture, y), work.argb + (size_t)y * (size_t)work.argb_stride,
               width * sizeof(uint32_t));
    WebPPictureFree(&work);
}

int orientation_from_exif(const void *exif, size_t size)
{
    static const char header[] = "Exif\0";
    struct buf block = {0};
    if (size < sizeof header || memcmp(exif, header, sizeof header) != 0)
        buf_add(&block, header, sizeof header);
    buf_add(&block, exif, size);
    ExifData *data = exif_data_new_from_data((const uint8_t *)block.data, (unsigned)block.size);
    if (!data)
        picture_fail_memory();
    const ExifEntry *entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    int orientation = 0;
    if (entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2)
        orientation = exif_get_short(entry->data, exif_data_get_byte_order(data));
    exif_data_unref(data);
    buf_release(&block);
    return orientation;
}

bool orientation_swaps_sides(int orientation)
{
    return orientation >= 5 && orientation <= 8;
}

void picture_turn_upright(struct picture *picture, int orientation)
{
    bool swaps = orientation_swaps_sides(orientation);
    bool mirrors_x = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
    bool mirrors_y = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    uint32_t width = picture->width, height = picture->height;
    struct picture upright = picture_new(swaps ? height : width, swaps ? width : height);
    for (uint32_t y = 0; y < height; y++) {
        const uint32_t *row = picture_row(picture, mirrors_y ? height - 1 - y : y);
        for (uint32_t x = 0; x < width; x++)
            picture_row(&upright, swaps ? x : y)[swaps ? y : x] =
                row[mirrors_x ? width - 1 - x : x];
    }
    free(picture->pixels);
    *picture = upright;
}
