/* What every fuzz target includes. */
#pragma once
#include <stdio.h>

#include "base/path.h"
#include "overlay/view.h"

#define require(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition);              \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Every path is one that a project can hold, and every file's content is there. */
static inline void require_sound_tree(const struct tree *tree, struct blobs *blobs)
{
    struct buf content = {0};
    struct error err;
    for (size_t i = 0; tree && i < tree->count; i++) {
        const struct entry *entry = tree_at(tree, i);
        require(!path_problem(entry->path));
        require(!i || strcmp(tree_at(tree, i - 1)->path, entry->path) < 0);
        if (!entry->mode)
            continue;
        require(mode_is_valid(entry->mode));
        require(blobs->get(blobs, &entry->hash, &content, &err) == 0);
        struct hash hash = hash_of(buf_text(&content), content.size);
        require(content.size == entry->size && hash_equal(&hash, &entry->hash));
        if (entry->mode == MODE_LINK)
            require(content.size && strlen(buf_text(&content)) == content.size);
    }
    buf_release(&content);
}

/* Nothing lies below a file or a link. */
static inline void require_sound_view(const struct view *view)
{
    const struct entry *entry;
    for (struct view_walk walk = view_walk(view, ""); (entry = view_next(&walk));)
        require(!view_find_above(view, entry->path));
}
