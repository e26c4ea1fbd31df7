#include "actors/job/calls/results.h"

#include "actors/job/calls/delegation.h"
#include "actors/job/internal.h"
#include "actors/job/plan_mode.h"
#include "actors/job/project/snapshot_project.h"
#include "actors/job/trial/solver.h"
#include "actors/job/vms/dropped.h"
#include "base/mnt.h"
#include "base/text.h"
#include "config/secret_cache.h"
#include "overlay/overlay.h"
#include "overlay/protected_paths.h"

/* Space for notes that are added to a result, beyond the tool's own cap on output. */
#define MAX_NOTES_BYTES 12000

/* Takes ownership of `result`. */
static void record(struct job *job, const struct open_call *call, cJSON *result,
                   const struct buf *text, size_t max)
{
    struct buf clean = {0}, capped = {0};
    text_escape(&clean, buf_text(text), text->size);
    secrets_redact(clean.data, clean.size);
    text_cap(&capped, buf_text(&clean), clean.size, max + MAX_NOTES_BYTES);
    if (text_is_blank(buf_text(&capped))) {
        buf_resize(&capped, 0);
        buf_puts(&capped, "(no output)");
    }
    background_exits_report(job, result, &capped);
    json_set_string(result, "call", call->id);
    json_set_string(result, "text", capped.data);
    buf_release(&clean);
    buf_release(&capped);
    solver_note_result(job, result);
    cJSON *problem = cJSON_DetachItemFromObjectCaseSensitive(result, "problem");
    job_record(job, EVENT_RESULT, result);
    if (cJSON_IsObject(problem))
        job_record(job, EVENT_WARNING, problem);
    else
        cJSON_Delete(problem);
}

/* With ERR_NOT_FOUND, the tool's text suggests what the model may have meant. */
static void describe_error(struct buf *text, const struct error *err, const struct tool_call *done)
{
    char *explained = error_text(err);
    buf_printf(text, "Error: %s", explained);
    if (done && err->kind == ERR_NOT_FOUND)
        buf_printf(text, "\n%s", buf_text(&done->text));
    buf_trim(text);
    mnt_show_paths(text);
    free(explained);
}

void results_record_error(struct job *job, const struct open_call *call, const struct error *err,
                          const struct tool_call *done)
{
    struct buf text = {0};
    cJSON *result = cJSON_CreateObject();
    if (done && json_get(done->extra, "seen"))
        json_set(result, "seen", cJSON_Duplicate(json_get(done->extra, "seen"), true));
    if (done && done->subagent)
        subagent_add_usage(subagents_find(&job->subagents, done->id), result);
    describe_error(&text, err, done);
    json_set_bool(result, "error", true);
    record(job, call, result, &text, 0);
    buf_release(&text);
}

void results_record_text(struct job *job, const struct open_call *call, const struct buf *text,
                         const cJSON *images, bool is_error)
{
    cJSON *result = cJSON_CreateObject();
    message_set_images(result, images);
    if (is_error)
        json_set_bool(result, "error", true);
    record(job, call, result, text,
           (size_t)json_count(call->settings, "max_bytes", (int64_t)call->kind->max_bytes));
}

void results_record_not_run(struct job *job, const struct open_call *call)
{
    results_record_error(job, call, &(struct error){.cause = "not run, since the job had ended"},
                         NULL);
}

static void explain_refusal(struct buf *note, const struct tree *refused, const char *why)
{
    struct list paths = {0};
    for (size_t i = 0; i < MIN(refused->count, 1000); i++)
        list_take(&paths, mnt_from_view(tree_at(refused, i)->path));
    buf_end_line(note);
    buf_printf(note, "[Refused, since %s; these changes are undone: ", why);
    list_join(note, &paths, 20);
    buf_puts(note, "]");
    list_release(&paths);
}

static bool is_within_limits(const struct view *view, const struct tree *kept, struct error *err)
{
    struct view after = view_copy(view);
    view_apply(&after, kept);
    bool fits = !after.changes ||
                overlay_check_limits(after.changes->count, after.changes->bytes, err) == 0;
    view_release(&after);
    return fits;
}

static struct tree *files_by_size(const struct tree *files, size_t min_size, size_t max_size)
{
    struct tree_builder builder = {0};
    for (size_t i = 0; i < tree_count(files); i++) {
        const struct entry *file = tree_at(files, i);
        if (file->size >= min_size && file->size <= max_size)
            tree_add(&builder, file->path, file);
    }
    return tree_build(&builder);
}

