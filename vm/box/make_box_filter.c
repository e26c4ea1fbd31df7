/* A build-time program that prints the sandbox's seccomp filters as C code, for each architecture.
 * The filters allow nothing that Docker's default profile denies to a container without
 * capabilities. */
#include <errno.h>
#include <linux/filter.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "vm/guest/box/box_filter.h"

/* The number of futex_waitv (Linux 5.16). Newer calls fail with ENOSYS, so that programs fall back
 * to older ones. */
#define LAST_KNOWN_CALL 449
#define REFUSE SCMP_ACT_ERRNO(EPERM)
#define NEW_NAMESPACES                                                                             \
    (CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID |  \
     CLONE_NEWNET)
/* The kernel reads only the lower half of an int argument. */
#define INT_IS(index, value) SCMP_CMP(index, SCMP_CMP_MASKED_EQ, UINT32_MAX, value)

static const char allowed_calls[] =
    /* Descriptors */
    "read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 lseek close "
    "close_range dup dup2 dup3 fcntl flock ioctl pipe pipe2 sendfile splice tee vmsplice "
    "copy_file_range io_setup io_submit io_cancel io_getevents io_pgetevents io_destroy "
    /* Files */
    "open openat openat2 creat truncate ftruncate fallocate fadvise64 readahead sync syncfs fsync "
    "fdatasync sync_file_range stat lstat fstat newfstatat statx statfs fstatfs access faccessat "
    "faccessat2 name_to_handle_at chmod fchmod fchmodat chown lchown fchown fchownat umask utime "
    "utimes utimensat futimesat getxattr lgetxattr fgetxattr setxattr lsetxattr fsetxattr "
    "listxattr llistxattr flistxattr removexattr lremovexattr fremovexattr "
    /* Folders */
    "getcwd chdir fchdir getdents getdents64 mkdir mkdirat rmdir mknod mknodat link linkat symlink "
    "symlinkat readlink readlinkat rename renameat renameat2 unlink unlinkat "
    /* Waiting */
    "poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait "
    "epoll_pwait2 eventfd eventfd2 inotify_init inotify_init1 inotify_add_watch inotify_rm_watch "
    "futex futex_waitv get_robust_list set_robust_list pause restart_syscall "
    /* Memory */
    "brk mmap munmap mremap mprotect madvise mincore msync mlock mlock2 mlockall munlock "
    "munlockall remap_file_pages membarrier memfd_create pkey_alloc pkey_free pkey_mprotect "
    /* Processes */
    "fork vfork execve execveat exit exit_group wait4 waitid getpid getppid gettid getpgid getpgrp "
    "setpgid getsid setsid set_tid_address rseq prctl arch_prctl modify_ldt get_thread_area "
    "set_thread_area pidfd_open process_mrelease getrlimit setrlimit prlimit64 getrusage "
    /* Debuggers, and nested sandboxes */
    "ptrace process_vm_readv process_vm_writev seccomp landlock_create_ruleset landlock_add_rule "
    "landlock_restrict_self "
    /* Scheduling */
    "sched_yield sched_getaffinity sched_setaffinity sched_getattr sched_setattr sched_getparam "
    "sched_setparam sched_getscheduler sched_setscheduler sched_get_priority_min "
    "sched_get_priority_max sched_rr_get_interval getpriority setpriority ioprio_get ioprio_set "
    "getcpu "
    /* Users */
    "getuid geteuid getresuid setuid setreuid setresuid setfsuid getgid getegid getresgid setgid "
    "setregid setresgid setfsgid getgroups setgroups capget capset "
    /* Signals */
    "kill tkill tgkill pidfd_send_signal rt_sigaction rt_sigprocmask rt_sigpending rt_sigsuspend "
    "rt_sigtimedwait rt_sigqueueinfo rt_tgsigqueueinfo rt_sigreturn sigaltstack signalfd signalfd4 "
    /* Time and system information */
    "time times gettimeofday clock_gettime clock_getres adjtimex clock_adjtime nanosleep "
    "clock_nanosleep alarm getitimer setitimer timer_create timer_settime timer_gettime "
    "timer_getoverrun timer_delete timerfd_create timerfd_settime timerfd_gettime uname sysinfo "
    "getrandom "
    /* Sockets */
    "socketpair bind listen accept accept4 connect shutdown getsockname getpeername getsockopt "
    "setsockopt sendto sendmsg sendmmsg recvfrom recvmsg recvmmsg "
    /* System V and POSIX IPC */
    "shmget shmat shmdt shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl mq_open "
    "mq_unlink mq_timedsend mq_timedreceive mq_notify mq_getsetattr";

static int allow_by_name(scmp_filter_ctx filter)
{
    char *names = strdup(allowed_calls), *rest = names;
    int failed = !names;
    for (const char *name; (name = strsep(&rest, " "));)
        failed |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(name), 0);
    free(names);
    return failed;
}

