/* The stdio transport: one message on each line, to a child process or to a command on a VM. A
 * command on a VM is reached through the channel that `reins ssh JOB -- COMMAND` uses, so its lines
 * are wrapped in that channel's frames. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "actors/mcp/transport.h"
#include "actors/vm/vm.h"
#include "base/file.h"
#include "base/spawner.h"

#define READ_STEP (64 * KIB)
/* Far more output is kept than is shown, so that the part shown never includes a secret that was
 * cut in two and can no longer be redacted. */
#define KEPT_OUTPUT (16 * KIB)
#define SHUTDOWN_TIMEOUT_MS 1000

/* The server's stdin, stdout and stderr, and the spawner's handle for the child. */
enum { INPUT, OUTPUT, ERRORS, HANDLE, FD_COUNT };

struct stdio {
    struct mcp_transport transport;
    int fds[FD_COUNT];
    ev_io watchers[FD_COUNT];
    bool is_framed; /* the server runs on a VM */
    bool is_lost;
    struct buf unsent, frames, line;
    size_t unanswered; /* bytes read since the last response */
};

static void stop_watching(struct stdio *io)
{
    for (int end = 0; end < FD_COUNT; end++)
        ev_io_stop(runtime_loop(), &io->watchers[end]);
}

static void report_lost(struct stdio *io, const char *why)
{
    if (!io->is_lost)
        mcp_transport_push(&io->transport,
                           (struct mcp_event){.kind = MCP_TRANSPORT_LOST, .why = xstrdup(why)});
    io->is_lost = true;
    stop_watching(io);
}

static void keep_output(struct stdio *io, const char *bytes, size_t size)
{
    struct buf *words = &io->transport.last_output;
    buf_add(words, bytes, size);
    if (words->size > 2 * KEPT_OUTPUT)
        buf_drop_front(words, words->size - KEPT_OUTPUT);
}

/* Many servers print a banner on stdout, so a line of plain text is no error. */
static void receive_line(struct stdio *io)
{
    const char *text = io->line.data;
    bool is_message = text[strspn(text, " \t")] == '{';
    cJSON *message = is_message ? json_parse(text, io->line.size) : NULL;
    if (!message)
        keep_output(io, text, io->line.size);
    if (is_message && !message)
        report_lost(io, "it sent something that is not JSON");
    if (json_get(message, "result"))
        io->unanswered = 0;
    mcp_transport_push_message(&io->transport, message);
    buf_resize(&io->line, 0);
}

static void receive_output(struct stdio *io, const char *bytes, size_t size)
{
    for (const char *end = bytes + size; bytes < end && !io->is_lost;) {
        const char *stop = memchr(bytes, '\n', (size_t)(end - bytes));
        const char *next = stop ? stop + 1 : end;
        buf_add(&io->line, bytes, (size_t)(next - bytes));
        if (io->line.size > MAX_MCP_MESSAGE)
            report_lost(io, "it sent a message of more than 8 MiB");
        else if (stop)
            receive_line(io);
        bytes = next;
    }
}

static void receive_frame(struct stdio *io, struct frame *frame)
{
    size_t size;
    if (frame->type == FRAME_OUTPUT) {
        bool is_output = frame_number(frame) == STDOUT_FILENO;
        const char *bytes = frame_bytes(frame, &size);
        if (is_output)
            receive_output(io, bytes, size);
        else
            keep_output(io, bytes, size);
        return;
    }
    if (frame->type == FRAME_FAULT) {
        const char *text = frame_bytes(frame, &size);
        keep_output(io, text, size);
    }
    report_lost(io, "it has ended");
}

static void receive_frames(struct stdio *io, const char *bytes, size_t size)
{
    struct buf *in = &io->frames;
    struct frame frame;
    size_t done = 0;
    long whole;
    buf_add(in, bytes, size);
    for (; (whole = frame_parse(in->data + done, in->size - done, &frame)) > 0;
         done += (size_t)whole)
        receive_frame(io, &frame);
    buf_drop_front(in, done);
    if (whole < 0)
        report_lost(io, "its VM sent a frame beyond the size limit");
}

