#include "cli/changes/branch_commit.h"

#include <stdarg.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/spawner.h"
#include "overlay/apply.h"

#define GIT_TIMEOUT_S 3600
#define GITLINK "160000"

/* If reins runs inside a git hook, these variables would point git at another repository. */
static const char git_command[] =
    "env -u GIT_DIR -u GIT_WORK_TREE -u GIT_INDEX_FILE -u GIT_OBJECT_DIRECTORY -u GIT_COMMON_DIR";
/* These settings describe the user's work tree and index, not the temporary ones. */
static const char scratch_settings[] =
    "-c core.sparseCheckout=false -c index.sparse=false -c core.splitIndex=false"
    " -c core.fsmonitor=false -c core.fileMode=true -c core.symlinks=true -c core.ignoreStat=false"
    " -c core.safecrlf=false -c core.hooksPath=/dev/null";

/* One repository, with a temporary index and work tree. */
struct repository {
    struct committing *c;
    const char *top;
    char *git_folder, *work, *index;
    char *head;            /* the last commit made, or the parent */
    struct map files;      /* the parent's */
    struct map submodules; /* path to commit */
    struct error *err;
};

static int run_git(struct list *argv, va_list words, struct spawn_io *io, struct error *err)
{
    for (const char *word; (word = va_arg(words, const char *));)
        list_add(argv, word);
    io->timeout_s = GIT_TIMEOUT_S;
    int result = spawn_and_wait(
        &(struct spawn){.argv = argv, .env = &(struct list){0}, .inherit_env = true}, io, err);
    if (result < 0 && io->errors.size)
        error_fill(err, ERR_FAILED, "No branch was made. Fix the cause, and apply again.",
                   "git failed: %s", io->errors.data);
    buf_release(&io->errors);
    list_release(argv);
    return result;
}

static struct list checkout_command(const char *folder)
{
    struct list argv = {0};
    list_split(&argv, git_command, ' ');
    list_add_all(&argv, "git", "-C", folder, NULL);
    return argv;
}

__attribute__((sentinel)) static int checkout_git(const char *folder, struct spawn_io *io,
                                                  struct error *err, ...)
{
    struct list argv = checkout_command(folder);
    va_list words;
    va_start(words, err);
    int result = run_git(&argv, words, io, err);
    va_end(words);
    return result;
}

char *branch_git(const char *folder, struct error *err, ...)
{
    struct list argv = checkout_command(folder);
    struct spawn_io io = {0};
    va_list words;
    va_start(words, err);
    int result = run_git(&argv, words, &io, err);
    va_end(words);
    buf_resize(&io.output, io.output.size - ends_with(buf_text(&io.output), "\n"));
    char *output = result < 0 ? NULL : buf_detach(&io.output);
    spawn_io_release(&io);
    return output;
}

/* `input` and `output` may be NULL. */
__attribute__((sentinel)) static int scratch_git(const struct repository *r,
                                                 const struct buf *input, struct buf *output, ...)
{
    struct list argv = {0};
    struct spawn_io io = {.input = input ? input->data : NULL,
                          .input_size = input ? input->size : 0};
    va_list words;
    list_split(&argv, git_command, ' ');
    list_take(&argv, xformat("GIT_INDEX_FILE=%s", r->index));
    list_add_all(&argv, "git", "-C", r->work, "--git-dir", r->git_folder, "--work-tree", r->work,
                 NULL);
    list_split(&argv, scratch_settings, ' ');
    va_start(words, output);
    int result = run_git(&argv, words, &io, r->err);
    va_end(words);
    if (output) {
        buf_release(output);
        *output = io.output;
        io.output = (struct buf){0};
    }
    spawn_io_release(&io);
    return result;
}

/* Each entry is "MODE ID STAGE\tPATH". */
static int read_parent(struct repository *r)
{
    struct buf listed = {0};
    int result = scratch_git(r, NULL, NULL, "read-tree", r->head ? r->head : "--empty", NULL);
    if (result == 0)
        result = scratch_git(r, NULL, &listed, "ls-files", "--stage", "-z", NULL);
    for (size_t at = 0; result == 0 && at < listed.size; at += strlen(listed.data + at) + 1) {
        const char *entry = listed.data + at, *tab = strchr(entry, '\t');
        const char *id = entry + sizeof GITLINK;
        if (tab && starts_with(entry, GITLINK))
            map_put(&r->submodules, tab + 1, xmemdup(id, strcspn(id, " ")));
        else if (tab)
            map_add(&r->files, tab + 1);
    }
    buf_release(&listed);
    return result;
}

