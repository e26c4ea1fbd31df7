#include "vm/guest/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "vm/guest/forwards.h"
#include "vm/guest/guest.h"
#include "vm/guest/reaper.h"
#include "vm/guest/shell.h"

#define CLIENT_FD 3
#define OWN_WATCHES 5 /* the pollfds before those of forwarded connections */
#define START_FILE "terminal-start"
/* How many more reads to do after the shell exits. A child of the shell may keep writing
 * forever. */
#define MAX_FINAL_READS 64

static struct {
    pid_t pid;
    int in, out[2];
    bool is_terminal, input_ended;
    struct buf received, input;
    struct buf replies; /* frames about forwarded connections, until they are sent */
} shell = {.in = -1, .out = {-1, -1}};

static _Noreturn void hang_up_and_exit(void)
{
    reaper_signal_session(shell.pid, SIGHUP);
    _exit(0);
}

static void send_frame(struct buf *frame)
{
    frame_end(frame, 0);
    if (file_write_all(CLIENT_FD, frame->data, frame->size) < 0)
        hang_up_and_exit();
    buf_release(frame);
}

static _Noreturn void fail(const char *action)
{
    struct buf frame = {0};
    char *why = xformat("cannot %s on the VM: %s", action, strerror(errno));
    frame_begin(&frame, FRAME_FAULT, 0, 0);
    frame_put_text(&frame, why);
    send_frame(&frame);
    _exit(1);
}

static void resize(struct frame *frame)
{
    struct winsize size = {.ws_row = (unsigned short)frame_number(frame)};
    size.ws_col = (unsigned short)frame_number(frame);
    ioctl(shell.out[0], TIOCSWINSZ, &size);
}

