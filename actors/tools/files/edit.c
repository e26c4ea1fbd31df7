/* The edit tool: replaces exact strings in a file. Matching ignores the file's byte order mark and
 * line endings, and both are restored afterwards. */
#include "actors/tools/files/closest_match.h"
#include "actors/tools/files/encoding.h"
#include "actors/tools/files/workspace.h"
#include "config/secret_cache.h"
#include "overlay/line_diff.h"

#define MAX_SHOWN_LINES 40
#define MAX_SHOWN_LINE_BYTES 300

struct file {
    const char *path;
    struct encoding encoding;
    struct buf text;
    const atomic_bool *cancelled;
    size_t replacements;
    bool has_raw_bytes; /* \xNN in a new string was taken as a byte */
};

struct edit {
    struct buf old, new;
    struct buf text; /* the file's text, with LF endings unless `is_exact` */
    bool is_exact;   /* the strings spell out their line endings */
    bool replace_all;
};

static const char *find(const struct edit *edit, const char *from)
{
    const char *end = buf_text(&edit->text) + edit->text.size;
    return memmem(from, (size_t)(end - from), edit->old.data, edit->old.size);
}

static bool has_match(const struct edit *edit)
{
    return find(edit, buf_text(&edit->text));
}

/* Returns the count, and lists the first lines that have a match. */
static size_t count_matches(const struct edit *edit, struct buf *lines)
{
    size_t count = 0, line = 1, step = edit->replace_all ? edit->old.size : 1;
    const char *counted = buf_text(&edit->text);
    for (const char *match = find(edit, counted); match; match = find(edit, match + step)) {
        if (count++ >= 10)
            continue;
        for (; counted < match; counted++)
            line += *counted == '\n';
        buf_printf(lines, "%s%zu", lines->size ? ", " : "", line);
    }
    return count;
}

static void match_line_endings(struct edit *edit, const struct file *file)
{
    bool has_cr = memchr(edit->old.data, '\r', edit->old.size) ||
                  memchr(buf_text(&edit->new), '\r', edit->new.size);
    buf_resize(&edit->text, 0);
    buf_add(&edit->text, buf_text(&file->text), file->text.size);
    edit->is_exact = has_cr && *edit->old.data != '\n' && has_match(edit);
    if (edit->is_exact)
        return;
    line_endings_strip(&edit->text);
    line_endings_strip(&edit->old);
    if (edit->text.size != file->text.size)
        line_endings_strip(&edit->new);
}

static int prepare(struct edit *edit, struct file *file, const cJSON *strings, struct error *err)
{
    const char *old = json_string(strings, "old_string", "");
    json_bytes(&edit->old, old);
    json_bytes(&edit->new, json_string(strings, "new_string", ""));
    if (!*old)
        return error_set(err, ERR_USAGE, "To make a file or replace all of it, use write.",
                         "old_string is empty");
    if (streq(old, json_string(strings, "new_string", "")))
        return error_set(err, ERR_USAGE, NULL, "old_string and new_string are the same");
    size_t size = edit->new.size;
    if (encoding_is_unknown(&file->encoding, &file->text) &&
        encoding_fit_unknown(&edit->new, &file->text, err) < 0)
        return -1;
    file->has_raw_bytes |= edit->new.size != size;
    if (file->encoding.mark && starts_with(old, UTF8_BOM) && edit->old.size > 3) {
        buf_drop_front(&edit->old, 3);
        buf_drop_front(&edit->new, starts_with(buf_text(&edit->new), UTF8_BOM) ? 3 : 0);
    }
    match_line_endings(edit, file);
    /* The read tool shows invalid bytes and control characters as \xNN, so the model may too. */
    if (!has_match(edit) && strstr(old, "\\x")) {
        encoding_unescape_like(&edit->old, old);
        encoding_unescape_like(&edit->new, old);
        match_line_endings(edit, file);
    }
    return 0;
}

