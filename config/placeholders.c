#include "config/placeholders.h"

#include <ctype.h>

#include "config/validate/config.h"

char *placeholders_next(const char **at, struct buf *out, bool *keeps_slashes)
{
    for (; **at; buf_putc(out, *(*at)++)) {
        if (!starts_with(*at, "{{"))
            continue;
        const char *name = *at + 2;
        size_t size = strspn(name, LETTERS "-$");
        bool has_dots = starts_with(name + size, "...");
        const char *end = name + size + (has_dots ? 3 : 0);
        if (!size || !starts_with(end, "}}"))
            continue;
        if (keeps_slashes)
            *keeps_slashes = has_dots;
        *at = end + 2;
        return xmemdup(name, size);
    }
    return NULL;
}

char *placeholders_fill(const char *pattern, const char *value)
{
    struct buf out = {0};
    for (char *name; (name = placeholders_next(&pattern, &out, NULL)); free(name))
        buf_puts(&out, value);
    return buf_detach(&out);
}

static const char *skip_past(const char *at, const char *closer, size_t size)
{
    const char *found = memmem(at, strlen(at), closer, size);
    return found ? found + size : at + strlen(at);
}

static const char *skip_escaped_string(const char *at)
{
    while (*at && (*at != '\'' || at[1] == '\''))
        at += (*at == '\\' || *at == '\'') && at[1] ? 2 : 1;
    return at + (*at != 0);
}

/* Skips one SQL token: a quoted string, a comment, a word or a single character. */
static const char *skip_token(const char *at)
{
    size_t tag = strspn(at + 1, LETTERS);
    if (*at == '\'' || *at == '"')
        return skip_past(at + 1, at, 1);
    if (toupper((uint8_t)*at) == 'E' && at[1] == '\'')
        return skip_escaped_string(at + 2);
    if (starts_with(at, "--"))
        return skip_past(at, "\n", 1);
    if (starts_with(at, "/*"))
        return skip_past(at + 2, "*/", 2);
    if (*at == '$')
        return at[tag + 1] == '$' ? skip_past(at + tag + 2, at, tag + 2) : at + 1;
    return at + MAX(1, strspn(at, LETTERS "$"));
}

char *placeholders_next_in_sql(const char **at, struct buf *out)
{
    while (**at) {
        const char *from = *at;
        size_t size = *from == '$' ? strspn(from + 1, LETTERS) : 0;
        if (size && from[size + 1] != '$') {
            *at += size + 1;
            return xmemdup(from + 1, size);
        }
        *at = skip_token(from);
        buf_add(out, from, (size_t)(*at - from));
    }
    return NULL;
}

void placeholders_fill_headers(struct list *lines, const cJSON *headers, const char *user,
                               const char *secret)
{
    const cJSON *header;
    bool has_secret = false;
    cJSON_ArrayForEach(header, headers) {
        struct buf line = {0};
        const char *at = header->valuestring;
        buf_printf(&line, "%s: ", header->string);
        for (char *name; (name = placeholders_next(&at, &line, NULL)); free(name)) {
            has_secret |= streq(name, PLACEHOLDER_SECRET);
            buf_puts(&line, secret && streq(name, PLACEHOLDER_SECRET) ? secret : user);
        }
        list_take(lines, buf_detach(&line));
    }
    if (secret && !has_secret)
        list_take(lines, xformat("Authorization: Bearer %s", secret));
}
