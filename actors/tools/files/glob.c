/* The glob tool: lists the files whose paths match a pattern. */
#include "actors/tools/files/page.h"
#include "actors/tools/files/workspace.h"
#include "base/mnt.h"
#include "base/path.h"
#include "base/wildcard.h"

#define DEFAULT_FILES 200

static size_t list_matches(struct tool_call *call, const char *folder, const char *pattern)
{
    struct list patterns = {0};
    const struct entry *entry;
    size_t skip = (size_t)json_count(call->arguments, "offset", 0);
    struct page page = page_of(call, skip, "limit", DEFAULT_FILES);
    wildcard_expand(&patterns, pattern);
    for (struct view_walk walk = view_walk(&call->view, folder);
         (entry = workspace_next(call, &walk));) {
        bool matches = false;
        for (size_t i = 0; !matches && i < patterns.count; i++)
            matches = wildcard_match(patterns.items[i], path_inside(entry->path, folder));
        if (!matches || !page_next(&page))
            continue;
        workspace_show_path(call, &call->text, entry->path);
        buf_putc(&call->text, '\n');
    }
    if (page_has_more(&page))
        buf_printf(&call->text,
                   "[%zu of %zu files. Narrow the search, or continue with offset %zu.]\n",
                   page.shown, page.seen, skip + page.shown);
    else if (page.seen && !page.shown)
        buf_printf(&call->text, "Only %zu files match. Give a smaller offset.\n", page.seen);
    list_release(&patterns);
    return page.seen;
}

static int search(struct tool_call *call, const char *folder, const char *pattern,
                  struct error *err)
{
    struct error missing;
    if (view_find(&call->view, folder))
        return error_set(err, ERR_USAGE, "Give a folder.", "%.300s is a file", folder);
    if (!workspace_has_folder(call, folder)) {
        workspace_missing(call, folder, &missing);
        buf_printf(&call->text, "No files match: %s. %s", missing.cause, missing.remedy);
        mnt_show_paths(&call->text);
        return 0;
    }
    if (workspace_apply_policy(call, folder, err) < 0)
        return -1;
    if (list_matches(call, folder, pattern)) {
        vm_files_name_unsearched(call, folder, false);
        return 0;
    }
    char *deeper = xformat("**/%s", pattern);
    size_t mark = strlen("No files match.");
    buf_puts(&call->text, "No files match. In folders below, these do:\n");
    if (!list_matches(call, folder, deeper))
        buf_resize(&call->text, mark);
    vm_files_name_unsearched(call, folder, true);
    free(deeper);
    return 0;
}

/* Splits the pattern before its first wildcard. Returns the fixed folder, which is resolved like
 * any other path, and sets *rest to the remainder. */
static char *split_pattern(const cJSON *arguments, const char **rest)
{
    const char *pattern = json_string(arguments, "pattern", "");
    const char *slash = memrchr(pattern, '/', strcspn(pattern, "*?[{\\"));
    *rest = slash ? slash + 1 : pattern;
    char *fixed = xmemdup(pattern, (size_t)(*rest - pattern));
    char *given = path_join(json_string(arguments, "path", ""), fixed);
    free(fixed);
    return given;
}

static int name_paths(struct tool_call *call, struct list *paths, struct error *err)
{
    const char *rest;
    char *given = split_pattern(call->arguments, &rest);
    int result = workspace_add_path(paths, workspace_resolve(call, given, err), err);
    free(given);
    return result;
}

static void query_folder(const struct tool_call *call, struct folder_query *query)
{
    const char *rest;
    struct list patterns = {0};
    free(split_pattern(call->arguments, &rest));
    wildcard_expand(&patterns, *rest ? rest : "**");
    for (size_t i = 0; i < patterns.count; i++) {
        size_t depth = 1;
        for (const char *at = patterns.items[i]; *at; at++)
            depth += *at == '/';
        query->depth = MAX(query->depth, strstr(patterns.items[i], "**") ? LIMIT_PATH : depth);
        list_add(&query->names, path_name(patterns.items[i]));
    }
    list_release(&patterns);
}

static int run(struct tool_call *call, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    const char *rest;
    char *given = split_pattern(call->arguments, &rest);
    char *folder = workspace_resolve(call, given, err);
    const char *pattern = *rest ? rest : "**";
    int result = folder ? search(call, folder, pattern, err) : -1;
    free(given);
    free(folder);
    return result;
}

static const char definition[] =
    "{\"description\":\"List the files that match a pattern, such as src/**/*.{c,h}.\","
    "\"parameters\":{\"type\":\"object\",\"required\":[\"pattern\"],\"properties\":{"
    "\"pattern\":{\"type\":\"string\",\"minLength\":1},"
    "\"path\":{\"type\":\"string\",\"description\":\"The folder to look in.\"}}}}";

const struct tool_kind glob_tool = {.name = "glob",
                                    .definition = definition,
                                    .subject = "pattern",
                                    .name_paths = name_paths,
                                    .query_folder = query_folder,
                                    .only_reads = true,
                                    .max_bytes = FILE_TOOL_BYTES,
                                    .run = run};
