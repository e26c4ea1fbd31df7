#include "actors/vm/build_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "overlay/blob_reader.h"
#include "store/store.h"

/* The modes go into the image, so they must not depend on the umask. */
static int open_parents(int root, const char *path)
{
    char *parent = path_parent(path);
    int result = 0;
    if (*parent && (result = fchmodat(root, parent, 0755, 0)) == 0)
        result = open_parents(root, parent);
    free(parent);
    return result;
}

static int write_file(struct store *store, int root, const struct entry *file, struct error *err)
{
    const char *name = path_name(file->path);
    mode_t mode = file->mode == MODE_EXEC ? 0755 : 0644;
    int parent = folder_open_parent(root, file->path, true), result;
    if (parent < 0 || open_parents(root, file->path) < 0)
        result = error_errno(err, "cannot write %s", file->path);
    else
        result = blobs_create_file(&store->blobs, file, parent, name, mode, err);
    if (result == 0 && file->mode != MODE_LINK && fchmodat(parent, name, mode, 0) < 0)
        result = error_errno(err, "cannot write %s", file->path);
    close_fd(&parent);
    return result;
}

/* The engine would follow these on the host. */
static bool is_linked_instruction(const struct entry *file)
{
    return file->mode == MODE_LINK &&
           (streq(file->path, "Dockerfile") || ends_with(file->path, ".dockerignore") ||
            ends_with(file->path, ".containerignore"));
}

int build_files_write(const struct vm_spec *spec, const char *folder, struct error *err)
{
    const cJSON *build = json_get(json_get(spec->settings, "task"), "build");
    struct tree *files = tree_from_json(json_get(build, "files"));
    int root = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int result = root < 0 ? error_errno(err, "cannot open %s", folder) : 0;
    for (size_t i = 0; result == 0 && i < tree_count(files); i++) {
        const struct entry *file = tree_at(files, i);
        if (is_linked_instruction(file))
            result =
                error_set(err, ERR_FAILED, "Put a copy in its place.", "%s is a link", file->path);
        else
            result = write_file(spec->store, root, file, err);
    }
    close_fd(&root);
    tree_drop(files);
    return result;
}
