/* A request takes the VM through: connect (making it if need be), its preparation, then the call.
 *
 * - The connection drops or goes silent: connect again and attach, for "retry_s". Then the VM
 *   counts as gone if another could be had, and otherwise the call fails with UNAVAILABLE.
 * - There is no room for a VM: wait until there is.
 * - The VM is gone: a call that was not sent yet goes to a new one; one that was fails with GONE.
 * - The guest faults, breaks a rule or is overdue: the VM is destroyed, and the call fails.
 * - Cancelled: the command is killed; a VM that does not say so in time is destroyed. */
#include "actors/vm/vm.h"

#include "actors/vm/internal.h"
#include "actors/vm/warm_pool.h"
#include "base/clock.h"

#define UNREACHED_RETRY_S 2
#define ROOM_POLL_S 0.1
#define KILL_TIMEOUT_S 5
/* Beyond a call's own time limit, for finding and sending what it changed. */
#define ANSWER_TIMEOUT_S 600
/* A guest must not be able to fill the job's mailbox. */
#define MAX_EXITS_BETWEEN_REQUESTS 1000

static const struct topic opening = {"VM's start", machine_release},
                          saving = {"VM's record", machine_release},
                          destroying = {"VM's end", machine_release};
static const struct topic wake = {"wake", NULL}, rest = {"rest", NULL}, overdue = {"overdue", NULL};

const cJSON *vm_settings(const struct vm *vm)
{
    return json_get(vm->machine->facts, "settings");
}

static bool is_ready(const struct vm *vm)
{
    return vm->preparation.stage == STAGE_READY;
}

void vm_tell_parent(struct vm *vm, enum vm_event news)
{
    enum vm_event *body = NEW(enum vm_event);
    *body = news;
    actor_tell(&vm->actor, vm->actor.parent, &vm_event, body);
}

static struct vm_call *call_of(const struct vm *vm)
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

void vm_disconnect(struct vm *vm)
{
    exchange_release(&vm->exchange);
    bool had_visitors = vm->channel_table.count;
    channel_table_close_all(&vm->channel_table);
    channel_table_close_all(&vm->services);
    if (had_visitors)
        vm_on_terminal_closed(vm);
    broker_stop(&vm->broker);
    guest_connection_close(vm->link);
    vm->link = NULL;
    vm->trouble.kind = ERR_NONE;
}

static void finish(struct vm *vm, const struct error *err)
{
    exchange_release(&vm->exchange);
    if (vm->machine)
        slot_deadlock_end_wait(&vm->machine->wait, vm->store);
    actor_timer(&vm->actor, &overdue, -1);
    actor_timer(&vm->actor, &rest, -1);
    if (err)
        vm_turn_visitors_away(vm, err);
    vm->is_sure &= !err;
    vm_mark_active(vm);
    actor_reply(vm->request, err);
    vm->request = NULL;
    vm->resting = false;
    vm->failing_since = 0;
    vm->failures = 0;
}

static void start_afresh(struct vm *vm)
{
    tree_set(&vm->synced, NULL);
    tree_set(&vm->drift, NULL);
    mirror_free(vm->mirror);
    vm->mirror = NULL;
    vm_setup_release(&vm->preparation);
}

/* The request gets `why` once the VM is gone. */
static void destroy(struct vm *vm, struct error why)
{
    vm_disconnect(vm);
    if (why.kind == ERR_GONE && !is_ready(vm))
        why.kind = ERR_FAILED;
    vm->trouble = why;
    start_afresh(vm);
    actor_timer(&vm->actor, &overdue, -1);
    vm_hand_to_worker(vm, &destroying, machine_destroy);
}

static void on_destroyed(void *self, struct message *reply)
{
    struct vm *vm = vm_take_back(self, reply);
    struct error why = vm->trouble;
    vm->trouble.kind = ERR_NONE;
    bool restarts = vm->restarts && !reply->err;
    vm->restarts = false;
    if (restarts)
        vm_advance(vm);
    else
        finish(vm, why.kind ? &why : reply->err);
}

void vm_wake_soon(void *owner)
{
    struct vm *vm = owner;
    if (!vm->waking)
        vm->waking = actor_tell(&vm->actor, vm->actor.id, &wake, NULL);
}

static void pass_on_exit(struct vm *vm, struct frame *frame)
{
    if (vm->exits_since_request++ >= MAX_EXITS_BETWEEN_REQUESTS)
        return;
    struct vm_exit *exit = NEW(struct vm_exit);
    exit->call = frame->stream;
    exit->status = (int)(frame_number(frame) & 0xff);
    exit->ending = (unsigned)frame_number(frame);
    actor_tell(&vm->actor, vm->actor.parent, &vm_exited, exit);
}

