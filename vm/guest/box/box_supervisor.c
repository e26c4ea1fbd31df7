#include "vm/guest/box/box_supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/file.h"
#include "vm/guest/box/box_connects.h"
#include "vm/guest/box/box_dns.h"
#include "vm/guest/box/box_filter.h"
#include "vm/guest/box/box_renames.h"
#include "vm/guest/guest.h"

/* From linux/seccomp.h, filter.h and audit.h; musl has no kernel headers. */
struct notification {
    uint64_t id;
    uint32_t thread, flags;
    int32_t number;
    uint32_t architecture;
    uint64_t instruction, arguments[6];
};
struct response {
    uint64_t id;
    int64_t value;
    int32_t error;
    uint32_t flags;
};
enum { LOAD = 0x20, IF_EQUAL = 0x15, IF_ANY_BIT = 0x45, RETURN = 0x06 };
enum { AT_NUMBER = 0, AT_ARCHITECTURE = 4, AT_THIRD_ARGUMENT = 32 };
enum { ALLOW = 0x7fff0000, NOTIFY = 0x7fc00000 };
enum { RESPONSE_CONTINUE = 1, SYNC_WAKE_UP = 1 };
#define NOTIFY_RECEIVE _IOWR('!', 0, struct notification)
#define NOTIFY_SEND _IOWR('!', 1, struct response)
#define NOTIFY_SET_FLAGS _IOW('!', 4, uint64_t)
#if defined(__x86_64__)
#define ARCHITECTURE 0xc000003e
#elif defined(__aarch64__)
#define ARCHITECTURE 0xc00000b7
#else
#define ARCHITECTURE 0 /* unsupported, so no filter is installed */
#endif

#define STACK_SIZE (4 * MIB) /* copying a folder recurses up to 200 levels deep */
#define PAGE 4096

static struct {
    struct supervisor_options options;
    pthread_barrier_t barrier;
    int root, listener;
    bool is_ready;
} supervisor;

size_t trapped_read(const struct trapped_call *call, uint64_t address, void *into, size_t size)
{
    /* The read is split at the page boundary, because a string may end just before an unmapped
     * page. */
    size_t first = MIN(size, PAGE - address % PAGE);
    char *at = (char *)(uintptr_t)address;
    struct iovec local = {into, size}, remote[] = {{at, first}, {at + first, size - first}};
    ssize_t got = process_vm_readv(call->thread, &local, 1, remote, 2, 0);
    return (size_t)MAX(got, 0);
}

