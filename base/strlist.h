/* A list of owned strings. Once it has one, `items` ends in NULL, so it serves as an argv. */
#pragma once
#include "base/buf.h"

struct list {
    char **items;
    size_t count;
};

void list_take(struct list *list, char *owned);
void list_add(struct list *list, const char *text);
__attribute__((sentinel)) void list_add_all(struct list *list, ...);
void list_add_once(struct list *list, const char *text);
void list_extend(struct list *list, const struct list *more);
/* Adds the non-empty pieces of `text`. */
void list_split(struct list *list, const char *text, char separator);
bool list_has(const struct list *list, const char *text);
void list_sort(struct list *list);
/* "a, b, c and 4 more": at most `most` items are named. */
void list_join(struct buf *out, const struct list *list, size_t max);
void list_release(struct list *list);
