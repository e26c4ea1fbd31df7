/* A list of owned strings. Unless it is empty, `items` ends in NULL, so it can serve as an argv. */
#pragma once
#include "base/buf.h"

struct list {
    char **items;
    size_t count;
};

/* Appends `owned` and takes ownership of it. The other functions copy their strings. */
void list_take(struct list *list, char *owned);
void list_add(struct list *list, const char *text);
__attribute__((sentinel)) void list_add_all(struct list *list, ...);
/* Adds `text` unless the list already has it. */
void list_add_once(struct list *list, const char *text);
void list_extend(struct list *list, const struct list *more);
/* Adds the non-empty pieces of `text`. */
void list_split(struct list *list, const char *text, char separator);
bool list_has(const struct list *list, const char *text);
void list_sort(struct list *list);
/* Adds text such as "a, b, c and 4 more", naming at most `max` items. */
void list_join(struct buf *out, const struct list *list, size_t max);
void list_release(struct list *list);
