#include "base/spawner.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd_passing.h"
#include "base/file.h"

#define MAX_REQUEST (192 * KIB)

/* A request's header. The folder, the arguments and the variables follow it, each ending in a NUL.
 * A request with no arguments is an update for the guard, whose text takes the folder's place. */
struct request {
    uint32_t arguments, variables;
    bool inherit_env, detached;
};

struct child {
    pid_t pid;
    int handle; /* gets the wait status; -1 once the caller has closed its end */
    bool detached;
};

static int spawner = -1;
static const struct spawn_guard *guard;
static struct child *children;
static size_t child_count;

static struct list read_strings(char **at, uint32_t count)
{
    struct list list = {xcalloc(count + 1, sizeof(char *)), count};
    for (uint32_t i = 0; i < count; i++, *at += strlen(*at) + 1)
        list.items[i] = *at;
    return list;
}

static bool names_variable(const struct list *changes, const char *variable)
{
    size_t size = strcspn(variable, "=");
    for (size_t i = 0; i < changes->count; i++)
        if (strcspn(changes->items[i], "=") == size && !memcmp(changes->items[i], variable, size))
            return true;
    return false;
}

/* Returns an array of borrowed strings. If a variable is named twice, the later one wins. */
static char **make_environment(const struct spawn *spawn)
{
    const struct list *changes = spawn->env;
    char **variables = NULL;
    size_t count = 0;
    for (char **own = environ; spawn->inherit_env && *own; own++)
        if (!names_variable(changes, *own))
            *PUSH(variables, count) = *own;
    for (size_t i = 0; i < changes->count; i++) {
        struct list later = {changes->items + i + 1, changes->count - i - 1};
        if (strchr(changes->items[i], '=') && !names_variable(&later, changes->items[i]))
            *PUSH(variables, count) = changes->items[i];
    }
    *PUSH(variables, count) = NULL;
    return variables;
}

static void prepare_attributes(posix_spawnattr_t *attributes)
{
    sigset_t signals;
    posix_spawnattr_init(attributes);
    posix_spawnattr_setflags(attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(attributes, &signals);
    /* sigfillset would omit the C library's own signals, and the child would ignore those. */
    memset(&signals, 0xff, sizeof signals);
    posix_spawnattr_setsigdefault(attributes, &signals);
}

/* Moves the descriptors above the numbers that they get in the child, so that none is overwritten
 * before it has been copied. Returns 0 or an errno. */
static int prepare_files(posix_spawn_file_actions_t *actions, const char *folder, int *fds,
                         size_t count)
{
    int code = 0;
    for (size_t i = 0; !code && i < count; i++) {
        int moved = fcntl(fds[i], F_DUPFD_CLOEXEC, MAX_PASSED_FDS);
        if (moved < 0)
            return errno;
        close(fds[i]);
        fds[i] = moved;
        code = posix_spawn_file_actions_adddup2(actions, moved, (int)i);
    }
    if (!code && *folder)
        code = posix_spawn_file_actions_addchdir_np(actions, folder);
    return code ? code : posix_spawn_file_actions_addclosefrom_np(actions, (int)count);
}

/* Unlike fork, posix_spawn does not copy the mappings of every library, which would take longer
 * than many children run. Returns 0 or an errno. */
static int start_program(const struct spawn *spawn, int *fds, size_t count, pid_t *pid)
{
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    struct list shell = {0};
    char **argv = spawn->argv->items, **variables = make_environment(spawn);
    prepare_attributes(&attributes);
    posix_spawn_file_actions_init(&actions);
    int code = prepare_files(&actions, spawn->folder, fds, count);
    if (!code)
        code = posix_spawnp(pid, argv[0], &actions, &attributes, argv, variables);
    /* A script that has no "#!" line needs the shell. */
    if (code == ENOEXEC) {
        list_add_all(&shell, "/bin/sh", "-c", "exec \"$0\" \"$@\"", NULL);
        list_extend(&shell, spawn->argv);
        code = posix_spawn(pid, shell.items[0], &actions, &attributes, shell.items, variables);
    }
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    list_release(&shell);
    free(variables);
    return code;
}

/* To the caller, this looks like a child that has printed the cause and exited with 127. */
static void report_failure(const char *program, const char *cause, int handle, int errors)
{
    char *why = xformat("cannot run %.1000s: %s\n", program, cause);
    struct pollfd room = {errors, POLLOUT, 0};
    if (poll(&room, 1, 0) == 1)
        file_write_all(errors, why, strlen(why));
    send(handle, &(int){W_EXITCODE(127, 0)}, sizeof(int), MSG_NOSIGNAL | MSG_DONTWAIT);
    free(why);
}

/* fds[0] is the handle, and the rest are the child's. Returns its pid, or -1. */
static pid_t start_child(struct request *request, int *fds, size_t count)
{
    char *folder = (char *)(request + 1), *at = folder + strlen(folder) + 1;
    struct list argv = read_strings(&at, request->arguments);
    struct list env = read_strings(&at, request->variables);
    struct spawn spawn = {
        .argv = &argv, .env = &env, .inherit_env = request->inherit_env, .folder = folder};
    const char *cause = "reins starts only what it needs and what its config names";
    pid_t pid = -1;
    if (!guard || guard->permits(&spawn)) {
        int code = start_program(&spawn, fds + 1, count - 1, &pid);
        /* A lack of resources may pass. The caller sees it as a handle that is closed. */
        cause = code && code != EAGAIN && code != EMFILE ? strerror(code) : NULL;
        pid = code ? -1 : pid;
    }
    if (cause)
        report_failure(argv.items[0], cause, fds[0], count > 3 ? fds[3] : -1);
    free(argv.items);
    free(env.items);
    return pid;
}

static bool is_well_formed(const struct request *request, size_t size)
{
    const char *bytes = (const char *)request;
    uint64_t strings = 0;
    for (size_t i = sizeof *request; i < size; i++)
        strings += !bytes[i];
    return strings && strings == (uint64_t)request->arguments + request->variables + 1;
}

static bool serve_request(int socket)
{
    static union {
        struct request request;
        char bytes[MAX_REQUEST];
    } in;
    int fds[MAX_PASSED_FDS];
    size_t count;
    ssize_t size = fds_receive(socket, &in, sizeof in, fds, &count);
    if (size <= 0 || !is_well_formed(&in.request, (size_t)size))
        return false;
    if (!in.request.arguments && guard)
        guard->update(in.bytes + sizeof in.request);
    pid_t pid = in.request.arguments && count > 1 ? start_child(&in.request, fds, count) : -1;
    if (pid > 0)
        *PUSH(children, child_count) = (struct child){pid, fds[0], in.request.detached};
    for (size_t i = pid > 0; i < count; i++)
        close(fds[i]);
    return true;
}

static void kill_child(struct child *child)
{
    if (!child->detached && child->pid > 1)
        kill(-child->pid, SIGKILL);
    close_fd(&child->handle);
}

/* A byte on the handle asks for SIGINT. Anything else means that it has been closed. */
static void serve_handle(struct child *child)
{
    char byte;
    if (recv(child->handle, &byte, 1, MSG_DONTWAIT) != 1)
        kill_child(child);
    else if (child->pid > 1)
        kill(child->pid, SIGINT);
}

static void reap(int signals)
{
    struct signalfd_siginfo info;
    if (read(signals, &info, sizeof info) < 0)
        return;
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        for (size_t i = 0; i < child_count; i++) {
            if (children[i].pid != pid)
                continue;
            if (children[i].handle >= 0)
                send(children[i].handle, &status, sizeof status, MSG_NOSIGNAL);
            close_fd(&children[i].handle);
            children[i] = children[--child_count];
        }
    }
}

