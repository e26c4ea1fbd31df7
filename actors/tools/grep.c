#include "actors/tools/sieve.h"
#include "actors/tools/workspace.h"
#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "base/wildcard.h"

#define MATCHES_MOST 500
#define CONTEXT_MOST 50
#define LINE_BYTES 400
#define SEARCH_S 30

struct search {
    struct tool_call *call;
    const atomic_bool *cancelled;
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    struct list globs;
    bool excludes; /* the glob names the files to leave out */
    size_t context, matches, gave_up;
    double deadline;
    struct buf content; /* borrowed from the sieve */
    struct sieve sieve;
};

static int match(struct search *s, const char *text, size_t size)
{
    return pcre2_match(s->code, (PCRE2_SPTR)text, size, 0, 0, s->match, s->limits);
}

static bool is_full(const struct search *s)
{
    return s->matches >= MATCHES_MOST || s->call->text.size >= s->call->max_bytes;
}

static bool is_out_of_time(const struct search *s)
{
    return (s->cancelled && *s->cancelled) || clock_steady() > s->deadline;
}

static void show(struct search *s, const char *path, size_t number, const char *line, char mark,
                 size_t focus)
{
    struct buf *out = &s->call->text;
    workspace_show_path(s->call, out, path);
    buf_printf(out, "%c%zu%c", mark, number, mark);
    workspace_show_line(out, line, line_size(line, s->content.data + s->content.size), focus,
                        LINE_BYTES);
    buf_putc(out, '\n');
}

static void search_lines(struct search *s, const char *path)
{
    const char *end = s->content.data + s->content.size, *recent[CONTEXT_MOST + 1] = {0};
    size_t number = 0, shown = 0, matched = 0;
    for (const char *at = s->content.data; at < end && !is_full(s) && !is_out_of_time(s);
         at += line_size(at, end)) {
        size_t size = line_size(at, end);
        size -= at[size - 1] == '\n';
        size -= size && at[size - 1] == '\r';
        recent[++number % COUNT(recent)] = at;
        int outcome = match(s, at, size);
        s->gave_up += outcome < PCRE2_ERROR_NOMATCH;
        if (outcome >= 0) {
            size_t first = MAX(number - MIN(s->context, number - 1), shown + 1);
            if (s->context && s->call->text.size && (!shown || first > shown + 1))
                buf_puts(&s->call->text, "--\n");
            for (; first < number; first++)
                show(s, path, first, recent[first % COUNT(recent)], '-', 0);
            show(s, path, number, at, ':', pcre2_get_ovector_pointer(s->match)[0]);
            shown = matched = number;
            s->matches++;
        } else if (matched && number <= matched + s->context) {
            show(s, path, shown = number, at, '-', 0);
        }
    }
}

static void search_file(struct search *s, const char *path)
{
    if (!text_is_binary(s->content.data, s->content.size)) {
        search_lines(s, path);
    } else if (match(s, s->content.data, s->content.size) >= 0) {
        workspace_show_path(s->call, &s->call->text, path);
        buf_puts(&s->call->text, ": a binary file matches\n");
        s->matches++;
    }
}

static int search_batch(struct search *s, struct error *err)
{
    struct sieve *sieve = &s->sieve;
    int result = sieve_shake(sieve, err);
    for (size_t i = 0; result == 0 && i < sieve->count && !is_full(s) && !is_out_of_time(s); i++)
        if ((s->content = sieve->files[i].content).size)
            search_file(s, sieve->paths[i]);
    sieve_empty(sieve);
    return result;
}

static int add_to_batch(struct search *s, const struct entry *entry, struct error *err)
{
    bool is_searched = entry->mode != MODE_LINK && entry->size;
    return is_searched && sieve_add(&s->sieve, entry) ? search_batch(s, err) : 0;
}

static bool is_wanted(const struct search *s, const char *folder, const char *path)
{
    for (size_t i = 0; i < s->globs.count; i++) {
        const char *glob = s->globs.items[i];
        if (wildcard_match(glob, strchr(glob, '/') ? path : path_name(path)) ||
            (*folder && wildcard_match(glob, path + strlen(folder) + 1)))
            return !s->excludes;
    }
    return s->excludes || !s->globs.count;
}