/* Returns false at the end of the stream. */
static bool read_some(struct stdio *io, int end)
{
    char bytes[READ_STEP];
    ssize_t got = read(io->fds[end], bytes, sizeof bytes);
    if (got <= 0)
        return got < 0 && (errno == EAGAIN || errno == EINTR);
    io->unanswered += (size_t)got;
    if (end == ERRORS)
        keep_output(io, bytes, (size_t)got);
    else if (io->is_framed)
        receive_frames(io, bytes, (size_t)got);
    else
        receive_output(io, bytes, (size_t)got);
    if (io->unanswered > MAX_MCP_UNANSWERED)
        report_lost(io, "it wrote more than 64 MiB without an answer");
    return true;
}

/* A write error is ignored here, because the server's exit or the timeout will report it. */
static void write_some(struct stdio *io)
{
    ssize_t wrote = write(io->fds[INPUT], io->unsent.data, io->unsent.size);
    bool is_refused = wrote < 0 && errno != EAGAIN && errno != EINTR;
    buf_drop_front(&io->unsent, is_refused ? io->unsent.size : (size_t)MAX(wrote, 0));
    if (io->unsent.size)
        ev_io_start(runtime_loop(), &io->watchers[INPUT]);
    else
        ev_io_stop(runtime_loop(), &io->watchers[INPUT]);
}

static void on_io(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)events;
    struct stdio *io = watcher->data;
    int end = (int)(watcher - io->watchers);
    if (end == INPUT) {
        write_some(io);
    } else if (end != HANDLE && read_some(io, end)) {
        return;
    } else if (end == ERRORS) {
        ev_io_stop(loop, watcher);
    } else {
        /* The server is gone. One more read of each pipe gets all that is left in it. */
        read_some(io, OUTPUT);
        read_some(io, ERRORS);
        report_lost(io, io->is_framed ? "the connection to its VM was lost" : "it has ended");
    }
}

static void send_message(struct mcp_transport *self, const struct mcp_outgoing *outgoing)
{
    struct stdio *io = (struct stdio *)self;
    struct buf line = {0};
    if (io->unsent.size > MAX_MCP_UNANSWERED)
        report_lost(io, "it does not read what it is sent");
    if (io->is_lost)
        return;
    json_print(&line, outgoing->message);
    buf_putc(&line, '\n');
    for (size_t at = 0; io->is_framed && at < line.size; at += FRAME_CHUNK) {
        size_t mark = frame_begin(&io->unsent, FRAME_DATA, 0, 0);
        frame_put_bytes(&io->unsent, line.data + at, MIN(FRAME_CHUNK, line.size - at));
        frame_end(&io->unsent, mark);
    }
    if (!io->is_framed)
        buf_add(&io->unsent, line.data, line.size);
    buf_release(&line);
    write_some(io);
}

/* Closing the handle kills the child. */
static void close_fds(void *fds)
{
    for (int end = 0; end < FD_COUNT; end++)
        close_fd((int *)fds + end);
}

static int await_exit(void *fds, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    (void)err;
    poll(&(struct pollfd){((int *)fds)[HANDLE], POLLIN, 0}, 1, SHUTDOWN_TIMEOUT_MS);
    return 0;
}

static void close_stdio(struct mcp_transport *self, bool gracefully)
{
    static const struct topic shutdown_topic = {"MCP server's end", close_fds};
    struct stdio *io = (struct stdio *)self;
    stop_watching(io);
    close_fd(&io->fds[INPUT]);
    if (gracefully && !io->is_framed)
        actor_work(self->owner, LANE_SLOW, &shutdown_topic, xmemdup(io->fds, sizeof io->fds),
                   await_exit);
    else
        close_fds(io->fds);
    buf_release(&io->unsent);
    buf_release(&io->frames);
    buf_release(&io->line);
    mcp_transport_release(self);
    free(io);
}

