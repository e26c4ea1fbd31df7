#include "actors/memory/skills.h"

#include "actors/store/memory.h"
#include "base/path.h"

const char *const project_skill_folders[] = {".agents/skills", ".claude/skills", NULL};

static const char *next_line(const char *at)
{
    at += strcspn(at, "\n");
    return at + (*at != '\0');
}

static bool is_fence(const char *line)
{
    return starts_with(line, "---") && strchr("\n", line[3 + strspn(line + 3, " \r")]);
}

/* In YAML a value goes on over the indented and the empty lines after it. */
static void add_folded(struct buf *out, const char *at)
{
    at += strspn(at, " \t");
    bool is_block = *at == '|' || *at == '>', is_plain = !is_block && *at != '"' && *at != '\'';
    for (bool is_first = true; *at && (is_first || strchr(" \t\r\n", *at)); at = next_line(at)) {
        const char *text = at + strspn(at, " \t");
        size_t size = is_first && is_block ? 0 : strcspn(text, "\r\n");
        const char *comment = is_plain ? memmem(text, size, " #", 2) : NULL;
        buf_puts(out, out->size ? " " : "");
        buf_add(out, text, comment ? (size_t)(comment - text) : size);
        buf_trim(out);
        is_first = false;
    }
}

static void add_unquoted(struct buf *out, const char *at)
{
    for (char quote = *at++; *at; at++) {
        if (quote == '"' && *at == '\\' && at[1]) {
            at++;
            buf_putc(out, strchr("nrt", *at) ? ' ' : *at);
        } else if (*at != quote || (quote == '\'' && *++at == '\'')) {
            buf_putc(out, *at);
        } else {
            return;
        }
    }
}

char *skill_field(const char *text, const char *key)
{
    text += starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
    if (!is_fence(text))
        return NULL;
    const char *line = next_line(text), *value = NULL;
    for (; *line && !is_fence(line); line = next_line(line))
        if (starts_with(line, key) && line[strlen(key)] == ':')
            value = line + strlen(key) + 1;
    if (!*line || !value)
        return NULL;
    struct buf folded = {0}, plain = {0};
    add_folded(&folded, value);
    bool is_quoted =
        folded.size && strchr("\"'", *folded.data) && !strchr("|>", value[strspn(value, " \t")]);
    (is_quoted ? add_unquoted : buf_puts)(&plain, buf_text(&folded));
    char *field = plain.size ? xstrdup(plain.data) : NULL;
    buf_release(&folded);
    buf_release(&plain);
    return field;
}

static size_t count_characters(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += ((uint8_t)*text & 0xc0) != 0x80;
    return count;
}

int skill_check(const char *name, const char *text, struct error *err)
{
    char *stated = skill_field(text, "name"), *description = skill_field(text, "description");
    const char *problem = skill_name_problem(name, strlen(name));
    if (!problem && (!stated || !description))
        problem = SKILL_FILE " must begin with front matter that has a name and a description";
    else if (!problem && !same(stated, name))
        problem = "the name in " SKILL_FILE " must be the folder's name";
    else if (!problem && count_characters(description) > SKILL_DESCRIPTION_MOST)
        problem = "the description has more than 1,024 characters";
    free(stated);
    free(description);
    return problem ? error_set(err, ERR_USAGE, "docs/memory.md shows the format.",
                               "\"%.100s\" is not a skill: %s", name, problem)
                   : 0;
}

struct gathering {
    struct view project;
    struct blobs *blobs;
    struct tree_builder *files;
    struct list *names;
    size_t count, bytes;
};

/* Projects often link one of the folders, or single skills, to the other. */
static char *resolve(struct gathering *g, const char *folder, const char *name)
{
    char *given = path_join(folder, name);
    char *path = view_resolve(&g->project, g->blobs, &(struct list){0}, given, &(struct error){0});
    free(given);
    return path;
}

static const struct entry *find_file(struct gathering *g, const char *folder, const char *name)
{
    char *path = resolve(g, folder, name);
    const struct entry *file = path ? view_find(&g->project, path) : NULL;
    free(path);
    return file;
}

static void add_file(struct gathering *g, const char *skill, const char *folder, const char *name)
{
    const struct entry *file = find_file(g, folder, name);
    char *path = xformat(SKILLS "/%s/%s", skill, name);
    if (file && file->size <= LIMIT_MEMORY_FILE && strlen(path) <= MEMORY_PATH_MOST &&
        g->count < SPACE_FILES_MOST && g->bytes + file->size <= SPACE_BYTES_MOST) {
        tree_add(g->files, path, file);
        g->count++;
        g->bytes += file->size;
    }
    free(path);
}

static void add_skill(struct gathering *g, const char *parent, const char *name)
{
    if (skill_name_problem(name, strlen(name)) || g->count >= SPACE_FILES_MOST ||
        list_has(g->names, name))
        return;
    char *folder = resolve(g, parent, name);
    if (folder && *folder && find_file(g, folder, SKILL_FILE)) {
        const struct entry *entry;
        list_add(g->names, name);
        for (struct view_walk walk = view_walk(&g->project, folder); (entry = view_next(&walk));)
            add_file(g, name, folder, path_inside(entry->path, folder));
    }
    free(folder);
}

static void add_skills(struct gathering *g, const char *parent)
{
    const struct entry *entry;
    char *last = NULL;
    for (struct view_walk walk = view_walk(&g->project, parent); (entry = view_next(&walk));) {
        const char *rest = path_inside(entry->path, parent);
        char *name = xmemdup(rest, strcspn(rest, "/"));
        if (!same(name, last))
            add_skill(g, parent, name);
        free(last);
        last = name;
    }
    free(last);
}

void skills_of_project(struct tree *base, struct blobs *blobs, struct tree_builder *files,
                       struct list *names)
{
    struct gathering g = {.project.base = base, .blobs = blobs, .files = files, .names = names};
    for (const char *const *folder = project_skill_folders; *folder; folder++) {
        char *parent = resolve(&g, "", *folder);
        if (parent && *parent)
            add_skills(&g, parent);
        free(parent);
    }
}
