#include "store/memory/skills.h"

#include <strings.h>

#include "base/front_matter.h"
#include "base/map.h"
#include "base/path.h"
#include "base/text.h"
#include "store/memory/memory.h"

#define MAX_WARNINGS 20

const char *const project_skill_folders[] = {".agents/skills", ".claude/skills", ".codex/skills",
                                             NULL};

static size_t count_characters(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += ((uint8_t)*text & 0xc0) != 0x80;
    return count;
}

int skill_check(const char *name, const char *text, struct error *err)
{
    char *stated = front_matter_field(text, "name"),
         *description = front_matter_field(text, "description");
    const char *problem = skill_name_problem(name, strlen(name));
    if (!problem && (!stated || !description))
        problem = SKILL_FILE " must begin with front matter that has a name and a description";
    else if (!problem && !streq(stated, name))
        problem = "the name in " SKILL_FILE " must be the folder's name";
    else if (!problem && count_characters(description) > MAX_SKILL_DESCRIPTION)
        problem = "the description has more than 1,024 characters";
    free(stated);
    free(description);
    return problem ? error_set(err, ERR_USAGE, "docs/memory.md shows the format.",
                               "\"%.100s\" is not a skill: %s", name, problem)
                   : 0;
}

struct gathering {
    const struct project_files *project;
    struct blobs *blobs;
    struct tree_builder *files;
    struct list *names, *warnings;
    struct map taken; /* a skill's name to the entry of its SKILL.md */
    size_t count, bytes;
};

static void warn(struct gathering *g, const char *path, const char *problem)
{
    struct buf text = {0};
    char *shown = project_files_show(g->project, path);
    text_one_line(&text, shown, 500);
    buf_printf(&text, " is not among the skills: %s", problem);
    if (g->warnings->count < MAX_WARNINGS)
        list_add_once(g->warnings, text.data);
    buf_release(&text);
    free(shown);
}

static bool is_plain_name(const char *path)
{
    for (const char *at = path; *at; at++)
        if ((uint8_t)*at < ' ' || *at == 0x7f)
            return false;
    return utf8_valid(path, strlen(path));
}

static const char *file_problem(const struct gathering *g, const struct entry *file,
                                const char *target)
{
    if (!file)
        return "it is a link to nothing in the workspace";
    if (file->size > LIMIT_MEMORY_FILE)
        return "it is larger than 1 MiB";
    if (strlen(target) > MAX_MEMORY_PATH || !is_plain_name(target))
        return "its path is over 255 bytes, is not UTF-8 or has a control character";
    if (g->count >= MAX_SPACE_FILES || g->bytes + file->size > MAX_SPACE_BYTES)
        return "a project's skills are limited to 2,000 files and 16 MiB";
    return NULL;
}

static bool add_file(struct gathering *g, const char *path, const char *skill, const char *name)
{
    const struct entry *file = project_files_find(g->project, g->blobs, path, NULL);
    char *target = xformat(SKILLS "/%s/%s", skill, name);
    const char *problem = file_problem(g, file, target);
    if (problem) {
        warn(g, path, problem);
    } else {
        tree_add(g->files, target, file);
        g->count++;
        g->bytes += file->size;
    }
    free(target);
    return !problem;
}

/* `main` is the path of its SKILL.md, and one of `paths`. */
static void add_skill(struct gathering *g, const char *main, const char *folder,
                      const struct list *paths)
{
    const char *name = path_name(folder);
    const struct entry *file = project_files_find(g->project, g->blobs, main, NULL);
    const struct entry *earlier = map_get(&g->taken, name);
    /* Projects often link or copy one folder of skills to the other. */
    if (earlier && !entry_same(earlier, file))
        warn(g, folder, "another skill has its name");
    if (earlier || !add_file(g, main, name, SKILL_FILE))
        return;
    map_put(&g->taken, name, (void *)file);
    list_add(g->names, name);
    for (size_t i = 0; i < paths->count; i++) {
        const char *inside = path_inside(paths->items[i], folder);
        if (inside && strcasecmp(inside, SKILL_FILE) != 0)
            add_file(g, paths->items[i], name, inside);
    }
}

static bool is_below_any(const struct list *folders, const char *path)
{
    for (size_t i = 0; i < folders->count; i++)
        if (path_inside(path, folders->items[i]) && !streq(path, folders->items[i]))
            return true;
    return false;
}

static void warn_of_stray(struct gathering *g, const char *parent, const char *path,
                          const struct list *skills)
{
    const char *inside = path_inside(path, parent);
    char *top = xformat("%s/%.*s", parent, (int)strcspn(inside, "/"), inside);
    bool has_skill = false;
    for (size_t i = 0; i < skills->count; i++)
        has_skill |= path_inside(skills->items[i], top) != NULL;
    if (strchr(inside, '/') && !has_skill)
        warn(g, top, "it has no " SKILL_FILE);
    else if (!strchr(inside, '/') && !project_files_find(g->project, g->blobs, path, NULL))
        warn(g, path, "it is a link to nothing in the workspace");
    else if (!strchr(inside, '/') && ends_with(inside, ".md") &&
             strcasecmp(inside, "README.md") != 0)
        warn(g, path, "a skill is a folder with a " SKILL_FILE " in it");
    free(top);
}

/* A skill is a folder with a SKILL.md, at any depth, that is not inside another skill. */
static void add_skills(struct gathering *g, const char *parent)
{
    struct list paths = {0}, mains = {0}, folders = {0};
    if (!project_files_list(g->project, g->blobs, parent, &paths))
        warn(g, parent, "it has more than 10,000 files, and only the first were read");
    for (size_t i = 0; i < paths.count && mains.count < MAX_SPACE_FILES; i++) {
        const char *path = paths.items[i];
        if (strchr(path_inside(path, parent), '/') && !strcasecmp(path_name(path), SKILL_FILE)) {
            list_add(&mains, path);
            list_take(&folders, path_parent(path));
        }
    }
    for (size_t i = 0; i < mains.count; i++)
        if (!is_below_any(&folders, folders.items[i]))
            add_skill(g, mains.items[i], folders.items[i], &paths);
    for (size_t i = 0; i < paths.count; i++)
        warn_of_stray(g, parent, paths.items[i], &folders);
    const char *inside = path_inside(parent, g->project->prefix);
    if (!paths.count && inside && tree_find(g->project->base, inside))
        warn(g, parent, "it is no folder of the workspace");
    list_release(&paths);
    list_release(&mains);
    list_release(&folders);
}

/* From the start folder up, so that the nearest of two with one name wins. */
void skills_of_project(const struct project_files *project, struct blobs *blobs,
                       struct tree_builder *files, struct list *names, struct list *warnings)
{
    struct gathering g = {
        .project = project, .blobs = blobs, .files = files, .names = names, .warnings = warnings};
    struct list folders = {0};
    project_files_start_folders(project, &folders);
    for (size_t i = folders.count; i--;) {
        for (const char *const *name = project_skill_folders; *name; name++) {
            char *parent = path_join(folders.items[i], *name);
            add_skills(&g, parent);
            free(parent);
        }
    }
    list_release(&folders);
    map_release(&g.taken, NULL);
}
