/* A request takes the VM through: connect (making it if need be), seed, setup, then the call
 * itself.
 *
 * - The connection drops or goes silent: connect again and attach, for "retry_s"; then UNAVAILABLE.
 * - The VM is gone: a call that was not sent yet goes to a new one; one that was fails with GONE.
 * - The guest faults, breaks a rule or is overdue: the VM is destroyed, and the call fails.
 * - Cancelled: the command is killed; a VM that does not say so in time is destroyed. */
#include "actors/vm/vm.h"

#include "actors/vm/exchange.h"
#include "actors/vm/machine.h"
#include "actors/vm/preparation.h"
#include "base/clock.h"

#define UNREACHED_RETRY_S 2
#define KILL_PATIENCE_S 5
/* Beyond a call's own time limit, for finding and sending what it changed. */
#define ANSWER_PATIENCE_S 600

enum stage { STAGE_EMPTY, STAGE_SEEDED, STAGE_SET_UP, STAGE_READY };

struct vm {
    struct actor actor;
    struct machine *machine; /* NULL while a worker has it */
    uint64_t work;
    bool clean_room, reached, resting, waking;
    enum stage stage;
    struct link *link;
    struct exchange exchange;
    struct vm_call preparation;
    struct tree *synced, *drift;
    struct message *request;
    double connected_at, failing_since;
    unsigned failures;
    struct error trouble; /* of the link, or the reason why the VM is being destroyed */
};

static const struct topic opening = {"VM's start", machine_release},
                          saving = {"VM's record", machine_release},
                          destroying = {"VM's end", machine_release};
static const struct topic wake = {"wake", NULL}, rest = {"rest", NULL}, overdue = {"overdue", NULL};

static void advance(struct vm *vm);

static const cJSON *settings_of(const struct vm *vm)
{
    return json_get(vm->machine->facts, "settings");
}

static struct vm_call *call_of(const struct vm *vm)
{
    return vm->request->body;
}

static void hand_to_worker(struct vm *vm, const struct topic *topic, work_function *work)
{
    vm->work = actor_work(&vm->actor, LANE_SLOW, topic, vm->machine, work);
    vm->machine = NULL;
}

static struct vm *take_back(void *self, struct message *reply)
{
    struct vm *vm = self;
    vm->machine = reply->body;
    reply->body = NULL;
    return vm;
}

static void disconnect(struct vm *vm)
{
    exchange_release(&vm->exchange);
    link_close(vm->link);
    vm->link = NULL;
    vm->trouble.kind = ERR_NONE;
}

static void finish(struct vm *vm, const struct error *err)
{
    exchange_release(&vm->exchange);
    actor_timer(&vm->actor, &overdue, -1);
    actor_timer(&vm->actor, &rest, -1);
    actor_reply(vm->request, err);
    vm->request = NULL;
    vm->resting = false;
    vm->failing_since = 0;
    vm->failures = 0;
}

static void start_afresh(struct vm *vm)
{
    vm->stage = STAGE_EMPTY;
    tree_set(&vm->synced, NULL);
    tree_set(&vm->drift, NULL);
    vm_call_release(&vm->preparation);
}

/* The request gets `why` once the VM is gone. */
static void destroy(struct vm *vm, struct error why)
{
    disconnect(vm);
    if (why.kind == ERR_GONE && vm->stage != STAGE_READY)
        why.kind = ERR_FAILED;
    vm->trouble = why;
    start_afresh(vm);
    actor_timer(&vm->actor, &overdue, -1);
    hand_to_worker(vm, &destroying, machine_destroy);
}

static void on_destroyed(void *self, struct message *reply)
{
    struct vm *vm = take_back(self, reply);
    struct error why = vm->trouble;
    vm->trouble.kind = ERR_NONE;
    finish(vm, why.kind ? &why : reply->err);
}

static void wake_soon(void *owner)
{
    struct vm *vm = owner;
    if (!vm->waking)
        vm->waking = actor_tell(&vm->actor, vm->actor.id, &wake, NULL);
}

static void on_frame(void *owner, struct frame *frame)
{
    exchange_frame(&((struct vm *)owner)->exchange, frame);
    wake_soon(owner);
}

static void on_lost(void *owner, const char *why, bool hostile)
{
    struct vm *vm = owner;
    error_fill(&vm->trouble, hostile ? ERR_GONE : ERR_UNAVAILABLE,
               "Check the VM and the way to it.", "%s", why);
    wake_soon(vm);
}