static int replace(const struct edit *edit, struct file *file, struct error *err)
{
    struct buf out = {0};
    const char *at = edit->text.data;
    for (const char *match; (match = find(edit, at)); at = match + edit->old.size) {
        buf_add(&out, at, (size_t)(match - at));
        buf_add(&out, buf_text(&edit->new), edit->new.size);
        file->replacements++;
        if (out.size > LIMIT_FILE) {
            buf_release(&out);
            return error_set(err, ERR_USAGE, NULL, "a file holds at most 256 MiB");
        }
    }
    buf_add(&out, at, edit->text.size - (size_t)(at - edit->text.data));
    if (!edit->is_exact)
        line_endings_restore(&out, &file->text);
    buf_release(&file->text);
    file->text = out;
    return 0;
}

static int replace_if_unambiguous(struct tool_call *call, const struct edit *edit,
                                  struct file *file, struct error *err)
{
    struct buf lines = {0};
    size_t count = count_matches(edit, &lines);
    int result = -1;
    if (!count) {
        error_fill(err, ERR_NOT_FOUND, NULL, "old_string was not found in %.300s.", file->path);
        if (strstr(buf_text(&edit->old), "********") &&
            secrets_found(buf_text(&edit->text), edit->text.size))
            error_remedy(err, "The stars stand for a secret, so leave them out of old_string.");
        closest_match_show(&call->text, &edit->text, &edit->old);
    } else if (count > 1 && !edit->replace_all) {
        error_fill(err, ERR_USAGE, "Add text around it to make it unique, or set replace_all.",
                   "old_string has %zu matches in %.300s, at lines %s%s", count, file->path,
                   lines.data, count > 10 ? " and more" : "");
    } else {
        result = replace(edit, file, err);
    }
    buf_release(&lines);
    return result;
}

static int apply_one(struct tool_call *call, const cJSON *strings, struct file *file,
                     struct error *err)
{
    bool default_replace_all = json_bool(call->arguments, "replace_all", false);
    struct edit edit = {.replace_all = json_bool(strings, "replace_all", default_replace_all)};
    int result = prepare(&edit, file, strings, err);
    if (result == 0)
        result = replace_if_unambiguous(call, &edit, file, err);
    buf_release(&edit.old);
    buf_release(&edit.new);
    buf_release(&edit.text);
    return result;
}

static int apply_all(struct tool_call *call, struct file *file, struct error *err)
{
    const cJSON *edits = json_get(call->arguments, "edits"), *strings;
    size_t number = 0;
    if (!edits)
        return apply_one(call, call->arguments, file, err);
    cJSON_ArrayForEach(strings, edits) {
        number++;
        if (file->cancelled && *file->cancelled)
            return error_set(err, ERR_CANCELLED, NULL, "cancelled");
        if (apply_one(call, strings, file, err) < 0) {
            error_context(err, "nothing was changed: edit %zu of %d%s", number,
                          cJSON_GetArraySize(edits), number > 1 ? ", after those before it" : "");
            return -1;
        }
    }
    return 0;
}

/* Shows each changed line of `after`, with one line of context on either side. */
static void show_changes(struct buf *out, const struct buf *before, const struct buf *after)
{
    struct diff diff = line_diff(before, after, false);
    const char *at = buf_text(after), *end = at + after->size;
    size_t line = 0, shown = 0;
    for (size_t i = 0; i < diff.count; i++) {
        const struct diff_hunk *hunk = &diff.hunks[i];
        if (shown && shown < MAX_SHOWN_LINES && line + 1 < hunk->new_line)
            buf_puts(out, "   ...\n");
        for (; at < end && line <= hunk->new_line + hunk->new_count; line++) {
            if (line + 1 >= hunk->new_line && shown++ < MAX_SHOWN_LINES) {
                buf_printf(out, "%6zu\t", line + 1);
                workspace_show_line(out, at, line_size(at, end), 0, MAX_SHOWN_LINE_BYTES);
                buf_putc(out, '\n');
            }
            at += line_size(at, end);
        }
    }
    if (shown > MAX_SHOWN_LINES)
        buf_printf(out, "[%zu more lines are not shown.]\n", shown - MAX_SHOWN_LINES);
    free(diff.hunks);
}

