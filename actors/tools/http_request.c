#include "actors/tools/http_request.h"

#include <ctype.h>
#include <strings.h>

#include "config/placeholders.h"

#define MAX_URL (64 * KIB)

struct fill_state {
    cJSON *values; /* the arguments and the owner's name */
    cJSON *unused; /* the arguments that no placeholder has used */
};

static const cJSON *use_argument(struct fill_state *state, const char *name)
{
    cJSON_DeleteItemFromObjectCaseSensitive(state->unused, name);
    return json_get(state->values, name);
}

static void add_encoded(struct buf *url, const char *text, bool keeps_slashes)
{
    struct buf bytes = {0};
    json_bytes(&bytes, text);
    for (size_t i = 0; i < bytes.size; i++) {
        uint8_t byte = (uint8_t)bytes.data[i];
        bool is_plain = isalnum(byte) || (byte && strchr(keeps_slashes ? "-._~/" : "-._~", byte));
        buf_printf(url, is_plain ? "%c" : "%%%02X", byte);
    }
    buf_release(&bytes);
}

/* Refuses empty, "." and ".." segments. Percent-encoding is not enough, because many servers decode
 * a slash and then resolve the dots around it. */
static bool is_safe_path_part(const char *text)
{
    for (size_t size;; text += size + 1) {
        size = strcspn(text, "/\\");
        size_t dots = strspn(text, ".");
        if (dots <= 2 && (dots == size || (dots && text[dots] == ';')))
            return false;
        if (!text[size])
            return true;
    }
}

static int fill_url(struct buf *url, const char *at, struct fill_state *state, struct error *err)
{
    bool keeps_slashes;
    int result = 0;
    for (char *name; result == 0 && (name = placeholders_next(&at, url, &keeps_slashes));
         free(name)) {
        char *text = tool_argument_text(use_argument(state, name));
        if (!strchr(buf_text(url), '?') && !is_safe_path_part(text))
            result =
                error_set(err, ERR_USAGE, NULL,
                          "wrong arguments: %s: no part of a URL's path may be empty, \".\" or "
                          "\"..\"",
                          name);
        add_encoded(url, text, keeps_slashes);
        free(text);
    }
    return result;
}

static void add_pair(struct buf *url, const char *name, const cJSON *value)
{
    char *text = tool_argument_text(value);
    buf_printf(url, "%c%s=", strchr(buf_text(url), '?') ? '&' : '?', name);
    add_encoded(url, text, false);
    free(text);
}

static void add_query(struct buf *url, const cJSON *arguments)
{
    const cJSON *argument, *item;
    cJSON_ArrayForEach(argument, arguments) {
        if (!cJSON_IsArray(argument))
            add_pair(url, argument->string, argument);
        else
            cJSON_ArrayForEach(item, argument)
                add_pair(url, argument->string, item);
    }
}

/* A string that is exactly one placeholder becomes the argument with its own type, or NULL if the
 * argument is absent. */
static cJSON *fill_string(const char *at, struct fill_state *state)
{
    struct buf text = {0};
    const cJSON *value = NULL;
    bool is_whole = false, is_first = true;
    for (char *name; (name = placeholders_next(&at, &text, NULL)); free(name), is_first = false) {
        is_whole = is_first && !text.size && !*at;
        value = use_argument(state, name);
        char *part = tool_argument_text(value);
        buf_puts(&text, part);
        free(part);
    }
    cJSON *filled = is_whole ? cJSON_Duplicate(value, true) : cJSON_CreateString(buf_text(&text));
    buf_release(&text);
    return filled;
}

static cJSON *fill_json(const cJSON *pattern, struct fill_state *state)
{
    if (cJSON_IsString(pattern))
        return fill_string(pattern->valuestring, state);
    const cJSON *member;
    cJSON *filled = cJSON_Duplicate(pattern, false);
    cJSON_ArrayForEach(member, pattern) {
        cJSON *value = fill_json(member, state);
        if (value && cJSON_IsObject(pattern))
            json_set(filled, member->string, value);
        else if (value)
            cJSON_AddItemToArray(filled, value);
    }
    return filled;
}

static void add_body_and_query(struct http_request *request, const cJSON *settings,
                               struct fill_state *state)
{
    const cJSON *pattern = json_get(settings, "body");
    if (!pattern && strstr("POST PUT PATCH", json_string(settings, "method", "GET"))) {
        json_print(&request->body, state->unused);
        return;
    }
    cJSON *body = pattern ? fill_json(pattern, state) : NULL;
    if (body)
        json_print(&request->body, body);
    cJSON_Delete(body);
    add_query(&request->url, state->unused);
}

static void add_headers(struct http_request *request, const struct tool_call *call,
                        const char *secret)
{
    const cJSON *headers = json_get(call->settings, "headers");
    struct list lines = {0};
    placeholders_fill_headers(&lines, headers, tool_user(call), secret);
    /* Unlike json_get, this lookup ignores letter case. */
    if (request->body.size && !cJSON_GetObjectItem(headers, "Content-Type"))
        list_add(&lines, "Content-Type: application/json");
    list_add(&lines, "Expect:");
    for (size_t i = 0; i < lines.count; i++)
        request->headers = curl_slist_append(request->headers, lines.items[i]);
    list_release(&lines);
}

int http_request_make(struct http_request *request, const struct tool_call *call,
                      const char *secret, struct error *err)
{
    const cJSON *argument;
    struct fill_state state = {cJSON_Duplicate(call->arguments, true), cJSON_CreateObject()};
    json_set_string(state.values, PLACEHOLDER_USER, tool_user(call));
    cJSON_ArrayForEach(argument, call->arguments)
        if (!cJSON_IsNull(argument))
            json_set(state.unused, argument->string, cJSON_Duplicate(argument, true));
    int result = fill_url(&request->url, json_string(call->settings, "url", ""), &state, err);
    add_body_and_query(request, call->settings, &state);
    add_headers(request, call, secret);
    if (result == 0 && request->url.size > MAX_URL)
        result = error_set(err, ERR_USAGE, "Send less.", "the URL would be longer than 64 KiB");
    cJSON_Delete(state.values);
    cJSON_Delete(state.unused);
    return result;
}

void http_request_release(struct http_request *request)
{
    buf_release(&request->url);
    buf_release(&request->body);
    curl_slist_free_all(request->headers);
}
