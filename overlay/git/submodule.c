/* Finds the commit of each submodule. It uses a local repository's own copy if there is one, and
 * otherwise fetches the submodule's URL. */
#include "base/path.h"
#include "overlay/git/read_commit.h"

#define MAX_SUBMODULES 2000

/* Returns the submodule name that .gitmodules has for this path, or NULL. */
static char *find_name(const cJSON *modules, const char *path)
{
    const cJSON *setting;
    cJSON_ArrayForEach(setting, modules) {
        const char *key = setting->string;
        size_t affix_size = strlen("submodule..path");
        if (strlen(key) > affix_size && starts_with(key, "submodule.") && ends_with(key, ".path") &&
            streq(setting->valuestring, path))
            return xmemdup(key + strlen("submodule."), strlen(key) - affix_size);
    }
    return NULL;
}

static const char *setting_of(const cJSON *config, const char *name, const char *key)
{
    char *full = xformat("submodule.%s.%s", name, key);
    const char *value = json_string(config, full, NULL);
    free(full);
    return value;
}

/* A linked worktree has its own modules folder, but that of the main worktree may have the commit
 * too. */
static bool try_local_copy(struct repo *submodule, const struct commit_reader *reader,
                           const char *name, const char *path)
{
    const struct repo *parent = reader->repo;
    struct list folders = {0};
    bool found = false;
    if (!path_problem(name)) {
        list_take(&folders, xformat("%s/modules/%s", parent->git_dir, name));
        list_take(&folders, xformat("%s/modules/%s", parent->common_dir, name));
    }
    list_take(&folders, xformat("%s/%s", parent->folder, path));
    for (size_t i = 0; !found && i < folders.count; i++)
        found = repo_try_folder(submodule, reader->base->rules, folders.items[i]);
    list_release(&folders);
    return found;
}

static int open_by_url(struct repo *submodule, const struct commit_reader *reader,
                       const char *given, struct error *err)
{
    const struct fetch_rules *rules = reader->base->rules;
    bool is_relative = given && (starts_with(given, "./") || starts_with(given, "../"));
    char *url = is_relative ? repository_relative_url(reader->repo->url, given) : xstrdup(given);
    if (!url)
        return error_set(err, ERR_USAGE, "Correct .gitmodules.", "it has no valid URL");
    int result = fetch_check_url(rules, url, true, err);
    if (result == 0)
        result = repo_open_submodule(submodule, rules, url, err);
    free(url);
    return result;
}

/* Whoever names a repository to a server cannot hide its submodules, so one that fails is left
 * out. */
static int skip_last(struct base_builder *base, const char *path, const struct error *why)
{
    repo_release(&base->submodules[--base->submodule_count]);
    commit_warn(base, xformat("the submodule %s is not in the workspace: %s", path, why->cause));
    base->is_incomplete = true;
    return 0;
}

static int open_named(const struct commit_reader *reader, const struct commit_file *file,
                      const cJSON *modules, const char *name, const char *path, struct error *err)
{
    struct base_builder *base = reader->base;
    if (base->submodule_count == MAX_SUBMODULES)
        return error_set(err, ERR_USAGE, "Keep some out with the agent's \"hide\".",
                         "the project has more than %d submodules", MAX_SUBMODULES);
    struct repo *submodule = PUSH(base->submodules, base->submodule_count);
    *submodule = (struct repo){.path = xstrdup(file->path), .commit = xstrdup(file->id)};
    if (reader->repo->is_local && try_local_copy(submodule, reader, name, path))
        return 0;
    const char *url = setting_of(reader->repo->config, name, "url");
    if (open_by_url(submodule, reader, url ? url : setting_of(modules, name, "url"), err) == 0)
        return 0;
    if (base->rules->source->untrusted && err->kind != ERR_CANCELLED &&
        err->kind != ERR_UNAVAILABLE)
        return skip_last(base, file->path, err);
    error_context(err, "cannot get the submodule %s", file->path);
    return commit_suggest_hiding(file->path, err);
}

static int open_submodule(const struct commit_reader *reader, const struct commit_file *file,
                          const cJSON *modules, struct error *err)
{
    char *path = xformat("%s%s", reader->repo->prefix, file->name),
         *name = find_name(modules, path);
    const char *why = NULL;
    int result = 0;
    if (!name)
        why = ".gitmodules does not list it";
    else if (streq(setting_of(modules, name, "update"), "none"))
        why = ".gitmodules has \"update = none\" for it";
    else
        result = open_named(reader, file, modules, name, path, err);
    if (why)
        commit_warn(reader->base,
                    xformat("the submodule %s is not in the workspace: %s. To include "
                            "it, run on a checkout that has it, without --ref.",
                            file->path, why));
    free(name);
    free(path);
    return result;
}

int submodules_open(const struct commit_reader *reader, struct error *err)
{
    cJSON *modules = NULL;
    int result = 0;
    for (size_t i = 0; result == 0 && i < reader->count; i++) {
        if (reader->files[i].mode != MODE_SUBMODULE)
            continue;
        if (!modules)
            modules = commit_read_config(reader, ".gitmodules", err);
        result = modules ? open_submodule(reader, &reader->files[i], modules, err) : -1;
    }
    cJSON_Delete(modules);
    return result;
}
