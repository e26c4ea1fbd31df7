#include "overlay/checkout.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "overlay/checkout_settings.h"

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
        char *above = same(top, "/") ? NULL : path_parent(top);
        free(top);
        top = above;
    }
    return top;
}

static bool ignores_folder(const char *top, const char *prefix)
{
    struct error not_ignored;
    struct git git = {.folder = top, .personal = true, .offline = true};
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
    if (!top ||
        (!same(top, folder) && (is_too_wide(top) || ignores_folder(top, path_inside(folder, top)))))
        string_set(&top, folder);
    return top;
}

enum listed_kind checkout_kind(const struct checkout *checkout, const char *path)
{
    const enum listed_kind *kind = map_get(&checkout->listed, path);
    return kind ? *kind : LISTED_NOT;
}

/* Cuts `path` short as it goes. */
static void add_listed(struct checkout *checkout, char *path, enum listed_kind kind)
{
    enum listed_kind above =
        kind == LISTED_TRACKED || kind == LISTED_SUBMODULE ? LISTED_TRACKED : LISTED_UNTRACKED;
    if (checkout_kind(checkout, path) < kind)
        map_put(&checkout->listed, path, (void *)&kinds[kind]);
    for (char *slash; (slash = strrchr(path, '/'));) {
        *slash = '\0';
        if (checkout_kind(checkout, path) >= above)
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
                           ignores_folder(checkout->top, checkout->prefix);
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
    if (!same(facts->items[TOP], checkout->top))
        return error_set(err, ERR_FAILED, NULL, "git finds the work tree %s instead",
                         facts->items[TOP]);
    if (!same(facts->items[FORMAT], "sha1"))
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
        if (target && same(ref, ORIGIN "HEAD") && starts_with(target, ORIGIN))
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
    if (same(tip, head))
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
    if ((local_tip || remote_tip) && !same(name, json_string(checkout->repository, "branch", NULL)))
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

int checkout_read(struct checkout *checkout, const char *top, const char *folder, bool with_refs,
                  const atomic_bool *cancelled, struct error *err)
{
    struct git git = {.folder = folder, .personal = true, .offline = true, .cancelled = cancelled};
    struct list facts = {0};
    char *initial_branch = NULL;
    *checkout = (struct checkout){.top = xstrdup(top),
                                  .prefix = xstrdup(path_inside(folder, top)),
                                  .repository = cJSON_CreateObject()};
    bool read =
        read_facts(checkout, &git, &facts, err) == 0 && list_files(checkout, git, err) == 0 &&
        checkout_read_settings(checkout, &git,
                               &(struct rule_paths){facts.items[EXCLUDE], facts.items[ATTRIBUTES],
                                                    facts.items[SPARSE]},
                               &initial_branch, err) == 0;
    if (read)
        warn_of_operation(checkout, facts.items[SPARSE]);
    /* The history of a repository above the folder holds files that are not the job's to see. */
    if (read && !*checkout->prefix && json_get(checkout->repository, "commit")) {
        json_set_string(checkout->repository, "source", top);
        if (with_refs)
            add_default_branch(checkout, &git, initial_branch);
    }
    list_release(&facts);
    free(initial_branch);
    return read ? 0 : explain_failure(top, err);
}

void checkout_read_without_repository(struct checkout *checkout, const char *folder)
{
    struct git git = {.folder = folder, .personal = true, .offline = true};
    struct error no_git;
    char *initial_branch = NULL;
    *checkout = (struct checkout){
        .top = xstrdup(folder), .prefix = xstrdup(""), .repository = cJSON_CreateObject()};
    checkout_read_settings(checkout, &git, &(struct rule_paths){0}, &initial_branch, &no_git);
    list_release(&checkout->filters);
    string_set(&checkout->top, NULL);
    string_set(&checkout->prefix, NULL);
    free(initial_branch);
}

void checkout_release(struct checkout *checkout)
{
    free(checkout->top);
    free(checkout->prefix);
    map_release(&checkout->listed, NULL);
    list_release(&checkout->filters);
    list_release(&checkout->warnings);
    cJSON_Delete(checkout->repository);
    *checkout = (struct checkout){0};
}
