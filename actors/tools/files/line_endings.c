#include "actors/tools/files/line_endings.h"

#include "overlay/line_diff.h"

size_t line_size(const char *at, const char *end)
{
    const char *newline = memchr(at, '\n', (size_t)(end - at));
    return (size_t)((newline ? newline + 1 : end) - at);
}

static bool has_crlf(const struct buf *text)
{
    return memmem(buf_text(text), text->size, "\r\n", 2);
}

/* Adds a byte for each line that has an ending: whether it is CRLF. */
static void list_endings(struct buf *endings, const struct buf *text)
{
    const char *start = buf_text(text), *end = start + text->size;
    for (const char *at = start; (at = memchr(at, '\n', (size_t)(end - at))); at++)
        buf_putc(endings, at > start && at[-1] == '\r');
}

const char *line_endings_name(const struct buf *text)
{
    struct buf endings = {0};
    if (!has_crlf(text))
        return NULL;
    list_endings(&endings, text);
    bool is_mixed = memchr(buf_text(&endings), 0, endings.size);
    buf_release(&endings);
    return is_mixed ? "mixed CRLF and LF" : "CRLF";
}

void line_endings_strip(struct buf *text)
{
    size_t kept = 0;
    if (!has_crlf(text))
        return;
    for (size_t i = 0; i < text->size; i++)
        if (text->data[i] != '\r' || text->data[i + 1] != '\n')
            text->data[kept++] = text->data[i];
    buf_resize(text, kept);
}

static struct diff diff_to_stripped(const struct buf *old, const struct buf *text)
{
    struct buf stripped = {0};
    buf_add(&stripped, buf_text(old), old->size);
    line_endings_strip(&stripped);
    struct diff diff = line_diff(&stripped, text, false);
    buf_release(&stripped);
    return diff;
}

/* Returns the old line that corresponds to a new one. `hunk` is the last that starts at or before
 * it. */
static size_t old_line_of(const struct diff_hunk *hunk, size_t line)
{
    if (!hunk)
        return line;
    size_t into = line - hunk->new_line;
    if (into >= hunk->new_count)
        return hunk->old_line + hunk->old_count + into - hunk->new_count;
    return MAX(hunk->old_line + MIN(into + 1, hunk->old_count), 1) - 1;
}

void line_endings_restore(struct buf *text, const struct buf *old)
{
    struct buf endings = {0}, out = {0};
    struct diff diff = {0};
    if (!has_crlf(old))
        return;
    list_endings(&endings, old);
    if (memchr(buf_text(&endings), 0, endings.size))
        diff = diff_to_stripped(old, text);
    const char *at = buf_text(text), *end = at + text->size;
    for (size_t line = 0, begun = 0, size; at < end; at += size, line++) {
        while (begun < diff.count && diff.hunks[begun].new_line <= line)
            begun++;
        size_t old_line = old_line_of(begun ? &diff.hunks[begun - 1] : NULL, line);
        size = line_size(at, end);
        bool has_ending = at[size - 1] == '\n';
        buf_add(&out, at, size - has_ending);
        if (has_ending)
            buf_puts(&out, buf_text(&endings)[MIN(old_line, endings.size - 1)] ? "\r\n" : "\n");
    }
    free(diff.hunks);
    buf_release(&endings);
    buf_release(text);
    *text = out;
}
