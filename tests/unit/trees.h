/* Writes trees as text, for tests. "a=one|run*=two|link@=target|gone" is a file, an executable, a
 * link and a deletion. */
#pragma once
#include "overlay/view.h"

static inline struct entry entry_of(struct blobs *blobs, uint32_t mode, const char *content)
{
    struct error err;
    struct entry entry = {.mode = mode, .size = (uint32_t)strlen(content)};
    if (blobs_put_one(blobs, &(struct buf){.data = (char *)content, .size = entry.size},
                      &entry.hash, &err) < 0)
        abort();
    return entry;
}

static inline struct tree *tree_of(struct blobs *blobs, const char *text)
{
    struct list items = {0};
    struct tree_builder builder = {0};
    list_split(&items, text, '|');
    for (size_t i = 0; i < items.count; i++) {
        char *path = items.items[i], *equals = strchr(path, '=');
        struct entry entry = {0};
        if (equals) {
            uint32_t mode = MODE_FILE;
            if (equals[-1] == '*')
                mode = MODE_EXEC;
            else if (equals[-1] == '@')
                mode = MODE_LINK;
            entry = entry_of(blobs, mode, equals + 1);
            equals[mode == MODE_FILE ? 0 : -1] = '\0';
        }
        tree_add(&builder, path, &entry);
    }
    list_release(&items);
    return tree_build(&builder);
}

static inline void describe_entry(struct buf *out, struct blobs *blobs, const struct entry *entry)
{
    struct buf content = {0};
    struct error err;
    buf_printf(out, "%s%s", out->size ? "|" : "", entry->path);
    if (!entry->mode)
        return;
    if (blobs->get(blobs, &entry->hash, &content, &err) < 0)
        buf_puts(&content, "(missing)");
    else if (content.size != entry->size)
        buf_puts(&content, "(wrong size)");
    if (entry->mode == MODE_EXEC)
        buf_putc(out, '*');
    else if (entry->mode == MODE_LINK)
        buf_putc(out, '@');
    buf_printf(out, "=%s", buf_text(&content));
    buf_release(&content);
}

static inline char *describe_tree(struct blobs *blobs, const struct tree *tree)
{
    struct buf out = {0};
    for (size_t i = 0; i < tree_count(tree); i++)
        describe_entry(&out, blobs, tree_at(tree, i));
    return buf_detach(&out);
}

static inline char *describe_view(struct blobs *blobs, const struct view *view, const char *folder)
{
    struct buf out = {0};
    const struct entry *entry;
    for (struct view_walk walk = view_walk(view, folder); (entry = view_next(&walk));)
        describe_entry(&out, blobs, entry);
    return buf_detach(&out);
}
