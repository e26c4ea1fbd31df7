#include "vm/box/box_tree.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"

#define MAX_DEPTH 200
#define OPEN_FOLDER (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

static bool lacks_access(const struct stat *status, mode_t needed)
{
    return S_ISDIR(status->st_mode) && (status->st_mode & needed) != needed && geteuid() != 0;
}

/* Gives the owner full access to a folder. The caller restores the mode if it matters. */
static int open_unlocked(int parent, const char *name, const struct stat *status)
{
    if (lacks_access(status, 0700) &&
        fchmodat(parent, name, status->st_mode | 0700, AT_SYMLINK_NOFOLLOW) < 0)
        return -1;
    return openat(parent, name, OPEN_FOLDER);
}

struct walk {
    bool counts_all;
    int depth;
    struct box_tree_size *size;
};

static int measure_entry(struct walk *walk, int parent, const char *name, uint64_t path_sum);

static int measure_children(struct walk *walk, int fd, uint64_t path_sum)
{
    struct list names = {0};
    errno = ELOOP;
    int result = ++walk->depth > MAX_DEPTH ? -1 : folder_list(fd, &names);
    for (size_t i = 0; result == 0 && i < names.count; i++)
        result = measure_entry(walk, fd, names.items[i], path_sum);
    walk->depth--;
    list_release(&names);
    return result;
}

static int measure_folder(struct walk *walk, int parent, const char *name,
                          const struct stat *status, uint64_t path_sum)
{
    bool is_locked = lacks_access(status, 0500);
    if (is_locked && !walk->counts_all)
        return 0;
    uint64_t fingerprint = walk->size->fingerprint;
    int fd = is_locked ? open_unlocked(parent, name, status) : openat(parent, name, OPEN_FOLDER);
    if (fd < 0)
        return errno == ENOENT ? 0 : -1;
    int result = measure_children(walk, fd, path_sum);
    if (is_locked) {
        fchmod(fd, status->st_mode);
        walk->size->fingerprint = fingerprint;
    }
    close_fd(&fd);
    return result;
}

/* A missing entry is no error, because a running sandbox may have just removed it. */
static int measure_entry(struct walk *walk, int parent, const char *name, uint64_t path_sum)
{
    struct stat status;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT ? 0 : -1;
    path_sum = checksum(path_sum, name, strlen(name) + 1);
    int64_t facts[] = {status.st_mode, 0, 0, 0};
    /* The ctime is left out, because a backup or a chown changes it and does no harm. */
    if (S_ISREG(status.st_mode) || S_ISLNK(status.st_mode)) {
        facts[1] = status.st_size;
        facts[2] = nanoseconds(status.st_mtim);
        facts[3] = (int64_t)status.st_ino;
    }
    walk->size->fingerprint += checksum(path_sum, facts, sizeof facts);
    walk->size->entries++;
    walk->size->bytes +=
        status.st_blocks * 512 / (S_ISDIR(status.st_mode) ? 1 : (int64_t)MAX(status.st_nlink, 1));
    return S_ISDIR(status.st_mode) ? measure_folder(walk, parent, name, &status, path_sum) : 0;
}

int box_tree_measure(int parent, const char *name, bool counts_all, struct box_tree_size *size)
{
    struct walk walk = {.counts_all = counts_all, .size = size};
    return measure_entry(&walk, parent, name, CHECKSUM_START);
}

