#include "actors/publish/replay.h"

#include "actors/publish/commit_message.h"
#include "actors/publish/delivery_checks.h"
#include "base/credential_files.h"
#include "base/text.h"
#include "config/secret_cache.h"
#include "overlay/blob_reader.h"
#include "overlay/git/rules.h"
#include "overlay/workflows.h"
#include "store/job/delivery_notes.h"
#include "store/job/model_commits.h"

/* A step fails with ERR_CONFLICT if the commits cannot be kept. */
struct replay {
    const struct publish_context *p;
    struct blobs *blobs;
    const struct map *uncommitted;
    git_commit *tip;
    git_index *index; /* the tip's files */
    struct view view; /* the same, as changes to the job's base */
    struct error *err;
};

int replay_write_commit(const struct publish_context *p, const git_commit *parent,
                        const git_oid *tree_id, const char *text, git_commit **commit,
                        struct error *err)
{
    git_repository *repository = git_commit_owner(parent);
    git_oid id;
    git_tree *tree = NULL;
    git_signature *signature = NULL;
    char *message = xformat("%s\n\n%s", text, p->trailers);
    bool written = git_tree_lookup(&tree, repository, tree_id) == 0 &&
                   git_signature_new(&signature, "reins", COMMITTER_EMAIL, p->created, 0) == 0 &&
                   git_commit_create_v(&id, repository, NULL, signature, signature, NULL, message,
                                       tree, 1, parent) == 0 &&
                   git_commit_lookup(commit, repository, &id) == 0;
    git_signature_free(signature);
    git_tree_free(tree);
    free(message);
    return written ? 0 : libgit2_error(err, "write the commit");
}

static int refuse_path(const struct replay *r, const char *path, const char *why)
{
    return error_set(r->err, ERR_CONFLICT, NULL, "one changes %.300s, which %s", path, why);
}

/* The sandbox has only a stand-in for a filter, and its LFS objects are gone. */
static int check_filters(const struct replay *r, const struct view *view,
                         const struct tree *changes)
{
    struct git_rules rules = {.view = *view,
                              .repositories = json_get(r->p->state.base, "repositories"),
                              .blobs = r->blobs};
    int result = 0;
    for (size_t i = 0; result == 0 && i < tree_count(changes); i++) {
        const struct entry *file = tree_at(changes, i);
        result = git_rules_seek(&rules, file->path, r->err);
        if (result == 0 && entry_exists(file) && git_rules_filter(&rules, file->path))
            result = refuse_path(r, file->path, "goes through a git filter");
    }
    git_rules_release(&rules);
    return result;
}

/* A person who publishes has reviewed only the last version of a workflow. */
static int check_workflows(const struct replay *r, const struct view *view)
{
    struct list paths = {0};
    int result = 0;
    workflows_list_changed(view, r->p->prefix, r->blobs, &paths);
    for (size_t i = 0; result == 0 && i < paths.count; i++)
        if (!list_has(&r->p->workflows, paths.items[i]) ||
            !entry_same(view_find(view, paths.items[i]),
                        view_find(&r->p->state.view, paths.items[i])))
            result =
                refuse_path(r, paths.items[i], "defines CI, in a way that the last commit lacks");
    list_release(&paths);
    return result;
}

static int check_replaced_file(const struct replay *r, struct git_rules *last_rules,
                               const struct entry *file)
{
    bool is_new = !tree_find(r->view.base, file->path);
    bool is_gone = is_new && !view_find(&last_rules->view, file->path);
    if (git_rules_seek(last_rules, file->path, r->err) < 0)
        return -1;
    if (is_gone && git_rules_ignore(last_rules, file->path))
        return refuse_path(r, file->path, "git ignores in the end");
    int found = blob_reader_search(blobs_open(r->blobs, &file->hash, file->size, r->err),
                                   CREDENTIAL_OVERLAP, credential_content, r->err);
    if (found > 0 || credential_path(file->path))
        return refuse_path(r, file->path, "may hold a credential that the last commit lacks");
    return found;
}

