#include "actors/job/vms/lost_work.h"

#include "actors/job/internal.h"
#include "actors/job/vms/commits.h"
#include "actors/job/vms/dropped.h"
#include "base/embed.h"
#include "base/mnt.h"
#include "base/path.h"
#include "base/text.h"

#define SEARCH_TIMEOUT_S 300
#define MAX_FINDINGS 100

EMBED(embedded_lost_work, "actors/job/vms/lost_work.sh");

static bool is_still_left_out(const struct job_state *state, const char *path)
{
    for (size_t i = 0; i < state->left_out.count; i++)
        if (path_inside(path, state->left_out.items[i]))
            return true;
    return false;
}

static void list_ignored_files(const struct job_state *state, struct list *paths)
{
    for (size_t i = 0; i < state->dropped.count; i++) {
        const char *entry = state->dropped.items[i];
        if (*entry == LEFT_OUT_IGNORED && !ends_with(entry, "/") &&
            is_still_left_out(state, entry + 1))
            list_add(paths, entry + 1);
    }
}

static void add_workspace_check(struct buf *script, const cJSON *repos)
{
    const cJSON *repo;
    buf_puts(script, "check_workspace");
    cJSON_ArrayForEach(repo, repos) {
        buf_putc(script, ' ');
        buf_shell_word(script, repo->string);
        buf_puts(script, *repo->string ? "/" : "");
    }
    buf_putc(script, '\n');
}

bool lost_work_search_vm(struct job *job, const char *vm_name)
{
    const struct vm_sync_state *vm = map_get(&job->state.vms, vm_name);
    const char *prefix = json_string(job->state.base, "prefix", "");
    struct list ignored = {0};
    struct buf script = {0};
    list_ignored_files(&job->state, &ignored);
    if (!vm || !vms_has(&job->vms, vm_name) || state_has_only_mnt(&job->state, &job->agent) ||
        (!vm->git_used && !ignored.count)) {
        list_release(&ignored);
        return false;
    }
    commits_add_limits(job, &script);
    buf_puts(&script, "prefix=");
    buf_shell_word(&script, prefix);
    buf_printf(&script, "%s\n%s", *prefix ? "/" : "", embedded_lost_work);
    if (vm->git_used)
        add_workspace_check(&script, json_get(job->state.base, "repos"));
    buf_puts(&script, "save_ignored_files");
    for (size_t i = 0; i < ignored.count; i++) {
        buf_putc(&script, ' ');
        buf_shell_word(&script, ignored.items[i]);
    }
    struct vm_call *call = vms_new_call(job, CALL_RUN);
    call->flags = CALL_CLEAN_SHELL | CALL_NO_INIT | CALL_FETCH_PATCHES;
    call->timeout_s = SEARCH_TIMEOUT_S;
    call->script = buf_detach(&script);
    job_await(job, actor_ask(&job->actor, vms_get(job, vm_name), &vm_run, call));
    list_release(&ignored);
    return true;
}

static bool base_has_content(const struct tree *base, const struct entry *file)
{
    for (size_t i = 0; i < tree_count(base); i++)
        if (hash_equal(&tree_at(base, i)->hash, &file->hash))
            return true;
    return false;
}

/* A file in the form in which git stores it, such as an LFS pointer or encrypted text, must not
 * replace the user's data. Content that the base has too is kept: the model may have moved it. */
static void revert_stored_form(struct job *job, const char *path)
{
    const struct view *view = &job->state.view;
    const struct entry *change = tree_find(view->changes, path);
    struct tree_builder reverted = {0};
    if (!entry_exists(change) || base_has_content(view->base, change))
        return;
    tree_add(&reverted, path, tree_find(view->base, path));
    struct tree *changes = tree_build(&reverted);
    cJSON *event = saved_event_new(path);
    saved_event_add(event, SAVED_STORED_FORM, path, NULL);
    json_set(event, "changes", tree_to_json(changes));
    job_record(job, EVENT_SAVED, event);
    tree_drop(changes);
}

