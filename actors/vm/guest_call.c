#include "actors/vm/guest_call.h"

#include "base/text.h"

const struct topic exchange_work = {"VM sync", sync_release};

void exchange_start(struct exchange *x, struct actor *owner, struct guest_connection *link,
                    struct vm_call *call, struct sync *sync, bool planned)
{
    *x = (struct exchange){.state = EXCHANGE_PLANNING,
                           .owner = owner,
                           .link = link,
                           .call = call,
                           .sync = sync,
                           .planned = planned};
    sync->id = call->id;
    sync->streams = call->flags & CALL_STREAM;
    sync->keeps_output = call->flags & CALL_READ_FILES;
}

static void fail(struct exchange *x, enum error_kind kind, const char *why)
{
    error_fill(&x->err, kind, NULL, "%s", why);
    x->state = EXCHANGE_FAILED;
}

/* Gives false, since there is nothing more to do until the worker is back. */
static bool hand_to_worker(struct exchange *x, work_function *step)
{
    x->work = actor_work(x->owner, x->sync->streams ? LANE_SLOW : LANE_QUICK, &exchange_work,
                         x->sync, step);
    x->sync = NULL;
    return false;
}

void exchange_worked(struct exchange *x, struct message *reply)
{
    if (reply->id != x->work)
        return;
    x->sync = reply->body;
    reply->body = NULL;
    if (reply->err && x->state != EXCHANGE_FAILED) {
        x->err = *reply->err;
        x->state = EXCHANGE_FAILED;
    }
}

static void send_bare(struct exchange *x, enum frame_type type)
{
    guest_connection_begin_frame(x->link, type, x->call->id);
    guest_connection_send(x->link);
}

static bool plan(struct exchange *x)
{
    if (!x->planned) {
        x->planned = true;
        if (x->sync->drift)
            return hand_to_worker(x, sync_plan);
        sync_plan(x->sync, NULL, &x->err);
    }
    x->state = x->call->maybe_started ? EXCHANGE_ATTACHING : EXCHANGE_SENDING;
    if (x->call->maybe_started)
        send_bare(x, FRAME_ATTACH);
    if (x->call->maybe_started && x->killing)
        send_bare(x, FRAME_KILL);
    return true;
}

static void send_call(struct exchange *x)
{
    struct vm_call *call = x->call;
    struct buf *out = guest_connection_begin_frame(x->link, FRAME_CALL, call->id);
    frame_put_number(out, call->kind);
    frame_put_number(out, call->flags);
    frame_put_number(out, (uint64_t)(call->timeout_s * 1000 + 0.5));
    frame_put_number(out, call->process);
    frame_put_text(out, call->script);
    frame_put_list(out, &call->patterns);
    frame_put_number(out, call->yield_ms);
    frame_put_bytes(out, buf_text(&call->request), call->request.size);
    guest_connection_send(x->link);
    call->maybe_started = true;
}

static bool send_files(struct exchange *x)
{
    struct sync *sync = x->sync;
    if (x->killing) {
        fail(x, ERR_CANCELLED, "cancelled");
        return false;
    }
    if (sync->frames.size && guest_connection_queued(x->link))
        return false;
    if (sync->frames.size)
        guest_connection_send_frames(x->link, &sync->frames);
    buf_release(&sync->frames);
    if (!sync->filled && (sync->puts || sync->history.count || sync->repositories || sync->mirror))
        return hand_to_worker(x, sync_fill);
    send_call(x);
    x->state = EXCHANGE_WAITING;
    return true;
}

static bool receive(struct exchange *x)
{
    struct sync *sync = x->sync;
    if (!x->inbound.size && !x->answered)
        return false;
    guest_connection_grant_credit(x->link);
    sync->frames = x->inbound;
    x->inbound = (struct buf){0};
    if ((sync->concludes = x->answered))
        x->state = EXCHANGE_CONCLUDING;
    return sync->frames.size || sync->bytes_up || sync_has_report(sync)
               ? hand_to_worker(x, sync_absorb)
               : true;
}

