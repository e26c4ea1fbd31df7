#include "vm/guest/limits/usage_memory.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/file.h"

#define SHARED_FOLDER "/dev/shm"
#define KCMP_VM 1 /* from linux/kcmp.h */

static struct list tmpfs_mounts;

/* A tmpfs that is read-only or mounted only in part belongs to the host, and is skipped. */
void usage_memory_start(void)
{
    struct buf text = {0};
    struct list lines = {0};
    file_read_at(AT_FDCWD, "/proc/self/mountinfo", 0, 16 * MIB, &text);
    list_split(&lines, buf_text(&text), '\n');
    for (size_t i = 0; i < lines.count; i++) {
        struct list words = {0};
        list_split(&words, lines.items[i], ' ');
        if (words.count > 5 && strstr(lines.items[i], " - tmpfs ") && streq(words.items[3], "/") &&
            starts_with(words.items[5], "rw"))
            list_add_once(&tmpfs_mounts, words.items[4]);
        list_release(&words);
    }
    list_release(&lines);
    buf_release(&text);
}

/* An empty file takes about 1 KiB in the kernel. */
static int64_t tmpfs_bytes(const char *path)
{
    struct statvfs mount;
    if (statvfs(path, &mount) < 0)
        return 0;
    return (int64_t)((mount.f_blocks - mount.f_bfree) * mount.f_frsize +
                     (mount.f_files - mount.f_ffree) * KIB);
}

static int64_t segment_bytes(void)
{
    struct shm_info info = {0};
    shmctl(0, SHM_INFO, (struct shmid_ds *)&info);
    return (int64_t)(info.shm_rss + info.shm_swp) * getpagesize();
}

struct inodes {
    ino_t *items;
    size_t count;
};

static bool add_once(struct inodes *seen, ino_t inode)
{
    for (size_t i = 0; i < seen->count; i++)
        if (seen->items[i] == inode)
            return false;
    *PUSH(seen->items, seen->count) = inode;
    return true;
}

static int64_t memfd_bytes(pid_t pid, struct inodes *seen)
{
    static const char prefix[] = "/memfd:";
    struct list names = {0};
    char path[32];
    int64_t bytes = 0;
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    folder_list(folder, &names);
    for (size_t i = 0; i < names.count; i++) {
        char target[sizeof prefix] = "";
        struct stat file;
        if (readlinkat(folder, names.items[i], target, sizeof target - 1) > 0 &&
            streq(target, prefix) && fstatat(folder, names.items[i], &file, 0) == 0 &&
            add_once(seen, file.st_ino))
            bytes += file.st_blocks * 512;
    }
    close_fd(&folder);
    list_release(&names);
    return bytes;
}

/* Reads a process's memory, with shared pages divided among their users. A process that is not
 * dumpable shows only its status file, and is charged for shared pages in full. */
static void read_share(pid_t pid, int64_t *private, int64_t *shared)
{
    struct buf text = {0};
    bool is_divided =
        usage_read_file(pid, "smaps_rollup", &text) && strstr(buf_text(&text), "Pss_Anon:");
    if (!is_divided)
        usage_read_file(pid, "status", &text);
    *private = usage_number(buf_text(&text), is_divided ? "\nPss_Anon:" : "\nRssAnon:") * 1024;
    *private += usage_number(buf_text(&text), is_divided ? "\nSwapPss:" : "\nVmSwap:") * 1024;
    *shared = usage_number(buf_text(&text), is_divided ? "\nPss_Shmem:" : "\nRssShmem:") * 1024;
    buf_release(&text);
}

/* Returns true if the process shares its parent's address space, as it does between vfork and
 * exec. */
static bool shares_parent_memory(const struct process_usage *process)
{
    return syscall(SYS_kcmp, process->pid, process->parent, KCMP_VM, 0, 0) == 0;
}

static int64_t count_exactly(struct usage *usage)
{
    struct inodes seen = {0};
    int64_t all_private = 0, mapped = 0, files = segment_bytes();
    for (size_t i = 0; i < tmpfs_mounts.count; i++)
        files += tmpfs_bytes(tmpfs_mounts.items[i]);
    for (size_t i = 0; i < usage->count; i++) {
        struct process_usage *process = &usage->items[i];
        int64_t private = 0, shared = 0, held = memfd_bytes(process->thread, &seen);
        if (!shares_parent_memory(process))
            read_share(process->thread, &private, &shared);
        process->used[USED_MEMORY] = private + MAX(shared, held);
        all_private += private;
        mapped += shared;
        files += held;
    }
    free(seen.items);
    /* Mapped shared memory mostly consists of those same files, and must not be counted twice. */
    return all_private + MAX(mapped, files);
}

int64_t usage_memory(struct usage *usage, int64_t limit)
{
    struct sysinfo machine = {0};
    sysinfo(&machine);
    uint64_t elsewhere = machine.sharedram + machine.totalswap - machine.freeswap;
    int64_t at_most = usage_total(usage, USED_MEMORY) + (int64_t)(elsewhere * machine.mem_unit);
    return at_most < limit ? at_most : count_exactly(usage);
}

bool usage_memory_clear_shared(int64_t bytes)
{
    struct list names = {0};
    struct shmid_ds segment;
    struct shm_info info;
    if (tmpfs_bytes(SHARED_FOLDER) + segment_bytes() <= bytes)
        return false;
    int folder = open(SHARED_FOLDER, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    folder_list(folder, &names);
    for (size_t i = 0; i < names.count; i++)
        folder_remove_at(folder, names.items[i]);
    for (int index = shmctl(0, SHM_INFO, (struct shmid_ds *)&info); index >= 0; index--)
        shmctl(shmctl(index, SHM_STAT, &segment), IPC_RMID, NULL);
    close_fd(&folder);
    list_release(&names);
    return true;
}
