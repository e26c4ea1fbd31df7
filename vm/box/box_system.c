#include "vm/box/box_system.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "vm/box/box_layout.h"
#include "vm/box/box_toolchains.h"

const char *const box_system_folders[] = {"/usr",   "/bin",   "/sbin", "/lib",
                                          "/lib32", "/lib64", NULL};

void box_system_list_settings(struct list *paths)
{
    struct list wanted = {0}, present = {0};
    int etc = open("/etc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    folder_list(etc, &present);
    for (const struct toolchain *row = box_toolchains; row->name; row++)
        box_toolchain_words(&wanted, row->etc);
    for (size_t i = 0; i < wanted.count; i++) {
        if (strchr(wanted.items[i], '/'))
            list_take(paths, path_join("/etc", wanted.items[i]));
        for (size_t j = 0; j < present.count; j++)
            if (fnmatch(wanted.items[i], present.items[j], 0) == 0)
                list_take(paths, path_join("/etc", present.items[j]));
    }
    close_fd(&etc);
    list_release(&wanted);
    list_release(&present);
}

/* Returns where process 1 finds the path, or NULL if it cannot. */
static char *source_in_box(const char *real)
{
    if (path_inside(real, "/etc"))
        return xformat(BOX_LOWER "%s", real);
    return path_inside(real, "/usr") ? xstrdup(real) : NULL;
}

/* Bubblewrap parses the whole mount table for each mount, so process 1 makes most of these. */
static void add_settings(struct list *argv, struct list *mount_args)
{
    struct list paths = {0};
    box_system_list_settings(&paths);
    if (mount_args)
        list_add_all(argv, "--tmpfs", "/etc", "--ro-bind", "/etc", BOX_LOWER "/etc", NULL);
    for (size_t i = 0; i < paths.count; i++) {
        char *real = realpath(paths.items[i], NULL), *parent = path_parent(paths.items[i]);
        char *source = real && mount_args ? source_in_box(real) : NULL;
        /* If bubblewrap created a mount point's parents by itself, the sandbox's user could not
         * enter them. */
        if (real && !(source && streq(parent, "/etc")))
            list_add_all(argv, "--dir", parent, NULL);
        if (source)
            list_add_all(mount_args, BOX_SETTING, source, paths.items[i], NULL);
        else if (real)
            list_add_all(argv, "--ro-bind-try", real, paths.items[i], NULL);
        free(source);
        free(parent);
        free(real);
    }
    list_release(&paths);
}

void box_system_add(struct list *argv, struct list *mount_args)
{
    for (const char *const *folder = box_system_folders; *folder; folder++) {
        char target[256] = "";
        if (readlink(*folder, target, sizeof target - 1) > 0)
            list_add_all(argv, "--symlink", target, *folder, NULL);
        else
            list_add_all(argv, "--ro-bind-try", *folder, *folder, NULL);
    }
    add_settings(argv, mount_args);
    list_add_all(argv, "--proc", "/proc", "--dev", "/dev", "--perms", "1777", "--tmpfs", "/dev/shm",
                 NULL);
}