/* No diff of the whole job shows a version that a later commit replaces. The model may have taken
 * it back because it should never have been committed. */
static int check_replaced_files(const struct replay *r, const struct tree *changes)
{
    const struct job_state *state = &r->p->state;
    struct git_rules rules = {.view = state->view,
                              .repositories = json_get(state->base, "repositories"),
                              .blobs = r->blobs};
    int result = 0;
    for (size_t i = 0; result == 0 && i < tree_count(changes); i++) {
        const struct entry *file = tree_at(changes, i);
        if (entry_exists(file) && !entry_same(file, view_find(&state->view, file->path)))
            result = check_replaced_file(r, &rules, file);
    }
    git_rules_release(&rules);
    return result;
}

static int check_delivery(const struct replay *r, const struct view *view,
                          const struct tree *changes)
{
    struct job_state then = r->p->state; /* borrows everything */
    then.view = *view;
    struct overlay overlay = overlay_of_view(view, NULL);
    struct delivery delivery = {
        .kind = DELIVER_TO_REMOTE, .overlay = &overlay, .files = changes, .blobs = r->blobs};
    int result = delivery_notes_add(&overlay, &then, r->blobs, r->err);
    if (result == 0)
        result = delivery_check(&delivery, r->err);
    overlay_release(&overlay);
    return result;
}

/* Adding a file silently drops the entries that are in its way, which the count shows. */
static int add_file(const struct replay *r, const struct entry *file, const char *full)
{
    struct buf content = {0};
    git_index_entry entry = {.mode = file->mode, .path = full};
    size_t expected = git_index_entrycount(r->index) + !git_index_get_bypath(r->index, full, 0);
    int result = r->blobs->get(r->blobs, &file->hash, &content, r->err);
    if (result == 0 && git_blob_create_from_buffer(&entry.id, git_commit_owner(r->tip),
                                                   buf_text(&content), content.size) < 0)
        result = libgit2_error(r->err, "add a file to a commit");
    if (result == 0 &&
        (git_index_add(r->index, &entry) < 0 || git_index_entrycount(r->index) != expected))
        result = refuse_path(r, file->path, "git cannot add there");
    buf_release(&content);
    return result;
}

static int apply_change(const struct replay *r, const struct entry *file)
{
    char *full = xformat("%s%s", r->p->prefix, file->path);
    bool is_committed = git_index_get_bypath(r->index, full, 0) != NULL;
    int result = 0;
    if (map_get(r->uncommitted, file->path))
        result = refuse_path(r, file->path, "had uncommitted work");
    else if (is_committed != (view_find(&r->view, file->path) != NULL))
        result = refuse_path(r, file->path, "the job did not have as the commit has it");
    else if (entry_exists(file))
        result = add_file(r, file, full);
    else if (git_index_remove(r->index, full, 0) < 0)
        result = libgit2_error(r->err, "take a file out of a commit");
    free(full);
    return result;
}

/* Deletions come first, because they may free a path for another file. */
static int apply_changes(const struct replay *r, const struct tree *changes)
{
    for (int adding = 0; adding < 2; adding++)
        for (size_t i = 0; i < tree_count(changes); i++)
            if (entry_exists(tree_at(changes, i)) == adding &&
                apply_change(r, tree_at(changes, i)) < 0)
                return -1;
    return 0;
}

static int advance_tip(struct replay *r, const char *message)
{
    struct buf text = {0};
    git_oid tree;
    git_commit *commit = NULL;
    if (git_index_write_tree_to(&tree, r->index, git_commit_owner(r->tip)) < 0)
        return libgit2_error(r->err, "write a commit");
    commit_message_add(&text, message);
    int result;
    if (secrets_found(message, strlen(message)) || secrets_found(buf_text(&text), text.size))
        result = error_set(r->err, ERR_CONFLICT, NULL, "a message holds a secret");
    else
        result = replay_write_commit(r->p, r->tip, &tree, text.size ? text.data : r->p->subject,
                                     &commit, r->err);
    if (result == 0) {
        git_commit_free(r->tip);
        r->tip = commit;
    }
    buf_release(&text);
    return result;
}

