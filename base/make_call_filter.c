/* A program of the build: it prints the filters as C, so that no start pays for compiling them. */
#include <errno.h>
#include <linux/filter.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <sys/ioctl.h>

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
/* clang-format on */

static int refuse_processes(scmp_filter_ctx filter)
{
    /* A filter cannot see clone3's flags. Told that there is none, the C library uses clone. */
    return seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0) |
           seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), 1,
                            SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_THREAD, 0)) |
           seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ptrace), 0);
}

static int export_filter(bool is_traced, int fd)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    int failed = seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2); /* a binary search */
    failed |= is_traced ? 0 : refuse_processes(filter);
    for (size_t i = 0; i < COUNT(refused_calls); i++)
        failed |= seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), refused_calls[i], 0);
    /* It would type into the person's shell. The kernel reads only the lower half. */
    failed |= seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ioctl), 1,
                               SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, TIOCSTI));
    failed |= seccomp_export_bpf(filter, fd);
    seccomp_release(filter);
    return failed;
}

static bool print_filter(const char *name, bool is_traced)
{
    FILE *compiled = tmpfile();
    if (!compiled)
        return false;
    bool made =
        export_filter(is_traced, fileno(compiled)) == 0 && fseek(compiled, 0, SEEK_SET) == 0;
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
    puts("#include \"base/call_filter.h\"");
    if (print_filter("call_filter", false) && print_filter("call_filter_traced", true))
        return 0;
    fputs("libseccomp cannot make the filter; it must be version 2.5.2 or later\n", stderr);
    return 1;
}
