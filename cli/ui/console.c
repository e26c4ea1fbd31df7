#include "cli/ui/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/visible.h"

/* Beyond this size, progress that nobody reads is dropped. The job's log has all of it. */
#define MAX_PENDING (4 * MIB)
#define THROTTLE_S 0.02
#define CLEAR_LINE "\r\033[K"

static void release_text(void *text)
{
    buf_release(text);
}

const struct topic console_writing = {"console", release_text};

bool wants_colour(int fd)
{
    const char *plain = getenv("NO_COLOR");
    return isatty(fd) && !(plain && *plain) && !streq(getenv("TERM"), "dumb");
}

void console_open(struct console *console, struct actor *owner)
{
    *console = (struct console){.owner = owner, .is_terminal = wants_colour(STDERR_FILENO)};
}

void console_open_stdout(struct console *console)
{
    *console = (struct console){.is_stdout = true, .is_terminal = wants_colour(STDOUT_FILENO)};
}

static int fd_of(const struct console *console)
{
    return console->is_stdout ? STDOUT_FILENO : STDERR_FILENO;
}

static void write_here(struct console *console)
{
    struct buf *text = &console->pending;
    bool has_failed = file_write_all(fd_of(console), buf_text(text), text->size) < 0;
    console->is_closed |= has_failed && console->is_stdout;
    buf_release(text);
}

static int write_text(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    (void)err;
    const struct buf *text = body;
    file_write_all(STDERR_FILENO, buf_text(text), text->size);
    return 0;
}

static void hide_status(struct console *console)
{
    if (console->status_shown)
        buf_puts(&console->pending, CLEAR_LINE);
    console->status_shown = false;
}

static void show_status(struct console *console)
{
    struct winsize window = {0};
    if (!console->status || console->status_shown || console->in_line)
        return;
    ioctl(fd_of(console), TIOCGWINSZ, &window);
    size_t size = MIN(strlen(console->status), window.ws_col ? window.ws_col - 1U : 79);
    buf_printf(&console->pending, "\033[2m%.*s\033[0m", (int)utf8_floor(console->status, size),
               console->status);
    console->status_shown = true;
}

static void flush(struct console *console)
{
    if (console->sink) {
        if (console->pending.size)
            console->sink->write(console->sink->context, console->pending.data);
        buf_release(&console->pending);
        console->sink->status(console->sink->context, console->status);
        return;
    }
    if (console->writing || ev_is_active(&console->throttle))
        return;
    show_status(console);
    if (!console->pending.size)
        return;
    if (!console->owner) {
        write_here(console);
        return;
    }
    struct buf *text = NEW(struct buf);
    *text = console->pending;
    console->pending = (struct buf){0};
    console->writing = true;
    actor_work(console->owner, LANE_SLOW, &console_writing, text, write_text);
}

void console_write(struct console *console, struct buf *text)
{
    if (text->size && console->pending.size < MAX_PENDING) {
        hide_status(console);
        visible_add(&console->pending, text->data, text->size);
        console->in_line = !ends_with(text->data, "\n") && !ends_with(text->data, "\n\033[0m");
        flush(console);
    }
    buf_release(text);
}

void console_end_line(struct console *console)
{
    struct buf newline = {0};
    buf_puts(&newline, console->in_line ? "\n" : "");
    console_write(console, &newline);
}

void console_status(struct console *console, const char *line)
{
    struct buf shown = {0};
    if (!console->is_terminal && !console->sink)
        return;
    if (line)
        visible_name(&shown, line);
    if (!streq(console->status, shown.data)) {
        string_set(&console->status, shown.data);
        hide_status(console);
        flush(console);
    }
    buf_release(&shown);
}

static void on_throttle_end(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop;
    (void)events;
    flush(timer->data);
}

void console_written(struct console *console)
{
    console->writing = false;
    ev_timer_init(&console->throttle, on_throttle_end, THROTTLE_S, 0);
    console->throttle.data = console;
    ev_timer_start(runtime_loop(), &console->throttle);
}

void console_close(struct console *console)
{
    if (console->throttle.data)
        ev_timer_stop(runtime_loop(), &console->throttle);
    console->throttle.data = NULL;
    hide_status(console);
    buf_puts(&console->pending, console->in_line ? "\n" : "");
    write_here(console);
    string_set(&console->status, NULL);
    console->in_line = false;
}
