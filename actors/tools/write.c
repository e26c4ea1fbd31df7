#include "actors/tools/workspace.h"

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
    struct buf content = {0};
    json_bytes(&content, json_string(call->arguments, "content", ""));
    buf_puts(&call->text, view_find(&call->view, path) ? "Replaced " : "Created ");
    workspace_show_path(&call->text, path);
    buf_printf(&call->text, " (%zu bytes).", content.size);
    int result = workspace_write(call, path, &content, 0, err);
    buf_release(&content);
    free(path);
    return result;
}

const struct tool_kind write_tool = {.name = "write",
                                     .subject = "file_path",
                                     .name_paths = workspace_name_file,
                                     .max_bytes = FILE_TOOL_BYTES,
                                     .run = run};
