/* The normal course of a request: connect (and create the VM if there is none), run the stages of
 * setup if the VM is new, then run the call.
 *
 * How it can fail:
 * - The connection drops or goes silent: reconnect and attach to the call, for up to "retry_s".
 *   After that the VM counts as gone if it can be replaced. If not, the call fails with
 *   ERR_UNAVAILABLE.
 * - No slot is free, or the kept VM is in use: wait.
 * - The VM is gone: a call that was not sent yet goes to a new VM. Otherwise it fails with
 *   ERR_GONE.
 * - The guest fails, breaks a rule or does not answer: the VM is destroyed, and the call fails.
 * - The call is cancelled: the command is killed. If the guest does not confirm that in time, the
 *   VM is destroyed. */
#include "actors/vm/vm.h"

#include <stdarg.h>
#include <stdio.h>

#include "actors/vm/internal.h"

#define KILL_TIMEOUT_S 5

const struct topic vm_started = {"VM started", NULL};
static const struct topic destroying = {"VM destruction", machine_release};
/* Sent by the actor to itself when the connection to the guest has something to handle. */
static const struct topic wake = {"VM wake-up", NULL};

void vm_log(const struct vm *vm, enum log_level level, const char *format, ...)
{
    if (!log_enabled(level))
        return;
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const struct vm_record *record = vm->machine->record;
    log_for_job(level, actor_job(&vm->actor), "the VM %s%s%s", record ? record->name : "",
                record ? " " : "", text);
}

const cJSON *vm_settings(const struct vm *vm)
{
    return json_get(vm->machine->params, "settings");
}

bool vm_is_ready(const struct vm *vm)
{
    return vm->setup.stage == STAGE_READY;
}

void vm_tell_parent(struct vm *vm, enum vm_event event)
{
    enum vm_event *body = NEW(enum vm_event);
    *body = event;
    actor_tell(&vm->actor, vm->actor.parent, &vm_event, body);
}

void vm_report_start(struct vm *vm, const struct error *err)
{
    if (!vm->starting_since)
        return;
    struct vm_start *start = NEW(struct vm_start);
    start->call = vm_current_call(vm)->id;
    start->began = vm->starting_since;
    start->is_restored = vm->is_restored;
    if (vm->machine)
        snprintf(start->driver, sizeof start->driver, "%s", driver_for(vm_settings(vm))->name);
    if (err)
        start->failure = *err;
    vm->starting_since = 0;
    actor_tell(&vm->actor, vm->actor.parent, &vm_started, start);
}

struct vm_call *vm_current_call(const struct vm *vm)
{
    return vm->request->body;
}

void vm_hand_to_worker(struct vm *vm, const struct topic *topic, work_function *work)
{
    vm->work = actor_work(&vm->actor, LANE_SLOW, topic, vm->machine, work);
    vm->machine = NULL;
}

struct vm *vm_take_back(void *self, struct message *reply)
{
    struct vm *vm = self;
    vm->machine = reply->body;
    reply->body = NULL;
    return vm;
}

void vm_finish(struct vm *vm, const struct error *err)
{
    guest_call_release(&vm->guest_call);
    vm_report_start(vm, err);
    if (vm->request->topic == &vm_run && vm_current_call(vm)->id == vm->watch.call)
        vm->watch = (struct vm_watch){0};
    if (vm->machine)
        deadlock_end_wait(&vm->machine->wait, vm->store);
    actor_timer(&vm->actor, &vm_overdue_timer, -1);
    actor_timer(&vm->actor, &vm_retry_timer, -1);
    if (err)
        vm_refuse_waiting_terminals(vm, err);
    vm->last_result_committed &= !err;
    vm_mark_active(vm);
    actor_reply(vm->request, err);
    vm->request = NULL;
    vm->is_backing_off = false;
    vm->failing_since = 0;
    vm->failures = 0;
}

void vm_reset(struct vm *vm)
{
    tree_set(&vm->synced, NULL);
    tree_set(&vm->setup_changes, NULL);
    memory_sync_free(vm->memory);
    vm->memory = NULL;
    vm->is_restored = false;
    vm->watch.source = 0;
    vm_setup_release(&vm->setup);
}

void vm_destroy(struct vm *vm, struct error why)
{
    vm_disconnect(vm);
    if (why.kind == ERR_GONE && !vm_is_ready(vm))
        why.kind = ERR_FAILED;
    vm->failure = why;
    vm_reset(vm);
    actor_timer(&vm->actor, &vm_overdue_timer, -1);
    vm_hand_to_worker(vm, &destroying, lifecycle_destroy);
}

static void on_destroyed(void *self, struct message *reply)
{
    struct vm *vm = vm_take_back(self, reply);
    if (reply->err)
        log_failure(LOG_WARN, reply->err, "cannot destroy a VM");
    struct error why = vm->failure;
    vm->failure.kind = ERR_NONE;
    if (vm->machine->state_id)
        string_set(&((struct vm_ending *)vm->request->body)->warning, vm->machine->state_warning);
    string_set(&vm->machine->state_id, NULL);
    bool restarts = vm->restarts && !reply->err;
    vm->restarts = false;
    if (restarts)
        vm_advance(vm);
    else
        vm_finish(vm, why.kind ? &why : reply->err);
}

void vm_wake_soon(void *owner)
{
    struct vm *vm = owner;
    if (!vm->wake_pending)
        vm->wake_pending = actor_tell(&vm->actor, vm->actor.id, &wake, NULL);
}

