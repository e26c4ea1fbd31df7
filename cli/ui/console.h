/* Progress on stderr. A worker writes it, so that a stalled reader never holds up a job. */
#pragma once
#include "actors/runtime/actor.h"
#include "base/buf.h"

/* For a front end that draws the terminal itself. */
struct console_sink {
    void (*write)(void *context, const char *text);
    void (*status)(void *context, const char *line); /* NULL removes the line */
    void *context;
};

struct console {
    const struct console_sink *sink; /* if set, it gets everything in place of stderr */
    struct actor *owner;
    bool is_terminal; /* with colour, and a status line that is redrawn */
    bool is_stdout;
    bool is_closed; /* a write to stdout has failed */
    struct buf pending;
    ev_timer throttle; /* runs after a write, so that a quick job does not wake a worker per line */
    char *status;
    bool status_shown, in_line, writing;
};

extern const struct topic console_writing;

bool wants_colour(int fd);
/* If `owner` is NULL there is no worker, and the caller writes and may block. */
void console_open(struct console *console, struct actor *owner);
/* For a command whose result is a transcript. The caller writes, and may block. */
void console_open_stdout(struct console *console);
/* Releases the text. */
void console_write(struct console *console, struct buf *text);
void console_end_line(struct console *console);
/* Sets the line that stays below all other output on a terminal. */
void console_status(struct console *console, const char *line);
/* The owner calls this for each reply on console_writing. */
void console_written(struct console *console);
/* Writes what is left on this thread. No worker may still be writing. */
void console_close(struct console *console);
