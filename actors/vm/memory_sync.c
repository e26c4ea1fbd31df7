#include "actors/vm/memory_sync.h"

#include "base/path.h"
#include "base/text.h"
#include "vm/protocol.h"

#define MAX_REFUSALS_SHOWN 10

void mirror_end(struct mirror *mirror)
{
    memory_context_free(mirror->pass);
    list_release(&mirror->sends);
    buf_release(&mirror->report);
    buf_release(&mirror->note);
    cJSON_Delete(mirror->event);
    *mirror = (struct mirror){.held = mirror->held, .odd = mirror->odd};
}

void mirror_free(struct mirror *mirror)
{
    if (!mirror)
        return;
    mirror_end(mirror);
    memory_view_release(&mirror->held);
    list_release(&mirror->odd);
    free(mirror);
}

/* Removals go first, since a file may take the place of a folder. */
static void plan_sends(struct mirror *mirror, const struct memory_view *wanted)
{
    const struct memory_view *held = &mirror->held;
    for (size_t i = 0; i < tree_count(held->files); i++)
        if (!entry_exists(tree_find(wanted->files, held->files->entries[i].path)))
            list_add(&mirror->sends, held->files->entries[i].path);
    list_extend(&mirror->sends, &mirror->odd);
    for (size_t i = 0; wanted != held && i < tree_count(wanted->files); i++) {
        const struct entry *file = &wanted->files->entries[i];
        if (!entry_same(file, tree_find(held->files, file->path)) ||
            versions_get(&wanted->versions, file->path) !=
                versions_get(&held->versions, file->path))
            list_add(&mirror->sends, file->path);
    }
}

static int plan(struct mirror *mirror, struct error *err)
{
    struct memory_view wanted;
    int result = memory_view_open(&wanted, mirror->pass, err);
    bool is_same = result == 0 && memory_view_same(&wanted, &mirror->held);
    if (result == 0 && !is_same)
        result = memory_view_fill(&wanted, mirror->pass, false, err);
    mirror->is_planned = true;
    mirror->is_whole = !mirror->held.spaces;
    mirror->has_news = !is_same || mirror->odd.count;
    if (result == 0 && mirror->has_news)
        plan_sends(mirror, is_same ? &mirror->held : &wanted);
    list_release(&mirror->odd);
    memory_view_release(is_same ? &wanted : &mirror->held);
    if (!is_same)
        mirror->held = wanted;
    return result;
}

static int put_file(struct mirror *mirror, const char *path, struct buf *frames, struct error *err)
{
    struct blobs *blobs = &mirror->pass->store->blobs;
    const struct entry *file = tree_find(mirror->held.files, path);
    struct buf content = {0};
    int result = file ? blobs->get(blobs, &file->hash, &content, err) : 0;
    frame_put_text(frames, path + 1);
    frame_put_number(frames, (uint64_t)versions_get(&mirror->held.versions, path));
    frame_put_number(frames, file ? file->mode : 0);
    frame_put_bytes(frames, buf_text(&content), content.size);
    buf_release(&content);
    return result;
}

int mirror_fill(struct mirror *mirror, struct buf *frames, uint32_t id, uint32_t epoch,
                struct error *err)
{
    if (!mirror->is_planned && plan(mirror, err) < 0)
        return -1;
    if (!mirror->has_news)
        return 1;
    bool is_last = mirror->sent == mirror->sends.count;
    size_t mark = frame_begin(frames, is_last ? FRAME_MEMORY_END : FRAME_MEMORY_FILE, id, epoch);
    int result = is_last ? 1 : put_file(mirror, mirror->sends.items[mirror->sent++], frames, err);
    if (is_last) {
        frame_put_number(frames, mirror->is_whole);
        frame_put_list(frames, &mirror->held.folders);
        mirror->has_news = false;
    }
    frame_end(frames, mark);
    return result;
}

struct reported {
    char *path;
    struct buf content;
    bool knows_all;
};

struct absorbing {
    struct mirror *mirror;
    struct memory_change *changes;
    struct reported *reported;
    size_t count, room;
};

static bool only_appends(const struct memory_context *pass, const struct memory_change *change)
{
    struct memory_user user = memory_context_user(pass);
    struct buf before = {0};
    int64_t version = change->expected;
    bool appends = change->entry.mode && version &&
                   store_memory_read(pass->store, &user, change->entry.path, &version, &before,
                                     &(struct error){0}) == 0 &&
                   before.size && before.size <= change->content->size &&
                   !memcmp(before.data, change->content->data, before.size);
    buf_release(&before);
    return appends;
}

/* The command had the newest file, but the model may have worked from one that it read earlier.
 * That loses nothing if the command read the file itself, or only added to it. */
