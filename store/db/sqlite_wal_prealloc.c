#include "store/db/sqlite_wal_prealloc.h"

#include "base/alloc.h"

#define FRAME_BYTES (4096 + 24)
/* SQLite's default. From there on the log is written from its start again. */
#define CHECKPOINT_FRAMES 1000
/* A command that writes less is not worth it, and the rest is room for the next commit. */
#define MARGIN_FRAMES 32
#define PIECES 4

static int on_commit(void *padding, sqlite3 *handle, const char *name, int frames)
{
    ((struct padding *)padding)->frames = frames;
    if (frames >= CHECKPOINT_FRAMES)
        sqlite3_wal_checkpoint(handle, name);
    return SQLITE_OK;
}

void padding_watch(struct padding *padding, sqlite3 *handle)
{
    *padding = (struct padding){0};
    sqlite3_wal_hook(handle, on_commit, padding);
}

void padding_extend(struct padding *padding, sqlite3 *handle)
{
    static char zeros[64 * KIB];
    sqlite3_int64 wanted = (sqlite3_int64)(padding->frames + MARGIN_FRAMES) * FRAME_BYTES;
    sqlite3_file *log = NULL;
    if (padding->frames < MARGIN_FRAMES || padding->frames >= CHECKPOINT_FRAMES ||
        padding->size >= wanted ||
        sqlite3_file_control(handle, "main", SQLITE_FCNTL_JOURNAL_POINTER, &log) != SQLITE_OK ||
        !log || !log->pMethods || log->pMethods->xFileSize(log, &padding->size) != SQLITE_OK ||
        padding->size >= wanted)
        return;
    for (int i = 0; i < PIECES; i++, padding->size += sizeof zeros)
        if (log->pMethods->xWrite(log, zeros, sizeof zeros, padding->size) != SQLITE_OK)
            return;
}
