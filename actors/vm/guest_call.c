#include "actors/vm/guest_call.h"

#include "base/text.h"

const struct topic guest_call_work = {"VM sync", sync_release};

void guest_call_start(struct guest_call *run, struct actor *owner, struct guest_connection *link,
                      struct vm_call *call, struct sync *sync, bool planned)
{
    *run = (struct guest_call){.state = GUEST_CALL_PLANNING,
                               .owner = owner,
                               .link = link,
                               .call = call,
                               .sync = sync,
                               .planned = planned};
    sync->id = call->id;
    sync->streams = call->flags & CALL_STREAM;
    sync->keeps_output = call->flags & CALL_READ_FILES;
}

static void fail(struct guest_call *run, enum error_kind kind, const char *why)
{
    error_fill(&run->err, kind, NULL, "%s", why);
    run->state = GUEST_CALL_FAILED;
}

/* Returns false, because there is nothing more to do until the worker has finished. */
static bool hand_to_worker(struct guest_call *run, work_function *step)
{
    run->work = actor_work(run->owner, run->sync->streams ? LANE_SLOW : LANE_QUICK,
                           &guest_call_work, run->sync, step);
    run->sync = NULL;
    return false;
}

void guest_call_on_work_done(struct guest_call *run, struct message *reply)
{
    if (reply->id != run->work)
        return;
    run->sync = reply->body;
    reply->body = NULL;
    if (reply->err && run->state != GUEST_CALL_FAILED) {
        run->err = *reply->err;
        run->state = GUEST_CALL_FAILED;
    }
}

static void send_empty_frame(struct guest_call *run, enum frame_type type)
{
    guest_connection_begin_frame(run->link, type, run->call->id);
    guest_connection_send(run->link);
}

static bool plan(struct guest_call *run)
{
    if (!run->planned) {
        run->planned = true;
        if (run->sync->setup_changes)
            return hand_to_worker(run, sync_plan);
        /* With no setup changes to merge, this neither blocks nor fails. */
        sync_plan(run->sync, NULL, &run->err);
    }
    if (!run->call->maybe_started) {
        run->state = GUEST_CALL_SENDING;
        return true;
    }
    run->state = GUEST_CALL_ATTACHING;
    send_empty_frame(run, FRAME_ATTACH);
    if (run->killing)
        send_empty_frame(run, FRAME_KILL);
    return true;
}

static void send_call(struct guest_call *run)
{
    struct vm_call *call = run->call;
    struct buf *out = guest_connection_begin_frame(run->link, FRAME_CALL, call->id);
    frame_put_number(out, call->kind);
    frame_put_number(out, call->flags);
    frame_put_number(out, (uint64_t)(call->timeout_s * 1000 + 0.5));
    frame_put_number(out, call->process);
    frame_put_text(out, call->script);
    frame_put_list(out, &call->patterns);
    frame_put_number(out, call->yield_ms);
    frame_put_bytes(out, buf_text(&call->request), call->request.size);
    guest_connection_send(run->link);
    call->maybe_started = true;
    run->is_watched = false;
}

static bool send_files(struct guest_call *run)
{
    struct sync *sync = run->sync;
    if (run->killing) {
        fail(run, ERR_CANCELLED, "cancelled");
        return false;
    }
    if (sync->frames.size && guest_connection_queued(run->link))
        return false;
    if (sync->frames.size)
        guest_connection_send_frames(run->link, &sync->frames);
    buf_release(&sync->frames);
    if (!sync->filled && (sync->puts || sync->listing.size || sync->history.count ||
                          sync->repositories || sync->memory))
        return hand_to_worker(run, sync_fill);
    send_call(run);
    run->state = GUEST_CALL_WAITING;
    return true;
}

static bool receive(struct guest_call *run)
{
    struct sync *sync = run->sync;
    if (!run->inbound.size && !run->answered)
        return false;
    guest_connection_grant_credit(run->link);
    sync->frames = run->inbound;
    run->inbound = (struct buf){0};
    sync->is_last = run->answered;
    if (run->answered)
        run->state = GUEST_CALL_FINISHING;
    if (sync->frames.size || sync->bytes_received || sync_has_report(sync))
        return hand_to_worker(run, sync_receive);
    return true;
}