static int start_child(struct stdio *io, struct spawn spawn, struct error *err)
{
    static const char *const passed[] = {"PATH", "HOME", "LANG", "USER", "LOGNAME", "TMPDIR"};
    int theirs[] = {-1, -1, -1}, result = 0;
    struct list env = {0};
    list_extend(&env, spawn.env);
    for (size_t i = 0; i < COUNT(passed); i++) {
        char *start = xformat("%s=", passed[i]);
        const char *value = getenv(passed[i]);
        for (size_t j = 0; j < spawn.env->count; j++)
            value = starts_with(spawn.env->items[j], start) ? NULL : value;
        if (value)
            list_take(&env, xformat("%s%s", start, value));
        free(start);
    }
    for (int end = INPUT; end <= ERRORS && result == 0; end++) {
        int pair[] = {-1, -1};
        result = pipe2(pair, O_CLOEXEC) < 0 ? error_errno(err, "cannot open a pipe") : 0;
        theirs[end] = pair[end != INPUT];
        io->fds[end] = pair[end == INPUT];
    }
    spawn.env = &env;
    if (result == 0) {
        io->fds[HANDLE] = spawn_child(&spawn, theirs, COUNT(theirs), err);
        result = io->fds[HANDLE];
    }
    for (size_t i = 0; i < COUNT(theirs); i++)
        close_fd(&theirs[i]);
    list_release(&env);
    return result;
}

static void add_words(struct buf *command, const char *first, const struct list *words)
{
    buf_puts(command, first);
    for (size_t i = 0; i < words->count; i++) {
        buf_putc(command, ' ');
        buf_shell_word(command, words->items[i]);
    }
}

static int start_on_vm(struct stdio *io, struct spawn spawn, actor_id vm, struct error *err)
{
    int pair[2];
    struct buf command = {0};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return error_errno(err, "cannot open a socket");
    struct terminal_session *service = NEW(struct terminal_session);
    service->socket = pair[1];
    actor_tell(io->transport.owner, vm, &vm_serve, service);
    io->fds[OUTPUT] = pair[0];
    io->fds[INPUT] = fcntl(pair[0], F_DUPFD_CLOEXEC, 0);
    io->is_framed = true;
    add_words(&command, spawn.env->count ? "export" : ":", spawn.env);
    add_words(&command, "; exec --", spawn.argv);
    frame_begin(&io->unsent, FRAME_TERMINAL, 0, 0);
    frame_put_text(&io->unsent, "");
    frame_put_number(&io->unsent, 0);
    frame_put_number(&io->unsent, 0);
    frame_put_text(&io->unsent, command.data);
    frame_end(&io->unsent, 0);
    buf_release(&command);
    return io->fds[INPUT] < 0 ? error_errno(err, "cannot open a socket") : 0;
}

struct mcp_transport *mcp_stdio_open(struct actor *owner, const cJSON *settings,
                                     const struct list *env, actor_id vm, struct error *err)
{
    struct stdio *io = NEW(struct stdio);
    struct list argv = {0};
    *io = (struct stdio){.transport = {.send = send_message, .close = close_stdio, .owner = owner},
                         .fds = {-1, -1, -1, -1}};
    json_strings(json_get(settings, "command"), &argv);
    struct spawn spawn = {
        .argv = &argv, .env = env, .folder = json_string(settings, "folder", NULL)};
    int result =
        json_get(settings, "vm") ? start_on_vm(io, spawn, vm, err) : start_child(io, spawn, err);
    list_release(&argv);
    if (result < 0) {
        close_stdio(&io->transport, false);
        return NULL;
    }
    for (int end = 0; end < FD_COUNT && io->fds[end] >= 0; end++) {
        fcntl(io->fds[end], F_SETFL, O_NONBLOCK);
        ev_io_init(&io->watchers[end], on_io, io->fds[end], end == INPUT ? EV_WRITE : EV_READ);
        io->watchers[end].data = io;
        if (end != INPUT)
            ev_io_start(runtime_loop(), &io->watchers[end]);
    }
    return &io->transport;
}
