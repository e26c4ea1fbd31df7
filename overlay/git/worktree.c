#include "overlay/git/worktree.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "overlay/git/blob.h"
#include "overlay/git/worktree_settings.h"

#define HEADS "refs/heads/"
#define ORIGIN "refs/remotes/origin/"

/* What `listed` points to. */
static const enum listed_kind kinds[] = {LISTED_NOT, LISTED_UNTRACKED, LISTED_TRACKED,
                                         LISTED_SUBMODULE, LISTED_REPOSITORY};

/* Some tools make an empty .git folder. Anything more is a repository, though maybe a broken one.
 */
static bool has_repository(const char *folder)
{
    static const char *const signs[] = {".git/HEAD", ".git/objects"};
    struct stat status;
    char *marker = path_join(folder, ".git");
    bool exists = stat(marker, &status) == 0, found = exists && S_ISREG(status.st_mode);
    for (size_t i = 0; exists && !found && i < COUNT(signs); i++) {
        char *sign = path_join(folder, signs[i]);
        found = access(sign, F_OK) == 0;
        free(sign);
    }
    found |= exists && S_ISDIR(status.st_mode) && access(marker, X_OK) < 0;
    free(marker);
    return found;
}

char *checkout_find_top(const char *folder)
{
    char *top = xstrdup(folder);
    while (top && !has_repository(top)) {
        char *above = streq(top, "/") ? NULL : path_parent(top);
        free(top);
        top = above;
    }
    return top;
}

static struct git git_at_top(const char *top, const char *git_dir, const atomic_bool *cancelled)
{
    return (struct git){.folder = top,
                        .git_dir = git_dir,
                        .work_tree = top,
                        .personal = true,
                        .offline = true,
                        .cancelled = cancelled};
}

static bool ignores_folder(const char *top, const char *git_dir, const char *prefix)
{
    struct error not_ignored;
    struct git git = git_at_top(top, git_dir, NULL);
    char *path = xformat("./%s", prefix);
    bool ignores = git_run(&git, NULL, &not_ignored, "check-ignore", "-q", "--", path, NULL) == 0;
    free(path);
    return ignores;
}

/* A home that is under git, or a repository that somebody left in /tmp, holds much besides. */
static bool is_too_wide(const char *top)
{
    struct stat status;
    char *home = getenv("HOME") ? realpath(getenv("HOME"), NULL) : NULL;
    bool is_wide =
        (home && path_inside(home, top)) || stat(top, &status) < 0 || (status.st_mode & S_ISVTX);
    free(home);
    return is_wide;
}

char *checkout_default_project(const char *folder)
{
    char *top = checkout_find_top(folder);
    if (!top || (!streq(top, folder) &&
                 (is_too_wide(top) || ignores_folder(top, NULL, path_inside(folder, top)))))
        string_set(&top, folder);
    return top;
}

static enum listed_kind exact_kind(const struct checkout *checkout, const char *path)
{
    const enum listed_kind *kind = map_get(&checkout->listed, path);
    return kind ? *kind : LISTED_NOT;
}

static int stat_in_folder(const struct checkout *checkout, const char *path, struct stat *status)
{
    char *absolute = xformat("%s/%s/%s", checkout->top, checkout->prefix, path);
    int result = lstat(absolute, status);
    free(absolute);
    return result;
}

/* A file system that tells the two names apart may have a file for each. */
static bool are_two_files(const struct checkout *checkout, const char *one, const char *other)
{
    struct stat a, b;
    return stat_in_folder(checkout, one, &a) == 0 && stat_in_folder(checkout, other, &b) == 0 &&
           a.st_ino != b.st_ino;
}

enum listed_kind checkout_kind(const struct checkout *checkout, const char *path)
{
    enum listed_kind kind = exact_kind(checkout, path);
    if (kind >= LISTED_TRACKED || !checkout->spellings.count)
        return kind;
    char *lower = path_fold_case(xstrdup(path));
    const char *in_index = map_get(&checkout->spellings, lower);
    free(lower);
    return in_index && !are_two_files(checkout, in_index, path) ? exact_kind(checkout, in_index)
                                                                : kind;
}

