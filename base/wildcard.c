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

/* Compares the first name of each. */
static bool name_matches(const char *pattern, const char *path)
{
    char wanted[1024], name[256];
    size_t wanted_size = strcspn(pattern, "/"), name_size = strcspn(path, "/");
    if (strcspn(pattern, "*?[\\/") == wanted_size)
        return wanted_size == name_size && !memcmp(pattern, path, name_size);
    if (wanted_size >= sizeof wanted || name_size >= sizeof name)
        return false;
    *(char *)mempcpy(wanted, pattern, wanted_size) = '\0';
    *(char *)mempcpy(name, path, name_size) = '\0';
    return fnmatch(wanted, name, 0) == 0;
}

bool wildcard_match(const char *pattern, const char *path)
{
    /* Only the last `**` is ever gone back to, so the time stays quadratic at worst. */
    const char *retry_pattern = NULL, *retry_path = NULL;
    while (path) {
        if (pattern && is_any_depth(pattern)) {
            if (!(pattern = next_name(pattern)))
                return true;
            retry_pattern = pattern;
            retry_path = path;
        } else if (pattern && name_matches(pattern, path)) {
            pattern = next_name(pattern);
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

void wildcard_expand(struct list *patterns, const char *pattern)
{
    const char *close = strchr(pattern, '}');
    const char *open = close ? memrchr(pattern, '{', (size_t)(close - pattern)) : NULL;
    if (!open || !memchr(open, ',', (size_t)(close - open)) || strlen(pattern) > 1024) {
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
