#include "cli/image_flags.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "image/image.h"
#include "store/job/conversation.h"

#define REMEDY_SMALLER "Send fewer at a time, or smaller copies."

static size_t bytes_so_far(const cJSON *params)
{
    const cJSON *image;
    size_t bytes = 0;
    cJSON_ArrayForEach(image, json_get(params, "images"))
        bytes += strlen(json_string(image, "data", "")) / 4 * 3;
    return bytes;
}

/* The size is checked here too, since a server would only say that the request is too large. */
static int read_image(const cJSON *params, const char *path, struct buf *file, struct error *err)
{
    bool is_read = file_read_at(AT_FDCWD, path, 0, MAX_MESSAGE_IMAGE_BYTES, file) == 0;
    if (!is_read && errno != EFBIG)
        return error_set(err, ERR_USAGE, "Check the path.", "cannot read the image %s: %s", path,
                         strerror(errno));
    if (!is_read || bytes_so_far(params) + file->size > MAX_MESSAGE_IMAGE_BYTES)
        return error_set(err, ERR_USAGE, REMEDY_SMALLER,
                         "%s is too large: the images of one message may have 12 MiB in all", path);
    if (!image_type(file))
        return error_set(err, ERR_USAGE, "Convert it, or put it in the project.",
                         "%s is not a PNG, JPEG, GIF or WebP file", path);
    if (cJSON_GetArraySize(json_get(params, "images")) >= MAX_MESSAGE_IMAGES)
        return error_set(err, ERR_USAGE, "Send fewer at a time.",
                         "a message takes at most %d images", MAX_MESSAGE_IMAGES);
    return 0;
}

int image_flags_add_file(cJSON *params, const char *path, struct error *err)
{
    struct buf file = {0}, base64 = {0};
    int result = read_image(params, path, &file, err);
    if (result == 0) {
        if (!json_get(params, "images"))
            json_set(params, "images", cJSON_CreateArray());
        cJSON *image = json_push(json_get(params, "images"));
        base64_encode(&base64, file.data, file.size);
        json_set_string(image, "media_type", image_type(&file));
        json_set_string(image, "name", path_name(path));
        json_set_string(image, "data", base64.data);
    }
    buf_release(&file);
    buf_release(&base64);
    return result;
}

int image_flags_add(cJSON *params, const struct arguments *arguments, struct error *err)
{
    const struct list *paths = flag_list(arguments, "--image");
    for (size_t i = 0; i < paths->count; i++)
        if (image_flags_add_file(params, paths->items[i], err) < 0)
            return -1;
    return 0;
}
