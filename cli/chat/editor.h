/* The line that the user types, on libedit. The event loop runs while it waits for a key, and what
 * is printed meanwhile appears above the line. */
#pragma once
#include "base/error.h"
#include "base/strlist.h"
#include "cli/chat/screen.h"

enum editor_key {
    KEY_INTERRUPT, /* Ctrl-C */
    KEY_ESCAPE,
    KEY_END,      /* Ctrl-D on an empty line, or the terminal has gone */
    KEY_BACK_TAB, /* Shift-Tab */
};

struct editor_options {
    struct screen *screen;
    const char *history_file;
    /* `typed` has a label in place of each long paste, and `text` has the pastes themselves. */
    void (*on_line)(void *context, const char *typed, const char *text);
    void (*on_key)(void *context, enum editor_key key);
    /* Adds what could replace the end of `before`, and returns that end's size in bytes. A choice
     * that is complete ends with a space. */
    size_t (*complete)(void *context, const char *before, struct list *choices);
    /* Returns other text to insert in place of a paste, or NULL. */
    char *(*replace_paste)(void *context, const char *paste);
    void (*before_draw)(void *context); /* called whenever the loop is about to wait */
    void *context;
};

struct editor *editor_new(const struct editor_options *options, struct error *err);
/* Restores the terminal. */
void editor_free(struct editor *editor);
/* Runs the event loop until editor_stop. */
void editor_run(struct editor *editor);
void editor_stop(struct editor *editor);

void editor_set_prompt(struct editor *editor, const char *prompt);
bool editor_is_empty(const struct editor *editor);
/* Empties the line. The Up key brings it back. */
void editor_clear(struct editor *editor);
/* Offers text for editing: it goes on the line if that is empty, and otherwise into the history. */
void editor_offer(struct editor *editor, const char *text);
