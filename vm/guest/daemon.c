/* The daemon's main loop and its connection to the server. A new connection replaces the current
 * one unless its epoch is lower, which means that it comes from a process that no longer runs the
 * job. After the orphan timeout without a connection, the daemon cleans up and exits. */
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
#include "vm/box/box_layout.h"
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
#include "vm/guest/sync/mnt_folders.h"
#include "vm/guest/sync/tracker.h"

/* The server pings much more often than this, so a connection that is silent for longer is dead. */
#define CONNECTION_TIMEOUT_S 300

/* `relay` is the socket to the relay process. `in` and `out` are the stdin and stdout that it
 * passed. */
struct connection {
    int relay, in, out;
    struct buf received;
};

#define NO_CONNECTION ((struct connection){-1, -1, -1, {0}})

struct guest guest;
/* `pending` has been accepted, but has not sent its HELLO yet. */
static struct connection current, pending;
static char instance[17];
static double orphan_s = 60, last_activity;

void guest_send(enum frame_type type, uint32_t stream, const char *text)
{
    size_t mark = frame_begin(&guest.out, type, stream, guest.epoch);
    if (text)
        frame_put_text(&guest.out, text);
    frame_end(&guest.out, mark);
}

void guest_end_frame_with_credit(size_t mark)
{
    frame_end(&guest.out, mark);
    guest.credit -= (int64_t)(guest.out.size - mark);
}

static void close_connection(struct connection *connection)
{
    close_fd(&connection->relay);
    close_fd(&connection->in);
    close_fd(&connection->out);
    buf_release(&connection->received);
    if (connection == &current) {
        buf_release(&guest.out);
        call_detach();
        files_reset();
        memory_sync_reset();
        channels_close_all();
    }
}

