/* Offers a job's new changes to the editor's folder. `apply --preview` tells what would change, the
 * user is asked with those diffs, and `apply` writes them unless the job has changed since. The
 * preview is made with conflict markers, and they are written only if the user has agreed to that.
 */
#include "base/path.h"
#include "cli/acp/internal.h"

#define MAX_NAMED 20

struct pending_apply {
    struct thread *thread;
    enum apply_purpose purpose;
    enum { PREVIEWING, ASKING, WRITING } step;
    char *call;     /* the id of the tool call that shows it, or NULL until there is one */
    cJSON *preview; /* the output of the command */
};

static void free_apply(struct pending_apply *apply)
{
    free(apply->call);
    cJSON_Delete(apply->preview);
    free(apply);
}

/* The turn may have ended without it. */
static void finish(struct pending_apply *apply, const struct error *err)
{
    struct thread *thread = apply->thread;
    bool ends_turn = thread->apply == apply;
    free_apply(apply);
    if (!ends_turn)
        return;
    thread->apply = NULL;
    turn_finish(thread, err);
}

static bool has_conflicts(const struct pending_apply *apply)
{
    return cJSON_GetArraySize(json_get(apply->preview, "conflicts")) > 0;
}

static void run_apply(struct pending_apply *apply, const char *flag, session_callback *done)
{
    struct thread *thread = apply->thread;
    struct list words = {0};
    list_add_all(&words, "apply", session_job(thread->session), "-C", thread->root, NULL);
    if (apply->step == PREVIEWING)
        list_add_all(&words, "--preview", "--json", NULL);
    else
        list_add_all(&words, "--expect", json_string(apply->preview, "digest", ""), NULL);
    if (flag)
        list_add(&words, flag);
    session_run_command(thread->session, &words,
                        &(struct request_handlers){.on_done = done, .context = apply});
    list_release(&words);
}

/* Returns what a diff does not show of this change, or NULL. */
static const char *remark_on(const cJSON *file)
{
    const char *old = json_string(file, "old_mode", "100644");
    const char *new = json_string(file, "new_mode", NULL);
    if (!new)
        return "deleted";
    if (streq(new, "120000"))
        return "a symbolic link";
    if (streq(old, new))
        return NULL;
    return streq(new, "100755") ? "made executable" : "made a plain file";
}

static void add_file(cJSON *call, struct buf *notes, const char *root, const cJSON *file)
{
    char *name = json_path(file), *path = path_join(root, or_empty(name));
    const char *omitted = json_string(file, "omitted", NULL), *remark = remark_on(file);
    content_add_location(call, path, 0);
    if (!omitted)
        content_add_diff(call, path, json_string(file, "old", NULL), json_string(file, "new", ""));
    if (remark || omitted) {
        path_quote(notes, "", or_empty(name));
        buf_printf(notes, ": %s", or_default(remark, "changed"));
        if (omitted)
            buf_printf(notes, " (not shown: %s)", omitted);
        buf_putc(notes, '\n');
    }
    free(name);
    free(path);
}

static void add_conflicts(struct buf *notes, const cJSON *preview)
{
    struct list conflicts = {0};
    json_strings(json_get(preview, "conflicts"), &conflicts);
    if (conflicts.count) {
        buf_puts(notes, "These conflict with your own edits: ");
        list_join(notes, &conflicts, MAX_NAMED);
        buf_putc(notes, '\n');
    }
    if (conflicts.count > (size_t)cJSON_GetArraySize(json_get(preview, "marked")))
        buf_puts(notes, "Where markers cannot show a conflict, your version stays.\n");
    list_release(&conflicts);
}

static void add_changes(const struct pending_apply *apply, cJSON *call)
{
    struct buf notes = {0};
    const cJSON *file;
    add_conflicts(&notes, apply->preview);
    cJSON_ArrayForEach(file, json_get(apply->preview, "files"))
        add_file(call, &notes, apply->thread->root, file);
    if (notes.size)
        content_add_code(call, notes.data);
    buf_release(&notes);
}

static cJSON *describe(const struct pending_apply *apply, const char *kind, const char *status)
{
    int count = cJSON_GetArraySize(json_get(apply->preview, "files"));
    char *title =
        xformat("%s %d file%s%s",
                apply->purpose == APPLY_SHOW ? "Changes that are not applied yet, in"
                                             : "Apply the changes to",
                count, count == 1 ? "" : "s", has_conflicts(apply) ? ", with conflicts" : "");
    cJSON *call = update_new_call(kind, apply->call, status);
    json_set_string(call, "title", title);
    json_set_string(call, "kind", apply->purpose == APPLY_SHOW ? "read" : "edit");
    add_changes(apply, call);
    free(title);
    return call;
}

