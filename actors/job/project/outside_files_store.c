/* Filters and stores the files that outside_files_read returned, here or on a client. */
#include "actors/job/project/outside_files.h"
#include "base/path.h"
#include "config/secret_cache.h"

/* Patterns are matched relative to the project. For a path above it, they are matched from the top
 * of the repository. */
static bool is_hidden(const struct ignore *hide, const char *prefix, const char *path)
{
    const char *inside = path_inside(path, prefix);
    return ignore_covers(hide, inside ? inside : path);
}

void outside_files_drop_hidden(cJSON *files, const char *prefix, const struct ignore *hide)
{
    for (cJSON *item = files ? files->child : NULL, *next; item; item = next) {
        const char *path = json_string(item, "path", "");
        next = item->next;
        if (is_hidden(hide, prefix, path) ||
            is_hidden(hide, prefix, json_string(item, "real", path)))
            cJSON_Delete(cJSON_DetachItemViaPointer(files, item));
    }
}

int outside_files_store(const cJSON *files, const char *prefix, const struct ignore *hide,
                        struct blobs *blobs, struct tree **tree, struct error *err)
{
    struct tree_builder all = {0};
    struct blob_batch batch = {.blobs = blobs};
    const cJSON *item;
    cJSON *visible = cJSON_Duplicate(files, true);
    int result = 0;
    outside_files_drop_hidden(visible, prefix, hide);
    cJSON_ArrayForEach(item, visible) {
        const char *path = json_string(item, "path", "");
        struct buf content = {0};
        if (result < 0 || path_problem(path))
            continue;
        buf_puts(&content, json_string(item, "text", ""));
        buf_unhex(&content, json_string(item, "hex", ""));
        if (secrets_found_configured(buf_text(&content), content.size)) {
            buf_release(&content);
            continue;
        }
        struct entry entry = {.mode = json_bool(item, "executable", false) ? MODE_EXEC : MODE_FILE,
                              .size = (uint32_t)content.size};
        result = blob_batch_add(&batch, &content, &entry.hash, err);
        tree_add(&all, path, &entry);
    }
    if (result == 0)
        result = blob_batch_flush(&batch, err);
    blob_batch_release(&batch);
    cJSON_Delete(visible);
    *tree = tree_build(&all);
    return result;
}