/* A new sandbox lacks the earlier commits, so the model may commit the same work again. Only what
 * is new counts, and a commit with nothing new is left out unless it was meant to be empty. */
static int replay_commit(struct replay *r, const cJSON *commit)
{
    struct tree *recorded = tree_from_json(json_get(commit, "changes"));
    struct view next = view_copy(&r->view);
    view_apply(&next, recorded);
    struct tree *changes = view_difference(&r->view, &next);
    int result = 0;
    if (tree_count(changes) || !tree_count(recorded)) {
        bool is_done = check_delivery(r, &next, changes) == 0 &&
                       check_replaced_files(r, changes) == 0 &&
                       check_filters(r, &next, changes) == 0 && check_workflows(r, &next) == 0 &&
                       apply_changes(r, changes) == 0 &&
                       advance_tip(r, json_string(commit, "message", "")) == 0;
        result = is_done ? 0 : -1;
    }
    view_release(&r->view);
    r->view = next;
    tree_drop(changes);
    tree_drop(recorded);
    return result;
}

static int replay_all(struct replay *r, git_commit *base, const cJSON *commits)
{
    git_tree *tree = NULL;
    const cJSON *commit;
    bool is_open = git_commit_dup(&r->tip, base) == 0 && git_commit_tree(&tree, base) == 0 &&
                   git_index_new(&r->index) == 0 && git_index_read_tree(r->index, tree) == 0;
    git_tree_free(tree);
    if (!is_open)
        return libgit2_error(r->err, "read the base commit");
    cJSON_ArrayForEach(commit, commits) {
        if (r->p->cancelled && *r->p->cancelled)
            return error_set(r->err, ERR_CANCELLED, NULL, "cancelled");
        if (replay_commit(r, commit) < 0)
            return -1;
    }
    return 0;
}

static void warn_of_one_commit(struct publish_context *p, const char *why)
{
    struct buf text = {0};
    buf_puts(&text, "the model's commits were joined into one: ");
    text_one_line(&text, why, 500);
    secrets_redact(text.data, text.size);
    list_take(&p->warnings, buf_detach(&text));
}

static void warn_of_only_files(struct publish_context *p)
{
    struct list texts = {0};
    model_commits_list_only_files(p->state.commits, p->folder, p->is_ahead_of_base, &texts);
    for (size_t i = 0; i < texts.count; i++)
        list_take(&p->warnings,
                  xformat("the pull request has only the files of %s", texts.items[i]));
    list_release(&texts);
}

int replay_commits(struct publish_context *p, git_commit *base, const struct map *uncommitted,
                   git_commit **last, struct error *err)
{
    struct replay r = {.p = p,
                       .blobs = &p->request->store->blobs,
                       .uncommitted = uncommitted,
                       .view.base = tree_retain(p->state.view.base),
                       .err = err};
    cJSON *commits = cJSON_CreateArray();
    const char *problem =
        model_commits_list(p->state.commits, p->folder, p->is_ahead_of_base, commits);
    int result = !problem && commits->child ? replay_all(&r, base, commits) : 0;
    if (result < 0 && err->kind == ERR_CONFLICT) {
        problem = err->cause;
        result = 0;
    }
    if (problem)
        warn_of_one_commit(p, problem);
    warn_of_only_files(p);
    *last = result == 0 && !problem ? r.tip : NULL;
    if (!*last)
        git_commit_free(r.tip);
    git_index_free(r.index);
    view_release(&r.view);
    cJSON_Delete(commits);
    return result;
}
