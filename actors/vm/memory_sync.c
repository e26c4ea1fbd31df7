#include "actors/vm/memory_sync.h"

#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "vm/protocol.h"

#define MAX_REFUSALS_SHOWN 10

void memory_sync_end_call(struct memory_sync *memory)
{
    memory_context_free(memory->context);
    list_release(&memory->to_send);
    buf_release(&memory->report);
    buf_release(&memory->note);
    cJSON_Delete(memory->event);
    *memory = (struct memory_sync){.on_vm = memory->on_vm, .changed_paths = memory->changed_paths};
}

void memory_sync_free(struct memory_sync *memory)
{
    if (!memory)
        return;
    memory_sync_end_call(memory);
    memory_view_release(&memory->on_vm);
    list_release(&memory->changed_paths);
    free(memory);
}

/* Deletions go first, because a file may replace a folder. */
static void plan_sends(struct memory_sync *memory, const struct memory_view *wanted)
{
    const struct memory_view *on_vm = &memory->on_vm;
    for (size_t i = 0; i < tree_count(on_vm->files); i++)
        if (!entry_exists(tree_find(wanted->files, on_vm->files->entries[i].path)))
            list_add(&memory->to_send, on_vm->files->entries[i].path);
    list_extend(&memory->to_send, &memory->changed_paths);
    for (size_t i = 0; wanted != on_vm && i < tree_count(wanted->files); i++) {
        const struct entry *file = &wanted->files->entries[i];
        if (!entry_same(file, tree_find(on_vm->files, file->path)) ||
            versions_get(&wanted->versions, file->path) !=
                versions_get(&on_vm->versions, file->path))
            list_add(&memory->to_send, file->path);
    }
}

static int plan(struct memory_sync *memory, struct error *err)
{
    struct memory_view wanted;
    int result = memory_view_open(&wanted, memory->context, err);
    bool is_same = result == 0 && memory_view_same(&wanted, &memory->on_vm);
    if (result == 0 && !is_same)
        result = memory_view_fill(&wanted, memory->context, false, err);
    memory->is_planned = true;
    memory->replaces_all = !memory->on_vm.spaces;
    memory->has_updates = !is_same || memory->changed_paths.count;
    if (result == 0 && memory->has_updates)
        plan_sends(memory, is_same ? &memory->on_vm : &wanted);
    list_release(&memory->changed_paths);
    memory_view_release(is_same ? &wanted : &memory->on_vm);
    if (!is_same)
        memory->on_vm = wanted;
    return result;
}

static int put_file(struct memory_sync *memory, const char *path, struct buf *frames,
                    struct error *err)
{
    struct blobs *blobs = &memory->context->store->blobs;
    const struct entry *file = tree_find(memory->on_vm.files, path);
    struct buf content = {0};
    int result = file ? blobs->get(blobs, &file->hash, &content, err) : 0;
    frame_put_text(frames, path + 1);
    frame_put_number(frames, (uint64_t)versions_get(&memory->on_vm.versions, path));
    frame_put_number(frames, file ? file->mode : 0);
    frame_put_bytes(frames, buf_text(&content), content.size);
    buf_release(&content);
    return result;
}

int memory_sync_fill(struct memory_sync *memory, struct buf *frames, uint32_t id, uint32_t epoch,
                     struct error *err)
{
    if (!memory->is_planned && plan(memory, err) < 0)
        return -1;
    if (!memory->has_updates)
        return 1;
    bool is_last = memory->sent == memory->to_send.count;
    size_t mark = frame_begin(frames, is_last ? FRAME_MEMORY_END : FRAME_MEMORY_FILE, id, epoch);
    int result = is_last ? 1 : put_file(memory, memory->to_send.items[memory->sent++], frames, err);
    if (is_last) {
        frame_put_number(frames, memory->replaces_all);
        frame_put_list(frames, &memory->on_vm.folders);
        memory->has_updates = false;
    }
    frame_end(frames, mark);
    return result;
}

/* A changed file in the guest's report. */
struct reported_file {
    char *path;
    struct buf content;
    bool knows_all; /* the model knows the whole new content, having not just appended */
};

/* The report while it is being read. `changes` and `files` are parallel arrays. */
struct report_reader {
    struct memory_sync *memory;
    struct memory_change *changes;
    struct reported_file *files;
    size_t count, capacity;
};

static bool only_appends(const struct memory_context *context, const struct memory_change *change)
{
    struct buf before = {0};
    int64_t version = change->expected;
    struct error err;
    bool has_before = change->entry.mode && version;
    if (has_before &&
        memory_context_read(context, change->entry.path, version, &before, &err) < 0) {
        log_failure(LOG_DEBUG, &err, "cannot read the earlier version of a memory");
        has_before = false;
    }
    bool appends = has_before && before.size && before.size <= change->content->size &&
                   !memcmp(before.data, change->content->data, before.size);
    buf_release(&before);
    return appends;
}

/* Refuses a change that could overwrite somebody else's. The command had the newest file, but the
 * model may have worked from an older version that it read earlier. That is safe if the command
 * read the file itself, or only appended to it. */
