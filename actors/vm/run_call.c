/* Runs the stages of setup and then the requested call, and turns each result into the actor's new
 * state and its reply. */
#include "actors/vm/internal.h"
#include "base/mnt.h"

/* How long the guest has beyond a call's own timeout, to find and send what the call changed. */
#define ANSWER_TIMEOUT_S 600

const struct topic vm_saving = {"VM save", machine_release};
const struct topic vm_overdue_timer = {"VM overdue timer", NULL};

void vm_on_saved(void *self, struct message *reply)
{
    struct vm *vm = vm_take_back(self, reply);
    if (reply->err) {
        vm_destroy(vm, *reply->err);
        return;
    }
    if (!vm->machine->record)
        vm_reset(vm);
    else
        vm->setup.stage++;
    if (vm_is_ready(vm))
        vm_log(vm, LOG_DEBUG, "is ready");
    vm_advance(vm);
}

/* If saving a snapshot ends the VM, its connection must not count as lost. */
static void save(struct vm *vm, work_function *work, bool saves_snapshot)
{
    if (saves_snapshot && driver_snapshot_method(vm_settings(vm)) == SNAPSHOTS_AS_LAYERS)
        vm_disconnect(vm);
    vm_hand_to_worker(vm, &vm_saving, work);
}

/* The model has been told that its sandbox is as it left it, and its command may rely on that. */
static bool refuse_broken_promise(struct vm *vm)
{
    struct error err;
    if (!vm->state_was_promised || vm_current_call(vm)->id >= CALL_ID_OWN)
        return false;
    vm->state_was_promised = false;
    if (vm->is_restored)
        return false;
    error_fill(&err, ERR_USAGE, "Repeat the call if it still makes sense on a new machine.",
               "not run, because your earlier machine could not be restored after all. Your files "
               "in the workspace are all there. Lost are: ignored files, git commits, installed "
               "packages, and all outside the workspace%s",
               json_bool(json_get(vm->machine->params, "settings"), "mnt", false) ? MNT_SURVIVES
                                                                                  : "");
    vm_finish(vm, &err);
    return true;
}

static void reply_with_workdir(struct vm *vm)
{
    struct vm_call *call = vm_current_call(vm);
    call->changes = tree_retain(vm->setup.found);
    buf_puts(&call->head, buf_text(&vm->setup.commit));
    buf_puts(&call->tail, vm_setup_workdir(vm->machine));
    vm_finish(vm, NULL);
}

static bool is_fetch(const struct vm_call *call)
{
    return call->flags & (CALL_FETCH | CALL_FETCH_PATCHES);
}

static bool git_ignores_modes(const struct vm *vm)
{
    const cJSON *top = cJSON_GetArrayItem(json_get(vm->machine->params, "repositories"), 0);
    return streq(json_string(json_get(top, "config"), "core.filemode", NULL), "false");
}

static void begin_call(struct vm *vm)
{
    struct vm_setup *setup = &vm->setup;
    struct vm_call *wanted = vm_current_call(vm), *call = vm_is_ready(vm) ? wanted : &setup->call;
    bool with_overlay = vm_is_ready(vm) || vm_setup_applies_overlay(setup, vm->machine);
    struct sync *sync = NEW(struct sync);
    *sync = (struct sync){.blobs = &vm->store->blobs,
                          .epoch = vm->channel_table.epoch,
                          .wanted = view_copy(&(struct view){
                              wanted->view.base, with_overlay ? wanted->view.changes : NULL}),
                          .synced = view_copy(&(struct view){wanted->view.base, vm->synced}),
                          .before_new_rules = tree_retain(wanted->before_new_rules),
                          /* A fetch wants the files exactly as they are on the VM. */
                          .setup_changes = is_fetch(call) ? NULL : tree_retain(vm->setup_changes),
                          .keeps_modes = !is_fetch(call) && git_ignores_modes(vm)};
    if (call == wanted && call->kind == CALL_COLLECT && vm->had_terminal)
        sync->put_flags = FILE_UNLESS_CHANGED;
    if (call->memory_context) {
        sync->memory = vm->memory ? vm->memory : NEW(struct memory_sync);
        sync->memory->context = memory_context_copy(call->memory_context);
        vm->memory = NULL;
    }
    if (!vm_is_ready(vm))
        vm_setup_undo_applied(setup, vm->machine, &sync->wanted);
    setup->hints = vm->state_changes;
    bool planned =
        !vm_is_ready(vm) && vm_setup_begin(setup, vm->machine, sync, wanted->view.changes);
    broker_set_setup(&vm->broker, vm_setup_has_network(setup, vm->machine));
    broker_set_preparing(&vm->broker, vm_setup_runs_script(setup));
    call->flags |= vm->last_result_committed ? 0 : CALL_MAYBE_UNCOMMITTED;
    guest_call_start(&vm->guest_call, &vm->actor, vm->link, call, sync, planned);
    double limit_s = call->yield_ms ? call->yield_ms / 1000.0 : call->timeout_s;
    if (!vm->request->cancelled)
        actor_timer(&vm->actor, &vm_overdue_timer,
                    limit_s || call->kind != CALL_RUN ? limit_s + ANSWER_TIMEOUT_S : -1);
}

