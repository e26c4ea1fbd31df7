#include "cli/changes/preview.h"

#include "base/text.h"

#define MAX_FILE_BYTES MIB
#define MAX_ALL_BYTES (8 * MIB)

/* Returns the reason why the file cannot be shown, or NULL. */
static const char *load_text(const struct entry *file, struct blobs *blobs, size_t room,
                             struct buf *text)
{
    struct error err;
    if (!entry_exists(file))
        return NULL;
    if (file->size > MIN(room, MAX_FILE_BYTES))
        return "too large";
    if (blobs->get(blobs, &file->hash, text, &err) < 0)
        return "unreadable";
    bool is_text = strlen(buf_text(text)) == text->size && utf8_valid(buf_text(text), text->size);
    return is_text ? NULL : "not UTF-8 text";
}

static void set_mode(cJSON *file, const char *key, const struct entry *entry)
{
    if (!entry_exists(entry))
        return;
    char *octal = xformat("%06o", entry->mode);
    json_set_string(file, key, octal);
    free(octal);
}

static void add_texts(cJSON *file, const struct entry *before, const struct entry *after,
                      struct blobs *blobs, size_t *room)
{
    struct buf old = {0}, new = {0};
    const char *omitted = load_text(before, blobs, *room, &old);
    if (!omitted)
        omitted = load_text(after, blobs, *room - old.size, &new);
    if (omitted) {
        json_set_string(file, "omitted", omitted);
    } else {
        json_set_string(file, "old", entry_exists(before) ? buf_text(&old) : NULL);
        json_set_string(file, "new", entry_exists(after) ? buf_text(&new) : NULL);
        *room -= old.size + new.size;
    }
    buf_release(&old);
    buf_release(&new);
}

cJSON *preview_files(const struct overlay *planned, struct blobs *blobs)
{
    cJSON *files = cJSON_CreateArray();
    size_t room = MAX_ALL_BYTES;
    for (size_t i = 0; i < tree_count(planned->after); i++) {
        const struct entry *after = tree_at(planned->after, i);
        const struct entry *before = tree_find(planned->before, after->path);
        cJSON *file = json_push(files);
        json_set_path(file, after->path);
        json_set_string(file, "op", overlay_op(planned, after));
        set_mode(file, "old_mode", before);
        set_mode(file, "new_mode", after);
        add_texts(file, before, after, blobs, &room);
    }
    return files;
}
