/* Builds the commits for a pull request. The last has the base commit plus the overlay, as `git
 * add` would stage it. The same job always produces the same commit ids. */
#include "actors/publish/replay.h"
#include "actors/publish/staging.h"
#include "base/ignore.h"
#include "base/map.h"
#include "base/text.h"
#include "overlay/git/read_commit.h"
#include "store/job/spec.h"

struct commit_builder {
    struct publish_context *p;
    git_repository *repository;
    git_commit *parent;
    git_index *index;
    /* These two are about files of the job's base, and are keyed by path. */
    struct map uncommitted; /* the set of files that differ from the commit */
    struct map filtered;    /* the name of the filter that a file went through */
    struct error *err;
};

static int open_base(struct commit_builder *builder)
{
    git_oid id;
    git_tree *tree = NULL;
    libgit2_start();
    bool read = git_repository_open_bare(&builder->repository, builder->p->git.folder) == 0 &&
                git_oid_fromstr(&id, builder->p->base) == 0 &&
                git_commit_lookup(&builder->parent, builder->repository, &id) == 0 &&
                git_commit_tree(&tree, builder->parent) == 0 &&
                git_index_new(&builder->index) == 0 &&
                git_index_read_tree(builder->index, tree) == 0;
    git_tree_free(tree);
    return read ? 0 : libgit2_error(builder->err, "read the base commit");
}

static const git_index_entry *find_committed(const struct commit_builder *builder, const char *path)
{
    char *full = xformat("%s%s", builder->p->prefix, path);
    const git_index_entry *entry = git_index_get_bypath(builder->index, full, 0);
    free(full);
    return entry;
}

/* Returns the commit's file or submodule that is where `full` needs a folder, or NULL. */
static const git_index_entry *find_above(const struct commit_builder *builder, const char *full)
{
    for (const char *slash = strchr(full, '/'); slash; slash = strchr(slash + 1, '/')) {
        char *folder = xmemdup(full, (size_t)(slash - full));
        const git_index_entry *entry = git_index_get_bypath(builder->index, folder, 0);
        free(folder);
        if (entry)
            return entry;
    }
    return NULL;
}

static bool is_in_submodule(const struct commit_builder *builder, const char *path)
{
    char *full = xformat("%s%s", builder->p->prefix, path);
    const git_index_entry *above = find_above(builder, full);
    free(full);
    return above && above->mode == GIT_FILEMODE_COMMIT;
}

static bool has_checkout(const struct commit_builder *builder)
{
    return job_spec_user_folder(&builder->p->state.spec) ||
           json_get(builder->p->state.base, "workdir");
}

/* Compares a file of the base with the commit by content. Returns false if that does not settle it,
 * because git might convert the file. */
static bool compare_directly(struct commit_builder *builder, const struct entry *file)
{
    const git_index_entry *committed = find_committed(builder, file->path);
    git_blob *blob;
    if (!committed || git_blob_lookup(&blob, builder->repository, &committed->id) < 0) {
        map_add(&builder->uncommitted, file->path);
        return true;
    }
    const char *bytes = git_blob_rawcontent(blob);
    size_t size = (size_t)git_blob_rawsize(blob);
    struct hash hash = hash_of(bytes, size);
    bool is_same = hash_equal(&hash, &file->hash);
    bool is_smudged = !is_same && lfs_parse_pointer(bytes, size, &hash, &(uint64_t){0});
    git_blob_free(blob);
    if (is_smudged)
        map_put(&builder->filtered, file->path, xstrdup("lfs"));
    if (is_smudged && !hash_equal(&hash, &file->hash))
        map_add(&builder->uncommitted, file->path);
    return is_smudged || (is_same && committed->mode == file->mode);
}

/* Compares the remaining files by staging them. A file that went through a filter cannot be
 * compared without running the filter, so it is only recorded. */
static int compare_staged(struct commit_builder *builder, const struct tree *files)
{
    struct staging staging;
    int result = staging_open(&staging, builder->p, files, builder->err);
    for (size_t i = 0; result == 0 && i < files->count; i++) {
        const char *path = tree_at(files, i)->path, *filter = staging_filter(&staging, i);
        const git_index_entry *staged = staging_find(&staging, path),
                              *committed = find_committed(builder, path);
        if (filter)
            map_put(&builder->filtered, path, xstrdup(filter));
        else if (!staged || staged->mode != committed->mode ||
                 !git_oid_equal(&staged->id, &committed->id))
            map_add(&builder->uncommitted, path);
    }
    staging_close(&staging);
    return result;
}

