/* Matching ignores the difference between CRLF and LF. Only the bytes that differ between the old
 * and the new string are written, so nothing else in the file can change. */
#include "actors/tools/nearest.h"
#include "actors/tools/workspace.h"
#include "base/text.h"

struct edit {
    struct buf content, plain; /* the second has LF for CRLF */
    struct buf old, new;
    bool exact; /* the strings themselves have CRs, so nothing is translated */
};

static void without_crs(struct buf *out, const struct buf *text)
{
    const char *at = buf_text(text), *end = at + text->size;
    for (const char *cr; (cr = memmem(at, (size_t)(end - at), "\r\n", 2)); at = cr + 1)
        buf_add(out, at, (size_t)(cr - at));
    buf_add(out, at, (size_t)(end - at));
}

static const char *find(const struct edit *edit, const char *from)
{
    const char *end = buf_text(&edit->plain) + edit->plain.size;
    return memmem(from, (size_t)(end - from), edit->old.data, edit->old.size);
}

/* Steps over as much of the content as `size` bytes of the plain text stand for. */
static const char *skip(const struct edit *edit, const char *at, size_t size)
{
    if (edit->plain.size == edit->content.size)
        return at + size;
    for (; size; size--)
        at += at[0] == '\r' && at[1] == '\n' ? 2 : 1;
    return at;
}

static bool line_has_crlf(const struct edit *edit, const char *at)
{
    const char *start = edit->content.data;
    const char *newline = memchr(at, '\n', edit->content.size - (size_t)(at - start));
    newline = newline ? newline : memrchr(start, '\n', (size_t)(at - start));
    return newline && newline > start && newline[-1] == '\r';
}

static void put_new(struct buf *out, const char *text, size_t size, bool crlf)
{
    for (size_t i = 0; i < size; i++) {
        if (crlf && text[i] == '\n' && (!i || text[i - 1] != '\r'))
            buf_putc(out, '\r');
        buf_putc(out, text[i]);
    }
}

static int replace(const struct edit *edit, struct buf *out, struct error *err)
{
    const char *old = edit->old.data, *new = buf_text(&edit->new);
    size_t shorter = MIN(edit->old.size, edit->new.size), front = 0, back = 0;
    while (front < shorter && old[front] == new[front])
        front++;
    while (back < shorter - front &&
           old[edit->old.size - 1 - back] == new[edit->new.size - 1 - back])
        back++;
    const char *raw = edit->content.data, *plain = edit->plain.data;
    for (const char *match = find(edit, plain); match; match = find(edit, match + edit->old.size)) {
        const char *from = skip(edit, raw, (size_t)(match + front - plain));
        buf_add(out, raw, (size_t)(from - raw));
        put_new(out, new + front, edit->new.size - front - back,
                edit->plain.size != edit->content.size && line_has_crlf(edit, from));
        raw = skip(edit, from, edit->old.size - front - back);
        plain = match + edit->old.size - back;
        if (out->size > LIMIT_FILE)
            return error_set(err, ERR_USAGE, NULL, "a file holds at most 256 MiB");
    }
    buf_add(out, raw, edit->content.size - (size_t)(raw - edit->content.data));
    return 0;
}

/* Gives the count, and lists the first lines that have a match. */
static size_t count_matches(const struct edit *edit, size_t step, struct buf *lines)
{
    size_t count = 0, line = 1;
    const char *counted = buf_text(&edit->plain);
    for (const char *match = find(edit, counted); match; match = find(edit, match + step)) {
        if (count++ >= 10)
            continue;
        for (; counted < match; counted++)
            line += *counted == '\n';
        buf_printf(lines, "%s%zu", lines->size ? ", " : "", line);
    }
    return count;
}

static void prepare(struct edit *edit, const cJSON *arguments)
{
    struct buf given = {0};
    json_bytes(&given, json_string(arguments, "old_string", ""));
    json_bytes(&edit->new, json_string(arguments, "new_string", ""));
    const char *content = buf_text(&edit->content);
    edit->exact = memchr(given.data, '\r', given.size) &&
                  memmem(content, edit->content.size, given.data, given.size);
    if (edit->exact) {
        buf_add(&edit->plain, content, edit->content.size);
        buf_add(&edit->old, given.data, given.size);
    } else {
        without_crs(&edit->plain, &edit->content);
        without_crs(&edit->old, &given);
    }
    /* read shows bytes that are not UTF-8 as escapes, so the model may give them so. */
    if (!find(edit, buf_text(&edit->plain)) && !utf8_valid(content, edit->content.size)) {
        workspace_unescape(&edit->old);
        workspace_unescape(&edit->new);
    }
    buf_release(&given);
}

static int change(struct tool_call *call, const char *path, struct edit *edit, struct error *err)
{
    struct buf lines = {0}, changed = {0};
    bool all = json_bool(call->arguments, "replace_all", false);
    size_t count = count_matches(edit, all ? edit->old.size : 1, &lines);
    int result = -1;
    if (!count) {
        error_fill(err, ERR_NOT_FOUND, NULL, "old_string was not found in %.300s.", path);
        nearest_show(&call->text, &edit->plain, &edit->old);
    } else if (count > 1 && !all) {
        error_fill(err, ERR_USAGE, "Add text around it to make it unique, or set replace_all.",
                   "old_string has %zu matches in %.300s, at lines %s", count, path, lines.data);
    } else if (replace(edit, &changed, err) == 0 &&
               (result = workspace_write(call, path, &changed, 0, err)) == 0) {
        buf_puts(&call->text, "Edited ");
        workspace_show_path(call, &call->text, path);
        buf_printf(&call->text, count > 1 ? " at lines %s (%zu places)." : " at line %s.",
                   lines.data, count);
    }
    buf_release(&lines);
    buf_release(&changed);
    return result;
}

static int run(struct tool_call *call, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    const char *old = json_string(call->arguments, "old_string", "");
    if (!*old)
        return error_set(err, ERR_USAGE, "To make a file or replace all of it, use write.",
                         "old_string is empty");
    if (same(old, json_string(call->arguments, "new_string", "")))
        return error_set(err, ERR_USAGE, NULL, "old_string and new_string are the same");
    struct edit edit = {0};
    char *path = workspace_resolve(call, json_string(call->arguments, "file_path", ""), err);
    int result = path ? workspace_read(call, path, &edit.content, err) : -1;
    if (result == 0) {
        prepare(&edit, call->arguments);
        result = change(call, path, &edit, err);
    }
    buf_release(&edit.content);
    buf_release(&edit.plain);
    buf_release(&edit.old);
    buf_release(&edit.new);
    free(path);
    return result;
}

const struct tool_kind edit_tool = {.name = "edit",
                                    .subject = "file_path",
                                    .name_paths = workspace_name_file,
                                    .max_bytes = FILE_TOOL_BYTES,
                                    .run = run};
