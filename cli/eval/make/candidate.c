#include "cli/eval/make/candidate.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/eval/make/message.h"
#include "cli/eval/make/scripts.h"
#include "overlay/git/read_commit.h"

#define MAX_MERGED_COMMITS 10
#define MAX_CHANGED_FILES 200

void candidate_leave_out(struct candidate *candidate, const char *format, ...)
{
    struct buf text = {0};
    va_list arguments;
    if (candidate->reason)
        return;
    va_start(arguments, format);
    buf_vprintf(&text, format, arguments);
    va_end(arguments);
    candidate->reason = buf_detach(&text);
}

static size_t count_kind(const struct candidate *c, const struct candidate_rules *rules,
                         enum file_kind kind, bool with_deleted)
{
    size_t count = 0;
    for (size_t i = 0; i < c->changes.count; i++) {
        const struct change *change = &c->changes.items[i];
        count +=
            file_kind_of(&rules->kinds, change->path) == kind && (with_deleted || change->new_mode);
    }
    return count;
}

static void check_kinds(struct candidate *c, const struct candidate_rules *rules)
{
    size_t tests = count_kind(c, rules, FILE_TEST, false);
    if (!c->changes.count)
        candidate_leave_out(c, "it changes nothing in the project's folder");
    else if (c->changes.count > MAX_CHANGED_FILES)
        candidate_leave_out(c, "it changes more than %d files", MAX_CHANGED_FILES);
    else if (!tests && !count_kind(c, rules, FILE_FIXTURE, false))
        candidate_leave_out(c, "it adds or changes no tests");
    else if (!count_kind(c, rules, FILE_CODE, true))
        candidate_leave_out(c, "it changes no code");
    else if (!tests && scripts_check_names_tests(rules->check))
        candidate_leave_out(c, "it changes fixtures, but no test to name to the check");
}

static void check_paths(struct candidate *c)
{
    for (size_t i = 0; i < c->changes.count; i++) {
        const struct change *change = &c->changes.items[i];
        if (path_problem(change->path) || !utf8_valid(change->path, strlen(change->path)))
            candidate_leave_out(c, "a task cannot have the path %s", change->path);
        else if (change->old_mode == MODE_SUBMODULE || change->new_mode == MODE_SUBMODULE)
            candidate_leave_out(c, "it changes the submodule %s", change->path);
    }
}

/* A short branch is one change, even if its tests and its fix are separate commits. */
static bool is_short_branch(const struct commits *merged)
{
    for (size_t i = 0; i < merged->count; i++)
        if (merged->items[i].parents.count != 1)
            return false;
    return merged->count <= MAX_MERGED_COMMITS;
}

static int read_merged(struct candidate *c, struct candidate_rules *rules, struct commits *merged,
                       struct error *err)
{
    if (commits_read_merged(rules->commits, c->commit, MAX_MERGED_COMMITS + 1, merged, err) < 0)
        return -1;
    if (c->commit->parents.count > 2 || !is_short_branch(merged))
        candidate_leave_out(c, "it merges more than one short branch, so its commits count singly");
    for (size_t i = 0; !c->reason && i < merged->count; i++)
        map_put(&rules->merged_by, merged->items[i].id, c->commit->id);
    return 0;
}

int candidate_examine(struct candidate *c, const struct commit *commit,
                      struct candidate_rules *rules, struct error *err)
{
    const char *merge = map_get(&rules->merged_by, commit->id);
    struct commits merged = {0};
    int result = 0;
    *c = (struct candidate){.commit = commit};
    snprintf(c->id, sizeof c->id, "%s", commit->id);
    if (merge)
        candidate_leave_out(c, "it is part of the merge %.*s", CANDIDATE_ID_DIGITS, merge);
    else if (!commit->parents.count)
        candidate_leave_out(c, "it has no parent in this clone");
    else if (commit->parents.count > 1)
        result = read_merged(c, rules, &merged, err);
    if (result == 0 && !c->reason)
        result = commits_read_changes(rules->commits, commit, &c->changes, err);
    c->text = message_task_text(commit, &merged);
    commits_release(&merged);
    check_kinds(c, rules);
    check_paths(c);
    if (!*c->text)
        candidate_leave_out(c, "its message says nothing");
    return result;
}

/* No link is followed, so a commit's paths cannot lead out of the folder. */
static int write_file(int folder, const char *path, uint32_t mode, const struct buf *content)
{
    int parent = folder_open_parent(folder, path, true), result = -1;
    if (parent >= 0 && S_ISLNK(mode))
        result = symlinkat(buf_text(content), parent, path_name(path));
    else if (parent >= 0)
        result = file_create_at(parent, path_name(path), mode & S_IXUSR ? 0777 : 0666,
                                buf_text(content), content->size);
    close_fd(&parent);
    return result;
}

