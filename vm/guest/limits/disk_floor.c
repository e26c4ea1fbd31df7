#include "vm/guest/limits/disk_floor.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "vm/box/box_layout.h"

/* What may be written on a disk that is at its floor already, and then after each kill. */
#define ALLOWANCE (256 * (int64_t)MIB)
#define SMALL_ALLOWANCE (16 * (int64_t)MIB)
#define DEPTH_MAX 64

static struct {
    const char *path;
    int64_t floor;
    int64_t threshold; /* of free bytes; it is below the floor while an allowance lasts */
    /* The reading from which the sandbox's part in a fall of free space is counted. */
    int64_t free_then, time_then;
    struct usage then;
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

static void count_from_now(const struct usage *usage, int64_t available)
{
    usage_release(&disk.then);
    for (size_t i = 0; i < usage->count; i++)
        if (usage->items[i].used[USED_WRITES])
            *PUSH(disk.then.items, disk.then.count) = usage->items[i];
    disk.free_then = available;
    disk.time_then = clock_nanoseconds(CLOCK_REALTIME_COARSE);
}

void disk_floor_start(const char *path, int64_t floor)
{
    disk.path = path;
    disk.floor = floor;
    count_from_now(&(struct usage){0}, free_bytes());
    disk.threshold = threshold_for(disk.free_then, ALLOWANCE);
}

int64_t disk_floor_room(void)
{
    return free_bytes() - disk.threshold;
}

static pid_t largest_writer(const struct usage *usage, int64_t *bytes)
{
    struct usage since = {0};
    for (size_t i = 0, old = 0; i < usage->count; i++) {
        struct process_usage *process = PUSH(since.items, since.count);
        *process = usage->items[i];
        for (; old < disk.then.count && disk.then.items[old].session <= process->session; old++)
            if (disk.then.items[old].session == process->session)
                process->used[USED_WRITES] -= disk.then.items[old].used[USED_WRITES];
    }
    pid_t writer = usage_largest(&since, USED_WRITES, bytes);
    usage_release(&since);
    return writer;
}

/* The size of the files in a tree that have changed lately. It stops at `enough`. */
static int64_t changed_bytes(int parent, const char *name, int64_t enough, int depth)
{
    struct stat status;
    struct list names = {0};
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return 0;
    int64_t changed_at = status.st_ctim.tv_sec * 1000000000LL + status.st_ctim.tv_nsec;
    int64_t bytes = changed_at >= disk.time_then ? status.st_blocks * 512 : 0;
    if (!S_ISDIR(status.st_mode) || depth == DEPTH_MAX)
        return bytes;
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    folder_list(folder, &names);
    for (size_t i = 0; i < names.count && bytes < enough; i++)
        bytes += changed_bytes(folder, names.items[i], enough - bytes, depth + 1);
    close_fd(&folder);
    list_release(&names);
    return bytes;
}

/* Finds what the processes' counters lack: fallocate, a tmpfs, and commands that have ended. */
static bool has_new_files(int64_t enough)
{
    int64_t bytes = changed_bytes(AT_FDCWD, disk.path, enough, 0);
    for (size_t i = 0; i < COUNT(box_writable) && bytes < enough; i++)
        if (!streq(box_writable[i].target, disk.path))
            bytes += changed_bytes(AT_FDCWD, box_writable[i].target, enough - bytes, 0);
    return bytes >= enough;
}

bool disk_floor_is_broken(const struct usage *usage, pid_t *writer)
{
    int64_t available = free_bytes(), written;
    if (threshold_for(available, ALLOWANCE) >= disk.threshold) {
        disk.threshold = threshold_for(available, ALLOWANCE);
        count_from_now(usage, available);
    }
    if (available >= disk.threshold)
        return false;
    /* Many sandboxes may share the blame. */
    int64_t enough = MAX(MIN((disk.free_then - available) / 8, ALLOWANCE / 4), 1);
    *writer = largest_writer(usage, &written);
    if (written < enough)
        *writer = 0;
    bool is_broken = *writer || has_new_files(enough);
    available = free_bytes();
    disk.threshold = threshold_for(available, is_broken ? SMALL_ALLOWANCE : ALLOWANCE);
    count_from_now(usage, available);
    return is_broken;
}
