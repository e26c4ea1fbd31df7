#include "actors/job/prompt/instructions.h"

#include <stdio.h>

#include "actors/tools/files/unreadable.h"
#include "base/front_matter.h"
#include "base/ignore.h"
#include "base/markdown.h"
#include "base/path.h"
#include "base/text.h"
#include "base/wildcard.h"

#define MAX_FILE_BYTES (16 * MIB)
#define MAX_WARNINGS 20

const char *const instruction_names[] = {"AGENTS.override.md", "AGENTS.md",       "CLAUDE.md",
                                         ".claude/CLAUDE.md",  "CLAUDE.local.md", NULL};

struct search {
    struct instructions *found;
    const struct project_files *files;
    struct blobs *blobs;
    struct unreadable unreadable;
    struct list touched; /* from the repository's top */
    struct map visited;  /* real paths */
    struct error *err;
    bool failed;
};

/* Takes ownership of `problem`. */
static void warn(struct search *s, const char *path, char *problem)
{
    char *shown = project_files_show(s->files, path), *text = xformat("%s %s", shown, problem);
    struct buf line = {0};
    text_one_line(&line, text, 1000);
    if (s->found->warnings.count < MAX_WARNINGS)
        list_add_once(&s->found->warnings, line.data);
    buf_release(&line);
    free(shown);
    free(text);
    free(problem);
}

char *instructions_import_path(const char *from, const char *import)
{
    struct error leads_outside;
    if (*import == '/' || *import == '~')
        return NULL;
    char *folder = path_parent(from), *joined = path_join(folder, import);
    char *path = view_resolve(&(struct view){0}, NULL, &(struct list){0}, joined, &leads_outside);
    free(folder);
    free(joined);
    return path;
}

/* Policy rules are matched relative to the project. For a path above it, they are matched from the
 * top of the repository. */
static bool is_denied(const struct search *s, const char *path)
{
    const char *inside = path_inside(path, s->files->prefix);
    return unreadable_covers(&s->unreadable, inside ? inside : path);
}

/* Leaves `text` empty if the file is missing or cannot be used. Returns its real path, which the
 * caller frees. */
static char *read_text(struct search *s, const char *path, struct buf *text)
{
    char *real;
    const struct entry *entry = project_files_find(s->files, s->blobs, path, &real);
    if (!entry) {
        const char *inside = path_inside(path, s->files->prefix);
        if (inside && tree_find(s->files->base, inside))
            warn(s, path,
                 xstrdup("was not read: it is a link whose target is not in the workspace"));
    } else if (is_denied(s, real)) {
        warn(s, path, xstrdup("was not read: the policy does not allow it"));
    } else if (entry->size > MAX_FILE_BYTES) {
        warn(s, path, xstrdup("was not read: it is larger than 16 MiB"));
    } else if (s->blobs->get(s->blobs, &entry->hash, text, s->err) < 0) {
        s->failed = true;
        buf_resize(text, 0);
    } else if (!markdown_clean(text)) {
        warn(s, path, xstrdup("was not read: it is not text in UTF-8 or UTF-16"));
    }
    return real;
}

/* Returns the stored text, which may be truncated and lives as long as s->found. */
static const char *add_instruction(struct search *s, const char *real, const char *text)
{
    struct instruction *item = PUSH(s->found->items, s->found->count);
    const char *inside = path_inside(real, s->files->prefix);
    struct hash hash = hash_of(text, strlen(text));
    char *shown = project_files_show(s->files, real);
    struct buf path = {0};
    text_one_line(&path, shown, LIMIT_PATH);
    *item = (struct instruction){.path = buf_detach(&path),
                                 .is_in_workspace = inside && tree_find(s->files->base, inside),
                                 .full_size = strlen(text)};
    snprintf(item->id, sizeof item->id, "%.16s", hash_hex(&hash).text);
    text_cap(&item->text, text, item->full_size, MAX_INSTRUCTION_BYTES);
    free(shown);
    return item->text.data;
}

static bool add_file(struct search *s, const char *path, int depth);

static void add_import(struct search *s, const char *from, const char *import, int depth)
{
    char *path = instructions_import_path(from, import);
    if (!path || !project_files_find(s->files, s->blobs, path, NULL)) {
        if (markdown_import_is_certain(import))
            warn(s, from,
                 xformat("imports %s, which was not read: it is missing, hidden, ignored by git "
                         "or outside the repository",
                         import));
    } else if (depth <= MAX_IMPORT_DEPTH) {
        add_file(s, path, depth);
    } else if (!map_get(&s->visited, path)) {
        warn(s, from,
             xformat("imports %s, which was not read: imports go %d files deep", import,
                     MAX_IMPORT_DEPTH));
    }
    free(path);
}

