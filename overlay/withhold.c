#include "overlay/withhold.h"

#include <ctype.h>

#include "base/credential_files.h"
#include "base/text.h"

/* Returns true for a literal path, and for a wildcard pattern that looks like a credential's
 * name. */
static bool names_credentials(const char *pattern)
{
    struct buf sample = {0};
    bool is_literal = true, has_set = false;
    for (const char *at = pattern; *at; at++) {
        bool is_wild = *at == '*' || *at == '?';
        is_literal &= !is_wild;
        has_set |= *at == '[';
        at += *at == '\\' && at[1];
        buf_putc(&sample, is_wild ? 'x' : *at);
    }
    const char *text = buf_text(&sample);
    bool names = !has_set && (is_literal || credential_path(text) || ends_with(text, ".pem"));
    buf_release(&sample);
    return names;
}

bool withhold_is_lifted(const struct ignore *include, const char *path)
{
    if (!include || !ignore_covers(include, path))
        return false;
    for (size_t i = 0; i < include->count; i++) {
        const struct ignore one = {.rules = &include->rules[i], .count = 1};
        const char *pattern = one.rules->pattern;
        if (credential_folder(pattern)) {
            if (ignore_covers(&one, path))
                return true;
        } else if (names_credentials(pattern) && ignore_matches(&one, path, false)) {
            return true;
        }
    }
    return false;
}

/* Patterns are lines of UTF-8, so any other byte becomes a wildcard. With `with_set`, one letter is
 * written as "[x]", so that the pattern does not count as a literal path. */
static void add_pattern(struct buf *out, const char *path, bool with_set)
{
    bool is_utf8 = utf8_valid(path, strlen(path));
    buf_putc(out, '/');
    for (const unsigned char *at = (const unsigned char *)path; *at; at++) {
        if (with_set && isalnum(*at)) {
            buf_printf(out, "[%c]", *at);
            with_set = false;
        } else if (*at == '\n' || *at == '\r' || (*at >= 0x80 && !is_utf8)) {
            buf_putc(out, '?');
        } else {
            buf_printf(out, strchr("\\*?[ ", *at) ? "\\%c" : "%c", *at);
        }
    }
}

char *withhold_unlifting_pattern(const char *path)
{
    struct buf pattern = {0};
    add_pattern(&pattern, path, true);
    return buf_detach(&pattern);
}

void withhold_add_rules(struct buf *rules, const struct list *paths)
{
    for (size_t i = 0; i < paths->count; i++) {
        add_pattern(rules, paths->items[i], false);
        buf_putc(rules, '\n');
    }
}