static void judge(struct mirror *mirror, struct memory_change *change, struct reported *file)
{
    const struct memory_context *pass = mirror->pass;
    int64_t seen = versions_get(&pass->seen, file->path);
    bool appends = seen != change->expected && only_appends(pass, change);
    file->knows_all = !appends;
    if (!seen || seen == change->expected || appends)
        return;
    memory_is_stale(file->path, seen, change->expected, &change->refusal);
    if (!change->expected)
        memory_log_seen(mirror->event, pass, file->path, 0);
}

static void note_read(struct mirror *mirror, const char *path, int64_t version)
{
    if (strlen(path) > MAX_MEMORY_PATH || !utf8_valid(path, strlen(path)) ||
        version <= versions_get(&mirror->pass->seen, path))
        return;
    memory_log_seen(mirror->event, mirror->pass, path, version);
    versions_set(&mirror->pass->seen, path, version);
}

/* A file that was changed both before the call and in it comes twice, and the later one counts. */
static size_t place_for(struct absorbing *a, const char *path, int64_t version)
{
    for (size_t i = 0; i < a->count; i++) {
        if (a->changes[i].expected == version && streq(a->reported[i].path, path)) {
            free(a->reported[i].path);
            buf_release(&a->reported[i].content);
            return i;
        }
    }
    return a->count++;
}

static bool take_item(struct absorbing *a, struct frame *frame)
{
    char *name = frame_text(frame), *path = xformat("/%s", name);
    uint64_t version = frame_number(frame), flags = frame_number(frame), mode = frame_number(frame);
    size_t size;
    const char *bytes = frame_bytes(frame, &size);
    bool is_sound = !frame->broken && strlen(name) <= MAX_MEMORY_SYNC_PATH &&
                    version <= INT32_MAX && mode <= MODE_LINK &&
                    (!mode || mode_is_valid((uint32_t)mode)) &&
                    (path_inside(path, MEMORIES) || path_inside(path, SKILLS));
    free(name);
    if (is_sound && flags & MEMORY_FILE_READ)
        note_read(a->mirror, path, (int64_t)version);
    if (!is_sound || !(flags & MEMORY_FILE_CHANGED)) {
        free(path);
        return is_sound;
    }
    size_t at = place_for(a, path, (int64_t)version);
    struct reported *file = &a->reported[at];
    struct memory_change *change = &a->changes[at];
    file->path = path;
    buf_add(&file->content, bytes, size);
    *change = (struct memory_change){.entry = {.path = path, .mode = (uint32_t)mode},
                                     .content = &file->content,
                                     .expected = (int64_t)version};
    list_add(&a->mirror->odd, path);
    judge(a->mirror, change, file);
    return true;
}

static void tell_outcomes(const struct absorbing *a)
{
    struct mirror *mirror = a->mirror;
    size_t refused = 0;
    for (size_t i = 0; i < a->count; i++) {
        const struct memory_change *change = &a->changes[i];
        if (!change->refusal.kind) {
            memory_log_change(mirror->event, &mirror->note, mirror->pass, change,
                              a->reported[i].knows_all);
        } else if (refused++ < MAX_REFUSALS_SHOWN) {
            char *why = error_text(&change->refusal);
            buf_end_line(&mirror->note);
            buf_printf(&mirror->note, "[A change is refused and undone: %s]", why);
            free(why);
        }
    }
    if (refused > MAX_REFUSALS_SHOWN)
        buf_printf(&mirror->note, "\n[So are %zu more.]", refused - MAX_REFUSALS_SHOWN);
    if (refused)
        json_set_bool(mirror->event, "error", true);
}

int mirror_absorb(struct mirror *mirror, struct error *err)
{
    struct frame frame = {.at = mirror->report.data,
                          .end = mirror->report.data + mirror->report.size};
    bool has_more = frame_number(&frame);
    uint64_t count = frame_number(&frame);
    bool is_sound = !frame.broken && count <= MAX_MEMORY_SYNC_ITEMS;
    struct absorbing a = {.mirror = mirror, .room = is_sound ? count : 0};
    a.changes = xcalloc(a.room + 1, sizeof *a.changes);
    a.reported = xcalloc(a.room + 1, sizeof *a.reported);
    mirror->event = cJSON_CreateObject();
    for (size_t i = 0; is_sound && i < a.room; i++)
        is_sound = take_item(&a, &frame);
    int result = is_sound ? 0
                          : error_set(err, ERR_GONE, NULL,
                                      "the guest sent a report on memory that makes no sense");
    if (result == 0 && a.count)
        result = memory_context_write(mirror->pass, a.changes, a.count, false, err);
    if (result == 0)
        tell_outcomes(&a);
    if (result == 0 && has_more) {
        buf_end_line(&mirror->note);
        buf_puts(&mirror->note, "[Too much of memory was changed at once. The rest is dealt with "
                                "after the next command.]");
    }
    for (size_t i = 0; i < a.count; i++) {
        free(a.reported[i].path);
        buf_release(&a.reported[i].content);
    }
    free(a.changes);
    free(a.reported);
    return result;
}
