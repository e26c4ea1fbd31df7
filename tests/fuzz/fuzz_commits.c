/* Fuzzes the parser of the commits that a sandbox sends. */
#include "actors/job/vms/commit_stream.h"
#include "actors/publish/commit_message.h"
#include "overlay/memory_blobs.h"
#include "tests/fuzz/fuzz.h"

static void check_commit(const cJSON *commit, struct blobs *blobs)
{
    struct tree *changes = tree_from_json(json_get(commit, "changes"));
    struct buf message = {0};
    require_sound_tree(changes, blobs);
    require(!tree_find(changes, "locked"));
    commit_message_add(&message, json_string(commit, "message", ""));
    require(!strcasestr(buf_text(&message), "\nCo-authored-by:"));
    require(!strcasestr(buf_text(&message), "[skip ci]"));
    buf_release(&message);
    tree_drop(changes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct memory_blobs pool;
    struct buf bytes = {0};
    struct error err;
    const cJSON *commit;
    memory_blobs_init(&pool);
    struct commit_stream stream = {.blobs = &pool.blobs,
                                   .file.size = (uint32_t)size,
                                   .folder = xstrdup(""),
                                   .protect = xstrdup("locked\n"),
                                   .hide = xstrdup("")};
    buf_add(&bytes, data, size);
    require(blobs_put_one(&pool.blobs, &bytes, &stream.file.hash, &err) == 0);
    cJSON *commits = commit_stream_read(&stream, &err);
    cJSON_ArrayForEach(commit, commits)
        check_commit(commit, &pool.blobs);
    cJSON_Delete(commits);
    commit_stream_release(&stream);
    buf_release(&bytes);
    memory_blobs_release(&pool);
    return 0;
}
