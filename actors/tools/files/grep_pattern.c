#include "actors/tools/files/grep_pattern.h"

#include <ctype.h>

#include "base/text.h"

static pcre2_code *compile(const struct buf *text, uint32_t options, int *code, size_t *where)
{
    pcre2_compile_context *settings = pcre2_compile_context_create(NULL);
    pcre2_set_newline(settings, PCRE2_NEWLINE_ANYCRLF);
    pcre2_code *compiled = pcre2_compile((PCRE2_SPTR)buf_text(text), text->size,
                                         options | PCRE2_MULTILINE, code, where, settings);
    pcre2_compile_context_free(settings);
    if (compiled)
        pcre2_jit_compile(compiled, PCRE2_JIT_COMPLETE);
    return compiled;
}

int pattern_compile(struct pattern *pattern, const struct buf *text, uint32_t options,
                    struct error *err)
{
    int code;
    size_t where;
    pattern->for_utf8 = compile(text, options | PCRE2_UTF | PCRE2_MATCH_INVALID_UTF, &code, &where);
    if (!pattern->for_utf8) {
        char why[200];
        pcre2_get_error_message(code, (PCRE2_UCHAR *)why, sizeof why);
        return error_set(
            err, ERR_USAGE,
            "Put a backslash before characters such as ( [ * that are meant literally.",
            "the pattern is not valid at offset %zu: %s", where, why);
    }
    pattern->for_bytes = compile(text, options, &code, &where);
    pattern->limits = pcre2_match_context_create(NULL);
    pcre2_set_match_limit(pattern->limits, 2000000);
    pcre2_set_heap_limit(pattern->limits, 16 * KIB);
    const char *source = buf_text(text);
    pattern->fits_whole_file = !strstr(source, "(?") && !strstr(source, "\\A") &&
                               !strcasestr(source, "\\z") && !strstr(source, "[^");
    return 0;
}

/* Skips ASCII 32 bytes at a time. Most source code is ASCII, and this runs on every byte that grep
 * reads. */
static size_t ascii_prefix(const char *bytes, size_t size)
{
    size_t at = 0;
    for (uint64_t words[4]; at + sizeof words <= size; at += sizeof words) {
        memcpy(words, bytes + at, sizeof words);
        if ((words[0] | words[1] | words[2] | words[3]) & 0x8080808080808080)
            break;
    }
    return at;
}

const pcre2_code *pattern_code_for(const struct pattern *pattern, const struct buf *content)
{
    size_t skip = ascii_prefix(buf_text(content), content->size);
    if (pattern->for_bytes && !utf8_valid(buf_text(content) + skip, content->size - skip))
        return pattern->for_bytes;
    return pattern->for_utf8;
}

void pattern_release(struct pattern *pattern)
{
    pcre2_code_free(pattern->for_utf8);
    pcre2_code_free(pattern->for_bytes);
    pcre2_match_context_free(pattern->limits);
}

struct branch {
    struct buf run, longest; /* runs of literal characters outside any group */
};

static void end_run(struct branch *branch)
{
    if (branch->run.size > branch->longest.size) {
        buf_resize(&branch->longest, 0);
        buf_puts(&branch->longest, branch->run.data);
    }
    buf_resize(&branch->run, 0);
}

/* Returns the closing bracket of a character class, or the pattern's last character. */
static const char *class_end(const char *at)
{
    at += at[1] == '^';
    at += at[1] == ']';
    while (at[1] && at[1] != ']')
        at += at[1] == '\\' && at[2] ? 2 : 1;
    return at + (at[1] == ']');
}

/* Reads up to the end, or to a | outside any group. Returns NULL at an escape that takes an
 * argument. */
static const char *read_branch(const char *at, struct branch *branch)
{
    for (int depth = 0; *at && (*at != '|' || depth); at++) {
        bool is_escaped = *at == '\\' && at[1];
        at += is_escaped;
        if (is_escaped && isalnum((uint8_t)*at) && !strchr("bBdDsSwWtnrAzZ", *at))
            return NULL;
        bool is_plain = is_escaped ? ispunct((uint8_t)*at) : !strchr("[()?*+{.^$|", *at);
        if (is_plain && !depth && isprint((uint8_t)*at)) {
            buf_putc(&branch->run, tolower((uint8_t)*at));
            continue;
        }
        if (!is_escaped && strchr("?*{", *at) && branch->run.size)
            buf_resize(&branch->run, branch->run.size - 1);
        end_run(branch);
        if (is_escaped)
            continue;
        depth += (*at == '(') - (*at == ')');
        if (*at == '[') {
            at = class_end(at);
        } else if (*at == '{') {
            at += strspn(at + 1, "0123456789, ");
            at += at[1] == '}';
        }
    }
    end_run(branch);
    return at;
}

void pattern_required_texts(const char *pattern, struct list *texts)
{
    bool is_certain = !strstr(pattern, "(?") && !strstr(pattern, "(*") && !strstr(pattern, "[:");
    for (const char *at = pattern; is_certain; at++) {
        struct branch branch = {0};
        at = read_branch(at, &branch);
        is_certain = at && branch.longest.size;
        list_add(texts, buf_text(&branch.longest));
        buf_release(&branch.run);
        buf_release(&branch.longest);
        if (is_certain && !*at)
            return;
    }
    list_release(texts);
}
