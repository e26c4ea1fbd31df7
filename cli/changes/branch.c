#include "cli/changes/branch.h"

#include <fcntl.h>
#include <stdio.h>

#include "actors/publish/escape_markdown.h"
#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "base/visible.h"
#include "cli/changes/apply_overlay.h"
#include "cli/changes/branch_commit.h"
#include "cli/changes/destination.h"
#include "overlay/apply_journal.h"
#include "overlay/git/worktree.h"

#define MAX_SUBJECT 72

struct branch {
    const struct arguments *arguments;
    const char *name;
    const char *folder; /* only for one of several repositories */
    char *ref, *parent, *top, *scratch;
    struct committing c;
};

/* Returns the id of a commit, or NULL if the repository has none of that name. */
static char *find_commit(const char *top, const char *name)
{
    struct error not_found;
    char *peeled = xformat("%s^{commit}", name);
    char *id = branch_git(top, &not_found, "rev-parse", "--verify", "-q", "--end-of-options",
                          peeled, NULL);
    free(peeled);
    return id;
}

static int check_free(const struct branch *b, const char *top, struct error *err)
{
    char *id = find_commit(top, b->ref);
    if (!id)
        return 0;
    free(id);
    return error_set(err, ERR_USAGE, "Choose another name, or delete that branch.",
                     "the branch %s exists already in %s", b->name, top);
}

static int check_usage(const struct branch *b, struct error *err)
{
    char *found = branch_git(b->c.top, err, "rev-parse", "--git-dir", NULL);
    if (!found) {
        err->kind = ERR_USAGE;
        error_context(err, "--branch needs a git repository in %s", b->c.top);
        error_remedy(err, "Name a checkout with -C, or apply without --branch.");
        return -1;
    }
    free(found);
    found = branch_git(b->c.top, err, "check-ref-format", "--branch", b->name, NULL);
    bool is_valid = streq(found, b->name);
    free(found);
    if (!is_valid)
        return error_set(err, ERR_USAGE, "Choose another name.",
                         "\"%.200s\" is not a valid name for a branch", b->name);
    return check_free(b, b->c.top, err);
}

/* The job's changes were made and checked on its base commit, so that is the parent even if HEAD
 * has moved. A checkout that lacks it gets them merged onto HEAD. */
static void choose_parent(struct branch *b, const char *base)
{
    b->parent = base ? find_commit(b->c.top, base) : NULL;
    b->c.is_on_base = b->parent;
    if (!b->parent)
        b->parent = find_commit(b->c.top, "HEAD");
    b->c.is_on_base |= !b->parent;
}

static char *make_message(const cJSON *job)
{
    struct buf subject = {0}, shown = {0}, message = {0};
    const char *task = json_string(job, "task", "");
    task += strspn(task, " \t\r\n");
    char *line = xmemdup(task, strcspn(task, "\n"));
    text_one_line(&subject, line, MAX_SUBJECT);
    visible_add(&shown, subject.data, subject.size);
    escape_markdown_text(&message, buf_text(&shown));
    buf_release(&subject);
    buf_release(&shown);
    buf_printf(&message, "\n\nReins-Job: %s", json_string(job, "id", ""));
    free(line);
    return buf_detach(&message);
}

static int check_all_free(const struct branch *b, struct error *err)
{
    for (size_t i = 0; i < b->c.count; i++)
        if (check_free(b, b->c.commits[i].top, err) < 0)
            return -1;
    return 0;
}

/* The empty old value makes git refuse a branch that exists. */
static int create_refs(const struct branch *b, struct error *err)
{
    const struct committing *c = &b->c;
    for (size_t i = 0; i < c->count && !flag_text(b->arguments, "--check"); i++) {
        char *output = branch_git(c->commits[i].top, err, "update-ref", "-m", "reins apply", b->ref,
                                  c->commits[i].id, "", NULL);
        if (!output)
            return -1;
        free(output);
    }
    return 0;
}

static bool has_uncommitted_work(const char *top)
{
    struct error err;
    char *status = branch_git(top, &err, "--no-optional-locks", "status", "--porcelain", NULL);
    if (!status)
        log_failure(LOG_DEBUG, &err, "cannot tell whether there is uncommitted work");
    bool found = status && *status;
    free(status);
    return found;
}

static void add_names(struct buf *out, const char *heading, const struct list *paths)
{
    if (!paths->count)
        return;
    buf_printf(out, "%s: ", heading);
    list_join(out, paths, 20);
    buf_putc(out, '\n');
}

