/* The apply_patch tool: the envelope and the sections of OpenAI's patch format. Each section sees
 * the changes of those before it. */
#include "actors/tools/files/apply_patch_hunks.h"
#include "actors/tools/files/encoding.h"
#include "actors/tools/files/workspace.h"
#include "base/path.h"

#define MOVE_TO "*** Move to:"

struct section {
    const char *name;
    char *const *lines;
    size_t count;
};

static const char *text_after(const char *line, const char *marker)
{
    return starts_with(line, marker) ? line + strlen(marker) + strspn(line + strlen(marker), " ")
                                     : NULL;
}

static void report(const struct tool_call *call, struct buf *done, const char *verb,
                   const char *path)
{
    buf_puts(done, verb);
    workspace_show_path(call, done, path);
    buf_putc(done, '\n');
}

static int add_file(struct tool_call *call, const struct section *section, struct buf *done,
                    struct error *err)
{
    struct buf content = {0}, note = {0};
    char *path = workspace_resolve(call, section->name, err);
    int result = path ? 0 : -1;
    size_t count = section->count;
    while (count && !*section->lines[count - 1])
        count--;
    for (size_t i = 0; result == 0 && i < count; i++) {
        const char *line = section->lines[i];
        if (*line && *line != '+')
            result = error_set(err, ERR_USAGE, "Start each line with a +.",
                               "a new file has the line \"%.200s\"", line);
        buf_printf(&content, "%s\n", *line ? line + 1 : line);
    }
    if (result == 0)
        result = workspace_keep_format(call, path, &content, &note, err);
    if (result == 0) {
        report(call, done, view_find(&call->view, path) ? "Replaced " : "Added ", path);
        buf_puts(done, buf_text(&note));
        buf_end_line(done);
        result = workspace_write(call, path, &content, 0, err);
    }
    buf_release(&content);
    buf_release(&note);
    free(path);
    return result;
}

/* The last component is not followed, since deleting a link must not delete its target. */
static char *resolve_no_follow(struct tool_call *call, const char *name, struct error *err)
{
    char *parent = path_parent(name), *folder = workspace_resolve(call, parent, err);
    char *path = folder ? path_join(folder, path_name(name)) : NULL;
    free(parent);
    free(folder);
    if (path && !view_find(&call->view, path)) {
        workspace_missing(call, path, err);
        string_set(&path, NULL);
    }
    return path;
}

static int delete_file(struct tool_call *call, const struct section *section, struct buf *done,
                       struct error *err)
{
    char *path = resolve_no_follow(call, section->name, err);
    if (!path)
        return -1;
    report(call, done, "Deleted ", path);
    int result = workspace_write(call, path, NULL, 0, err);
    free(path);
    return result;
}

static int move_file(struct tool_call *call, const struct section *section,
                     const struct buf *content, uint32_t mode, struct buf *done, struct error *err)
{
    if (delete_file(call, section, done, err) < 0)
        return -1;
    char *target = workspace_resolve(call, text_after(section->lines[0], MOVE_TO), err);
    int result = target ? 0 : -1;
    if (target && view_find(&call->view, target))
        result = error_set(err, ERR_USAGE, "Delete it first, if you mean to replace it.",
                           "%.300s exists already", target);
    if (result == 0) {
        report(call, done, "Added ", target);
        result = workspace_write(call, target, content, mode, err);
    }
    free(target);
    return result;
}

/* In a file that is not UTF-8, the patch may spell bytes as \xNN, as the read tool shows them. */
static int patch_content(struct tool_call *call, char *const *lines, size_t count,
                         struct buf *content, struct buf *changed, struct error *err)
{
    struct encoding encoding = encoding_decode(content);
    struct buf all = {0};
    char **converted = xcalloc(count + 1, sizeof *converted);
    for (size_t i = 0; i < count; i++)
        buf_add(&all, lines[i], strlen(lines[i]) + 1);
    int result =
        encoding_is_unknown(&encoding, content) ? encoding_fit_unknown(&all, content, err) : 0;
    for (size_t i = 0, at = 0; i < count; at += strlen(all.data + at) + 1)
        converted[i++] = all.data + at;
    if (result == 0)
        result = hunks_apply(converted, count, content, changed, &call->text, err);
    encoding_encode(&encoding, changed);
    buf_release(&all);
    free(converted);
    return result;
}

static int update_file(struct tool_call *call, const struct section *section, struct buf *done,
                       struct error *err)
{
    struct buf content = {0}, changed = {0};
    size_t moves = section->count && text_after(section->lines[0], MOVE_TO);
    char *path = workspace_resolve(call, section->name, err);
    int result = path ? workspace_read(call, path, &content, err) : -1;
    if (result == 0 && !section->count)
        result = error_set(err, ERR_USAGE, NULL, "the section has no hunk");
    if (result == 0)
        result = patch_content(call, section->lines + moves, section->count - moves, &content,
                               &changed, err);
    if (result == 0 && moves) {
        result = move_file(call, section, &changed, view_find(&call->view, path)->mode, done, err);
    } else if (result == 0) {
        report(call, done, "Updated ", path);
        result = workspace_write(call, path, &changed, 0, err);
    }
    buf_release(&content);
    buf_release(&changed);
    free(path);
    return result;
}

