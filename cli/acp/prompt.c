/* Turns the content blocks of a prompt into one message. A mention of a file becomes its path as
 * the model sees it, and contents that the editor has embedded follow the text. */
#include <curl/curl.h>

#include "base/path.h"

#include "cli/acp/internal.h"
#include "store/job/conversation.h"
#include "store/job/spec.h"

struct message_parts {
    const struct thread *thread;
    struct buf text, contents;
    cJSON *images;
};

/* Returns NULL unless the URI names a file of this machine. */
static char *path_of_uri(const char *uri)
{
    const char *path =
        starts_with(uri, "file://localhost/") ? uri + strlen("file://localhost") : uri;
    path += starts_with(path, "file:///") ? strlen("file://") : 0;
    if (path == uri)
        return NULL;
    char *encoded = xmemdup(path, strcspn(path, "?#"));
    char *decoded = curl_easy_unescape(NULL, encoded, 0, NULL);
    char *tidy = decoded ? path_tidy(decoded) : NULL;
    curl_free(decoded);
    free(encoded);
    return tidy;
}

/* A fragment such as #L10:20 stays, since it names the lines. */
static void add_name(struct buf *out, const struct thread *thread, const char *uri)
{
    char *path = path_of_uri(uri);
    const char *in_start = path ? path_inside(path, thread->start) : NULL;
    const char *in_root = path ? path_inside(path, thread->root) : NULL;
    if (in_start)
        buf_puts(out, *in_start ? in_start : ".");
    else if (in_root)
        buf_printf(out, "%s/%s", thread->workspace, in_root);
    else
        buf_puts(out, uri);
    if (in_start || in_root)
        buf_puts(out, or_empty(strchr(uri, '#')));
    free(path);
}

static void add_mention(struct message_parts *parts, const char *uri)
{
    if (parts->text.size && !strchr(" \n(", parts->text.data[parts->text.size - 1]))
        buf_putc(&parts->text, ' ');
    buf_putc(&parts->text, '`');
    add_name(&parts->text, parts->thread, uri);
    buf_putc(&parts->text, '`');
}

static int add_image(struct message_parts *parts, const char *type, const char *data,
                     struct error *err)
{
    if (!type || !data)
        return error_set(err, ERR_USAGE, NULL, "an image needs \"mimeType\" and \"data\"");
    cJSON *image = json_push(parts->images);
    json_set_string(image, "media_type", type);
    json_set_string(image, "data", data);
    return 0;
}

static int add_resource(struct message_parts *parts, const cJSON *resource, struct error *err)
{
    const char *uri = json_string(resource, "uri", NULL),
               *text = json_string(resource, "text", NULL);
    const char *type = json_string(resource, "mimeType", ""),
               *blob = json_string(resource, "blob", NULL);
    if (!uri || (!text && !blob))
        return error_set(err, ERR_USAGE, NULL,
                         "a resource needs \"uri\", and \"text\" or \"blob\"");
    if (!text && !starts_with(type, "image/"))
        return error_set(err, ERR_USAGE, "Put the file in the project, and name it.",
                         "%.200s is neither text nor an image", uri);
    add_mention(parts, uri);
    if (!text)
        return add_image(parts, type, blob, err);
    buf_puts(&parts->contents, "\n\n`");
    add_name(&parts->contents, parts->thread, uri);
    buf_puts(&parts->contents, "`, as the editor has it:\n");
    content_fence(&parts->contents, text);
    return 0;
}

static int add_block(struct message_parts *parts, const cJSON *block, bool follows_text,
                     struct error *err)
{
    const char *type = json_string(block, "type", "");
    const char *text = json_string(block, "text", NULL), *uri = json_string(block, "uri", NULL);
    if (streq(type, "image"))
        return add_image(parts, json_string(block, "mimeType", NULL),
                         json_string(block, "data", NULL), err);
    if (streq(type, "resource"))
        return add_resource(parts, json_get(block, "resource"), err);
    if (streq(type, "resource_link") && uri) {
        add_mention(parts, uri);
        return 0;
    }
    if (!streq(type, "text") || !text)
        return error_set(err, ERR_USAGE,
                         "Send text with \"text\", an image, a resource, or a resource_link with "
                         "\"uri\".",
                         "cannot use this block of the type \"%.100s\"", type);
    if (follows_text)
        buf_end_line(&parts->text);
    buf_puts(&parts->text, text);
    return 0;
}

static int add_blocks(struct message_parts *parts, const cJSON *blocks, struct error *err)
{
    const cJSON *block;
    bool follows_text = false;
    if (!cJSON_IsArray(blocks))
        return error_set(err, ERR_USAGE, NULL, "\"prompt\" must be a list of content blocks");
    cJSON_ArrayForEach(block, blocks) {
        if (add_block(parts, block, follows_text, err) < 0)
            return -1;
        follows_text = streq(json_string(block, "type", ""), "text");
    }
    if (text_is_blank(buf_text(&parts->text)) && parts->images->child)
        buf_puts(&parts->text, "Look at this.");
    buf_puts(&parts->text, buf_text(&parts->contents));
    if (json_has_nul(buf_text(&parts->text)))
        return error_set(err, ERR_USAGE, "Give it as text.", "the prompt has a NUL byte");
    return spec_check_text(buf_text(&parts->text), "prompt", err);
}

cJSON *prompt_to_message(const struct thread *thread, const cJSON *blocks, struct error *err)
{
    struct message_parts parts = {.thread = thread, .images = cJSON_CreateArray()};
    cJSON *message = NULL;
    if (add_blocks(&parts, blocks, err) == 0) {
        message = cJSON_CreateObject();
        json_set_string(message, "text", buf_text(&parts.text));
    }
    if (message && parts.images->child)
        json_set(message, "images", parts.images);
    else
        cJSON_Delete(parts.images);
    buf_release(&parts.text);
    buf_release(&parts.contents);
    return message;
}
