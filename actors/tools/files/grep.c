/* The grep tool: searches files for a regular expression, with ripgrep's options. */
#include "actors/tools/files/encoding.h"
#include "actors/tools/files/file_filter.h"
#include "actors/tools/files/grep_prefilter.h"
#include "actors/tools/files/page.h"
#include "actors/tools/files/workspace.h"
#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "overlay/blob_reader.h"

#define DEFAULT_MATCHES 250
#define MAX_LINE_BYTES 400
#define SEARCH_TIMEOUT_S 30
/* A larger file is searched a part at a time. */
#define MAX_LOADED_BYTES (4 * MIB)
/* Where a binary file's very long line is split, both parts get this much of it. */
#define SPLIT_OVERLAP (64 * KIB)

struct search {
    struct tool_call *call;
    const atomic_bool *cancelled;
    struct pattern pattern;
    pcre2_match_data *match;
    struct file_filter filter;
    struct prefilter prefilter;
    struct page page;
    enum { SHOW_LINES, SHOW_FILES, SHOW_COUNTS } mode;
    bool is_multiline, shows_numbers, shows_only_match;
    size_t before, after; /* lines of context */
    size_t costly_lines;  /* lines on which the pattern hit PCRE2's limits */
    double deadline;
};

/* One file's search. `start` and `end` bound the lines that are in memory. */
struct file {
    const char *path, *start, *end;
    const pcre2_code *code;
    const char *next;  /* the first line that has been neither shown nor skipped */
    size_t number;     /* of that line */
    size_t after_left; /* lines of trailing context still to show */
    size_t hits;       /* counted only if its lines are not shown */
    bool has_shown, shows_lines;
};

/* The whole lines that a match touches. */
struct hit {
    const char *start, *end;
    size_t focus; /* the match's offset from `start` */
};

static bool must_stop(const struct search *s)
{
    return page_has_more(&s->page) || (s->cancelled && *s->cancelled) ||
           clock_steady() > s->deadline;
}

/* Returns the match's start and end as offsets from `text`, or NULL. */
static const size_t *match(struct search *s, const struct file *file, const char *text,
                           const char *end, size_t from)
{
    int outcome = pcre2_match(file->code, (PCRE2_SPTR)text, (size_t)(end - text), from, 0, s->match,
                              s->pattern.limits);
    s->costly_lines += outcome < PCRE2_ERROR_NOMATCH;
    return outcome >= 0 ? pcre2_get_ovector_pointer(s->match) : NULL;
}

static const char *without_ending(const char *line, const char *end)
{
    end -= end > line && end[-1] == '\n';
    return end - (end > line && end[-1] == '\r');
}

static const char *line_start(const struct file *file, const char *at)
{
    const char *newline = memrchr(file->start, '\n', (size_t)(at - file->start));
    return newline ? newline + 1 : file->start;
}

static bool find_across_lines(struct search *s, const struct file *file, const char *from,
                              struct hit *hit)
{
    const size_t *found = match(s, file, file->start, file->end, (size_t)(from - file->start));
    if (!found)
        return false;
    const char *first = file->start + found[0];
    const char *last = found[1] > found[0] ? file->start + found[1] - 1 : first;
    const char *start = line_start(file, first);
    *hit = (struct hit){start, last + line_size(last, file->end), (size_t)(first - start)};
    return hit->start < hit->end;
}

static bool find(struct search *s, const struct file *file, const char *from, struct hit *hit)
{
    if (s->is_multiline)
        return from < file->end && !must_stop(s) && find_across_lines(s, file, from, hit);
    for (const char *end; from < file->end && !must_stop(s); from = end) {
        end = from + line_size(from, file->end);
        const size_t *found = match(s, file, from, without_ending(from, end), 0);
        if (found) {
            *hit = (struct hit){from, end, found[0]};
            return true;
        }
    }
    return false;
}

static void show(struct search *s, const struct file *file, char mark, const char *text,
                 size_t size, size_t focus)
{
    struct buf *out = &s->call->text;
    /* A huge context or multiline match must not exhaust memory. */
    if (out->size > 2 * s->call->max_bytes)
        return;
    workspace_show_path(s->call, out, file->path);
    if (s->shows_numbers)
        buf_printf(out, "%c%zu", mark, file->number);
    buf_putc(out, mark);
    workspace_show_line(out, text, size, focus, MAX_LINE_BYTES);
    buf_putc(out, '\n');
}

