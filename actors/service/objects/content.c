/* Content blocks, as the text and the images that a job takes. */
#include "actors/service/objects/sessions.h"
#include "base/text.h"
#include "store/job/conversation.h"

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

static int read_document(const cJSON *source, struct buf *content, struct error *err)
{
    const char *data = json_string(source, "data", "");
    if (streq(json_string(source, "type", ""), "text")) {
        buf_puts(content, data);
        return 0;
    }
    if (!base64_decode(content, data, strlen(data)))
        return error_set(err, ERR_USAGE, NULL, "a document's data is not padded base64");
    if (!starts_with(json_string(source, "media_type", ""), "text/") ||
        memchr(buf_text(content), 0, content->size) ||
        !utf8_valid(buf_text(content), content->size))
        return error_set(err, ERR_USAGE, "Upload it as a file, and add that to the session.",
                         "a document that is not text in UTF-8 is not supported");
    return 0;
}

static int add_document(struct buf *text, const cJSON *block, struct error *err)
{
    struct buf content = {0};
    int result = read_document(json_get(block, "source"), &content, err);
    begin_paragraph(text);
    buf_puts(text, "<document>\n");
    add_field(text, block, "title");
    add_field(text, block, "context");
    buf_printf(text, "%s\n</document>", buf_text(&content));
    buf_release(&content);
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

static int add_block(struct buf *text, cJSON *images, const cJSON *block, struct error *err)
{
    const char *type = json_string(block, "type", "");
    if (streq(type, "document"))
        return add_document(text, block, err);
    if (streq(type, "search_result")) {
        add_search_result(text, block);
    } else if (streq(type, "image")) {
        object_copy_given(json_push(images), json_get(block, "source"), "data");
    } else {
        begin_paragraph(text);
        buf_puts(text, json_string(block, "text", ""));
    }
    return 0;
}

cJSON *content_flatten(const struct service_call *call, const cJSON *blocks, const char *model,
                       struct error *err)
{
    struct buf text = {0};
    cJSON *flat = cJSON_CreateObject(), *images = json_set(flat, "images", cJSON_CreateArray());
    cJSON *fitted = NULL;
    const cJSON *block;
    int result = 0;
    cJSON_ArrayForEach(block, blocks)
        if (result == 0)
            result = add_block(&text, images, block, err);
    if (result == 0)
        result = message_images_fit(call, flat, model, &fitted, err);
    if (fitted && text_is_blank(buf_text(&text)))
        buf_puts(&text, "(See the image.)");
    json_set(flat, "images", fitted);
    json_set_string(flat, "text", buf_text(&text));
    buf_release(&text);
    if (result == 0)
        return flat;
    cJSON_Delete(flat);
    return NULL;
}
