/* The base commit plus the overlay, put together in memory: no filter or attribute has a say. The
 * same job gives the same commit each time. */
#include "actors/publish/internal.h"
#include "base/ignore.h"
#include "base/text.h"
#include "overlay/libgit.h"

struct assembly {
    struct publishing *p;
    git_repository *repository;
    git_commit *parent;
    git_index *index;
    struct error *err;
};

static int open_base(struct assembly *a)
{
    git_oid id;
    git_tree *tree = NULL;
    libgit_start();
    bool read = git_repository_open_bare(&a->repository, a->p->git.folder) == 0 &&
                git_oid_fromstr(&id, a->p->base) == 0 &&
                git_commit_lookup(&a->parent, a->repository, &id) == 0 &&
                git_commit_tree(&tree, a->parent) == 0 && git_index_new(&a->index) == 0 &&
                git_index_read_tree(a->index, tree) == 0;
    git_tree_free(tree);
    return read ? 0 : libgit_error(a->err, "read the base commit");
}

/* Whether the job found at this path what the commit has there. */
static bool was_committed(const struct assembly *a, const char *path)
{
    char *full = xformat("%s%s", a->p->prefix, path);
    const git_index_entry *there = git_index_get_bypath(a->index, full, 0);
    const struct entry *found = tree_find(a->p->state.view.base, path);
    git_blob *blob;
    free(full);
    if (!there || !found)
        return !there && !found;
    if (there->mode != found->mode || git_blob_lookup(&blob, a->repository, &there->id) < 0)
        return false;
    struct hash hash = hash_of(git_blob_rawcontent(blob), (size_t)git_blob_rawsize(blob));
    git_blob_free(blob);
    return hash_equal(&hash, &found->hash);
}

/* The file or submodule of the commit that stands where `full` needs a folder, or NULL. */
static const git_index_entry *find_above(const struct assembly *a, const char *full)
{
    const git_index_entry *found = NULL;
    for (const char *slash = full; !found && (slash = strchr(slash + 1, '/'));) {
        char *folder = xmemdup(full, (size_t)(slash - full));
        found = git_index_get_bypath(a->index, folder, 0);
        free(folder);
    }
    return found;
}

static bool is_in_submodule(const struct assembly *a, const char *path)
{
    char *full = xformat("%s%s", a->p->prefix, path);
    const git_index_entry *above = find_above(a, full);
    free(full);
    return above && above->mode == GIT_FILEMODE_COMMIT;
}

static char *describe_paths(const char *before, const struct list *paths)
{
    struct buf names = {0}, text = {0};
    list_join(&names, paths, 5);
    buf_puts(&text, before);
    text_one_line(&text, buf_text(&names), 1000);
    buf_release(&names);
    return buf_detach(&text);
}

static int check_changed_files(const struct assembly *a)
{
    const struct tree *after = a->p->overlay.after;
    struct list paths = {0};
    for (size_t i = 0; i < tree_count(after); i++)
        if (!was_committed(a, after->entries[i].path) &&
            !is_in_submodule(a, after->entries[i].path))
            list_add(&paths, after->entries[i].path);
    if (!paths.count)
        return 0;
    char *cause = describe_paths("the job changed files that had uncommitted work: ", &paths);
    error_fill(a->err, ERR_CONFLICT,
               "Run the job on a commit with --ref, or apply its overlay and commit by hand.", "%s",
               cause);
    free(cause);
    list_release(&paths);
    return -1;
}

static void list_deleted(const struct assembly *a, struct list *paths)
{
    struct ignore hide = {0};
    ignore_add(&hide, "", json_string(a->p->state.base, "hide", ""));
    for (size_t i = 0; i < git_index_entrycount(a->index); i++) {
        const git_index_entry *there = git_index_get_byindex(a->index, i);
        if (there->mode == GIT_FILEMODE_COMMIT || !starts_with(there->path, a->p->prefix))
            continue;
        const char *path = there->path + strlen(a->p->prefix);
        if (!tree_find(a->p->state.view.base, path) && !ignore_covers(&hide, path))
            list_add(paths, path);
    }
    ignore_release(&hide);
}