static int allow_ordinary_calls(scmp_filter_ctx filter)
{
    static const unsigned families[] = {AF_UNIX, AF_INET, AF_INET6, AF_NETLINK};
    static const unsigned personas[] = {PER_LINUX, PER_LINUX32, UNAME26, PER_LINUX32 | UNAME26,
                                        UINT32_MAX /* query */};
    int failed = allow_by_name(filter);
    for (size_t i = 0; i < COUNT(families); i++)
        failed |=
            seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(socket), 1, INT_IS(0, families[i]));
    for (size_t i = 0; i < COUNT(personas); i++)
        failed |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(personality), 1,
                                   INT_IS(0, personas[i]));
    failed |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(clone), 1,
                               SCMP_A0(SCMP_CMP_MASKED_EQ, NEW_NAMESPACES, 0));
    /* A filter cannot read clone3's flags. ENOSYS makes the C library fall back to clone. */
    return failed | seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0);
}

/* Commands run as the same user as process 1, so without these rules they could lower its resource
 * limits or its priority, and starve the watchdog. */
static int protect_watchdog(scmp_filter_ctx filter)
{
    static const int scheduling[] = {SCMP_SYS(sched_setaffinity), SCMP_SYS(sched_setattr),
                                     SCMP_SYS(sched_setscheduler)};
    int failed = seccomp_rule_add(filter, REFUSE, SCMP_SYS(setpriority), 1, INT_IS(0, PRIO_USER));
    for (unsigned id = 1; id <= WATCHDOG_THREAD; id++) {
        failed |= seccomp_rule_add(filter, REFUSE, SCMP_SYS(setpriority), 1, INT_IS(1, id));
        for (size_t i = 0; i < COUNT(scheduling); i++)
            failed |= seccomp_rule_add(filter, REFUSE, scheduling[i], 1, INT_IS(0, id));
    }
    for (unsigned id = 1; id <= SUPERVISOR_THREAD; id++)
        failed |= seccomp_rule_add(filter, REFUSE, SCMP_SYS(prlimit64), 2, INT_IS(0, id),
                                   SCMP_A2(SCMP_CMP_NE, 0, 0));
    return failed;
}

static bool compile(FILE *out, uint32_t architecture, uint32_t otherwise,
                    int (*add_rules)(scmp_filter_ctx))
{
    scmp_filter_ctx filter = seccomp_init(otherwise);
    bool made = seccomp_arch_remove(filter, SCMP_ARCH_NATIVE) == 0 &&
                seccomp_arch_add(filter, architecture) == 0 &&
                seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS) == 0 &&
                seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2) == 0 && /* a binary search */
                add_rules(filter) == 0 && seccomp_export_bpf(filter, fileno(out)) == 0;
    seccomp_release(filter);
    return made;
}

static void print_step(struct sock_filter step)
{
    printf("    {%u, %u, %u, %uU},\n", step.code, step.jt, step.jf, step.k);
}

static bool print_filter(const char *name, uint32_t architecture, uint32_t otherwise,
                         int (*add_rules)(scmp_filter_ctx))
{
    /* This also rejects x32 calls, whose numbers are all above LAST_KNOWN_CALL. */
    static const struct sock_filter newer_calls[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, LAST_KNOWN_CALL, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SCMP_ACT_ERRNO(ENOSYS))};
    FILE *compiled = tmpfile();
    if (!compiled)
        return false;
    bool made =
        compile(compiled, architecture, otherwise, add_rules) && fseek(compiled, 0, SEEK_SET) == 0;
    printf("static const struct filter_step %s_steps[] = {\n", name);
    for (size_t i = 0; i < COUNT(newer_calls); i++)
        print_step(newer_calls[i]);
    for (struct sock_filter step; made && fread(&step, sizeof step, 1, compiled);)
        print_step(step);
    printf("};\nconst struct filter_program %s = {COUNT(%s_steps), %s_steps};\n", name, name, name);
    fclose(compiled);
    return made;
}

static bool print_filters(const char *directive, uint32_t architecture)
{
    puts(directive);
    return print_filter("box_filter", architecture, REFUSE, allow_ordinary_calls) &&
           print_filter("watchdog_filter", architecture, SCMP_ACT_ALLOW, protect_watchdog);
}

int main(void)
{
    puts("#include \"vm/guest/box/box_filter.h\"");
    if (print_filters("#if defined(__x86_64__)", SCMP_ARCH_X86_64) &&
        print_filters("#elif defined(__aarch64__)", SCMP_ARCH_AARCH64) &&
        print_filters("#else", SCMP_ARCH_NATIVE))
        return puts("#endif") < 0;
    fputs("libseccomp cannot make the box's filter; it must be version 2.5.4 or later\n", stderr);
    return 1;
}