/* Without a HEAD that git can read, nothing is committed. */
static void read_head(struct checkout *checkout, const atomic_bool *cancelled)
{
    struct git git = git_at_top(checkout->top, checkout->git_dir, cancelled);
    struct buf names = {0};
    struct error no_head;
    char *tree = xformat("HEAD:%s", checkout->prefix);
    git_run(&git, &names, &no_head, "ls-tree", "-r", "-z", tree, NULL);
    /* Each is "MODE TYPE ID\tNAME". */
    for (char *line = names.data, *tab;
         line && line < names.data + names.size && (tab = strchr(line, '\t'));
         line = tab + 1 + strlen(tab + 1) + 1) {
        *tab = '\0';
        char *name = checkout->folds_case ? path_fold_case(tab + 1) : tab + 1;
        free(map_put(&checkout->committed, name, xstrdup(strrchr(line, ' ') + 1)));
    }
    checkout->has_read_head = true;
    buf_release(&names);
    free(tree);
}

bool checkout_is_committed(struct checkout *checkout, const char *path, const struct buf *content,
                           const atomic_bool *cancelled)
{
    if (checkout_kind(checkout, path) != LISTED_TRACKED)
        return false;
    if (!checkout->has_read_head)
        read_head(checkout, cancelled);
    char *name = xstrdup(path);
    const char *id =
        map_get(&checkout->committed, checkout->folds_case ? path_fold_case(name) : name);
    free(name);
    return id && git_blob_matches(content, id);
}

static void note_spellings(struct checkout *checkout)
{
    MAP_EACH(item, &checkout->listed) {
        enum listed_kind kind = exact_kind(checkout, item->key);
        if (kind != LISTED_TRACKED && kind != LISTED_SUBMODULE)
            continue;
        char *lower = path_fold_case(xstrdup(item->key));
        map_put(&checkout->spellings, lower, item->key);
        free(lower);
    }
}

/* Cuts `path` short as it goes. */
static void add_listed(struct checkout *checkout, char *path, enum listed_kind kind)
{
    enum listed_kind above =
        kind == LISTED_TRACKED || kind == LISTED_SUBMODULE ? LISTED_TRACKED : LISTED_UNTRACKED;
    if (exact_kind(checkout, path) < kind)
        map_put(&checkout->listed, path, (void *)&kinds[kind]);
    for (char *slash; (slash = strrchr(path, '/'));) {
        *slash = '\0';
        if (exact_kind(checkout, path) >= above)
            break;
        map_put(&checkout->listed, path, (void *)&kinds[above]);
    }
}

/* An entry is "? PATH", where a repository ends in a slash, or "TAG MODE ID STAGE\tPATH". */
static void take_entry(struct checkout *checkout, char *entry)
{
    char *tab = strchr(entry, '\t');
    if (*entry == '?' && ends_with(entry, "/")) {
        entry[strlen(entry) - 1] = '\0';
        add_listed(checkout, entry + 2, LISTED_REPOSITORY);
    } else if (*entry == '?') {
        add_listed(checkout, entry + 2, LISTED_UNTRACKED);
    } else if (tab) {
        bool is_submodule = starts_with(entry + 2, "160000");
        add_listed(checkout, tab + 1, is_submodule ? LISTED_SUBMODULE : LISTED_TRACKED);
    }
}

/* Git warns of folders and rule files that it cannot read, and goes on without them. */
static void pass_on_warnings(struct checkout *checkout, const struct buf *errors)
{
    struct list lines = {0};
    list_split(&lines, buf_text(errors), '\n');
    for (size_t i = 0; i < lines.count; i++)
        if (starts_with(lines.items[i], "warning: "))
            list_take(&checkout->warnings,
                      xformat("files may be missing from the workspace: git %s",
                              lines.items[i] + strlen("warning: ")));
    list_release(&lines);
}