/* If the changes fit without their largest files, takes those out of *kept and returns them. */
static struct tree *take_largest(const struct view *view, struct tree **kept)
{
    struct error excess;
    for (size_t max_size = LIMIT_FILE / 2; max_size >= LARGE_BLOB; max_size /= 2) {
        struct tree *rest = files_by_size(*kept, 0, max_size);
        if (is_within_limits(view, rest, &excess)) {
            struct tree *largest = files_by_size(*kept, max_size + 1, SIZE_MAX);
            tree_set(kept, rest);
            return largest;
        }
        tree_drop(rest);
    }
    return NULL;
}

/* Takes ownership of `more`. */
static void add_files(struct tree **files, struct tree *more)
{
    const struct tree *both[] = {*files, more};
    struct tree_builder builder = {0};
    for (size_t side = 0; side < COUNT(both); side++)
        for (size_t i = 0; i < tree_count(both[side]); i++)
            tree_add(&builder, tree_at(both[side], i)->path, tree_at(both[side], i));
    tree_set(files, tree_build(&builder));
    tree_drop(more);
}

/* The list can be long and rarely changes, so it is logged only when it does. */
static void omit_unchanged_left_out(const struct job_state *state, cJSON *event)
{
    struct list left_out = {0};
    json_strings(json_get(event, "left_out"), &left_out);
    bool unchanged = left_out.count == state->left_out.count;
    for (size_t i = 0; unchanged && i < left_out.count; i++)
        unchanged = streq(left_out.items[i], state->left_out.items[i]);
    if (unchanged)
        cJSON_DeleteItemFromObjectCaseSensitive(event, "left_out");
    list_release(&left_out);
}

/* Where the workspace is not delivered, nobody misses what git ignores in it. */
static void omit_ignored(cJSON *event)
{
    cJSON *dropped = json_get(event, "dropped");
    for (cJSON *entry = dropped ? dropped->child : NULL, *next; entry; entry = next) {
        next = entry->next;
        if (*or_empty(entry->valuestring) == LEFT_OUT_IGNORED)
            cJSON_Delete(cJSON_DetachItemViaPointer(dropped, entry));
    }
}

static void refuse_all(const struct tree *changes, cJSON *event, struct buf *note, const char *why)
{
    explain_refusal(note, changes, why);
    json_set(event, "refused", tree_to_json(changes));
}

void results_add_changes(const struct job *job, const struct tree *changes, cJSON *event,
                         struct buf *note)
{
    const struct job_state *state = &job->state;
    omit_unchanged_left_out(state, event);
    if (state_has_only_mnt(&job->state, &job->agent))
        omit_ignored(event);
    if (!changes)
        return;
    /* What a person changes in a terminal is found between calls, and stays. */
    if (plan_mode_is_on(job) && (!json_get(event, "had_person") || json_get(event, "call"))) {
        refuse_all(changes, event, note, PLAN_MODE_REASON);
        return;
    }
    char *protect = base_rules(job->agent.protect);
    struct protected_split split =
        protected_paths_split(&state->view, changes, protect, json_string(state->base, "hide", ""));
    struct error excess;
    bool fits = is_within_limits(&state->view, split.kept, &excess);
    /* A command or a subagent has run and cannot be taken back, so its permitted changes are kept.
     * A file tool's call is all or nothing. */
    bool has_run = json_get(event, "vm") || json_get(event, "subagent");
    struct tree *largest = !fits && has_run ? take_largest(&state->view, &split.kept) : NULL;
    if ((!fits && !largest) || (split.refused && !has_run)) {
        tree_set(&split.kept, NULL);
        tree_set(&split.refused, tree_retain((struct tree *)changes));
        json_set_bool(event, "error", true);
        buf_resize(note, has_run ? note->size : 0);
    }
    if (split.kept)
        json_set(event, "changes", tree_to_json(split.kept));
    if (split.refused)
        explain_refusal(note, split.refused,
                        fits || largest ? "protected paths cannot be changed" : excess.cause);
    if (largest) {
        explain_refusal(note, largest, excess.cause);
        buf_printf(note, " %s", excess.remedy);
        add_files(&split.refused, largest);
    }
    if (split.refused)
        json_set(event, "refused", tree_to_json(split.refused));
    protected_split_release(&split);
    free(protect);
}