static void add_text(struct search *s, const char *real, const char *text, int depth)
{
    struct list imports = {0};
    if (!*text || !map_add(&s->visited, real))
        return;
    if (s->found->count == MAX_INSTRUCTION_FILES) {
        warn(s, real, xformat("was not read: the limit is %d files", MAX_INSTRUCTION_FILES));
        return;
    }
    markdown_imports(add_instruction(s, real, text), &imports);
    /* The model has just read or written this very file, so only its imports are added. */
    if (list_has(&s->touched, real)) {
        struct instruction *item = &s->found->items[--s->found->count];
        free(item->path);
        buf_release(&item->text);
    }
    for (size_t i = 0; i < imports.count; i++)
        add_import(s, real, imports.items[i], depth + 1);
    list_release(&imports);
}

/* Returns false if the file does not exist or is empty. */
static bool add_file(struct search *s, const char *path, int depth)
{
    struct buf text = {0};
    if (map_get(&s->visited, path))
        return true;
    char *real = read_text(s, path, &text);
    bool has_text = text.size;
    add_text(s, real, buf_text(&text), depth);
    buf_release(&text);
    free(real);
    return has_text;
}

/* A rule with "paths" applies only to files that match one of them, relative to the folder that
 * contains .claude. */
static bool rule_applies(const struct search *s, const char *folder, const char *text)
{
    struct list globs = {0}, patterns = {0};
    struct ignore matcher = {0};
    front_matter_list(text, "paths", &globs);
    for (size_t i = 0; i < globs.count; i++)
        wildcard_expand(&patterns, globs.items[i]);
    for (size_t i = 0; i < patterns.count; i++)
        ignore_add(&matcher, folder, patterns.items[i] + starts_with(patterns.items[i], "./"));
    bool applies = !globs.count || list_has(&globs, "**") || list_has(&globs, "**/*");
    for (size_t i = 0; i < s->touched.count; i++)
        applies |= ignore_covers(&matcher, s->touched.items[i]);
    ignore_release(&matcher);
    list_release(&patterns);
    list_release(&globs);
    return applies;
}

static void add_rule(struct search *s, const char *folder, const char *path)
{
    struct buf text = {0};
    char *real = read_text(s, path, &text);
    const char *body = front_matter_body(buf_text(&text));
    if (rule_applies(s, folder, buf_text(&text)))
        add_text(s, real, body + strspn(body, "\n"), 0);
    buf_release(&text);
    free(real);
}

static void add_rules(struct search *s, const char *folder)
{
    struct list paths = {0};
    char *rules = path_join(folder, RULES_FOLDER);
    if (!project_files_list(s->files, s->blobs, rules, &paths))
        warn(s, rules, xstrdup("has too many files, so some were not read"));
    for (size_t i = 0; i < paths.count; i++)
        if (markdown_is_name(paths.items[i]))
            add_rule(s, folder, paths.items[i]);
    list_release(&paths);
    free(rules);
}

static void add_folder(struct search *s, const char *folder)
{
    for (const char *const *name = instruction_names; *name; name++) {
        char *path = path_join(folder, *name);
        if (streq(*name, "CLAUDE.local.md"))
            add_rules(s, folder);
        /* If AGENTS.override.md exists, AGENTS.md, which is the next name, is skipped. */
        if (add_file(s, path, 0) && name == instruction_names)
            name++;
        free(path);
    }
}

static void list_folders_above(const struct project_files *files, const struct list *touched,
                               struct list *folders)
{
    for (size_t i = 0; i < touched->count; i++) {
        char *path = path_join(files->prefix, touched->items[i]), *parent = path_parent(path);
        project_folders_down_to(parent, folders);
        free(parent);
        free(path);
    }
}

int instructions_find(struct instructions *found, const struct memory_context *context,
                      const cJSON *policy, const struct list *touched, struct error *err)
{
    const struct project_files *files = &context->project;
    struct search s = {.found = found, .files = files, .blobs = &context->store->blobs, .err = err};
    struct list folders = {0};
    if (unreadable_init(&s.unreadable, policy, "read", NULL, context->store, context->owner, err) <
        0)
        return -1;
    for (size_t i = 0; i < touched->count; i++)
        list_take(&s.touched, path_join(files->prefix, touched->items[i]));
    if (touched->count)
        list_folders_above(files, touched, &folders);
    else
        project_files_start_folders(files, &folders);
    for (size_t i = 0; i < folders.count; i++)
        add_folder(&s, folders.items[i]);
    list_release(&folders);
    list_release(&s.touched);
    map_release(&s.visited, NULL);
    unreadable_release(&s.unreadable);
    return s.failed ? -1 : 0;
}

