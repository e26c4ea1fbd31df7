#include "base/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/seccomp_filter.h"

/* Landlock's version 1 forbids every move between folders, so it is not used. */
#define MIN_LANDLOCK 2
/* Landlock has this right from version 3 on. Debian 12's header lacks it. */
#define ACCESS_TRUNCATE (1ULL << 14)
#define ACCESS_OF_VERSION_2 (ACCESS_TRUNCATE - 1)
#define ACCESS_TO_A_FILE                                                                           \
    (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE | ACCESS_TRUNCATE)
#define ACCESS_NEVER (LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_MAKE_BLOCK)

/* Defined only in a build with LeakSanitizer, which forks a process that traces this one. */
extern void lsan_check(void) __asm__("__lsan_do_leak_check") __attribute__((weak));

static struct confinement status;

/* The files and folders that Landlock allows, for confine_allows. */
static struct grant {
    dev_t device;
    ino_t inode;
    bool is_writable;
} * grants;
static size_t grant_count;

struct confinement confine_status(void)
{
    return status;
}

static bool load_filter(void)
{
    /* Before Linux 5.16, a filter also turns on slow Spectre mitigations unless it has
     * SPEC_ALLOW. */
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                   SECCOMP_FILTER_FLAG_TSYNC | SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                   lsan_check ? &seccomp_filter_traced : &seccomp_filter_default) == 0;
}

void confine_process(void)
{
    status.no_new_privileges = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
    status.no_dumps =
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0;
    status.filter = load_filter();
}

static bool lower_limit(int resource, rlim_t max)
{
    struct rlimit old;
    if (getrlimit(resource, &old) < 0)
        return false;
    max = MIN(max, old.rlim_cur);
    return setrlimit(resource, &(struct rlimit){max, max}) == 0;
}

bool confine_to_computing(const struct compute_limits *limits)
{
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 10);
    /* A sanitizer reserves terabytes of address space, so it gets no memory limit. */
    return (lsan_check || lower_limit(RLIMIT_AS, limits->memory_bytes)) &&
           lower_limit(RLIMIT_FSIZE, limits->output_bytes) &&
           lower_limit(RLIMIT_CPU, limits->cpu_s) && lower_limit(RLIMIT_CORE, 0) &&
           prctl(PR_SET_DUMPABLE, 0) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &seccomp_filter_computing) == 0;
}

static int grant(int ruleset, const char *path, uint64_t access, struct error *err)
{
    struct stat file;
    int fd = open(path, O_PATH | O_CLOEXEC), result = 0;
    if (fd >= 0 && fstat(fd, &file) == 0) {
        struct landlock_path_beneath_attr rule = {
            S_ISDIR(file.st_mode) ? access : access & ACCESS_TO_A_FILE, fd};
        /* EBADFD means a pipe or a similar file, which Landlock does not restrict. */
        if (syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0 &&
            errno != EBADFD)
            result = error_errno(err, "cannot add a Landlock rule for %s", path);
        *PUSH(grants, grant_count) =
            (struct grant){file.st_dev, file.st_ino, access & LANDLOCK_ACCESS_FS_WRITE_FILE};
    }
    close_fd(&fd);
    return result;
}

int confine_files(const struct list *readable, const struct list *writable,
                  const char *temporary_parent, struct error *err)
{
    int version =
        (int)syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (version < MIN_LANDLOCK)
        return 0;
    if (!__libc_single_threaded)
        return error_set(err, ERR_FAILED, "This is a bug in reins.",
                         "a thread was started before Landlock was applied");
    uint64_t all =
        (ACCESS_OF_VERSION_2 | (version > 2 ? ACCESS_TRUNCATE : 0)) & ~LANDLOCK_ACCESS_FS_READ_DIR;
    struct landlock_ruleset_attr handled = {.handled_access_fs = all};
    int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    int result = ruleset < 0 ? error_errno(err, "cannot start Landlock") : 0;
    for (size_t i = 0; result == 0 && i < readable->count; i++)
        result = grant(ruleset, readable->items[i], LANDLOCK_ACCESS_FS_READ_FILE, err);
    for (size_t i = 0; result == 0 && i < writable->count; i++)
        result = grant(ruleset, writable->items[i], all & ~ACCESS_NEVER, err);
    if (result == 0 && temporary_parent)
        result = grant(ruleset, temporary_parent, LANDLOCK_ACCESS_FS_REMOVE_DIR, err);
    if (result == 0 && syscall(SYS_landlock_restrict_self, ruleset, 0) < 0)
        result = error_errno(err, "cannot apply Landlock");
    if (result < 0)
        error_remedy(err, "Set \"confine\": {\"files\": false} in the config to run without it.");
    status.landlock = result == 0 ? version : 0;
    close_fd(&ruleset);
    return result;
}

static bool is_granted(const char *path, bool to_write)
{
    struct stat file;
    if (stat(path, &file) < 0)
        return false;
    for (size_t i = 0; i < grant_count; i++)
        if (grants[i].device == file.st_dev && grants[i].inode == file.st_ino &&
            grants[i].is_writable >= to_write)
            return true;
    return false;
}

bool confine_allows(const char *path, bool to_write)
{
    char *at = realpath(path, NULL);
    if (!at)
        at = path_absolute(NULL, path);
    bool allowed = !status.landlock;
    while (!allowed) {
        allowed = is_granted(at, to_write);
        if (strlen(at) < 2)
            break;
        char *parent = path_parent(at);
        free(at);
        at = parent;
    }
    free(at);
    return allowed;
}
