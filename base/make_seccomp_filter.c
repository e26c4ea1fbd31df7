/* Runs during the build, and prints the seccomp filters as C. This saves reins from compiling them
 * each time it starts. */
#include <errno.h>
#include <linux/filter.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/alloc.h"

/* clang-format off */
static const int refused_calls[] = {
    SCMP_SYS(execve), SCMP_SYS(execveat), SCMP_SYS(fork), SCMP_SYS(vfork),
    SCMP_SYS(process_vm_readv), SCMP_SYS(process_vm_writev), SCMP_SYS(pidfd_getfd),
    SCMP_SYS(mount), SCMP_SYS(umount2), SCMP_SYS(pivot_root), SCMP_SYS(chroot),
    SCMP_SYS(fsopen), SCMP_SYS(fspick), SCMP_SYS(open_tree), SCMP_SYS(move_mount),
    SCMP_SYS(mount_setattr), SCMP_SYS(unshare), SCMP_SYS(setns), SCMP_SYS(open_by_handle_at),
    SCMP_SYS(init_module), SCMP_SYS(finit_module), SCMP_SYS(delete_module),
    SCMP_SYS(kexec_load), SCMP_SYS(kexec_file_load), SCMP_SYS(reboot), SCMP_SYS(swapon),
    SCMP_SYS(iopl), SCMP_SYS(ioperm), SCMP_SYS(bpf), SCMP_SYS(perf_event_open),
    SCMP_SYS(userfaultfd), SCMP_SYS(io_uring_setup),
    SCMP_SYS(keyctl), SCMP_SYS(add_key), SCMP_SYS(request_key)};

/* AddressSanitizer needs sigaltstack. */
static const int computing_calls[] = {
    SCMP_SYS(brk), SCMP_SYS(munmap), SCMP_SYS(mremap), SCMP_SYS(futex), SCMP_SYS(sigaltstack),
    SCMP_SYS(exit_group)};
/* clang-format on */

static int refuse_processes(scmp_filter_ctx filter)
{
    /* A filter cannot inspect clone3's flags. On ENOSYS the C library falls back to clone. */
    return seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0) |
           seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), 1,
                            SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_THREAD, 0)) |
           seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ptrace), 0);
}

static int refuse_dangerous_calls(scmp_filter_ctx filter)
{
    int failed = 0;
    for (size_t i = 0; i < COUNT(refused_calls); i++)
        failed |= seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), refused_calls[i], 0);
    /* TIOCSTI would type into the user's shell. The kernel reads only the request's low 32 bits. */
    failed |= seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ioctl), 1,
                               SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, TIOCSTI));
    return failed;
}

static int refuse_both(scmp_filter_ctx filter)
{
    return refuse_processes(filter) | refuse_dangerous_calls(filter);
}

static int allow_computing(scmp_filter_ctx filter)
{
    int failed = 0;
    for (size_t i = 0; i < COUNT(computing_calls); i++)
        failed |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, computing_calls[i], 0);
    failed |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(mmap), 2,
                               SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0),
                               SCMP_A3(SCMP_CMP_MASKED_EQ, MAP_ANONYMOUS, MAP_ANONYMOUS));
    failed |=
        seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(read), 1, SCMP_A0(SCMP_CMP_EQ, 0, 0));
    for (scmp_datum_t fd = 1; fd <= 2; fd++)
        failed |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(write), 1,
                                   SCMP_A0(SCMP_CMP_EQ, fd, 0));
    return failed;
}

static bool print_filter(const char *name, uint32_t default_action,
                         int (*add_rules)(scmp_filter_ctx))
{
    FILE *compiled = tmpfile();
    if (!compiled)
        return false;
    scmp_filter_ctx filter = seccomp_init(default_action);
    bool made = seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2) == 0 && /* a binary search */
                add_rules(filter) == 0 && seccomp_export_bpf(filter, fileno(compiled)) == 0 &&
                fseek(compiled, 0, SEEK_SET) == 0;
    seccomp_release(filter);
    size_t count = 0;
    printf("static struct sock_filter %s_steps[] = {\n", name);
    for (struct sock_filter step; made && fread(&step, sizeof step, 1, compiled); count++)
        printf("    {%u, %u, %u, %uU},\n", step.code, step.jt, step.jf, step.k);
    printf("};\nconst struct sock_fprog %s = {%zu, %s_steps};\n", name, count, name);
    fclose(compiled);
    return count > 0;
}

int main(void)
{
    puts("#include \"base/seccomp_filter.h\"");
    if (print_filter("seccomp_filter_default", SCMP_ACT_ALLOW, refuse_both) &&
        print_filter("seccomp_filter_traced", SCMP_ACT_ALLOW, refuse_dangerous_calls) &&
        print_filter("seccomp_filter_computing", SCMP_ACT_ERRNO(EPERM), allow_computing))
        return 0;
    fputs("libseccomp cannot make the filter; it must be version 2.5.2 or later\n", stderr);
    return 1;
}