static int list_files(struct checkout *checkout, struct git git, struct error *err)
{
    struct buf listing = {0}, errors = {0};
    git.errors = &errors;
    int result = git_run(&git, &listing, err, "ls-files", "-z", "-t", "--stage", "--cached",
                         "--others", "--exclude-standard", NULL);
    for (size_t at = 0; result == 0 && at < listing.size;) {
        char *entry = listing.data + at;
        at += strlen(entry) + 1;
        take_entry(checkout, entry);
    }
    pass_on_warnings(checkout, &errors);
    checkout->is_ignored = result == 0 && *checkout->prefix &&
                           checkout->listed.count == !!map_get(&checkout->listed, ".") &&
                           ignores_folder(checkout->top, checkout->git_dir, checkout->prefix);
    buf_release(&listing);
    buf_release(&errors);
    return result;
}

static void set_branch(struct checkout *checkout, const char *ref)
{
    if (starts_with(ref, HEADS))
        json_set_string(checkout->repository, "branch", ref + strlen(HEADS));
}

/* HEAD names no commit: either the branch has none yet, or the repository is damaged. */
static int read_unborn_head(struct checkout *checkout, const struct git *git, struct error *err)
{
    struct buf ref = {0};
    struct error ignored;
    bool is_unborn =
        git_run(git, NULL, &ignored, "rev-parse", "-q", "--verify", "HEAD", NULL) < 0 &&
        git_run(git, &ref, &ignored, "symbolic-ref", "HEAD", NULL) == 0;
    buf_trim(&ref);
    set_branch(checkout, buf_text(&ref));
    buf_release(&ref);
    return is_unborn ? 0
                     : error_set(err, ERR_FAILED, NULL, "HEAD is not a commit that git can read");
}

enum { TOP, FORMAT, EXCLUDE, ATTRIBUTES, SPARSE, COMMIT, TREE, BRANCH, FACTS };

/* Git prints these in order, and stops at the first that it cannot answer. */
static int read_facts(struct checkout *checkout, const struct git *git, struct list *facts,
                      struct error *err)
{
    struct buf output = {0};
    int result = git_run(git, &output, err, "rev-parse", "--show-toplevel", "--show-object-format",
                         "--path-format=absolute", "--git-path", "info/exclude", "--git-path",
                         "info/attributes", "--git-path", "info/sparse-checkout", "HEAD^{commit}",
                         "HEAD^{tree}", "--symbolic-full-name", "HEAD", NULL);
    list_split(facts, buf_text(&output), '\n');
    buf_release(&output);
    if (facts->count < COMMIT || (result < 0 && err->kind != ERR_FAILED))
        return -1;
    if (!streq(facts->items[TOP], checkout->top))
        return error_set(err, ERR_FAILED, NULL, "git finds the work tree %s instead",
                         facts->items[TOP]);
    if (!streq(facts->items[FORMAT], "sha1"))
        json_set_string(checkout->repository, "object_format", facts->items[FORMAT]);
    if (result < 0 || facts->count < BRANCH)
        return read_unborn_head(checkout, git, err);
    json_set_string(checkout->repository, "commit", facts->items[COMMIT]);
    set_branch(checkout, facts->count > BRANCH ? facts->items[BRANCH] : "");
    return 0;
}

/* Fills `tips` with each branch's commit, by ref. Returns origin's default branch, or NULL. */
static char *list_branches(const struct git *git, struct map *tips)
{
    struct buf output = {0};
    struct list lines = {0};
    struct error ignored; /* a broken ref must not keep a job from starting */
    char *remote_default = NULL;
    git_run(git, &output, &ignored, "for-each-ref", "--format=%(objectname) %(refname) %(symref)",
            HEADS, ORIGIN, NULL);
    list_split(&lines, buf_text(&output), '\n');
    for (size_t i = 0; i < lines.count; i++) {
        char *target = lines.items[i];
        const char *commit = strsep(&target, " "), *ref = strsep(&target, " ");
        if (target && streq(ref, ORIGIN "HEAD") && starts_with(target, ORIGIN))
            string_set(&remote_default, target + strlen(ORIGIN));
        else if (target)
            free(map_put(tips, ref, xstrdup(commit)));
    }
    list_release(&lines);
    buf_release(&output);
    return remote_default;
}

