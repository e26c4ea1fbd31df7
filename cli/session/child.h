/* Runs this program again as a child process, and reads its output on the event loop. */
#pragma once
#include "base/error.h"
#include "base/strlist.h"

struct child;

struct child_options {
    const struct list *arguments; /* without the program's name */
    const char *input;            /* all of its stdin */
    /* Leaves its stdin open after `input`, until child_end_input or the end of this process. The
     * input must then fit in a pipe. */
    bool keeps_input_open;
    bool outlives_parent;
    void (*on_stdout)(void *context, const char *bytes, size_t size);
    void (*on_stderr)(void *context, const char *bytes, size_t size);
    /* `code` is its exit code, or 128 plus a signal's number. The child is freed before this. */
    void (*on_exit)(void *context, int code);
    void *context;
};

struct child *child_start(const struct child_options *options, struct error *err);
void child_end_input(struct child *child);
void child_interrupt(struct child *child); /* with SIGINT */
/* No callback is called after this. It kills the child unless that outlives its parent. Do not call
 * it from the child's on_stdout or on_stderr. */
void child_free(struct child *child);