static void on_frame(void *owner, struct frame *frame)
{
    struct vm *vm = owner;
    bool is_of_channel = frame->type >= FRAME_OPEN && frame->type <= FRAME_CLOSE;
    if ((is_of_channel && broker_handle_frame(&vm->broker, &vm->actor, frame)) ||
        channel_table_frame(frame->stream > CHANNEL_ID_SERVICE ? &vm->services : &vm->channel_table,
                            frame))
        return;
    if (frame->type == FRAME_EXITED)
        pass_on_exit(vm, frame);
    else if (!vm_sleep_frame(vm, frame))
        exchange_frame(&vm->exchange, frame);
    vm_wake_soon(vm);
}

static void on_drained(void *owner)
{
    struct vm *vm = owner;
    channel_table_resume(&vm->channel_table);
    channel_table_resume(&vm->services);
    channel_table_resume(&vm->broker.channel_table);
    vm_wake_soon(vm);
}

static void on_lost(void *owner, const char *why, bool hostile)
{
    struct vm *vm = owner;
    error_fill(&vm->trouble, hostile ? ERR_GONE : ERR_UNAVAILABLE,
               "Check the VM and the way to it.", "%s", why);
    vm_wake_soon(vm);
}

/* A scan is worth neither a new VM nor a long wait. */
static bool is_scan(const struct vm_call *call)
{
    return call->kind == CALL_COLLECT && call->errand != PURPOSE_ENSURE_VM;
}

static void try_again(struct vm *vm, const struct error *err)
{
    double now = clock_steady(),
           pause = vm->failures ? MIN(0.1 * (1U << MIN(vm->failures, 6)), 5) : 0;
    double timeout = json_number(vm_settings(vm), "retry_s", vm->reached ? 60 : UNREACHED_RETRY_S);
    vm->failing_since = vm->failing_since ? vm->failing_since : now;
    int hosts = vm->machine->record ? 0 : cJSON_GetArraySize(json_get(vm_settings(vm), "hosts"));
    bool is_spent = now + pause > vm->failing_since + timeout;
    if (err->kind == ERR_BUSY) {
        pause = ROOM_POLL_S;
        vm->failing_since = 0;
    } else if (err->kind != ERR_UNAVAILABLE || (is_scan(call_of(vm)) && vm->failures > 1)) {
        finish(vm, err);
        return;
    } else if ((int)++vm->failures < hosts) {
        pause = 0;
    } else if (is_spent && !is_scan(call_of(vm)) && machine_can_move(vm->machine)) {
        vm->machine->abandons = true;
        vm->failing_since = pause = vm->failures = 0;
    } else if (is_spent) {
        finish(vm, err);
        return;
    }
    vm->resting = true;
    actor_timer(&vm->actor, &rest, pause);
}

static void start_broker(struct vm *vm)
{
    const struct machine *machine = vm->machine;
    struct vm_access *access =
        vm_access_new(vm->store, vm_settings(vm), json_string(machine->facts, "job", ""),
                      json_string(machine->record, "pass", ""));
    broker_start(&vm->broker, access, vm->link, vm->channel_table.epoch, machine->certificates);
}

static void on_opened(void *self, struct message *reply)
{
    static const struct guest_connection_events events = {on_frame, on_drained, on_lost};
    struct vm *vm = vm_take_back(self, reply);
    struct machine *machine = vm->machine;
    if (!machine->record || machine->is_new)
        start_afresh(vm);
    if (reply->err) {
        try_again(vm, reply->err);
        return;
    }
    vm->reached = true;
    vm->link = vm->channel_table.link =
        guest_connection_open(runtime_loop(), machine->stream, vm->channel_table.epoch,
                              vm_response_timeout_s(vm_settings(vm)), &events, vm);
    if (machine->is_new)
        warm_pool_tell(&vm->actor, vm->warm_pool, machine->facts);
    machine->stream = NULL;
    vm->connected_at = clock_steady();
    start_broker(vm);
    vm_setup_configure(vm->link, machine);
    vm_advance(vm);
}

static void on_saved(void *self, struct message *reply)
{
    struct vm *vm = vm_take_back(self, reply);
    if (reply->err) {
        destroy(vm, *reply->err);
        return;
    }
    vm->preparation.stage = STAGE_READY;
    vm_advance(vm);
}