static bool is_in_submodule(const struct repository *r, const char *path)
{
    MAP_EACH(item, &r->submodules)
        if (path_inside(path, item->key))
            return true;
    return false;
}

/* Returns the entries in `submodule`, with paths that start there. If that is NULL, returns the
 * entries that are in no submodule. */
static struct tree *part_of(const struct repository *r, const struct tree *tree,
                            const char *submodule)
{
    struct tree_builder builder = {0};
    for (size_t i = 0; i < tree_count(tree); i++) {
        const struct entry *entry = tree_at(tree, i);
        const char *path = submodule ? path_inside(entry->path, submodule) : entry->path;
        if (path && *path && (submodule || !is_in_submodule(r, path)))
            tree_add(&builder, path, entry);
    }
    return tree_build(&builder);
}

static struct overlay part_of_overlay(const struct repository *r, const struct overlay *overlay,
                                      const char *submodule)
{
    return (struct overlay){.before = part_of(r, overlay->before, submodule),
                            .after = part_of(r, overlay->after, submodule)};
}

static void drop_paths(struct overlay *overlay, const struct map *paths)
{
    struct tree **sides[] = {&overlay->before, &overlay->after};
    for (size_t side = 0; side < COUNT(sides); side++) {
        const struct tree *tree = *sides[side];
        struct tree_builder builder = {0};
        for (size_t i = 0; i < tree_count(tree); i++)
            if (!map_get(paths, tree_at(tree, i)->path))
                tree_add(&builder, tree_at(tree, i)->path, tree_at(tree, i));
        tree_set(sides[side], tree_build(&builder));
    }
}

static void note_path(const struct repository *r, struct list *names, const char *path)
{
    char *whole = path_join(path_inside(r->top, r->c->top), path);
    list_add_once(names, whole);
    free(whole);
}

/* Adds those of `paths` that the user's checkout ignores and does not track. */
static int find_ignored(const struct repository *r, const struct list *paths, struct map *ignored)
{
    enum { SOURCE, LINE, PATTERN, PATH, FIELDS };
    struct buf input = {0};
    for (size_t i = 0; i < paths->count; i++) {
        buf_printf(&input, "./%s",
                   paths->items[i]); /* git would read a leading colon as pathspec magic */
        buf_putc(&input, '\0');
    }
    struct spawn_io io = {.input = input.data, .input_size = input.size};
    int result = checkout_git(r->top, &io, r->err, "check-ignore", "--verbose", "--non-matching",
                              "-z", "--stdin", NULL);
    size_t field = 0;
    for (size_t at = 0; at < io.output.size && field < paths->count * FIELDS; field++) {
        const char *text = io.output.data + at;
        if (field % FIELDS == PATTERN && *text && *text != '!')
            map_add(ignored, paths->items[field / FIELDS]);
        at += strlen(text) + 1;
    }
    spawn_io_release(&io);
    buf_release(&input);
    /* git also exits 1 if nothing is ignored. */
    return field == paths->count * FIELDS ? 0 : result;
}

static int drop_ignored(const struct repository *r, struct overlay *overlay,
                        const struct list *paths)
{
    struct map ignored = {0};
    int result = paths->count ? find_ignored(r, paths, &ignored) : 0;
    MAP_EACH(item, &ignored)
        note_path(r, &r->c->ignored, item->key);
    drop_paths(overlay, &ignored);
    map_release(&ignored, NULL);
    return result;
}

/* An ignored file that the job found in its base, such as an included .env, is the user's own. One
 * that the job added is its work. */
static int drop_ignored_of_base(const struct repository *r, struct overlay *overlay)
{
    struct list untracked = {0};
    for (size_t i = 0; i < tree_count(overlay->after); i++) {
        const char *path = tree_at(overlay->after, i)->path;
        if (tree_find(overlay->before, path) && !map_get(&r->files, path))
            list_add(&untracked, path);
    }
    int result = drop_ignored(r, overlay, &untracked);
    list_release(&untracked);
    return result;
}

/* Returns the paths, each followed by a NUL. `only` is a set to choose from, or NULL for all. */
static struct buf path_list(const struct tree *tree, const struct map *only)
{
    struct buf paths = {0};
    for (size_t i = 0; i < tree_count(tree); i++)
        if (!only || map_get(only, tree_at(tree, i)->path))
            buf_add(&paths, tree_at(tree, i)->path, strlen(tree_at(tree, i)->path) + 1);
    return paths;
}

