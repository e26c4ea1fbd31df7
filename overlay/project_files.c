#include "overlay/project_files.h"

#include "base/map.h"
#include "base/path.h"

#define MAX_LISTED 10000
#define MAX_NESTED_LINKS 4

struct project_files project_files_copy(const struct project_files *files)
{
    return (struct project_files){.base = tree_retain(files->base),
                                  .outside = tree_retain(files->outside),
                                  .prefix = xstrdup(files->prefix),
                                  .start = xstrdup(files->start),
                                  .repos = cJSON_Duplicate(files->repos, true)};
}

void project_files_release(struct project_files *files)
{
    tree_drop(files->base);
    tree_drop(files->outside);
    free(files->prefix);
    free(files->start);
    cJSON_Delete(files->repos);
    *files = (struct project_files){0};
}

void project_folders_down_to(const char *folder, struct list *folders)
{
    list_add_once(folders, "");
    for (const char *at = folder; *at; at += *at == '/') {
        at += strcspn(at, "/");
        char *part = xmemdup(folder, (size_t)(at - folder));
        list_add_once(folders, part);
        free(part);
    }
}

static void add_start_folders(const struct project_files *files, struct list *folders)
{
    char *start = path_join(files->prefix, files->start);
    project_folders_down_to(start, folders);
    free(start);
}

void project_files_start_folders(const struct project_files *files, struct list *folders)
{
    const cJSON *repo;
    add_start_folders(files, folders);
    cJSON_ArrayForEach(repo, files->repos)
        project_folders_down_to(repo->string, folders);
}

static bool tree_has(struct tree *tree, const char *path)
{
    struct view view = {.base = tree};
    return path && (view_find(&view, path) || view_has_folder(&view, path));
}

bool project_files_has(const struct project_files *files, const char *path)
{
    return tree_has(files->base, path_inside(path, files->prefix)) ||
           tree_has(files->outside, path);
}

char *project_files_show(const struct project_files *files, const char *path)
{
    struct list folders = {0};
    struct buf shown = {0};
    add_start_folders(files, &folders);
    size_t at = folders.count - 1;
    for (; !path_inside(path, folders.items[at]); at--)
        buf_puts(&shown, "../");
    buf_puts(&shown, path_inside(path, folders.items[at]));
    list_release(&folders);
    return buf_detach(&shown);
}

/* Resolves the links in a path. Returns a path in the base, or NULL if it leads outside. */
static char *resolve(const struct project_files *files, struct blobs *blobs, const char *path)
{
    struct error leads_outside;
    const char *inside = path_inside(path, files->prefix);
    if (!inside)
        return NULL;
    return view_resolve(&(struct view){.base = files->base}, blobs, &(struct list){0}, inside,
                        &leads_outside);
}

const struct entry *project_files_find(const struct project_files *files, struct blobs *blobs,
                                       const char *path, char **real)
{
    char *resolved = resolve(files, blobs, path);
    const struct entry *entry = resolved ? tree_find(files->base, resolved) : NULL;
    if (real)
        *real = entry ? path_join(files->prefix, resolved) : xstrdup(path);
    free(resolved);
    return entry ? entry : tree_find(files->outside, path);
}

struct listing {
    const struct project_files *files;
    struct blobs *blobs;
    struct map paths;
    size_t steps;
};

/* Returns false if `folder` is not a folder in the base. `link` is the real path of the link that
 * led here, which is used to detect loops. */
static bool list_base(struct listing *l, const char *folder, const char *link, int depth)
{
    struct view view = {.base = l->files->base};
    char *real = resolve(l->files, l->blobs, folder);
    bool is_folder = real && *real && view_has_folder(&view, real);
    if (!is_folder || path_inside(link, real) || depth > MAX_NESTED_LINKS) {
        free(real);
        return is_folder;
    }
    const struct entry *entry;
    struct view_walk walk = view_walk(&view, real);
    while ((entry = view_next(&walk)) && l->steps++ < MAX_LISTED) {
        char *path = path_join(folder, path_inside(entry->path, real));
        if (entry->mode != MODE_LINK || !list_base(l, path, entry->path, depth + 1))
            map_add(&l->paths, path);
        free(path);
    }
    free(real);
    return true;
}

bool project_files_list(const struct project_files *files, struct blobs *blobs, const char *folder,
                        struct list *paths)
{
    struct listing l = {.files = files, .blobs = blobs};
    struct view outside = {.base = files->outside};
    const struct entry *entry;
    list_base(&l, folder, "", 0);
    for (struct view_walk walk = view_walk(&outside, folder); (entry = view_next(&walk));)
        map_add(&l.paths, entry->path);
    MAP_EACH(item, &l.paths)
        list_add(paths, item->key);
    list_sort(paths);
    map_release(&l.paths, NULL);
    return l.steps <= MAX_LISTED;
}