/* Shows the next line with `mark` after its path, or skips it if `mark` is 0. */
static void advance_line(struct search *s, struct file *file, char mark, size_t focus)
{
    size_t size = line_size(file->next, file->end);
    if (mark)
        show(s, file, mark, file->next, size, focus);
    file->next += size;
    file->number++;
}

static void show_after(struct search *s, struct file *file, const char *stop)
{
    for (; file->after_left && file->next < stop; file->after_left--)
        advance_line(s, file, '-', 0);
}

static void show_before(struct search *s, struct file *file, const char *stop)
{
    const char *first = stop;
    for (size_t i = 0; i < s->before && first > file->next; i++)
        first = line_start(file, first - 1);
    if ((s->before || s->after) && s->call->text.size && (!file->has_shown || first > file->next))
        buf_puts(&s->call->text, "--\n");
    while (file->next < stop)
        advance_line(s, file, file->next < first ? 0 : '-', 0);
}

static void show_matched_parts(struct search *s, const struct file *file, const struct hit *hit)
{
    const char *end = s->is_multiline ? hit->end : without_ending(hit->start, hit->end);
    const size_t *found;
    for (size_t from = 0; hit->start + from < end && !must_stop(s) &&
                          (found = match(s, file, hit->start, end, from));) {
        if (found[1] > found[0])
            show(s, file, ':', hit->start + found[0], found[1] - found[0], 0);
        from = MAX(found[1], found[0] + 1);
    }
}

static void show_hit(struct search *s, struct file *file, const struct hit *hit)
{
    show_before(s, file, hit->start);
    if (s->shows_only_match)
        show_matched_parts(s, file, hit);
    while (file->next < hit->end)
        advance_line(s, file, s->shows_only_match ? 0 : ':',
                     file->next == hit->start ? hit->focus : 0);
    file->after_left = s->after;
    file->has_shown = true;
}

static void show_lines(struct search *s, struct file *file, const char *from)
{
    struct hit hit = {.end = from};
    while (find(s, file, hit.end, &hit)) {
        show_after(s, file, hit.start);
        file->after_left = 0;
        if (page_next(&s->page))
            show_hit(s, file, &hit);
    }
    show_after(s, file, file->end);
}

static bool needs_more_hits(const struct search *s, const struct file *file)
{
    return !file->hits || s->mode == SHOW_COUNTS;
}

static void search_lines(struct search *s, struct file *file, const char *from)
{
    if (file->shows_lines) {
        show_lines(s, file, from);
        return;
    }
    struct hit hit = {.end = from};
    while (needs_more_hits(s, file) && find(s, file, hit.end, &hit))
        file->hits++;
}

static void show_file(struct search *s, const struct file *file)
{
    if (!file->hits || !page_next(&s->page))
        return;
    workspace_show_path(s->call, &s->call->text, file->path);
    if (s->mode == SHOW_COUNTS)
        buf_printf(&s->call->text, ":%zu", file->hits);
    buf_puts(&s->call->text, s->mode == SHOW_LINES ? ": a binary file matches\n" : "\n");
}

static struct file start_file(const struct search *s, const char *path, const struct buf *head)
{
    bool is_binary = text_is_binary(head->data, head->size);
    return (struct file){
        .path = path, .number = 1, .shows_lines = s->mode == SHOW_LINES && !is_binary};
}

static void set_lines(const struct search *s, struct file *file, char *bytes, size_t size)
{
    file->start = bytes;
    file->next = bytes;
    file->end = bytes + size;
    file->code = pattern_code_for(&s->pattern, &(struct buf){.data = bytes, .size = size});
}

static void search_file(struct search *s, const char *path, struct buf *content)
{
    if (s->is_multiline)
        line_endings_strip(content);
    struct file file = start_file(s, path, content);
    set_lines(s, &file, content->data, content->size);
    search_lines(s, &file, file.start);
    show_file(s, &file);
}

/* Skips the lines that no later match can show as context. One more is kept, so that show_before
 * sees the gap. Returns the number of bytes that are no longer needed. */
static size_t skip_searched(struct search *s, struct file *file)
{
    const char *keep = file->end;
    for (size_t i = 0; file->shows_lines && i <= s->before && keep > file->next; i++)
        keep = line_start(file, keep - 1);
    while (file->shows_lines && file->next < keep)
        advance_line(s, file, 0, 0);
    return (size_t)(keep - file->start);
}

/* Searches the window's complete lines after its first *searched bytes, and drops what is no longer
 * needed. */
