#include "vm/drivers/local/user_paths.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"

char *user_home(void)
{
    const char *home = getenv("HOME");
    char *real = realpath(home ? home : "/root", NULL);
    return real ? real : xstrdup("/nonexistent");
}

char *user_go_settings(void)
{
    const char *named = getenv("GOENV");
    return named && *named ? xstrdup(named) : path_in_home("XDG_CONFIG_HOME", ".config", "go/env");
}

char *user_variable(const char *name)
{
    const char *set = getenv(name);
    if (set || (!starts_with(name, "GO") && !starts_with(name, "CGO_")))
        return xstrdup(set);
    struct buf settings = {0};
    char *file = user_go_settings(), *start = xformat("\n%s=", name);
    buf_putc(&settings, '\n');
    file_read_at(AT_FDCWD, file, O_NONBLOCK, 64 * KIB, &settings);
    const char *line = strstr(settings.data, start);
    char *value = line ? xmemdup(line + strlen(start), strcspn(line + strlen(start), "\n")) : NULL;
    free(start);
    free(file);
    buf_release(&settings);
    return value;
}

/* Appends `rest` to `path`, of which it takes ownership. ".." is resolved lexically, because the
 * component before it may be a file. */
static char *append(char *path, const char *rest)
{
    struct list names = {0};
    while (strlen(path) > 1 && ends_with(path, "/"))
        path[strlen(path) - 1] = '\0';
    list_split(&names, rest, '/');
    for (size_t i = 0; i < names.count; i++) {
        char *next =
            streq(names.items[i], "..") ? path_parent(path) : path_join(path, names.items[i]);
        free(path);
        path = next;
    }
    list_release(&names);
    return path;
}

static char *expand(const char *location, const char *option)
{
    const char *rest = location + strcspn(location, "/");
    char *name = *location == '~' ? xstrdup("HOME") : xmemdup(location + 1, rest - location - 1);
    char *whole = user_variable(name), *path = NULL;
    const char *value = whole;
    if (value && option && (value = strstr(value, option)))
        value += strlen(option);
    /* GOPATH and CONDA_PKGS_DIRS are lists, whose first entry holds the cache. */
    if (value && *value == '/')
        path = append(xmemdup(value, strcspn(value, option ? " " : ":,")), rest);
    free(whole);
    free(name);
    return path;
}

char *user_location(const char *location)
{
    return expand(location, NULL);
}

/* Returns `path` if it is a folder. Otherwise frees it and returns NULL. */
static char *if_folder(char *path)
{
    struct stat status;
    if (path && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return path;
    free(path);
    return NULL;
}

/* Not every tool obeys the XDG variables, so the path under the home is tried too. */
static char *default_cache(const char *default_path)
{
    static const char *const bases[][2] = {
        {".cache", "$XDG_CACHE_HOME"}, {".local/share", "$XDG_DATA_HOME"}, {NULL, "~"}};
    char *found = NULL;
    for (size_t i = 0; !found && i < COUNT(bases); i++) {
        const char *rest = bases[i][0] ? path_inside(default_path, bases[i][0]) : default_path;
        char *base = rest ? user_location(bases[i][1]) : NULL;
        found = base ? if_folder(append(base, rest)) : NULL;
    }
    return found;
}

char *user_cache(const struct toolchain_cache *cache)
{
    struct list locations = {0};
    char *moved = NULL;
    box_toolchain_words(&locations, cache->overrides);
    for (size_t i = 0; !moved && i < locations.count; i++)
        moved = expand(locations.items[i], cache->option);
    list_release(&locations);
    return moved ? if_folder(moved) : default_cache(cache->path);
}
