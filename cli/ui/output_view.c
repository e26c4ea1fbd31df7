#include "cli/ui/output_view.h"

#include "base/text.h"
#include "cli/ui/transcript.h"
#include "store/job/conversation.h"

#define GUTTER "  | "
/* How many lines are shown from the start and the end. Without a status line, as in a file, the
 * scrollback is all that a person has. */
#define HEAD_LINES 5
#define HEAD_LINES_IN_FILE 20
#define HEAD_LINES_IN_FULL 1000
#define TAIL_LINES 5
/* A line that never ends is shown up to here. */
#define MAX_LINE_IN_FULL (16 * KIB)

static size_t max_head(const struct style *style)
{
    if (!style->is_brief)
        return HEAD_LINES_IN_FULL;
    return style->has_status ? HEAD_LINES : HEAD_LINES_IN_FILE;
}

static bool is_in_head(const struct output_view *view, const struct style *style)
{
    return !view->has_gap && view->shown.count < max_head(style);
}

/* Shows what is new of the line. */
static void write_line(struct output_view *view, const struct style *style, struct buf *out,
                       const char *line)
{
    if (!view->written)
        transcript_styled(out, style->colour, ANSI_DIM, GUTTER);
    if (strlen(line) > view->written)
        transcript_styled(out, style->colour, ANSI_DIM, line + view->written);
    view->written = strlen(line);
}

/* Takes ownership of the line. */
static void show_line(struct output_view *view, const struct style *style, struct buf *out,
                      char *line)
{
    write_line(view, style, out, line);
    buf_putc(out, '\n');
    view->written = 0;
    list_take(&view->shown, line);
}

static void end_line(struct output_view *view, const struct style *style, struct buf *out)
{
    char *line = style_cut_line(style, buf_text(&view->line));
    buf_resize(&view->line, 0);
    if (is_in_head(view, style)) {
        show_line(view, style, out, line);
        return;
    }
    if (!text_is_blank(line))
        string_set(&view->latest, line);
    free(line);
}

static void extend_line(struct output_view *view, const struct style *style, const char *text,
                        size_t size)
{
    /* A brief line keeps a character more than is shown, which tells that it is cut. */
    size_t max = style->is_brief ? BRIEF_LINE_BYTES + 4 : MAX_LINE_IN_FULL;
    size_t space = max - view->line.size;
    buf_add(&view->line, text, size <= space ? size : utf8_floor(text, space));
}

static void drop_line(struct output_view *view, const struct style *style, struct buf *out)
{
    if (view->written)
        end_line(view, style, out);
    buf_resize(&view->line, 0);
}

void output_view_add(struct output_view *view, const struct style *style, struct buf *out,
                     const cJSON *piece)
{
    const char *text = json_string(piece, "text", "");
    uint64_t offset = (uint64_t)json_count(piece, "offset", 0);
    if (offset != view->offset) {
        drop_line(view, style, out);
        view->has_gap = true;
    }
    view->offset = offset + strlen(text);
    while (*text) {
        size_t size = strcspn(text, "\n");
        extend_line(view, style, text, size);
        if (text[size])
            end_line(view, style, out);
        text += size + (text[size] == '\n');
    }
    /* An unfinished line would hide the status line, so that shows it instead. */
    if (!view->line.size || style->has_status || !is_in_head(view, style))
        return;
    if (!style->is_brief || view->line.size <= BRIEF_LINE_BYTES)
        write_line(view, style, out, view->line.data);
}

const char *output_view_latest(const struct output_view *view)
{
    if (!view->written && !text_is_blank(buf_text(&view->line)))
        return view->line.data;
    return view->latest;
}

void output_view_interrupt(struct output_view *view)
{
    view->written = 0;
}

/* Returns the index of the first line that has not been shown. The result differs from the live
 * output where a line was redrawn, or where the result was cut. */
static size_t first_unshown(const struct list *shown, const struct list *lines)
{
    size_t same = 0;
    while (same < MIN(shown->count, lines->count) && streq(shown->items[same], lines->items[same]))
        same++;
    for (size_t i = same; same < shown->count && i < lines->count; i++)
        if (streq(lines->items[i], shown->items[shown->count - 1]))
            return i + 1;
    return same;
}

void output_view_finish(struct output_view *view, const struct style *style, struct buf *out,
                        const char *whole)
{
    struct list lines = {0};
    drop_line(view, style, out);
    style_split(style, &lines, whole);
    size_t at = first_unshown(&view->shown, &lines);
    while (at < lines.count) {
        size_t left = lines.count - at;
        if (style->is_brief && view->shown.count >= max_head(style) && left > TAIL_LINES + 1) {
            style_omission(style, out,
                           strstr(whole, " bytes omitted ...]\n") ? 0 : left - TAIL_LINES);
            at = lines.count - TAIL_LINES;
        }
        show_line(view, style, out, xstrdup(lines.items[at++]));
    }
    list_release(&lines);
    output_view_release(view);
}

void output_view_release(struct output_view *view)
{
    list_release(&view->shown);
    buf_release(&view->line);
    free(view->latest);
    *view = (struct output_view){0};
}
