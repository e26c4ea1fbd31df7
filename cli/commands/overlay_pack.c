/* overlay pack and overlay merge. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "cli/command.h"
#include "cli/context.h"
#include "overlay/archive.h"
#include "overlay/blob_reader.h"
#include "overlay/merge.h"
#include "overlay/overlay_set.h"
#include "overlay/place.h"
#include "overlay/snapshot.h"
#include "store/job/spec.h"

static int needs_target(const struct arguments *arguments, struct error *err)
{
    if (!flag_text(arguments, "-o"))
        return error_set(err, ERR_USAGE, "Say which file to write.", "-o ZIP is missing");
    return 0;
}

static int write_target(const struct arguments *arguments, const struct overlay *overlay,
                        struct blobs *blobs, struct error *err)
{
    const char *path = flag_text(arguments, "-o");
    size_t count = tree_count(overlay->after);
    if (archive_write(path, overlay, blobs, err) < 0) {
        if (err->kind == ERR_UNAVAILABLE)
            err->kind = ERR_FAILED;
        return -1;
    }
    cJSON *manifest = wants_json(arguments) ? overlay_manifest(overlay) : NULL;
    if (manifest)
        print_json(manifest);
    else
        print_text(stdout, "Wrote %s, with %zu change%s.\n", path, count, count == 1 ? "" : "s");
    cJSON_Delete(manifest);
    return EXIT_DONE;
}

/* The contents stay in the two folders until they are written. */
struct folders {
    struct blobs blobs;
    struct map paths; /* a hash to a file that had it */
};

static int read_from_folders(struct blobs *self, const struct hash *hash, struct buf *out,
                             struct error *err)
{
    const struct entry *file = map_get(&((struct folders *)self)->paths, hash_hex(hash).text);
    buf_resize(out, 0);
    if (file_read_content(AT_FDCWD, file->path, file->mode, out) < 0)
        return error_errno(err, "cannot read %s", file->path);
    struct hash now = hash_of(buf_text(out), out->size);
    if (!hash_equal(&now, hash))
        return error_set(err, ERR_FAILED, "Try again.", "%s changed while it was being packed",
                         file->path);
    return 0;
}

static struct blob_reader *open_in_folders(struct blobs *self, const struct hash *hash,
                                           struct error *err)
{
    const struct entry *file = map_get(&((struct folders *)self)->paths, hash_hex(hash).text);
    int fd = open(file->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) {
        error_fill_errno(err, "cannot read %s", file->path);
        return NULL;
    }
    return blob_reader_of_file(&(struct file_range){
        .name = file->path, .size = file->size, .hash = hash, .fd = fd, .owns_fd = true});
}

static void free_file(void *file)
{
    if (file)
        free((char *)((struct entry *)file)->path);
    free(file);
}

static void note_files(struct folders *folders, const char *folder, const struct tree *files)
{
    for (size_t i = 0; i < tree_count(files); i++) {
        struct entry *file = NEW(struct entry);
        *file = *tree_at(files, i);
        file->path = path_join(folder, file->path);
        free_file(map_put(&folders->paths, hash_hex(&file->hash).text, file));
    }
}

static int scan(const char *given, struct snapshot *snapshot, struct error *err)
{
    struct job_spec *spec = NEW(struct job_spec);
    int result = spec_set_folder(spec, given, NULL, err);
    if (result == 0)
        result = snapshot_folder(
            &(struct snapshot_request){.folder = or_empty(spec->folder), .keeps_credentials = true},
            snapshot, err);
    for (size_t i = 0; i < snapshot->warnings.count; i++)
        print_text(stderr, "reins: warning: %s: %s\n", given, snapshot->warnings.items[i]);
    job_spec_free(spec);
    return result;
}

/* Adds the files that this folder ignores but the other does not, so that they are not taken for
 * additions or removals. */
static void add_ignored_files(struct tree **tree, const char *folder, const struct tree *other)
{
    struct tree_builder all = {0};
    struct error err;
    int root = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (size_t i = 0; i < tree_count(*tree); i++)
        tree_add(&all, tree_at(*tree, i)->path, tree_at(*tree, i));
    for (size_t i = 0; i < tree_count(other); i++) {
        const char *path = tree_at(other, i)->path;
        int parent = tree_find(*tree, path) ? -1 : folder_open_parent(root, path, false);
        struct stat status;
        struct entry file = {0};
        if (parent >= 0 && fstatat(parent, path_name(path), &status, AT_SYMLINK_NOFOLLOW) == 0)
            file.mode = mode_from_stat(status.st_mode);
        if (file.mode && place_hash_file(parent, path_name(path), &file, &err) == 0)
            tree_add(&all, path, &file);
        close_fd(&parent);
    }
    close_fd(&root);
    tree_set(tree, tree_build(&all));
}

static int pack(const struct arguments *arguments, struct error *err)
{
    char *const *folders = arguments->words.items;
    struct snapshot old = {0}, new = {0};
    struct folders contents = {.blobs = {.get = read_from_folders, .open = open_in_folders}};
    struct list left_out = {0};
    int code = -1;
    if (needs_target(arguments, err) == 0 && scan(folders[0], &old, err) == 0)
        code = scan(folders[1], &new, err);
    if (code == 0) {
        add_ignored_files(&new.tree, folders[1], old.tree);
        add_ignored_files(&old.tree, folders[0], new.tree);
        struct overlay overlay = overlay_between(old.tree, new.tree, &left_out);
        note_files(&contents, folders[0], overlay.before);
        note_files(&contents, folders[1], overlay.after);
        code = write_target(arguments, &overlay, &contents.blobs, err);
        overlay_release(&overlay);
    }
    for (size_t i = 0; i < left_out.count; i++)
        print_text(
            stderr,
            "reins: warning: %s is left out, since an overlay keeps that folder for itself\n",
            left_out.items[i]);
    list_release(&left_out);
    map_release(&contents.paths, free_file);
    snapshot_release(&old);
    snapshot_release(&new);
    return code;
}

static int merge(const struct arguments *arguments, struct error *err)
{
    struct overlay sum = {0};
    struct overlay_set set = {0};
    int code = needs_target(arguments, err);
    if (code == 0)
        code = overlay_set_read(&set, arguments->words.items, arguments->words.count, err);
    for (size_t i = 0; code == 0 && i < set.count; i++) {
        code = merge_overlays(&sum, &set.overlays[i], &set.pool.blobs, err);
        if (code < 0)
            error_context(err, "%s", arguments->words.items[i]);
    }
    sum.prefix = xstrdup(set.prefix);
    if (code == 0)
        code = write_target(arguments, &sum, &set.pool.blobs, err);
    overlay_release(&sum);
    overlay_set_release(&set);
    return code;
}

static const struct flag flags[] = {{"-o", "ZIP", "the overlay to write"}, {0}};

const struct command overlay_pack_command = {"overlay pack",
                                             "OLD_DIR NEW_DIR",
                                             "Make an overlay from the difference of two folders",
                                             2,
                                             2,
                                             flags,
                                             .run = pack,
                                             .scope = WORKS_ON_FILES};
const struct command overlay_merge_command = {
    "overlay merge", "ZIP...",     "Merge overlays into one", 1, SIZE_MAX,
    flags,           .run = merge, .scope = WORKS_ON_FILES};
