/* Running a reply's calls. Those that only read run side by side; any other runs alone, in order.
 */
#include "actors/job/internal.h"
#include "actors/tools/bash.h"
#include "actors/tools/images.h"
#include "base/text.h"
#include "config/secret_cache.h"
#include "overlay/overlay.h"
#include "overlay/protected_paths.h"
#include "store/memory/scope.h"

/* Room for a tool's notes, beyond its own cap on output. */
#define NOTES_BYTES 12000

const cJSON *job_tool_settings(const struct job *job, const cJSON *call)
{
    return tool_find(json_get(job->preset, "tools"), json_string(call, "name", ""));
}

void job_note_normalized_calls(const struct job *job, cJSON *reply)
{
    cJSON *call;
    cJSON_ArrayForEach(call, json_get(reply, "parts")) {
        const cJSON *settings = part_is(call, "call") ? job_tool_settings(job, call) : NULL;
        if (!settings || json_get(call, "broken"))
            continue;
        struct error refusal;
        const char *name = json_string(settings, "name", "");
        cJSON *given = json_parse_text(json_string(call, "arguments", "{}"));
        cJSON *arguments = tool_parse_arguments(settings, call);
        if (tool_check_arguments(settings, NULL, arguments, &refusal) == 0 &&
            (!streq(name, json_string(call, "name", "")) || !json_equal(given, arguments))) {
            cJSON *normalized = json_set(call, "normalized", cJSON_CreateObject());
            char *text = json_text(arguments);
            json_set_string(normalized, "name", name);
            json_set_string(normalized, "arguments", text);
            free(text);
        }
        cJSON_Delete(given);
        cJSON_Delete(arguments);
    }
}

void job_record_result(struct job *job, const cJSON *call, cJSON *result, const struct buf *text,
                       size_t max)
{
    struct buf clean = {0}, capped = {0};
    text_escape(&clean, buf_text(text), text->size);
    secrets_redact(clean.data, clean.size);
    text_cap(&capped, buf_text(&clean), clean.size, max + NOTES_BYTES);
    if (text_is_blank(buf_text(&capped))) {
        buf_resize(&capped, 0);
        buf_puts(&capped, "(no output)");
    }
    job_tell_of_exits(job, result, &capped);
    json_set_string(result, "call", json_string(call, "id", ""));
    json_set_string(result, "text", capped.data);
    buf_release(&clean);
    buf_release(&capped);
    job_record(job, EVENT_RESULT, result);
}

static void describe_error(struct buf *text, const struct error *err, const struct tool_call *done)
{
    const struct buf *more = done && err->kind == ERR_NOT_FOUND ? &done->text : NULL;
    char *explained = error_text(err);
    buf_printf(text, "Error: %s%s%s", explained, more ? "\n" : "", more ? buf_text(more) : "");
    buf_trim(text);
    free(explained);
}

void job_record_error(struct job *job, const cJSON *call, const struct error *err,
                      const struct tool_call *done)
{
    struct buf text = {0};
    cJSON *result = cJSON_CreateObject();
    if (done && json_get(done->extra, "seen"))
        json_set(result, "seen", cJSON_Duplicate(json_get(done->extra, "seen"), true));
    describe_error(&text, err, done);
    json_set_bool(result, "error", true);
    job_record_result(job, call, result, &text, 0);
    buf_release(&text);
}

void job_announce_call(struct job *job, const cJSON *call)
{
    if (job_is_watched(job, EVENT_CALL))
        job_announce(job, EVENT_CALL, cJSON_Duplicate(call, true));
}

static void refuse(struct job *job, const cJSON *call)
{
    struct error err;
    if (json_get(call, "broken"))
        error_fill(&err, ERR_USAGE,
                   "Send the call again with valid JSON, and send less: write a large file in "
                   "several parts.",
                   "the arguments were cut off or are not a valid JSON object, so nothing was run");
    else
        tool_explain_unknown(json_get(job->preset, "tools"), json_string(call, "name", ""), &err);
    job_announce_call(job, call);
    job_record_error(job, call, &err, NULL);
}

static const char *vm_entry_of(const struct job *job, const cJSON *call, const cJSON *settings)
{
    const char *started_on = NULL;
    if (tool_kind_of(settings) == &process_tool) {
        const cJSON *as_run = json_get(call, "normalized") ? json_get(call, "normalized") : call;
        cJSON *arguments = json_parse_text(json_string(as_run, "arguments", "{}"));
        started_on = map_get(&job->state.processes, process_key(process_number(arguments)).text);
        cJSON_Delete(arguments);
    }
    return started_on ? started_on
                      : json_string(settings, "vm", json_string(job->preset, "vm", ""));
}

