/* The base commit plus the overlay, as `git add` would stage it. The same job gives the same commit
 * each time. */
#include "actors/publish/staging.h"
#include "base/ignore.h"
#include "base/map.h"
#include "base/text.h"
#include "overlay/git/read_commit.h"
#include "store/job/spec.h"

struct assembly {
    struct publishing *p;
    git_repository *repository;
    git_commit *parent;
    git_index *index;
    /* Files of the job's base, by path. */
    struct map uncommitted; /* a set */
    struct map filtered;    /* to the filter's name */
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

static const git_index_entry *find_committed(const struct assembly *a, const char *path)
{
    char *full = xformat("%s%s", a->p->prefix, path);
    const git_index_entry *entry = git_index_get_bypath(a->index, full, 0);
    free(full);
    return entry;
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

static bool has_checkout(const struct assembly *a)
{
    return spec_folder(a->p->state.spec) || json_get(a->p->state.base, "workdir");
}

/* Returns false if only git can tell whether the file is what the commit has. */
static bool compare_directly(struct assembly *a, const struct entry *found)
{
    const git_index_entry *there = find_committed(a, found->path);
    git_blob *blob;
    if (!there || git_blob_lookup(&blob, a->repository, &there->id) < 0) {
        map_add(&a->uncommitted, found->path);
        return true;
    }
    const char *bytes = git_blob_rawcontent(blob);
    size_t size = (size_t)git_blob_rawsize(blob);
    struct hash hash = hash_of(bytes, size);
    bool is_same = hash_equal(&hash, &found->hash);
    bool is_smudged = !is_same && lfs_parse_pointer(bytes, size, &hash, &(uint64_t){0});
    git_blob_free(blob);
    if (is_smudged)
        map_put(&a->filtered, found->path, xstrdup("lfs"));
    if (is_smudged && !hash_equal(&hash, &found->hash))
        map_add(&a->uncommitted, found->path);
    return is_smudged || (is_same && there->mode == found->mode);
}

/* Whether a file that went through a filter was changed cannot be told without running that. */
static int compare_staged(struct assembly *a, const struct tree *files)
{
    struct staging staging;
    int result = staging_open(&staging, a->p, files, a->err);
    for (size_t i = 0; result == 0 && i < files->count; i++) {
        const char *path = files->entries[i].path, *filter = staging_filter(&staging, i);
        const git_index_entry *staged = staging_find(&staging, path),
                              *there = find_committed(a, path);
        if (filter)
            map_put(&a->filtered, path, xstrdup(filter));
        else if (!staged || staged->mode != there->mode || !git_oid_equal(&staged->id, &there->id))
            map_add(&a->uncommitted, path);
    }
    staging_close(&staging);
    return result;
}

/* Finds the files in which the job's base differs from the commit. */
static int compare_base(struct assembly *a)
{
    const struct tree *base = a->p->state.view.base;
    struct tree_builder unsure = {0};
    for (size_t i = 0; i < tree_count(base); i++) {
        const struct entry *found = &base->entries[i];
        if ((has_checkout(a) || tree_find(a->p->overlay.after, found->path)) &&
            !is_in_submodule(a, found->path) && !compare_directly(a, found))
            tree_add(&unsure, found->path, found);
    }
    struct tree *files = tree_build(&unsure);
    int result = tree_count(files) ? compare_staged(a, files) : 0;
    tree_drop(files);
    return result;
}

static bool was_uncommitted(const struct assembly *a, const char *path)
{
    return map_get(&a->uncommitted, path) ||
           (!tree_find(a->p->state.view.base, path) && find_committed(a, path));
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
        if (was_uncommitted(a, after->entries[i].path))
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

/* Finds the files of the commit that the job's base lacks. */
static void list_missing(const struct assembly *a)
{
    struct publishing *p = a->p;
    const cJSON *repository = cJSON_GetArrayItem(json_get(p->state.base, "repositories"), 0);
    bool may_be_deleted = json_get(p->state.spec, "project") || json_get(p->state.base, "workdir");
    struct ignore hide = {0};
    struct list withheld = {0};
    if (streq(json_string(json_get(repository, "config"), "core.sparsecheckout", NULL), "true"))
        may_be_deleted = false;
    ignore_add(&hide, "", json_string(p->state.base, "hide", ""));
    json_strings(json_get(p->state.base, "withheld"), &withheld);
    for (size_t i = 0; i < git_index_entrycount(a->index); i++) {
        const git_index_entry *there = git_index_get_byindex(a->index, i);
        if (there->mode == GIT_FILEMODE_COMMIT || !starts_with(there->path, p->prefix))
            continue;
        const char *path = there->path + strlen(p->prefix);
        if (tree_find(p->state.view.base, path))
            continue;
        if (may_be_deleted && !ignore_covers(&hide, path) && !list_has(&withheld, path))
            list_add(&p->unseen, path);
        else
            p->hidden_count++;
    }
    list_release(&withheld);
    ignore_release(&hide);
}

/* The commit has only a submodule's id, so for work in one the checkout's own word is taken. */
static void list_unpushed(const struct assembly *a)
{
    const struct job_state *state = &a->p->state;
    const struct tree *base = state->view.base;
    struct list named = {0};
    for (size_t i = 0; i < tree_count(base); i++)
        if (map_get(&a->uncommitted, base->entries[i].path))
            list_add(&a->p->unpushed, base->entries[i].path);
    json_strings(json_get(json_get(state->base, "uncommitted"), "paths"), &named);
    for (size_t i = 0; i < named.count; i++) {
        const git_index_entry *there = find_committed(a, named.items[i]);
        if (is_in_submodule(a, named.items[i]) || (there && there->mode == GIT_FILEMODE_COMMIT))
            list_add(&a->p->unpushed, named.items[i]);
    }
    list_release(&named);
}

static void warn_of_other_files(const struct assembly *a)
{
    struct list paths = {0};
    list_unpushed(a);
    list_missing(a);
    list_extend(&paths, &a->p->unpushed);
    list_extend(&paths, &a->p->unseen);
    if (paths.count)
        list_take(&a->p->warnings,
                  describe_paths("the job and its check saw uncommitted work that the pull request "
                                 "lacks: ",
                                 &paths));
    list_release(&paths);
}

static int refuse_filtered(const struct assembly *a, const char *path, const char *filter)
{
    return error_set(
        a->err, ERR_CONFLICT, "Apply the overlay to a checkout, and commit and push there.",
        "%.300s goes through %s%.100s, which reins does not run for a pull request", path,
        streq(filter, "lfs") ? "Git " : "the git filter ", streq(filter, "lfs") ? "LFS" : filter);
}

/* Git LFS passes these on unchanged. */
static bool is_pointer_or_empty(git_odb_object *blob)
{
    size_t size = git_odb_object_size(blob);
    return !size ||
           lfs_parse_pointer(git_odb_object_data(blob), size, &(struct hash){0}, &(uint64_t){0});
}

static int put_file(const struct assembly *a, const struct staging *staging, size_t at,
                    const char *full)
{
    const char *path = a->p->overlay.after->entries[at].path, *filter = staging_filter(staging, at);
    const git_index_entry *staged = staging_find(staging, path);
    git_odb_object *blob;
    if (!staged)
        return error_set(a->err, ERR_CONFLICT, "Have it renamed with `reins send`.",
                         "git does not accept the path %.300s", path);
    if (git_odb_read(&blob, staging->objects, &staged->id) < 0)
        return libgit_error(a->err, "read a staged file");
    git_index_entry entry = {.mode = staged->mode, .path = full};
    int result = 0;
    filter = filter ? filter : map_get(&a->filtered, path);
    if (filter && entry.mode != MODE_LINK && !(streq(filter, "lfs") && is_pointer_or_empty(blob)))
        result = refuse_filtered(a, path, filter);
    else if (git_blob_create_from_buffer(&entry.id, a->repository, git_odb_object_data(blob),
                                         git_odb_object_size(blob)) < 0 ||
             git_index_add(a->index, &entry) < 0)
        result = libgit_error(a->err, "add a file to the commit");
    git_odb_object_free(blob);
    return result;
}

static int apply_change(const struct assembly *a, const struct staging *staging, size_t at)
{
    const struct entry *file = &a->p->overlay.after->entries[at];
    char *full = xformat("%s%s", a->p->prefix, file->path), *as_folder = xformat("%s/", full);
    int result = 0;
    if (is_in_submodule(a, file->path) ||
        (entry_exists(file) &&
         (find_above(a, full) || git_index_find_prefix(NULL, a->index, as_folder) == 0)))
        result = error_set(a->err, ERR_CONFLICT, "Apply the overlay, and commit by hand.",
                           "%.300s is in a submodule, or displaces files that the job did not see",
                           file->path);
    else if (entry_exists(file))
        result = put_file(a, staging, at, full);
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
    struct staging staging;
    int result = staging_open(&staging, a->p, after, a->err);
    for (int adding = 0; adding < 2; adding++)
        for (size_t i = 0; result == 0 && i < tree_count(after); i++)
            if (entry_exists(&after->entries[i]) == adding)
                result = apply_change(a, &staging, i);
    staging_close(&staging);
    return result;
}

static int write_commit(const struct assembly *a)
{
    struct publishing *p = a->p;
    git_oid id;
    git_tree *tree = NULL;
    git_signature *who = NULL;
    if (git_index_write_tree_to(&id, a->index, a->repository) < 0)
        return libgit_error(a->err, "write the commit");
    if (git_oid_equal(&id, git_commit_tree_id(a->parent)))
        return error_set(a->err, ERR_CONFLICT, NULL,
                         "the job changed nothing that git would commit");
    char *message = xformat("%s\n\n" JOB_TRAILER ": %s\n", p->title, p->mark);
    bool written = git_tree_lookup(&tree, a->repository, &id) == 0 &&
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
    int result = open_base(&a) < 0 || compare_base(&a) < 0 ? -1 : check_changed_files(&a);
    if (result == 0) {
        warn_of_other_files(&a);
        result = apply_overlay(&a) < 0 ? -1 : write_commit(&a);
    }
    map_release(&a.uncommitted, NULL);
    map_release(&a.filtered, free);
    git_index_free(a.index);
    git_commit_free(a.parent);
    git_repository_free(a.repository);
    return result;
}
