/* The "images" of a task or a message. They are fitted to the providers' limits before anything is
 * stored, so that a bad file is refused while its sender can still replace it. */
#include "actors/service/internal.h"
#include "base/hash.h"
#include "base/text.h"
#include "image/image.h"
#include "store/job/conversation.h"

/* With these, a message's images always fit a request; see MAX_IMAGES and MAX_IMAGE_BYTES. */
#define MAX_TILES 40
#define MAX_FITTED_BYTES 10000000
#define MAX_NAME 200

struct image_list {
    cJSON *tiles;
    size_t count, given_bytes, fitted_bytes;
    const atomic_bool *cancelled;
};

static int decode(const cJSON *given, struct image_list *list, struct buf *file, struct error *err)
{
    const char *data = json_string(given, "data", "");
    if (!base64_decode(file, data, strlen(data)))
        return error_set(err, ERR_USAGE, NULL, "its \"data\" is not padded base64 on one line");
    list->given_bytes += file->size;
    if (list->given_bytes > MAX_MESSAGE_IMAGE_BYTES)
        return error_set(err, ERR_USAGE, "Send fewer at a time, or smaller copies.",
                         "the images of one message may have 12 MiB in all");
    return 0;
}

static int add_tiles(struct image_list *list, const struct fitted_image *fitted, const char *name,
                     struct error *err)
{
    for (size_t i = 0; i < fitted->count; i++) {
        struct buf base64 = {0}, label = {0};
        cJSON *tile = json_push(list->tiles);
        base64_encode(&base64, fitted->tiles[i].data, fitted->tiles[i].size);
        buf_printf(&label, "Image %zu%s%s: %s", list->count, *name ? ", " : "", name,
                   fitted->description.data);
        json_set_string(tile, "media_type", image_type(&fitted->tiles[i]));
        if (*name)
            json_set_string(tile, "name", name);
        if (i == 0)
            json_set_string(tile, "label", label.data);
        json_set_string(tile, "data", base64.data);
        list->fitted_bytes += fitted->tiles[i].size;
        buf_release(&base64);
        buf_release(&label);
    }
    if (list->fitted_bytes > MAX_FITTED_BYTES || cJSON_GetArraySize(list->tiles) > MAX_TILES)
        return error_set(err, ERR_USAGE, "Send fewer at a time.",
                         "once they are fitted, the images of one message may have 10 MB and %d "
                         "tiles",
                         MAX_TILES);
    return 0;
}

/* The given "media_type" is not trusted; the file's first bytes decide. */
static int add_image(struct image_list *list, const cJSON *given, struct error *err)
{
    struct buf file = {0}, name = {0};
    struct fitted_image fitted = {0};
    text_one_line(&name, json_string(given, "name", ""), MAX_NAME);
    list->count++;
    bool is_added = decode(given, list, &file, err) == 0 &&
                    image_fit(&file, list->cancelled, &fitted, err) == 0 &&
                    add_tiles(list, &fitted, buf_text(&name), err) == 0;
    if (!is_added && err->kind == ERR_FAILED)
        err->kind = ERR_USAGE;
    if (!is_added)
        error_context(err, "image %zu%s%s", list->count, name.size ? ", " : "", buf_text(&name));
    fitted_image_release(&fitted);
    buf_release(&file);
    buf_release(&name);
    return is_added ? 0 : -1;
}

int message_images_fit(const struct service_call *call, const cJSON *params, const char *model,
                       cJSON **images, struct error *err)
{
    const cJSON *given = json_get(params, "images"), *image;
    *images = NULL;
    if (given && (!cJSON_IsArray(given) || cJSON_GetArraySize(given) > MAX_MESSAGE_IMAGES))
        return error_set(err, ERR_USAGE, "Send fewer at a time.",
                         "a message takes a list of at most %d images", MAX_MESSAGE_IMAGES);
    if (!cJSON_GetArraySize(given))
        return 0;
    if (!json_bool(config_entry(call->config, "models", model), "images", true))
        return error_set(err, ERR_USAGE, "Choose another model, or leave the images out.",
                         "the model \"%s\" takes no images, as its \"images\" is false", model);
    struct image_list list = {.tiles = cJSON_CreateArray(), .cancelled = call->cancelled};
    cJSON_ArrayForEach(image, given) {
        if (add_image(&list, image, err) < 0) {
            cJSON_Delete(list.tiles);
            return -1;
        }
    }
    *images = list.tiles;
    return 0;
}