/* The merge base and not the tip, which may have work that is newer than the checkout. */
static void add_ref(struct checkout *checkout, const struct git *git, const char *ref,
                    const char *tip)
{
    const char *head = json_string(checkout->repository, "commit", "");
    cJSON *refs = json_get(checkout->repository, "refs");
    struct buf base = {0};
    struct error unrelated;
    if (streq(tip, head))
        buf_puts(&base, head);
    else if (git_run(git, &base, &unrelated, "merge-base", head, tip, NULL) < 0)
        list_take(&checkout->warnings,
                  xformat("%s is not in the sandbox: the checkout has no commit that it shares "
                          "with HEAD",
                          ref));
    buf_trim(&base);
    if (base.size)
        json_set_string(refs, ref, base.data);
    buf_release(&base);
}

/* False if there is no branch of this name. */
static bool add_branch(struct checkout *checkout, const struct git *git, const struct map *tips,
                       const char *name)
{
    char *local = xformat(HEADS "%s", name), *remote = xformat(ORIGIN "%s", name);
    const char *local_tip = map_get(tips, local), *remote_tip = map_get(tips, remote);
    if (remote_tip)
        add_ref(checkout, git, remote, remote_tip);
    if ((local_tip || remote_tip) &&
        !streq(name, json_string(checkout->repository, "branch", NULL)))
        add_ref(checkout, git, local, local_tip ? local_tip : remote_tip);
    free(local);
    free(remote);
    return local_tip || remote_tip;
}

static void add_default_branch(struct checkout *checkout, const struct git *git,
                               const char *initial_branch)
{
    struct map tips = {0};
    char *remote_default = list_branches(git, &tips);
    const char *names[] = {remote_default, initial_branch, "main", "master", "trunk", "develop"};
    json_set(checkout->repository, "refs", cJSON_CreateObject());
    for (size_t i = 0; i < COUNT(names); i++)
        if (names[i] && add_branch(checkout, git, &tips, names[i]))
            break;
    map_release(&tips, free);
    free(remote_default);
}