static _Noreturn void serve(int socket)
{
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGCHLD);
    sigprocmask(SIG_BLOCK, &mask, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    int signals = signalfd(-1, &mask, SFD_CLOEXEC);
    for (bool open = true; open;) {
        struct pollfd *watch = xcalloc(child_count + 2, sizeof *watch);
        size_t count = child_count;
        for (size_t i = 0; i < count; i++)
            watch[i] = (struct pollfd){children[i].handle, POLLIN, 0};
        watch[count] = (struct pollfd){signals, POLLIN, 0};
        watch[count + 1] = (struct pollfd){socket, POLLIN, 0};
        poll(watch, count + 2, -1);
        for (size_t i = 0; i < count; i++)
            if (watch[i].revents)
                serve_handle(&children[i]);
        if (watch[count].revents)
            reap(signals);
        if (watch[count + 1].revents)
            open = serve_request(socket);
        free(watch);
    }
    for (size_t i = 0; i < child_count; i++)
        kill_child(&children[i]);
    _exit(0);
}

void spawner_set_guard(const struct spawn_guard *chosen)
{
    guard = chosen;
}

int spawner_start(struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(err, "cannot start the spawner");
    pid_t pid = fork();
    if (pid == 0) {
        /* The spawner must not get the terminal's Ctrl-C, or keep the caller's pipes open. */
        setsid();
        prctl(PR_SET_DUMPABLE, 0); /* its memory holds our environment, which may have keys */
        int null = open("/dev/null", O_RDWR);
        for (int fd = 0; fd < 3; fd++)
            dup2(null, fd);
        dup2(ends[1], 3);
        close_range(4, ~0U, 0);
        serve(3);
    }
    close(ends[1]);
    spawner = ends[0];
    if (pid < 0)
        return error_errno(err, "cannot start the spawner");
    return 0;
}

int spawner_update_guard(const char *text, struct error *err)
{
    struct buf message = {0};
    buf_add(&message, &(struct request){0}, sizeof(struct request));
    buf_add(&message, text, strlen(text) + 1);
    ssize_t sent = -1;
    errno = E2BIG;
    if (message.size <= MAX_REQUEST)
        sent = TEMP_FAILURE_RETRY(send(spawner, message.data, message.size, MSG_NOSIGNAL));
    int result = sent < 0 ? error_errno(err, "cannot tell the spawner which programs may run") : 0;
    buf_release(&message);
    return result;
}

