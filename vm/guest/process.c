#include "vm/guest/process.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "vm/guest/guest.h"
#include "vm/guest/limits/limit_notes.h"
#include "vm/guest/prestarted_shell.h"
#include "vm/guest/reaper.h"
#include "vm/guest/shell.h"
#include "vm/guest/sync/file_access.h"

#define KILL_GRACE_S 0.5

static struct process **processes;
static size_t count;

void process_move_to_background(struct process *process)
{
    process->is_background = true;
    process->keeps_state = false;
    if (process->capture.log < 0)
        capture_open_log(&process->capture);
}

static void report_exit(const struct process *process)
{
    if (!process->is_background || process->pid || process->capture.is_discarding)
        return;
    size_t mark = frame_begin(&guest.out, FRAME_EXITED, process->capture.id, guest.epoch);
    frame_put_number(&guest.out, (uint64_t)process->status);
    frame_put_number(&guest.out, process->kill_reason);
    frame_end(&guest.out, mark);
}

void process_report_exits(void)
{
    for (size_t i = 0; i < count; i++)
        report_exit(processes[i]);
}

/* Adds a child to the table, or returns NULL if `pid` is negative. Takes ownership of both
 * pipes. */
static struct process *add_process(uint32_t id, pid_t pid, int out[2], int errors[2],
                                   unsigned flags, double timeout_s)
{
    close_fd(&out[1]);
    close_fd(&errors[1]);
    if (pid < 0) {
        close_fd(&out[0]);
        close_fd(&errors[0]);
        return NULL;
    }
    struct process *process = NEW(struct process);
    *process =
        (struct process){.pid = pid,
                         .capture = {.id = id, .log = -1},
                         .pipes = {out[0], errors[0]},
                         .streamed = flags & CALL_STREAM,
                         .is_internal = flags & (CALL_NO_INIT | CALL_READ_FILES | CALL_WRITE_FILES),
                         .term_at = timeout_s > 0 ? clock_steady() + timeout_s : INFINITY,
                         .kill_at = INFINITY};
    *PUSH(processes, count) = process;
    return process;
}

struct process *process_start(uint32_t id, const char *script, unsigned flags, bool background,
                              double timeout_s)
{
    int out[2] = {-1, -1}, errors[2] = {-1, -1};
    bool streamed = flags & CALL_STREAM, keeps_state = !background && !(flags & CALL_CLEAN_SHELL);
    pid_t pid = keeps_state && !streamed ? prestarted_shell_take(script, &out[0]) : -1;
    prestarted_shell_stop();
    if (pid < 0 && pipe2(out, O_CLOEXEC) == 0 && (!streamed || pipe2(errors, O_CLOEXEC) == 0))
        pid = shell_start(script, flags, keeps_state, out[1], streamed ? errors[1] : out[1]);
    struct process *process = add_process(id, pid, out, errors, flags, timeout_s);
    if (process)
        process->keeps_state = keeps_state;
    if (process && background)
        process_move_to_background(process);
    return process;
}

static _Noreturn void serve_file_request(struct frame *request, unsigned flags, int out)
{
    setsid();
    if (dup2(out, STDOUT_FILENO) < 0 || fchdir(guest.workspace_fd) < 0)
        _exit(1);
    /* The child must not keep the daemon's connections open. */
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    _exit(flags & CALL_READ_FILES ? file_access_read_main(request)
                                  : file_access_write_main(request));
}

struct process *process_start_file_request(uint32_t id, struct frame *request, unsigned flags,
                                           double timeout_s)
{
    int out[2] = {-1, -1};
    pid_t pid = pipe2(out, O_CLOEXEC) == 0 ? fork() : -1;
    if (pid == 0)
        serve_file_request(request, flags, out[1]);
    return add_process(id, pid, out, (int[]){-1, -1}, flags, timeout_s);
}

struct process *process_find(uint32_t id)
{
    for (size_t i = 0; i < count; i++)
        if (processes[i]->capture.id == id && !processes[i]->capture.is_discarding)
            return processes[i];
    return NULL;
}

void process_kill(struct process *process, unsigned kill_reason)
{
    if (!process->pid || process->kill_reason)
        return;
    process->kill_reason = kill_reason;
    process->term_at = INFINITY;
    process->kill_at = clock_steady() + KILL_GRACE_S;
    reaper_signal_session(process->pid, SIGTERM);
}

void process_discard_output(struct process *process)
{
    capture_release(&process->capture);
    process->capture.is_discarding = true;
    process->streamed = false;
}

bool process_any_running(void)
{
    for (size_t i = 0; i < count; i++)
        if (processes[i]->pid)
            return true;
    return false;
}

void process_forget_all(void)
{
    for (size_t i = 0; i < count; i++) {
        process_discard_output(processes[i]);
        processes[i]->pid = 0;
        close_fd(&processes[i]->pipes[0]);
        close_fd(&processes[i]->pipes[1]);
    }
}

