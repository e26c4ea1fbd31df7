/* Allocation that aborts when memory runs out, and small string helpers. Callers must therefore
 * bound the size of any outside input before they allocate for it. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
#define PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define NEVER_NULL __attribute__((returns_nonnull))

#define NEW(type) ((type *)xcalloc(1, sizeof(type)))
/* Appends one zeroed element to a growable array and returns its address. */
#define PUSH(array, count)                                                                         \
    ((array) = array_grow((array), (count), sizeof(__typeof__(*(array)))), &(array)[(count)++])

NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xrealloc(void *memory, size_t size);
/* Makes space for element number `count` and zeroes it. Use it through PUSH. */
NEVER_NULL void *array_grow(void *array, size_t count, size_t size);
/* Returns NULL if `text` is NULL. */
char *xstrdup(const char *text);
/* Copies exactly `size` bytes and adds a NUL. */
NEVER_NULL char *xmemdup(const void *bytes, size_t size);
NEVER_NULL PRINTF(1) char *xformat(const char *format, ...);
/* Frees *slot and stores a copy of `text` there. */
void string_set(char **slot, const char *text);

/* Either argument may be NULL, which equals only NULL. */
bool streq(const char *a, const char *b);
bool starts_with(const char *text, const char *prefix);
bool ends_with(const char *text, const char *suffix);

static inline const char *or_default(const char *text, const char *fallback)
{
    return text ? text : fallback;
}

static inline const char *or_empty(const char *text)
{
    return or_default(text, "");
}
