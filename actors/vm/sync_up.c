#include <unistd.h>

#include "actors/vm/sync.h"
#include "base/file.h"
#include "base/path.h"
#include "overlay/merge.h"
#include "overlay/overlay.h"
#include "vm/file_requests.h"

static int broken_rule(const char *what, struct error *err)
{
    return error_set(err, ERR_GONE, NULL, "the guest sent %s", what);
}

static int end_file(struct sync *sync, uint32_t mode, struct error *err)
{
    struct entry entry = {.mode = mode, .size = (uint32_t)sync->content.size};
    if (mode == MODE_LINK &&
        (!entry.size || entry.size > LIMIT_PATH + 95 || strlen(sync->content.data) < entry.size))
        return broken_rule("a link that no file system holds", err);
    if (mode && blob_batch_add(&sync->batch, &sync->content, &entry.hash, err) < 0)
        return -1;
    const struct entry *known = view_find(&sync->wanted, sync->arriving);
    if (sync->keeps_modes && known && mode && mode != MODE_LINK && known->mode != MODE_LINK)
        entry.mode = known->mode;
    tree_add(&sync->arrived, sync->arriving, &entry);
    string_set(&sync->arriving, NULL);
    buf_release(&sync->content);
    return 0;
}

static int end_as_in_base(struct sync *sync)
{
    tree_add(&sync->arrived, sync->arriving, tree_find(sync->wanted.base, sync->arriving));
    string_set(&sync->arriving, NULL);
    buf_release(&sync->content);
    return 0;
}

static int take_piece(struct sync *sync, const char *path, struct frame *frame, struct error *err)
{
    uint64_t mode = frame_number(frame), flags = frame_number(frame);
    size_t size;
    const char *bytes = frame_bytes(frame, &size);
    if (frame->broken || mode > UINT32_MAX || (mode && !mode_is_valid((uint32_t)mode)))
        return broken_rule("a file that makes no sense", err);
    if (path_problem(path))
        return broken_rule("a path outside the workspace", err);
    if (flags & FILE_FIRST ? sync->arriving != NULL : !streq(path, sync->arriving))
        return broken_rule("pieces of files out of order", err);
    if (sync->content.size + size > LIMIT_FILE)
        return broken_rule("a file beyond the size limit", err);
    /* An empty piece counts too, so that no stream is endless. */
    sync->bytes_up += MAX(size, 64);
    if (overlay_check_limits(sync->arrived.count + 1, sync->bytes_up, err) < 0) {
        err->kind = ERR_GONE;
        return -1;
    }
    string_set(&sync->arriving, path);
    buf_add(&sync->content, bytes, size);
    if (flags & FILE_AS_IN_BASE)
        return end_as_in_base(sync);
    return flags & FILE_LAST ? end_file(sync, (uint32_t)mode, err) : 0;
}

static int take_frame(struct sync *sync, struct frame *frame, struct error *err)
{
    if (frame->type == FRAME_FILE) {
        char *path = frame_text(frame);
        int result = take_piece(sync, path, frame, err);
        free(path);
        return result;
    }
    if (frame->type == FRAME_MEMORY_REPORT) {
        if (!sync->mirror || frame->at == frame->end)
            return broken_rule("a report on memory that nobody asked for", err);
        buf_add(&sync->mirror->report, frame->at, (size_t)(frame->end - frame->at));
        return 0;
    }
    if (!sync->streams)
        return broken_rule("output that nobody asked for", err);
    int fd = frame_number(frame) == STDOUT_FILENO ? STDOUT_FILENO : STDERR_FILENO;
    size_t size;
    const char *bytes = frame_bytes(frame, &size);
    if (!sync->keeps_output)
        return file_write_all(fd, bytes, size) < 0
                   ? error_errno(err, "cannot write the command's output")
                   : 0;
    /* The paths of files that could not be read come on top of the guest's own limit. */
    if (sync->output.size + size > FETCH_MAX_BYTES + 8 * MIB)
        return broken_rule("more files than it was asked for", err);
    buf_add(&sync->output, bytes, size);
    return 0;
}

static int take_out_drift(struct sync *sync, struct error *err)
{
    struct tree_builder changes = {0}, drift = {0};
    int outcome = 0;
    for (size_t i = 0; i < sync->drift->count; i++)
        if (!tree_find(sync->changes, sync->drift->entries[i].path))
            tree_add(&drift, sync->drift->entries[i].path, &sync->drift->entries[i]);
    for (size_t i = 0; outcome >= 0 && i < sync->changes->count; i++) {
        const struct entry *now = &sync->changes->entries[i],
                           *before = tree_find(sync->drift, now->path);
        struct entry merged;
        /* In a conflict the command's version is taken whole, so that none of its work is lost. */
        outcome = before ? merge_entry(sync->blobs, before, view_find(&sync->wanted, now->path),
                                       now, &merged, err)
                         : 1;
        tree_add(&changes, now->path, outcome == 0 ? &merged : now);
        if (outcome == 0)
            tree_add(&drift, now->path, now);
    }
    tree_set(&sync->changes, tree_build(&changes));
    tree_set(&sync->drift, tree_build(&drift));
    return outcome < 0 ? -1 : 0;
}

/* The guest has kept a person's version of some files in place of the job's newer one. */
static int merge_unsynced(struct sync *sync, struct error *err)
{
    struct tree_builder changes = {0}, unsynced = {0};
    int outcome = 0;
    for (size_t i = 0; outcome >= 0 && i < sync->changes->count; i++) {
        const struct entry *theirs = &sync->changes->entries[i];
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

int sync_absorb(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct sync *sync = body;
    struct frame frame;
    long size;
    sync->batch.blobs = sync->blobs;
    for (size_t at = 0;
         (size = frame_parse(buf_text(&sync->frames) + at, sync->frames.size - at, &frame)) > 0;
         at += (size_t)size)
        if (take_frame(sync, &frame, err) < 0)
            return -1;
    buf_release(&sync->frames);
    if (!sync->concludes)
        return 0;
    if (sync->arriving)
        return broken_rule("half a file", err);
    if (blob_batch_flush(&sync->batch, err) < 0 ||
        (sync_has_report(sync) && mirror_absorb(sync->mirror, err) < 0))
        return -1;
    tree_set(&sync->changes, tree_build(&sync->arrived));
    if (sync->drift && sync->changes && take_out_drift(sync, err) < 0)
        return -1;
    return sync->changes && (sync->put_flags & FILE_UNLESS_CHANGED) ? merge_unsynced(sync, err) : 0;
}

bool sync_has_report(const struct sync *sync)
{
    return sync->mirror && sync->mirror->report.size;
}

void sync_release(void *body)
{
    struct sync *sync = body;
    mirror_free(sync->mirror);
    view_release(&sync->wanted);
    view_release(&sync->synced);
    tree_drop(sync->drift);
    tree_drop(sync->puts);
    tree_drop(sync->before_new_rules);
    view_ignore_release(&sync->old_rules);
    view_ignore_release(&sync->new_rules);
    tree_drop(sync->changes);
    tree_drop(sync->unsynced);
    list_release(&sync->conflicts);
    cJSON_Delete(sync->repositories);
    history_release(&sync->history);
    buf_release(&sync->frames);
    buf_release(&sync->content);
    buf_release(&sync->had);
    buf_release(&sync->output);
    free(sync->arriving);
    tree_builder_release(&sync->arrived);
    blob_batch_release(&sync->batch);
}
