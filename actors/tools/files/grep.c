/* The grep tool: searches files for a regular expression, with ripgrep's options. */
#include "actors/tools/files/file_filter.h"
#include "actors/tools/files/grep_prefilter.h"
#include "actors/tools/files/page.h"
#include "actors/tools/files/workspace.h"
#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"

#define DEFAULT_MATCHES 250
#define MAX_LINE_BYTES 400
#define SEARCH_TIMEOUT_S 30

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

/* One file's search. */
struct file {
    const char *path, *start, *end;
    const pcre2_code *code;
    const char *next;  /* the first line that has been neither shown nor skipped */
    size_t number;     /* of that line */
    size_t after_left; /* lines of trailing context still to show */
    bool has_shown;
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
    file->after_left = 0;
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

static void show_lines(struct search *s, struct file *file)
{
    struct hit hit = {.end = file->start};
    while (find(s, file, hit.end, &hit)) {
        show_after(s, file, hit.start);
        if (page_next(&s->page))
            show_hit(s, file, &hit);
    }
    show_after(s, file, file->end);
}

static void show_file(struct search *s, const struct file *file)
{
    size_t count = 0;
    struct hit hit = {.end = file->start};
    while ((!count || s->mode == SHOW_COUNTS) && find(s, file, hit.end, &hit))
        count++;
    if (!count || !page_next(&s->page))
        return;
    workspace_show_path(s->call, &s->call->text, file->path);
    if (s->mode == SHOW_COUNTS)
        buf_printf(&s->call->text, ":%zu", count);
    buf_puts(&s->call->text, s->mode == SHOW_LINES ? ": a binary file matches\n" : "\n");
}

static void search_file(struct search *s, const char *path, struct buf *content)
{
    if (s->is_multiline)
        line_endings_strip(content);
    struct file file = {.path = path,
                        .start = content->data,
                        .end = content->data + content->size,
                        .code = pattern_code_for(&s->pattern, content),
                        .next = content->data,
                        .number = 1};
    if (s->mode == SHOW_LINES && !text_is_binary(content->data, content->size))
        show_lines(s, &file);
    else
        show_file(s, &file);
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
