#include "actors/tools/images.h"

#include "base/hash.h"
#include "image/image.h"

/* The limit for one result, counting tiles. The last image's tiles may exceed it. */
#define MAX_IMAGES 12

struct attached_image {
    struct buf data;
    bool is_part; /* one part of a result, in base64; otherwise a file's raw bytes */
};

struct shown {
    cJSON *last; /* the end of the result's chain of images */
    size_t tiles, bytes;
};

void images_attach_file(struct tool_call *call, const struct buf *file)
{
    struct attached_image *image = PUSH(call->images, call->image_count);
    buf_add(&image->data, file->data, file->size);
}

size_t images_attach_base64(struct tool_call *call, const char *base64)
{
    struct attached_image *image = PUSH(call->images, call->image_count);
    image->is_part = true;
    buf_puts(&image->data, base64);
    return call->image_count;
}

/* Some servers break base64 into lines, or leave out the padding. */
static bool decode_loose_base64(struct buf *out, const char *text)
{
    struct buf digits = {0};
    for (; *text; text++)
        if (!strchr(" \t\r\n", *text))
            buf_putc(&digits, *text);
    while (digits.size % 4)
        buf_putc(&digits, '=');
    bool is_valid = base64_decode(out, buf_text(&digits), digits.size);
    buf_release(&digits);
    return is_valid;
}

static int fit_attached(const struct attached_image *image, const atomic_bool *cancelled,
                        struct fitted_image *fitted, struct error *err)
{
    if (!image->is_part)
        return image_fit(&image->data, cancelled, fitted, err);
    struct buf file = {0};
    int result = decode_loose_base64(&file, buf_text(&image->data))
                     ? image_fit(&file, cancelled, fitted, err)
                     : error_set(err, ERR_USAGE, NULL, "its data is not valid base64");
    buf_release(&file);
    return result;
}

static void add_tile(struct tool_call *call, struct shown *shown, const struct buf *tile)
{
    struct buf base64 = {0};
    base64_encode(&base64, tile->data, tile->size);
    if (shown->last)
        shown->last = json_set(shown->last, "next", cJSON_CreateObject());
    else
        shown->last = json_set(call->extra, "image", cJSON_CreateObject());
    json_set_string(shown->last, "type", image_type(tile));
    json_set_string(shown->last, "data", base64.data);
    shown->tiles++;
    shown->bytes += tile->size;
    buf_release(&base64);
}

static void explain_failure(struct tool_call *call, size_t index, const struct error *err)
{
    char *reason = error_text(err);
    if (call->images[index].is_part) {
        buf_printf(&call->text, "Image %zu cannot be shown: %s", index + 1, reason);
    } else {
        buf_printf(&call->text, "Error: the image cannot be shown: %s", reason);
        json_set_bool(call->extra, "error", true);
    }
    free(reason);
}

static int check_total_size(const struct shown *shown, const struct fitted_image *fitted,
                            struct error *err)
{
    size_t bytes = shown->bytes;
    for (size_t i = 0; i < fitted->count; i++)
        bytes += fitted->tiles[i].size;
    if (bytes <= IMAGE_MAX_TOTAL_BYTES)
        return 0;
    return error_set(err, ERR_USAGE, "Ask for fewer at a time.", "a result holds %d MB of images",
                     IMAGE_MAX_TOTAL_BYTES / 1000000);
}

static void show(struct tool_call *call, size_t index, const atomic_bool *cancelled,
                 struct shown *shown)
{
    struct fitted_image fitted = {0};
    struct error err;
    if (fit_attached(&call->images[index], cancelled, &fitted, &err) < 0 ||
        check_total_size(shown, &fitted, &err) < 0) {
        explain_failure(call, index, &err);
    } else {
        for (size_t i = 0; i < fitted.count; i++)
            add_tile(call, shown, &fitted.tiles[i]);
        if (call->images[index].is_part)
            buf_printf(&call->text, "Image %zu: %s", index + 1, fitted.description.data);
        else
            buf_printf(&call->text, "An image: %s", fitted.description.data);
    }
    fitted_image_release(&fitted);
}

int images_fit(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)err;
    struct tool_call *call = body;
    struct shown shown = {0};
    for (size_t i = 0; i < call->image_count; i++) {
        buf_end_line(&call->text);
        if (MAX(i, shown.tiles) >= MAX_IMAGES) {
            buf_printf(
                &call->text,
                "Images from number %zu on are not shown: a result holds %d, counting tiles. "
                "Ask for fewer at a time.",
                i + 1, MAX_IMAGES);
            break;
        }
        show(call, i, cancelled, &shown);
    }
    images_release(call);
    return 0;
}

void images_refuse(struct tool_call *call)
{
    buf_end_line(&call->text);
    buf_puts(&call->text, "[No image is shown, since this model is set to take none.]");
    images_release(call);
}

void images_release(struct tool_call *call)
{
    for (size_t i = 0; i < call->image_count; i++)
        buf_release(&call->images[i].data);
    free(call->images);
    call->images = NULL;
    call->image_count = 0;
}
