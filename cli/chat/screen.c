#include "cli/chat/screen.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/visible.h"
#include "cli/chat/wrap.h"
#include "cli/ui/console.h"

#define RESET "\033[0m"

void screen_send(const char *sequence)
{
    file_write_all(STDOUT_FILENO, sequence, strlen(sequence));
}

int screen_width(void)
{
    struct winsize window = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
    return window.ws_col > 1 ? window.ws_col : 80;
}

void screen_open(struct screen *screen)
{
    *screen = (struct screen){.has_colour = wants_colour(STDOUT_FILENO), .drawn_widths = {-1, -1}};
}

static void count_empty_lines(struct screen *screen, const char *text)
{
    for (const char *at = text; *at; at++) {
        if (*at == '\033')
            at += strcspn(at, "m") - (strchr(at, 'm') == NULL);
        else
            screen->empty_lines = *at == '\n' ? screen->empty_lines + 1 : -1;
    }
}

void screen_write(struct screen *screen, const char *text)
{
    count_empty_lines(screen, text);
    buf_puts(&screen->partial, text);
    wrap_take_rows(&screen->partial, &screen->rows, screen_width());
    screen->has_changed = true;
}

static void end_line(struct screen *screen)
{
    if (screen->empty_lines < 0)
        screen_write(screen, "\n");
}

void screen_add_empty_line(struct screen *screen)
{
    while (screen->empty_lines < 1)
        screen_write(screen, "\n");
}

static void add_styled(struct buf *out, const struct screen *screen, const char *style,
                       const char *text)
{
    bool is_styled = style && screen->has_colour;
    if (is_styled)
        buf_printf(out, "\033[%sm", style);
    visible_text(out, text);
    buf_puts(out, is_styled ? RESET "\n" : "\n");
}

void screen_print(struct screen *screen, const char *style, const char *format, ...)
{
    struct buf text = {0}, styled = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&text, format, arguments);
    va_end(arguments);
    buf_trim(&text);
    add_styled(&styled, screen, style, buf_text(&text));
    end_line(screen);
    screen_write(screen, styled.data);
    buf_release(&text);
    buf_release(&styled);
}

void screen_print_exactly(struct screen *screen, const char *style, const char *line)
{
    end_line(screen);
    add_styled(&screen->rows, screen, style, line);
    screen->empty_lines = *line ? 0 : screen->empty_lines + 1;
    screen->has_changed = true;
}

void screen_set_status(struct screen *screen, const char *line)
{
    screen->has_changed |= !streq(screen->status, line);
    string_set(&screen->status, line);
}

void screen_draw(struct screen *screen)
{
    struct buf *out = &screen->rows, status = {0};
    wrap_take_rows(&screen->partial, out, screen_width());
    int partial_width = wrap_width(buf_text(&screen->partial));
    screen->drawn_widths[0] = partial_width ? partial_width : -1;
    buf_puts(out, buf_text(&screen->partial));
    buf_puts(out, screen->has_colour ? RESET : "");
    buf_puts(out, partial_width ? "\n" : "");

    wrap_cut(&status, or_empty(screen->status), screen_width() - 1);
    screen->drawn_widths[1] = wrap_width(buf_text(&status));
    add_styled(out, screen, ANSI_DIM, buf_text(&status));
    screen_send(buf_text(out));
    buf_release(out);
    buf_release(&status);
    screen->has_changed = false;
}

/* A row takes more than one once the window has become narrower. */
void screen_erase(struct screen *screen, int editor_row)
{
    int rows = editor_row;
    for (size_t i = 0; i < COUNT(screen->drawn_widths); i++) {
        if (screen->drawn_widths[i] >= 0)
            rows += 1 + MAX(screen->drawn_widths[i] - 1, 0) / screen_width();
        screen->drawn_widths[i] = -1;
    }
    char *sequence = xformat("\r\033[%dA\033[J", rows);
    screen_send(sequence);
    free(sequence);
}

void screen_close(struct screen *screen)
{
    end_line(screen);
    screen_send(buf_text(&screen->rows));
    buf_release(&screen->rows);
    buf_release(&screen->partial);
    free(screen->status);
}
