/* The job's own use of VMs: finding them, the last scan, the check, and their end. */
#include "actors/job/internal.h"
#include "actors/job/project/snapshot_project.h"
#include "actors/tools/tool.h"
#include "actors/vm/warm_pool.h"
#include "base/text.h"
#include "overlay/overlay.h"
#include "store/job/checks.h"

#define CHECK_OUTPUT_BYTES 20000

static struct vm_options order_for(const struct job *job, const char *entry)
{
    struct vm_options order = {
        .store = job->services->store,
        .warm_pool = job->services->warm_pool,
        .params = base_vm_facts(job->state.spec, job->state.base, job->preset, entry)};
    json_set_string(order.params, "job", job->order->key);
    json_set_string(order.params, "warm", job->services->warm_pool_key);
    json_set_number(order.params, "epoch", job->position.epoch);
    return order;
}

actor_id job_vm(struct job *job, const char *entry)
{
    if (!job_child(&job->vms, entry))
        job_keep_child(&job->vms, entry, vm_spawn(&job->actor, order_for(job, entry)));
    return job_child(&job->vms, entry);
}

const char *job_vm_entry(const struct job *job, actor_id vm)
{
    MAP_EACH(item, &job->vms)
        if (*(actor_id *)item->value == vm)
            return item->key;
    return NULL;
}

void job_warm_vms(struct job *job)
{
    const cJSON *vm;
    cJSON_ArrayForEach(vm, json_get(job->preset, "vms")) {
        if (!json_get(vm, "warm"))
            continue;
        cJSON *facts = order_for(job, vm->string).params;
        warm_pool_tell(&job->actor, job->services->warm_pool, facts);
        cJSON_Delete(facts);
    }
}

void job_adopt_vms(struct job *job)
{
    for (size_t i = 0; i < job->vm_records.count; i++) {
        const struct vm_record *record = job->vm_records.items[i];
        const char *entry = record->entry;
        const struct vm_sync_state *trace = map_get(&job->state.vms, entry);
        struct vm_options order = order_for(job, entry);
        order.record = record_copy(record);
        if (trace && streq(trace->lease, record->workspace_id)) {
            order.synced = tree_retain(trace->synced);
            order.setup_changes = tree_retain(trace->drift);
            order.has_setup_changes = trace->has_drift;
        }
        job_keep_child(&job->vms, entry, vm_spawn(&job->actor, order));
        map_add(&job->uncollected, entry);
    }
}

/* They differ from those of this owner's last calls, and from an earlier owner's. */
uint32_t job_new_vm_call_ids(struct job *job, uint32_t count)
{
    uint32_t first = CALL_ID_OWN | (job->position.epoch & 0x3ff) << 20 | (job->scans & 0xfffff);
    job->scans += count;
    return first;
}

struct vm_call *job_new_vm_call(struct job *job, enum call_kind kind)
{
    struct vm_call *call = NEW(struct vm_call);
    *call = (struct vm_call){.id = job_new_vm_call_ids(job, 1),
                             .kind = kind,
                             .view = view_copy(&job->state.view),
                             .before_new_rules = tree_retain(job->state.before_new_rules)};
    return call;
}

static void scan(struct job *job, const char *entry, enum vm_call_purpose errand, unsigned flags)
{
    struct vm_call *call = job_new_vm_call(job, CALL_COLLECT);
    call->purpose = errand;
    call->flags = flags;
    call->memory_context = job_memory_context(job, call->id);
    job_await(job, actor_ask(&job->actor, job_vm(job, entry), &vm_run, call));
}

void job_scan(struct job *job, const char *entry, enum vm_call_purpose errand)
{
    scan(job, entry, errand, 0);
}

void job_scan_last(struct job *job, const char *entry)
{
    scan(job, entry, PURPOSE_RUN_CALL, CALL_FIND_WRITERS);
}

static char *take_first(struct map *set)
{
    const struct map_item *first = map_next(set, NULL);
    char *key = first ? xstrdup(first->key) : NULL;
    if (key)
        map_remove(set, key);
    return key;
}

/* A process in the background may have written since the last command ended. */
bool job_collect(struct job *job)
{
    char *entry = take_first(&job->uncollected);
    bool has_started = entry != NULL;
    if (entry)
        job_scan_last(job, entry);
    while (!has_started && job->unsearched.count) {
        free(entry);
        entry = take_first(&job->unsearched);
        has_started = job_search_vm_for_work(job, entry);
    }
    free(entry);
    return has_started;
}

