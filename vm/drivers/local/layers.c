#include "vm/drivers/local/layers.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "vm/box/box_layout.h"
#include "vm/drivers/local/user_paths.h"

#define UP "../"

bool layers_path_is_free(const char *path)
{
    static const char *const needed[] = {BOX_WORKSPACE, BOX_HOME, BOX_JOB,
                                         "/usr/bin",    "/tmp",   "/etc"};
    if (path_inside(path, BOX_WORKSPACE) || path_inside(path, BOX_MEMORIES) ||
        path_inside(path, BOX_SKILLS))
        return false;
    for (size_t i = 0; i < COUNT(needed); i++)
        if (path_inside(needed[i], path))
            return false;
    return true;
}

/* Adds a layer at `path` inside the sandbox's `folder`, whose name on the host is `on_disk`. */
static struct layer *add_layer(struct layers *layers, const char *kind, const char *source,
                               const char *folder, const char *on_disk, const char *path)
{
    struct layer *layer = PUSH(layers->items, layers->count);
    *layer = (struct layer){.kind = kind,
                            .source = xstrdup(source),
                            .target = path_join(folder, path),
                            .mount_point = path_join(on_disk, path)};
    layer->storage = streq(on_disk, LAYERS_HOIST_TREE) ? xformat(LAYERS_HOIST "/changes/%s", path)
                                                       : xformat("layers%s", layer->target);
    return layer;
}

/* Returns NULL if another layer already covers the path. */
static struct layer *add_in_workspace(struct layers *layers, const char *kind, const char *source,
                                      const char *path)
{
    for (size_t i = 0; i < layers->excluded.count; i++)
        if (path_inside(path, layers->excluded.items[i]))
            return NULL;
    list_add(&layers->excluded, path);
    return add_layer(layers, kind, source, BOX_WORKSPACE, "workspace", path);
}

/* Returns the path of `mount` relative to the project, or NULL if it is outside. A symlink in its
 * last component is not followed. */
static char *path_in_project(const char *mount, const char *project)
{
    char *parent = path_parent(mount), *real_parent = realpath(parent, NULL);
    char *real_project = realpath(project, NULL), *path = NULL;
    const char *rest = real_parent && real_project ? path_inside(real_parent, real_project) : NULL;
    if (rest && access(mount, F_OK) == 0)
        path = path_join(rest, path_name(mount));
    if (path && path_problem(path))
        string_set(&path, NULL);
    free(parent);
    free(real_parent);
    free(real_project);
    return path;
}

/* If a mount is a symlink that git tracks, the link replaces the layer in the workspace, so its
 * target has to be mounted too. */
static void add_link_target(struct layers *layers, const char *mount, const char *project)
{
    char *real = realpath(mount, NULL), *inside = real ? path_in_project(real, project) : NULL;
    if (real && !inside && layers_path_is_free(real))
        list_add(&layers->mounts, real);
    free(inside);
    free(real);
}

/* The workspace is mounted over the project's path, so a mount inside the project becomes a layer
 * of the workspace. */
static void add_mounts(struct layers *layers, const struct vm_spec *spec)
{
    struct list mounts = {0};
    json_strings(json_get(spec->settings, "mounts"), &mounts);
    list_sort(&mounts);
    for (size_t i = 0; i < mounts.count; i++) {
        char *mount = mounts.items[i];
        while (strlen(mount) > 1 && ends_with(mount, "/"))
            mount[strlen(mount) - 1] = '\0';
        char *path = spec->personal && spec->project ? path_in_project(mount, spec->project) : NULL;
        if (path) {
            add_in_workspace(layers, BOX_LAYER_MOUNT, mount, path);
            add_link_target(layers, mount, spec->project);
        } else {
            list_add(&layers->mounts, mount);
        }
        free(path);
    }
    list_release(&mounts);
}

static size_t levels_up(const char *dependency)
{
    size_t levels = 0;
    while (starts_with(dependency + levels * strlen(UP), UP))
        levels++;
    return levels;
}

static char *ancestor(const char *path, size_t levels)
{
    char *at = xstrdup(path);
    while (levels--) {
        char *parent = path_parent(at);
        free(at);
        at = parent;
    }
    return at;
}

