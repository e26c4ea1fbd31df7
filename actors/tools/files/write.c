/* The write tool: creates a file, or replaces all of its content. */
#include "actors/tools/files/workspace.h"
#include "overlay/merge.h"

/* The model wrote `content` from the version that it last read. If a person has changed the file
 * since, this merges the two. */
static int merge_if_read_is_stale(struct tool_call *call, const char *path, struct buf *content,
                                  struct error *err)
{
    const struct entry *known = tree_find(call->stale_reads, path),
                       *now = view_find(&call->view, path);
    if (!known || !now)
        return 0;
    struct entry written = {.mode = now->mode, .size = (uint32_t)content->size}, merged;
    if (blobs_put_one(call->blobs, content, &written.hash, err) < 0)
        return -1;
    int outcome = merge_entry(call->blobs, known, &written, now, &merged, err);
    if (outcome > 0)
        return error_set(err, ERR_USAGE, "Read it again, then make your change.",
                         "nothing was written: a person has changed %.300s since you last read it, "
                         "in a way that conflicts with your text",
                         path);
    if (outcome < 0 || hash_equal(&merged.hash, &written.hash))
        return outcome;
    buf_puts(&call->text, " A person's changes to it were merged in; read it to see them.");
    return call->blobs->get(call->blobs, &merged.hash, content, err);
}

static int run(struct tool_call *call, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    const char *given = json_string(call->arguments, "file_path", "");
    if (ends_with(given, "/"))
        return error_set(err, ERR_USAGE, "Name a file; its folders are made for it.",
                         "%.300s is a folder", given);
    char *path = workspace_resolve(call, given, err);
    if (!path)
        return -1;
    struct buf content = {0}, note = {0};
    json_bytes(&content, json_string(call->arguments, "content", ""));
    int result = workspace_keep_format(call, path, &content, &note, err);
    buf_puts(&call->text, view_find(&call->view, path) ? "Replaced " : "Created ");
    workspace_show_path(call, &call->text, path);
    buf_printf(&call->text, " (%zu bytes).%s", content.size, buf_text(&note));
    if (result == 0)
        result = merge_if_read_is_stale(call, path, &content, err);
    if (result == 0)
        result = workspace_write(call, path, &content, 0, err);
    buf_release(&content);
    buf_release(&note);
    free(path);
    return result;
}

static const char definition[] =
    "{\"description\":\"Create a file, with its folders, or replace all of one.\","
    "\"parameters\":{\"type\":\"object\",\"required\":[\"file_path\",\"content\"],\"properties\":{"
    "\"file_path\":{\"type\":\"string\"},"
    "\"content\":{\"type\":\"string\"}}}}";

const struct tool_kind write_tool = {.name = "write",
                                     .definition = definition,
                                     .subject = "file_path",
                                     .name_paths = workspace_file_path,
                                     .max_bytes = FILE_TOOL_BYTES,
                                     .run = run};
