#include "base/strlist.h"

#include <stdarg.h>

void list_take(struct list *list, char *owned)
{
    if (!list->items)
        list->items = array_grow(NULL, 0, sizeof(char *));
    list->items = array_grow(list->items, list->count + 1, sizeof(char *));
    list->items[list->count++] = owned;
}

void list_add(struct list *list, const char *text)
{
    list_take(list, xstrdup(text));
}

void list_add_all(struct list *list, ...)
{
    va_list args;
    va_start(args, list);
    for (const char *text; (text = va_arg(args, const char *));)
        list_add(list, text);
    va_end(args);
}

void list_add_once(struct list *list, const char *text)
{
    if (!list_has(list, text))
        list_add(list, text);
}

void list_extend(struct list *list, const struct list *more)
{
    for (size_t i = 0; i < more->count; i++)
        list_add(list, more->items[i]);
}

void list_split(struct list *list, const char *text, char separator)
{
    while (*text) {
        const char *end = strchrnul(text, separator);
        if (end > text)
            list_take(list, xmemdup(text, (size_t)(end - text)));
        text = *end ? end + 1 : end;
    }
}

bool list_has(const struct list *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (streq(list->items[i], text))
            return true;
    return false;
}

static int compare(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void list_sort(struct list *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof(char *), compare);
}

void list_join(struct buf *out, const struct list *list, size_t max)
{
    for (size_t i = 0; i < list->count && i < max; i++)
        buf_printf(out, "%s%s", i ? ", " : "", list->items[i]);
    if (list->count > max)
        buf_printf(out, " and %zu more", list->count - max);
}

void list_release(struct list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct list){0};
}