static void add_finding(struct job *job, cJSON *event, char *line, const struct tree *patches)
{
    const char *kind_name = strsep(&line, "\t"), *name = strsep(&line, "\t");
    enum saved_kind kind = saved_kind_parse(kind_name);
    if (line && streq(kind_name, "commits"))
        commits_take_finding(job, line, tree_find(patches, name));
    else if (line && kind == SAVED_STORED_FORM)
        revert_stored_form(job, line);
    else if (line && (kind == SAVED_GIT_WORK || kind == SAVED_IGNORED || kind == SAVED_UNDONE) &&
             cJSON_GetArraySize(json_get(event, "items")) < MAX_FINDINGS)
        saved_event_add(event, kind, line, tree_find(patches, name));
}

void lost_work_record_findings(struct job *job, const char *vm_name, const struct vm_call *call)
{
    struct list lines = {0};
    if (call->ending & DONE_TIMED_OUT) {
        lost_work_record_failed_scan(job, vm_name, "git did not answer in time");
        return;
    }
    cJSON *event = saved_event_new(json_string(call->report, "lease", ""));
    list_split(&lines, buf_text(&call->head), '\n');
    for (size_t i = 0; i < lines.count; i++)
        add_finding(job, event, lines.items[i], call->changes);
    if (json_get(event, "items")->child || job->state.saved_work.count)
        job_record(job, EVENT_SAVED, event);
    else
        cJSON_Delete(event);
    list_release(&lines);
}

void lost_work_record_failed_scan(struct job *job, const char *vm_name, const char *cause)
{
    const struct vm_sync_state *vm = map_get(&job->state.vms, vm_name);
    char *warning = xformat(SCAN_FAILED " (%s), so the overlay lacks whatever "
                                        "was written after the last command, or left in git there",
                            cause);
    job_record_text(job, EVENT_WARNING, warning);
    if (vm && (vm->git_used || vm->is_busy)) {
        cJSON *event = saved_event_new(NULL);
        saved_event_add(event, SAVED_UNKNOWN, cause, NULL);
        job_record(job, EVENT_SAVED, event);
    }
    free(warning);
}

/* Returns the changes to files that a process is still writing. */
static struct tree *unfinished_changes(const struct job_state *state)
{
    struct tree_builder found = {0};
    MAP_EACH(item, &state->vms) {
        const struct list *writing = &((const struct vm_sync_state *)item->value)->writing;
        for (size_t i = 0; i < writing->count; i++) {
            const struct entry *change = tree_find(state->view.changes, writing->items[i]);
            if (entry_exists(change) && !mnt_has(change->path))
                tree_add(&found, change->path, change);
        }
    }
    return tree_build(&found);
}

static void describe_git_work(struct buf *text, const struct saved_work *work)
{
    for (size_t i = 0; i < work->count; i++) {
        const struct saved_item *item = &work->items[i];
        /* An item with no source is a subagent's, and the result of its call has reported it. */
        if (item->is_from_earlier_round || !item->source)
            continue;
        if (item->kind == SAVED_GIT_WORK)
            buf_printf(text, "- The workspace's files lack the changes in %s.\n", item->what);
        else if (item->kind == SAVED_STORED_FORM)
            buf_printf(text,
                       "- %s was a version that this machine has only as git stores it (an LFS "
                       "pointer, or filtered), and is now as you found it.\n",
                       item->what);
        else if (item->kind == SAVED_UNDONE)
            buf_printf(text,
                       "- HEAD is behind the commit that you began on, so the user's own work "
                       "would be undone in %s.\n",
                       item->what);
    }
}

static void describe_unfinished(struct buf *text, const struct job_state *state)
{
    struct tree *unfinished = unfinished_changes(state);
    struct list paths = {0};
    for (size_t i = 0; i < tree_count(unfinished); i++)
        list_add(&paths, tree_at(unfinished, i)->path);
    if (paths.count) {
        buf_puts(text, "- A command in the background is still writing these files, so their "
                       "changes would be left out. Wait for it, or stop it: ");
        list_join(text, &paths, 20);
        buf_putc(text, '\n');
    }
    list_release(&paths);
    tree_drop(unfinished);
}