static int search_path(struct search *s, const char *path, struct error *err)
{
    struct tool_call *call = s->call;
    const struct entry *entry = view_find(&call->view, path);
    if (!entry && !workspace_has_folder(call, path))
        return workspace_missing(call, path, err);
    if (entry && add_to_batch(s, entry, err) < 0)
        return -1;
    for (struct view_walk walk = view_walk(&call->view, path);
         !is_full(s) && !is_out_of_time(s) && (entry = view_next(&walk));)
        if (is_wanted(s, path, entry->path) && add_to_batch(s, entry, err) < 0)
            return -1;
    if (search_batch(s, err) < 0)
        return -1;
    if (is_full(s) || is_out_of_time(s))
        buf_printf(
            &call->text,
            "[The search stopped early, after %zu matches. Narrow the pattern or the path.]\n",
            s->matches);
    else if (!s->matches)
        buf_puts(&call->text, "No matches.\n");
    if (s->gave_up)
        buf_printf(&call->text, "[The pattern was too costly to try on %zu lines. Simplify it.]\n",
                   s->gave_up);
    return 0;
}

static int compile(struct search *s, struct error *err)
{
    struct buf pattern = {0};
    int code;
    PCRE2_SIZE where;
    json_bytes(&pattern, json_string(s->call->arguments, "pattern", ""));
    pcre2_compile_context *settings = pcre2_compile_context_create(NULL);
    pcre2_set_newline(settings, PCRE2_NEWLINE_ANYCRLF);
    s->code = pcre2_compile(
        (PCRE2_SPTR)pattern.data, pattern.size,
        PCRE2_MULTILINE | PCRE2_UTF | PCRE2_MATCH_INVALID_UTF |
            (json_bool(s->call->arguments, "ignore_case", false) ? PCRE2_CASELESS : 0),
        &code, &where, settings);
    pcre2_compile_context_free(settings);
    /* A file in which nothing matches has no line that does. */
    bool by_whole_file = !strstr(pattern.data, "(?") && !strstr(pattern.data, "\\A") &&
                         !strcasestr(pattern.data, "\\z") && !strstr(pattern.data, "[^");
    buf_release(&pattern);
    if (!s->code) {
        char why[200];
        pcre2_get_error_message(code, (PCRE2_UCHAR *)why, sizeof why);
        return error_set(
            err, ERR_USAGE,
            "Put a backslash before characters such as ( [ * that are meant literally.",
            "the pattern is not valid at offset %zu: %s", where, why);
    }
    pcre2_jit_compile(s->code, PCRE2_JIT_COMPLETE);
    s->match = pcre2_match_data_create(1, NULL);
    s->limits = pcre2_match_context_create(NULL);
    pcre2_set_match_limit(s->limits, 2000000);
    pcre2_set_heap_limit(s->limits, 16 * KIB);
    s->sieve.blobs = s->call->blobs;
    s->sieve.code = by_whole_file ? s->code : NULL;
    s->sieve.limits = s->limits;
    return 0;
}

static int name_paths(struct tool_call *call, struct list *paths, struct error *err)
{
    const char *given = json_string(call->arguments, "path", "");
    return workspace_name(paths, workspace_resolve(call, given, err), err);
}

static int run(struct tool_call *call, const atomic_bool *cancelled, struct error *err)
{
    const char *glob = json_string(call->arguments, "glob", "");
    struct search s = {.call = call,
                       .cancelled = cancelled,
                       .excludes = *glob == '!',
                       .context =
                           (size_t)MIN(json_count(call->arguments, "context", 0), CONTEXT_MOST),
                       .deadline = clock_steady() + SEARCH_S};
    if (*glob)
        wildcard_expand(&s.globs, glob + s.excludes);
    char *path = workspace_resolve(call, json_string(call->arguments, "path", ""), err);
    int result = path && compile(&s, err) == 0 ? search_path(&s, path, err) : -1;
    pcre2_code_free(s.code);
    pcre2_match_data_free(s.match);
    pcre2_match_context_free(s.limits);
    list_release(&s.globs);
    free(path);
    return result;
}

const struct tool_kind grep_tool = {.name = "grep",
                                    .subject = "pattern",
                                    .name_paths = name_paths,
                                    .only_reads = true,
                                    .max_bytes = FILE_TOOL_BYTES,
                                    .run = run};