void vm_begin_stage(struct vm *vm)
{
    enum vm_call_purpose purpose = vm_current_call(vm)->purpose;
    vm->setup.has_overlay = vm->clean_room && tree_count(vm_current_call(vm)->view.changes) &&
                            !vm_current_call(vm)->setup_warning;
    vm_setup_skip(&vm->setup, vm->machine);
    if (vm_is_ready(vm))
        vm_report_start(vm, NULL);
    if (purpose == PURPOSE_READ_WORKDIR && vm->setup.stage > STAGE_READ_WORKDIR) {
        reply_with_workdir(vm);
    } else if (vm->setup.stage == STAGE_SAVE_BASE) {
        save(vm, lifecycle_save_base, true);
    } else if (vm->setup.stage == STAGE_SAVE) {
        save(vm, lifecycle_save, vm->machine->origin.setup_claim && vm->machine->can_snapshot);
    } else if (purpose == PURPOSE_CONNECT) {
        vm_open_waiting_terminals(vm);
        vm_finish(vm, NULL);
    } else if (!vm_is_ready(vm) || !refuse_broken_promise(vm)) {
        begin_call(vm);
    }
}

/* Returns true if the stage may have failed because of the VM's snapshot. The request then
 * continues on a VM that does not use it. */
static bool retry_without_snapshot(struct vm *vm, const struct error *err)
{
    struct origin *origin = &vm->machine->origin;
    if (!origin->from || vm_is_ready(vm) || vm_setup_runs_script(&vm->setup) ||
        (err->kind != ERR_GONE && err->kind != ERR_FAILED))
        return false;
    vm_log(vm, LOG_WARN, "cannot continue from the snapshot %s", origin->from->name);
    list_add(&origin->avoided, origin->from->name);
    vm->restarts = true;
    vm_destroy(vm, (struct error){0});
    return true;
}

static void finish_stage(struct vm *vm)
{
    struct sync *sync = vm->guest_call.sync;
    struct error err;
    broker_set_setup(&vm->broker, false);
    broker_set_preparing(&vm->broker, false);
    broker_take_refusals(&vm->broker, &vm->setup.call.refusals);
    bool reports_files = vm_setup_reports_files(&vm->setup);
    int verdict = vm_setup_finish_stage(&vm->setup, vm->machine, sync, &vm->setup_changes, &err);
    if (verdict > 0) {
        string_set(&vm_current_call(vm)->setup_warning, err.cause);
        vm->restarts = true;
        vm_destroy(vm, (struct error){0});
        return;
    }
    if (verdict < 0 && retry_without_snapshot(vm, &err))
        return;
    if (verdict < 0) {
        /* The cause is left out of the log, because it quotes the script's output. */
        vm_log(vm, LOG_WARN, "failed its setup");
        vm_current_call(vm)->setup_failed =
            vm_setup_runs_script(&vm->setup) && err.kind == ERR_FAILED;
        vm_destroy(vm, err);
        return;
    }
    if (reports_files)
        view_apply(&sync->wanted, sync->changes);
    vm->must_report_setup_changes = vm->is_restored && json_get(vm->machine->record->json, "drift");
    vm->last_result_committed = true;
    tree_set(&vm->synced, tree_retain(sync->wanted.changes));
    guest_call_release(&vm->guest_call);
}

