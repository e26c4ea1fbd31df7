/* Content blocks, as the text and the images that a job takes. */
#include "actors/service/objects/file_quota.h"
#include "actors/service/objects/files.h"
#include "actors/service/objects/sessions.h"
#include "base/text.h"
#include "store/job/conversation.h"
#include "store/job/spec.h"

/* A longer text would fill a model's context, so the agent gets it as a file. */
#define MAX_INLINE_FILE (256 * KIB)

struct content {
    const struct service_call *call;
    struct object_change *change;
    struct buf text;
    cJSON *images;
    size_t image_bytes; /* of those that are files */
};

static void begin_paragraph(struct buf *text)
{
    if (text->size)
        buf_puts(text, "\n\n");
}

static void add_field(struct buf *text, const cJSON *block, const char *key)
{
    if (json_get(block, key))
        buf_printf(text, "<%s>%s</%s>\n", key, json_string(block, key, ""), key);
}

static bool is_text(const struct buf *bytes, const char *type)
{
    return !streq(type, "application/pdf") && !memchr(buf_text(bytes), 0, bytes->size) &&
           utf8_valid(buf_text(bytes), bytes->size);
}

/* Few models accept other documents than text, but any agent can open a file with its tools. */
static int attach(struct content *content, const struct object *file, struct error *err)
{
    const char *path = file_resource_attach(content->call, content->change, file, err);
    if (!path) {
        error_context(err, "a document of the type %.100s can only be given as a file",
                      json_string(file->data, "mime_type", ""));
        return -1;
    }
    buf_printf(&content->text, "[Not shown here. It is the file %s (%s, %zu bytes).]", path,
               json_string(file->data, "mime_type", ""), file_object_size(file));
    return 0;
}

static int add_file_document(struct content *content, const char *id, struct error *err)
{
    struct object file = {0};
    struct buf bytes = {0};
    int result = file_object_find(content->call, id, &file, err);
    bool is_short = file_object_size(&file) <= MAX_INLINE_FILE;
    if (result == 0 && is_short)
        result = file_object_read(content->call, &file, &bytes, err);
    if (result == 0 && is_short && is_text(&bytes, json_string(file.data, "mime_type", "")))
        buf_puts(&content->text, buf_text(&bytes));
    else if (result == 0)
        result = attach(content, &file, err);
    buf_release(&bytes);
    object_release(&file);
    return result;
}

static int attach_as_new_file(struct content *content, struct buf *bytes, const char *type,
                              struct error *err)
{
    const struct service_call *call = content->call;
    struct objects *added = &content->change->added;
    size_t size = bytes->size;
    struct hash hash = hash_of(buf_text(bytes), size);
    if (file_quota_check(call, size, 1, err) < 0 ||
        file_quota_store(call, &hash, size, blob_reader_of_buf(bytes), err) < 0)
        return -1;
    struct object *file = PUSH(added->items, added->count);
    object_init(file, call, &file_kind, NULL, hash_hex(&hash).text);
    file_object_describe(file, NULL, type, hash_hex(&hash).text, size);
    return attach(content, file, err);
}

static int add_encoded_document(struct content *content, const cJSON *source, struct error *err)
{
    struct buf bytes = {0};
    const char *data = json_string(source, "data", ""),
               *type = json_string(source, "media_type", "");
    int result = 0;
    if (!base64_decode(&bytes, data, strlen(data)))
        result = error_set(err, ERR_USAGE, NULL, "a document's data is not padded base64");
    else if (is_text(&bytes, type))
        buf_puts(&content->text, buf_text(&bytes));
    else
        result = attach_as_new_file(content, &bytes, type, err);
    buf_release(&bytes);
    return result;
}

static int add_document(struct content *content, const cJSON *block, struct error *err)
{
    const cJSON *source = json_get(block, "source");
    struct buf *text = &content->text;
    int result = 0;
    begin_paragraph(text);
    buf_puts(text, "<document>\n");
    add_field(text, block, "title");
    add_field(text, block, "context");
    if (json_get(source, "file_id"))
        result = add_file_document(content, json_string(source, "file_id", ""), err);
    else if (streq(json_string(source, "type", ""), "text"))
        buf_puts(text, json_string(source, "data", ""));
    else
        result = add_encoded_document(content, source, err);
    buf_puts(text, "\n</document>");
    if (result == 0 && text->size > MAX_TASK)
        return error_set(err, ERR_USAGE, "Add them to the session as resources.",
                         "the documents of one message may have 16 MiB in all");
    return result;
}

static int add_file_image(struct content *content, const char *id, struct error *err)
{
    struct object file = {0};
    struct buf bytes = {0}, encoded = {0};
    int result = file_object_find(content->call, id, &file, err);
    content->image_bytes += file_object_size(&file);
    if (result == 0 && content->image_bytes > MAX_MESSAGE_IMAGE_BYTES)
        result = error_set(err, ERR_USAGE, "Add them to the session as resources.",
                           "the images of one message may have 12 MiB in all");
    if (result == 0)
        result = file_object_read(content->call, &file, &bytes, err);
    base64_encode(&encoded, buf_text(&bytes), bytes.size);
    cJSON *image = json_push(content->images);
    json_set_string(image, "data", buf_text(&encoded));
    json_set_string(image, "name", json_string(file.data, "filename", NULL));
    buf_release(&encoded);
    buf_release(&bytes);
    object_release(&file);
    return result;
}

static void add_search_result(struct buf *text, const cJSON *block)
{
    const cJSON *part;
    begin_paragraph(text);
    buf_puts(text, "<search_result>\n");
    add_field(text, block, "source");
    add_field(text, block, "title");
    cJSON_ArrayForEach(part, json_get(block, "content"))
        buf_printf(text, "%s\n", json_string(part, "text", ""));
    buf_puts(text, "</search_result>");
}

static int add_block(struct content *content, const cJSON *block, struct error *err)
{
    const char *type = json_string(block, "type", "");
    const cJSON *source = json_get(block, "source");
    if (streq(type, "document"))
        return add_document(content, block, err);
    if (streq(type, "image") && json_get(source, "file_id"))
        return add_file_image(content, json_string(source, "file_id", ""), err);
    if (streq(type, "search_result")) {
        add_search_result(&content->text, block);
    } else if (streq(type, "image")) {
        object_copy_given(json_push(content->images), source, "data");
    } else {
        begin_paragraph(&content->text);
        buf_puts(&content->text, json_string(block, "text", ""));
    }
    return 0;
}

cJSON *content_flatten(const struct service_call *call, struct object_change *change,
                       const cJSON *blocks, const char *model, struct error *err)
{
    cJSON *flat = cJSON_CreateObject(), *fitted = NULL;
    struct content content = {
        .call = call, .change = change, .images = json_set(flat, "images", cJSON_CreateArray())};
    const cJSON *block;
    int result = 0;
    cJSON_ArrayForEach(block, blocks)
        if (result == 0)
            result = add_block(&content, block, err);
    if (result == 0)
        result = message_images_fit(call, flat, model, &fitted, err);
    if (fitted && text_is_blank(buf_text(&content.text)))
        buf_puts(&content.text, "(See the image.)");
    json_set(flat, "images", fitted);
    json_set_string(flat, "text", buf_text(&content.text));
    buf_release(&content.text);
    if (result == 0)
        return flat;
    cJSON_Delete(flat);
    return NULL;
}