bool trapped_shares(const struct trapped_call *call, const char *name)
{
    char theirs[64], ours[64];
    struct stat a, b;
    snprintf(theirs, sizeof theirs, "/proc/%d/%s", call->thread, name);
    snprintf(ours, sizeof ours, "/proc/1/%s", name);
    return stat(theirs, &a) == 0 && stat(ours, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static void answer_one(void)
{
    struct notification request = {0};
    if (syscall(SYS_ioctl, supervisor.listener, NOTIFY_RECEIVE, &request) < 0)
        return;
    struct trapped_call call = {.thread = (pid_t)request.thread, .number = request.number};
    memcpy(call.arguments, request.arguments, sizeof call.arguments);
    int result =
        call.number == SYS_connect ? box_connects_answer(&call) : box_renames_answer(&call);
    struct response response = {.id = request.id,
                                .error = MIN(result, 0),
                                .flags = result == CALL_TO_KERNEL ? RESPONSE_CONTINUE : 0};
    syscall(SYS_ioctl, supervisor.listener, NOTIFY_SEND, &response);
}

/* The kernel refuses to remove or rename a mount point only if it is one in the caller's own mount
 * namespace. So this thread moves to a namespace without the layers, but keeps a root folder
 * through which it sees them. */
static bool enter_own_namespace(void)
{
    return unshare(CLONE_NEWNS) == 0 && fchdir(supervisor.root) == 0 && chroot(".") == 0 &&
           drop_privileges(supervisor.options.user) == 0;
}

static void *supervise(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    supervisor.is_ready = supervisor.options.in_container || enter_own_namespace();
    pthread_barrier_wait(&supervisor.barrier);
    /* Between the two, the main thread installs the filter. */
    pthread_barrier_wait(&supervisor.barrier);
    while (supervisor.listener >= 0) {
        struct pollfd watch[] = {{supervisor.listener, POLLIN, 0}, {box_dns_socket(), POLLIN, 0}};
        poll(watch, COUNT(watch), -1);
        if (watch[0].revents & POLLIN)
            answer_one();
        if (watch[1].revents)
            box_dns_answer();
    }
    return unused;
}

static size_t trap(struct filter_step *steps, size_t count, uint32_t number)
{
    steps[count++] = (struct filter_step){IF_EQUAL, 0, 1, number};
    steps[count++] = (struct filter_step){RETURN, 0, 0, NOTIFY};
    return count;
}

static size_t trap_renames(struct filter_step *steps, size_t count)
{
#ifdef SYS_rename
    count = trap(steps, trap(steps, count, SYS_rename), SYS_rmdir);
#endif
    count = trap(steps, trap(steps, count, SYS_renameat), SYS_renameat2);
    steps[count++] = (struct filter_step){IF_EQUAL, 0, 3, SYS_unlinkat};
    steps[count++] = (struct filter_step){LOAD, 0, 0, AT_THIRD_ARGUMENT};
    steps[count++] = (struct filter_step){IF_ANY_BIT, 0, 1, AT_REMOVEDIR};
    steps[count++] = (struct filter_step){RETURN, 0, 0, NOTIFY};
    return count;
}

/* Installs the filter for this thread and its children. Returns the notification descriptor, or
 * -1. */
static int install_filter(void)
{
    struct filter_step steps[24] = {{LOAD, 0, 0, AT_ARCHITECTURE},
                                    {IF_EQUAL, 1, 0, ARCHITECTURE},
                                    {RETURN, 0, 0, ALLOW},
                                    {LOAD, 0, 0, AT_NUMBER}};
    size_t count = 4;
    if (supervisor.options.connects)
        count = trap(steps, count, SYS_connect);
    if (supervisor.options.renames)
        count = trap_renames(steps, count);
    steps[count++] = (struct filter_step){RETURN, 0, 0, ALLOW};
    struct filter_program program = {(unsigned short)count, steps};
    /* WAIT_KILLABLE (Linux 5.19) keeps signals from interrupting a call that is being handled. */
    int flags = NEW_LISTENER | SPEC_ALLOW;
    long listener = syscall(SYS_seccomp, SET_MODE_FILTER, flags | WAIT_KILLABLE, &program);
    if (listener < 0 && errno == EINVAL)
        listener = syscall(SYS_seccomp, SET_MODE_FILTER, flags, &program);
    syscall(SYS_ioctl, listener, NOTIFY_SET_FLAGS, SYNC_WAKE_UP); /* an optimization of Linux 6.6 */
    return (int)listener;
}

int box_supervisor_start(const struct supervisor_options *options)
{
    pthread_attr_t attributes;
    pthread_t thread;
    supervisor.options = *options;
    supervisor.listener = -1;
    supervisor.root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    pthread_barrier_init(&supervisor.barrier, NULL, 2);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    if (ARCHITECTURE && pthread_create(&thread, &attributes, supervise, NULL) == 0) {
        pthread_barrier_wait(&supervisor.barrier);
        supervisor.listener = supervisor.is_ready ? install_filter() : -1;
        pthread_barrier_wait(&supervisor.barrier);
        if (supervisor.listener < 0)
            pthread_join(thread, NULL);
    }
    pthread_attr_destroy(&attributes);
    close_fd(&supervisor.root);
    return supervisor.listener < 0 ? -1 : 0;
}