static void collect_memory(struct vm *vm, struct sync *sync, struct vm_call *call)
{
    const char *root = vm->machine->record->memory_root;
    if (root && !streq(root, "/"))
        json_set_string(call->report, "top", root);
    vm->memory = sync->memory;
    sync->memory = NULL;
    call->memory = vm->memory->event;
    vm->memory->event = NULL;
    buf_puts(&call->memory_note, buf_text(&vm->memory->note));
    memory_sync_end_call(vm->memory);
}

static void collect_file_changes(struct vm *vm, struct sync *sync, struct vm_call *call)
{
    call->moved_files = sync->puts || sync->changes;
    call->unsynced = tree_retain(sync->unsynced);
    list_extend(&call->conflicts, &sync->conflicts);
    call->had_terminal = vm->had_terminal;
    if (call->kind == CALL_COLLECT)
        vm->had_terminal = vm->channel_table.count;
    view_apply(&sync->wanted, sync->changes);
    view_apply(&sync->wanted, sync->unsynced);
    if (sync->setup_changes != vm->setup_changes || vm->must_report_setup_changes)
        json_set(call->report, "drift", tree_to_json(sync->setup_changes));
    vm->must_report_setup_changes = false;
    tree_set(&vm->setup_changes, tree_retain(sync->setup_changes));
}

static cJSON *make_report(struct machine *machine)
{
    struct vm_record *record = machine->record;
    cJSON *report = cJSON_CreateObject();
    json_set_string(report, "entry", record->entry);
    json_set_string(report, "name", record->name);
    json_set_string(report, "lease", record->workspace_id ? record->workspace_id : "");
    json_set_string(report, "workspace", record->workspace ? record->workspace : "");
    if (machine->warnings.count)
        json_set_strings(report, "warnings", &machine->warnings);
    list_release(&machine->warnings);
    if (record->warning)
        json_set_string(report, "warning", record->warning);
    string_set(&record->warning, NULL);
    return report;
}

static void finish_call(struct vm *vm)
{
    struct sync *sync = vm->guest_call.sync;
    struct vm_call *call = vm_current_call(vm);
    call->changes = tree_retain(sync->changes);
    vm->last_result_committed = true;
    if (sync->keeps_output) {
        buf_release(&call->head);
        call->head = sync->output;
        sync->output = (struct buf){0};
    }
    if (call->kind != CALL_COLLECT && !(call->flags & (CALL_READ_FILES | CALL_WRITE_FILES)))
        broker_take_refusals(&vm->broker, &call->refusals);
    call->report = make_report(vm->machine);
    if (vm->is_restored)
        json_set_bool(call->report, "restored", true);
    if (sync->memory)
        collect_memory(vm, sync, call);
    if (!is_fetch(call))
        collect_file_changes(vm, sync, call);
    tree_set(&vm->synced, tree_retain(sync->wanted.changes));
    vm_finish(vm, NULL);
}

static void handle_failure(struct vm *vm)
{
    struct error err = vm->guest_call.err;
    /* If the job has filled the VM's own disk, parking is no use: it would be as full after a
     * resume. */
    if (vm->guest_call.disk_is_full && (!vm_is_ready(vm) || !json_get(vm_settings(vm), "disk_mb")))
        machine_explain_full_disk(&err);
    if (err.kind != ERR_CANCELLED)
        vm_log(vm, LOG_WARN, "failed a call: %s", err.cause);
    if (retry_without_snapshot(vm, &err))
        return;
    if (err.kind == ERR_GONE || !vm_is_ready(vm)) {
        vm_destroy(vm, err);
        return;
    }
    /* The VM itself is fine, and the guest keeps the call's result for the next attempt. */
    vm_disconnect(vm);
    vm_finish(vm, &err);
}

bool vm_continue_call(struct vm *vm)
{
    struct guest_call *guest_call = &vm->guest_call;
    if (vm->request->cancelled)
        guest_call_kill(guest_call);
    guest_call_advance(guest_call);
    vm_ask_for_output(vm);
    if (vm_is_ready(vm) && vm_current_call(vm)->maybe_started)
        vm_open_waiting_terminals(vm);
    if (guest_call->state == GUEST_CALL_FAILED)
        handle_failure(vm);
    else if (guest_call->state != GUEST_CALL_DONE)
        return false;
    else if (vm_is_ready(vm))
        finish_call(vm);
    else
        finish_stage(vm);
    return true;
}
