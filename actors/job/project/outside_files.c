/* The repository is not trusted. Its links and imports must not reach the rest of this machine, or
 * the files that git ignores, where people keep credentials. */
#include "actors/job/project/outside_files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/job/prompt/instructions.h"
#include "base/credential_files.h"
#include "base/file.h"
#include "base/log.h"
#include "base/markdown.h"
#include "base/path.h"
#include "base/text.h"
#include "config/secret_cache.h"
#include "overlay/git/run.h"
#include "store/memory/skills.h"

#define MAX_BYTES MIB
#define MAX_FILES 1000
#define MAX_FOLDER_DEPTH 8
#define MAX_WARNINGS 10

const char *const outside_files_watched[] = {"AGENTS.override.md",
                                             "AGENTS.md",
                                             "CLAUDE.md",
                                             "CLAUDE.local.md",
                                             ".claude",
                                             ".agents",
                                             ".codex",
                                             NULL};

struct reader {
    char *top;
    const char *prefix;
    struct tree *base;
    bool personal;
    bool has_no_base; /* there is no snapshot yet, so any project file may be in it */
    cJSON *files;
    struct map seen;
    size_t bytes;
    struct list opened; /* absolute paths of the files and folders that were read */
    struct list warnings;
};

static void warn(struct reader *r, const char *path, const char *problem)
{
    struct buf text = {0};
    text_one_line(&text, path, 500);
    buf_printf(&text, " was not read: %s", problem);
    if (r->warnings.count < MAX_WARNINGS)
        list_add_once(&r->warnings, text.data);
    buf_release(&text);
}

static bool is_in_base(const struct reader *r, const char *path)
{
    const char *inside = path_inside(path, r->prefix);
    return inside && (r->has_no_base || tree_find(r->base, inside));
}

/* Returns the path with links resolved, or NULL if it does not exist or leads out of the
 * repository. */
static char *real_path(struct reader *r, const char *path, struct stat *status)
{
    char *absolute = path_join(r->top, path), *real = realpath(absolute, NULL);
    const char *inside = real && stat(real, status) == 0 ? path_inside(real, r->top) : NULL;
    char *found = inside && !path_problem(inside) ? xstrdup(inside) : NULL;
    free(absolute);
    free(real);
    return found;
}

/* Adds the tracked files at or below `path`; with `untracked`, also those that git would add. */
static void list_git_files(const struct reader *r, const char *path, bool untracked,
                           struct map *listed)
{
    struct git git = {.folder = r->top, .personal = true, .offline = true};
    struct buf output = {0};
    struct error err;
    char *pathspec = xformat(":(literal)%s", path);
    if (git_run(&git, &output, &err, "ls-files", "-z", "--cached", "--exclude-standard",
                untracked ? "--others" : "--cached", "--", pathspec, NULL) < 0)
        log_failure(LOG_DEBUG, &err, "cannot list the files in %s", path);
    for (size_t at = 0; at < output.size; at += strlen(output.data + at) + 1)
        map_add(listed, output.data + at);
    buf_release(&output);
    free(pathspec);
}

static bool is_instruction_file(const char *path)
{
    for (const char *const *name = instruction_names; *name; name++)
        if (streq(path_name(path), *name))
            return true;
    return markdown_is_name(path) && strstr(path, RULES_FOLDER "/");
}

/* `named_by_user` means that an ignored file links to or imports this one. A clone has no ignored
 * files, so the user must have written that reference. */
static bool may_read(const struct reader *r, const char *real, bool named_by_user)
{
    struct map listed = {0};
    if (is_in_base(r, real))
        return true;
    if (!r->personal && streq(path_name(real), "CLAUDE.local.md"))
        return false;
    if (is_instruction_file(real) || (named_by_user && markdown_is_name(real)))
        return true;
    if (!path_inside(real, r->prefix))
        list_git_files(r, real, markdown_is_name(real), &listed);
    bool is_listed = map_get(&listed, real);
    map_release(&listed, NULL);
    return is_listed;
}

static bool has_credential(const char *path, const struct buf *content)
{
    return credential_path(path) || credential_content(buf_text(content), content->size) ||
           secrets_found_configured(buf_text(content), content->size);
}

static bool read_content(struct reader *r, const char *path, const char *real, struct buf *content)
{
    char *absolute = path_join(r->top, real);
    list_take(&r->opened, absolute);
    const char *problem = NULL;
    if (file_read_at(AT_FDCWD, absolute, O_NONBLOCK | O_NOFOLLOW, MAX_BYTES, content) < 0)
        problem = errno == EFBIG ? "it is larger than 1 MiB" : strerror(errno);
    else if (!is_in_base(r, real) && has_credential(real, content))
        problem = "it holds a credential";
    if (problem && !is_in_base(r, real))
        warn(r, path, problem);
    return !problem;
}

