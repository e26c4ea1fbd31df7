/* Reads the state of a work tree. worktree_find.c locates the repository, worktree_files.c lists
 * its files, worktree_refs.c finds the default branch, and worktree_settings.c reads its config. */
#include "overlay/git/worktree.h"

#include <unistd.h>

#include "base/log.h"
#include "base/path.h"
#include "overlay/git/worktree_internal.h"
#include "overlay/git/worktree_settings.h"

static void set_branch(struct checkout *checkout, const char *ref)
{
    if (starts_with(ref, HEADS))
        json_set_string(checkout->repository, "branch", ref + strlen(HEADS));
}

/* Called when HEAD names no commit. Either the branch has no commits yet, or the repository is
 * damaged. */
static int read_unborn_head(struct checkout *checkout, const struct git *git, struct error *err)
{
    struct buf ref = {0};
    struct error no_answer;
    bool is_unborn =
        git_run(git, NULL, &no_answer, "rev-parse", "-q", "--verify", "HEAD", NULL) < 0 &&
        git_run(git, &ref, &no_answer, "symbolic-ref", "HEAD", NULL) == 0;
    buf_trim(&ref);
    set_branch(checkout, buf_text(&ref));
    buf_release(&ref);
    if (!is_unborn)
        return error_set(err, ERR_FAILED, NULL, "HEAD is not a commit that git can read");
    return 0;
}

/* The lines that read_head_and_paths asks `git rev-parse` for. */
enum { TOP, FORMAT, EXCLUDE, ATTRIBUTES, SPARSE, COMMIT, TREE, BRANCH };

/* git prints the fields in order, and stops at the first one that it cannot resolve. */
static int read_head_and_paths(struct checkout *checkout, const struct git *git,
                               struct list *fields, struct error *err)
{
    struct buf output = {0};
    int result = git_run(git, &output, err, "rev-parse", "--show-toplevel", "--show-object-format",
                         "--path-format=absolute", "--git-path", "info/exclude", "--git-path",
                         "info/attributes", "--git-path", "info/sparse-checkout", "HEAD^{commit}",
                         "HEAD^{tree}", "--symbolic-full-name", "HEAD", NULL);
    list_split(fields, buf_text(&output), '\n');
    buf_release(&output);
    if (fields->count < COMMIT || (result < 0 && err->kind != ERR_FAILED))
        return -1;
    if (!streq(fields->items[TOP], checkout->top))
        return error_set(err, ERR_FAILED, NULL, "git finds the work tree %s instead",
                         fields->items[TOP]);
    if (!streq(fields->items[FORMAT], "sha1"))
        json_set_string(checkout->repository, "object_format", fields->items[FORMAT]);
    if (result < 0 || fields->count < BRANCH)
        return read_unborn_head(checkout, git, err);
    json_set_string(checkout->repository, "commit", fields->items[COMMIT]);
    set_branch(checkout, fields->count > BRANCH ? fields->items[BRANCH] : "");
    return 0;
}

/* Warns about an unfinished merge, rebase or similar. Their markers are in the work tree's own git
 * folder, which is found from `sparse_file` because that also works in a linked worktree. */
static void warn_of_operation(struct checkout *checkout, const char *sparse_file)
{
    static const char *const operations[][2] = {{"MERGE_HEAD", "merge"},
                                                {"rebase-merge", "rebase"},
                                                {"rebase-apply", "rebase or `git am`"},
                                                {"CHERRY_PICK_HEAD", "cherry-pick"},
                                                {"REVERT_HEAD", "revert"}};
    char *info = path_parent(sparse_file), *git_dir = path_parent(info);
    bool found = false;
    for (size_t i = 0; !found && i < COUNT(operations); i++) {
        char *marker = path_join(git_dir, operations[i][0]);
        found = access(marker, F_OK) == 0;
        if (found)
            list_take(
                &checkout->warnings,
                xformat("a %s is in progress: the sandbox has the files as they are, with any "
                        "conflict markers, but git there does not know about the operation",
                        operations[i][1]));
        free(marker);
    }
    free(info);
    free(git_dir);
}

static int explain_failure(const char *top, struct error *err)
{
    if (err->kind != ERR_FAILED)
        return -1;
    bool lacks_git = strstr(err->cause, "'git'") && strstr(err->cause, "No such file");
    error_fill(err, ERR_USAGE,
               lacks_git ? "Install git."
                         : "Nothing was changed. Repair it until `git status` works there (`git "
                           "fsck` helps), or move its .git aside to work without git.",
               "cannot read the git repository in %s: %s", top, err->cause);
    return -1;
}

static void init(struct checkout *checkout, const char *top, const char *git_dir,
                 const char *folder)
{
    *checkout = (struct checkout){.top = xstrdup(top),
                                  .prefix = xstrdup(path_inside(folder, top)),
                                  .git_dir = xstrdup(git_dir),
                                  .repository = cJSON_CreateObject()};
}

/* The checkout must have been initialized. With `with_refs`, the default branch is described in
 * "refs". */
