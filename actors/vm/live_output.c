/* Passes a running command's output from the guest to the job, while the job has a viewer. */
#include "actors/vm/internal.h"
#include "base/clock.h"

/* A small frame counts as this many bytes, which limits how many a guest can have passed on. */
#define MIN_FRAME_COST 512
/* The guest keeps to the rate, but a network may deliver many frames at once. */
#define MAX_ALLOWANCE (4 * LIVE_BURST)

static void release_output(void *body)
{
    buf_release(&((struct vm_output *)body)->bytes);
}

const struct topic vm_watch = {"watch output", NULL};
const struct topic vm_output = {"live output", release_output};

void vm_on_watch(void *self, struct message *note)
{
    struct vm *vm = self;
    vm->watch = (struct vm_watch){.call = *(uint32_t *)note->body, .allowance = MAX_ALLOWANCE};
    vm_ask_for_output(vm);
}

static void tell_job(struct vm *vm, struct vm_output fields)
{
    struct vm_output *output = NEW(struct vm_output);
    *output = fields;
    output->call = vm->watch.call;
    output->is_setup = !vm_is_ready(vm);
    actor_tell(&vm->actor, vm->actor.parent, &vm_output, output);
}

void vm_ask_for_output(struct vm *vm)
{
    struct guest_call *run = &vm->guest_call;
    struct vm_watch *watch = &vm->watch;
    bool is_sent = run->state == GUEST_CALL_ATTACHING || run->state == GUEST_CALL_WAITING;
    if (!is_sent || run->is_watched || !watch->call || !vm->machine ||
        vm_current_call(vm)->id != watch->call ||
        !(vm_is_ready(vm) || vm_setup_runs_script(&vm->setup)))
        return;
    run->is_watched = true;
    if (watch->source != run->call->id) {
        watch->source = run->call->id;
        watch->received = 0;
        tell_job(vm, (struct vm_output){.is_start = true});
    }
    struct buf *out = guest_connection_begin_frame(vm->link, FRAME_WATCH, 0);
    frame_put_number(out, watch->source);
    frame_put_number(out, watch->received);
    guest_connection_send(vm->link);
}

static bool is_within_rate(struct vm_watch *watch, size_t size)
{
    double now = clock_steady(), cost = (double)MAX(size, MIN_FRAME_COST);
    watch->allowance =
        MIN(watch->allowance + (now - watch->last_at) * 2 * LIVE_BYTES_PER_S, MAX_ALLOWANCE);
    watch->last_at = now;
    if (cost > watch->allowance)
        return false;
    watch->allowance -= cost;
    return true;
}

void vm_forward_output(struct vm *vm, struct frame *frame)
{
    struct vm_watch *watch = &vm->watch;
    size_t size;
    uint64_t offset = frame_number(frame);
    const char *bytes = frame_bytes(frame, &size);
    if (!vm->guest_call.is_watched || frame->stream != watch->source || frame->broken ||
        offset < watch->received || offset > MAX_LIVE_OFFSET || !is_within_rate(watch, size))
        return;
    struct vm_output output = {.offset = offset};
    buf_add(&output.bytes, bytes, size);
    watch->received = offset + size;
    tell_job(vm, output);
}