/* A file of the base commit that the job's base lacked, as outside a sparse checkout, is an
 * addition in the overlay. It is not checked out, so the job's file replaces it. */
static int check_out(const struct repository *r, const struct overlay *overlay)
{
    struct tree_builder builder = {0};
    for (size_t i = 0; i < tree_count(overlay->after); i++) {
        const char *path = tree_at(overlay->after, i)->path;
        if (!r->c->is_on_base || r->c->may_be_committed || tree_find(overlay->before, path))
            tree_add(&builder, path, NULL);
    }
    struct tree *wanted = tree_build(&builder);
    struct buf paths = path_list(wanted, &r->files);
    tree_drop(wanted);
    int result = scratch_git(r, &paths, NULL, "checkout-index", "-z", "--stdin", NULL);
    buf_release(&paths);
    return result;
}

static int apply_and_stage(const struct repository *r, const struct overlay *overlay)
{
    struct apply_report report = {0};
    struct buf paths = path_list(overlay->after, NULL);
    int result =
        apply_overlay(r->work, overlay, r->c->pool, &(struct apply_options){0}, &report, r->err);
    if (result == 0)
        result = scratch_git(r, &paths, NULL, "update-index", "--add", "--remove", "--replace",
                             "-z", "--stdin", NULL);
    apply_report_release(&report);
    buf_release(&paths);
    return result;
}

/* Returns 1 if it made a commit, 0 if the index has nothing new, or -1. */
static int commit_index(struct repository *r, const char *message)
{
    struct buf tree = {0}, old_tree = {0}, id = {0};
    char *old = r->head ? xformat("%s^{tree}", r->head) : NULL;
    int result = scratch_git(r, NULL, &tree, "write-tree", "--missing-ok", NULL);
    if (result == 0 && old)
        result = scratch_git(r, NULL, &old_tree, "rev-parse", old, NULL);
    if (result == 0 && !streq(tree.data, old_tree.data)) {
        buf_trim(&tree);
        result = scratch_git(r, NULL, &id, "commit-tree", tree.data, "-m", message,
                             r->head ? "-p" : NULL, r->head, NULL);
        if (result == 0)
            result = 1;
        buf_trim(&id);
        string_set(&r->head, id.data);
    }
    buf_release(&tree);
    buf_release(&old_tree);
    buf_release(&id);
    free(old);
    return result;
}

static int find_conflicts(const struct repository *r, const struct overlay *overlay,
                          struct list *conflicts)
{
    struct apply_report report = {0};
    int result = apply_overlay(r->work, overlay, r->c->pool, &(struct apply_options){.check = true},
                               &report, r->err);
    list_extend(conflicts, &report.conflicts);
    apply_report_release(&report);
    return result < 0 && r->err->kind != ERR_CONFLICT ? -1 : 0;
}

static int drop_superseded(const struct repository *r, struct overlay *overlay)
{
    struct list conflicts = {0};
    struct map superseded = {0};
    int result = find_conflicts(r, overlay, &conflicts);
    for (size_t i = 0; i < conflicts.count; i++) {
        if (map_get(&r->files, conflicts.items[i])) {
            map_add(&superseded, conflicts.items[i]);
            note_path(r, &r->c->superseded, conflicts.items[i]);
        }
    }
    drop_paths(overlay, &superseded);
    map_release(&superseded, NULL);
    list_release(&conflicts);
    return result;
}

/* Where the job's change cannot be separated from the uncommitted work under it, that work gets a
 * commit of its own, so that the last commit is the job's change alone. What the user wrote into an
 * ignored file from an earlier round is never committed. */
static int commit_uncommitted(struct repository *r, struct overlay *overlay)
{
    struct list conflicts = {0};
    struct tree_builder builder = {0};
    int result = find_conflicts(r, overlay, &conflicts);
    if (result == 0)
        result = drop_ignored(r, overlay, &conflicts);
    for (size_t i = 0; i < conflicts.count; i++) {
        const char *path = conflicts.items[i];
        if (tree_find(overlay->after, path))
            tree_add(&builder, path, tree_find(overlay->before, path));
    }
    struct overlay base = {.after = tree_build(&builder), .plain = true};
    if (result == 0 && base.after)
        result = apply_and_stage(r, &base);
    if (result == 0 && base.after)
        result = commit_index(r, "Uncommitted work that the next commit builds on");
    for (size_t i = 0; result > 0 && i < tree_count(base.after); i++)
        note_path(r, &r->c->uncommitted, tree_at(base.after, i)->path);
    overlay_release(&base);
    list_release(&conflicts);
    return MIN(result, 0);
}

