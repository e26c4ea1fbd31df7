#include "base/url_encoding.h"

#include <ctype.h>

#include "base/hash.h"

void url_escape(struct buf *out, const char *text, const char *safe)
{
    for (const uint8_t *at = (const uint8_t *)text; *at; at++)
        if (isalnum(*at) || strchr("-._~", *at) || strchr(safe, *at))
            buf_putc(out, *at);
        else
            buf_printf(out, "%%%02X", *at);
}

void url_add_field(struct buf *form, const char *name, const char *value)
{
    if (!value || !*value)
        return;
    if (form->size)
        buf_putc(form, '&');
    url_escape(form, name, "");
    buf_putc(form, '=');
    url_escape(form, value, "");
}

bool urls_equal_but_for_slash(const char *a, const char *b)
{
    size_t size = strlen(a) - ends_with(a, "/");
    return strlen(b) - ends_with(b, "/") == size && memcmp(a, b, size) == 0;
}

char *oauth_basic_header(const char *client_id, const char *client_secret)
{
    struct buf login = {0}, header = {0};
    url_escape(&login, client_id, "");
    buf_putc(&login, ':');
    url_escape(&login, client_secret, "");
    buf_puts(&header, "Authorization: Basic ");
    base64_encode(&header, login.data, login.size);
    buf_release(&login);
    return buf_detach(&header);
}
