#include "cli/ui/edit_view.h"

#include "overlay/line_diff.h"

#define MAX_BRIEF_LINES 12
#define CONTEXT_LINES 1
/* Larger texts are shown as one replacement, since comparing them could hold up the loop. */
#define MAX_COMPARED (32 * KIB)

/* Each line of a diff starts with one of these. */
enum mark { SAME = ' ', ADDED = '+', REMOVED = '-', HEADING = '@' };

static const char *patch_of(const cJSON *arguments)
{
    return strstr(json_string(arguments, "input", ""), "*** Begin Patch");
}

/* Another tool may have arguments of the same names, and a diff would hide its other ones. */
static bool has_other_arguments(const cJSON *arguments)
{
    static char *names[] = {"file_path",   "content", "old_string", "new_string",
                            "replace_all", "edits",   "input"};
    const cJSON *argument;
    cJSON_ArrayForEach(argument, arguments)
        if (!argument->string ||
            !list_has(&(struct list){.items = names, .count = COUNT(names)}, argument->string))
            return true;
    return false;
}

bool edit_view_applies(const cJSON *arguments)
{
    bool has_text = json_string(arguments, "content", NULL) ||
                    json_string(arguments, "old_string", NULL) ||
                    cJSON_IsArray(json_get(arguments, "edits"));
    if (has_other_arguments(arguments))
        return false;
    return patch_of(arguments) || (has_text && json_string(arguments, "file_path", NULL));
}

void edit_view_name_files(struct buf *out, const cJSON *arguments)
{
    struct list lines = {0}, paths = {0};
    style_split(&(struct style){0}, &lines, or_empty(patch_of(arguments)));
    for (size_t i = 0; i < lines.count; i++) {
        const char *label = strstr(lines.items[i], " File: ");
        if (label && starts_with(lines.items[i], "*** "))
            list_add(&paths, label + strlen(" File: "));
    }
    list_join(out, &paths, 20);
    list_release(&lines);
    list_release(&paths);
}

static void add_range(struct list *diff, enum mark mark, const struct list *lines, size_t from,
                      size_t to)
{
    for (size_t i = from; i < MIN(to, lines->count); i++)
        list_take(diff, xformat("%c %s", mark, lines->items[i]));
}

static void add_separator(struct list *diff)
{
    if (diff->count)
        list_take(diff, xformat("%c...", HEADING));
}

static struct diff compare(const char *old, size_t old_lines, const char *new, size_t new_lines)
{
    struct diff diff = {0};
    struct buf before = {0}, after = {0};
    if (!*old || strlen(old) + strlen(new) > MAX_COMPARED) {
        *PUSH(diff.hunks, diff.count) = (struct diff_hunk){0, old_lines, 0, new_lines};
        return diff;
    }
    /* Otherwise a last line would count as changed whenever lines are added after it. */
    buf_puts(&before, old);
    buf_end_line(&before);
    buf_puts(&after, new);
    buf_end_line(&after);
    diff = line_diff(&before, &after, false);
    buf_release(&before);
    buf_release(&after);
    return diff;
}

static void add_replacement(const struct style *style, struct list *diff, const char *old,
                            const char *new)
{
    struct list before = {0}, after = {0};
    style_split(style, &before, old);
    style_split(style, &after, new);
    struct diff found = compare(old, before.count, new, after.count);
    size_t context = style->is_brief ? CONTEXT_LINES : before.count, done = 0;
    for (size_t i = 0; i < found.count; i++) {
        const struct diff_hunk *hunk = &found.hunks[i];
        size_t start = MAX(done, hunk->old_line - MIN(hunk->old_line, context));
        size_t end = hunk->old_line + hunk->old_count;
        if (!i || start > done)
            add_separator(diff);
        add_range(diff, SAME, &before, start, hunk->old_line);
        add_range(diff, REMOVED, &before, hunk->old_line, end);
        add_range(diff, ADDED, &after, hunk->new_line, hunk->new_line + hunk->new_count);
        done = MIN(end + context, i + 1 < found.count ? hunk[1].old_line : before.count);
        add_range(diff, SAME, &before, end, done);
    }
    free(found.hunks);
    list_release(&before);
    list_release(&after);
}

static void add_edit(const struct style *style, struct list *diff, const cJSON *edit)
{
    add_replacement(style, diff, json_string(edit, "old_string", ""),
                    json_string(edit, "new_string", ""));
    if (json_bool(edit, "replace_all", false))
        list_take(diff, xformat("%c(every occurrence)", HEADING));
}

static void add_patch(const struct style *style, struct list *diff, const char *patch)
{
    struct list lines = {0};
    style_split(style, &lines, patch);
    for (size_t i = 1; i < lines.count && !starts_with(lines.items[i], "*** End Patch"); i++) {
        const char *line = lines.items[i];
        if (*line == ADDED || *line == REMOVED || *line == SAME)
            list_take(diff, xformat("%c %s", *line, line + 1));
        else if (starts_with(line, "*** "))
            list_take(diff, xformat("%c%s", HEADING, line + strlen("*** ")));
        else if (!streq(line, "@@"))
            list_take(diff, xformat("%c%s", HEADING, line));
        else if (diff->count && *diff->items[diff->count - 1] != HEADING)
            add_separator(diff);
    }
    list_release(&lines);
}

static void show_line(const struct style *style, struct buf *out, const char *line)
{
    const char *code = ANSI_DIM;
    if (*line == ADDED)
        code = ANSI_GREEN;
    else if (*line == REMOVED)
        code = ANSI_RED;
    style_line(style, out, code, "  ", line + (*line == HEADING));
}

void edit_view_add(const struct style *style, struct buf *out, const cJSON *arguments)
{
    struct list diff = {0};
    const cJSON *edit;
    if (patch_of(arguments))
        add_patch(style, &diff, patch_of(arguments));
    else if (json_get(arguments, "content"))
        add_replacement(style, &diff, "", json_string(arguments, "content", ""));
    else if (json_get(arguments, "old_string"))
        add_edit(style, &diff, arguments);
    cJSON_ArrayForEach(edit, json_get(arguments, "edits"))
        add_edit(style, &diff, edit);
    bool is_cut = style->is_brief && diff.count > MAX_BRIEF_LINES + 1;
    for (size_t i = 0; i < (is_cut ? MAX_BRIEF_LINES : diff.count); i++)
        show_line(style, out, diff.items[i]);
    if (is_cut)
        style_omission(style, out, diff.count - MAX_BRIEF_LINES);
    list_release(&diff);
}
