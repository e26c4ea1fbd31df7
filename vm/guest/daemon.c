/* The daemon's loop and its connection. A newer connection replaces the old one, unless it comes
 * from a former owner of the job. With no connection for long enough, it cleans up and ends. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd_passing.h"
#include "base/file.h"
#include "vm/guest/call.h"
#include "vm/guest/channels.h"
#include "vm/guest/guest.h"
#include "vm/guest/prestarted_shell.h"
#include "vm/guest/process.h"
#include "vm/guest/proxy.h"
#include "vm/guest/reaper.h"
#include "vm/guest/shell.h"
#include "vm/guest/sync/files.h"
#include "vm/guest/sync/memory_sync.h"
#include "vm/guest/sync/tracker.h"

/* The server pings well within this; a connection that is silent for longer is dead. */
#define SILENCE_S 300

struct connection {
    int relay, in, out;
    struct buf received;
};

#define NO_CONNECTION ((struct connection){-1, -1, -1, {0}})

struct guest guest;
static struct connection current, newcomer;
static char instance[17];
static double orphan_s = 60, last_heard;

void guest_send(enum frame_type type, uint32_t stream, const char *text)
{
    size_t mark = frame_begin(&guest.out, type, stream, guest.epoch);
    if (text)
        frame_put_text(&guest.out, text);
    frame_end(&guest.out, mark);
}

void guest_end_counted(size_t mark)
{
    frame_end(&guest.out, mark);
    guest.credit -= (int64_t)(guest.out.size - mark);
}

static void hang_up(struct connection *connection)
{
    close_fd(&connection->relay);
    close_fd(&connection->in);
    close_fd(&connection->out);
    buf_release(&connection->received);
    if (connection == &current) {
        buf_release(&guest.out);
        call_detach();
        files_reset();
        mirror_reset();
        channels_close_all();
    }
}

static _Noreturn void destroy(void)
{
    reaper_kill_all();
    mirror_clear();
    folder_remove_at(AT_FDCWD, guest.folder);
    file_write_all(current.relay, "", 1); /* so that it waits for a box to be cleared away */
    _exit(0);
}

static void empty_workspace(void)
{
    struct list names = {0};
    fchmod(guest.workspace_fd, 0755);
    folder_list(guest.workspace_fd, &names);
    for (size_t i = 0; i < names.count; i++)
        folder_remove_at(guest.workspace_fd, names.items[i]);
    list_release(&names);
}

/* The next job may have any epoch. Hanging up tells the server that all is done. */
static void clear(void)
{
    prestarted_shell_dismiss();
    reaper_kill_all();
    process_forget_all();
    call_forget();
    shell_forget_state();
    proxy_forget();
    capture_remove_logs();
    empty_workspace();
    mirror_clear();
    tracker_start(guest.workspace_fd);
    guest.epoch = 0;
    hang_up(&current);
}

static void fall_asleep(void)
{
    bool may = !process_any_runs() && !channels_have_terminal();
    prestarted_shell_dismiss();
    if (may)
        reaper_stop_all();
    guest_send(may ? FRAME_ASLEEP : FRAME_AWAKE, 0, NULL);
}

static void accept_newcomer(int listener)
{
    int fds[MAX_PASSED_FDS];
    size_t count = 0;
    char byte;
    hang_up(&newcomer);
    newcomer.relay = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (poll(&(struct pollfd){newcomer.relay, POLLIN, 0}, 1, 2000) == 1)
        fds_receive(newcomer.relay, &byte, 1, fds, &count);
    if (count != 2) {
        while (count)
            close(fds[--count]);
        hang_up(&newcomer);
        return;
    }
    newcomer.in = fds[0];
    newcomer.out = fds[1];
    fcntl(newcomer.in, F_SETFL, O_NONBLOCK);
    fcntl(newcomer.out, F_SETFL, O_NONBLOCK);
}

static bool fill(struct connection *connection)
{
    struct buf *into = &connection->received;
    ssize_t got = read(connection->in, buf_reserve(into, FRAME_CHUNK), FRAME_CHUNK);
    buf_resize(into, into->size + (size_t)MAX(got, 0));
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
        hang_up(connection);
    return got > 0;
}

static void greet(void)
{
    struct frame hello;
    long size = frame_parse(newcomer.received.data, newcomer.received.size, &hello);
    if (size == 0)
        return;
    if (size < 0 || hello.type != FRAME_HELLO || frame_number(&hello) != PROTOCOL_VERSION ||
        hello.epoch < guest.epoch) {
        hang_up(&newcomer);
        return;
    }
    hang_up(&current);
    current = newcomer;
    newcomer = NO_CONNECTION;
    guest.epoch = hello.epoch;
    guest.credit = CREDIT_WINDOW;
    orphan_s = (double)frame_number(&hello);
    last_heard = clock_steady();
    buf_drop_front(&current.received, (size_t)size);
    size_t mark = frame_begin(&guest.out, FRAME_WELCOME, 0, guest.epoch);
    frame_put_text(&guest.out, instance);
    frame_put_text(&guest.out, guest.workspace);
    frame_put_text(&guest.out, guest.top);
    frame_end(&guest.out, mark);
}

