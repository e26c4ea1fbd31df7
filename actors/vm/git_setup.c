#include "actors/vm/git_setup.h"

#include <stdarg.h>

#include "base/embed.h"
#include "base/ignore.h"
#include "base/path.h"

EMBED(embedded_git_setup, "actors/vm/git_setup.sh");
EMBED(embedded_git_setup_reuse, "actors/vm/git_setup_reuse.sh");

#define MIN_PACK_LIMIT (4 * MIB)
#define PACKS_PER_PROJECT 16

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

static void add_if_named(struct buf *text, const struct entry *entry, const char *name)
{
    if (streq(path_name(entry->path), name))
        buf_printf(text, "%s %o %s\n", hash_hex(&entry->hash).text, entry->mode, entry->path);
}

static void add_hash(struct buf *out, const struct buf *text)
{
    struct hash hash = hash_of(buf_text(text), text->size);
    buf_printf(out, "%s ", hash_hex(&hash).text);
}

/* A list's first record has four words: a hash of all that decides how git stores a file, a hash of
 * all that decides where the submodules' repositories go, the size limit for a pack in KiB, and the
 * number of files in the project. Git is slow both with many packs and with many files in one. */
static void add_header(struct buf *out, const cJSON *repositories, const cJSON *repository,
                       const struct tree *base)
{
    static const char *const keys[] = {"object_format", "config", "filters", "files"};
    struct buf settings = {0}, layout = {0};
    for (size_t i = 0; i < COUNT(keys); i++) {
        if (json_get(repository, keys[i]))
            json_print(&settings, json_get(repository, keys[i]));
        buf_putc(&settings, '\n');
    }
    if (json_get(repositories->child, "files"))
        json_print(&settings, json_get(repositories->child, "files"));
    for (size_t i = 0; i < tree_count(base); i++) {
        add_if_named(&settings, tree_at(base, i), ".gitattributes");
        add_if_named(&layout, tree_at(base, i), ".gitmodules");
    }
    add_hash(out, &settings);
    add_hash(out, &layout);
    size_t limit = MAX(base ? (size_t)base->bytes / PACKS_PER_PROJECT : 0, MIN_PACK_LIMIT);
    buf_printf(out, "%zu %zu", limit / KIB, tree_count(base));
    buf_putc(out, '\0');
    buf_release(&settings);
    buf_release(&layout);
}

void git_setup_list_files(struct buf *out, const cJSON *repositories, int index,
                          const struct tree *base)
{
    const cJSON *repository = cJSON_GetArrayItem(repositories, index);
    const char *folder = path_of(repository);
    struct list folders = sorted_folders(repositories), submodules = {0};
    add_header(out, repositories, repository, base);
    add_submodules(&submodules, &folders, folder);
    for (size_t i = 0, next = 0; i < tree_count(base); i++) {
        const char *path = path_inside(tree_at(base, i)->path, folder);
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

static void add_origin(struct buf *script, const cJSON *repository)
{
    const cJSON *origin = json_get(repository, "origin");
    if (!origin)
        return;
    add_call(script, "add_origin", json_string(origin, "url", ""), json_string(origin, "head", ""),
             json_string(origin, "variable", ""), NULL);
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
    add_origin(script, repository);
}

/* Adds the folder of each ref, so that one mkdir can make them all. */
static void add_ref_folders(struct list *words, const cJSON *repository)
{
    const cJSON *item;
    char *branch = xformat("refs/heads/%s", json_string(repository, "branch", "main"));
    list_take(words, path_parent(branch));
    cJSON_ArrayForEach(item, json_get(repository, "refs"))
        if (!clashes_with_branch(repository, item->string))
            list_take(words, path_parent(item->string));
    free(branch);
}

static void add_repository(struct buf *script, const cJSON *repositories, int index,
                           const struct list *folders)
{
    const cJSON *repository = cJSON_GetArrayItem(repositories, index);
    struct list words = {0}, submodules = {0};
    list_add(&words, path_of(repository));
    list_take(&words, xformat(GIT_SETUP_LIST "%d", index));
    list_add_all(&words, json_string(repository, "object_format", "sha1"),
                 json_string(repository, "branch", ""), NULL);
    add_ref_folders(&words, repository);
    buf_puts(script, "begin_repository");
    add_words(script, &words);
    list_release(&words);
    add_settings(script, repository, repositories->child);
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

/* Declares the packs that the repository at `folder` needs, and returns true if there are any. */
static bool add_wanted_files(struct buf *script, const struct history *history, const char *folder)
{
    char *git_folder = path_join(folder, ".git");
    bool has_history = false;
    for (size_t i = 0; i < history->count; i++) {
        const struct history_file *file = &history->files[i];
        if (!file->is_immutable || !path_inside(file->name, git_folder))
            continue;
        add_call(script, "want", file->name, hash_hex(&file->hash).text, NULL);
        has_history = true;
    }
    free(git_folder);
    return has_history;
}

void git_setup_add_reuse_script(struct buf *script, const cJSON *old_repositories,
                                const cJSON *repositories, const struct history *history,
                                bool is_trusted)
{
    const cJSON *repository;
    buf_puts(script, embedded_git_setup_reuse);
    cJSON_ArrayForEach(repository, repositories) {
        bool has_history = add_wanted_files(script, history, path_of(repository));
        if (is_trusted)
            add_call(script, "reuse_repository", path_of(repository), has_history ? "history" : "",
                     NULL);
        else if (*path_of(repository))
            add_call(script, "remove_repository", path_of(repository), NULL);
    }
    cJSON_ArrayForEach(repository, old_repositories)
        if (!is_trusted && *path_of(repository))
            add_call(script, "remove_repository", path_of(repository), NULL);
    buf_puts(script, is_trusted ? "finish\n" : "salvage_packs\nfinish\n");
}
