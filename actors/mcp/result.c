#include "actors/mcp/result.h"

#include "base/text.h"
#include "config/secret_cache.h"

/* Returns the base64 data of an image part or of an embedded image resource, or else NULL. */
static const char *image_data(const cJSON *part)
{
    const cJSON *resource = json_get(part, "resource");
    if (starts_with(json_string(resource, "mimeType", ""), "image/"))
        return json_string(resource, "blob", NULL);
    return streq(json_string(part, "type", ""), "image") ? json_string(part, "data", "") : NULL;
}

static void add_part(struct buf *out, const cJSON *part, mcp_image_handler *attach_image,
                     void *context)
{
    const cJSON *resource = json_get(part, "resource");
    const char *type = json_string(part, "type", "?"), *image = image_data(part);
    const char *text = json_string(resource ? resource : part, "text", NULL);
    const char *uri = json_string(resource ? resource : part, "uri", NULL);
    buf_end_line(out);
    if (uri)
        buf_printf(out, "[%s %s]\n", type, uri);
    if (text) {
        json_bytes(out, text);
    } else if (image && attach_image) {
        buf_printf(out, "[Image %zu]", attach_image(context, image));
    } else if (!streq(type, "resource_link")) {
        buf_printf(out, "[Content of the type %s, which cannot be shown.]", type);
    }
}

bool mcp_result_text(struct buf *out, const cJSON *result, size_t max,
                     mcp_image_handler *attach_image, void *context)
{
    const cJSON *content = json_get(result, "content"), *part;
    const cJSON *structured = json_get(result, "structuredContent");
    struct buf text = {0}, clean = {0};
    bool is_valid = cJSON_IsArray(content) || (structured && !content);
    if (is_valid)
        cJSON_ArrayForEach(part, content)
            add_part(&text, part, attach_image, context);
    else
        buf_puts(&text, "Error: the MCP server's answer is not a tool's result.");
    if (structured && !text.size)
        json_print(&text, structured);
    secrets_redact(text.data, text.size);
    text_escape(&clean, buf_text(&text), text.size);
    text_cap(out, buf_text(&clean), clean.size, max);
    buf_release(&text);
    buf_release(&clean);
    return is_valid && !json_bool(result, "isError", false);
}
