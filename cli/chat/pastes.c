#include "cli/chat/pastes.h"

#define MAX_INLINE_LINES 5
#define MAX_INLINE_BYTES 500

char *pastes_shorten(struct pastes *pastes, const char *text)
{
    size_t lines = 1;
    for (const char *at = text; *at; at++)
        lines += *at == '\n' && at[1];
    if (lines <= MAX_INLINE_LINES && strlen(text) <= MAX_INLINE_BYTES)
        return xstrdup(text);
    char *label =
        xformat("[paste %zu: %zu line%s]", pastes->labels.count + 1, lines, lines == 1 ? "" : "s");
    list_add(&pastes->labels, label);
    list_add(&pastes->texts, text);
    return label;
}

char *pastes_expand(const struct pastes *pastes, const char *line)
{
    struct buf text = {0};
    while (*line) {
        size_t i = 0;
        while (i < pastes->labels.count && !starts_with(line, pastes->labels.items[i]))
            i++;
        if (i < pastes->labels.count) {
            buf_puts(&text, pastes->texts.items[i]);
            line += strlen(pastes->labels.items[i]);
        } else {
            buf_putc(&text, *line++);
        }
    }
    return buf_detach(&text);
}

void pastes_release(struct pastes *pastes)
{
    list_release(&pastes->labels);
    list_release(&pastes->texts);
}