static void search_window(struct search *s, struct file *file, struct buf *window, size_t *searched,
                          bool is_last)
{
    const char *newline = memrchr(window->data + *searched, '\n', window->size - *searched);
    bool splits_line = !newline && !is_last;
    if (splits_line &&
        (file->shows_lines || s->mode == SHOW_COUNTS || window->size < MAX_LOADED_BYTES))
        return;
    size_t size = newline && !is_last ? (size_t)(newline + 1 - window->data) : window->size;
    set_lines(s, file, window->data, size);
    search_lines(s, file, file->start + *searched);
    size_t dropped = splits_line ? size - SPLIT_OVERLAP : skip_searched(s, file);
    buf_drop_front(window, dropped);
    *searched = splits_line ? 0 : size - dropped;
}

static int search_in_windows(struct search *s, const char *path, struct blob_reader *reader,
                             struct buf *window, struct error *err)
{
    struct file file = start_file(s, path, window);
    size_t searched = 0;
    int more = 1;
    while (more > 0 && needs_more_hits(s, &file) && !must_stop(s)) {
        more = reader->read(reader, window, err);
        search_window(s, &file, window, &searched, more == 0);
    }
    show_file(s, &file);
    return MIN(more, 0);
}

/* A match across lines may have any length, and a file that must be decoded is decoded whole. */
static int search_large_file(struct search *s, const struct entry *entry, struct error *err)
{
    struct blob_reader *reader = blobs_open(s->call->blobs, &entry->hash, entry->size, err);
    struct buf window = {0};
    int result = reader ? blob_reader_fill(reader, &window, LARGE_BLOB, err) : -1;
    if (result >= 0 && !s->is_multiline && encoding_is_plain(&window)) {
        result = search_in_windows(s, entry->path, reader, &window, err);
    } else if (result >= 0 && (result = blob_reader_fill(reader, &window, SIZE_MAX, err)) == 0) {
        encoding_decode(&window);
        search_file(s, entry->path, &window);
    }
    buf_release(&window);
    blob_reader_close(reader);
    return result;
}

static int search_batch(struct search *s, struct error *err)
{
    struct prefilter *prefilter = &s->prefilter;
    int result = prefilter_run(prefilter, err);
    for (size_t i = 0; result == 0 && i < prefilter->count && !must_stop(s); i++)
        if (prefilter->files[i].content.size)
            search_file(s, prefilter->paths[i], &prefilter->files[i].content);
    prefilter_clear(prefilter);
    return result;
}

static int add_to_batch(struct search *s, const struct entry *entry, struct error *err)
{
    if (entry->size > MAX_LOADED_BYTES)
        return search_batch(s, err) < 0 ? -1 : search_large_file(s, entry, err);
    bool is_searched = entry->mode != MODE_LINK && entry->size;
    return is_searched && prefilter_add(&s->prefilter, entry) ? search_batch(s, err) : 0;
}

static void add_notes(struct search *s)
{
    struct buf *out = &s->call->text;
    if (page_has_more(&s->page))
        buf_printf(out, "[There are more. Narrow the search, or continue with offset %zu.]\n",
                   s->page.skip + s->page.shown);
    else if (must_stop(s))
        buf_puts(out, "[The search ran out of time. Narrow the pattern or the path.]\n");
    else if (!s->page.seen && !s->is_multiline &&
             strstr(json_string(s->call->arguments, "pattern", ""), "\\n"))
        buf_puts(out, "No matches. Each line is searched by itself, unless multiline is true.\n");
    else if (!s->page.seen)
        buf_puts(out, "No matches.\n");
    else if (!s->page.shown)
        buf_printf(out, "There are only %zu results. Give a smaller offset.\n", s->page.seen);
    if (s->costly_lines)
        buf_printf(out, "[The pattern was too costly to try on %zu %s. Simplify it.]\n",
                   s->costly_lines, s->is_multiline ? "files" : "lines");
}

static int search_path(struct search *s, const char *path, struct error *err)
{
    struct tool_call *call = s->call;
    const struct entry *entry = view_find(&call->view, path);
    if (!entry && !workspace_has_folder(call, path))
        return workspace_missing(call, path, err);
    if (workspace_apply_policy(call, path, err) < 0)
        return -1;
    if (entry && unreadable_covers(&call->unreadable, path))
        return error_set(err, ERR_USAGE, NULL, "the policy does not allow reading %.300s", path);
    if (entry && add_to_batch(s, entry, err) < 0)
        return -1;
    for (struct view_walk walk = view_walk(&call->view, path);
         !must_stop(s) && (entry = workspace_next(call, &walk));)
        if (file_filter_passes(&s->filter, path, entry->path) && add_to_batch(s, entry, err) < 0)
            return -1;
    if (search_batch(s, err) < 0)
        return -1;
    add_notes(s);
    vm_files_name_unsearched(call, path, !s->page.seen);
    return 0;
}

