#include "actors/job/actor_map.h"
#include "actors/job/calls/results.h"
#include "actors/job/internal.h"
#include "actors/job/project/snapshot_project.h"
#include "actors/job/vms/lost_work.h"
#include "actors/job/vms/saved_sandboxes.h"
#include "actors/vm/warm_pool.h"
#include "base/text.h"

struct vm_options vms_options(const struct job *job, const char *vm_name)
{
    struct vm_options options = {
        .store = job->services->store,
        .warm_pool = job->services->warm_pool,
        .params = base_vm_facts(&job->state.spec, job->state.base, &job->agent, vm_name)};
    json_set_string(options.params, "job", job->request->key);
    json_set_string(options.params, "warm", job->services->warm_pool_key);
    json_set_number(options.params, "epoch", job->log.position.epoch);
    return options;
}

actor_id vms_get(struct job *job, const char *vm_name)
{
    if (!vms_has(&job->vms, vm_name)) {
        struct vm_options options = vms_options(job, vm_name);
        saved_sandboxes_add_options(job, vm_name, &options);
        actor_map_put(&job->vms.actors, vm_name, vm_spawn(&job->actor, options));
    }
    return actor_map_get(&job->vms.actors, vm_name);
}

bool vms_has(const struct job_vms *vms, const char *vm_name)
{
    return actor_map_get(&vms->actors, vm_name) != 0;
}

const char *vms_name_of(const struct job_vms *vms, actor_id vm)
{
    return actor_map_name_of(&vms->actors, vm);
}

void vms_warm(struct job *job)
{
    const cJSON *vm;
    cJSON_ArrayForEach(vm, job->agent.vms) {
        if (!json_get(vm, "warm"))
            continue;
        cJSON *params = vms_options(job, vm->string).params;
        warm_pool_tell(&job->actor, job->services->warm_pool, params);
        cJSON_Delete(params);
    }
}

void vms_adopt(struct job *job)
{
    for (size_t i = 0; i < job->vms.earlier_records.count; i++) {
        const struct vm_record *record = job->vms.earlier_records.items[i];
        const char *vm_name = record->entry;
        const struct vm_sync_state *known = map_get(&job->state.vms, vm_name);
        struct vm_options options = vms_options(job, vm_name);
        options.record = record_copy(record);
        if (record->is_gone)
            saved_sandboxes_add_options(job, vm_name, &options);
        if (known && streq(known->workspace_id, record->workspace_id)) {
            options.synced = tree_retain(known->synced);
            options.setup_changes = tree_retain(known->setup_changes);
            options.has_setup_changes = known->has_setup_changes;
        }
        actor_map_put(&job->vms.actors, vm_name, vm_spawn(&job->actor, options));
        vms_mark_used(&job->vms, vm_name);
    }
}

bool vms_were_adopted(const struct job_vms *vms)
{
    return vms->earlier_records.count > 0;
}

/* The epoch is part of the id, so that a guest does not mistake the call for one that an earlier
 * process made. */
uint32_t vms_new_call_ids(struct job *job, uint32_t count)
{
    uint32_t epoch = job->log.position.epoch & 0x3ff;
    uint32_t first = CALL_ID_OWN | epoch << 20 | (job->vms.own_calls & 0xfffff);
    job->vms.own_calls += count;
    return first;
}

struct vm_call *vms_new_call(struct job *job, enum call_kind kind)
{
    struct vm_call *call = NEW(struct vm_call);
    *call = (struct vm_call){.id = vms_new_call_ids(job, 1),
                             .kind = kind,
                             .view = view_copy(&job->state.view),
                             .before_new_rules = tree_retain(job->state.before_new_rules)};
    return call;
}

void vms_mark_used(struct job_vms *vms, const char *vm_name)
{
    map_add(&vms->needs_last_scan, vm_name);
}

void vms_mark_all_used(struct job_vms *vms)
{
    MAP_EACH(item, &vms->actors)
        vms_mark_used(vms, item->key);
}