static void warn_of_other_files(const struct assembly *a)
{
    const struct job_state *state = &a->p->state;
    const struct tree *base = state->view.base;
    struct list paths = {0};
    if (!json_get(state->spec, "project") && !json_get(state->base, "workdir"))
        return;
    for (size_t i = 0; i < tree_count(base); i++)
        if (!was_committed(a, base->entries[i].path) && !is_in_submodule(a, base->entries[i].path))
            list_add(&paths, base->entries[i].path);
    list_deleted(a, &paths);
    if (paths.count)
        list_take(&a->p->warnings,
                  describe_paths("the job and its check saw uncommitted work that the pull request "
                                 "lacks: ",
                                 &paths));
    list_release(&paths);
}

static int put_file(const struct assembly *a, const struct entry *file, const char *full)
{
    struct blobs *blobs = &a->p->order->store->blobs;
    struct buf content = {0};
    git_index_entry entry = {.mode = file->mode, .path = full};
    int result = blobs->get(blobs, &file->hash, &content, a->err);
    if (result == 0 && (git_blob_create_from_buffer(&entry.id, a->repository, buf_text(&content),
                                                    content.size) < 0 ||
                        git_index_add(a->index, &entry) < 0))
        result = libgit_error(a->err, "add a file to the commit");
    buf_release(&content);
    return result;
}

static int apply_change(const struct assembly *a, const struct entry *file)
{
    char *full = xformat("%s%s", a->p->prefix, file->path), *as_folder = xformat("%s/", full);
    int result = 0;
    if (is_in_submodule(a, file->path) ||
        (entry_exists(file) &&
         (find_above(a, full) || git_index_find_prefix(NULL, a->index, as_folder) == 0)))
        result = error_set(a->err, ERR_CONFLICT, "Apply the overlay, and commit by hand.",
                           "%.300s is in a submodule, or displaces files that the job did not see",
                           file->path);
    else if (entry_exists(file))
        result = put_file(a, file, full);
    else if (git_index_remove(a->index, full, 0) < 0)
        result = libgit_error(a->err, "take a file out of the commit");
    free(as_folder);
    free(full);
    return result;
}

/* Deletions go first, since they may make room for the rest. */
static int apply_overlay(const struct assembly *a)
{
    const struct tree *after = a->p->overlay.after;
    for (int adding = 0; adding < 2; adding++)
        for (size_t i = 0; i < tree_count(after); i++)
            if (entry_exists(&after->entries[i]) == adding &&
                apply_change(a, &after->entries[i]) < 0)
                return -1;
    return 0;
}

static int write_commit(const struct assembly *a)
{
    struct publishing *p = a->p;
    git_oid id;
    git_tree *tree = NULL;
    git_signature *who = NULL;
    char *message = xformat("%s\n\n" JOB_TRAILER ": %s\n", p->title, p->mark);
    bool written = git_index_write_tree_to(&id, a->index, a->repository) == 0 &&
                   git_tree_lookup(&tree, a->repository, &id) == 0 &&
                   git_signature_new(&who, "reins", COMMITTER_EMAIL, p->created, 0) == 0 &&
                   git_commit_create_v(&id, a->repository, NULL, who, who, NULL, message, tree, 1,
                                       a->parent) == 0;
    if (written)
        p->commit = xstrdup(git_oid_tostr_s(&id));
    git_signature_free(who);
    git_tree_free(tree);
    free(message);
    return written ? 0 : libgit_error(a->err, "write the commit");
}

int commit_make(struct publishing *p, struct error *err)
{
    struct assembly a = {.p = p, .err = err};
    int result = open_base(&a) < 0 ? -1 : check_changed_files(&a);
    if (result == 0) {
        warn_of_other_files(&a);
        result = apply_overlay(&a) < 0 ? -1 : write_commit(&a);
    }
    git_index_free(a.index);
    git_commit_free(a.parent);
    git_repository_free(a.repository);
    return result;
}
