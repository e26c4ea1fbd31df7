#include "actors/tools/files/apply_patch_hunks.h"

#include "actors/tools/files/closest_match.h"
#include "actors/tools/files/workspace.h"

#define END_OF_FILE "*** End of File"
#define MAX_COMPARISONS 200000000

/* How much white space may differ between a hunk and the file. The modes are tried in this
 * order. */
enum match_mode { MATCH_EXACT, MATCH_TRIM_END, MATCH_TRIM_BOTH, MATCH_MODES };

struct span {
    const char *at;
    size_t size;
};

struct file {
    struct span *lines;
    size_t count;
    size_t copied; /* how many lines have been written to `out` or deleted */
    size_t cursor; /* the line where the next search starts */
    size_t comparisons;
    struct buf *out;
};

struct hunk {
    char *const *lines;
    size_t count;
    size_t old_count; /* context and deleted lines */
    bool at_end;      /* it has the END_OF_FILE marker */
    bool anchored;    /* the text after its @@ was found */
};

static struct span trimmed(struct span span, enum match_mode mode)
{
    const char *ends = mode == MATCH_EXACT ? "\r\n" : " \t\r\n";
    while (span.size && span.at[span.size - 1] && strchr(ends, span.at[span.size - 1]))
        span.size--;
    while (mode == MATCH_TRIM_BOTH && span.size && (*span.at == ' ' || *span.at == '\t'))
        span = (struct span){span.at + 1, span.size - 1};
    return span;
}

static bool line_is(struct file *file, size_t index, const char *text, enum match_mode mode)
{
    struct span a = trimmed(file->lines[index], mode),
                b = trimmed((struct span){text, strlen(text)}, mode);
    file->comparisons++;
    return a.size == b.size && !memcmp(a.at, b.at, a.size);
}

/* An empty line is a blank context line whose leading space was trimmed. */
static const char *text_of(const char *line)
{
    return *line ? line + 1 : line;
}

static bool hunk_matches(struct file *file, const struct hunk *hunk, size_t at,
                         enum match_mode mode)
{
    for (size_t i = 0; i < hunk->count; i++)
        if (*hunk->lines[i] != '+' && !line_is(file, at++, text_of(hunk->lines[i]), mode))
            return false;
    return true;
}

static bool locate(struct file *file, const struct hunk *hunk, size_t *at)
{
    if (!hunk->old_count) {
        *at = hunk->anchored && !hunk->at_end ? file->cursor : file->count;
        return true;
    }
    /* The anchor's own line may be the first of the hunk too. */
    size_t from = MAX(file->cursor - (hunk->anchored && file->cursor), file->copied);
    if (from + hunk->old_count > file->count)
        return false;
    size_t last = file->count - hunk->old_count;
    *at = last;
    for (enum match_mode mode = MATCH_EXACT; hunk->at_end && mode < MATCH_MODES; mode++)
        if (hunk_matches(file, hunk, last, mode))
            return true;
    for (enum match_mode mode = MATCH_EXACT; mode < MATCH_MODES; mode++)
        for (*at = from; *at <= last && file->comparisons < MAX_COMPARISONS; ++*at)
            if (hunk_matches(file, hunk, *at, mode))
                return true;
    return false;
}

/* Returns the line ending of this line, or of the nearest earlier line that has one. */
static const char *ending_near(const struct file *file, size_t index)
{
    for (index = MIN(index + 1, file->count); index--;) {
        struct span line = file->lines[index];
        if (line.at[line.size - 1] == '\n')
            return line.size > 1 && line.at[line.size - 2] == '\r' ? "\r\n" : "\n";
    }
    return "\n";
}

static void put(struct file *file, struct span line)
{
    if (file->out->size && file->out->data[file->out->size - 1] != '\n')
        buf_puts(file->out, ending_near(file, file->count));
    buf_add(file->out, line.at, line.size);
}

static void copy_up_to(struct file *file, size_t index)
{
    for (; file->copied < index; file->copied++)
        put(file, file->lines[file->copied]);
}

static int not_found(const struct hunk *hunk, const struct buf *content, struct buf *hint,
                     struct error *err)
{
    struct buf wanted = {0};
    for (size_t i = 0; i < hunk->count; i++)
        if (*hunk->lines[i] != '+')
            buf_printf(&wanted, "%s\n", text_of(hunk->lines[i]));
    closest_match_show(hint, content, &wanted);
    error_fill(err, ERR_NOT_FOUND, "Give the hunks in the file's order, with its exact lines.",
               "these lines were not found:\n%.600s", buf_text(&wanted));
    buf_release(&wanted);
    return -1;
}