static bool folder_has(const struct project_files *files, const char *folder, const char *name)
{
    char *path = path_join(folder, name);
    bool has = project_files_has(files, path);
    free(path);
    return has;
}

static bool has_claude_link(const struct project_files *files, const char *folder)
{
    char *path = path_join(folder, ".claude");
    const char *inside = path_inside(path, files->prefix);
    bool has = inside && tree_find(files->base, inside);
    free(path);
    return has;
}

static bool has_any_name(const struct project_files *files, const char *folder)
{
    bool has = folder_has(files, folder, ".claude");
    for (const char *const *name = instruction_names; *name; name++)
        has |= folder_has(files, folder, *name);
    return has;
}

bool instructions_may_exist(const struct project_files *files, const struct list *touched)
{
    struct list folders = {0}, known = {0};
    bool may_exist = false;
    list_folders_above(files, touched, &folders);
    project_files_start_folders(files, &known);
    for (size_t i = 0; !may_exist && i < folders.count; i++) {
        const char *folder = folders.items[i];
        if (list_has(&known, folder))
            may_exist = folder_has(files, folder, RULES_FOLDER) || has_claude_link(files, folder);
        else
            may_exist = has_any_name(files, folder);
    }
    list_release(&folders);
    list_release(&known);
    return may_exist;
}

/* Returns the largest per-file limit with which all files fit in `max_bytes`. That way a long file
 * never crowds out a short one. */
static size_t fair_share(struct instruction *const *items, size_t count, size_t max_bytes)
{
    size_t low = 0, high = max_bytes;
    while (low < high) {
        size_t share = (low + high + 1) / 2, total = 0;
        for (size_t i = 0; i < count; i++)
            total += MIN(items[i]->full_size, share);
        if (total <= max_bytes)
            low = share;
        else
            high = share - 1;
    }
    return low;
}

static void write_one(struct buf *out, const struct instruction *item, size_t share)
{
    const char *text = item->text.data;
    buf_printf(out, "<instructions file=\"%s\"%s>\n", item->path,
               item->is_in_workspace ? "" : " in_workspace=\"no\"");
    if (item->full_size <= share) {
        buf_puts(out, text);
    } else {
        size_t head_size = utf8_floor(text, share / 2);
        size_t tail_at = utf8_floor(text, item->text.size - share / 2);
        struct buf head = {.data = (char *)text, .size = head_size};
        struct buf tail = {.data = (char *)text + tail_at, .size = item->text.size - tail_at};
        text_cap_parts(out, &head, item->full_size - head.size - tail.size, &tail, 2 * share);
        if (item->is_in_workspace)
            buf_puts(out, "\n[Read the file for the omitted part.]");
    }
    buf_puts(out, "\n</instructions>\n");
}

void instructions_write(struct instructions *found, const struct map *given, size_t max_bytes,
                        struct buf *out, struct list *ids)
{
    struct instruction *unsent[MAX_INSTRUCTION_FILES];
    struct list shortened = {0};
    size_t count = 0;
    for (size_t i = 0; i < found->count; i++) {
        if (map_get(given, found->items[i].id) || list_has(ids, found->items[i].id))
            continue;
        list_add(ids, found->items[i].id);
        unsent[count++] = &found->items[i];
    }
    size_t share = fair_share(unsent, count, max_bytes);
    for (size_t i = 0; i < count; i++) {
        write_one(out, unsent[i], share);
        if (unsent[i]->full_size > share)
            list_add(&shortened, unsent[i]->path);
    }
    if (shortened.count) {
        struct buf text = {0};
        buf_printf(&text,
                   "instructions are limited to %zu KiB, so the model got only the start "
                   "and the end of ",
                   max_bytes / KIB);
        list_join(&text, &shortened, 10);
        list_take(&found->warnings, buf_detach(&text));
    }
    list_release(&shortened);
}

void instructions_release(struct instructions *found)
{
    for (size_t i = 0; i < found->count; i++) {
        free(found->items[i].path);
        buf_release(&found->items[i].text);
    }
    free(found->items);
    list_release(&found->warnings);
    *found = (struct instructions){0};
}
