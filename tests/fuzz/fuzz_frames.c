/* Fuzzes the frames that a guest sends. Receiving them all at once and one by one must agree. */
#include "actors/vm/sync.h"
#include "overlay/memory_blobs.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/trees.h"

/* Reads the fields as those of FRAME_DONE, which has every type of field. */
static void read_fields(struct frame frame)
{
    struct list list = {0};
    size_t size;
    frame_number(&frame);
    frame_number(&frame);
    const char *bytes = frame_bytes(&frame, &size);
    require(frame.broken ? !size : bytes + size <= frame.end);
    frame_number(&frame);
    frame_bytes(&frame, &size);
    free(frame_text(&frame));
    frame_list(&frame, &list, MAX_LEFT_OUT);
    require(list.count <= MAX_LEFT_OUT && frame.at <= frame.end);
    list_release(&list);
}

/* Returns the changes or the error, as text. */
static char *receive(const char *bytes, size_t size, bool one_by_one)
{
    struct memory_blobs pool;
    struct error err = {0};
    struct frame frame;
    memory_blobs_init(&pool);
    struct sync sync = {.blobs = &pool.blobs,
                        .wanted = {.base = tree_of(&pool.blobs, "a=1\n2\n3\n|d/b=x|l@=d")},
                        .setup_changes = tree_of(&pool.blobs, "a=setup\n2\n3\n|d/b")};
    int result = 0;
    long step;
    for (size_t at = 0; !result && (step = frame_parse(bytes + at, size - at, &frame)) > 0;
         at += (size_t)step) {
        require((size_t)step <= size - at && frame.end == bytes + at + step);
        read_fields(frame);
        buf_add(&sync.frames, bytes + at, (size_t)step);
        result = one_by_one ? sync_receive(&sync, NULL, &err) : 0;
    }
    sync.is_last = true;
    result = result ? result : sync_receive(&sync, NULL, &err);
    require(result == 0 || (err.kind == ERR_GONE && !sync.changes));
    require_sound_tree(sync.changes, sync.blobs);
    require_sound_tree(sync.setup_changes, sync.blobs);
    view_apply(&sync.wanted, sync.changes);
    require_sound_view(&sync.wanted);
    char *outcome = result ? error_text(&err) : describe_tree(sync.blobs, sync.changes);
    sync_release(&sync);
    memory_blobs_release(&pool);
    return outcome;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *one = receive((const char *)data, size, false);
    char *other = receive((const char *)data, size, true);
    require(streq(one, other));
    free(one);
    free(other);
    return 0;
}