static void open_terminal(int *child_fds)
{
    int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    shell.out[0] = master;
    if (master < 0 || unlockpt(master) < 0 ||
        (child_fds[0] = open(ptsname(master), O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0)
        fail("open a terminal");
    shell.in = fcntl(master, F_DUPFD_CLOEXEC, 0);
    child_fds[1] = child_fds[0];
    child_fds[2] = child_fds[0];
}

static void open_pipes(int *child_fds)
{
    for (int i = 0; i < 3; i++) {
        int pair[2];
        if (pipe2(pair, O_CLOEXEC) < 0)
            fail("open a pipe");
        if (i == STDIN_FILENO) {
            child_fds[i] = pair[0];
            shell.in = pair[1];
        } else {
            child_fds[i] = pair[1];
            shell.out[i - 1] = pair[0];
        }
    }
}

static _Noreturn void exec_bash(const int *child_fds, const char *term, const char *command)
{
    struct list env = {0};
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    setsid();
    for (int fd = 0; fd < 3; fd++)
        dup2(child_fds[fd], fd);
    ioctl(STDIN_FILENO, TIOCSCTTY, 0);
    shell_environment(&env, true);
    shell_set_variable(&env, xformat("TERM=%s", *term ? term : "dumb"));
    const char *init = guest.shell_init ? guest.shell_init : "";
    char *file = path_join(guest.folder, START_FILE);
    char *start = xformat("[ ! -f ~/.bashrc ] || . ~/.bashrc\n%s\n", init);
    char *script = xformat("%s\n%s", init, *command ? command : "exec bash");
    environ = env.items;
    if (chdir(guest.workspace) == 0 && *term && !*command) {
        unlink(file);
        file_create_at(AT_FDCWD, file, 0600, start, strlen(start));
        execlp("bash", "bash", "--rcfile", file, "-i", (char *)NULL);
    }
    execlp("bash", "bash", "--norc", "-c", script, (char *)NULL);
    perror("bash");
    _exit(127);
}

static void start_shell(struct frame *frame)
{
    int child_fds[3];
    char *term = frame_text(frame);
    shell.is_terminal = *term;
    if (shell.is_terminal)
        open_terminal(child_fds);
    else
        open_pipes(child_fds);
    resize(frame);
    char *command = frame_text(frame);
    shell.pid = fork();
    if (shell.pid == 0)
        exec_bash(child_fds, term, command);
    if (shell.pid < 0)
        fail("start bash");
    for (int i = 0; i < (shell.is_terminal ? 1 : 3); i++)
        close(child_fds[i]);
    fcntl(shell.in, F_SETFL, O_NONBLOCK);
    fcntl(shell.out[0], F_SETFL, O_NONBLOCK);
    fcntl(shell.out[1], F_SETFL, O_NONBLOCK);
    free(term);
    free(command);
}

static void handle_frame(struct frame *frame)
{
    size_t size;
    if (frame->stream) {
        forwards_frame(frame, &shell.replies);
    } else if (frame->type == FRAME_PING) {
        frame_end(&shell.replies, frame_begin(&shell.replies, FRAME_PONG, 0, 0));
    } else if (frame->type == FRAME_TERMINAL && !shell.pid) {
        start_shell(frame);
    } else if (frame->type == FRAME_RESIZE) {
        resize(frame);
    } else if (frame->type == FRAME_DATA && shell.in >= 0) {
        const char *bytes = frame_bytes(frame, &size);
        buf_add(&shell.input, bytes, size);
    } else if (frame->type == FRAME_EOF) {
        shell.input_ended = true;
    }
}

static void read_from_client(void)
{
    struct buf *in = &shell.received;
    struct frame frame;
    ssize_t got = read(CLIENT_FD, buf_reserve(in, FRAME_CHUNK), FRAME_CHUNK);
    if (got <= 0)
        hang_up_and_exit();
    buf_resize(in, in->size + (size_t)got);
    for (long size; (size = frame_parse(in->data, in->size, &frame)) > 0;) {
        handle_frame(&frame);
        buf_drop_front(in, (size_t)size);
    }
}

static void write_input(void)
{
    ssize_t wrote = shell.input.size ? write(shell.in, shell.input.data, shell.input.size) : 0;
    bool refused = wrote < 0 && errno != EAGAIN;
    buf_drop_front(&shell.input, refused ? shell.input.size : (size_t)MAX(wrote, 0));
    if (refused || (shell.input_ended && !shell.input.size))
        close_fd(&shell.in);
}

/* Forwards some of the shell's stdout (0) or stderr (1). Returns false if there was nothing to
 * read. */
static bool forward_output(int which)
{
    char bytes[64 * KIB];
    struct buf frame = {0};
    ssize_t got = read(shell.out[which], bytes, sizeof bytes);
    if (got == 0 || (got < 0 && errno != EAGAIN))
        close_fd(&shell.out[which]);
    if (got <= 0)
        return false;
    frame_begin(&frame, FRAME_OUTPUT, 0, 0);
    frame_put_number(&frame, (uint64_t)which + 1);
    frame_put_bytes(&frame, bytes, (size_t)got);
    send_frame(&frame);
    return true;
}

static void exit_if_shell_exited(void)
{
    struct buf frame = {0};
    int status;
    if (!shell.pid || waitpid(shell.pid, &status, WNOHANG) <= 0)
        return;
    shell.pid = 0;
    for (int which = 0; which < 2; which++)
        for (int reads = 0; reads < MAX_FINAL_READS && forward_output(which); reads++)
            ;
    frame_begin(&frame, FRAME_DONE, 0, 0);
    frame_put_number(&frame,
                     (uint64_t)(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status)));
    send_frame(&frame);
    hang_up_and_exit();
}

static void send_replies(void)
{
    if (file_write_all(CLIENT_FD, shell.replies.data, shell.replies.size) < 0)
        hang_up_and_exit();
    buf_resize(&shell.replies, 0);
}

static _Noreturn void serve(void)
{
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGCHLD);
    int signals = signalfd(-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK);
    for (;;) {
        struct signalfd_siginfo info;
        struct pollfd watch[OWN_WATCHES + MAX_FORWARDS] = {
            {shell.out[0], POLLIN, 0},
            {shell.out[1], POLLIN, 0},
            {CLIENT_FD, shell.input.size ? POLLRDHUP : POLLIN, 0},
            {shell.input.size ? shell.in : -1, POLLOUT, 0},
            {signals, POLLIN, 0}};
        poll(watch, OWN_WATCHES + forwards_watch(watch + OWN_WATCHES), -1);
        forwards_serve(watch + OWN_WATCHES, &shell.replies);
        for (int which = 0; which < 2; which++)
            if (watch[which].revents)
                forward_output(which);
        if (watch[2].revents)
            read_from_client();
        send_replies();
        write_input();
        if (read(signals, &info, sizeof info) > 0)
            exit_if_shell_exited();
    }
}

/* Closes all inherited descriptors except `socket`, so that the daemon's sockets and pipes really
 * close when the daemon closes them. */
static void close_all_except(int socket)
{
    struct list names = {0};
    dup2(socket, CLIENT_FD);
    fcntl(CLIENT_FD, F_SETFD, FD_CLOEXEC);
    int open_files = open("/proc/self/fd", O_RDONLY | O_DIRECTORY);
    folder_list(open_files, &names);
    for (int fd = CLIENT_FD + 1; !names.count && fd < 1024; fd++)
        close(fd);
    for (size_t i = 0; i < names.count; i++)
        if (strtol(names.items[i], NULL, 10) > CLIENT_FD)
            close((int)strtol(names.items[i], NULL, 10));
    list_release(&names);
}

int terminal_start(void)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return -1;
    pid_t pid = fork();
    if (pid == 0) {
        close_all_except(pair[1]);
        serve();
    }
    close(pair[1]);
    if (pid < 0)
        close_fd(&pair[0]);
    return pair[0];
}
