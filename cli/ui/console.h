/* Progress on stderr. A worker writes it, so that a stalled reader never holds up a job. */
#pragma once
#include "actors/runtime/actor.h"
#include "base/buf.h"

struct console {
    struct actor *owner;
    bool is_terminal; /* with colour, and a status line that is redrawn */
    struct buf waiting;
    ev_timer rest; /* after a write, so that a quick job wakes no worker for each line */
    char *status;
    bool status_shown, in_line, writing;
};

extern const struct topic console_writing;

bool wants_colour(int fd);
/* With NULL for `owner`, the caller writes, and may block. */
void console_open(struct console *console, struct actor *owner);
/* Takes the text. */
void console_write(struct console *console, struct buf *text);
void console_end_line(struct console *console);
/* On a terminal, the line that stays below all else. */
void console_status(struct console *console, const char *line);
/* For the owner's replies on console_writing. */
void console_written(struct console *console);
/* Writes what is left, itself. No worker may be writing. */
void console_close(struct console *console);
