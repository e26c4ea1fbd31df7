#include "vm/guest/sync/virtualenv.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

bool virtualenv_exists(int folder)
{
    struct stat status;
    return faccessat(folder, "pyvenv.cfg", F_OK, 0) == 0 &&
           fstatat(folder, "bin/python", &status, AT_SYMLINK_NOFOLLOW) == 0;
}

bool virtualenv_fills_folder(int folder)
{
    static const char parts[] = "/bin/etc/include/lib/lib64/man/share/pyvenv.cfg/.gitignore/.lock/"
                                "CACHEDIR.TAG/";
    struct list names = {0};
    bool has_only_parts = folder_list(folder, &names) == 0;
    for (size_t i = 0; has_only_parts && i < names.count; i++) {
        char *part = xformat("/%s/", names.items[i]);
        has_only_parts = strstr(parts, part);
        free(part);
    }
    list_release(&names);
    return has_only_parts;
}

int virtualenv_write_gitignore(int folder, bool fills_folder)
{
    static const char own_files[] = "/bin/\n/include/\n/lib/\n/lib64\n/pyvenv.cfg\n/.gitignore\n";
    const char *rules = fills_folder ? "*\n" : own_files;
    return file_create_at(folder, ".gitignore", 0644, rules, strlen(rules));
}
