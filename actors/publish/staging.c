#include "actors/publish/staging.h"

#include <fcntl.h>
#include <unistd.h>

#include "actors/publish/delivery_checks.h"
#include "base/file.h"
#include "base/path.h"
#include "overlay/blob_reader.h"
#include "overlay/git/rules.h"

static const cJSON *project_repository(const struct publish_context *p)
{
    return cJSON_GetArrayItem(json_get(p->state.base, "repositories"), 0);
}

static int copy_settings(const struct staging *staging, struct error *err)
{
    static const char *const keys[] = {"core.autocrlf", "core.eol", "core.filemode",
                                       "core.symlinks"};
    const cJSON *repository = project_repository(staging->p),
                *files = json_get(repository, "files");
    const struct scratch *scratch = &staging->scratch;
    struct buf config = {0};
    buf_puts(&config, "[core]\n");
    for (size_t i = 0; i < COUNT(keys); i++) {
        const char *value = json_string(json_get(repository, "config"), keys[i], "");
        if (*value && !strpbrk(value, "\n\\\"["))
            buf_printf(&config, "%s = %s\n", keys[i] + strlen("core."), value);
    }
    bool written = scratch_append(scratch, "config", config.data, err) == 0 &&
                   scratch_append(scratch, "info/attributes", json_string(files, "attributes", ""),
                                  err) == 0 &&
                   scratch_append(scratch, "info/global-attributes",
                                  json_string(files, "global-attributes", ""), err) == 0;
    buf_release(&config);
    return written ? 0 : -1;
}

/* If the project is a subfolder of a checkout, its repository's "files" have the rules from above
 * it, rewritten to be relative to the subfolder. So the subfolder is then staged as if it were the
 * top. */
static int read_base_tree(struct staging *staging, struct error *err)
{
    const struct publish_context *p = staging->p;
    const struct git *git = &staging->scratch.git;
    bool starts_at_project = p->state.spec.folder && json_get(project_repository(p), "files");
    staging->prefix = starts_at_project ? "" : p->prefix;
    char *tree = xformat("%s:%s", p->base, starts_at_project ? p->prefix : "");
    int result = git_run(git, NULL, err, "read-tree", tree, NULL);
    /* The commit may not have the project's folder yet. */
    if (result < 0 && err->kind == ERR_FAILED && starts_at_project && *p->prefix)
        result = git_run(git, NULL, err, "read-tree", "--empty", NULL);
    free(tree);
    return result;
}

static int write_file(const struct staging *staging, const struct entry *file, const char *path,
                      struct error *err)
{
    struct blobs *blobs = &staging->p->request->store->blobs;
    int parent = folder_open_parent(staging->scratch.fd, path, true);
    if (parent < 0)
        return error_errno(err, "cannot stage %.300s", file->path);
    int result = blobs_create_file(blobs, file, parent, path_name(path), file->mode & 0700, err);
    close_fd(&parent);
    return result;
}

static int update_index(const struct staging *staging, const char *option, const struct buf *paths,
                        struct error *err)
{
    struct git git = staging->scratch.git;
    git.input = paths->data;
    git.input_size = paths->size;
    return git_run(&git, NULL, err, "update-index", option, "--replace", "-z", "--stdin", NULL);
}

static int add_files(struct staging *staging, const struct tree *files, struct error *err)
{
    struct buf all = {0}, added = {0}, removed = {0};
    int result = 0;
    for (size_t i = 0; result == 0 && i < tree_count(files); i++) {
        const struct entry *file = tree_at(files, i);
        char *path = xformat("%s%s", staging->prefix, file->path);
        buf_add(&all, path, strlen(path) + 1);
        buf_add(entry_exists(file) ? &added : &removed, path, strlen(path) + 1);
        if (entry_exists(file))
            result = write_file(staging, file, path, err);
        free(path);
    }
    bool staged = result == 0 && update_index(staging, "--force-remove", &removed, err) == 0 &&
                  update_index(staging, "--add", &added, err) == 0 &&
                  scratch_attributes(&staging->scratch, &all, &staging->attributes, err) == 0;
    buf_release(&all);
    buf_release(&added);
    buf_release(&removed);
    return staged ? 0 : -1;
}

static int open_results(struct staging *staging, struct error *err)
{
    char *index = path_join(staging->scratch.folder, ".git/index");
    char *objects = path_join(staging->scratch.folder, ".git/objects");
    bool opened = git_index_open(&staging->index, index) == 0 &&
                  git_odb_open(&staging->objects, objects) == 0;
    free(index);
    free(objects);
    return opened ? 0 : libgit2_error(err, "read the staged files");
}

int staging_open(struct staging *staging, const struct publish_context *p, const struct tree *files,
                 struct error *err)
{
    char *folder = path_join(p->git.folder, "staging"),
         *objects = path_join(p->git.folder, "objects");
    *staging = (struct staging){.p = p};
    bool staged =
        scratch_open(&staging->scratch, folder, objects, p->base, p->cancelled, err) == 0 &&
        copy_settings(staging, err) == 0 && read_base_tree(staging, err) == 0 &&
        add_files(staging, files, err) == 0 && open_results(staging, err) == 0;
    free(folder);
    free(objects);
    return staged ? 0 : -1;
}

const git_index_entry *staging_find(const struct staging *staging, const char *path)
{
    char *full = xformat("%s%s", staging->prefix, path);
    const git_index_entry *entry = git_index_get_bypath(staging->index, full, 0);
    free(full);
    return entry;
}

/* git skips a filter that the checkout does not define. LFS counts anyway, because other people's
 * checkouts expect a pointer, and so does a filter that encrypts. */
const char *staging_filter(const struct staging *staging, size_t at)
{
    const char *name = staging->attributes.items[at * ATTRIBUTES + ATTRIBUTE_FILTER];
    struct list defined = {0};
    json_strings(json_get(project_repository(staging->p), "filters"), &defined);
    bool runs = streq(name, "lfs") || git_filter_encrypts(name) || list_has(&defined, name);
    list_release(&defined);
    return runs ? name : NULL;
}

void staging_close(struct staging *staging)
{
    git_index_free(staging->index);
    git_odb_free(staging->objects);
    list_release(&staging->attributes);
    scratch_close(&staging->scratch);
}
