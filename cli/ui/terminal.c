#include "cli/ui/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "vm/protocol.h"

/* A worker gets no signals, so the window's size is looked at this often. */
#define LOOK_MS 100
#define GOES_ON 1

struct talk {
    struct terminal *terminal;
    struct buf out, in;
    struct winsize size;
    bool wants_terminal, is_raw, typed_all;
    struct termios cooked;
};

static void put_size(struct talk *t)
{
    frame_put_number(&t->out, t->size.ws_row);
    frame_put_number(&t->out, t->size.ws_col);
}

static void follow_size(struct talk *t)
{
    struct winsize now;
    if (!t->wants_terminal || ioctl(STDIN_FILENO, TIOCGWINSZ, &now) < 0 ||
        (now.ws_row == t->size.ws_row && now.ws_col == t->size.ws_col))
        return;
    t->size = now;
    size_t mark = frame_begin(&t->out, FRAME_RESIZE, 0, 0);
    put_size(t);
    frame_end(&t->out, mark);
}

static void begin(struct talk *t)
{
    const char *term = getenv("TERM");
    t->wants_terminal =
        t->terminal->forces_terminal || (!*t->terminal->command && isatty(STDIN_FILENO));
    ioctl(STDIN_FILENO, TIOCGWINSZ, &t->size);
    frame_begin(&t->out, FRAME_TERMINAL, 0, 0);
    frame_put_text(&t->out, !t->wants_terminal ? "" : term && *term ? term : "xterm");
    put_size(t);
    frame_put_text(&t->out, t->terminal->command);
    frame_end(&t->out, 0);
}

/* Not before the VM has spoken, so that Ctrl-C can end the wait for it. */
static void go_raw(struct talk *t)
{
    if (!t->wants_terminal || t->is_raw || tcgetattr(STDIN_FILENO, &t->cooked) < 0)
        return;
    struct termios raw = t->cooked;
    cfmakeraw(&raw);
    t->is_raw = tcsetattr(STDIN_FILENO, TCSANOW, &raw) == 0;
}

static void read_keys(struct talk *t)
{
    char bytes[32 * KIB];
    ssize_t got = read(STDIN_FILENO, bytes, sizeof bytes);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    t->typed_all = got <= 0;
    size_t mark = frame_begin(&t->out, t->typed_all ? FRAME_EOF : FRAME_DATA, 0, 0);
    frame_put_bytes(&t->out, bytes, (size_t)MAX(got, 0));
    frame_end(&t->out, mark);
}

static int take(struct talk *t, struct frame *frame, struct error *err)
{
    if (frame->type == FRAME_DONE) {
        t->terminal->status = (int)(frame_number(frame) & 0xff);
        return 0;
    }
    int fd = frame->type != FRAME_OUTPUT            ? -1
             : frame_number(frame) == STDOUT_FILENO ? STDOUT_FILENO
                                                    : STDERR_FILENO;
    size_t size;
    const char *bytes = frame_bytes(frame, &size);
    if (fd >= 0) {
        go_raw(t);
        return file_write_all(fd, bytes, size) < 0 ? error_errno(err, "cannot write the output")
                                                   : GOES_ON;
    }
    struct buf text = {0};
    text_escape(&text, bytes, size);
    error_fill(err, ERR_FAILED, NULL, "%s", buf_text(&text));
    buf_release(&text);
    return -1;
}

static int hear(struct talk *t, struct error *err)
{
    ssize_t got = read(t->terminal->socket, buf_reserve(&t->in, FRAME_CHUNK), FRAME_CHUNK);
    if (got < 0 && errno == EAGAIN)
        return GOES_ON;
    buf_resize(&t->in, t->in.size + (size_t)MAX(got, 0));
    struct frame frame;
    long size = 0;
    int result = GOES_ON;
    while (result == GOES_ON && (size = frame_parse(t->in.data, t->in.size, &frame)) > 0) {
        result = take(t, &frame, err);
        buf_drop_front(&t->in, (size_t)size);
    }
    if (result == GOES_ON && (got <= 0 || size < 0))
        return error_set(err, ERR_FAILED, "The job may have ended; run this again.",
                         "the connection to the VM was closed");
    return result;
}

static int turn(struct talk *t, struct error *err)
{
    int socket = t->terminal->socket;
    struct pollfd watch[] = {{socket, t->out.size ? POLLIN | POLLOUT : POLLIN, 0},
                             {t->out.size || t->typed_all ? -1 : STDIN_FILENO, POLLIN, 0}};
    poll(watch, COUNT(watch), LOOK_MS);
    follow_size(t);
    if (watch[1].revents)
        read_keys(t);
    ssize_t wrote = t->out.size ? write(socket, t->out.data, t->out.size) : 0;
    buf_drop_front(&t->out, (size_t)MAX(wrote, 0));
    return hear(t, err);
}

int terminal_run(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct talk t = {.terminal = body};
    int result = GOES_ON;
    fcntl(t.terminal->socket, F_SETFL, O_NONBLOCK);
    begin(&t);
    while (result == GOES_ON)
        result = *cancelled ? error_set(err, ERR_CANCELLED, NULL, "cancelled") : turn(&t, err);
    if (t.is_raw)
        tcsetattr(STDIN_FILENO, TCSADRAIN, &t.cooked);
    close_fd(&t.terminal->socket);
    buf_release(&t.out);
    buf_release(&t.in);
    return result;
}