/* Finds the files in which the job's base differs from the commit. */
static int compare_base(struct commit_builder *builder)
{
    const struct tree *base = builder->p->state.view.base;
    struct tree_builder undecided = {0};
    for (size_t i = 0; i < tree_count(base); i++) {
        const struct entry *file = tree_at(base, i);
        if ((has_checkout(builder) || tree_find(builder->p->overlay.after, file->path)) &&
            !is_in_submodule(builder, file->path) && !compare_directly(builder, file))
            tree_add(&undecided, file->path, file);
    }
    struct tree *files = tree_build(&undecided);
    int result = tree_count(files) ? compare_staged(builder, files) : 0;
    tree_drop(files);
    return result;
}

static bool was_uncommitted(const struct commit_builder *builder, const char *path)
{
    return map_get(&builder->uncommitted, path) ||
           (!tree_find(builder->p->state.view.base, path) && find_committed(builder, path));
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

static int check_changed_files(const struct commit_builder *builder)
{
    const struct tree *after = builder->p->overlay.after;
    struct list paths = {0};
    for (size_t i = 0; i < tree_count(after); i++)
        if (was_uncommitted(builder, tree_at(after, i)->path))
            list_add(&paths, tree_at(after, i)->path);
    if (!paths.count)
        return 0;
    char *cause = describe_paths("the job changed files that had uncommitted work: ", &paths);
    error_fill(builder->err, ERR_CONFLICT,
               "Run the job on a commit with --ref, or apply its overlay and commit by hand.", "%s",
               cause);
    free(cause);
    list_release(&paths);
    return -1;
}

/* Finds the commit's files that the job's base lacks. Each was either deleted by the user, or
 * hidden from the job. */
static void list_missing(const struct commit_builder *builder)
{
    struct publish_context *p = builder->p;
    const cJSON *repository = cJSON_GetArrayItem(json_get(p->state.base, "repositories"), 0);
    bool may_be_deleted = p->state.spec.folder || json_get(p->state.base, "workdir");
    struct ignore hide = {0};
    struct list withheld = {0};
    if (streq(json_string(json_get(repository, "config"), "core.sparsecheckout", NULL), "true"))
        may_be_deleted = false;
    ignore_add(&hide, "", json_string(p->state.base, "hide", ""));
    json_strings(json_get(p->state.base, "withheld"), &withheld);
    for (size_t i = 0; i < git_index_entrycount(builder->index); i++) {
        const git_index_entry *committed = git_index_get_byindex(builder->index, i);
        if (committed->mode == GIT_FILEMODE_COMMIT || !starts_with(committed->path, p->prefix))
            continue;
        const char *path = committed->path + strlen(p->prefix);
        if (tree_find(p->state.view.base, path))
            continue;
        if (may_be_deleted && !ignore_covers(&hide, path) && !list_has(&withheld, path))
            list_add(&p->deleted_files, path);
        else
            p->hidden_count++;
    }
    list_release(&withheld);
    ignore_release(&hide);
}

/* Lists the user's uncommitted files. The commit has only a submodule's id, so for changes in a
 * submodule this relies on what the snapshot recorded. */
static void list_unpushed(const struct commit_builder *builder)
{
    const struct job_state *state = &builder->p->state;
    const struct tree *base = state->view.base;
    struct list named = {0};
    for (size_t i = 0; i < tree_count(base); i++)
        if (map_get(&builder->uncommitted, tree_at(base, i)->path))
            list_add(&builder->p->uncommitted_files, tree_at(base, i)->path);
    json_strings(json_get(json_get(state->base, "uncommitted"), "paths"), &named);
    for (size_t i = 0; i < named.count; i++) {
        const git_index_entry *committed = find_committed(builder, named.items[i]);
        if (is_in_submodule(builder, named.items[i]) ||
            (committed && committed->mode == GIT_FILEMODE_COMMIT))
            list_add(&builder->p->uncommitted_files, named.items[i]);
    }
    list_release(&named);
}

static void warn_of_other_files(const struct commit_builder *builder)
{
    struct list paths = {0};
    list_unpushed(builder);
    list_missing(builder);
    list_extend(&paths, &builder->p->uncommitted_files);
    list_extend(&paths, &builder->p->deleted_files);
    if (paths.count)
        list_take(&builder->p->warnings,
                  describe_paths("the job and its check saw uncommitted work that the pull request "
                                 "lacks: ",
                                 &paths));
    list_release(&paths);
}

static int refuse_filtered(const struct commit_builder *builder, const char *path,
                           const char *filter)
{
    return error_set(
        builder->err, ERR_CONFLICT, "Apply the overlay to a checkout, and commit and push there.",
        "%.300s goes through %s%.100s, which reins does not run for a pull request", path,
        streq(filter, "lfs") ? "Git " : "the git filter ", streq(filter, "lfs") ? "LFS" : filter);
}

/* The Git LFS filter leaves such files unchanged, so they can be committed without it. */
static bool is_pointer_or_empty(git_odb_object *blob)
{
    size_t size = git_odb_object_size(blob);
    return !size ||
           lfs_parse_pointer(git_odb_object_data(blob), size, &(struct hash){0}, &(uint64_t){0});
}

static int put_file(const struct commit_builder *builder, const struct staging *staging,
                    size_t index, const char *full)
{
    const char *path = tree_at(builder->p->overlay.after, index)->path,
               *filter = staging_filter(staging, index);
    const git_index_entry *staged = staging_find(staging, path);
    git_odb_object *blob;
    if (!staged)
        return error_set(builder->err, ERR_CONFLICT, "Have it renamed with `reins send`.",
                         "git does not accept the path %.300s", path);
    if (git_odb_read(&blob, staging->objects, &staged->id) < 0)
        return libgit2_error(builder->err, "read a staged file");
    git_index_entry entry = {.mode = staged->mode, .path = full};
    int result = 0;
    filter = filter ? filter : map_get(&builder->filtered, path);
    if (filter && entry.mode != MODE_LINK && !(streq(filter, "lfs") && is_pointer_or_empty(blob)))
        result = refuse_filtered(builder, path, filter);
    else if (git_blob_create_from_buffer(&entry.id, builder->repository, git_odb_object_data(blob),
                                         git_odb_object_size(blob)) < 0 ||
             git_index_add(builder->index, &entry) < 0)
        result = libgit2_error(builder->err, "add a file to the commit");
    git_odb_object_free(blob);
    return result;
}

static int apply_change(const struct commit_builder *builder, const struct staging *staging,
                        size_t index)
{
    const struct entry *file = tree_at(builder->p->overlay.after, index);
    char *full = xformat("%s%s", builder->p->prefix, file->path), *as_folder = xformat("%s/", full);
    int result = 0;
    if (is_in_submodule(builder, file->path) ||
        (entry_exists(file) && (find_above(builder, full) ||
                                git_index_find_prefix(NULL, builder->index, as_folder) == 0)))
        result = error_set(builder->err, ERR_CONFLICT, "Apply the overlay, and commit by hand.",
                           "%.300s is in a submodule, or displaces files that the job did not see",
                           file->path);
    else if (entry_exists(file))
        result = put_file(builder, staging, index, full);
    else if (git_index_remove(builder->index, full, 0) < 0)
        result = libgit2_error(builder->err, "take a file out of the commit");
    free(as_folder);
    free(full);
    return result;
}

/* Deletions come first, because they may free a path for another file. */
static int apply_overlay(const struct commit_builder *builder)
{
    const struct tree *after = builder->p->overlay.after;
    struct staging staging;
    int result = staging_open(&staging, builder->p, after, builder->err);
    for (int adding = 0; adding < 2; adding++)
        for (size_t i = 0; result == 0 && i < tree_count(after); i++)
            if (entry_exists(tree_at(after, i)) == adding)
                result = apply_change(builder, &staging, i);
    staging_close(&staging);
    return result;
}

/* What an earlier round has pushed may still need its pull request. */
static int make_no_commit(const struct commit_builder *builder)
{
    struct publish_context *p = builder->p;
    if (!p->settings.append || !p->has_used_branch)
        return error_set(builder->err, ERR_CONFLICT, NULL,
                         "the job changed nothing that git would commit");
    p->commit = xstrdup(p->base);
    return 0;
}

/* The model's own commits come first, and one more has whatever they lack. */
static int write_commits(const struct commit_builder *builder)
{
    struct publish_context *p = builder->p;
    git_oid tree;
    git_commit *own, *rest = NULL;
    if (git_index_write_tree_to(&tree, builder->index, builder->repository) < 0)
        return libgit2_error(builder->err, "write the commit");
    if (git_oid_equal(&tree, git_commit_tree_id(builder->parent)))
        return make_no_commit(builder);
    int result = replay_commits(p, builder->parent, &builder->uncommitted, &own, builder->err);
    const git_commit *last = own ? own : builder->parent;
    if (result == 0 && !git_oid_equal(&tree, git_commit_tree_id(last)))
        result = replay_write_commit(p, last, &tree, p->subject, &rest, builder->err);
    if (result == 0)
        p->commit = xstrdup(git_oid_tostr_s(git_commit_id(rest ? rest : last)));
    git_commit_free(own);
    git_commit_free(rest);
    return result;
}

int commit_make(struct publish_context *p, struct error *err)
{
    struct commit_builder builder = {.p = p, .err = err};
    int result = -1;
    if (open_base(&builder) == 0 && compare_base(&builder) == 0 &&
        check_changed_files(&builder) == 0) {
        warn_of_other_files(&builder);
        if (apply_overlay(&builder) == 0)
            result = write_commits(&builder);
    }
    map_release(&builder.uncommitted, NULL);
    map_release(&builder.filtered, free);
    git_index_free(builder.index);
    git_commit_free(builder.parent);
    git_repository_free(builder.repository);
    return result;
}
