#include "actors/events/feed_sockets.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"

#define FOLDER "feeds"
/* A newer socket may refuse a connection because its process is about to listen. */
#define MIN_STALE_S 10

int feed_sockets_open(const struct store *store, bool creates)
{
    char *path = path_join(store->folder, FOLDER);
    if (creates)
        mkdir(path, 0700);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(path);
    return folder;
}

static bool is_old(int folder, const char *name)
{
    struct stat status;
    return fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           clock_wall() - (double)status.st_mtime > MIN_STALE_S;
}

int feed_sockets_connect(int folder, const char *name)
{
    int socket = socket_in_folder(folder, name, false);
    if (socket < 0 && errno == ECONNREFUSED && is_old(folder, name))
        unlinkat(folder, name, 0);
    return socket;
}

void feed_sockets_sweep(int folder)
{
    struct list names = {0};
    folder_list(folder, &names);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        int socket = is_old(folder, name) ? feed_sockets_connect(folder, name) : -1;
        close_fd(&socket);
    }
    list_release(&names);
}