static void note_conflicts(cJSON *event, const struct list *paths)
{
    struct buf text = {0}, names = {0};
    list_join(&names, paths, 20);
    buf_puts(&text,
             "A person changed the same lines at the same time, so your last change to these "
             "files was refused. Read them again: ");
    text_escape(&text, buf_text(&names), names.size);
    json_set_string(event, "note", text.data);
    buf_release(&text);
    buf_release(&names);
}

static void record_collected(struct job *job, const struct vm_call *call)
{
    struct buf note = {0};
    if (!call->moved_files && !call->memory && !(call->flags & CALL_FIND_WRITERS))
        return;
    cJSON *event = cJSON_CreateObject();
    tool_note_vm(event, call);
    if (call->conflicts.count)
        note_conflicts(event, &call->conflicts);
    job_admit_changes(job, call->changes, event, &note);
    bool outdates_check =
        state_has_ended(&job->state) && job->state.check_passed && json_get(event, "changes");
    job_record(job, EVENT_CHANGES, event);
    if (outdates_check)
        job_record_text(job, EVENT_WARNING,
                        "files were changed by hand after the check had passed");
    buf_resize(&note, 0);
    text_escape(&note, buf_text(&call->memory_note), call->memory_note.size);
    if (note.size)
        job_record_text(job, EVENT_WARNING, note.data);
    buf_release(&note);
}

void job_start_check(struct job *job)
{
    struct vm_options order = order_for(job, json_string(job->preset, "vm", ""));
    struct vm_call *call = job_new_vm_call(job, CALL_RUN);
    json_set_string(order.params, "entry", NULL);
    order.clean_room = true;
    call->script = checks_script(job->preset);
    call->timeout_s = json_number(job->preset, "check_s", 1800);
    /* The check proves the overlay, so it gets nothing that the overlay cannot carry. */
    struct overlay overlay = overlay_of_view(&call->view, NULL);
    tree_set(&call->view.changes, tree_retain(overlay.after));
    overlay_release(&overlay);
    job->check_vm = vm_spawn(&job->actor, order);
    job_await(job, actor_ask(&job->actor, job->check_vm, &vm_run, call));
}

static void explain_check_copy(const struct job *job, struct buf *text)
{
    struct list folders = {0};
    const cJSON *vm = json_get(json_get(job->preset, "vms"), json_string(job->preset, "vm", ""));
    json_strings(json_get(job->state.base, "dependencies"), &folders);
    buf_puts(text, "Fix the cause, then finish again. That copy lacks the ignored files that you "
                   "made and the packages that you installed yourself.");
    if (folders.count && streq(json_string(vm, "driver", "local"), "local")) {
        buf_puts(text, " It has these as the user has them: ");
        list_join(text, &folders, 10);
        buf_putc(text, '.');
    }
    if (*json_string(vm, "setup", ""))
        buf_puts(text, " The project's setup runs there first.");
    list_release(&folders);
}

/* The lines after the first are setup's output. */
static void warn_of_setup(struct job *job, const char *warning, struct buf *text)
{
    char *line = xformat(CHECK_SETUP_WARNING "%.*s", (int)strcspn(warning, "\n") - 1, warning);
    job_record_text(job, EVENT_WARNING, line);
    buf_printf(text, "There, %s", warning);
    buf_end_line(text);
    free(line);
}

static void record_check(struct job *job, const struct vm_call *call, const struct error *err)
{
    struct buf text = {0};
    bool passed = !err && !call->status && !(call->ending & DONE_TIMED_OUT);
    buf_printf(&text, "The check `%s` %s on a clean copy of the project with your changes",
               json_string(job->preset, "check", ""), passed ? "passed" : "failed");
    if (err)
        buf_printf(&text, ": %s\n", err->cause);
    else if (call->ending & DONE_TIMED_OUT)
        buf_printf(&text, ": it timed out after %g s.\n", call->timeout_s);
    else
        buf_printf(&text, " (exit status %d).\n", call->status);
    vm_call_text(&text, call, CHECK_OUTPUT_BYTES);
    buf_end_line(&text);
    if (call->setup_warning)
        warn_of_setup(job, call->setup_warning, &text);
    if (!passed)
        explain_check_copy(job, &text);
    cJSON *event = cJSON_CreateObject();
    json_set_bool(event, "passed", passed);
    json_set_string(event, "text", text.data);
    checks_name_in(event, job->preset);
    job_record(job, EVENT_CHECK, event);
    buf_release(&text);
}

