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
#define ARCHITECTURE 0 /* no filter is installed */
#endif

#define STACK_SIZE (4 * MIB) /* a copy recurses 200 folders deep */
#define PAGE 4096

static struct {
    struct supervision wanted;
    pthread_barrier_t step;
    int root, listener;
    bool is_ready;
} supervisor;

size_t trapped_read(const struct trapped_call *call, uint64_t address, void *into, size_t size)
{
    /* A string may end just before a page that is not mapped. */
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
    struct notification asked = {0};
    if (syscall(SYS_ioctl, supervisor.listener, NOTIFY_RECEIVE, &asked) < 0)
        return;
    struct trapped_call call = {.thread = (pid_t)asked.thread, .number = asked.number};
    memcpy(call.arguments, asked.arguments, sizeof call.arguments);
    int result =
        call.number == SYS_connect ? box_connects_answer(&call) : box_renames_answer(&call);
    struct response response = {.id = asked.id,
                                .error = MIN(result, 0),
                                .flags = result == CALL_TO_KERNEL ? RESPONSE_CONTINUE : 0};
    syscall(SYS_ioctl, supervisor.listener, NOTIFY_SEND, &response);
}

/* The kernel refuses to remove or rename a mount point only if it is one in the caller's own
 * namespace. So this thread takes a namespace without the layers, and a root that leads to them. */
static bool step_aside(void)
{
    return unshare(CLONE_NEWNS) == 0 && fchdir(supervisor.root) == 0 && chroot(".") == 0 &&
           drop_privileges(supervisor.wanted.user) == 0;
}

static void *supervise(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    supervisor.is_ready = step_aside();
    pthread_barrier_wait(&supervisor.step);
    pthread_barrier_wait(&supervisor.step); /* the main thread installs the filter meanwhile */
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

/* It holds for this thread and its children. Returns the listener. */
static int install_filter(void)
{
    struct filter_step steps[24] = {{LOAD, 0, 0, AT_ARCHITECTURE},
                                    {IF_EQUAL, 1, 0, ARCHITECTURE},
                                    {RETURN, 0, 0, ALLOW},
                                    {LOAD, 0, 0, AT_NUMBER}};
    size_t count = 4;
    if (supervisor.wanted.connects)
        count = trap(steps, count, SYS_connect);
    if (supervisor.wanted.renames)
        count = trap_renames(steps, count);
    steps[count++] = (struct filter_step){RETURN, 0, 0, ALLOW};
    struct filter_program program = {(unsigned short)count, steps};
    /* From Linux 5.19 on, a signal need not interrupt a call that is being answered. */
    int flags = NEW_LISTENER | SPEC_ALLOW;
    long listener = syscall(SYS_seccomp, SET_MODE_FILTER, flags | WAIT_KILLABLE, &program);
    if (listener < 0 && errno == EINVAL)
        listener = syscall(SYS_seccomp, SET_MODE_FILTER, flags, &program);
    syscall(SYS_ioctl, listener, NOTIFY_SET_FLAGS, SYNC_WAKE_UP); /* faster, from Linux 6.6 on */
    return (int)listener;
}

int box_supervisor_start(const struct supervision *supervision)
{
    pthread_attr_t attributes;
    pthread_t thread;
    supervisor.wanted = *supervision;
    supervisor.listener = -1;
    supervisor.root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    pthread_barrier_init(&supervisor.step, NULL, 2);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    if (ARCHITECTURE && pthread_create(&thread, &attributes, supervise, NULL) == 0) {
        pthread_barrier_wait(&supervisor.step);
        supervisor.listener = supervisor.is_ready ? install_filter() : -1;
        pthread_barrier_wait(&supervisor.step);
        if (supervisor.listener < 0)
            pthread_join(thread, NULL);
    }
    pthread_attr_destroy(&attributes);
    close_fd(&supervisor.root);
    return supervisor.listener < 0 ? -1 : 0;
}
