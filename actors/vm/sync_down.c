/* Uploads files to a VM: the base, the job's changes, git history and memory. */
#include <unistd.h>

#include "actors/vm/git_setup.h"
#include "actors/vm/sync.h"
#include "overlay/merge.h"

#define FILL_BYTES MIB

int sync_plan(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct sync *sync = body;
    tree_set(&sync->puts, view_difference(&sync->synced, &sync->wanted));
    if (!sync->setup_changes || !sync->puts)
        return 0;
    struct tree_builder puts = {0}, setup_changes = {0};
    int outcome = 0;
    for (size_t i = 0; i < sync->setup_changes->count; i++)
        if (!tree_find(sync->puts, tree_at(sync->setup_changes, i)->path))
            tree_add(&setup_changes, tree_at(sync->setup_changes, i)->path,
                     tree_at(sync->setup_changes, i));
    for (size_t i = 0; outcome >= 0 && i < sync->puts->count; i++) {
        const struct entry *put = tree_at(sync->puts, i),
                           *actual = tree_find(sync->setup_changes, put->path);
        struct entry merged;
        /* In a conflict the job's version wins, and setup's change is dropped. */
        outcome = actual ? merge_entry(sync->blobs, view_find(&sync->synced, put->path), actual,
                                       put, &merged, err)
                         : 1;
        tree_add(&puts, put->path, outcome == 0 ? &merged : put);
        if (outcome == 0)
            tree_add(&setup_changes, put->path, &merged);
    }
    tree_set(&sync->puts, tree_build(&puts));
    tree_set(&sync->setup_changes, tree_build(&setup_changes));
    return outcome < 0 ? -1 : 0;
}

static void put_piece(struct sync *sync, const char *path, uint32_t mode, unsigned flags,
                      const char *bytes, size_t size)
{
    size_t mark = frame_begin(&sync->frames, FRAME_FILE, sync->id, sync->epoch);
    frame_put_file(&sync->frames, path, mode, flags | (sync->offset ? 0 : FILE_FIRST), bytes, size);
    frame_end(&sync->frames, mark);
    sync->offset = flags & FILE_LAST ? 0 : sync->offset + size;
}

/* Sends the next piece of `content`. Returns true after the last piece. */
static bool put_content(struct sync *sync, const char *path, uint32_t mode, unsigned flags)
{
    size_t left = sync->content.size - sync->offset;
    put_piece(sync, path, mode, flags | (left <= FRAME_CHUNK ? FILE_LAST : 0),
              buf_text(&sync->content) + sync->offset, MIN(left, FRAME_CHUNK));
    return left <= FRAME_CHUNK;
}

/* Sends the next piece of a file, or its deletion. Returns 1 after the last piece, 0 before, or
 * -1. */
static int put_blob(struct sync *sync, const struct entry *put, unsigned flags, struct error *err)
{
    if (!sync->offset) {
        buf_resize(&sync->content, 0);
        blob_reader_close(sync->reader);
        sync->reader = put->mode ? blobs_open(sync->blobs, &put->hash, put->size, err) : NULL;
    }
    /* One byte more than a frame holds shows that this frame is not the last. */
    if (put->mode &&
        (!sync->reader || blob_reader_fill(sync->reader, &sync->content, FRAME_CHUNK + 1, err) < 0))
        return -1;
    bool is_last = sync->content.size <= FRAME_CHUNK;
    put_piece(sync, put->path, put->mode, flags | (is_last ? FILE_LAST : 0),
              buf_text(&sync->content), MIN(sync->content.size, FRAME_CHUNK));
    if (!is_last)
        buf_drop_front(&sync->content, FRAME_CHUNK);
    return is_last;
}

/* Returns true if the host's cache should be asked for this file. It is not for names that
 * sha256sum's lists cannot hold, or for files that are smaller than their hash. */
static bool is_offered(const struct entry *put)
{
    return put->mode != MODE_LINK && put->size > sizeof(struct hash_text) &&
           !strpbrk(put->path, "\\\n\r");
}

static bool next_is_cache_hit(struct sync *sync)
{
    size_t at = sync->offers_seen++;
    return at / 8 < sync->cache_hits.size &&
           (unsigned char)sync->cache_hits.data[at / 8] >> at % 8 & 1;
}

static void offer(struct sync *sync, const char *path, uint32_t mode, unsigned flags,
                  struct hash hash)
{
    put_piece(sync, path, mode, flags | FILE_FROM_CACHE | FILE_LAST, hash_hex(&hash).text,
              2 * sizeof hash.bytes);
}