static void print_summary(const struct branch *b, size_t changed, const struct list *submodules)
{
    struct buf out = {0}, safe = {0};
    if (b->folder)
        buf_printf(&out, "%s: ", b->folder);
    buf_printf(&out, "%s %zu file%s to the new branch %s",
               flag_text(b->arguments, "--check") ? "Would commit" : "Committed", changed,
               changed == 1 ? "" : "s", b->name);
    if (b->parent)
        buf_printf(&out, ", on %s %.12s", b->c.is_on_base ? "the job's base commit" : "HEAD",
                   b->parent);
    buf_puts(&out, ".\n");
    if (submodules->count) {
        buf_puts(&out, "These submodules get a branch of that name too; push them first: ");
        list_join(&out, submodules, SIZE_MAX);
        buf_putc(&out, '\n');
    }
    add_names(&out, "The job built on uncommitted work, which is the commit before its own",
              &b->c.uncommitted);
    add_names(&out, "Changed by the job, but left off the branch since git ignores them",
              &b->c.ignored);
    add_names(&out, "Your committed version is kept where an earlier round conflicts with it",
              &b->c.superseded);
    if (has_uncommitted_work(b->c.top))
        buf_printf(&out, "Your %suncommitted work is not on the branch.\n",
                   b->c.uncommitted.count ? "other " : "");
    text_escape(&safe, out.data, out.size);
    print_buf(&safe);
    buf_release(&out);
}

/* Returns the result as JSON, and prints it as text unless JSON is wanted. */
static cJSON *report(const struct branch *b)
{
    const struct committing *c = &b->c;
    size_t changed = c->changed.count;
    struct list submodules = {0};
    for (size_t i = 0; i + 1 < c->count; i++)
        list_add(&submodules, path_inside(c->commits[i].top, c->top));
    cJSON *root = cJSON_CreateObject();
    json_set_bool(root, "applied", !flag_text(b->arguments, "--check"));
    json_set_number(root, "changed", (double)changed);
    json_set_string(root, "branch", b->name);
    json_set_string(root, "commit", c->commits[c->count - 1].id);
    json_set_string(root, "base_commit", b->parent);
    json_set_strings(root, "uncommitted", &c->uncommitted);
    json_set_strings(root, "ignored", &c->ignored);
    json_set_strings(root, "superseded", &c->superseded);
    json_set_strings(root, "submodules", &submodules);
    if (!wants_json(b->arguments))
        print_summary(b, changed, &submodules);
    list_release(&submodules);
    return root;
}

static int refuse_empty(const struct branch *b, struct error *err)
{
    struct buf names = {0};
    list_join(&names, &b->c.ignored, 20);
    error_fill(err, ERR_USAGE, "No branch was made. `reins diff` shows the job's changes.",
               "there is nothing to commit%s%s", names.size ? ", since git ignores " : "",
               buf_text(&names));
    buf_release(&names);
    return -1;
}

static int commit_overlay(struct branch *b, struct job_changes *changes, struct overlay *overlay,
                          struct error *err)
{
    struct committing *c = &b->c;
    if (applying_check(&(struct delivery){DELIVER_TO_BRANCH, overlay, overlay->after,
                                          &changes->pool.blobs, changes->folder},
                       err) < 0)
        return -1;
    string_set(&overlay->prefix, path_inside(changes->folder, changes->top));
    overlay_widen(overlay, "");
    return branch_commit(c, c->count ? c->commits[c->count - 1].id : b->parent, overlay, err);
}

/* The work on each of the job's bases gets a commit. */
static int commit_overlays(struct branch *b, struct job_changes *changes, struct error *err)
{
    const char *base = json_string(changes->job, "base_commit", "");
    for (size_t i = 0; i < changes->earlier_count; i++) {
        struct overlay *earlier = &changes->earlier[i];
        b->c.may_be_committed = !streq(json_string(earlier->notes, "base_commit", ""), base);
        if (commit_overlay(b, changes, earlier, err) < 0)
            return -1;
    }
    b->c.may_be_committed = false;
    return commit_overlay(b, changes, &changes->overlay, err);
}

static void narrow_to_folder(struct tree **to, const struct tree *from, const char *folder)
{
    struct tree_builder inside = {0};
    for (size_t i = 0; i < tree_count(from); i++)
        if (path_inside(tree_at(from, i)->path, folder))
            tree_add(&inside, path_inside(tree_at(from, i)->path, folder), tree_at(from, i));
    tree_set(to, tree_build(&inside));
}

static int commit_folder(struct branch *b, const struct overlay *whole, struct error *err)
{
    struct overlay part = {0};
    narrow_to_folder(&part.before, whole->before, b->folder);
    narrow_to_folder(&part.after, whole->after, b->folder);
    int result = branch_commit(&b->c, b->parent, &part, err);
    overlay_release(&part);
    return result;
}

/* Makes the commits, and changes no ref. */
static int commit(struct branch *b, struct job_changes *changes, struct error *err)
{
    const cJSON *repo = b->folder ? json_get(json_get(changes->job, "repos"), b->folder) : NULL;
    b->scratch = check_usage(b, err) < 0 ? NULL : folder_make_temporary(err);
    b->c.scratch = b->scratch;
    if (!b->scratch)
        return -1;
    choose_parent(b, json_string(repo, "commit", json_string(changes->job, "base_commit", NULL)));
    int result =
        b->folder ? commit_folder(b, &changes->overlay, err) : commit_overlays(b, changes, err);
    if (result < 0) {
        if (err->kind == ERR_CONFLICT)
            error_remedy(err, "No branch was made. Fetch the job's base commit, or apply without "
                              "--branch and with --markers.");
        return -1;
    }
    list_sort(&b->c.ignored);
    return check_all_free(b, err);
}