static void answer_survey(struct vm *vm)
{
    struct vm_call *call = call_of(vm);
    call->changes = tree_retain(vm->preparation.found);
    buf_puts(&call->head, buf_text(&vm->preparation.commit));
    finish(vm, NULL);
}

static bool is_fetch(const struct vm_call *call)
{
    return call->flags & (CALL_FETCH | CALL_FETCH_PATCHES);
}

static bool git_ignores_modes(const struct vm *vm)
{
    const cJSON *top = cJSON_GetArrayItem(json_get(vm->machine->facts, "repositories"), 0);
    return streq(json_string(json_get(top, "config"), "core.filemode", NULL), "false");
}

static void begin_exchange(struct vm *vm)
{
    struct preparation *preparation = &vm->preparation;
    struct vm_call *wanted = call_of(vm), *call = is_ready(vm) ? wanted : &preparation->call;
    bool with_overlay = is_ready(vm) || vm_setup_lays_overlay(preparation, vm->machine);
    struct sync *sync = NEW(struct sync);
    *sync = (struct sync){.blobs = &vm->store->blobs,
                          .epoch = vm->channel_table.epoch,
                          .wanted = view_copy(&(struct view){
                              wanted->view.base, with_overlay ? wanted->view.changes : NULL}),
                          .synced = view_copy(&(struct view){wanted->view.base, vm->synced}),
                          .before_new_rules = tree_retain(wanted->before_new_rules),
                          /* What is fetched is wanted as it is there. */
                          .drift = is_fetch(call) ? NULL : tree_retain(vm->drift),
                          .keeps_modes = !is_fetch(call) && git_ignores_modes(vm)};
    if (call->kind == CALL_COLLECT && vm->had_person)
        sync->put_flags = FILE_UNLESS_CHANGED;
    if (call->pass) {
        sync->mirror = vm->mirror ? vm->mirror : NEW(struct mirror);
        sync->mirror->pass = memory_context_copy(call->pass);
        vm->mirror = NULL;
    }
    if (!is_ready(vm))
        vm_setup_undo_applied(preparation, vm->machine, &sync->wanted);
    bool planned = !is_ready(vm) && vm_setup_begin(preparation, vm->machine, sync);
    broker_set_setup(&vm->broker, vm_setup_has_network(preparation, vm->machine));
    call->flags |= vm->is_sure ? 0 : CALL_MAYBE_UNCOMMITTED;
    exchange_start(&vm->exchange, &vm->actor, vm->link, call, sync, planned);
    double limit_s = call->yield_ms ? call->yield_ms / 1000.0 : call->timeout_s;
    if (!vm->request->cancelled)
        actor_timer(&vm->actor, &overdue,
                    limit_s || call->kind != CALL_RUN ? limit_s + ANSWER_TIMEOUT_S : -1);
}

static void begin_stage(struct vm *vm)
{
    enum vm_call_purpose errand = call_of(vm)->errand;
    vm->preparation.has_overlay =
        vm->clean_room && tree_count(call_of(vm)->view.changes) && !call_of(vm)->setup_warning;
    vm_setup_skip(&vm->preparation, vm->machine);
    if (errand == PURPOSE_READ_WORKDIR && vm->preparation.stage > STAGE_SURVEY) {
        answer_survey(vm);
    } else if (vm->preparation.stage == STAGE_SAVE) {
        json_set(vm->machine->record, "drift", tree_to_json(vm->drift));
        vm_hand_to_worker(vm, &saving, machine_save);
    } else if (errand == PURPOSE_CONNECT) {
        vm_admit_visitors(vm);
        finish(vm, NULL);
    } else {
        begin_exchange(vm);
    }
}

static void conclude_preparation(struct vm *vm)
{
    struct sync *sync = vm->exchange.sync;
    struct error err;
    broker_set_setup(&vm->broker, false);
    broker_take_refusals(&vm->broker, &vm->preparation.call.refusals);
    int verdict = vm_setup_conclude(&vm->preparation, vm->machine, sync, &vm->drift, &err);
    if (verdict > 0) {
        string_set(&call_of(vm)->setup_warning, err.cause);
        vm->restarts = true;
        destroy(vm, (struct error){0});
        return;
    }
    if (verdict < 0) {
        call_of(vm)->setup_failed = vm_setup_is_setup(&vm->preparation) && err.kind == ERR_FAILED;
        destroy(vm, err);
        return;
    }
    tree_set(&vm->synced, tree_retain(sync->wanted.changes));
    exchange_release(&vm->exchange);
}