static void try_again(struct vm *vm, const struct error *err)
{
    double now = clock_steady(),
           pause = vm->failures ? MIN(0.1 * (1U << MIN(vm->failures, 6)), 5) : 0;
    double patience = json_number(settings_of(vm), "retry_s", vm->reached ? 60 : UNREACHED_RETRY_S);
    vm->failing_since = vm->failing_since ? vm->failing_since : now;
    vm->failures++;
    if (err->kind != ERR_UNAVAILABLE || now + pause > vm->failing_since + patience ||
        (call_of(vm)->kind == CALL_COLLECT && vm->failures > 2)) {
        finish(vm, err);
        return;
    }
    vm->resting = true;
    actor_timer(&vm->actor, &rest, pause);
}

static void on_opened(void *self, struct message *reply)
{
    static const struct link_events events = {on_frame, wake_soon, on_lost};
    struct vm *vm = take_back(self, reply);
    struct machine *machine = vm->machine;
    if (!machine->record || machine->is_new)
        start_afresh(vm);
    if (reply->err) {
        try_again(vm, reply->err);
        return;
    }
    vm->reached = true;
    vm->link =
        link_open(runtime_loop(), machine->stream, (uint32_t)json_count(machine->facts, "epoch", 0),
                  json_number(settings_of(vm), "silence_s", 30), &events, vm);
    machine->stream = NULL;
    vm->connected_at = clock_steady();
    preparation_configure(vm->link, machine->record, settings_of(vm));
    advance(vm);
}

static void on_saved(void *self, struct message *reply)
{
    struct vm *vm = take_back(self, reply);
    if (reply->err) {
        destroy(vm, *reply->err);
        return;
    }
    vm->stage = STAGE_READY;
    advance(vm);
}

static void save_as_ready(struct vm *vm)
{
    json_set_bool(vm->machine->record, "ready", true);
    json_set(vm->machine->record, "drift", tree_to_json(vm->drift));
    hand_to_worker(vm, &saving, machine_save);
}

static void begin_exchange(struct vm *vm)
{
    struct vm_call *wanted = call_of(vm),
                   *call = vm->stage == STAGE_READY ? wanted : &vm->preparation;
    if (vm->stage == STAGE_SET_UP ||
        (vm->stage == STAGE_SEEDED && !preparation_setup(call, settings_of(vm)))) {
        save_as_ready(vm);
        return;
    }
    bool with_overlay = vm->stage == STAGE_READY || (vm->stage == STAGE_SEEDED && vm->clean_room);
    struct sync *sync = NEW(struct sync);
    *sync = (struct sync){.blobs = &vm->machine->store->blobs,
                          .epoch = (uint32_t)json_count(vm->machine->facts, "epoch", 0),
                          .wanted = view_copy(&(struct view){
                              wanted->view.base, with_overlay ? wanted->view.changes : NULL}),
                          .synced = view_copy(&(struct view){wanted->view.base, vm->synced}),
                          /* What is fetched is wanted as it is there. */
                          .drift = call->flags & CALL_FETCH ? NULL : tree_retain(vm->drift)};
    if (vm->stage == STAGE_EMPTY)
        preparation_seed(call, sync, &vm->machine->history);
    exchange_start(&vm->exchange, &vm->actor, vm->link, call, sync, vm->stage == STAGE_EMPTY);
    if (!vm->request->cancelled)
        actor_timer(&vm->actor, &overdue,
                    call->timeout_s || call->kind != CALL_RUN ? call->timeout_s + ANSWER_PATIENCE_S
                                                              : -1);
}

static void conclude_preparation(struct vm *vm)
{
    struct sync *sync = vm->exchange.sync;
    struct error err;
    if (vm->stage == STAGE_SEEDED && preparation_judge_setup(&vm->preparation, &err) < 0) {
        call_of(vm)->setup_failed = true;
        destroy(vm, err);
        return;
    }
    tree_set(&vm->synced, tree_retain(sync->wanted.changes));
    tree_set(&vm->drift, tree_retain(sync->changes));
    history_release(&vm->machine->history);
    exchange_release(&vm->exchange);
    vm_call_release(&vm->preparation);
    vm->stage++;
}

