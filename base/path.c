#include "base/path.h"

#include <ctype.h>
#include <strings.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/strlist.h"

char *path_join(const char *folder, const char *name)
{
    if (!*folder || *name == '/')
        return xstrdup(name);
    char *path = xrealloc(NULL, strlen(folder) + strlen(name) + 2), *end = stpcpy(path, folder);
    if (*name && end[-1] != '/')
        *end++ = '/';
    memcpy(end, name, strlen(name) + 1);
    return path;
}

char *path_tidy(const char *path)
{
    struct buf out = {0};
    /* The size of the part that ".." cannot remove: the root, or leading ".."s. */
    size_t fixed = *path == '/';
    buf_add(&out, path, fixed);
    for (size_t size; *path; path += size + (path[size] == '/')) {
        size = strcspn(path, "/");
        bool is_up = size == 2 && starts_with(path, "..");
        if (is_up && out.size > fixed) {
            const char *slash = strrchr(out.data, '/');
            buf_resize(&out, MAX(slash ? (size_t)(slash - out.data) : 0, fixed));
        } else if (size && (size != 1 || *path != '.') && !(is_up && *buf_text(&out) == '/')) {
            buf_puts(&out, out.size && !ends_with(out.data, "/") ? "/" : "");
            buf_add(&out, path, size);
            fixed = is_up ? out.size : fixed;
        }
    }
    return buf_detach(&out);
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_parent(const char *path)
{
    size_t size = (size_t)(path_name(path) - path);
    return xmemdup(path, size > 1 ? size - 1 : size);
}

const char *path_inside(const char *path, const char *folder)
{
    size_t size = strlen(folder);
    if (strncmp(path, folder, size) != 0)
        return NULL;
    if (!size || !path[size] || folder[size - 1] == '/')
        return path + size;
    return path[size] == '/' ? path + size + 1 : NULL;
}

char *path_fold_case(char *path)
{
    for (char *at = path; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return path;
}

/* HFS+ ignores these code points when it compares names. */
static bool is_ignorable(const uint8_t *at, size_t left)
{
    if (left < 3)
        return false;
    unsigned code = (unsigned)at[0] << 16 | (unsigned)at[1] << 8 | at[2];
    return (code >= 0xe2808c && code <= 0xe2808f) || (code >= 0xe280aa && code <= 0xe280ae) ||
           (code >= 0xe281aa && code <= 0xe281af) || code == 0xefbbbf;
}

bool path_is_git_name(const char *name, size_t size)
{
    char kept[8] = "";
    size_t count = 0;
    /* NTFS drops trailing dots and spaces, and gives ".git" the short name "git~1". */
    while (size && (name[size - 1] == '.' || name[size - 1] == ' '))
        size--;
    for (size_t i = 0; i < size && count < sizeof kept - 1; i++) {
        if (is_ignorable((const uint8_t *)name + i, size - i))
            i += 2;
        else
            kept[count++] = name[i];
    }
    return !strcasecmp(kept, ".git") || !strcasecmp(kept, "git~1");
}

const char *path_problem(const char *path)
{
    if (*path == '/')
        return "is absolute";
    if (strlen(path) > LIMIT_PATH)
        return "is longer than 4,000 bytes";
    for (;;) {
        size_t size = strcspn(path, "/");
        if (size == 2 && starts_with(path, ".."))
            return "has \"..\" in it";
        if (size == 0 || (size == 1 && *path == '.'))
            return "has an empty part";
        if (size > 255)
            return "has a part longer than 255 bytes";
        if (path_is_git_name(path, size))
            return "lies in .git";
        if (!path[size])
            return NULL;
        path += size + 1;
    }
}

static bool needs_escape(uint8_t byte)
{
    return byte < ' ' || byte >= 0x7f || byte == '"' || byte == '\\';
}

void path_quote(struct buf *out, const char *prefix, const char *path)
{
    static const char special[] = "\a\b\t\n\v\f\r\"\\", letters[] = "abtnvfr\"\\";
    const char *at = path;
    while (*at && !needs_escape((uint8_t)*at))
        at++;
    if (!*at) {
        buf_printf(out, "%s%s", prefix, path);
        return;
    }
    buf_printf(out, "\"%s", prefix);
    for (at = path; *at; at++) {
        const char *known = strchr(special, *at);
        if (known)
            buf_printf(out, "\\%c", letters[known - special]);
        else if (needs_escape((uint8_t)*at))
            buf_printf(out, "\\%03o", (uint8_t)*at);
        else
            buf_putc(out, *at);
    }
    buf_putc(out, '"');
}

char *path_absolute(const char *folder, const char *path)
{
    const char *home = getenv("HOME");
    char *working = folder ? NULL : getcwd(NULL, 0);
    if (!folder)
        folder = working ? working : "";
    char *joined =
        home && starts_with(path, "~/") ? path_join(home, path + 2) : path_join(folder, path);
    struct list names = {0};
    struct buf clean = {0};
    list_split(&names, joined, '/');
    for (size_t i = 0; i < names.count; i++)
        if (!streq(names.items[i], "."))
            buf_printf(&clean, "/%s", names.items[i]);
    buf_puts(&clean, clean.size ? "" : "/");
    list_release(&names);
    free(joined);
    free(working);
    return buf_detach(&clean);
}

char *path_in_home(const char *variable, const char *fallback, const char *name)
{
    const char *folder = getenv(variable), *home = getenv("HOME");
    if (folder && *folder == '/')
        return path_join(folder, name);
    return xformat("%s/%s/%s", home ? home : "", fallback, name);
}
