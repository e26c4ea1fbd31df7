#include "actors/mcp/routing_headers.h"

#include "base/hash.h"

static bool is_plain(const char *value)
{
    for (const char *at = value; *at; at++)
        if ((uint8_t)*at < ' ' || (uint8_t)*at > '~')
            return false;
    return *value != ' ' && !ends_with(value, " ") &&
           !(starts_with(value, "=?base64?") && ends_with(value, "?="));
}

void mcp_routing_header(struct list *headers, const char *name, const char *value)
{
    struct buf line = {0}, bytes = {0};
    if (!*value) {
        buf_printf(&line, "%s;", name); /* libcurl's syntax for an empty header */
    } else if (is_plain(value)) {
        buf_printf(&line, "%s: %s", name, value);
    } else {
        json_bytes(&bytes, value);
        buf_printf(&line, "%s: =?base64?", name);
        base64_encode(&line, bytes.data, bytes.size);
        buf_puts(&line, "?=");
    }
    list_take(headers, buf_detach(&line));
    buf_release(&bytes);
}

void mcp_routing_headers_for_arguments(struct list *headers, const cJSON *schema,
                                       const cJSON *arguments)
{
    const cJSON *property;
    cJSON_ArrayForEach(property, json_get(schema, "properties")) {
        const cJSON *value = json_get(arguments, property->string);
        const char *marked = json_string(property, "x-mcp-header", NULL);
        if (cJSON_IsObject(value)) {
            mcp_routing_headers_for_arguments(headers, property, value);
        } else if (marked && value && !cJSON_IsArray(value)) {
            char *name = xformat("Mcp-Param-%s", marked);
            char *text = cJSON_IsString(value) ? xstrdup(value->valuestring) : json_text(value);
            mcp_routing_header(headers, name, text);
            free(name);
            free(text);
        }
    }
}
