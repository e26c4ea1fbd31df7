/* Reads the state of a work tree. worktree_find.c locates the repository, worktree_files.c lists
 * its files, worktree_refs.c finds the default branch, and worktree_settings.c reads its config. */
#include "overlay/git/worktree.h"

#include <unistd.h>

#include "base/log.h"
#include "base/path.h"
#include "overlay/git/worktree_internal.h"
#include "overlay/git/worktree_settings.h"

static void set_branch(struct worktree *worktree, const char *ref)
{
    if (starts_with(ref, HEADS))
        json_set_string(worktree->repository, "branch", ref + strlen(HEADS));
}

/* Called when HEAD names no commit. Either the branch has no commits yet, or the repository is
 * damaged. */
static int read_unborn_head(struct worktree *worktree, const struct git *git, struct error *err)
{
    struct buf ref = {0};
    struct error no_answer;
    bool is_unborn =
        git_run(git, NULL, &no_answer, "rev-parse", "-q", "--verify", "HEAD", NULL) < 0 &&
        git_run(git, &ref, &no_answer, "symbolic-ref", "HEAD", NULL) == 0;
    buf_trim(&ref);
    set_branch(worktree, buf_text(&ref));
    buf_release(&ref);
    if (!is_unborn)
        return error_set(err, ERR_FAILED, NULL, "HEAD is not a commit that git can read");
    return 0;
}

/* The lines that read_head_and_paths asks `git rev-parse` for. */
enum { TOP, FORMAT, GIT_DIR, COMMON_DIR, EXCLUDE, ATTRIBUTES, SPARSE, COMMIT, TREE, BRANCH };

/* git prints the fields in order, and stops at the first one that it cannot resolve. */
static int read_head_and_paths(struct worktree *worktree, const struct git *git,
                               struct list *fields, struct error *err)
{
    struct buf output = {0};
    int result = git_run(git, &output, err, "rev-parse", "--show-toplevel", "--show-object-format",
                         "--path-format=absolute", "--git-dir", "--git-common-dir", "--git-path",
                         "info/exclude", "--git-path", "info/attributes", "--git-path",
                         "info/sparse-checkout", "HEAD^{commit}", "HEAD^{tree}",
                         "--symbolic-full-name", "HEAD", NULL);
    list_split(fields, buf_text(&output), '\n');
    buf_release(&output);
    if (fields->count < COMMIT || (result < 0 && err->kind != ERR_FAILED))
        return -1;
    if (!streq(fields->items[TOP], worktree->top))
        return error_set(err, ERR_FAILED, NULL, "git finds the work tree %s instead",
                         fields->items[TOP]);
    if (!streq(fields->items[FORMAT], "sha1"))
        json_set_string(worktree->repository, "object_format", fields->items[FORMAT]);
    if (result < 0 || fields->count < BRANCH)
        return read_unborn_head(worktree, git, err);
    json_set_string(worktree->repository, "commit", fields->items[COMMIT]);
    set_branch(worktree, fields->count > BRANCH ? fields->items[BRANCH] : "");
    return 0;
}

/* Warns about an unfinished merge, rebase or similar. */
static void warn_of_operation(struct worktree *worktree, const char *git_dir)
{
    static const char *const operations[][2] = {{"MERGE_HEAD", "merge"},
                                                {"rebase-merge", "rebase"},
                                                {"rebase-apply", "rebase or `git am`"},
                                                {"CHERRY_PICK_HEAD", "cherry-pick"},
                                                {"REVERT_HEAD", "revert"}};
    bool found = false;
    for (size_t i = 0; !found && i < COUNT(operations); i++) {
        char *marker = path_join(git_dir, operations[i][0]);
        inputs_add_existence(worktree->inputs, git_dir, operations[i][0]);
        found = access(marker, F_OK) == 0;
        if (found)
            list_take(
                &worktree->warnings,
                xformat("a %s is in progress: the sandbox has the files as they are, with any "
                        "conflict markers, but git there does not know about the operation",
                        operations[i][1]));
        free(marker);
    }
}

static int explain_failure(const char *top, struct error *err)
{
    if (err->kind != ERR_FAILED)
        return -1;
    bool lacks_git = starts_with(err->cause, "cannot run git: No such file");
    error_fill(err, ERR_USAGE,
               lacks_git ? "Install git."
                         : "Nothing was changed. Repair it until `git status` works there (`git "
                           "fsck` helps), or move its .git aside to work without git.",
               "cannot read the git repository in %s: %s", top, err->cause);
    return -1;
}

static void init(struct worktree *worktree, const char *top, const char *git_dir,
                 const char *folder)
{
    *worktree = (struct worktree){.top = xstrdup(top),
                                  .prefix = xstrdup(path_inside(folder, top)),
                                  .folder = xstrdup(folder),
                                  .inputs = worktree->inputs,
                                  .git_dir = xstrdup(git_dir),
                                  .repository = cJSON_CreateObject()};
}

static void add_inputs(const struct worktree *worktree, const struct list *fields)
{
    bool has_head = fields->count > TREE;
    worktree_add_repository_inputs(worktree, fields->items[GIT_DIR], fields->items[COMMON_DIR],
                                   has_head ? fields->items[COMMIT] : "",
                                   has_head ? fields->items[TREE] : "");
}

