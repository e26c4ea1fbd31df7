#include "base/path.h"
#include "base/text.h"
#include "base/visible.h"
#include "cli/acp/internal.h"

#define TITLE_BYTES 200

static const struct look {
    const char *tool, *kind;
    const char *verb, *subject; /* the title: a word, and the argument that follows it */
} looks[] = {
    {"bash", "execute", "", "command"},
    {"process", "execute", "Process: ", "action"},
    {"read", "read", "Read ", "file_path"},
    {"write", "edit", "Write ", "file_path"},
    {"edit", "edit", "Edit ", "file_path"},
    {"apply_patch", "edit", "Edit files", ""},
    {"glob", "search", "Find ", "pattern"},
    {"grep", "search", "Search for ", "pattern"},
    {"web_fetch", "fetch", "Fetch ", "url"},
    {"recall", "search", "Search earlier jobs", ""},
    {"plan", "think", "Update the to-do list", ""},
    {"task", "think", "Subagent: ", "prompt"},
    {"ask", "other", "", "question"},
    {"propose_plan", "switch_mode", "Carry out this plan?", ""},
};

/* Returns NULL for a file that is not in the project. */
static char *editor_path(const struct thread *thread, const char *given)
{
    if (!given || !*given || *given == '~')
        return NULL;
    const char *in_workspace = *given == '/' ? path_inside(given, thread->workspace) : NULL;
    char *joined =
        in_workspace ? path_join(thread->root, in_workspace) : path_join(thread->start, given);
    char *path = path_tidy(joined);
    if (!path_inside(path, thread->root))
        string_set(&path, NULL);
    free(joined);
    return path;
}

static void add_edit(cJSON *call, const char *path, const cJSON *edit)
{
    const char *old = json_string(edit, "old_string", NULL);
    const char *new = json_string(edit, "new_string", NULL);
    if (old && new)
        content_add_diff(call, path, old, new);
}

/* One hunk or file of OpenAI's patch format. */
struct hunk {
    char *path;
    bool is_new;
    struct buf old, new;
};

static void flush_hunk(cJSON *call, struct hunk *hunk)
{
    if (hunk->path && (hunk->old.size || hunk->new.size))
        content_add_diff(call, hunk->path, hunk->is_new ? NULL : buf_text(&hunk->old),
                         buf_text(&hunk->new));
    buf_release(&hunk->old);
    buf_release(&hunk->new);
}

static void add_patch_line(const struct thread *thread, cJSON *call, struct hunk *hunk,
                           const char *line)
{
    const char *name = starts_with(line, "*** ") ? strstr(line, " File: ") : NULL;
    if (name || starts_with(line, "@@"))
        flush_hunk(call, hunk);
    if (name) {
        free(hunk->path);
        hunk->path = editor_path(thread, name + strlen(" File: "));
        hunk->is_new = starts_with(line, "*** Add");
    }
    if (name && hunk->path)
        content_add_location(call, hunk->path, 0);
    if (*line == ' ' || *line == '-')
        buf_printf(&hunk->old, "%s\n", line + 1);
    if (*line == ' ' || *line == '+')
        buf_printf(&hunk->new, "%s\n", line + 1);
}

static void add_patch(const struct thread *thread, cJSON *call, const char *patch)
{
    struct list lines = {0};
    struct hunk hunk = {0};
    list_split(&lines, patch, '\n');
    for (size_t i = 0; i < lines.count; i++)
        add_patch_line(thread, call, &hunk, lines.items[i]);
    flush_hunk(call, &hunk);
    free(hunk.path);
    list_release(&lines);
}

void describe_content(const struct thread *thread, cJSON *call, const char *tool,
                      const cJSON *arguments)
{
    char *path = editor_path(thread, json_string(arguments, "file_path", NULL));
    const cJSON *edit;
    if (path && streq(tool, "write")) {
        content_add_diff(call, path, NULL, json_string(arguments, "content", ""));
    } else if (path && streq(tool, "edit")) {
        add_edit(call, path, arguments);
        cJSON_ArrayForEach(edit, json_get(arguments, "edits"))
            add_edit(call, path, edit);
    } else if (streq(tool, "apply_patch")) {
        add_patch(thread, call, json_string(arguments, "input", ""));
    } else if (streq(tool, "propose_plan")) {
        content_add_markdown(call, json_string(arguments, "plan", ""));
    }
    free(path);
}

static void set_title(cJSON *call, const struct look *look, const char *tool,
                      const cJSON *arguments)
{
    struct buf line = {0}, title = {0};
    buf_puts(&line, look->verb);
    text_one_line(&line, json_string(arguments, look->subject, ""), TITLE_BYTES);
    visible_name(&title, line.size ? line.data : tool);
    json_set_string(call, "title", buf_text(&title));
    buf_release(&line);
    buf_release(&title);
}

void describe_call(const struct thread *thread, cJSON *call, const char *tool,
                   const cJSON *arguments)
{
    static const struct look other = {"", "other", "", ""};
    const struct look *look = &other;
    for (size_t i = 0; i < COUNT(looks); i++)
        if (streq(looks[i].tool, tool))
            look = &looks[i];
    set_title(call, look, tool, arguments);
    json_set_string(call, "kind", look->kind);
    json_set(call, "rawInput", cJSON_Duplicate(arguments, true));
    const char *given = json_string(arguments, "file_path", json_string(arguments, "path", NULL));
    char *path = look == &other ? NULL : editor_path(thread, given);
    if (path)
        content_add_location(call, path,
                             streq(tool, "read") ? json_count(arguments, "offset", 0) : 0);
    free(path);
    describe_content(thread, call, tool, arguments);
}
