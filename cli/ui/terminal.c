#include "cli/ui/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/ui/forwarding.h"

/* A worker gets no SIGWINCH, so the window's size is polled at this interval. */
#define POLL_MS 100
/* The functions below return this, or 0 when the shell has exited, or -1. */
#define STILL_OPEN 1
/* Forwarded connections are not read while this much waits for the VM. */
#define MAX_QUEUED MIB
#define OWN_WATCHES 2 /* the pollfds before those of the forwarding */

struct terminal_link {
    struct terminal *terminal;
    struct buf out, in;
    struct winsize size;
    bool wants_terminal, is_raw, stdin_ended;
    struct termios cooked;
};

static void put_size(struct terminal_link *t)
{
    frame_put_number(&t->out, t->size.ws_row);
    frame_put_number(&t->out, t->size.ws_col);
}

static void send_size_if_changed(struct terminal_link *t)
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

static void send_request(struct terminal_link *t)
{
    const char *term = getenv("TERM");
    t->wants_terminal =
        t->terminal->forces_terminal || (!*t->terminal->command && isatty(STDIN_FILENO));
    ioctl(STDIN_FILENO, TIOCGWINSZ, &t->size);
    size_t mark = frame_begin(&t->out, FRAME_TERMINAL, 0, 0);
    if (!term || !*term)
        term = "xterm";
    frame_put_text(&t->out, t->wants_terminal ? term : "");
    put_size(t);
    frame_put_text(&t->out, t->terminal->command);
    frame_end(&t->out, mark);
}

/* Raw mode starts only with the VM's first output, so that Ctrl-C can end the wait for it. */
static void enter_raw_mode(struct terminal_link *t)
{
    if (!t->wants_terminal || t->is_raw || tcgetattr(STDIN_FILENO, &t->cooked) < 0)
        return;
    struct termios raw = t->cooked;
    cfmakeraw(&raw);
    t->is_raw = tcsetattr(STDIN_FILENO, TCSANOW, &raw) == 0;
}

static void read_keys(struct terminal_link *t)
{
    char bytes[32 * KIB];
    ssize_t got = read(STDIN_FILENO, bytes, sizeof bytes);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    t->stdin_ended = got <= 0;
    size_t mark = frame_begin(&t->out, t->stdin_ended ? FRAME_EOF : FRAME_DATA, 0, 0);
    frame_put_bytes(&t->out, bytes, (size_t)MAX(got, 0));
    frame_end(&t->out, mark);
}

static int handle_frame(struct terminal_link *t, struct frame *frame, struct error *err)
{
    if (forwarding_frame(t->terminal->forwarding, frame, &t->out))
        return STILL_OPEN;
    if (frame->type == FRAME_DONE) {
        t->terminal->status = (int)(frame_number(frame) & 0xff);
        return 0;
    }
    int fd = -1;
    if (frame->type == FRAME_OUTPUT)
        fd = frame_number(frame) == STDOUT_FILENO ? STDOUT_FILENO : STDERR_FILENO;
    size_t size;
    const char *bytes = frame_bytes(frame, &size);
    if (fd >= 0) {
        enter_raw_mode(t);
        return file_write_all(fd, bytes, size) < 0 ? error_errno(err, "cannot write the output")
                                                   : STILL_OPEN;
    }
    struct buf text = {0};
    text_escape(&text, bytes, size);
    error_fill(err, ERR_FAILED, NULL, "%s", buf_text(&text));
    buf_release(&text);
    return -1;
}

static int receive(struct terminal_link *t, struct error *err)
{
    ssize_t got = read(t->terminal->socket, buf_reserve(&t->in, FRAME_CHUNK), FRAME_CHUNK);
    if (got < 0 && errno == EAGAIN)
        return STILL_OPEN;
    buf_resize(&t->in, t->in.size + (size_t)MAX(got, 0));
    struct frame frame;
    long size = 0;
    int result = STILL_OPEN;
    while (result == STILL_OPEN && (size = frame_parse(t->in.data, t->in.size, &frame)) > 0) {
        result = handle_frame(t, &frame, err);
        buf_drop_front(&t->in, (size_t)size);
    }
    if (result == STILL_OPEN && (got <= 0 || size < 0))
        return error_set(err, ERR_FAILED, "The job may have ended; run this again.",
                         "the connection to the VM was closed");
    return result;
}

static int poll_once(struct terminal_link *t, struct error *err)
{
    int socket = t->terminal->socket;
    struct pollfd watch[OWN_WATCHES + MAX_FORWARDING_WATCHES] = {
        {socket, t->out.size ? POLLIN | POLLOUT : POLLIN, 0},
        {t->out.size || t->stdin_ended ? -1 : STDIN_FILENO, POLLIN, 0}};
    struct forwarding *forwarding = t->terminal->forwarding;
    size_t more = t->out.size < MAX_QUEUED ? forwarding_watch(forwarding, watch + OWN_WATCHES) : 0;
    poll(watch, OWN_WATCHES + more, POLL_MS);
    if (more)
        forwarding_serve(forwarding, watch + OWN_WATCHES, &t->out);
    send_size_if_changed(t);
    if (watch[1].revents)
        read_keys(t);
    ssize_t wrote = t->out.size ? write(socket, t->out.data, t->out.size) : 0;
    buf_drop_front(&t->out, (size_t)MAX(wrote, 0));
    return receive(t, err);
}

int terminal_run(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct terminal_link t = {.terminal = body};
    int result = STILL_OPEN;
    fcntl(t.terminal->socket, F_SETFL, O_NONBLOCK);
    forwarding_start(t.terminal->forwarding, &t.out);
    if (t.terminal->command)
        send_request(&t);
    else
        t.stdin_ended = true;
    while (result == STILL_OPEN)
        result = *cancelled ? error_set(err, ERR_CANCELLED, NULL, "cancelled") : poll_once(&t, err);
    if (t.is_raw)
        tcsetattr(STDIN_FILENO, TCSADRAIN, &t.cooked);
    close_fd(&t.terminal->socket);
    buf_release(&t.out);
    buf_release(&t.in);
    return result;
}
