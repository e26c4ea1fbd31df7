#include "cli/eval/step_files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/ignore.h"
#include "base/path.h"

#define MAX_FILES 10000

struct step_reader {
    struct step_files *files;
    struct tree_builder tree;
    const char *ignore_file; /* or NULL */
    struct ignore ignore;
};

void step_files_open(struct step_files *files, struct client *client)
{
    *files = (struct step_files){0};
    server_blobs_open(&files->sender, client);
    files->sender.screens = true;
    files->batch.blobs = &files->sender.blobs;
}

/* Takes ownership of the content. */
static int add_content(struct step_reader *r, const char *path, uint32_t mode, struct buf *content,
                       const char *origin, struct error *err)
{
    struct entry entry = {.mode = mode, .size = (uint32_t)content->size};
    if (blob_batch_add(&r->files->batch, content, &entry.hash, err) < 0)
        return -1;
    if (r->tree.count == MAX_FILES)
        return error_set(err, ERR_USAGE, "Pack them into an archive that the script unpacks.",
                         "a grader or a solution has at most 10,000 files");
    tree_add(&r->tree, path, &entry);
    free(map_put(&r->files->names, hash_hex(&entry.hash).text, xstrdup(origin)));
    return 0;
}

static int add_file(struct step_reader *r, const char *path, const char *file, mode_t kind,
                    struct error *err)
{
    struct buf content = {0};
    uint32_t mode = kind & S_IXUSR ? MODE_EXEC : MODE_FILE;
    if (S_ISLNK(kind))
        mode = MODE_LINK;
    int result = file_read_content(AT_FDCWD, file, mode, &content) < 0
                     ? error_errno(err, "cannot read %s", file)
                     : add_content(r, path, mode, &content, file, err);
    buf_release(&content);
    return result;
}

/* Only the sandbox would follow a link, and a target outside the folder is not there. */
static bool leaves_folder(const char *top, const char *link)
{
    char *target = realpath(link, NULL);
    bool leaves = target && !path_inside(target, top);
    free(target);
    return leaves;
}

static void add_ignore_rules(struct step_reader *r, int folder, const char *path)
{
    struct buf rules = {0};
    if (r->ignore_file &&
        file_read_at(folder, r->ignore_file, O_NOFOLLOW | O_NONBLOCK, MIB, &rules) == 0)
        ignore_add(&r->ignore, path, buf_text(&rules));
    buf_release(&rules);
}

static int add_tree(struct step_reader *r, const char *top, const char *path, const char *file,
                    struct error *err)
{
    struct stat status;
    struct list names = {0};
    if (lstat(file, &status) < 0)
        return error_errno(err, "cannot read %s", file);
    if (ignore_matches(&r->ignore, path, S_ISDIR(status.st_mode)))
        return 0;
    if (S_ISLNK(status.st_mode) && leaves_folder(top, file))
        return error_set(err, ERR_USAGE, "Put a copy in its place.",
                         "%s is a link to something outside %s", file, top);
    if (S_ISREG(status.st_mode) || S_ISLNK(status.st_mode))
        return add_file(r, path, file, status.st_mode, err);
    if (!S_ISDIR(status.st_mode))
        return error_set(err, ERR_USAGE, NULL, "%s is not a file, a folder or a link", file);
    int folder = open(file, O_RDONLY | O_DIRECTORY | O_CLOEXEC), result = 0;
    if (folder < 0 || folder_list(folder, &names) < 0)
        result = error_errno(err, "cannot read %s", file);
    add_ignore_rules(r, folder, path);
    close_fd(&folder);
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        char *inner = path_join(path, names.items[i]), *absolute = path_join(file, names.items[i]);
        if (!streq(names.items[i], ".git") && !streq(names.items[i], r->ignore_file))
            result = add_tree(r, top, inner, absolute, err);
        free(inner);
        free(absolute);
    }
    list_release(&names);
    return result;
}

static int read_step(struct step_reader *r, const cJSON *step, struct error *err)
{
    const char *folder = json_string(step, "folder", NULL);
    const cJSON *item;
    if (folder && add_tree(r, folder, json_string(step, "into", ""), folder, err) < 0)
        return -1;
    cJSON_ArrayForEach(item, json_get(step, "copies"))
        if (add_tree(r, item->valuestring, item->string, item->valuestring, err) < 0)
            return -1;
    cJSON_ArrayForEach(item, json_get(step, "texts")) {
        struct buf content = {0};
        json_bytes(&content, item->valuestring);
        if (add_content(r, item->string, MODE_FILE, &content, item->string, err) < 0)
            return -1;
    }
    return 0;
}

int step_files_add(struct step_files *files, cJSON *step, struct error *err)
{
    static const char *const keys[] = {"folder", "into", "copies", "texts", "ignore_file"};
    struct step_reader reader = {.files = files,
                                 .ignore_file = json_string(step, "ignore_file", NULL)};
    int result = read_step(&reader, step, err);
    struct tree *tree = tree_build(&reader.tree);
    for (size_t i = 0; i < COUNT(keys); i++)
        cJSON_DeleteItemFromObjectCaseSensitive(step, keys[i]);
    if (tree_count(tree))
        json_set(step, "files", tree_to_json(tree));
    tree_drop(tree);
    ignore_release(&reader.ignore);
    return result;
}

int step_files_finish(struct step_files *files, struct error *err)
{
    if (blob_batch_flush(&files->batch, err) < 0)
        return -1;
    MAP_EACH(item, &files->sender.refused)
        return error_set(err, ERR_USAGE, "Take it out; the job's own code runs beside this file.",
                         "%s holds a known secret", or_empty(map_get(&files->names, item->key)));
    return 0;
}

void step_files_release(struct step_files *files)
{
    blob_batch_release(&files->batch);
    server_blobs_release(&files->sender);
    map_release(&files->names, free);
}
