#include "cli/chat/keyboard.h"

#include <errno.h>
#include <unistd.h>

#include "actors/runtime/actor.h"
#include "base/text.h"

#define PASTE_START "\033[200~"
#define PASTE_END "\033[201~"
#define ESCAPE_TIMEOUT_S 0.15

static void on_readable(struct ev_loop *loop, ev_io *reader, int events)
{
    (void)events;
    struct keyboard *keyboard = reader->data;
    ssize_t size = read(STDIN_FILENO, buf_reserve(&keyboard->bytes, 4 * KIB), 4 * KIB);
    if (size < 0 && (errno == EINTR || errno == EAGAIN))
        return;
    buf_resize(&keyboard->bytes, keyboard->bytes.size + (size_t)MAX(size, 0));
    ev_timer_stop(loop, &keyboard->escape_timeout);
    keyboard->has_waited = false;
    keyboard->has_ended = size <= 0;
    if (keyboard->has_ended)
        ev_io_stop(loop, reader);
}

static void on_escape_timeout(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop;
    (void)events;
    ((struct keyboard *)timer->data)->has_waited = true;
}

void keyboard_open(struct keyboard *keyboard)
{
    *keyboard = (struct keyboard){0};
    ev_io_init(&keyboard->reader, on_readable, STDIN_FILENO, EV_READ);
    ev_timer_init(&keyboard->escape_timeout, on_escape_timeout, 0, 0);
    keyboard->reader.data = keyboard;
    keyboard->escape_timeout.data = keyboard;
    ev_io_start(runtime_loop(), &keyboard->reader);
}

void keyboard_close(struct keyboard *keyboard)
{
    ev_io_stop(runtime_loop(), &keyboard->reader);
    ev_timer_stop(runtime_loop(), &keyboard->escape_timeout);
    buf_release(&keyboard->bytes);
    buf_release(&keyboard->paste);
}

/* The terminal swaps CR and LF while libedit reads it, so a pasted CRLF arrives as LF and CR. */
static void clean_paste(struct buf *out, const struct buf *pasted)
{
    struct buf lines = {0};
    for (size_t i = 0; i < pasted->size; i++) {
        buf_putc(&lines, pasted->data[i] == '\r' ? '\n' : pasted->data[i]);
        i += pasted->data[i] == '\n' && pasted->data[i + 1] == '\r';
    }
    text_escape(out, buf_text(&lines), lines.size);
    buf_release(&lines);
}

static enum input_kind continue_paste(struct keyboard *keyboard, struct buf *paste)
{
    struct buf *bytes = &keyboard->bytes;
    const char *end = memmem(buf_text(bytes), bytes->size, PASTE_END, strlen(PASTE_END));
    size_t size =
        end ? (size_t)(end - bytes->data) : bytes->size - MIN(bytes->size, strlen(PASTE_END) - 1);
    keyboard->has_overflowed |= keyboard->paste.size + size > MAX_PASTE;
    if (!keyboard->has_overflowed)
        buf_add(&keyboard->paste, buf_text(bytes), size);
    buf_drop_front(bytes, end ? size + strlen(PASTE_END) : size);
    if (!end)
        return INPUT_NONE;
    keyboard->is_pasting = false;
    if (!keyboard->has_overflowed)
        clean_paste(paste, &keyboard->paste);
    buf_release(&keyboard->paste);
    return keyboard->has_overflowed ? INPUT_PASTE_TOO_LARGE : INPUT_PASTE;
}

static enum input_kind await_sequence(struct keyboard *keyboard)
{
    if (!ev_is_active(&keyboard->escape_timeout)) {
        ev_now_update(runtime_loop());
        ev_timer_set(&keyboard->escape_timeout, ESCAPE_TIMEOUT_S, 0);
        ev_timer_start(runtime_loop(), &keyboard->escape_timeout);
    }
    return INPUT_NONE;
}

static enum input_kind take_character(struct keyboard *keyboard, wchar_t *character)
{
    struct buf *bytes = &keyboard->bytes;
    size_t size = mbrtowc(character, bytes->data, bytes->size, &(mbstate_t){0});
    if (size == (size_t)-2)
        return INPUT_NONE;
    if (size == (size_t)-1)
        *character = L'\xfffd';
    buf_drop_front(bytes, size == 0 || size == (size_t)-1 ? 1 : size);
    return INPUT_CHARACTER;
}

enum input_kind keyboard_next(struct keyboard *keyboard, wchar_t *character, struct buf *paste)
{
    struct buf *bytes = &keyboard->bytes;
    if (keyboard->has_ended)
        return INPUT_END;
    if (!keyboard->is_pasting && starts_with(buf_text(bytes), PASTE_START)) {
        buf_drop_front(bytes, strlen(PASTE_START));
        keyboard->is_pasting = true;
        keyboard->has_overflowed = false;
    }
    if (keyboard->is_pasting)
        return continue_paste(keyboard, paste);
    if (!bytes->size)
        return INPUT_NONE;
    bool may_start_paste = *bytes->data == '\033' && starts_with(PASTE_START, bytes->data);
    if (may_start_paste && !keyboard->has_waited)
        return await_sequence(keyboard);
    if (!streq(bytes->data, "\033"))
        return take_character(keyboard, character);
    buf_drop_front(bytes, 1);
    return INPUT_ESCAPE;
}