/* Tells the model if the call ran in another workspace than the last call on this VM did. */
static void report_replaced_vm(const struct job_state *state, const cJSON *report, struct buf *text,
                               bool has_mnt)
{
    const struct vm_sync_state *last = map_get(&state->vms, json_string(report, "entry", ""));
    if (!last)
        return;
    bool is_new_workspace = !streq(last->workspace_id, json_string(report, "lease", ""));
    if (!is_new_workspace && !last->replacement_untold)
        return;
    bool is_restored = is_new_workspace ? json_bool(report, "restored", false) : last->is_restored;
    bool was_told = last->notice == SANDBOX_KEPT && !state->notes.count;
    if (is_restored && (was_told || last->is_inherited))
        return;
    buf_end_line(text);
    if (last->is_inherited) {
        buf_puts(text, "[This machine has the workspace's files, but not the ignored files, git "
                       "commits or packages of the agent that started you.]");
        return;
    }
    if (is_restored) {
        buf_puts(text, "[This ran on a new machine, which has all the files of the earlier one. "
                       "Lost are: running processes, variables and the working folder.]");
        return;
    }
    bool is_same_vm = is_new_workspace && streq(last->name, json_string(report, "name", ""));
    buf_printf(text,
               "[%s Your files in the workspace are all there. Lost are: running processes, "
               "ignored files, git commits, variables%s%s.]",
               is_same_vm ? "The machine was restarted, and its workspace was recreated."
                          : "This ran on a new machine, as the earlier one is gone.",
               is_same_vm ? "" : ", installed packages, and all outside the workspace",
               !is_same_vm && has_mnt ? MNT_SURVIVES : "");
}

/* Names the changes of this call that will not be delivered as the model left them. */
static void report_dropped(const struct job *job, const cJSON *result, const struct tree *changes,
                           struct buf *text)
{
    const struct job_state *state = &job->state;
    struct list entries = {0};
    json_strings(json_get(result, "dropped"), &entries);
    for (size_t i = 0; i < entries.count; i++)
        if (*entries.items[i] == LEFT_OUT_IGNORED &&
            tree_find(state->view.base, entries.items[i] + 1))
            *entries.items[i] = LEFT_OUT_UNTRACKED;
    for (size_t i = 0; i < tree_count(changes) && entries.count < MAX_LEFT_OUT; i++)
        if (overlay_reserves(tree_at(changes, i)->path) &&
            !(job->agent.has_mnt && mnt_has(tree_at(changes, i)->path)) &&
            !tree_find(state->view.changes, tree_at(changes, i)->path))
            list_take(&entries, xformat("%c%s", LEFT_OUT_RESERVED, tree_at(changes, i)->path));
    dropped_describe(text, &entries, "[", "]");
    list_release(&entries);
}

void results_record(struct job *job, struct tool_call *done, const char *more)
{
    struct open_call call = open_call_find(&job->state, &job->agent, done->id);
    cJSON *result = done->extra;
    const cJSON *vm_report = json_get(result, "vm");
    done->extra = NULL;
    json_set_string(result, "call", call.id);
    results_add_changes(job, done->changes, result, &done->text);
    if (json_get(result, "changes"))
        job_log_add_blobs(&job->log, &done->blob_cache);
    report_dropped(job, result, done->changes, &done->text);
    if (vm_report) {
        report_replaced_vm(&job->state, vm_report, &done->text, job->agent.has_mnt);
        vms_mark_used(&job->vms, json_string(vm_report, "entry", ""));
    }
    if (done->subagent)
        delegation_finish(job, done, result);
    buf_puts(&done->text, more);
    record(job, &call, result, &done->text, done->max_bytes + 2 * strlen(more));
}

void results_record_failure(struct job *job, struct tool_call *done, const struct error *err)
{
    if (!json_get(done->extra, "vm")) {
        struct open_call call = open_call_find(&job->state, &job->agent, done->id);
        results_record_error(job, &call, err, done);
        return;
    }
    /* Files were sent to the VM even though the call failed, and the log must say so. */
    struct buf text = {0};
    describe_error(&text, err, done);
    buf_release(&done->text);
    done->text = text;
    tree_set(&done->changes, NULL);
    json_set_bool(done->extra, "error", true);
    results_record(job, done, "");
}