bool vms_was_used(const struct job_vms *vms, const char *vm_name)
{
    return map_get(&vms->needs_last_scan, vm_name) != NULL;
}

static void scan(struct job *job, const char *vm_name, enum vm_call_purpose purpose, unsigned flags)
{
    struct vm_call *call = vms_new_call(job, CALL_COLLECT);
    call->purpose = purpose;
    call->flags = flags;
    call->memory_context = tool_calls_memory_context(job, call->id);
    job_await(job, actor_ask(&job->actor, vms_get(job, vm_name), &vm_run, call));
}

void vms_scan(struct job *job, const char *vm_name, enum vm_call_purpose purpose)
{
    scan(job, vm_name, purpose, 0);
}

/* A background process may have written files since the last command ended. */
bool vms_scan_last(struct job *job, const char *vm_name)
{
    if (!map_remove(&job->vms.needs_last_scan, vm_name))
        return false;
    scan(job, vm_name, PURPOSE_RUN_CALL, CALL_FIND_WRITERS);
    return true;
}

bool vms_search(struct job *job, const char *vm_name)
{
    return map_remove(&job->vms.needs_search, vm_name) && lost_work_search_vm(job, vm_name);
}

/* `step` removes the name from the set. */
static bool start_for_any(struct job *job, const struct map *names,
                          bool (*step)(struct job *job, const char *vm_name))
{
    bool has_started = false;
    while (!has_started && names->count) {
        char *vm_name = xstrdup(map_next(names, NULL)->key);
        has_started = step(job, vm_name);
        free(vm_name);
    }
    return has_started;
}

bool vms_scan_used(struct job *job)
{
    return start_for_any(job, &job->vms.needs_last_scan, vms_scan_last);
}

bool vms_collect(struct job *job)
{
    return vms_scan_used(job) || start_for_any(job, &job->vms.needs_search, vms_search);
}

static bool has_new_files(const struct view *view)
{
    for (size_t i = 0; i < tree_count(view->changes); i++) {
        const char *path = tree_at(view->changes, i)->path;
        if (!tree_find(view->base, path) && !ends_with(path, ".gitignore"))
            return true;
    }
    return false;
}

bool vms_apply_ignore_rules(struct job *job)
{
    job->vms.applies_ignore_rules = job->state.has_new_ignore_rules;
    job->state.has_new_ignore_rules = false;
    if (!job->vms.applies_ignore_rules || !has_new_files(&job->state.view))
        return false;
    vms_scan(job, job->agent.vm_name, PURPOSE_ENSURE_VM);
    return true;
}

static void add_conflict_note(cJSON *event, const struct list *paths)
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

