#include "cli/session/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "actors/runtime/actor.h"
#include "base/file.h"
#include "base/spawner.h"

enum stream { STREAM_STDOUT, STREAM_STDERR, STREAM_STATUS, STREAM_COUNT };

struct child {
    struct child_options options;
    int input;
    int fds[STREAM_COUNT];
    ev_io watchers[STREAM_COUNT];
    int code;
};

static void close_stream(struct child *child, enum stream stream)
{
    ev_io_stop(runtime_loop(), &child->watchers[stream]);
    close_fd(&child->fds[stream]);
}

void child_end_input(struct child *child)
{
    close_fd(&child->input);
}

void child_interrupt(struct child *child)
{
    if (child->fds[STREAM_STATUS] >= 0)
        spawn_interrupt(child->fds[STREAM_STATUS]);
}

void child_free(struct child *child)
{
    if (!child)
        return;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        close_stream(child, stream);
    child_end_input(child);
    free(child);
}

static void read_status(struct child *child)
{
    int status;
    if (read(child->fds[STREAM_STATUS], &status, sizeof status) != sizeof status)
        child->code = 128 + SIGKILL;
    else
        child->code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    close_stream(child, STREAM_STATUS);
}

static void read_output(struct child *child, enum stream stream)
{
    char bytes[64 * KIB];
    ssize_t size = read(child->fds[stream], bytes, sizeof bytes);
    if (size > 0 && stream == STREAM_STDOUT)
        child->options.on_stdout(child->options.context, bytes, (size_t)size);
    else if (size > 0)
        child->options.on_stderr(child->options.context, bytes, (size_t)size);
    else if (size == 0 || errno != EINTR)
        close_stream(child, stream);
}

static void on_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop;
    (void)events;
    struct child *child = watcher->data;
    enum stream stream = (enum stream)(watcher - child->watchers);
    if (stream == STREAM_STATUS)
        read_status(child);
    else
        read_output(child, stream);
    for (stream = 0; stream < STREAM_COUNT; stream++)
        if (child->fds[stream] >= 0)
            return;
    struct child_options options = child->options;
    int code = child->code;
    child_free(child);
    options.on_exit(options.context, code);
}

/* Sets the child's end and ours. A file in memory takes any size without blocking. */
static int open_input(const struct child_options *options, int *theirs, int *ours)
{
    const char *input = or_empty(options->input);
    int ends[2];
    if (options->keeps_input_open) {
        if (pipe2(ends, O_CLOEXEC) < 0)
            return -1;
        *theirs = ends[0];
        *ours = ends[1];
        return file_write_all(*ours, input, strlen(input));
    }
    *theirs = memfd_create("input", MFD_CLOEXEC);
    if (*theirs < 0 || file_write_all(*theirs, input, strlen(input)) < 0)
        return -1;
    return lseek(*theirs, 0, SEEK_SET) < 0 ? -1 : 0;
}

static int open_streams(struct child *child, int theirs[3])
{
    int ends[2];
    for (enum stream stream = STREAM_STDOUT; stream <= STREAM_STDERR; stream++) {
        if (pipe2(ends, O_CLOEXEC) < 0)
            return -1;
        child->fds[stream] = ends[0];
        theirs[STDOUT_FILENO + stream] = ends[1];
    }
    return open_input(&child->options, &theirs[STDIN_FILENO], &child->input);
}

static int spawn(struct child *child, struct error *err)
{
    struct list argv = {0};
    int theirs[3] = {-1, -1, -1};
    list_add(&argv, "/proc/self/exe");
    list_extend(&argv, child->options.arguments);
    struct spawn spawn = {
        .argv = &argv, .inherit_env = true, .detached = child->options.outlives_parent};
    if (open_streams(child, theirs) < 0)
        error_fill_errno(err, "cannot start a process");
    else
        child->fds[STREAM_STATUS] = spawn_child(&spawn, theirs, COUNT(theirs), err);
    for (size_t i = 0; i < COUNT(theirs); i++)
        close_fd(&theirs[i]);
    list_release(&argv);
    return child->fds[STREAM_STATUS] < 0 ? -1 : 0;
}

struct child *child_start(const struct child_options *options, struct error *err)
{
    struct child *child = NEW(struct child);
    *child = (struct child){.options = *options, .input = -1, .fds = {-1, -1, -1}};
    if (spawn(child, err) < 0) {
        child_free(child);
        return NULL;
    }
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        ev_io_init(&child->watchers[stream], on_readable, child->fds[stream], EV_READ);
        child->watchers[stream].data = child;
        ev_io_start(runtime_loop(), &child->watchers[stream]);
    }
    return child;
}
