#include "cli/chat/wrap.h"

#include <wchar.h>

#define TAB_STOP 8
#define HANGING_INDENT 4
#define RESET "\033[0m"

/* A character, or a colour, which has no width. */
struct glyph {
    size_t size;
    int width;
};

static struct glyph glyph_at(const char *at, int column, int width)
{
    wchar_t character;
    if (starts_with(at, "\033["))
        return (struct glyph){2 + strspn(at + 2, "0123456789;") + (strchr(at, 'm') != NULL), 0};
    if (*at == '\t')
        return (struct glyph){1, MAX(1, MIN(TAB_STOP - column % TAB_STOP, width - 1 - column))};
    size_t size = mbrtowc(&character, at, strnlen(at, MB_CUR_MAX), &(mbstate_t){0});
    if (size == 0 || size > MB_CUR_MAX)
        return (struct glyph){1, 1};
    int columns = wcwidth(character);
    return (struct glyph){size, columns < 0 ? 1 : columns};
}

struct row {
    size_t size;
    int padding;
    bool ends_at_word;
};

/* Returns a size of 0 if the row is not finished. */
static struct row first_row(const char *text, int indent, int width)
{
    struct row before_word = {0};
    bool has_word = false;
    int column = indent;
    for (const char *at = text; *at;) {
        if (*at == '\n')
            return (struct row){(size_t)(at + 1 - text), 0, false};
        struct glyph glyph = glyph_at(at, column, width);
        if (column + glyph.width > width && column > indent)
            return before_word.size ? before_word
                                    : (struct row){(size_t)(at - text), width - column, false};
        column += glyph.width;
        if (*at == ' ' && has_word && column > width / 2)
            before_word = (struct row){(size_t)(at + 1 - text), width - column, true};
        has_word |= glyph.width && *at != ' ';
        at += glyph.size;
    }
    return (struct row){0};
}

static void add_last_colour(struct buf *out, const char *text, size_t size)
{
    const char *colour = memrchr(text, '\033', size);
    if (colour && !starts_with(colour, RESET))
        buf_add(out, colour, glyph_at(colour, 0, 0).size);
}

static bool is_indented(const char *row)
{
    while (*row == '\033')
        row += glyph_at(row, 0, 0).size;
    return *row == ' ' || starts_with(row, "•");
}

void wrap_take_rows(struct buf *text, struct buf *rows, int width)
{
    struct buf rest = {0};
    const char *all = buf_text(text);
    size_t taken = 0;
    int indent = 0;
    for (struct row row; (row = first_row(all + taken, indent, width)).size; taken += row.size) {
        buf_printf(rows, "%*s%.*s%*s", indent, "", (int)row.size, all + taken, row.padding, "");
        indent = row.ends_at_word && (indent || is_indented(all + taken)) ? HANGING_INDENT : 0;
    }
    if (all[taken])
        add_last_colour(&rest, all, taken);
    buf_printf(&rest, "%*s%s", indent, "", all + taken);
    buf_release(text);
    *text = rest;
}

void wrap_cut(struct buf *out, const char *line, int width)
{
    for (int column = 0; *line;) {
        struct glyph glyph = glyph_at(line, column, width);
        column += glyph.width;
        if (column > width)
            return;
        buf_add(out, line, glyph.size);
        line += glyph.size;
    }
}

int wrap_width(const char *line)
{
    int column = 0;
    while (*line) {
        struct glyph glyph = glyph_at(line, column, INT32_MAX);
        column += glyph.width;
        line += glyph.size;
    }
    return column;
}

int wrap_last_row(const char *text, int width)
{
    int row = 0, column = 0;
    while (*text) {
        struct glyph glyph = glyph_at(text, column, width + 1);
        if (*text != '\n' && column + glyph.width > width) {
            row++;
            column = 0;
        }
        column += glyph.width;
        if (*text == '\n' || column >= width) {
            row++;
            column = 0;
        }
        text += glyph.size;
    }
    return row;
}
