/* The child process, which decodes, scales and encodes the image. It gives up all access to the
 * system before it reads any input. */
#include <errno.h>
#include <unistd.h>

#include "base/confine.h"
#include "base/file.h"
#include "image/layout.h"
#include "image/picture.h"
#include "image/report.h"

#define MAX_MEMORY (3 * GIB / 2)
#define MAX_CPU_S 30
/* A larger PNG is most likely a photo. It is sent as JPEG, because every later request to the model
 * repeats the image. */
#define MAX_PNG_BYTES 1500000

static void decode(const struct buf *file, struct decoded *out)
{
    static const struct {
        const char *type;
        void (*decode)(const struct buf *file, struct decoded *out);
    } codecs[] = {{"image/png", decode_png},
                  {"image/jpeg", decode_jpeg},
                  {"image/gif", decode_gif},
                  {"image/webp", decode_webp}};
    for (size_t i = 0; i < COUNT(codecs); i++)
        if (streq(codecs[i].type, image_type(file))) {
            codecs[i].decode(file, out);
            return;
        }
    picture_fail("its format is unknown");
}

static void encode(const struct picture *tile, bool try_png, size_t max_bytes, struct buf *out)
{
    static const int qualities[] = {88, 75, 55, 35, 15, 5};
    if (try_png) {
        encode_png(tile, out);
        if (out->size <= MIN(max_bytes, MAX_PNG_BYTES))
            return;
    }
    for (size_t i = 0; i < COUNT(qualities); i++) {
        buf_release(out);
        encode_jpeg(tile, qualities[i], out);
        if (out->size <= max_bytes)
            return;
    }
    picture_fail("it cannot be compressed to %zu bytes. Make a smaller copy.", max_bytes);
}

static void make_tiles(struct decoded *image, bool try_png, struct image_report *report,
                       struct buf *tiles)
{
    struct layout stored = layout_for(image->width, image->height);
    picture_scale(&image->picture, stored.width, stored.height);
    if (report->flags & IMAGE_ROTATED)
        picture_turn_upright(&image->picture, image->orientation);
    struct layout layout = layout_for(report->width, report->height);
    size_t max_bytes = MIN(IMAGE_MAX_BYTES, IMAGE_MAX_TOTAL_BYTES / layout.count);
    for (uint32_t i = 0; i < layout.count; i++) {
        struct buf encoded = {0};
        struct picture tile = {.pixels = picture_row(&image->picture, layout.origins[i].y) +
                                         layout.origins[i].x,
                               .width = layout.tile_width,
                               .height = layout.tile_height,
                               .stride = image->picture.stride};
        encode(&tile, try_png, max_bytes, &encoded);
        report->tile_bytes[i] = (uint32_t)encoded.size;
        buf_add(tiles, encoded.data, encoded.size);
        buf_release(&encoded);
    }
}

static struct image_report report_of(const struct decoded *image)
{
    bool swaps = orientation_swaps_sides(image->orientation);
    struct image_report report = {.width = swaps ? image->height : image->width,
                                  .height = swaps ? image->width : image->height,
                                  .flags = image->flags};
    /* Providers ignore the EXIF orientation, so the model would see such a photo on its side. */
    if (image->orientation >= 2 && image->orientation <= 8)
        report.flags |= IMAGE_ROTATED;
    return report;
}

void image_child_main(void)
{
    struct buf file = {0}, tiles = {0};
    struct decoded image = {0};
    struct compute_limits limits = {.memory_bytes = MAX_MEMORY,
                                    .output_bytes =
                                        sizeof(struct image_report) + IMAGE_MAX_TOTAL_BYTES,
                                    .cpu_s = MAX_CPU_S};
    if (!confine_to_computing(&limits))
        picture_fail("this system cannot confine the decoder with seccomp: %s", strerror(errno));
    if (file_read_fd(STDIN_FILENO, IMAGE_MAX_INPUT_BYTES, &file) < 0)
        picture_fail("the decoder cannot read it: %s", strerror(errno));
    decode(&file, &image);
    struct image_report report = report_of(&image);
    if (report.flags || file.size > IMAGE_MAX_BYTES ||
        MAX(report.width, report.height) > IMAGE_MAX_SIDE)
        make_tiles(&image, !streq(image_type(&file), "image/jpeg"), &report, &tiles);
    /* Exit handlers would need system calls that the filter refuses. */
    _exit(file_write_all(STDOUT_FILENO, &report, sizeof report) < 0 ||
          file_write_all(STDOUT_FILENO, tiles.data, tiles.size) < 0);
}
