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
    if (!problem)
        return 0;
    return error_set(err, ERR_USAGE, "docs/memory.md shows the format.",
                     "\"%.100s\" is not a skill: %s", name, problem);
}

struct skill_scan {
    const struct project_files *project;
    struct blobs *blobs;
    struct tree_builder *files;
    struct list *names, *warnings;
    struct map by_name; /* maps a skill's name to the entry of its SKILL.md */
    size_t count, bytes;
};

static void warn(struct skill_scan *scan, const char *path, const char *problem)
{
    struct buf text = {0};
    char *shown = project_files_show(scan->project, path);
    text_one_line(&text, shown, 500);
    buf_printf(&text, " is not among the skills: %s", problem);
    if (scan->warnings->count < MAX_WARNINGS)
        list_add_once(scan->warnings, text.data);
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

static const char *file_problem(const struct skill_scan *scan, const struct entry *file,
                                const char *target)
{
    if (!file)
        return "it is a link to nothing in the workspace";
    if (file->size > LIMIT_MEMORY_FILE)
        return "it is larger than 1 MiB";
    if (strlen(target) > MAX_MEMORY_PATH || !is_plain_name(target))
        return "its path is over 255 bytes, is not UTF-8 or has a control character";
    if (scan->count >= MAX_SPACE_FILES || scan->bytes + file->size > MAX_SPACE_BYTES)
        return "a project's skills are limited to 2,000 files and 16 MiB";
    return NULL;
}

static bool add_file(struct skill_scan *scan, const char *path, const char *skill, const char *name)
{
    const struct entry *file = project_files_find(scan->project, scan->blobs, path, NULL);
    char *target = xformat(SKILLS "/%s/%s", skill, name);
    const char *problem = file_problem(scan, file, target);
    if (problem) {
        warn(scan, path, problem);
    } else {
        tree_add(scan->files, target, file);
        scan->count++;
        scan->bytes += file->size;
    }
    free(target);
    return !problem;
}

/* `skill_file` is the path of the skill's SKILL.md, and is one of `paths`. */
static void add_skill(struct skill_scan *scan, const char *skill_file, const char *folder,
                      const struct list *paths)
{
    const char *name = path_name(folder);
    const struct entry *file = project_files_find(scan->project, scan->blobs, skill_file, NULL);
    const struct entry *earlier = map_get(&scan->by_name, name);
    /* Projects often link or copy one skills folder to another, so an identical twin gets no
     * warning. */
    bool is_taken = list_has(scan->names, name);
    if (is_taken && !entry_same(earlier, file))
        warn(scan, folder, "another skill has its name");
    if (is_taken || !add_file(scan, skill_file, name, SKILL_FILE))
        return;
    map_put(&scan->by_name, name, (void *)file);
    list_add(scan->names, name);
    for (size_t i = 0; i < paths->count; i++) {
        const char *inside = path_inside(paths->items[i], folder);
        if (inside && strcasecmp(inside, SKILL_FILE) != 0)
            add_file(scan, paths->items[i], name, inside);
    }
}

static bool is_below_any(const struct list *folders, const char *path)
{
    for (size_t i = 0; i < folders->count; i++)
        if (path_inside(path, folders->items[i]) && !streq(path, folders->items[i]))
            return true;
    return false;
}

static void warn_of_stray(struct skill_scan *scan, const char *parent, const char *path,
                          const struct list *skills)
{
    const char *inside = path_inside(path, parent);
    char *top = xformat("%s/%.*s", parent, (int)strcspn(inside, "/"), inside);
    bool has_skill = false;
    for (size_t i = 0; i < skills->count; i++)
        has_skill |= path_inside(skills->items[i], top) != NULL;
    if (strchr(inside, '/') && !has_skill)
        warn(scan, top, "it has no " SKILL_FILE);
    else if (!strchr(inside, '/') && !project_files_find(scan->project, scan->blobs, path, NULL))
        warn(scan, path, "it is a link to nothing in the workspace");
    else if (!strchr(inside, '/') && ends_with(inside, ".md") &&
             strcasecmp(inside, "README.md") != 0)
        warn(scan, path, "a skill is a folder with a " SKILL_FILE " in it");
    free(top);
}

/* A skill is a folder with a SKILL.md, at any depth, that is not inside another skill. */
static void add_skills(struct skill_scan *scan, const char *parent)
{
    struct list paths = {0}, skill_files = {0}, folders = {0};
    if (!project_files_list(scan->project, scan->blobs, parent, &paths))
        warn(scan, parent, "it has more than 10,000 files, and only the first were read");
    for (size_t i = 0; i < paths.count && skill_files.count < MAX_SPACE_FILES; i++) {
        const char *path = paths.items[i];
        if (strchr(path_inside(path, parent), '/') && !strcasecmp(path_name(path), SKILL_FILE)) {
            list_add(&skill_files, path);
            list_take(&folders, path_parent(path));
        }
    }
    for (size_t i = 0; i < skill_files.count; i++)
        if (!is_below_any(&folders, folders.items[i]))
            add_skill(scan, skill_files.items[i], folders.items[i], &paths);
    for (size_t i = 0; i < paths.count; i++)
        warn_of_stray(scan, parent, paths.items[i], &folders);
    const char *inside = path_inside(parent, scan->project->prefix);
    if (!paths.count && inside && tree_find(scan->project->base, inside))
        warn(scan, parent, "it is not a folder in the workspace");
    list_release(&paths);
    list_release(&skill_files);
    list_release(&folders);
}

/* Searches upwards from the start folder, so that the nearer of two skills with one name wins. */
void skills_of_project(const struct project_files *project, struct blobs *blobs,
                       struct tree_builder *files, struct list *names, struct list *warnings)
{
    struct skill_scan scan = {
        .project = project, .blobs = blobs, .files = files, .names = names, .warnings = warnings};
    struct list folders = {0};
    project_files_start_folders(project, &folders);
    for (size_t i = folders.count; i--;) {
        for (const char *const *name = project_skill_folders; *name; name++) {
            char *parent = path_join(folders.items[i], *name);
            add_skills(&scan, parent);
            free(parent);
        }
    }
    list_release(&folders);
    map_release(&scan.by_name, NULL);
}