static void report_unapplied(struct pending_apply *apply)
{
    update_send(apply->thread, update_new_call("tool_call_update", apply->call, "failed"));
    update_notice(apply->thread,
                  "Your files are unchanged. The job keeps its changes, and /apply applies them.");
}

static void on_written(void *context, const cJSON *reply, const struct error *err)
{
    struct pending_apply *apply = context;
    bool is_applied = !err && json_count(reply, "code", 1) == EXIT_DONE;
    char *report =
        err ? error_text(err)
            : xformat("%s%s", json_string(reply, "stdout", ""), json_string(reply, "stderr", ""));
    struct buf block = {0};
    content_fence(&block, report);
    update_send(apply->thread, update_new_call("tool_call_update", apply->call,
                                               is_applied ? "completed" : "failed"));
    update_notice(apply->thread, "%s\n%s",
                  is_applied ? "Applied:" : "The changes were not applied:", block.data);
    buf_release(&block);
    free(report);
    finish(apply, NULL);
}

static void write_files(struct pending_apply *apply)
{
    apply->step = WRITING;
    update_send(apply->thread, update_new_call("tool_call_update", apply->call, "in_progress"));
    run_apply(apply, has_conflicts(apply) ? "--markers" : NULL, on_written);
}

static void on_permission(void *context, const cJSON *result, const cJSON *error)
{
    (void)error;
    struct thread *thread = context;
    struct pending_apply *apply = thread->apply;
    const char *choice = permission_choice(result);
    thread->always_applies |= streq(choice, "always");
    thread->is_cancelled |= permission_is_cancelled(result);
    if (streq(choice, "allow") || streq(choice, "always")) {
        write_files(apply);
        return;
    }
    report_unapplied(apply);
    finish(apply, NULL);
}

static void ask(struct pending_apply *apply)
{
    cJSON *params = permission_new(describe(apply, NULL, "pending"));
    permission_add_option(params, "allow", "allow_once",
                          has_conflicts(apply) ? "Apply with conflict markers" : "Apply");
    if (!has_conflicts(apply))
        permission_add_option(params, "always", "allow_always", "Always apply in this session");
    permission_add_option(params, "reject", "reject_once", "Not now");
    apply->step = ASKING;
    turn_ask(apply->thread, "session/request_permission", params, on_permission);
}

static void offer(struct pending_apply *apply)
{
    struct thread *thread = apply->thread;
    bool is_agreed = apply->purpose == APPLY_REQUESTED ||
                     (apply->purpose == APPLY_FINISHED && thread->always_applies);
    apply->call = xformat("apply-%s-%zu", thread->chunks.prefix, ++thread->chunks.number);
    update_send(thread, describe(apply, "tool_call",
                                 apply->purpose == APPLY_SHOW ? "completed" : "pending"));
    if (apply->purpose == APPLY_SHOW)
        finish(apply, NULL);
    else if (is_agreed && !has_conflicts(apply))
        write_files(apply);
    else
        ask(apply);
}

static void report_failed_preview(struct pending_apply *apply, const cJSON *reply,
                                  const struct error *err)
{
    const cJSON *error = json_get(apply->preview, "error");
    const char *printed = json_string(error, "message", json_string(reply, "stderr", ""));
    update_notice(apply->thread, "The job's changes cannot be applied: %s",
                  err ? err->cause : printed);
}

static void on_previewed(void *context, const cJSON *reply, const struct error *err)
{
    struct pending_apply *apply = context;
    struct thread *thread = apply->thread;
    if (thread->apply != apply) {
        free_apply(apply);
        return;
    }
    apply->preview = json_parse_text(json_string(reply, "stdout", ""));
    const cJSON *files = json_get(apply->preview, "files");
    bool has_changes = cJSON_GetArraySize(files) || has_conflicts(apply);
    if (has_changes && apply->purpose != APPLY_MENTION) {
        offer(apply);
        return;
    }
    if (!files)
        report_failed_preview(apply, reply, err);
    else if (has_changes)
        update_notice(
            thread,
            "The job has changes that are not applied. /diff shows them, and /apply applies them.");
    else if (apply->purpose == APPLY_SHOW || apply->purpose == APPLY_REQUESTED)
        update_notice(thread, "There are no changes to apply.");
    finish(apply, NULL);
}

void apply_begin(struct thread *thread, enum apply_purpose purpose)
{
    apply_abandon(thread);
    thread->apply = NEW(struct pending_apply);
    *thread->apply = (struct pending_apply){.thread = thread, .purpose = purpose};
    run_apply(thread->apply, "--markers", on_previewed);
}

bool apply_is_writing(const struct thread *thread)
{
    return thread->apply && thread->apply->step == WRITING;
}

void apply_abandon(struct thread *thread)
{
    struct pending_apply *apply = thread->apply;
    thread->apply = NULL;
    if (!apply || apply->step != ASKING)
        return;
    turn_withdraw_question(thread);
    report_unapplied(apply);
    free_apply(apply);
}
