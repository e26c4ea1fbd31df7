#include "config/server_url.h"

#include <ctype.h>

/* Parentheses are escaped too, so that the address can stand in a Markdown link. */
static void add_escaped(struct buf *url, const char *text)
{
    for (const uint8_t *at = (const uint8_t *)text; *at; at++) {
        if (isalnum(*at) || strchr("-_.", *at))
            buf_putc(url, *at);
        else
            buf_printf(url, "%%%02X", *at);
    }
}

char *server_url_of_job(const struct config *config, const char *owner, const char *id)
{
    const char *server = json_string(json_get(config->root, "server"), "url", NULL);
    struct buf url = {0};
    if (!server)
        return NULL;
    buf_printf(&url, "%s%s#/jobs/", server, ends_with(server, "/") ? "" : "/");
    add_escaped(&url, id);
    if (owner) {
        buf_puts(&url, "?owner=");
        add_escaped(&url, owner);
    }
    return buf_detach(&url);
}