bool spawner_is_alive(void)
{
    /* poll reports a hang-up whichever events are asked for. */
    return spawner >= 0 && poll(&(struct pollfd){.fd = spawner}, 1, 0) <= 0;
}

void spawner_stop(void)
{
    close_fd(&spawner);
}

static void add_strings(struct buf *out, const struct list *list)
{
    for (size_t i = 0; list && i < list->count; i++)
        buf_add(out, list->items[i], strlen(list->items[i]) + 1);
}

int spawn_child(const struct spawn *spawn, const int *fds, size_t count, struct error *err)
{
    struct request request = {(uint32_t)spawn->argv->count,
                              spawn->env ? (uint32_t)spawn->env->count : 0, spawn->inherit_env,
                              spawn->detached};
    int ends[2], passed[MAX_PASSED_FDS];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(err, "cannot start %s", spawn->argv->items[0]);
    struct buf message = {0};
    buf_add(&message, &request, sizeof request);
    buf_printf(&message, "%s%c", spawn->folder ? spawn->folder : "", '\0');
    add_strings(&message, spawn->argv);
    add_strings(&message, spawn->env);
    passed[0] = ends[1];
    memcpy(passed + 1, fds, count * sizeof(int));
    errno = E2BIG;
    if (message.size > MAX_REQUEST ||
        fds_send(spawner, message.data, message.size, passed, count + 1) < 0) {
        error_fill_errno(err, "cannot start %s", spawn->argv->items[0]);
        close_fd(&ends[0]);
    }
    close(ends[1]);
    buf_release(&message);
    return ends[0];
}

/* Reads what a non-blocking pipe holds now, and closes it at end of file. */
static void drain(int *fd, struct buf *into, size_t limit)
{
    char bytes[16 * KIB];
    for (int round = 0; *fd >= 0 && round < 64; round++) {
        ssize_t got = read(*fd, bytes, sizeof bytes);
        if (got < 0 && errno == EAGAIN)
            return;
        if (got <= 0)
            close_fd(fd);
        else if (into->size < limit)
            buf_add(into, bytes, (size_t)got);
    }
}

static int wait_for_exit(const char *name, int handle, int *output, int *errors,
                         struct spawn_io *io, struct error *err)
{
    double deadline = clock_steady() + io->timeout_s;
    for (bool ended = false; !ended;) {
        struct pollfd watch[] = {{handle, POLLIN, 0}, {*output, POLLIN, 0}, {*errors, POLLIN, 0}};
        if (io->cancelled && *io->cancelled)
            return error_set(err, ERR_CANCELLED, NULL, "cancelled");
        if (clock_steady() > deadline)
            return error_set(err, ERR_UNAVAILABLE, NULL, "%s did not end within %g s", name,
                             io->timeout_s);
        poll(watch, COUNT(watch), 100);
        ended = watch[0].revents != 0;
        drain(output, &io->output, GIB);
        drain(errors, &io->errors, 64 * KIB);
    }
    int status;
    if (read(handle, &status, sizeof status) != sizeof status)
        return error_set(err, ERR_UNAVAILABLE, "Check the limits on processes and open files.",
                         "cannot start %s", name);
    if (status == 0)
        return 0;
    buf_trim(&io->errors);
    if (io->errors.size)
        return error_set(err, ERR_FAILED, NULL, "%s", io->errors.data);
    return error_set(err, ERR_FAILED, NULL, "%s ended with status %d", name,
                     WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

int spawn_and_wait(const struct spawn *spawn, struct spawn_io *io, struct error *err)
{
    const char *name = spawn->argv->items[0];
    int in = memfd_create("input", MFD_CLOEXEC), out[2] = {-1, -1}, errors[2] = {-1, -1},
        handle = -1;
    size_t input_size = io->input && !io->input_size ? strlen(io->input) : io->input_size;
    if (in < 0 || pipe2(out, O_CLOEXEC) < 0 || pipe2(errors, O_CLOEXEC) < 0 ||
        file_write_all(in, io->input, input_size) < 0 || lseek(in, 0, SEEK_SET) < 0) {
        error_fill_errno(err, "cannot start %s", name);
    } else {
        int fds[] = {in, io->output_fd ? io->output_fd : out[1], errors[1]};
        fcntl(out[0], F_SETFL, O_NONBLOCK);
        fcntl(errors[0], F_SETFL, O_NONBLOCK);
        handle = spawn_child(spawn, fds, COUNT(fds), err);
    }
    close_fd(&in);
    close_fd(&out[1]);
    close_fd(&errors[1]);
    int result = handle < 0 ? -1 : wait_for_exit(name, handle, &out[0], &errors[0], io, err);
    close_fd(&handle);
    close_fd(&out[0]);
    close_fd(&errors[0]);
    return result;
}

void spawn_io_release(struct spawn_io *io)
{
    buf_release(&io->output);
    buf_release(&io->errors);
}

void spawn_interrupt(int handle)
{
    send(handle, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}
