#include "vm/guest/call.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "vm/guest/guest.h"
#include "vm/guest/live_output.h"
#include "vm/guest/prestarted_shell.h"
#include "vm/guest/process.h"
#include "vm/guest/reaper.h"
#include "vm/guest/sync/adoption.h"
#include "vm/guest/sync/cache.h"
#include "vm/guest/sync/changes.h"
#include "vm/guest/sync/files.h"
#include "vm/guest/sync/left_out.h"
#include "vm/guest/sync/memory_sync.h"
#include "vm/guest/sync/mnt_folders.h"
#include "vm/guest/sync/oversize.h"
#include "vm/guest/sync/repository.h"
#include "vm/guest/sync/tracker.h"

#define PATCHES "patches"
/* A file that no process has open is considered complete once it has not changed for this long. */
#define QUIET_S 1.2
/* How long to retry a fork while the watchdog frees up a sandbox that is at its process limit. */
#define FORK_RETRY_S 4

static struct call {
    enum { NONE, RUNNING, FINISHED } phase;
    uint32_t id;
    enum call_kind kind;
    unsigned flags;
    double deadline;
    struct process *process;
    struct live_output live;
    struct list patterns;
    /* The answer is a FILE for each of these paths, followed by a DONE with the fields in
     * `done`. */
    struct list paths;
    struct buf done, cache_hits;
    bool attached, answered;
    bool is_read_only;       /* it reports no changes, so the next call has none to acknowledge */
    bool awaits_second_scan; /* it has scanned once, and will scan again at the deadline */
    size_t paths_sent;
} call;

void call_forget(void)
{
    buf_release(&call.cache_hits);
    list_release(&call.patterns);
    list_release(&call.paths);
    buf_release(&call.done);
    call = (struct call){0};
}

static struct process *try_start(const char *script, struct frame *request, double timeout_s)
{
    if (call.flags & (CALL_READ_FILES | CALL_WRITE_FILES))
        return process_start_file_request(call.id, request, call.flags, timeout_s);
    return process_start(call.id, script, call.flags, call.kind == CALL_START, timeout_s);
}

static void start_process(const char *script, struct frame *request, double timeout_s)
{
    double deadline = clock_steady() + FORK_RETRY_S;
    while (!(call.process = try_start(script, request, timeout_s)) && errno == EAGAIN &&
           clock_steady() < deadline) {
        poll(NULL, 0, 20);
        process_reap();
    }
    if (call.process)
        return;
    char *why = xformat("cannot start bash: %s", strerror(errno));
    guest_send(FRAME_FAULT, call.id, why);
    free(why);
    call.phase = NONE;
}

/* Creates an empty folder for patches, and prefixes the script with an assignment to $PATCHES. */
static void prepare_patch_folder(char **script)
{
    struct buf whole = {0};
    char *folder = path_join(guest.folder, PATCHES);
    folder_remove_at(guest.folder_fd, PATCHES);
    mkdirat(guest.folder_fd, PATCHES, 0700);
    buf_puts(&whole, "PATCHES=");
    buf_shell_word(&whole, folder);
    buf_printf(&whole, "; %s", *script);
    free(*script);
    *script = buf_detach(&whole);
    free(folder);
}

static void adopt(const char *script, struct frame *request, double timeout_s)
{
    tracker_begin_adoption();
    if (adoption_has_stale_indexes())
        start_process(script, request, timeout_s);
}

/* A command may have removed one of the folders, so this is done before each call. */
static bool make_mnt_folders(uint32_t stream)
{
    const char *folder = mnt_folders_make();
    if (!folder)
        return true;
    char *why = xformat("cannot write to %s: %s. Let the VM's user own that folder, or give the VM "
                        "\"mnt\": false",
                        folder, strerror(errno));
    guest_send(FRAME_FAULT, stream, why);
    free(why);
    return false;
}

