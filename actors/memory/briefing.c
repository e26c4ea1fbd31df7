#include "actors/memory/briefing.h"

#include "actors/memory/skills.h"
#include "base/path.h"
#include "base/text.h"

#define NAMED_IN_SPACE_MOST 30
#define SKILLS_NAMED_MOST 100

/* Only names: what agents have written is never given the weight of a system prompt. */
static void add_space(struct buf *out, const struct shelf *shelf, const cJSON *space)
{
    const char *folder = json_string(space, "path", "");
    const struct entry *entry;
    struct view view = {.base = shelf->files};
    struct list names = {0};
    for (struct view_walk walk = view_walk(&view, folder); (entry = view_next(&walk));)
        list_add(&names, path_inside(entry->path, folder));
    buf_printf(out, "- %s/ (%s%s): ", folder,
               same(folder, MEMORIES "/me")    ? "private"
               : same(folder, MEMORIES "/all") ? "shared with everybody"
                                               : "shared with this group",
               json_bool(space, "review", false) ? "; a person reviews each change" : "");
    list_join(out, &names, NAMED_IN_SPACE_MOST);
    buf_puts(out, names.count ? "\n" : "empty\n");
    list_release(&names);
}

static void add_memories(struct buf *out, const struct shelf *shelf)
{
    const cJSON *space;
    buf_puts(out,
             "\nNotes that outlast this job are in /memories ($MEMORIES in bash), outside the "
             "patch. Read those that bear on the task; they may be out of date. Save only what "
             "a later job would need and could not easily find, and no secrets.\n");
    cJSON_ArrayForEach(space, shelf->spaces)
        if (path_inside(json_string(space, "path", ""), MEMORIES))
            add_space(out, shelf, space);
}

static int add_skill(struct buf *lines, struct blobs *blobs, const struct entry *file,
                     struct error *err)
{
    struct buf text = {0};
    int result = blobs->get(blobs, &file->hash, &text, err);
    char *description = result == 0 ? skill_field(buf_text(&text), "description") : NULL;
    if (description) {
        const char *name = path_inside(file->path, SKILLS);
        buf_printf(lines, "- %.*s: ", (int)strcspn(name, "/"), name);
        text_one_line(lines, description, SKILL_DESCRIPTION_MOST);
        buf_putc(lines, '\n');
    }
    free(description);
    buf_release(&text);
    return result;
}

static int add_skills(struct buf *out, const struct shelf *shelf, struct blobs *blobs,
                      struct error *err)
{
    const struct entry *entry;
    struct view view = {.base = shelf->files};
    struct buf lines = {0};
    size_t count = 0;
    int result = 0;
    for (struct view_walk walk = view_walk(&view, SKILLS); !result && (entry = view_next(&walk));)
        if (same(strchr(path_inside(entry->path, SKILLS), '/'), "/" SKILL_FILE) &&
            count++ < SKILLS_NAMED_MOST)
            result = add_skill(&lines, blobs, entry, err);
    if (lines.size)
        buf_printf(
            out,
            "\nWhen a skill fits the task, first read /skills/NAME/SKILL.md and follow it. Its "
            "other files lie beside that, read-only; in bash, under $SKILLS/NAME.\n%s",
            lines.data);
    if (count > SKILLS_NAMED_MOST)
        buf_printf(out, "/skills has %zu more.\n", count - SKILLS_NAMED_MOST);
    buf_release(&lines);
    return result;
}

int briefing_write(struct buf *out, const struct memory_pass *pass, struct error *err)
{
    struct shelf shelf;
    int result = shelf_open(&shelf, pass, err) < 0 ? -1 : shelf_fill(&shelf, pass, false, err);
    if (result == 0 && !pass->skills_only)
        add_memories(out, &shelf);
    if (result == 0)
        result = add_skills(out, &shelf, &pass->store->blobs, err);
    shelf_release(&shelf);
    return result;
}
