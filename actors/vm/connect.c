/* Connects the VM's actor to its guest, routes the guest's frames, and reconnects after a loss. */
#include "actors/vm/internal.h"
#include "actors/vm/vm_metrics.h"
#include "actors/vm/warm_pool.h"
#include "base/clock.h"

/* The defaults of "retry_s". A VM that has never answered is more likely misconfigured than
 * down. */
#define DEFAULT_RETRY_S 60
#define UNREACHED_RETRY_S 2
/* How often a job checks whether a slot or its kept VM has become free. */
#define BUSY_POLL_S 0.1
/* A guest must not be able to fill the job's mailbox. */
#define MAX_EXITS_BETWEEN_REQUESTS 1000

const struct topic vm_opening = {"VM connection", machine_release};
const struct topic vm_retry_timer = {"VM retry timer", NULL};

void vm_disconnect(struct vm *vm)
{
    guest_call_release(&vm->guest_call);
    bool had_terminals = vm->channel_table.count;
    channel_table_close_all(&vm->channel_table);
    channel_table_close_all(&vm->services);
    if (had_terminals)
        vm_on_terminal_closed(vm);
    broker_stop(&vm->broker);
    guest_connection_close(vm->link);
    vm->link = NULL;
    vm->failure.kind = ERR_NONE;
}

static void forward_exit(struct vm *vm, struct frame *frame)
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
    bool is_channel_frame = frame->type >= FRAME_OPEN && frame->type <= FRAME_CLOSE;
    if ((is_channel_frame && broker_handle_frame(&vm->broker, &vm->actor, frame)) ||
        channel_table_frame(frame->stream > CHANNEL_ID_SERVICE ? &vm->services : &vm->channel_table,
                            frame))
        return;
    if (frame->type == FRAME_LIVE) {
        vm_forward_output(vm, frame);
        return;
    }
    if (frame->type == FRAME_EXITED)
        forward_exit(vm, frame);
    else if (!vm_sleep_frame(vm, frame))
        guest_call_on_frame(&vm->guest_call, frame);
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
    error_fill(&vm->failure, hostile ? ERR_GONE : ERR_UNAVAILABLE,
               "Check the VM and the network path to it.", "%s", why);
    vm_wake_soon(vm);
}

/* Returns true for a call that only collects changes. It is worth neither a new VM nor a long
 * wait. */
static bool is_scan(const struct vm_call *call)
{
    return call->kind == CALL_COLLECT && call->purpose != PURPOSE_ENSURE_VM;
}

/* Schedules another attempt to connect, or fails the request. */
static void retry_or_fail(struct vm *vm, const struct error *err)
{
    double now = clock_steady();
    double pause = vm->failures ? MIN(0.1 * (1U << MIN(vm->failures, 6)), 5) : 0;
    double timeout =
        json_number(vm_settings(vm), "retry_s", vm->reached ? DEFAULT_RETRY_S : UNREACHED_RETRY_S);
    if (!vm->failing_since)
        vm->failing_since = now;
    int hosts = vm->machine->record ? 0 : cJSON_GetArraySize(json_get(vm_settings(vm), "hosts"));
    bool has_timed_out = now + pause > vm->failing_since + timeout;
    if (err->kind == ERR_BUSY) {
        pause = BUSY_POLL_S;
        vm->failing_since = 0;
    } else if (err->kind != ERR_UNAVAILABLE || (is_scan(vm_current_call(vm)) && vm->failures > 1)) {
        vm_finish(vm, err);
        return;
    } else if ((int)++vm->failures < hosts) {
        /* Another host in the pool has not been tried yet. */
        pause = 0;
    } else if (has_timed_out && !is_scan(vm_current_call(vm)) && machine_can_replace(vm->machine)) {
        vm->machine->must_abandon = true;
        vm->failing_since = 0;
        vm->failures = 0;
        pause = 0;
    } else if (has_timed_out) {
        vm_finish(vm, err);
        return;
    }
    vm->is_backing_off = true;
    actor_timer(&vm->actor, &vm_retry_timer, pause);
}

static void start_broker(struct vm *vm)
{
    const struct machine *machine = vm->machine;
    struct vm_access *access =
        vm_access_new(vm->store, vm_settings(vm), machine_job(machine),
                      machine->record->proxy_password ? machine->record->proxy_password : "");
    broker_start(&vm->broker, access, vm->link, vm->channel_table.epoch, machine->certificates);
}

void vm_on_opened(void *self, struct message *reply)
{
    static const struct guest_connection_events events = {on_frame, on_drained, on_lost};
    struct vm *vm = vm_take_back(self, reply);
    struct machine *machine = vm->machine;
    if (!machine->record || machine->is_new)
        vm_reset(vm);
    if (machine->may_create && !vm_is_ready(vm) && !vm->starting_since)
        vm->starting_since = vm->opening_since;
    if (reply->err) {
        if (reply->err->kind != ERR_BUSY && reply->err->kind != ERR_CANCELLED)
            log_failure(reply->err->kind == ERR_GONE ? LOG_DEBUG : LOG_WARN, reply->err,
                        "cannot create or connect to a VM");
        retry_or_fail(vm, reply->err);
        return;
    }
    vm->reached = true;
    vm_log(vm, LOG_DEBUG, "is connected");
    vm->link = guest_connection_open(runtime_loop(), machine->stream, vm->channel_table.epoch,
                                     vm_response_timeout_s(vm_settings(vm)), &events, vm);
    vm->channel_table.link = vm->link;
    if (machine->is_new)
        vm->is_restored = record_snapshot_kind(machine->origin.from) == SNAPSHOT_JOB;
    if (machine->is_new && machine->record && !machine->record->builds_base)
        warm_pool_tell(&vm->actor, vm->warm_pool, machine->params);
    machine->stream = NULL;
    vm->connected_at = clock_steady();
    start_broker(vm);
    vm_setup_configure(vm->link, machine);
    vm_advance(vm);
}

void vm_handle_loss(struct vm *vm)
{
    struct error why = vm->failure;
    vm_log(vm, LOG_WARN, "lost its connection: %s", why.cause);
    vm_metrics_disconnection(vm_settings(vm));
    if (why.kind == ERR_GONE && vm->request) {
        vm_destroy(vm, why);
        return;
    }
    vm_disconnect(vm);
    /* If the connection lasted a while, this is a new outage, and "retry_s" starts again. */
    if (clock_steady() - vm->connected_at > 2 * vm_response_timeout_s(vm_settings(vm))) {
        vm->failing_since = 0;
        vm->failures = 0;
    }
    if (vm->request)
        retry_or_fail(vm, &why);
}

void vm_connect(struct vm *vm)
{
    const struct vm_call *call = vm_current_call(vm);
    bool is_on_vm = call->maybe_started && vm_is_ready(vm);
    if (vm->request->cancelled && !is_on_vm) {
        vm_finish(vm, &(struct error){.kind = ERR_CANCELLED, .cause = "cancelled"});
        return;
    }
    if (!is_on_vm)
        vm_current_call(vm)->maybe_started = false;
    vm->machine->may_create = !is_on_vm && !is_scan(call);
    vm->opening_since = clock_wall();
    vm_hand_to_worker(vm, &vm_opening, lifecycle_open);
}
