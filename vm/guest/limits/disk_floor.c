#include "vm/guest/limits/disk_floor.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "vm/box/box_layout.h"
#include "vm/task_layout.h"

/* How much a sandbox may write to a disk that is already at the floor: at first, and after each
 * kill. */
#define ALLOWANCE (256 * (int64_t)MIB)
#define SMALL_ALLOWANCE (16 * (int64_t)MIB)
#define MAX_DEPTH 64

static struct {
    const char *path;
    int64_t floor;
    /* Free bytes below which a check is due. It is under the floor while an allowance lasts. */
    int64_t threshold;
    /* The sample from which the sandbox's share of a drop in free space is measured. */
    int64_t baseline_free, baseline_time;
    struct usage baseline;
} disk;

static int64_t free_bytes(void)
{
    struct statvfs status;
    if (statvfs(disk.path, &status) < 0 || !status.f_blocks)
        return INT64_MAX / 2;
    return (int64_t)(status.f_bavail * status.f_frsize);
}

static int64_t threshold_for(int64_t available, int64_t allowance)
{
    return MIN(disk.floor, available - MIN(allowance, available / 2));
}

static void reset_baseline(const struct usage *usage, int64_t available)
{
    usage_release(&disk.baseline);
    for (size_t i = 0; i < usage->count; i++)
        if (usage->items[i].used[USED_WRITES])
            *PUSH(disk.baseline.items, disk.baseline.count) = usage->items[i];
    disk.baseline_free = available;
    disk.baseline_time = clock_nanoseconds(CLOCK_REALTIME_COARSE);
}

void disk_floor_start(const char *path, int64_t floor)
{
    disk.path = path;
    disk.floor = floor;
    reset_baseline(&(struct usage){0}, free_bytes());
    disk.threshold = threshold_for(disk.baseline_free, ALLOWANCE);
}

int64_t disk_floor_headroom(void)
{
    return free_bytes() - disk.threshold;
}

static pid_t largest_writer(const struct usage *usage, int64_t *bytes)
{
    struct usage since = {0};
    for (size_t i = 0, old = 0; i < usage->count; i++) {
        struct process_usage *process = PUSH(since.items, since.count);
        *process = usage->items[i];
        for (; old < disk.baseline.count && disk.baseline.items[old].session <= process->session;
             old++)
            if (disk.baseline.items[old].session == process->session)
                process->used[USED_WRITES] -= disk.baseline.items[old].used[USED_WRITES];
    }
    pid_t writer = usage_largest(&since, USED_WRITES, bytes);
    usage_release(&since);
    return writer;
}

/* Returns the size of the files in a tree that have changed since the baseline. It stops counting
 * at `enough`. */
static int64_t changed_bytes(int parent, const char *name, int64_t enough, int depth)
{
    struct stat status;
    struct list names = {0};
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return 0;
    int64_t changed_at = status.st_ctim.tv_sec * 1000000000LL + status.st_ctim.tv_nsec;
    int64_t bytes = changed_at >= disk.baseline_time ? status.st_blocks * 512 : 0;
    if (!S_ISDIR(status.st_mode) || depth == MAX_DEPTH)
        return bytes;
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    folder_list(folder, &names);
    for (size_t i = 0; i < names.count && bytes < enough; i++)
        bytes += changed_bytes(folder, names.items[i], enough - bytes, depth + 1);
    close_fd(&folder);
    list_release(&names);
    return bytes;
}

/* Detects writes that the per-process counters miss: fallocate, tmpfs, and commands that have
 * exited. */
static bool has_new_files(int64_t enough)
{
    int64_t bytes = changed_bytes(AT_FDCWD, disk.path, enough, 0);
    for (size_t i = 0; i < COUNT(box_writable) && bytes < enough; i++)
        if (!streq(box_writable[i].target, disk.path))
            bytes += changed_bytes(AT_FDCWD, box_writable[i].target, enough - bytes, 0);
    for (size_t i = 0; i < COUNT(task_folders) && bytes < enough; i++)
        bytes += changed_bytes(AT_FDCWD, task_folders[i], enough - bytes, 0);
    for (size_t i = 0; i < COUNT(box_mnt_writable) && bytes < enough; i++)
        bytes += changed_bytes(AT_FDCWD, box_mnt_writable[i].target, enough - bytes, 0);
    return bytes >= enough;
}

bool disk_floor_is_exceeded(const struct usage *usage, pid_t *writer)
{
    int64_t available = free_bytes(), written;
    if (threshold_for(available, ALLOWANCE) >= disk.threshold) {
        disk.threshold = threshold_for(available, ALLOWANCE);
        reset_baseline(usage, available);
    }
    if (available >= disk.threshold)
        return false;
    /* Many sandboxes may be writing at once, so an eighth of the drop is enough to be held
     * responsible. */
    int64_t enough = MAX(MIN((disk.baseline_free - available) / 8, ALLOWANCE / 4), 1);
    *writer = largest_writer(usage, &written);
    if (written < enough)
        *writer = 0;
    bool is_exceeded = *writer || has_new_files(enough);
    available = free_bytes();
    disk.threshold = threshold_for(available, is_exceeded ? SMALL_ALLOWANCE : ALLOWANCE);
    reset_baseline(usage, available);
    return is_exceeded;
}