int box_tree_move(int from, const char *name, int to, const char *new_name)
{
    struct stat status;
    if (fstatat(from, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return -1;
    if (!lacks_access(&status, 0700))
        return renameat(from, name, to, new_name);
    int fd = open_unlocked(from, name, &status);
    int result = fd < 0 ? -1 : renameat(from, name, to, new_name);
    if (result == 0)
        result = fchmod(fd, status.st_mode);
    close_fd(&fd);
    return result;
}

static bool is_opaque(int folder)
{
    char value;
    bool has_value = fgetxattr(folder, "trusted.overlay.opaque", &value, 1) == 1 ||
                     fgetxattr(folder, "user.overlay.opaque", &value, 1) == 1;
    return has_value && value == 'y';
}

/* Overlays use the "trusted" attributes wherever the user may set those. */
static int set_attribute(int folder, const char *name, const char *value)
{
    char *trusted = xformat("trusted.overlay.%s", name), *user = xformat("user.overlay.%s", name);
    int result = fsetxattr(folder, trusted, value, strlen(value), 0);
    if (result < 0)
        result = fsetxattr(folder, user, value, strlen(value), 0);
    free(trusted);
    free(user);
    return result;
}

static bool is_whiteout(const struct stat *status)
{
    return S_ISCHR(status->st_mode) && !status->st_rdev;
}

/* A merged layer has whiteouts even in folders that no layer below it has. */
static int remove_whiteouts(int parent, const char *name, int depth)
{
    struct stat status;
    struct list names = {0};
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return -1;
    if (!S_ISDIR(status.st_mode))
        return is_whiteout(&status) ? unlinkat(parent, name, 0) : 0;
    int fd = open_unlocked(parent, name, &status);
    errno = ELOOP;
    int result = depth > MAX_DEPTH ? -1 : folder_list(fd, &names);
    for (size_t i = 0; result == 0 && i < names.count; i++)
        result = remove_whiteouts(fd, names.items[i], depth + 1);
    if (lacks_access(&status, 0700))
        fchmod(fd, status.st_mode);
    close_fd(&fd);
    list_release(&names);
    return result;
}

/* The same folder in both layers. */
struct merge {
    int upper, target, depth;
    bool is_plain;
};

static int merge_children(const struct merge *merge);

static int merge_subfolder(const struct merge *merge, const char *name, int upper,
                           const struct stat *status, const struct stat *old)
{
    struct merge below = {.upper = upper,
                          .target = open_unlocked(merge->target, name, old),
                          .depth = merge->depth + 1,
                          .is_plain = merge->is_plain};
    int result = -1;
    if (below.target >= 0 && merge_children(&below) == 0 &&
        fchmod(below.target, status->st_mode) == 0)
        result = futimens(below.target, (struct timespec[]){status->st_atim, status->st_mtim});
    close_fd(&below.target);
    return result;
}

/* A mount point stays as it is, because the mount hides it anyway. */
static int replace(const struct merge *merge, const char *name)
{
    if (folder_remove_at(merge->target, name) < 0)
        return errno == EBUSY ? 0 : -1;
    if (merge->is_plain && remove_whiteouts(merge->upper, name, merge->depth) < 0)
        return -1;
    return box_tree_move(merge->upper, name, merge->target, name);
}

static int merge_folder(const struct merge *merge, const char *name, const struct stat *status)
{
    struct stat old;
    if (fstatat(merge->target, name, &old, AT_SYMLINK_NOFOLLOW) < 0)
        return replace(merge, name);
    int upper = open_unlocked(merge->upper, name, status), result = -1;
    if (upper < 0)
        return -1;
    if (S_ISDIR(old.st_mode) && !is_opaque(upper)) {
        result = merge_subfolder(merge, name, upper, status, &old);
    } else if (merge->is_plain || set_attribute(upper, "opaque", "y") == 0) {
        /* What it replaces hid the layers below, so now the folder itself must. */
        fchmod(upper, status->st_mode);
        result = replace(merge, name);
    }
    close_fd(&upper);
    return result;
}

/* In a folder that only one layer has, the kernel lists a whiteout as if it were a file, unless the
 * folder has an "origin". */
static int merge_whiteout(const struct merge *merge, const char *name)
{
    if (merge->is_plain)
        return folder_remove_at(merge->target, name) < 0 && errno != EBUSY ? -1 : 0;
    if (set_attribute(merge->target, "origin", "") < 0)
        return -1;
    return replace(merge, name);
}

static int merge_entry(const struct merge *merge, const char *name)
{
    struct stat status;
    if (fstatat(merge->upper, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return -1;
    if (S_ISDIR(status.st_mode))
        return merge_folder(merge, name, &status);
    if (is_whiteout(&status))
        return merge_whiteout(merge, name);
    return replace(merge, name);
}

static int merge_children(const struct merge *merge)
{
    struct list names = {0};
    errno = ELOOP;
    int result = merge->depth > MAX_DEPTH ? -1 : folder_list(merge->upper, &names);
    for (size_t i = 0; result == 0 && i < names.count; i++)
        result = merge_entry(merge, names.items[i]);
    list_release(&names);
    return result;
}

int box_tree_merge(int upper, int target, bool is_plain)
{
    return merge_children(&(struct merge){.upper = upper, .target = target, .is_plain = is_plain});
}