/* `worktree` must have been initialized. With `with_refs`, the default branch is described in
 * "refs". */
static int read_repository(struct worktree *worktree, const char *folder, bool with_refs,
                           const atomic_bool *cancelled, struct error *err)
{
    struct git git = worktree_git(worktree->top, worktree->git_dir, cancelled);
    struct list fields = {0};
    char *initial_branch = NULL;
    git.folder = folder;
    bool is_read =
        read_head_and_paths(worktree, &git, &fields, err) == 0 &&
        worktree_list_files(worktree, git, err) == 0 &&
        worktree_settings_read(worktree, &git,
                               &(struct rule_paths){fields.items[EXCLUDE], fields.items[ATTRIBUTES],
                                                    fields.items[SPARSE]},
                               &initial_branch, err) == 0;
    if (is_read)
        warn_of_operation(worktree, fields.items[GIT_DIR]);
    if (is_read && worktree->folds_case)
        worktree_index_spellings(worktree);
    /* If the folder is not the top, the history is left out, because it has files that the job must
     * not see. */
    if (is_read && !*worktree->prefix && !worktree->git_dir &&
        json_get(worktree->repository, "commit")) {
        json_set_string(worktree->repository, "source", worktree->top);
        if (with_refs)
            worktree_add_default_branch(worktree, &git, initial_branch);
    }
    if (is_read)
        add_inputs(worktree, &fields);
    list_release(&fields);
    free(initial_branch);
    return is_read ? 0 : explain_failure(worktree->top, err);
}

static void keep_only_rules(struct worktree *worktree)
{
    list_release(&worktree->filters);
    string_set(&worktree->top, NULL);
    string_set(&worktree->prefix, NULL);
}

static void read_global_rules(struct worktree *worktree, const char *folder)
{
    struct git git = worktree_git(folder, NULL, NULL);
    struct error err;
    char *initial_branch = NULL;
    init(worktree, folder, NULL, folder);
    if (worktree_settings_read(worktree, &git, &(struct rule_paths){0}, &initial_branch, &err) < 0)
        log_failure(LOG_DEBUG, &err, "cannot read the user's global git rules");
    keep_only_rules(worktree);
    free(initial_branch);
}

/* Reads a repository that only GIT_DIR names. The commit is left out, because the commands that
 * deliver a job's work find a repository by its .git and could not find this one. */
static int read_from_git_dir(struct worktree *worktree, const char *folder,
                             const atomic_bool *cancelled, struct error *err)
{
    if (read_repository(worktree, folder, false, cancelled, err) < 0)
        return -1;
    cJSON_DeleteItemFromObjectCaseSensitive(worktree->repository, "commit");
    list_take(&worktree->warnings,
              xformat("the sandbox has the files and ignore rules of the repository %s, but not "
                      "its history, since only GIT_DIR names it",
                      worktree->git_dir));
    return 0;
}

int worktree_read_project(struct worktree *worktree, const char *folder,
                          const atomic_bool *cancelled, struct error *err)
{
    char *top = worktree_find_top(folder), *git_dir = worktree_path_variable("GIT_DIR");
    char *named_top = git_dir ? worktree_of_git_dir(git_dir) : NULL;
    int result = 0;
    /* What GIT_DIR means also depends on the working directory. */
    worktree->inputs->is_unreliable |= getenv("GIT_DIR") != NULL;
    if (named_top && path_inside(folder, named_top) &&
        !worktree_overrides_git_dir(top, named_top, git_dir)) {
        init(worktree, named_top, git_dir, folder);
        result = read_from_git_dir(worktree, folder, cancelled, err);
    } else if (top) {
        init(worktree, top, NULL, folder);
        result = read_repository(worktree, folder, true, cancelled, err);
    } else {
        read_global_rules(worktree, folder);
    }
    free(top);
    free(git_dir);
    free(named_top);
    return result;
}

int worktree_read_nested(struct worktree *worktree, const char *top, const atomic_bool *cancelled,
                         struct error *err)
{
    init(worktree, top, NULL, top);
    return read_repository(worktree, top, false, cancelled, err);
}

int worktree_read_unlisted(struct worktree *worktree, const struct worktree *outer,
                           const char *folder, const atomic_bool *cancelled, struct error *err)
{
    struct git git = worktree_git(outer->top, outer->git_dir, cancelled);
    struct list fields = {0};
    char *initial_branch = NULL;
    init(worktree, outer->top, outer->git_dir, folder);
    bool is_read = read_head_and_paths(worktree, &git, &fields, err) == 0 &&
                   worktree_settings_read(worktree, &git,
                                          &(struct rule_paths){.exclude = fields.items[EXCLUDE]},
                                          &initial_branch, err) == 0;
    keep_only_rules(worktree);
    list_release(&fields);
    free(initial_branch);
    return is_read ? 0 : explain_failure(outer->top, err);
}

void worktree_release(struct worktree *worktree)
{
    free(worktree->top);
    free(worktree->prefix);
    free(worktree->folder);
    free(worktree->git_dir);
    map_release(&worktree->listed, NULL);
    map_release(&worktree->spellings, NULL);
    map_release(&worktree->committed, free);
    list_release(&worktree->filters);
    list_release(&worktree->warnings);
    cJSON_Delete(worktree->repository);
    *worktree = (struct worktree){0};
}
