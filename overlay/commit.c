/* Reads a commit's files as they are stored: no filter and no attribute has a say. */
#include <fcntl.h>

#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "overlay/libgit.h"
#include "overlay/repository.h"

#define LFS_POINTER "version https://git-lfs.github.com/spec/"

struct reading {
    const struct snapshot_request *request;
    struct snapshot *snapshot;
    git_repository *repository;
    struct tree_builder files;
    struct blob_batch batch;
    uint64_t bytes;
    size_t pointers;
    struct error *err;
    bool failed;
};

static void warn(struct reading *r, const char *path, const char *why)
{
    if (r->snapshot->warnings.count < 20)
        list_take(&r->snapshot->warnings, xformat("%s is not in the workspace: %s", path, why));
}

static int take_blob(struct reading *r, const char *path, const git_tree_entry *item)
{
    git_blob *blob;
    if (git_blob_lookup(&blob, r->repository, git_tree_entry_id(item)) < 0)
        return libgit_error(r->err, "read the clone");
    struct entry entry = {.mode = git_tree_entry_filemode(item),
                          .size = (uint32_t)git_blob_rawsize(blob)};
    struct buf content = {0};
    int result = 0;
    if (git_blob_rawsize(blob) > LIMIT_FILE) {
        warn(r, path, "it is larger than 256 MiB");
    } else {
        buf_add(&content, git_blob_rawcontent(blob), entry.size);
        if (starts_with(buf_text(&content), LFS_POINTER) && r->pointers++ < 5)
            list_take(
                &r->snapshot->warnings,
                xformat("%s is a Git LFS pointer; its content is not in the workspace", path));
        result = blob_batch_add(&r->batch, &content, &entry.hash, r->err);
        tree_add(&r->files, path, &entry);
    }
    git_blob_free(blob);
    if ((r->bytes += entry.size) > LIMIT_PROJECT_BYTES || r->files.count > LIMIT_PROJECT_FILES)
        return error_set(r->err, ERR_FAILED, "Keep data out with the agent's \"hide\".",
                         "the commit passes the limit of %zu files or %zu GiB for a project",
                         LIMIT_PROJECT_FILES, LIMIT_PROJECT_BYTES / GIB);
    return result;
}

/* Gives 1 to skip a folder. */
static int visit(const char *folder, const git_tree_entry *item, void *context)
{
    struct reading *r = context;
    char *path = xformat("%s%s", folder, git_tree_entry_name(item));
    git_object_t type = git_tree_entry_type(item);
    int result = 0;
    if (r->request->cancelled && *r->request->cancelled)
        result = error_set(r->err, ERR_CANCELLED, NULL, "cancelled");
    else if (path_problem(path) ||
             (r->request->hide && ignore_matches(r->request->hide, path, type != GIT_OBJECT_BLOB)))
        result = 1;
    else if (type == GIT_OBJECT_COMMIT)
        warn(r, path, "it is a submodule; to include it, run on a checkout that has it");
    else if (type == GIT_OBJECT_BLOB)
        result = take_blob(r, path, item);
    free(path);
    r->failed |= result < 0;
    return result;
}

static int read_commit(struct reading *r, const char *clone, const char *commit)
{
    git_object *tree = NULL;
    char *name = xformat("%s^{tree}", commit);
    libgit_start();
    bool read = git_repository_open_bare(&r->repository, clone) == 0 &&
                git_revparse_single(&tree, r->repository, name) == 0 &&
                git_tree_walk((git_tree *)tree, GIT_TREEWALK_PRE, visit, r) == 0;
    if (!read && !r->failed)
        libgit_error(r->err, "read the clone");
    git_object_free(tree);
    git_repository_free(r->repository);
    free(name);
    if (!read || blob_batch_flush(&r->batch, r->err) < 0)
        return -1;
    struct tree *files = tree_build(&r->files);
    int result = tree_save(files, snapshot_trees(r->request), &r->snapshot->hash, r->err);
    tree_drop(files);
    return result < 0 ? -1
                      : tree_load(snapshot_trees(r->request), &r->snapshot->hash,
                                  &r->snapshot->tree, r->err);
}

static char *memo_path(const char *folder, const char *commit, const struct ignore *hide)
{
    uint64_t sum = CHECKSUM_START;
    for (size_t i = 0; hide && i < hide->count; i++) {
        const struct ignore_rule *rule = &hide->rules[i];
        sum = checksum(sum, rule->pattern, strlen(rule->pattern) + 1);
        sum = checksum(sum, (bool[]){rule->negated, rule->folders_only, rule->anchored}, 3);
    }
    return xformat("%s/%s-%016llx", folder, commit, (unsigned long long)sum);
}

static bool recall(const char *path, struct blobs *blobs, struct snapshot *snapshot)
{
    struct buf text = {0};
    struct error ignored;
    file_read_at(AT_FDCWD, path, 0, MIB, &text);
    cJSON *memo = json_parse(buf_text(&text), text.size);
    bool found = hash_parse(json_string(memo, "tree", NULL), &snapshot->hash) &&
                 tree_load(blobs, &snapshot->hash, &snapshot->tree, &ignored) == 0;
    if (found)
        json_strings(json_get(memo, "warnings"), &snapshot->warnings);
    cJSON_Delete(memo);
    buf_release(&text);
    return found;
}

static void remember(const char *folder, const char *path, const struct snapshot *snapshot)
{
    struct error ignored;
    cJSON *memo = cJSON_CreateObject();
    json_set_string(memo, "tree", hash_hex(&snapshot->hash).text);
    json_set_strings(memo, "warnings", &snapshot->warnings);
    char *text = json_text(memo);
    if (folder_make(folder, 0700, &ignored) == 0)
        file_replace(path, 0600, text, strlen(text), &ignored);
    free(text);
    cJSON_Delete(memo);
}

int commit_snapshot(const char *clone, const char *commit, const struct snapshot_request *request,
                    struct snapshot *snapshot, struct error *err)
{
    struct reading r = {
        .request = request, .snapshot = snapshot, .batch = {.blobs = request->blobs}, .err = err};
    char *memo = memo_path(request->memo_folder, commit, request->hide);
    int result = 0;
    snapshot->commit = xstrdup(commit);
    snapshot->is_top = true;
    snapshot->prefix = xstrdup("");
    if (!recall(memo, snapshot_trees(request), snapshot) &&
        (result = read_commit(&r, clone, commit)) == 0)
        remember(request->memo_folder, memo, snapshot);
    tree_builder_release(&r.files);
    blob_batch_release(&r.batch);
    free(memo);
    return result;
}