/* Returns true if the file's content need not be sent, and sends what replaces it. */
static bool put_without_content(struct sync *sync, const struct entry *put)
{
    if (!(sync->put_flags & FILE_FROM_CACHE))
        return sync->cache_hits.size && is_offered(put) && next_is_cache_hit(sync);
    if (is_offered(put))
        offer(sync, put->path, put->mode, FILE_BASE, put->hash);
    return true;
}

/* Returns 1 if the guest must keep tracking a file although it is ignored. A new ignored file is
 * among the job's changes on purpose: git tracked it, or a tool wrote it. The exception is a file
 * that existed before a tool wrote the rule that ignores it. */
static int is_ignored_work(struct sync *sync, const struct entry *put, struct error *err)
{
    struct view before = {sync->wanted.base, sync->before_new_rules};
    if (!put->mode || tree_find(sync->wanted.base, put->path))
        return 0;
    if (entry_same(tree_find(before.changes, put->path), put))
        return view_ignores(&sync->old_rules, &before, sync->blobs, put->path, err);
    return view_ignores(&sync->new_rules, &sync->wanted, sync->blobs, put->path, err);
}

static int fill_put(struct sync *sync, struct error *err)
{
    const struct entry *put = tree_at(sync->puts, sync->put_at);
    if (!sync->offset && put_without_content(sync, put)) {
        sync->put_at++;
        return 0;
    }
    int keeps = is_ignored_work(sync, put, err);
    if (keeps < 0)
        return -1;
    /* A new VM must look like a checkout with the overlay applied, which has no emptied folders. */
    unsigned flags = sync->put_flags | (sync->synced.changes ? 0 : FILE_PRUNE);
    int is_sent = put_blob(sync, put, flags | (keeps ? FILE_KEEP : 0), err);
    if (is_sent < 0)
        return -1;
    sync->put_at += (size_t)is_sent;
    return 0;
}

static int fill_history(struct sync *sync, struct error *err)
{
    const struct history_file *file = &sync->history.files[sync->history_at];
    const char *path = file->name;
    if (sync->put_flags & FILE_FROM_CACHE)
        offer(sync, path, MODE_FILE, FILE_UNTRACKED, hash_of_file(file->fd));
    if (sync->put_flags & FILE_FROM_CACHE || (!sync->offset && next_is_cache_hit(sync))) {
        sync->history_at++;
        return 0;
    }
    buf_resize(&sync->content, 0);
    char *bytes = buf_reserve(&sync->content, FRAME_CHUNK);
    ssize_t got = pread(file->fd, bytes, FRAME_CHUNK, (off_t)sync->offset);
    if (got < 0)
        return error_errno(err, "cannot read the project's history");
    put_piece(sync, path, MODE_FILE, FILE_UNTRACKED | (got ? 0 : FILE_LAST), bytes, (size_t)got);
    sync->history_at += !got;
    return 0;
}

static void fill_file_list(struct sync *sync)
{
    char *path = xformat(GIT_SETUP_LIST "%d", sync->repository_at);
    if (!sync->offset) {
        buf_resize(&sync->content, 0);
        git_setup_list_files(&sync->content, sync->repositories, sync->repository_at,
                             sync->wanted.base);
    }
    sync->repository_at += put_content(sync, path, MODE_FILE, FILE_UNTRACKED);
    free(path);
}

static void fill_listing(struct sync *sync)
{
    size_t left = sync->listing.size - sync->offset;
    put_piece(sync, "", MODE_FILE, FILE_LISTING | (left <= FRAME_CHUNK ? FILE_LAST : 0),
              sync->listing.data + sync->offset, MIN(left, FRAME_CHUNK));
    if (left <= FRAME_CHUNK)
        buf_release(&sync->listing);
}

int sync_fill(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct sync *sync = body;
    int result = 0;
    while (result == 0 && !sync->filled && sync->frames.size < FILL_BYTES) {
        if (sync->listing.size)
            fill_listing(sync);
        else if (sync->put_at < tree_count(sync->puts))
            result = fill_put(sync, err);
        else if (sync->history_at < sync->history.count)
            result = fill_history(sync, err);
        else if (sync->repository_at < cJSON_GetArraySize(sync->repositories))
            fill_file_list(sync);
        else if (sync->memory)
            result = memory_sync_fill(sync->memory, &sync->frames, sync->id, sync->epoch, err);
        else
            sync->filled = true;
    }
    sync->filled |= result > 0;
    if (sync->filled)
        buf_release(&sync->content);
    return MIN(result, 0);
}