static void take_back_mirror(struct vm *vm, struct sync *sync, struct vm_call *call)
{
    const char *top = json_string(vm->machine->record, "top", "/");
    if (!streq(top, "/"))
        json_set_string(call->report, "top", top);
    vm->mirror = sync->mirror;
    sync->mirror = NULL;
    call->memory = vm->mirror->event;
    vm->mirror->event = NULL;
    buf_puts(&call->memory_note, buf_text(&vm->mirror->note));
    mirror_end(vm->mirror);
}

static void note_what_crossed(struct vm *vm, struct sync *sync, struct vm_call *call)
{
    call->moved_files = sync->puts || sync->changes;
    call->unsynced = tree_retain(sync->unsynced);
    list_extend(&call->conflicts, &sync->conflicts);
    call->had_person = vm->had_person;
    if (call->kind == CALL_COLLECT)
        vm->had_person = vm->channel_table.count;
    view_apply(&sync->wanted, sync->changes);
    view_apply(&sync->wanted, sync->unsynced);
    if (sync->drift != vm->drift)
        json_set(call->report, "drift", tree_to_json(sync->drift));
    tree_set(&vm->drift, tree_retain(sync->drift));
}

static void conclude_call(struct vm *vm)
{
    struct sync *sync = vm->exchange.sync;
    struct vm_call *call = call_of(vm);
    cJSON *record = vm->machine->record;
    call->changes = tree_retain(sync->changes);
    vm->is_sure = true;
    if (sync->keeps_output) {
        buf_release(&call->head);
        call->head = sync->output;
        sync->output = (struct buf){0};
    }
    if (call->kind != CALL_COLLECT && !(call->flags & (CALL_READ_FILES | CALL_WRITE_FILES)))
        broker_take_refusals(&vm->broker, &call->refusals);
    call->report = cJSON_CreateObject();
    json_set_string(call->report, "entry", json_string(record, "entry", NULL));
    json_set_string(call->report, "name", json_string(record, "name", ""));
    json_set_string(call->report, "lease", json_string(record, "lease", ""));
    json_set_string(call->report, "workspace", json_string(record, "workspace", ""));
    if (vm->machine->warnings.count)
        json_set_strings(call->report, "warnings", &vm->machine->warnings);
    list_release(&vm->machine->warnings);
    if (json_get(record, "warning"))
        json_set(call->report, "warning",
                 cJSON_DetachItemFromObjectCaseSensitive(record, "warning"));
    if (sync->mirror)
        take_back_mirror(vm, sync, call);
    if (!is_fetch(call))
        note_what_crossed(vm, sync, call);
    tree_set(&vm->synced, tree_retain(sync->wanted.changes));
    finish(vm, NULL);
}

static void conclude_failure(struct vm *vm)
{
    struct error err = vm->exchange.err;
    /* A disk of its own that the job has filled would be just as full after a resume. */
    if (vm->exchange.disk_is_full && (!is_ready(vm) || !json_get(vm_settings(vm), "disk_mb")))
        machine_explain_full_disk(&err);
    if (err.kind == ERR_GONE || !is_ready(vm)) {
        destroy(vm, err);
        return;
    }
    /* The VM is sound; the guest keeps its answer for the next try. */
    vm_disconnect(vm);
    finish(vm, &err);
}

static void handle_loss(struct vm *vm)
{
    struct error why = vm->trouble;
    if (why.kind == ERR_GONE && vm->request) {
        destroy(vm, why);
        return;
    }
    vm_disconnect(vm);
    /* A connection that has held for a while is not part of the earlier trouble. */
    if (clock_steady() - vm->connected_at > 2 * vm_response_timeout_s(vm_settings(vm))) {
        vm->failing_since = 0;
        vm->failures = 0;
    }
    if (vm->request)
        try_again(vm, &why);
}

static void connect_to_machine(struct vm *vm)
{
    const struct vm_call *call = call_of(vm);
    bool is_on_vm = call->maybe_started && is_ready(vm);
    if (vm->request->cancelled && !is_on_vm) {
        finish(vm, &(struct error){.kind = ERR_CANCELLED, .cause = "cancelled"});
        return;
    }
    if (!is_on_vm)
        call_of(vm)->maybe_started = false;
    vm->machine->may_create = !is_on_vm && !is_scan(call);
    vm_hand_to_worker(vm, &opening, machine_open);
}

