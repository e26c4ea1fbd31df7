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
#include "overlay/apply_journal.h"

#define MAX_SUBJECT 72

struct branch {
    const struct arguments *arguments;
    const char *name;
    char *ref, *parent;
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

/* The empty old value makes git refuse a branch that exists. */
static int create_refs(const struct branch *b, struct error *err)
{
    const struct committing *c = &b->c;
    for (size_t i = 0; i < c->count; i++)
        if (check_free(b, c->commits[i].top, err) < 0)
            return -1;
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

static void print_result(const struct branch *b, size_t changed)
{
    const struct committing *c = &b->c;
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
    if (wants_json(b->arguments))
        print_json(root);
    else
        print_summary(b, changed, &submodules);
    cJSON_Delete(root);
    list_release(&submodules);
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

static int commit(struct branch *b, struct job_changes *changes, struct error *err)
{
    const atomic_bool *cancelled = applying_defer_signals();
    choose_parent(b, json_string(changes->job, "base_commit", NULL));
    if (commit_overlays(b, changes, err) < 0) {
        if (err->kind == ERR_CONFLICT)
            error_remedy(err, "No branch was made. Fetch the job's base commit, or apply without "
                              "--branch and with --markers.");
        return -1;
    }
    list_sort(&b->c.ignored);
    if (!b->c.count)
        return refuse_empty(b, err);
    if (apply_journal_check_cancelled(cancelled, err) < 0 || create_refs(b, err) < 0)
        return -1;
    print_result(b, b->c.changed.count);
    return EXIT_DONE;
}

int branch_create(const struct arguments *arguments, struct job_changes *changes, struct error *err)
{
    const char *name = flag_text(arguments, "--branch");
    char *message = make_message(changes->job);
    struct branch b = {.arguments = arguments,
                       .name = name,
                       .ref = xformat("refs/heads/%s", name),
                       .c = {.pool = &changes->pool, .message = message, .top = changes->top}};
    char *scratch = check_usage(&b, err) < 0 ? NULL : folder_make_temporary(err);
    b.c.scratch = scratch;
    int code = scratch ? commit(&b, changes, err) : -1;
    if (scratch)
        folder_remove_at(AT_FDCWD, scratch);
    committing_release(&b.c);
    free(b.ref);
    free(b.parent);
    free(scratch);
    free(message);
    return code;
}
