#include "cli/eval/make/commits.h"

#include <stdio.h>

#define MAX_BLOB_MIB 32

static void add_commit(struct commits *commits, const char *record)
{
    struct commit *commit = PUSH(commits->items, commits->count);
    size_t id_size = strcspn(record, " \n"), line_size = strcspn(record, "\n");
    char *parents = xmemdup(record + id_size, line_size - id_size);
    commit->id = xmemdup(record, id_size);
    commit->message = xstrdup(record + line_size + (record[line_size] != '\0'));
    list_split(&commit->parents, parents, ' ');
    free(parents);
}

static int read_log(struct commits *commits, const char *range, size_t max, struct error *err)
{
    struct buf text = {0};
    char *limit = xformat("--max-count=%zu", max);
    int result = git_run(&commits->git, &text, err, "log", "-z", "--no-show-signature",
                         "--no-notes", "--format=%H %P%n%B", limit, range, "--", NULL);
    for (size_t at = 0; result == 0 && at < text.size; at += strlen(text.data + at) + 1)
        add_commit(commits, text.data + at);
    buf_release(&text);
    free(limit);
    return result;
}

/* Returns the id of the commit that `ref` names, or NULL. */
static char *resolve(const struct commits *commits, const char *ref, struct error *err)
{
    struct buf id = {0};
    char *revision = xformat("%s^{commit}", ref);
    git_run(&commits->git, &id, err, "rev-parse", "-q", "--verify", "--end-of-options", revision,
            NULL);
    free(revision);
    buf_trim(&id);
    if (git_is_object_id(buf_text(&id)))
        return buf_detach(&id);
    buf_release(&id);
    error_fill(err, ERR_USAGE, "Give --ref a branch, a tag or a commit that it has.",
               "the repository has no commit named %.200s", ref);
    return NULL;
}

int commits_read(struct commits *commits, const char *folder, const char *ref, size_t max,
                 struct error *err)
{
    struct buf git_dir = {0};
    *commits = (struct commits){.git = {.folder = folder, .offline = true}};
    int result = git_run(&commits->git, &git_dir, err, "rev-parse", "--path-format=absolute",
                         "--git-common-dir", NULL);
    buf_trim(&git_dir);
    commits->git_dir = buf_detach(&git_dir);
    if (result < 0)
        return error_set(err, ERR_USAGE, "Name a git repository with -C.",
                         "cannot read the history of %s: %s", folder, err->cause);
    char *tip = resolve(commits, ref, err);
    result = tip ? read_log(commits, tip, max, err) : -1;
    free(tip);
    return result;
}

int commits_read_merged(const struct commits *commits, const struct commit *merge, size_t max,
                        struct commits *merged, struct error *err)
{
    char *range = xformat("%s..%s", merge->parents.items[0], merge->parents.items[1]);
    *merged = (struct commits){.git = commits->git};
    int result = read_log(merged, range, max, err);
    free(range);
    return result;
}

bool commits_is_ancestor(const struct commits *commits, const char *older, const char *newer)
{
    struct error is_not;
    return git_run(&commits->git, NULL, &is_not, "merge-base", "--is-ancestor", older, newer,
                   NULL) == 0;
}

void commits_release(struct commits *commits)
{
    for (size_t i = 0; i < commits->count; i++) {
        free(commits->items[i].id);
        free(commits->items[i].message);
        list_release(&commits->items[i].parents);
    }
    free(commits->items);
    free(commits->git_dir);
    *commits = (struct commits){0};
}

/* `header` is ":OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS". */
static void add_change(struct changes *changes, const char *header, const char *path)
{
    struct list fields = {0};
    list_split(&fields, header + 1, ' ');
    if (fields.count == 5) {
        struct change *change = PUSH(changes->items, changes->count);
        change->path = xstrdup(path);
        change->old_mode = (uint32_t)strtoul(fields.items[0], NULL, 8);
        change->new_mode = (uint32_t)strtoul(fields.items[1], NULL, 8);
        snprintf(change->old_id, sizeof change->old_id, "%s", fields.items[2]);
        snprintf(change->new_id, sizeof change->new_id, "%s", fields.items[3]);
    }
    list_release(&fields);
}

int commits_read_changes(const struct commits *commits, const struct commit *commit,
                         struct changes *changes, struct error *err)
{
    struct buf text = {0};
    int result = git_run(&commits->git, &text, err, "diff-tree", "-r", "-z", "--raw", "--no-abbrev",
                         "--no-renames", "--relative", commit->parents.items[0], commit->id, NULL);
    for (size_t at = 0; result == 0 && at < text.size;) {
        size_t path_at = at + strlen(text.data + at) + 1;
        if (path_at >= text.size)
            break;
        add_change(changes, text.data + at, text.data + path_at);
        at = path_at + strlen(text.data + path_at) + 1;
    }
    buf_release(&text);
    return result;
}

void changes_release(struct changes *changes)
{
    for (size_t i = 0; i < changes->count; i++)
        free(changes->items[i].path);
    free(changes->items);
    *changes = (struct changes){0};
}

static int check_blob(const struct commits *commits, const char *id, struct error *err)
{
    struct git git = commits->git;
    struct buf text = {0};
    git.input = id;
    int result = git_run(&git, &text, err, "cat-file", "--batch-check", NULL);
    const char *size = strstr(buf_text(&text), " blob ");
    if (!size && (result == 0 || err->kind == ERR_FAILED))
        result = error_set(err, ERR_FAILED, NULL, "this clone lacks its content");
    else if (size && strtoull(size + strlen(" blob "), NULL, 10) > MAX_BLOB_MIB * MIB)
        result = error_set(err, ERR_FAILED, NULL, "it is larger than %d MiB", MAX_BLOB_MIB);
    buf_release(&text);
    return result;
}

int commits_read_blob(const struct commits *commits, const char *id, struct buf *content,
                      struct error *err)
{
    if (check_blob(commits, id, err) < 0)
        return -1;
    return git_run(&commits->git, content, err, "cat-file", "blob", id, NULL);
}
