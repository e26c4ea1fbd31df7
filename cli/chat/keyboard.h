/* Reads the terminal on the event loop, and splits its input into characters, pastes and presses of
 * the Escape key. */
#pragma once
#include <ev.h>
#include <wchar.h>

#include "base/buf.h"

#define MAX_PASTE (16 * MIB)

enum input_kind {
    INPUT_NONE, /* nothing is complete yet; run the loop and ask again */
    INPUT_CHARACTER,
    INPUT_PASTE,
    INPUT_PASTE_TOO_LARGE,
    INPUT_ESCAPE, /* the key itself, and not the start of another key's sequence */
    INPUT_END,    /* the terminal has gone */
};

struct keyboard {
    struct buf bytes, paste;
    bool is_pasting, has_overflowed, has_ended, has_waited;
    ev_io reader;
    ev_timer escape_timeout;
};

void keyboard_open(struct keyboard *keyboard);
void keyboard_close(struct keyboard *keyboard);
/* Sets *character for INPUT_CHARACTER. For INPUT_PASTE it adds valid UTF-8 to `paste`, with plain
 * newlines and no other control characters than tabs. */
enum input_kind keyboard_next(struct keyboard *keyboard, wchar_t *character, struct buf *paste);
