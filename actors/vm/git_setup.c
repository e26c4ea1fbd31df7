#include "actors/vm/git_setup.h"

#include <stdarg.h>

#include "base/embed.h"
#include "base/ignore.h"
#include "base/path.h"

EMBED(embedded_git_setup, "actors/vm/git_setup.sh");

static const char *path_of(const cJSON *repository)
{
    return json_string(repository, "path", "");
}

/* Returns each nested repository's path with a trailing slash, sorted. With the slash, a folder is
 * followed directly by those inside it, and the order matches that of a tree's files. */
static struct list sorted_folders(const cJSON *repositories)
{
    struct list folders = {0};
    const cJSON *repository;
    cJSON_ArrayForEach(repository, repositories)
        if (*path_of(repository))
            list_take(&folders, xformat("%s/", path_of(repository)));
    list_sort(&folders);
    return folders;
}

/* Adds the direct submodules of the repository at `parent`, with paths relative to it. */
static void add_submodules(struct list *paths, const struct list *folders, const char *parent)
{
    const char *last = NULL;
    for (size_t i = 0; i < folders->count; i++) {
        const char *below = path_inside(folders->items[i], parent);
        if (!below || !*below || (last && starts_with(below, last)))
            continue;
        list_take(paths, xmemdup(below, strlen(below) - 1));
        last = below;
    }
}

/* Returns true if `path` is inside one of the sorted `folders`. `*at` is a cursor into them, so
 * successive calls must pass their paths in order too. */
static bool is_in_any(const struct list *folders, size_t *at, const char *path)
{
    for (; *at < folders->count; ++*at) {
        const char *folder = folders->items[*at];
        size_t size = strlen(folder);
        int order = strncmp(path, folder, size);
        if (order == 0)
            order = (unsigned char)path[size] - '/';
        if (order <= 0)
            return order == 0;
    }
    return false;
}

void git_setup_list_files(struct buf *out, const cJSON *repositories, int index,
                          const struct tree *base)
{
    const char *folder = path_of(cJSON_GetArrayItem(repositories, index));
    struct list folders = sorted_folders(repositories), submodules = {0};
    add_submodules(&submodules, &folders, folder);
    for (size_t i = 0, next = 0; i < tree_count(base); i++) {
        const char *path = path_inside(base->entries[i].path, folder);
        if (path && !is_in_any(&submodules, &next, path))
            buf_add(out, path, strlen(path) + 1);
    }
    for (size_t i = 0; i < submodules.count; i++)
        buf_add(out, submodules.items[i], strlen(submodules.items[i]) + 1);
    list_release(&submodules);
    list_release(&folders);
}

static void add_words(struct buf *script, const struct list *words)
{
    for (size_t i = 0; i < words->count; i++) {
        buf_putc(script, ' ');
        buf_shell_word(script, words->items[i]);
    }
    buf_putc(script, '\n');
}

__attribute__((sentinel)) static void add_call(struct buf *script, const char *function, ...)
{
    struct list words = {0};
    va_list arguments;
    va_start(arguments, function);
    for (const char *word; (word = va_arg(arguments, const char *));)
        list_add(&words, word);
    va_end(arguments);
    buf_puts(script, function);
    add_words(script, &words);
    list_release(&words);
}

/* A submodule shares the top repository's global file, unless the user's git config gives it
 * another. */
static void add_rules(struct buf *script, const cJSON *repository, const cJSON *top,
                      const char *name, const char *defaults)
{
    char *global_name = xformat("global-%s", name);
    const char *global = json_string(json_get(repository, "files"), global_name, "");
    char *all = xformat("%s%s", defaults, global);
    if (repository == top && *all)
        add_call(script, "write_info", global_name, all, NULL);
    if (!streq(global, json_string(json_get(top, "files"), global_name, "")))
        add_call(script, "use_own_global_file", name, all, NULL);
    add_call(script, "write_info", name, json_string(json_get(repository, "files"), name, ""),
             NULL);
    free(global_name);
    free(all);
}

/* Returns true if `ref` cannot coexist with the current branch, as with "main" and "main/fix". */
static bool clashes_with_branch(const cJSON *repository, const char *ref)
{
    const char *name = path_inside(ref, "refs/heads");
    const char *branch = json_string(repository, "branch", NULL);
    return name && branch && (path_inside(name, branch) || path_inside(branch, name));
}

static void add_settings(struct buf *script, const cJSON *repository, const cJSON *top)
{
    const cJSON *item;
    const char *sparse = json_string(json_get(repository, "files"), "sparse-checkout", NULL);
    cJSON_ArrayForEach(item, json_get(repository, "config"))
        if (cJSON_IsString(item) && starts_with(item->string, "core.") &&
            (sparse || !starts_with(item->string, "core.sparse")))
            add_call(script, "configure core", item->string + strlen("core."), item->valuestring,
                     NULL);
    add_rules(script, repository, top, "exclude", ignore_defaults);
    add_rules(script, repository, top, "attributes", "");
    if (sparse)
        add_call(script, "write_info sparse-checkout", sparse, NULL);
    cJSON_ArrayForEach(item, json_get(repository, "refs"))
        if (!clashes_with_branch(repository, item->string))
            add_call(script, "add_ref", item->string, cJSON_GetStringValue(item), NULL);
}

static void add_repository(struct buf *script, const cJSON *repositories, int index,
                           const struct list *folders)
{
    const cJSON *repository = cJSON_GetArrayItem(repositories, index);
    struct list words = {0}, submodules = {0};
    add_call(script, "begin_repository", path_of(repository),
             json_string(repository, "object_format", "sha1"),
             json_string(repository, "branch", ""), NULL);
    add_settings(script, repository, repositories->child);
    list_take(&words, xformat(GIT_SETUP_LIST "%d", index));
    list_add(&words, json_string(repository, "commit", ""));
    json_strings(json_get(repository, "filters"), &words);
    buf_puts(script, "fill_repository");
    add_words(script, &words);
    add_submodules(&submodules, folders, path_of(repository));
    if (submodules.count) {
        buf_puts(script, "register_submodules");
        add_words(script, &submodules);
    }
    list_release(&words);
    list_release(&submodules);
}

void git_setup_add_script(struct buf *script, const cJSON *repositories)
{
    struct list folders = sorted_folders(repositories);
    buf_puts(script, embedded_git_setup);
    for (int index = cJSON_GetArraySize(repositories); index--;)
        add_repository(script, repositories, index, &folders);
    list_release(&folders);
}

void git_setup_add_reuse_script(struct buf *script, const cJSON *old_repositories,
                                const cJSON *repositories, const struct history *history,
                                bool is_trusted)
{
    (void)repositories;
    (void)history;
    (void)is_trusted;
    const cJSON *repository;
    cJSON_ArrayForEach(repository, old_repositories) {
        char *folder = path_join(path_of(repository), ".git");
        add_call(script, "rm -rf --", folder, NULL);
        free(folder);
    }
}
