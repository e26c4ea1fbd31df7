#include "store/db/sqlite_wal_prealloc.h"

#include "base/alloc.h"

#define FRAME_BYTES (4096 + 24)
/* SQLite's default. After a checkpoint, the log is overwritten from its start. */
#define CHECKPOINT_FRAMES 1000
/* The space to keep ready for the next commit. A log shorter than this is not worth extending. */
#define MARGIN_FRAMES 32
#define WRITES_PER_EXTENSION 4

static int on_commit(void *prealloc, sqlite3 *handle, const char *name, int frames)
{
    ((struct wal_prealloc *)prealloc)->frames = frames;
    if (frames >= CHECKPOINT_FRAMES)
        sqlite3_wal_checkpoint(handle, name);
    return SQLITE_OK;
}

void wal_prealloc_watch(struct wal_prealloc *prealloc, sqlite3 *handle)
{
    *prealloc = (struct wal_prealloc){0};
    sqlite3_wal_hook(handle, on_commit, prealloc);
}

void wal_prealloc_extend(struct wal_prealloc *prealloc, sqlite3 *handle)
{
    static char zeros[64 * KIB];
    sqlite3_int64 wanted = (sqlite3_int64)(prealloc->frames + MARGIN_FRAMES) * FRAME_BYTES;
    sqlite3_file *log = NULL;
    if (prealloc->frames < MARGIN_FRAMES || prealloc->frames >= CHECKPOINT_FRAMES ||
        prealloc->size >= wanted ||
        sqlite3_file_control(handle, "main", SQLITE_FCNTL_JOURNAL_POINTER, &log) != SQLITE_OK ||
        !log || !log->pMethods || log->pMethods->xFileSize(log, &prealloc->size) != SQLITE_OK ||
        prealloc->size >= wanted)
        return;
    for (int i = 0; i < WRITES_PER_EXTENSION; i++, prealloc->size += sizeof zeros)
        if (log->pMethods->xWrite(log, zeros, sizeof zeros, prealloc->size) != SQLITE_OK)
            return;
}