static void report(struct tool_call *call, const struct file *file, const struct buf *before)
{
    buf_puts(&call->text, "Edited ");
    workspace_show_path(call, &call->text, file->path);
    if (file->replacements > 1)
        buf_printf(&call->text, " (%zu replacements)", file->replacements);
    buf_puts(&call->text,
             file->has_raw_bytes ? ". It is not UTF-8, so each \\xNN became a byte.\n" : ".\n");
    show_changes(&call->text, before, &file->text);
}

static int change(struct tool_call *call, struct file *file, struct error *err)
{
    struct buf before = {0};
    file->encoding = encoding_decode(&file->text);
    buf_add(&before, buf_text(&file->text), file->text.size);
    int result = apply_all(call, file, err);
    if (result == 0) {
        report(call, file, &before);
        encoding_encode(&file->encoding, &file->text);
        result = workspace_write(call, file->path, &file->text, 0, err);
    }
    buf_release(&before);
    return result;
}

static int run(struct tool_call *call, const atomic_bool *cancelled, struct error *err)
{
    char *path = workspace_resolve(call, json_string(call->arguments, "file_path", ""), err);
    struct file file = {.path = path, .cancelled = cancelled};
    int result = path ? workspace_read(call, path, &file.text, err) : -1;
    if (result == 0)
        result = change(call, &file, err);
    buf_release(&file.text);
    free(path);
    return result;
}

/* A call has either `edits` or the two strings. Some models fill in both, one of them empty. */
static int normalize(cJSON *arguments, const cJSON *settings, struct error *err)
{
    (void)settings;
    static const char *const strings[] = {"old_string", "new_string"};
    const cJSON *edits = json_get(arguments, "edits");
    bool has_edits = edits && (!cJSON_IsArray(edits) || edits->child);
    if (!has_edits)
        cJSON_DeleteItemFromObjectCaseSensitive(arguments, "edits");
    for (size_t i = 0; i < COUNT(strings); i++) {
        if (!has_edits && !json_get(arguments, strings[i]))
            return error_set(err, ERR_USAGE, "Give old_string and new_string, or edits.",
                             "\"%s\" is missing", strings[i]);
        if (has_edits && json_get(arguments, strings[i]) &&
            *json_string(arguments, strings[i], "?"))
            return error_set(err, ERR_USAGE, "Put every replacement in edits.",
                             "\"%s\" and \"edits\" are both given", strings[i]);
        if (has_edits)
            cJSON_DeleteItemFromObjectCaseSensitive(arguments, strings[i]);
    }
    return 0;
}

static const char definition[] =
    "{\"description\":\"Replace exact text in a file, and show the changed lines. old_string must "
    "occur once, unless replace_all is set. Leave out read's line numbers. For several "
    "replacements give edits: they apply in order, all or none.\","
    "\"parameters\":{\"type\":\"object\",\"required\":[\"file_path\"],\"properties\":{"
    "\"file_path\":{\"type\":\"string\"},"
    "\"old_string\":{\"type\":\"string\"},"
    "\"new_string\":{\"type\":\"string\"},"
    "\"replace_all\":{\"type\":\"boolean\"},"
    "\"edits\":{\"type\":\"array\",\"items\":{\"type\":\"object\",\"required\":[\"old_string\","
    "\"new_string\"],\"properties\":{\"old_string\":{\"type\":\"string\"},"
    "\"new_string\":{\"type\":\"string\"},\"replace_all\":{\"type\":\"boolean\"}}}}}}}";

const struct tool_kind edit_tool = {.name = "edit",
                                    .definition = definition,
                                    .subject = "file_path",
                                    .name_paths = workspace_file_path,
                                    .normalize = normalize,
                                    .max_bytes = FILE_TOOL_BYTES,
                                    .run = run};