static bool is_plain_folder(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* `hoist_source` is the folder on this machine that corresponds to `layers->hoist_root`. */
static void add_dependency(struct layers *layers, const char *project, const char *hoist_source,
                           const char *dependency)
{
    size_t levels = levels_up(dependency);
    char *folder = ancestor(project, levels);
    char *source = path_join(folder, dependency + levels * strlen(UP));
    struct layer *layer = NULL;
    if (is_plain_folder(source) && levels)
        layer = add_layer(layers, BOX_LAYER_PACKAGES, source, layers->hoist_root, LAYERS_HOIST_TREE,
                          path_inside(source, hoist_source));
    else if (is_plain_folder(source))
        layer = add_in_workspace(layers, BOX_LAYER_PACKAGES, source, dependency);
    if (layer) {
        layer->dependency = xstrdup(dependency);
        layer->is_hoisted = levels > 0;
    }
    free(source);
    free(folder);
}

/* Adds the dependency folders, those nearest to the project first. */
static void add_dependencies(struct layers *layers, const struct vm_spec *spec)
{
    const struct list *dependencies = &spec->dependencies;
    size_t highest = 0;
    for (size_t i = 0; i < dependencies->count; i++)
        highest = MAX(highest, levels_up(dependencies->items[i]));
    char *hoist_source = ancestor(spec->project, highest);
    if (highest) {
        layers->hoist_root =
            xstrdup(layers_path_is_free(hoist_source) ? hoist_source : BOX_HOIST_ROOT);
        layers->project_path = xstrdup(path_inside(spec->project, hoist_source));
    }
    for (size_t levels = 0; levels <= highest; levels++)
        for (size_t i = 0; i < dependencies->count; i++)
            if (levels_up(dependencies->items[i]) == levels)
                add_dependency(layers, spec->project, hoist_source, dependencies->items[i]);
    free(hoist_source);
}

/* A variable or a symlink could make the cache's path point to a folder that holds much more, such
 * as the home. */
static bool is_too_broad(const char *cache, const struct vm_spec *spec)
{
    char *real = realpath(cache, NULL), *home = user_home();
    char *all_caches = path_join(home, ".cache");
    bool is_broad = !real || path_inside(home, real) || streq(real, all_caches) ||
                    path_inside(spec->state, real) ||
                    (spec->project && path_inside(spec->project, real));
    free(all_caches);
    free(home);
    free(real);
    return is_broad;
}

/* Mounts the cache where the tool looks by default. It is also mounted at its original path,
 * because caches and dependency folders contain absolute paths into it. */
static bool add_cache(struct layers *layers, const struct vm_spec *spec,
                      const struct toolchain_cache *cache)
{
    char *source = user_cache(cache);
    if (!source || is_too_broad(source, spec)) {
        free(source);
        return false;
    }
    struct list names = {0};
    struct layer *layer =
        add_layer(layers, cache->is_optional ? BOX_LAYER_OPTIONAL : BOX_LAYER_PACKAGES, source,
                  BOX_HOME, "home", cache->path);
    if (layers_path_is_free(source) && !path_inside(source, BOX_HOME) &&
        !path_inside(source, "/usr") && !(spec->project && path_inside(source, spec->project)))
        layer->alias = xstrdup(source);
    box_toolchain_words(&names, cache->path_variables);
    for (size_t i = 0; i < names.count; i++)
        list_take(&layers->variables,
                  xformat("%s=%s", names.items[i], layer->alias ? layer->alias : layer->target));
    list_take(&layers->caches, source);
    list_release(&names);
    return true;
}

static void add_caches(struct layers *layers, const struct vm_spec *spec)
{
    for (const struct toolchain *row = box_toolchains; row->name; row++) {
        bool has_any = false;
        for (size_t i = 0; i < COUNT(row->caches) && row->caches[i].path; i++)
            has_any |= add_cache(layers, spec, &row->caches[i]);
        if (has_any)
            box_toolchain_words(&layers->variables, row->set_variables);
    }
}

void layers_find(const struct vm_spec *spec, struct layers *layers)
{
    *layers = (struct layers){0};
    add_mounts(layers, spec);
    if (spec->personal && spec->project)
        add_dependencies(layers, spec);
    /* Without this, git stops searching for the repository at a layer's mount point. */
    if (layers->excluded.count)
        list_add(&layers->variables, "GIT_DISCOVERY_ACROSS_FILESYSTEM=1");
    if (spec->personal)
        add_caches(layers, spec);
}

bool layer_is_node_modules(const struct layer *layer)
{
    return layer->dependency && streq(path_name(layer->dependency), "node_modules");
}

/* Links the packages of one node_modules. A scope such as "@types" is a folder of packages, and is
 * merged recursively. */
static int link_packages(const char *source, const char *target, int folder, const char *scope)
{
    struct list names = {0};
    char *listed = path_join(source, scope);
    int fd = open(listed, O_RDONLY | O_DIRECTORY | O_CLOEXEC), result = 0;
    folder_list(fd, &names);
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        char *name = path_join(scope, names.items[i]), *package = path_join(target, name);
        bool is_scope = !*scope && *name == '@';
        if ((is_scope ? mkdirat(folder, name, 0755) : symlinkat(package, folder, name)) < 0 &&
            errno != EEXIST)
            result = -1;
        else if (is_scope)
            result = fchmodat(folder, name, 0755, 0) | link_packages(source, target, folder, name);
        free(package);
        free(name);
    }
    close_fd(&fd);
    free(listed);
    list_release(&names);
    return result;
}

int layers_link_packages(const struct layers *layers, int folder)
{
    for (size_t i = 0; i < layers->count; i++) {
        const struct layer *layer = &layers->items[i];
        if (layer->is_hoisted && layer_is_node_modules(layer) &&
            link_packages(layer->source, layer->target, folder, "") < 0)
            return -1;
    }
    return 0;
}

void layers_release(struct layers *layers)
{
    for (struct layer *layer = layers->items; layers->count; layers->count--, layer++) {
        free(layer->source);
        free(layer->target);
        free(layer->alias);
        free(layer->mount_point);
        free(layer->storage);
        free(layer->dependency);
    }
    free(layers->items);
    free(layers->hoist_root);
    free(layers->project_path);
    list_release(&layers->mounts);
    list_release(&layers->excluded);
    list_release(&layers->caches);
    list_release(&layers->variables);
}

void layers_keep_only_mounts(struct layers *layers)
{
    struct list mounts = layers->mounts;
    layers->mounts = (struct list){0};
    layers_release(layers);
    *layers = (struct layers){.mounts = mounts};
}