/* Returns 0 too if the blob is a reason to leave the commit out. */
static int read_blob(struct candidate *c, const struct candidate_rules *rules, const char *path,
                     const char *id, struct buf *content, struct error *err)
{
    if (commits_read_blob(rules->commits, id, content, err) < 0) {
        if (err->kind != ERR_FAILED)
            return -1;
        candidate_leave_out(c, "cannot use %s: %s", path, err->cause);
    } else if (starts_with(buf_text(content), LFS_VERSION)) {
        candidate_leave_out(c, "it changes %s, which is in Git LFS", path);
    }
    return 0;
}

static int write_change(struct candidate *c, const struct candidate_rules *rules, int out,
                        const struct change *change, struct error *err)
{
    enum file_kind kind = file_kind_of(&rules->kinds, change->path);
    struct buf old = {0}, new = {0};
    char *path = xformat("%s/%s/%s", file_kind_is_hidden(kind) ? "hidden" : "solutions", c->id,
                         change->path);
    int result = read_blob(c, rules, change->path, change->new_id, &new, err);
    if (result == 0 && kind == FILE_CODE && change->old_mode)
        result = read_blob(c, rules, change->path, change->old_id, &old, err);
    if (result == 0 && !c->reason && write_file(out, path, change->new_mode, &new) < 0)
        result = error_errno(err, "cannot write %s/%s", rules->out, path);
    if (kind == FILE_CODE)
        later_copies_add_file(&c->later_copies, c->id, change->path, &old, &new);
    buf_release(&old);
    buf_release(&new);
    free(path);
    return result;
}

int candidate_write_files(struct candidate *c, const struct candidate_rules *rules,
                          struct error *err)
{
    int out = open(rules->out, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int result = out < 0 ? error_errno(err, "cannot open %s", rules->out) : 0;
    candidate_remove_files(c, rules);
    for (size_t i = 0; result == 0 && !c->reason && i < c->changes.count; i++)
        if (c->changes.items[i].new_mode)
            result = write_change(c, rules, out, &c->changes.items[i], err);
    close_fd(&out);
    return result;
}

bool candidate_has_files(const struct candidate *c, const struct candidate_rules *rules)
{
    char *path = xformat("%s/hidden/%s", rules->out, c->id);
    bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

void candidate_remove_files(const struct candidate *c, const struct candidate_rules *rules)
{
    static const char *const folders[] = {"hidden", "solutions"};
    for (size_t i = 0; i < COUNT(folders); i++) {
        char *path = xformat("%s/%s/%s", rules->out, folders[i], c->id);
        folder_remove_at(AT_FDCWD, path);
        free(path);
    }
}

/* Takes ownership of `text`, and sets nothing if that is NULL. */
static void take_string(cJSON *object, const char *key, char *text)
{
    if (text)
        json_set_string(object, key, text);
    free(text);
}

cJSON *candidate_line(const struct candidate *c, const struct candidate_rules *rules)
{
    cJSON *line = cJSON_CreateObject();
    json_set_string(line, "id", c->id);
    json_set_string(line, "task", c->text);
    json_set_string(line, "repo", rules->commits->git.folder);
    json_set_string(line, "ref", c->commit->parents.items[0]);
    if (rules->setup)
        json_set_string(line, "setup", rules->setup);

    cJSON *grade = json_set(line, "grade", cJSON_CreateObject());
    take_string(grade, "files", xformat("./hidden/%s", c->id));
    take_string(grade, "run", scripts_grader(&c->changes, &rules->kinds, rules->check));
    if (rules->timeout_s > 0)
        json_set_number(grade, "timeout_s", rules->timeout_s);

    cJSON *solution = json_set(line, "solution", cJSON_CreateObject());
    if (count_kind(c, rules, FILE_CODE, false) || count_kind(c, rules, FILE_DOCUMENT, false))
        take_string(solution, "files", xformat("./solutions/%s", c->id));
    take_string(solution, "run", scripts_solution(&c->changes, &rules->kinds));
    return line;
}

void candidate_add_line(struct buf *lines, cJSON *line)
{
    json_print(lines, line);
    buf_putc(lines, '\n');
    cJSON_Delete(line);
}

void candidate_set_later_copy(struct candidate *c, char *path)
{
    candidate_leave_out(c, "a job could read the answer in %s", path);
    c->later_copy = path;
    c->is_kept = false;
}

/* A file that the commit added may have come from elsewhere, and then says nothing of the rest. */
static bool is_copy_of_project(const struct candidate *c)
{
    for (size_t i = 0; c->later_copy && i < c->changes.count; i++) {
        const struct change *change = &c->changes.items[i];
        if (change->old_mode && streq(path_name(change->path), path_name(c->later_copy)))
            return true;
    }
    return false;
}

void candidate_inherit_later_copy(struct candidate *c, const struct candidate *newer,
                                  const struct commits *commits)
{
    if (c->reason || !is_copy_of_project(newer) ||
        !commits_is_ancestor(commits, c->commit->id, newer->commit->id))
        return;
    candidate_leave_out(c, "a job could read a later version in %s", newer->later_copy);
    c->is_kept = false;
}

void candidate_release(struct candidate *c)
{
    changes_release(&c->changes);
    buf_release(&c->later_copies.script);
    free(c->later_copy);
    free(c->reason);
    free(c->text);
}
