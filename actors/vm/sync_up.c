/* Receives the files that changed on a VM. The guest is not trusted, so every frame is checked. */
#include <unistd.h>

#include "actors/vm/sync.h"
#include "base/file.h"
#include "base/path.h"
#include "overlay/merge.h"
#include "overlay/overlay.h"
#include "vm/file_requests.h"

static int protocol_error(const char *what, struct error *err)
{
    return error_set(err, ERR_GONE, NULL, "the guest sent %s", what);
}

static int end_file(struct sync *sync, uint32_t mode, struct error *err)
{
    struct entry entry = {.mode = mode, .size = (uint32_t)sync->writer.size};
    if (mode == MODE_LINK && (!entry.size || entry.size > LIMIT_PATH + 95 ||
                              strlen(sync->writer.pending.data) < entry.size))
        return protocol_error("a link that no file system holds", err);
    if (mode && blob_writer_finish(&sync->writer, &sync->batch, &entry.hash, err) < 0)
        return -1;
    const struct entry *known = view_find(&sync->wanted, sync->arriving);
    if (sync->keeps_modes && known && mode && mode != MODE_LINK && known->mode != MODE_LINK)
        entry.mode = known->mode;
    tree_add(&sync->arrived, sync->arriving, &entry);
    string_set(&sync->arriving, NULL);
    blob_writer_release(&sync->writer);
    return 0;
}

static int end_as_in_base(struct sync *sync)
{
    tree_add(&sync->arrived, sync->arriving, tree_find(sync->wanted.base, sync->arriving));
    string_set(&sync->arriving, NULL);
    blob_writer_release(&sync->writer);
    return 0;
}

static int receive_piece(struct sync *sync, const char *path, struct frame *frame,
                         struct error *err)
{
    uint64_t mode = frame_number(frame), flags = frame_number(frame);
    size_t size;
    const char *bytes = frame_bytes(frame, &size);
    if (frame->broken || mode > UINT32_MAX || (mode && !mode_is_valid((uint32_t)mode)))
        return protocol_error("a malformed file", err);
    if (path_problem(path))
        return protocol_error("a path outside the workspace", err);
    if (flags & FILE_FIRST ? sync->arriving != NULL : !streq(path, sync->arriving))
        return protocol_error("pieces of files out of order", err);
    if (sync->writer.size + size > LIMIT_FILE)
        return protocol_error("a file beyond the size limit", err);
    /* An empty piece counts too, so that the guest cannot send an endless stream of them. */
    sync->bytes_received += MAX(size, 64);
    if (overlay_check_limits(sync->arrived.count + 1, sync->bytes_received, err) < 0) {
        err->kind = ERR_GONE;
        return -1;
    }
    string_set(&sync->arriving, path);
    if (blob_writer_add(&sync->writer, &sync->batch, bytes, size, err) < 0)
        return -1;
    if (flags & FILE_AS_IN_BASE)
        return end_as_in_base(sync);
    return flags & FILE_LAST ? end_file(sync, (uint32_t)mode, err) : 0;
}

static int receive_frame(struct sync *sync, struct frame *frame, struct error *err)
{
    if (frame->type == FRAME_FILE) {
        char *path = frame_text(frame);
        int result = receive_piece(sync, path, frame, err);
        free(path);
        return result;
    }
    if (frame->type == FRAME_MEMORY_REPORT) {
        if (!sync->memory || frame->at == frame->end)
            return protocol_error("a report on memory that nobody asked for", err);
        buf_add(&sync->memory->report, frame->at, (size_t)(frame->end - frame->at));
        return 0;
    }
    if (!sync->streams)
        return protocol_error("output that nobody asked for", err);
    int fd = frame_number(frame) == STDOUT_FILENO ? STDOUT_FILENO : STDERR_FILENO;
    size_t size;
    const char *bytes = frame_bytes(frame, &size);
    if (!sync->keeps_output) {
        if (file_write_all(fd, bytes, size) < 0)
            return error_errno(err, "cannot write the command's output");
        return 0;
    }
    /* The margin is for the paths of unreadable files, which the guest's own limit leaves out. */
    if (sync->output.size + size > FETCH_MAX_BYTES + 8 * MIB)
        return protocol_error("more files than it was asked for", err);
    buf_add(&sync->output, bytes, size);
    return 0;
}

