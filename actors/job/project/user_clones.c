#include "actors/job/project/user_clones.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "store/job_size.h"
#include "store/storage.h"

/* A job holds a clone only once it has its base, which is long before this. */
#define UNUSED_AFTER_S 86400
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

char *user_clones_folder(const struct store *store, const char *account)
{
    struct hash hash = hash_of(account, strlen(account));
    return xformat("%s/" USER_CLONES "/%.24s", store->folder, hash_hex(&hash).text);
}

static int64_t size_at(int parent, const char *name)
{
    struct stat status;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return 0;
    if (!S_ISDIR(status.st_mode))
        return status.st_size;
    struct list names = {0};
    int64_t bytes = 0;
    int folder = openat(parent, name, FOLDER_FLAGS);
    if (folder >= 0 && folder_list(folder, &names) == 0)
        for (size_t i = 0; i < names.count; i++)
            bytes += size_at(folder, names.items[i]);
    list_release(&names);
    close_fd(&folder);
    return bytes;
}

cJSON *user_clones_measure(const struct snapshot *snapshot)
{
    cJSON *sizes = cJSON_CreateObject();
    const cJSON *repository;
    json_set_number(sizes, "files", snapshot->tree ? (double)snapshot->tree->bytes : 0);
    cJSON_ArrayForEach(repository, snapshot->repositories) {
        const char *path = json_string(repository, "source", NULL);
        if (job_size_clone_name(path))
            json_set_number(sizes, job_size_clone_name(path), (double)size_at(AT_FDCWD, path));
    }
    return sizes;
}

/* A fetch holds the folder's lock, and renews its time. */
static void remove_if_old(int top, const char *name)
{
    struct stat status;
    int clone = openat(top, name, FOLDER_FLAGS);
    bool is_old = clone >= 0 && flock(clone, LOCK_EX | LOCK_NB) == 0 &&
                  fstat(clone, &status) == 0 &&
                  (double)status.st_mtime < clock_wall() - UNUSED_AFTER_S;
    int parent = is_old ? folder_open_parent(top, name, false) : -1;
    if (parent >= 0 && folder_remove_at(parent, path_name(name)) < 0)
        log_warn("cannot remove the unused clone %s: %s", name, strerror(errno));
    close_fd(&parent);
    close_fd(&clone);
}

static void remove_of_user(int top, const char *user, const struct map *held)
{
    struct list clones = {0};
    int folder = openat(top, user, FOLDER_FLAGS);
    if (folder >= 0 && folder_list(folder, &clones) == 0) {
        for (size_t i = 0; i < clones.count; i++) {
            char *name = path_join(user, clones.items[i]);
            if (!map_get(held, name))
                remove_if_old(top, name);
            free(name);
        }
    }
    list_release(&clones);
    close_fd(&folder);
}

int user_clones_remove_unused(struct store *store, struct error *err)
{
    struct list users = {0};
    struct map held = {0};
    char *path = path_join(store->folder, USER_CLONES);
    int top = open(path, FOLDER_FLAGS), result = 0;
    if (top >= 0 && folder_list(top, &users) == 0)
        result = storage_list_clones(store, &held, err);
    for (size_t i = 0; result == 0 && i < users.count; i++)
        remove_of_user(top, users.items[i], &held);
    map_release(&held, NULL);
    list_release(&users);
    close_fd(&top);
    free(path);
    return result;
}