void call_begin(struct frame *frame)
{
    if (call.phase != NONE && call.id == frame->stream) {
        call_attach(call.id);
        return;
    }
    /* A command must not run if the server's files could not all be written. */
    if (files_failed() || !make_mnt_folders(frame->stream))
        return;
    enum call_kind kind = (enum call_kind)frame_number(frame);
    unsigned flags = (unsigned)frame_number(frame);
    if (call.phase == FINISHED && !call.is_read_only &&
        !(call.kind == CALL_COLLECT && (flags & CALL_MAYBE_UNCOMMITTED))) {
        changes_acknowledge();
        oversize_acknowledge();
        memory_sync_acknowledge();
    }
    call_forget();
    call = (struct call){
        .phase = RUNNING, .id = frame->stream, .kind = kind, .flags = flags, .attached = true};
    double timeout_s = (double)frame_number(frame) / 1000;
    uint32_t target = (uint32_t)frame_number(frame);
    char *script = frame_text(frame);
    frame_list(frame, &call.patterns, SIZE_MAX);
    double background_after_s = (double)frame_number(frame) / 1000;
    size_t size;
    struct frame request = {.at = frame_bytes(frame, &size)};
    request.end = request.at + size;
    call.is_read_only =
        (flags & (CALL_READ_FILES | CALL_NO_SCAN)) || ((flags & CALL_WRITE_FILES) && !size);
    if (flags & CALL_VERIFY)
        cache_end_offers(&script, &call.cache_hits);
    else
        cache_close();
    if (flags & CALL_FETCH_PATCHES)
        prepare_patch_folder(&script);
    if (call.kind != CALL_RUN)
        prestarted_shell_stop();
    repositories_add_queued();
    if (flags & CALL_FIND_WRITERS)
        repositories_restore_skipped_changes();
    call.deadline = call.kind == CALL_RUN || call.kind == CALL_STOP ? INFINITY : 0;
    if (flags & CALL_ADOPT)
        adopt(script, &request, timeout_s);
    else if (call.kind == CALL_RUN || call.kind == CALL_START)
        start_process(script, &request, timeout_s);
    else if (call.kind != CALL_COLLECT)
        call.process = process_find(target);
    if (call.kind == CALL_WAIT)
        call.deadline = clock_steady() + timeout_s;
    else if (background_after_s > 0)
        call.deadline = clock_steady() + background_after_s;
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
    call.live.is_wanted = false;
    guest.credit = 0;
}

void call_watch(struct frame *frame)
{
    if (frame_number(frame) == call.id && call.phase == RUNNING)
        live_output_start(&call.live, frame_number(frame));
}

void call_kill(uint32_t id)
{
    if (call.phase != RUNNING || call.id != id)
        return;
    if (call.kind == CALL_RUN && call.process)
        process_kill(call.process, DONE_KILLED);
    call.deadline = call.kind == CALL_RUN ? INFINITY : 0;
}

static double live_deadline(void)
{
    return call.process ? live_output_deadline(&call.live, &call.process->capture) : INFINITY;
}

double call_deadline(void)
{
    return call.phase == RUNNING ? MIN(call.deadline, live_deadline()) : INFINITY;
}

static unsigned done_flags_for(const struct process *process)
{
    unsigned flags = process ? process->kill_reason : 0;
    if (process && process->pid)
        flags |= DONE_RUNNING;
    if (!process && call.kind != CALL_COLLECT)
        flags |= DONE_NO_PROCESS;
    if (repositories_have_activity())
        flags |= DONE_GIT_USED;
    return flags | (reaper_has_children() ? DONE_BUSY : 0);
}