/* Removes what setup did from the files that the command changed. */
static int remove_setup_changes(struct sync *sync, struct error *err)
{
    struct tree_builder changes = {0}, setup_changes = {0};
    int outcome = 0;
    for (size_t i = 0; i < sync->setup_changes->count; i++)
        if (!tree_find(sync->changes, tree_at(sync->setup_changes, i)->path))
            tree_add(&setup_changes, tree_at(sync->setup_changes, i)->path,
                     tree_at(sync->setup_changes, i));
    for (size_t i = 0; outcome >= 0 && i < sync->changes->count; i++) {
        const struct entry *now = tree_at(sync->changes, i),
                           *before = tree_find(sync->setup_changes, now->path);
        struct entry merged;
        /* In a conflict the command's whole version is taken, so that none of its work is lost. */
        outcome = before ? merge_entry(sync->blobs, before, view_find(&sync->wanted, now->path),
                                       now, &merged, err)
                         : 1;
        tree_add(&changes, now->path, outcome == 0 ? &merged : now);
        if (outcome == 0)
            tree_add(&setup_changes, now->path, now);
    }
    tree_set(&sync->changes, tree_build(&changes));
    tree_set(&sync->setup_changes, tree_build(&setup_changes));
    return outcome < 0 ? -1 : 0;
}

/* Where a person and the job both changed a file, the guest kept the person's version. This merges
 * the job's change into it. */
static int merge_unsynced(struct sync *sync, struct error *err)
{
    struct tree_builder changes = {0}, unsynced = {0};
    int outcome = 0;
    for (size_t i = 0; outcome >= 0 && i < sync->changes->count; i++) {
        const struct entry *theirs = tree_at(sync->changes, i);
        struct entry merged = *theirs;
        outcome = tree_find(sync->puts, theirs->path)
                      ? merge_entry(sync->blobs, view_find(&sync->synced, theirs->path),
                                    view_find(&sync->wanted, theirs->path), theirs, &merged, err)
                      : 0;
        if (outcome > 0)
            list_add(&sync->conflicts, theirs->path);
        if (outcome == 0 && !entry_same(&merged, theirs))
            tree_add(&unsynced, theirs->path, theirs);
        tree_add(&changes, theirs->path, outcome == 0 ? &merged : theirs);
    }
    tree_set(&sync->changes, tree_build(&changes));
    sync->unsynced = tree_build(&unsynced);
    return outcome < 0 ? -1 : 0;
}

int sync_receive(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct sync *sync = body;
    struct frame frame;
    long size;
    sync->batch.blobs = sync->blobs;
    for (size_t at = 0;
         (size = frame_parse(buf_text(&sync->frames) + at, sync->frames.size - at, &frame)) > 0;
         at += (size_t)size)
        if (receive_frame(sync, &frame, err) < 0)
            return -1;
    buf_release(&sync->frames);
    if (!sync->is_last)
        return 0;
    if (sync->arriving)
        return protocol_error("half a file", err);
    if (blob_batch_flush(&sync->batch, err) < 0 ||
        (sync_has_report(sync) && memory_sync_receive(sync->memory, err) < 0))
        return -1;
    tree_set(&sync->changes, tree_build(&sync->arrived));
    if (sync->setup_changes && sync->changes && remove_setup_changes(sync, err) < 0)
        return -1;
    return sync->changes && (sync->put_flags & FILE_UNLESS_CHANGED) ? merge_unsynced(sync, err) : 0;
}

bool sync_has_report(const struct sync *sync)
{
    return sync->memory && sync->memory->report.size;
}

void sync_release(void *body)
{
    struct sync *sync = body;
    memory_sync_free(sync->memory);
    view_release(&sync->wanted);
    view_release(&sync->synced);
    tree_drop(sync->setup_changes);
    tree_drop(sync->puts);
    tree_drop(sync->before_new_rules);
    view_ignore_release(&sync->old_rules);
    view_ignore_release(&sync->new_rules);
    tree_drop(sync->changes);
    tree_drop(sync->unsynced);
    list_release(&sync->conflicts);
    cJSON_Delete(sync->repositories);
    history_release(&sync->history);
    buf_release(&sync->listing);
    buf_release(&sync->frames);
    blob_reader_close(sync->reader);
    buf_release(&sync->content);
    blob_writer_release(&sync->writer);
    buf_release(&sync->cache_hits);
    buf_release(&sync->output);
    free(sync->arriving);
    tree_builder_release(&sync->arrived);
    blob_batch_release(&sync->batch);
}
