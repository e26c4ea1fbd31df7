#include "cli/state/environment_file.h"

#include "base/buf.h"

#define BLANK " \t\r"

/* Each reader returns where it stopped. */
static const char *read_quoted(const char *at, struct buf *value)
{
    char quote = *at++;
    for (; *at && *at != quote; at++) {
        bool is_escaped = quote == '"' && *at == '\\' && at[1] && strchr("\"\\`$\n", at[1]);
        at += is_escaped;
        if (!is_escaped || *at != '\n')
            buf_putc(value, *at);
    }
    return *at ? at + 1 : at;
}

static const char *read_unquoted(const char *at, struct buf *value)
{
    size_t kept = value->size;
    for (; *at && *at != '\n'; at++) {
        bool is_escaped = *at == '\\' && at[1];
        at += is_escaped;
        if (*at != '\n')
            buf_putc(value, *at);
        if (is_escaped || !strchr(BLANK, *at))
            kept = value->size;
    }
    buf_resize(value, kept);
    return at;
}

static const char *read_assignment(const char *at, size_t name_size, struct map *variables)
{
    struct buf name = {0}, value = {0};
    buf_add(&name, at, name_size);
    buf_trim(&name);
    at += name_size + 1;
    for (at += strspn(at, BLANK); *at == '"' || *at == '\''; at += strspn(at, BLANK))
        at = read_quoted(at, &value);
    at = read_unquoted(at, &value);
    free(map_put(variables, buf_text(&name), xstrdup(buf_text(&value))));
    buf_release(&name);
    buf_release(&value);
    return at;
}

void environment_file_parse(const char *text, struct map *variables)
{
    for (text += strspn(text, BLANK "\n"); *text; text += strspn(text, BLANK "\n")) {
        size_t name_size = strcspn(text, "=\n");
        if (*text == '#' || *text == ';' || text[name_size] != '=')
            text += strcspn(text, "\n");
        else
            text = read_assignment(text, name_size, variables);
    }
}