static bool step(struct guest_call *run)
{
    switch (run->state) {
    case GUEST_CALL_PLANNING:
        return plan(run);
    case GUEST_CALL_SENDING:
        return send_files(run);
    case GUEST_CALL_ATTACHING:
    case GUEST_CALL_WAITING:
        return receive(run);
    case GUEST_CALL_FINISHING:
        run->state = GUEST_CALL_DONE;
        return false;
    case GUEST_CALL_NONE:
    case GUEST_CALL_DONE:
    case GUEST_CALL_FAILED:
        break;
    }
    return false;
}

void guest_call_advance(struct guest_call *run)
{
    while (run->sync && step(run))
        ;
}

static void read_bytes(struct frame *frame, struct buf *into)
{
    size_t size;
    const char *bytes = frame_bytes(frame, &size);
    frame->broken |= size > OUTPUT_EDGE_BYTES;
    buf_resize(into, 0);
    buf_add(into, bytes, MIN(size, OUTPUT_EDGE_BYTES));
}

static void read_result(struct guest_call *run, struct frame *frame)
{
    struct vm_call *call = run->call;
    call->status = (int)(frame_number(frame) & 0xff);
    call->ending = (unsigned)frame_number(frame);
    read_bytes(frame, &call->head);
    call->omitted = frame_number(frame);
    read_bytes(frame, &call->tail);
    free(call->log);
    call->log = frame_text(frame);
    list_release(&call->left_out);
    frame_list(frame, &call->left_out, MAX_LEFT_OUT);
    size_t size;
    const char *cache_hits = frame_bytes(frame, &size);
    buf_resize(&call->cache_hits, 0);
    buf_add(&call->cache_hits, cache_hits, size);
    list_release(&call->dropped);
    list_release(&call->writing);
    if (frame->at < frame->end) {
        frame_list(frame, &call->dropped, MAX_LEFT_OUT);
        frame_list(frame, &call->writing, MAX_LEFT_OUT);
    }
    if (frame->at < frame->end)
        call->guest_time = (double)frame_number(frame);
    run->answered = true;
    if (frame->broken || strlen(call->log) > LIMIT_PATH)
        fail(run, ERR_GONE, "the guest's answer is malformed");
}

static void read_fault(struct guest_call *run, struct frame *frame)
{
    struct buf line = {0};
    char *text = frame_text(frame);
    buf_puts(&line, "the VM failed: ");
    text_one_line(&line, text, 500);
    fail(run, ERR_GONE, line.data);
    run->disk_is_full = frame_number(frame);
    buf_release(&line);
    free(text);
}

void guest_call_on_frame(struct guest_call *run, struct frame *frame)
{
    bool expects_answer =
        (run->state == GUEST_CALL_ATTACHING || run->state == GUEST_CALL_WAITING) && !run->answered;
    if (run->state == GUEST_CALL_NONE || run->state == GUEST_CALL_FAILED ||
        frame->stream != run->call->id)
        return;
    if (frame->type == FRAME_FAULT) {
        read_fault(run, frame);
    } else if (frame->type == FRAME_UNKNOWN && run->state == GUEST_CALL_ATTACHING) {
        run->call->maybe_started = false;
        run->state = GUEST_CALL_SENDING;
    } else if (expects_answer && frame->type == FRAME_DONE) {
        read_result(run, frame);
    } else if (expects_answer && !run->reported &&
               (frame->type == FRAME_FILE || frame->type == FRAME_OUTPUT ||
                frame->type == FRAME_MEMORY_REPORT)) {
        run->reported = frame->type == FRAME_MEMORY_REPORT;
        run->state = GUEST_CALL_WAITING;
        buf_add(&run->inbound, frame->at - FRAME_HEADER,
                (size_t)(frame->end - frame->at) + FRAME_HEADER);
    } else {
        fail(run, ERR_GONE, "the guest sent an unexpected frame");
    }
}

void guest_call_kill(struct guest_call *run)
{
    if (!run->killing && (run->state == GUEST_CALL_ATTACHING || run->state == GUEST_CALL_WAITING))
        send_empty_frame(run, FRAME_KILL);
    run->killing = true;
}

void guest_call_release(struct guest_call *run)
{
    if (run->sync)
        sync_release(run->sync);
    free(run->sync);
    buf_release(&run->inbound);
    *run = (struct guest_call){0};
}
