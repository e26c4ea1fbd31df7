/* The growable byte buffer. A zeroed one is empty; the bytes are always followed by a NUL. */
#pragma once
#include <stdarg.h>

#include "base/alloc.h"

struct buf {
    char *data;
    size_t size, capacity;
};

/* Makes room for `more` bytes and gives where they go; follow it with buf_resize. */
NEVER_NULL char *buf_reserve(struct buf *buf, size_t more);
void buf_resize(struct buf *buf, size_t size);
/* Gives back the spare room. */
void buf_fit(struct buf *buf);
void buf_add(struct buf *buf, const void *bytes, size_t size);
void buf_puts(struct buf *buf, const char *text);
void buf_putc(struct buf *buf, int byte);
PRINTF(2) void buf_printf(struct buf *buf, const char *format, ...);
__attribute__((format(printf, 2, 0))) void buf_vprintf(struct buf *buf, const char *format,
                                                       va_list arguments);
/* Adds `text` as one word of a shell command. */
void buf_shell_word(struct buf *buf, const char *text);
void buf_hex(struct buf *buf, const void *bytes, size_t size);
bool buf_unhex(struct buf *buf, const char *hex);
/* Ends the last line, if there is one and it is open. */
void buf_end_line(struct buf *buf);
/* Removes white space from the end. */
void buf_trim(struct buf *buf);
void buf_drop_front(struct buf *buf, size_t size);
NEVER_NULL const char *buf_text(const struct buf *buf);
/* Gives the bytes to the caller and leaves the buffer empty. */
NEVER_NULL char *buf_detach(struct buf *buf);
void buf_release(struct buf *buf);
