/* What chat prints. Finished rows go to the terminal's normal scrollback. Below them is a footer
 * that is redrawn: the unfinished row, a status line, and then the editor's line. */
#pragma once
#include "cli/ui/style.h"

struct screen {
    bool has_colour;
    bool has_changed;   /* since it was last drawn */
    struct buf rows;    /* finished, and not written yet */
    struct buf partial; /* what follows them */
    int empty_lines;    /* how many the text so far ends with; -1 in the middle of a line */
    char *status;
    int drawn_widths[2]; /* of the partial row and of the status line; -1 if not drawn */
};

void screen_open(struct screen *screen);
/* Writes all that is left. The footer must have been erased. */
void screen_close(struct screen *screen);
int screen_width(void);

/* Adds text that is safe for a terminal, and wraps it between words. */
void screen_write(struct screen *screen, const char *text);
/* Adds lines of any text, which is escaped. `style` is an ANSI code such as "1", or NULL. */
PRINTF(3) void screen_print(struct screen *screen, const char *style, const char *format, ...);
/* Adds one line of any text, and leaves wrapping to the terminal, so it can be copied exactly. */
void screen_print_exactly(struct screen *screen, const char *style, const char *line);
void screen_add_empty_line(struct screen *screen);
/* `line` is safe for a terminal. */
void screen_set_status(struct screen *screen, const char *line);

/* Writes the new rows and the footer, and leaves the cursor where the editor's line starts. */
void screen_draw(struct screen *screen);
/* Erases the footer. The cursor is `editor_row` rows below the start of the editor's line. */
void screen_erase(struct screen *screen, int editor_row);
/* Writes to the terminal at once. */
void screen_send(const char *sequence);