/* One for each repository that the job has changed. */
struct branches {
    struct branch *items;
    size_t count;
};

static void add_branch(struct branches *all, const struct branch *common, const char *top,
                       const char *folder)
{
    struct branch *b = PUSH(all->items, all->count);
    *b = *common;
    b->folder = folder;
    b->ref = xformat("refs/heads/%s", b->name);
    b->top = folder ? path_join(top, folder) : xstrdup(top);
    b->c.top = b->top;
}

static bool has_branch_for(const struct branches *all, const char *path)
{
    for (size_t i = 0; i < all->count; i++)
        if (path_inside(path, all->items[i].folder) && !streq(path, all->items[i].folder))
            return true;
    return false;
}

static int check_is_checkout(const struct branch *b, struct error *err)
{
    char *top = worktree_find_top(b->top);
    bool is_top = streq(top, b->top);
    free(top);
    if (is_top)
        return 0;
    return error_set(err, ERR_USAGE, "Name the folder that holds the checkouts with -C.",
                     "--branch needs a git repository in %s", b->top);
}

static int add_branches_of_repos(struct branches *all, const struct branch *common,
                                 struct job_changes *changes, struct error *err)
{
    const struct overlay *overlay = &changes->overlay;
    const cJSON *repo;
    cJSON_ArrayForEach(repo, json_get(changes->job, "repos")) {
        if (!overlay_changes_folder(overlay, repo->string))
            continue;
        add_branch(all, common, changes->folder, repo->string);
        if (check_is_checkout(&all->items[all->count - 1], err) < 0)
            return -1;
    }
    for (size_t i = 0; i < tree_count(overlay->after); i++)
        if (!has_branch_for(all, tree_at(overlay->after, i)->path))
            return error_set(
                err, ERR_USAGE, "No branch was made. Name the repositories' folders after the job.",
                "%.300s is in none of the job's repositories", tree_at(overlay->after, i)->path);
    return applying_check(&(struct delivery){DELIVER_TO_BRANCH, overlay, overlay->after,
                                             &changes->pool.blobs, changes->folder},
                          err);
}

static void print_results(const struct branches *all, const struct arguments *arguments)
{
    cJSON *root = cJSON_CreateObject();
    for (size_t i = 0; i < all->count; i++) {
        const struct branch *b = &all->items[i];
        cJSON *result = b->c.count ? report(b) : NULL;
        if (result && b->folder) {
            if (!json_get(root, "repos"))
                json_set(root, "repos", cJSON_CreateObject());
            json_set(json_get(root, "repos"), b->folder, result);
        } else {
            json_merge(root, result);
            cJSON_Delete(result);
        }
    }
    if (wants_json(arguments))
        print_json(root);
    cJSON_Delete(root);
}

/* No branch is made before every repository has its commit. */
static int create_all(struct branches *all, const struct branch *common,
                      struct job_changes *changes, struct error *err)
{
    const atomic_bool *cancelled = applying_defer_signals();
    size_t commits = 0;
    for (size_t i = 0; i < all->count; i++) {
        if (commit(&all->items[i], changes, err) < 0)
            return -1;
        commits += all->items[i].c.count;
    }
    if (!commits)
        return refuse_empty(all->count ? all->items : common, err);
    if (apply_journal_check_cancelled(cancelled, err) < 0)
        return -1;
    for (size_t i = 0; i < all->count; i++)
        if (create_refs(&all->items[i], err) < 0)
            return -1;
    print_results(all, common->arguments);
    return EXIT_DONE;
}

static void branch_release(struct branch *b)
{
    if (b->scratch)
        folder_remove_at(AT_FDCWD, b->scratch);
    committing_release(&b->c);
    free(b->ref);
    free(b->parent);
    free(b->top);
    free(b->scratch);
}

int branch_create(const struct arguments *arguments, struct job_changes *changes, struct error *err)
{
    char *message = make_message(changes->job);
    struct branches all = {0};
    struct branch common = {.arguments = arguments,
                            .name = flag_text(arguments, "--branch"),
                            .c = {.pool = &changes->pool, .message = message}};
    int code = 0;
    if (destination_has_repos(&changes->overlay))
        code = add_branches_of_repos(&all, &common, changes, err);
    else
        add_branch(&all, &common, changes->top, NULL);
    if (code == 0)
        code = create_all(&all, &common, changes, err);
    for (size_t i = 0; i < all.count; i++)
        branch_release(&all.items[i]);
    free(all.items);
    free(message);
    return code;
}