static int read_options(struct search *s, const cJSON *arguments, struct error *err)
{
    const char *mode = json_string(arguments, "output_mode", "content");
    int64_t context = json_count(arguments, "context", 0);
    s->page =
        page_of(s->call, (size_t)json_count(arguments, "offset", 0), "head_limit", DEFAULT_MATCHES);
    if (!streq(mode, "content"))
        s->mode = streq(mode, "count") ? SHOW_COUNTS : SHOW_FILES;
    s->is_multiline = json_bool(arguments, "multiline", false);
    s->shows_numbers = json_bool(arguments, "-n", true);
    s->shows_only_match = json_bool(arguments, "-o", false);
    s->before = (size_t)json_count(arguments, "-B", context);
    s->after = (size_t)json_count(arguments, "-A", context);
    return file_filter_init(&s->filter, arguments, err);
}

static int compile(struct search *s, const cJSON *arguments, struct error *err)
{
    struct buf text = {0};
    json_bytes(&text, json_string(arguments, "pattern", ""));
    uint32_t options = (json_bool(arguments, "ignore_case", false) ? PCRE2_CASELESS : 0) |
                       (s->is_multiline ? PCRE2_DOTALL : 0);
    int result = pattern_compile(&s->pattern, &text, options, err);
    s->match = pcre2_match_data_create(1, NULL);
    s->prefilter.blobs = s->call->blobs;
    s->prefilter.pattern = s->pattern.fits_whole_file && !s->is_multiline ? &s->pattern : NULL;
    buf_release(&text);
    return result;
}

static int name_paths(struct tool_call *call, struct list *paths, struct error *err)
{
    const char *given = json_string(call->arguments, "path", "");
    return workspace_add_path(paths, workspace_resolve(call, given, err), err);
}

/* The guest has no PCRE2, so it only filters out the files that cannot match. */
static void query_folder(const struct tool_call *call, struct folder_query *query)
{
    struct file_filter filter = {0};
    struct error reported_by_run;
    query->depth = LIMIT_PATH;
    query->wants_content = true;
    file_filter_init(&filter, call->arguments, &reported_by_run);
    const struct list *globs = filter.included.count ? &filter.included : &filter.of_type;
    for (size_t i = 0; i < globs->count; i++)
        list_add(&query->names, path_name(globs->items[i]));
    pattern_required_texts(json_string(call->arguments, "pattern", ""), &query->texts);
    file_filter_release(&filter);
}

static int run(struct tool_call *call, const atomic_bool *cancelled, struct error *err)
{
    struct search s = {
        .call = call, .cancelled = cancelled, .deadline = clock_steady() + SEARCH_TIMEOUT_S};
    char *path = workspace_resolve(call, json_string(call->arguments, "path", ""), err);
    int result = -1;
    if (path && read_options(&s, call->arguments, err) == 0 &&
        compile(&s, call->arguments, err) == 0)
        result = search_path(&s, path, err);
    pattern_release(&s.pattern);
    pcre2_match_data_free(s.match);
    file_filter_release(&s.filter);
    free(path);
    return result;
}

static const char definition[] =
    "{\"description\":\"Search files for a regular expression (PCRE). Returns path:line:text.\","
    "\"parameters\":{\"type\":\"object\",\"required\":[\"pattern\"],\"properties\":{"
    "\"pattern\":{\"type\":\"string\",\"minLength\":1},"
    "\"path\":{\"type\":\"string\",\"description\":\"A file or folder.\"},"
    "\"glob\":{\"type\":\"string\",\"description\":\"Only files that match, such as *.py.\"},"
    "\"ignore_case\":{\"type\":\"boolean\"},"
    "\"context\":{\"type\":\"integer\",\"minimum\":0,\"description\":\"Lines to show around a "
    "match.\"},"
    "\"output_mode\":{\"type\":\"string\",\"enum\":[\"content\",\"files_with_matches\","
    "\"count\"]},"
    "\"head_limit\":{\"type\":\"integer\",\"minimum\":0,\"description\":\"Max matches or files "
    "to show; 250 by default.\"}}}}";

const struct tool_kind grep_tool = {.name = "grep",
                                    .definition = definition,
                                    .subject = "pattern",
                                    .name_paths = name_paths,
                                    .query_folder = query_folder,
                                    .only_reads = true,
                                    .max_bytes = FILE_TOOL_BYTES,
                                    .run = run};