static void add_output(struct process *process, int which, const char *bytes, size_t size)
{
    if (process->streamed) {
        size_t mark = frame_begin(&guest.out, FRAME_OUTPUT, process->capture.id, guest.epoch);
        frame_put_number(&guest.out, (uint64_t)which + 1);
        frame_put_bytes(&guest.out, bytes, size);
        guest_end_frame_with_credit(mark);
    } else {
        capture_add(&process->capture, bytes, size);
    }
}

static size_t read_pipe(struct process *process, int which, size_t max)
{
    char bytes[64 * KIB];
    ssize_t got = read(process->pipes[which], bytes, MIN(max, sizeof bytes));
    if (got <= 0) {
        close_fd(&process->pipes[which]);
        return max;
    }
    add_output(process, which, bytes, (size_t)got);
    return (size_t)got;
}

size_t process_watch_count(void)
{
    for (size_t i = count; i--;) {
        struct process *process = processes[i];
        if (process->capture.is_discarding && process->pipes[0] < 0 && process->pipes[1] < 0) {
            free(process);
            processes[i] = processes[--count];
        }
    }
    return 2 * count;
}

double process_watch(struct pollfd *watch)
{
    double next = INFINITY;
    for (size_t i = 0; i < count; i++) {
        const struct process *process = processes[i];
        bool held_back = process->streamed && guest.credit <= 0;
        for (int which = 0; which < 2; which++)
            *watch++ = (struct pollfd){held_back ? -1 : process->pipes[which], POLLIN, 0};
        if (process->pid)
            next = MIN(next, MIN(process->term_at, process->kill_at));
    }
    return next;
}

void process_serve(const struct pollfd *watch)
{
    double now = clock_steady();
    for (size_t i = 0; i < count; i++) {
        struct process *process = processes[i];
        for (int which = 0; which < 2; which++)
            if ((watch++)->revents)
                read_pipe(process, which, SIZE_MAX);
        if (now >= process->term_at)
            process_kill(process, DONE_TIMED_OUT);
        if (process->pid && now >= process->kill_at) {
            process->kill_at = INFINITY;
            reaper_signal_session(process->pid, SIGKILL);
        }
    }
}

static bool says_fork_failed(const struct buf *output)
{
    static const char *const error_texts[] = {
        "temporarily unavailable", "EAGAIN",       "annot fork", "new thread",
        "native thread",           "new OS thread"};
    for (size_t i = 0; i < COUNT(error_texts); i++)
        if (memmem(buf_text(output), output->size, error_texts[i], strlen(error_texts[i])))
            return true;
    return false;
}

/* Appends the watchdog's notes on limits to the output. There is a watchdog only if the job has the
 * machine to itself; on a shared host, any user could pose as one. */
static void add_limit_notes(struct process *process, pid_t session)
{
    const struct capture *capture = &process->capture;
    const struct buf *last = capture->tail.size ? &capture->tail : &capture->head;
    struct buf notes = {0};
    if (!streq(guest.memory_root, "/") || capture->is_discarding ||
        (process->is_internal && !process->status))
        return;
    limit_notes_ask(&(struct limit_query){session, says_fork_failed(last)}, &notes);
    if (notes.size && last->size && last->data[last->size - 1] != '\n')
        add_output(process, 1, "\n", 1);
    if (notes.size)
        add_output(process, 1, notes.data, notes.size);
    buf_release(&notes);
}

/* Call this before reaping the process, so that its pid cannot have been reused. */
static void handle_exit(struct process *process, const siginfo_t *info)
{
    if (process->kill_reason)
        reaper_signal_session(process->pid, SIGKILL);
    process->status = info->si_code == CLD_EXITED ? info->si_status : 128 + info->si_status;
    process->pid = 0;
    /* Read only what is in the pipe now, because a background child may keep writing forever. */
    for (int which = 0; which < 2; which++) {
        int waiting = 0;
        if (process->pipes[which] >= 0)
            ioctl(process->pipes[which], FIONREAD, &waiting);
        for (size_t left = (size_t)waiting; left;)
            left -= read_pipe(process, which, left);
    }
    add_limit_notes(process, info->si_pid);
    if (process->keeps_state) {
        shell_load_state();
        prestarted_shell_request();
    }
    report_exit(process);
}

void process_reap(void)
{
    for (;;) {
        siginfo_t info = {0};
        if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || !info.si_pid)
            return;
        for (size_t i = 0; i < count; i++)
            if (processes[i]->pid == info.si_pid)
                handle_exit(processes[i], &info);
        if (prestarted_shell_is(info.si_pid))
            prestarted_shell_stop();
        else
            waitpid(info.si_pid, NULL, 0);
    }
}