static int commit_repository(struct committing *c, const char *top, const char *parent,
                             const struct overlay *overlay, struct error *err);

static int commit_submodule(const struct repository *r, const char *path, const char *parent,
                            const struct overlay *overlay)
{
    struct committing *c = r->c;
    char *top = path_join(r->top, path), *marker = path_join(top, ".git");
    int result;
    if (access(marker, F_OK) < 0)
        result = error_set(r->err, ERR_USAGE,
                           "No branch was made. Run `git submodule update --init` first.",
                           "the job changed the submodule %s, which is not checked out", top);
    else
        result = commit_repository(c, top, parent, overlay, r->err);
    if (result > 0)
        result = scratch_git(r, NULL, NULL, "update-index", "--cacheinfo", GITLINK,
                             c->commits[c->count - 1].id, path, NULL);
    free(marker);
    free(top);
    return result;
}

static int stage_submodules(const struct repository *r, const struct overlay *overlay)
{
    int result = 0;
    MAP_EACH(item, &r->submodules) {
        struct overlay part = part_of_overlay(r, overlay, item->key);
        if (result == 0 && part.after)
            result = commit_submodule(r, item->key, item->value, &part);
        overlay_release(&part);
    }
    return result;
}

static int stage_own(struct repository *r, struct overlay *own)
{
    if (drop_ignored_of_base(r, own) < 0 || check_out(r, own) < 0)
        return -1;
    if (r->c->may_be_committed && drop_superseded(r, own) < 0)
        return -1;
    if (r->c->is_on_base && commit_uncommitted(r, own) < 0)
        return -1;
    return apply_and_stage(r, own);
}

/* Appends the new commit to the list, and drops an older one of the same repository. */
static void note_commit(const struct repository *r, const struct tree *changes)
{
    struct committing *c = r->c;
    size_t kept = 0;
    for (size_t i = 0; i < c->count; i++) {
        if (streq(c->commits[i].top, r->top)) {
            free(c->commits[i].top);
            free(c->commits[i].id);
        } else {
            c->commits[kept++] = c->commits[i];
        }
    }
    c->count = kept;
    *PUSH(c->commits, c->count) = (struct new_commit){xstrdup(r->top), xstrdup(r->head)};
    for (size_t i = 0; i < tree_count(changes); i++) {
        char *path = path_join(r->top, tree_at(changes, i)->path);
        map_add(&c->changed, path);
        free(path);
    }
}

static int commit_all(struct repository *r, const struct overlay *overlay)
{
    if (folder_make(r->work, 0700, r->err) < 0 || read_parent(r) < 0)
        return -1;
    struct overlay own = part_of_overlay(r, overlay, NULL);
    int result = -1;
    if (stage_own(r, &own) == 0 && stage_submodules(r, overlay) >= 0)
        result = commit_index(r, r->c->message);
    if (result > 0)
        note_commit(r, own.after);
    overlay_release(&own);
    return result;
}

static int commit_repository(struct committing *c, const char *top, const char *parent,
                             const struct overlay *overlay, struct error *err)
{
    size_t number = c->repositories++;
    struct repository r = {.c = c,
                           .top = top,
                           .git_folder =
                               branch_git(top, err, "rev-parse", "--absolute-git-dir", NULL),
                           .work = xformat("%s/work-%zu", c->scratch, number),
                           .index = xformat("%s/index-%zu", c->scratch, number),
                           .head = xstrdup(parent),
                           .err = err};
    int result = r.git_folder ? commit_all(&r, overlay) : -1;
    free(r.git_folder);
    free(r.work);
    free(r.index);
    free(r.head);
    map_release(&r.files, NULL);
    map_release(&r.submodules, free);
    return result;
}

int branch_commit(struct committing *c, const char *parent, const struct overlay *overlay,
                  struct error *err)
{
    return commit_repository(c, c->top, parent, overlay, err);
}

void committing_release(struct committing *c)
{
    for (size_t i = 0; i < c->count; i++) {
        free(c->commits[i].top);
        free(c->commits[i].id);
    }
    free(c->commits);
    list_release(&c->uncommitted);
    list_release(&c->ignored);
    list_release(&c->superseded);
    map_release(&c->changed, NULL);
}