static void add_item(struct reader *r, const char *path, const char *real,
                     const struct stat *status, const struct buf *content)
{
    struct buf encoded = {0};
    bool is_text =
        utf8_valid(buf_text(content), content->size) && strlen(buf_text(content)) == content->size;
    if (is_text)
        json_quote(&encoded, buf_text(content));
    else
        buf_hex(&encoded, content->data, content->size);
    size_t size = encoded.size + strlen(path) + strlen(real);
    if (!utf8_valid(path, strlen(path)) || !utf8_valid(real, strlen(real))) {
        warn(r, path, "its name is not UTF-8");
    } else if (r->bytes + size > MAX_BYTES) {
        warn(r, path, "instructions and skills from outside the workspace are limited to 1 MiB");
    } else {
        cJSON *item = json_push(r->files);
        r->bytes += size;
        json_set_string(item, "path", path);
        json_set_string(item, "real", real);
        json_set_string(item, is_text ? "text" : "hex", is_text ? buf_text(content) : encoded.data);
        json_set_bool(item, "executable", status->st_mode & S_IXUSR);
    }
    buf_release(&encoded);
}

/* Returns false for a path that was seen before, and once there are too many. */
static bool first_visit(struct reader *r, const char *path)
{
    if (r->seen.count < MAX_FILES)
        return map_add(&r->seen, path);
    warn(r, path, "at most 1,000 files are taken from outside the workspace");
    return false;
}

static void add_instructions(struct reader *r, const char *path, bool named_by_user, int depth);

static void add_imports(struct reader *r, const char *from, struct buf *text, bool named_by_user,
                        int depth)
{
    struct list imports = {0};
    markdown_clean(text);
    markdown_imports(buf_text(text), &imports);
    for (size_t i = 0; i < imports.count; i++) {
        char *path = instructions_import_path(from, imports.items[i]);
        if (path)
            add_instructions(r, path, named_by_user, depth + 1);
        free(path);
    }
    list_release(&imports);
}

static bool is_ignored(const struct reader *r, const char *path)
{
    const char *inside = path_inside(path, r->prefix);
    return inside && !is_in_base(r, path) &&
           !view_find_above(&(struct view){.base = r->base}, inside);
}

static void add_instructions(struct reader *r, const char *path, bool named_by_user, int depth)
{
    struct stat status;
    struct buf content = {0};
    char *absolute = path_join(r->top, path), *real = real_path(r, path, &status);
    if (!real || !S_ISREG(status.st_mode) ||
        !may_read(r, real, named_by_user || (!depth && is_ignored(r, path)))) {
        if (!depth && !is_in_base(r, path) && lstat(absolute, &status) == 0 &&
            S_ISLNK(status.st_mode))
            warn(r, path, "it is a link whose target git does not list in this repository");
    } else if (first_visit(r, path) && read_content(r, path, real, &content)) {
        if (!streq(path, real) || !is_in_base(r, real))
            add_item(r, path, real, &status, &content);
        if (depth <= MAX_IMPORT_DEPTH)
            add_imports(r, is_in_base(r, path) ? real : path, &content, is_ignored(r, real), depth);
    }
    buf_release(&content);
    free(absolute);
    free(real);
}

