#include "overlay/fields.h"

void fields_add(struct buf *out, const char *text)
{
    buf_add(out, text, strlen(text) + 1);
}

void fields_add_list(struct buf *out, const struct list *list)
{
    for (size_t i = 0; i < list->count; i++)
        fields_add(out, list->items[i]);
    fields_add(out, "");
}

const char *fields_next(struct fields *fields)
{
    const char *text = fields->at;
    if (text >= fields->end)
        return "";
    fields->at += MIN(strlen(text) + 1, (size_t)(fields->end - text));
    return text;
}

void fields_next_list(struct fields *fields, struct list *list)
{
    for (const char *text; *(text = fields_next(fields));)
        list_add(list, text);
}
