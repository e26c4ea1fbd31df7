#include "base/buf.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

char *buf_reserve(struct buf *buf, size_t more)
{
    size_t needed = buf->size + more + 1;
    if (!buf->data || needed > buf->capacity) {
        buf->capacity = MAX(needed, buf->capacity + buf->capacity / 2 + 48);
        buf->data = xrealloc(buf->data, buf->capacity);
        buf->data[buf->size] = '\0';
    }
    return buf->data + buf->size;
}

void buf_fit(struct buf *buf)
{
    if (!buf->data)
        return;
    buf->capacity = buf->size + 1;
    buf->data = xrealloc(buf->data, buf->capacity);
}

void buf_resize(struct buf *buf, size_t size)
{
    buf->size = size;
    if (buf->data)
        buf->data[size] = '\0';
}

void buf_add(struct buf *buf, const void *bytes, size_t size)
{
    char *end = buf_reserve(buf, size);
    if (size)
        memcpy(end, bytes, size);
    buf_resize(buf, buf->size + size);
}

void buf_puts(struct buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

void buf_putc(struct buf *buf, int byte)
{
    *buf_reserve(buf, 1) = (char)byte;
    buf_resize(buf, buf->size + 1);
}

void buf_vprintf(struct buf *buf, const char *format, va_list arguments)
{
    for (size_t space = 128;;) {
        va_list copy;
        va_copy(copy, arguments);
        int size = vsnprintf(buf_reserve(buf, space), space + 1, format, copy);
        va_end(copy);
        if (size < 0 || (size_t)size <= space) {
            buf_resize(buf, buf->size + (size_t)MAX(size, 0));
            return;
        }
        space = (size_t)size;
    }
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(buf, format, arguments);
    va_end(arguments);
}

void buf_shell_word(struct buf *buf, const char *text)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-./:@+,";
    if (*text && !text[strspn(text, plain)]) {
        buf_puts(buf, text);
        return;
    }
    buf_putc(buf, '\'');
    for (; *text; text++) {
        if (*text == '\'')
            buf_puts(buf, "'\\''");
        else
            buf_putc(buf, *text);
    }
    buf_putc(buf, '\'');
}

static const char hex_digits[] = "0123456789abcdef";

void buf_hex(struct buf *buf, const void *bytes, size_t size)
{
    const uint8_t *from = bytes;
    char *to = buf_reserve(buf, 2 * size);
    for (size_t i = 0; i < size; i++) {
        to[2 * i] = hex_digits[from[i] >> 4];
        to[2 * i + 1] = hex_digits[from[i] & 15];
    }
    buf_resize(buf, buf->size + 2 * size);
}

bool buf_unhex(struct buf *buf, const char *hex)
{
    for (; *hex; hex += 2) {
        const char *high = memchr(hex_digits, tolower((uint8_t)hex[0]), 16);
        const char *low = memchr(hex_digits, tolower((uint8_t)hex[1]), 16);
        if (!high || !low)
            return false;
        buf_putc(buf, (int)((high - hex_digits) << 4 | (low - hex_digits)));
    }
    return true;
}

void buf_end_line(struct buf *buf)
{
    if (buf->size && buf->data[buf->size - 1] != '\n')
        buf_putc(buf, '\n');
}

void buf_trim(struct buf *buf)
{
    while (buf->size && isspace((uint8_t)buf->data[buf->size - 1]))
        buf_resize(buf, buf->size - 1);
}

void buf_drop_front(struct buf *buf, size_t size)
{
    if (!size)
        return;
    memmove(buf->data, buf->data + size, buf->size - size);
    buf_resize(buf, buf->size - size);
}

const char *buf_text(const struct buf *buf)
{
    return buf->data ? buf->data : "";
}

char *buf_detach(struct buf *buf)
{
    char *data = buf->data ? buf->data : xcalloc(1, 1);
    *buf = (struct buf){0};
    return data;
}

void buf_release(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}