/* False if it must wait. */
static bool step(struct vm *vm)
{
    struct exchange *exchange = &vm->exchange;
    if (vm->request && vm->request->topic == &vm_end) {
        destroy(vm, (struct error){0});
    } else if (vm->trouble.kind && !exchange->answered) {
        handle_loss(vm);
    } else if (!vm->request) {
        return vm_sleep_step(vm);
    } else if (vm->resting) {
        return false;
    } else if (!vm->link) {
        connect_to_machine(vm);
    } else if (vm->request->cancelled && !is_ready(vm)) {
        destroy(vm, (struct error){.kind = ERR_CANCELLED, .cause = "cancelled"});
    } else if (exchange->state == EXCHANGE_NONE) {
        begin_stage(vm);
    } else {
        if (vm->request->cancelled)
            exchange_kill(exchange);
        exchange_advance(exchange);
        if (is_ready(vm) && call_of(vm)->maybe_started)
            vm_admit_visitors(vm);
        if (exchange->state == EXCHANGE_FAILED)
            conclude_failure(vm);
        else if (exchange->state != EXCHANGE_DONE)
            return false;
        else
            (is_ready(vm) ? conclude_call : conclude_preparation)(vm);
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
    if (!is_ready(vm))
        actor_cancel(vm->work);
    actor_timer(&vm->actor, &overdue, KILL_TIMEOUT_S);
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
        actor_timer(&vm->actor, &overdue, 1);
    } else if (!vm->link) {
        finish(vm, &(struct error){.kind = vm->request->cancelled ? ERR_CANCELLED : ERR_UNAVAILABLE,
                                   .cause = "the VM cannot be reached"});
    } else {
        destroy(vm, (struct error){.kind = ERR_GONE, .cause = "the VM did not answer in time"});
    }
}

static void on_wake(void *self, struct message *message)
{
    struct vm *vm = self;
    if (message->topic == &rest)
        vm->resting = false;
    else if (message->topic == &wake)
        vm->waking = false;
    else
        exchange_worked(&vm->exchange, message);
    vm_advance(vm);
}

static void release(void *self)
{
    struct vm *vm = self;
    vm_turn_visitors_away(vm, &(struct error){.cause = "the job has let go of its VM; try again"});
    free(vm->visitors);
    vm_disconnect(vm);
    start_afresh(vm);
    if (vm->machine)
        machine_release(vm->machine);
    free(vm->machine);
}

actor_id vm_spawn(struct actor *parent, struct vm_options order)
{
    static const struct route routes[] = {{MESSAGE_REQUEST, &vm_run, on_request},
                                          {MESSAGE_REQUEST, &vm_end, on_request},
                                          {MESSAGE_REQUEST, &vm_suspend, vm_on_doze},
                                          {MESSAGE_NOTE, &vm_attach, vm_on_attach},
                                          {MESSAGE_NOTE, &vm_serve, vm_on_serve},
                                          {MESSAGE_TIMER, &vm_tick, vm_on_tick},
                                          {MESSAGE_REPLY, &vm_suspending, vm_on_suspended},
                                          {MESSAGE_CANCEL, &vm_run, on_cancel},
                                          {MESSAGE_REPLY, &opening, on_opened},
                                          {MESSAGE_REPLY, &saving, on_saved},
                                          {MESSAGE_REPLY, &destroying, on_destroyed},
                                          {MESSAGE_REPLY, &exchange_work, on_wake},
                                          {MESSAGE_NOTE, &wake, on_wake},
                                          {MESSAGE_TIMER, &rest, on_wake},
                                          {MESSAGE_TIMER, &overdue, on_overdue},
                                          {0}};
    static const struct actor_kind kind = {"vm", sizeof(struct vm), routes, release};
    struct vm *vm = actor_spawn(&kind, parent);
    json_set_bool(order.facts, "clean_room", order.clean_room);
    vm->store = order.store;
    vm->machine = machine_new(order.store, order.facts, order.record);
    vm->warm_pool = order.warm_pool;
    vm->channel_table =
        (struct channel_table){.loop = runtime_loop(),
                               .epoch = (uint32_t)json_count(order.facts, "epoch", 0),
                               .closed = vm_on_terminal_closed,
                               .owner = vm};
    vm->services = (struct channel_table){
        .loop = runtime_loop(), .epoch = vm->channel_table.epoch, .last_id = CHANNEL_ID_SERVICE};
    vm->clean_room = order.clean_room;
    vm->synced = order.synced;
    vm->drift = order.has_drift ? order.drift : tree_from_json(json_get(order.record, "drift"));
    vm->reached = order.record != NULL;
    vm->preparation.stage = order.record ? STAGE_READY : STAGE_SURVEY;
    vm_mark_active(vm);
    return vm->actor.id;
}