static _Noreturn void destroy(void)
{
    reaper_kill_all();
    memory_sync_clear();
    folder_remove_at(AT_FDCWD, guest.folder);
    /* Tell the relay that this exit is final, so that it waits until the sandbox has been
     * removed. */
    file_write_all(current.relay, "", 1);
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

/* Prepares the VM for another job, which may have any epoch. Closing the connection tells the
 * server that this is done. */
static void reset_for_next_job(void)
{
    prestarted_shell_stop();
    reaper_kill_all();
    process_forget_all();
    call_forget();
    shell_forget_state();
    proxy_forget();
    capture_remove_logs();
    empty_workspace();
    memory_sync_clear();
    tracker_start(guest.workspace_fd);
    guest.epoch = 0;
    close_connection(&current);
}

static void suspend_if_idle(void)
{
    bool is_idle = !process_any_running() && !channels_have_terminal();
    prestarted_shell_stop();
    if (is_idle)
        reaper_stop_all();
    guest_send(is_idle ? FRAME_ASLEEP : FRAME_AWAKE, 0, NULL);
}

static void accept_connection(int listener)
{
    int fds[MAX_PASSED_FDS];
    size_t count = 0;
    char byte;
    close_connection(&pending);
    pending.relay = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (poll(&(struct pollfd){pending.relay, POLLIN, 0}, 1, 2000) == 1)
        fds_receive(pending.relay, &byte, 1, fds, &count);
    if (count != 2) {
        while (count)
            close(fds[--count]);
        close_connection(&pending);
        return;
    }
    pending.in = fds[0];
    pending.out = fds[1];
    fcntl(pending.in, F_SETFL, O_NONBLOCK);
    fcntl(pending.out, F_SETFL, O_NONBLOCK);
}

/* Reads what has arrived. Returns true if there was anything. */
static bool receive(struct connection *connection)
{
    struct buf *into = &connection->received;
    ssize_t got = read(connection->in, buf_reserve(into, FRAME_CHUNK), FRAME_CHUNK);
    buf_resize(into, into->size + (size_t)MAX(got, 0));
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
        close_connection(connection);
    return got > 0;
}

/* If the pending connection has sent a valid HELLO, makes it the current one and answers with
 * WELCOME. */
static void handle_hello(void)
{
    struct frame hello;
    long size = frame_parse(pending.received.data, pending.received.size, &hello);
    if (size == 0)
        return;
    if (size < 0 || hello.type != FRAME_HELLO || frame_number(&hello) != PROTOCOL_VERSION ||
        hello.epoch < guest.epoch) {
        close_connection(&pending);
        return;
    }
    close_connection(&current);
    current = pending;
    pending = NO_CONNECTION;
    guest.epoch = hello.epoch;
    guest.credit = CREDIT_WINDOW;
    orphan_s = (double)frame_number(&hello);
    last_activity = clock_steady();
    buf_drop_front(&current.received, (size_t)size);
    size_t mark = frame_begin(&guest.out, FRAME_WELCOME, 0, guest.epoch);
    frame_put_text(&guest.out, instance);
    frame_put_text(&guest.out, guest.workspace);
    frame_put_text(&guest.out, guest.memory_root);
    frame_end(&guest.out, mark);
}

static void configure(struct frame *frame)
{
    struct list excluded = {0};
    list_release(&guest.variables);
    frame_list(frame, &guest.variables, SIZE_MAX);
    free(guest.shell_init);
    guest.shell_init = frame_text(frame);
    frame_list(frame, &excluded, SIZE_MAX);
    tracker_exclude(&excluded);
    free(guest.start);
    guest.start = frame_text(frame);
    if (frame_number(frame))
        mnt_folders_start();
    list_release(&excluded);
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
        memory_sync_receive(frame);
        break;
    case FRAME_CALL:
        reaper_continue();
        call_begin(frame);
        break;
    case FRAME_OPEN:
        reaper_continue();
        prestarted_shell_stop();
        channels_open(frame);
        break;
    case FRAME_SLEEP:
        suspend_if_idle();
        break;
    case FRAME_CLEAR:
        reset_for_next_job();
        break;
    case FRAME_ATTACH:
        call_attach(frame->stream);
        break;
    case FRAME_WATCH:
        call_watch(frame);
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
    last_activity = clock_steady();
    if (size < 0)
        close_connection(&current);
}

static void flush(void)
{
    for (call_pump(); guest.out.size && current.out >= 0; call_pump()) {
        ssize_t wrote = write(current.out, guest.out.data, guest.out.size);
        if (wrote < 0) {
            if (errno != EAGAIN && errno != EINTR)
                close_connection(&current);
            return;
        }
        buf_drop_front(&guest.out, (size_t)wrote);
    }
}

/* Turns this process into a daemon. Returns a signalfd for SIGCHLD. */
static int daemonize(void)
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

static void run_loop_once(int listener, int signals)
{
    enum { LISTENER, SIGNALS, PENDING, IN, OUT, FIXED_COUNT };
    size_t channels_at = FIXED_COUNT + process_watch_count();
    size_t count = channels_at + channels_watch_count();
    struct pollfd *watch = xcalloc(count, sizeof *watch);
    watch[LISTENER] = (struct pollfd){listener, POLLIN, 0};
    watch[SIGNALS] = (struct pollfd){signals, POLLIN, 0};
    watch[PENDING] = (struct pollfd){pending.in, POLLIN, 0};
    watch[IN] = (struct pollfd){current.in, POLLIN, 0};
    watch[OUT] = (struct pollfd){guest.out.size ? current.out : -1, POLLOUT, 0};
    double timeout = last_activity + orphan_s + (current.in >= 0 ? CONNECTION_TIMEOUT_S : 0);
    double next_signal = process_watch(watch + FIXED_COUNT);
    channels_watch(watch + channels_at);
    double wake = MIN(MIN(timeout, call_deadline()), next_signal);
    poll(watch, count, (int)MIN(MAX((wake - clock_steady()) * 1000 + 1, 0), 60000));

    process_serve(watch + FIXED_COUNT);
    channels_serve(watch + channels_at);
    struct signalfd_siginfo info;
    if (watch[SIGNALS].revents && read(signals, &info, sizeof info) > 0)
        process_reap();
    bool was_connected = current.in >= 0;
    if (watch[IN].revents && receive(&current))
        read_frames();
    if (watch[PENDING].revents && receive(&pending))
        handle_hello();
    if (watch[LISTENER].revents)
        accept_connection(listener);
    free(watch);
    call_check();
    flush();
    prestarted_shell_start_if_requested();
    if (was_connected && current.in < 0)
        last_activity = clock_steady();
    else if (clock_steady() > timeout && clock_steady() > last_activity + orphan_s)
        destroy();
}

/* A project's tests may commit in repositories of their own, so git needs a global identity. Only a
 * sandbox's own home is changed, because any other home belongs to a real user. */
static void add_git_identity(void)
{
    static const char config[] = "[user]\nname = reins\nemail = reins@example.invalid\n";
    if (streq(getenv("HOME"), BOX_HOME))
        file_create_at(AT_FDCWD, BOX_HOME "/.gitconfig", 0644, config, sizeof config - 1);
}

_Noreturn void daemon_main(int listener)
{
    int signals = daemonize();
    current = NO_CONNECTION;
    pending = NO_CONNECTION;
    random_hex(instance, sizeof instance - 1);
    last_activity = clock_steady();
    tracker_start(guest.workspace_fd);
    memory_sync_start();
    add_git_identity();
    for (;;)
        run_loop_once(listener, signals);
}