static bool step(struct exchange *x)
{
    switch (x->state) {
    case EXCHANGE_PLANNING:
        return plan(x);
    case EXCHANGE_SENDING:
        return send_files(x);
    case EXCHANGE_ATTACHING:
    case EXCHANGE_WAITING:
        return receive(x);
    case EXCHANGE_CONCLUDING:
        x->state = EXCHANGE_DONE;
        return false;
    case EXCHANGE_NONE:
    case EXCHANGE_DONE:
    case EXCHANGE_FAILED:
        break;
    }
    return false;
}

void exchange_advance(struct exchange *x)
{
    while (x->sync && step(x))
        ;
}

static void take_bytes(struct frame *frame, struct buf *into)
{
    size_t size;
    const char *bytes = frame_bytes(frame, &size);
    frame->broken |= size > OUTPUT_EDGE_BYTES;
    buf_resize(into, 0);
    buf_add(into, bytes, MIN(size, OUTPUT_EDGE_BYTES));
}

static void take_answer(struct exchange *x, struct frame *frame)
{
    struct vm_call *call = x->call;
    call->status = (int)(frame_number(frame) & 0xff);
    call->ending = (unsigned)frame_number(frame);
    take_bytes(frame, &call->head);
    call->omitted = frame_number(frame);
    take_bytes(frame, &call->tail);
    free(call->log);
    call->log = frame_text(frame);
    list_release(&call->left_out);
    frame_list(frame, &call->left_out, MAX_LEFT_OUT);
    size_t size;
    const char *had = frame_bytes(frame, &size);
    buf_resize(&call->had, 0);
    buf_add(&call->had, had, size);
    list_release(&call->dropped);
    list_release(&call->writing);
    if (frame->at < frame->end) {
        frame_list(frame, &call->dropped, MAX_LEFT_OUT);
        frame_list(frame, &call->writing, MAX_LEFT_OUT);
    }
    x->answered = true;
    if (frame->broken || strlen(call->log) > LIMIT_PATH)
        fail(x, ERR_GONE, "the guest's answer makes no sense");
}

static void take_fault(struct exchange *x, struct frame *frame)
{
    struct buf line = {0};
    char *text = frame_text(frame);
    buf_puts(&line, "the VM failed: ");
    text_one_line(&line, text, 500);
    fail(x, ERR_GONE, line.data);
    x->disk_is_full = frame_number(frame);
    buf_release(&line);
    free(text);
}

void exchange_frame(struct exchange *x, struct frame *frame)
{
    bool expects_answer =
        (x->state == EXCHANGE_ATTACHING || x->state == EXCHANGE_WAITING) && !x->answered;
    if (x->state == EXCHANGE_NONE || x->state == EXCHANGE_FAILED || frame->stream != x->call->id)
        return;
    if (frame->type == FRAME_FAULT) {
        take_fault(x, frame);
    } else if (frame->type == FRAME_UNKNOWN && x->state == EXCHANGE_ATTACHING) {
        x->call->maybe_started = false;
        x->state = EXCHANGE_SENDING;
    } else if (expects_answer && frame->type == FRAME_DONE) {
        take_answer(x, frame);
    } else if (expects_answer && !x->reported &&
               (frame->type == FRAME_FILE || frame->type == FRAME_OUTPUT ||
                frame->type == FRAME_MEMORY_REPORT)) {
        x->reported = frame->type == FRAME_MEMORY_REPORT;
        x->state = EXCHANGE_WAITING;
        buf_add(&x->inbound, frame->at - FRAME_HEADER,
                (size_t)(frame->end - frame->at) + FRAME_HEADER);
    } else {
        fail(x, ERR_GONE, "the guest sent a frame out of turn");
    }
}

void exchange_kill(struct exchange *x)
{
    if (!x->killing && (x->state == EXCHANGE_ATTACHING || x->state == EXCHANGE_WAITING))
        send_bare(x, FRAME_KILL);
    x->killing = true;
}

void exchange_release(struct exchange *x)
{
    if (x->sync)
        sync_release(x->sync);
    free(x->sync);
    buf_release(&x->inbound);
    *x = (struct exchange){0};
}
