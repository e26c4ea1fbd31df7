#include "overlay/dependencies.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"

static const char *const markers[] = {"pyvenv.cfg", "conda-meta/history"};

void dependencies_add_inputs(struct inputs *inputs, const char *folder)
{
    for (size_t i = 0; i < COUNT(markers); i++)
        inputs_add_existence(inputs, folder, markers[i]);
}

bool dependencies_is_folder(int parent, const char *name, bool is_ignored)
{
    bool found =
        is_ignored && (streq(path_name(name), "node_modules") || streq(path_name(name), ".venv"));
    for (size_t i = 0; !found && i < COUNT(markers); i++) {
        char *marker = path_join(name, markers[i]);
        found = faccessat(parent, marker, F_OK, 0) == 0;
        free(marker);
    }
    return found;
}

void dependencies_find_hoisted(const char *project, const char *prefix, struct list *found)
{
    static const char *const names[] = {"node_modules", ".venv", "venv"};
    struct list levels = {0};
    struct buf up = {0};
    list_split(&levels, prefix, '/');
    for (size_t level = 0; level < levels.count; level++) {
        buf_puts(&up, "../");
        for (size_t i = 0; i < COUNT(names); i++) {
            struct stat status;
            char *path = xformat("%s/%s%s", project, up.data, names[i]);
            if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode) &&
                dependencies_is_folder(AT_FDCWD, path, true))
                list_take(found, xformat("%s%s", up.data, names[i]));
            free(path);
        }
    }
    list_release(&levels);
    buf_release(&up);
}
