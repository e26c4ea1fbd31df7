#include "actors/job/prompt/memory_prompt.h"

#include <strings.h>

#include "base/front_matter.h"
#include "base/markdown.h"
#include "base/path.h"
#include "base/text.h"
#include "store/memory/attached.h"
#include "store/memory/skills.h"

#define MAX_NAMED_IN_SPACE 30
#define MAX_SKILLS_NAMED 100

static const char *describe_access(const cJSON *space)
{
    if (!json_bool(space, "writable", false))
        return "; read-only";
    return json_bool(space, "review", false) ? "; a person reviews each change" : "";
}

static const char *describe_audience(const char *folder)
{
    if (streq(folder, MEMORIES "/me"))
        return "private";
    if (streq(folder, MEMORIES "/all"))
        return "shared with everybody";
    return "shared with this group";
}

/* Lists only the files' names. Their content was written by agents, and must not get the authority
 * of a system prompt. */
static void add_names(struct buf *out, const struct memory_view *memory_view, const char *folder)
{
    const struct entry *entry;
    struct view view = {.base = memory_view->files};
    struct list names = {0};
    for (struct view_walk walk = view_walk(&view, folder); (entry = view_next(&walk));)
        list_add(&names, path_inside(entry->path, folder));
    list_join(out, &names, MAX_NAMED_IN_SPACE);
    buf_puts(out, names.count ? "\n" : "empty\n");
    list_release(&names);
}

static void add_space(struct buf *out, const struct memory_view *memory_view, const cJSON *space)
{
    const char *folder = json_string(space, "path", "");
    buf_printf(out, "- %s/ (%s%s): ", folder, describe_audience(folder), describe_access(space));
    add_names(out, memory_view, folder);
}

static void add_store_field(struct buf *out, const char *label, const char *text)
{
    if (!*text)
        return;
    buf_printf(out, "  %s: ", label);
    text_escape(out, text, strlen(text));
    buf_end_line(out);
}

static void add_stores(struct buf *out, const struct memory_view *memory_view,
                       const struct memory_context *context)
{
    const cJSON *space;
    size_t count = 0;
    cJSON_ArrayForEach(space, memory_view->spaces) {
        const char *folder = json_string(space, "path", "");
        const cJSON *store = attached_store_at(context, folder);
        if (!store)
            continue;
        if (!count++)
            buf_puts(out, "\nMemory stores outlast this session. They are in " MNT_MEMORY
                          " ($MEMORY_STORES in bash). Read the files that bear on the task; they "
                          "may be out of "
                          "date. Save what a later session would need, as small files of text, and "
                          "no secrets.\n");
        buf_printf(out, "- %s/ (%s): ", folder,
                   json_bool(space, "writable", false) ? "read-write" : "read-only");
        add_names(out, memory_view, folder);
        add_store_field(out, "Name", json_string(store, "name", ""));
        add_store_field(out, "Description", json_string(store, "description", ""));
        add_store_field(out, "Instructions", json_string(store, "instructions", ""));
    }
}

static void add_memories(struct buf *out, const struct memory_view *memory_view)
{
    const cJSON *space;
    buf_puts(out,
             "\nNotes that outlast this job are in /memories ($MEMORIES in bash), outside the "
             "patch. Read those that bear on the task; they may be out of date. Save only what "
             "a later job on this project would need and could not easily find, and no secrets.\n");
    cJSON_ArrayForEach(space, memory_view->spaces)
        if (path_inside(json_string(space, "path", ""), MEMORIES))
            add_space(out, memory_view, space);
}

struct skill_list {
    struct view files;
    struct blobs *blobs;
    struct buf lines;
    struct list on_request; /* skills that the model is not to choose by itself */
    struct list *warnings;
};

/* Returns 1 if the skill is to be used only when the task names it, 0 if not, or -1. */
static int is_only_on_request(struct skill_list *list, const char *name, const char *text,
                              struct error *err)
{
    struct buf policy = {0};
    char *disabled = front_matter_field(text, "disable-model-invocation");
    char *path = xformat(SKILLS "/%s/agents/openai.yaml", name);
    const struct entry *file = view_find(&list->files, path);
    int result = file ? list->blobs->get(list->blobs, &file->hash, &policy, err) : 0;
    if (result == 0)
        result = (disabled && !strcasecmp(disabled, "true")) ||
                 strstr(buf_text(&policy), "allow_implicit_invocation: false");
    buf_release(&policy);
    free(disabled);
    free(path);
    return result;
}

