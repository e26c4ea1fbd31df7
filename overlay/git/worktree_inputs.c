/* Records the files that git's answers about a work tree depend on, so that the answers can be
 * reused until one of them changes. */
#include <strings.h>
#include <unistd.h>

#include "base/path.h"
#include "overlay/fields.h"
#include "overlay/git/worktree_internal.h"
#include "overlay/stamp.h"

/* Each level of unlisted folders costs a git process. */
#define MAX_UNLISTED_DEPTH 32

/* Returns the real path of the git that is run, or NULL. */
static char *find_git(void)
{
    struct list folders = {0};
    char *found = NULL;
    list_split(&folders, or_default(getenv("PATH"), "/bin:/usr/bin"), ':');
    for (size_t i = 0; !found && i < folders.count; i++) {
        char *path = path_join(folders.items[i], "git");
        if (access(path, X_OK) == 0)
            found = realpath(path, NULL);
        free(path);
    }
    list_release(&folders);
    return found;
}

void worktree_describe_environment(const char *folder, struct buf *out)
{
    char *top = worktree_find_top(folder), *git = find_git();
    fields_add(out, or_empty(top));
    fields_add(out, or_empty(git));
    for (char **variable = environ; *variable; variable++)
        if (starts_with(*variable, "GIT_") || starts_with(*variable, "HOME=") ||
            starts_with(*variable, "XDG_CONFIG_HOME="))
            fields_add(out, *variable);
    free(top);
    free(git);
}

/* Takes ownership of `path`, which may be NULL. */
static void add_owned(struct inputs *inputs, char *path)
{
    if (path)
        inputs_add_file(inputs, path);
    free(path);
}

/* A git that is installed outside /usr has its system config under its own prefix. */
static void add_installation(struct inputs *inputs)
{
    char *git = find_git();
    if (!git)
        return;
    char *programs = path_parent(git), *prefix = path_parent(programs);
    inputs_add_file_in(inputs, prefix, "etc/gitconfig");
    add_owned(inputs, git);
    free(programs);
    free(prefix);
}