static void check_stale(struct memory_sync *memory, struct memory_change *change,
                        struct reported_file *file)
{
    const struct memory_context *context = memory->context;
    int64_t seen = versions_get(&context->seen, file->path);
    bool appends = seen != change->expected && only_appends(context, change);
    file->knows_all = !appends;
    if (!seen || seen == change->expected || appends)
        return;
    memory_is_stale(file->path, seen, change->expected, &change->refusal);
    if (!change->expected)
        memory_log_seen(memory->event, context, file->path, 0);
}

static void record_read(struct memory_sync *memory, const char *path, int64_t version)
{
    if ((strlen(path) > MAX_MEMORY_PATH && !memory->context->stores) ||
        !utf8_valid(path, strlen(path)) || version <= versions_get(&memory->context->seen, path))
        return;
    memory_log_seen(memory->event, memory->context, path, version);
    versions_set(&memory->context->seen, path, version);
}

/* Returns the index at which to store a change. A file that was changed both before and during the
 * call is reported twice, and the later report replaces the earlier. */
static size_t index_for(struct report_reader *reader, const char *path, int64_t version)
{
    for (size_t i = 0; i < reader->count; i++) {
        if (reader->changes[i].expected == version && streq(reader->files[i].path, path)) {
            free(reader->files[i].path);
            buf_release(&reader->files[i].content);
            return i;
        }
    }
    return reader->count++;
}

static bool read_item(struct report_reader *reader, struct frame *frame)
{
    char *name = frame_text(frame), *path = xformat("/%s", name);
    uint64_t version = frame_number(frame), flags = frame_number(frame), mode = frame_number(frame);
    size_t size;
    const char *bytes = frame_bytes(frame, &size);
    bool is_valid = !frame->broken && strlen(name) <= MAX_MEMORY_SYNC_PATH &&
                    version <= INT32_MAX && mode <= MODE_LINK &&
                    (!mode || mode_is_valid((uint32_t)mode)) &&
                    memory_context_has(reader->memory->context, path);
    free(name);
    if (is_valid && flags & MEMORY_FILE_READ)
        record_read(reader->memory, path, (int64_t)version);
    if (!is_valid || !(flags & MEMORY_FILE_CHANGED)) {
        free(path);
        return is_valid;
    }
    size_t at = index_for(reader, path, (int64_t)version);
    struct reported_file *file = &reader->files[at];
    struct memory_change *change = &reader->changes[at];
    file->path = path;
    buf_add(&file->content, bytes, size);
    *change = (struct memory_change){.entry = {.path = path, .mode = (uint32_t)mode},
                                     .content = &file->content,
                                     .expected = (int64_t)version};
    list_add(&reader->memory->changed_paths, path);
    check_stale(reader->memory, change, file);
    return true;
}

static void report_outcomes(const struct report_reader *reader)
{
    struct memory_sync *memory = reader->memory;
    size_t refused = 0;
    for (size_t i = 0; i < reader->count; i++) {
        const struct memory_change *change = &reader->changes[i];
        if (!change->refusal.kind) {
            memory_log_change(memory->event, &memory->note, memory->context, change,
                              reader->files[i].knows_all);
        } else if (refused++ < MAX_REFUSALS_SHOWN) {
            char *why = error_text(&change->refusal);
            buf_end_line(&memory->note);
            buf_printf(&memory->note, "[A change is refused and undone: %s]", why);
            free(why);
        }
    }
    if (refused > MAX_REFUSALS_SHOWN)
        buf_printf(&memory->note, "\n[So are %zu more.]", refused - MAX_REFUSALS_SHOWN);
    if (refused)
        json_set_bool(memory->event, "error", true);
}

int memory_sync_receive(struct memory_sync *memory, struct error *err)
{
    struct frame frame = {.at = memory->report.data,
                          .end = memory->report.data + memory->report.size};
    bool has_more = frame_number(&frame);
    uint64_t count = frame_number(&frame);
    bool is_valid = !frame.broken && count <= MAX_MEMORY_SYNC_ITEMS;
    struct report_reader reader = {.memory = memory, .capacity = is_valid ? count : 0};
    reader.changes = xcalloc(reader.capacity + 1, sizeof *reader.changes);
    reader.files = xcalloc(reader.capacity + 1, sizeof *reader.files);
    memory->event = cJSON_CreateObject();
    for (size_t i = 0; is_valid && i < reader.capacity; i++)
        is_valid = read_item(&reader, &frame);
    int result = 0;
    if (!is_valid)
        result = error_set(err, ERR_GONE, NULL, "the guest sent a malformed report on memory");
    if (result == 0 && reader.count)
        result = memory_context_write(memory->context, reader.changes, reader.count, false, err);
    if (result == 0)
        report_outcomes(&reader);
    if (result == 0 && has_more) {
        buf_end_line(&memory->note);
        buf_puts(&memory->note, "[Too much of memory was changed at once. The rest is dealt with "
                                "after the next command.]");
    }
    for (size_t i = 0; i < reader.count; i++) {
        free(reader.files[i].path);
        buf_release(&reader.files[i].content);
    }
    free(reader.changes);
    free(reader.files);
    return result;
}
