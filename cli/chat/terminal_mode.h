/* Puts the terminal back as it was, also when the process crashes. libedit sets the raw mode. */
#pragma once

/* Remembers the terminal's settings, and turns bracketed paste on. */
void terminal_mode_enter(void);
void terminal_mode_leave(void);