void worktree_add_global_inputs(const struct worktree *worktree)
{
    static const char *const variables[] = {"GIT_CONFIG", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"};
    struct inputs *inputs = worktree->inputs;
    inputs_add_file(inputs, "/etc/gitconfig");
    add_installation(inputs);
    add_owned(inputs, path_absolute(NULL, "~/.gitconfig"));
    add_owned(inputs, path_in_home("XDG_CONFIG_HOME", ".config", "git/config"));
    for (size_t i = 0; i < COUNT(variables); i++)
        if (*or_empty(getenv(variables[i])))
            add_owned(inputs, path_absolute(worktree->top, getenv(variables[i])));
}

/* git does not list an included file that is missing or empty, so it is found from its setting. */
static void add_include(struct inputs *inputs, const char *from, const char *value)
{
    char *folder = path_parent(from);
    if (starts_with(value, "%(") || (*value == '~' && value[1] != '/'))
        inputs->is_unreliable = true;
    else
        add_owned(inputs, path_absolute(folder, value));
    free(folder);
}

void worktree_add_setting_inputs(const struct worktree *worktree, struct list *seen,
                                 const char *origin, const char *key, const char *value)
{
    bool is_file = starts_with(origin, "file:");
    char *file = path_absolute(worktree->top, is_file ? origin + strlen("file:") : "");
    if (is_file && !list_has(seen, file)) {
        list_add(seen, file);
        inputs_add_file(worktree->inputs, file);
    }
    if (streq(key, "include.path") || (starts_with(key, "includeif.") && ends_with(key, ".path")))
        add_include(worktree->inputs, file, value);
    free(file);
}

static void add_loose_object(struct inputs *inputs, const char *common_dir, const char *id)
{
    if (git_is_object_id(id))
        add_owned(inputs, xformat("%s/objects/%.2s/%s", common_dir, id, id + 2));
}

void worktree_add_repository_inputs(const struct worktree *worktree, const char *git_dir,
                                    const char *common_dir, const char *commit, const char *tree)
{
    static const char *const own[] = {"HEAD",
                                      "index",
                                      "commondir",
                                      "config.worktree",
                                      "info/sparse-checkout",
                                      "reftable/tables.list"};
    static const char *const common[] = {"config",          "packed-refs",
                                         "shallow",         "info/exclude",
                                         "info/attributes", "objects/info/alternates",
                                         "objects",         "reftable/tables.list"};
    struct inputs *inputs = worktree->inputs;
    char *refs = path_join(common_dir, "refs"), *packs = path_join(common_dir, "objects/pack");
    inputs_add_file(inputs, worktree->top);
    inputs_add_file_in(inputs, worktree->top, ".git");
    for (size_t i = 0; i < COUNT(own); i++)
        inputs_add_file_in(inputs, git_dir, own[i]);
    for (size_t i = 0; i < COUNT(common); i++)
        inputs_add_file_in(inputs, common_dir, common[i]);
    inputs_add_recursively(inputs, refs);
    /* Objects never change, but a repository that has lost HEAD's must be reported. */
    inputs_add_recursively(inputs, packs);
    add_loose_object(inputs, common_dir, commit);
    add_loose_object(inputs, common_dir, tree);
    free(refs);
    free(packs);
}

void worktree_add_marker_inputs(struct inputs *inputs, const char *folder)
{
    static const char *const names[] = {".git", ".git/HEAD", ".git/objects", ".git/refs"};
    for (size_t i = 0; i < COUNT(names); i++)
        inputs_add_file_in(inputs, folder, names[i]);
}

/* Fills `ignored` with the folders that match an ignore rule. git also fails if there is none, and
 * after a real failure the caller only records more than it needs to. */
static void find_ignored(struct git git, const struct list *folders, struct map *ignored)
{
    struct buf input = {0}, output = {0};
    struct error none;
    for (size_t i = 0; i < folders->count; i++)
        buf_printf(&input, "./%s%c", folders->items[i], '\0');
    git.input = input.data;
    git.input_size = input.size;
    git_run(&git, &output, &none, "check-ignore", "--no-index", "-z", "--stdin", NULL);
    struct fields fields = {buf_text(&output), buf_text(&output) + output.size};
    for (const char *path; starts_with(path = fields_next(&fields), "./");)
        map_add(ignored, path + strlen("./"));
    buf_release(&input);
    buf_release(&output);
}

static void add_unlisted_folder(struct inputs *inputs, const char *root, const char *folder,
                                const struct list *skip, struct list *below)
{
    struct list names = {0};
    char *path = path_join(root, folder);
    if (!skip || !list_has(skip, path))
        inputs_add_folder(inputs, path, &names);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if (streq(name, ".git") || streq(name, ".git/"))
            worktree_add_marker_inputs(inputs, path);
        else if (ends_with(name, "/"))
            list_take(below, xformat("%s/%.*s", folder, (int)strlen(name) - 1, name));
        else if (!strcasecmp(name, ".gitignore"))
            inputs_add_file_in(inputs, path, name);
    }
    list_release(&names);
    free(path);
}

void worktree_add_unlisted_inputs(const struct worktree *worktree, const struct list *folders,
                                  const struct list *skip, const atomic_bool *cancelled)
{
    struct inputs *inputs = worktree->inputs;
    struct git git = worktree_git(worktree->top, worktree->git_dir, cancelled);
    struct list level = {0};
    git.folder = worktree->folder;
    list_extend(&level, folders);
    for (int depth = 0; level.count && !inputs->is_unreliable; depth++) {
        struct map ignored = {0};
        struct list below = {0};
        find_ignored(git, &level, &ignored);
        for (size_t i = 0; i < level.count; i++)
            if (!map_get(&ignored, level.items[i]))
                add_unlisted_folder(inputs, worktree->folder, level.items[i], skip, &below);
        inputs->is_unreliable |= depth == MAX_UNLISTED_DEPTH;
        map_release(&ignored, NULL);
        list_release(&level);
        level = below;
    }
    list_release(&level);
}