static int read_repository(struct checkout *checkout, const char *folder, bool with_refs,
                           const atomic_bool *cancelled, struct error *err)
{
    struct git git = worktree_git(checkout->top, checkout->git_dir, cancelled);
    struct list fields = {0};
    char *initial_branch = NULL;
    git.folder = folder;
    bool is_read =
        read_head_and_paths(checkout, &git, &fields, err) == 0 &&
        worktree_list_files(checkout, git, err) == 0 &&
        checkout_read_settings(checkout, &git,
                               &(struct rule_paths){fields.items[EXCLUDE], fields.items[ATTRIBUTES],
                                                    fields.items[SPARSE]},
                               &initial_branch, err) == 0;
    if (is_read)
        warn_of_operation(checkout, fields.items[SPARSE]);
    if (is_read && checkout->folds_case)
        worktree_index_spellings(checkout);
    /* If the folder is not the top, the history is left out, because it has files that the job must
     * not see. */
    if (is_read && !*checkout->prefix && !checkout->git_dir &&
        json_get(checkout->repository, "commit")) {
        json_set_string(checkout->repository, "source", checkout->top);
        if (with_refs)
            worktree_add_default_branch(checkout, &git, initial_branch);
    }
    list_release(&fields);
    free(initial_branch);
    return is_read ? 0 : explain_failure(checkout->top, err);
}

static void keep_only_rules(struct checkout *checkout)
{
    list_release(&checkout->filters);
    string_set(&checkout->top, NULL);
    string_set(&checkout->prefix, NULL);
}

static void read_global_rules(struct checkout *checkout, const char *folder)
{
    struct git git = worktree_git(folder, NULL, NULL);
    struct error err;
    char *initial_branch = NULL;
    init(checkout, folder, NULL, folder);
    if (checkout_read_settings(checkout, &git, &(struct rule_paths){0}, &initial_branch, &err) < 0)
        log_failure(LOG_DEBUG, &err, "cannot read the user's global git rules");
    keep_only_rules(checkout);
    free(initial_branch);
}

/* Reads a repository that only GIT_DIR names. The commit is left out, because the commands that
 * deliver a job's work find a repository by its .git and could not find this one. */
static int read_from_git_dir(struct checkout *checkout, const char *folder,
                             const atomic_bool *cancelled, struct error *err)
{
    if (read_repository(checkout, folder, false, cancelled, err) < 0)
        return -1;
    cJSON_DeleteItemFromObjectCaseSensitive(checkout->repository, "commit");
    list_take(&checkout->warnings,
              xformat("the sandbox has the files and ignore rules of the repository %s, but not "
                      "its history, since only GIT_DIR names it",
                      checkout->git_dir));
    return 0;
}

int checkout_read_project(struct checkout *checkout, const char *folder,
                          const atomic_bool *cancelled, struct error *err)
{
    char *top = checkout_find_top(folder), *git_dir = checkout_path_variable("GIT_DIR");
    char *named_top = git_dir ? worktree_of_git_dir(git_dir) : NULL;
    int result = 0;
    if (named_top && path_inside(folder, named_top) &&
        !worktree_overrides_git_dir(top, named_top, git_dir)) {
        init(checkout, named_top, git_dir, folder);
        result = read_from_git_dir(checkout, folder, cancelled, err);
    } else if (top) {
        init(checkout, top, NULL, folder);
        result = read_repository(checkout, folder, true, cancelled, err);
    } else {
        read_global_rules(checkout, folder);
    }
    free(top);
    free(git_dir);
    free(named_top);
    return result;
}

int checkout_read_nested(struct checkout *checkout, const char *top, const atomic_bool *cancelled,
                         struct error *err)
{
    init(checkout, top, NULL, top);
    return read_repository(checkout, top, false, cancelled, err);
}

int checkout_read_unlisted(struct checkout *checkout, const struct checkout *outer,
                           const char *folder, const atomic_bool *cancelled, struct error *err)
{
    struct git git = worktree_git(outer->top, outer->git_dir, cancelled);
    struct list fields = {0};
    char *initial_branch = NULL;
    init(checkout, outer->top, outer->git_dir, folder);
    bool is_read = read_head_and_paths(checkout, &git, &fields, err) == 0 &&
                   checkout_read_settings(checkout, &git,
                                          &(struct rule_paths){.exclude = fields.items[EXCLUDE]},
                                          &initial_branch, err) == 0;
    keep_only_rules(checkout);
    list_release(&fields);
    free(initial_branch);
    return is_read ? 0 : explain_failure(outer->top, err);
}

void checkout_release(struct checkout *checkout)
{
    free(checkout->top);
    free(checkout->prefix);
    free(checkout->git_dir);
    map_release(&checkout->listed, NULL);
    map_release(&checkout->spellings, NULL);
    map_release(&checkout->committed, free);
    list_release(&checkout->filters);
    list_release(&checkout->warnings);
    cJSON_Delete(checkout->repository);
    *checkout = (struct checkout){0};
}