struct memory_context *job_memory_context(const struct job *job, uint32_t call)
{
    const struct job_state *state = &job->state;
    struct memory_context borrowed = {
        .store = job->services->store,
        .owner = (char *)json_string(state->spec, "owner", NULL),
        .job = job->order->key,
        .call = xformat("%lld/%u", (long long)json_count(state->spec, "attempt", 1), call),
        .scope = scope_of_job(state->spec, state->base, job->order->key),
        .rules = json_get(job->services->config->root, "memory"),
        .skills_only = !json_bool(job->preset, "memory", true),
        .project = state_project_files(state),
        .seen = state->seen,
        .tops = state->tops};
    struct memory_context *pass = memory_context_copy(&borrowed);
    free(borrowed.call);
    free(borrowed.scope);
    return pass;
}

struct tool_call *job_new_tool_call(const struct job *job, const cJSON *call)
{
    const struct job_state *state = &job->state;
    struct tool_call *body = NEW(struct tool_call);
    *body =
        (struct tool_call){.arguments = tool_parse_arguments(job_tool_settings(job, call), call),
                           .id = state_call_number(state, call),
                           .maybe_started = job->inherited_call,
                           .blobs = &body->blob_cache.blobs,
                           .view = view_copy(&state->view),
                           .start = xstrdup(state_start_folder(state)),
                           .before_new_rules = tree_retain(state->before_new_rules),
                           .unseen = tree_retain(state->unseen)};
    body->policy = cJSON_Duplicate(json_get(job->preset, "policy"), true);
    blob_cache_init(&body->blob_cache, job->services->store);
    body->pass = job_memory_context(job, body->id);
    list_extend(&body->roots, &state->roots);
    list_extend(&body->left_out, &state->left_out);
    json_strings(json_get(state->base, "dependencies"), &body->left_out);
    job_describe_vm_files(job, &body->vm_files);
    return body;
}

static uint64_t start(struct job *job, const cJSON *call, const cJSON *settings)
{
    const char *name = json_string(settings, "name", "");
    struct tool_call *body = job_new_tool_call(job, call);
    if (tool_kind_of(settings)->prepare)
        body->vm = job_vm(job, vm_entry_of(job, call, settings));
    job_route_to_server(job, settings, body);
    if (!job_child(&job->tools, name))
        job_keep_child(&job->tools, name, tool_spawn(&job->actor, settings));
    if (!job_give_vm_if_deferred(job, body))
        job_announce_call(job, call);
    uint64_t request = actor_ask(&job->actor, job_child(&job->tools, name), &tool_run, body);
    job_await(job, request);
    return request;
}

void job_start_calls(struct job *job)
{
    const cJSON *call = state_open_call(&job->state, NULL),
                *settings = job_tool_settings(job, call);
    bool runs_alone = settings && (!tool_only_reads(settings) || job_call_is_deferred(job, call));
    if (!settings || json_get(call, "broken"))
        refuse(job, call);
    else if (job_call_is_task(job, call))
        job_step_tasks(job);
    else if ((runs_alone && job_scan_visited(job, call)) || job_readies_server(job, settings))
        return;
    else if (runs_alone)
        start(job, call, settings);
    else
        for (; call && (settings = job_tool_settings(job, call)) && tool_only_reads(settings) &&
               !json_get(call, "broken") && job->awaited_count < READS_AT_ONCE &&
               job_call_is_cleared(job, call) && !job_call_is_deferred(job, call);
             call = state_open_call(&job->state, call))
            start(job, call, settings);
    job->inherited_call = false;
}

void job_close_calls(struct job *job)
{
    const cJSON *call = state_open_call(&job->state, NULL),
                *settings = job_tool_settings(job, call);
    /* A command that an earlier owner started must be found and killed, and its changes kept. */
    if (job_call_is_task(job, call))
        job_step_tasks(job);
    else if (job->inherited_call && settings && !json_get(call, "broken") &&
             (tool_kind_of(settings)->prepare || tool_has_effects(settings)))
        actor_cancel(start(job, call, settings));
    else
        job_record_error(job, call, &(struct error){.cause = "not run, since the job had ended"},
                         NULL);
    job->inherited_call = false;
}