static void configure(struct frame *frame)
{
    struct list foreign = {0};
    list_release(&guest.variables);
    frame_list(frame, &guest.variables, SIZE_MAX);
    free(guest.shell_init);
    guest.shell_init = frame_text(frame);
    frame_list(frame, &foreign, SIZE_MAX);
    tracker_exclude(&foreign);
    free(guest.start);
    guest.start = frame_text(frame);
    list_release(&foreign);
}

static void dispatch(struct frame *frame)
{
    switch (frame->type) {
    case FRAME_CONFIGURE:
        configure(frame);
        process_report_exits();
        break;
    case FRAME_PROXY:
        proxy_configure(frame);
        break;
    case FRAME_FILE:
        files_receive(frame);
        break;
    case FRAME_MEMORY_FILE:
    case FRAME_MEMORY_END:
        mirror_receive(frame);
        break;
    case FRAME_CALL:
        reaper_continue();
        call_begin(frame);
        break;
    case FRAME_OPEN:
        reaper_continue();
        prestarted_shell_dismiss();
        channels_open(frame);
        break;
    case FRAME_SLEEP:
        fall_asleep();
        break;
    case FRAME_CLEAR:
        clear();
        break;
    case FRAME_ATTACH:
        call_attach(frame->stream);
        break;
    case FRAME_KILL:
        call_kill(frame->stream);
        break;
    case FRAME_CREDIT:
        guest.credit += (int64_t)frame_number(frame);
        break;
    case FRAME_PING:
        guest_send(FRAME_PONG, 0, NULL);
        break;
    case FRAME_DESTROY:
        destroy();
    default:
        channels_frame(frame);
        break;
    }
}

static void read_frames(void)
{
    struct buf *in = &current.received;
    struct frame frame;
    size_t done = 0;
    long size;
    while ((size = frame_parse(buf_text(in) + done, in->size - done, &frame)) > 0) {
        if (frame.epoch == guest.epoch)
            dispatch(&frame);
        if (current.in < 0)
            return;
        done += (size_t)size;
    }
    buf_drop_front(in, done);
    last_heard = clock_steady();
    if (size < 0)
        hang_up(&current);
}

static void flush(void)
{
    for (call_pump(); guest.out.size && current.out >= 0; call_pump()) {
        ssize_t wrote = write(current.out, guest.out.data, guest.out.size);
        if (wrote < 0) {
            if (errno != EAGAIN && errno != EINTR)
                hang_up(&current);
            return;
        }
        buf_drop_front(&guest.out, (size_t)wrote);
    }
}

static int detach(void)
{
    setsid();
    umask(022);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_NAME, "reins-guest");
    int null = open("/dev/null", O_RDWR);
    for (int fd = 0; fd < 3; fd++)
        dup2(null, fd);
    close(null);
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGCHLD);
    sigprocmask(SIG_BLOCK, &mask, NULL);
    return signalfd(-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK);
}

static void turn(int listener, int signals)
{
    enum { LISTENER, SIGNALS, NEWCOMER, IN, OUT, FIXED };
    size_t channels_at = FIXED + process_watch_count();
    size_t count = channels_at + channels_watch_count();
    struct pollfd *watch = xcalloc(count, sizeof *watch);
    watch[LISTENER] = (struct pollfd){listener, POLLIN, 0};
    watch[SIGNALS] = (struct pollfd){signals, POLLIN, 0};
    watch[NEWCOMER] = (struct pollfd){newcomer.in, POLLIN, 0};
    watch[IN] = (struct pollfd){current.in, POLLIN, 0};
    watch[OUT] = (struct pollfd){guest.out.size ? current.out : -1, POLLOUT, 0};
    double timeout = last_heard + orphan_s + (current.in >= 0 ? SILENCE_S : 0);
    double next_signal = process_watch(watch + FIXED);
    channels_watch(watch + channels_at);
    double wake = MIN(MIN(timeout, call_deadline()), next_signal);
    poll(watch, count, (int)MIN(MAX((wake - clock_steady()) * 1000 + 1, 0), 60000));

    process_serve(watch + FIXED);
    channels_serve(watch + channels_at);
    struct signalfd_siginfo info;
    if (watch[SIGNALS].revents && read(signals, &info, sizeof info) > 0)
        process_reap();
    bool was_connected = current.in >= 0;
    if (watch[IN].revents && fill(&current))
        read_frames();
    if (watch[NEWCOMER].revents && fill(&newcomer))
        greet();
    if (watch[LISTENER].revents)
        accept_newcomer(listener);
    free(watch);
    call_check();
    flush();
    prestarted_shell_start_if_wanted();
    if (was_connected && current.in < 0)
        last_heard = clock_steady();
    else if (clock_steady() > timeout && clock_steady() > last_heard + orphan_s)
        destroy();
}

_Noreturn void daemon_main(int listener)
{
    int signals = detach();
    current = newcomer = NO_CONNECTION;
    random_hex(instance, sizeof instance - 1);
    last_heard = clock_steady();
    tracker_start(guest.workspace_fd);
    mirror_start();
    for (;;)
        turn(listener, signals);
}
