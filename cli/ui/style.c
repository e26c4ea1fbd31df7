#include "cli/ui/style.h"

#include "base/text.h"
#include "cli/ui/transcript.h"

void style_line(const struct style *style, struct buf *out, const char *code, const char *label,
                const char *text)
{
    struct buf line = {0};
    buf_printf(&line, "%s%s", label, text);
    buf_trim(&line);
    transcript_styled(out, style->colour, code, buf_text(&line));
    buf_putc(out, '\n');
    buf_release(&line);
}

char *style_cut_line(const struct style *style, const char *text)
{
    size_t size = strcspn(text, "\n");
    if (style->is_brief && size > BRIEF_LINE_BYTES)
        return xformat("%.*s ...", (int)utf8_floor(text, BRIEF_LINE_BYTES), text);
    return xmemdup(text, size);
}

void style_split(const struct style *style, struct list *lines, const char *text)
{
    while (*text) {
        list_take(lines, style_cut_line(style, text));
        text += strcspn(text, "\n");
        text += *text == '\n';
    }
}

void style_omission(const struct style *style, struct buf *out, size_t count)
{
    char *text = count ? xformat(" %zu more lines", count) : NULL;
    style_line(style, out, ANSI_DIM, "  ...", or_empty(text));
    free(text);
}