static void conclude_call(struct vm *vm)
{
    struct sync *sync = vm->exchange.sync;
    struct vm_call *call = call_of(vm);
    const cJSON *record = vm->machine->record;
    call->changes = tree_retain(sync->changes);
    view_apply(&sync->wanted, sync->changes);
    tree_set(&vm->synced, tree_retain(sync->wanted.changes));
    call->report = cJSON_CreateObject();
    json_set_string(call->report, "entry", json_string(record, "entry", NULL));
    json_set_string(call->report, "name", json_string(record, "name", ""));
    json_set_string(call->report, "workspace", json_string(record, "workspace", ""));
    if (sync->drift != vm->drift)
        json_set(call->report, "drift", tree_to_json(sync->drift));
    tree_set(&vm->drift, tree_retain(sync->drift));
    finish(vm, NULL);
}

static void conclude_failure(struct vm *vm)
{
    struct error err = vm->exchange.err;
    if (err.kind == ERR_GONE || vm->stage != STAGE_READY) {
        destroy(vm, err);
        return;
    }
    /* The fault is on this side; the guest keeps its answer for the next try. */
    disconnect(vm);
    finish(vm, &err);
}

static void handle_loss(struct vm *vm)
{
    struct error why = vm->trouble;
    if (why.kind == ERR_GONE && vm->request) {
        destroy(vm, why);
        return;
    }
    disconnect(vm);
    /* A connection that has held for a while is not part of the earlier trouble. */
    if (clock_steady() - vm->connected_at > 2 * json_number(settings_of(vm), "silence_s", 30)) {
        vm->failing_since = 0;
        vm->failures = 0;
    }
    if (vm->request)
        try_again(vm, &why);
}

static void connect_to_machine(struct vm *vm)
{
    const struct vm_call *call = call_of(vm);
    bool is_on_vm = call->maybe_started && vm->stage == STAGE_READY;
    if (vm->request->cancelled && !is_on_vm) {
        finish(vm, &(struct error){.kind = ERR_CANCELLED, .cause = "cancelled"});
        return;
    }
    if (!is_on_vm)
        call_of(vm)->maybe_started = false;
    vm->machine->may_create = !is_on_vm && call->kind != CALL_COLLECT;
    hand_to_worker(vm, &opening, machine_open);
}

/* False if it must wait. */
static bool step(struct vm *vm)
{
    struct exchange *exchange = &vm->exchange;
    if (vm->request && vm->request->topic == &vm_end) {
        destroy(vm, (struct error){0});
    } else if (vm->trouble.kind && !exchange->answered) {
        handle_loss(vm);
    } else if (!vm->request || vm->resting) {
        return false;
    } else if (!vm->link) {
        connect_to_machine(vm);
    } else if (vm->request->cancelled && vm->stage != STAGE_READY) {
        destroy(vm, (struct error){.kind = ERR_CANCELLED, .cause = "cancelled"});
    } else if (exchange->state == EXCHANGE_NONE) {
        begin_exchange(vm);
    } else {
        if (vm->request->cancelled)
            exchange_kill(exchange);
        exchange_advance(exchange);
        if (exchange->state == EXCHANGE_FAILED)
            conclude_failure(vm);
        else if (exchange->state != EXCHANGE_DONE)
            return false;
        else
            (vm->stage == STAGE_READY ? conclude_call : conclude_preparation)(vm);
    }
    return true;
}

static void advance(struct vm *vm)
{
    while (vm->machine && step(vm))
        ;
}

static void on_cancel(void *self, struct message *request)
{
    struct vm *vm = self;
    if (request != vm->request)
        return;
    if (vm->stage != STAGE_READY)
        actor_cancel(vm->work);
    actor_timer(&vm->actor, &overdue, KILL_PATIENCE_S);
    advance(vm);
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
    advance(vm);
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
    advance(vm);
}

static void release(void *self)
{
    struct vm *vm = self;
    disconnect(vm);
    start_afresh(vm);
    if (vm->machine)
        machine_release(vm->machine);
    free(vm->machine);
}

actor_id vm_spawn(struct actor *parent, struct vm_order order)
{
    static const struct route routes[] = {{MESSAGE_REQUEST, &vm_run, on_request},
                                          {MESSAGE_REQUEST, &vm_end, on_request},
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
    vm->machine = NEW(struct machine);
    *vm->machine =
        (struct machine){.store = order.store, .facts = order.facts, .record = order.record};
    vm->clean_room = order.clean_room;
    vm->synced = order.synced;
    vm->drift = order.has_drift ? order.drift : tree_from_json(json_get(order.record, "drift"));
    vm->reached = order.record != NULL;
    vm->stage = order.record ? STAGE_READY : STAGE_EMPTY;
    return vm->actor.id;
}