static int open_patch_folder(void)
{
    return openat(guest.folder_fd, PATCHES, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static bool sends_changes(void)
{
    return !call.is_read_only && !(call.flags & (CALL_FETCH | CALL_FETCH_PATCHES));
}

/* Schedules a second scan if a background process may still be writing, and returns true if it did.
 * A loop that appends to a file has it open only briefly, so only a second scan can detect it. */
static bool schedule_second_scan(void)
{
    int64_t since = MAX(changes_last_time(), reaper_last_continued());
    double age_s = (double)(clock_nanoseconds(CLOCK_REALTIME) - since) / 1e9;
    if (call.awaits_second_scan || !(call.flags & CALL_FIND_WRITERS) || age_s >= QUIET_S ||
        !reaper_has_children())
        return false;
    call.deadline = clock_steady() + MIN(QUIET_S - age_s, QUIET_S);
    call.awaits_second_scan = true;
    return true;
}

static void find_paths(void)
{
    if (call.flags & CALL_FETCH) {
        files_find(&call.patterns, &call.paths);
    } else if (call.flags & CALL_FETCH_PATCHES) {
        int folder = open_patch_folder();
        folder_list(folder, &call.paths);
        close_fd(&folder);
    } else {
        changes_report(&call.paths);
        oversize_filter(&call.paths);
    }
}

static void write_done(struct process *process)
{
    struct list left_out = {0}, newly_left_out = {0}, writing = {0};
    /* A command that has just been started keeps its output for a later call, but reports its log's
     * path. */
    struct capture none = {.id = call.id, .log = process ? process->capture.log : -1};
    oversize_mark_left_out(true);
    left_out_list(&left_out);
    /* Nobody reads the result of a routine scan, so new paths are saved for the next command or the
     * final scan. */
    if (sends_changes() && (call.kind != CALL_COLLECT || (call.flags & CALL_FIND_WRITERS)))
        left_out_take_new(&newly_left_out);
    oversize_mark_left_out(false);
    if ((call.flags & CALL_FIND_WRITERS) && reaper_has_children())
        changes_list_writing(&writing, call.awaits_second_scan);
    frame_put_number(&call.done, process ? (uint64_t)process->status : 0);
    frame_put_number(&call.done, done_flags_for(process));
    capture_take(process && call.kind != CALL_START ? &process->capture : &none, &call.done);
    frame_put_list(&call.done, &left_out);
    frame_put_bytes(&call.done, buf_text(&call.cache_hits), call.cache_hits.size);
    frame_put_list(&call.done, &newly_left_out);
    frame_put_list(&call.done, &writing);
    frame_put_number(&call.done, (uint64_t)time(NULL));
    list_release(&left_out);
    list_release(&newly_left_out);
    list_release(&writing);
}

void call_check(void)
{
    struct process *process = call.process;
    bool is_running = process ? process->pid : call.awaits_second_scan && reaper_has_children();
    if (call.phase != RUNNING)
        return;
    bool is_over = !is_running || clock_steady() >= call.deadline;
    if (process && (is_over || clock_steady() >= live_deadline()))
        live_output_send(&call.live, &process->capture, call.id);
    if (!is_over)
        return;
    if (call.flags & CALL_ADOPT)
        tracker_finish_adoption();
    else if (sends_changes())
        tracker_scan(call.kind == CALL_COLLECT || (call.flags & CALL_SETUP),
                     call.flags & CALL_SETUP);
    if (schedule_second_scan())
        return;
    if (!call.is_read_only) {
        find_paths();
        memory_sync_scan();
    }
    if (is_running && call.kind == CALL_RUN)
        process_move_to_background(process);
    write_done(process);
    if (process && !process->is_background && call.kind == CALL_RUN)
        process_discard_output(process);
    call.process = NULL;
    call.phase = FINISHED;
}

/* Sends the next chunk of a file. Returns true after its last chunk. */
static bool send_chunk(const char *path)
{
    enum change_action action = sends_changes() ? changes_action(path) : CHANGE_SEND;
    if (action != CHANGE_SEND) {
        files_send_without_content(call.id, path,
                                   action == CHANGE_AS_IN_BASE ? FILE_AS_IN_BASE : 0);
        return true;
    }
    if (!(call.flags & CALL_FETCH_PATCHES))
        return files_send(call.id, guest.workspace_fd, path);
    int folder = open_patch_folder();
    bool is_last = files_send(call.id, folder, path);
    close_fd(&folder);
    return is_last;
}

void call_pump(void)
{
    if (call.phase != FINISHED || !call.attached || call.answered)
        return;
    while (call.paths_sent < call.paths.count) {
        if (guest.credit <= 0 || guest.out.size > FRAME_CHUNK)
            return;
        call.paths_sent += send_chunk(call.paths.items[call.paths_sent]);
    }
    if (!call.is_read_only)
        memory_sync_send_report(call.id);
    size_t mark = frame_begin(&guest.out, FRAME_DONE, call.id, guest.epoch);
    buf_add(&guest.out, call.done.data, call.done.size);
    frame_end(&guest.out, mark);
    call.answered = true;
}