static void record_scan(struct job *job, const struct vm_call *call)
{
    struct buf note = {0};
    if (!call->moved_files && !call->memory && !(call->flags & CALL_FIND_WRITERS))
        return;
    cJSON *event = cJSON_CreateObject();
    tool_add_vm_report(event, call);
    if (call->conflicts.count)
        add_conflict_note(event, &call->conflicts);
    results_add_changes(job, call->changes, event, &note);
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

static bool is_before_end(const struct vm_call *call)
{
    return call->flags & (CALL_FIND_WRITERS | CALL_FETCH_PATCHES);
}

static void handle_failed_scan(struct job *job, const char *vm_name, const struct vm_call *call,
                               const struct error *err)
{
    /* With a full disk the job parks, so that the scan can be repeated once there is space. */
    bool can_retry =
        !job_is_ending(job) && err->kind == ERR_UNAVAILABLE && error_text_is_full_disk(err->cause);
    bool is_needed = call->purpose == PURPOSE_ENSURE_VM && err->kind != ERR_GONE &&
                     (tool_servers_is_syncing_vm(&job->servers) || job->vms.applies_ignore_rules);
    if (is_before_end(call) && !can_retry)
        lost_work_record_failed_scan(job, vm_name, err->cause);
    else if (is_before_end(call) || is_needed)
        job_end_by_error(job, err);
    else if (call->purpose != PURPOSE_CHECK_NEEDS)
        log_failure(LOG_WARN, err, "cannot scan the VM \"%s\" for changes", vm_name);
}

static void finish_scan(struct job *job, const char *vm_name, const struct vm_call *call,
                        const struct error *err)
{
    bool was_interrupted = (err && err->kind == ERR_CANCELLED) || call->ending & DONE_KILLED;
    if (call->purpose == PURPOSE_CHECK_NEEDS)
        grading_take_needs(job, call, err);
    if (was_interrupted) {
        vms_mark_used(&job->vms, vm_name);
    } else if (err) {
        handle_failed_scan(job, vm_name, call, err);
    } else if (call->flags & CALL_FETCH_PATCHES) {
        lost_work_record_findings(job, vm_name, call);
    } else if (call->report) {
        record_scan(job, call);
        if (is_before_end(call))
            map_add(&job->vms.needs_search, vm_name);
    }
}

void vms_on_reply(void *self, struct message *reply)
{
    struct job *job = self;
    struct vm_call *call = reply->body;
    const char *vm_name = vms_name_of(&job->vms, reply->from);
    if (call->purpose == PURPOSE_READ_WORKDIR)
        prepare_on_workdir(job, reply);
    else if (!job_received(job, reply))
        return;
    else if (check_is_vm(&job->check, reply->from) && job->grading.is_running)
        grading_finish(job, call, reply->err);
    else if (check_is_vm(&job->check, reply->from))
        check_finish(job, call, reply->err);
    else if (vm_name)
        finish_scan(job, vm_name, call, reply->err);
    job_advance(job);
}

static void ask_to_end(struct job *job, const char *vm_name, bool saves_state)
{
    const struct vm_sync_state *known = map_get(&job->state.vms, vm_name);
    struct vm_ending *ending = NEW(struct vm_ending);
    if (saves_state && known && !known->is_inherited)
        ending->state_id = vm_sync_state_id(known);
    job_await(job,
              actor_ask(&job->actor, actor_map_get(&job->vms.actors, vm_name), &vm_end, ending));
}

void vms_end(struct job *job, const char *vm_name)
{
    ask_to_end(job, vm_name, true);
    free(map_remove(&job->vms.actors, vm_name));
}

bool vms_end_all(struct job *job, bool saves_state)
{
    bool has_any = job->vms.actors.count > 0;
    MAP_EACH(item, &job->vms.actors)
        ask_to_end(job, item->key, saves_state);
    map_release(&job->vms.actors, free);
    return has_any;
}

bool vms_suspend_all(struct job *job)
{
    bool has_any = job->vms.actors.count > 0;
    MAP_EACH(item, &job->vms.actors)
        job_await(job, actor_ask(&job->actor, *(actor_id *)item->value, &vm_suspend, NULL));
    map_release(&job->vms.actors, free);
    return has_any;
}

void vms_on_ended(void *self, struct message *reply)
{
    struct job *job = self;
    if (!job_received(job, reply))
        return;
    actor_stop(reply->from);
    const struct vm_ending *ending = reply->topic == &vm_end ? reply->body : NULL;
    if (ending && ending->warning)
        job_record_text(job, EVENT_WARNING, ending->warning);
    if (reply->err) {
        char *warning = xformat("a VM could not be destroyed, and `reins gc` will try again: %s",
                                reply->err->cause);
        job_record_text(job, EVENT_WARNING, warning);
        free(warning);
    }
    job_advance(job);
}

void vms_detach(struct job_vms *vms)
{
    actor_map_stop_all(&vms->actors);
    map_release(&vms->needs_last_scan, NULL);
    map_release(&vms->needs_search, NULL);
}

void vms_release(struct job_vms *vms)
{
    map_release(&vms->actors, free);
    map_release(&vms->needs_last_scan, NULL);
    map_release(&vms->needs_search, NULL);
    record_list_release(&vms->earlier_records);
}
