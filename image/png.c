/* Decodes and encodes PNG with libpng. */
#include <png.h>

#include "image/picture.h"
#include "image/report.h"

struct source {
    const struct buf *file;
    size_t at;
};

static void on_error(png_structp png, png_const_charp message)
{
    (void)png;
    picture_fail_corrupt("PNG", message);
}

static void on_warning(png_structp png, png_const_charp message)
{
    (void)message;
    struct decoded *out = png_get_error_ptr(png);
    out->flags |= IMAGE_IRREGULAR;
}

static int on_unknown_chunk(png_structp png, png_unknown_chunkp chunk)
{
    struct decoded *out = png_get_user_chunk_ptr(png);
    if (streq((const char *)chunk->name, "acTL"))
        out->flags |= IMAGE_ANIMATED;
    /* A name that starts with a capital letter marks a critical chunk, without which the pixels
     * cannot be decoded. */
    return chunk->name[0] >= 'a' ? 1 : -1;
}

static void read_bytes(png_structp png, png_bytep into, size_t size)
{
    struct source *source = png_get_io_ptr(png);
    if (size > source->file->size - source->at)
        png_error(png, "it ends too early");
    memcpy(into, source->file->data + source->at, size);
    source->at += size;
}

static void read_pixels(png_structp png, png_infop info, const struct picture *picture)
{
    png_set_expand(png);
    png_set_scale_16(png);
    png_set_gray_to_rgb(png);
    png_set_add_alpha(png, 0xff, PNG_FILLER_AFTER);
    png_set_bgr(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    for (int pass = 0; pass < passes; pass++)
        for (uint32_t y = 0; y < picture->height; y++)
            png_read_row(png, (png_bytep)picture_row(picture, y), NULL);
}

void decode_png(const struct buf *file, struct decoded *out)
{
    struct source source = {.file = file};
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, out, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    if (!info)
        picture_fail_memory();
    png_set_read_fn(png, &source, read_bytes);
    png_set_read_user_chunk_fn(png, out, on_unknown_chunk);
    /* Our own limits are lower, and give a better message. */
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    /* Many editors write a harmless color profile that libpng would warn about. */
    png_set_option(png, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
    png_read_info(png, info);
    out->width = png_get_image_width(png, info);
    out->height = png_get_image_height(png, info);
    out->picture = picture_new(out->width, out->height);
    read_pixels(png, info, &out->picture);
    png_read_end(png, info);

    png_uint_32 exif_size;
    png_bytep exif;
    if (png_get_eXIf_1(png, info, &exif_size, &exif))
        out->orientation = orientation_from_exif(exif, exif_size);
    png_destroy_read_struct(&png, &info, NULL);
}

static void on_write_error(png_structp png, png_const_charp message)
{
    (void)png;
    picture_fail("it cannot be encoded as PNG: %s", message);
}

static void write_bytes(png_structp png, png_bytep bytes, size_t size)
{
    buf_add(png_get_io_ptr(png), bytes, size);
}

static void flush_nothing(png_structp png)
{
    (void)png;
}

static bool is_opaque(const struct picture *picture)
{
    uint32_t common = UINT32_MAX;
    for (uint32_t y = 0; y < picture->height; y++) {
        const uint32_t *row = picture_row(picture, y);
        for (uint32_t x = 0; x < picture->width; x++)
            common &= row[x];
    }
    return common >> 24 == 0xff;
}

void encode_png(const struct picture *picture, struct buf *out)
{
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, on_write_error, NULL);
    png_infop info = png_create_info_struct(png);
    if (!info)
        picture_fail_memory();
    bool opaque = is_opaque(picture);
    png_set_write_fn(png, out, write_bytes, flush_nothing);
    png_set_IHDR(png, info, picture->width, picture->height, 8,
                 opaque ? PNG_COLOR_TYPE_RGB : PNG_COLOR_TYPE_RGB_ALPHA, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    /* On a photo, the default level takes several times as long and saves only a few percent. */
    png_set_compression_level(png, 4);
    png_write_info(png, info);
    png_set_bgr(png);
    if (opaque)
        png_set_filler(png, 0, PNG_FILLER_AFTER);
    for (uint32_t y = 0; y < picture->height; y++)
        png_write_row(png, (png_const_bytep)picture_row(picture, y));
    png_write_end(png, info);
    png_destroy_write_struct(&png, &info);
}