static void explain_refusal(struct buf *note, const struct tree *refused, const char *why)
{
    struct list paths = {0};
    for (size_t i = 0; i < MIN(refused->count, 1000); i++)
        list_add(&paths, refused->entries[i].path);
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

void job_admit_changes(struct job *job, const struct tree *changes, cJSON *event, struct buf *note)
{
    const struct job_state *state = &job->state;
    struct list left_out = {0};
    json_strings(json_get(event, "left_out"), &left_out);
    bool unchanged = left_out.count == state->left_out.count;
    for (size_t i = 0; unchanged && i < left_out.count; i++)
        unchanged = streq(left_out.items[i], state->left_out.items[i]);
    if (unchanged)
        cJSON_DeleteItemFromObjectCaseSensitive(event, "left_out");
    list_release(&left_out);
    if (!changes)
        return;
    struct protected_split split = protected_paths_split(&state->view, changes, job->protect,
                                                         json_string(state->base, "hide", ""));
    struct error excess;
    bool fits = is_within_limits(&state->view, split.kept, &excess);
    /* A command or a subagent has run and cannot be taken back, so what may stay of it does. A file
     * tool's call is one whole. */
    bool has_run = json_get(event, "vm") || json_get(event, "subagent");
    if (!fits || (split.refused && !has_run)) {
        tree_set(&split.kept, NULL);
        tree_set(&split.refused, tree_retain((struct tree *)changes));
        json_set_bool(event, "error", true);
        buf_resize(note, has_run ? note->size : 0);
    }
    if (split.kept)
        json_set(event, "changes", tree_to_json(split.kept));
    if (split.refused) {
        json_set(event, "refused", tree_to_json(split.refused));
        explain_refusal(note, split.refused,
                        fits ? "protected paths cannot be changed" : excess.cause);
    }
    protected_split_release(&split);
}

static void tell_of_loss(struct buf *text, bool is_kept)
{
    buf_end_line(text);
    buf_printf(text,
               "[%s Your files in the workspace are all there. Lost are: running processes, "
               "ignored files, git commits, variables%s.]",
               is_kept ? "The machine was restarted, and its workspace laid afresh."
                       : "This ran on a new machine, as the earlier one is gone.",
               is_kept ? "" : ", installed packages, and all outside the workspace");
}

/* Names the changes of this call that will not be delivered as the model left them. */
static void name_dropped(const struct job_state *state, const cJSON *result,
                         const struct tree *changes, struct buf *text)
{
    struct list entries = {0};
    json_strings(json_get(result, "dropped"), &entries);
    for (size_t i = 0; i < entries.count; i++)
        if (*entries.items[i] == LEFT_OUT_IGNORED &&
            tree_find(state->view.base, entries.items[i] + 1))
            *entries.items[i] = LEFT_OUT_UNTRACKED;
    for (size_t i = 0; i < tree_count(changes) && entries.count < MAX_LEFT_OUT; i++)
        if (overlay_reserves(changes->entries[i].path) &&
            !tree_find(state->view.changes, changes->entries[i].path))
            list_take(&entries, xformat("%c%s", LEFT_OUT_RESERVED, changes->entries[i].path));
    dropped_describe(text, &entries, "[", "]");
    list_release(&entries);
}

static const cJSON *call_of(const struct job *job, const struct tool_call *done)
{
    const cJSON *call = state_open_call(&job->state, NULL);
    while (state_call_number(&job->state, call) != done->id)
        call = state_open_call(&job->state, call);
    return call;
}

void job_record_success(struct job *job, struct tool_call *done, const char *more)
{
    const cJSON *call = call_of(job, done);
    const cJSON *report = json_get(done->extra, "vm");
    const struct vm_sync_state *trace =
        report ? map_get(&job->state.vms, json_string(report, "entry", "")) : NULL;
    cJSON *result = done->extra;
    done->extra = NULL;
    job_admit_changes(job, done->changes, result, &done->text);
    if (json_get(result, "changes") && !job->log_trouble)
        blob_cache_hand_to(&done->blob_cache, &job->pending);
    name_dropped(&job->state, result, done->changes, &done->text);
    bool is_fresh = trace && !streq(trace->lease, json_string(report, "lease", ""));
    if (is_fresh || (trace && trace->is_news))
        tell_of_loss(&done->text, is_fresh && streq(trace->name, json_string(report, "name", "")));
    if (report)
        map_add(&job->uncollected, json_string(report, "entry", ""));
    buf_puts(&done->text, more);
    job_record_result(job, call, result, &done->text, done->max_bytes + 2 * strlen(more));
}

/* Files have gone down to the VM all the same, and the log must have that. */
static void record_error_on_vm(struct job *job, struct tool_call *done, const struct error *err)
{
    struct buf text = {0};
    describe_error(&text, err, done);
    buf_release(&done->text);
    done->text = text;
    tree_set(&done->changes, NULL);
    json_set_bool(done->extra, "error", true);
    job_record_success(job, done, "");
}

/* The call comes back to job_on_tool_reply with its images in the result. */
static void fit_images(struct job *job, struct message *reply)
{
    uint64_t work = actor_work(&job->actor, LANE_IMAGE, &tool_run, reply->body, images_fit);
    reply->body = NULL;
    job_await(job, work);
    if (job_is_ending(job))
        actor_cancel(work);
}

void job_on_tool_reply(void *self, struct message *reply)
{
    struct job *job = self;
    struct tool_call *done = reply->body;
    if (!job_received(job, reply))
        return;
    if (done->image_count && !job->request_body.model.accepts_images)
        images_refuse(done);
    if (done->vm_files.is_needed) {
        job_defer_to_vm(job, done);
        job_advance(job);
        return;
    }
    if (!reply->err && done->image_count) {
        fit_images(job, reply);
        return;
    }
    if (!reply->err && job_find_instructions(job, reply))
        return;
    if (!reply->err)
        job_record_success(job, done, "");
    else if (reply->err->kind == ERR_FAILED || reply->err->kind == ERR_UNAVAILABLE)
        job_end_by_error(job, reply->err);
    else if (json_get(done->extra, "vm"))
        record_error_on_vm(job, done, reply->err);
    else
        job_record_error(job, call_of(job, done), reply->err, done);
    job_advance(job);
}