static void end_vm(struct job *job, actor_id vm)
{
    job_await(job, actor_ask(&job->actor, vm, &vm_end, NULL));
}

static void conclude_check(struct job *job, const struct vm_call *call, const struct error *err)
{
    if (err && !call->setup_failed && err->kind != ERR_GONE)
        job_end_by_error(job, err);
    else if (!job_is_ending(job))
        record_check(job, call, err);
    end_vm(job, job->check_vm);
    job->check_vm = 0;
}

static void conclude_scan(struct job *job, const char *entry, const struct vm_call *call,
                          const struct error *err)
{
    bool is_last = call->flags & (CALL_FIND_WRITERS | CALL_FETCH_PATCHES);
    bool was_killed = call->ending & DONE_KILLED;
    if ((err && err->kind == ERR_CANCELLED) || was_killed) {
        map_add(&job->uncollected, entry);
    } else if (err && is_last && !job_is_ending(job) && err->kind == ERR_UNAVAILABLE &&
               error_text_is_full_disk(err->cause)) {
        job_end_by_error(job, err);
    } else if (err && is_last) {
        job_record_failed_scan(job, entry, err->cause);
    } else if (err && call->purpose == PURPOSE_ENSURE_VM && err->kind != ERR_GONE &&
               (job->readies_server || job->applies_ignore_rules)) {
        job_end_by_error(job, err);
    } else if (!err && (call->flags & CALL_FETCH_PATCHES)) {
        job_record_found_work(job, entry, call);
    } else if (!err && call->report) {
        record_collected(job, call);
        if (is_last)
            map_add(&job->unsearched, entry);
    }
}

void job_on_vm_reply(void *self, struct message *reply)
{
    struct job *job = self;
    const struct vm_call *call = reply->body;
    const char *entry = job_vm_entry(job, reply->from);
    if (call->purpose == PURPOSE_READ_WORKDIR)
        job_on_survey(job, reply);
    else if (!job_received(job, reply))
        return;
    else if (call->kind != CALL_COLLECT && !(call->flags & CALL_FETCH_PATCHES))
        conclude_check(job, call, reply->err);
    else if (entry)
        conclude_scan(job, entry, call, reply->err);
    job_advance(job);
}

bool job_apply_ignore_rules(struct job *job)
{
    bool has_new_files = false;
    const struct view *view = &job->state.view;
    job->applies_ignore_rules = job->state.has_new_ignore_rules;
    job->state.has_new_ignore_rules = false;
    for (size_t i = 0; job->applies_ignore_rules && i < tree_count(view->changes); i++)
        has_new_files |= !tree_find(view->base, view->changes->entries[i].path) &&
                         !ends_with(view->changes->entries[i].path, ".gitignore");
    if (has_new_files)
        job_scan(job, json_string(job->preset, "vm", ""), PURPOSE_ENSURE_VM);
    return has_new_files;
}

void job_end_vm(struct job *job, const char *entry)
{
    end_vm(job, job_child(&job->vms, entry));
    free(map_remove(&job->vms, entry));
}

static bool ask_last(struct job *job, const struct topic *topic)
{
    bool any = job->vms.count;
    MAP_EACH(item, &job->vms)
        job_await(job, actor_ask(&job->actor, *(actor_id *)item->value, topic, NULL));
    map_release(&job->vms, free);
    return any;
}

bool job_end_vms(struct job *job)
{
    return ask_last(job, &vm_end);
}

bool job_suspend_vms(struct job *job)
{
    return ask_last(job, &vm_suspend);
}

void job_on_vm_ended(void *self, struct message *reply)
{
    struct job *job = self;
    if (!job_received(job, reply))
        return;
    actor_stop(reply->from);
    if (reply->err) {
        char *warning = xformat("a VM could not be destroyed, and `reins gc` will try again: %s",
                                reply->err->cause);
        job_record_text(job, EVENT_WARNING, warning);
        free(warning);
    }
    job_advance(job);
}
