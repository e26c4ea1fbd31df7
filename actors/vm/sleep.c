/* An idle VM: after "idle_s" the guest stops the job's processes, and then the driver suspends the
 * VM if it can. Otherwise the link stays, so that waking costs nothing. After "destroy_s" the job
 * is told, and ends the VM when it has looked at it once more. */
#include "actors/vm/internal.h"
#include "base/clock.h"
#include "store/vm_records.h"

#define DEFAULT_IDLE_S 30
/* How often a visitor's changes are fetched. */
#define VISIT_ROUND_S 2

struct mark {
    struct store *store;
    char *name;
    const char *state;
    double since;
};

static void release_mark(void *body)
{
    free(((struct mark *)body)->name);
}

const struct topic vm_tick = {"tick", NULL}, vm_suspending = {"VM's suspension", machine_release};
static const struct topic marking = {"VM's state", release_mark};

static int write_mark(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    const struct mark *mark = body;
    return store_vm_mark(mark->store, mark->name, mark->state, mark->since, err);
}

/* Nothing waits for it: it is there for `reins vm ls` and the sweeps. */
static void mark_as(struct vm *vm, const char *state)
{
    struct mark *mark = NEW(struct mark);
    *mark = (struct mark){vm->store, xstrdup(json_string(vm->machine->record, "name", "")), state,
                          clock_wall()};
    actor_work(&vm->actor, LANE_STORE, &marking, mark, write_mark);
}

static void set_tick(struct vm *vm)
{
    double destroy_s = vm_idle_destroy_s(vm_settings(vm));
    double idle_s = MIN(json_number(vm_settings(vm), "idle_s", DEFAULT_IDLE_S), destroy_s);
    double expiry = MAX(vm->idle_since + destroy_s - clock_steady(), 0);
    actor_timer(&vm->actor, &vm_tick,
                vm->channel_table.count          ? VISIT_ROUND_S
                : vm->sleep == AWAKE && vm->link ? idle_s
                                                 : expiry);
}

void vm_mark_active(struct vm *vm)
{
    if (vm->sleep == ASLEEP && vm->link)
        mark_as(vm, "running");
    vm->sleep = AWAKE;
    vm->idle_since = clock_steady();
    if (vm->machine)
        set_tick(vm);
}

bool vm_sleep_frame(struct vm *vm, const struct frame *frame)
{
    if (vm->sleep == ASKED_TO_SLEEP && frame->type == FRAME_ASLEEP)
        vm->sleep = STOPPED;
    else if (vm->sleep == ASKED_TO_SLEEP && frame->type == FRAME_AWAKE)
        vm_mark_active(vm);
    return frame->type == FRAME_ASLEEP || frame->type == FRAME_AWAKE;
}

static void ask_to_sleep(struct vm *vm)
{
    vm->sleep = ASKED_TO_SLEEP;
    guest_connection_begin_frame(vm->link, FRAME_SLEEP, 0);
    guest_connection_send(vm->link);
}

static void fall_asleep(struct vm *vm)
{
    vm->sleep = ASLEEP;
    mark_as(vm, "asleep");
    set_tick(vm);
}

bool vm_sleep_step(struct vm *vm)
{
    if (vm->sleep == STOPPED && driver_for(json_get(vm->machine->record, "settings"))->suspend) {
        vm_disconnect(vm);
        vm_hand_to_worker(vm, &vm_suspending, machine_suspend);
    } else if (vm->sleep == STOPPED) {
        fall_asleep(vm);
    } else if (vm->sleep == ASKED_TO_SLEEP && !vm->link) {
        vm->sleep = AWAKE;
        set_tick(vm);
    } else if (vm->dozing && vm->sleep != ASKED_TO_SLEEP) {
        actor_reply(vm->dozing, NULL);
        vm->dozing = NULL;
    } else {
        return false;
    }
    return true;
}

/* If the driver has failed, the job's processes are stopped all the same. */
void vm_on_suspended(void *self, struct message *reply)
{
    struct vm *vm = vm_take_back(self, reply);
    if (vm->sleep == STOPPED)
        fall_asleep(vm);
    vm_advance(vm);
}

void vm_on_tick(void *self, struct message *tick)
{
    (void)tick;
    struct vm *vm = self;
    if (vm->channel_table.count) {
        vm_tell_parent(vm, VM_FILES_MAY_HAVE_CHANGED);
        vm_mark_active(vm);
    } else if (vm->request || !vm->machine || !vm->machine->record) {
        return;
    } else if (vm->sleep == AWAKE && vm->link) {
        ask_to_sleep(vm);
        actor_timer(&vm->actor, &vm_tick, vm_idle_destroy_s(vm_settings(vm)) + 30);
    } else if (clock_steady() >= vm->idle_since + vm_idle_destroy_s(vm_settings(vm))) {
        vm_tell_parent(vm, VM_EXPIRED);
        actor_timer(&vm->actor, &vm_tick, MIN(vm_idle_destroy_s(vm_settings(vm)), DEFAULT_IDLE_S));
    } else {
        set_tick(vm);
    }
}

void vm_on_doze(void *self, struct message *request)
{
    struct vm *vm = self;
    vm->dozing = request;
    channel_table_hang_up(&vm->services);
    if (vm->sleep == AWAKE && vm->link)
        ask_to_sleep(vm);
    vm_advance(vm);
}
