/* The read tool: shows a text file with line numbers, an image, or the names in a folder. */
#include <ctype.h>

#include "actors/tools/files/encoding.h"
#include "actors/tools/files/memory_paths.h"
#include "actors/tools/files/page.h"
#include "actors/tools/files/workspace.h"
#include "actors/tools/images.h"
#include "base/path.h"
#include "base/text.h"
#include "image/image.h"
#include "overlay/blob_reader.h"

#define DEFAULT_LINES 2000
#define MAX_LINE_BYTES 2000

static struct page page_of_lines(const struct tool_call *call)
{
    size_t first = (size_t)MAX(json_count(call->arguments, "offset", 1), 1);
    return page_of(call, first - 1, "limit", DEFAULT_LINES);
}

static int end_page(struct tool_call *call, const struct page *page, const char *items,
                    struct error *err)
{
    size_t last = page->skip + page->shown;
    if (page->seen && !page->shown)
        return error_set(err, ERR_USAGE, "Give a smaller offset.", "it has only %zu %s", page->seen,
                         items);
    if (page_has_more(page))
        buf_printf(&call->text, "[%c%s %zu to %zu of %zu. Continue with offset %zu.]\n",
                   toupper(*items), items + 1, page->skip + 1, last, page->seen, last + 1);
    return 0;
}

static int show_folder(struct tool_call *call, const char *path, struct error *err)
{
    const struct entry *entry;
    struct page page = page_of_lines(call);
    char *last = NULL;
    if (workspace_apply_policy(call, path, err) < 0)
        return -1;
    buf_puts(&call->text, "A folder, which holds:\n");
    for (struct view_walk walk = view_walk(&call->view, path);
         (entry = workspace_next(call, &walk));) {
        const char *inside = path_inside(entry->path, path);
        size_t size = strcspn(inside, "/");
        char *name = xmemdup(inside, size + (inside[size] == '/'));
        if (!streq(name, last) && page_next(&page)) {
            workspace_show_name(&call->text, name);
            buf_putc(&call->text, '\n');
        }
        free(last);
        last = name;
    }
    free(last);
    if (!page.seen)
        buf_puts(&call->text, "(nothing)\n");
    vm_files_name_unsearched(call, path, false);
    return end_page(call, &page, "names", err);
}

static void show_spaces(struct tool_call *call, const char *path)
{
    buf_puts(&call->text, "A folder, which holds:\n");
    for (size_t i = 0; i < call->memory_view.folders.count; i++)
        if (*or_empty(path_inside(call->memory_view.folders.items[i], path)))
            buf_printf(&call->text, "%s/\n", path_name(call->memory_view.folders.items[i]));
}

static void describe_format(struct buf *out, const struct encoding *encoding,
                            const struct buf *text)
{
    struct buf format = {0};
    encoding_describe(&format, encoding, text);
    if (format.size)
        buf_printf(out, "[Changes to this file keep its %s.]\n", format.data);
    if (!utf8_valid(text->data, text->size))
        buf_puts(
            out,
            "[The file is not UTF-8. Its other bytes show as \\xNN; write them the same way.]\n");
    buf_release(&format);
}

static int show_lines(struct tool_call *call, const struct buf *text, struct error *err)
{
    struct page page = page_of_lines(call);
    bool cut_line = false;
    const char *end = text->data + text->size;
    for (const char *at = text->data; at < end; at += line_size(at, end)) {
        if (!page_next(&page))
            continue;
        buf_printf(&call->text, "%6zu\t", page.seen);
        cut_line |= workspace_show_line(&call->text, at, line_size(at, end), 0, MAX_LINE_BYTES);
        buf_putc(&call->text, '\n');
    }
    if (end_page(call, &page, "lines", err) < 0)
        return -1;
    /* A one-line file, such as a version or a key, often has no final newline, so it gets no
     * note. */
    if (page.seen > 1 && !page_has_more(&page) && end[-1] != '\n')
        buf_puts(&call->text, "[No newline at the end.]\n");
    if (cut_line)
        buf_printf(&call->text, "[Lines are cut at %d bytes. To reach the rest, use grep%s.]\n",
                   MAX_LINE_BYTES, call->vm_files.is_reachable ? ", or bash with cut -c" : "");
    return 0;
}

static int binary_error(const struct tool_call *call, size_t size, struct error *err)
{
    return error_set(err, ERR_USAGE,
                     call->vm_files.is_reachable ? "Look at it with bash, such as with od -c."
                                                 : NULL,
                     "it is a binary file of %zu bytes", size);
}

/* Spares loading a large file only to refuse it. */
static int check_large_file(struct tool_call *call, const char *path, struct error *err)
{
    const struct entry *file = view_find(&call->view, path);
    if (!file || file->size <= LARGE_BLOB)
        return 0;
    struct buf head = {0};
    int result = blobs_get_head(call->blobs, &file->hash, file->size, 64 * KIB, &head, err);
    if (result == 0 && !image_type(&head) && encoding_is_plain(&head) &&
        text_is_binary(head.data, head.size))
        result = binary_error(call, file->size, err);
    buf_release(&head);
    return result;
}

static int show_text(struct tool_call *call, struct buf *content, struct error *err)
{
    size_t size = content->size;
    struct encoding encoding = encoding_decode(content);
    if (text_is_binary(buf_text(content), content->size))
        return binary_error(call, size, err);
    if (!content->size)
        buf_puts(&call->text, size ? "(the file has no text)\n" : "(the file is empty)");
    else if (show_lines(call, content, err) < 0)
        return -1;
    describe_format(&call->text, &encoding, content);
    return 0;
}

static int show_file(struct tool_call *call, struct buf *content, struct error *err)
{
    if (!image_type(content))
        return show_text(call, content, err);
    images_attach_file(call, content);
    return 0;
}

static void query_folder(const struct tool_call *call, struct folder_query *query)
{
    (void)call;
    query->depth = 1;
}

static int run(struct tool_call *call, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct buf content = {0};
    char *path = workspace_resolve(call, json_string(call->arguments, "file_path", ""), err);
    if (!path)
        return -1;
    memory_paths_note_shown(call, path);
    workspace_note_seen(call, path);
    int result = 0;
    if (streq(path, MEMORIES) || (streq(path, MNT_MEMORY) && is_memory_path(call, path))) {
        show_spaces(call, path);
    } else if (workspace_has_folder(call, path)) {
        result = show_folder(call, path, err);
    } else {
        result = check_large_file(call, path, err);
        if (result == 0)
            result = workspace_read(call, path, &content, err);
        if (result == 0)
            result = show_file(call, &content, err);
    }
    buf_release(&content);
    free(path);
    return result;
}

static const char definition[] =
    "{\"description\":\"Read a file as numbered lines, a page at a time unless limit asks for "
    "more. Shows images and lists folders too.\","
    "\"parameters\":{\"type\":\"object\",\"required\":[\"file_path\"],\"properties\":{"
    "\"file_path\":{\"type\":\"string\"},"
    "\"offset\":{\"type\":\"integer\",\"minimum\":0,\"description\":\"The first line, from 1.\"},"
    "\"limit\":{\"type\":\"integer\",\"minimum\":0,\"description\":\"How many lines.\"}}}}";

const struct tool_kind read_tool = {.name = "read",
                                    .definition = definition,
                                    .subject = "file_path",
                                    .name_paths = workspace_file_path,
                                    .query_folder = query_folder,
                                    .only_reads = true,
                                    .max_bytes = FILE_TOOL_BYTES,
                                    .run = run};
