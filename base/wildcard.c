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

/* The `]` that closes the set which opens at `at`, or NULL. */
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

/* A slash in a set ends no name, and an escaped one does. NULL if a set is not closed. */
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

/* Compares the first name of each. Gives where the pattern's ends, or NULL if they differ. */
static const char *match_name(const char *pattern, const char *path)
{
    char wanted[1024], name[256];
    const char *end = pattern + strcspn(pattern, "*?[\\/");
    size_t name_size = strcspn(path, "/");
    if (!*end || *end == '/')
        return (size_t)(end - pattern) == name_size && !memcmp(pattern, path, name_size) ? end
                                                                                         : NULL;
    if (!(end = name_end(end)) || end - pattern >= (long)sizeof wanted || name_size >= sizeof name)
        return NULL;
    *(char *)mempcpy(wanted, pattern, (size_t)(end - pattern)) = '\0';
    *(char *)mempcpy(name, path, name_size) = '\0';
    return fnmatch(wanted, name, 0) == 0 ? end : NULL;
}

bool wildcard_match(const char *pattern, const char *path)
{
    /* Only the last `**` is ever gone back to, so the time stays quadratic at worst. */
    const char *retry_pattern = NULL, *retry_path = NULL, *end;
    while (path) {
        if (pattern && is_any_depth(pattern)) {
            if (!(pattern = next_name(pattern)))
                return true;
            retry_pattern = pattern;
            retry_path = path;
        } else if (pattern && (end = match_name(pattern, path))) {
            pattern = next_name(end);
            path = next_name(path);
        } else if (retry_pattern) {
            pattern = retry_pattern;
            path = retry_path = next_name(retry_path);
        } else {
            return false;
        }
    }
    return !pattern;
}

/* The first `{` of an innermost pair that has a comma in it, or NULL. */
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
