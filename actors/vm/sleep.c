/* Puts an idle VM to sleep. After "idle_s", the guest stops the job's processes, and then the
 * driver suspends the VM if it can. If it cannot, the connection stays open, so that waking costs
 * nothing. After "destroy_s", the job is told, and destroys the VM after a last scan. */
#include "actors/vm/internal.h"
#include "base/clock.h"

/* How often the job collects changes while a terminal is open. */
#define TERMINAL_SCAN_INTERVAL_S 2

/* A change of state that a worker writes to the store. */
struct mark {
    struct store *store;
    char *name;
    enum vm_state state;
    double since;
};

static void release_mark(void *body)
{
    free(((struct mark *)body)->name);
}

const struct topic vm_idle_timer = {"VM idle timer", NULL},
                   vm_suspending = {"VM suspension", machine_release};
static const struct topic marking = {"VM state", release_mark};

static int write_mark(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    const struct mark *mark = body;
    if (record_mark(mark->store, mark->name, mark->state, mark->since, err) < 0)
        log_failure(LOG_WARN, err, "cannot store the state of the VM %s", mark->name);
    return 0;
}

/* Nothing waits for this write. The stored state is only for `reins vm ls` and orphan_gc.c. */
static void store_state(struct vm *vm, enum vm_state state)
{
    struct mark *mark = NEW(struct mark);
    *mark = (struct mark){vm->store, xstrdup(vm->machine->record->name), state, clock_wall()};
    vm_log(vm, LOG_DEBUG, "is now %s", vm_state_name(state));
    actor_work(&vm->actor, LANE_STORE, &marking, mark, write_mark);
}

static void set_idle_timer(struct vm *vm)
{
    double destroy_s = vm_idle_destroy_s(vm_settings(vm));
    double idle_s = MIN(json_number(vm_settings(vm), "idle_s", DEFAULT_IDLE_S), destroy_s);
    double delay = MAX(vm->idle_since + destroy_s - clock_steady(), 0);
    if (vm->channel_table.count)
        delay = TERMINAL_SCAN_INTERVAL_S;
    else if (vm->sleep == AWAKE && vm->link)
        delay = idle_s;
    actor_timer(&vm->actor, &vm_idle_timer, delay);
}

void vm_mark_active(struct vm *vm)
{
    if (vm->sleep == ASLEEP && vm->link)
        store_state(vm, VM_STATE_RUNNING);
    vm->sleep = AWAKE;
    vm->idle_since = clock_steady();
    if (vm->machine)
        set_idle_timer(vm);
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
    store_state(vm, VM_STATE_ASLEEP);
    set_idle_timer(vm);
}

bool vm_sleep_step(struct vm *vm)
{
    if (vm->sleep == STOPPED && driver_for(vm->machine->record->settings)->suspend) {
        vm_disconnect(vm);
        vm_hand_to_worker(vm, &vm_suspending, lifecycle_suspend);
    } else if (vm->sleep == STOPPED) {
        fall_asleep(vm);
    } else if (vm->sleep == ASKED_TO_SLEEP && !vm->link) {
        vm->sleep = AWAKE;
        set_idle_timer(vm);
    } else if (vm->suspend_request && vm->sleep != ASKED_TO_SLEEP) {
        actor_reply(vm->suspend_request, NULL);
        vm->suspend_request = NULL;
    } else {
        return false;
    }
    return true;
}

/* Even if the driver has failed, the VM counts as asleep, because its processes are stopped. */
void vm_on_suspended(void *self, struct message *reply)
{
    struct vm *vm = vm_take_back(self, reply);
    if (reply->err)
        log_failure(reply->err->kind == ERR_NOT_FOUND ? LOG_DEBUG : LOG_WARN, reply->err,
                    "cannot suspend a VM");
    if (vm->sleep == STOPPED)
        fall_asleep(vm);
    vm_advance(vm);
}

void vm_on_idle_timer(void *self, struct message *tick)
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
        actor_timer(&vm->actor, &vm_idle_timer, vm_idle_destroy_s(vm_settings(vm)) + 30);
    } else if (clock_steady() >= vm->idle_since + vm_idle_destroy_s(vm_settings(vm))) {
        vm_tell_parent(vm, VM_EXPIRED);
        actor_timer(&vm->actor, &vm_idle_timer,
                    MIN(vm_idle_destroy_s(vm_settings(vm)), DEFAULT_IDLE_S));
    } else {
        set_idle_timer(vm);
    }
}

void vm_on_suspend(void *self, struct message *request)
{
    struct vm *vm = self;
    vm->suspend_request = request;
    channel_table_hang_up(&vm->services);
    if (vm->sleep == AWAKE && vm->link)
        ask_to_sleep(vm);
    vm_advance(vm);
}