static bool apply(struct file *file, struct hunk *hunk)
{
    size_t at;
    while (!locate(file, hunk, &at)) {
        /* A blank line at the end of a hunk may be only a separator, so try again without it. */
        if (!hunk->count || *hunk->lines[hunk->count - 1])
            return false;
        hunk->count--;
        hunk->old_count--;
    }
    copy_up_to(file, at);
    /* A new line ends like the one that it replaces, or else like the one before it. */
    size_t replaced = at;
    for (size_t i = 0; i < hunk->count; i++) {
        const char *line = hunk->lines[i];
        if (*line == '+') {
            put(file, (struct span){line + 1, strlen(line + 1)});
            buf_puts(file->out, ending_near(file, MIN(replaced, MAX(file->copied, 1) - 1)));
            replaced++;
        } else if (*line == '-') {
            file->copied++;
        } else {
            copy_up_to(file, file->copied + 1);
            replaced = file->copied;
        }
    }
    file->cursor = file->copied;
    return true;
}

/* An anchor is only a hint. If it is not found, the hunk's own lines can still locate it. */
static bool seek_anchor(struct file *file, const char *anchor)
{
    for (enum match_mode mode = MATCH_EXACT; *anchor && mode < MATCH_MODES; mode++) {
        for (size_t i = file->cursor; i < file->count && file->comparisons < MAX_COMPARISONS; i++) {
            if (line_is(file, i, anchor, mode)) {
                file->cursor = i + 1;
                return true;
            }
        }
    }
    return false;
}

static bool is_ambiguous(struct file *file, const struct hunk *hunk)
{
    for (enum match_mode mode = MATCH_EXACT; mode < MATCH_MODES; mode++) {
        size_t found = 0;
        for (size_t at = file->cursor; found < 2 && at + hunk->old_count <= file->count &&
                                       file->comparisons < MAX_COMPARISONS;
             at++)
            found += hunk_matches(file, hunk, at, mode);
        if (found)
            return found > 1;
    }
    return false;
}

static int read_hunk(struct file *file, char *const **next, char *const *end, struct hunk *hunk,
                     struct error *err)
{
    char *const *line = *next, *const *missing_anchor = NULL;
    *hunk = (struct hunk){0};
    for (; line < end && starts_with(*line, "@@"); line++) {
        const char *anchor = *line + 2 + ((*line)[2] == ' ');
        hunk->anchored = seek_anchor(file, anchor);
        missing_anchor = *anchor && !hunk->anchored ? line : NULL;
    }
    for (hunk->lines = line; line < end && !starts_with(*line, "@@") && !hunk->at_end; line++) {
        hunk->at_end = starts_with(*line, END_OF_FILE);
        if (hunk->at_end)
            continue;
        if (**line && !strchr(" +-", **line))
            return error_set(err, ERR_USAGE, "Start each line with a space, a + or a -.",
                             "a hunk has the line \"%.200s\"", *line);
        hunk->count++;
        hunk->old_count += **line != '+';
    }
    *next = line;
    if (missing_anchor && !hunk->old_count)
        return error_set(err, ERR_NOT_FOUND, "Give context lines around the new ones.",
                         "\"%.200s\" was not found", *missing_anchor);
    if (missing_anchor && !hunk->at_end && is_ambiguous(file, hunk))
        return error_set(
            err, ERR_NOT_FOUND, "After @@ put a line of the file, or give more context lines.",
            "\"%.200s\" was not found, and the hunk fits in several places", *missing_anchor);
    return 0;
}

int hunks_apply(char *const *lines, size_t count, const struct buf *content, struct buf *changed,
                struct buf *hint, struct error *err)
{
    struct file file = {.out = changed};
    const char *text = buf_text(content), *end = text + content->size;
    for (const char *at = text; at < end; at += line_size(at, end))
        *PUSH(file.lines, file.count) = (struct span){at, line_size(at, end)};
    int result = 0;
    for (char *const *next = lines; result == 0 && next < lines + count;) {
        struct hunk hunk;
        result = read_hunk(&file, &next, lines + count, &hunk, err);
        if (result == 0 && !apply(&file, &hunk))
            result = not_found(&hunk, content, hint, err);
    }
    copy_up_to(&file, file.count);
    if (content->size && end[-1] != '\n' && changed->size &&
        changed->data[changed->size - 1] == '\n') {
        bool is_crlf = changed->size > 1 && changed->data[changed->size - 2] == '\r';
        buf_resize(changed, changed->size - 1 - is_crlf);
    }
    free(file.lines);
    return result;
}