static void list_names(struct reader *r, const char *real, struct list *names)
{
    char *absolute = path_join(r->top, real);
    int fd = open(absolute, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    list_take(&r->opened, absolute);
    if (fd < 0 || folder_list(fd, names) < 0)
        warn(r, real, strerror(errno));
    close_fd(&fd);
}

static void add_rules(struct reader *r, const char *path, int depth)
{
    struct stat status;
    struct list names = {0};
    char *real = real_path(r, path, &status);
    if (real && S_ISDIR(status.st_mode) && depth < MAX_FOLDER_DEPTH && first_visit(r, path))
        list_names(r, real, &names);
    else if (markdown_is_name(path))
        add_instructions(r, path, false, 0);
    for (size_t i = 0; i < names.count; i++) {
        char *child = path_join(path, names.items[i]);
        add_rules(r, child, depth + 1);
        free(child);
    }
    list_release(&names);
    free(real);
}

static void add_folder(struct reader *r, const char *folder)
{
    for (const char *const *name = instruction_names; *name; name++) {
        char *path = path_join(folder, *name);
        add_instructions(r, path, false, 0);
        free(path);
    }
    char *rules = path_join(folder, RULES_FOLDER);
    add_rules(r, rules, 0);
    free(rules);
}

static void add_skills(struct reader *r, const char *path, int depth);

static void add_skill_file(struct reader *r, const char *path, const char *listed, int depth)
{
    struct stat status;
    struct buf content = {0};
    char *real = real_path(r, path, &status);
    if (real && S_ISDIR(status.st_mode))
        add_skills(r, path, depth + 1);
    else if (!real || !S_ISREG(status.st_mode) ||
             !(streq(real, listed) || may_read(r, real, false)))
        warn(r, path, "it is not a file that git lists in this repository");
    else if (first_visit(r, path) && read_content(r, path, real, &content))
        add_item(r, path, real, &status, &content);
    buf_release(&content);
    free(real);
}

/* Adds the files of a skills folder. As in the base, files that git ignores are left out. */
static void add_skills(struct reader *r, const char *path, int depth)
{
    struct stat status;
    struct map listed = {0};
    struct list sorted = {0};
    char *real = real_path(r, path, &status);
    if (real && S_ISDIR(status.st_mode) && depth < MAX_FOLDER_DEPTH && first_visit(r, path)) {
        list_git_files(r, real, true, &listed);
        if (!listed.count)
            warn(r, path, "git ignores it, or it is empty");
    }
    MAP_EACH(item, &listed)
        if (path_inside(item->key, real) && !streq(item->key, real))
            list_add(&sorted, item->key);
    list_sort(&sorted);
    for (size_t i = 0; i < sorted.count; i++) {
        char *child = path_join(path, path_inside(sorted.items[i], real));
        add_skill_file(r, child, sorted.items[i], depth);
        free(child);
    }
    list_release(&sorted);
    map_release(&listed, NULL);
    free(real);
}

/* An ignored skill's folder may contain credentials, so it is read only if the user includes it. */
static void warn_of_ignored_skills(struct reader *r, const char *folder, const struct list *ignored)
{
    const char *inside = path_inside(folder, r->prefix);
    struct list names = {0};
    struct stat status;
    char *real = real_path(r, folder, &status);
    if (real && streq(real, folder) && S_ISDIR(status.st_mode))
        list_names(r, real, &names);
    for (size_t i = 0; i < names.count; i++) {
        char *skill = path_join(inside, names.items[i]), *file = path_join(skill, SKILL_FILE);
        bool is_ignored_skill = false;
        for (size_t n = 0; n < ignored->count; n++)
            is_ignored_skill |= path_inside(file, ignored->items[n]) != NULL;
        if (is_ignored_skill && !tree_find(r->base, file) && !tree_find(r->base, skill))
            warn(r, skill, "git ignores this skill; add it with --include");
        free(skill);
        free(file);
    }
    list_release(&names);
    free(real);
}

static void add_start_folders(struct reader *r, const char *start, const struct list *ignored)
{
    struct list folders = {0};
    char *last = path_join(r->prefix, start);
    project_folders_down_to(last, &folders);
    for (size_t i = 0; i < folders.count; i++)
        add_folder(r, folders.items[i]);
    for (size_t i = 0; i < folders.count; i++) {
        for (const char *const *name = project_skill_folders; *name; name++) {
            char *skills = path_join(folders.items[i], *name);
            if (!path_inside(skills, r->prefix))
                add_skills(r, skills, 0);
            else if (ignored->count)
                warn_of_ignored_skills(r, skills, ignored);
            free(skills);
        }
    }
    list_release(&folders);
    free(last);
}

/* Adds the instructions of the folder that an ignored path belongs to. That is its parent, or the
 * parent of the .claude that it is in. */
static void add_folder_of(struct reader *r, const char *ignored)
{
    char *path = xformat("/%s%s%s/", r->prefix, *r->prefix ? "/" : "", ignored);
    char *claude = strstr(path, "/.claude/");
    if (claude)
        claude[1] = '\0';
    else
        path[strlen(path) - 1] = '\0';
    *strrchr(path, '/') = '\0';
    add_folder(r, *path ? path + 1 : "");
    free(path);
}

static void release_reader(struct reader *r)
{
    free(r->top);
    map_release(&r->seen, NULL);
    list_release(&r->opened);
    list_release(&r->warnings);
}

cJSON *outside_files_read(const char *project, const char *start, bool personal,
                          struct snapshot *snapshot)
{
    const char *prefix = snapshot->prefix ? snapshot->prefix : "";
    const struct list *ignored = &snapshot->watched;
    struct reader r = {.prefix = prefix,
                       .base = snapshot->tree,
                       .personal = personal,
                       .files = cJSON_CreateArray()};
    char *real = realpath(project, NULL);
    if (real && ends_with(real, prefix) && (*prefix || ignored->count)) {
        r.top = xmemdup(real, strlen(real) - strlen(prefix));
        add_start_folders(&r, start, ignored);
        for (size_t i = 0; i < ignored->count; i++)
            add_folder_of(&r, ignored->items[i]);
    }
    list_extend(&snapshot->warnings, &r.warnings);
    release_reader(&r);
    free(real);
    return r.files;
}

void outside_files_list_needed(const char *project, const char *top, struct list *paths)
{
    struct reader r = {.top = xstrdup(top),
                       .prefix = path_inside(project, top),
                       .personal = true,
                       .has_no_base = true,
                       .files = cJSON_CreateArray()};
    if (*r.prefix)
        add_start_folders(&r, "", &(struct list){0});
    for (size_t i = 0; i < r.opened.count; i++)
        if (!path_inside(r.opened.items[i], project))
            list_add_once(paths, r.opened.items[i]);
    cJSON_Delete(r.files);
    release_reader(&r);
}