/* Returns false if the actor has to wait. */
static bool step(struct vm *vm)
{
    struct guest_call *guest_call = &vm->guest_call;
    if (vm->request && vm->request->topic == &vm_end) {
        const struct vm_ending *ending = vm->request->body;
        string_set(&vm->machine->state_id, ending ? ending->state_id : NULL);
        vm_destroy(vm, (struct error){0});
    } else if (vm->failure.kind && !guest_call->answered) {
        vm_handle_loss(vm);
    } else if (!vm->request) {
        return vm_sleep_step(vm);
    } else if (vm->is_backing_off) {
        return false;
    } else if (!vm->link) {
        vm_connect(vm);
    } else if (vm->request->cancelled && !vm_is_ready(vm)) {
        vm_destroy(vm, (struct error){.kind = ERR_CANCELLED, .cause = "cancelled"});
    } else if (guest_call->state == GUEST_CALL_NONE) {
        vm_begin_stage(vm);
    } else {
        return vm_continue_call(vm);
    }
    return true;
}

void vm_advance(struct vm *vm)
{
    while (vm->machine && step(vm))
        ;
}

static void on_cancel(void *self, struct message *request)
{
    struct vm *vm = self;
    if (request != vm->request)
        return;
    if (!vm_is_ready(vm))
        actor_cancel(vm->work);
    actor_timer(&vm->actor, &vm_overdue_timer, KILL_TIMEOUT_S);
    vm_advance(vm);
}

static void on_request(void *self, struct message *request)
{
    struct vm *vm = self;
    if (vm->request) {
        actor_reply(request,
                    &(struct error){.kind = ERR_BUSY, .cause = "the VM is busy with another call"});
        return;
    }
    vm->request = request;
    vm->exits_since_request = 0;
    vm_mark_active(vm);
    vm_advance(vm);
}

static void on_overdue(void *self, struct message *tick)
{
    (void)tick;
    struct vm *vm = self;
    if (!vm->machine) {
        actor_cancel(vm->work);
        actor_timer(&vm->actor, &vm_overdue_timer, 1);
    } else if (!vm->link) {
        vm_finish(vm,
                  &(struct error){.kind = vm->request->cancelled ? ERR_CANCELLED : ERR_UNAVAILABLE,
                                  .cause = "the VM cannot be reached"});
    } else {
        vm_log(vm, LOG_WARN, "did not answer in time");
        vm_destroy(vm, (struct error){.kind = ERR_GONE, .cause = "the VM did not answer in time"});
    }
}

static void on_wake(void *self, struct message *message)
{
    struct vm *vm = self;
    if (message->topic == &vm_retry_timer)
        vm->is_backing_off = false;
    else if (message->topic == &wake)
        vm->wake_pending = false;
    else
        guest_call_on_work_done(&vm->guest_call, message);
    vm_advance(vm);
}

static void release(void *self)
{
    struct vm *vm = self;
    vm_refuse_waiting_terminals(vm,
                                &(struct error){.cause = "the job has released its VM; try again"});
    free(vm->waiting_terminals);
    tree_drop(vm->state_changes);
    vm_disconnect(vm);
    vm_reset(vm);
    if (vm->machine)
        machine_release(vm->machine);
    free(vm->machine);
}

actor_id vm_spawn(struct actor *parent, struct vm_options options)
{
    static const struct route routes[] = {{MESSAGE_REQUEST, &vm_run, on_request},
                                          {MESSAGE_REQUEST, &vm_end, on_request},
                                          {MESSAGE_REQUEST, &vm_suspend, vm_on_suspend},
                                          {MESSAGE_NOTE, &vm_attach, vm_on_attach},
                                          {MESSAGE_NOTE, &vm_serve, vm_on_serve},
                                          {MESSAGE_NOTE, &vm_watch, vm_on_watch},
                                          {MESSAGE_TIMER, &vm_idle_timer, vm_on_idle_timer},
                                          {MESSAGE_REPLY, &vm_suspending, vm_on_suspended},
                                          {MESSAGE_CANCEL, &vm_run, on_cancel},
                                          {MESSAGE_REPLY, &vm_opening, vm_on_opened},
                                          {MESSAGE_REPLY, &vm_saving, vm_on_saved},
                                          {MESSAGE_REPLY, &destroying, on_destroyed},
                                          {MESSAGE_REPLY, &guest_call_work, on_wake},
                                          {MESSAGE_NOTE, &wake, on_wake},
                                          {MESSAGE_TIMER, &vm_retry_timer, on_wake},
                                          {MESSAGE_TIMER, &vm_overdue_timer, on_overdue},
                                          {0}};
    static const struct actor_kind kind = {"vm", sizeof(struct vm), routes, release};
    struct vm *vm = actor_spawn(&kind, parent);
    json_set_bool(options.params, "clean_room", options.clean_room);
    vm->store = options.store;
    vm->machine = machine_new(options.store, options.params, options.record);
    vm->warm_pool = options.warm_pool;
    vm->channel_table =
        (struct channel_table){.loop = runtime_loop(),
                               .epoch = (uint32_t)json_count(options.params, "epoch", 0),
                               .closed = vm_on_terminal_closed,
                               .owner = vm};
    vm->services = (struct channel_table){
        .loop = runtime_loop(), .epoch = vm->channel_table.epoch, .last_id = CHANNEL_ID_SERVICE};
    vm->clean_room = options.clean_room;
    vm->state_changes = options.state_changes;
    vm->state_was_promised = options.state_was_promised;
    vm->synced = options.synced;
    vm->setup_changes = options.setup_changes;
    if (options.record && !options.has_setup_changes)
        vm->setup_changes = record_setup_changes(options.record);
    vm->reached = options.record != NULL;
    vm->setup.stage = options.record ? STAGE_READY : STAGE_READ_WORKDIR;
    vm_mark_active(vm);
    return vm->actor.id;
}
