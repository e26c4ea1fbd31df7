#include "vm/guest/sync/open_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"

static char *key_of(uint64_t inode, const char *name)
{
    return xformat("%llu/%s", (unsigned long long)inode, name);
}

/* The permissions of a link in /proc/PID/fd show whether the file was opened for writing. */
static void add_descriptor(struct map *files, int folder, const char *number)
{
    struct stat link, file;
    char target[4 * KIB] = "";
    if (fstatat(folder, number, &link, AT_SYMLINK_NOFOLLOW) < 0 || !(link.st_mode & S_IWUSR) ||
        fstatat(folder, number, &file, 0) < 0 || !S_ISREG(file.st_mode) ||
        readlinkat(folder, number, target, sizeof target - 1) < 0)
        return;
    char *key = key_of(file.st_ino, path_name(target));
    map_add(files, key);
    free(key);
}

static void add_process(struct map *files, const char *pid)
{
    struct list numbers = {0};
    char *path = xformat("/proc/%s/fd", pid);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    folder_list(folder, &numbers);
    for (size_t i = 0; i < numbers.count; i++)
        add_descriptor(files, folder, numbers.items[i]);
    close_fd(&folder);
    list_release(&numbers);
    free(path);
}

void open_files_find(struct map *files)
{
    struct list names = {0};
    int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    folder_list(proc, &names);
    for (size_t i = 0; i < names.count; i++)
        if (strtol(names.items[i], NULL, 10) > 1)
            add_process(files, names.items[i]);
    close_fd(&proc);
    list_release(&names);
}

bool open_files_has(const struct map *files, uint64_t inode, const char *name)
{
    char *key = key_of(inode, name);
    bool has = map_get(files, key);
    free(key);
    return has;
}
