/* A growable byte buffer. A zeroed struct is empty. The bytes are always followed by a NUL. */
#pragma once
#include <stdarg.h>

#include "base/alloc.h"

struct buf {
    char *data;
    size_t size, capacity;
};

/* Makes space for `more` bytes and returns where to write them. Call buf_resize afterwards. */
NEVER_NULL char *buf_reserve(struct buf *buf, size_t more);
/* Sets the size, which must fit the capacity. It does not allocate. */
void buf_resize(struct buf *buf, size_t size);
/* Frees the unused capacity. */
void buf_fit(struct buf *buf);
void buf_add(struct buf *buf, const void *bytes, size_t size);
void buf_puts(struct buf *buf, const char *text);
void buf_putc(struct buf *buf, int byte);
PRINTF(2) void buf_printf(struct buf *buf, const char *format, ...);
__attribute__((format(printf, 2, 0))) void buf_vprintf(struct buf *buf, const char *format,
                                                       va_list arguments);
/* Adds `text` as one word of a shell command, quoted if necessary. */
void buf_shell_word(struct buf *buf, const char *text);
void buf_hex(struct buf *buf, const void *bytes, size_t size);
/* Adds the bytes that `hex` spells. Returns false at the first pair that is not hex. */
bool buf_unhex(struct buf *buf, const char *hex);
/* Adds a newline, unless the buffer is empty or already ends in one. */
void buf_end_line(struct buf *buf);
/* Removes white space from the end. */
void buf_trim(struct buf *buf);
void buf_drop_front(struct buf *buf, size_t size);
/* Returns the bytes, or "" if nothing was ever added. */
NEVER_NULL const char *buf_text(const struct buf *buf);
/* Returns the bytes, which the caller must free, and leaves the buffer empty. */
NEVER_NULL char *buf_detach(struct buf *buf);
void buf_release(struct buf *buf);