static void add_description(struct buf *lines, const char *name, const char *text)
{
    char *stated = front_matter_field(text, "name"),
         *when = front_matter_field(text, "when_to_use");
    char *description = front_matter_field(text, "description");
    if (!description)
        description = markdown_first_paragraph(front_matter_body(text));
    buf_printf(lines, "- %s", name);
    if (stated && !streq(stated, name)) {
        buf_puts(lines, " (also called ");
        text_one_line(lines, stated, 64);
        buf_putc(lines, ')');
    }
    buf_puts(lines, ": ");
    text_one_line(lines, description ? description : "no description", MAX_SKILL_DESCRIPTION);
    if (when) {
        buf_putc(lines, ' ');
        text_one_line(lines, when, MAX_SKILL_DESCRIPTION / 2);
    }
    buf_putc(lines, '\n');
    free(stated);
    free(when);
    free(description);
}

static int add_skill(struct skill_list *list, const struct entry *file, struct error *err)
{
    struct buf text = {0};
    const char *inside = path_inside(file->path, SKILLS);
    char *name = xmemdup(inside, strcspn(inside, "/"));
    int result = list->blobs->get(list->blobs, &file->hash, &text, err);
    markdown_clean(&text);
    if (result == 0 && !text.size) {
        list_take(
            list->warnings,
            xformat("the skill %s is not offered: its " SKILL_FILE " is empty or not text", name));
    } else if (result == 0) {
        result = is_only_on_request(list, name, text.data, err);
        if (result > 0)
            list_add(&list->on_request, name);
        else if (result == 0)
            add_description(&list->lines, name, text.data);
    }
    buf_release(&text);
    free(name);
    return MIN(result, 0);
}

static int add_skills(struct buf *out, struct skill_list *list, struct error *err)
{
    const struct entry *entry;
    size_t count = 0;
    int result = 0;
    for (struct view_walk walk = view_walk(&list->files, SKILLS);
         !result && (entry = view_next(&walk));)
        if (streq(strchr(path_inside(entry->path, SKILLS), '/'), "/" SKILL_FILE) &&
            count++ < MAX_SKILLS_NAMED)
            result = add_skill(list, entry, err);
    if (list->lines.size || list->on_request.count)
        buf_printf(
            out,
            "\nWhen a skill fits the task, first read /skills/NAME/SKILL.md and follow it. Its "
            "other files are beside that, read-only; in bash, under $SKILLS/NAME.\n%s",
            buf_text(&list->lines));
    if (list->on_request.count) {
        buf_puts(out, "Use these only if the task names them: ");
        list_join(out, &list->on_request, MAX_SKILLS_NAMED);
        buf_putc(out, '\n');
    }
    if (count > MAX_SKILLS_NAMED) {
        buf_printf(out, "/skills has %zu more.\n", count - MAX_SKILLS_NAMED);
        list_take(list->warnings, xformat("the prompt describes only the first %d of %zu skills",
                                          MAX_SKILLS_NAMED, count));
    }
    return result;
}

int memory_prompt_write(struct buf *out, const struct memory_context *context,
                        struct list *warnings, struct error *err)
{
    struct memory_view memory_view;
    int result = memory_view_open(&memory_view, context, err);
    if (result == 0)
        result = memory_view_fill(&memory_view, context, false, err);
    if (result == 0 && context->stores)
        add_stores(out, &memory_view, context);
    else if (result == 0 && !context->skills_only)
        add_memories(out, &memory_view);
    struct skill_list list = {
        .files.base = memory_view.files, .blobs = &context->store->blobs, .warnings = warnings};
    list_extend(warnings, &memory_view.warnings);
    if (result == 0)
        result = add_skills(out, &list, err);
    buf_release(&list.lines);
    list_release(&list.on_request);
    memory_view_release(&memory_view);
    return result;
}
