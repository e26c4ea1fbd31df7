#include "base/wildcard.h"

#include <fnmatch.h>

static const char *next_name(const char *path)
{
    const char *slash = strchr(path, '/');
    return slash ? slash + 1 : NULL;
}

static bool is_any_depth(const char *pattern)
{
    size_t stars = strspn(pattern, "*");
    return stars >= 2 && (!pattern[stars] || pattern[stars] == '/');
}

/* Returns the `]` that closes the set which opens at `at`, or NULL. */
static const char *set_end(const char *at)
{
    const char *first = at + 1 + (at[1] == '!' || at[1] == '^');
    for (at = first; *at; at++) {
        const char *class_end = at[0] == '[' && at[1] == ':' ? strchr(at, ']') : NULL;
        if (*at == ']' && at > first)
            return at;
        if (class_end && class_end[-1] == ':')
            at = class_end;
        else
            at += *at == '\\' && at[1];
    }
    return NULL;
}

/* Returns the end of the pattern's first component, or NULL if a set is not closed. A slash inside
 * a set does not end the component, but an escaped slash does. */
static const char *name_end(const char *at)
{
    for (; *at && *at != '/' && !(at[0] == '\\' && at[1] == '/'); at++) {
        if (*at != '[')
            at += *at == '\\' && at[1];
        else if (!(at = set_end(at)))
            return NULL;
    }
    return at;
}

/* Matches the first component of the pattern against that of the path. Returns the end of the
 * pattern's component, or NULL if they do not match. */
static const char *match_name(const char *pattern, const char *path)
{
    char wanted[1024], name[256];
    const char *end = pattern + strcspn(pattern, "*?[\\/");
    size_t name_size = strcspn(path, "/");
    if (!*end || *end == '/') {
        bool is_equal = (size_t)(end - pattern) == name_size && !memcmp(pattern, path, name_size);
        return is_equal ? end : NULL;
    }
    end = name_end(end);
    if (!end || end - pattern >= (long)sizeof wanted || name_size >= sizeof name)
        return NULL;
    *(char *)mempcpy(wanted, pattern, (size_t)(end - pattern)) = '\0';
    *(char *)mempcpy(name, path, name_size) = '\0';
    return fnmatch(wanted, name, 0) == 0 ? end : NULL;
}

bool wildcard_match(const char *pattern, const char *path)
{
    /* Backtracking returns only to the last `**`, so the time is quadratic at worst. */
    const char *retry_pattern = NULL, *retry_path = NULL, *end;
    while (path) {
        if (pattern && is_any_depth(pattern)) {
            pattern = next_name(pattern);
            if (!pattern)
                return true;
            retry_pattern = pattern;
            retry_path = path;
        } else if (pattern && (end = match_name(pattern, path))) {
            pattern = next_name(end);
            path = next_name(path);
        } else if (retry_pattern) {
            pattern = retry_pattern;
            retry_path = next_name(retry_path);
            path = retry_path;
        } else {
            return false;
        }
    }
    return !pattern;
}

/* Finds the first innermost {...} that has a comma. Returns its `{` and sets *close, or returns
 * NULL. */
static const char *find_choice(const char *pattern, const char **close)
{
    for (; (*close = strchr(pattern, '}')); pattern = *close + 1) {
        const char *open = memrchr(pattern, '{', (size_t)(*close - pattern));
        if (open && memchr(open, ',', (size_t)(*close - open)))
            return open;
    }
    return NULL;
}

void wildcard_expand(struct list *patterns, const char *pattern)
{
    const char *close, *open = find_choice(pattern, &close);
    if (!open || strlen(pattern) > 1024) {
        list_add(patterns, pattern);
        return;
    }
    for (const char *at = open + 1; at <= close && patterns->count < 256;) {
        int size = (int)strcspn(at, ",}");
        char *one = xformat("%.*s%.*s%s", (int)(open - pattern), pattern, size, at, close + 1);
        wildcard_expand(patterns, one);
        free(one);
        at += size + 1;
    }
}