/* `sparse_file` lies in the work tree's own git folder, also in a linked worktree. */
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
        if ((found = access(marker, F_OK) == 0))
            list_take(
                &checkout->warnings,
                xformat("a %s is in progress: the sandbox has the files as they are, with any "
                        "conflict markers, but its git knows nothing of that",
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

static void begin(struct checkout *checkout, const char *top, const char *git_dir,
                  const char *folder)
{
    *checkout = (struct checkout){.top = xstrdup(top),
                                  .prefix = xstrdup(path_inside(folder, top)),
                                  .git_dir = xstrdup(git_dir),
                                  .repository = cJSON_CreateObject()};
}

/* For a checkout that has begun. With `with_refs`, "refs" gets the default branch. */
static int read_repository(struct checkout *checkout, const char *folder, bool with_refs,
                           const atomic_bool *cancelled, struct error *err)
{
    struct git git = git_at_top(checkout->top, checkout->git_dir, cancelled);
    struct list facts = {0};
    char *initial_branch = NULL;
    git.folder = folder;
    bool read =
        read_facts(checkout, &git, &facts, err) == 0 && list_files(checkout, git, err) == 0 &&
        checkout_read_settings(checkout, &git,
                               &(struct rule_paths){facts.items[EXCLUDE], facts.items[ATTRIBUTES],
                                                    facts.items[SPARSE]},
                               &initial_branch, err) == 0;
    if (read)
        warn_of_operation(checkout, facts.items[SPARSE]);
    if (read && checkout->folds_case)
        note_spellings(checkout);
    /* The history of a repository above the folder holds files that are not the job's to see. */
    if (read && !*checkout->prefix && !checkout->git_dir &&
        json_get(checkout->repository, "commit")) {
        json_set_string(checkout->repository, "source", checkout->top);
        if (with_refs)
            add_default_branch(checkout, &git, initial_branch);
    }
    list_release(&facts);
    free(initial_branch);
    return read ? 0 : explain_failure(checkout->top, err);
}

static void keep_only_rules(struct checkout *checkout)
{
    list_release(&checkout->filters);
    string_set(&checkout->top, NULL);
    string_set(&checkout->prefix, NULL);
}

static void read_global_rules(struct checkout *checkout, const char *folder)
{
    struct git git = git_at_top(folder, NULL, NULL);
    struct error no_git;
    char *initial_branch = NULL;
    begin(checkout, folder, NULL, folder);
    checkout_read_settings(checkout, &git, &(struct rule_paths){0}, &initial_branch, &no_git);
    keep_only_rules(checkout);
    free(initial_branch);
}

char *checkout_path_variable(const char *name)
{
    const char *value = getenv(name);
    return value ? realpath(value, NULL) : NULL;
}

/* NULL if git has no answer. */
static char *ask_for_path(const char *folder, const char *git_dir, const char *option)
{
    struct git git = {.folder = folder, .git_dir = git_dir, .personal = true, .offline = true};
    struct buf path = {0};
    struct error ignored;
    int result =
        git_run(&git, &path, &ignored, "rev-parse", "--path-format=absolute", option, NULL);
    char *answer = result == 0 && path.size ? xmemdup(path.data, path.size - 1) : NULL;
    buf_release(&path);
    return answer;
}

/* The work tree that the user's own git would take with GIT_DIR; or NULL. */
static char *named_work_tree(const char *git_dir)
{
    if (getenv("GIT_WORK_TREE"))
        return checkout_path_variable("GIT_WORK_TREE");
    char *here = realpath(".", NULL);
    char *top = here ? ask_for_path(here, git_dir, "--show-toplevel") : NULL;
    free(here);
    return top;
}

/* Whether the repository at `top` counts in place of the one that GIT_DIR names. A hook has GIT_DIR
 * set for its own repository, whichever folder it goes to. */
static bool outranks_named(const char *top, const char *named_top, const char *git_dir)
{
    if (!streq(top, named_top) || !getenv("GIT_WORK_TREE"))
        return top && path_inside(top, named_top);
    char *own = ask_for_path(top, NULL, "--git-dir");
    bool is_same = streq(own, git_dir);
    free(own);
    return is_same;
}

/* The commands that deliver a job's work find a repository by its .git, so a job from a repository
 * that only GIT_DIR names has no commit to go back to. */
static int read_named(struct checkout *checkout, const char *folder, const atomic_bool *cancelled,
                      struct error *err)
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
    char *named_top = git_dir ? named_work_tree(git_dir) : NULL;
    int result = 0;
    if (named_top && path_inside(folder, named_top) && !outranks_named(top, named_top, git_dir)) {
        begin(checkout, named_top, git_dir, folder);
        result = read_named(checkout, folder, cancelled, err);
    } else if (top) {
        begin(checkout, top, NULL, folder);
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
    begin(checkout, top, NULL, top);
    return read_repository(checkout, top, false, cancelled, err);
}

int checkout_read_unlisted(struct checkout *checkout, const struct checkout *outer,
                           const char *folder, const atomic_bool *cancelled, struct error *err)
{
    struct git git = git_at_top(outer->top, outer->git_dir, cancelled);
    struct list facts = {0};
    char *initial_branch = NULL;
    begin(checkout, outer->top, outer->git_dir, folder);
    bool read = read_facts(checkout, &git, &facts, err) == 0 &&
                checkout_read_settings(checkout, &git,
                                       &(struct rule_paths){.exclude = facts.items[EXCLUDE]},
                                       &initial_branch, err) == 0;
    keep_only_rules(checkout);
    list_release(&facts);
    free(initial_branch);
    return read ? 0 : explain_failure(outer->top, err);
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
