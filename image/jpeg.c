/* Decodes and encodes JPEG with libjpeg. Each of its headers depends on the one before it, so their
 * order matters. */
#include <stdio.h>

#include <jpeglib.h>

#include <jerror.h>

#include "image/layout.h"
#include "image/picture.h"
#include "image/report.h"

#define EXIF_MARKER (JPEG_APP0 + 1)
/* Each scan of a progressive file costs a pass over the image. Encoders write about ten. */
#define MAX_SCANS 200

static void on_error(j_common_ptr jpeg)
{
    char message[JMSG_LENGTH_MAX];
    if (jpeg->err->msg_code == JERR_OUT_OF_MEMORY)
        picture_fail_memory();
    jpeg->err->format_message(jpeg, message);
    picture_fail_corrupt("JPEG", message);
}

/* When data is lost, libjpeg only warns and continues with gray pixels. So most warnings are
 * treated as errors. */
static void on_message(j_common_ptr jpeg, int level)
{
    struct decoded *out = jpeg->client_data;
    if (level >= 0)
        return;
    switch (jpeg->err->msg_code) {
    case JWRN_ADOBE_XFORM:
    case JWRN_EXTRANEOUS_DATA:
    case JWRN_JFIF_MAJOR:
    case JWRN_NOT_SEQUENTIAL:
        out->flags |= IMAGE_IRREGULAR;
        break;
    default:
        on_error(jpeg);
    }
}

static void limit_scans(j_common_ptr jpeg)
{
    if (((j_decompress_ptr)jpeg)->input_scan_number > MAX_SCANS)
        picture_fail_corrupt("JPEG", "it has too many scans");
}

static int find_orientation(j_decompress_ptr jpeg)
{
    for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker; marker = marker->next)
        if (marker->data_length > 4 && memcmp(marker->data, "Exif", 4) == 0)
            return orientation_from_exif(marker->data, marker->data_length);
    return 0;
}

/* libjpeg shrinks by 2, 4 or 8 while it decodes, which saves most of the time and memory. */
static unsigned shrink_factor(uint32_t width, uint32_t height)
{
    struct layout layout = layout_for(width, height);
    unsigned factor = 8;
    while (factor > 1 && (width / factor < layout.width || height / factor < layout.height))
        factor /= 2;
    return factor;
}

/* Adobe software, which writes nearly all CMYK files, stores each ink inverted. */
static void convert_cmyk(uint32_t *row, uint32_t width, bool is_inverted)
{
    for (uint32_t x = 0; x < width; x++) {
        uint32_t light = is_inverted ? row[x] : ~row[x], k = light >> 24;
        uint32_t red = (light & 0xff) * k / 255, green = (light >> 8 & 0xff) * k / 255,
                 blue = (light >> 16 & 0xff) * k / 255;
        row[x] = 0xff000000 | red << 16 | green << 8 | blue;
    }
}

static void read_pixels(j_decompress_ptr jpeg, struct decoded *out)
{
    bool is_cmyk = jpeg->num_components == 4;
    if (is_cmyk || jpeg->arith_code)
        out->flags |= IMAGE_IRREGULAR;
    jpeg->out_color_space = is_cmyk ? JCS_CMYK : JCS_EXT_BGRA;
    jpeg->scale_num = 1;
    jpeg->scale_denom = shrink_factor(out->width, out->height);
    jpeg_start_decompress(jpeg);
    out->picture = picture_new(jpeg->output_width, jpeg->output_height);
    while (jpeg->output_scanline < jpeg->output_height) {
        uint32_t *row = picture_row(&out->picture, jpeg->output_scanline);
        jpeg_read_scanlines(jpeg, &(JSAMPROW){(JSAMPROW)row}, 1);
        if (is_cmyk)
            convert_cmyk(row, jpeg->output_width, jpeg->saw_Adobe_marker);
    }
    jpeg_finish_decompress(jpeg);
}

void decode_jpeg(const struct buf *file, struct decoded *out)
{
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress = {.progress_monitor = limit_scans};
    struct jpeg_decompress_struct jpeg = {.err = jpeg_std_error(&errors), .client_data = out};
    errors.error_exit = on_error;
    errors.emit_message = on_message;
    jpeg_create_decompress(&jpeg);
    jpeg.progress = &progress;
    jpeg_mem_src(&jpeg, (const uint8_t *)file->data, file->size);
    jpeg_save_markers(&jpeg, EXIF_MARKER, 0xffff);
    jpeg_read_header(&jpeg, TRUE);
    out->width = jpeg.image_width;
    out->height = jpeg.image_height;
    picture_check_size(out->width, out->height);
    out->orientation = find_orientation(&jpeg);
    read_pixels(&jpeg, out);
    jpeg_destroy_decompress(&jpeg);
}

static void blend_onto_white(const uint32_t *row, uint32_t width, uint8_t *rgb)
{
    for (uint32_t x = 0; x < width; x++) {
        uint32_t alpha = row[x] >> 24;
        for (int shift = 16; shift >= 0; shift -= 8)
            *rgb++ = (uint8_t)((row[x] >> shift & 0xff) * alpha / 255 + 255 - alpha);
    }
}

void encode_jpeg(const struct picture *picture, int quality, struct buf *out)
{
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors)};
    uint8_t *bytes = NULL, *rgb = xcalloc(picture->width, 3);
    unsigned long size = 0;
    errors.error_exit = on_error;
    jpeg_create_compress(&jpeg);
    jpeg_mem_dest(&jpeg, &bytes, &size);
    jpeg.image_width = picture->width;
    jpeg.image_height = picture->height;
    jpeg.input_components = 3;
    jpeg.in_color_space = JCS_RGB;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, quality, TRUE);
    jpeg.optimize_coding = TRUE;
    /* Colour at full resolution keeps coloured text sharp. */
    if (quality > 80) {
        jpeg.comp_info[0].h_samp_factor = 1;
        jpeg.comp_info[0].v_samp_factor = 1;
    }
    jpeg_start_compress(&jpeg, TRUE);
    for (uint32_t y = 0; y < picture->height; y++) {
        blend_onto_white(picture_row(picture, y), picture->width, rgb);
        jpeg_write_scanlines(&jpeg, &rgb, 1);
    }
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    buf_add(out, bytes, size);
    free(bytes);
    free(rgb);
}