static const struct operation {
    const char *marker;
    int (*perform)(struct tool_call *call, const struct section *section, struct buf *done,
                   struct error *err);
} operations[] = {{"*** Add File:", add_file},
                  {"*** Delete File:", delete_file},
                  {"*** Update File:", update_file}};

static const struct operation *operation_of(const char *line)
{
    for (size_t i = 0; i < COUNT(operations); i++)
        if (starts_with(line, operations[i].marker))
            return &operations[i];
    return NULL;
}

/* Adds the lines inside the envelope. Anything around it, such as a heredoc, is dropped. */
static int parse_envelope(const char *input, struct list *lines, struct error *err)
{
    const char *at = strstr(input, "*** Begin Patch"), *end = input + strlen(input);
    if (!at || json_has_nul(input))
        return error_set(err, ERR_USAGE, "Start it with the line *** Begin Patch.",
                         "the input is not a patch");
    for (at += line_size(at, end); at < end; at += line_size(at, end)) {
        size_t size = strcspn(at, "\n");
        if (starts_with(at, "*** End Patch"))
            return lines->count ? 0 : error_set(err, ERR_USAGE, NULL, "the patch is empty");
        while (size && (at[size - 1] == '\r' || (*at == '*' && at[size - 1] == ' ')))
            size--;
        if (size || lines->count)
            list_take(lines, xmemdup(at, size));
    }
    return error_set(err, ERR_USAGE, "End it with the line *** End Patch.", "the patch is cut off");
}

/* Applies the removal to the call's view, so that later paths do not resolve through a deleted
 * link. */
static int add_removed_path(struct tool_call *call, const char *name, struct list *paths,
                            struct error *err)
{
    char *path = resolve_no_follow(call, name, err);
    if (path)
        workspace_write(call, path, NULL, 0, err);
    return workspace_add_path(paths, path, err);
}

static int name_paths(struct tool_call *call, struct list *paths, struct error *err)
{
    struct list lines = {0};
    struct error reported_by_run;
    int result = 0;
    parse_envelope(json_string(call->arguments, "input", ""), &lines, &reported_by_run);
    for (size_t i = 0; result == 0 && i < lines.count; i++) {
        const struct operation *operation = operation_of(lines.items[i]);
        const char *name = text_after(lines.items[i], operation ? operation->marker : MOVE_TO);
        bool deletes = operation && operation->perform == delete_file;
        bool moves = operation && i + 1 < lines.count && text_after(lines.items[i + 1], MOVE_TO);
        if (name)
            result = workspace_add_path(paths, workspace_resolve(call, name, err), err);
        if (result == 0 && (deletes || moves))
            result = add_removed_path(call, name, paths, err);
    }
    list_release(&lines);
    return result;
}

static int run(struct tool_call *call, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct list lines = {0};
    struct buf done = {0};
    int result = parse_envelope(json_string(call->arguments, "input", ""), &lines, err);
    for (size_t at = 0; result == 0 && at < lines.count;) {
        const char *header = lines.items[at++];
        const struct operation *operation = operation_of(header);
        struct section section = {.name = operation ? text_after(header, operation->marker) : NULL,
                                  .lines = lines.items + at};
        for (; at < lines.count && !operation_of(lines.items[at]); at++)
            section.count++;
        if (!operation)
            result = error_set(err, ERR_USAGE,
                               "Use *** Add File:, *** Delete File: or *** Update File:.",
                               "a section cannot begin with \"%.200s\"", header);
        else
            result = operation->perform(call, &section, &done, err);
        if (operation && result < 0)
            error_context(err, "nothing was changed: %.300s", section.name);
    }
    if (result == 0)
        buf_puts(&call->text, buf_text(&done));
    buf_release(&done);
    list_release(&lines);
    return result;
}

static const char definition[] =
    "{\"description\":\"Change several files at once, all or nothing. The input is:\\n*** Begin "
    "Patch\\n*** Add File: path\\n+line\\n*** Delete File: path\\n*** Update File: path\\n*** "
    "Move to: new path (optional)\\n@@ a line above the change (optional)\\n context "
    "line\\n-removed line"
    "\\n+added line\\n*** End Patch\\nGive about three context lines around each change.\","
    "\"parameters\":{\"type\":\"object\",\"required\":[\"input\"],\"properties\":{"
    "\"input\":{\"type\":\"string\"}}}}";

const struct tool_kind apply_patch_tool = {.name = "apply_patch",
                                           .definition = definition,
                                           .subject = "input",
                                           .name_paths = name_paths,
                                           .max_bytes = FILE_TOOL_BYTES,
                                           .run = run};
