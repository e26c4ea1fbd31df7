#include "vm/guest/call.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "vm/guest/cache.h"
#include "vm/guest/files.h"
#include "vm/guest/guest.h"
#include "vm/guest/mirror.h"
#include "vm/guest/process.h"
#include "vm/guest/reaper.h"
#include "vm/guest/spare.h"
#include "vm/guest/tracker.h"

static struct call {
    enum { NONE, WAITING, ENDED } phase;
    uint32_t id;
    enum call_kind kind;
    unsigned flags;
    double deadline;
    struct process *process;
    struct list patterns;
    /* The answer: these paths as files, then this body as DONE. */
    struct list paths;
    struct buf done, had;
    bool attached, answered;
    size_t paths_sent;
} call;

void call_forget(void)
{
    buf_release(&call.had);
    list_release(&call.patterns);
    list_release(&call.paths);
    buf_release(&call.done);
    call = (struct call){0};
}

static void start(const char *script, double timeout_s)
{
    call.process = process_start(call.id, script, call.flags, call.kind == CALL_START, timeout_s);
    if (call.process)
        return;
    char *why = xformat("cannot start bash: %s", strerror(errno));
    guest_send(FRAME_FAULT, call.id, why);
    free(why);
    call.phase = NONE;
}

void call_begin(struct frame *frame)
{
    if (call.phase != NONE && call.id == frame->stream) {
        call_attach(call.id);
        return;
    }
    /* No command may run on a workspace that is not what the server sent. */
    if (files_failed())
        return;
    enum call_kind kind = (enum call_kind)frame_number(frame);
    unsigned flags = (unsigned)frame_number(frame);
    if (call.phase == ENDED && !(call.kind == CALL_COLLECT && (flags & CALL_UNSURE))) {
        tracker_acknowledge();
        mirror_acknowledge();
    }
    call_forget();
    call = (struct call){
        .phase = WAITING, .id = frame->stream, .kind = kind, .flags = flags, .attached = true};
    double timeout_s = (double)frame_number(frame) / 1000;
    uint32_t target = (uint32_t)frame_number(frame);
    char *script = frame_text(frame);
    frame_list(frame, &call.patterns, SIZE_MAX);
    if (flags & CALL_VERIFY)
        cache_end_offers(&script, &call.had);
    else
        cache_close();
    if (call.kind != CALL_RUN)
        spare_dismiss();
    call.deadline = call.kind == CALL_RUN || call.kind == CALL_STOP ? INFINITY : 0;
    if (call.kind == CALL_RUN || call.kind == CALL_START)
        start(script, timeout_s);
    else if (call.kind != CALL_COLLECT)
        call.process = process_find(target);
    if (call.kind == CALL_WAIT)
        call.deadline = clock_steady() + timeout_s;
    if (call.kind == CALL_STOP && call.process)
        process_kill(call.process, DONE_KILLED);
    free(script);
}

void call_attach(uint32_t id)
{
    if (call.phase == NONE || call.id != id) {
        guest_send(FRAME_UNKNOWN, id, NULL);
        return;
    }
    call.attached = true;
    call.answered = false;
    call.paths_sent = 0;
}

void call_detach(void)
{
    call.attached = false;
    guest.credit = 0;
}

void call_kill(uint32_t id)
{
    if (call.phase != WAITING || call.id != id)
        return;
    if (call.kind == CALL_RUN)
        process_kill(call.process, DONE_KILLED);
    else
        call.deadline = 0;
}

double call_deadline(void)
{
    return call.phase == WAITING ? call.deadline : INFINITY;
}

static unsigned outcome(const struct process *process)
{
    unsigned flags = process ? process->ending | (process->pid ? DONE_RUNNING : 0) : 0;
    if (!process && call.kind != CALL_COLLECT)
        flags |= DONE_NO_PROCESS;
    if (faccessat(guest.workspace_fd, ".git/refs/stash", F_OK, 0) == 0)
        flags |= DONE_HAS_STASH;
    return flags | (reaper_has_children() ? DONE_BUSY : 0);
}

void call_check(void)
{
    struct process *process = call.process;
    if (call.phase != WAITING || (process && process->pid && clock_steady() < call.deadline))
        return;
    struct list left_out = {0};
    struct capture none = {.log = -1};
    if (call.flags & CALL_FETCH) {
        files_find(&call.patterns, &call.paths);
    } else {
        if (call.flags & CALL_SURVEY)
            files_track_listed();
        tracker_scan(call.kind == CALL_COLLECT, call.flags & CALL_SETUP);
        tracker_report(&call.paths, &left_out, LEFT_OUT_MOST);
    }
    mirror_scan();
    frame_put_number(&call.done, process ? (uint64_t)process->status : 0);
    frame_put_number(&call.done, outcome(process));
    capture_take(process && call.kind != CALL_START ? &process->capture : &none, &call.done);
    frame_put_list(&call.done, &left_out);
    frame_put_bytes(&call.done, buf_text(&call.had), call.had.size);
    list_release(&left_out);
    if (process && call.kind == CALL_RUN)
        process_let_go(process);
    call.process = NULL;
    call.phase = ENDED;
}

void call_pump(void)
{
    if (call.phase != ENDED || !call.attached || call.answered)
        return;
    while (call.paths_sent < call.paths.count) {
        if (guest.credit <= 0 || guest.out.size > FRAME_CHUNK)
            return;
        call.paths_sent += files_send(call.id, call.paths.items[call.paths_sent]);
    }
    mirror_send_report(call.id);
    size_t mark = frame_begin(&guest.out, FRAME_DONE, call.id, guest.epoch);
    buf_add(&guest.out, call.done.data, call.done.size);
    frame_end(&guest.out, mark);
    call.answered = true;
}