bool lost_work_tell_model(struct job *job)
{
    const struct job_state *state = &job->state;
    struct buf findings = {0}, text = {0};
    if (state->was_told_of_lost_work)
        return false;
    describe_git_work(&findings, &state->saved_work);
    describe_unfinished(&findings, state);
    dropped_describe(&findings, &state->dropped_untold, "- ", "\n");
    if (!findings.size)
        return false;
    buf_puts(&text, "Only the workspace's files are delivered, and this work would be lost:\n");
    text_escape(&text, findings.data, findings.size);
    buf_puts(&text, "Bring in what belongs to the task, and drop the rest. Then finish again with "
                    "your whole answer. You will not be told twice.");
    cJSON *message = cJSON_CreateObject();
    json_set_string(message, "text", text.data);
    json_set_bool(message, "about_lost_work", true);
    job_record(job, EVENT_MESSAGE, message);
    vms_mark_all_used(&job->vms);
    buf_release(&findings);
    buf_release(&text);
    return true;
}

struct unfinished_work {
    struct blobs *blobs;
    struct view view; /* has only the unfinished changes */
    char *prefix;
    cJSON *event; /* the result */
};

static void release_unfinished(void *body)
{
    struct unfinished_work *work = body;
    view_release(&work->view);
    free(work->prefix);
    cJSON_Delete(work->event);
}

const struct topic lost_work_save_topic = {"save unfinished files", release_unfinished};

static int save_some(struct unfinished_work *work, enum saved_kind kind, struct error *err)
{
    struct tree_builder chosen = {0};
    for (size_t i = 0; i < work->view.changes->count; i++) {
        const struct entry *change = tree_at(work->view.changes, i);
        if ((tree_find(work->view.base, change->path) != NULL) == (kind == SAVED_CUT_OFF))
            tree_add(&chosen, change->path, change);
    }
    struct view view = {work->view.base, tree_build(&chosen)};
    struct overlay overlay = overlay_of_view(&view, NULL);
    overlay.prefix = xstrdup(work->prefix);
    int result = saved_event_add_overlay(work->event, kind, &overlay, work->blobs, err);
    overlay_release(&overlay);
    tree_drop(view.changes);
    return result;
}

static int save_unfinished(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    if (save_some(body, SAVED_CUT_OFF, err) < 0)
        return -1;
    return save_some(body, SAVED_NEW_FILES, err);
}

bool lost_work_save_unfinished(struct job *job)
{
    struct tree *unfinished =
        job_log_has_failed(&job->log) ? NULL : unfinished_changes(&job->state);
    if (!unfinished)
        return false;
    struct unfinished_work *work = NEW(struct unfinished_work);
    *work =
        (struct unfinished_work){.blobs = &job->services->store->blobs,
                                 .view = {tree_retain(job->state.view.base), unfinished},
                                 .prefix = xstrdup(json_string(job->state.base, "prefix", NULL)),
                                 .event = saved_event_new(NULL)};
    job_await(job,
              actor_work(&job->actor, LANE_QUICK, &lost_work_save_topic, work, save_unfinished));
    return true;
}

/* A half-written file must not replace the user's, even if it could not be saved as a patch. */
void lost_work_on_unfinished_saved(void *self, struct message *reply)
{
    struct job *job = self;
    struct unfinished_work *work = reply->body;
    struct tree_builder reverted = {0};
    if (!job_received(job, reply))
        return;
    if (reply->err && !job_is_ending(job)) {
        job_end_by_error(job, reply->err);
        job_advance(job);
        return;
    }
    for (size_t i = 0; i < work->view.changes->count; i++) {
        const char *path = tree_at(work->view.changes, i)->path;
        tree_add(&reverted, path, tree_find(work->view.base, path));
    }
    struct tree *changes = tree_build(&reverted);
    json_set(work->event, "changes", tree_to_json(changes));
    if (reply->err) {
        log_failure(LOG_WARN, reply->err, "cannot save files that were still being written");
        json_set(work->event, "items", NULL);
        job_record_text(job, EVENT_WARNING,
                        "files that were still being written are not in the "
                        "overlay, and could not be saved");
    }
    job_record(job, EVENT_SAVED, work->event);
    work->event = NULL;
    tree_drop(changes);
    job_advance(job);
}
